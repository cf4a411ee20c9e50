"""The answer table, with one row for each attempt, to facts. A wide table is first turned into one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from zlib import crc32

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints, joint_codes, last_rows, rows_by
from collusion_edx.analysis.course.equal_answers import canonical
from collusion_edx.analysis.inputs import NO_VARIANT, SCORE_TEXTS, Learner
from collusion_edx.errors import InputError
from collusion_edx.records.facts import (
    MAX_ANSWER,
    MAX_ID,
    MAX_TITLE,
    Answered,
    AskedForAnswer,
    Fact,
    PartOf,
    Placed,
    Skip,
    Source,
    Widget,
    Wiped,
)
from collusion_edx.records.keys import name_key, split_item_key, user_id, with_student_id
from collusion_edx.records.ledger import NOBODY, Ledger
from collusion_edx.records.versions import SCORES

from ..sources import Remarks
from .cells import GAPS, is_lms_item, number_in, spelled_seconds
from .chunks import is_common
from .columns import Column, Table, TableFile, read_table
from .headers import COLUMNS, EXTRA_COLUMNS, plain_name
from .item_names import with_items_named
from .marking import (
    UNCLEAR,
    UNMARKED_WORDS,
    is_running_text,
    mark_in,
    marks_by_key,
    stated_marks,
    with_options_settled,
    with_written_answers,
)
from .people import name_columns, refuse_namesakes, with_full_names
from .ticks import in_one_order, in_one_row

_FEWEST_LOST = 5  # Chosen: a small table may lose so many rows, and a large one a tenth, before it is refused.
_UNTICKED = frozenset(["0", "false", "no", "n", "unchecked"])


def read_long(file: TableFile) -> Table:
    header = file.header
    positions = header.positions(*COLUMNS, *EXTRA_COLUMNS, "version", "key", "date", "attempt", "ticked")
    positions |= name_columns(header)
    if "correct" in positions and plain_name(header.cells[positions["correct"]]) == "score":
        positions["points"] = positions.pop("correct")
    elif not positions.keys() & {"correct", "key"}:  # Beside those, points may be only what the item is worth.
        positions |= header.positions("points")
    positions |= header.positions("most_points") if "points" in positions else {}
    if missing := [name for name in ("username", "item", "answer") if name not in positions]:
        raise InputError(f"{file.name} lacks the column {' and '.join(missing)}. {header.described()}.")
    cells = [cell.casefold() for cell in header.cells]
    if twice := next((header.cells[at] for at in positions.values() if cells.count(cells[at]) > 1), None):
        raise InputError(f'{file.name} has two columns named "{twice}". Remove or rename one.')
    table = with_full_names(read_table(file, positions, questions=1), header)
    unmarked = not positions.keys() & {"correct", "points", "key"}
    if unmarked and not is_running_text(table["answer"], UNMARKED_WORDS):
        raise InputError(
            f"{file.name} lacks the column correct, or a column key with the right answer. {header.described()}."
        )
    # A row for each option.
    if "ticked" in table and 2 * table.numbered("username", "item").max(initial=0) < len(table):
        table = table.take(table["ticked"].mapped(lambda text: text.casefold() not in _UNTICKED))
    if "correct" in table and _are_points(table["correct"]):
        table = table.having(points=table["correct"])
    return table


def _are_points(marks: Column) -> bool:
    """Shares of which none is whole, as when each question is worth 0.25."""
    numbers = [number for text in marks.values if "%" not in text and (number := number_in(text))]
    return 0 < max(numbers, default=0) < 1 and not any(mark_in(text) == 1 for text in marks.values)


def ledgers_of(table: Table, unnamed: str, remarks: Remarks) -> Iterator[tuple[str, Ledger[Fact]]]:
    """A ledger for each course, where `unnamed` is that of rows that name none. Rows of no use are counted."""
    if not len(table):
        raise InputError(f"{table.name} holds no answers.")
    refuse_namesakes(table)
    table, correct, spare = _marked(_in_order_of_attempts(with_items_named(table)), remarks)
    unclear = correct == UNCLEAR
    _refuse_if_common(
        table, "points" if "points" in table else "correct", unclear, "Write 1 for right and 0 for wrong."
    )
    time, shown, untimed = _times(table)
    keep, answered = ~spare, table["answer"].filled()
    for reason, bad in (
        (Skip.NO_LEARNER, ~(table["username"].filled() | table["lms_user_id"].filled())),
        (Skip.NO_ITEM, ~table["item"].filled()),
        (Skip.NO_COURSE, ~table["course_id"].filled() & (len(table["course_id"].values) > 2)),
        (Skip.OVERSIZED, _oversized(table)),
        (Skip.NO_VERDICT, unclear),
        (Skip.NO_TIME, untimed),
    ):
        if lost := np.count_nonzero(keep & bad):
            remarks.skipped[reason] += lost
            if lost < len(table) and np.count_nonzero(keep & bad & answered) > max(_FEWEST_LOST, len(table) // 10):
                raise InputError(f"{table.name} would lose {lost:,} of its {len(table):,} rows: {reason}.")
        keep &= ~bad
    if not keep.any():
        raise InputError(f"{table.name} has no row with a username, an item and an answer.")
    table, courses = replace(table, seconds=time), table["course_id"]
    if len(courses.values) <= 2:
        kept = slice(None) if keep.all() else keep
        yield courses.values[-1] or unnamed, _ledger(table.take(kept), correct[kept], shown[kept])
        return
    for rows in rows_by(courses.codes):
        if len(rows := rows[keep[rows]]):
            yield courses.values[courses.codes[rows[0]]], _ledger(table.take(rows), correct[rows], shown[rows])


def _in_order_of_attempts(table: Table) -> Table:
    """Some systems list a learner's latest attempt first."""
    if len(table["attempt"].values) <= 2:
        return table
    return table.take(np.argsort(table["attempt"].mapped(number_in, float), kind="stable"))


