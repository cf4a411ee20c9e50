"""Each question's share right, discrimination and commonest wrong answer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.graded import GradedFirsts

from .results import QuestionSummary

FEWEST_FOR_DISCRIMINATION = 10
STEADY_SCORE = 10  # A score on fewer other questions is drawn towards the mean, or dropouts would swamp the rest.


@dataclass(frozen=True)
class RestScores:
    """Sums of some learners' rest scores: how far above the class each is on the other questions that they answered."""

    answers: Floats  # By question, as are the next three.
    errors: Floats
    total: Floats
    squares: Floats
    gave: Floats  # By slot, as is the next: how many gave it as a wrong answer.
    total_of_slot: Floats
    standing: Floats  # By learner: the same score over all their questions.
    weight: Floats  # By learner: what one answer counts in that score.

    @classmethod
    def of(cls, graded: GradedFirsts, among: Bools) -> RestScores:
        rate = graded.by_question(graded.errors_by_slot) / graded.answers_by_question.clip(1)
        weight = among / (graded.answers_by_row - 1).clip(STEADY_SCORE)
        standing = weight * (graded.answered @ rate - graded.errors_by_row)
        # A rest score is standing + weight * (wrong - rate), so its sums need no pass of their own over the answers.
        terms = np.column_stack([among, standing, weight, standing * weight, weight**2, standing**2])
        answers, own, weights, both, weights_squared, own_squared = (graded.answered.T @ terms).T
        by_slot = (graded.errors.T @ terms).T
        errors, _, wrong_weights, wrong_both, wrong_weights_squared, _ = map(graded.by_question, by_slot)
        squares = own_squared + 2 * (wrong_both - rate * both)
        squares += (1 - 2 * rate) * wrong_weights_squared + rate**2 * weights_squared
        total_of_slot = by_slot[1] + (1 - rate[graded.question_of]) * by_slot[2]
        return cls(
            answers, errors, own + wrong_weights - rate * weights, squares, by_slot[0], total_of_slot, standing, weight
        )

    @property
    def mean(self) -> Floats:
        return np.asarray(self.total / self.answers.clip(1))

    @property
    def spread(self) -> Floats:
        """NaN where all have one score."""
        variance = self.squares / self.answers.clip(1) - self.mean**2
        return np.asarray(np.sqrt(np.where(variance > 1e-12, variance, np.nan)))


def question_summaries(graded: GradedFirsts, rest: RestScores) -> tuple[QuestionSummary, ...]:
    matrix, answers, errors = graded.matrix, rest.answers, rest.errors
    varied = (errors > 0) & (errors < answers) & (answers >= FEWEST_FOR_DISCRIMINATION)
    balance = np.sqrt(np.where(varied, errors * (answers - errors), np.nan))
    discrimination = (errors * rest.mean - graded.by_question(rest.total_of_slot)) / (balance * rest.spread)
    answered = answers if graded.cells is matrix.firsts else np.bincount(matrix.firsts.column, minlength=len(answers))
    slots = commonest(graded, rest.gave)
    return tuple(
        QuestionSummary(
            *graded.names(at)[:3],
            exam=question.exam,
            answered=int(answered[at]),
            share_right=float(1 - errors[at] / answers[at]) if answers[at] else None,
            discrimination=None if np.isnan(discrimination[at]) else round(float(discrimination[at]), 4),
            commonest_wrong=graded.answer_text(slot) if rest.gave[slot] > 1 else None,
            commonest_wrong_count=int(rest.gave[slot]),
        )
        for at, (question, slot) in enumerate(zip(matrix.questions, slots.tolist(), strict=True))
    )


def commonest(graded: GradedFirsts, by_slot: Floats) -> Ints:
    """Each question's slot with the highest count."""
    return np.asarray(np.lexsort((-by_slot, graded.question_of))[graded.first_slot])
