"""Names for the kinds of array that the analysis passes around, and the ways to search, sort and number rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]

_BLOCK = 1 << 16  # Rows whose temporary values fit the processor's cache.


def evenly_spaced(count: int, most: int) -> Ints:
    """Up to `most` positions out of `count`: a sample that needs no seed."""
    taken = min(count, most)
    return np.arange(taken) * count // max(taken, 1)


def slices_of(sizes: Ints, total: int) -> list[slice]:
    """Cuts a list into stretches whose sizes add up to about `total`. There is always one."""
    ends = [*(np.flatnonzero(np.diff(sizes.cumsum() // total)) + 1).tolist(), len(sizes)]
    return list(map(slice, [0, *ends], ends))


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


def stable_order(codes: Ints) -> Ints:
    """What `argsort` gives. Codes that fit 16 bits sort several times faster in so small a type."""
    narrow = np.min_scalar_type(codes.max(initial=0)) if codes.min(initial=0) >= 0 else codes.dtype
    return np.argsort(codes.astype(narrow, copy=False), kind="stable")


def rows_by(codes: Ints) -> list[Ints]:
    """The rows of each distinct code, in the order of the codes."""
    order = stable_order(codes)
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(order) else []


def renumbered(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct codes in order, and each row's place among them. No code may be negative."""
    size = int(codes.max(initial=-1)) + 1
    if size > 8 * len(codes) + 65536:  # Otherwise a flag for each possible code is several times faster.
        used, place = np.unique(codes, return_inverse=True)
        return used, place.astype(np.int32)
    present = np.zeros(size, bool)
    present[codes] = True
    if present.all():
        return np.arange(size), codes.astype(np.int32, copy=False)
    used, place = np.flatnonzero(present), np.empty(size, np.int32)
    place[used] = np.arange(len(used))
    return used, place[codes]


def joint_codes(*columns: NDArray[Any]) -> Ints:
    """A number, counted from 0, that two rows share exactly if they agree in every column. NaN equals NaN."""
    group: Ints = np.zeros(len(columns[0]), np.int32)
    size = 1
    for column in columns:
        codes = np.unique(column, return_inverse=True)[1] if column.dtype.kind == "f" else column
        if (least := int(codes.min(initial=0))) < 0:
            codes = codes.astype(np.int64) - least
        if codes.max(initial=0) >= 2**31:
            codes = renumbered(codes.astype(np.int64, copy=False))[1]
        values = int(codes.max(initial=0)) + 1
        if size > 1 and size * values > len(group):  # Renumber only once the range is larger than the rows.
            used, group = renumbered(group)
            size = len(used)
        size *= values
        group = group.astype(np.int32 if size < 2**31 else np.int64, copy=False)
        group *= values
        np.add(group, codes, out=group, dtype=group.dtype, casting="unsafe")
    return renumbered(group)[1]


def last_rows(group: Ints) -> Ints:
    """The last row of each group, for groups numbered from 0 without gaps."""
    last = np.zeros(int(group.max(initial=-1)) + 1, np.int32)
    last[group] = np.arange(len(group), dtype=np.int32)  # Of the values for one place, numpy keeps the last.
    return last.astype(np.intp)


def first_of_each(owner: Ints, value: Ints) -> Bools:
    """Marks each owner's first row with a value. It is quickest where the owners are in order."""
    first = np.zeros(len(owner), bool)
    first[np.unique(owner.astype(np.int64) * (int(value.max(initial=0)) + 1) + value, return_index=True)[1]] = True
    return first


def surely_distinct(first: Ints, second: Ints) -> bool:
    """True only if no two rows agree in both codes. It needs far less time and memory than `joint_codes`."""
    width = int(second.max(initial=0)) + 1
    if (size := (int(first.max(initial=0)) + 1) * width) > 256 * len(first):
        return False
    seen = np.zeros(size, bool)
    for start in range(0, len(first), _BLOCK):
        seen[first[start : start + _BLOCK].astype(np.intp) * width + second[start : start + _BLOCK]] = True
    return bool(np.count_nonzero(seen) == len(first))


def same_as_previous(*columns: NDArray[Any]) -> Bools:
    same = np.ones(len(columns[0]), bool)
    same[:1] = False
    for column in columns:
        same[1:] &= column[1:] == column[:-1]
    return same


def latest_before(owner: Ints, time: Floats, asker: Ints, asked_at: Floats) -> Ints:
    """For each `asker`, the latest row that has it as `owner` and whose `time` is not after `asked_at`, or -1."""
    count = len(owner)
    owner = np.r_[owner, asker]
    order = np.lexsort((np.r_[time, asked_at], owner))
    last = order[np.maximum.accumulate(np.where(order < count, np.arange(len(order)), 0))]
    found = np.empty(len(order), np.intp)
    found[order] = np.where((last < count) & (owner[last] == owner[order]), last, -1)
    return found[count:]


def count_distinct(group: Ints, value: Ints, size: int = 0) -> Ints:
    """How many distinct values, such as learners, each group's rows have."""
    return np.bincount(group[last_rows(joint_codes(group, value))], minlength=size)
