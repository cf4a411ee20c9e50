"""The nominal response model: the chance of each answer to a question, given one ability.

Category k of question j has the chance softmax_k(slope[j, k] * ability + intercept[j, k]). With the two categories
right and wrong, it is the two-parameter logistic model.

References
----------
Bock (1972). Estimating item parameters and latent ability when responses are scored in two or more nominal
categories. Psychometrika 37.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_softmax, softmax

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.matrix import GAP, AnswerMatrix
from collusion_edx.analysis.inputs import NO_MARK

# All chosen, and not derived.
NODES = np.linspace(-5, 5, 51)  # The abilities over which the fit sums.
OWN_CATEGORIES = 6  # Rarer answers to a question are pooled: the right ones, and the wrong ones.
ROUNDS, SETTLED = 100, 1e-3
# Normal priors, which keep a small class's estimates finite and make the right answer rise with ability. Chosen.
RIGHT_SLOPE, SLOPE_DEVIATION, INTERCEPT_DEVIATION = 0.8, 0.5, 3.0
UNUSED = -50.0  # The intercept of a category that a question lacks.


@dataclass(frozen=True)
class Categories:
    """Graded first answers. The first three arrays are (learners, questions), the others (questions, categories)."""

    code: Ints  # Equal where two answers match, or GAP.
    category: Ints  # Or GAP.
    part: Floats  # The answer's share of its category: 1, unless that is a pool.
    used: Bools
    right: Bools
    alike: Floats  # The chance that two answers of a category are one answer.


@dataclass(frozen=True)
class NominalModel:
    ability: Floats  # (learners,): posterior means, against a standard normal class.
    slope: Floats  # (questions, categories)
    intercept: Floats

    def chances(self, rows: Ints) -> Floats:
        """Shaped (rows, questions, categories)."""
        # Sums and maxima are slow along a short last axis, so the categories go there only at the end.
        logits = self.ability[rows, None] * self.slope.T[:, None] + self.intercept.T[:, None]
        return np.ascontiguousarray(softmax(np.ascontiguousarray(logits), axis=0).transpose(1, 2, 0))

    def rough_chances(self, rows: Ints) -> Floats:
        """The same in single precision and shaped (categories, questions, rows), which suits products over pairs."""
        slope, intercept = (one.T[..., None].astype(np.float32, order="C") for one in (self.slope, self.intercept))
        odds = np.exp((slope * self.ability[rows].astype(np.float32) + intercept).clip(-20, 20))
        return np.asarray(odds / odds.sum(0))


def categories_of(matrix: AnswerMatrix, *, on_options: bool) -> Categories:
    """Without `on_options`, all right answers to a question match, and so do all wrong ones."""
    marks = matrix.right
    code = np.where(marks == NO_MARK, GAP, matrix.first if on_options else marks)
    category, part = np.full(code.shape, GAP, np.int8), np.zeros(code.shape, np.float32)
    shape = code.shape[1], OWN_CATEGORIES + 2
    used, right, alike = np.zeros(shape, bool), np.zeros(shape, bool), np.zeros(shape)
    for question, column in enumerate(code.T):
        rows = np.flatnonzero(column != GAP)
        _, answer, counts = np.unique(column[rows], return_inverse=True, return_counts=True)
        is_right = 2 * np.bincount(answer, marks[rows, question]) > counts
        rank = np.argsort(np.argsort(-counts, kind="stable"))
        _, own = np.unique(np.where(rank < OWN_CATEGORIES, rank, OWN_CATEGORIES + is_right), return_inverse=True)
        parts = counts / np.bincount(own, counts)[own]
        category[rows, question], part[rows, question] = own[answer], parts[answer]
        used[question, own], right[question, own] = True, is_right
        np.add.at(alike[question], own, parts**2)
    width = max(int(used.sum(1).max(initial=0)), 1)
    return Categories(code, category, part, used[:, :width], right[:, :width], alike[:, :width])


def fit_nominal(category: Ints, used: Bools, right: Bools) -> NominalModel:
    """Fits the model by marginal EM with priors.

    Parameters
    ----------
    category : (learners, questions), each answer's category or GAP.
    used, right : (questions, categories), which categories a question has, and which of them are right.
    """
    learner, question = np.nonzero(category != GAP)
    places = question * used.shape[1] + category[learner, question]
    chosen = csr_array((np.ones(len(places)), (learner, places)), shape=(len(category), used.size))
    prior_slope = RIGHT_SLOPE * right
    slope = prior_slope.astype(float)
    counts = chosen.sum(0).reshape(used.shape) + 0.5
    intercept = np.where(used, np.log(counts / counts.mean(1, keepdims=True)), UNUSED)
    for _ in range(ROUNDS if used.size else 0):
        posterior = _posterior(chosen, slope, intercept)
        # EM alone finds the ability's origin and unit only slowly, so each round sets them from the class.
        weights = posterior.mean(0)
        mean = weights @ NODES
        nodes = (NODES - mean) / np.sqrt(weights @ (NODES - mean) ** 2)
        expected = (chosen.T @ posterior).reshape(*used.shape, len(NODES))
        change = _newton_step(expected, nodes, slope, intercept, prior_slope, used)
        slope, intercept = slope + change[0], intercept + change[1]
        if np.abs(change).max() < SETTLED:
            break
    return NominalModel(_posterior(chosen, slope, intercept) @ NODES, slope, intercept)


def _log_chances(nodes: Floats, slope: Floats, intercept: Floats) -> Floats:
    """Shaped (questions, categories, nodes)."""
    return np.asarray(log_softmax(slope[..., None] * nodes + intercept[..., None], axis=1))


def _posterior(chosen: csr_array, slope: Floats, intercept: Floats) -> Floats:
    log_chances = _log_chances(NODES, slope, intercept).reshape(-1, len(NODES))
    return np.asarray(softmax(chosen @ log_chances - NODES**2 / 2, axis=1))


def _newton_step(
    expected: Floats, nodes: Floats, slope: Floats, intercept: Floats, prior_slope: Floats, used: Bools
) -> Floats:
    """One step for every question, from the expected counts (questions, categories, nodes). Slopes, then intercepts."""
    width = slope.shape[1]
    chance = np.exp(_log_chances(nodes, slope, intercept))
    fitted = chance * expected.sum(1, keepdims=True)
    residual = expected - fitted
    gradient = np.hstack(
        [
            residual @ nodes - (slope - prior_slope) / SLOPE_DEVIATION**2,
            residual.sum(2) - intercept * used / INTERCEPT_DEVIATION**2,
        ]
    )
    squared, linear, plain = (
        np.eye(width) * (fitted @ nodes**power)[:, None] - (fitted * nodes**power) @ chance.transpose(0, 2, 1)
        for power in (2, 1, 0)
    )
    information = np.block([[squared, linear], [linear, plain]])
    information += np.diag(np.repeat([SLOPE_DEVIATION**-2, INTERCEPT_DEVIATION**-2], width))
    step = np.linalg.solve(information, gradient[..., None])[..., 0]
    step /= np.abs(step).max(1, keepdims=True).clip(1)
    return np.asarray(np.array([step[:, :width], step[:, width:]]) * used)
