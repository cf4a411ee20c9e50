"""Which of a table's answers are blank, which are one option, which are right, and which are running text."""

import re
from functools import cache
from statistics import median

import numpy as np

from collusion_edx.analysis.arrays import Ints, count_distinct, evenly_spaced, rows_by
from collusion_edx.analysis.course.equal_answers import canonical
from collusion_edx.analysis.inputs import NO_MARK
from collusion_edx.errors import InputError
from collusion_edx.records.keys import block_of_type, split_item_key
from collusion_edx.records.versions import SCORES

from ..written import OPEN_RESPONSE, as_plain_text
from .cells import GAPS, is_lms_item, number_in
from .columns import Column, Table

UNCLEAR = -2
_ROUNDING = 0.01  # Chosen: numbers that differ by less than this share may be one number, rounded.

# Spreadsheets write TRUE and FALSE in their own language.
_MARKS = {
    **dict.fromkeys(
        ["true", "t", "yes", "y", "correct", "right", "verdadero", "vrai", "wahr", "verdadeiro", "vero"], 1
    ),
    **dict.fromkeys(["false", "f", "no", "n", "incorrect", "wrong", "falso", "faux", "falsch", "partially-correct"], 0),
    **dict.fromkeys([*GAPS, "incomplete", "--", "not yet graded", "requires grading", "needs grading"], NO_MARK),
}
# What statistics programs and scanners write for no response, or for one that they cannot read.
_BLANK_WORDS = GAPS - {"none"} | {".", "--", "_", "?", "*", "<na>", "omit", "omitted", "blank", "missing", "mult"}
_BLANK_NUMBERS = frozenset(["0", "9", "99", "999", "-1", "-9", "-99", "-999"])
_LETTERS = re.compile(r"[^\W\d_](?: ?[|,;/] ?[^\W\d_])*")
_NAMED_OPTION = re.compile(r"choice_\d+(?:\|choice_\d+)*|true|false|yes|no", re.IGNORECASE)
_NUMBERED_OPTION = re.compile(r"[1-6](?:\.0)?")
_DECIMAL_COMMA = re.compile(r"[+-]?(?:\d+,(?:\d\d?|\d{4,})|0,\d+)")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d+)?")
_ERROR_CELL = re.compile(r"#[A-Z/0]+[!?]")
_WORDS = re.compile(r"[^\W\d_]{3,}")

# Chosen: the words of a typical answer. Marks on an essay are a teacher's grades, and say nothing of shared errors.
UNMARKED_WORDS, ESSAY_WORDS = 3, 50
_MOST_OPTIONS = 8
_SAMPLE, _SAMPLED_CHARACTERS = 25, 1000


def mark_in(text: str) -> int:
    """Partial credit is not fully right."""
    if (share := number_in(text)) is not None:
        return int(share == 1) if share <= 1 else UNCLEAR
    won, slash, most = (part.strip() for part in text.partition("/"))
    if slash and (whole := number_in(most)) is not None:  # As in "1.5 / 2".
        return NO_MARK if not whole or (points := number_in(won)) is None else int(points >= whole)
    return _MARKS.get(text.casefold(), UNCLEAR)


def stated_marks(table: Table) -> Ints | None:
    """From the column `correct` or `points`, if the table has one."""
    if "points" in table:
        return _marks_from_points(table)
    return table["correct"].mapped(mark_in, np.int8) if "correct" in table else None


def _marks_from_points(table: Table) -> Ints:
    """Right is the most that can be won or, where the table does not say that, the item's top score."""
    cells = table["points"]
    marks: Ints = cells.mapped(mark_in, np.int8)
    points = np.array([np.nan if "%" in text else number_in(text) for text in cells.values], float)
    if "most_points" not in table and set(points[~np.isnan(points)].tolist()) <= {0, 1}:
        return marks
    won, item = points[cells.codes], table.numbered("course_id", "exam", "item")
    learner = table.numbered("course_id", "exam", "username")
    if len(points) > 3 and count_distinct(learner, cells.codes).max() == 1 and count_distinct(learner, item).max() > 2:
        raise InputError(f"{table.name} has each learner's total as the score. Give the points for each answer.")
    top = np.zeros(item.max(initial=0) + 1)
    np.fmax.at(top, item, np.where(table["answer"].filled(), won, 0))
    most = table["most_points"].mapped(number_in, float)
    most = np.where(np.isnan(most), np.where(top > 0, top, np.inf)[item], most)
    by_points = np.where(most == 0, NO_MARK, won >= most * (1 - _ROUNDING))
    return np.where(np.isnan(won), marks, by_points).astype(np.int8)


