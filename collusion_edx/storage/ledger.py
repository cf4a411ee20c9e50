"""A course's entries as a ledger. Cached, it spares a rescan from reading the old rows again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db import connection
from msgspec.json import Decoder

from collusion_edx.analysis.inputs import Learner
from collusion_edx.models import Course, Entry
from collusion_edx.models.fields import ExactTextField
from collusion_edx.records.facts import Answered, Fact
from collusion_edx.records.ledger import Codes, Ledger

from . import blobs

PAGE = 50_000

decode_fact = Decoder(Fact).decode


@dataclass(frozen=True)
class StoredLedger(Ledger[Fact]):
    """A row for each settled entry up to the id `through`, in the order stored."""

    through: int = 0

    @classmethod
    def cached(cls, course: Course) -> StoredLedger:
        return blobs.get(course, blobs.LEDGER, cls) or cls()

    def caught_up(self, course: Course) -> StoredLedger:
        """This ledger with the entries that were settled after it."""
        parts, through = [], self.through
        for rows in _pages(course, through, pending=False):
            parts.append(ledger_of(rows))
            through = rows[-1][0]
        whole = Ledger.joined([self, *parts])
        return StoredLedger(whole.accounts, whole.facts, whole.account, whole.fact, whole.time, through)

    def with_pending(self, course: Course) -> Ledger[Fact]:
        return Ledger.joined([self, *map(ledger_of, _pages(course, 0, pending=True))])

    def last_submission(self) -> float | None:
        return float(np.fmax.reduce(self.time[self.where(lambda fact: type(fact) is Answered)], initial=0)) or None


def ledger_of(rows: Iterable[Sequence[Any]]) -> Ledger[Fact]:
    """From entries' id, learner, username, time and body. Each distinct account and body is decoded once."""
    _, keys, usernames, times, bodies = list(zip(*rows, strict=True)) or [()] * 5
    names, texts = Codes[tuple[Any, Any]](), Codes[Any]()
    account, fact = names.of(zip(keys, usernames, strict=True)), texts.of(bodies)
    accounts = tuple(Learner(_text(key), _text(username)) for key, username in names)
    facts = Codes[Fact]()  # Releases spell one fact with or without its defaults.
    fact = facts.of(map(decode_fact, texts))[fact]
    return Ledger(accounts, tuple(facts), account, fact, np.array(times, float))


def _pages(course: Course, after: int, *, pending: bool) -> Iterator[Sequence[Sequence[Any]]]:
    """The entries after an id. Paged by id, since MySQL's driver holds a whole result in memory."""
    while True:
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT id, learner, username, time, body FROM {Entry._meta.db_table} "
                "WHERE pending = %s AND course = %s AND id > %s ORDER BY id LIMIT %s",
                [pending, ExactTextField().get_db_prep_value(course.key, connection), after, PAGE],
            )
            rows = cursor.fetchall()
        if rows:
            yield rows
        if len(rows) < PAGE:
            return
        after = rows[-1][0]


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value
