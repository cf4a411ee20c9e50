"""What counts as one answer, and what as none. Each rule but the last changes only what the rows say."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
from msgspec import structs

from collusion_edx.analysis.arrays import Ints, count_distinct, rows_by
from collusion_edx.analysis.course.equal_answers import canonical
from collusion_edx.analysis.inputs import NO_MARK

from .facts import MAX_TITLE, Answered, Widget, is_written
from .keys import is_anonymous, natural, split_item_key
from .ledger import Ledger

FEWEST_FOR_A_SURVEY = 10  # Chosen: fewer learners may all be wrong by chance.
FEWEST_FOR_FIELDS = 10  # Chosen: right and wrong marks each, in which items of no known problem must agree.
_MOST_OPTIONS = 6  # Chosen: a question with more answers is typed.

# Separators with nothing between them, perhaps after labels, as in "part 1: ; part 2:".
_EMPTY_FIELDS = re.compile(r"(?:(?:\w++ \d++:)?\s*+[;,|]\s*+)++(?:\w+ \d+:)?")
_OPINION = re.compile(
    r"(?:(?:strongly|somewhat|slightly|very|extremely|completely|not|muy|totalmente) )?"
    r"(?:(?:dis)?agree|(?:dis|un)?satisfied|(?:un)?confident|(?:un)?helpful"
    r"|de acuerdo|en desacuerdo|(?:in)?satisfecho)",
    re.IGNORECASE,
)


def without_empty_structures(answered: Ledger[Answered]) -> Ledger[Answered]:
    """An untouched input of several fields is submitted as a structure of empty values, which is a blank."""
    empty = {text for text in {fact.answer for fact in answered.facts} if text and _is_empty(text)}
    if not empty:
        return answered
    return answered.rewritten(lambda fact: _blank(fact) if fact.answer in empty and fact.correct != 1 else fact)


def _is_empty(text: str) -> bool:
    def holds_nothing(value: object) -> bool:
        if isinstance(value, dict | list):
            return all(map(holds_nothing, value.values() if isinstance(value, dict) else value))
        return value is None or (isinstance(value, str) and (not value.strip() or _is_empty(value)))

    if text[0] not in "[{":
        return text[-1] in ";,|:" and len(text) < MAX_TITLE and bool(_EMPTY_FIELDS.fullmatch(text))
    try:
        return holds_nothing(json.loads(text))
    except (ValueError, RecursionError):
        return False


def _blank(fact: Answered) -> Answered:
    return structs.replace(fact, answer=None, shown="")


def without_starter_text(answered: Ledger[Answered], notes: list[str]) -> Ledger[Answered]:
    """Blanks out what may be the author's text in an untouched code box.

    No event says what that text was, and authors edit it. So any wrong text that two learners share may be it.
    """
    boxes = {fact.item for fact in answered.facts if _is_code_box(fact)}
    if not boxes:
        return answered
    wrong = answered.having(lambda fact: fact.item in boxes and fact.correct != 1).only(Answered)
    texts, text = wrong.coded(_text)
    learners = count_distinct(text, wrong.account, len(texts))
    shared = {one for one, count in zip(texts, learners.tolist(), strict=True) if count > 1 and one[1]}

    def may_be_untouched(fact: Answered) -> bool:
        return fact.item in boxes and fact.correct != 1 and _text(fact) in shared

    if count := np.count_nonzero(answered.where(may_be_untouched)):
        notes.append(
            f"{count:,} answers in code boxes count as blank: "
            "several learners gave the same wrong text, which may be what the author had put there."
        )
    return answered.rewritten(lambda fact: structs.replace(fact, answer=None) if may_be_untouched(fact) else fact)


def _text(fact: Answered) -> tuple[str, str]:
    return fact.item, canonical(fact.answer or "")


def _is_code_box(fact: Answered) -> bool:
    """Reports and the LMS's history do not name the kind of input, but no other kind takes several lines."""
    has_lines = "\n" in (fact.answer or "") and not is_written(fact)
    return fact.widget == Widget.CODE_BOX or (has_lines and bool(split_item_key(fact.item)[1]))


