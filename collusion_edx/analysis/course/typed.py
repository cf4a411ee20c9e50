"""Typed numbers and the answers to randomised items, each with its value, its variant and that variant's key.

No event holds a variant's key, so it is taken from the class: the commonest answer that was marked right.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints, joint_codes, last_rows, stable_order
from collusion_edx.analysis.inputs import BLANK, NO_VARIANT, Attempts

from .equal_answers import canonical

NONE = -1
LARGEST_OPTION = 10  # Chosen: tables number their options, so whole numbers up to this may have no size.
# Derived: rounding to three digits moves a number by at most this share. Coarser rounding is not allowed for.
MOST_ROUNDING = 0.005

# A comma may also part thousands. That misjudges the size of the number, but neither its digits nor what equals it.
_NUMBER = re.compile(r"[+-]?(?=[.,]?[0-9])([0-9]{0,30})[.,]?([0-9]{0,30})(?:[eE][+-]?[0-9]{1,2})?")


class Numbers:
    """The value of each of a course's answers, or NaN; and its significant digits, without trailing zeros.

    Both have a last place for BLANK. `asked_for` says which items ask for a number.
    """

    def __init__(self, attempts: Attempts) -> None:
        answers = attempts.answers
        self.value, self.digits = np.full(len(answers) + 1, np.nan), np.zeros(len(answers) + 1, np.int8)
        for at, answer in enumerate(answers):
            if number := _NUMBER.fullmatch(answer.strip().replace("\N{MINUS SIGN}", "-")):
                self.value[at] = float(number[0].replace(",", "."))
                self.digits[at] = len((number[1] + number[2]).strip("0"))
        self.asked_for = self._asked_for(attempts)

    def _asked_for(self, attempts: Attempts) -> Bools:
        """Most of such an item's answers are numbers, and not those of options."""
        sized = ~np.isnan(self.value) & ~np.isin(self.value, np.arange(LARGEST_OPTION + 1))
        items = len(attempts.items)
        if not sized.any():
            return np.zeros(items, bool)
        lead = np.where(np.isnan(self.value), -1.0, 1.0)
        lead[BLANK] = 0
        keyed = np.bincount(attempts.item[sized[attempts.answer] & (attempts.correct != 0)], minlength=items) > 0
        return np.asarray(keyed & (np.bincount(attempts.item, lead[attempts.answer], items) > 0))


@dataclass(frozen=True)
class Typed:
    """A row for each distinct answer to each variant, sorted by item and variant."""

    texts: tuple[str, ...]
    spelling: Ints  # Indexes `texts`.
    item: Ints  # Equal for one item. It is not the column.
    seed: Ints  # NO_VARIANT where everyone gets the same question.
    variant: Ints  # Numbers the variants through the course.
    meaning: Ints  # Equal for equal answers to any item.
    value: Floats  # NaN unless it is a number, and the item asks for one.
    digits: Ints
    right: Bools  # By most of its marks. Where an item has no right answer, each variant's commonest stands in.
    key: Ints  # The row of its variant's key, or NONE.

    def text(self, row: int) -> str:
        return self.texts[int(self.spelling[row])]

    def key_text(self, row: int) -> str | None:
        """The key of its variant, if any learner had that right."""
        return None if self.key[row] == NONE else self.text(self.key[row])

    @cached_property
    def ratio(self) -> Floats:
        """To its key. NaN unless both are numbers other than 0."""
        sized = np.append(np.where(self.value == 0, np.nan, self.value), np.nan)
        return np.asarray(sized[:-1] / sized[self.key])

    @cached_property
    def factor(self) -> Floats:
        """The logarithm of the ratio, without its sign. A distance between two is a share."""
        return np.asarray(np.log(np.abs(self.ratio)))

    @cached_property
    def rounding(self) -> Floats:
        """The share of its value by which rounding to its last digit can have moved it."""
        size = np.log10(np.abs(np.where(self.value == 0, np.nan, self.value)))
        return np.asarray(0.5 * 10 ** (np.floor(size) - size + 1 - self.digits))

    @cached_property
    def blur(self) -> Floats:
        """How far rounding, of the answer and of its key, may have moved the factor."""
        return np.asarray(np.fmin(self.rounding + self.rounding[self.key], MOST_ROUNDING))


def read_typed(attempts: Attempts, chosen: Bools, numbers: Numbers) -> tuple[Typed, Ints] | None:
    """The table, and each attempt's row in it or NONE."""
    numeric = np.pad(numbers.asked_for, (0, len(attempts.items) - len(numbers.asked_for)))  # Variants were split off.
    kept = numeric.copy()
    kept[attempts.item[attempts.variant != NO_VARIANT]] = True
    if not kept.any() or not len(at := np.flatnonzero(kept[attempts.item] & chosen & (attempts.answer != BLANK))):
        return None
    places = attempts.item[at], attempts.variant[at], attempts.answer[at]
    row = joint_codes(*places)
    example, count = last_rows(row), np.bincount(row)
    item, seed, spelling = (column[example].astype(np.intp) for column in places)
    variant = joint_codes(item, seed).astype(np.intp)
    meaning = _meanings(attempts.answers, numbers.value, spelling)

    equal = joint_codes(variant, meaning)
    marks = attempts.correct[at]
    right = np.bincount(equal[row], (marks == 1).astype(np.int8) - (marks == 0))[equal] > 0
    value, digits = np.where(numeric[item], numbers.value[spelling], np.nan), numbers.digits[spelling]
    unkeyed = np.bincount(item, right)[item] == 0
    rivals = np.flatnonzero(right | unkeyed)
    order = (-count, meaning, -digits, -np.bincount(equal, count)[equal], variant)
    rivals = rivals[np.lexsort([one[rivals] for one in order])]
    best, key = rivals[np.diff(variant[rivals], prepend=NONE) != 0], np.full(variant[-1] + 1, NONE)
    key[variant[best]] = best
    right |= unkeyed & (equal == equal[key[variant]])

    row_of = np.full(len(attempts.item), NONE, np.int32)
    row_of[at] = row
    typed = Typed(attempts.answers, spelling, item, seed, variant, meaning, value, digits, right, key[variant])
    return typed, row_of


def _meanings(answers: tuple[str, ...], value: Floats, spelling: Ints) -> Ints:
    """Numbered in an order that does not depend on that of the attempts."""
    used = np.flatnonzero(np.bincount(spelling))
    numbers, words = used[~np.isnan(value[used])], used[np.isnan(value[used])]
    meaning, texts = np.zeros(len(answers), np.intp), [canonical(answers[at]) for at in words.tolist()]
    meaning[numbers] = np.unique(value[numbers], return_inverse=True)[1]
    place = {text: place for place, text in enumerate(sorted(set(texts)), len(numbers))}
    meaning[words] = [place[text] for text in texts]
    return np.asarray(meaning[spelling])


def chains(owner: Ints, factor: Floats, blur: Floats) -> tuple[Ints, Bools]:
    """Sorts factors by owner and size. Returns the order, and where one differs from the last by more than rounding."""
    # Two sorts take half as long as `lexsort`, as the second is of small whole numbers.
    order = np.argsort(factor)
    order = order[stable_order(owner[order])]
    owner, factor, blur = owner[order], factor[order], blur[order]
    begins = np.ones(len(order), bool)
    begins[1:] = (owner[1:] != owner[:-1]) | (np.diff(factor) > blur[1:] + blur[:-1])
    return order, begins
