"""Writes entries, and reads them back as a ledger. The table takes an entry's digest once for each learner.

Live entries go in as pending and take no lock. All others are written under the course's lock, so they commit in
the order of their ids, and a reader that has seen one has seen all before it. `settle` turns the first into the second.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np
from django.db import connection
from django.db.models.constants import OnConflict

from collusion_edx.analysis.inputs import Learner
from collusion_edx.batching import batches
from collusion_edx.conf import conf
from collusion_edx.models import Course, Entry
from collusion_edx.models.courses import PENDING
from collusion_edx.records.facts import Acted, Answered, Fact, Record, Rescored
from collusion_edx.records.ledger import Codes, Ledger

from . import blobs
from .courses import locked, mark_changed
from .packing import digest

BATCH = 5000  # Short enough that a decision does not notice waiting for the course's lock.
PAGE = 50_000  # Rows read at once.

decode_fact = msgspec.json.Decoder(Fact).decode

_COLUMNS = ("digest", "course", "learner", "username", "kind", "time", "body", "pending")


class _Encoded(NamedTuple):
    kind: int
    body: str | bytes
    identity: msgspec.Raw  # What tells it from another fact about the same learner at the same time.
    identity_in_whole_seconds: msgspec.Raw


def is_kept(fact: Fact) -> bool:
    return type(fact) is not Acted or conf.RECORD_ACTIVITY


def record(record: Record) -> None:
    """Stores what a live event said, in one statement."""
    if conf.allows(record.course) and all(map(is_kept, record.facts)):
        account = Learner(record.learner, record.username)
        _insert(record.course, [(account, _encoded(fact), record.time) for fact in record.facts], pending=True)


def add(course: Course, ledger: Ledger[Fact], progress: Callable[[int], None] = lambda rows: None) -> int:
    """Stores the rows batch by batch, and returns how many were new. `progress` is given each batch's size."""
    ledger = ledger.take(ledger.where(is_kept)).pruned()
    encoded = [_encoded(fact) for fact in ledger.facts]
    # Learner by learner, so that a batch touches few pages of the indexes. Facts about no learner come first, so
    # that a scan during the import finds every item in its exam.
    ranks = np.argsort(sorted(range(len(ledger.accounts)), key=lambda number: ledger.accounts[number].key))
    order, added = np.argsort(ranks[ledger.account], kind="stable"), 0
    for start in range(0, len(order), BATCH):
        batch = ledger.take(order[start : start + BATCH])
        accounts, facts = map(ledger.accounts.__getitem__, batch.account.tolist()), batch.fact.tolist()
        with locked(course):
            rows = zip(accounts, map(encoded.__getitem__, facts), batch.time.tolist(), strict=True)
            if new := _insert(course.key, rows, pending=False):
                mark_changed(course)
        added += new
        progress(len(batch))
    return added


def remove(course: Course, ledger: Ledger[Fact]) -> int:
    """Deletes these rows, which other entries have replaced, and returns how many were there."""
    removed = 0
    for batch in batches(sorted(ledger.rows(), key=lambda row: row[0].key)):
        theirs = defaultdict(list)
        for account, fact, time in batch:
            theirs[account.key].append(_digest(course.key, _encoded(fact), time))
        with locked(course):
            for key, own in theirs.items():
                removed += Entry.objects.filter(learner=key, digest__in=own).delete()[0]
            blobs.drop(course, blobs.LEDGER)
            mark_changed(course, void_running_jobs=True)
    return removed


def pending_ids(course: Course) -> list[int]:
    return list(Entry.objects.filter(PENDING, course=course.key).order_by("id").values_list("id", flat=True))


def settle(course: Course, ids: Sequence[int], cached_through: int) -> None:
    """Takes in pending entries. The caller holds the course's lock."""
    # One that committed after the cache had passed its id needs a new id, or no reader would ever come to it.
    late = list(Entry.objects.filter(id__in=[number for number in ids if number <= cached_through]))
    Entry.objects.filter(id__in=[entry.pk for entry in late]).delete()
    for entry in late:
        entry.pk, entry.pending = None, False
    Entry.objects.bulk_create(late, batch_size=100, ignore_conflicts=True)
    Entry.objects.filter(id__in=ids).update(pending=False)
    Course.objects.filter(pk=course.pk).update(on_platform=True)  # Only an LMS records live.
    mark_changed(course)


def _index_order(row: tuple[Any, ...]) -> tuple[Any, ...]:
    """A live copy of a row waits for its import. If that then inserts just below the row, MySQL deadlocks the two.

    So rows go in by the unique index. Those without a fraction of a second, which live events have, go first and
    keep their order, as it settles their ties.
    """
    digest, _, learner, _, _, time, *_ = row
    return (learner, digest) if time and time % 1 else ()


def _exact(text: str) -> str | bytes:
    return text.encode() if connection.vendor == "mysql" else text  # As ExactTextField does.


def _encoded(fact: Fact) -> _Encoded:
    """Digests are stored, so what goes into one must never change. A later field joins in only where it is set."""
    fields: list[Any] = [fact.__struct_config__.tag, *msgspec.structs.astuple(fact)]
    for default in reversed(fact.__struct_defaults__):
        if fields[-1] != default:
            break
        fields.pop()
    identity = counted = fields
    if isinstance(fact, Answered | Rescored):
        identity = counted = [*fields[:5], fact.repeat]
        if fact.table or fact.key or fact.edition:
            identity = counted = [*identity, fact.table, fact.key, fact.edition]
        if fact.attempt > 1:
            counted = [*identity, fact.attempt]  # Two clicks can fall in one second.
    identities = (msgspec.Raw(msgspec.msgpack.encode(one)) for one in (identity, counted))
    return _Encoded(fields[0], _exact(msgspec.json.encode(fields).decode()), *identities)


def _digest(course_id: str, fact: _Encoded, time: float | None) -> str:
    return digest((course_id, time, fact.identity if time is None or time % 1 else fact.identity_in_whole_seconds))


def _insert(course_id: str, entries: Iterable[tuple[Learner, _Encoded, float]], *, pending: bool) -> int:
    # Plain SQL: building model instances costs more than the database's own work, and the ORM hides the row count.
    operations, course, rows = connection.ops, _exact(course_id), []
    text = str.encode if isinstance(course, bytes) else str
    for account, fact, seconds in entries:
        time = None if math.isnan(seconds) else seconds
        mark = _digest(course_id, fact, time)
        rows.append(
            (text(mark), course, text(account.key), text(account.username), fact.kind, time, fact.body, pending)
        )
    if not rows:
        return 0
    rows.sort(key=_index_order)
    with connection.cursor() as cursor:
        cursor.executemany(
            f"{operations.insert_statement(OnConflict.IGNORE)} {Entry._meta.db_table} ({', '.join(_COLUMNS)}) "
            f"VALUES ({', '.join(['%s'] * len(_COLUMNS))})",
            rows,
        )
        return int(cursor.rowcount)


@dataclass(frozen=True)
class StoredLedger(Ledger[Fact]):
    """A row for each settled entry up to the id `through`, in the order stored. Its cache spares a rescan."""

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
                [pending, _exact(course.key), after, PAGE],
            )
            rows = cursor.fetchall()
        if rows:
            yield rows
        if len(rows) < PAGE:
            return
        after = rows[-1][0]


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value
