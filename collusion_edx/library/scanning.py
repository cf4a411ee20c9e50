"""One whole scan: read, analyse, write. It does only the work that the outputs need."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from msgspec import structs

from collusion_edx.analysis.engagement.results import DEFAULT_PASS_MARK, Engagement
from collusion_edx.analysis.inputs import Stage
from collusion_edx.analysis.published import DEFAULT, check_method
from collusion_edx.analysis.results import CourseResult
from collusion_edx.analysis.settings import Settings
from collusion_edx.errors import InputError
from collusion_edx.reading.files import Reading
from collusion_edx.report.courses import ReportedCourse
from collusion_edx.report.tables import pair_rows

from .options import check_names, settings_from
from .outputs import Outputs

if TYPE_CHECKING:
    from collusion_edx.analysis.scan import Scan
    from collusion_edx.records.assemble import AssembledCourse


@dataclass(frozen=True)
class Needs:
    method: str = DEFAULT
    verdict: bool = True  # Also beside another method.
    distances: bool = False  # The fixed rule's counts take a second pass over all pairs.
    figures: bool = False
    pass_mark: float = DEFAULT_PASS_MARK


def load_analysis() -> type[Scan]:
    """Late, so that bad input is refused before scipy loads, and so that it can load while a large log is read."""
    from collusion_edx.analysis.scan import Scan

    return Scan


def scan_courses(
    courses: deque[AssembledCourse],
    settings: Settings,
    needs: Needs,
    progress: Callable[[Stage, float], None] | None = None,
) -> Iterator[tuple[ReportedCourse, Scan | None]]:
    """One course's refusal does not stop the others. Its scan is then None.

    It empties `courses`, so that what was read can be freed once it is laid out as a matrix.
    """
    alone = len(courses) == 1
    while courses:
        read = courses.popleft()
        course_id, answered = read.course_id, bool(len(read.attempts.learner))
        for_engagement = read if needs.figures else None
        course = ReportedCourse(course_id, len(read.attempts.learners), notes=read.notes)
        scan = None
        try:
            scan = load_analysis()(read.attempts, settings, progress)
            del read
            course = replace(course, learners=len(scan.learners))
            if needs.verdict or needs.method == DEFAULT:
                course = replace(course, result=scan.result(distances=needs.distances, figures=False))
            if needs.method != DEFAULT:
                course = replace(course, method=scan.method(needs.method, figures=needs.figures))
        except InputError as error:
            refusal = str(error) if course_id in str(error) else f"{course_id}: {error}"
            course = replace(course, refusal=refusal)
        except MemoryError:
            course = ReportedCourse(course_id, course.learners)
            course = replace(course, refusal=f"{course_id}: There is not enough memory to scan it.")
        if scan and course.result and for_engagement and (course.has_news or alone):
            result = structs.replace(course.result, distances=scan.distances, overview=scan.overview())
            course = replace(course, result=result, engagement=_engagement(for_engagement, result, needs.pass_mark))
        if not course.learners and answered and (settings.since or settings.until):
            note = f"{course_id}: no answer has a time within --since and --until."
            course = replace(course, notes=(*course.notes, note))
        yield course, None if course.refusal else scan


def _engagement(read: AssembledCourse, result: CourseResult, pass_mark: float) -> Engagement:
    from collusion_edx.analysis.engagement.measure import Participation

    in_cases = {member.key for case in result.verdict.cases for member in case.members}
    participation = Participation(read.attempts, read.activity, result.settings.excluded)
    return participation.by_cohort(read.grades, in_cases, pass_mark)


def run_scan(
    read: Callable[[], Reading],
    options: Mapping[str, Any],
    needs: Needs,
    outputs: Outputs,
    *,
    keep_scans: bool = False,
    progress: Callable[[Stage, float], None] | None = None,
    tell: Callable[[str], None] = lambda note: None,
) -> tuple[list[tuple[ReportedCourse, Scan | None]], tuple[str, ...]]:
    """Returns the courses, and the notes that are about no one course. `tell` gets every note as it comes.

    Unless scans are kept, memory follows the largest course and not their number.
    """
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
        del scan  # Or it would stay in memory through the next course, and while the files are written.
    outputs.write([course for course, _ in scanned], notes, pairs, tell)
    return scanned, notes
