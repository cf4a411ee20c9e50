"""The two distances of Jaramillo-Morillo et al., each over what both learners did.

`block` takes two selections of learners and gives their matrix; `pairs` takes two lists of equal length.
A pair that shares too little has the distance NaN, which passes no threshold.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from collusion_edx.analysis.arrays import Floats, Ints, evenly_spaced
from collusion_edx.analysis.course.matrix import DAY, GAP, AnswerMatrix
from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.resources import BLOCK, Batch

Rows = slice | Ints

MEAN_OVER = 200  # A larger group's mean comes from this many of its members.
GATHERED = 1 << 21  # Answers copied at a time, for a list of pairs.


class AnswerDistance:
    """The simple matching (SMC) distance: the share of the questions both answered on which they differ."""

    def __init__(self, codes: Ints, min_shared: int) -> None:
        self.codes, self.min_shared = codes, min_shared
        self._givers: dict[tuple[int, int, int], Givers] = {}

    def __len__(self) -> int:
        return len(self.codes)

    def counts(self, rows: Rows, columns: Rows) -> tuple[Ints, Ints]:
        """The numbers of equal answers and of questions shared."""
        same, shared = self._givers_among(columns).counts(self.lists(rows))
        return same.astype(np.int32), shared.astype(np.int32)

    def matches(self, rows: Rows, columns: Rows) -> Ints:
        """Only the first of those, in half the time."""
        return self._givers_among(columns).matches(self.lists(rows))

    def lists(self, rows: Rows) -> AnswerLists:
        return AnswerLists(self.codes[rows])

    def _givers_among(self, columns: Rows) -> Givers:
        if not isinstance(columns, slice):
            return Givers(self.codes[columns])
        span = columns.indices(len(self))  # A pass over all pairs comes back to each.
        if span not in self._givers:
            self._givers[span] = Givers(self.codes[columns])
        return self._givers[span]

    def within(self, rows: AnswerLists, columns: Rows, limit: float) -> tuple[Ints, Ints, Floats]:
        """The positions in the block, and the distances, of all pairs below the limit and of some at it."""
        same, shared = self._givers_among(columns).counts(rows)
        near = np.flatnonzero((same >= shared * np.float32(1 - limit - 1e-6)) & (shared >= self.min_shared))
        return *np.divmod(near, same.shape[1]), self._distance(same.ravel()[near], shared.ravel()[near])

    def block(self, rows: Rows, columns: Rows) -> Floats:
        return self._distance(*self.counts(rows, columns))

    def pairs(self, a: Ints, b: Ints) -> Floats:
        distances = np.empty(len(a))
        step = GATHERED // (self.codes.shape[1] + 1) + 1
        for start in range(0, len(a), step):
            part = slice(start, start + step)
            left, right = self.codes[a[part]], self.codes[b[part]]
            both = (left != GAP) & (right != GAP)
            distances[part] = self._distance((both & (left == right)).sum(1, np.int32), both.sum(1, np.int32))
        return distances

    def nearest(self, rows: Ints, count: int) -> tuple[Ints, Floats]:
        """Each row's nearest others, nearest first, and their distances. An infinite distance stands for nobody."""
        each, lists = np.arange(len(rows)), self.lists(rows)

        def from_columns(start: int) -> list[tuple[Ints, Floats]]:
            givers = self._givers_among(slice(start, start + 2 * BLOCK))
            block = np.fmin(self._distance(*givers.counts(lists)), np.inf)
            own = (start <= rows) & (rows < start + block.shape[1])
            block[each[own], rows[own] - start] = np.inf
            found = []
            for _ in range(min(count, block.shape[1])):
                best = block.argmin(1)
                found.append((best + start, block[each, best]))
                block[each, best] = np.inf
            return found

        parts = Batch(partial(from_columns, start) for start in range(0, len(self), 2 * BLOCK)).results()
        others, distances = map(np.array, zip(*chain.from_iterable(parts), strict=True))
        order = np.argsort(distances, axis=0, kind="stable")[:count]
        return others[order, each].T, distances[order, each].T

    def _distance(self, same: Ints, shared: Ints) -> Floats:
        # Not 1 - same / shared, whose rounding would put 3 differences in 30 below 0.1.
        enough = shared >= self.min_shared
        distance: Floats = np.divide(shared - same, shared, out=np.full(shared.shape, np.nan), where=enough)
        return distance


