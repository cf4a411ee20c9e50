"""Reads whatever files are given: logs, tables and the LMS's reports, alone or together."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
from .tables.reader import TableReader, why_no_table

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_WORKERS = 8  # Past this, joining their parts takes longer than reading.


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
    sources: Iterable[str | PathLike[str] | DataFrame], *, course: str | None = None, **options: Any
) -> Reading:
    """The courses that files, folders and data frames hold. It takes the options of `read_facts`."""
    ledgers, directory, remarks = read_facts(sources, course=course, **options)
    find, courses = finder_in(directory), []
    for course_id, parts in ledgers.items():
        ledger = Ledger.joined(parts)
        if course or not all(type(fact) is Hinted for fact in ledger.facts):  # Any address may name a course.
            courses.append(assemble(course_id, ledger, directory_for(ledger.accounts, find)))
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
    progress: Callable[[int, int], None] | None = None,
    workers: int = 1,
    meanwhile: Callable[[], object] = lambda: None,
) -> tuple[dict[str, list[Ledger[Fact]]], Directory, Remarks]:
    """Each course's ledgers: one for all the logs, then one for each table in turn. Raises InputError.

    `course` keeps only that course, and is the course of any file that names none. `progress` is given the bytes read
    and their total. With several `workers`, large logs are shared among new processes, which may import the program's
    main module. This process calls `meanwhile` before it joins them, so that it can load what it needs next.
    """
    sources = list(sources)
    files = listed(source for source in sources if isinstance(source, str | PathLike))
    total, done = sum(path.stat().st_size for path in files), 0
    remarks, logs = Remarks(), Collector()
    tables = TableReader(course, remarks)

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, max(done, total))

    shared = {path: _log_pieces(path) for path in files if workers > 1 and total > 16 * PIECE}
    for path in (path for path in files if not shared.get(path)):
        _check(
            path, files[path], [_read(text, tables, logs, remarks) for text in texts(path, remarks, advance)], remarks
        )
    for source in sources:
        if not isinstance(source, str | PathLike):
            tables.read_frame(source)
    if pieces := [piece for found in shared.values() for piece in found]:
        before, workers = done, min(workers, len(pieces) + 1, _MOST_WORKERS)
        read_pieces(pieces, workers, logs, remarks, lambda read: advance(before + read - done), meanwhile)
    if not tables.count and not logs.events:
        raise InputError("None of the files holds a tracking event or a table.")

    parts = defaultdict(list, {course_id: [ledger] for course_id, ledger in logs.ledgers().items()})
    for course_id, ledger in tables.ledgers(list(parts)):
        parts[course_id].append(with_repeats_counted(ledger))
    ids = sorted(parts, key=natural)
    if course is not None and course not in ids:
        others = f" They hold {', '.join(ids[:5])}{', ...' if len(ids) > 5 else '.'}" if ids else ""
        raise InputError(f"The files hold nothing of the course {course}.{others}")
    return {key: parts[key] for key in ids if course in (None, key)}, logs.directory(), remarks


def every_note(notes: Sequence[str], courses: Iterable[Any]) -> list[str]:
    """The notes about the files, and then the `notes` of each course, whether it is assembled or scanned."""
    return [*notes, *(note for course in courses for note in course.notes)]


def skipped_notes(skipped: Counter[Skip]) -> list[str]:
    counts = ((reason, skipped[reason]) for reason in Skip if skipped[reason])
    return [f"{count:,} {'line' if count == 1 else 'lines'} skipped: {reason}." for reason, count in counts]


def _read(text: Text, tables: TableReader, logs: Collector, remarks: Remarks) -> str | None:
    """Reads the text as a table or as a log. If it is neither, returns what is wrong with it."""
    if not is_log(text.head) and tables.read(text):
        return None
    # A log may begin with any amount of other output.
    events, skipped = logs.events, remarks.skipped.copy()
    logs.read(text.blocks(), remarks.skipped)
    if logs.events > events:
        return None
    remarks.skipped = skipped
    if damage_note(text.name) in remarks.notes:
        remarks.notes.remove(damage_note(text.name))
        return "is cut off or damaged before its first event"
    return why_no_table(text)


def _check(path: Path, is_named: bool, faults: list[str | None], remarks: Remarks) -> None:
    """A file of no use is an error if it was asked for by name, and gets a note if it was found in a folder."""
    fault = faults[0] if faults else "holds no files"
    if all(faults) and is_named:
        raise InputError(f"{path} {fault}.")
    if all(faults) and path.stat().st_size:
        remarks.notes.append(f"{path} was left out: it {fault}.")


def _log_pieces(path: Path) -> list[Piece]:
    """Nothing for a pipe, which can be read only once, or for anything but a single log."""
    if not path.is_file():
        return []
    with closing(texts(path, Remarks())) as found:
        text = next(found, None)
        return pieces_of(path, text.head) if text and text.name == str(path) and is_log(text.head) else []
