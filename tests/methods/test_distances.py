import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform

from collusion_edx.analysis.published.distances import AnswerDistance, TimeDistance, closest, mean_distance
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import simulate

from .courses import _, plain_mad, plain_smc, random_course, scan_of

nan = np.nan


def in_table_order(matrices):
    order = np.argsort([int(learner.username) for learner in matrices.learners])
    return matrices.smc[np.ix_(order, order)], matrices.mad[np.ix_(order, order)]


@pytest.mark.parametrize(("questions", "options"), [(40, 4), (600, 2), (40, 5000)])
def test_matrices_equal_scipys_on_complete_data(questions, options):
    answers, times = random_course(0, questions=questions, options=options)
    smc, mad = in_table_order(scan_of(answers, times).matrices())
    assert_allclose(smc, squareform(pdist(answers, "hamming")))
    assert_allclose(mad, squareform(pdist(times, "cityblock")) / times.shape[1])


def test_gappy_pairs_are_compared_on_what_both_did():
    answers = [
        [0, 1, 2, 3, _, _],
        [0, 1, 0, _, _, _],
        [_, _, 2, 3, 1, 1],
        [_, _, _, _, 1, 2],
    ]
    times = [[100, 1000, nan], [130, 1090, nan], [nan, 1600, 5000], [nan, nan, 4000]]
    smc, mad = in_table_order(scan_of(answers, times, min_shared=2).matrices())
    assert_allclose(smc, [[0, 1 / 3, 0, nan], [1 / 3, 0, nan, nan], [0, nan, 0, 1 / 2], [nan, nan, 1 / 2, 0]])
    assert_allclose(mad, [[0, 60, 600, nan], [60, 0, 510, nan], [600, 510, 0, 1000], [nan, nan, 1000, 0]])


def test_matrices_use_final_answers_and_each_exams_last_submission():
    course = simulate(learners=20, retries=True)
    attempts = course.attempts
    order = np.argsort(attempts.time)
    final, last = np.empty(course.choices.shape), np.zeros((20, 5))
    for learner, item, answer, time in zip(
        *(column[order] for column in (attempts.learner, attempts.item, attempts.answer, attempts.time)), strict=True
    ):
        final[learner, item], last[learner, attempts.items[item].exam] = answer, time
    matrices = Scan(attempts, Settings()).matrices()
    rows = [attempts.learners.index(learner) for learner in matrices.learners]
    assert_allclose(matrices.smc, squareform(pdist(final[rows], "hamming")))
    assert_allclose(matrices.mad, squareform(pdist(last[rows], "cityblock")) / 5)


@pytest.mark.parametrize("options", [4, 128, 129, 40_000])
def test_blocks_and_lists_of_pairs_equal_the_plain_distances(options):
    answers, times = random_course(1, options=options, gaps=0.4)
    answers[0, 0] = options - 1
    a, b = np.indices((len(answers),) * 2).reshape(2, -1)
    for measure, plain in (
        (AnswerDistance(answers, 10), plain_smc(answers, 10)),
        (TimeDistance(times), plain_mad(times)),
    ):
        assert np.isnan(plain).any()
        assert_array_equal(measure.block(slice(5, 50), np.arange(30, 90)), plain[5:50, 30:90])
        assert_array_equal(measure.pairs(a, b), plain.ravel())


@pytest.mark.usefixtures("small_blocks")
def test_nearest_neighbours_equal_a_full_sort():
    answers, _times = random_course(2, gaps=0.45)
    plain = np.fmin(plain_smc(answers, 10), np.inf)
    np.fill_diagonal(plain, np.inf)
    others, distances = AnswerDistance(answers, 10).nearest(np.arange(len(answers)), 4)
    assert_array_equal(distances, np.sort(plain)[:, :4])
    found = np.isfinite(distances)
    assert 0 < found.mean() < 1
    assert_array_equal(others[found], np.argsort(plain, kind="stable")[:, :4][found])


def test_a_groups_mean_skips_pairs_that_share_nothing():
    times = TimeDistance(np.array([[0, nan], [10, 100], [nan, 130]]))
    assert mean_distance(times, np.arange(3)) == 20
    assert mean_distance(times, np.array([0, 2])) is None


def test_closest_pairs_break_ties_by_row_and_skip_unknown_distances():
    pairs, distances = np.array([[4, 5], [0, 9], [2, 3], [0, 1]]), np.array([0.2, 0.2, 0.1, nan])
    assert closest(pairs, distances, 2)[0].tolist() == [[2, 3], [0, 9]]
    assert (
        closest(pairs, distances, 3)[0].tolist() == closest(pairs, distances, 9)[0].tolist() == [[2, 3], [0, 9], [4, 5]]
    )


def test_neighbours_that_were_kept_are_those_found_afresh():
    answers, times = random_course(0, gaps=0.4)
    used = scan_of(answers, times).survey
    for seeds, neighbours in (([5, 3], 2), ([3, 9, 5], 2), ([9, 5], 4), ([], 2)):
        fresh = scan_of(answers, times).survey
        wanted = np.array(seeds, np.intp), neighbours, 50
        assert used.around(*wanted).tolist() == fresh.around(*wanted).tolist()
        assert len(used.around(*wanted)) >= len(seeds) + neighbours * bool(seeds)
