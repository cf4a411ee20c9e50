"""Results as text for a terminal.

Names and titles come from users, so all text passes through `printable` and reaches rich as `Text`, never as markup.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .courses import CourseText, ReportedCourse, course_text, ranked, summary_text
from .progress import printable

_PROSE_WIDTH = 100
_UNWRAPPED = 10_000


def print_courses(courses: Sequence[ReportedCourse], file: TextIO) -> None:
    """Several courses begin with their summary, which is all that one without news gets."""
    out, several = Terminal(file), len(courses) > 1
    if several:
        out.text(summary_text(courses), words=2)
    for course in ranked(courses):
        if not course.refusal and (course.has_news or not several):
            out.text(course_text(course), words=2 if course.method else 4, alarming=bool(course.groups))


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Leaves it to the caller: rich would exit with status 1, as if the scan had failed."""
        raise BrokenPipeError


class Terminal:
    """Prints blocks, each followed by a blank line. In a file or pipe nothing wraps, so that names can be searched."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._console = _Console(file=file, width=None if file.isatty() else _UNWRAPPED)

    def text(self, text: CourseText, *, words: int, alarming: bool = False) -> None:
        """The table's first columns hold `words`, and the others figures."""
        self.heading(text.title, text.subtitle)
        self.say(*text.above[:1], style="bold yellow" if alarming else "bold")
        self.say(*text.above[1:], style="yellow")
        if text.rows:
            self.table(text.head[:words], text.head[words:], text.rows)
        self.say(*text.below)

    def heading(self, title: str, subtitle: str) -> None:
        self._print(Text.assemble((printable(title), "bold cyan"), f"\n{subtitle}"))

    def say(self, *sentences: str, style: str = "") -> None:
        text = Text("\n".join(printable(sentence) for sentence in sentences if sentence), style)
        if text:
            self._print(text, _PROSE_WIDTH if self._file.isatty() else None)

    def table(self, words: Sequence[str], figures: Sequence[str], rows: Sequence[Sequence[Sequence[str]]]) -> None:
        """The columns of `words` come first, then those of `figures`. A cell is a list of lines."""
        tall = any(len(cell) > 1 for row in rows for cell in row)
        table = Table(box=box.HORIZONTALS, show_edge=False, show_lines=tall, pad_edge=False, collapse_padding=True)
        for title in words:
            table.add_column(Text(title), overflow="fold")
        for title in figures:
            table.add_column(Text(title), overflow="fold", justify="right")
        for row in rows:
            table.add_row(*(Text("\n".join(map(printable, cell))) for cell in row))
        self._print(table)

    def _print(self, block: Text | Table, width: int | None = None) -> None:
        with self._console.capture() as captured:
            self._console.print(block, width=width)
        self._file.write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()) + "\n")
