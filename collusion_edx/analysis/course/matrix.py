"""A course as a table of learners by questions, which every method works on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from collusion_edx.analysis.arrays import Bools, Floats, Ints, evenly_spaced
from collusion_edx.analysis.inputs import NO_MARK, NO_VARIANT, Exam, Item, Learner, Moments, ProblemSettings, table_item
from collusion_edx.errors import InputError

from .typed import NONE, Typed
from .writing import Writing

GAP = -1
LONGEST_ANSWER = 200  # Characters that are shown.
DAY = 86_400

MAX_LEARNERS = 250_000
MAX_QUESTIONS = 30_000
MAX_CELLS = 60_000_000


@dataclass(frozen=True)
class Cells:
    """Answers that are not blank, sorted by row, column and time. Row `r` has the slice `starts[r] : starts[r + 1]`."""

    starts: Ints  # (learners + 1,)
    row: Ints
    column: Ints
    code: Ints  # Within a question, two answers have one code if and only if they are equal. The commonest has 0.
    right: Ints  # 1, 0 or NO_MARK.
    time: Floats  # Seconds since 1970, or NaN.
    typed: Ints | None = None  # The row in `AnswerMatrix.typed`, or NONE.

    def __len__(self) -> int:
        return len(self.row)

    def of(self, rows: Ints) -> Ints:
        """The positions of these rows' cells, row after row."""
        counts = self.starts[rows + 1] - self.starts[rows]
        return np.asarray(np.repeat(self.starts[rows] - counts.cumsum() + counts, counts) + np.arange(counts.sum()))


