"""A follower's first attempts, set against the moments at which a source had the key."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.matrix import AnswerMatrix

from .arrivals import WINDOWS, closeness
from .indexing import cell_keys, positions, runs
from .lessons import Lessons


@dataclass(frozen=True)
class Trail:
    """One direction of a pair: the follower's first attempts that have a verdict, and all the source's lessons."""

    column: Ints
    right: Ints
    seconds: Floats  # From the source's lesson, or NaN.
    repeated_after: Floats  # Where the follower gave the source's own wrong first answer, the seconds from it. Or NaN.
    lesson_column: Ints
    lesson_time: Floats

    def followed(self, window: float) -> Bools:
        return (self.seconds > 0) & (self.seconds <= window)


@dataclass(frozen=True)
class Following:
    """For each of many pairs, the window that suits its timing best, and the questions followed within it."""

    window: Ints  # Indexes WINDOWS.
    closeness: Floats  # (pairs, windows)
    followed: Ints


def marked_firsts(matrix: AnswerMatrix, row: int) -> Ints:
    cells = matrix.firsts
    start, end = map(int, cells.starts[row : row + 2])
    return start + np.flatnonzero(cells.right[start:end] >= 0)


def trail_of(matrix: AnswerMatrix, lessons: Lessons, source: int, follower: int) -> Trail:
    cells, at, own = matrix.firsts, marked_firsts(matrix, follower), lessons.of(source)
    column, time = cells.column[at], cells.time[at]
    lesson, learnt = positions(lessons.column[own], column)
    seconds = np.full(len(at), np.nan)
    seconds[learnt] = time[learnt] - lessons.time[own][lesson[learnt]]
    tried, both = positions(cells.column[cells.starts[source] : cells.starts[source + 1]], column)
    tried = (tried + cells.starts[source]).clip(max=len(cells) - 1)
    repeated = both & (cells.right[at] == 0) & (cells.code[at] == cells.code[tried])
    repeated_after = np.where(repeated, time - cells.time[tried], np.nan)
    return Trail(column, cells.right[at], seconds, repeated_after, lessons.column[own], lessons.time[own])


def lags(
    matrix: AnswerMatrix, first_keys: Ints, lessons: Lessons, source: Ints, follower: Ints
) -> tuple[Ints, Ints, Floats]:
    """For each answer that came within the widest window of its source's lesson: its pair, its cell and the seconds."""
    pair, lesson = runs(np.searchsorted(lessons.row, source), np.searchsorted(lessons.row, source, side="right"))
    at, answered = positions(first_keys, cell_keys(matrix, follower[pair], lessons.column[lesson]))
    seconds = matrix.firsts.time[at] - lessons.time[lesson]
    kept = np.flatnonzero(answered & (seconds > 0) & (seconds <= WINDOWS[-1]) & (matrix.firsts.right[at] >= 0))
    return pair[kept], at[kept], seconds[kept]


def following(pairs: int, pair: Ints, exam: Ints, seconds: Floats, crowding: Floats) -> Following:
    """From the lags of many pairs, each pair's in order of exam."""
    opens = (np.diff(pair, prepend=-1) != 0) | (np.diff(exam, prepend=-1) != 0)
    cell = (opens.cumsum() - 1) * len(WINDOWS) + np.searchsorted(WINDOWS, seconds)
    counts, waited = (
        np.bincount(cell, weights, opens.sum() * len(WINDOWS)).reshape(-1, len(WINDOWS)).cumsum(1)
        for weights in (None, seconds)
    )
    summing = csr_array((np.ones(len(counts)), (pair[opens], np.arange(len(counts)))), shape=(pairs, len(counts)))
    # Chance brings two learners together for a whole exam at once, so more exams count for more than more questions.
    close = (summing @ np.sqrt(counts - waited / (2 * WINDOWS))) ** 2
    counts = summing @ counts
    window = (counts * -np.log(crowding.clip(max=0.99))).argmax(1)
    return Following(window, close, counts[np.arange(pairs), window])


def by_exam(matrix: AnswerMatrix, trail: Trail, window: float) -> Floats:
    """How closely the follower followed in each exam."""
    return np.bincount(matrix.exam_of[trail.column], closeness(trail.seconds, window), len(matrix.exams)).astype(float)
