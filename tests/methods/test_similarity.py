"""The nominal response model, and the three tests that rest on it, each against a plain computation."""

from itertools import product
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import convolve2d
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax
from scipy.stats import norm

from collusion_edx.analysis.course.matrix import GAP
from collusion_edx.analysis.published.nominal import fit_nominal
from collusion_edx.analysis.published.pair_tests import BinomialTest, OmegaTest, TrinomialTest, m4_tail, outcome_chances
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import simulate

from .courses import named, random_course, scan_of, usernames

TESTS = {"gbt": BinomialTest, "omega": OmegaTest, "m4": TrinomialTest}


def test_the_fit_recovers_known_parameters():
    rng = np.random.default_rng(0)
    ability, right = rng.normal(size=4000), np.tile([True, False, False, False], (30, 1))
    slope, intercept = rng.normal(right * 1.0, 0.4), rng.normal(right * 1.0, 0.6)
    category = (ability[:, None, None] * slope + intercept + rng.gumbel(size=(4000, 30, 4))).argmax(2)
    category[rng.random(category.shape) < 0.2] = GAP
    model = fit_nominal(category, np.ones((30, 4), bool), right)
    # Only the differences within a question are identified.
    for fitted, true in ((model.slope, slope), (model.intercept, intercept)):
        error = fitted - true
        assert np.sqrt(((error - error.mean(1, keepdims=True)) ** 2).mean()) < 0.06
    assert np.corrcoef(model.ability, ability)[0, 1] > 0.9
    assert (
        np.abs(model.chances(np.arange(50)) - softmax(model.ability[:50, None, None] * slope + intercept, 2)).max()
        < 0.08
    )


def enumerated_m4(if_right, if_wrong):
    """By the numbers of matching right and wrong answers."""
    outcomes = np.array(list(product(range(3), repeat=len(if_right))))
    chance = np.array([if_right, if_wrong, 1 - if_right - if_wrong])[outcomes, np.arange(len(if_right))].prod(1)
    right, wrong = (outcomes == 0).sum(1), (outcomes == 1).sum(1)
    tails = {
        counts: chance[(right >= counts[0]) & (wrong >= counts[1])].sum()
        for counts in set(zip(right, wrong, strict=True))
    }
    own = np.array([tails[counts] for counts in zip(right, wrong, strict=True)])
    return {counts: chance[own <= tail].sum() for counts, tail in tails.items()}


@pytest.mark.parametrize("rarity", [1, 1e-5])
def test_m4_equals_the_enumeration_of_all_outcomes(rarity):
    if_right, if_wrong, _ = np.random.default_rng(0).dirichlet([3, 1, 2], 8).T
    for counts, expected in enumerated_m4(if_right, if_wrong * rarity).items():
        assert_allclose(m4_tail(if_right, if_wrong * rarity, *counts), expected, rtol=1e-9)


