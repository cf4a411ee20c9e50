"""Writes entries, and reads them back as a ledger. The table takes an entry's digest once for each learner.

An entry's body is one fact. Only a table's attempts, which no other source repeats word for word, share an entry:
a line for each fact, and a last one with their times. Where it is shorter, that text is stored compressed.

Live entries go in as pending and take no lock. All others are written under the course's lock, so they commit in
the order of their ids, and a reader that has seen one has seen all before it. `settle` turns the first into the second.
"""

from __future__ import annotations

import math
import zlib
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
from django.db import connection
from django.db.models import QuerySet
from django.db.models.constants import OnConflict

from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.resources import Batch
from collusion_edx.batching import batches
from collusion_edx.conf import conf
from collusion_edx.models import Course, Entry
from collusion_edx.models.courses import PENDING
from collusion_edx.records.facts import ANSWERED, Acted, Answered, Fact, Record, Rescored, Source, is_written
from collusion_edx.records.ledger import Codes, Ledger

from . import blobs
from .courses import locked, mark_changed
from .packing import digest, unpack

BATCH = 5000  # Short enough that a decision does not notice waiting for the course's lock.
SHARED_BATCH = 250  # Likewise, of entries that hold many attempts.
PAGE = 50_000  # Facts read at once.
TOGETHER = 200  # A table's attempts in one entry. So many of the longest answers still fit MySQL's packet.

decode_fact = msgspec.json.Decoder(Fact).decode
_decode_times = msgspec.json.Decoder(list[float | None]).decode

_COLUMNS = ("digest", "course", "learner", "username", "kind", "time", "body", "pending")

_Row = tuple[Learner, str, int, float | None, bytes]  # The account, digest, kind, time and body.


class Change(msgspec.Struct):
    """What an import does to one course. It is stored whole before its first row, so that anyone can finish it."""

    parts: list[Ledger[Fact]]
    replaced: Ledger[Fact] = msgspec.field(default_factory=Ledger)  # Stored rows that give way to these.


class _Encoded(NamedTuple):
    kind: int
    body: bytes
    identity: msgspec.Raw  # What tells it from another fact about the same learner at the same time.
    identity_in_whole_seconds: msgspec.Raw


def is_kept(fact: Fact) -> bool:
    return conf.RECORD_ACTIVITY if type(fact) is Acted else not is_written(fact) or conf.RECORD_TEXTS


def record(record: Record) -> None:
    """Stores what a live event said, in one statement."""
    if conf.allows(record.course) and all(map(is_kept, record.facts)):
        account = Learner(record.learner, record.username)
        facts = ((account, _encoded(fact), record.time) for fact in record.facts)
        _insert(record.course, _single(record.course, facts), pending=True)


def add(course: Course, ledger: Ledger[Fact], progress: Callable[[int], None] = lambda rows: None) -> int:
    """Stores the rows batch by batch, and returns how many were new. `progress` is given each batch's size."""
    encoded = [_encoded(fact) for fact in ledger.facts]
    # Learner by learner, so that a batch touches few pages of the indexes.
    ranks = np.argsort(sorted(range(len(ledger.accounts)), key=lambda number: ledger.accounts[number].key))
    ledger = ledger.take(np.argsort(ranks[ledger.account], kind="stable"))
    of_table = ledger.where(lambda fact: type(fact) is Answered and fact.source == Source.TABLE)
    of_table = of_table & ~ledger.where(is_written)  # A log may repeat a text of the ORA report, which is stored once.
    singly, added = ledger.take(~of_table), 0
    for start in range(0, len(singly), BATCH):
        batch = singly.take(slice(start, start + BATCH))
        accounts, facts = map(ledger.accounts.__getitem__, batch.account.tolist()), batch.fact.tolist()
        rows = _single(course.key, zip(accounts, map(encoded.__getitem__, facts), batch.time.tolist(), strict=True))
        added += _store(course, rows)
        progress(len(batch))
    for shared in batches(_shared(course.key, ledger.take(of_table), encoded), SHARED_BATCH):
        if _store(course, [row for row, _ in shared]):  # Two importers cut the same batches: all or none is new.
            added += sum(count for _, count in shared)
        progress(sum(count for _, count in shared))
    return added


