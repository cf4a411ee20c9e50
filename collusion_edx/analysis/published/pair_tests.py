"""Three published tests of a pair's matching answers. As in Peng (2024), the pairs that pass are joined into groups.

References
----------
GBT: van der Linden and Sotaridona (2006). Detecting answer copying when the regular response process follows a known
response model. Journal of Educational and Behavioral Statistics 31.

Omega: Wollack (1997). A nominal response model approach for detecting answer copying. Applied Psychological
Measurement 21.

M4: Maynes (2014). Detection of non-independent test taking by similarity analysis. In Kingston and Clark, eds.,
Test fraud: Statistical detection and methodology.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import gammaln, ndtr, ndtri

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.matrix import GAP, AnswerMatrix
from collusion_edx.analysis.groups import Components, groups_of
from collusion_edx.analysis.inputs import Stage
from collusion_edx.analysis.resources import Batch, blocks, spare_threads

from .distances import AnswerDistance
from .nominal import categories_of, fit_nominal
from .survey import Clustering, Survey

CELLS_AT_ONCE = 100_000  # Pairs times questions.
BLOCKS_AT_ONCE = 16  # With a leaked sheet, all of a block's pairs may be candidates.
TILE, MOST_TILES = 32, 150  # Learners whose range of ability one bound covers. A large class has larger tiles.
ROUNDING, SINGLE_ROUNDING = 1e-6, 1e-4  # Keep a bound safe from rounding, in double and in single precision.
LEAST_VARIANCE = 1e-9
# A sum of trials that lies z standard deviations above its mean has a tail of about exp(-z²/2), and of exp(-z²) at
# the least, where matches are nearly certain. Pairs are measured from this share of the z² that the least would need.
MARGIN = 0.8  # Chosen, and tested against measuring every pair.
NEWTON_STEPS, SADDLEPOINT_ERROR = 7, 2  # Chosen. Where it is trusted, the approximation is out by far less than this.
TIE = 1 + 1e-9
NEGLIGIBLE = 1e-15  # A p-value that is smaller still is right to within a small factor.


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

    def rough_chances(self, rows: Ints) -> Floats:
        """As `own_chances`, for `possible`: in single precision, and shaped (categories, questions, rows)."""
        return np.asarray(self.model.rough_chances(rows) * self.graded[rows].T)

    def worth_measuring(self, a: Ints, b: Ints, threshold: float) -> Bools:
        """A second look at the pairs that are `possible`, for a test whose p-values are costly."""
        return np.ones(len(a), bool)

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

    def groups(self, survey: Survey, **statistics: bool) -> Clustering:
        """Groups are the connected sets of pairs that pass, the one with the smallest p-value first."""
        learners = len(survey.answers)
        pairs = learners * (learners - 1) // 2
        threshold = survey.settings.gbt_alpha / max(pairs, 1)
        components, smallest = Components(learners), np.ones(learners)
        for done, a, b in self.candidates(threshold):
            survey.progress(Stage.COMPARING, done)
            a, b = np.compress(self.worth_measuring(a, b, threshold), [a, b], axis=1)
            _, p_values = self.measure_many(a, b)
            passed = p_values < threshold
            components.link(a[passed], b[passed])
            np.minimum.at(smallest, a[passed], p_values[passed])
        groups = sorted(groups_of(components.root), key=lambda members: float(smallest[members].min()))
        return Clustering(
            groups, {"pairs": pairs, "threshold": threshold, **statistics}, self.STATISTIC, self.measure_many
        )


def products(left: Floats, right: Floats) -> Floats:
    """For every pair, the sum over all axes but the last, which is the learners'."""
    return np.asarray(left.reshape(-1, left.shape[-1]).T @ right.reshape(-1, right.shape[-1]))


