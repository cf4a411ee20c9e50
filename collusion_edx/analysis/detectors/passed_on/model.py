"""What to expect of an account's first attempts: whether it tries at all, and how often it is right unaided."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from collusion_edx.analysis.arrays import Bools, Floats, Ints, evenly_spaced, find_sorted
from collusion_edx.analysis.course.ability import fit_irt
from collusion_edx.analysis.course.matrix import AnswerMatrix

from .lessons import cell_keys, unanswered_presses

ABILITIES = np.linspace(-4.5, 7.5, 41)  # Log odds, against the class's average.
# The constants of this module were chosen on trials.
# How far a learner's level in one exam strays from their ability. The one that fits the class best is used.
EXAM_DEVIATIONS = (0.35, 0.6, 1.0, 1.6)
# Whatever the class shows, this share of learners may have any ability, and this share of exams may go far from theirs.
UNUSUAL = 0.1
# Some learners hardly err, for reasons that have nothing to do with a classmate: they mastered the subject, or have the
# key from elsewhere. This share do so throughout; as many do so from or until some exam, and as many in any exams.
MASTERS = 0.004
MASTERS_ERRORS = 0.04
# An account that guesses is at least this many standard deviations below the class.
BELOW_CLASS = 2
# A weak learner who tries is right this far along the way from a guess to the class's average.
WEAKNESS = np.array([[0.2], [0.4], [0.7]])
# An account guesses if the odds that it tries are at most these. Giving up where classmates try again is a sign too.
ODDS_IF_GIVING_UP, ODDS_OTHERWISE = 30, 0.5
# Up to this many different answers, a question is taken to offer options, of which some tempt more than others.
MOST_OPTIONS = 8
SAMPLED_LEARNERS = 2000
FITTING_ROUNDS = 4


class Ability:
    """A logistic model: a difficulty for each question, an ability for each learner, and their level in each exam."""

    def __init__(self, matrix: AnswerMatrix, rows: Ints) -> None:
        cells = matrix.firsts
        at = cells.of(rows)
        at = at[cells.right[at] >= 0]
        learner, column, right = np.searchsorted(rows, cells.row[at]), cells.column[at], cells.right[at]
        self._exam_of = matrix.exam_of
        shape = len(rows), len(matrix.questions)
        hits, answered = (
            csr_array((one.astype(np.float32), (learner, column)), shape=shape) for one in (right, right >= 0)
        )
        self._wrong = expit(-(fit_irt(hits, answered, rounds=FITTING_ROUNDS).intercept[:, None] + ABILITIES))

        starts = np.flatnonzero(np.diff(learner * len(matrix.exams) + matrix.exam_of[column], prepend=-1))
        outcomes = csr_array(
            (np.ones(len(at)), column + len(self._wrong) * right.astype(np.intp), np.append(starts, len(at))),
            shape=(len(starts), 2 * len(self._wrong)),
        )
        by_exam = outcomes @ np.log(np.vstack([self._wrong, 1 - self._wrong]))
        by_exam = np.exp((by_exam - by_exam.max(1, keepdims=True)).clip(-200))
        firsts = np.flatnonzero(np.diff(learner[starts], prepend=-1))
        fits = [_fit(by_exam, firsts, _in_exam(deviation)) for deviation in EXAM_DEVIATIONS]
        _, self._in_exam, self._prior = max(fits, key=lambda fit: fit[0])

    def log_ratio(self, column: Ints, right: Ints, errors: Floats, shares: Floats) -> float:
        """The log Bayes factor of some ways of being helped, which have these prior shares, against working alone.

        `errors` is ways by questions: by how much each way multiplies the chance of an error.
        """
        errors = np.vstack([errors, np.full(len(column), MASTERS_ERRORS), np.ones(len(column))])
        by_exam = self._by_exam(column, right, errors)
        helped = _log_sum(by_exam[:-2].sum(1), shares[:, None] * self._prior)
        mastered, alone = by_exam[-2:]
        # A learner may be a master in only some exams: a chain of two states, which changes once or at any exam.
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
        by_level = np.add.reduceat(np.log(chance), starts, axis=1).astype(float)
        scale = by_level.max(2, keepdims=True)
        return np.asarray(np.log(np.exp((by_level - scale).clip(-200)) @ self._in_exam) + scale)


def _log_sum(logs: Floats, weights: Floats) -> float:
    top = logs.max()
    return float(np.log(np.vdot(np.exp(logs - top), weights)) + top)


def _bell(deviation: float, centres: Floats) -> Floats:
    density = np.exp(-0.5 * ((ABILITIES[:, None] - centres) / deviation) ** 2)
    return np.asarray(density / density.sum(0))


def _in_exam(deviation: float) -> Floats:
    """The chance of each level in an exam (rows), for each ability (columns)."""
    return (1 - UNUSUAL) * _bell(deviation, ABILITIES) + UNUSUAL * _bell(3 * deviation, ABILITIES)


def _fit(by_exam: Floats, firsts: Ints, in_exam: Floats) -> tuple[float, Floats, Floats]:
    """Fits the class's distribution of ability, of any shape, by EM. Returns the log likelihood, `in_exam` and that."""
    prior = wide = _bell(1.5, np.zeros(1))[:, 0]
    if not len(firsts):
        return 0, in_exam, prior
    fit = np.add.reduceat(np.log(by_exam @ in_exam), firsts)
    scale = fit.max(1, keepdims=True)
    likelihood = np.exp((fit - scale).clip(-200))
    for _ in range(12):
        seen = prior * (likelihood.T @ (1 / (likelihood @ prior)))
        prior = (1 - UNUSUAL) * (seen + wide) / (len(firsts) + 1) + UNUSUAL * wide
    return float(np.log(likelihood @ prior).sum() + scale.sum()), in_exam, prior


