"""M4: the joint rarity of a pair's numbers of matching right answers and of matching wrong ones.

References
----------
Maynes (2014). Detection of non-independent test taking by similarity analysis. In Kingston and Clark, eds.,
Test fraud: Statistical detection and methodology.
"""

from __future__ import annotations

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.matrix import GAP, AnswerMatrix
from collusion_edx.analysis.distances import AnswerDistance

from . import Clustering, Scanned
from .pair_tests import SimilarityTest, link_pairs, products

# A sum of trials that lies z standard deviations above its mean has a tail of about exp(-z²/2), and of exp(-z²) at
# the least, where matches are nearly certain. Pairs are measured from this share of the z² that the least would need.
MARGIN = 0.8
TIE = 1 + 1e-9
NEGLIGIBLE = 1e-15  # A p-value that is smaller still is right to within a small factor.


def run(scan: Scanned) -> Clustering:
    return link_pairs(scan, TrinomialTest(scan.matrix))


class TrinomialTest(SimilarityTest):
    """The statistic is the number of matching wrong answers."""

    STATISTIC = "matching_wrong"

    def __init__(self, matrix: AnswerMatrix) -> None:
        super().__init__(matrix)
        own = self.categories
        self._wrong = self.graded & ~own.right[np.arange(len(own.right)), own.category]
        self._wrong_answers = AnswerDistance(np.where(self._wrong, own.code, GAP), 1)
        self._alike = own.alike * own.right, own.alike * ~own.right

    def measure(self, a: Ints, b: Ints) -> tuple[Floats, Floats]:
        matches, both = self.matches(a, b), self.own_chances(a) * self.own_chances(b)
        wrong = (matches & self._wrong[a]).sum(1)
        chances = ((both * alike).sum(2) for alike in self._alike)
        pairs = zip(self.graded[a] & self.graded[b], *chances, matches.sum(1) - wrong, wrong, strict=True)
        p_values = [m4_tail(if_right[shared], if_wrong[shared], r, w) for shared, if_right, if_wrong, r, w in pairs]
        return wrong.astype(float), np.array(p_values)

    def possible(self, left: Ints, right: Ints, threshold: float) -> Bools:
        """By the Mahalanobis distance from the expected counts to the outcomes with at least the pair's."""
        own, other = self.own_chances(left), self.own_chances(right)
        wrong = self._wrong_answers.counts(left, right)[0]
        counts = self.answers.counts(left, right)[0] - wrong, wrong
        z, spreads = [], []
        for count, alike in zip(counts, self._alike, strict=True):
            mean = products(own * alike, other)
            spreads.append(np.sqrt((mean - _products_of_sums(own, other, alike, alike)).clip(1e-9)))
            z.append((count - mean) / spreads[-1])
        correlation = (-_products_of_sums(own, other, *self._alike) / (spreads[0] * spreads[1])).clip(-0.999, 0)
        at_the_corner = (z[0] > correlation * z[1]) & (z[1] > correlation * z[0])
        corner = (z[0] ** 2 + z[1] ** 2 - 2 * correlation * z[0] * z[1]) / (1 - correlation**2)
        distance = np.where(at_the_corner, corner, np.maximum(*z).clip(0) ** 2)
        return np.asarray(distance > -MARGIN * np.log(threshold))


def _products_of_sums(own: Floats, other: Floats, first: Floats, second: Floats) -> Floats:
    """For all pairs, the sum over questions of two chances of a match, multiplied. Each is a sum over categories."""
    weights = first[:, :, None] * second[:, None, :]
    weights = np.triu(weights) + np.triu(weights.transpose(0, 2, 1), 1)  # Two categories' order does not matter.
    question, i, j = np.nonzero(weights)
    ends = question * first.shape[1] + np.array([i, j])
    left, right = (chances.reshape(len(chances), -1).take(ends, axis=1).prod(1) for chances in (own, other))
    return products(np.asarray(left * weights[question, i, j]), right)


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
