"""Gathers logs into a ledger for each course, on several cores. Memory follows the distinct rows, not the bytes."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from multiprocessing import get_context
from multiprocessing.connection import Connection
from multiprocessing.sharedctypes import Synchronized
from operator import itemgetter
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from collusion_edx.analysis.arrays import positions_between, rows_by, same_as_previous
from collusion_edx.analysis.inputs import Learner
from collusion_edx.records.facts import MAX_ID, MAX_LINE, Fact, Record, Skip, SkipError, Source
from collusion_edx.records.identity import Directory, has_id_and_name
from collusion_edx.records.keys import user_id
from collusion_edx.records.ledger import Codes, Ledger

from ..sources import Metered, Remarks, line_blocks
from .clues import ClueFinder, Clues, finder_for, with_visits_counted
from .events import Parser, parser_for
from .lines import Event, LogLines, RawRecord, Who, is_log, learner_key, parse_times

_SLACK = 1 << 18  # Rows that may pile up before repeats are dropped.
_BULK = 400  # Records whose learners and times are checked together, while they are still in the processor's cache.
_ROW = np.dtype([("account", "i4"), ("facts", "i4"), ("time", "f8")])

PIECE = 1 << 23  # Bytes.


class Collector:
    """A row for each record. Several can read parts of the logs, and then be joined."""

    def __init__(self) -> None:
        self.events = 0
        self._accounts: Codes[tuple[str, str, str]] = Codes()  # Course, learner and username.
        self._as_given: dict[Who, int] = {}  # The same numbers, by an event's own spelling.
        self._facts: Codes[tuple[Fact, ...]] = Codes()
        self._senders: set[tuple[int | str | None, str]] = set()  # User id and username, both the sender's own.
        self._clues = Clues()
        self._rows: list[NDArray[Any]] = [np.zeros(0, _ROW)]
        self._count = self._compacted = 0

    def __len__(self) -> int:
        return self._count

    def read(self, blocks: Iterable[bytes], skipped: Counter[Skip]) -> None:
        records: list[RawRecord] = []
        clues_of_learners: list[RawRecord] = []
        for events in LogLines(skipped).read(blocks):
            self._parse(events, records, clues_of_learners, skipped)
            if len(records) + len(clues_of_learners) > _BULK:
                self._add_raw(records, skipped)
                self._add_raw(clues_of_learners, Counter())
        self._add_raw(records, skipped)
        self._add_raw(clues_of_learners, Counter())

    def add(self, records: Iterable[Record]) -> None:
        accounts, facts = self._accounts, self._facts
        rows = [(accounts[one.course, one.learner, one.username], facts[one.facts], one.time) for one in records]
        self._append(np.array(rows, _ROW))

    def absorb(self, other: Collector) -> None:
        self.events += other.events
        self._senders |= other._senders
        self._clues.absorb(other._clues)
        rows = np.concatenate(other._rows)
        rows["account"] = self._accounts.of(other._accounts)[rows["account"]]
        rows["facts"] = self._facts.of(other._facts)[rows["facts"]]
        self._append(rows)

    def compact(self) -> None:
        """Drops repeated rows, and orders the rest by time."""
        rows, self._rows = np.concatenate(self._rows), []
        rows = rows.take(np.argsort(rows["time"], kind="stable"))
        tied = same_as_previous(rows["time"])
        tied[:-1] |= tied[1:]
        some = rows[tied]  # Few rows share a time, so only those pay for a full sort.
        some = some.take(np.lexsort((some["facts"], some["account"], some["time"])))
        rows[tied] = some
        del some  # To keep the peak of memory low: if a log was given twice, every row is tied.
        self._rows = [rows.compress(~same_as_previous(rows["time"], rows["account"], rows["facts"]))]
        self._count = len(self._rows[0])
        self._compacted = len(self)

    def directory(self) -> Directory:
        senders = (Learner(str(user_id(str(key).strip())), name) for key, name in self._senders if len(name) <= MAX_ID)
        seen = (Learner(key, name) for _, key, name in self._accounts)
        pairs = dict.fromkeys(seen, False) | dict.fromkeys(senders, True)
        return {account: sent for account, sent in pairs.items() if has_id_and_name(account)}

    def ledgers(self) -> dict[str, Ledger[Fact]]:
        """By course id, with the rows in order of time."""
        self.add(Record(course, "", "", time, (hint,)) for course, hint, time in self._clues.hints())
        self.compact()
        courses, facts = Codes[str](), Codes[Fact]()
        codes = facts.of(fact for record in self._facts for fact in record)
        starts, said = np.cumsum([0, *map(len, self._facts)]), self._rows[0]["facts"]
        record, place = positions_between(starts[said], starts[said + 1])
        account, time = self._rows[0]["account"][record], self._rows[0]["time"][record]
        accounts = tuple(Learner(key, name) for _, key, name in self._accounts)
        whole = Ledger(accounts, tuple(facts), account, codes[place], time)

        course = courses.of(course for course, _, _ in self._accounts)[account]
        ids = list(courses)
        ledgers = {ids[course[rows[0]]]: with_visits_counted(whole.take(rows).pruned()) for rows in rows_by(course)}
        return {key: ledger for key, ledger in ledgers.items() if len(ledger)}

    def _append(self, rows: NDArray[Any]) -> None:
        self._rows.append(rows)
        self._count += len(rows)
        if len(self) > 2 * self._compacted + _SLACK:
            self.compact()

    def _parse(
        self, events: list[Event], records: list[RawRecord], clues_of_learners: list[RawRecord], skipped: Counter[Skip]
    ) -> None:
        self.events += len(events)
        self._clues.find_in_addresses(events)
        clues, sent = self._clues, self._senders.add
        for event in events:
            parse, find_clue, is_request = _ROUTES[event.event_type]
            if is_request or event.event_source == "browser":
                sent((event.context.user_id, event.username))
            if parse:
                try:
                    if said := parse(event):
                        records.append(said)
                except SkipError as error:
                    skipped[error.reason] += 1
            if find_clue:
                try:
                    if said := find_clue(clues, event):
                        clues_of_learners.append(said)
                except SkipError:
                    pass  # Nothing of a learner's is lost with a clue.

    def _add_raw(self, records: list[RawRecord], skipped: Counter[Skip]) -> None:
        """Empties the list."""
        if not records:
            return
        whos, times, facts = (list(map(itemgetter(part), records)) for part in range(3))
        records.clear()
        accounts = list(map(self._as_given.get, whos))
        if None in accounts:
            accounts = [
                self._account(who, skipped) if known is None else known
                for who, known in zip(whos, accounts, strict=True)
            ]
        rows: NDArray[Any] = np.empty(len(whos), _ROW)
        rows["account"], rows["facts"], rows["time"] = accounts, self._facts.of(facts), parse_times(times)
        named, timed = rows["account"] >= 0, ~np.isnan(rows["time"])
        if untimed := np.count_nonzero(named & ~timed):
            skipped[Skip.NO_TIME] += untimed
        self._append(rows[named & timed])

    def _account(self, who: Who, skipped: Counter[Skip]) -> int:
        course, given_id, username = who
        try:
            self._as_given[who] = self._accounts[course, learner_key(given_id, username), username]
        except SkipError as error:
            skipped[error.reason] += 1
        return self._as_given.get(who, -1)


class _Routes(dict[str, tuple[Parser | None, ClueFinder | None, bool]]):
    """By an event's name: its parser, what finds a clue in it, and whether it is a request. Faster than `lru_cache`."""

    def __missing__(self, name: str) -> tuple[Parser | None, ClueFinder | None, bool]:
        if len(name) > 8 * MAX_ID:
            return None, None, False
        if len(self) > 16384:  # A request's name is its path, so there is no end of names.
            self.clear()
        self[name] = route = parser_for(name, Source.LOG), finder_for(name), name.startswith("/")
        return route


