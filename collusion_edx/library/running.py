"""One whole scan: read, analyse, write."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from collusion_edx.analysis.inputs import Stage
from collusion_edx.analysis.methods import check_method
from collusion_edx.reading.files import Reading
from collusion_edx.report.ranking import ReportedCourse
from collusion_edx.report.standalone import configure_django

from .options import check_names, settings_from
from .outputs import Outputs
from .pairs import pair_rows
from .scanning import Needs, scan_courses

if TYPE_CHECKING:
    from collusion_edx.analysis.scan import Scan


class ScanRun(NamedTuple):
    scanned: list[tuple[ReportedCourse, Scan | None]]
    notes: tuple[str, ...]  # Those that are about no one course.


def run_scan(
    read: Callable[[], Reading],
    options: Mapping[str, Any],
    needs: Needs,
    outputs: Outputs,
    *,
    keep_scans: bool = False,
    progress: Callable[[Stage, float], None] | None = None,
    tell: Callable[[str], None] = lambda note: None,
) -> ScanRun:
    """`tell` gets each note. Unless scans are kept, memory follows the largest course and not their number."""
    configure_django()
    check_method(needs.method)
    settings_from({name: value for name, value in options.items() if name not in ("team", "teams")})  # To refuse early.
    reading = read()
    attempts = [course.attempts for course in reading.courses]
    settings = settings_from(options, attempts)
    notes = (*reading.notes, *filter(None, [reading.staff_note]), *check_names(settings, attempts))
    for note in notes:
        tell(note)
    needs = replace(needs, verdict=bool(outputs.report or outputs.case_files), figures=bool(outputs.report))
    scanned, pairs = [], []
    courses = deque(reading.courses)
    del reading, attempts
    for course, scan in scan_courses(courses, settings, needs, progress):
        for note in course.notes:
            tell(note)
        if scan and outputs.pairs:
            pairs += pair_rows(scan, needs.method)
        scanned.append((course, scan if keep_scans else None))
    outputs.write([course for course, _ in scanned], notes, pairs, tell)
    return ScanRun(scanned, notes)
