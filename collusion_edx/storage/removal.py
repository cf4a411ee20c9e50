"""Removes whole courses. Never single attempts: a retry would then pass for a first attempt."""

from __future__ import annotations

from contextlib import suppress
from datetime import timedelta

from django.db.models import Max, QuerySet
from django.utils import timezone

from collusion_edx import edxapp
from collusion_edx.conf import conf
from collusion_edx.errors import InputError
from collusion_edx.models import CaseRecord, Course, Entry

from .courses import Superseded, course_ids, ensure_course, locked
from .entries import BATCH
from .facts import ANSWERED
from .shapes import Status


def purge_course(course_id: str, *, force: bool = False) -> None:
    """Removes all that is stored of a course. Raises InputError while a case is referred, unless forced."""
    with suppress(Superseded), locked(ensure_course(course_id)) as course:
        if not force and _has_referral(course):
            raise InputError(f"{course_id} has a referred case, whose file a committee may still need.")
        _delete(course)


def sweep() -> list[str]:
    """Removes the courses that the LMS has deleted or that are past retention, unless a case is referred."""
    removed = []
    for course_id in course_ids():
        exists = edxapp.course_exists(course_id)
        with suppress(Superseded), locked(ensure_course(course_id)) as course:
            if exists and not course.on_platform:
                Course.objects.filter(pk=course.pk).update(on_platform=True)
            if ((exists is False and _was_on_platform(course)) or _has_expired(course)) and not _has_referral(course):
                _delete(course)
                removed.append(course_id)
    return removed


def is_past_retention(course_id: str) -> bool:
    course = Course.objects.filter(key=course_id).first()
    return course is not None and _has_expired(course)


def _was_on_platform(course: Course) -> bool:
    """Files may be of a course that this LMS never had, which is then not a deleted one."""
    return course.on_platform or Entry.objects.filter(pending=True, course=course.key).exists()


def _has_expired(course: Course) -> bool:
    if conf.RETENTION_DAYS is None:
        return False
    limit = (timezone.now() - timedelta(days=conf.RETENTION_DAYS)).timestamp()
    if course.last_submission and course.last_submission >= limit:
        return False
    last = _entries(course).filter(kind=ANSWERED).aggregate(last=Max("time"))["last"]
    return bool((last or course.created_at.timestamp()) < limit)


def _has_referral(course: Course) -> bool:
    return CaseRecord.objects.filter(course=course, status=Status.REFERRED).exists()


def _entries(course: Course) -> QuerySet[Entry]:
    return Entry.objects.filter(pending__in=(False, True), course=course.key)  # Both, so that the index applies.


def _delete(course: Course) -> None:
    # In batches: where any app listens to every deletion, Django loads each row that it deletes.
    while ids := list(_entries(course).values_list("id", flat=True)[:BATCH]):
        Entry.objects.filter(id__in=ids).delete()
    course.delete()
