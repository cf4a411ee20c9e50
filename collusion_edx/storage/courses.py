"""A course's row: its lock and its settings."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Greatest
from django.utils import timezone
from msgspec import Struct

from collusion_edx.analysis.settings import Settings
from collusion_edx.models import Course, Entry, Pulse
from collusion_edx.models.courses import PENDING

from .packing import unpack


class CourseSettings(Struct, frozen=True, kw_only=True):
    enabled: bool = True
    analysis: Settings = Settings()
    allow_platform_teams: bool = False  # The members of each of the LMS's teams may work together.


class Superseded(Exception):
    """The course changed under a job in a way that makes its work unfit to store."""


def ensure_course(course_id: str) -> Course:
    return Course.objects.get_or_create(key=course_id)[0]


@contextmanager
def locked(course: Course) -> Iterator[Course]:
    """A transaction in which nobody else writes to the course. Yields its row as it is now."""
    with transaction.atomic():
        # An update, since SQLite ignores SELECT FOR UPDATE and cannot wait once a transaction has begun by reading.
        if not Course.objects.filter(pk=course.pk).update(epoch=F("epoch")):
            raise Superseded
        yield Course.objects.get(pk=course.pk)


def mark_changed(course: Course, *, void_running_jobs: bool = False) -> None:
    Course.objects.filter(pk=course.pk).update(revision=F("revision") + 1, epoch=F("epoch") + int(void_running_jobs))


def restart_retention(course: Course) -> None:
    """For an import, a decision or a reply: someone still works on the course."""
    Course.objects.filter(pk=course.pk).update(touched_at=timezone.now())


def settings_of(course: Course | None) -> CourseSettings:
    return unpack(course.settings, CourseSettings) if course and course.settings else CourseSettings()


def get_settings(course_id: str) -> CourseSettings:
    """The defaults, for a course whose staff have saved none."""
    return settings_of(Course.objects.filter(key=course_id).first())


def switched_on(course_id: str) -> Course | None:
    """None for a course that is unknown, or of which nothing may be shown because staff switched it off."""
    course = Course.objects.filter(key=course_id).first()
    return course if settings_of(course).enabled else None


def course_ids() -> list[str]:
    """Every course of which something is stored."""
    return sorted({*Course.objects.values_list("key", flat=True), *pending_course_ids()})


def pending_course_ids() -> list[str]:
    return list(Entry.objects.filter(PENDING).values_list("course", flat=True).distinct())


def note_pulse(name: str, at: float) -> None:
    """It never moves back."""
    if not Pulse.objects.filter(name=name).update(at=Greatest("at", at)):
        Pulse.objects.bulk_create([Pulse(name=name, at=at)], ignore_conflicts=True)
