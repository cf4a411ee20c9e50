"""How the subcommands read their files."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Callable

from collusion_edx.reading.files import Reading, every_note, read_files
from collusion_edx.report.terminal import Bar, note, progress_bar


def read_under(args: Namespace, bar: Bar, meanwhile: Callable[[], object] = lambda: None) -> Reading:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return read_files(args.files, course=args.course, progress=bar.bytes_read, workers=cores, meanwhile=meanwhile)


def read(args: Namespace) -> Reading:
    """Reads under a progress bar of its own. Prints the reader's notes."""
    with progress_bar(sys.stderr) as bar:
        reading = read_under(args, bar)
    for line in every_note(reading.notes, reading.courses):
        note(line, sys.stderr)
    return reading
