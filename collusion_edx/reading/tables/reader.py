"""The one way in for tables of every kind."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from collusion_edx.errors import InputError
from collusion_edx.records.facts import Fact
from collusion_edx.records.keys import UNNAMED
from collusion_edx.records.ledger import Ledger

from ..sources import Remarks, Text
from .answer_keys import KeyEntry, read_key
from .chunks import Frame
from .columns import Table, TableFile
from .headers import Header, TableKind, find_header
from .long_table import ledgers_of, read_long
from .people import with_one_name_each
from .reports import names_course, read_grades, read_open_responses, read_responses
from .wide_table import WideTable, holds_scores, lengthened, read_wide

_NO_TABLE = "holds no tracking events, and no table with the columns username, item, answer and correct"

_Courses = list[tuple[str, Ledger[Fact]]]


class TableReader:
    """Reads tables one by one, and gives their facts once all are known: a key or a course may come later."""

    def __init__(self, course: str | None, remarks: Remarks) -> None:
        self.count = 0
        self._course, self._remarks = course, remarks
        self._answers: list[Table | WideTable | _Courses] = []
        self._key: list[KeyEntry] = []
        self._grades: list[tuple[str, Ledger[Fact]]] = []  # Each with its source's name.

    def read(self, text: Text) -> bool:
        """False if the text is no table that can be used; `why_no_table` then says why."""
        header = find_header(text.head) or _unnamed_rows(text.head)
        if header:
            self._read(text, header)
        return bool(header)

    def read_frame(self, rows: Any) -> None:
        """A pandas data frame with the columns of any table."""
        frame = Frame.of(rows)
        header = frame.header()
        if not header.kind() and header.cells[:1] != ("",):
            raise InputError(f"{frame.name} has no column for the learner and the items. {header.described()}.")
        self._read(frame, header)

    def ledgers(self, logged: Collection[str]) -> Iterator[tuple[str, Ledger[Fact]]]:
        """Each table's courses, in the order of reading. `logged` has the courses that logs hold."""
        if self._key and not self._answers and not logged:
            raise InputError("The files hold a key or a list of items, but no column username.")
        courses = dict.fromkeys(logged)
        for course, ledger in self._answered(bool(logged)):
            courses[course] = None
            yield course, ledger
        for name, grades in self._grades:
            ids = [one for one in courses if names_course(name, one)]
            ids = ids or ([self._course] if self._course else list(courses))
            if len(ids) != 1:
                raise InputError(f"{name} is a grade report, which does not name its course. Give the course's id.")
            yield ids[0], grades

    def _read(self, source: Text | Frame, header: Header) -> None:
        file = TableFile(source, header, self._remarks)
        self.count += 1
        match header.kind():
            case TableKind.RESPONSES:
                self._answers.append(read_responses(file, self._course or UNNAMED))
            case TableKind.OPEN_RESPONSES:
                self._answers.append(read_open_responses(file, self._course or UNNAMED))
            case TableKind.ANSWERS:
                self._answers.append(read_long(file))
            case TableKind.GRADES:
                self._grades.append((file.name, read_grades(file)))
            case TableKind.KEY:
                self._key += read_key(file)
            case _:
                self._answers.append(read_wide(file))

    def _answered(self, has_logs: bool) -> Iterator[tuple[str, Ledger[Fact]]]:
        read, self._answers = self._answers, []
        parts = [self._lengthened(one) if isinstance(one, WideTable) else one for one in read]
        for wide in [one for one, part in zip(read, parts, strict=True) if isinstance(one, WideTable) and part is None]:
            if not has_logs and all(part is None for part in parts):
                raise InputError(f"{wide.rows.name} {_why_no_key(wide.header)}.")
            self._remarks.notes.append(f"{wide.rows.name} was left out: it {_why_no_key(wide.header)}.")
        tables = with_one_name_each([part for part in parts if isinstance(part, Table)], self._remarks)
        if sum(len(table["course_id"].values) == 1 for table in tables) > 1:
            self._remarks.notes.append("Tables without a course_id were read as one course.")
        for part in parts:
            if isinstance(part, Table):
                yield from ledgers_of(tables.pop(0), self._course or UNNAMED, self._remarks)
            elif part:
                yield from part

    def _lengthened(self, wide: WideTable) -> Table | None:
        """A workbook's own key comes before one in another file."""
        workbook = wide.rows.name.rpartition(" (sheet ")[0]
        beside = [entry for entry in self._key if workbook and entry.source.startswith(f"{workbook} (sheet ")]
        return lengthened(wide, beside or self._key, self._remarks)


def why_no_table(text: Text) -> str:
    """What is wrong with a text that is neither a log nor a table. It completes "FILE ...", without a full stop."""
    if re.match(rb"\s*\[\s*\{", text.head):
        return "is one JSON array, where a tracking log has one event on each line"
    header = find_header(text.head, _looks_like_a_header)
    if not header:
        return _NO_TABLE
    missing = "the items" if header.has("username") else "the learner, such as username or Student ID"
    return _why_no_report(header) or f"{_NO_TABLE}. It has no column for {missing}. {header.described()}"


def _looks_like_a_header(header: Header) -> bool:
    return sum(map(bool, header.cells)) > 1 and all(" ".join(cell.split()).isprintable() for cell in header.cells)


def _unnamed_rows(head: bytes) -> Header | None:
    """The header of a matrix of scores without a column for the learner. It may have no header either."""
    if not (header := find_header(head, _looks_like_a_header)):
        return None
    has_none = holds_scores([header.cells])
    lines = head[0 if has_none else header.end :].decode(errors="surrogateescape").split("\n")[:100]
    if not holds_scores(
        [[cell.strip('" \r') for cell in line.split(header.separator)] for line in lines if line.strip()]
    ):
        return None
    return Header(tuple(f"q{n + 1}" for n in range(len(header.cells))), header.separator) if has_none else header


def _why_no_key(header: Header) -> str:
    return _why_no_report(header) or (
        "has neither the columns item and answer nor a key. With a column for each item, add a row whose username is "
        f'"key", or give a second table with the columns item and key. {header.described()}'
    )


def _why_no_report(header: Header) -> str | None:
    if header.has("state", "module_id"):
        return (
            "is a dump of the database table courseware_studentmodule. Give tracking logs or a Problem Responses report"
        )
    if header.has("username", "state") and len(header.cells) < 5:
        return f"lacks the column block_key, which Problem Responses reports have had since 2018. {header.described()}"
    return None
