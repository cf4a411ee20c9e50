"""First answers as this detector compares them, and the questions that two learners have in common.

A cell is one learner's first answer to one question: a position in `AnswerMatrix.firsts`. An option is one answer to
one question, ticked or typed. Options are numbered through the course, and a question's right answers are one option.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints, slices_of
from collusion_edx.analysis.course.equal_answers import TICKS, is_number
from collusion_edx.analysis.course.matrix import GAP, AnswerMatrix

NO_TRAIT = -1
# Chosen on trials: the prior chance that what two have in common shows in every exam.
EVERY_EXAM = 2 / 3


@dataclass(frozen=True)
class Overlap:
    """Some pairs' common questions, pair after pair and in the course's order."""

    shape: tuple[int, int]  # Pairs and exams.
    pair: Ints  # (shared,)
    exam: Ints  # (shared,)
    cells: Ints  # (2, shared)

    def by_exam(self, values: NDArray[Any]) -> Floats:
        """Sum (..., shared) into (..., pairs, exams)."""
        heads, places = self._stretches
        sums = np.zeros((*values.shape[:-1], self.shape[0] * self.shape[1]))
        if len(heads):
            sums[..., places] = np.add.reduceat(values, heads, axis=-1, dtype=np.float32)
        return sums.reshape(*values.shape[:-1], *self.shape)

    def best_stretch(self, values: Floats) -> Floats:
        """As `by_exam`, but the highest sum over questions in a row. Choosing where it begins or ends has a price."""
        heads, places = self._stretches
        best = np.zeros((*values.shape[:-1], self.shape[0] * self.shape[1]))
        if len(heads):
            sizes, sums = np.diff(heads, append=len(self.pair)), values.cumsum(-1, dtype=float)
            price = np.repeat(np.log(sizes), sizes)
            # Each exam is raised above all before it, so that one running maximum serves them all.
            raised = np.repeat(np.arange(len(heads)) * (2 * np.abs(sums).max() + 100), sizes)
            starts = np.maximum.accumulate(values - sums + (raised - price * ~self.opening), axis=-1)
            ends = sums - (raised + price * ~np.roll(self.opening, -1))
            best[..., places] = np.maximum.reduceat(starts + ends, heads, axis=-1)
        return best.reshape(*values.shape[:-1], *self.shape)

    @cached_property
    def opening(self) -> Bools:
        """(shared,): a pair's first common question in an exam."""
        opening = np.ones(len(self.pair), bool)
        opening[1:] = (self.exam[1:] != self.exam[:-1]) | (self.pair[1:] != self.pair[:-1])
        return opening

    @cached_property
    def _stretches(self) -> tuple[Ints, Ints]:
        heads = np.flatnonzero(self.opening)
        return heads, self.pair[heads] * self.shape[1] + self.exam[heads]


def exam_share(exams: int) -> float:
    """The prior chance of each exam under "in some exams", which are about two."""
    return min(0.5, 2 / exams)


def over_exams(ratios: Floats) -> Floats:
    """Mix ratios, the last axis, over "in every exam" and "in some exams"."""
    share = exam_share(ratios.shape[-1])
    none = ratios.shape[-1] * np.log1p(-share)
    odds = ratios + np.log(share / (1 - share))
    any_or_none = (odds.clip(0) + np.log1p(np.exp(-np.abs(odds)))).sum(-1).clip(1e-300)
    some = none + any_or_none + np.log(np.expm1(-any_or_none) / np.expm1(none))
    return np.asarray(np.logaddexp(np.log(EVERY_EXAM) + ratios.sum(-1), np.log1p(-EVERY_EXAM) + some))


