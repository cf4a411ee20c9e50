"""Who is likely to be right where: every estimate of the learners' ability and the questions' difficulty.

`fit_irt` is the two-parameter logistic model, fitted by marginal EM with priors. `rough_odds` is a closed form from
the totals alone, for searches that must refit dozens of times.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit

from collusion_edx.analysis.arrays import Floats, Ints

# Chosen. They set the precision of the fit.
NODES = np.linspace(-4.5, 4.5, 37)  # The abilities over which the fit sums.
ROUNDS = 25
# The priors, chosen on trials: wide enough that a wrong key gives a negative slope, tight enough for a class of ten.
SLOPE_SD, INTERCEPT_SD = 0.4, 1.5
# Imagined average answers, which steady `rough_odds` for a question or a learner with few real ones. Chosen on trials.
QUESTION_PRIOR, LEARNER_PRIOR = 2, 8


@dataclass(frozen=True)
class Irt:
    ability: Floats  # Posterior means, against a standard normal class.
    slope: Floats
    intercept: Floats


def logistic(logits: Floats) -> Floats:
    chance = logits.clip(-30, 30)  # In place from here, as there may be millions.
    np.exp(np.negative(chance, out=chance), out=chance)
    chance += 1
    return np.asarray(np.reciprocal(chance, out=chance))


def fit_irt(right: csr_array, answered: csr_array, start: Irt | None = None, rounds: int = ROUNDS) -> Irt:
    """Both tables are (learners, questions), of ones and zeros. The fit goes on from the questions of `start`."""
    learners, questions = right.shape
    if not learners * questions:
        return Irt(np.zeros(learners), np.ones(questions), np.zeros(questions))
    score = right @ np.ones(questions, np.float32)
    hits, tries = (np.ones(learners, np.float32) @ table for table in (right, answered))
    # A full table is multiplied ten times faster as an array, and is no larger so.
    table = answered.toarray() if 2 * answered.nnz > learners * questions else answered
    slope, intercept = np.full(questions, 0.8), np.log((hits + 1.0) / (tries - hits + 1))
    if start is not None:
        slope, intercept = start.slope, start.intercept
    for _ in range(rounds):
        posterior = _posterior(score, table, slope, intercept)
        ability_of_hits = (posterior @ NODES.astype(np.float32)) @ right
        change = _newton_step(hits, ability_of_hits, (table.T @ posterior).astype(float), slope, intercept)
        slope, intercept = slope + change[0], intercept + change[1]
        if np.abs(change).max() < 0.01:
            break
    return Irt(_posterior(score, table, slope, intercept) @ NODES, slope, intercept)


def rough_odds(answered: csr_array, own_errors: Ints, answers: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """Each learner's weakness and each question's difficulty. Their product is the odds of an error.

    `answered` is (learners, questions). `own_errors` counts by learner, and `answers` and `errors` by question.
    """
    usual = (errors.sum() + 1) / (answers.sum() + 2)
    rate = (errors + QUESTION_PRIOR * usual) / (answers + QUESTION_PRIOR)
    count = np.diff(answered.indptr) + LEARNER_PRIOR
    expected = answered @ rate.astype(np.float32) + LEARNER_PRIOR * usual
    own = own_errors + expected * LEARNER_PRIOR / count
    # Where questions differ in difficulty, a score moves less than the odds on each question do.
    stretch = usual * (1 - usual) / np.average(rate * (1 - rate), weights=answers + 1)
    return np.exp(min(stretch, 2) * (logit(own / count) - logit(expected / count))), rate / (1 - rate)


def _posterior(score: Floats, answered: Floats | csr_array, slope: Floats, intercept: Floats) -> Floats:
    """Every question weighs the same here. With free slopes, a large ring's sheet would come to mean ability."""
    steps = slope.mean() * NODES
    log_posterior: Floats = np.outer(score, steps.astype(np.float32)) - (NODES**2 / 2).astype(np.float32)
    log_posterior -= answered @ np.logaddexp(0, steps + intercept[:, None]).astype(np.float32)
    # The floor keeps denormal numbers, which are slow, out of the next product.
    posterior = np.exp((log_posterior - log_posterior.max(1, keepdims=True)).clip(-30))
    return np.asarray(posterior / posterior.sum(1, keepdims=True))


def _newton_step(hits: Floats, ability_of_hits: Floats, tries: Floats, slope: Floats, intercept: Floats) -> Floats:
    """One step for every question, whose priors centre on the course's own means."""
    chance = logistic(np.outer(slope, NODES) + intercept[:, None])
    expected, information = tries * chance, tries * chance * (1 - chance)
    usual_slope = (slope.sum() + 1) / (len(slope) + 1)
    by_slope = ability_of_hits - expected @ NODES - (slope - usual_slope) / SLOPE_SD**2
    by_intercept = hits - expected.sum(1) - (intercept - intercept.mean()) / INTERCEPT_SD**2
    ss = information @ NODES**2 + SLOPE_SD**-2
    ii = information.sum(1) + INTERCEPT_SD**-2
    si = information @ NODES
    step = np.array([ii * by_slope - si * by_intercept, ss * by_intercept - si * by_slope]) / (ss * ii - si**2)
    return np.asarray(step.clip(-1, 1))
