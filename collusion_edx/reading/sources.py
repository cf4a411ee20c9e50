"""Paths to the texts that they hold, as blocks of whole lines in UTF-8, with little more than one line in memory.

Folders are walked, archives and compressed files are opened, and a workbook's sheets become CSV.
"""

from __future__ import annotations

import codecs
import csv
import gzip
import io
import math
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import IO, Any
from warnings import catch_warnings
from zipfile import BadZipFile, ZipFile

from charset_normalizer import from_bytes
from xopen import xopen

from collusion_edx.errors import InputError
from collusion_edx.records.facts import MAX_LINE, Skip

_BLOCK = 1 << 18
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # In this order: the library's own choice can take Chinese for the last.
# As Windows-1252, Western names score up to 0.42 for "chaos" (in charset-normalizer 2.0), and Cyrillic ones over 1.
_GARBLED, _GARBLED_BESIDE_UTF8 = 0.5, 0.3  # UTF-8 with a stray byte scores from 0.34.

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

MAX_WORKBOOK = 1 << 30  # Bytes, unpacked. A sheet with as many rows as Excel allows takes a third of it.
_MAX_LOADED = 1 << 27  # Parts other than the sheets are held in memory whole.


@dataclass
class Remarks:
    """What the user should know about a reading."""

    skipped: Counter[Skip] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    student_ids: dict[str, tuple[str, str]] = field(default_factory=dict)  # To the name, and the username made of it.


class Metered(io.RawIOBase):
    """Reads at most `size` bytes of a file and reports them. Having no name, it is judged by its content."""

    def __init__(self, file: IO[bytes], report: Callable[[int], None], size: int | None = None) -> None:
        self._file, self._report, self._left = file, report, size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._file.readinto(memoryview(buffer)[: self._left])  # type: ignore[attr-defined]
        if self._left is not None:
            self._left -= count
        self._report(count)
        return count


class _DamagedError(Exception):
    pass


def line_blocks(file: Metered, name: str, remarks: Remarks) -> Iterator[bytes]:
    """Blocks that end at the end of a line. Lines past the limit are left out and counted."""
    start = b""  # Of the line that the last block ended in.
    try:
        for block in chain(_as_utf8(_decompressed(file)), [b"\n"]):
            block = block if b"\n" in block else block.replace(b"\r", b"\n")
            first, last = block.find(b"\n"), block.rfind(b"\n") + 1
            if not last:
                start = start if len(start) > MAX_LINE else start + block
                continue
            overlong = len(start) + first > MAX_LINE
            remarks.skipped[Skip.TOO_LONG] += overlong
            yield block[first:last] if overlong else b"".join((start, memoryview(block)[:last]))
            start = block[last:]
    except (_DamagedError, UnicodeError):  # The second is UTF-16 that ends within a character.
        remarks.notes.append(damage_note(name))
        remarks.skipped[Skip.BROKEN] += bool(start.strip())


def damage_note(name: str) -> str:
    return f"{name} is cut off or damaged. What comes before the damage was read."


def _decompressed(file: Metered) -> Iterator[bytes]:
    block = b""
    raw = io.BufferedReader(file)
    # The faster gzip reader that xopen would choose withholds the last lines before a cut.
    with gzip.open(raw) if raw.peek(2).startswith(b"\x1f\x8b") else xopen(raw, "rb", threads=0) as stream:
        try:
            # Unlike `read`, `read1` hands over what it has before it meets the damage.
            while part := stream.read1(max(_BLOCK - len(block), 1)):  # type: ignore[union-attr]
                block += part
                # A block ends with a whole character, in any of the encodings.
                if len(block) >= _BLOCK + 4096 or (len(block) >= _BLOCK and block[-1] < 128 and len(block) % 2 == 0):
                    yield block
                    block = b""
        except MemoryError:
            raise
        except Exception as error:  # Each decompressor has exceptions of its own.
            yield block
            raise _DamagedError from error
    yield block


