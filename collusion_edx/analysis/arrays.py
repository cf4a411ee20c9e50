"""Names for the kinds of array that the analysis passes around, and a sample of one."""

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
