"""`collusion-edx scan`."""

from __future__ import annotations

import atexit
import gc
import sys
from argparse import Namespace

from collusion_edx.analysis.resources import seldom_collecting
from collusion_edx.library.outputs import Outputs
from collusion_edx.library.running import run_scan
from collusion_edx.library.scanning import Needs, load_analysis
from collusion_edx.reading.files import every_note
from collusion_edx.report.summary import reported_summary, write_summaries
from collusion_edx.report.terminal import note, print_courses, progress_bar

from .arguments import options_of
from .files import read_under


@seldom_collecting()
def run(args: Namespace) -> int:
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
        print_courses(courses, sys.stdout)
        sys.stdout.flush()  # So that what follows on standard error comes after it.
        if not (args.report or args.case_files) and any(one.result and one.result.verdict.cases for one in courses):
            note("For each group's answers, and what speaks for innocence, add --report OUT.html.", sys.stderr)
    refusals = [course.refusal for course in courses if course.refusal]
    for refusal in refusals:
        note(f"collusion-edx: {refusal}", sys.stderr)
    return 1 if refusals else 0
