import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse.csgraph import connected_components

from collusion_edx.analysis.course.layout import build_matrix
from collusion_edx.analysis.course.matrix import GAP
from collusion_edx.analysis.published.distances import AnswerDistance, TimeDistance
from collusion_edx.analysis.published.fixed_rule import CLOSEST_PAIRS, CountBound, Rule, answers_bound, times_bound
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import simulate

from .courses import attempts_of, named, plain_mad, plain_smc, random_course, scan_of, usernames

COURSES = {
    "ordinary": {},
    "easy": {"right": 0.95},
    "deadline rush": {"right": 0.93, "seconds": 400},
    "self-paced": {"seconds": 10**7},
    "a few gaps": {"gaps": 0.03, "right": 0.85},
    "item banks": {"gaps": 0.4, "right": 0.85},
    "typed answers": {"options": 3000, "right": 0.3},
    "thirty exams": {"exams": 30, "questions": 90, "gaps": 0.2, "seconds": 1300},
    "one exam": {"exams": 1, "seconds": 10**5},
}


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("shape", COURSES.values(), ids=COURSES)
@pytest.mark.parametrize(("seed", "max_distance", "max_minutes"), [(1, 0.1, 5), (3, 0.1, 5), (7, 0.6, 1)])
@pytest.mark.parametrize("counting_cost", [0, 10**9], ids=["counted", "bounded"])
def test_the_pass_in_blocks_equals_the_plain_rule(shape, seed, max_distance, max_minutes, counting_cost, monkeypatch):
    monkeypatch.setattr("collusion_edx.analysis.published.fixed_rule.COUNTING_COST", counting_cost)
    monkeypatch.setattr("collusion_edx.analysis.published.fixed_rule.SORTED_NEIGHBOURS", 1)
    settings = Settings(max_distance=max_distance, max_minutes=max_minutes)
    matrix = build_matrix(attempts_of(*random_course(seed, learners=150, **shape)), settings)
    matched = Rule(matrix, settings).matched(lambda done: None)

    eligible = (~np.isnan(matrix.submitted_at)).sum(1) > len(matrix.exams) / 2
    compared = np.outer(eligible, eligible) & ~np.eye(len(eligible), dtype=bool)
    smc = plain_smc(matrix.final, settings.min_shared)
    by_answers = compared & (smc < max_distance)
    by_time = compared & (plain_mad(matrix.submitted_at) < 60 * max_minutes)
    _, part = connected_components(by_answers & by_time)
    groups = [np.flatnonzero(part == label).tolist() for label in np.flatnonzero(np.bincount(part) > 1)]
    pairs = sorted(np.argwhere(np.triu(by_answers)).tolist(), key=lambda pair: smc[*pair])

    assert pairs
    assert_array_equal(matched.eligible, np.flatnonzero(eligible))
    assert_array_equal(matched.by_answers, np.flatnonzero(by_answers.any(1)))
    assert_array_equal(matched.by_time, np.flatnonzero(by_time.any(1)))
    assert [group.tolist() for group in matched.groups] == sorted(groups)
    assert matched.closest.tolist() == pairs[:CLOSEST_PAIRS]


@pytest.mark.parametrize("shape", COURSES.values(), ids=COURSES)
def test_bounds_pass_a_pair_whose_distance_is_barely_below_the_limit(shape, monkeypatch):
    monkeypatch.setattr("collusion_edx.analysis.published.fixed_rule.COUNTING_COST", 10**9)
    answers, times = random_course(0, **shape)
    everyone = slice(None)
    for measure, screen in ((AnswerDistance(answers, 1), answers_bound), (TimeDistance(times), times_bound)):
        distances = measure.block(everyone, everyone)
        for limit in np.nanquantile(distances[distances > 0], [0, 0.001, 0.01, 0.5, 1], method="lower"):
            assert screen(measure, np.nextafter(limit, np.inf)).passing(everyone, everyone)[distances <= limit].all()


@pytest.mark.parametrize("gaps", [0, 0.05])
@pytest.mark.parametrize("limit", [0.05, 0.1, 0.25])
def test_counts_rule_out_many_pairs_and_none_below_the_limit(gaps, limit):
    rng = np.random.default_rng(0)
    # Everyone fails the hardest questions first, so that the counts alone nearly give the distance.
    answers = (np.arange(40) >= rng.integers(20, 41, (60, 1))).astype(int)
    answers[rng.random(answers.shape) < gaps] = GAP
    matrix = build_matrix(attempts_of(answers), Settings())
    counts = CountBound(matrix, np.arange(60), limit)
    ruled_out = np.array([[counts.rules_out(slice(a, a + 1), slice(b, b + 1)) for b in range(60)] for a in range(60)])
    assert (plain_smc(matrix.final[counts.order], 1)[ruled_out] >= limit).all()
    assert np.triu(ruled_out).any()


def test_the_screen_rules_out_nearly_all_pairs_with_a_fraction_of_the_columns():
    answers = AnswerDistance(simulate(learners=600, questions=30).choices, 10)
    screen = answers_bound(answers, 0.1)
    assert np.triu(screen.passing(slice(None), slice(None)), 1).mean() < 0.005
    assert len(screen.weights) < 150


def test_a_class_in_which_every_pair_matches_is_one_group():
    matrix = build_matrix(attempts_of(np.zeros((1500, 12), int), np.arange(1500)[:, None] % 7), Settings())
    assert [len(group) for group in Rule(matrix, Settings()).matched(lambda done: None).groups] == [1500]


def strangers(learners, exams=1):
    """Thirty questions on which nobody agrees, and submissions an hour apart."""
    rows = np.arange(learners)[:, None]
    return np.tile(rows, 30), np.tile(3600.0 * rows, exams)


def test_a_group_needs_both_conditions_in_the_same_pair():
    answers, times = strangers(6)
    answers[[1, 3, 5]] = answers[[0, 2, 4]]
    times[[2, 3, 5]] = times[[0, 1, 4]] + 30
    result = scan_of(answers, times).method("intersection")
    assert result.statistics == {"eligible": 6, "by_answers": 6, "by_time": 6, "in_both_sets": 6, "timed": True}
    assert usernames(result.groups) == named([4, 5])


@pytest.mark.parametrize(
    ("different", "seconds", "settings", "groups"),
    [
        (2, 299, {}, 1),
        (3, 299, {}, 0),
        (2, 300, {}, 0),
        (3, 300, {"max_distance": 0.11, "max_minutes": 5.1}, 1),
        (0, 0, {"min_shared": 31}, 0),
    ],
)
def test_thresholds_are_strict_and_adjustable(different, seconds, settings, groups):
    answers, times = strangers(3)
    answers[1, different:], times[1] = answers[0, different:], seconds
    assert len(scan_of(answers, times, **settings).method("intersection").groups) == groups


def test_only_learners_who_sat_more_than_half_of_the_exams_held_count():
    answers, times = strangers(5, exams=6)
    answers[:], times[:] = 1, np.arange(5)[:, None]
    answers[:, 20:] = GAP  # Four exams have been held.
    answers[2, :5] = answers[3:, :10] = GAP
    result = scan_of(answers, times).method("intersection")
    assert result.statistics["eligible"] == 3
    assert usernames(result.groups) == named([0, 1, 2])


def test_without_times_the_rule_counts_answers_and_finds_no_group():
    answers, _ = strangers(3)
    answers[1] = answers[0]
    result = scan_of(answers).method("intersection")
    assert result.statistics == {"eligible": 3, "by_answers": 2, "by_time": 0, "in_both_sets": 0, "timed": False}
    assert result.groups == ()
