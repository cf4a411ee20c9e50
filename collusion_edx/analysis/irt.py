"""The two-parameter logistic model of being right, fitted by marginal EM with priors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .arrays import Bools, Floats, Ints

NODES = np.linspace(-4.5, 4.5, 37)
ROUNDS = 25
# Wide enough for an item with a wrong key to get a negative slope, tight enough for a class of ten.
SLOPE_SPREAD = 0.4
INTERCEPT_SPREAD = 1.5


@dataclass(frozen=True)
class Irt:
    ability: Floats  # Posterior means, against a standard normal class.
    slope: Floats
    intercept: Floats

    def logits(self) -> Floats:
        """Each learner's log odds of being right on each question."""
        ability, slope, intercept = (v.astype(np.float32) for v in (self.ability, self.slope, self.intercept))
        return np.asarray(np.outer(ability, slope) + intercept)


def logistic(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logits.clip(-30, 30))))


def fit_irt(right: Ints, *, fit_on: Bools | None = None) -> Irt:
    """`right` is learners by questions: 1, 0, or negative for unknown. Only those in `fit_on` shape the questions."""
    learners, questions = right.shape
    if not right.size:
        return Irt(np.zeros(learners), np.ones(questions), np.zeros(questions))
    outcomes = np.hstack([right == 1, right == 0]).astype(np.float32)
    counted = np.ones(learners, np.float32) if fit_on is None else fit_on.astype(np.float32)
    hits, misses = np.split((counted @ outcomes).astype(float), 2)
    slope, intercept = np.full(questions, 0.8), np.log((hits + 1) / (misses + 1))
    for _ in range(ROUNDS):
        posterior = _posterior(outcomes, slope, intercept)
        hits, misses = np.split((outcomes.T @ (posterior * counted[:, None])).astype(float), 2)
        change = _newton_step(hits, hits + misses, slope, intercept)
        slope, intercept = slope + change[0], intercept + change[1]
        if np.abs(change).max() < 0.01:
            break
    return Irt(_posterior(outcomes, slope, intercept) @ NODES, slope, intercept)


def _posterior(outcomes: Floats, slope: Floats, intercept: Floats) -> Floats:
    """Every question weighs the same here. With free slopes, a large ring's sheet would come to mean ability."""
    logits = slope.mean() * NODES + intercept[:, None]
    log_chances = -np.logaddexp(0, np.vstack([-logits, logits]))
    log_posterior = outcomes @ log_chances.astype(np.float32) - (NODES**2 / 2).astype(np.float32)
    # The floor keeps denormal numbers, which are slow, out of the next product.
    posterior = np.exp((log_posterior - log_posterior.max(1, keepdims=True)).clip(-30))
    return np.asarray(posterior / posterior.sum(1, keepdims=True))


def _newton_step(hits: Floats, tries: Floats, slope: Floats, intercept: Floats) -> Floats:
    """One step for every question, whose priors centre on the course's own means."""
    chance = logistic(np.outer(slope, NODES) + intercept[:, None])
    residual, information = hits - tries * chance, tries * chance * (1 - chance)
    usual_slope = (slope.sum() + 1) / (len(slope) + 1)
    by_slope = residual @ NODES - (slope - usual_slope) / SLOPE_SPREAD**2
    by_intercept = residual.sum(1) - (intercept - intercept.mean()) / INTERCEPT_SPREAD**2
    ss = information @ NODES**2 + SLOPE_SPREAD**-2
    ii = information.sum(1) + INTERCEPT_SPREAD**-2
    si = information @ NODES
    step = np.array([ii * by_slope - si * by_intercept, ss * by_intercept - si * by_slope]) / (ss * ii - si**2)
    return np.asarray(step.clip(-1, 1))
