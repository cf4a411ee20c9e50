from fractions import Fraction
from itertools import product
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose

from collusion_edx.analysis.published.pair_tests import BinomialTest, upper_tails
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import Plant, simulate

from .courses import random_course, scan_of


def test_tails_equal_the_enumeration_of_all_outcomes():
    chances = np.random.default_rng(0).random(12)
    outcomes = np.array(list(product([False, True], repeat=12)))
    exactly = np.bincount((~outcomes).sum(1), np.where(outcomes, chances, 1 - chances).prod(1))
    assert_allclose(upper_tails(np.tile(chances, (13, 1)), np.arange(13)), exactly.cumsum(), rtol=1e-12)


@pytest.mark.parametrize("misses", [0, 3, 40, 120])
def test_tails_are_exact_far_out(misses):
    def binomial(count, chance):
        return comb(150, count) * chance ** (150 - count) * (1 - chance) ** count

    exact = sum(
        binomial(a, Fraction(1, 8)) * binomial(b, Fraction(3, 4))
        for a in range(misses + 1)
        for b in range(misses + 1 - a)
    )
    tail = upper_tails(np.tile([1 / 8, 3 / 4], (1, 150)), np.array([misses]))
    assert_allclose(tail, float(exact), rtol=1e-11)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("on_options", [False, True])
@pytest.mark.parametrize("shape", [{}, {"gaps": 0.3}, {"right": 0.9}, {"options": 500, "right": 0.4}], ids=str)
def test_the_bound_is_below_every_tail(shape, on_options):
    test = BinomialTest(scan_of(*random_course(1, questions=100, **shape)).matrix, on_options=on_options)
    _, tails = test.measure_many(*np.indices((90, 90)).reshape(2, -1))
    assert (test.log_tail_floor(np.arange(90), np.arange(90)).ravel() <= np.log(tails) + 1e-9).all()


def test_the_threshold_is_bonferronis_and_the_strongest_group_comes_first():
    course = simulate(learners=60, questions=40, groups=[Plant(2, share=0.75), Plant(2, share=1)])
    result = Scan(course.attempts, Settings(gbt_alpha=0.01)).method("gbt")
    assert result.statistics == {"pairs": 1770, "threshold": 0.01 / 1770, "on_options": False}
    assert [set(group.members) for group in result.groups] == [set(group) for group in course.groups[::-1]]
