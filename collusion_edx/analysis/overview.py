"""What a scan covered, and what its settings left out."""

from __future__ import annotations

import numpy as np

from .course.matrix import AnswerMatrix
from .inputs import Attempts
from .results import ExamSummary, LeftOut
from .settings import Settings


def exam_summaries(matrix: AnswerMatrix) -> tuple[ExamSummary, ...]:
    firsts, exams = matrix.firsts, len(matrix.exams)
    sat = matrix.sat(firsts).sum(0)
    _, *by_question = firsts.by_mark(firsts.column, len(matrix.questions))
    wrong, right = (np.bincount(matrix.exam_of, counts, exams) for counts in by_question)
    graded = wrong + right
    questions = np.bincount(matrix.exam_of, minlength=exams)
    due = np.full(exams, -np.inf)
    np.maximum.at(due, matrix.exam_of, [(problem and problem.due) or np.inf for problem in matrix.problems])
    summaries = []
    for number, times in enumerate(matrix.submitted_at.T):
        known = times[~np.isnan(times)]
        summary = ExamSummary(
            exam=matrix.exams[number],
            learners=int(sat[number]),
            questions=int(questions[number]),
            share_right=float(right[number] / graded[number]) if graded[number] else None,
            first_time=float(known.min()) if len(known) else None,
            last_time=float(known.max()) if len(known) else None,
            due=float(due[number]) if np.isfinite(due[number]) else None,
        )
        summaries.append(summary)
    return tuple(summaries)


def left_out(attempts: Attempts, settings: Settings) -> LeftOut:
    accounts, only, dropped = set(settings.excluded), set(settings.exams), set(settings.excluded_exams)
    named = [row for row, one in enumerate(attempts.learners) if one.key in accounts or one.username in accounts]
    names = ((exam, {exam.key, exam.title}) for exam in attempts.exams)
    return LeftOut(
        accounts=int(np.count_nonzero(np.bincount(attempts.learner, minlength=len(attempts.learners))[named])),
        exams=tuple(exam for exam, called in names if called & dropped or (only and not called & only)),
    )
