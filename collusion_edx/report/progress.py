"""Notes and a progress bar for standard error. Only a terminal gets the bar, so a script need not load rich."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from collusion_edx.analysis.inputs import Stage

if TYPE_CHECKING:
    from rich.progress import Progress

# Control characters, line separators, marks that reorder text, and bytes of file names that are not UTF-8.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_STAGES = {
    Stage.READING: "Reading",
    Stage.FITTING: "Learning how the class answers",
    Stage.COMPARING: "Comparing pairs",
    Stage.GROUPING: "Gathering the evidence",
}


def printable(text: str) -> str:
    """Spells out each character that a terminal would act on, so that different names stay different."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def note(text: str, file: TextIO) -> None:
    file.write(printable(text) + "\n")


class Bar:
    """The callbacks that the reader and the scan take."""

    def __init__(self, progress: Progress | None, file: TextIO) -> None:
        self._progress, self._file = progress, file
        self._stage: Stage | None = None

    def note(self, text: str) -> None:
        """Prints a line above the bar."""
        if self._progress is None:
            note(text, self._file)
        else:
            self._progress.console.out(printable(text), highlight=False)

    def bytes_read(self, done: int, total: int) -> None:
        self.stage(Stage.READING, done / max(total, 1))

    def stage(self, stage: Stage, share: float) -> None:
        if self._progress is None:
            return
        if stage is not self._stage:
            for task in self._progress.task_ids:
                self._progress.remove_task(task)
            self._progress.add_task(_STAGES[stage], total=1)
            self._stage = stage
        self._progress.update(self._progress.task_ids[0], completed=share)


@contextmanager
def progress_bar(file: TextIO) -> Iterator[Bar]:
    """Draws only on a terminal, and leaves nothing behind."""
    if not file.isatty():
        yield Bar(None, file)
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(file=file), transient=True, redirect_stdout=False, redirect_stderr=False) as progress:
        yield Bar(progress, file)
