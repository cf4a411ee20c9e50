import numpy as np
import pytest
from sklearn.cluster import spectral_clustering

from collusion_edx.analysis.published import spectral
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import Plant, simulate

from .courses import named, scan_of, usernames

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["spectral", "gbt", "ddclone"])
def test_pengs_methods_keep_planted_groups_whole(method, seed):
    course = simulate(learners=150, groups=[Plant(2), Plant(3)] * 3, seed=seed)
    groups = usernames(Scan(course.attempts, Settings()).method(method).groups)
    kept = [any(planted <= group and len(group - planted) <= 3 for group in groups) for planted in course.truth]
    assert sum(kept) >= 5


def test_clusters_scale_with_the_class_and_come_tightest_first():
    result = Scan(simulate(learners=80).attempts, Settings()).method("spectral")
    similarities = [group.similarity for group in result.groups]
    assert result.statistics == {"clusters": 20, "neighbours": 3, "clustered": 80}
    assert similarities == sorted(similarities, reverse=True)
    assert min(len(group.members) for group in result.groups) >= 2


@pytest.mark.parametrize("size", [4, 20])
@pytest.mark.parametrize("seed", range(3))
def test_a_chosen_number_of_clusters_recovers_separate_families(size, seed):
    rng = np.random.default_rng(seed)
    answers = rng.integers(4, size=(3, 60)).repeat(size, axis=0)
    np.copyto(answers, rng.integers(4, size=answers.shape), where=rng.random(answers.shape) < 0.2)
    groups = scan_of(answers, clusters=3, seed=seed).method("spectral").groups
    assert usernames(groups) == named(*np.arange(3 * size).reshape(3, size))


@pytest.mark.parametrize(("learners", "questions"), [(30, 2), (120, 15)])
def test_small_clusters_are_those_of_scikit_learn(learners, questions):
    scan = Scan(simulate(learners=learners, questions=questions, groups=[Plant(3)]).attempts, Settings())
    graph = spectral.neighbour_graph(scan.survey.answers, 3)
    connected = graph + spectral.FAINT * (np.eye(learners, k=1) + np.eye(learners, k=-1))
    theirs = spectral_clustering(connected, n_clusters=learners // 4, eigen_solver="lobpcg", assign_labels="cluster_qr")
    ours = spectral.cluster(graph, learners // 4, seed=0)
    np.testing.assert_array_equal(ours[:, None] == ours, theirs[:, None] == theirs)


def test_a_large_class_is_clustered_around_its_closest_pairs():
    course = simulate(learners=1200, questions=24, groups=[Plant(2), Plant(3)])
    result = Scan(course.attempts, Settings()).method("spectral")
    assert result.statistics["clustered"] <= 1000
    assert all(any(planted <= group for group in usernames(result.groups)) for planted in course.truth)


def test_more_clusters_or_neighbours_than_learners_is_no_error():
    attempts = simulate(learners=8).attempts
    assert Scan(attempts, Settings(clusters=99)).method("spectral").groups == ()
    assert Scan(attempts, Settings(neighbours=99)).method("spectral").statistics["clustered"] == 8
