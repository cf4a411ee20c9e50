"""What the site's page shows. It takes the same few queries, however many courses there are."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from django.db.models import Q
from django.utils import timezone
from msgspec import Struct

from collusion_edx import edxapp
from collusion_edx.models import Course, Job
from collusion_edx.review import Actor, Appeal, MemberState, Status

from ..jobs import JobKind
from .members import Involvement, enabled_ids, involvements, stored_courses
from .repeats import Recurrence, recurrences

TOTAL = "total"


class CourseLine(Struct, frozen=True):
    course_id: str
    enabled: bool = True
    scanned_at: datetime | None = None
    to_review: int = 0  # Cases in which someone has no outcome and is not referred, or has appealed.
    waiting_since: datetime | None = None  # Of whoever has waited longest for staff.
    replies_due: int = 0
    overdue: int = 0
    appeals: int = 0
    patterns: int = 0
    cannot_tell: bool = False
    failed: bool = False


class SiteView(Struct, frozen=True):
    courses: list[CourseLine]  # Those in which someone has waited longest first.
    learners: list[Recurrence]
    pairs: list[Recurrence]
    # By year, newest first: how often each `Standing.label` applies, and the TOTAL. "referred" counts every referral.
    totals: dict[int, Counter[str]]


def get_site(course_ids: Collection[str], *, by: Actor | None = None) -> SiteView:
    """These courses side by side, with the learners who appear in several of them."""
    stored = stored_courses(course_ids)
    enabled = enabled_ids(stored)
    found = involvements(enabled, by)[:]
    broken = ~Q(failure="") | Q(leased_until__lt=timezone.now())
    failed = set(Job.objects.filter(broken, name=JobKind.SCAN, course__in=enabled).values_list("course", flat=True))

    by_course = defaultdict(list)
    totals: dict[int, Counter[str]] = defaultdict(Counter)
    zone = timezone.get_current_timezone()
    for one in found:
        by_course[one.course_id].append(one)
        labels = {one.standing.label, TOTAL} | ({Status.REFERRED.value} if one.standing.referred else set())
        totals[one.found_at.astimezone(zone).year].update(labels)
    lines = {course_id: CourseLine(course_id) for course_id in course_ids}
    for course in stored:
        on = course.pk in enabled
        lines[course.key] = (
            _line(course, by_course[course.key], course.pk in failed) if on else CourseLine(course.key, on)
        )
    return SiteView(
        sorted(lines.values(), key=_urgency),
        *recurrences(found, one_site=edxapp.available()),
        dict(sorted(totals.items(), reverse=True)),
    )


def _line(course: Course, found: Sequence[Involvement], failed: bool) -> CourseLine:
    awaiting = [one for one in found if one.standing.awaiting]
    due = [one.due for one in found if one.standing.state is MemberState.INVITED and one.due]
    return CourseLine(
        course.key,
        scanned_at=course.scanned_at,
        to_review=len({one.number for one in awaiting}),
        waiting_since=min((one.waiting_since for one in awaiting if not _may_still_reply(one)), default=None),
        replies_due=len(due),
        overdue=sum(day < timezone.localdate() for day in due),
        appeals=sum(one.standing.appeal is Appeal.WAITING for one in found),
        patterns=course.patterns,
        cannot_tell=course.can_tell is False,
        failed=failed,
    )


def _may_still_reply(one: Involvement) -> bool:
    return one.standing.state is MemberState.INVITED and one.due is not None and one.due >= timezone.localdate()


def _urgency(line: CourseLine) -> tuple[object, ...]:
    waiting = line.waiting_since.timestamp() if line.waiting_since else float("inf")
    rest = (-line.replies_due, not line.failed, -line.patterns, not line.cannot_tell, line.scanned_at is None)
    return (waiting, -line.to_review, *rest, not line.enabled, line.course_id)
