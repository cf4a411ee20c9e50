"""A table's rows, some thousands at a time, from delimited text or from a data frame."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any
from warnings import catch_warnings

import numpy as np
from numpy.typing import NDArray

from collusion_edx.analysis.arrays import Bools, Ints
from collusion_edx.errors import InputError
from collusion_edx.records.facts import MAX_LINE, Skip
from collusion_edx.records.ledger import Codes

from ..sources import Remarks, Text
from .cells import TIME_WIDTH
from .headers import Header

Words = NDArray[np.uint64]  # (rows, words): cells in UTF-8, padded with zeros.

_ODD = np.uint64(0x9E3779B97F4A7C15)
_BUCKETS_EACH = 16  # In the hash table, for each spelling, so that few share a bucket.
_LEAST_BUCKETS = 256

_LONGEST = 256  # Bytes. Longer cells are cheaper to compare as objects.
_NEWLINE, _RETURN, _QUOTE = b'\n\r"'
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)

_CHUNK_BYTES = 1 << 22
_FRAME_ROWS = 1 << 18
_END = "end of chunk"
_QUOTE_FIX = 'Remove it, or put the cell in quotation marks and double those within it: "5""".'


class Spellings(Codes[str]):
    """The code for each spelling in a column. `texts` numbers the cleaned spellings, from "".

    A cell that was seen before is recognised without becoming a Python object.
    """

    def __init__(self, clean: Callable[[str], str]) -> None:
        self.texts, self._clean = Codes({"": 0}), clean
        # A hash table, in which a bucket holds the last cell that fell into it.
        self._cells: Words = np.zeros((0, 0), np.uint64)
        self._codes: Ints = np.zeros(0, np.int32)

    def __missing__(self, spelling: str) -> int:
        self[spelling] = code = self.texts[self._clean(spelling)]
        return code

    def of_words(self, cells: Words) -> Ints:
        bucket = self._buckets(cells)
        codes = self._codes.take(bucket)
        if len(new := np.flatnonzero(self._differ(bucket, cells))):
            bucket, cells, place = bucket[new], cells.take(new, axis=0), np.arange(len(new), dtype=np.int32)
            # One new cell is stored in each bucket. Cells that collide with it are looked up one by one.
            self._codes[bucket] = place
            kept = np.flatnonzero(self._codes.take(bucket) == place)
            self._cells[bucket[kept]], self._codes[bucket[kept]] = cells[kept], self._looked_up(cells[kept])
            codes[new] = self._codes.take(bucket)
            lost = self._differ(bucket, cells)
            codes[new[lost]] = self._looked_up(cells[lost])
        return codes

    def _buckets(self, cells: Words) -> Ints:
        """Starts afresh if the table is too small or of another width. Its memory follows that of `cells`."""
        wanted = max(_BUCKETS_EACH * min(len(self), len(cells)), _LEAST_BUCKETS)
        if 2 * len(self._cells) < wanted or self._cells.shape[1] != cells.shape[1]:
            buckets = 1 << (wanted - 1).bit_length()
            self._cells, self._codes = np.zeros((buckets, cells.shape[1]), np.uint64), np.zeros(buckets, np.int32)
        mixed = cells[:, 0] * _ODD
        for word in cells.T[1:]:
            mixed ^= mixed >> np.uint64(29)
            mixed ^= word
            mixed *= _ODD
        mixed >>= np.uint64(65 - len(self._cells).bit_length())
        return mixed.view(np.int64)

    def _differ(self, bucket: Ints, cells: Words) -> Bools:
        unequal = self._cells.take(bucket, axis=0) != cells
        differ = unequal[:, 0].copy()
        for word in unequal.T[1:]:
            differ |= word
        return np.asarray(differ)

    def _looked_up(self, cells: Words) -> Ints:
        return self.of(unquoted(cells.view(f"S{8 * cells.shape[1]}")[:, 0].tolist()) if len(cells) else [])


def unquoted(cells: Iterable[bytes]) -> list[str]:
    """Of cells that hold no line break."""
    return b"\n".join(cells).replace(b'""', b'"').decode().split("\n")


