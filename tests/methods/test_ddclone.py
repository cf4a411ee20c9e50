from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy.special import beta, comb

from collusion_edx.analysis.published import ddclone
from collusion_edx.analysis.published.ddclone import LinkTables, maximise_pear, r_hat, sample
from collusion_edx.errors import InputError

from .courses import named, scan_of, usernames


def partition(labels):
    labels = list(labels)
    return tuple(map(labels.index, labels))


def enumerated_posterior(prior, matches, misses):
    size = len(prior)
    learners, posterior = np.arange(size), Counter()
    for sources in product(*map(np.flatnonzero, prior)):
        labels = learners.copy()
        for learner, source in enumerate(sources):
            labels[labels == labels[learner]] = labels[source]
        hit, missed = matches[learners, sources], misses[learners, sources]
        weight = (prior[learners, sources] * comb(hit + missed, hit) * (hit + missed + 1)).prod()
        posterior[partition(labels)] += (
            weight * beta(1 + np.bincount(labels, hit), 1 + np.bincount(labels, missed)).prod()
        )
    return {state: weight / posterior.total() for state, weight in posterior.items()}


@pytest.mark.parametrize(("size", "cut_off", "alpha"), [(5, 0, 4), (6, 0.65, 2.5)])
def test_the_samplers_frequencies_match_the_enumerated_posterior(size, cut_off, alpha):
    rng = np.random.default_rng(size)
    right, answered = rng.random((size, 14)) < 0.75, rng.random((size, 14)) < 0.9
    both = answered[:, None] & answered
    matches, misses = (both & (right[:, None] == right)).sum(2), (both & (right[:, None] != right)).sum(2)
    prior = np.exp(-misses / both.sum(2))
    np.fill_diagonal(prior, alpha)
    np.fill_diagonal(matches, 0)
    log_prior = np.where((prior >= cut_off) | np.eye(size, dtype=bool), np.log(prior), -np.inf)
    assert np.isinf(log_prior).any() == bool(cut_off)

    # Copies of one problem give more draws in the same time.
    posterior = sample(LinkTables(*(np.tile(table, (60, 1, 1)) for table in (log_prior, matches, misses))), rng)
    drawn = Counter(map(partition, posterior.labels.reshape(-1, size).tolist()))
    exact = enumerated_posterior(np.exp(log_prior), matches, misses)
    assert max(exact.values()) < 0.5
    assert drawn.keys() <= exact.keys()
    assert max(abs(drawn[state] / drawn.total() - chance) for state, chance in exact.items()) < 0.008
    together = sum(chance * np.equal.outer(state, state) for state, chance in exact.items())
    assert np.abs(posterior.similarity().mean(0) - together).max() < 0.015
    assert posterior.r_hat < 1.1


def test_r_hat_tells_chains_that_agree_from_chains_that_are_apart_or_drifting():
    draws = np.random.default_rng(0).normal(size=(400, 4))
    assert r_hat(draws) < 1.01
    assert r_hat(draws + np.array([0, 0, 0, 2])) > 1.1
    assert r_hat(draws + np.linspace(0, 4, 400)[:, None]) > 1.1
    assert r_hat(np.ones((400, 4))) == 1
    assert 1.1 < r_hat(np.tile([0.0, 0, 0, 1], (400, 1))) < np.inf
    # Halves [0, 2] and [4, 6]: within 2, between 8.
    assert r_hat(np.array([[0.0], [2], [4], [6]])) == pytest.approx(np.sqrt((2 / 2 + 8) / 2))


@pytest.mark.parametrize("seed", range(8))
def test_the_partition_has_the_highest_pear_of_all(seed):
    draws = np.random.default_rng(seed).integers(3, size=(8, 6))
    together, upper = (draws[:, None] == draws[:, :, None]).mean(0), np.triu_indices(6, 1)

    def pear(labels):
        joined, chances = np.equal.outer(labels, labels)[upper], together[upper]
        by_chance = joined.sum() * chances.sum() / 15
        return (joined @ chances - by_chance) / ((joined.sum() + chances.sum()) / 2 - by_chance)

    best = max(map(pear, product(*(range(learner + 1) for learner in range(6)))))
    assert pear(maximise_pear(together, 15)) == pytest.approx(best)


def test_learners_who_are_never_or_always_together_stay_so():
    assert len(set(maximise_pear(np.eye(3), 3))) == 3
    assert len(set(maximise_pear(np.ones((3, 3)), 3))) == 1


def two_pairs():
    """Learners 0 and 1 differ on 2 of 60 questions, and learners 2 and 3 on 9."""
    answers = np.random.default_rng(0).integers(2, size=(12, 60))
    answers[1], answers[3] = answers[0] ^ (np.arange(60) < 2), answers[2] ^ (np.arange(60) < 9)
    return answers


@pytest.mark.parametrize(
    ("settings", "groups"),
    [
        ({}, [[0, 1]]),
        ({"ddclone_cutoff": 0.85}, [[0, 1], [2, 3]]),
        ({"ddclone_decay": 1.5}, [[0, 1], [2, 3]]),
        ({"ddclone_decay": 0.1}, []),
    ],
)
def test_the_decay_and_cut_off_decide_who_can_be_linked(settings, groups):
    result = scan_of(two_pairs(), **settings).method("ddclone")
    assert usernames(result.groups) == named(*groups)
    assert result.statistics["converged"]


def test_chains_that_did_not_converge_are_reported(monkeypatch):
    monkeypatch.setattr(ddclone, "FIRST_SWEEPS", 8)
    monkeypatch.setattr(ddclone, "MOST_SWEEPS", 16)
    # So few sweeps cannot bring the chains of all thirty pairs to agree.
    answers = np.random.default_rng(0).integers(2, size=(30, 60)).repeat(2, axis=0)
    statistics = scan_of(answers, ddclone_alpha=20).method("ddclone").statistics
    assert (statistics["converged"], statistics["sweeps"]) == (False, 16)
    assert statistics["r_hat"] > 1.1


@pytest.mark.parametrize(("learners", "limit"), [(301, "300 learners who are connected"), (2001, "2,000 learners")])
def test_a_course_past_the_limits_is_refused(learners, limit):
    with pytest.raises(InputError, match=f"at most {limit}.*has {learners:,}"):
        scan_of(np.zeros((learners, 10), int)).method("ddclone")
