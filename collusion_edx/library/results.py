"""The body of `collusion_edx.scan`, and what it returns."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from collusion_edx.analysis.published.distances import Matrices
from collusion_edx.analysis.published.survey import WHOLE_CLASS
from collusion_edx.analysis.resources import seldom_collecting
from collusion_edx.analysis.results import CourseResult
from collusion_edx.errors import InputError
from collusion_edx.reading.files import every_note, read_files
from collusion_edx.report import without_a_site
from collusion_edx.report.courses import ReportedCourse, overall_headline, ranked
from collusion_edx.report.formats import names
from collusion_edx.report.headline import headline
from collusion_edx.report.patterns import pattern_summaries
from collusion_edx.report.tables import GroupRow, PairRow, group_row, pair_rows, question_rows

from .options import share_in
from .outputs import Outputs
from .scanning import Needs, run_scan

if TYPE_CHECKING:
    from collusion_edx.analysis.scan import Scan


@seldom_collecting()
@without_a_site()
def scan_sources(source: Any, course: str | None, method: str, options: Mapping[str, Any]) -> ScanResult:
    sources = [source] if isinstance(source, str | PathLike) or not hasattr(source, "__iter__") else source
    sources = [source] if isinstance(source, pd.DataFrame) else list(sources)
    if not sources or not all(isinstance(one, str | PathLike | pd.DataFrame) for one in sources):
        raise InputError("Give a path, a pandas data frame, or a list of them.")
    options = {name: value for name, value in options.items() if value is not None}
    outputs = Outputs(
        **{name: Path(options.pop(name)) for name in ("report", "pairs", "case_files") if name in options}
    )
    needs = Needs(method, pass_mark=share_in(options.pop("pass_mark", Needs.pass_mark)))
    # In this process alone: others would import the caller's script again.
    scanned, notes = run_scan(lambda: read_files(sources, course=course), options, needs, outputs, keep_scans=True)
    refusals = [one.refusal for one, _ in scanned if one.refusal]
    if len(refusals) == len(scanned):
        raise InputError(" ".join(refusals or notes))
    result = ScanResult(scanned, method, notes)
    for note in (*result.notes, *refusals):
        warnings.warn(note, stacklevel=5)  # Past the decorators and `collusion_edx.scan`.
    return result


class ScanResult:
    """Each table covers all courses, and is made when it is first used. `result[course_id]` is one course's result."""

    def __init__(
        self, scanned: Sequence[tuple[ReportedCourse, Scan | None]], method: str, notes: Sequence[str]
    ) -> None:
        self.method = method
        self.notes = tuple(every_note(notes, (course for course, _ in scanned)))
        self._file_notes = notes
        self._scanned = {course.course_id: (course, scan) for course, scan in scanned}
        self._courses = ranked(course for course, _ in scanned)

    def __getitem__(self, course_id: str) -> ScanResult:
        return ScanResult([self._scanned[course_id]], self.method, self._file_notes)

    def __iter__(self) -> Iterator[str]:
        return (course.course_id for course in self._courses)

    @without_a_site()
    def __repr__(self) -> str:
        if len(self._courses) != 1:
            return f"<ScanResult: {overall_headline(self._courses).words}>"
        (course,) = self._courses
        return f"<ScanResult of {course.course_id!r}, {course.learners:,} learners: {course.line}>"

    @without_a_site()
    def _repr_html_(self) -> str:
        from collusion_edx.report.pages.offline import notebook_summary

        return notebook_summary(self._courses)

    @cached_property
    @without_a_site()
    def courses(self) -> pd.DataFrame:
        rows = [
            (
                course.course_id,
                course.learners,
                course.groups,
                course.result and len(course.result.patterns),
                course.result and course.result.verdict.can_tell,
                course.result and headline(course.result).words,
                course.refusal or None,
            )
            for course in self._courses
        ]
        return _frame(rows, "course_id learners groups patterns can_tell headline refused")

    @cached_property
    def groups(self) -> pd.DataFrame:
        rows = []
        for course, scan in self._complete():
            if course.method:
                rows += [group_row(course.course_id, *one) for one in enumerate(course.method.groups, start=1)]
            elif course.result:
                cases = enumerate(course.result.verdict.cases, start=1)
                rows += [group_row(course.course_id, at, scan.describe(case.members), case) for at, case in cases]
        return pd.DataFrame(rows, columns=GroupRow._fields)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        rows = [row for _, scan in self._complete() for row in pair_rows(scan, self.method)]
        return pd.DataFrame(rows, columns=PairRow._fields)

    @cached_property
    @without_a_site()
    def patterns(self) -> pd.DataFrame:
        rows = [
            (result.course_id, number, one["kind"], one["size"], [exam["title"] for exam in one["exams"]], one["words"])
            for result in self._results
            for number, one in enumerate(pattern_summaries(result.patterns), start=1)
        ]
        return _frame(rows, "course_id pattern kind size exams words")

    @cached_property
    def questions(self) -> pd.DataFrame:
        figures = ("answered", "share_right", "discrimination", "commonest_wrong", "commonest_wrong_count")
        rows = [
            (
                *(result.course_id, row.exam, row.question.item, row.question.title),
                *(getattr(row.question, figure) for figure in figures),
                *(row.wrong_key, row.cases, row.patterns),
            )
            for result in self._results
            for row in question_rows(result, enumerate(result.verdict.cases, start=1))
        ]
        return _frame(rows, f"course_id exam item title {' '.join(figures)} wrong_key cases patterns")

    @cached_property
    def smc(self) -> pd.DataFrame:
        """The share of differing final answers, for every two learners."""
        return self._square(self._matrices.smc)

    @cached_property
    def mad(self) -> pd.DataFrame:
        """The mean seconds between their submissions of each exam."""
        return self._square(self._matrices.mad)

    def _complete(self) -> list[tuple[ReportedCourse, Scan]]:
        return [(course, scan) for course in self._courses if (scan := self._scanned[course.course_id][1])]

    @cached_property
    def _results(self) -> list[CourseResult]:
        """Another method's scan runs the verdict only now."""
        return [course.result or scan.result(distances=False, figures=False) for course, scan in self._complete()]

    @cached_property
    def _matrices(self) -> Matrices:
        if len(self._courses) != 1:
            raise InputError(f"There are {len(self._courses)} courses. Choose one, as in result[course_id].smc.")
        if not (complete := self._complete()):
            raise InputError(self._courses[0].refusal)
        if (matrices := complete[0][1].matrices()) is None:
            raise InputError(f"The whole matrices are given for up to {WHOLE_CLASS:,} learners.")
        return matrices

    def _square(self, values: Any) -> pd.DataFrame:
        labels = names(self._matrices.learners)
        return pd.DataFrame(values, labels, labels).sort_index(axis=0).sort_index(axis=1)


def _frame(rows: Sequence[tuple[Any, ...]], columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns.split())
