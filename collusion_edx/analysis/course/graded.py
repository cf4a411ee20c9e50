"""The first attempts that have a mark, counted in the ways that patterns and the questions' figures need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.inputs import NO_MARK

from .matrix import AnswerMatrix, Cells


@dataclass(frozen=True)
class Sittings:
    """One learner's answers in one exam, sorted by row and exam."""

    starts: Ints  # (sittings + 1,): where each begins among the cells.
    row: Ints
    exam: Ints
    answers: Ints
    errors: Ints
    by_exam: list[Ints]  # The positions of each exam's sittings.


class GradedFirsts:
    """An option is one answer to one question: `first_option[column] + code`."""

    def __init__(self, matrix: AnswerMatrix) -> None:
        self.matrix = matrix
        self.learners, self.questions = len(matrix.learners), len(matrix.questions)
        self.cells = cells = _only(matrix.firsts, matrix.firsts.right != NO_MARK)
        self.first_option, self.question_of = matrix.first_option[:-1], matrix.question_of
        self._wrong = wrong = np.flatnonzero(cells.right == 0)
        options = self.first_option[cells.column[wrong]] + cells.code[wrong]
        # Learners by questions, and learners by options.
        self.answered = _ones(cells.column, cells.starts, self.questions)
        self.errors = _ones(options, np.searchsorted(wrong, cells.starts), len(self.question_of))
        self.answers_by_row, self.errors_by_row = np.diff(cells.starts), np.diff(self.errors.indptr)
        everyone = np.ones(self.learners, np.float32)
        self.answers_by_question, self.errors_by_option = everyone @ self.answered, everyone @ self.errors

    def counts(self, rows: Ints) -> tuple[Floats, Floats]:
        """How many of these learners answered each question, and gave each option as a wrong answer."""
        return self.answered[rows].sum(0), self.errors[rows].sum(0)

    def by_question(self, by_option: Floats) -> Floats:
        return np.asarray(np.bincount(self.question_of, by_option, self.questions), float)

    @cached_property
    def sittings(self) -> Sittings:
        cells = self.cells
        starts, exam = self.matrix.sittings(cells)
        errors = np.diff(np.searchsorted(self._wrong, starts))
        ends = np.bincount(exam, minlength=len(self.matrix.exams)).cumsum()
        by_exam = np.split(np.argsort(exam, kind="stable"), ends)[:-1]
        return Sittings(starts, cells.row[starts[:-1]], exam.astype(np.intp), np.diff(starts), errors, by_exam)


def _only(cells: Cells, kept: Bools) -> Cells:
    if kept.all():
        return cells
    at = np.flatnonzero(kept)
    starts = np.searchsorted(at, cells.starts)
    return Cells(starts, cells.row[at], cells.column[at], cells.code[at], cells.right[at], cells.time[at])


def _ones(indices: Ints, starts: Ints, width: int) -> csr_array:
    parts = np.ones(len(indices), np.float32), indices.astype(np.int32, copy=False), starts.astype(np.int32)
    return csr_array(parts, shape=(len(starts) - 1, width))
