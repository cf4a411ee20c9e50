"""The answer table: one row for each attempt. A wide table is first turned into one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.matrix import check_size
from collusion_edx.errors import InputError
from collusion_edx.records.item_names import version_name
from collusion_edx.records.limits import MAX_ANSWER, MAX_ID, Skip

from ..sources import Text
from ..streams import Remarks
from .cells import GAPS, is_lms_key
from .chunks import Frame
from .columns import Column, ColumnTable, read_table
from .headers import COLUMNS, EXTRA_COLUMNS, Header
from .ledgers import CheckedTable
from .marking import UNCLEAR, verdicts, with_options_settled
from .people import name_columns, refuse_namesakes, with_full_names
from .times import spelled_seconds


def read_long(source: Text | Frame, header: Header, remarks: Remarks) -> ColumnTable:
    positions = header.positions(*COLUMNS, *EXTRA_COLUMNS, "version", "key", "date")
    positions |= name_columns(header)
    if missing := [name for name in ("username", "item", "answer") if name not in positions]:
        raise InputError(f"{source.name} lacks the column {' and '.join(missing)}. {header.described()}.")
    if not positions.keys() & {"correct", "key"}:
        raise InputError(
            f"{source.name} lacks the column correct, or a column key with the right answer. {header.described()}."
        )
    cells = [cell.casefold() for cell in header.cells]
    if twice := next((header.cells[at] for at in positions.values() if cells.count(cells[at]) > 1), None):
        raise InputError(f'{source.name} has two columns named "{twice}". Remove or rename one.')

    def refuse_early(distinct: Mapping[str, int]) -> None:
        if distinct.get("course_id", 0) <= 1:
            check_size(source.name, distinct["username"], 1)

    table = read_table(source, header, positions, remarks, refuse_early)
    if not len(table):
        raise InputError(f"{table.name} holds no answers.")
    return with_full_names(table)


def checked(table: ColumnTable, remarks: Remarks) -> CheckedTable:
    """The rows that can be used, with their verdicts and times. The others are counted."""
    refuse_namesakes(table)
    table = table.having(exam=_in_one_case(table["exam"]), item=_in_one_case(table["item"]))
    if len(table["version"].values) > 2:
        table = table.having(item=table.combined(_in_version, "item", "version"))
    given = verdicts(table) if "correct" in table.columns else None
    table = with_options_settled(table, given)
    correct = verdicts(table) if given is None else given
    if given is None and (unmatched := _never_right(table, correct)):
        listed = ", ".join(unmatched[:5]) + (" and more" if len(unmatched) > 5 else "")
        remarks.notes.append(f"{table.name}: nobody gave the key's answer to {listed}. Check the key.")
    unclear = correct == UNCLEAR
    _refuse_if_common(table, "correct", unclear, "Write 1 for right and 0 for wrong.")
    time, shown, untimed = _times(table)
    keep = np.ones(len(table), bool)
    for reason, bad in (
        (Skip.NO_LEARNER, ~(table["username"].filled() | table["lms_user_id"].filled())),
        (Skip.NO_ITEM, ~table["item"].filled()),
        (Skip.NO_COURSE, ~table["course_id"].filled() & (len(table["course_id"].values) > 2)),
        (Skip.OVERSIZED, _oversized(table)),
        (Skip.NO_VERDICT, unclear),
        (Skip.NO_TIME, untimed),
    ):
        remarks.skipped[reason] += np.count_nonzero(keep & bad)
        keep &= ~bad
    if not keep.any():
        raise InputError(f"{table.name} has no row with a username, an item and an answer.")
    whole = CheckedTable(replace(table, seconds=time), correct, shown)
    return whole if keep.all() else whole.take(np.flatnonzero(keep))


def _in_one_case(column: Column) -> Column:
    """Names that differ only in case get the commoner spelling. In the LMS's keys, case counts."""
    folded = [name if is_lms_key(name) else name.casefold() for name in column.values]
    if len(set(folded)) == len(folded):
        return column
    rows = np.bincount(column.codes, minlength=len(folded)).tolist()
    usual = {name: spelling for _, spelling, name in sorted(zip(rows, column.values, folded, strict=True))}
    return Column.of(column.codes, [usual[name] for name in folded])


def _never_right(table: ColumnTable, correct: Ints) -> list[str]:
    """Items on which so many were wrong, and none right, that the key is in doubt."""
    items = table["item"]
    right, wrong = (np.bincount(items.codes[correct == mark], minlength=len(items.values)) for mark in (1, 0))
    return [items.values[code] for code in np.flatnonzero((right == 0) & (wrong >= 10)) if code]


def _in_version(item: str, version: str) -> str:
    return version_name(item, version.upper()) if item and version else item


def _oversized(table: ColumnTable) -> Bools:
    oversized = np.zeros(len(table), bool)
    for name in ("course_id", "username", "exam", "item", "answer"):
        sizes = np.fromiter(map(len, table[name].values), int) > (MAX_ANSWER if name == "answer" else MAX_ID)
        if sizes.any():
            oversized |= sizes[table[name].codes]
    return oversized


def _times(table: ColumnTable) -> tuple[Floats, Floats, Bools]:
    """The times of the attempt and of Show Answer, and the rows where one of them cannot be read."""
    time, shown = table["time"], table["answer_shown_at"]
    if "date" in table.columns and len(time.values) > 1:
        time = table.combined(lambda day, hour: f"{day} {hour}".strip() if len(hour) < 16 else hour, "date", "time")
    # Together, since either column may be the one that shows whether the day or the month comes first.
    spelled = np.split(spelled_seconds([*time.values, *shown.values], table.name), [len(time.values)])
    unread = np.zeros(len(table), bool)
    for name, column, seconds in zip(("time", "answer_shown_at"), (time, shown), spelled, strict=True):
        if (bad := np.isnan(seconds) & [text.casefold() not in GAPS for text in column.values]).any():
            bad = bad[column.codes] & (np.isnan(table.seconds) | (column is shown))
            _refuse_if_common(table, name, bad, "Write a date and a time, such as 2026-03-02 14:05:30.")
            unread |= bad
    attempted = table.seconds
    if len(time.values) > 1:
        attempted = np.where(np.isnan(attempted), spelled[0][time.codes], attempted)
    return attempted, _each_row(spelled[1], shown), unread


def _each_row(seconds: Floats, column: Column) -> Floats:
    return seconds[column.codes] if len(seconds) > 1 else np.broadcast_to(np.nan, len(column.codes))


def _refuse_if_common(table: ColumnTable, name: str, bad: Bools, fix: str) -> None:
    """A slip is skipped. A spelling that many rows use would bias the result if they were all left out."""
    if np.count_nonzero(bad) > max(1, len(table) // 100) or (len(table) == 1 and bad.all()):
        example = table[name].values[table[name].codes[np.argmax(bad)]]
        raise InputError(f'{table.name}: cannot read "{example[:60]}" in the column {name}. {fix}')
