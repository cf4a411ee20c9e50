"""Cuts the pass over all pairs into blocks, so that no N-by-N array is held and workers can share the work."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

BLOCK = 1024

# What a pass over some blocks found. Shares are joined by concatenation, so nothing may depend on the order of rows.
Found = dict[str, NDArray[Any]]


class Share(NamedTuple):
    """Share `number` of `total` equal ones, counted from 0."""

    number: int = 0
    total: int = 1


def blocks(learners: int, share: Share) -> Iterator[tuple[slice, slice]]:
    """This share's blocks of rows and columns, on and above the diagonal."""
    spans = [slice(start, min(start + BLOCK, learners)) for start in range(0, learners, BLOCK)]
    for position, rows in enumerate(spans):
        # Back and forth, since early rows have more blocks than late ones.
        lap, place = divmod(position, share.total)
        if (share.total - 1 - place if lap % 2 else place) == share.number:
            for columns in spans[position:]:
                yield rows, columns


def joined(parts: Sequence[Found]) -> Found:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
