"""Who answered each question just after a source had its key, and how closely one account follows another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints, find_sorted, positions_between, positions_equal
from collusion_edx.analysis.course.matrix import DAY, AnswerMatrix

from .lessons import Lessons, cell_keys

# An answer *follows* a lesson if it comes within the pair's window, which is one of these seconds. Chosen on trials.
WINDOWS = np.array([20, 60, 180, 600, 1800, 7200, 6 * 3600, 24 * 3600], float)
NEXT_FEW = 4  # The answers from which the pace of the class at a moment is taken. Chosen on trials.
# A gap counts as at least about this many seconds, and as this many times longer if the follower came first. Chosen.
LEAST_GAP, AHEAD = 2, 10


class Arrivals:
    """Each question's first attempts in order of time.

    Question, time and learner are packed into one integer, since plain numbers sort fastest.
    """

    def __init__(self, matrix: AnswerMatrix) -> None:
        cells = matrix.firsts
        self.exam_of, self.learners = matrix.exam_of, len(matrix.learners)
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
        # Each exam's first answer and its last stand for its release and its deadline.
        starts = np.r_[0, self._ends[:-1]]
        asked = np.flatnonzero(self._ends > starts)
        ticks = (self._packed[[starts[asked], self._ends[asked] - 1]] >> self._row_bits) & (2**self._tick_bits - 1)
        self._opened, self._closed = np.full((2, len(matrix.exams)), np.nan)
        np.fmin.at(self._opened, matrix.exam_of[asked], ticks[0] * self._tick)
        np.fmax.at(self._closed, matrix.exam_of[asked], ticks[1] * self._tick)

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

    def places(self, replies: Replies, ignored: Sequence[int] = ()) -> Ints:
        """The follower's rank among each exam's learners, but for the ignored, by how closely each followed the source.

        A question adds 1 to the closeness if it is answered at once, and a half at the window's end.
        """
        column, time, window, followed = replies.lesson_column, replies.lesson_time, replies.window, replies.followed
        closeness = 1 - replies.seconds[followed] / (2 * window)
        own = np.bincount(self.exam_of[replies.column[followed]], closeness, len(self.exam_learners))
        places = self.exam_learners.copy()
        exams = np.flatnonzero(own)
        kept = own[self.exam_of[column]] > 0
        column, time = column[kept], time[kept]
        lesson, at = positions_between(self.after(column, time), self.after(column, time + window))
        seconds = ((self._packed[at] - self._pack(column, time)[lesson]) >> self._row_bits) * self._tick
        cell = np.searchsorted(exams, self.exam_of[column])[lesson] * self.learners + self.rows(at)
        others = np.bincount(cell, 1 - seconds / (2 * window), len(exams) * self.learners).reshape(-1, self.learners)
        others[:, [replies.source, replies.follower, *ignored]] = 0
        # The margin keeps a tie a tie, whatever the rounding.
        places[exams] = 1 + (others >= own[exams, None] - 1e-3).sum(1)
        return places

    def against_swapped_exams(self, replies: Replies) -> Floats:
        """How far the follower was from the source in each exam, against where the source was in the other exams.

        Two strangers who both start at each release are close every time, but just as close with the exams swapped.
        Each value is gap / (gap + swapped gap), which is uniform for two such gaps if they are exponential, and near 0
        for a real follower. There is a row for each thing that a habit may keep to: the release, the deadline and the
        time of day. There is a column for each exam that both sat, unless the source sat only one.
        """
        lesson_exam, known = self.exam_of[replies.lesson_column], np.isfinite(replies.seconds)
        exams = np.unique(lesson_exam)
        if len(exams) < 2 or not known.any():
            return np.empty((3, 0))
        # When the source was as far through each exam as it was through this one, at each of these lessons.
        through, schedules = np.empty(len(lesson_exam)), []
        for exam in exams:
            at = np.flatnonzero(lesson_exam == exam)
            at = at[np.argsort(replies.lesson_time[at], kind="stable")]
            through[at] = np.linspace(0, 1, len(at))
            schedules.append((through[at], replies.lesson_time[at]))
        lesson, seconds = np.searchsorted(replies.lesson_column, replies.column[known]), replies.seconds[known]
        elsewhere = np.column_stack([np.interp(through[lesson], *schedule) for schedule in schedules])
        apart, own = (replies.lesson_time[lesson] + seconds)[:, None] - elsewhere, lesson_exam[lesson]
        swapped = [apart - (moment[own, None] - moment[exams]) for moment in (self._opened, self._closed)]
        swapped.append((apart + DAY / 2) % DAY - DAY / 2)

        starts = np.flatnonzero(np.diff(own, prepend=-1))

        def typical(gaps: Floats) -> Floats:
            """The geometric mean in each exam."""
            sums = np.add.reduceat(np.log(np.maximum(gaps, -AHEAD * gaps) + LEAST_GAP), starts, axis=-2)
            return np.asarray(np.exp(sums / np.diff(starts, append=len(own))[:, None]))

        gap = typical(seconds[:, None])
        shares = gap / (gap + typical(np.array(swapped))) * (own[starts, None] != exams)
        return np.asarray(shares.sum(2) / (len(exams) - 1))

    def _pack(self, column: Ints, time: Floats) -> Ints:
        ticks = (time - self._start) / self._tick
        packed = np.rint(ticks.clip(0, 2**self._tick_bits - 2, out=ticks), out=ticks).astype(np.int64)
        packed |= column.astype(np.int64) << self._tick_bits
        packed <<= self._row_bits
        return np.asarray(packed)


@dataclass(frozen=True)
class Replies:
    """One direction of a pair: the follower's first attempts that have a mark, and all the source's lessons."""

    source: int
    follower: int
    window: float
    column: Ints
    right: Ints
    seconds: Floats  # From the source's lesson, or NaN.
    repeated_after: Floats  # Where the follower gave the source's own wrong first answer, the seconds from it. Or NaN.
    lesson_column: Ints
    lesson_time: Floats

    @property
    def followed(self) -> Bools:
        return (self.seconds > 0) & (self.seconds <= self.window)

    def step_ranks(self, exam_of: Ints) -> Floats:
        """Whether the two were quick and slow at the same questions.

        A step is the time from one of the source's lessons to its next in the same exam, and the follower's time
        between the same two questions. Returns, for each of the follower's steps, the share of the source's steps that
        are at least as like it as the one beside it. That is uniform if each keeps their own pace.
        """
        known = np.isfinite(self.seconds)
        column, seconds = self.column[known], self.seconds[known]
        learnt = self.lesson_time[np.searchsorted(self.lesson_column, column)]
        order = np.lexsort((learnt, exam_of[column]))
        source, follower = np.diff(learnt[order]), np.diff((learnt + seconds)[order])
        # The parts of one problem are sent at once by everyone, which is no step.
        steps = (np.diff(exam_of[column][order]) == 0) & (source > 0) & (follower != 0)
        apart, follower, source = np.abs(source - follower)[steps] + 1e-3, follower[steps], np.sort(source[steps])
        as_like = np.searchsorted(source, follower + apart) - np.searchsorted(source, follower - apart)
        return np.asarray(as_like / len(source))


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


def replies_to(matrix: AnswerMatrix, lessons: Lessons, source: int, follower: int, window: float) -> Replies:
    cells, at, own = matrix.firsts, marked_firsts(matrix, follower), lessons.of(source)
    column, time = cells.column[at], cells.time[at]
    lesson, learnt = find_sorted(lessons.column[own], column)
    seconds = np.full(len(at), np.nan)
    seconds[learnt] = time[learnt] - lessons.time[own][lesson[learnt]]
    tried, both = find_sorted(cells.column[cells.starts[source] : cells.starts[source + 1]], column)
    tried = (tried + cells.starts[source]).clip(max=len(cells) - 1)
    repeated = both & (cells.right[at] == 0) & (cells.code[at] == cells.code[tried])
    repeated_after = np.where(repeated, time - cells.time[tried], np.nan)
    lesson_cells = lessons.column[own], lessons.time[own]
    return Replies(source, follower, window, column, cells.right[at], seconds, repeated_after, *lesson_cells)


def lags(
    matrix: AnswerMatrix, first_keys: Ints, lessons: Lessons, source: Ints, follower: Ints
) -> tuple[Ints, Ints, Floats]:
    """For each answer that came within the widest window of its source's lesson: its pair, its cell and the seconds."""
    pair, lesson = positions_equal(lessons.row, source)
    at, answered = find_sorted(first_keys, cell_keys(matrix, follower[pair], lessons.column[lesson]))
    seconds = matrix.firsts.time[at] - lessons.time[lesson]
    kept = np.flatnonzero(answered & (seconds > 0) & (seconds <= WINDOWS[-1]) & (matrix.firsts.right[at] >= 0))
    return pair[kept], at[kept], seconds[kept]


def following(pairs: int, pair: Ints, exam: Ints, seconds: Floats, crowding: Floats) -> Following:
    """From the seconds between lesson and answer, for many pairs. Each pair's come in order of exam."""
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
    # The best window holds many answers, and few classmates.
    window = (counts * -np.log(crowding.clip(max=0.99))).argmax(1)
    return Following(window, close, counts[np.arange(pairs), window])