def marks_by_key(table: Table) -> Ints:
    group, cells = table.distinct("answer", "key")
    plain = cache(canonical)
    marks = (1 if key and plain(answer) == plain(key) else _leniently(answer, key) for answer, key in cells)
    return np.fromiter(marks, np.int8)[group]


def _leniently(answer: str, key: str) -> int:
    """A marker accepts some answers that do not equal the key. Taken for wrong, a habit would be a shared error."""
    if not key or key.casefold() in _BLANK_WORDS or _ERROR_CELL.fullmatch(key):
        return NO_MARK
    answer, key = (text.removesuffix(".") if text[-2:-1].isalpha() else text for text in (answer, key))
    if answer.casefold() == key.casefold():  # "basalt" is right for "Basalt", but "Co" is not "CO", nor "mPa" "MPa".
        usual = all(text in (text.lower(), text.upper(), text.title(), text.capitalize()) for text in (answer, key))
        return answer == key or (usual and (bool(_WORDS.search(key)) or len(key) == 1 or key.casefold() == "no"))
    if _LETTERS.fullmatch(answer) and _LETTERS.fullmatch(key):  # A key that is out of order asks for an order.
        return sorted(re.findall(r"\w", answer)) == re.findall(r"\w", key)
    given, right = _as_plain_number(answer), _as_plain_number(key)
    if canonical(given) == canonical(right):
        return (given, right) != (answer, key)
    value, wanted = number_in(given), number_in(right)
    # The key does not say how closely a typed number had to match it.
    is_close = value and wanted and value % 1 and wanted % 1 and abs(value / wanted - 1) < _ROUNDING
    return NO_MARK if is_close else 0


def _as_plain_number(text: str) -> str:
    if _THOUSANDS.fullmatch(text):
        return re.sub("[, ]", "", text)
    return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text


def with_options_settled(table: Table, correct: Ints | None) -> Table:
    """Blanks out codes such as NA among options or numbers, and gives option letters one case.

    `correct` is the table's own marks, if it has any. What they or a key call right is never a blank. The LMS's
    items stay as they are: there, a learner typed it.
    """
    texts = {*table["answer"].values[1:], *table["key"].values[1:]}
    letters = [text for text in texts if _LETTERS.fullmatch(text)]
    mixed_case = any(map(str.islower, letters)) and not all(map(str.islower, letters))
    coded = not _BLANK_WORDS.isdisjoint(map(str.casefold, texts))
    if not coded and not _BLANK_NUMBERS.isdisjoint(texts):  # Among typed numbers, 0 and 99 are answers.
        small = np.count_nonzero(table["answer"].mapped(lambda text: bool(_NUMBERED_OPTION.fullmatch(text))))
        coded = bool(letters) or any(map(_NAMED_OPTION.fullmatch, texts)) or 10 * small > len(table)
    if texts <= SCORES or not (mixed_case or coded):
        return table
    group, cells = table.distinct("exam", "item", "answer", "key")
    rows = np.bincount(group)
    right = np.zeros(len(rows)) if correct is None else np.bincount(group, correct == 1)
    items: dict[tuple[str, str], _Options] = {}
    given = []
    for (exam, item, answer, key), count, was_right in zip(cells, rows.tolist(), right.tolist(), strict=True):
        options = items.get((exam, item)) or items.setdefault((exam, item), _Options(item))
        options.add(answer, count, key, bool(was_right), correct is not None)
        given.append((options, answer, key))
    lower = sum(options.lower - options.upper for options in items.values()) > 0
    numbered = sum(options.mostly("numbered") for options in items.values()) >= max(5, 0.9 * len(items))
    numbered &= not any(options.right & _BLANK_NUMBERS for options in items.values())
    settled = {"answer": [options.settled(answer, lower, numbered) for options, answer, _ in given]}
    if "key" in table:
        settled["key"] = [options.settled(key, lower, numbered) for options, _, key in given]
    return table.having(**{name: Column.of(group, cells) for name, cells in settled.items()})


