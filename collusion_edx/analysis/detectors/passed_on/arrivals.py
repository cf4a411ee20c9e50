"""Each question's first attempts in order of time, which tells who answered just after any moment."""

from __future__ import annotations

import numpy as np

from collusion_edx.analysis.arrays import Floats, Ints
from collusion_edx.analysis.course.matrix import AnswerMatrix

from .indexing import runs

# A pair is judged within one of these, in seconds.
WINDOWS = np.array([20, 60, 180, 600, 1800, 7200, 6 * 3600, 24 * 3600], float)
NEXT_FEW = 4


def closeness(seconds: Floats, window: float | Floats) -> Floats:
    """What a question adds to how closely one account follows another: from 1 at once to a half at the window's end."""
    return np.where((seconds > 0) & (seconds <= window), 1 - seconds / (2 * window), 0)


class Arrivals:
    """Question, time and learner are packed into one integer, since plain numbers sort fastest."""

    def __init__(self, matrix: AnswerMatrix) -> None:
        cells = matrix.firsts
        self._exam_of, self.learners = matrix.exam_of, len(matrix.learners)
        self._start = float(np.fmin.reduce(cells.time)) - 2 * WINDOWS[-1]
        seconds = float(np.fmax.reduce(cells.time)) + 2 * WINDOWS[-1] - self._start
        self._row_bits = self.learners.bit_length()
        self._tick_bits = 62 - self._row_bits - len(matrix.questions).bit_length()
        self._tick = max(0.001, seconds / (2**self._tick_bits - 1))
        timed = np.isfinite(cells.time)
        kept = slice(None) if timed.all() else timed
        self._packed = self._pack(cells.column[kept], cells.time[kept])
        self._packed |= cells.row[kept]
        self._packed.sort()
        limits = np.arange(1, len(matrix.questions) + 1) << (self._tick_bits + self._row_bits)
        self._ends = np.searchsorted(self._packed, limits)
        self.exam_learners: Ints = np.isfinite(matrix.submitted_at).sum(0)

    def after(self, column: Ints, time: Floats) -> Ints:
        """The position of the first answer to each question that came strictly after its time."""
        return np.searchsorted(self._packed, self._pack(column, time) + (1 << self._row_bits))

    def rows(self, at: Ints) -> Ints:
        return self._packed[at] & ((1 << self._row_bits) - 1)

    def crowding(self, column: Ints, time: Floats) -> Floats:
        """For each window, the share of a question's learners who answer within it after such moments."""
        start = self.after(column, time)
        within = np.array([(self.after(column, time + window) - start).sum() for window in WINDOWS])
        return np.asarray((within + WINDOWS / WINDOWS[-1]) / (np.diff(self._ends, prepend=0)[column].sum() + 1))

    def expected_ahead(self, column: Ints, time: Floats, seconds: Floats) -> Floats:
        """How many classmates would answer within these seconds, at the pace of the next few who did."""
        last = self._ends[column] - 1
        start = self.after(column, time)
        end = np.minimum(start + NEXT_FEW, last)
        waited = ((self._packed[end] - self._pack(column, time)) >> self._row_bits) * self._tick
        return np.where(end > start, (end - start) * seconds / waited.clip(self._tick), 1)

    def places(self, column: Ints, time: Floats, window: float, own: Floats, ignored: Ints) -> Ints:
        """In each exam, the place that a closeness of `own` takes among all who followed these lessons."""
        places = self.exam_learners.copy()
        exams = np.flatnonzero(own)
        kept = own[self._exam_of[column]] > 0
        column, time = column[kept], time[kept]
        lesson, at = runs(self.after(column, time), self.after(column, time + window))
        seconds = ((self._packed[at] - self._pack(column, time)[lesson]) >> self._row_bits) * self._tick
        seat = np.searchsorted(exams, self._exam_of[column])[lesson] * self.learners + self.rows(at)
        others = np.bincount(seat, 1 - seconds / (2 * window), len(exams) * self.learners).reshape(-1, self.learners)
        others[:, ignored] = 0
        # The margin keeps a tie a tie, whatever the rounding.
        places[exams] = 1 + (others >= own[exams, None] - 1e-3).sum(1)
        return places

    def _pack(self, column: Ints, time: Floats) -> Ints:
        ticks = (time - self._start) / self._tick
        packed = np.rint(ticks.clip(0, 2**self._tick_bits - 2, out=ticks), out=ticks).astype(np.int64)
        packed |= column.astype(np.int64) << self._tick_bits
        packed <<= self._row_bits
        return np.asarray(packed)
