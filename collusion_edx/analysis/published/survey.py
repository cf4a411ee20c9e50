"""What every method and figure starts from: a class seen through the SMC and MAD distances, and the fixed rule."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from collusion_edx.analysis.arrays import Floats, Ints, evenly_spaced
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.inputs import Stage
from collusion_edx.analysis.resources import Batch, spare_threads
from collusion_edx.analysis.results import Group
from collusion_edx.analysis.settings import Settings

from .distances import AnswerDistance, TimeDistance, closest, mean_distance
from .fixed_rule import Matched, Rule

WHOLE_CLASS = 2_000  # Up to this many learners, an N-by-N array may be held.
SAMPLED_LEARNERS = 1_000
NOBODY = -1


class Pairs(NamedTuple):
    rows: Ints  # (pairs, 2)
    distances: Floats
    seconds: Floats


class Clustering(NamedTuple):
    """What a method finds. `measure` gives, for two lists of rows, each pair's statistic and its own p-value."""

    groups: list[Ints]  # Rows of the answer matrix, strongest group first.
    statistics: Mapping[str, float | int | bool]  # About the whole run, such as R-hat.
    statistic_name: str
    measure: Callable[[Ints, Ints], tuple[Floats, Floats]]


def untested(statistic: Callable[[Ints, Ints], Floats]) -> Callable[[Ints, Ints], tuple[Floats, Floats]]:
    """The `measure` of a method that has no test: its p-values are NaN."""
    return lambda a, b: (statistic(a, b), a * np.nan)


class Survey:
    def __init__(self, matrix: AnswerMatrix, settings: Settings, progress: Callable[[Stage, float], None]) -> None:
        self.matrix, self.settings, self.progress = matrix, settings, progress
        self.answers = AnswerDistance(matrix.final, settings.min_shared)
        self.times = TimeDistance.of(matrix)
        self.sampled = len(matrix.learners) > WHOLE_CLASS
        # The figures and methods of one scan mostly have the same seeds and the same groups.
        self._nearest: dict[tuple[int, int], Ints] = {}
        self._means: dict[tuple[int, ...], tuple[float | None, float | None]] = {}

    @cached_property
    def rule(self) -> Rule:
        return Rule(self.matrix, self.settings)

    @cached_property
    @spare_threads()
    def matched(self) -> Matched:
        return self.rule.matched(lambda done: self.progress(Stage.COMPARING, 0.8 + 0.2 * done))

    @cached_property
    def sampling(self) -> Batch[Pairs]:
        """Any spare thread begins at once on `pairs`."""
        most_learners = SAMPLED_LEARNERS if self.sampled else WHOLE_CLASS
        return Batch([partial(_pairs_among, self.answers, self.times, most_learners)])

    @cached_property
    def pairs(self) -> Pairs:
        """All pairs of the class or, in a large one, of a sample."""
        return self.sampling.results()[0]

    def closest_learners(self, pairs: int) -> Ints:
        """The members of that many pairs: the closest of the rule's, then the closest of `self.pairs`."""
        others, _ = closest(self.pairs.rows, self.pairs.distances, pairs)
        return distinct(np.concatenate([self.matched.closest, others])[:pairs].ravel())

    def around(self, seeds: Ints, neighbours: int, most: int) -> Ints:
        """The seeds, then everyone's nearest neighbour, then the second nearest, and so on, up to `most` learners."""
        seeds = distinct(seeds)[:most]
        if new := [row for row in seeds.tolist() if (row, neighbours) not in self._nearest]:
            others, distances = self.answers.nearest(np.array(new), neighbours)
            for row, own in zip(new, np.where(np.isfinite(distances), others, NOBODY), strict=True):
                self._nearest[row, neighbours] = own
        others = np.array([self._nearest[row, neighbours] for row in seeds.tolist()], np.intp).T
        return distinct(np.concatenate([seeds, others[others != NOBODY]]))[:most]

    def describe(self, members: Ints) -> Group:
        learners = [self.matrix.learners[row] for row in members.tolist()]
        distance, seconds = self._mean_distances(members)
        return Group(
            members=tuple(sorted(learners, key=lambda learner: learner.username)),
            similarity=None if distance is None else 1 - distance,
            seconds_apart=seconds,
        )

    def _mean_distances(self, members: Ints) -> tuple[float | None, float | None]:
        if (key := tuple(sorted(members.tolist()))) not in self._means:
            self._means[key] = mean_distance(self.answers, members), mean_distance(self.times, members)
        return self._means[key]

    def by_distance(self, groups: list[Ints], **statistics: float) -> Clustering:
        """Groups whose pairs have no statistic but their SMC distance."""
        return Clustering(groups, statistics, "smc_distance", untested(self.answers.pairs))

    def tightest_first(self, groups: Sequence[Ints]) -> list[Ints]:
        distances = [self._mean_distances(members)[0] for members in groups]
        return [groups[position] for position in np.argsort(np.array(distances, float), kind="stable")]


def _pairs_among(answers: AnswerDistance, times: TimeDistance, most_learners: int) -> Pairs:
    rows = evenly_spaced(len(answers), most_learners)
    upper = rows[:, None] < rows
    distances, seconds = (measure.block(rows, rows)[upper] for measure in (answers, times))
    return Pairs(rows[np.argwhere(upper)], distances, seconds)


def distinct(rows: Ints) -> Ints:
    """Without repeats, in the order given."""
    return rows[np.sort(np.unique(rows, return_index=True)[1])]
