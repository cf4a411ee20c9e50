"""The log of who looked at, took away or changed what."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from enum import StrEnum
from urllib.parse import parse_qsl, urlencode

from django.utils import timezone
from msgspec import Struct

from collusion_edx.analysis.inputs import Learner
from collusion_edx.models import Access
from collusion_edx.review import Actor

from .courses import ensure_course


class AccessKind(StrEnum):
    """The values are stored."""

    OPENED = "opened"
    EXPORTED = "exported"
    COPY = "copy"  # A member's own copy was exported.
    LETTER = "letter"
    INTERVIEW = "interview"
    DOWNLOADED = "downloaded"
    COMPARED = "compared"
    METHOD = "method"
    PATTERN = "pattern"
    SETTINGS = "settings"


class AccessLine(Struct, frozen=True):
    kind: AccessKind
    at: datetime
    actor: Actor
    number: int | None
    detail: str
    subject: Learner | None


def log_access(
    course_id: str,
    kind: AccessKind,
    *,
    by: Actor,
    number: int | None = None,
    detail: str = "",
    subject: Learner | None = None,
) -> None:
    """`subject` is the learner concerned. `detail` must name nobody, except as `strike_from_settings` expects."""
    Access.objects.create(
        course=ensure_course(course_id),
        number=number,
        kind=kind,
        at=timezone.now(),
        actor_key=by.key,
        actor_name=by.username,
        subject_key=subject.key if subject else "",
        subject_name=subject.username if subject else "",
        detail=detail,
    )


def get_access_log(course_id: str, number: int | None = None, *, limit: int = 200) -> tuple[AccessLine, ...]:
    """The newest lines of the course, or of one case."""
    rows = Access.objects.filter(course__key=course_id).order_by("-id")
    return tuple(
        AccessLine(
            AccessKind(row.kind),
            row.at,
            Actor(row.actor_key, row.actor_name),
            row.number,
            row.detail,
            Learner(row.subject_key, row.subject_name) if row.subject_key else None,
        )
        for row in (rows if number is None else rows.filter(number=number))[:limit]
    )


def strike_from_settings(names: Collection[str]) -> None:
    """Takes names out of the lines on settings, whose detail is a query string with a name on each line of a value."""
    for row in Access.objects.filter(kind=AccessKind.SETTINGS).only("detail"):
        changes = parse_qsl(row.detail, keep_blank_values=True)
        struck = [
            (key, "\n".join("" if name in names else name for name in value.split("\n")))
            if key.startswith(("excluded.", "teams."))
            else (key, value)
            for key, value in changes
        ]
        if struck != changes:
            Access.objects.filter(pk=row.pk).update(detail=urlencode(struck))
