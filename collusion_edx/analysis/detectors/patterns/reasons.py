"""Writes down the answers behind a pattern: for any detector's slight match, and for a case that staff open."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from collusion_edx.analysis.arrays import Ints, rows_by
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.detectors.raised import Occasion, OwnAnswer, PatternQuestion, Raised

from .evidence import (
    Basis,
    CommonAnswer,
    FoundPattern,
    QuickAndRight,
    SlightMatch,
    basis_of,
    common_answers,
    shared_passages,
)

OF_RIGHT_ANSWERS = (Basis.QUICK_AND_RIGHT, Basis.PASSED_ON, Basis.IN_TURN)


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


def as_raised(matrix: AnswerMatrix, found: FoundPattern) -> Raised:
    """What a case holds if staff open it from the pattern: its questions, and every member's answers."""
    rows, pattern = found
    questions = _written if shared_passages(pattern) else _right if basis_of(pattern) in OF_RIGHT_ANSWERS else _wrong
    return Raised(
        members=tuple(matrix.learners[row] for row in rows.tolist()),
        scores=(0.0,) * len(rows),
        occasion=Occasion.PATTERN,
        basis=basis_of(pattern),
        size=len(rows),
        exams=pattern.exams,
        questions=tuple(questions(matrix, found)),
        seconds=(pattern.seconds, pattern.usual_seconds) if isinstance(pattern, QuickAndRight) else None,
        passages=shared_passages(pattern),
    )


def _right(matrix: AnswerMatrix, found: FoundPattern) -> list[PatternQuestion]:
    """Every marked question of the pattern's exams that a member answered, so that their errors show too."""
    cells, questions = matrix.firsts, []
    at = cells.of(found.rows)
    exams = [number for number, exam in enumerate(matrix.exams) if exam in found.pattern.exams]
    at = at[np.isin(matrix.exam_of[cells.column[at]], exams) & (cells.right[at] >= 0)]
    wrong, right = np.add.reduceat(matrix.marks_by_option[1:], matrix.first_option[:-1], axis=1)
    for column, own in _by_column(cells.column, at).items():
        answers = {cells.row[one]: _answer(matrix, one, fits=cells.right[one] == 1) for one in own}
        others = int(right[column] - cells.right[own].sum()), int(right[column] + wrong[column] - len(own))
        key, _, title, exam = matrix.names(column)
        questions.append(PatternQuestion(key, title, exam, None, *others, tuple(map(answers.get, found.rows))))
    return questions


def _wrong(matrix: AnswerMatrix, found: FoundPattern) -> list[PatternQuestion]:
    firsts, retries, questions = matrix.firsts, matrix.retries, []
    columns = {question.key: column for column, question in enumerate(matrix.questions)}
    first, later = (_by_column(cells.column, cells.of(found.rows)) for cells in (firsts, retries))
    for one in common_answers(found.pattern):
        column = columns[one.key]
        options = range(matrix.first_option[column], matrix.first_option[column + 1])
        codes = {code for code, option in enumerate(options) if matrix.answer_text(option) == one.answer}
        answers = {firsts.row[at]: _answer(matrix, at, fits=firsts.code[at] in codes) for at in first.get(column, ())}
        for at in later.get(column, ()) if isinstance(found.pattern, SlightMatch) else ():
            if retries.code[at] in codes and not ((known := answers.get(retries.row[at])) and known.fits):
                answers[retries.row[at]] = _answer(matrix, at, fits=True, retry=True)
        others, own = (one.others_gave, one.others_answered), tuple(map(answers.get, found.rows))
        questions.append(PatternQuestion(one.key, one.title, one.exam, one.answer, *others, own))
    return questions


def _written(matrix: AnswerMatrix, found: FoundPattern) -> list[PatternQuestion]:
    """Each member's whole text. It fits if it has half of the pairs of words that the pattern shows of its passage."""
    from collusion_edx.analysis.detectors.shared_text.words import Words  # Other courses need not compile its patterns.

    writing, questions = matrix.writing, []
    numbers = {question.key: number for number, question in enumerate(writing.questions)}
    own = _by_column(writing.question, np.flatnonzero(np.isin(writing.row, found.rows)))
    for one in shared_passages(found.pattern):
        texts = {writing.row[at]: writing.texts[at] for at in own[numbers[one.key]]}
        words = Words.of([one.text, *texts.values()])
        passage, *theirs = ({*pairwise(words.code[words.span(at)].tolist())} for at in range(len(texts) + 1))
        answers = {
            row: OwnAnswer(text, 2 * len(passage & pairs) >= len(passage), None)
            for (row, text), pairs in zip(texts.items(), theirs, strict=True)
        }
        questions.append(
            PatternQuestion(one.key, one.title, one.exam, one.text, 0, 0, tuple(map(answers.get, found.rows)))
        )
    return questions


def _by_column(column: Ints, at: Ints) -> dict[int, Ints]:
    return {int(column[at[some[0]]]): at[some] for some in rows_by(column[at])}


def _answer(matrix: AnswerMatrix, at: int, *, fits: bool, retry: bool = False) -> OwnAnswer:
    cells = matrix.retries if retry else matrix.firsts
    text, time = matrix.own_text(cells, at), float(cells.time[at])
    # A date alone is no time to show beside another's.
    timed = not math.isnan(time) and matrix.clocks[matrix.exam_of[cells.column[at]]] < 3600
    return OwnAnswer(text, bool(fits), time if timed else None, retry)