def _store(course: Course, rows: Sequence[_Row]) -> int:
    with locked(course):
        if new := _insert(course.key, rows, pending=False):
            mark_changed(course)
    return new


def _single(course_id: str, facts: Iterable[tuple[Learner, _Encoded, float]]) -> list[_Row]:
    timed = ((account, fact, None if math.isnan(seconds) else seconds) for account, fact, seconds in facts)
    rows = [(account, _digest(course_id, fact, time), fact.kind, time, fact.body) for account, fact, time in timed]
    return sorted(rows, key=_index_order)


def _shared(course_id: str, attempts: Ledger[Fact], encoded: Sequence[_Encoded]) -> Iterator[tuple[_Row, int]]:
    """The entries for these attempts, which are in order of their accounts, and how many each holds."""
    bodies = [fact.body for fact in encoded]
    for first, end in pairwise(np.flatnonzero(np.diff(attempts.account, prepend=-1, append=-1)).tolist()):
        for start in range(first, end, TOGETHER):
            own = slice(start, min(start + TOGETHER, end))
            facts, times = attempts.fact[own].tolist(), attempts.time[own]
            body = b"\n".join([*map(bodies.__getitem__, facts), msgspec.json.encode(times.tolist())])
            account, latest = attempts.accounts[attempts.account[start]], float(np.fmax.reduce(times))
            time = None if math.isnan(latest) else latest
            yield (account, digest((course_id, body)), ANSWERED, time, _shortened(body)), len(facts)


def _shortened(body: bytes) -> bytes:
    """An empty first line marks a body as compressed. Base64 keeps it text."""
    return min(body, b"\n" + b64encode(zlib.compress(body, 1)), key=len)


def _lines(body: str | bytes) -> list[bytes]:
    data = body.encode() if isinstance(body, str) else body
    return (zlib.decompress(b64decode(data)) if data.startswith(b"\n") else data).split(b"\n")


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


def last_settled_id(course: Course) -> int:
    """No cache has passed it."""
    settled = Entry.objects.filter(pending__in=[False], course=course.key)
    return settled.order_by("-id").values_list("id", flat=True).first() or 0


def settle(course: Course, ids: Sequence[int], cached_through: int) -> None:
    """Takes in pending entries. The caller holds the course's lock."""
    # One that committed after the cache had passed its id needs a new id, or no reader would ever come to it.
    late = list(Entry.objects.filter(id__in=[number for number in ids if number <= cached_through]))
    Entry.objects.filter(id__in=[entry.pk for entry in late]).delete()
    for entry in late:
        entry.pk, entry.pending = None, False
    Entry.objects.bulk_create(late, batch_size=100, ignore_conflicts=True)
    with connection.cursor() as cursor:  # Plain SQL: the ORM would take half as long again, to prepare the ids.
        listed = ", ".join(f"{number:d}" for number in ids)
        cursor.execute(f"UPDATE {Entry._meta.db_table} SET pending = %s WHERE id IN ({listed})", [False])
    Course.objects.filter(pk=course.pk).update(on_platform=True)  # Only an LMS records live.
    mark_changed(course)


def _index_order(row: _Row) -> tuple[Any, ...]:
    """A live copy of a row waits for its import. If that then inserts just below the row, MySQL deadlocks the two.

    So rows go in by the unique index. Those without a fraction of a second, which live events have, go first and
    keep their order, as it settles their ties.
    """
    account, digest, _, time, _ = row
    return (account.key, digest) if time and time % 1 else ()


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
    return _Encoded(fields[0], msgspec.json.encode(fields), *identities)


def _digest(course_id: str, fact: _Encoded, time: float | None) -> str:
    return digest((course_id, time, fact.identity if time is None or time % 1 else fact.identity_in_whole_seconds))


