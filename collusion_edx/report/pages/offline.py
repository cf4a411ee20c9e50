"""Whole HTML files that need no server, network or script."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache

from django.utils.safestring import SafeString
from django.utils.translation import get_language, get_language_bidi

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.results import CourseResult, MethodResult
from collusion_edx.batching import batches
from collusion_edx.report import PACKAGE
from collusion_edx.report.courses import (
    ReportedCourse,
    course_text,
    overall_headline,
    ranked,
    summary_head,
    summary_text,
)
from collusion_edx.report.figures import HtmlTable
from collusion_edx.report.figures.closeness import label_groups
from collusion_edx.report.formats import _, people_of
from collusion_edx.report.headline import headline
from collusion_edx.report.kinds import case_context, case_gist, method_templates
from collusion_edx.report.patterns import patterns_context
from collusion_edx.report.questions import questions_context
from collusion_edx.report.tables import question_rows
from collusion_edx.version import __version__

from . import render, stylesheets
from .engagement import engagement_context
from .methods import closeness_context, method_context
from .overview import CaseRow, overview_context

NOTEBOOK_ROWS = 20
CASES_IN_A_TABLE = 100  # A browser lays out a table whole, and can put off those that are out of view.
EVIDENCE_BUDGET = 4_000_000  # Characters: about a hundred cases in full, which a browser still opens at once.


@cache
def _styles() -> SafeString:
    return SafeString("".join((PACKAGE / "static" / sheet).read_text(encoding="utf-8") for sheet in stylesheets()))


def document(template: str, title: str, context: Mapping[str, object]) -> str:
    """Render a template that extends `document.html`."""
    return render(
        template,
        {
            "title": title,
            "styles": _styles(),
            "language": get_language() or "en",
            "right_to_left": get_language_bidi(),
            "version": __version__,
            "now": datetime.now(UTC),
            **context,
        },
    )


def course_report(courses: Sequence[ReportedCourse], notes: Sequence[str] = ()) -> str:
    """Several courses begin with their summary, which is all that one without news gets. `notes` are about all."""
    courses, several = ranked(courses), len(courses) > 1
    anchors = {
        course.course_id: f"course-{position}"
        for position, course in enumerate(courses, start=1)
        if course.result and (course.has_news or not several)
    }
    shown = [(course, course.result) for course in courses if course.result and course.course_id in anchors]
    cases = _CaseWriter()
    summary = {
        "headline": overall_headline(courses),
        "head": summary_head(),
        "rows": [(anchors.get(course.course_id), course.cells) for course in courses],
        "notes": notes,
    }
    return document(
        "collusion_edx/report.html",
        _("Exam integrity report"),
        {
            "summary": summary if several else None,
            "courses": [
                _course(anchors[course.course_id], course, result, () if several else notes, cases)
                for course, result in shown
            ],
            "methods_in_words": method_templates(case for _reported, result in shown for case in result.verdict.cases),
        },
    )


class _CaseWriter:
    """Writes one case at a time, strongest first. Past the budget, a case keeps all its sentences and no table."""

    def __init__(self) -> None:
        self._spent = 0

    def html(self, course_anchor: str, row: CaseRow, case: Case) -> SafeString:
        short = self._spent > EVIDENCE_BUDGET
        context = {"anchor": course_anchor, "row": row, "findings": case_context(case), "filed": short}
        html = render("collusion_edx/_report_case.html", context | {"unfolded": True})
        self._spent += len(html)
        return html


def _course(
    anchor: str, course: ReportedCourse, result: CourseResult, notes: Sequence[str], writer: _CaseWriter
) -> dict[str, object]:
    cases = dict(enumerate(result.verdict.cases, start=1))
    rows = [
        CaseRow(
            number,
            f"#{anchor}-case-{number}",
            people_of(case.members),
            case.kind,
            case_gist(case),
            case.strength,
            case.once_in,
        )
        for number, case in cases.items()
    ]
    group_labels = label_groups(((number, case.members) for number, case in cases.items()), hide_names=False)
    return {
        "anchor": anchor,
        "headline": headline(result),
        "overview": overview_context(
            result, dict(enumerate(cases)), (key for case in cases.values() for key in case.exam_keys())
        ),
        "tables": list(batches(rows, CASES_IN_A_TABLE)),
        "has_odds": any(row.once_in for row in rows),
        "cases": [writer.html(anchor, row, cases[row.number]) for row in rows],
        "patterns": patterns_context(result.patterns),
        "questions": questions_context(result, question_rows(result, cases.items())),
        "closeness": closeness_context(result, group_labels),
        "engagement": course.engagement and engagement_context(course.engagement),
        "method": course.method and method_context(course.method),
        "notes": [*notes, *course.notes, *filter(None, [course.refusal])],
    }


def notebook_summary(courses: Sequence[ReportedCourse]) -> str:
    """A fragment of HTML that says what the terminal would."""
    text = course_text(courses[0]) if len(courses) == 1 else summary_text(courses)
    return render("collusion_edx/notebook.html", text._asdict() | {"most": NOTEBOOK_ROWS})


def comparison_report(course_id: str, results: Sequence[MethodResult], table: HtmlTable) -> str:
    """The methods' scores and their heatmaps."""
    context = {"course_id": course_id, "table": table, "methods": [method_context(result) for result in results]}
    return document("collusion_edx/comparison_report.html", _("Comparison of methods"), context)