_ROUTES = _Routes()


class Piece(NamedTuple):
    """A whole file, or some consecutive lines of an uncompressed one."""

    path: Path
    start: int
    size: int


def pieces_of(path: Path, head: bytes) -> list[Piece]:
    """`head` is the start of the file's text. Where that is not the start of its bytes, the file cannot be cut."""
    size = path.stat().st_size
    with path.open("rb") as file:
        plain = file.read(len(head)) == head
        cuts = {_cut(file, offset) for offset in range(PIECE, size, PIECE) if plain}
    return [Piece(path, start, end - start) for start, end in pairwise(sorted({0, size, *cuts}))]


def _cut(file: IO[bytes], offset: int) -> int:
    """The offset after a nearby line that holds a whole event, and so is no part of a split one; or 0."""
    file.seek(offset)
    if not file.readline(MAX_LINE).endswith(b"\n"):
        return 0
    for _ in range(20):
        line = file.readline(MAX_LINE)
        if line.endswith(b"\n") and is_log(line):
            return file.tell()
    return 0


@dataclass(frozen=True)
class _Queue:
    """Each process takes the next piece when it is free, and keeps one collector for all that it takes."""

    pieces: Sequence[Piece]
    taken: Synchronized[int]
    bytes_read: Synchronized[int]

    def read(self, collector: Collector, remarks: Remarks, report: Callable[[int], None]) -> None:
        while (number := _added(self.taken, 1) - 1) < len(self.pieces):
            path, start, size = self.pieces[number]
            with path.open("rb") as file:
                file.seek(start)
                metered = Metered(file, lambda count: report(_added(self.bytes_read, count)), size)
                collector.read(line_blocks(metered, str(path), remarks), remarks.skipped)


def read_pieces(
    pieces: Sequence[Piece],
    workers: int,
    collector: Collector,
    remarks: Remarks,
    report: Callable[[int], None],
    meanwhile: Callable[[], object],
) -> None:
    """This process is one of the workers. `report` is given the bytes that all have read so far."""
    # A fork need not import anything again, but is unsafe beside other threads.
    context = get_context("fork") if sys.platform == "linux" and threading.active_count() == 1 else get_context("spawn")
    queue = _Queue(pieces, context.Value("q"), context.Value("q"))
    # Closing `alive` ends the helpers: after an error, Ctrl-C or this process's death, nobody waits for their parts.
    lifeline, alive = context.Pipe(duplex=False)
    with lifeline, alive, ProcessPoolExecutor(workers - 1, context, _join, (queue, lifeline, alive)) as pool:
        try:
            parts = [pool.submit(_help) for _ in range(workers - 1)]
            meanwhile()
            queue.read(collector, remarks, report)
            for part, said in (part.result() for part in parts):
                collector.absorb(part)
                remarks.skipped += said.skipped
                remarks.notes += said.notes
        except BrokenExecutor as error:
            raise MemoryError("A process that was reading the logs was killed.") from error
        finally:
            alive.close()
    report(queue.bytes_read.value)


_queue: _Queue  # In a helper. Shared counters can be handed over only as a process starts.


def _join(queue: _Queue, lifeline: Connection, alive: Connection) -> None:
    global _queue
    _queue = queue
    alive.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=lambda: (lifeline.poll(None), os._exit(0)), daemon=True).start()


def _help() -> tuple[Collector, Remarks]:
    collector, remarks = Collector(), Remarks()
    _queue.read(collector, remarks, lambda _: None)
    collector.compact()
    return collector, remarks


def _added(counter: Synchronized[int], amount: int) -> int:
    with counter.get_lock():
        counter.value += amount
        return counter.value
