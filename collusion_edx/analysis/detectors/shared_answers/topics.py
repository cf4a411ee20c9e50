"""Finds topics that cut across the exams. Two learners who are weak in the same one share errors honestly."""

from __future__ import annotations

import numpy as np
from scipy.linalg import eigh

from collusion_edx.analysis.arrays import Ints
from collusion_edx.analysis.published.distances import spread

from .model import Model
from .responses import Responses

LEARNERS, MOST_CELLS = 1000, 1_000_000
MOST_SPLITS = 4


def topic_splits(responses: Responses, model: Model) -> list[Ints]:
    """Splits of the questions in two, by the sign of each principal component of the errors that stands out."""
    questions, question_of = responses.shape[1], responses.question_of
    rows = spread(responses.shape[0], min(LEARNERS, MOST_CELLS // questions))
    # A weak topic shows in any wrong answer, and a ring in one. Without the commonest, a ring cannot pass for a topic.
    commonest = np.lexsort((-model.popularity, question_of))[responses.key]
    other_error = model.popularity > 0
    other_error[commonest[np.bincount(question_of, other_error) > 1]] = False
    other_share = np.bincount(question_of, model.popularity * other_error)

    cells = responses.cells.of(rows)
    column, residual = responses.column[cells], np.zeros((len(rows), questions), np.float32)
    residual[np.repeat(np.arange(len(rows)), responses.answers[rows]), column] = (
        other_error[responses.slot[cells]] - model.wrong[cells] * other_share[column]
    )
    for axis in (0, 1, 0):
        residual /= np.sqrt((residual**2).mean(axis, keepdims=True)).clip(0.05)

    narrow = residual if questions <= len(rows) else residual.T
    size = narrow.shape[1]
    values, vectors = eigh(narrow.T @ narrow, subset_by_index=(max(size - MOST_SPLITS, 0), size - 1))
    loadings = vectors if questions <= len(rows) else narrow @ vectors
    # Noise alone gives eigenvalues up to the Marchenko-Pastur edge.
    standing = loadings[:, values > (len(rows) ** 0.5 + questions**0.5) ** 2]
    return [(loading > 0).astype(np.intp) for loading in standing.T[::-1]]
