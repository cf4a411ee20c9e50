"""A course as a table of learners by questions, which every method works on."""

from __future__ import annotations

from dataclasses import dataclass

from .arrays import Floats, Ints
from .inputs import Exam, Item, Learner

GAP = -1


@dataclass(frozen=True)
class Sheet:
    """Rows are in an order drawn from the answers alone; columns are in course order, exam by exam.

    Variants that ask different questions have a column each. A blank and a question never dealt are both a GAP.
    """

    course_id: str
    learners: tuple[Learner, ...]
    exams: tuple[Exam, ...]
    questions: tuple[Item, ...]
    options: tuple[tuple[str, ...], ...]  # For each question, the text to show for each answer code.
    spelling: tuple[Ints, ...]  # For each question and code, a number that equal answers share across questions.

    first: Ints  # (learners, questions): the code of the first attempt, or GAP.
    final: Ints  # The same for the last attempt that staff did not delete.
    right: Ints  # Whether the first attempt was right: 1, 0 or NO_VERDICT (also at a GAP).
    answered_at: Floats  # The time of the first attempt, or NaN.
    submitted_at: Floats  # (learners, exams): the last submission in that exam, or NaN.
    exam_of: Ints  # (questions,)
    attempts: int
