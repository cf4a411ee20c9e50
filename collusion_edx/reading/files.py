"""Reads whatever files are given: logs, tables and the LMS's reports, alone or together."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from collusion_edx.errors import InputError
from collusion_edx.records.assemble import AssembledCourse, assemble
from collusion_edx.records.duplicates import with_repeats_counted
from collusion_edx.records.facts import UNREADABLE, Fact, Hinted, Skip, Source
from collusion_edx.records.identity import Directory, directory_for, finder_in
from collusion_edx.records.keys import natural
from collusion_edx.records.ledger import Ledger

from .logs.collecting import PIECE, Collector, Piece, pieces_of, read_pieces
from .logs.lines import is_log
from .sources import Remarks, Text, damage_note, listed, texts

if TYPE_CHECKING:
    from pandas import DataFrame

    from .tables.reader import TableReader

Progress = Callable[[int, int], None]  # Given the bytes read so far, and their total.

_MOST_WORKERS = 8  # Past this, joining their parts takes longer than reading.


class _Noted(Protocol):
    @property
    def notes(self) -> Sequence[str]: ...


@dataclass(frozen=True)
class FileFacts:
    ledgers: Mapping[str, Sequence[Ledger[Fact]]]  # By course: that of all the logs, then one for each table in turn.
    directory: Directory
    remarks: Remarks


@dataclass(frozen=True)
class Reading:
    courses: tuple[AssembledCourse, ...]
    notes: tuple[str, ...]  # About the files, one line each. Each course has its own too.
    skipped: Mapping[Skip, int]

    @property
    def unreadable(self) -> int:
        """The lines that held no whole event or row."""
        return sum(count for reason, count in self.skipped.items() if reason in UNREADABLE)

    @property
    def staff_note(self) -> str | None:
        """For a scan outside the LMS, which alone knows the roles."""
        if not any(fact.source == Source.LOG for course in self.courses for fact in course.answered.facts):
            return None
        return "Logs do not say who is staff. Staff who answered count as learners unless excluded with --exclude."


def read_files(
    sources: Iterable[str | PathLike[str] | DataFrame],
    *,
    course: str | None = None,
    progress: Progress | None = None,
    workers: int = 1,
    meanwhile: Callable[[], object] = lambda: None,
) -> Reading:
    """Reads files, folders and data frames. Raises InputError.

    `course` keeps only that course, and is the course of any file that names none. With several `workers`, large logs
    are shared among new processes, which may import the program's main module. This one then calls `meanwhile` before
    it joins in: the time to load what comes next.
    """
    found = read_facts(sources, course=course, progress=progress, workers=workers, meanwhile=meanwhile)
    find, courses = finder_in(found.directory), []
    for course_id, parts in found.ledgers.items():
        ledger = Ledger.joined(parts)
        if course or not all(type(fact) is Hinted for fact in ledger.facts):  # Any address may name a course.
            courses.append(assemble(course_id, ledger, directory_for(ledger.accounts, find)))
    remarks = found.remarks
    remarks.skipped[Skip.MASQUERADE] += sum(one.masquerades for one in courses)
    notes = [*remarks.notes, *skipped_notes(remarks.skipped)]
    if not any(len(one.answered) for one in courses):
        notes.append("The files hold no submissions.")
    skipped = {reason: count for reason in Skip if (count := int(remarks.skipped[reason]))}
    return Reading(tuple(courses), tuple(notes), skipped)


def read_facts(
    sources: Iterable[str | PathLike[str] | DataFrame],
    *,
    course: str | None = None,
    progress: Progress | None = None,
    workers: int = 1,
    meanwhile: Callable[[], object] = lambda: None,
) -> FileFacts:
    """Like `read_files`, but stops before the courses are assembled."""
    sources = list(sources)
    files = listed(source for source in sources if isinstance(source, str | PathLike))
    total = sum(path.stat().st_size for path in files)
    reader = _Reader(course, total, progress)
    shared = {path: _log_pieces(path) for path in files if workers > 1 and total > 16 * PIECE}
    for path, named in files.items():
        if not shared.get(path):
            reader.read(path, named)
    for source in sources:
        if not isinstance(source, str | PathLike):
            reader.read_frame(source)
    if pieces := [piece for found in shared.values() for piece in found]:
        reader.read_shared(pieces, min(workers, len(pieces) + 1, _MOST_WORKERS), meanwhile)
    return reader.facts()


def every_note(notes: Iterable[str], courses: Iterable[_Noted]) -> list[str]:
    """Those about the files, and then each course's own."""
    return [*notes, *(note for course in courses for note in course.notes)]


