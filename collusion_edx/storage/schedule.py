"""Which courses the beat scans, which failed jobs it repeats, and whether it keeps up."""

from __future__ import annotations

import logging
from collections import defaultdict
from datetime import UTC, datetime, timedelta

from django.db.models import Count, F, Max, Min, Q, Value
from django.utils import timezone
from msgspec import Struct

from collusion_edx import edxapp
from collusion_edx.analysis.inputs import Learner
from collusion_edx.batching import having
from collusion_edx.conf import conf
from collusion_edx.models import Blob, Course, Entry, Job, Pulse
from collusion_edx.models.courses import PENDING
from collusion_edx.records.facts import Answered, AskedForAnswer, Rescored, WentUnsaved, Wiped

from . import blobs
from .courses import ensure_course, mark_changed, note_pulse, settings_of
from .jobs import SCAN, JobState, JobView, enqueue, note_dead_workers, view_of
from .packing import digest

log = logging.getLogger(__name__)

# What can move a verdict. Anything else that is recorded live, such as a page view, can wait.
_PRESSING = Q(
    kind__in=[kind.__struct_config__.tag for kind in (Answered, Rescored, Wiped, AskedForAnswer, WentUnsaved)]
)
BUSY_WORKER = timedelta(minutes=10)
ACTIVITY_WAITS = timedelta(days=1)
PLATFORM_CHECK_INTERVAL = timedelta(hours=12)  # Under a day, so that a daily beat never finds it too early.


def has_unscanned_changes(course_id: str) -> bool:
    """Whether something that could move the verdict has come in since the last scan."""
    changed = Q(revision__gt=F("scanned_revision")) | Q(blob__name__startswith=blobs.IMPORTS)
    return (
        Course.objects.filter(changed, key=course_id).exists()
        or Entry.objects.filter(PENDING, _PRESSING, course=course_id).exists()
    )


def enqueue_due() -> None:
    """Courses that have not changed add no query."""
    note_dead_workers()
    now = timezone.now()
    note_pulse(Pulse.BEAT, now.timestamp())
    pending = Entry.objects.filter(PENDING).values_list("course").annotate(pressing=Count("id", filter=_PRESSING))
    pressing: dict[str, int] = dict(pending)
    pressing |= Blob.objects.filter(name__startswith=blobs.IMPORTS).values_list("course__key", Value(1))
    changed = Course.objects.filter(Q(revision__gt=F("scanned_revision")) | Q(key__in=pressing)).defer("settings")
    courses = {course.key: course for course in changed}
    courses |= {course_id: ensure_course(course_id) for course_id in pressing.keys() - courses.keys()}

    scans = Q(name=SCAN.name, course__in=[course.pk for course in courses.values()])
    jobs = list(Job.objects.filter(scans | Q(retry_at__lte=now)).select_related("course").defer("course__settings"))
    for job in jobs:
        idle = not (job.queued_at or job.leased_until)
        if idle and conf.allows(job.course.key) and _is_due(job, bool(pressing.get(job.course.key))):
            Job.objects.filter(pk=job.pk, queued_at=None).update(queued_at=now)
    for course_id in courses.keys() - {job.course.key for job in jobs if job.name == SCAN.name}:
        if conf.allows(course_id):
            enqueue(courses[course_id], SCAN)


def _is_due(job: Job, pressing: bool) -> bool:
    now, course = timezone.now(), job.course
    if job.retry_at:
        stuck = job.stuck_at_revision is not None and course.revision <= job.stuck_at_revision and not pressing
        return job.retry_at <= now and not stuck
    rested = job.finished_at is None or job.finished_at <= now - ACTIVITY_WAITS
    return pressing or course.revision > course.scanned_revision or rested


class Health(Struct, frozen=True):
    last_event: datetime | None  # Recorded live.
    last_beat: datetime | None  # Or run of cron.
    beat_is_late: bool
    overdue: dict[str, datetime]  # By course: since when a scan has been due, with no worker on it.
    failed: dict[str, JobView]  # The scans whose last run failed.


def get_health() -> Health:
    """Late is what has waited for more than two beats, and some minutes for a busy worker."""
    late = timezone.now() - timedelta(minutes=2 * conf.SCAN_MINUTES) - BUSY_WORKER
    pulses = dict(Pulse.objects.values_list("name", "at"))
    pending = Entry.objects.filter(PENDING).values_list("course")
    by_course = list(pending.annotate(first=Min("time", filter=_PRESSING), last=Max("time")))
    last_event = max([pulses.get(Pulse.EVENT, 0), *(last or 0 for _, _, last in by_course)])
    waiting = {course_id: _moment(first) for course_id, first, _ in by_course if first}
    failed = {}
    for job in Job.objects.filter(name=SCAN.name).select_related("course").defer("course__settings"):
        view, course_id = view_of(job), job.course.key
        if view.failure and conf.allows(course_id):
            failed[course_id] = view
        if view.failure or view.state is JobState.RUNNING:
            waiting.pop(course_id, None)
        elif job.queued_at:
            waiting[course_id] = min(job.queued_at, waiting.get(course_id, job.queued_at))
    last_beat = _moment(pulses[Pulse.BEAT]) if Pulse.BEAT in pulses else None
    return Health(
        last_event=_moment(last_event) if last_event else None,
        last_beat=last_beat,
        beat_is_late=last_beat is None or last_beat < late,
        overdue={key: since for key, since in sorted(waiting.items()) if since < late and conf.allows(key)},
        failed=dict(sorted(failed.items())),
    )


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def platform_state(course: Course) -> object:
    """With the staff, it stands for what a scan takes from the platform and no event announces."""
    teams = edxapp.teams(course.key) if settings_of(course).allow_platform_teams else ()
    return teams, edxapp.published_at(course.key)


def notice_platform_changes() -> None:
    """Marks as changed each course whose staff, teams or outline are no longer those of its last scan."""
    now = timezone.now()
    due = Q(platform_checked_at=None) | Q(platform_checked_at__lte=now - PLATFORM_CHECK_INTERVAL)
    courses = Course.objects.filter(due, on_platform=True).exclude(platform_digest="").order_by("platform_checked_at")
    if not courses:
        return
    global_staff = _global_staff_by_course()
    for course in courses:
        Course.objects.filter(pk=course.pk).update(platform_checked_at=now)
        try:
            if conf.allows(course.key) and settings_of(course).enabled:
                seen = digest((platform_state(course), edxapp.staff(course.key, global_staff[course.key])))
                if seen != course.platform_digest:
                    Course.objects.filter(pk=course.pk).update(platform_digest=seen)
                    mark_changed(course)
        except Exception:
            log.exception("Could not read the roles and outline of %s.", course.key)


def _global_staff_by_course() -> dict[str, list[Learner]]:
    """Where each has entries. Elsewhere it makes no difference who they are."""
    staff = edxapp.global_staff()
    found = defaultdict(list)
    entries = Entry.objects.values_list("course", "learner", "username").distinct()
    keys, names = [one.key for one in staff], [one.username for one in staff]
    for course_id, key, username in having(entries, learner=keys, username=names):
        found[course_id].append(Learner(key, username))
    return found
