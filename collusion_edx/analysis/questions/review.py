"""A course's questions, and the advice that they give rise to."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from collusion_edx.analysis.course.graded import GradedFirsts
from collusion_edx.analysis.detectors.patterns.detector import FoundPattern
from collusion_edx.analysis.detectors.patterns.results import QuickAndRight

from .design import design_advice
from .figures import RestScores, question_summaries
from .later_sittings import easier_later
from .results import QuestionReview
from .wrong_keys import wrong_keys


def review_questions(graded: GradedFirsts, patterns: Sequence[FoundPattern]) -> QuestionReview:
    if not graded.questions:
        return QuestionReview()
    among = np.ones(graded.learners, bool)
    rest = RestScores.of(graded, among)
    questions = question_summaries(graded, rest)

    # Those who follow a good sheet look strong, and its few errors would look like the true keys.
    exams = set()
    for rows, pattern in patterns:
        if isinstance(pattern, QuickAndRight) or pattern.whole_sheet:
            among[rows] = False
            exams |= {exam.key for exam in pattern.exams}
    keys = wrong_keys(graded, RestScores.of(graded, among) if exams else rest, among)
    return QuestionReview(questions, (*keys, *easier_later(graded), *design_advice(graded, exams)))
