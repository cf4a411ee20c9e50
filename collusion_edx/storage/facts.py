"""What an entry can say. Tags and the order of fields are stored: another layout needs another tag."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import msgspec
from msgspec import Struct

from collusion_edx.analysis.inputs import NO_VARIANT, NO_VERDICT
from collusion_edx.reading import records
from collusion_edx.reading.records import is_retry, item_key, item_title, joined

ANSWERED = 1


class Source(IntEnum):
    """Sources time one click differently, so near copies are merged between sources but not within one."""

    LIVE = 1
    FILE = 2
    FILE_IN_SECONDS = 3  # Tables and reports that drop the fraction.
    LMS_HISTORY = 4


class _Fact(Struct, frozen=True, array_like=True, gc=False):
    def identity(self) -> object:
        """What tells it from another fact about the same learner at the same time."""
        return self


class _Verdict(_Fact, frozen=True):
    item: str
    answer: str | None
    correct: int
    variant: int
    source: int
    title: str = ""
    shown: str = ""
    repeat: int = 0  # How many rows just like it came before it in a table.
    naming: int = 0  # 0 for the LMS's own items, else a checksum of the names that this import gave its items.
    retry: bool = False

    def identity(self) -> object:
        return self.__struct_config__.tag, self.item, self.answer, self.correct, self.variant, self.repeat


class Answered(_Verdict, frozen=True, tag=ANSWERED):
    pass


class Rescored(_Verdict, frozen=True, tag=2):
    pass


class Wiped(_Fact, frozen=True, tag=3):
    problem: str


class Acted(_Fact, frozen=True, tag=4):
    action: int
    target: str


class Graded(_Fact, frozen=True, tag=5):
    percent: float
    passed: bool | None


class Placed(_Fact, frozen=True, tag=6):
    """A table put this item in this exam. Like a hint, it is about no learner."""

    item: str
    exam: str
    title: str
    guessed: bool


class Hinted(_Fact, frozen=True, tag=7):
    """A log's `Clue` to a problem's exam, and how often it was seen. Another file may hold the rest of the trail."""

    clue: int
    subject: str
    link: str
    seen: int


Fact = Answered | Rescored | Wiped | Acted | Graded | Placed | Hinted

decode_fact = msgspec.json.Decoder(Fact).decode


class Said(NamedTuple):
    """An entry, apart from its course. `time` is in seconds since 1970."""

    learner: str
    username: str
    time: float | None
    fact: Fact


def said_in(record: records.Record, source: Source) -> Iterator[Said]:
    time = record.time.timestamp()
    return (Said(record.learner, record.username, time, fact) for fact in _facts(record, source))


def _facts(record: records.Record, source: Source) -> Iterator[Fact]:
    match record:
        case records.Submission():
            for given in record.inputs:
                # Left empty, a title that the record lacks can still come from another source.
                title = (given.question or record.title) and item_title(record.title, given, len(record.inputs))
                yield Answered(
                    *_verdict(record.problem, given), source, title, given.shown, retry=is_retry(record.attempt)
                )
        case records.Rescore():
            yield from (Rescored(*_verdict(record.problem, given), source) for given in record.inputs)
        case records.StateDeleted():
            yield Wiped(record.problem)
        case records.Acted():
            yield Acted(record.action, record.target)
        case records.Graded():
            yield Graded(float(record.percent), record.passed)


def _verdict(problem: str, given: records.Input) -> tuple[str, str | None, int, int]:
    return (
        item_key(problem, given.id),
        joined(given.answer),
        NO_VERDICT if given.correct is None else int(given.correct),
        NO_VARIANT if given.variant is None else given.variant,
    )
