"""Removes whole courses. Never single attempts: a retry would then pass for a first attempt."""

from __future__ import annotations

import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from collusion_edx import edxapp
from collusion_edx.conf import conf
from collusion_edx.errors import InputError
from collusion_edx.models import Course, DeletedCourse, Entry, Member
from collusion_edx.records.facts import ANSWERED
from collusion_edx.review import OUTCOMES, Appeal, MemberState

from . import directory
from .courses import Superseded, ensure_course, locked, pending_course_ids
from .entries import BATCH

log = logging.getLogger(__name__)

# A deleted course stays this long after the last step of a hearing, for the outcome letters to be sent and read.
AFTER_HEARINGS = timedelta(days=30)

_PURSUED = Q(referred=True) | Q(due__isnull=False) | Q(token__isnull=False) | Q(state=MemberState.REPLIED)
_PURSUED |= ~Q(appeal="")


def purge_course(course_id: str, *, force: bool = False) -> None:
    """Removes all that is stored of a course. Raises InputError while that is held, unless forced."""
    with suppress(Superseded), locked(ensure_course(course_id)) as course:
        if not force and _is_held(course):
            raise InputError(
                f"{course_id} has a review that is not finished: a learner has no outcome yet, or an appeal is open."
            )
        _delete(course)
    directory.forget_idle()


def sweep() -> list[str]:
    """Removes the courses that the LMS has deleted or that are past retention, unless they are held."""
    known = {course.key: course for course in Course.objects.defer("settings")}
    recorded = set(pending_course_ids())
    listed = edxapp.course_titles(known.keys() | recorded)
    Course.objects.filter(key__in=[key for key in listed if key in known and not known[key].on_platform]).update(
        on_platform=True
    )
    removed = []
    for course_id in sorted(known.keys() | recorded):
        try:
            course = known.get(course_id) or ensure_course(course_id)
            # Only an LMS records live. Files may be of a course that this one never had.
            deleted = course_id not in listed and _is_deleted(course_id, course.on_platform or course_id in recorded)
            if (deleted or _seems_expired(course)) and _remove(course, deleted):
                removed.append(course_id)
        except Exception:
            log.exception("Could not sweep %s.", course_id)
    if removed:
        directory.forget_idle()
    return removed


def removal_date(course_id: str) -> datetime | None:
    """When retention removes the course if nothing more happens in it. None while nothing would."""
    course = Course.objects.filter(key=course_id).defer("settings").first()
    return None if course is None or _is_held(course) else _expiry(course, course.last_submission)


def courses_with_hearings() -> set[str]:
    """Staff must be able to finish these, also if the LMS has deleted the course since."""
    members = Member.objects.filter(_PURSUED, case__course__on_platform=True)
    return set(members.values_list("case__course__key", flat=True).distinct())


def why_not_imported(course_id: str) -> str | None:
    """A note for the operator, if files must not bring this course in."""
    if not course_id.isprintable():
        return f"{course_id!r} was left out: a course id cannot hold a line break or another control character."
    if not conf.allows(course_id):
        return f"{course_id} was left out: this site's settings do not include it."
    if _is_deleted(course_id, Course.objects.filter(key=course_id, on_platform=True).exists()):
        return f"{course_id} was left out: the LMS has deleted it."
    return None


def _is_deleted(course_id: str, was_on_platform: bool) -> bool:
    return edxapp.course_exists(course_id) is False and (
        was_on_platform or DeletedCourse.objects.filter(key=course_id).exists() or edxapp.was_studied(course_id)
    )


def _expiry(course: Course, last_submission: float | None) -> datetime | None:
    if conf.RETENTION_DAYS is None:
        return None
    # A file may give any time, also one that no date can hold.
    submitted = datetime.fromtimestamp(min(max(last_submission or 0, 0), timezone.now().timestamp()), UTC)
    with suppress(OverflowError):
        return max(course.touched_at, submitted) + timedelta(days=conf.RETENTION_DAYS)
    return None


def _seems_expired(course: Course, last_submission: float | None = None) -> bool:
    expiry = _expiry(course, last_submission or course.last_submission)
    return expiry is not None and expiry < timezone.now()


def _remove(course: Course, deleted: bool) -> bool:
    with suppress(Superseded), locked(course) as course:
        if _is_held(course) or (deleted and _had_hearing_lately(course)):
            return False
        if deleted:
            DeletedCourse.objects.get_or_create(key=course.key)
        # The entries have the last word, since they may hold a submission that no scan has seen.
        elif not _seems_expired(course, _entries(course).filter(kind=ANSWERED).aggregate(last=Max("time"))["last"]):
            return False
        _delete(course)
        return True
    return False


def _is_held(course: Course) -> bool:
    """Someone who was invited, heard or referred has no outcome yet, or an appeal waits or can still be made."""
    may_appeal = Q(appeal="", appeal_until__gte=timezone.localdate())
    held = (_PURSUED & ~Q(state__in=OUTCOMES)) | Q(appeal=Appeal.WAITING) | may_appeal
    return Member.objects.filter(held, case__course=course).exists()


def _had_hearing_lately(course: Course) -> bool:
    heard = Member.objects.filter(_PURSUED, case__course=course)
    return course.touched_at > timezone.now() - AFTER_HEARINGS and heard.exists()


def _entries(course: Course) -> QuerySet[Entry]:
    return Entry.objects.filter(pending__in=(False, True), course=course.key)  # Both, so that the index applies.


def _delete(course: Course) -> None:
    # In batches: where any app listens to every deletion, Django loads each row that it deletes.
    for pending in (False, True):
        # From the last id on, or MySQL would pass all the rows that this transaction has deleted, each time.
        entries = Entry.objects.filter(pending__in=[pending], course=course.key).order_by("id")
        ids = [0]
        while ids := list(entries.filter(id__gt=ids[-1]).values_list("id", flat=True)[:BATCH]):
            Entry.objects.filter(id__in=ids).delete()
    course.delete()
