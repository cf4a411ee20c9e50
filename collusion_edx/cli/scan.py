"""`collusion-edx scan`."""

from __future__ import annotations

import sys
from argparse import Namespace
from dataclasses import dataclass
from importlib import import_module

from collusion_edx.analysis.engagement.results import Engagement
from collusion_edx.analysis.methods import DEFAULT
from collusion_edx.analysis.results import CourseResult, MethodResult
from collusion_edx.analysis.settings import Settings
from collusion_edx.errors import InputError
from collusion_edx.reading.files import Course
from collusion_edx.report.standalone import configure_django
from collusion_edx.report.summary import Summary, course_summary, method_summary, refusal_summary, write_summaries
from collusion_edx.report.terminal import note, print_course, print_method, progress_bar

from .arguments import settings_of
from .files import check_names, read, report_file


@dataclass
class _Outcome:
    """As much of a course's scan as was asked for and not refused."""

    course_id: str
    learners: int
    result: CourseResult | None = None
    method: MethodResult | None = None
    engagement: Engagement | None = None
    refusal: str = ""


def run(args: Namespace) -> int:
    configure_django()
    settings = settings_of(args)
    with report_file(args.report) as save_report:
        # While other processes read a large log, this one loads scikit-learn.
        reading = read(args, meanwhile=lambda: import_module("collusion_edx.analysis.methods.spectral"))
        check_names(settings, reading)
        outcomes = [_scan(course, settings, args) for course in reading.courses]
        if any(outcome.result for outcome in outcomes):
            save_report(lambda: _report(outcomes, reading.notes))
    if args.json:
        write_summaries([_summary(outcome) for outcome in outcomes], reading.notes, sys.stdout)
    else:
        _print(outcomes)
        if not args.report and any(outcome.result and outcome.result.verdict.cases for outcome in outcomes):
            note("For each group's answers, and what speaks for innocence, add --report OUT.html.", sys.stderr)
    refusals = [outcome.refusal for outcome in outcomes if outcome.refusal]
    for refusal in refusals:
        note(f"collusion-edx: {refusal}", sys.stderr)
    return 1 if refusals else 0


def _scan(course: Course, settings: Settings, args: Namespace) -> _Outcome:
    from collusion_edx.analysis.scan import Scan  # Not at the top, so that bad input is refused before scipy loads.

    outcome = _Outcome(course.course_id, len(course.history.learners))
    try:
        with progress_bar(sys.stderr) as bar:
            scan = Scan(course.attempts, settings, bar.stage)
            outcome.learners = len(scan.learners)
            if args.method == DEFAULT or args.report:
                outcome.result = scan.result()
            if outcome.result and args.report:
                outcome.engagement = _engagement(course, outcome.result, args.pass_mark)
            if args.method != DEFAULT:
                outcome.method = scan.method(args.method)
    except InputError as error:
        outcome.refusal = str(error) if course.course_id in str(error) else f"{course.course_id}: {error}"
    except MemoryError:
        outcome.refusal = f"{course.course_id}: There is not enough memory to scan it."
    if not outcome.learners and len(course.history.submitted) and (settings.since or settings.until):
        note(f"{course.course_id}: no answer has a time within --since and --until.", sys.stderr)
    return outcome


def _engagement(course: Course, result: CourseResult, pass_mark: float | None) -> Engagement:
    from collusion_edx.analysis.engagement.measure import DEFAULT_PASS_MARK, measure_engagement

    return measure_engagement(
        course.attempts,
        course.activity,
        course.grades,
        {member.key for case in result.verdict.cases for member in case.members},
        excluded=result.settings.excluded,
        pass_mark=DEFAULT_PASS_MARK if pass_mark is None else pass_mark,
    )


def _report(outcomes: list[_Outcome], notes: tuple[str, ...]) -> str:
    from collusion_edx.report.offline import ReportedCourse, course_report

    notes += tuple(outcome.refusal for outcome in outcomes if outcome.refusal)
    return course_report(
        [ReportedCourse(one.result, one.engagement, one.method, notes) for one in outcomes if one.result]
    )


def _summary(outcome: _Outcome) -> Summary:
    if outcome.method:
        return method_summary(outcome.course_id, outcome.learners, outcome.method)
    if outcome.result and not outcome.refusal:
        return course_summary(outcome.result)
    return refusal_summary(outcome.course_id, outcome.learners, outcome.refusal)


def _print(outcomes: list[_Outcome]) -> None:
    for outcome in outcomes:
        if outcome.method:
            print_method(outcome.course_id, outcome.learners, outcome.method, sys.stdout)
        elif outcome.result and not outcome.refusal:
            print_course(outcome.result, sys.stdout)
    sys.stdout.flush()  # So that what follows on standard error comes after it.
