"""A course's settled entries in columns. Cached, it spares a rescan from reading the old rows again."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from django.db import connection

from collusion_edx.analysis.arrays import Floats, Ints
from collusion_edx.analysis.inputs import Learner
from collusion_edx.models import Course, Entry
from collusion_edx.models.fields import ExactTextField
from collusion_edx.reading.rows import Codes

from . import blobs
from .facts import Fact, decode_fact

PAGE = 50_000


@dataclass(frozen=True)
class Ledger:
    """A row for each entry up to the id `through`, in the order stored. Learners and facts are listed once each."""

    through: int = 0
    learners: tuple[Learner, ...] = ()  # One who was renamed is here under each name.
    facts: tuple[Fact, ...] = ()
    learner: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    fact: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    time: Floats = field(default_factory=lambda: np.zeros(0))

    def __len__(self) -> int:
        return len(self.time)

    @classmethod
    def cached(cls, course: Course) -> Ledger:
        return blobs.get(course, blobs.LEDGER, cls) or cls()

    def caught_up(self, course: Course) -> Ledger:
        """This ledger with the entries that were settled after it."""
        return self._extended(_pages(course, self.through, pending=False))

    def with_pending(self, course: Course) -> Ledger:
        """For looking things up only: the result is not fit to be cached."""
        return self._extended(_pages(course, 0, pending=True))

    def _extended(self, pages: Iterator[tuple[tuple[Any, ...], ...]]) -> Ledger:
        learners = Codes({learner: code for code, learner in enumerate(self.learners)})
        facts = Codes({fact: code for code, fact in enumerate(self.facts)})
        through, learner, fact, time = self.through, [self.learner], [self.fact], [self.time]
        for ids, keys, usernames, times, bodies in pages:
            # Most rows repeat a learner and a body of their page, so each is decoded once.
            names: Codes[tuple[Any, Any]] = Codes()
            texts: Codes[Any] = Codes()
            name_of, text_of = names.of(zip(keys, usernames, strict=True)), texts.of(bodies)
            learner.append(learners.of(Learner(*map(_text, name)) for name in names)[name_of])
            fact.append(facts.of(map(decode_fact, texts))[text_of])
            time.append(np.array(times, float))
            through = ids[-1]
        columns = np.concatenate(learner), np.concatenate(fact), np.concatenate(time)
        return Ledger(through, tuple(learners), tuple(facts), *columns)

    def rows_of(self, *kinds: type) -> Ints:
        return np.flatnonzero(np.array([isinstance(fact, kinds) for fact in self.facts], bool)[self.fact])


def _pages(course: Course, after: int, *, pending: bool) -> Iterator[tuple[tuple[Any, ...], ...]]:
    """Columns of the entries after an id. Paged by id, since MySQL's driver holds a whole result in memory."""
    while True:
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT id, learner, username, time, body FROM {Entry._meta.db_table} "
                "WHERE pending = %s AND course = %s AND id > %s ORDER BY id LIMIT %s",
                [pending, ExactTextField().get_db_prep_value(course.key, connection), after, PAGE],
            )
            rows = cursor.fetchall()
        if rows:
            yield tuple(zip(*rows, strict=True))
        if len(rows) < PAGE:
            return
        after = rows[-1][0]


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value