def _marked(table: Table, remarks: Remarks) -> tuple[Table, Ints, Bools]:
    """The table with one spelling for each answer, its marks, and the rows that were joined to others."""
    stated = stated_marks(table)
    table = in_one_order(with_options_settled(table, stated), stated)
    table, correct, spare = in_one_row(table, marks_by_key(table) if stated is None else stated)
    table, correct = with_written_answers(table, correct)
    if stated is None and (unmatched := _never_right(table, correct)):
        listed = ", ".join(unmatched[:5]) + (" and more" if len(unmatched) > 5 else "")
        remarks.notes.append(f"{table.name}: nobody gave the key's answer to {listed}. Check the key.")
    if "answer_text" not in table and _holds_only_scores(table, correct):
        table = table.having(answer_text=table.combined(lambda text: SCORE_TEXTS.get(text, ""), "answer"))
    return table, correct, spare


def _holds_only_scores(table: Table, correct: Ints) -> bool:
    """Whether the answers only repeat the marks, on more items than could all have the key 1."""
    given = table["answer"]
    is_possible = set(given.values[1:]) == SCORES and len(table["item"].values) > 5
    return is_possible and bool((given.mapped("1".__eq__) == (correct == 1)).all())


def learner_of(given_id: str, username: str, full_name: str = "") -> Learner:
    number = user_id(given_id.removesuffix(".0")) if given_id else None
    shown = with_student_id(full_name, username) if full_name and len(full_name + username) < MAX_ID - 2 else username
    return Learner(name_key(username or given_id) if number is None else str(number), shown)


def _item_key(exam: str, item: str) -> str:
    """Each exam may have its own "q1". Only the LMS's items have inputs, which "#" sets off."""
    return item if is_lms_item(item) else (f"{exam}/{item}" if exam else item).replace("#", "%23")


def _ledger(table: Table, correct: Ints, shown_at: Floats) -> Ledger[Fact]:
    """Rows that say the same of different learners share one fact."""
    account, names = table.distinct("lms_user_id", "username", "full_name")
    accounts = tuple(learner_of(*cells) for cells in names)
    said = ("exam", "item", "part_of", "answer", "item_title", "answer_text", "variant", "retry", "key")
    fact = joint_codes(*(table[name].codes for name in said if len(table[name].values) > 1), correct)
    examples = last_rows(fact)
    answered, placed = _facts(table.take(examples), correct[examples], np.bincount(fact), accounts)

    def about_the_problem(kind: type[Wiped | AskedForAnswer], which: Bools, time: Floats) -> Ledger[Fact]:
        facts = tuple(kind(split_item_key(one.item)[0]) for one in answered) if which.any() else ()
        return Ledger(accounts, facts, account[which], fact[which], time[which])

    parts: list[Ledger[Fact]] = [Ledger(accounts, answered, account, fact, table.seconds)]
    if "answer_shown_at" in table:
        shown = ~np.isnan(shown_at)
        only_shown = shown & ~table["answer"].filled() & np.isnan(table.seconds)
        parts = [parts[0].take(~only_shown), about_the_problem(AskedForAnswer, shown, shown_at)]
    if "deleted" in table:
        parts.append(about_the_problem(Wiped, table["deleted"].mapped(_is_set), table.seconds))
    return Ledger.joined([*parts, Ledger.of((NOBODY, one, np.nan) for one in placed)])


