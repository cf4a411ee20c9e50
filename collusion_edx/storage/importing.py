"""Brings in files, records and the LMS's own history. Whatever is stored already is passed over."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from uuid import uuid4

import numpy as np
from django.db import transaction
from msgspec import Struct

from collusion_edx import edxapp
from collusion_edx.batching import batches
from collusion_edx.errors import InputError
from collusion_edx.models import Course
from collusion_edx.reading.logs.collecting import Collector
from collusion_edx.records.assemble import assemble
from collusion_edx.records.duplicates import latest_grades, not_yet_stored, superseded
from collusion_edx.records.facts import Answered, Fact, Graded, Record, Skip, Source, is_written
from collusion_edx.records.identity import Directory, directory_for, finder_in
from collusion_edx.records.keys import UNNAMED, is_anonymous
from collusion_edx.records.ledger import Ledger

from . import blobs, directory, entries
from .courses import course_ids, ensure_course, locked, mark_changed, restart_retention
from .entries import Change, StoredLedger
from .removal import why_not_imported
from .retirement import RetiredUsers


class Imported(Struct, frozen=True):
    added: dict[str, int]  # For each course read, the entries that were not stored before.
    notes: tuple[str, ...]


def import_files(
    paths: Sequence[Path | str],
    *,
    course_id: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    disposable: bool = False,
) -> Imported:
    """Stores logs, tables and reports. `course_id` keeps one course, and names that of a table without one.

    `progress` is given the work done and the total: reading is the first half, storing the second.
    Raises InputError before anything is stored.

    `disposable` is for a new database that will see no other import and no retirement, like the demo's. It writes
    only the cache of the entries, which takes far less time than the entries do.
    """
    from collusion_edx.reading.files import read_facts, skipped_notes  # A web process needs no file readers.

    report = progress or (lambda done, total: None)
    read, accounts, remarks = read_facts(paths, course=course_id, progress=lambda done, total: report(done, 2 * total))
    ledgers = defaultdict[str, list[Ledger[Fact]]](list)
    for key, own in read.items():
        ledgers[edxapp.as_listed(key)] += own
    if UNNAMED in ledgers and (edxapp.available() or (course_id is None and set(course_ids()) - {UNNAMED})):
        stored = "" if edxapp.available() else f" Stored so far: {', '.join(course_ids())}."
        raise InputError(f"A file does not say which course it is of. Name the course with --course.{stored}")
    retired, find = RetiredUsers(edxapp.retired()), finder_in(accounts)
    notes, plans, student_ids = [], {}, {}
    for key, parts in ledgers.items():
        if refusal := why_not_imported(key):
            notes.append(refusal)
        else:
            parts, ids = directory.with_stored_names(key, parts, remarks.student_ids)
            student_ids[key] = [one for one in ids if not retired.includes("", one.username)]
            known = directory_for({account for part in parts for account in part.accounts}, find)
            plans[key] = _Plan(key, [_worth_storing(key, part, retired, known) for part in parts], known)
            notes += plans[key].notes
    if plans or not ledgers:
        pairs = accounts.items()
        directory.add({one: sent for one, sent in pairs if not retired.includes(one.key, "" if sent else one.username)})
    for key, ids in student_ids.items():
        directory.add_student_ids(ensure_course(key), ids)
    done = total = sum(len(part) for plan in plans.values() for part in plan.parts)

    def advance(rows: int) -> None:
        nonlocal done
        done += rows
        report(done, 2 * total)

    if disposable:
        added = {key: _cache(key, plan.parts) for key, plan in plans.items()}
    else:
        added = _add({key: Change(plan.parts, plan.replaced) for key, plan in plans.items()}, advance)
    skipped = remarks.skipped + Counter({Skip.MASQUERADE: sum(plan.masquerades for plan in plans.values())})
    if not any(type(fact) is Answered for parts in ledgers.values() for part in parts for fact in part.facts):
        notes.append("The files hold no submissions.")
    return Imported(added, (*remarks.notes, *skipped_notes(skipped), *notes))


class _Plan:
    """What to store of one course, what that replaces, and what a scan would remark on. Raises InputError."""

    def __init__(self, course_id: str, parts: list[Ledger[Fact]], known: Directory) -> None:
        stored, has_table = _stored(course_id), any(map(_is_table, parts))
        self.parts = not_yet_stored(stored, parts) if has_table else parts
        self.replaced = superseded(stored, parts) if _has_answers_from(stored, Source.LMS_HISTORY) else Ledger[Fact]()
        # A table may contradict what is stored. A log is only ever more of the same.
        whole = Ledger.joined([stored, *self.parts] if has_table else parts)
        course = assemble(course_id, whole, known, outline=edxapp.outline(course_id))
        self.notes, self.masquerades = course.notes, 0 if has_table and len(stored) else course.masquerades


def import_records(records: Iterable[Record]) -> dict[str, int]:
    """Stores parsed events, and returns the number of new entries for each course."""
    retired = RetiredUsers(edxapp.retired())
    wanted = {key: ledger for key, ledger in _collected(records).items() if not why_not_imported(key)}
    return _add({key: Change([_worth_storing(key, ledger, retired)]) for key, ledger in wanted.items()})


def backfill(course: Course, progress: Callable[[float], None]) -> int:
    """Stores the attempts in the LMS's history that no other source has brought."""
    history = _collected(edxapp.history(course.key, progress)).get(course.key, Ledger())
    fresh = not_yet_stored(_stored(course.key), [_worth_storing(course.key, history, RetiredUsers(edxapp.retired()))])
    return _add({course.key: Change(fresh)})[course.key]


