"""What a learner answers who follows no sheet: wrong by weakness and difficulty, and then as classmates are."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.graded import GradedFirsts

# Imagined average answers, which steady the estimates for a question or a learner with few real ones.
QUESTION_PRIOR, LEARNER_PRIOR, SLOT_PRIOR = 2, 8, 2
MANY_ERRORS = 0.4  # Only a learner who errs more often is tested for guessing.


class ExpectedAnswers(NamedTuple):
    """Some learners' answers, learner by learner."""

    learner: Ints  # A position among them.
    column: Ints
    wrong: Bools
    slot: Ints
    odds: Floats  # Of an error.


class Baseline:
    """The odds of an error are `weakness[row] * difficulty[column]`. The questions are fitted without `left_out`."""

    def __init__(self, graded: GradedFirsts, left_out: Ints) -> None:
        self.graded = graded
        answers, by_slot = graded.counts(left_out)
        answers, by_slot = graded.answers_by_question - answers, graded.errors_by_slot - by_slot
        errors = graded.by_question(by_slot)
        usual = (errors.sum() + 1) / (answers.sum() + 2)
        rate = (errors + QUESTION_PRIOR * usual) / (answers + QUESTION_PRIOR)
        self.difficulty = rate / (1 - rate)

        given = graded.errors_by_slot > 0
        prior = SLOT_PRIOR / (graded.by_question(given.astype(float)) + 1)
        # Of a question's errors, the share that go to each slot. A little is left for answers that nobody gave.
        self.lure = given * (by_slot + prior[graded.question_of]) / (errors + SLOT_PRIOR)[graded.question_of]

        count = graded.answers_by_row + LEARNER_PRIOR
        expected = graded.answered @ rate.astype(np.float32) + LEARNER_PRIOR * usual
        own = graded.errors_by_row + expected * LEARNER_PRIOR / count
        # Where questions differ in difficulty, a score moves less than the odds on each question do.
        stretch = usual * (1 - usual) / np.average(rate * (1 - rate), weights=answers + 1)
        self.weakness = np.exp(min(stretch, 2) * (logit(own / count) - logit(expected / count)))
        self.guessing = self._guessing(1 + graded.by_question(given.astype(float)))

    def answers_of(self, rows: Ints) -> ExpectedAnswers:
        graded = self.graded
        at = graded.cells.of(rows)
        learner, column = np.repeat(np.arange(len(rows)), graded.answers_by_row[rows]), graded.cells.column[at]
        slot = graded.first_slot[column] + graded.cells.code[at]
        odds = self.weakness[rows][learner] * self.difficulty[column]
        return ExpectedAnswers(learner, column, graded.cells.right[at] == 0, slot, odds)

    def _guessing(self, options: Floats) -> Floats:
        """How much better blind guessing explains each learner, as a log likelihood ratio. A sheet must beat it too.

        Those who click through all make rare errors, and among hundreds of them some seem to make the same ones.
        """
        graded = self.graded
        rows = np.flatnonzero(graded.errors_by_row > MANY_ERRORS * graded.answers_by_row)
        given = self.answers_of(rows)
        ratio = (1 + given.odds) / np.where(given.wrong, given.odds * self.lure[given.slot], 1) / options[given.column]
        exams = len(graded.matrix.exams)
        sitting = given.learner * exams + graded.matrix.exam_of[given.column]
        by_exam = np.bincount(sitting, np.log(ratio), len(rows) * exams).reshape(-1, exams)
        everywhere, in_some_exams = by_exam.sum(1), (np.logaddexp(0, by_exam) - np.log(2)).sum(1)
        now_and_then = np.bincount(given.learner, np.log((1 + ratio) / 2), len(rows))
        guessing = np.zeros(graded.learners)
        guessing[rows] = np.max([everywhere, in_some_exams, now_and_then], axis=0).clip(0)
        return guessing