def _facts(
    rows: Table, correct: Ints, counts: Ints, accounts: tuple[Learner, ...]
) -> tuple[tuple[Answered, ...], list[Fact]]:
    """An attempt for each of the rows, which stand for `counts` rows each, and each item's exam and problem."""
    item, cells = rows.distinct("exam", "item", "exam_title", "exam_guessed")
    keys: list[str] = []
    placed: list[Fact] = []
    for exam, name, exam_title, guessed in cells:
        keys.append(_item_key("" if _is_set(guessed) else exam, name))
        if exam:
            placed.append(Placed(keys[-1], exam, exam_title[:MAX_TITLE] or exam, _is_set(guessed)))
    items = [keys[number] for number in item.tolist()]
    answers, titles = rows["answer"].cells(), rows["item_title"].cells()
    # A table may give a question's text on only one of its rows.
    usual = dict(zip(items, rows["item"].cells(), strict=True)) | dict(filter(all, zip(items, titles, strict=True)))
    number = _table_number(Column.of(item, keys), rows["answer"], counts, accounts)
    tables = {key: 0 if is_lms_item(key) else number for key in keys}
    if "part_of" in rows:
        parts = dict.fromkeys(zip(items, rows.rows("exam", "exam_guessed", "part_of"), strict=True))
        placed += [
            PartOf(key, _item_key("" if _is_set(guessed) else exam, name), name[:MAX_TITLE], number)
            for key, (exam, guessed, name) in parts
            if tables[key] and name.casefold() not in GAPS
        ]
    others = (
        correct.tolist(),
        _variants(rows, items),
        rows["answer_text"].cells(),
        rows["retry"].mapped(_is_set).tolist(),
        rows["written"].mapped(lambda written: Widget.WRITTEN if written else Widget.OTHER, object).tolist(),
    )
    source = Source.TABLE
    return tuple(
        Answered(
            key,
            answer or None,
            mark,
            variant,
            source,
            title=(title or usual[key])[:MAX_TITLE],
            shown=shown[:MAX_TITLE] if answer else "",
            table=tables[key],
            retry=retry,
            widget=widget,
        )
        for key, answer, title, mark, variant, shown, retry, widget in zip(items, answers, titles, *others, strict=True)
    ), placed


def _table_number(items: Column, answers: Column, counts: Ints, accounts: tuple[Learner, ...]) -> int:
    """A checksum that survives a new export with other marks, but differs for another exam or other learners."""
    option = joint_codes(items.codes, answers.codes)
    rows, gave = last_rows(option), np.bincount(option, counts).astype(int)
    most = np.zeros(len(items.values), int)
    np.maximum.at(most, items.codes[rows], gave)
    # In a matrix of scores the commonest answer says too little.
    are_scores = set(answers.take(rows).cells()) <= SCORES
    kept = slice(None) if are_scores else gave == most[items.codes[rows]]
    given = zip(items.take(rows[kept]).cells(), answers.take(rows[kept]).cells(), strict=True)
    content = sorted(zip(given, gave.tolist(), strict=True)) if are_scores else list(dict(sorted(given)).items())
    return 1 + crc32(repr((content, sorted(account.key for account in accounts))).encode())


def _variants(rows: Table, items: list[str]) -> list[int]:
    """An item whose key differs from row to row is a variant for each key."""
    variants: list[int] = rows["variant"].mapped(_variant, np.int32).tolist()
    if "key" not in rows:
        return variants
    keys, first = list(map(canonical, rows["key"].cells())), dict[str, str]()
    several = {item for item, key in zip(items, keys, strict=True) if key and first.setdefault(item, key) != key}
    return [
        crc32(key.encode()) % 2**31 if variant == NO_VARIANT and item in several else variant
        for item, key, variant in zip(items, keys, variants, strict=True)
    ]


def _variant(text: str) -> int:
    """A seed, or a number that stands for a name such as "B"."""
    if text.casefold() in GAPS:
        return NO_VARIANT
    seed = user_id(text.removesuffix(".0"))
    return (crc32(text.encode()) if seed is None else seed) % 2**31


def _is_set(text: str) -> bool:
    return mark_in(text) == 1


def _never_right(table: Table, correct: Ints) -> list[str]:
    """Items on which so many were wrong, and none right, that the key is in doubt."""
    items = table["item"]
    right, wrong = (np.bincount(items.codes[correct == mark], minlength=len(items.values)) for mark in (1, 0))
    return [items.values[code] for code in np.flatnonzero((right == 0) & (wrong >= 10)) if code]


def _oversized(table: Table) -> Bools:
    oversized = np.zeros(len(table), bool)
    for name in ("course_id", "username", "exam", "item", "part_of", "answer"):
        sizes = np.fromiter(map(len, table[name].values), int) > (MAX_ANSWER if name == "answer" else MAX_ID)
        if sizes.any():
            oversized |= sizes[table[name].codes]
    return oversized


def _times(table: Table) -> tuple[Floats, Floats, Bools]:
    """The times of the attempt and of Show Answer, and the rows where one of them cannot be read."""
    time, shown = table["time"], table["answer_shown_at"]
    if "date" in table and len(time.values) > 1:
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
    shown_at = spelled[1][shown.codes] if len(shown.values) > 1 else np.broadcast_to(np.nan, len(table))
    return attempted, shown_at, unread


def _refuse_if_common(table: Table, name: str, bad: Bools, fix: str) -> None:
    if is_common(np.count_nonzero(bad), len(table)) or (len(table) == 1 and bad.all()):
        example = table[name].values[table[name].codes[np.argmax(bad)]]
        raise InputError(f'{table.name}: cannot read "{example[:60]}" in the column {name}. {fix}')
