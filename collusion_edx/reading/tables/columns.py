"""A table's cells as columns of codes. Every cell is text: `NA` is no gap, and `007` no number."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from collusion_edx.analysis.arrays import Bools, Floats, Ints, joint_codes, last_rows
from collusion_edx.analysis.course.matrix import check_size
from collusion_edx.errors import InputError
from collusion_edx.records.ledger import Codes

from ..sources import Remarks, Text, listed, texts
from .cells import Times, unguarded, utc_seconds
from .chunks import Chunk, Frame, Spellings, chunks
from .headers import Header, find_header, plain_name

_KEPT_BYTES = 16 << 20  # Chosen by timing. More raises the peak of memory.


@dataclass(frozen=True)
class Column:
    """Row n holds `values[codes[n]]`. The first value is always the empty one."""

    codes: Ints
    values: list[str]

    @classmethod
    def of(cls, codes: Ints, texts: Sequence[str]) -> Column:
        """From texts in any order, which may repeat."""
        values = Codes({"": 0})
        return cls(values.of(texts).astype(np.min_scalar_type(-len(values)))[codes], list(values))

    def mapped(self, function: Callable[[str], object], dtype: DTypeLike = bool) -> NDArray[Any]:
        """The function of each row's cell, called once for each distinct value."""
        return np.fromiter(map(function, self.values), dtype, len(self.values))[self.codes]

    def filled(self) -> Bools:
        filled: Bools = self.codes != 0
        return filled

    def take(self, which: Bools | Ints | slice) -> Column:
        return Column(self.codes[which], self.values)

    def cells(self) -> list[str]:
        return [self.values[code] for code in self.codes.tolist()]


@dataclass(frozen=True)
class Table:
    """The rows that hold anything. `seconds` has the times already understood, whose cells in `time` are empty."""

    name: str
    columns: dict[str, Column]
    seconds: Floats

    def __len__(self) -> int:
        return len(self.seconds)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Column:
        """A column that the table lacks is empty."""
        return self.columns.get(name) or Column(np.broadcast_to(np.int8(0), len(self)), [""])

    def take(self, which: Bools | Ints | slice) -> Table:
        if isinstance(which, np.ndarray) and which.dtype == bool and which.all():
            return self
        return Table(self.name, {name: one.take(which) for name, one in self.columns.items()}, self.seconds[which])

    def having(self, **columns: Column) -> Table:
        return replace(self, columns=self.columns | columns)

    def without(self, name: str) -> Table:
        return replace(self, columns={other: cells for other, cells in self.columns.items() if other != name})

    def rows(self, *names: str) -> Iterator[tuple[str, ...]]:
        return zip(*(self[name].cells() for name in names), strict=True)

    def numbered(self, *names: str) -> Ints:
        """A number, counted from 0, that rows share if they agree in these columns."""
        varied = [self.columns[name].codes for name in names if len(self[name].values) > 1]
        return joint_codes(*varied) if varied else np.zeros(len(self), np.int32)

    def distinct(self, *names: str) -> tuple[Ints, Iterator[tuple[str, ...]]]:
        """Each row's place among the distinct combinations of these cells, and those."""
        group = self.numbered(*names)
        rows = last_rows(group)
        return group, zip(*(self[name].take(rows).cells() for name in names), strict=True)

    def combined(self, function: Callable[..., str], *names: str) -> Column:
        """The function of each row's cells, called once for each distinct combination."""
        group, cells = self.distinct(*names)
        return Column.of(group, [function(*some) for some in cells])


@dataclass(frozen=True)
class TableFile:
    """A table whose header is known, and whose rows are still to be read."""

    source: Text | Frame
    header: Header
    remarks: Remarks

    @property
    def name(self) -> str:
        return self.source.name


def read_table(file: TableFile, positions: Mapping[str, int], questions: int = 0) -> Table:
    """The columns at `positions`. Given its least number of `questions`, too large a course is refused early."""
    spellings = {name: Spellings(_clean) for name in positions}
    parts: dict[str, list[Ints]] = {name: [np.zeros(0, np.int8)] for name in positions}
    seconds: list[Floats] = [np.zeros(0)]

    def times_in(chunk: Chunk) -> Times:
        return utc_seconds(chunk.encoded(positions["time"]) if "time" in positions else np.zeros(len(chunk), "S1"))

    def add(chunk: Chunk, times: Future[Times]) -> None:
        coded = {name: chunk.coded(at, spellings[name]) for name, at in positions.items() if name != "time"}
        known, unread, places = times.result()
        if "time" in positions:
            coded["time"] = spellings["time"].of(unread).take(places)
        filled = np.logical_or.reduce([codes != 0 for codes in coded.values()])
        keep = slice(None) if filled.all() else filled
        for name, codes in coded.items():
            parts[name].append(codes[keep].astype(np.min_scalar_type(-len(spellings[name].texts))))
        seconds.append(known[keep])
        counts = {name: len(spellings[name].texts) - 1 for name in ("course_id", "username") if name in spellings}
        if questions and counts.get("course_id", 0) <= 1:
            check_size(file.name, counts.get("username", 1), questions)

    # After freeing so large a block, glibc keeps each chunk's memory for the next, and does not fetch it anew.
    bytes(_KEPT_BYTES)
    # Splitting a chunk into cells, reading its times and coding the rest are each about a third of the work.
    with ThreadPoolExecutor(2) as pool:
        adding = pool.submit(lambda: None)
        for chunk in chunks(file.source, file.header, file.remarks):
            times = pool.submit(times_in, chunk)
            adding.result()
            adding = pool.submit(add, chunk, times)
        adding.result()
    columns = {name: Column(np.concatenate(parts.pop(name)), list(spellings[name].texts)) for name in positions}
    table = Table(file.name, columns, np.concatenate(seconds))
    return _without_headers(table, {name: file.header.cells[position] for name, position in positions.items()})


def read_columns(
    path: str | PathLike[str], required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, list[str]]:
    """The named columns of a small table, such as a list of learners."""
    remarks = Remarks()
    for text in chain.from_iterable(texts(file, remarks) for file in listed([path])):
        if header := find_header(text.head, lambda header: header.has(*required)):
            table = read_table(TableFile(text, header, remarks), header.positions(*required, *optional))
            if remarks.notes or remarks.skipped.total():
                raise InputError(f"{text.name} is cut off, or has rows that do not fit its header.")
            return {name: column.cells() for name, column in table.columns.items()}
    raise InputError(f"{path} has no header with the column {' and '.join(required)}.")


def _clean(text: str) -> str:
    text = unguarded(text.strip()).strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ").strip("\ufeff\u200b")


def _without_headers(table: Table, names: Mapping[str, str]) -> Table:
    """Files that were pasted together repeat their header."""
    repeated = np.ones(len(table), bool)
    for name, cell in sorted(names.items(), key=lambda pair: len(table[pair[0]].values))[:3]:
        repeated &= table[name].mapped(lambda value, cell=cell: plain_name(value) == plain_name(cell))  # type: ignore[misc]
        if not repeated.any():
            return table
    return table.take(~repeated)
