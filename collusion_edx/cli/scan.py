"""`collusion-edx scan` and `extract`, and how the subcommands read their files."""

import atexit
import gc
import io
import os
import sys
from argparse import Namespace
from collections.abc import Callable

from collusion_edx.analysis.resources import seldom_collecting
from collusion_edx.library.outputs import Outputs
from collusion_edx.library.scanning import Needs, load_analysis, run_scan
from collusion_edx.reading.extract import write_json, write_table
from collusion_edx.reading.files import Reading, every_note, read_files
from collusion_edx.report import without_a_site
from collusion_edx.report.progress import Bar, note, printable, progress_bar
from collusion_edx.report.public_json import reported_summary, write_summaries

from .arguments import options_of


@seldom_collecting()
@without_a_site()
def scan(args: Namespace) -> int:
    atexit.register(gc.freeze)  # Spares Python a last search for cycles.
    outputs = Outputs(args.report, args.pairs, args.case_files)
    with progress_bar(sys.stderr) as bar:
        scanned, notes = run_scan(
            lambda: read_under(args, bar, meanwhile=load_analysis),
            options_of(args),
            Needs(args.method, distances=args.json, pass_mark=args.pass_mark),
            outputs,
            progress=bar.stage,
            tell=bar.note,
        )
    courses = [course for course, _ in scanned]
    if args.json:
        write_summaries(list(map(reported_summary, courses)), every_note(notes, courses), sys.stdout)
    else:
        from collusion_edx.report.terminal import print_courses  # JSON needs no rich, which is slow to load.

        print_courses(courses, sys.stdout)
        sys.stdout.flush()  # So that what follows on standard error comes after it.
        if not (args.report or args.case_files) and any(one.result and one.result.verdict.cases for one in courses):
            note("For each case's answers and what speaks for innocence, add --report OUT.html.", sys.stderr)
    refusals = [course.refusal for course in courses if course.refusal]
    for refusal in refusals:
        note(f"collusion-edx: {refusal}", sys.stderr)
    return 1 if refusals else 0


def extract(args: Namespace) -> int:
    reading, write = read(args), write_json if args.json else write_table
    if sys.stdout.isatty():
        text = io.StringIO()
        write(reading, text)
        sys.stdout.writelines(printable(line.removesuffix("\r")) + "\n" for line in text.getvalue().split("\n")[:-1])
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    write(reading, sys.stdout)
    return 0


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