@pytest.mark.parametrize("options", [4, 30])
def test_a_pair_with_gaps_and_rare_answers_is_scored_on_what_both_answered(options):
    matrix = scan_of(*random_course(0, questions=11, gaps=0.15, options=options, right=0.4)).matrix
    tests = {name: kind(matrix) for name, kind in TESTS.items()}
    own, chances = tests["gbt"].categories, tests["gbt"].model.chances(np.arange(90))
    pairs = (
        (a, b) for a, b in product(range(90), repeat=2) if a < b and 4 < (own.code[[a, b]] != GAP).all(0).sum() < 9
    )
    a, b = max(pairs, key=lambda pair: (tests["gbt"].matches(*pair) & (matrix.right[pair[0]] == 0)).sum())
    shared = np.flatnonzero((own.code[[a, b]] != GAP).all(0))

    def chance_of(learner, question, giver):
        """That this learner gives the giver's answer."""
        return chances[learner, question, own.category[giver, question]] * own.part[giver, question]

    if_match = np.zeros((2, len(shared)))
    for at, question in enumerate(shared):
        for giver in {code: row for row, code in enumerate(own.code[:, question]) if code != GAP}.values():
            if_match[1 - matrix.right[giver, question], at] += chance_of(a, question, giver) * chance_of(
                b, question, giver
            )
    same = own.code[a, shared] == own.code[b, shared]
    wrong = int((same & (matrix.right[a, shared] == 0)).sum())
    assert wrong

    by_matches = [1.0]
    for chance in if_match.sum(0):
        by_matches = np.convolve(by_matches, [1 - chance, chance])
    omegas = []
    for copier, source in ((a, b), (b, a)):
        each = np.array([chance_of(copier, question, source) for question in shared])
        omegas.append((same.sum() - each.sum()) / np.sqrt((each * (1 - each)).sum()))
    expected = {
        "gbt": (same.sum(), by_matches[same.sum() :].sum()),
        "omega": (max(omegas), 2 * norm.sf(max(omegas))),
        "m4": (wrong, enumerated_m4(*if_match)[same.sum() - wrong, wrong]),
    }
    for name, test in tests.items():
        assert_allclose(np.ravel(test.measure(np.array([a]), np.array([b]))), expected[name], rtol=1e-5)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("name", TESTS)
@pytest.mark.parametrize("shape", [{}, {"gaps": 0.3}, {"right": 0.9}, {"options": 500, "right": 0.4}], ids=str)
def test_screening_loses_no_pair(name, shape):
    scan = scan_of(*random_course(1, learners=50, questions=32, **shape), gbt_on_options=True, gbt_alpha=0.5)
    test, rows = TESTS[name](scan.matrix), np.arange(50)
    a, b = np.triu_indices(50, 1)
    _, p_values = test.measure_many(a, b)
    for threshold in (1e-2, 1e-4, 1e-7):
        assert test.possible(rows, rows, threshold)[a, b][p_values < threshold].all()

    linked = np.zeros((50, 50), bool)
    linked[a, b] = p_values < 0.5 / len(a)
    _, part = connected_components(linked, directed=False)
    names = np.array([learner.username for learner in scan.learners])
    expected = named(*(names[part == label] for label in np.flatnonzero(np.bincount(part) > 1)))
    assert expected
    assert usernames(scan.method(name).groups) == expected


@pytest.mark.parametrize("kind", TESTS.values())
def test_screening_leaves_few_pairs(kind):
    test = kind(Scan(simulate(learners=500).attempts, Settings()).matrix)
    assert sum(len(a) for _, a, _ in test.candidates(0.05 / comb(500, 2))) < 0.02 * comb(500, 2)


@pytest.mark.parametrize("name", ["gbt", "m4"])
def test_the_exact_tests_hold_their_level_among_strangers(name):
    test = TESTS[name](Scan(simulate(learners=200, groups=[]).attempts, Settings()).matrix)
    a, b = np.random.default_rng(0).choice(np.transpose(np.triu_indices(200, 1)), 400, replace=False).T
    _, p_values = test.measure_many(a, b)
    assert all(level / 4 < (p_values < level).mean() < level for level in (0.2, 0.5))  # Discrete tests are cautious.


def test_the_chance_of_an_outcome_is_approximated_closely_or_not_at_all():
    if_right, if_wrong, _ = np.random.default_rng(0).dirichlet([4, 1, 4], 40).T
    exactly = np.ones((1, 1))
    for right, wrong in zip(if_right, if_wrong, strict=True):
        exactly = convolve2d(exactly, [[1 - right - wrong, wrong], [right, 0]])
    counts = np.array(np.nonzero(exactly > 1e-14))
    chances = np.array([if_right, if_wrong])[:, None].repeat(counts.shape[1], 1)
    ratios = outcome_chances(chances, counts) / exactly[tuple(counts)]
    assert np.count_nonzero(ratios) > len(ratios) / 2
    assert ratios.max() < 1.3
