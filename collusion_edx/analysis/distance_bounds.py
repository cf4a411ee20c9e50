"""Counts and narrow matrix products that rule out most pairs, and never a pair whose distance is below the limit.

Both distances are means, over shared columns, of a term that is at least `scale * (1 - u @ v)` for unit vectors u and v
that stand for the two learners' entries. So a pair below the limit has a negative sum of `scale * (1 - u @ v) - limit`,
and that sum is a dot product.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .arrays import Bools, Floats, Ints
from .course.matrix import GAP, AnswerMatrix
from .distances import AnswerDistance, Rows, TimeDistance, spread

SAMPLE = 256
EXACT_COST = 10_000  # Measuring one pair exactly costs about as much as this many columns of the product.
COUNTING_COST = 5  # And counting a whole block, for each pair and answer.
MOSTLY_ANSWERED = 0.95
CHORD = 1.38  # |x| >= CHORD * (1 - cos x) for every x.


class CountBound:
    """One who gave the commonest answer far more often than another differs from them at least that often.

    `order` sorts the positions of `rows` so that whole blocks of pairs are ruled out.
    """

    def __init__(self, matrix: AnswerMatrix, rows: Ints, limit: float) -> None:
        finals = matrix.finals
        given = np.diff(finals.starts)[rows]
        uncommon = np.diff(np.searchsorted(np.flatnonzero(finals.code != 0), finals.starts))[rows]
        self.order = np.argsort(-uncommon, kind="stable")
        # On so many questions a learner could agree with the commonest answer, and a close other would have to.
        self._room = (len(matrix.questions) - uncommon)[self.order]
        self._needed = (given - uncommon - limit * given)[self.order]

    def rules_out(self, rows: slice, columns: slice) -> bool:
        return bool(self._needed[columns].min() > self._room[rows].max() + 1e-6)


@dataclass(frozen=True)
class DistanceBound:
    """A pair passes where `(features[a] * weights) @ features[b] + offsets[a] + offsets[b]` is negative."""

    features: Floats | Ints
    weights: Floats
    offsets: Floats

    def passing(self, rows: Rows, columns: Rows) -> Bools:
        own, other = self.offsets[rows], self.offsets[columns]
        left = np.column_stack([self.features[rows] * self.weights, own, np.ones_like(own)])
        right = np.column_stack([self.features[columns], np.ones_like(other), other])
        passing: Bools = left @ right.T < 0
        return passing

    def cost(self) -> float:
        """Per pair, of bounding these learners and measuring the pairs that pass."""
        passing = self.passing(slice(None), slice(None))
        others = np.count_nonzero(passing) - np.count_nonzero(passing.diagonal())
        return len(self.weights) + EXACT_COST * others / max(passing.size, 1)


def answers_bound(answers: AnswerDistance, limit: float) -> DistanceBound | None:
    """Compares only whether each answer is the commonest, and only on the questions that split the class best.

    None where counting every pair is cheaper, as when each learner is dealt a few questions from a large bank.
    """
    codes = answers.codes
    sample = codes[spread(len(codes), SAMPLE)]
    commonest = np.array([np.bincount(given[given != GAP], minlength=1).argmax() for given in sample.T], codes.dtype)
    split = (sample == commonest).sum(0) * ((sample != commonest) & (sample != GAP)).sum(0)
    ranked = np.argsort(-split, kind="stable")

    def over(codes: Ints, questions: Ints) -> DistanceBound:
        signs = np.where(codes[:, questions] == commonest[questions], np.int8(1), np.int8(-1))
        return _bound(codes != GAP, questions, [signs * (codes[:, questions] != GAP)], 0.5, limit)

    widths = {int(len(ranked) * 0.8**step) for step in range(10)}
    cost, width = min((over(sample, ranked[:width]).cost(), width) for width in widths)
    return over(codes, ranked[:width]) if cost * len(sample) < COUNTING_COST * (sample != GAP).sum() else None


def times_bound(times: TimeDistance, limit: float) -> DistanceBound:
    """Wraps time around a circle: a small one tells minutes apart, and a large one days."""
    submitted_at = times.by_exam.T
    sample = submitted_at[spread(len(times), SAMPLE)]

    def over(submitted_at: Floats, radian: float) -> DistanceBound:
        present, angles = ~np.isnan(submitted_at), np.nan_to_num(submitted_at) / radian
        directions = [(axis(angles) * present).astype(np.float32) for axis in (np.cos, np.sin)]
        return _bound(present, np.arange(present.shape[1]), directions, CHORD, limit / radian)

    return over(submitted_at, min(limit * np.array([2, 5, 17, 53]), key=lambda radian: over(sample, radian).cost()))


def _bound(
    present: Bools, used: Ints, directions: list[Floats] | list[Ints], scale: float, limit: float
) -> DistanceBound:
    """`directions` holds the unit vectors' coordinates for the `used` columns, and 0 at a gap."""
    kept = present[:, used]
    # Where gaps are rare, "both present" needs no column of the product: it is at least a + b - 1.
    full = (kept.sum(0) >= MOSTLY_ANSWERED * len(kept)) & (scale >= limit)
    # At best, a pair shares and agrees on all the columns left out.
    offsets = (scale - limit) * (kept[:, full].sum(1) - full.sum() / 2) - limit * (present.sum(1) - kept.sum(1)) / 2
    weights = np.repeat([scale - limit, -scale], [(~full).sum(), len(directions) * len(used)])
    rounding = np.finfo(np.float32).eps * (len(weights) + 8) * (np.abs(weights).sum() + 2 * np.abs(offsets) + 1)
    features = np.hstack([kept[:, ~full], *directions])
    return DistanceBound(features, weights.astype(np.float32), (offsets - rounding).astype(np.float32))
