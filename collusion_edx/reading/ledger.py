"""All that logs say, as rows of who, what and when. Memory follows the distinct rows, however often each is read."""

from __future__ import annotations

from array import array
from collections import Counter
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.inputs import Action, Grade

from .placement import Clue
from .records import Input
from .rows import Codes, same_as_previous

_SLACK = 1 << 19  # Rows that may pile up before repeats are dropped.


class Fact(Struct, frozen=True, gc=False):
    course: str


class Submitted(Fact, frozen=True):
    problem: str
    inputs: tuple[Input, ...]
    title: str
    attempt: int | None
    page: tuple[Clue, str] | None


class Rescored(Fact, frozen=True):
    problem: str
    inputs: tuple[Input, ...]


class Wiped(Fact, frozen=True):
    problem: str


class Did(Fact, frozen=True):
    action: Action
    video: str
    unit: str | None  # The unit that a page request asked for.


class GotGrade(Fact, frozen=True):
    grade: Grade


class EnteredSubsection(Fact, frozen=True):
    subsection: str


class SatTimedExam(Fact, frozen=True):
    """The row's time is the start."""

    subsection: str
    end: float


class UnsavedScore(Fact, frozen=True):
    """The LMS logs a bare `grade` event, in place of saving the score, when staff view as a learner."""


class Entries(NamedTuple):
    account: Ints
    fact: Ints
    time: Floats

    def take(self, which: Bools | Ints) -> Entries:
        return Entries(self.account[which], self.fact[which], self.time[which])


class Ledger:
    def __init__(self) -> None:
        self.events = 0
        self.accounts: Codes[tuple[str, str]] = Codes()  # Learner key and username, as one event gave them.
        self.facts: Codes[Fact] = Codes()
        self.logins: set[tuple[int | str | None, str]] = set()  # User id and username, where both are the sender's own.
        self.clues: Counter[tuple[str, Clue, str, str]] = Counter()
        # The halves of grading transactions that wait for their partner: course and block, by transaction.
        self.halves: dict[Clue, dict[str, tuple[str, str]]] = {Clue.SUBMITTED_IN: {}, Clue.CALCULATED_IN: {}}
        self._account, self._fact, self._time = array("i"), array("i"), array("d")
        self._compacted = 0

    def note(self, learner: str, username: str, fact: Fact, time: float) -> None:
        self._account.append(self.accounts[learner, username])
        self._fact.append(self.facts[fact])
        self._time.append(time)

    def absorb(self, other: Ledger) -> None:
        self.events += other.events
        self.logins |= other.logins
        self.clues.update(other.clues)
        for kind, halves in other.halves.items():
            self.halves[kind] |= halves
        account, fact, time = other.entries()
        self._extend(Entries(self.accounts.of(other.accounts)[account], self.facts.of(other.facts)[fact], time))
        self.tidy()

    def tidy(self) -> None:
        """Compacts, once enough has piled up to pay for it."""
        if self._size() > 2 * self._compacted + _SLACK:
            self.compact()

    def compact(self) -> None:
        """Joins transactions, drops repeated rows, and orders the rest by account and time."""
        submitted, calculated = self.halves.values()
        whole = submitted.keys() & calculated.keys()
        for ((course, problem), (_, subsection)), seen in Counter(
            (submitted.pop(t), calculated.pop(t)) for t in whole
        ).items():
            self.clues[course, Clue.GRADED, problem, subsection] += seen
        rows = self.entries()
        rows = rows.take(np.lexsort((rows.fact, rows.time, rows.account)))
        del self._account[:], self._fact[:], self._time[:]
        self._extend(rows.take(~same_as_previous(*rows)))
        self._compacted = self._size()

    def entries(self) -> Entries:
        return Entries(np.array(self._account), np.array(self._fact), np.array(self._time))

    def _size(self) -> int:
        return len(self._time) + sum(map(len, self.halves.values()))

    def _extend(self, rows: Entries) -> None:
        self._account.frombytes(rows.account.tobytes())
        self._fact.frombytes(rows.fact.tobytes())
        self._time.frombytes(rows.time.tobytes())
