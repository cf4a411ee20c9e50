"""Ticked boxes are a set, whatever joins them, in whatever order, and also where each has a row of its own."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import chain

import numpy as np

from collusion_edx.analysis.arrays import Bools, Ints, count_distinct, joint_codes, last_rows, rows_by, surely_distinct
from collusion_edx.analysis.course.equal_answers import TICKS
from collusion_edx.analysis.inputs import NO_MARK
from collusion_edx.records.ledger import Codes

from .cells import is_lms_item, number_in
from .columns import Column, Table

_SEPARATORS = (";", TICKS, "\n", ",", "/", "+", "&")  # An option's own text is likelier to hold a later one.
_LETTERS = re.compile(r"[A-H](?: ?[A-H])+|[a-h](?: [a-h])+")  # As scanners write them.
_MAY_BE_A_LIST = re.compile(f"[{re.escape(''.join(_SEPARATORS))}]|^(?:{_LETTERS.pattern})$")
_MOST_OPTIONS = 30  # Chosen: answers made of more parts are typed text.


def in_one_order(table: Table, correct: Ints | None) -> Table:
    """Gives one spelling to an item's answers that list the same options. `correct` has the table's own marks."""
    lists = filter(_MAY_BE_A_LIST.search, chain(table["answer"].values, table["key"].values))
    if all(number_in(text) is not None for text in lists):  # Such as 2,5 and 1e+03.
        return table
    group, distinct = table.distinct("exam", "item", "answer", "key")
    cells = list(distinct)
    right, wrong = (np.zeros(len(cells)) if correct is None else np.bincount(group, correct == one) for one in (1, 0))
    marks: defaultdict[tuple[str, str], defaultdict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for (exam, item, answer, key), *counts in zip(cells, wrong.tolist(), right.tolist(), strict=True):
        marks[exam, item][answer].update(mark for mark, count in enumerate(counts) if count)
        marks[exam, item].setdefault(key, set())
    usual = {place: _usual_spellings(answers) for place, answers in marks.items() if not is_lms_item(place[1])}
    if not any(usual.values()):
        return table
    for at, name in enumerate(("answer", "key"), 2):
        if name in table:
            spelled = [usual.get((row[0], row[1]), {}).get(row[at], row[at]) for row in cells]
            table = table.having(**{name: Column.of(group, spelled)})
    return table


def _usual_spellings(marks: Mapping[str, set[int]]) -> dict[str, str]:
    """For one item's answers, given the marks that each got. Nothing if their order may matter."""
    separator = _separator(list(marks))
    if separator is None:
        return {}
    parts = {answer: _parts(answer, separator) for answer in marks if answer}
    options = set(chain.from_iterable(parts.values()))
    sizes = Counter(map(len, parts.values()))
    is_ranking = 2 * sizes[len(options)] > len(parts) and 1 not in sizes
    # Pairs of numbers are coordinates, fractions or decimals. Only the numbers of options come in several counts.
    has_numbers = any(number_in(option) is not None for option in options)
    are_numbers = has_numbers and (len(sizes) < 2 or (separator not in ";|\n" and max(sizes) < 3))
    repeats = any(len(set(some)) < len(some) for some in parts.values())
    if len(options) > _MOST_OPTIONS or is_ranking or are_numbers or repeats:
        return {}
    spellings = defaultdict(list)
    for answer, some in parts.items():
        spellings[frozenset(some)].append(answer)
    # Where order decided a mark it matters, unless these are plainly ticks, which a formula compared as text.
    are_plainly_ticks = len(sizes) > 1 and separator == ";"
    if not are_plainly_ticks and any(
        len(set().union(*(marks[one] for one in same))) > 1 for same in spellings.values()
    ):
        return {}
    return {answer: min(same) for same in spellings.values() if len(same) > 1 for answer in same}


def _separator(answers: list[str]) -> str | None:
    """Empty for letters that nothing joins."""
    together = "\0".join(answers)
    found = next((separator for separator in _SEPARATORS if separator in together), None)
    return "" if found is None and any(map(_LETTERS.fullmatch, answers)) else found


def _parts(answer: str, separator: str | None) -> list[str]:
    if not separator:
        return list(answer.replace(" ", "")) if _LETTERS.fullmatch(answer) else [answer]
    return [part for part in map(str.strip, answer.strip("[]{}").split(separator)) if part]


def in_one_row(table: Table, correct: Ints) -> tuple[Table, Ints, Bools]:
    """Joins the rows of one learner, item and time, if they are ticks and no retries.

    Returns the answers and marks, and the rows that are now left over. Ticks show in that an item often has two right
    answers from one learner at once, as retries do not.
    """
    spare = np.zeros(len(table), bool)
    if surely_distinct(table["username"].codes, table["item"].codes):
        return table, correct, spare
    cell = table.numbered("exam", "item", "course_id", "username", "lms_user_id", "attempt", "time", "date")
    rows = np.flatnonzero(table["answer"].filled() & ~table["item"].mapped(is_lms_item))
    repeated = rows[(np.bincount(cell) > 1)[cell[rows]]]
    if joint_codes(cell[repeated], table.seconds[repeated]).max(initial=-1) + 1 == len(repeated):
        return table, correct, spare
    cell = joint_codes(cell[rows], table.seconds[rows])
    answer = table["answer"].codes[rows]
    several = (count_distinct(cell, answer) > 1)[cell]
    if not several.any():
        return table, correct, spare
    given, item = table.take(rows), table.numbered("exam", "item")[rows]
    right = correct[rows] == 1 if "correct" in table or "points" in table else _in_the_key(given)
    rights = count_distinct(cell[right], answer[right], len(rows))[cell]
    once, twice = (count_distinct(item[rights > n], cell[rights > n], item.max() + 1) for n in (0, 1))
    if 2 * np.count_nonzero(several & ((twice > 0) & (3 * twice >= once))[item]) < np.count_nonzero(several):
        return table, correct, spare

    texts = Codes({text: code for code, text in enumerate(table["answer"].values)})
    codes, first = table["answer"].codes.astype(np.int32), rows[last_rows(cell)]
    for some in rows_by(np.where(several, cell, -1))[int(not several.all()) :]:
        ticks = sorted({given["answer"].values[code] for code in answer[some].tolist()})
        codes[rows[some]] = texts[TICKS.join(ticks)]
    spare[rows[several]], spare[first] = True, False
    correct = correct.copy()
    marked = correct[rows] != NO_MARK
    correct[rows[marked]] = _whole_marks(given, item, cell, right)[marked]
    return table.having(answer=Column(codes, list(texts))), correct, spare


def _key_parts(key: str) -> list[str]:
    return _parts(key, _separator([key]))


def _in_the_key(given: Table) -> Bools:
    group, cells = given.distinct("answer", "key")
    return np.array([answer in _key_parts(key) for answer, key in cells], bool)[group]


def _whole_marks(given: Table, item: Ints, cell: Ints, right: Bools) -> Bools:
    """For each row, whether its whole answer is right. Where each tick has its own mark, none may be missing."""
    answer = given["answer"].codes
    all_right = (np.bincount(cell, ~right) == 0)[cell]
    if "correct" in given or "points" in given:
        if (all_right == right).all():  # Each row has the whole answer's mark.
            return right
        needed = count_distinct(item[right], answer[right], item.max() + 1)[item]
    else:
        needed = given["key"].mapped(lambda key: len(_key_parts(key)), np.int32)
    whole: Bools = all_right & (count_distinct(cell, answer)[cell] == needed)
    return whole
