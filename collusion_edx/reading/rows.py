"""Attempts in columns, and the small tools that fill and sort them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from collusion_edx.analysis.arrays import Bools, Floats, Ints

K = TypeVar("K", bound=Hashable)

_ROW = np.dtype("i4, i4, i4, i1, f8, i4, ?")


@dataclass(frozen=True)
class Rows:
    """The columns mean what they do in `Attempts`."""

    learner: Ints
    item: Ints
    answer: Ints
    correct: Ints
    time: Floats
    variant: Ints
    retry: Bools  # The source says that the learner had submitted the problem before.

    @classmethod
    def of(cls, rows: Iterable[tuple[int, int, int, int, float, int, bool]]) -> Rows:
        table = np.fromiter(rows, _ROW)
        return cls(*(table[name].copy() for name in _ROW.names or ()))

    @classmethod
    def joined(cls, parts: Sequence[Rows]) -> Rows:
        if len(parts) == 1:
            return parts[0]
        return cls(*map(np.concatenate, zip(*(part.columns() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.learner)

    def columns(self) -> tuple[NDArray[Any], ...]:
        return self.learner, self.item, self.answer, self.correct, self.time, self.variant, self.retry

    def take(self, which: Bools | Ints) -> Rows:
        return Rows(*(column[which] for column in self.columns()))


class Codes(dict[K, int]):
    """Numbers its keys in the order of their first use."""

    def __missing__(self, key: K) -> int:
        self[key] = code = len(self)
        return code

    def of(self, keys: Iterable[K]) -> Ints:
        return np.fromiter(map(self.__getitem__, keys), np.int32)


def groups(*columns: Ints) -> Ints:
    """A number, counted from 0, that two rows share exactly if they agree in every column."""
    group = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        values, codes = np.unique(column, return_inverse=True)
        group = np.unique(group * len(values) + codes, return_inverse=True)[1]
    return group


def same_as_previous(*columns: NDArray[Any]) -> Bools:
    same = np.ones(len(columns[0]), bool)
    same[:1] = False
    for column in columns:
        same[1:] &= column[1:] == column[:-1]
    return same
