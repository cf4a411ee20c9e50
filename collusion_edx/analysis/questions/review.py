"""Each question's share right, discrimination and commonest wrong answer, and the keys that look wrong."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints, rows_by
from collusion_edx.analysis.course.graded import GradedFirsts
from collusion_edx.analysis.detectors.patterns.evidence import FoundPattern, QuickAndRight, SameErrors
from collusion_edx.analysis.inputs import SCORE_TEXTS

from .advice import design_advice, easier_later
from .results import QuestionReview, QuestionSummary, WrongKey

# These constants were chosen, and not derived. docs/method/questions.md gives how they do on real exams.
EVIDENCE = np.log(100)  # Against the odds that one key in a hundred is wrong.
FEWEST_GAVE, LEAST_SHARE = 5, 0.25
FEWEST_FOR_DISCRIMINATION = 10
STEADY_SCORE = 10  # A score on fewer other questions is drawn towards the mean, or dropouts would swamp the rest.


@dataclass(frozen=True)
class RestScores:
    """Sums of some learners' rest scores: how far above the class each is on the other questions that they answered."""

    answers: Floats  # By question, as are the next three.
    errors: Floats
    total: Floats
    squares: Floats
    gave: Floats  # By option, as is the next: how many gave it as a wrong answer.
    total_of_option: Floats
    standing: Floats  # By learner: the same score over all their questions.
    weight: Floats  # By learner: what one answer counts in that score.

    @classmethod
    def of(cls, graded: GradedFirsts, among: Bools) -> RestScores:
        rate = graded.by_question(graded.errors_by_option) / graded.answers_by_question.clip(1)
        weight = among / (graded.answers_by_row - 1).clip(STEADY_SCORE)
        standing = weight * (graded.answered @ rate - graded.errors_by_row)
        # A rest score is standing + weight * (wrong - rate), so its sums need no pass of their own over the answers.
        terms = np.column_stack([among, standing, weight, standing * weight, weight**2, standing**2])
        answers, own, weights, both, weights_squared, own_squared = (graded.answered.T @ terms).T
        by_option = (graded.errors.T @ terms).T
        errors, _, wrong_weights, wrong_both, wrong_weights_squared, _ = map(graded.by_question, by_option)
        squares = own_squared + 2 * (wrong_both - rate * both)
        squares += (1 - 2 * rate) * wrong_weights_squared + rate**2 * weights_squared
        total_of_option = by_option[1] + (1 - rate[graded.question_of]) * by_option[2]
        return cls(
            answers,
            errors,
            own + wrong_weights - rate * weights,
            squares,
            by_option[0],
            total_of_option,
            standing,
            weight,
        )

    @property
    def mean(self) -> Floats:
        return np.asarray(self.total / self.answers.clip(1))

    @property
    def deviation(self) -> Floats:
        """NaN where all have one score."""
        variance = self.squares / self.answers.clip(1) - self.mean**2
        return np.asarray(np.sqrt(np.where(variance > 1e-12, variance, np.nan)))


def question_summaries(graded: GradedFirsts, rest: RestScores) -> tuple[QuestionSummary, ...]:
    matrix, answers, errors = graded.matrix, rest.answers, rest.errors
    varied = (errors > 0) & (errors < answers) & (answers >= FEWEST_FOR_DISCRIMINATION)
    balance = np.sqrt(np.where(varied, errors * (answers - errors), np.nan))
    discrimination = (errors * rest.mean - graded.by_question(rest.total_of_option)) / (balance * rest.deviation)
    answered = answers if graded.cells is matrix.firsts else np.bincount(matrix.firsts.column, minlength=len(answers))
    options = commonest(graded, rest.gave)
    is_quotable = (rest.gave[options] > 1) & _has_answers(graded)
    return tuple(
        QuestionSummary(
            *graded.matrix.names(at)[:3],
            exam=question.exam,
            answered=int(answered[at]),
            share_right=float(1 - errors[at] / answers[at]) if answers[at] else None,
            discrimination=None if np.isnan(discrimination[at]) else round(float(discrimination[at]), 4),
            commonest_wrong=graded.matrix.answer_text(option) if is_quotable[at] else None,
            commonest_wrong_count=int(rest.gave[option]),
        )
        for at, (question, option) in enumerate(zip(matrix.questions, options.tolist(), strict=True))
    )


