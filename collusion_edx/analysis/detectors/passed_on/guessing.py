"""Accounts that do not try: their first attempts are no better than guesses, or they ask for the key without one."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.matrix import AnswerMatrix

from .indexing import cell_keys, evenly, positions
from .lessons import unanswered_presses

# An account that guesses is at least this many standard deviations below the class.
BELOW_CLASS = 2
# A weak learner who tries is right this far along the way from a guess to the class's average.
WEAKNESS = np.array([[0.2], [0.4], [0.7]])
# An account guesses if its answers favour trying by no more than this. To give up as nobody else does is a sign too.
ODDS_IF_GIVING_UP, ODDS_OTHERWISE = 30, 0.5
# Up to this many different answers, a question is taken to offer options, of which some tempt more than others.
MOST_OPTIONS = 8
SAMPLED_LEARNERS = 2000


class Tries:
    """Each account's record of first attempts. To press Show Answer before answering is to miss."""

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

        asked = unanswered_presses(matrix, first_keys)
        at, answered = positions(first_keys, cell_keys(matrix, asked.learner, asked.subject))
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
    at_once = ~positions(retried, pressed)[1] & (np.diff(pressed, prepend=-1) != 0)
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
    some = cells.of(evenly(np.arange(learners), SAMPLED_LEARNERS))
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
