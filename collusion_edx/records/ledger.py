"""Facts in columns."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from operator import attrgetter, is_
from typing import Any, Generic, TypeVar

import numpy as np
from msgspec import structs
from numpy.typing import DTypeLike, NDArray

from collusion_edx.analysis.arrays import Bools, Floats, Ints, joint_codes, last_rows, renumbered
from collusion_edx.analysis.inputs import Learner

from .facts import Fact

F = TypeVar("F", bound=Fact, covariant=True)
G = TypeVar("G", bound=Fact)
K = TypeVar("K", bound=Hashable)

NOBODY = Learner("", "")  # The account of a fact about the course itself.


class Codes(dict[K, int]):
    """Numbers its keys in the order of their first use."""

    def __missing__(self, key: K) -> int:
        self[key] = code = len(self)
        return code

    def of(self, keys: Iterable[K]) -> Ints:
        return np.fromiter(map(self.__getitem__, keys), np.int32)


@dataclass(frozen=True)
class Ledger(Generic[F]):
    """One course. Accounts and facts are listed apart, so that Python loops over them and never over the rows.

    An account is a key and a username as a source gave them: a learner who was renamed has two. The lists may hold
    more than the rows use. Rows whose times are equal or unknown count in the order given.
    """

    accounts: tuple[Learner, ...] = ()
    facts: tuple[F, ...] = ()
    account: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    fact: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    time: Floats = field(default_factory=lambda: np.zeros(0))  # Seconds since 1970, or NaN.

    @staticmethod
    def of(rows: Iterable[tuple[Learner, G, float]]) -> Ledger[G]:
        accounts, facts = Codes[Learner](), Codes[G]()
        table = np.fromiter(((accounts[who], facts[what], when) for who, what, when in rows), "i4, i4, f8")
        return Ledger(tuple(accounts), tuple(facts), *(table[name].copy() for name in ("f0", "f1", "f2")))

    @staticmethod
    def joined(parts: Sequence[Ledger[G]]) -> Ledger[G]:
        """The parts' rows, one part after the other."""
        parts = [part for part in parts if len(part)]
        if len(parts) < 2:
            return parts[0] if parts else Ledger()
        accounts, facts = Codes[Learner](), Codes[G]()
        account = np.concatenate([_through(accounts.of(part.accounts), part.account) for part in parts])
        # Only facts of one kind can be equal, and a table's answers are too many to look up for nothing.
        alone = set(map(type, parts[0].facts)).isdisjoint(type(fact) for part in parts[1:] for fact in part.facts)
        own, codes, others = (parts[0].facts, [parts[0].fact], parts[1:]) if alone else ((), [], parts)
        fact = np.concatenate([*codes, *(_through(facts.of(part.facts) + len(own), part.fact) for part in others)])
        return Ledger(tuple(accounts), (*own, *facts), account, fact, np.concatenate([part.time for part in parts]))

    def __len__(self) -> int:
        return len(self.time)

    def rows(self) -> Iterable[tuple[Learner, F, float]]:
        accounts, facts = self.accounts.__getitem__, self.facts.__getitem__
        return zip(
            map(accounts, self.account.tolist()), map(facts, self.fact.tolist()), self.time.tolist(), strict=True
        )

    def take(self, which: Bools | Ints | slice) -> Ledger[F]:
        if isinstance(which, np.ndarray) and which.dtype == bool:
            if (count := np.count_nonzero(which)) == len(which):
                return self
            stretch = slice(first := int(which.argmax()), first + count)
            if 2 * count > len(which) and which[stretch].all():  # As a table's answers are. They need no copy.
                which = stretch
        return replace(self, account=self.account[which], fact=self.fact[which], time=self.time[which])

    def where(self, wanted: Callable[[F], bool]) -> Bools:
        """Which rows have such a fact."""
        return self._rows_with(map(wanted, self.facts))

    def of_kind(self, kind: type[G]) -> Bools:
        """Which rows have this kind of fact. It is several times faster than `where`."""
        return self._rows_with(map(is_, map(type, self.facts), repeat(kind)))

    def _rows_with(self, by_fact: Iterable[bool]) -> Bools:
        found = np.fromiter(by_fact, bool, len(self.facts))
        return np.full(len(self), found.all()) if found.all() or not found.any() else found[self.fact]

    def having(self, wanted: Callable[[F], bool]) -> Ledger[F]:
        """The rows that have such a fact."""
        return self.take(self.where(wanted))

    def only(self, kind: type[G]) -> Ledger[G]:
        """The rows of one kind of fact, listing just the facts that they use. Accounts keep their numbers."""
        rows: Ledger[Any] = self.take(self.of_kind(kind)).with_used_facts()
        return rows

    def with_used_facts(self) -> Ledger[F]:
        used, fact = renumbered(self.fact)
        return replace(self, facts=_picked(self.facts, used), fact=fact)

    def pruned(self) -> Ledger[F]:
        """The same rows, listing only the accounts and facts that they use."""
        used, account = renumbered(self.account)
        return replace(self.with_used_facts(), accounts=_picked(self.accounts, used), account=account)

    def column(self, name: str, dtype: DTypeLike = np.int32) -> NDArray[Any]:
        """A numeric field for each row, after `only`."""
        values = np.fromiter(map(attrgetter(name), self.facts), dtype, len(self.facts))
        return values[self.fact] if values.any() else np.zeros(len(self), dtype)

    def coded(self, value: Callable[[F], K]) -> tuple[list[K], Ints]:
        """The distinct values of something about a fact, and each row's place among them."""
        values = Codes[K]()
        codes = values.of(map(value, self.facts))
        return list(values), codes[self.fact]

    def by_last_use(self, value: Callable[[F], K]) -> list[K]:
        """The distinct values of something about a fact, with the one said last at the end.

        Those that no row uses come first, then those with no time.
        """
        last, values = np.full(len(self.facts), -1.0), Codes[K]()
        np.maximum.at(last, self.fact, np.fmax(self.time, 0))
        codes = values.of(map(value, self.facts))[np.argsort(last, kind="stable")]
        return list(map(list(values).__getitem__, np.argsort(last_rows(codes)).tolist()))

    def rewritten(self, change: Callable[[F], G]) -> Ledger[G]:
        """The same rows, with each fact changed."""
        return Ledger(self.accounts, tuple(map(change, self.facts)), self.account, self.fact, self.time)

    def amended(self, rows: Ints, change: Callable[..., F] = structs.replace, **columns: NDArray[Any]) -> Ledger[F]:
        """The same rows, of which those in `rows` get `change(fact, **values)`. A column has a value for each."""
        if not len(rows):
            return self
        group = joint_codes(self.fact[rows], *columns.values())
        example = last_rows(group)
        cases = zip(*(column[example].tolist() for column in (self.fact[rows], *columns.values())), strict=True)
        new = (change(self.facts[old], **dict(zip(columns, values, strict=True))) for old, *values in cases)
        fact = self.fact.astype(np.int32)
        fact[rows] = len(self.facts) + group
        return replace(self, facts=(*self.facts, *new), fact=fact)


def _through(codes: Ints, column: Ints) -> Ints:
    return column if np.array_equal(codes, np.arange(len(codes))) else codes[column]


def _picked(values: tuple[K, ...], numbers: Ints) -> tuple[K, ...]:
    return values if len(numbers) == len(values) else tuple(map(values.__getitem__, numbers.tolist()))
