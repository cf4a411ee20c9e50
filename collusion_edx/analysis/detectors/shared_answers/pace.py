"""Whether two learners worked at the same time, and whether they kept step. Neither is evidence by itself.

Being near in time lowers the bar against chance. But study partners start together too, so only keeping step from
question to question counts against a cause that they have in common.
"""

from dataclasses import dataclass

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints

from .responses import Overlap, Responses, over_exams

RANGE = 100  # Derived: more than the logarithm of any gap.

# The others were chosen on trials.
# Pairs are ranked among all of a small class's, and otherwise among a sample of this size.
REFERENCE_PAIRS, REFERENCE_ANSWERS = 40_000, 500_000
CLOSEST = 0.002  # Among pairs closer than this share of the class's pairs, being closer still earns nothing.
# A move from one question to the next tells something if it took either learner this many seconds. Quicker ones are
# those of anyone who presses a page's buttons in a row.
TELLING_MOVE = 20
# They moved together if their times for it differ by at most this share and this many seconds, and they were no
# further apart than the last number of seconds.
SHARE_OFF, SECONDS_OFF, FURTHEST = 0.25, 30, 300
IN_STEP = 0.8  # The share of moves that two who keep step make together.
# Two who keep their own pace are allowed this many times the class's share, since some learners are alike in speed.
ALIKE_IN_SPEED = 1.3
KEPT_STEP = np.log(300)  # The log likelihood ratio from which a pair is said to have kept step.
UNUSUAL = np.log(10)  # The log likelihood ratio for "side by side" from which a pair gets a weight.
TIME_SHARE = 0.5  # The most of the false-alarm rate that goes to such pairs.
# Friends who sit together must stay safe, so no pair gets more of that rate than this, nor this many even shares.
LARGEST_SHARE, MOST_WEIGHT = 0.05, 1000


@dataclass(frozen=True)
class Pace:
    """Arrays are (pairs, exams). The ratios are logarithms, against "like any two classmates"."""

    nearness: Floats  # The share of the class's pairs whose answers are at least as near in time, or NaN.
    moves: Floats  # Those that tell something.
    together: Floats  # How many of them the two made together.
    expected: Floats  # The same for two who keep their own pace.
    for_step: Floats  # The likelihood ratio of keeping step.
    ratios: Floats  # That of "side by side": near in time, and perhaps in step.

    def kept_step(self, evidence: Floats) -> Bools:
        """The exams in which a pair kept step, if that is beyond doubt. The answers' `evidence` says where."""
        certain = over_exams(evidence + self.for_step) - over_exams(evidence) > KEPT_STEP
        return np.asarray(certain[:, None] & (self.for_step > 0))


class Timing:
    """Weights for a weighted Bonferroni test: `even` plus a pair's own weight averages 1 over all pairs."""

    def __init__(self, responses: Responses, judged: Ints, seed: int) -> None:
        self._responses = responses
        a, b = _reference_pairs(responses, judged, seed)
        measures = np.hstack([self._measures(responses.overlap(a[part], b[part])) for part in responses.batches(a, b)])
        gaps, moves, alike, *_ = measures
        self._usually_alike = (alike.sum(0) + 1) / (moves.sum(0) + 2)
        # One sorted list serves all exams, each in a range of its own.
        self._offsets, timed = RANGE * np.arange(responses.exams), ~np.isnan(gaps)
        self._reference = np.sort((gaps + self._offsets)[timed])
        self._starts, self._sizes = np.searchsorted(self._reference, self._offsets), timed.sum(0)
        self._usual: Floats = np.zeros(responses.exams)
        ratios = self._pace(measures).ratios
        self._usual = np.log((np.exp(ratios.clip(max=-np.log(CLOSEST))) * timed).sum(0).clip(1) / self._sizes.clip(1))

        self.most_weight = min(LARGEST_SHARE * len(judged) * (len(judged) - 1) / 2, MOST_WEIGHT)
        closeness = over_exams((ratios - self._usual) * timed)
        self._scale, step = 0.0, max(float(closeness.max()), 0) + 10
        close = closeness[closeness > UNUSUAL]
        if self.weight(close).sum() > TIME_SHARE * len(closeness):
            while (step := step / 2) > 1e-3:
                self._scale += -step if self.weight(close).sum() > TIME_SHARE * len(closeness) else step
        self.even = 1 - float(self.weight(closeness).mean())
        if not timed.any():
            self.most_weight = 0

    def pace(self, overlap: Overlap) -> Pace:
        return self._pace(self._measures(overlap))

    def weight(self, closeness: Floats) -> Floats:
        """`closeness` is `Pace.ratios` mixed over the exams. Pairs who are not unusually close get nothing."""
        weight = np.exp((closeness + self._scale).clip(-50, 50)).clip(0, self.most_weight)
        return np.where(closeness > UNUSUAL, weight, 0)

    def _measures(self, overlap: Overlap) -> Floats:
        """(5, pairs, exams): the gap, and the numbers of moves that tell, are alike, are together, and seem alike.

        The gap is the mean logarithm of the seconds between their answers, so that one question left until later
        hides nothing. A move seems alike if it is like the other learner's previous one, as with a steady rhythm.
        """
        times = self._responses.cells.time.take(overlap.cells)
        apart = np.abs(times[0] - times[1]).astype(np.float32)
        took = np.diff(times, prepend=0).astype(np.float32)
        took[:, overlap.opening] = np.nan
        longer = np.abs(took).max(0)
        telling, allowed = longer >= TELLING_MOVE, np.minimum(SHARE_OFF * longer, SECONDS_OFF)
        alike = telling & (np.abs(took[0] - took[1]) <= allowed)
        seeming = sum(telling & (np.abs(own - np.roll(other, 1)) <= allowed) for own, other in (took, took[::-1]))
        known, *counts = overlap.by_exam(np.array([apart >= 0, telling, alike, alike & (apart <= FURTHEST)]))
        gaps = overlap.by_exam(np.log(np.fmax(apart, 0) + 1)) / np.where(known > 0, known, np.nan)
        # Rounded, so that rounding errors break no ties.
        return np.array([gaps.round(3), *counts, overlap.by_exam(np.asarray(seeming)) / 2])

    def _pace(self, measures: Floats) -> Pace:
        gaps, moves, _, together, seeming = measures
        known, closer = ~np.isnan(gaps) & (self._sizes > 0), np.full(gaps.shape, np.nan)
        # Ties count against nearness, so a rush at the deadline or a coarse clock means nothing.
        closer[known] = np.searchsorted(self._reference, (gaps + self._offsets)[known], side="right")
        nearness = np.maximum(closer - self._starts, 1) / self._sizes.clip(1)

        by_rhythm = seeming.sum(1, keepdims=True) / moves.sum(1, keepdims=True).clip(1)
        share = np.maximum(self._usually_alike, by_rhythm)
        allowed = (ALIKE_IN_SPEED * share).clip(max=IN_STEP)
        for_step = together * np.log(IN_STEP / allowed) + (moves - together) * np.log((1 - IN_STEP) / (1 - allowed))
        ratios = np.logaddexp(0, for_step) - np.log(2 * np.fmin(nearness, 1).clip(CLOSEST)) - self._usual
        return Pace(nearness, moves, together, share * moves, for_step, ratios * known)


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
