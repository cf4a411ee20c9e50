"""Named values of a course, mostly what jobs computed. Writers hold the course's lock."""

from __future__ import annotations

from collections.abc import Collection
from typing import TypeVar

from msgspec import Struct

from collusion_edx.analysis.inputs import Exam
from collusion_edx.analysis.results import CourseResult
from collusion_edx.models import Blob, Course

from .packing import pack, unpack

T = TypeVar("T")

PART_BYTES = 4 * 2**20

LEDGER = "ledger"
SUMMARY = "summary"
LEARNERS = "learners"
MATRICES = "matrices"
PATTERN_ANSWERS = "pattern_answers"  # For each pattern, what a case that staff raise from it will hold.
PATTERN_TEXTS = "pattern_texts"  # And the texts, for slight matches of written answers.
ENGAGEMENT = "engagement"
IMPORTS = "import/"  # What unfinished imports have yet to store. Unlike the others, these cannot be computed again.


class StoredScan(Struct, frozen=True):
    """A scan as it is stored: without its cases, which have rows of their own."""

    result: CourseResult
    exams: tuple[Exam, ...]
    version: str


def put(course: Course, name: str, value: object, fingerprint: str = "") -> None:
    put_packed(course, name, pack(value), fingerprint)


def put_packed(course: Course, name: str, data: bytes, fingerprint: str = "") -> None:
    Blob.objects.filter(course=course, name=name).delete()
    for part, start in enumerate(range(0, len(data), PART_BYTES)):
        piece = data[start : start + PART_BYTES]
        Blob.objects.create(course=course, name=name, part=part, fingerprint=fingerprint, data=piece)


def get(course: Course, name: str, kind: type[T]) -> T | None:
    data, _ = get_packed(course, name)
    return unpack(data, kind) if data else None


def get_packed(course: Course, name: str) -> tuple[bytes, str]:
    """Its bytes and its fingerprint. Both are empty if there is no such value."""
    # One query, so that all parts are of one write.
    parts = list(Blob.objects.filter(course=course, name=name).order_by("part"))
    return b"".join(part.data for part in parts), parts[0].fingerprint if parts else ""


def drop(course: Course, prefix: str) -> None:
    Blob.objects.filter(course=course, name__startswith=prefix).delete()


def names(course: Course, prefix: str) -> list[str]:
    """The oldest first."""
    first_parts = Blob.objects.filter(course=course, name__startswith=prefix, part=0)
    return list(first_parts.order_by("id").values_list("name", flat=True))


def drop_results(course: Course, *, keep: Collection[str] = ()) -> None:
    """Drops all that the next scan or a request can compute again."""
    Blob.objects.filter(course=course).exclude(name__in=keep).exclude(name__startswith=IMPORTS).delete()
