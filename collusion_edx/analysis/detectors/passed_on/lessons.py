"""A *lesson* is the moment at which an account first had a question's key, under the platform's rules."""

import math
from dataclasses import dataclass

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints, find_sorted, positions_equal
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.inputs import Moments, ProblemSettings

from .evidence import LearntBy

WAYS = tuple(LearntBy)


@dataclass(frozen=True)
class Lessons:
    """The earliest for each row and column that has one, sorted by both."""

    row: Ints
    column: Ints
    time: Floats
    way: Ints  # Indexes WAYS.

    def of(self, row: int) -> slice:
        return slice(*np.searchsorted(self.row, np.array([row, row + 1], self.row.dtype)))


class Feedback:
    """What the course tells its learners. Without the outline, their own behaviour shows whether an exam tells any."""

    def __init__(self, matrix: AnswerMatrix) -> None:
        self._matrix = matrix
        rules = np.array([feedback_rules(problem) for problem in matrix.problems]).reshape(-1, 3)
        self._marks_from, self._attempts_needed, self._granted_from = rules.T
        self._outlined = np.array([problem is not None for problem in matrix.problems], bool)
        reacting = np.zeros(len(matrix.questions), bool)
        reacting[matrix.retries.column] = reacting[matrix.show_answer.subject] = True
        silent = ~self._outlined & ~np.isin(matrix.exam_of, matrix.exam_of[reacting])
        # The key to one's own figures is of no use to a classmate.
        self._marks_from[silent | matrix.randomised] = np.inf
        self.given: Bools = self._marks_from == -np.inf  # Whether a question tells anything while it is open.

    def lessons(self, rows: Ints) -> Lessons:
        """Those of some learners, given in ascending order."""
        matrix = self._matrix
        parts = []
        for cells, way in ((matrix.firsts, LearntBy.FIRST_ATTEMPT), (matrix.retries, LearntBy.RETRY)):
            at = cells.of(rows)
            at = at[cells.right[at] == 1]
            parts.append((cells.row[at], cells.column[at], cells.time[at], np.full(len(at), WAYS.index(way), np.int8)))
        presses = self._granted(_of(matrix.show_answer, rows), rows)
        ways = np.where(self._outlined[presses.subject], WAYS.index(LearntBy.SHOW_ANSWER), WAYS.index(LearntBy.PRESSED))
        parts.append((presses.learner, presses.subject, presses.time, ways.astype(np.int8)))
        row, column, time, how = map(np.concatenate, zip(*parts, strict=True))

        key = cell_keys(matrix, row, column)
        told = np.flatnonzero(time > self._marks_from[column])
        told = told[np.argsort(key[told], kind="stable")]
        if len(told):
            starts = np.flatnonzero(np.diff(key[told], prepend=-1))
            earliest = np.minimum.reduceat(time[told], starts)
            told = told[time[told] == np.repeat(earliest, np.diff(starts, append=len(told)))]
            told = told[np.diff(key[told], prepend=-1) != 0]
        return Lessons(row[told], column[told], time[told], how[told])

    def _granted(self, presses: Moments, rows: Ints) -> Moments:
        matrix = self._matrix
        needed = self._attempts_needed[presses.subject]
        made = np.zeros(len(needed))
        if needed.any():
            key = cell_keys(matrix, presses.learner, presses.subject)
            attempts = [_of(matrix.blanks, rows)]
            for cells in (matrix.firsts, matrix.retries):
                at = cells.of(rows)
                attempts.append(Moments(cells.row[at], cells.column[at], cells.time[at]))
            for some in attempts:
                keys = cell_keys(matrix, some.learner, some.subject)
                press, at = positions_equal(keys, key)
                made += np.bincount(press[some.time[at] <= presses.time[press]], minlength=len(made))
        granted = (made >= needed) | (presses.time > self._granted_from[presses.subject])
        return Moments(presses.learner[granted], presses.subject[granted], presses.time[granted])


def unanswered_presses(matrix: AnswerMatrix, first_keys: Ints) -> Moments:
    """For each question, the first press of Show Answer by each learner who had not answered it by then."""
    presses = matrix.show_answer
    key = cell_keys(matrix, presses.learner, presses.subject)
    at, answered = find_sorted(first_keys, key)
    answered &= ~(matrix.firsts.time[at] > presses.time)
    # Where the first attempt was lost, the learner did answer.
    answered |= find_sorted(cell_keys(matrix, matrix.retries.row, matrix.retries.column), key)[1]
    kept = ~answered & (np.diff(key, prepend=-1) != 0)
    return Moments(presses.learner[kept], presses.subject[kept], presses.time[kept])


def _of(moments: Moments, rows: Ints) -> Moments:
    _, at = positions_equal(moments.learner, rows)
    return Moments(moments.learner[at], moments.subject[at], moments.time[at])


def feedback_rules(problem: ProblemSettings | None) -> tuple[float, float, float]:
    """From when marks are shown; after how many attempts Show Answer is granted; and from when it is regardless.

    The platform also grants it to a learner who is right, but they have the key by then.
    """
    if problem is None:
        return -math.inf, 0, math.inf
    due = math.inf if problem.due is None else problem.due
    limit = math.inf if problem.max_attempts is None else problem.max_attempts
    marks_from = {
        "never": math.inf,
        "never_but_include_grade": math.inf,
        "past_due": -math.inf if problem.due is None else due,
    }.get(problem.show_correctness, -math.inf)
    needed, regardless = {
        "always": (0, math.inf),
        "attempted": (1, due),
        "attempted_no_past_due": (1, math.inf),
        "after_attempts": (min(problem.attempts_before_show_answer, limit or math.inf), math.inf),
        "after_all_attempts": (limit, math.inf),
        "after_all_attempts_or_correct": (limit, math.inf),
        "closed": (limit, due),
        "finished": (limit, due),
        "correct_or_past_due": (math.inf, due),
        "past_due": (math.inf, due),
    }.get(problem.show_answer, (math.inf, math.inf))
    return marks_from, needed, regardless


def cell_keys(matrix: AnswerMatrix, row: Ints, column: Ints) -> Ints:
    """One number for each cell, which sorts by row and then by column. MAX_CELLS keeps it within 32 bits."""
    return np.asarray(row * len(matrix.questions) + column, np.int32)