def _collected(records: Iterable[Record]) -> dict[str, Ledger[Fact]]:
    collector = Collector()
    for batch in batches(records, entries.BATCH):
        collector.add(batch)
    return collector.ledgers()


def _stored(course_id: str) -> Ledger[Fact]:
    if course := Course.objects.filter(key=course_id).first():
        finish_imports(course)
    cached = StoredLedger.cached(course) if course else StoredLedger()
    course = course or Course(key=course_id)  # Live events are stored before their course has a row.
    return cached.caught_up(course).with_pending(course)


def _add(changes: Mapping[str, Change], progress: Callable[[int], None] = lambda rows: None) -> dict[str, int]:
    """Returns the number of new entries for each course."""
    for change in changes.values():
        change.parts = [part.pruned() for part in change.parts]
    courses, name = {key: ensure_course(key) for key in sorted(changes)}, blobs.IMPORTS + uuid4().hex
    with transaction.atomic():
        for key, course in courses.items():
            with locked(course):
                blobs.put(course, name, changes[key])
                restart_retention(course)
    return {key: _apply(courses[key], name, change, progress) for key, change in changes.items()}


def _apply(course: Course, name: str, change: Change, progress: Callable[[int], None] = lambda rows: None) -> int:
    added = sum(entries.add(course, part, progress) for part in change.parts)
    added -= entries.remove(course, change.replaced)
    with locked(course):
        blobs.drop(course, name)
    return max(added, 0)


def finish_imports(course: Course) -> None:
    """Stores the rest of each import that was interrupted, or is still under way."""
    for name in blobs.names(course, blobs.IMPORTS):
        if change := blobs.get(course, name, Change):
            _apply(course, name, change)


def _has_answers_from(ledger: Ledger[Fact], source: Source) -> bool:
    return any(type(fact) is Answered and fact.source == source for fact in ledger.facts)


def _cache(course_id: str, parts: Sequence[Ledger[Fact]]) -> int:
    whole = Ledger.joined(parts)
    with locked(ensure_course(course_id)) as course:
        blobs.put(
            course, blobs.LEDGER, StoredLedger(whole.accounts, whole.facts, whole.account, whole.fact, whole.time)
        )
        mark_changed(course)
    return len(whole)


def _is_table(part: Ledger[Fact]) -> bool:
    return _has_answers_from(part, Source.TABLE) or bool(np.isnan(part.only(Graded).time).any())


def _worth_storing(
    course_id: str, ledger: Ledger[Fact], retired: RetiredUsers, known: Directory | None = None
) -> Ledger[Fact]:
    """Without retired users, what the operator does not record, and grades that a later one has replaced."""
    ledger = retired.removed_from(course_id, ledger, known or {})
    if edxapp.available():  # No retirement could find a text that has only an anonymous id. A backfill brings it.
        anonymous = np.array([is_anonymous(one.key) for one in ledger.accounts], bool)[ledger.account]
        ledger = ledger.take(~(anonymous & ledger.where(is_written)))
    rest = ledger.having(lambda fact: type(fact) is not Graded and entries.is_kept(fact))
    return Ledger.joined([rest, latest_grades(ledger)]).pruned()