def _as_utf8(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Bytes that are no text are passed on as they are: a log loses that line, and a table is refused."""
    for block in blocks:
        if block.isascii():
            yield block
            continue
        fits = from_bytes(block, cp_isolation=_ENCODINGS, threshold=math.inf)
        fit = min(fits, key=lambda fit: _ENCODINGS.index(fit.encoding), default=None)
        limit = _GARBLED if block.decode(errors="ignore").isascii() else _GARBLED_BESIDE_UTF8
        encoding = fit.encoding if fit and (fit.bom or fit.chaos < limit) else "utf_8"
        pieces = codecs.iterdecode(chain([block], blocks), encoding, "surrogateescape")
        yield from (piece.removeprefix("\ufeff").encode(errors="surrogateescape") for piece in pieces)


@dataclass(frozen=True)
class Text:
    """A log or a table, as blocks of whole lines."""

    name: str
    head: bytes
    rest: Iterator[bytes]

    @classmethod
    def of(cls, name: str, blocks: Iterator[bytes]) -> Text:
        head = next(blocks, b"")
        # A short file's last line comes in a block of its own if it lacks a newline.
        return cls(name, head + next(blocks, b""), blocks)

    def blocks(self, start: int = 0) -> Iterator[bytes]:
        return filter(None, chain([self.head[start:]], self.rest))


def listed(paths: Iterable[str | PathLike[str]]) -> dict[Path, bool]:
    """Each file once, and whether it was asked for by name. Hidden files in folders are left out."""
    files: dict[Path, tuple[Path, bool]] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        if not path.is_dir():
            files[path.resolve()] = path, True
            continue
        found = [file for file in sorted(path.rglob("*")) if file.is_file() and not _hidden(file.relative_to(path))]
        if not found:
            raise InputError(f"{path} holds no files.")
        for file in found:
            files.setdefault(file.resolve(), (file, False))
    return dict(files.values())


def texts(path: Path, remarks: Remarks, report: Callable[[int], None] = lambda _: None) -> Generator[Text, None, None]:
    """Each text must be read before the next is asked for. `report` is given counts of the file's bytes."""
    try:
        with path.open("rb") as file:
            magic = file.peek(4)[:4]
            if magic == _OLD_EXCEL:
                raise InputError(f"{path} is an old or password-protected Excel file. Save it as .xlsx or CSV.")
            if magic != _ZIP:
                yield Text.of(str(path), line_blocks(Metered(file, report), str(path), remarks))
                return
            with ZipFile(file) as archive:
                yield from _archived(path, archive, remarks, report)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error
    except (BadZipFile, NotImplementedError) as error:
        raise InputError(f"{path} is a damaged or unsupported workbook or zip file.") from error


def _archived(path: Path, archive: ZipFile, remarks: Remarks, report: Callable[[int], None]) -> Iterator[Text]:
    if is_workbook(archive):
        yield from (Text.of(*sheet) for sheet in worksheets(path, archive))
        report(path.stat().st_size)
        return
    if "content.xml" in archive.namelist():
        raise InputError(f"{path} is an OpenDocument file. Save it as .xlsx or CSV.")
    for member in archive.infolist():
        if member.flag_bits & 1:
            raise InputError(f"{path} is password-protected. Unpack it first.")
        if not member.is_dir() and not _hidden(Path(member.filename)):
            name = f"{path} ({member.filename})"
            with archive.open(member) as file:
                yield Text.of(name, line_blocks(Metered(file, lambda _: None), name, remarks))
        report(member.compress_size)


def _hidden(path: Path) -> bool:
    return any(part.startswith((".", "~$")) for part in path.parts)


def is_workbook(archive: ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def worksheets(path: Path, archive: ZipFile) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each sheet's name and its blocks of lines."""
    from openpyxl import load_workbook

    sizes = {part.filename: part.file_size for part in archive.infolist()}
    loaded = sum(size for name, size in sizes.items() if not name.startswith(("xl/worksheets/", "xl/media/")))
    if sum(sizes.values()) > MAX_WORKBOOK or loaded > _MAX_LOADED:
        raise InputError(f"{path} is too large a workbook. Save it as CSV.")
    with path.open("rb") as file:
        try:
            with catch_warnings(action="ignore"):  # About styles and extensions, which we do not read.
                workbook = load_workbook(file, read_only=True, data_only=True)
        except Exception as error:  # openpyxl lets through whatever its parsers raise.
            raise InputError(f"{path} is a damaged workbook.") from error
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # Some programs write wrong ones.
            yield f"{path} (sheet {sheet.title})", _blocks(path, sheet.iter_rows())


def _blocks(path: Path, rows: Iterable[Iterable[Any]]) -> Iterator[bytes]:
    filled = (row for row in ([_text(cell) for cell in row] for row in rows) if any(row))
    while True:
        block = io.StringIO()
        try:
            csv.writer(block).writerows(islice(filled, 1000))
        except Exception as error:
            raise InputError(f"{path} is a damaged workbook.") from error
        if not block.tell():
            return
        yield block.getvalue().encode(errors="replace")


def _text(cell: Any) -> str:
    """What the cell shows, where that matters: 7 in the format 000 is "007"."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool | timedelta):
        return str(value).upper()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return str(value)
