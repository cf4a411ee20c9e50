"""Reads large logs on several cores. A piece is a whole file, or a run of lines of an uncompressed one."""

from __future__ import annotations

import signal
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from typing import IO, NamedTuple

from .collecting import read_log
from .ledger import Ledger
from .limits import MAX_LINE
from .logs import LogLines
from .streams import Metered, Remarks, line_blocks

PIECE = 1 << 25  # Bytes.


class Piece(NamedTuple):
    path: Path
    start: int
    size: int


def pieces_of(path: Path, head: bytes) -> list[Piece]:
    """`head` is the start of the file's text. Where that is not the start of its bytes, the file cannot be cut."""
    size = path.stat().st_size
    with path.open("rb") as file:
        plain = file.read(len(head)) == head
        cuts = {_cut(file, offset) for offset in range(PIECE, size, PIECE) if plain}
    return [Piece(path, start, end - start) for start, end in pairwise(sorted({0, size, *cuts}))]


def _cut(file: IO[bytes], offset: int) -> int:
    """The offset after a nearby line that holds a whole event, and so is no part of a split one; or 0."""
    file.seek(offset)
    if not file.readline(MAX_LINE).endswith(b"\n"):
        return 0
    for _ in range(20):
        line = file.readline(MAX_LINE)
        if line.endswith(b"\n") and LogLines(Counter()).events(line):
            return file.tell()
    return 0


def read_pieces(
    pieces: Sequence[Piece],
    workers: int,
    ledger: Ledger,
    remarks: Remarks,
    report: Callable[[int], None],
    meanwhile: Callable[[], object],
) -> None:
    """This process is one of the workers: it takes pieces from the end while the others take them from the start."""
    # Spawned, since forking a process that has threads is unsafe. Only this process answers Ctrl-C.
    pool = ProcessPoolExecutor(workers - 1, get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        waiting = deque((piece, pool.submit(_read_apart, piece)) for piece in pieces)
        meanwhile()
        while waiting:
            if not waiting[0][1].done() and waiting[-1][1].cancel():
                _read(waiting.pop()[0], ledger, remarks, report)
                continue
            piece, future = waiting.popleft()
            part, said = future.result()
            ledger.absorb(part)
            remarks.skipped += said.skipped
            remarks.notes += said.notes
            report(piece.size)
    except BrokenProcessPool as error:
        raise MemoryError("A process that was reading the logs was killed.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _read_apart(piece: Piece) -> tuple[Ledger, Remarks]:
    ledger, remarks = Ledger(), Remarks()
    _read(piece, ledger, remarks, lambda _: None)
    ledger.compact()
    return ledger, remarks


def _read(piece: Piece, ledger: Ledger, remarks: Remarks, report: Callable[[int], None]) -> None:
    with piece.path.open("rb") as file:
        file.seek(piece.start)
        read_log(line_blocks(Metered(file, report, piece.size), str(piece.path), remarks), ledger, remarks.skipped)
