"""What one tracking event can say. Live events, log lines and the LMS's history all become these."""

from __future__ import annotations

from datetime import datetime

from msgspec import Struct

from collusion_edx.analysis.inputs import Action


class Input(Struct, frozen=True):
    id: str
    answer: str | tuple[str, ...] | None  # Trimmed text, sorted ticks, or None for a blank.
    correct: bool | None
    variant: int | None = None
    question: str = ""  # As shown to the learner, where the event says.
    shown: str = ""  # The answer likewise.


class Record(Struct, frozen=True, kw_only=True):
    """`learner` is the user id as text, or the username where the event has no id. `time` is in UTC."""

    course: str | None
    learner: str
    time: datetime


class Submission(Record, frozen=True, kw_only=True):
    """One click on Submit."""

    username: str
    problem: str
    inputs: tuple[Input, ...]
    title: str = ""


class Rescore(Record, frozen=True, kw_only=True):
    """New verdicts on the answers that the learner last submitted."""

    problem: str
    inputs: tuple[Input, ...]


class StateDeleted(Record, frozen=True, kw_only=True):
    problem: str


class Acted(Record, frozen=True, kw_only=True):
    action: Action
    target: str = ""  # The video's id.


class Graded(Record, frozen=True, kw_only=True):
    percent: float
    passed: bool
