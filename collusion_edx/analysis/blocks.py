"""Cuts the pass over all pairs into blocks, so that no N-by-N array is held and workers can share the work."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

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


def map_stripes(
    work: Callable[[slice, list[slice]], Found], learners: int, share: Share, progress: Callable[[float], None]
) -> list[Found]:
    """Run `work` on each stripe of rows and its columns, on as many threads as BLAS is allowed."""
    by_rows = groupby(blocks(learners, share), key=lambda block: block[0])
    stripes = [(rows, [columns for _, columns in own]) for rows, own in by_rows]
    if len(stripes) < 2:
        return [work(*stripe) for stripe in stripes]
    blas = ThreadpoolController().select(user_api="blas")
    pool = ThreadPoolExecutor(max((library["num_threads"] for library in blas.info()), default=1))
    done, found = np.cumsum([len(columns) for _, columns in stripes]), []
    try:
        with blas.limit(limits=1):
            for position, part in enumerate(pool.map(lambda stripe: work(*stripe), stripes)):
                found.append(part)
                progress(done[position] / done[-1])
    finally:
        # A time limit or Ctrl-C must not wait for the stripes that have not begun.
        pool.shutdown(cancel_futures=True)
    return found


def joined(parts: Sequence[Found]) -> Found:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