def _has_answers(graded: GradedFirsts) -> Bools:
    """By question. A table of 0 and 1 pools all wrong answers, which together may well outnumber a sound key."""
    return np.array([SCORE_TEXTS["0"] not in options for options in graded.matrix.options], bool)


def commonest(graded: GradedFirsts, by_option: Floats) -> Ints:
    """Each question's option with the highest count."""
    return np.asarray(np.lexsort((-by_option, graded.question_of))[graded.first_option])


def wrong_keys(graded: GradedFirsts, rest: RestScores, among: Bools) -> list[WrongKey]:
    """A key draws more learners than its closest rival, and stronger ones. A wrong key turns both leads round.

    Each lead is taken to be normal about the course's usual one, which gives a likelihood ratio for its being turned.
    """
    options = commonest(graded, rest.gave)
    rivals, rights = rest.gave[options], rest.answers - rest.errors
    noise = 1 / (rivals + 0.5) + 1 / (rights + 0.5)
    in_number = np.log((rights + 0.5) / (rivals + 0.5))
    of_right = (rest.total - graded.by_question(rest.total_of_option)) / rights.clip(1)
    in_strength = (of_right - rest.total_of_option[options] / rivals.clip(1)) / rest.deviation
    known = (rights > 0) & (rivals > 0) & ~np.isnan(in_strength)
    in_strength = np.where(known, in_strength, 0)
    # The limits keep a quiz of three questions, or one with many wrong keys, from setting an absurd standard.
    usual_number = np.clip(np.median(in_number[known]) if known.any() else 0, 1, 1.5)
    usual_strength = np.clip(np.median(in_strength[known]) if known.any() else 0, 0.4, 0.8)
    evidence = -2 * usual_number * in_number / (1 + np.minimum(noise, 0.5))
    evidence -= 2 * usual_strength * in_strength / ((usual_strength / 2) ** 2 + noise)
    suspects = (evidence > EVIDENCE) & (rivals >= np.maximum(FEWEST_GAVE, LEAST_SHARE * rest.answers))
    suspects &= _has_answers(graded)
    if not suspects.any():
        return []

    cells, found = graded.cells, []
    at = np.flatnonzero(suspects[cells.column])
    at = at[among[cells.row[at]]]
    for own in (at[some] for some in rows_by(cells.column[at])):
        column = int(cells.column[own[0]])
        scores = rest.standing[cells.row[own]] - rest.weight[cells.row[own]] * (
            cells.right[own] - rights[column] / len(own)
        )
        strongest = own[scores >= np.quantile(scores, 2 / 3) - 1e-9]
        right = cells.right[strongest] == 1
        gave = ~right & (cells.code[strongest] == options[column] - graded.first_option[column])
        if gave.sum() > right.sum():
            answer = graded.matrix.answer_text(options[column])
            found.append(WrongKey(*graded.matrix.names(column), answer, float(gave.mean()), float(right.mean())))
    return found


def review_questions(graded: GradedFirsts, patterns: Sequence[FoundPattern]) -> QuestionReview:
    if not graded.questions:
        return QuestionReview()
    among = np.ones(graded.learners, bool)
    rest = RestScores.of(graded, among)
    questions = question_summaries(graded, rest)

    # Those who follow a good sheet look strong, and its few errors would look like the true keys.
    exams = set()
    for rows, pattern in patterns:
        if isinstance(pattern, QuickAndRight) or (isinstance(pattern, SameErrors) and pattern.whole_sheet):
            among[rows] = False
            exams |= {exam.key for exam in pattern.exams}
    keys = wrong_keys(graded, RestScores.of(graded, among) if exams else rest, among)
    return QuestionReview(questions, (*keys, *easier_later(graded), *design_advice(graded, exams)))
