"""Whom staff can compare, and which two they asked about."""

from __future__ import annotations

from collusion_edx.analysis.inputs import Learner
from collusion_edx.models import Job

from . import blobs
from .courses import switched_on
from .jobs.queue import Work
from .jobs.states import JobKind
from .packing import unpack


def get_learners(course_id: str) -> tuple[Learner, ...]:
    """Those whom the last scan covered. Nobody while scanning is off, and from a retirement until the next scan."""
    course = switched_on(course_id)
    return (course and blobs.get(course, blobs.LEARNERS, tuple[Learner, ...])) or ()


def comparison_number(course_id: str, a: str, b: str) -> int | None:
    """Stands for a requested pair in an address, where neither names nor user ids belong. Order does not matter."""
    jobs = Job.objects.filter(course__key=course_id, name=Work(JobKind.COMPARISON, (a, b)).name)
    return jobs.values_list("pk", flat=True).first()


def compared_pair(course_id: str, number: int) -> list[str]:
    """The two keys of a `comparison_number`, sorted. Empty once new settings or a retirement have dropped it."""
    job = Job.objects.filter(course__key=course_id, kind=JobKind.COMPARISON, pk=number).first()
    return sorted(unpack(job.arguments, tuple[str, ...])) if job else []
