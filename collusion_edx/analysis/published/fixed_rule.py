"""The fixed rule of Jaramillo-Morillo et al.: two learners match if both their answers and their times are close.

It is exact over all pairs. Cheap bounds rule out most pairs, and never one whose distance is below the limit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints, evenly_spaced
from collusion_edx.analysis.course.matrix import GAP, AnswerMatrix
from collusion_edx.analysis.groups import Components, groups_of
from collusion_edx.analysis.resources import BlockRows, blocks
from collusion_edx.analysis.settings import Settings

from .distances import AnswerDistance, AnswerLists, Rows, TimeDistance, closest

CLOSEST_PAIRS = 250  # Kept, for the figures.
# The rest change only the speed.
CROWDED = 1 / 16  # With more of a block past the bound, measuring all of it is cheaper than picking pairs.
SORTED_NEIGHBOURS = 16
SAMPLE = 256
EXACT_COST = 10_000  # Measuring one pair exactly costs about as much as this many columns of the product.
COUNTING_COST = 5  # And counting a whole block, for each pair and answer.
MOSTLY_ANSWERED = 0.95
CHORD = 1.38  # Derived: |x| >= CHORD * (1 - cos x) for every x.


@dataclass(frozen=True)
class Matched:
    """What the rule matches, as rows of the answer matrix."""

    eligible: Ints
    by_answers: Ints
    by_time: Ints
    groups: list[Ints]
    closest: Ints  # (pairs, 2): the closest of the pairs that match by answers.

    def counts(self) -> dict[str, int]:
        return {
            "eligible": len(self.eligible),
            "by_answers": len(self.by_answers),
            "by_time": len(self.by_time),
            "in_both_sets": len(np.intersect1d(self.by_answers, self.by_time)),
        }


class _RowsMatched(NamedTuple):
    """What is kept of one row of blocks, however many of its pairs match."""

    by_answers: Ints
    links: tuple[Ints, Ints]
    closest: Ints
    distances: Floats  # Of the closest.


class Rule:
    """Compares the learners who sat more than half of the exams held so far. Any spare threads begin at once."""

    def __init__(self, matrix: AnswerMatrix, settings: Settings) -> None:
        sat = matrix.finally_sat
        self._eligible = np.flatnonzero(2 * sat.sum(1) > sat.any(0).sum())
        self._search = _Search(matrix, self._eligible, settings)
        self._block_rows = BlockRows(self._search.match_rows, len(self._eligible))

    def matched(self, progress: Callable[[float], None]) -> Matched:
        """Ends the work. `progress` is told the share done."""
        eligible, parts = self._eligible, self._block_rows.results(progress)
        by_answers, components = np.zeros(len(eligible), bool), Components(len(eligible))
        for part in parts:
            by_answers[part.by_answers] = True
            components.link(*part.links)
        best, _ = closest(
            np.concatenate([np.empty((0, 2), np.intp), *(part.closest for part in parts)]),
            np.concatenate([np.empty(0), *(part.distances for part in parts)]),
            CLOSEST_PAIRS,
        )
        return Matched(
            eligible=eligible,
            by_answers=eligible[by_answers],
            by_time=eligible[self._search.close_in_time()],
            groups=[eligible[members] for members in groups_of(components.root)],
            closest=eligible[best],
        )


class _Search:
    """Its results are positions among the eligible. Its blocks follow the order of `CountBound`."""

    def __init__(self, matrix: AnswerMatrix, eligible: Ints, settings: Settings) -> None:
        self._max_distance, self._max_seconds = settings.max_distance, 60 * settings.max_minutes
        self._counts = CountBound(matrix, eligible, self._max_distance)
        self._answers = AnswerDistance(matrix.final[eligible[self._counts.order]], settings.min_shared)
        self._bound = answers_bound(self._answers, self._max_distance)
        self._times = TimeDistance.of(matrix, eligible)

    def match_rows(self, rows: slice, others: list[slice]) -> _RowsMatched:
        learners = len(self._times)
        by_answers, components = np.zeros(learners, bool), Components(learners)
        best, best_distances = np.empty((0, 2), np.intp), np.empty(0)
        lists = cache(partial(self._answers.lists, rows))
        for columns in others:
            if self._counts.rules_out(rows, columns):
                continue
            pairs, distances = self._close_in_answers(rows, lists, columns)
            if not len(pairs):
                continue
            by_answers[pairs] = True
            best, best_distances = closest(
                np.concatenate([best, pairs]), np.concatenate([best_distances, distances]), CLOSEST_PAIRS
            )
            a, b = pairs[components.root[pairs[:, 0]] != components.root[pairs[:, 1]]].T
            together = self._times.pairs(a, b) < self._max_seconds
            components.link(a[together], b[together])
        joined = np.flatnonzero(components.root != np.arange(learners))
        return _RowsMatched(np.flatnonzero(by_answers), (joined, components.root[joined]), best, best_distances)

    def close_in_time(self) -> Bools:
        """Who has anyone close in time. One partner settles that, so most learners are settled after a sort."""
        times = self._times
        matched = np.zeros(len(times), bool)

        def measure(a: Ints, b: Ints) -> None:
            unsettled = (a != b) & ~(matched[a] & matched[b])
            a, b = a[unsettled], b[unsettled]
            close = times.pairs(a, b) < self._max_seconds
            matched[a[close]] = matched[b[close]] = True

        timed = np.flatnonzero(~np.isnan(times.by_exam).all(0))
        timed = timed[np.argsort(np.nansum(times.by_exam[:, timed], 0), kind="stable")]
        for step in range(1, SORTED_NEIGHBOURS + 1):
            measure(timed[:-step], timed[step:])

        # With the unsettled first, their rows of blocks hold every pair that can still matter.
        order = np.concatenate([timed[~matched[timed]], timed[matched[timed]]])
        unsettled = len(timed) - matched.sum()
        bound = times_bound(times, self._max_seconds)
        for rows, columns in blocks(len(order)):
            if rows.start >= unsettled:
                break
            left, right = order[rows], order[columns]
            if matched[right].all():
                left = left[~matched[left]]
            a, b = np.divmod(np.flatnonzero(bound.passing(left, right)), len(right))
            measure(left[a], right[b])
        return matched

    def _close_in_answers(self, rows: slice, lists: Callable[[], AnswerLists], columns: slice) -> tuple[Ints, Floats]:
        cells = np.flatnonzero(self._bound.passing(rows, columns)) if self._bound else None
        width = columns.stop - columns.start
        if cells is None or len(cells) > CROWDED * (rows.stop - rows.start) * width:
            a, b, distances = self._answers.within(lists(), columns, self._max_distance)
        else:
            a, b = np.divmod(cells, width)
            distances = self._answers.pairs(a + rows.start, b + columns.start)
        pairs = np.column_stack([a + rows.start, b + columns.start])
        close = (distances < self._max_distance) & (pairs[:, 0] < pairs[:, 1])
        a, b = self._counts.order[pairs[close].T]
        return np.column_stack([np.minimum(a, b), np.maximum(a, b)]), distances[close]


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
    """A pair may be close only where `(features[a] * weights) @ features[b] + offsets[a] + offsets[b]` is negative.

    Both distances are means, over shared columns, of a term that is at least `scale * (1 - u @ v)` for unit vectors u
    and v that stand for the two learners' entries. So a pair below the limit has a negative sum of
    `scale * (1 - u @ v) - limit`, and that sum is a dot product.
    """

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
    sample = codes[evenly_spaced(len(codes), SAMPLE)]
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
    sample = submitted_at[evenly_spaced(len(times), SAMPLE)]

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
