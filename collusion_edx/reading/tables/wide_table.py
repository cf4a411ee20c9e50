"""Wide tables: a row for each learner and a column for each item, which holds answers, or scores of 0 and 1."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from collusion_edx.analysis.arrays import Bools, count_distinct
from collusion_edx.analysis.course.matrix import MAX_QUESTIONS, check_size
from collusion_edx.analysis.inputs import SCORE_TEXTS
from collusion_edx.errors import InputError
from collusion_edx.records.ledger import Codes

from ..sources import Remarks
from .answer_keys import KeyEntry, by_column, by_item, problem_of, right_answer
from .cells import GAPS, number_in, spelled_seconds
from .columns import Column, Table, TableFile, read_table
from .headers import Header, plain_name
from .marking import UNCLEAR, is_running_text, mark_in, with_options_settled
from .people import name_columns, with_full_names
from .question_columns import questions_in

_KEY_ROW = re.compile(r"(?:answer)?key|correct(?:answers?)?|solution")
_SUMMARY_ROW = re.compile(
    r"(?:grand|sub)?totals?|sum|(?:class|overall|group)?average|avg|mean|median|min|max|minimum|maximum|count|stdev|sd|difficulty"
)
_NOT_ITEM = re.compile(
    r"(?:first|last)?name|email|id|section|group|class|cohort|attempt|status|remarks?|notes?|comments?|"
    r"(?:total)?(?:score|points)|total|grade|sum"
)
_ANSWER_STRING = re.compile(r"[A-Ha-h]{4,}|[1-5]{8,}|[TF]{4,}")
_SCORES = {"0": "0", "0.0": "0", "0,0": "0", "false": "0", "1": "1", "1.0": "1", "1,0": "1", "true": "1"}
_OUT_OF = re.compile(r"\s*/\s*(\d+(?:[.,]\d+)?)$|\s*\((\d+(?:[.,]\d+)?) ?(?:pts?|points?|marks?)\)$")
_REMARKS = re.compile("feedback|comment|remark|notes?$", re.IGNORECASE)
_WRITTEN_WORDS = 8  # Chosen.
_BESIDE = ("key", "points", "most_points", "item_title")
_ITEM = "#"  # Before an item's name, so that none is taken for another column.


@dataclass(frozen=True)
class WideTable:
    header: Header
    rows: Table  # The learners'. What stands beside an item is in columns such as "#q1#key".
    items: list[str]
    key: dict[str, list[KeyEntry]]  # From its own rows, by item.


def read_wide(file: TableFile) -> WideTable:
    header = file.header
    positions = name_columns(header)
    positions |= header.positions_with_version("course_id", "exam", "time", "date", "attempt", "finished")
    if "username" not in positions and not header.cells[0]:  # As R and pandas save the rows' names.
        positions["username"] = 0
    taken = set(positions.values())
    others = {at: cell for at, cell in enumerate(header.cells) if cell and at not in taken}
    if len(others) > 8 * MAX_QUESTIONS:  # Each question may have several columns.
        check_size(file.name, 1, len(others))
    questions = [
        question
        for question in questions_in(header.cells, others)
        if not _NOT_ITEM.fullmatch(plain_name(_OUT_OF.sub("", question.name)))
    ]
    names = [question.name for question in questions]
    if len(names) > 2 * MAX_QUESTIONS:
        check_size(file.name, 1, len(names))
    if twice := next((name for name, count in Counter(names).items() if count > 1), None):
        raise InputError(
            f'{file.name} has two columns named "{twice}". Give each question a name of its own. {header.described()}.'
        )
    for question in questions:
        positions[_ITEM + question.name] = question.answer
        positions |= {_beside(question.name, role): at for role, at in question.beside.items() if role in _BESIDE}
    table = _with_finishing_times(with_full_names(read_table(file, positions, max(1, len(names) // 2)), header))
    everyone = np.zeros(len(table), np.int8)
    table = table.having(
        **{_beside(q.name, "most_points"): Column.of(everyone, [q.most_points]) for q in questions if q.most_points}
    )
    if "username" not in positions:
        table = table.having(username=Column.of(np.arange(len(table)), [f"row {n + 1}" for n in range(len(table))]))
    is_key = _rows_named(table, _KEY_ROW, "username", "person_id", "some_id", "full_name")
    is_key &= ~table["username"].mapped(lambda name: "%" in name)
    is_summary = _summaries(table, names)
    if is_summary.any():
        left_out = ", ".join(
            dict.fromkeys(table.take(is_summary).combined(lambda *n: max(n, key=len), "username", "full_name").cells())
        )
        file.remarks.notes.append(f"{table.name}: rows of totals were passed over: {left_out}.")
    keys = table.take(is_key)
    entries = (
        KeyEntry(table.name, exam, version, item, answer)
        for item in names
        for exam, version, answer in keys.rows("exam", "version", _ITEM + item)
        if answer
    )
    return WideTable(header, table.take(~is_key & ~is_summary), names, by_item(entries))


def lengthened(wide: WideTable, entries: Sequence[KeyEntry], remarks: Remarks) -> Table | None:
    """The answer table that a wide one stands for, or None if it has neither a key nor scores. Gaps give no row."""
    table = wide.rows
    marked = [item for item in wide.items if _beside(item, "key") in table or _beside(item, "points") in table]
    written = [item for item in wide.items if _is_written(item, table[_ITEM + item])]
    if marked and not wide.key:
        long = _with_own_marks(table, list(dict.fromkeys(marked + written)))
    elif key := wide.key or by_column(entries, wide.items):
        if not wide.header.has("username") and wide.header.cells[0]:
            remarks.notes.append(f"{table.name} has no column for the learner, so its rows were numbered.")
        long = _with_key(wide, key, written, remarks)
    elif scored := _scored(wide):
        remarks.notes.append(
            f"{table.name} has no key, and was read as scores: 1 for right and 0 for wrong, on {len(scored):,} "
            "questions. Scores do not say which wrong answer was given, so they show much less than answers do."
        )
        long = _stacked(table, scored | {item: table[_ITEM + item] for item in written})
        scores = long.combined(lambda item, answer: answer if item in scored else "", "item", "answer")
        long = long.having(
            correct=scores, answer_text=Column.of(scores.codes, [SCORE_TEXTS.get(s, "") for s in scores.values])
        )
    elif written and 2 * len(written) >= len(wide.items):  # Otherwise the key is missing.
        long = _stacked(table, {item: table[_ITEM + item] for item in written})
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


def _is_written(item: str, answers: Column) -> bool:
    """A column without a key could hold anything, such as an address or what a teacher remarked."""
    is_long = max(map(len, answers.values)) > _WRITTEN_WORDS
    return is_long and not _REMARKS.search(item) and is_running_text(answers, _WRITTEN_WORDS)


def _beside(item: str, role: str) -> str:
    return f"{_ITEM}{item}{_ITEM}{role}"


def _with_finishing_times(table: Table) -> Table:
    """A column such as "Completed" gives the time, if it holds times."""
    finished = table["finished"]
    if "time" in table or "date" in table or len(finished.values) == 1:
        return table
    try:
        seconds = spelled_seconds(finished.values, table.name)
    except InputError:
        return table
    is_read = all(text.casefold() in GAPS for text in compress(finished.values, np.isnan(seconds)))
    return replace(table, seconds=seconds[finished.codes]) if is_read else table


def _with_own_marks(table: Table, items: list[str]) -> Table:
    """For a table that has a key or points beside each answer. Points count first, as the system gave them."""
    long = _stacked(table, {item: table[_ITEM + item] for item in items}, _BESIDE)
    long = long.take(long["answer"].mapped(lambda answer: answer not in ("", "-")))
    points = long["points"]
    # A column such as "q1 correct" may hold the right answer, which is then the same for all.
    item, unclear = long["item"].codes, points.mapped(lambda cell: number_in(cell) is None and mark_in(cell) == UNCLEAR)
    fixed = (
        len(long) and count_distinct(item, points.codes).max() == 1 < count_distinct(item, long["answer"].codes).max()
    )
    holds_keys = fixed and set(points.values) & set(long["answer"].values[1:]) and len(points.values) > 2
    if "points" in long and (holds_keys or 2 * np.count_nonzero(unclear) > len(long) or not points.filled().any()):
        return (long if "key" in long else long.having(key=points)).without("points")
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
    named = _rows_named(table, _SUMMARY_ROW, "username", "full_name")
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


def _with_key(wide: WideTable, key: Mapping[str, list[KeyEntry]], written: list[str], remarks: Remarks) -> Table:
    table = wide.rows
    if len(key) < 3 and all(_ANSWER_STRING.fullmatch(e.answer) for entries in key.values() for e in entries):
        lengths = {len(e.answer) for entries in key.values() for e in entries}
        if len(key) == 1 or min(lengths) > 7:
            raise InputError(
                f'{table.name} has each learner\'s answers as one string, in "{next(iter(key))}". '
                "Give it a column for each question."
            )
    key = {item: key.get(item, []) for item in (*key, *written)}
    long = _stacked(table, {item: table[_ITEM + item] for item in wide.items if item in key})
    right = long.combined(lambda item, *where: right_answer(key[item], table.name, *where), "item", "exam", "version")
    if len(table["exam"].values) == 1:  # The key may know the exam.
        exams = [""] + [_only({entry.exam for entry in key[item]}) for item in long["item"].values[1:]]
        long = long.having(exam=Column.of(long["item"].codes, exams))
    if any(entry.part_of for entries in key.values() for entry in entries):
        long = long.having(
            part_of=long.combined(lambda item, *where: problem_of(key[item], *where), "item", "exam", "version")
        )
    if unkeyed := np.count_nonzero(~right.filled() & ~long["item"].mapped(written.__contains__)):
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
    # Numbers of options begin at 1, so a 0 shows that columns such as "Q1 /2" hold points.
    has_zeros = any(number_in(value) == 0 for item in wide.items for value in wide.rows[_ITEM + item].values[:20])
    for item in wide.items:
        column = wide.rows[_ITEM + item]
        used = {column.values[code].casefold() for code in np.flatnonzero(np.bincount(column.codes))} - GAPS
        most = number_in(found[1] or found[2]) if (found := _OUT_OF.search(item)) else None
        if (
            most
            and has_zeros
            and _mostly_numbers(used)
            and all(0 <= value <= most for value in map(number_in, used) if value is not None)
        ):
            scores = ["" if value is None else str(int(value >= most)) for value in map(number_in, column.values)]
            scored[item] = Column.of(column.codes, scores)
        elif used and used <= _SCORES.keys():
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


def _mostly_numbers(cells: set[str]) -> bool:
    return 2 * sum(number_in(cell) is not None for cell in cells) >= len(cells)


def _stacked(table: Table, items: Mapping[str, Column], roles: Sequence[str] = ()) -> Table:
    """A row for each filled cell of the items, with what stands beside it in these roles."""
    filled = [np.flatnonzero(column.filled()).astype(np.int32) for column in items.values()]

    def joined(columns: Iterable[Column]) -> Column:
        texts = Codes({"": 0})
        codes = [texts.of(column.values)[column.codes[rows]] for column, rows in zip(columns, filled, strict=True)]
        return Column(np.concatenate(codes), list(texts))

    rows = np.concatenate(filled)
    about = {name: column.take(rows) for name, column in table.columns.items() if not name.startswith(_ITEM)}
    about["item"] = Column(np.arange(1, len(items) + 1, dtype=np.int32).repeat(list(map(len, filled))), ["", *items])
    about["answer"] = joined(items.values())
    for role in roles:
        if any(_beside(item, role) in table for item in items):
            about[role] = joined(table[_beside(item, role)] for item in items)
    return Table(table.name, about, table.seconds[rows])
