"""What the tests of answer similarity share: a fitted model, Bonferroni's threshold and nearest-neighbour groups."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.matrix import GAP, AnswerMatrix
from collusion_edx.analysis.distances import AnswerDistance
from collusion_edx.analysis.groups import Components, groups_of
from collusion_edx.analysis.inputs import Stage
from collusion_edx.analysis.resources import Batch, blocks, spare_threads

from . import Clustering, PairStatistic, Scanned
from .nominal import categories_of, fit_nominal

CELLS_AT_ONCE = 100_000  # Pairs times questions.
BLOCKS_AT_ONCE = 16  # With a leaked sheet, all of a block's pairs may be candidates.


class SimilarityTest(ABC):
    """A test of two learners' matching first answers, over the graded questions that both answered."""

    STATISTIC: str

    def __init__(self, matrix: AnswerMatrix, *, on_options: bool = True) -> None:
        self.categories = categories_of(matrix, on_options=on_options)
        self.model = fit_nominal(self.categories.category, self.categories.used, self.categories.right)
        self.graded = self.categories.code != GAP
        self.answers = AnswerDistance(self.categories.code, 1)

    @abstractmethod
    def measure(self, a: Ints, b: Ints) -> tuple[Floats, Floats]:
        """The statistics and p-values of the pairs in two lists of rows."""

    @abstractmethod
    def possible(self, left: Ints, right: Ints, threshold: float) -> Bools:
        """Shaped (left, right): false for pairs whose p-value is surely not below the threshold."""

    def own_chances(self, rows: Ints) -> Floats:
        """Shaped (rows, questions, categories), and 0 on the questions that a learner did not answer."""
        return np.asarray(self.model.chances(rows) * self.graded[rows, :, None])

    def matches(self, a: Ints, b: Ints) -> Bools:
        """Shaped (pairs, questions)."""
        return np.asarray(self.graded[a] & (self.categories.code[a] == self.categories.code[b]))

    def measure_many(self, a: Ints, b: Ints) -> tuple[Floats, Floats]:
        step = max(CELLS_AT_ONCE // max(self.graded.shape[1], 1), 1)
        parts = [self.measure(a[at : at + step], b[at : at + step]) for at in range(0, len(a), step)]
        statistics, p_values = np.hstack([np.empty((2, 0)), *parts])
        return statistics, p_values

    def candidates(self, threshold: float) -> Iterator[tuple[float, Ints, Ints]]:
        """Block by block, in order of ability: the share that is done, and the pairs that are `possible`."""
        by_ability = np.argsort(self.model.ability, kind="stable")

        def within(rows: slice, columns: slice) -> tuple[Ints, Ints]:
            left, right = by_ability[rows], by_ability[columns]
            possible = self.possible(left, right, threshold)
            a, b = np.nonzero(np.triu(possible, 1) if rows == columns else possible)
            return left[a], right[b]

        work = [partial(within, *block) for block in blocks(len(by_ability))]
        for done in range(0, len(work), BLOCKS_AT_ONCE):
            with spare_threads():
                found = Batch(work[done : done + BLOCKS_AT_ONCE]).results()
            for a, b in found:
                yield done / len(work), a, b


def link_pairs(scan: Scanned, test: SimilarityTest, **facts: bool) -> Clustering:
    """Groups are the connected sets of pairs that pass, the one with the smallest p-value first."""
    learners = len(scan.learners)
    pairs = learners * (learners - 1) // 2
    threshold = scan.settings.gbt_alpha / max(pairs, 1)
    components, smallest = Components(learners), np.ones(learners)
    for done, a, b in test.candidates(threshold):
        scan.progress(Stage.COMPARING, done)
        _, p_values = test.measure_many(a, b)
        passed = p_values < threshold
        components.link(a[passed], b[passed])
        np.minimum.at(smallest, a[passed], p_values[passed])
    groups = sorted(groups_of(components.root), key=lambda members: float(smallest[members].min()))
    statistic = PairStatistic(test.STATISTIC, test.measure_many)
    return Clustering(groups, {"pairs": pairs, "threshold": threshold, **facts}, statistic)


def products(left: Floats, right: Floats) -> Floats:
    """Shaped (left, right): the sums over all questions and categories."""
    return np.asarray(left.reshape(len(left), -1) @ right.reshape(len(right), -1).T)