class Responses:
    """Arrays without a comment have one value for each cell."""

    def __init__(self, matrix: AnswerMatrix) -> None:
        self.cells, self.exam_of = matrix.firsts, matrix.exam_of
        self.shape, self.exams = (len(matrix.learners), len(matrix.questions)), len(matrix.exams)
        self.answers = np.diff(self.cells.starts)  # (learners,)
        self.column = self.cells.column.astype(np.intp)
        self.exam = self.exam_of.astype(np.int16).take(self.column)
        self.sat = matrix.sat

        self._first_code, question = matrix.first_option, matrix.question_of
        right = self._right_codes(matrix, question)
        kinds, example, self._option_of_code = np.unique(
            question * (len(right) + 1) + np.where(right, 0, np.arange(len(right)) + 1),
            return_index=True,
            return_inverse=True,
        )
        self.question_of = question[example]  # (options,)
        self.is_error = kinds % (len(right) + 1) > 0  # (options,)
        self.key = np.flatnonzero(~self.is_error)  # (questions,): each question's first option, which is the right one.
        self.wording = np.concatenate(matrix.spelling)[example]  # (options,): equal for one text in any question.
        ticks = np.array([matrix.answers[text].count(TICKS) + 1 for text in self.wording.tolist()])
        # (questions,): its key is a number.
        self.is_number = np.array([is_number(matrix.answers[text]) for text in self.wording[self.key].tolist()])
        self.is_number |= matrix.numeric
        has_boxes = np.maximum.reduceat(ticks, self.key) > 1
        self.ticks = np.where(has_boxes[self.question_of], ticks, NO_TRAIT)  # (options,): how many boxes it ticks.

        self.option = self.options(self.column, self.cells.code)
        self.wrong = self.is_error.take(self.option)
        # Each answer's place among its learner's cells, so that `cell` needs no search.
        first_cell = self.for_each_cell(self.cells.starts[:-1])
        self._place = np.full(self.shape, GAP, np.int16)
        self._place[self.cells.row, self.column] = np.arange(len(self.cells)) - first_cell

    def options(self, column: Ints, code: Ints) -> Ints:
        return np.asarray(self._option_of_code.take(self._first_code.take(column) + code))

    def cell(self, row: Ints, column: Ints) -> Ints:
        """GAP where the learner gave no first answer."""
        place = self._place[row, column]
        return np.where(place == GAP, GAP, self.cells.starts[row] + place)

    def for_each_cell(self, by_learner: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(by_learner, self.answers)

    def table(self, values: NDArray[Any]) -> csr_array:
        """As (learners, questions)."""
        return csr_array((values.astype(np.float32, copy=False), self.cells.column, self.cells.starts), self.shape)

    def by_learner(self, values: NDArray[Any]) -> Floats:
        return np.asarray(self.table(values) @ np.ones(self.shape[1], np.float32))

    def by_question(self, values: NDArray[Any]) -> Floats:
        return np.asarray(np.ones(self.shape[0], np.float32) @ self.table(values))

    def overlap(self, a: Ints, b: Ints) -> Overlap:
        """Its cost follows the answers of whichever learner gave fewer."""
        swapped = self.answers[a] > self.answers[b]
        fewer, more = np.where(swapped, b, a), np.where(swapped, a, b)
        own, counts = self.cells.of(fewer), self.answers[fewer]
        place = self._place.ravel().take(np.repeat(more * np.intp(self.shape[1]), counts) + self.column.take(own))
        pair = np.repeat(np.arange(len(a)), counts)
        if not (shared := place != GAP).all():
            own, place, pair = own[shared], place[shared], pair[shared]
        cells = np.array([own, self.cells.starts[more].take(pair) + place])
        if swapped.any():
            cells = np.where(swapped.take(pair), cells[::-1], cells)
        return Overlap((len(a), self.exams), pair, self.exam.take(own), cells)

    def batches(self, a: Ints, b: Ints, cells: int = 60_000) -> list[slice]:
        """Cuts pairs into batches whose overlap fits the processor's cache. There is always one."""
        return slices_of(np.minimum(self.answers[a], self.answers[b]) + self.exams, cells)

    def _right_codes(self, matrix: AnswerMatrix, question: Ints) -> Bools:
        """By most marks. Where none is right, the commonest answer is the one that able learners converge on."""
        _, against, in_favour = matrix.all_marks_by_option
        right = in_favour > against
        right[self._first_code[:-1][np.bincount(question, right) == 0]] = True
        return np.asarray(right)