class TimeDistance:
    """The mean absolute difference (MAD), in seconds, of submission times over the exams both submitted."""

    def __init__(self, submitted_at: Floats) -> None:
        self.by_exam: Floats = np.ascontiguousarray(submitted_at.T, np.float64)
        self.known = bool(np.isfinite(submitted_at).any())

    @classmethod
    def of(cls, matrix: AnswerMatrix, rows: Rows = slice(None)) -> TimeDistance:
        """Without the exams that have only dates, by which everyone on one day would be 0 seconds apart."""
        return cls(np.where(matrix.clocks < DAY, matrix.submitted_at[rows], np.nan))

    def __len__(self) -> int:
        return int(self.by_exam.shape[1])

    def block(self, rows: Rows, columns: Rows) -> Floats:
        everyone = np.arange(len(self))
        return self.pairs(everyone[rows, None], everyone[columns])

    def pairs(self, a: Ints, b: Ints) -> Floats:
        shape = np.broadcast_shapes(a.shape, b.shape)
        total, shared = np.zeros(shape), np.zeros(shape, np.int32)
        for times in self.by_exam:
            apart = times[a] - times[b]
            shared += ~np.isnan(apart)
            total += np.fmax(np.abs(apart, out=apart), 0, out=apart)
        distance: Floats = np.divide(total, shared, out=np.full(shape, np.nan), where=shared > 0)
        return distance


@dataclass(frozen=True)
class Matrices:
    """The whole matrices, worked out when asked for: what they rest on takes a small part of their room."""

    learners: tuple[Learner, ...]
    codes: Ints
    min_shared: int
    submitted_at: Floats

    @classmethod
    def of(cls, learners: tuple[Learner, ...], answers: AnswerDistance, times: TimeDistance) -> Matrices:
        return cls(learners, answers.codes, answers.min_shared, times.by_exam.T)

    @property
    def smc(self) -> Floats:
        return AnswerDistance(self.codes, self.min_shared).block(slice(None), slice(None))

    @property
    def mad(self) -> Floats:
        return TimeDistance(self.submitted_at).block(slice(None), slice(None))


def mean_distance(measure: AnswerDistance | TimeDistance, members: Ints) -> float | None:
    """The mean over the pairs of a group that can be compared."""
    members = np.sort(members)[evenly_spaced(len(members), MEAN_OVER)]
    a, b = np.nonzero(members[:, None] < members)
    distances = measure.pairs(members[a], members[b])
    known = distances[~np.isnan(distances)]
    return float(known.mean()) if len(known) else None


def closest(pairs: Ints, distances: Floats, count: int) -> tuple[Ints, Floats]:
    """The closest of some pairs, shaped (pairs, 2), in an order that does not depend on the order given."""
    limit = np.partition(distances, count)[count] if len(distances) > count else np.inf
    near = np.flatnonzero(distances <= np.fmin(limit, np.inf))
    near = near[np.lexsort((pairs[near, 1], pairs[near, 0], distances[near]))[:count]]
    return pairs[near], distances[near]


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
    """Counts the equal answers of all pairs in a block, in time that follows the number of answers given.

    For each answer, a row of bits marks the learners who gave it. Adding up the rows of one learner's answers, bit by
    bit and 64 pairs at a time, gives that learner's matches with everyone.
    """

    def __init__(self, codes: Ints) -> None:
        """`codes` is (learners, questions), with GAP for no answer."""
        self._learners, self._questions = codes.shape
        learner, question, code = _cells(codes)
        self._answers = np.append(codes.max(0, initial=GAP).astype(np.intp) + 1, 0)
        # A row for each question, then an empty one, then a row for each answer.
        self._starts = self._questions + 1 + self._answers.cumsum() - self._answers
        row_bytes = -(-self._learners // 64) * 8
        bits = np.zeros((self._questions + 1 + self._answers.sum(), row_bytes), np.uint8)
        bits[: self._questions, : -(-self._learners // 8)] = np.packbits((codes != GAP).T, axis=1)
        at = (self._starts[question] + code) * row_bytes + (learner >> 3)
        np.add.at(bits.ravel(), at, np.uint8(128) >> (learner.astype(np.uint8) & 7))
        self._bits = bits.view(np.uint64)

    def counts(self, lists: AnswerLists) -> tuple[Ints, Ints]:
        """For other learners' answers against these learners': the numbers of equal answers and of questions shared."""
        return self.matches(lists), self._sums(lists.question, lists.given)

    def matches(self, lists: AnswerLists) -> Ints:
        known = lists.code < self._answers.take(lists.question)
        return self._sums(np.where(known, self._starts.take(lists.question) + lists.code, self._questions), lists.given)

    def _sums(self, rows: Ints, given: Ints) -> Ints:
        """`rows` is (answers, learners), of which each learner has `given`."""
        counts = np.zeros((len(given), self._learners), np.int16)
        step = max(WORDS_IN_CACHE // max(len(rows) * self._bits.shape[1], 1), 1)
        for start in range(0, len(given), step):
            part = slice(start, start + step)
            digits = _binary_sum(self._bits.take(rows[: given[part].max(), part], axis=0))
            total: Ints = np.zeros(counts[part].shape, np.uint8 if len(digits) <= 8 else np.uint16)
            for digit in reversed(digits):
                total += total
                total += np.unpackbits(digit.view(np.uint8), axis=-1, count=self._learners)
            counts[part] = total
        return counts


def _cells(codes: Ints) -> tuple[Ints, Ints, Ints]:
    given = codes != GAP
    learner = np.repeat(np.arange(len(codes)), np.count_nonzero(given, axis=1))
    return learner, np.broadcast_to(np.arange(codes.shape[1]), codes.shape)[given], codes[given]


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
