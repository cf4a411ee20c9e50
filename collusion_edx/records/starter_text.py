"""A code box comes filled with the author's text, and an untouched one is submitted like any answer.

No event says what that text was, and authors edit it. So any wrong text that two learners share may be it.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from msgspec import structs

from collusion_edx.analysis.course.equal_answers import canonical

from .codes import groups, last_rows
from .facts import Answered, Widget
from .keys import split_item_key
from .ledger import Ledger


def without_starter_text(answered: Ledger[Answered], notes: list[str]) -> Ledger[Answered]:
    """The same rows. Those that may hold the starter text become blanks."""
    boxes = {fact.item for fact in answered.facts if _is_code_box(fact)}
    if not boxes:
        return answered
    wrong = answered.take(answered.where(lambda fact: fact.item in boxes and fact.correct != 1)).only(Answered)
    texts, text = wrong.coded(_text)
    learners = np.bincount(text[last_rows(groups(text, wrong.account))], minlength=len(texts))
    shared = {one for one, count in zip(texts, learners.tolist(), strict=True) if count > 1 and one[1]}

    def may_be_untouched(fact: Answered) -> bool:
        return fact.item in boxes and fact.correct != 1 and _text(fact) in shared

    if count := np.count_nonzero(answered.where(may_be_untouched)):
        notes.append(
            f"{count:,} answers in code boxes count as blank: "
            "several learners gave the same wrong text, which may be what the author had put there."
        )
    facts = (structs.replace(fact, answer=None) if may_be_untouched(fact) else fact for fact in answered.facts)
    return replace(answered, facts=tuple(facts))


def _text(fact: Answered) -> tuple[str, str]:
    return fact.item, canonical(fact.answer or "")


def _is_code_box(fact: Answered) -> bool:
    """Reports and the LMS's history do not name the kind of input, but no other kind takes several lines."""
    return fact.widget == Widget.CODE_BOX or ("\n" in (fact.answer or "") and bool(split_item_key(fact.item)[1]))