@dataclass(frozen=True)
class AnswerMatrix:
    """Rows are in an order drawn from the answers alone; columns are in course order, exam by exam.

    A blank and a question never dealt both have no cell. variants.py says when answers to variants are equal.
    """

    course_id: str
    learners: tuple[Learner, ...]
    exams: tuple[Exam, ...]
    questions: tuple[Item, ...]
    problems: tuple[ProblemSettings | None, ...]  # For each question, where the outline is known.
    options: tuple[tuple[str, ...], ...]  # For each question, the text to show for each answer code.
    spelling: tuple[Ints, ...]  # For each question and code, the answer's position in `answers`.
    answers: tuple[str, ...]  # Every distinct answer, in its canonical form.
    firsts: Cells
    retries: Cells  # Every later attempt, also where the first was not recorded.
    finals: Cells  # The last attempts that staff did not delete.
    blanks: Moments  # Submissions that left a question, the subject, blank.
    show_answer: Moments  # The subject is a question.
    exam_starts: Moments  # The subject is an exam.
    submitted_at: Floats  # (learners, exams): the last submission in that exam, or NaN.
    exam_of: Ints  # (questions,)
    attempts: int
    lost_firsts: int  # Answers that `firsts` lacks because only retries were recorded.
    writing: Writing
    typed: Typed | None  # None in a course with neither typed numbers nor randomised questions.

    def dense(self, cells: Cells, values: NDArray[Any], missing: float, dtype: DTypeLike) -> NDArray[Any]:
        """A value for each cell, as (learners, questions). That is large in a course with dropouts or item banks."""
        table = np.full((len(self.learners), len(self.questions)), missing, dtype)
        table[cells.row, cells.column] = values
        return table

    def sittings(self, cells: Cells) -> tuple[Ints, Ints]:
        """Where each learner's cells in one exam begin, with the end of the last; and the exam of each."""
        exam = self.exam_of.astype(np.int16).take(cells.column)
        begins = np.ones(len(cells) + 1, bool)
        begins[1:-1] = exam[1:] != exam[:-1]
        begins[cells.starts] = True
        starts = np.flatnonzero(begins)
        return starts, exam[starts[:-1]]

    @cached_property
    def sat(self) -> Bools:
        """(learners, exams): who has a first attempt in which exam."""
        return self._sat(self.firsts)

    @property
    def finally_sat(self) -> Bools:
        """The same of final attempts."""
        return self.sat if self.finals is self.firsts else self._sat(self.finals)

    def _sat(self, cells: Cells) -> Bools:
        starts, exam = self.sittings(cells)
        sat = np.zeros((len(self.learners), len(self.exams)), bool)
        sat[cells.row[starts[:-1]], exam] = True
        return sat

    def answer_text(self, option: int) -> str:
        question = int(self.question_of[option])
        text = self.options[question][option - int(self.first_option[question])]
        return text if len(text) <= LONGEST_ANSWER else text[: LONGEST_ANSWER - 1] + "\N{HORIZONTAL ELLIPSIS}"

    def own_text(self, cells: Cells, at: int) -> str:
        """One learner's answer. To a randomised question, that is more than its code says."""
        if self.typed and cells.typed is not None and cells.typed[at] != NONE:
            return self.typed.text(cells.typed[at])
        return self.options[int(cells.column[at])][int(cells.code[at])]

    @cached_property
    def randomised(self) -> Bools:
        """(questions,): learners get it with figures of their own."""
        return self._questions_with(lambda typed: typed.seed != NO_VARIANT)

    @cached_property
    def numeric(self) -> Bools:
        """(questions,): it asks for a number."""
        return self._questions_with(lambda typed: ~np.isnan(typed.value))

    def _questions_with(self, answers: Callable[[Typed], Bools]) -> Bools:
        found = np.zeros(len(self.questions), bool)
        if self.typed and self.firsts.typed is not None:
            found[self.firsts.column[np.append(answers(self.typed), False)[self.firsts.typed]]] = True
        return found

    def names(self, column: int) -> tuple[str, str, str, str]:
        """A question's key, its `item` as the source names it, its title, and its exam's title."""
        question = self.questions[column]
        exam = self.exams[question.exam]
        item = table_item(question.key, exam)
        return question.key, item, question.title or item, exam.title or exam.key

    @cached_property
    def first_option(self) -> Ints:
        """(questions + 1,). Options are numbered through the course: an answer's is `first_option[column] + code`."""
        return np.cumsum([0, *map(len, self.options)])

    @cached_property
    def question_of(self) -> Ints:
        """(options,): each option's column."""
        return np.repeat(np.arange(len(self.questions)), np.diff(self.first_option))

    @cached_property
    def marks_by_option(self) -> Ints:
        """(3, options): how many first attempts at each have no mark, are wrong, and are right."""
        return self._marks_by_option(self.firsts)

    @cached_property
    def all_marks_by_option(self) -> Ints:
        """The same for all attempts."""
        return self.marks_by_option + self._marks_by_option(self.retries)

    def _marks_by_option(self, cells: Cells) -> Ints:
        codes = (3 * self.first_option - NO_MARK)[cells.column]
        codes += 3 * cells.code.astype(np.int32) + cells.right
        return np.bincount(codes, minlength=3 * len(self.question_of)).reshape(-1, 3).T

    def givers(self, rows: Ints) -> tuple[Ints, Ints]:
        """How many of these learners answered each question, and how many gave each option, at any attempt."""
        parts = [(cells, cells.of(rows)) for cells in (self.firsts, self.retries)]
        row = np.concatenate([cells.row[at] for cells, at in parts])
        option = np.concatenate([self.first_option[cells.column[at]] + cells.code[at] for cells, at in parts])
        return (
            _learners_with(self.question_of[option], len(self.questions), row),
            _learners_with(option, len(self.question_of), row),
        )

    @cached_property
    def all_givers(self) -> tuple[Ints, Ints]:
        """The same of the whole class."""
        if len(self.retries):
            return self.givers(np.arange(len(self.learners)))
        gave = self.marks_by_option.sum(0)
        return np.add.reduceat(gave, self.first_option[:-1]), gave

    @cached_property
    def clocks(self) -> Ints:
        """(exams,): the seconds to which times are rounded: DAY for mere dates, 3600, 60, 1, or else 0."""
        clocks = np.zeros(len(self.exams), np.intp)
        for exam in range(len(self.exams)):
            gaps = np.diff(self._sampled_times(exam))
            if len(gaps):
                clocks[exam] = next((step for step in (3600, 60, 1) if not (gaps % step).any()), 0)
            # Where clocks go forward in spring, a day has 23 hours.
            if (gaps >= DAY - 3600).all() and not (gaps % 3600).any():
                clocks[exam] = DAY
        return clocks

    def _sampled_times(self, exam: int) -> Floats:
        """The distinct times of the first attempts of up to 50 learners who sat an exam, in order."""
        rows = np.flatnonzero(~np.isnan(self.submitted_at[:, exam]))
        cells = self.firsts.of(rows[evenly_spaced(len(rows), 50)])
        times = self.firsts.time[cells[self.exam_of[self.firsts.column[cells]] == exam]]
        return np.asarray(np.unique(times[~np.isnan(times)]))

    @cached_property
    def first(self) -> Ints:
        return self.dense(self.firsts, self.firsts.code, GAP, self.firsts.code.dtype)

    @cached_property
    def final(self) -> Ints:
        return self.dense(
            self.finals, self.finals.code, GAP, np.min_scalar_type(-int(self.finals.code.max(initial=0)) - 2)
        )

    @cached_property
    def right(self) -> Ints:
        """Of the first attempts; NO_MARK also at a GAP."""
        return self.dense(self.firsts, self.firsts.right, NO_MARK, np.int8)


def _learners_with(value: Ints, size: int, row: Ints) -> Ints:
    """How many distinct rows have each value."""
    # The keys come in two stretches that are nearly in order, which a stable sort is quick to merge.
    keys = np.sort(row.astype(np.int64) * size + value, kind="stable")
    return np.bincount(keys[np.diff(keys, prepend=-1) != 0] % size, minlength=size)


def check_size(course_id: str, learners: int, questions: int) -> None:
    if learners > MAX_LEARNERS or questions > MAX_QUESTIONS or learners * questions > MAX_CELLS:
        raise InputError(
            f"{course_id} is too large: {learners:,} learners by {questions:,} questions. The limits are "
            f"{MAX_LEARNERS:,} learners, {MAX_QUESTIONS:,} questions and {MAX_CELLS:,} for their product."
        )
