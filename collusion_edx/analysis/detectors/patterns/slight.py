"""Describes a slight match, for any detector that has found one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from collusion_edx.analysis.arrays import Ints
from collusion_edx.analysis.course.matrix import AnswerMatrix

from .evidence import Basis, CommonAnswer, FoundPattern, SlightMatch


def slight_match(
    matrix: AnswerMatrix, rows: Ints, basis: Basis, answers: Sequence[tuple[int, int]], *, kept_step: bool = False
) -> FoundPattern:
    """`answers` holds the column and the code of each answer on which it rests.

    A learner gave an answer if they did so at any attempt. Shares right are of first attempts.
    """
    columns, codes = np.array(sorted(set(answers)), np.intp).reshape(-1, 2).T
    options, exams = matrix.first_option[columns] + codes, np.unique(matrix.exam_of[columns])
    answered, gave = matrix.givers(rows)
    all_answered, all_gave = matrix.all_givers
    cells = matrix.firsts.of(rows)
    marks = matrix.firsts.right[cells[np.isin(matrix.exam_of[matrix.firsts.column[cells]], exams)]]
    own = np.bincount(marks + 1, minlength=3)[1:]
    others = matrix.marks_by_option[1:, np.isin(matrix.exam_of, exams)[matrix.question_of]].sum(1) - own
    pattern = SlightMatch(
        size=len(rows),
        exams=tuple(matrix.exams[exam] for exam in exams),
        share_right=float(own[1] / own.sum()) if own.any() else None,
        others_share_right=float(others[1] / others.sum()) if others.any() else None,
        basis=basis,
        answers=tuple(
            CommonAnswer(
                *matrix.names(column),
                answer=matrix.answer_text(option),
                members_gave=int(gave[option]),
                members_answered=int(answered[column]),
                others_gave=int(all_gave[option] - gave[option]),
                others_answered=int(all_answered[column] - answered[column]),
            )
            for column, option in zip(columns.tolist(), options.tolist(), strict=True)
        ),
        kept_step=kept_step,
    )
    return FoundPattern(np.sort(rows), pattern)
