import numpy as np
import pytest
from scipy.stats import fisher_exact

from collusion_edx.analysis.detectors.patterns.quick_and_right import LONGEST_PAUSE, _association, _seconds
from collusion_edx.report.patterns import pattern_words

from .courses import cohort, graded_of, patterns_of


def test_a_leaked_key_is_found_with_its_exams_and_true_figures():
    course = cohort()
    planted = course.leak(range(15), [2, 3])
    ((members, pattern),) = patterns_of(course)
    assert members == planted
    right, leaked = course.answers == 0, course.exam_of >= 2
    assert pattern.share_right == pytest.approx(right[:15, leaked].mean())
    assert pattern.others_share_right == pytest.approx(right[15:, leaked].mean())
    assert pattern.share_right_elsewhere == pytest.approx(right[:15, ~leaked].mean())
    steps = np.delete(course.seconds, np.arange(0, 60, 15), 1)[:, 28:]
    assert pattern.seconds == pytest.approx(np.median(steps[:15].mean(1)))
    assert pattern.usual_seconds == pytest.approx(np.median(steps[15:].mean(1)), rel=0.05)
    assert pattern_words(pattern).startswith(
        "15 learners got nearly every answer right in Exam 2 and Exam 3, and took only "
    )


def test_a_key_to_every_exam_claims_nothing_about_other_work():
    course = cohort()
    planted = course.leak(range(12), range(4))
    ((members, pattern),) = patterns_of(course)
    assert members == planted
    assert "other exams" not in pattern_words(pattern)


def test_most_of_the_class_may_have_the_key():
    course = cohort()
    planted = course.leak(range(80), [1])
    ((members, _),) = patterns_of(course)
    assert members <= planted
    assert len(members) >= 76


@pytest.mark.parametrize("ease", [1, 3])
@pytest.mark.parametrize("exams", [[1, 2], [0, 1, 2, 3]])
def test_pressing_the_buttons_in_a_row_is_no_pattern(ease, exams):
    for seed in range(3):
        course = cohort(seed, ease=ease)
        course.hurry(range(40), exams)
        assert patterns_of(course) == []


def test_the_strongest_may_be_quick_in_one_exam():
    course = cohort(learners=400, ease=1.5)
    course.hurry(np.argsort((course.answers[:, 15:] > 0).sum(1))[:50], [0])
    assert patterns_of(course) == []


def test_the_always_quick_join_only_by_their_scores():
    course = cohort(ease=0.5)
    course.hurry(range(10, 50), range(4))
    planted = course.leak(range(16), [2, 3])
    ((members, _),) = patterns_of(course)
    assert members <= planted
    assert len(members) >= 14


def test_a_team_with_the_key_counts_as_one():
    course = cohort()
    course.leak(range(10), [2, 3])
    assert patterns_of(course, known=[range(10)]) == []


def test_a_sittings_length_leaves_out_breaks_in_whatever_order_it_was_answered():
    attempts = cohort(learners=10).attempts()
    rng = np.random.default_rng(0)
    attempts.time[:] = np.where(rng.random(600) < 0.02, np.nan, 1.77e9 + rng.uniform(0, 6000, 600))
    graded = graded_of(attempts)
    times = np.split(graded.cells.time, graded.sittings.starts[1:-1])
    plain = [np.diff(np.sort(own)).clip(max=LONGEST_PAUSE).sum() for own in times]
    np.testing.assert_allclose(_seconds(graded), plain, atol=1e-3)


def test_one_band_gives_fishers_test():
    quick, right = np.random.default_rng(0).random((2, 40)) < [[0.6], [0.7]]
    table = [[np.sum((quick == a) & (right == b)) for b in (True, False)] for a in (True, False)]
    expected = fisher_exact(table, alternative="greater")
    assert _association([(quick, right)]) == pytest.approx((expected.pvalue, expected.statistic))
