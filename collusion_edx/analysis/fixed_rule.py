"""The fixed rule of Jaramillo-Morillo et al. over all pairs: exact, and in blocks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from .arrays import Bools, Floats, Ints
from .course.matrix import AnswerMatrix
from .distance_bounds import CountBound, answers_bound, times_bound
from .distances import AnswerDistance, TimeDistance, closest
from .groups import Components, groups_of
from .match_counts import AnswerLists
from .resources import BlockRows, blocks
from .settings import Settings

CLOSEST_PAIRS = 250
CROWDED = 1 / 16  # With more of a block past the bound, measuring all of it is cheaper than picking pairs.
SORTED_NEIGHBOURS = 16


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


class _Stripe(NamedTuple):
    """What is kept of a stripe of blocks, however many of its pairs match."""

    by_answers: Ints
    links: tuple[Ints, Ints]
    closest: Ints
    distances: Floats  # Of the closest.


class Rule:
    """Compares the learners who sat more than half of the exams held so far. Any spare threads begin at once."""

    def __init__(self, matrix: AnswerMatrix, settings: Settings) -> None:
        sat = matrix.sat(matrix.finals)
        self._eligible = np.flatnonzero(2 * sat.sum(1) > sat.any(0).sum())
        self._search = _Search(matrix, self._eligible, settings)
        self._stripes = BlockRows(self._search.stripe, len(self._eligible))

    def matched(self, progress: Callable[[float], None]) -> Matched:
        """Ends the work. `progress` is told the share done."""
        eligible, stripes = self._eligible, self._stripes.results(progress)
        by_answers, components = np.zeros(len(eligible), bool), Components(len(eligible))
        for stripe in stripes:
            by_answers[stripe.by_answers] = True
            components.link(*stripe.links)
        best, _ = closest(
            np.concatenate([np.empty((0, 2), np.intp), *(stripe.closest for stripe in stripes)]),
            np.concatenate([np.empty(0), *(stripe.distances for stripe in stripes)]),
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
        self._times = TimeDistance(matrix.submitted_at[eligible])

    def stripe(self, rows: slice, others: list[slice]) -> _Stripe:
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
        return _Stripe(np.flatnonzero(by_answers), (joined, components.root[joined]), best, best_distances)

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