def with_fields_joined(answered: Ledger[Answered], problem_of: Mapping[str, str], notes: list[str]) -> Ledger[Answered]:
    """Fields that a grader marks as a whole are one answer. The first field gets it, and the others become blanks.

    Left apart, a right value would count as an error whenever the field beside it was wrong. That is how they are
    known: they always share their mark, and some value has been marked both right and wrong.
    """
    right = {(fact.item, fact.answer) for fact in answered.facts if fact.correct == 1 and fact.answer}
    doubted = {fact.item for fact in answered.facts if fact.correct == 0 and (fact.item, fact.answer) in right}
    if not doubted:
        return answered
    items, item = answered.coded(lambda fact: fact.item)
    correct = answered.column("correct", np.int8)
    sizes, alike = Counter(problem_of.values()), defaultdict(list)
    for rows in rows_by(item):
        key, marks = items[item[rows[0]]], correct[rows]
        problem = problem_of[key] if sizes[problem_of[key]] > 1 else None
        if problem or min(np.count_nonzero(marks == 1), np.count_nonzero(marks == 0)) >= FEWEST_FOR_FIELDS:
            alike[problem, len(rows), int(np.count_nonzero(marks == 1))].append((key, rows))
    joined = 0
    for candidates in alike.values():
        if len(candidates) > 1 and not doubted.isdisjoint(key for key, _ in candidates):
            for fields in _marked_together(answered, correct, candidates, doubted):
                answered, joined = _joined(answered, fields), joined + 1
    if joined:
        notes.append(f"Questions whose fields are marked as a whole, and so count as one answer: {joined:,}.")
    return answered.only(Answered) if joined else answered


def _marked_together(
    answered: Ledger[Answered], correct: Ints, items: list[tuple[str, Ints]], doubted: set[str]
) -> list[Ints]:
    """For each set of items that agree in every learner, time and mark: their rows, as (fields, submissions)."""
    same = defaultdict(list)
    for key, rows in sorted(items, key=lambda pair: natural(pair[0])):
        rows = rows[np.lexsort((answered.time[rows], answered.account[rows]))]
        columns = answered.account[rows], np.nan_to_num(answered.time[rows]), correct[rows]
        same[tuple(column.tobytes() for column in columns)].append((key, rows))
    return [
        np.array([rows for _, rows in some])
        for some in same.values()
        if len(some) > 1 and any(key in doubted for key, _ in some)
    ]


def _joined(answered: Ledger[Answered], fields: Ints) -> Ledger[Answered]:
    def whole(first: Answered, **others: int) -> Answered:
        parts = [first, *(answered.facts[number] for number in others.values())]
        if not any(part.answer for part in parts):
            return first
        shown = "; ".join(part.shown or part.answer or "" for part in parts) if any(p.shown for p in parts) else ""
        answer = "; ".join(part.answer or "" for part in parts)
        return structs.replace(first, answer=answer, shown=shown[:MAX_TITLE], widget=Widget.OTHER)

    others = {f"field{number}": answered.fact[rows] for number, rows in enumerate(fields[1:])}
    joined = answered.amended(fields[0], whole, **others)
    return joined.amended(fields[1:].ravel(), lambda fact: structs.replace(_blank(fact), correct=NO_MARK))


def without_survey_marks(answered: Ledger[Answered], notes: list[str]) -> Ledger[Answered]:
    """An opinion is no error. A question asks for one if nobody is right, or if its options are a scale of opinions."""
    unsolved = {fact.item for fact in answered.facts if fact.correct == 0 and fact.answer}
    opinions = {text for text in {f.shown or f.answer for f in answered.facts} if text and _OPINION.fullmatch(text)}
    scale = {(f.item, f.answer) for f in answered.facts if (f.shown or f.answer) in opinions} if opinions else ()
    surveys = {item for item, count in Counter(item for item, _ in scale).items() if count > 1} & unsolved
    if unsolved := unsolved - surveys - {fact.item for fact in answered.facts if fact.correct == 1}:
        given = answered.having(lambda fact: fact.item in unsolved and fact.answer is not None).only(Answered)
        (items, item), answer = given.coded(lambda fact: fact.item), given.coded(lambda fact: fact.answer)[1]
        for rows in rows_by(item):
            counts = np.unique(answer[rows], return_counts=True)[1]
            # Where most type one answer, the key is likelier wrong. Such marks stay, for the advice on keys to find.
            has_wrong_key = len(counts) > _MOST_OPTIONS and 2 * counts.max() > len(rows)
            if len(np.unique(given.account[rows])) >= FEWEST_FOR_A_SURVEY and not has_wrong_key:
                surveys.add(items[item[rows[0]]])
    if not surveys:
        return answered
    notes.append(
        f"Questions that ask for an opinion, or on which nobody is right, have no wrong answers here: {len(surveys):,}."
    )
    return answered.rewritten(lambda fact: structs.replace(fact, correct=NO_MARK) if fact.item in surveys else fact)


def without_anonymous_copies(answered: Ledger[Answered], notes: list[str]) -> Ledger[Answered]:
    """An ORA report may lack usernames. Beside a source that has them, each learner would match their own text."""
    if not any(map(is_written, answered.facts)):
        return answered
    anonymous = np.array([is_anonymous(account.key) for account in answered.accounts], bool)[answered.account]
    item = answered.coded(lambda fact: fact.item)[1]
    copies = anonymous & answered.where(is_written) & np.isin(item, item[~anonymous])
    if not copies.any():
        return answered
    notes.append(
        f"Written answers without a username are left out, as others to the same questions have one: {copies.sum():,}."
    )
    return answered.take(~copies).only(Answered)
