"""A table's rows, some thousands at a time, from delimited text or from a data frame."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol
from warnings import catch_warnings

import numpy as np
from numpy.typing import NDArray

from collusion_edx.analysis.arrays import Ints
from collusion_edx.errors import InputError
from collusion_edx.records.limits import MAX_LINE, Skip

from ..sources import Text
from ..streams import Remarks
from .headers import Header
from .plain_rows import PlainRows
from .spellings import Spellings
from .times import TIME_WIDTH

_CHUNK_BYTES = 1 << 22
_FRAME_ROWS = 1 << 18
_END = "end of chunk"
_QUOTE_FIX = 'Remove it, or put the cell in quotation marks and double those within it: "5""".'


class Chunk(Protocol):
    def __len__(self) -> int: ...

    def coded(self, column: int, spellings: Spellings) -> Ints:
        """Each row's code."""

    def encoded(self, column: int) -> NDArray[np.bytes_]:
        """The cells in UTF-8, for times, which are nearly all distinct."""


@dataclass(frozen=True)
class Frame:
    """A pandas data frame, to be read as the table that it would save as."""

    name: str
    rows: Any

    @classmethod
    def of(cls, frame: Any) -> Frame:
        """An index that has a name, or is not just the rows' numbers, becomes the first columns."""
        with catch_warnings(action="ignore"):  # About the speed of a frame with many columns.
            if any(name is not None and name not in frame.columns for name in frame.index.names):
                frame = frame.reset_index(allow_duplicates=True)
            elif frame.index.nlevels == 1 and not Header(tuple(map(str, frame.columns))).has("username"):
                frame = frame.reset_index(names="", allow_duplicates=True)
        return cls("The data frame", frame)

    def header(self) -> Header:
        return Header(tuple(str(name).strip() for name in self.rows.columns))

    def __len__(self) -> int:
        return len(self.rows)

    def coded(self, column: int, spellings: Spellings) -> Ints:
        codes, texts = self._distinct(column)
        return spellings.of(texts).take(codes)

    def encoded(self, column: int) -> NDArray[np.bytes_]:
        cells = self.rows.iloc[:, column]
        if cells.dtype.kind == "M":
            times = cells.to_numpy("datetime64[us]")
            return np.where(np.isnat(times), b"", times.astype("S26"))
        if _holds_only_text(cells):
            return _encoded(cells.to_numpy(object, na_value="").tolist())
        codes, texts = self._distinct(column)
        return _encoded(texts)[codes]

    def _distinct(self, column: int) -> tuple[Ints, list[str]]:
        cells = self.rows.iloc[:, column]
        if cells.dtype == object and not _holds_only_text(cells):  # It may hold lists, and 1 beside True.
            cells = cells.map(_as_text, na_action="ignore")
        codes, values = cells.factorize()
        return codes + 1, ["", *map(_as_text, values.to_numpy())]


def chunks(source: Text | Frame, header: Header, remarks: Remarks) -> Iterator[Chunk]:
    if isinstance(source, Frame):
        for start in range(0, len(source), _FRAME_ROWS):
            yield Frame(source.name, source.rows.iloc[start : start + _FRAME_ROWS])
        return
    _refuse_unless_text(source.name, source.head[: header.end])
    unfinished = b""
    for block in _joined(source.blocks(header.end)):
        lines = unfinished + block
        if not lines.isascii():
            _refuse_unless_text(source.name, lines)
        if plain := PlainRows.of(lines, header.separator, len(header.cells)):
            yield plain
            continue
        cells, unfinished = _parsed(source.name, lines.decode(), header, remarks)
        if cells:
            yield _ParsedRows(cells, len(header.cells))
    if unfinished:
        raise _unclosed(source.name, unfinished.decode())


@dataclass(frozen=True)
class _ParsedRows:
    cells: list[str]  # Row after row: a list for each would keep the garbage collector busy.
    width: int

    def __len__(self) -> int:
        return len(self.cells) // self.width

    def coded(self, column: int, spellings: Spellings) -> Ints:
        return spellings.of(self.cells[column :: self.width])

    def encoded(self, column: int) -> NDArray[np.bytes_]:
        return _encoded(self.cells[column :: self.width])


def _joined(blocks: Iterable[bytes]) -> Iterator[bytes]:
    held: list[bytes] = []
    for block in blocks:
        held.append(block)
        if sum(map(len, held)) >= _CHUNK_BYTES:
            yield b"".join(held)
            held = []
    if last := b"".join(held).rstrip(b"\r\n"):
        yield last + b"\n"


def _parsed(name: str, text: str, header: Header, remarks: Remarks) -> tuple[list[str], bytes]:
    """The cells of rows as wide as the header, and the lines of one whose quoted cell has not ended yet."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(chain(lines, [_END]), delimiter=header.separator, skipinitialspace=True)
    cells: list[str] = []
    width, start = len(header.cells), 0
    try:
        for row in reader:
            if (end := reader.line_num) > len(lines):
                break
            if end > start + 1:
                _check_for_a_stray_quote(name, lines[start:end], header, remarks)
            start = end
            if len(row) == width:
                cells += row
            elif "".join(row[width:]).strip():
                remarks.skipped[Skip.TOO_MANY_CELLS] += 1
            elif row:
                cells += (row + [""] * width)[:width]
    except csv.Error as error:
        raise _unclosed(name, lines[start]) from error
    if len(unfinished := "".join(lines[start:]).encode()) > 2 * MAX_LINE:
        raise _unclosed(name, lines[start])
    return cells, unfinished


def _check_for_a_stray_quote(name: str, lines: list[str], header: Header, remarks: Remarks) -> None:
    """A cell that spans lines, each of which could be a row, has probably swallowed them."""
    fitting = [line.count(header.separator) == len(header.cells) - 1 for line in lines if line.strip()]
    if len(header.cells) < 3 or not fitting[0] or 5 * sum(fitting) < 4 * len(fitting):
        return
    said = f"{name} has a quotation mark that joins {len(fitting):,} lines into one row, from {_excerpt(lines[0])}."
    if len(fitting) > 2:
        raise InputError(f"{said} {_QUOTE_FIX}")
    if not any(note.startswith(f"{name} has a quotation mark") for note in remarks.notes):
        remarks.notes.append(said)


def _unclosed(name: str, row: str) -> InputError:
    return InputError(
        f"{name} has a quotation mark that is never closed, or a cell over 1 MiB, in {_excerpt(row)}. {_QUOTE_FIX}"
    )


def _refuse_unless_text(name: str, lines: bytes) -> None:
    try:
        lines.decode()
    except UnicodeDecodeError as error:
        line = lines[lines.rfind(b"\n", 0, error.start) + 1 : error.end].decode(errors="backslashreplace")
        raise InputError(
            f"{name} has an unknown encoding, or mixes two, at {_excerpt(line[-60:])}. Save it as CSV in UTF-8."
        ) from error


def _excerpt(text: str) -> str:
    return "«" + " ".join(text[:60].splitlines()[0].split()) + "»"


def _encoded(texts: list[str]) -> NDArray[np.bytes_]:
    return np.array([text.encode() for text in texts], f"S{TIME_WIDTH}")


def _holds_only_text(cells: Any) -> bool:
    """Gaps aside. Before pandas 3, `read_csv` gives text as objects."""
    from pandas.api.types import infer_dtype

    return infer_dtype(cells, skipna=True) == "string"


def _as_text(value: object) -> str:
    """A gap turns a column of whole numbers into floats. A list is ticked boxes."""
    if isinstance(value, list | tuple | set | frozenset):
        return "|".join(sorted(map(_as_text, value)))
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)
