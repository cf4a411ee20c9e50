"""Questions whose commonest wrong answer behaves like a key, and whose key like a wrong answer."""

from __future__ import annotations

import numpy as np

from collusion_edx.analysis.arrays import Bools
from collusion_edx.analysis.course.graded import GradedFirsts

from .figures import RestScores, commonest
from .results import WrongKey

EVIDENCE = np.log(100)  # Against the odds that one key in a hundred is wrong.
FEWEST_GAVE, LEAST_SHARE = 5, 0.25


def wrong_keys(graded: GradedFirsts, rest: RestScores, among: Bools) -> list[WrongKey]:
    """A key draws more learners than its closest rival, and stronger ones. A wrong key turns both leads round.

    Each lead is taken to be normal about the course's usual one, which gives a likelihood ratio for its being turned.
    """
    slots = commonest(graded, rest.gave)
    rivals, rights = rest.gave[slots], rest.answers - rest.errors
    noise = 1 / (rivals + 0.5) + 1 / (rights + 0.5)
    in_number = np.log((rights + 0.5) / (rivals + 0.5))
    of_right = (rest.total - graded.by_question(rest.total_of_slot)) / rights.clip(1)
    in_strength = (of_right - rest.total_of_slot[slots] / rivals.clip(1)) / rest.spread
    known = (rights > 0) & (rivals > 0) & ~np.isnan(in_strength)
    in_strength = np.where(known, in_strength, 0)
    # The limits keep a quiz of three questions, or one with many wrong keys, from setting an absurd standard.
    usual_number = np.clip(np.median(in_number[known]) if known.any() else 0, 1, 1.5)
    usual_strength = np.clip(np.median(in_strength[known]) if known.any() else 0, 0.4, 0.8)
    evidence = -2 * usual_number * in_number / (1 + np.minimum(noise, 0.5))
    evidence -= 2 * usual_strength * in_strength / ((usual_strength / 2) ** 2 + noise)
    suspects = (evidence > EVIDENCE) & (rivals >= np.maximum(FEWEST_GAVE, LEAST_SHARE * rest.answers))
    if not suspects.any():
        return []

    cells, found = graded.cells, []
    at = np.flatnonzero(suspects[cells.column])
    at = at[among[cells.row[at]]]
    at = at[np.argsort(cells.column[at], kind="stable")]
    for own in np.split(at, np.flatnonzero(np.diff(cells.column[at])) + 1):
        column = int(cells.column[own[0]])
        scores = rest.standing[cells.row[own]] - rest.weight[cells.row[own]] * (
            cells.right[own] - rights[column] / len(own)
        )
        strongest = own[scores >= np.quantile(scores, 2 / 3) - 1e-9]
        right = cells.right[strongest] == 1
        gave = ~right & (cells.code[strongest] == slots[column] - graded.first_slot[column])
        if gave.sum() > right.sum():
            answer = graded.answer_text(slots[column])
            found.append(WrongKey(*graded.names(column), answer, float(gave.mean()), float(right.mean())))
    return found
