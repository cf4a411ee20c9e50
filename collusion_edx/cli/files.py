"""What the subcommands read and write."""

from __future__ import annotations

import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from collusion_edx.analysis.settings import Settings
from collusion_edx.errors import InputError
from collusion_edx.reading.files import Reading, read_files
from collusion_edx.report.terminal import note, progress_bar


def read(args: Namespace, meanwhile: Callable[[], object] = lambda: None) -> Reading:
    """Reads the files under a progress bar, and prints the reader's notes."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with progress_bar(sys.stderr) as bar:
        reading = read_files(
            args.files, course=args.course, progress=bar.bytes_read, workers=cores, meanwhile=meanwhile
        )
    for line in reading.notes:
        note(line, sys.stderr)
    return reading


def check_names(settings: Settings, reading: Reading) -> None:
    """A mistyped name would otherwise pass for a clean result, or leave a team in a case."""
    if settings.exams:
        exams = [exam for course in reading.courses for exam in course.attempts.exams]
        for wanted in settings.exams:
            if not any(wanted in (exam.key, exam.title) for exam in exams):
                titles = ", ".join(sorted({repr(exam.title) for exam in exams})[:30])
                raise InputError(f"No exam is called {wanted!r}. The files hold: {titles or 'none'}.")
    if named := set(settings.excluded).union(*settings.teams):
        for course in reading.courses:
            named -= {name for learner in course.history.learners for name in (learner.key, learner.username)}
        if named:
            note(f"Named in --exclude or --team, but submitted nothing: {', '.join(sorted(named))}.", sys.stderr)


@contextmanager
def report_file(path: Path | None) -> Iterator[Callable[[Callable[[], str]], None]]:
    """Yields a function that renders and saves the report, if one was asked for.

    A path that cannot be written is refused before the work starts. The report names learners, so only its owner may
    read it; and an earlier one stays until the new one is whole.
    """
    if path is None:
        yield lambda render: None
        return
    # A forgotten name, as in `--report a.log b.log`, must not overwrite a log.
    if path.suffix.lower() not in {".html", ".htm"} or path.is_dir():
        raise InputError(f"The report must be a file whose name ends in .html, not {path}.")
    try:
        folder = tempfile.TemporaryDirectory(dir=path.parent, prefix=".collusion-edx-")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error

    def save(render: Callable[[], str]) -> None:
        draft = Path(folder.name, "report")
        draft.touch(mode=0o600)
        draft.write_text(render(), encoding="utf-8", errors="replace")
        draft.replace(path)
        note(f"Wrote {path}. It is confidential: share it only with those who handle these cases.", sys.stderr)

    with folder:
        yield save
