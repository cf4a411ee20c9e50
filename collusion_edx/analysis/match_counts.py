"""Counts the equal answers of all pairs in a block, in time that follows the answers given.

For each answer, a row of bits marks the learners who gave it. Adding up the rows of one learner's answers, as an
adder does and 64 pairs at a time, gives that learner's matches with everyone.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .arrays import Ints
from .course.matrix import GAP

Words = NDArray[np.uint64]

WORDS_IN_CACHE = 1 << 18


class AnswerLists:
    """Answers without the gaps, as (answers, learners). A short list is filled with a question past the last."""

    def __init__(self, codes: Ints) -> None:
        learner, question, code = _cells(codes)
        self.given = np.bincount(learner, minlength=len(codes))
        place = np.arange(len(learner)) - (self.given.cumsum() - self.given)[learner]
        self.question = np.full((self.given.max(initial=0), len(codes)), codes.shape[1])
        self.code = np.zeros(self.question.shape, codes.dtype)
        self.question[place, learner], self.code[place, learner] = question, code


class Givers:
    """Who among some learners gave each answer, and who answered each question."""

    def __init__(self, codes: Ints) -> None:
        """`codes` is (learners, questions), with GAP for no answer."""
        self._learners, self._questions = codes.shape
        learner, question, code = _cells(codes)
        self._answers = np.append(codes.max(0, initial=GAP).astype(np.intp) + 1, 0)
        # A row for each question, then an empty one, then a row for each answer.
        self._starts = self._questions + 1 + self._answers.cumsum() - self._answers
        row_bytes = -(-self._learners // 64) * 8
        bits = np.zeros((self._questions + 1 + self._answers.sum()) * row_bytes, np.uint8)
        for row in (question, self._starts[question] + code):
            np.add.at(bits, row * row_bytes + (learner >> 3), (128 >> (learner & 7)).astype(np.uint8))
        self._bits = bits.view(np.uint64).reshape(self._questions + 1 + self._answers.sum(), row_bytes // 8)

    def counts(self, lists: AnswerLists) -> tuple[Ints, Ints]:
        """For other learners' answers against these learners': the numbers of equal answers and of questions shared."""
        question, code, given = lists.question, lists.code, lists.given
        known = code < self._answers.take(question)
        rows = np.stack([np.where(known, self._starts.take(question) + code, self._questions), question], axis=1)
        counts = np.zeros((2, len(given), self._learners), np.int16)
        step = max(WORDS_IN_CACHE // max(2 * len(rows) * self._bits.shape[1], 1), 1)
        for start in range(0, len(given), step):
            part = slice(start, start + step)
            digits = _binary_sum(self._bits.take(rows[: given[part].max(), :, part], axis=0))
            total: Ints = np.zeros(counts[:, part].shape, np.uint8 if len(digits) <= 8 else np.uint16)
            for digit in reversed(digits):
                total += total
                total += np.unpackbits(digit.view(np.uint8), axis=-1, count=self._learners)
            counts[:, part] = total
        return counts[0], counts[1]


def _cells(codes: Ints) -> tuple[Ints, Ints, Ints]:
    given = np.flatnonzero(codes != GAP)
    learner, question = np.divmod(given, max(codes.shape[1], 1))
    return learner, question, codes.ravel()[given]


def _binary_sum(terms: Words) -> list[Words]:
    """Adds along the first axis, each bit apart. Returns the sums' binary digits, lowest first. Overwrites `terms`."""
    digits = []
    while len(terms):
        carries = [terms[:0]]
        while third := len(terms) // 3:
            a, b, c = terms[:third], terms[third : 2 * third], terms[2 * third : 3 * third]
            carry = a & b
            a ^= b
            carry |= np.bitwise_and(a, c, out=b)
            c ^= a
            carries.append(carry)
            terms = terms[2 * third :]
        if len(terms) == 2:
            carries.append(terms[:1] & terms[1:])
            terms[0] ^= terms[1]
        digits.append(terms[0])
        terms = np.concatenate(carries)
    return digits
