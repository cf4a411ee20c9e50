"""Writes entries. Each has a digest of what it says, and the table takes a digest once for each learner.

Live entries go in as pending and take no lock. All others are written under the course's lock, so they commit in
the order of their ids, and a reader that has seen one has seen all before it. `settle` turns the first into the second.
"""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import Any, TypeVar

import msgspec
from django.db import connection, transaction
from django.db.models.constants import OnConflict

from collusion_edx.conf import conf
from collusion_edx.models import Course, Entry
from collusion_edx.reading.records import Record

from .courses import locked, mark_changed
from .facts import Said, Source, said_in
from .packing import digest

T = TypeVar("T")

log = logging.getLogger(__name__)

BATCH = 5000  # Short enough that a decision does not notice waiting for the course's lock.

_COLUMNS = ("digest", "course", "learner", "username", "kind", "time", "body", "pending")


def record(record: Record) -> None:
    """Stores what a live event said, in one statement. It never raises, and a failure spares the caller's work."""
    try:
        if record.course and conf.allows(record.course):
            with transaction.atomic() if connection.in_atomic_block else nullcontext():
                _insert(record.course, said_in(record, Source.LIVE), pending=True)
    except Exception:
        log.exception("Could not record an event. A backfill from the LMS's history restores submissions.")


def add(course: Course, entries: Iterable[Said]) -> int:
    """Stores the entries batch by batch, and returns how many were new."""
    added = 0
    for batch in batches(entries, BATCH):
        with locked(course):
            if new := _insert(course.key, batch, pending=False):
                mark_changed(course)
        added += new
    return added


def pending_ids(course: Course) -> list[int]:
    return list(Entry.objects.filter(pending=True, course=course.key).order_by("id").values_list("id", flat=True))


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


def batches(values: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


def _index_order(row: tuple[Any, ...]) -> tuple[Any, ...]:
    """A live copy of a row waits for its import. If that then inserts just below the row, MySQL deadlocks the two.

    So rows go in by the unique index. Those without a fraction of a second, which live events have, go first and
    keep their order, as it settles their ties.
    """
    digest, _, learner, _, _, time, *_ = row
    return (learner, digest) if time and time % 1 else ()


def _insert(course_id: str, entries: Iterable[Said], *, pending: bool) -> int:
    # Plain SQL: building model instances costs more than the database's own work, and the ORM hides the row count.
    operations = connection.ops
    text = str.encode if connection.vendor == "mysql" else str  # As ExactTextField does.
    course = text(course_id)
    rows = [
        (
            text(digest((course_id, time, fact.identity()))),
            course,
            text(learner),
            text(username),
            fact.__struct_config__.tag,
            time,
            text(msgspec.json.encode(fact).decode()),
            pending,
        )
        for learner, username, time, fact in entries
    ]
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
