"""What a problem's structure says for the honest: one slip that shows in several answers counts once."""

from collections import defaultdict

import numpy as np
from scipy.special import bdtr

from collusion_edx.analysis.arrays import Bools, Floats, Ints, first_of_each, joint_codes
from collusion_edx.analysis.course.matrix import GAP, AnswerMatrix
from collusion_edx.analysis.course.typed import NONE, chains

from .responses import Responses

# All chosen on trials.
NEARLY_RIGHT = 0.05  # Errors within this share of the key are one habit: coarse rounding, or g = 10 to any power.
# Two parts are independent if those who err in one are right in the other at least this share as often as the rest.
INDEPENDENT, LEAST_RIGHT = 0.6, 3
BEYOND_DOUBT = 0.001  # The p-value at which parts that ask for no number count as dependent.


def repeated_slips(matrix: AnswerMatrix, responses: Responses) -> Bools:
    """(cells,): wrong numbers whose factor, or whose text, the learner has had before."""
    found = np.zeros(len(responses.wrong), bool)
    typed, cells = matrix.typed, matrix.firsts
    if typed is None or cells.typed is None:
        return found
    errors = np.flatnonzero(responses.wrong & (cells.typed != NONE))
    # A factor and its inverse are one habit, as with a wrong unit above or below the line.
    size = np.abs(typed.factor)
    near = (typed.ratio > 0) & (size <= np.fmax(NEARLY_RIGHT, 2 * typed.rounding))
    habit = np.where(near, 0, size)

    sized = errors[~np.isnan(size[cells.typed[errors]])]
    own = cells.typed[sized]
    order, begins = chains(2 * cells.row[sized] + (typed.ratio[own] < 0), habit[own], typed.blur[own])
    if len(at := sized[order]):
        found[at[at != np.minimum.reduceat(at, np.flatnonzero(begins))[begins.cumsum() - 1]]] = True
    # A stock answer, such as 100, is another factor each time.
    stock = errors[matrix.randomised[responses.column[errors]]]
    found[stock[~first_of_each(cells.row[stock], typed.meaning[cells.typed[stock]])]] = True
    return found


def carried_slips(matrix: AnswerMatrix, responses: Responses) -> Bools:
    """(cells,): errors in a part that depends on an earlier part which the learner also got wrong.

    Typed numbers are taken to depend on each other until the class shows otherwise. For other parts it is the other
    way round, since one problem often holds a whole quiz.
    """
    found, problems = np.zeros(len(responses.wrong), bool), defaultdict(list)
    for column, question in enumerate(matrix.questions):
        if question.problem:
            problems[question.problem].append(column)
    for parts in (np.array(columns) for columns in problems.values() if len(columns) > 1):
        rows = np.flatnonzero(responses.sat[:, responses.exam_of[parts]].any(1))
        cell = responses.cell(rows[:, None], parts)
        erred = (cell != GAP) & responses.wrong[cell]
        wrong, right = erred.astype(np.float32), ((cell != GAP) & ~erred).astype(np.float32)
        # (parts, parts): of those whose first error was in the one, how many were right in the other.
        first = wrong * (wrong.cumsum(1) == 1)
        recovered, tried = first.T @ right, first.T @ (wrong + right)
        usual = INDEPENDENT * (right.T @ right) / (right.T @ (wrong + right)).clip(1)
        shown_apart = recovered >= np.maximum(LEAST_RIGHT, usual * tried)
        shown_tied = bdtr(recovered, tried.astype(int), usual) < BEYOND_DOUBT
        tied = np.where(np.outer(matrix.numeric[parts], matrix.numeric[parts]), ~shown_apart, shown_tied)
        found[cell[erred & (wrong @ np.triu(tied, 1) > 0)]] = True
    return found


def share_in_own_variant(matrix: AnswerMatrix, responses: Responses) -> tuple[Ints, Floats]:
    """The wrong first answers to randomised questions, and each one's share of the others' errors on its variant.

    Some slips give another factor on each variant. They look rare in the class, but not to two who often have the
    same figures.
    """
    typed, cells = matrix.typed, matrix.firsts
    if typed is None or cells.typed is None:
        return np.zeros(0, np.intp), np.zeros(0)
    errors = np.flatnonzero(responses.wrong & matrix.randomised[responses.column])
    variant = typed.variant[cells.typed[errors]]
    same = joint_codes(responses.option[errors], typed.seed[cells.typed[errors]])
    return errors, (np.bincount(same)[same] - 1) / np.bincount(variant)[variant]
