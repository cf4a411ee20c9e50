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

_SLACK = 1 << 20  # Rows that may pile up before repeats are dropped.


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
        self._distinct = 0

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
        """Joins transactions and drops repeated rows, once enough have piled up to pay for it."""
        submitted, calculated = self.halves.values()
        if len(self._time) + len(submitted) + len(calculated) > 2 * self._distinct + _SLACK:
            self.entries()

    def entries(self) -> Entries:
        """The distinct rows, by account and then by time."""
        submitted, calculated = self.halves.values()
        for transaction in submitted.keys() & calculated.keys():
            course, problem = submitted.pop(transaction)
            self.clues[course, Clue.GRADED, problem, calculated.pop(transaction)[1]] += 1
        rows = Entries(np.array(self._account), np.array(self._fact), np.array(self._time))
        rows = rows.take(np.lexsort((rows.fact, rows.time, rows.account)))
        rows = rows.take(~same_as_previous(*rows))
        del self._account[:], self._fact[:], self._time[:]
        self._extend(rows)
        self._distinct = len(rows.time) + len(submitted) + len(calculated)
        return rows

    def _extend(self, rows: Entries) -> None:
        self._account.frombytes(rows.account.tobytes())
        self._fact.frombytes(rows.fact.tobytes())
        self._time.frombytes(rows.time.tobytes())
