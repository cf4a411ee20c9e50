"""Wide tables: a row for each learner and a column for each item, which holds answers, or scores of 0 and 1."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from collusion_edx.analysis.arrays import Bools
from collusion_edx.analysis.course.equal_answers import canonical
from collusion_edx.analysis.course.matrix import MAX_QUESTIONS, check_size
from collusion_edx.errors import InputError
from collusion_edx.records.ledger import Codes

from ..sources import Remarks
from .cells import GAPS, number_in
from .columns import Column, Table, TableFile, read_table
from .headers import Header, plain_name, without_remark
from .marking import with_options_settled
from .people import name_columns, with_full_names

_PREFIX = re.compile(r"^(?:answer|response|question|item|q) (?=\d)")

_KEY_ROW = re.compile(r"(?:answer)?key|correct(?:answers?)?|solution")
_SUMMARY_ROW = re.compile(
    r"(?:grand|sub)?totals?|sum|(?:class)?average|avg|mean|median|min|max|minimum|maximum|count|stdev|sd|difficulty"
)
_NOT_ITEM = re.compile(
    r"(?:first|last)?name|email|id|section|group|class|cohort|attempt|status|remarks?|notes?|comments?|"
    r"(?:total)?(?:score|points)|total|grade|sum"
)
_ANSWER_STRING = re.compile(r"[A-Ha-h]{4,}|[1-5]{8,}|[TF]{4,}")
_SCORES = {"0": "0", "0.0": "0", "0,0": "0", "false": "0", "1": "1", "1.0": "1", "1,0": "1", "true": "1"}
_SCORE_TEXTS = {"0": "(wrong; the answer is not known)", "1": "(right)"}
_ITEM = "#"  # Before an item's name, so that none is taken for another column.


class KeyEntry(NamedTuple):
    """The exam, the version and the problem are empty where the key does not say."""

    source: str
    exam: str
    version: str
    item: str
    answer: str
    part_of: str = ""


def read_key(file: TableFile) -> list[KeyEntry]:
    names = ("item", "key" if file.header.has("key") else "answer", "part_of")
    rows = read_table(file, file.header.positions_with_version("exam", *names)).rows("exam", "version", *names)
    return [entry for row in rows if (entry := KeyEntry(file.name, *row)).answer]


def by_column(entries: Iterable[KeyEntry], columns: Sequence[str]) -> dict[str, list[KeyEntry]]:
    """The entries for each column that has any. Item 7 is also the column "Q7", "item 07" or "Q7 (2 points)"."""
    left = _grouped(entries)
    found: dict[str, list[KeyEntry]] = {}
    for spelled in (str, _words, _number, lambda name: _number(without_remark(name))):
        items, takers = defaultdict(list), defaultdict(list)
        for item in left:
            items[spelled(item)].append(item)
        for column in columns:
            if column not in found:
                takers[spelled(column)].append(column)
        for name, (column, *rivals) in takers.items():
            if name in items and rivals:
                raise InputError(f'The key\'s item "{items[name][0]}" fits the columns "{column}" and "{rivals[0]}".')
            if name in items:
                found[column] = [entry for item in items[name] for entry in left[item]]
        left = {item: some for item, some in left.items() if spelled(item) not in takers}
    return found


def right_answer(entries: Sequence[KeyEntry], table: str, exam: str, version: str) -> str:
    """One column's key for the rows of an exam and version, or nothing if it has none there."""
    fitting = [e for e in entries if _fits(e.exam, exam) and _fits(e.version, version)]
    exact = max((bool(e.exam and exam) + bool(e.version and version) for e in fitting), default=0)
    fitting = [e for e in fitting if bool(e.exam and exam) + bool(e.version and version) == exact]
    if other := next((e for e in fitting if not _same(e.answer, fitting[0].answer)), None):
        first = fitting[0]
        said = f"{first.source} has several key rows" if first.source == table else f"{table} has more than one key"
        raise InputError(
            f'{said} for the item "{first.item}": "{first.answer}" and "{other.answer}". '
            "Say which holds for whom, in a column version or exam beside both the answers and the key."
        )
    return fitting[0].answer if fitting else ""


def _part_of(entries: Sequence[KeyEntry], exam: str, version: str) -> str:
    return next((e.part_of for e in entries if e.part_of and _fits(e.exam, exam) and _fits(e.version, version)), "")


def _grouped(entries: Iterable[KeyEntry]) -> dict[str, list[KeyEntry]]:
    grouped = defaultdict(list)
    for entry in entries:
        grouped[entry.item].append(entry)
    return grouped


