"""Finding things in sorted columns, many at a time."""

from __future__ import annotations

import numpy as np

from collusion_edx.analysis.arrays import Bools, Ints
from collusion_edx.analysis.course.matrix import AnswerMatrix


def cell_keys(matrix: AnswerMatrix, row: Ints, column: Ints) -> Ints:
    """One number for each cell, which sorts by row and then by column. MAX_CELLS keeps it within 32 bits."""
    return np.asarray(row * len(matrix.questions) + column, np.int32)


def positions(keys: Ints, wanted: Ints) -> tuple[Ints, Bools]:
    """Where each wanted key is among sorted ones, and whether it is there at all."""
    if not len(keys):
        return np.zeros(len(wanted), np.intp), np.zeros(len(wanted), bool)
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return at, keys[at] == wanted


def runs(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Every position from each start up to its end, after the number of the run that it is in."""
    counts = ends - starts
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) + (starts - counts.cumsum() + counts)[run]


def evenly(values: Ints, most: int) -> Ints:
    """All the values, or `most` of them at even steps."""
    return values if len(values) <= most else values[((np.arange(most) + 0.5) * len(values) / most).astype(np.intp)]