@dataclass(frozen=True)
class PlainRows:
    """The fast path, for rows that each fill one line, are all equally wide, and are quoted by the rules.

    `starts` and `sizes` locate the cells in `text`, and have the shape (columns, rows).
    """

    text: bytes
    starts: Ints
    sizes: Ints

    @classmethod
    def of(cls, lines: bytes, separator: str, width: int) -> PlainRows | None:
        """None unless the lines, of which the last ends in a newline, are plain."""
        text = lines + bytes(_LONGEST + 8)
        letters = np.frombuffer(text, np.uint8)[: len(lines)]
        breaks = letters == _NEWLINE
        rows = np.count_nonzero(breaks)
        breaks |= letters == ord(separator)
        ends = np.flatnonzero(breaks).astype(np.int32)
        if quoted := b'"' in lines:
            quotes = np.flatnonzero(letters == _QUOTE)
            if not _enclose_cells(letters, quotes, ord(separator)):
                return None
            ends = ends[np.searchsorted(quotes, ends) % 2 == 0]
        if len(ends) != rows * width or b"\0" in lines or (letters[ends[width - 1 :: width]] != _NEWLINE).any():
            return None
        starts = np.concatenate([np.zeros(1, np.int32), ends[:-1] + 1])
        if b"\r" in lines:
            returns = letters[ends[width - 1 :: width] - 1] == _RETURN
            if np.count_nonzero(returns) != np.count_nonzero(letters == _RETURN):
                return None
            ends[width - 1 :: width] -= returns
        if quoted:
            enclosed = letters[starts] == _QUOTE
            starts += enclosed
            ends -= enclosed
        ends -= starts
        return cls(text, starts.reshape(rows, width).T, ends.reshape(rows, width).T)

    def __len__(self) -> int:
        return int(self.starts.shape[1])

    def encoded(self, column: int) -> NDArray[np.bytes_]:
        words = self._words(column, TIME_WIDTH)
        return words.view(f"S{8 * words.shape[1]}")[:, 0]

    def coded(self, column: int, spellings: Spellings) -> Ints:
        if self.sizes[column].max() > _LONGEST:
            spans = zip(self.starts[column].tolist(), self.sizes[column].tolist(), strict=True)
            return spellings.of(unquoted(self.text[start : start + size] for start, size in spans))
        return spellings.of_words(self._words(column))

    def _words(self, column: int, longest: int = _LONGEST) -> Words:
        """The cells, cut or padded with zeros, of shape (rows, words)."""
        sizes = np.minimum(self.sizes[column], longest)
        count = max(1, -(-int(sizes.max()) // 8))
        from_each_byte: NDArray[np.void] = np.ndarray(
            len(self.text) - 8 * count, f"V{8 * count}", self.text, strides=(1,)
        )
        words: Words = from_each_byte[self.starts[column]].view("<u8").reshape(len(sizes), count)
        for place in range(int(sizes.min()) // 8, count):
            words[:, place] &= _LOW_BYTES.take(sizes - 8 * place, mode="clip")
        return words


def _enclose_cells(letters: NDArray[np.uint8], quotes: Ints, separator: int) -> bool:
    """Whether each quotation mark begins a cell, ends one, or is doubled within one."""
    edge = np.zeros(256, bool)
    edge[[separator, _NEWLINE, _RETURN, _QUOTE]] = True
    # For a quotation mark at offset 0, the index -1 gives the final newline, which is an edge too.
    return not len(quotes) % 2 and bool(edge[letters[quotes[::2] - 1]].all() and edge[letters[quotes[1::2] + 1]].all())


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
    unfinished, rows = b"", 0
    overfull: list[str] = []
    for block in _joined(source.blocks(header.end)):
        lines = unfinished + block
        if not lines.isascii():
            _refuse_unless_text(source.name, lines)
        chunk: Chunk | None = PlainRows.of(lines, header.separator, len(header.cells))
        if not chunk:
            cells, unfinished = _parsed(source.name, lines.decode(), header, remarks, overfull)
            chunk = _ParsedRows(cells, len(header.cells))
        if len(chunk):
            rows += len(chunk)
            yield chunk
    if unfinished:
        raise _unclosed(source.name, unfinished.decode())
    if is_common(len(overfull), rows + len(overfull)):
        raise InputError(
            f"{source.name} has {len(overfull):,} rows with more cells than its header, such as {overfull[0]}. "
            f"Put quotation marks around each cell that holds a {header.separator!r}, or save the table as .xlsx."
        )
    remarks.skipped[Skip.TOO_MANY_CELLS] += len(overfull)


def is_common(faulty: int, rows: int) -> bool:
    """A slip is skipped. A fault that many rows have would bias the result if they were all left out."""
    return faulty > max(1, rows // 100)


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


# Each kind gives a column's cells as codes, or, for times, which are nearly all distinct, as UTF-8.
Chunk = PlainRows | _ParsedRows | Frame


def _joined(blocks: Iterable[bytes]) -> Iterator[bytes]:
    held: list[bytes] = []
    for block in blocks:
        held.append(block)
        if sum(map(len, held)) >= _CHUNK_BYTES:
            yield b"".join(held)
            held = []
    if last := b"".join(held).rstrip(b"\r\n"):
        yield last + b"\n"


def _parsed(name: str, text: str, header: Header, remarks: Remarks, overfull: list[str]) -> tuple[list[str], bytes]:
    """The cells of rows as wide as the header, and the lines of one whose quoted cell has not ended yet.

    The start of each row that is too wide is added to `overfull`.
    """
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
                overfull.append(_excerpt(header.separator.join(row).strip()))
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