class BinomialTest(SimilarityTest):
    """GBT, the generalised binomial test of a pair's number of matches.

    Two learners match on a question if both are right or both wrong and, `on_options`, gave the same answer.
    """

    STATISTIC = "matches"

    def measure(self, a: Ints, b: Ints) -> tuple[Floats, Floats]:
        shared, matches = self.graded[a] & self.graded[b], self.matches(a, b).sum(1)
        chances = (self.model.chances(a) * self.model.chances(b) * self.categories.alike).sum(2).clip(max=1)
        return matches.astype(float), upper_tails(np.where(shared, chances, 1), shared.sum(1) - matches)

    def possible(self, left: Ints, right: Ints, threshold: float) -> Bools:
        return np.asarray(self.log_tail_floor(left, right) < np.log(threshold) + ROUNDING)

    def log_tail_floor(self, left: Ints, right: Ints) -> Floats:
        """A lower bound on every pair's log tail.

        A sum of Bernoulli variables is stochastically at least the binomial with the geometric mean of their chances,
        and that binomial's tail is at least its largest term.
        """
        same, shared = self.answers.counts(left, right)
        own, graded = self.model.chances(left) * self.categories.alike, self.graded[left]
        log_product = np.empty(same.shape)
        size = max(TILE, len(self.graded) // MOST_TILES)
        for start in range(0, len(right), size):
            tile = right[start : start + size]
            least = np.einsum("lqc,qc->lq", own, self.model.chances(tile).min(0)).clip(1e-300)
            log_product[:, start : start + size] = (np.log(least) * graded) @ self.graded[tile].T
        log_mean = log_product / shared.clip(1) - ROUNDING
        mean = np.exp(log_mean)
        term = np.maximum(same, ((shared + 1) * mean).astype(np.int32))
        log_factorial = gammaln(np.arange(1, graded.shape[1] + 2))
        ways = log_factorial[shared] - log_factorial[term] - log_factorial[shared - term]
        floor: Floats = ways + term * log_mean + (shared - term) * np.log(1 - mean)
        return floor


def upper_tails(chances: Floats, misses: Ints) -> Floats:
    """For each row of independent trials, the chance that at most `misses` of them fail.

    The recursion only adds and multiplies positive numbers, so it stays exact to rounding however small the tail.
    """
    by_misses = np.zeros((misses.max(initial=0) + 1, len(chances)))
    by_misses[0] = 1
    for chance in np.ascontiguousarray(chances.T):
        missed = by_misses[:-1] * (1 - chance)
        by_misses *= chance
        by_misses[1:] += missed
    tails: Floats = by_misses.cumsum(0)[misses, np.arange(len(chances))]
    return tails


class OmegaTest(SimilarityTest):
    """Omega: by how many standard deviations a copier matches a source more often than their ability explains.

    Nobody knows who would be the copier, so a pair has the larger of its two omegas and twice that one's tail.
    """

    STATISTIC = "omega"

    def measure(self, a: Ints, b: Ints) -> tuple[Floats, Floats]:
        matches = self.matches(a, b).sum(1)
        both_ways = []
        for copier, source in ((a, b), (b, a)):
            chance = (self.own_chances(copier) * self._given(source)).sum(2)
            both_ways.append(_standardised(matches, chance.sum(1), (chance**2).sum(1)))
        omega = np.maximum(*both_ways)
        return omega, (2 * ndtr(-omega)).clip(max=1)

    def possible(self, left: Ints, right: Ints, threshold: float) -> Bools:
        matches = self.answers.matches(left, right)
        omega = np.maximum(self._one_way(matches, left, right), self._one_way(matches.T, right, left).T)
        return np.asarray(omega > -ndtri(threshold / 2) - ROUNDING)

    def _one_way(self, matches: Ints, copiers: Ints, sources: Ints) -> Floats:
        chances, own = self.rough_chances(copiers), self.categories
        given = (np.arange(len(chances))[:, None, None] == own.category[sources].T) * own.part[sources].T
        mean, squares = products(chances * (1 - SINGLE_ROUNDING), given), products(chances**2, given**2)
        return _standardised(matches.astype(np.float32), mean, squares)

    def _given(self, rows: Ints) -> Floats:
        """Shaped (rows, questions, categories): each answer's part of its own category, and 0 elsewhere."""
        own = self.categories.category[rows, :, None] == np.arange(self.categories.used.shape[1])
        return np.asarray(own * self.categories.part[rows, :, None], float)


def _standardised(matches: Ints, chances: Floats, squares: Floats) -> Floats:
    return np.asarray((matches - chances) / np.sqrt((chances - squares).clip(LEAST_VARIANCE)))


class TrinomialTest(SimilarityTest):
    """M4: the joint rarity of a pair's numbers of matching right answers and of matching wrong ones."""

    STATISTIC = "matching_wrong"

    def __init__(self, matrix: AnswerMatrix) -> None:
        super().__init__(matrix)
        own = self.categories
        self._wrong = self.graded & ~own.right[np.arange(len(own.right)), own.category]
        self._wrong_answers = AnswerDistance(np.where(self._wrong, own.code, GAP), 1)
        self._alike = own.alike * own.right, own.alike * ~own.right

    def measure(self, a: Ints, b: Ints) -> tuple[Floats, Floats]:
        pairs = zip(self.graded[a] & self.graded[b], *self._chances(a, b), *(counts := self._counts(a, b)), strict=True)
        p_values = [m4_tail(if_right[shared], if_wrong[shared], r, w) for shared, if_right, if_wrong, r, w in pairs]
        return counts[1].astype(float), np.array(p_values)

    def _counts(self, a: Ints, b: Ints) -> Ints:
        """(2, pairs): the matching right answers, and the matching wrong ones."""
        matches = self.matches(a, b)
        return np.array([(matches & ~self._wrong[a]).sum(1), (matches & self._wrong[a]).sum(1)])

    def _chances(self, a: Ints, b: Ints) -> Floats:
        """(2, pairs, questions): of each of the two kinds of match."""
        both = self.own_chances(a) * self.own_chances(b)
        return np.array([(both * alike).sum(2) for alike in self._alike])

    def possible(self, left: Ints, right: Ints, threshold: float) -> Bools:
        """By the Mahalanobis distance from the expected counts to the outcomes with at least the pair's."""
        wrong = self._wrong_answers.matches(left, right)
        counts = self.answers.matches(left, right) - wrong, wrong
        chances = self.rough_chances(left), self.rough_chances(right)
        z, deviations, lengths = [], [], []
        for count, alike in zip(counts, self._alike, strict=True):
            # A question's chance of a match is the dot product of two of these vectors, and at most their lengths'.
            own, other = (one * np.sqrt(alike.T[..., None], dtype=np.float32) for one in chances)
            lengths.append([np.sqrt((one**2).sum(0)) for one in (own, other)])
            mean = products(own[alike.T > 0], other[alike.T > 0])
            deviations.append(np.sqrt((mean - products(*(length**2 for length in lengths[-1]))).clip(1e-9)))
            z.append((count.astype(np.float32) - mean) / deviations[-1])
        covariance = -products(*(of_right * of_wrong for of_right, of_wrong in zip(*lengths, strict=True)))
        correlation = (covariance / (deviations[0] * deviations[1])).clip(-0.999, 0)
        at_the_corner = (z[0] > correlation * z[1]) & (z[1] > correlation * z[0])
        corner = (z[0] ** 2 + z[1] ** 2 - 2 * correlation * z[0] * z[1]) / (1 - correlation**2)
        distance = np.where(at_the_corner, corner, np.maximum(*z).clip(0) ** 2)
        return np.asarray(distance > -MARGIN * math.log(threshold))

    def worth_measuring(self, a: Ints, b: Ints, threshold: float) -> Bools:
        """A p-value is at least the chance of the very outcome observed, which is quick to approximate."""
        step = max(CELLS_AT_ONCE // max(self.graded.shape[1], 1), 1)
        parts = ((a[at : at + step], b[at : at + step]) for at in range(0, len(a), step))
        chances = [outcome_chances(self._chances(*part), self._counts(*part)) for part in parts]
        return np.asarray(np.concatenate([np.empty(0), *chances]) < threshold * SADDLEPOINT_ERROR)


def outcome_chances(chances: Floats, counts: Ints) -> Floats:
    """The saddlepoint approximation to the chance of exactly these counts, or 0 where it cannot be trusted.

    Newton's method tilts each question's chances, shaped (2, pairs, questions), until the counts are the expected ones.
    """
    tilt, neither = np.zeros(counts.shape), (1 - chances.sum(0)).clip(0)
    for _ in range(NEWTON_STEPS):
        tilted = chances * np.exp(tilt)[..., None]
        total = neither + tilted.sum(0)
        tilted /= total
        off, variances = counts - tilted.sum(2), (tilted * (1 - tilted)).sum(2)
        covariance = -(tilted[0] * tilted[1]).sum(1)
        determinant = (variances.prod(0) - covariance**2).clip(1e-9)
        exponent = np.log(total).sum(1) - (tilt * counts).sum(0)
        tilt = tilt + ((variances[::-1] * off - covariance * off[::-1]) / determinant).clip(-1, 1)
    trusted = (np.abs(off).max(0) < 0.01) & (determinant > 1)
    return np.where(trusted, np.exp(exponent.clip(max=0)) / (2 * np.pi * np.sqrt(determinant)), 0)


def m4_tail(if_right: Floats, if_wrong: Floats, right: int, wrong: int) -> float:
    """The chance of an outcome whose joint upper tail is no larger than that of the observed counts.

    `if_right` and `if_wrong` are each question's chances of a matching right answer and of a matching wrong one.
    The recursion only adds and multiplies positive numbers, so it stays exact to rounding however small the tail.
    """
    # By matching right answers, then wrong ones. The last column stands for all that are too many to tell apart.
    width = _most_wrong(if_wrong, wrong) + 1
    exactly = np.zeros((len(if_right) + 1, width))
    exactly[0, 0] = 1
    flat = exactly.ravel()  # Its stretches are several times faster to work on than parts of the table.
    for done, (one_right, one_wrong) in enumerate(zip(if_right.tolist(), if_wrong.tolist(), strict=True), 1):
        reached = flat[: (done + 1) * width]
        more_right, more_wrong = reached[:-width] * one_right, reached * one_wrong
        reached *= max(1 - one_right - one_wrong, 0)
        reached[width:] += more_right
        too_many = more_wrong[width - 1 :: width]
        reached[width - 1 :: width] += too_many
        too_many[:] = 0
        reached[1:] += more_wrong[:-1]
    tails = exactly[::-1, ::-1].cumsum(1).cumsum(0)[::-1, ::-1]
    return min(float(exactly[tails <= tails[right, wrong] * TIE].sum()), 1)


def _most_wrong(if_wrong: Floats, observed: int) -> int:
    """A count beyond which outcomes are negligible beside the observed one: each step is at most mean / count."""
    most, odds, mean = observed, 1.0, float(if_wrong.sum())
    while odds > NEGLIGIBLE and most < len(if_wrong):
        most += 1
        odds *= min(2 * mean / most, 1)
    return most