class _Options:
    """What one item's answers look like."""

    def __init__(self, item: str) -> None:
        self.typed = is_lms_item(item)
        self.kinds = dict.fromkeys(("letters", "named", "numbered", "number", "text"), 0)
        self.lower = self.upper = 0
        self.right: set[str] = set()
        self.wrong: set[str] = set()

    def add(self, answer: str, count: int, key: str, right: bool, marked: bool) -> None:
        if key and key not in self.right:
            self.add(key, 1, "", True, False)
        if right:
            self.right.add(answer)
        elif marked:
            self.wrong.add(answer)
        if not answer or (not right and (answer.casefold() in _BLANK_WORDS or answer in _BLANK_NUMBERS)):
            return
        if _LETTERS.fullmatch(answer):
            self.kinds["letters"] += count
            self.lower += count * answer.islower()
            self.upper += count * answer.isupper()
        elif _NAMED_OPTION.fullmatch(answer):
            self.kinds["named"] += count
        elif _NUMBERED_OPTION.fullmatch(answer):
            self.kinds["numbered"] += count
        else:
            self.kinds["text" if number_in(answer) is None else "number"] += count

    def mostly(self, *kinds: str) -> bool:
        return 10 * sum(self.kinds[kind] for kind in kinds) >= max(1, 9 * sum(self.kinds.values()))

    def settled(self, answer: str, lower: bool, numbered: bool) -> str:
        """`lower` is the table's usual case for letters, and `numbered` says that it numbers its options."""
        if self.typed:
            return answer
        if answer not in self.right:
            if answer.casefold() in _BLANK_WORDS and (
                answer == "-" or self.mostly("letters", "named", "numbered", "number")
            ):
                return ""
            if answer in _BLANK_NUMBERS and (self.mostly("letters", "named") or (numbered and self.mostly("numbered"))):
                return ""
        if not _LETTERS.fullmatch(answer) or not self.mostly("letters"):
            return answer
        if any(text.swapcase() in self.wrong for text in self.right):  # As "m" and "M" may be.
            return answer
        return answer.lower() if lower else answer.upper()


def is_running_text(answers: Column, least_words: int) -> bool:
    """For answers without marks. Options are no text, however long they are, but many may hand in one essay."""
    # Imported here: compiling its patterns would slow the scan of every table of options.
    from collusion_edx.analysis.detectors.shared_text.words import word_count

    codes = answers.codes[answers.filled()]
    distinct = np.unique(codes)
    sample = [answers.values[code][:_SAMPLED_CHARACTERS] for code in distinct[evenly_spaced(len(distinct), _SAMPLE)]]
    words = median(map(word_count, sample or [""]))
    return words >= ESSAY_WORDS or (words >= least_words and 2 * len(distinct) > len(codes))


def with_written_answers(table: Table, correct: Ints) -> tuple[Table, Ints]:
    """Fills the column `written` in their rows, makes them plain text, and takes their marks away."""
    answers = table["answer"]
    possible = (correct == NO_MARK) & answers.filled()
    if max(map(len, answers.values)) > ESSAY_WORDS:
        possible |= answers.mapped(lambda answer: len(answer) > 1.5 * ESSAY_WORDS)
    if not possible.any():
        return table, correct
    item, written = table.numbered("course_id", "exam", "item"), np.zeros(len(table), np.int8)
    suspects = np.flatnonzero((np.bincount(item[possible], minlength=item.max() + 1) > 0)[item] & answers.filled())
    for rows in (suspects[some] for some in rows_by(item[suspects])):
        name, given = table["item"].values[table["item"].codes[rows[0]]], answers.take(rows)
        if is_lms_item(name):
            written[rows] = bool(block_of_type(split_item_key(name)[0], OPEN_RESPONSE))
        elif (correct[rows] == NO_MARK).all():
            written[rows] = is_running_text(given, UNMARKED_WORDS)
        else:
            written[rows] = len(np.unique(given.codes)) > _MOST_OPTIONS and is_running_text(given, ESSAY_WORDS)
    if not written.any():
        return table, correct
    table = table.having(written=Column(written, ["", "1"]))
    plain = table.combined(lambda answer, flag: as_plain_text(answer) if flag else answer, "answer", "written")
    return table.having(answer=plain), np.where(written, NO_MARK, correct).astype(correct.dtype)