def _fits(first: str, second: str) -> bool:
    return not first or not second or _words(first) == _words(second)


def _same(first: str, second: str) -> bool:
    return canonical(first).casefold() == canonical(second).casefold()


def _words(name: str) -> str:
    """Without case and punctuation, but "1.1" is not "11"."""
    return " ".join(word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", name.casefold())) or name


def _number(name: str) -> str:
    return _PREFIX.sub("", _words(name))


@dataclass(frozen=True)
class WideTable:
    header: Header
    rows: Table  # The learners'.
    items: list[str]
    key: dict[str, list[KeyEntry]]  # From its own rows, by item.


def read_wide(file: TableFile) -> WideTable:
    header = file.header
    positions = name_columns(header) | header.positions_with_version("course_id", "exam", "time", "date")
    if "username" not in positions and not header.cells[0]:  # As R and pandas save the rows' names.
        positions["username"] = 0
    named = ((cell, at) for at, cell in enumerate(header.cells) if cell and at not in positions.values())
    items = [(cell, at) for cell, at in named if not _NOT_ITEM.fullmatch(plain_name(cell))]
    if len(items) > 2 * MAX_QUESTIONS:  # There may be a second column, of seconds or points, for each item.
        check_size(file.name, 1, len(items))
    if twice := next((name for name, count in Counter(name for name, _ in items).items() if count > 1), None):
        raise InputError(
            f'{file.name} has two columns named "{twice}". Give each question one column with a name of its own, '
            f"and remove columns of points. {header.described()}."
        )

    positions |= {_ITEM + name: at for name, at in items}
    table = with_full_names(read_table(file, positions, max(1, len(items) // 2)))
    if "username" not in positions:
        table = table.having(username=Column.of(np.arange(len(table)), [f"row {n + 1}" for n in range(len(table))]))
    names = [name for name, _ in items]
    is_key = _rows_named(table, _KEY_ROW, "username", "person_id", "some_id")
    is_key &= ~table["username"].mapped(lambda name: "%" in name)
    is_summary = _summaries(table, names)
    if is_summary.any():
        left_out = ", ".join(dict.fromkeys(table["username"].take(is_summary).cells()))
        file.remarks.notes.append(f"{table.name}: rows of totals were passed over: {left_out}.")
    keys = table.take(is_key)
    entries = (
        KeyEntry(table.name, exam, version, item, answer)
        for item in names
        for exam, version, answer in keys.rows("exam", "version", _ITEM + item)
        if answer
    )
    return WideTable(header, table.take(~is_key & ~is_summary), names, _grouped(entries))


def lengthened(wide: WideTable, entries: Sequence[KeyEntry], remarks: Remarks) -> Table | None:
    """The answer table that a wide one stands for, or None if it has neither a key nor scores. Gaps give no row."""
    table = wide.rows
    if key := wide.key or by_column(entries, wide.items):
        if not wide.header.has("username") and wide.header.cells[0]:
            remarks.notes.append(f"{table.name} has no column for the learner, so its rows were numbered.")
        long = _with_key(wide, key, remarks)
    elif scored := _scored(wide):
        remarks.notes.append(
            f"{table.name} has no key, and was read as scores: 1 for right and 0 for wrong, on {len(scored):,} "
            "questions. Scores do not say which wrong answer was given, so they show much less than answers do."
        )
        long = _stacked(table, scored)
        long = long.having(correct=long["answer"], answer_text=long.combined(_SCORE_TEXTS.__getitem__, "answer"))
    elif entries:
        raise InputError(f"{table.name}: the key names none of its columns. {wide.header.described()}.")
    else:
        return None
    sitting = table.distinct("course_id", "exam", "username", "person_id")[0][table["username"].filled()]
    if np.isnan(table.seconds).all() and not table["time"].filled().any() and (np.bincount(sitting) > 1).any():
        remarks.notes.append(
            f"{table.name}: names with several rows, whose later rows count as retries: "
            f"{np.count_nonzero(np.bincount(sitting) > 1):,}. If they are several people, add a column Student ID."
        )
    return long


def holds_scores(rows: Sequence[Sequence[str]]) -> bool:
    """Whether these rows of a table without names could be a matrix of 0 and 1."""
    columns = [set(map(str.casefold, cells)) - GAPS for cells in zip(*rows, strict=False)]
    return sum(bool(cells) and cells <= _SCORES.keys() for cells in columns) >= max(3, 0.75 * len(columns))


def _rows_named(table: Table, pattern: re.Pattern[str], *columns: str) -> Bools:
    named: Bools = np.logical_or.reduce(
        [table[column].mapped(lambda name: bool(pattern.fullmatch(plain_name(name)))) for column in columns]
    )
    return named


def _summaries(table: Table, items: Sequence[str]) -> Bools:
    """Rows named like totals, if they hold mostly numbers that no learner gave. Sum and Mean are surnames too."""
    named = _rows_named(table, _SUMMARY_ROW, "username")
    named |= table["username"].mapped(lambda name: name.startswith("%"))
    rows = np.flatnonzero(named)
    filled, computed = np.zeros((2, len(rows)), int)
    for item in items if len(rows) else ():
        column = table[_ITEM + item]
        own = column.take(rows)
        numeric = np.array([number_in(cell) is not None or cell.startswith("#") for cell in own.cells()])
        filled += own.filled()
        computed += numeric & ~np.isin(own.codes, column.codes[~named])
    named[rows] = 2 * computed >= filled
    return named


def _with_key(wide: WideTable, key: Mapping[str, list[KeyEntry]], remarks: Remarks) -> Table:
    table = wide.rows
    if len(key) < 3 and all(_ANSWER_STRING.fullmatch(e.answer) for entries in key.values() for e in entries):
        lengths = {len(e.answer) for entries in key.values() for e in entries}
        if len(key) == 1 or min(lengths) > 7:
            raise InputError(
                f'{table.name} has each learner\'s answers as one string, in "{next(iter(key))}". '
                "Give it a column for each question."
            )
    long = _stacked(table, {item: table[_ITEM + item] for item in wide.items if item in key})
    right = long.combined(lambda item, *where: right_answer(key[item], table.name, *where), "item", "exam", "version")
    if len(table["exam"].values) == 1:  # The key may know the exam.
        exams = [""] + [_only({entry.exam for entry in key[item]}) for item in long["item"].values[1:]]
        long = long.having(exam=Column.of(long["item"].codes, exams))
    if any(entry.part_of for entries in key.values() for entry in entries):
        long = long.having(
            part_of=long.combined(lambda item, *where: _part_of(key[item], *where), "item", "exam", "version")
        )
    if unkeyed := np.count_nonzero(~right.filled()):
        remarks.notes.append(f"{table.name}: answers without a key for their exam or version: {unkeyed:,}.")
    if len(table["version"].values) > 2 and not any(entry.version for entries in key.values() for entry in entries):
        remarks.notes.append(f"{table.name} has several versions, which were all marked with its one key.")
    long = with_options_settled(long.having(key=right), None)
    return long.take(long["answer"].filled())


def _only(texts: set[str]) -> str:
    return texts.pop() if len(texts) == 1 else ""


def _scored(wide: WideTable) -> dict[str, Column]:
    """The columns of 0 and 1, if most are. Among numbered ones, another such as "flagged" is no item."""
    scored = {}
    for item in wide.items:
        column = wide.rows[_ITEM + item]
        used = {column.values[code].casefold() for code in np.flatnonzero(np.bincount(column.codes))} - GAPS
        if used and used <= _SCORES.keys():
            scored[item] = Column.of(column.codes, [_SCORES.get(value.casefold(), "") for value in column.values])
    numbered = {item: column for item, column in scored.items() if re.search(r"\d", item)}
    scored = numbered if 4 * len(numbered) >= 3 * len(scored) else scored
    # Half may be seconds. But a numbered column with other values, named like the rest, is partial credit or an answer.
    stems = {re.sub(r"\d+", "", item) for item in numbered}
    if any(
        item not in scored and wide.rows[_ITEM + item].filled().any() and re.sub(r"\d+", "", item) in stems
        for item in wide.items
    ):
        return {}
    return scored if len(scored) >= 2 and 3 * len(scored) > len(wide.items) else {}


def _stacked(table: Table, items: Mapping[str, Column]) -> Table:
    answers = Codes({"": 0})
    filled = [np.flatnonzero(column.filled()).astype(np.int32) for column in items.values()]
    given = [answers.of(column.values)[column.codes[rows]] for column, rows in zip(items.values(), filled, strict=True)]
    rows = np.concatenate(filled)
    about = {name: column.take(rows) for name, column in table.columns.items() if not name.startswith(_ITEM)}
    about["item"] = Column(np.arange(1, len(items) + 1, dtype=np.int32).repeat(list(map(len, filled))), ["", *items])
    about["answer"] = Column(np.concatenate(given), list(answers))
    return Table(table.name, about, table.seconds[rows])
