"""An answer table as facts: one ledger for each course in it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.equal_answers import canonical
from collusion_edx.analysis.inputs import NO_VARIANT, Learner
from collusion_edx.records.codes import groups, last_rows
from collusion_edx.records.facts import Answered, AskedForAnswer, Fact, Placed, Source, Wiped
from collusion_edx.records.item_names import SCORES
from collusion_edx.records.keys import name_key, split_item_key, user_id
from collusion_edx.records.ledger import NOBODY, Ledger
from collusion_edx.records.limits import MAX_TITLE

from .cells import GAPS, is_lms_item
from .columns import ColumnTable
from .marking import verdict_in


@dataclass(frozen=True)
class CheckedTable:
    """An answer table whose rows can all be used. `rows.seconds` has every time that is known."""

    rows: ColumnTable
    correct: Ints
    answer_shown_at: Floats

    def take(self, which: Ints) -> CheckedTable:
        return CheckedTable(self.rows.take(which), self.correct[which], self.answer_shown_at[which])


def ledgers_of(table: CheckedTable, unnamed: str) -> Iterator[tuple[str, Ledger[Fact]]]:
    """Rows that name no course belong to the course `unnamed`."""
    courses = table.rows["course_id"]
    if len(courses.values) <= 2:
        yield courses.values[-1] or unnamed, _ledger(table)
        return
    order = np.argsort(courses.codes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(courses.codes[order])) + 1):
        yield courses.values[courses.codes[rows[0]]], _ledger(table.take(rows))


def learner_of(given_id: str, username: str) -> Learner:
    number = user_id(given_id.removesuffix(".0")) if given_id else None
    return Learner(name_key(username or given_id) if number is None else str(number), username)


def _item_key(exam: str, item: str) -> str:
    """Each exam may have its own "q1". Only the LMS's items have inputs, which "#" sets off."""
    return item if is_lms_item(item) else (f"{exam}/{item}" if exam else item).replace("#", "%23")


def _ledger(table: CheckedTable) -> Ledger[Fact]:
    rows = table.rows
    account, names = rows.distinct("lms_user_id", "username")
    accounts = tuple(learner_of(*both) for both in names)

    said = ("exam", "item", "answer", "item_title", "answer_text", "variant", "retry", "key")
    fact = groups(*(rows[name].codes for name in said if len(rows[name].values) > 1), table.correct)
    examples = table.take(last_rows(fact))
    answered, placed = _facts(examples, np.bincount(fact), accounts)

    def about_the_problem(kind: type[Wiped | AskedForAnswer], which: Bools, time: Floats) -> Ledger[Fact]:
        facts = tuple(kind(split_item_key(one.item)[0]) for one in answered) if which.any() else ()
        return Ledger(accounts, facts, account[which], fact[which], time[which])

    parts: list[Ledger[Fact]] = [Ledger(accounts, answered, account, fact, rows.seconds)]
    if "answer_shown_at" in rows.columns:
        shown = ~np.isnan(table.answer_shown_at)
        only_shown = shown & ~rows["answer"].filled() & np.isnan(rows.seconds)
        parts = [parts[0].take(~only_shown), about_the_problem(AskedForAnswer, shown, table.answer_shown_at)]
    if "deleted" in rows.columns:
        parts.append(about_the_problem(Wiped, rows["deleted"].mapped(_is_set), rows.seconds))
    return Ledger.joined([*parts, Ledger.of((NOBODY, one, np.nan) for one in placed)])


def _facts(
    examples: CheckedTable, counts: Ints, accounts: tuple[Learner, ...]
) -> tuple[tuple[Answered, ...], list[Placed]]:
    """An attempt for each of the rows, which stand for `counts` rows each, and where the items are."""
    rows = examples.rows
    item, cells = rows.distinct("exam", "item", "exam_title", "exam_guessed")
    keys, placed = [], []
    for exam, name, exam_title, guessed in cells:
        keys.append(_item_key("" if _is_set(guessed) else exam, name))
        if exam:
            placed.append(Placed(keys[-1], exam, exam_title[:MAX_TITLE] or exam, _is_set(guessed)))
    items = [keys[number] for number in item.tolist()]
    answers, titles = rows["answer"].cells(), rows["item_title"].cells()
    # A table may give a question's text on only one of its rows.
    usual = dict(zip(items, rows["item"].cells(), strict=True)) | dict(filter(all, zip(items, titles, strict=True)))
    number = _table_number(items, answers, counts.tolist(), accounts)
    tables = {key: 0 if is_lms_item(key) else number for key in keys}
    others = (
        examples.correct.tolist(),
        _variants(rows, items),
        rows["answer_text"].cells(),
        rows["retry"].mapped(_is_set).tolist(),
    )
    return tuple(
        Answered(
            key,
            answer or None,
            correct,
            variant,
            Source.TABLE,
            title=(title or usual[key])[:MAX_TITLE],
            shown=shown[:MAX_TITLE] if answer else "",
            table=tables[key],
            retry=retry,
        )
        for key, answer, title, correct, variant, shown, retry in zip(items, answers, titles, *others, strict=True)
    ), placed


def _table_number(items: list[str], answers: list[str], counts: list[int], accounts: tuple[Learner, ...]) -> int:
    """A checksum that survives a new export with other verdicts, but differs for another exam or other learners."""
    given: defaultdict[tuple[str, str], int] = defaultdict(int)
    for item, answer, count in zip(items, answers, counts, strict=True):
        given[item, answer] += count
    commonest = {item: answer for (item, answer), _ in sorted(given.items(), key=lambda pair: pair[::-1])}
    # In a matrix of scores the commonest answer says too little.
    content = sorted(given.items()) if set(answers) <= SCORES else sorted(commonest.items())
    return 1 + crc32(repr((content, sorted(account.key for account in accounts))).encode())


def _variants(rows: ColumnTable, items: list[str]) -> list[int]:
    """An item whose key differs from row to row is a variant for each key."""
    variants: list[int] = rows["variant"].mapped(_variant, np.int32).tolist()
    if "key" not in rows.columns:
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
    return verdict_in(text) == 1
