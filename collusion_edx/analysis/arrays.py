"""Names for the kinds of array that the analysis passes around, and the ways to look things up in one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]


def evenly_spaced(count: int, most: int) -> Ints:
    """Up to `most` positions out of `count`: a sample that needs no seed."""
    taken = min(count, most)
    return np.arange(taken) * count // max(taken, 1)


def find_sorted(keys: Ints, wanted: Ints) -> tuple[Ints, Bools]:
    """Where each wanted key is among sorted ones, and whether it is there at all."""
    if not len(keys):
        return np.zeros(len(wanted), np.intp), np.zeros(len(wanted), bool)
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return at, keys[at] == wanted


def positions_between(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Expands ranges. Returns, for every position from a start up to its end, the range's number and the position."""
    counts = ends - starts
    number = np.repeat(np.arange(len(counts)), counts)
    return number, np.arange(len(number)) + (starts - counts.cumsum() + counts)[number]


def positions_equal(keys: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """Every place at which sorted keys hold a wanted one. Returns which one is wanted there, and the place."""
    return positions_between(np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, side="right"))


def rows_by(codes: Ints) -> list[Ints]:
    """The rows of each distinct code, in the order of the codes."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(order) else []