def _insert(course_id: str, rows: Sequence[_Row], *, pending: bool) -> int:
    # Plain SQL: building model instances costs more than the database's own work, and the ORM hides the row count.
    course = _exact(course_id)
    text, exact = (str.encode, bytes) if isinstance(course, bytes) else (str, bytes.decode)
    with connection.cursor() as cursor:
        cursor.executemany(
            f"{connection.ops.insert_statement(OnConflict.IGNORE)} {Entry._meta.db_table} ({', '.join(_COLUMNS)}) "
            f"VALUES ({', '.join(['%s'] * len(_COLUMNS))})",
            [
                (text(identity), course, text(account.key), text(account.username), kind, time, exact(body), pending)
                for account, identity, kind, time, body in rows
            ],
        )
        return int(cursor.rowcount) if rows else 0


@dataclass(frozen=True)
class StoredLedger(Ledger[Fact]):
    """A row for each settled entry up to the id `through`, in the order stored. Its cache spares a rescan."""

    through: int = 0

    @classmethod
    def cached(cls, course: Course) -> StoredLedger:
        return cls.unpacking(course)()

    @classmethod
    def unpacking(cls, course: Course) -> Callable[[], StoredLedger]:
        """Reads the cache, which a spare thread unpacks. The function that this returns waits for that."""
        data, _ = blobs.get_packed(course, blobs.LEDGER)
        unpacked = Batch([partial(unpack, data, cls) if data else cls])
        return cache(lambda: unpacked.results()[0])

    def caught_up(self, course: Course) -> StoredLedger:
        """This ledger with the entries that were settled after it."""
        parts, through = [], self.through
        for part, last_id in _pages(course, through, pending=False):
            parts.append(part)
            through = last_id
        whole = Ledger.joined([self, *parts])
        return StoredLedger(whole.accounts, whole.facts, whole.account, whole.fact, whole.time, through)

    def with_pending(self, course: Course) -> Ledger[Fact]:
        return Ledger.joined([self, *(part for part, _ in _pages(course, 0, pending=True))])

    def last_submission(self) -> float | None:
        return float(np.fmax.reduce(self.time[self.of_kind(Answered)], initial=0)) or None


def ledger_in(entries: QuerySet[Entry]) -> Ledger[Fact]:
    """For a few entries, such as one learner's."""
    return _ledger_of(entries.order_by("id").values_list("id", "learner", "username", "time", "body"))


def _ledger_of(rows: Iterable[Sequence[Any]]) -> Ledger[Fact]:
    """From entries' id, learner, username, time and body. Each distinct account and body is decoded once."""
    _, keys, usernames, times, bodies = list(zip(*rows, strict=True)) or [()] * 5
    names, texts = Codes[tuple[Any, Any]](), Codes[Any]()
    account = names.of(zip(keys, usernames, strict=True))
    newline: Any = b"\n" if bodies and isinstance(bodies[0], bytes) else "\n"
    if newline in newline[:0].join(bodies):
        lines = list(map(_lines, bodies))
        own_times = [
            _decode_times(own.pop()) if len(own) > 1 else [time] for own, time in zip(lines, times, strict=True)
        ]
        account = np.repeat(account, list(map(len, lines)))
        bodies, times = tuple(chain.from_iterable(lines)), tuple(chain.from_iterable(own_times))
    fact = texts.of(bodies)
    accounts = tuple(Learner(_text(key), _text(username)) for key, username in names)
    facts = Codes[Fact]()  # Releases spell one fact with or without its defaults.
    fact = facts.of(map(decode_fact, texts))[fact]
    return Ledger(accounts, tuple(facts), account, fact, np.array(times, float))


def _pages(course: Course, after: int, *, pending: bool) -> Iterator[tuple[Ledger[Fact], int]]:
    """The entries after an id, and the last id of each page. MySQL's driver holds a whole result in memory."""
    limit = max(PAGE // 10, 1)  # Until it is known how many facts an entry holds.
    while True:
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT id, learner, username, time, body FROM {Entry._meta.db_table} "
                "WHERE pending = %s AND course = %s AND id > %s ORDER BY id LIMIT %s",
                [pending, _exact(course.key), after, limit],
            )
            rows = cursor.fetchall()
        if not rows:
            return
        after = rows[-1][0]
        yield (page := _ledger_of(rows)), after
        if len(rows) < limit:
            return
        limit = max(PAGE * len(rows) // len(page), 1)


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value
