"""How likely a learner's first attempts are if they work alone, and if they are told some of the answers."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from collusion_edx.analysis.arrays import Floats, Ints
from collusion_edx.analysis.course.matrix import AnswerMatrix

ABILITIES = np.linspace(-4.5, 7.5, 41)  # Log odds, against the class's average.
EXAM_SPREADS = (0.35, 0.6, 1.0, 1.6)
# Whatever the class shows, this share of learners may have any ability, and this share of exams may go far from theirs.
UNUSUAL = 0.1
# Some learners hardly err, for reasons that have nothing to do with a classmate: they mastered the subject, or have the
# key from elsewhere. This share do so throughout; as many do so from or until some exam, and as many in any exams.
MASTERS = 0.004
MASTERS_ERRORS = 0.04


class Ability:
    """A logistic model: a difficulty for each question, an ability for each learner, and their form in each exam."""

    def __init__(self, matrix: AnswerMatrix, rows: Ints) -> None:
        cells = matrix.firsts
        at = cells.of(rows)
        at = at[cells.right[at] >= 0]
        learner, column, right = np.searchsorted(rows, cells.row[at]), cells.column[at], cells.right[at]
        self._exam_of = matrix.exam_of
        self._wrong = expit(-(_easiness(learner, column, right, len(matrix.questions))[:, None] + ABILITIES))

        starts = np.flatnonzero(np.diff(learner * len(matrix.exams) + matrix.exam_of[column], prepend=-1))
        outcomes = csr_array(
            (np.ones(len(at)), column + len(self._wrong) * right.astype(np.intp), np.append(starts, len(at))),
            shape=(len(starts), 2 * len(self._wrong)),
        )
        by_exam = outcomes @ np.log(np.vstack([self._wrong, 1 - self._wrong]))
        by_exam = np.exp((by_exam - by_exam.max(1, keepdims=True)).clip(-200))
        firsts = np.flatnonzero(np.diff(learner[starts], prepend=-1))
        fits = [_fit(by_exam, firsts, _form(spread)) for spread in EXAM_SPREADS]
        _, self._form, self._prior = max(fits, key=lambda fit: fit[0])

    def log_ratio(self, column: Ints, right: Ints, errors: Floats, shares: Floats) -> float:
        """The log Bayes factor of some ways of being helped, which have these prior shares, against working alone.

        `errors` is ways by questions: by how much each way multiplies the chance of an error.
        """
        errors = np.vstack([errors, np.full(len(column), MASTERS_ERRORS), np.ones(len(column))])
        by_exam = self._by_exam(column, right, errors)
        helped = _log_sum(by_exam[:-2].sum(1), shares[:, None] * self._prior)
        mastered, alone = by_exam[-2:]
        changes = np.array([[1 / max(len(alone), 2)], [0.5]])
        states = np.full((2, len(changes), len(ABILITIES)), 0.5)
        scale = np.maximum(mastered, alone)
        for exam in np.exp(np.stack([mastered, alone], 1) - scale[:, None]):
            states *= exam[:, None]
            states += changes * (states[::-1] - states)
        sometimes = np.log(states.sum((0, 1)).clip(1e-300)) + scale.sum(0)
        honest = np.array([alone.sum(0), mastered.sum(0), sometimes])
        return helped - _log_sum(honest, np.outer([1 - 3 * MASTERS, MASTERS, MASTERS], self._prior))

    def chances(self, column: Ints, right: Ints) -> Floats:
        """Of being right on each question, for a learner of this record who works alone."""
        fit = self._by_exam(column, right, np.ones((1, len(column))))[0].sum(0)
        posterior = np.exp(fit - fit.max()) * self._prior
        return np.asarray(1 - self._wrong[column] @ posterior / posterior.sum())

    def _by_exam(self, column: Ints, right: Ints, errors: Floats) -> Floats:
        """Log likelihoods: ways by exams by abilities."""
        chance = (errors * (1 - 2 * right)).astype(np.float32)[:, :, None] * self._wrong[column].astype(np.float32)
        chance += right[:, None]
        starts = np.flatnonzero(np.diff(self._exam_of[column], prepend=-1))
        by_form = np.add.reduceat(np.log(chance), starts, axis=1).astype(float)
        scale = by_form.max(2, keepdims=True)
        return np.asarray(np.log(np.exp((by_form - scale).clip(-200)) @ self._form) + scale)


def _easiness(learner: Ints, column: Ints, right: Ints, questions: int) -> Floats:
    """Each question's log odds for an average learner, allowing for who answered it, by Newton's method."""
    usual = np.log((right.sum() + 1) / (len(right) - right.sum() + 1))
    easiness, ability = np.zeros(questions), np.zeros(learner.max(initial=0) + 1)
    for _ in range(4):
        for effect, index in ((easiness, column), (ability, learner)):
            chance = expit(usual + easiness[column] + ability[learner])
            slope = np.bincount(index, right - chance, len(effect)) - effect
            effect += (slope / (np.bincount(index, chance * (1 - chance), len(effect)) + 1)).clip(-1.5, 1.5)
    return np.asarray(usual + easiness)


def _log_sum(logs: Floats, weights: Floats) -> float:
    top = logs.max()
    return float(np.log(np.vdot(np.exp(logs - top), weights)) + top)


def _bell(spread: float, centres: Floats) -> Floats:
    density = np.exp(-0.5 * ((ABILITIES[:, None] - centres) / spread) ** 2)
    return np.asarray(density / density.sum(0))


def _form(spread: float) -> Floats:
    """The chance of each form in an exam (rows), for each ability (columns)."""
    return (1 - UNUSUAL) * _bell(spread, ABILITIES) + UNUSUAL * _bell(3 * spread, ABILITIES)


def _fit(by_exam: Floats, firsts: Ints, form: Floats) -> tuple[float, Floats, Floats]:
    """The class's own distribution of ability, of any shape, by EM; and before it, its log likelihood and `form`."""
    prior = wide = _bell(1.5, np.zeros(1))[:, 0]
    if not len(firsts):
        return 0, form, prior
    fit = np.add.reduceat(np.log(by_exam @ form), firsts)
    scale = fit.max(1, keepdims=True)
    likelihood = np.exp((fit - scale).clip(-200))
    for _ in range(12):
        seen = prior * (likelihood.T @ (1 / (likelihood @ prior)))
        prior = (1 - UNUSUAL) * (seen + wide) / (len(firsts) + 1) + UNUSUAL * wide
    return float(np.log(likelihood @ prior).sum() + scale.sum()), form, prior
