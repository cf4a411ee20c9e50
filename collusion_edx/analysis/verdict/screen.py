"""One matrix product over all pairs that lets through every pair whose evidence could reach a level.

An exam's log ratio is concave in the rate and 0 at rate 0, so at any rate it is at most its value at the lowest
rate, if positive, times the ratio of the two rates. Summed over the exams, that bounds every mixture.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..arrays import Floats, Ints
from ..blocks import Share, blocks
from ..sheet import GAP
from .evidence import RATES

# Beyond this many, a question's answers share columns. That can only raise the bound.
MOST_COLUMNS = 16
# Bounds the work for a leaked answer sheet, whose thousands of holders the group test collects anyway.
MOST_PARTNERS = 40
ROUNDING = 0.01


def screen(answer: Ints, chance: Floats, exam_of: Ints, level: float, share: Share) -> Iterator[tuple[Ints, Ints]]:
    """Pairs of rows, block by block, the lower row first."""
    column, question_of = _columns(answer)
    edges = np.searchsorted(exam_of[question_of], np.arange(exam_of.max() + 2))
    rate = RATES[0]
    held, weights = None, np.empty(0, np.float32)
    for rows, others in blocks(len(answer), share):
        if held != rows:
            held, answered = rows, column[rows] != GAP
            weights = _spread(column[rows], np.log1p(rate / (1 - rate) / chance[rows]), len(question_of))
            weights += np.log1p(-rate) * answered[:, question_of]
        gave = _spread(column[others], np.ones(1, np.float32), len(question_of))
        bound = np.zeros((len(weights), len(gave)), np.float32)
        exam = np.empty_like(bound)
        for start, end in pairwise(edges):
            np.matmul(weights[:, start:end], gave[:, start:end].T, out=exam)
            bound += np.maximum(exam, 0, out=exam)
        a, b = _above(np.triu(bound, 1) if rows == others else bound, max(level * rate / RATES[-1] - ROUNDING, 0))
        yield a + rows.start, b + others.start


def _columns(answer: Ints) -> tuple[Ints, Ints]:
    """Each answer's column in the one-hot layout, and each column's question."""
    widths = answer.max(0).clip(0, MOST_COLUMNS - 1) + 1
    half = MOST_COLUMNS // 2
    column = np.where(answer < MOST_COLUMNS, answer, half + answer % half) + (widths.cumsum() - widths).astype(np.int32)
    return np.where(answer == GAP, GAP, column), np.repeat(np.arange(len(widths)), widths)


def _spread(column: Ints, values: Floats, width: int) -> Floats:
    spread = np.zeros((len(column), width + 1), np.float32)
    np.put_along_axis(spread, column, values, 1)  # A GAP lands in the spare last column.
    return spread[:, :width]


def _above(bound: Floats, level: float) -> tuple[Ints, Ints]:
    a, b = np.divmod(np.flatnonzero(bound > level), bound.shape[1])
    if len(a) <= MOST_PARTNERS * sum(bound.shape):
        return a, b
    kept = strongest(a, b + len(bound), bound[a, b], MOST_PARTNERS)
    return a[kept], b[kept]


def strongest(a: Ints, b: Ints, weight: Floats, most: int) -> Ints:
    """The positions of the pairs that are among the `most` strongest of either of their learners."""
    learner = np.concatenate([a, b])
    order = np.lexsort((np.concatenate([b, a]), -np.tile(weight, 2), learner))
    rank = np.arange(len(order)) - np.searchsorted(learner[order], learner[order])
    return np.unique(order[rank < most] % max(len(a), 1))
