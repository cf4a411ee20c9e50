"""Advice on how the exams are set: from their settings where those are known, and otherwise from what learners did."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np

from collusion_edx.analysis.arrays import Bools
from collusion_edx.analysis.course.graded import GradedFirsts
from collusion_edx.analysis.detectors.passed_on.lessons import feedback_rules
from collusion_edx.analysis.inputs import ProblemSettings

from .results import Advice, AnswersShown, FewHardQuestions, ManyAttempts, NoBanks, OpenLong

FEWEST_LEARNERS = 10
HARD = 0.2  # The share who err.
ENOUGH_HARD, ENOUGH_HARD_SHARE = 20, 1 / 3  # Either will do.
LONG_WINDOW, ONE_SITTING = 86400, 3 * 3600


def design_advice(graded: GradedFirsts, exams_with_a_sheet: Collection[str]) -> Iterator[Advice]:
    """`exams_with_a_sheet` holds the keys of those on which a pattern suggests that answers went round."""
    problems = graded.matrix.problems
    for kind, allows, seen in ((AnswersShown, _shows_answer, _shown_early), (ManyAttempts, _allows_trying, _tried)):
        observed = seen(graded) if None in problems else np.zeros(len(problems), bool)
        if count := sum(allows(one) if one else bool(observed[at]) for at, one in enumerate(problems)):
            yield kind(count)

    known = graded.answers_by_question >= FEWEST_LEARNERS
    hard = int(
        (
            graded.by_question(graded.errors_by_slot)[known] / graded.answers_by_question[known].astype(float) >= HARD
        ).sum()
    )
    if hard < min(ENOUGH_HARD, ENOUGH_HARD_SHARE * known.sum()):
        yield FewHardQuestions(hard, int(known.sum()))
    yield from _on_exams(graded, exams_with_a_sheet)


def _shows_answer(problem: ProblemSettings) -> bool:
    """Before the due date, to a learner who is wrong. The platform withholds it while it withholds the verdict."""
    verdicts_from, attempts_needed, _ = feedback_rules(problem)
    return verdicts_from == -np.inf and attempts_needed < np.inf


def _allows_trying(problem: ProblemSettings) -> bool:
    verdicts_from, _, _ = feedback_rules(problem)
    return verdicts_from == -np.inf and (problem.max_attempts is None or problem.max_attempts > 1)


def _shown_early(graded: GradedFirsts) -> Bools:
    """Someone pressed Show Answer before a classmate first answered."""
    presses, firsts = graded.matrix.show_answer, graded.matrix.firsts
    early = np.zeros(graded.questions, bool)
    if len(presses.time):
        first_press = np.full(graded.questions, np.inf)
        np.fmin.at(first_press, presses.subject, presses.time)
        early[firsts.column[firsts.time > first_press[firsts.column]]] = True
    return early


def _tried(graded: GradedFirsts) -> Bools:
    """Retries put a good part of the wrong first attempts right."""
    retries = graded.matrix.retries
    mended = np.bincount(retries.column[retries.right == 1], minlength=graded.questions)
    return np.asarray(mended >= np.maximum(3, graded.by_question(graded.errors_by_slot) / 4))


def _on_exams(graded: GradedFirsts, exams_with_a_sheet: Collection[str]) -> Iterator[Advice]:
    matrix, sittings = graded.matrix, graded.sittings
    sizes = np.bincount(matrix.exam_of[graded.answers_by_question > 0], minlength=len(matrix.exams))
    banked = {
        one.exam for one, problem in zip(matrix.questions, matrix.problems, strict=True) if problem and problem.in_bank
    }
    windows, alike = [], 0
    for exam, at in enumerate(sittings.by_exam):
        if len(at) < FEWEST_LEARNERS:
            continue
        times = matrix.submitted_at[sittings.row[at], exam]
        times = times[~np.isnan(times)]
        window = float(np.ptp(np.quantile(times, [0.1, 0.9]))) if len(times) >= FEWEST_LEARNERS else 0
        if window > LONG_WINDOW:
            windows.append(window)
        if exam not in banked and np.mean(sittings.answers[at] == sizes[exam]) >= 0.5:
            alike += window > ONE_SITTING or matrix.exams[exam].key in exams_with_a_sheet
    if windows:
        yield OpenLong(len(windows), float(np.median(windows)))
    if alike:
        yield NoBanks(alike)