class Effort:
    """Each account's record of first attempts, and whether it is `guessing`: doing no better than blind guesses would.

    To press Show Answer before answering counts as a wrong answer.
    """

    def __init__(self, matrix: AnswerMatrix, first_keys: Ints) -> None:
        cells, shape = matrix.firsts, (len(matrix.learners), len(matrix.questions))
        marked, right = (
            csr_array((flags.astype(np.float32), cells.column, cells.starts), shape=shape)
            for flags in (cells.right >= 0, cells.right == 1)
        )
        everyone = np.ones(shape[0], np.float32)
        self.class_right: Floats = (everyone @ right).astype(float) / (everyone @ marked).clip(1)

        usual = self.class_right
        chances = np.column_stack([np.ones(shape[1]), usual, usual * (1 - usual)])
        totals = marked @ chances.astype(np.float32)
        self.right: Floats = right @ np.ones(shape[1], np.float32)

        self.asked = asked = unanswered_presses(matrix, first_keys)
        at, answered = find_sorted(first_keys, cell_keys(matrix, asked.learner, asked.subject))
        answered &= cells.right[at] >= 0
        self.right -= np.bincount(asked.learner[answered & (cells.right[at] == 1)], minlength=shape[0])
        np.add.at(totals, asked.learner[~answered], chances[asked.subject[~answered]])
        self.questions, self.expected, variance = totals.T

        weak = np.flatnonzero(self.right < self.expected - BELOW_CLASS * np.sqrt(variance))
        tried = np.setdiff1d(cells.of(weak), at[answered], assume_unique=True)
        self.guessing: Bools = np.zeros(shape[0], bool)
        trying = _trying_odds(matrix, usual, tried[cells.right[tried] >= 0])[weak]
        self.giving_up: Bools = np.zeros(shape[0], bool)
        self.giving_up[weak] = _gives_up(matrix, weak)
        self.guessing[weak] = trying <= np.where(self.giving_up[weak], ODDS_IF_GIVING_UP, ODDS_OTHERWISE)


def _gives_up(matrix: AnswerMatrix, rows: Ints) -> Bools:
    """Whether each presses Show Answer where classmates try again, or presses it with no attempt."""
    learners, presses = len(matrix.learners), matrix.show_answer
    retried = cell_keys(matrix, matrix.retries.row, matrix.retries.column)
    pressed = cell_keys(matrix, presses.learner, presses.subject)
    at_once = ~find_sorted(retried, pressed)[1] & (np.diff(pressed, prepend=-1) != 0)
    gave_up = np.bincount(presses.learner[at_once], minlength=learners)
    missed = np.maximum(np.bincount(matrix.firsts.row[matrix.firsts.right == 0], minlength=learners), gave_up)
    share = gave_up / missed.clip(1)
    return np.asarray(share[rows] >= 0.5 + np.median(share))


def _trying_odds(matrix: AnswerMatrix, class_right: Floats, at: Ints) -> Floats:
    """For each learner, how much likelier these first attempts are from a weak learner than from guessing.

    The weakest learners score little above chance. But they do better on easy questions, and fall for tempting options.
    """
    cells, learners = matrix.firsts, len(matrix.learners)
    seen = np.array([len(texts) for texts in matrix.options])
    # Few learners, or an easy question, may leave options unchosen.
    options = np.maximum(seen, np.median(seen)).clip(2)
    some = cells.of(evenly_spaced(learners, SAMPLED_LEARNERS))
    some = some[(cells.right[some] == 0) & (cells.code[some] < MOST_OPTIONS)]
    votes = np.bincount(cells.column[some] * MOST_OPTIONS + cells.code[some], minlength=len(seen) * MOST_OPTIONS)
    votes = votes.reshape(-1, MOST_OPTIONS)
    # Against an even choice among the wrong options, and without the learner's own vote.
    appeal = (votes.clip(1) + 1) / ((votes.sum(1).clip(1) - 1) / (options - 1) + 2)[:, None]
    appeal[options > MOST_OPTIONS] = 1

    guess = 1 / options
    chance = guess + WEAKNESS * (class_right - guess)
    column, code = cells.column[at], cells.code[at].clip(max=MOST_OPTIONS - 1)
    if_wrong = np.log((1 - chance) / (1 - guess))[:, column] + np.log((1 + 3 * appeal) / 4)[column, code]
    trying = np.where(cells.right[at] == 1, np.log(chance / guess)[:, column], if_wrong)
    ratios = np.array([np.bincount(cells.row[at], one, learners) for one in trying])
    return np.asarray(np.exp(ratios.clip(max=50)).mean(0))
