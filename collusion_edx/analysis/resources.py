"""How a scan uses the machine: spare threads, blocks of pairs that bound its memory, and the garbage collector."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from itertools import accumulate
from typing import Generic, TypeVar

from threadpoolctl import ThreadpoolController

BLOCK = 1024  # Learners on each side of a block of pairs. No N-by-N array is held.
NEW_OBJECTS = 100_000  # Between two runs of the garbage collector.

T = TypeVar("T")

_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


@contextmanager
def spare_threads() -> Iterator[None]:
    """Takes the threads from BLAS, and lends them to each `Batch` that this thread makes. It may be nested."""
    spare = max((library.num_threads for library in _blas().lib_controllers), default=1) - 1
    if not spare:
        yield
        return
    pool = ThreadPoolExecutor(spare)
    token = _pool.set(pool)
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _pool.reset(token)
        pool.shutdown(cancel_futures=True)  # A time limit or Ctrl-C must not wait for calls that have not begun.


class Batch(Generic[T]):
    """Calls on which any spare threads begin at once. The thread that asks for the results makes the rest."""

    def __init__(self, calls: Iterable[Callable[[], T]]) -> None:
        pool = _pool.get()
        self._calls = [(call, pool.submit(call) if pool else Future[T]()) for call in calls]

    def results(self, passed: Callable[[int], None] = lambda number: None) -> list[T]:
        """`passed` is told each call's number once that is made, or under way in another thread."""
        own = {}
        for number, (call, future) in enumerate(self._calls):
            if future.cancel():
                own[number] = call()
            passed(number)
        return [own[number] if number in own else future.result() for number, (_, future) in enumerate(self._calls)]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def blocks(learners: int) -> Iterator[tuple[slice, slice]]:
    """The blocks of rows and columns on and above the diagonal."""
    spans = _spans(learners)
    for position, rows in enumerate(spans):
        for columns in spans[position:]:
            yield rows, columns


def _spans(learners: int) -> list[slice]:
    return [slice(start, min(start + BLOCK, learners)) for start in range(0, learners, BLOCK)]


class BlockRows(Generic[T]):
    """Runs `work` on each row of blocks, as a `Batch`: it gets the learners of that row, and those of each column.

    The columns start at the diagonal, or with `both_ways` at the first learner.
    """

    def __init__(self, work: Callable[[slice, list[slice]], T], learners: int, both_ways: bool = False) -> None:
        spans = _spans(learners)
        block_rows = [(rows, spans[0 if both_ways else position :]) for position, rows in enumerate(spans)]
        self._done = list(accumulate(len(columns) for _, columns in block_rows))
        self._batch = Batch(partial(work, *row) for row in block_rows)

    def results(self, progress: Callable[[float], None]) -> list[T]:
        return self._batch.results(lambda number: progress(self._done[number] / self._done[-1]))


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """A scan makes many small objects without cycles. Looking for cycles as often as usual would take a tenth of it.

    It may be nested, and used by several threads at once.
    """
    usual = gc.get_threshold()
    if raising := 0 < usual[0] < NEW_OBJECTS:
        gc.set_threshold(NEW_OBJECTS)
    try:
        yield
    finally:
        if raising:
            gc.set_threshold(*usual)