def skipped_notes(skipped: Counter[Skip]) -> list[str]:
    counts = ((reason, skipped[reason]) for reason in Skip if skipped[reason])
    return [f"{count:,} {'line' if count == 1 else 'lines'} skipped: {reason}." for reason, count in counts]


class _Reader:
    def __init__(self, course: str | None, total: int, progress: Progress | None) -> None:
        self._course, self._total, self._progress, self._done = course, total, progress, 0
        self._remarks, self._logs = Remarks(), Collector()
        self._has_tables = False

    def read(self, path: Path, named: bool) -> None:
        faults = [self._read_text(text) for text in texts(path, self._remarks, self._advance)] or ["holds no files"]
        if None in faults:
            return
        if named:
            raise InputError(f"{path} {faults[0]}.")
        if path.stat().st_size:
            self._remarks.notes.append(f"{path} was left out: it {faults[0]}.")

    def read_frame(self, frame: DataFrame) -> None:
        self._has_tables = True
        self._tables.read_frame(frame)

    def read_shared(self, pieces: list[Piece], workers: int, meanwhile: Callable[[], object]) -> None:
        before = self._done
        read_pieces(
            pieces,
            workers,
            self._logs,
            self._remarks,
            lambda done: self._advance(before + done - self._done),
            meanwhile,
        )

    def facts(self) -> FileFacts:
        if not self._has_tables and not self._logs.events:
            raise InputError("None of the files holds a tracking event or a table.")
        parts = defaultdict(list, {course_id: [ledger] for course_id, ledger in self._logs.ledgers().items()})
        for course_id, ledger in self._tables.ledgers(list(parts)) if self._has_tables else ():
            parts[course_id].append(with_repeats_counted(ledger))
        ids = sorted(parts, key=natural)
        if self._course is not None and self._course not in ids:
            others = f" They hold {', '.join(ids[:5])}{', ...' if len(ids) > 5 else '.'}" if ids else ""
            raise InputError(f"The files hold nothing of the course {self._course}.{others}")
        ledgers = {course_id: parts[course_id] for course_id in ids if self._course in (None, course_id)}
        return FileFacts(ledgers, self._logs.directory(), self._remarks)

    @cached_property
    def _tables(self) -> TableReader:
        from .tables.reader import TableReader  # Logs need no pandas, and a web process must not load it.

        return TableReader(self._course, self._remarks)

    def _advance(self, count: int) -> None:
        self._done += count
        if self._progress:
            self._progress(self._done, max(self._done, self._total))

    def _read_text(self, text: Text) -> str | None:
        """What is wrong with the text, if it is neither a log nor a table."""
        if not is_log(text.head) and self._tables.read(text):
            self._has_tables = True
            return None
        # A log may begin with any amount of other output.
        events, skipped = self._logs.events, self._remarks.skipped.copy()
        self._logs.read(text.blocks(), self._remarks.skipped)
        if self._logs.events > events:
            return None
        self._remarks.skipped = skipped
        if damage_note(text.name) in self._remarks.notes:
            self._remarks.notes.remove(damage_note(text.name))
            return "is cut off or damaged before its first event"
        from .tables.reader import why_no_table

        return why_no_table(text)


def _log_pieces(path: Path) -> list[Piece]:
    """Nothing for a pipe, which can be read only once, or for anything but a single log."""
    if not path.is_file():
        return []
    with closing(texts(path, Remarks())) as found:
        text = next(found, None)
        return pieces_of(path, text.head) if text and text.name == str(path) and is_log(text.head) else []
