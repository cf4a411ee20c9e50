"""How closely two learners keep pace. That lowers the bar for their answers, and is never evidence by itself."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints

from .responses import Overlap, Responses, over_exams

RANGE = 100  # Derived: more than the logarithm of any gap.

# The others were chosen on trials.
# Pairs are ranked among all of a small class's, and otherwise among a sample of this size.
REFERENCE_PAIRS, REFERENCE_ANSWERS = 40_000, 2_000_000
CLOSEST = 0.002  # Among pairs closer than this share of the class's pairs, being closer still earns nothing.
IN_PACE = 0.05  # A pair kept pace if it is among this share of the class's pairs by both measures.
UNUSUAL = np.log(10)  # The log likelihood ratio for "side by side" from which a pair gets a weight.
TIME_SHARE = 0.5  # The most of the false-alarm rate that goes to such pairs.
# Friends who sit together must stay safe, so no pair gets more of that rate than this, nor this many even shares.
LARGEST_SHARE, MOST_WEIGHT = 0.05, 1000


@dataclass(frozen=True)
class Pace:
    """The ranks are shares of the class's pairs who do at least as well, or NaN. Arrays are (pairs, exams)."""

    nearness: Floats  # Ranks the time between the two learners' answers to one question.
    steadiness: Floats  # Ranks how much that time changes from one question to the next.
    ratios: Floats  # The log likelihood ratio of "side by side" against "like any two classmates".

    @property
    def kept(self) -> Bools:
        return (self.nearness <= IN_PACE) & (self.steadiness <= IN_PACE)


class Timing:
    """Weights for a weighted Bonferroni test: `even` plus a pair's own weight averages 1 over all pairs."""

    def __init__(self, responses: Responses, judged: Ints, seed: int) -> None:
        self._responses = responses
        a, b = _reference_pairs(responses, judged, seed)
        gaps = np.hstack([self._gaps(responses.overlap(a[part], b[part])) for part in responses.batches(a, b)])
        # One sorted list serves both measures in all exams, each in a range of its own.
        self._offsets = RANGE * np.arange(2 * responses.exams).reshape(2, 1, -1)
        self._reference = np.sort((gaps + self._offsets)[~np.isnan(gaps)])
        self._starts = np.searchsorted(self._reference, self._offsets)
        self._sizes = np.searchsorted(self._reference, self._offsets + RANGE) - self._starts
        rarity, timed = self._rarity(self._ranks(gaps)), ~np.isnan(gaps[0])
        self._usual = np.log((np.exp(rarity) * timed).sum(0).clip(1) / timed.sum(0).clip(1))

        self.most_weight = min(LARGEST_SHARE * len(judged) * (len(judged) - 1) / 2, MOST_WEIGHT)
        closeness = over_exams((rarity - self._usual) * timed)
        self._scale, step = 0.0, max(float(closeness.max()), 0) + 10
        close = closeness[closeness > UNUSUAL]
        if self.weight(close).sum() > TIME_SHARE * len(closeness):
            while (step := step / 2) > 1e-3:
                self._scale += -step if self.weight(close).sum() > TIME_SHARE * len(closeness) else step
        self.even = 1 - float(self.weight(closeness).mean())
        if not timed.any():
            self.most_weight = 0

    def pace(self, overlap: Overlap) -> Pace:
        ranks = self._ranks(self._gaps(overlap))
        return Pace(ranks[0], ranks[1], (self._rarity(ranks) - self._usual) * ~np.isnan(ranks[0]))

    def weight(self, closeness: Floats) -> Floats:
        """`closeness` is `Pace.ratios` mixed over the exams. Pairs who are not unusually close get nothing."""
        weight = np.exp((closeness + self._scale).clip(-50, 50)).clip(0, self.most_weight)
        return np.where(closeness > UNUSUAL, weight, 0)

    def _gaps(self, overlap: Overlap) -> Floats:
        """(2, pairs, exams). Means of logarithms, so that one question left until later hides nothing."""
        times = self._responses.cells.time.take(overlap.cells)
        gap = times[0] - times[1]
        seconds = np.abs(np.array([gap, np.diff(gap, prepend=0)], np.float32))
        seconds[1, overlap.opening] = np.nan
        known = ~np.isnan(seconds)
        sums, counts = overlap.by_exam(np.log(np.fmax(seconds, 0) + 1)), overlap.by_exam(known)
        # Rounded, so that rounding errors break no ties.
        return np.asarray((sums / np.where(counts > 0, counts, np.nan)).round(3))

    def _ranks(self, gaps: Floats) -> Floats:
        known, closer = ~np.isnan(gaps) & (self._sizes > 0), np.full(gaps.shape, np.nan)
        # Ties count against closeness, so a rush at the deadline or a coarse clock means nothing.
        closer[known] = np.searchsorted(self._reference, (gaps + self._offsets)[known], side="right")
        return np.asarray(np.maximum(closer - self._starts, 1) / self._sizes.clip(1))

    @staticmethod
    def _rarity(ranks: Floats) -> Floats:
        return np.asarray(-np.log(np.fmin(ranks, 1).clip(CLOSEST)).sum(0))


def _reference_pairs(responses: Responses, judged: Ints, seed: int) -> tuple[Ints, Ints]:
    work = np.median(responses.answers[judged]) + responses.exams
    size = int(np.clip(REFERENCE_ANSWERS / work, 10 / CLOSEST, REFERENCE_PAIRS))
    if len(judged) * (len(judged) - 1) / 2 <= size:
        a, b = np.triu_indices(len(judged), 1)
        return judged[a], judged[b]
    return random_pairs(judged, size, np.random.default_rng(seed))


def random_pairs(rows: Ints, size: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    a = np.sort(rng.integers(len(rows), size=size))
    return rows[a], rows[(a + rng.integers(1, len(rows), size)) % len(rows)]
