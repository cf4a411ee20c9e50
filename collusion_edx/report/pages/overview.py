"""A course's result, laid out for the overview's templates."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from collusion_edx.analysis.findings import CaseKind, Strength
from collusion_edx.analysis.results import CourseResult
from collusion_edx.report.figures import HtmlTable
from collusion_edx.report.figures.pair_plot import pair_figure
from collusion_edx.report.formats import NAMES_IN_A_CELL, Person, _, day, number, percent
from collusion_edx.report.headline import checked, guessed_exams, left_out
from collusion_edx.report.kinds import KINDS


class CaseRow(NamedTuple):
    """A line of `_case_table.html`. `stored` is the case's view, where staff review it."""

    number: int
    url: str
    people: Sequence[Person]
    kind: CaseKind
    gist: str
    strength: Strength | None
    once_in: float | None
    stored: object = None

    @property
    def title(self) -> str:
        return KINDS[self.kind].title()

    @property
    def listed(self) -> Sequence[Person]:
        return self.people[:NAMES_IN_A_CELL]

    @property
    def unlisted(self) -> int:
        return len(self.people) - len(self.listed)


def overview_context(result: CourseResult, numbers: Mapping[int, int], exam_keys: Iterable[str]) -> dict[str, object]:
    """For `_coverage.html`. `numbers` gives each case's by its place in the scan, and `exam_keys` are all theirs."""
    figures = result.overview
    points = [(numbers[at], point) for at, point in enumerate(figures.case_points if figures else ()) if at in numbers]
    return {
        "result": result,
        "checked": checked(result),
        "guessed_exams": guessed_exams(result),
        "left_out": left_out(result),
        "pairs": figures and pair_figure(figures.pairs, points),
        "exams": _exam_table(result, Counter(exam_keys)) if result.exams else None,
    }


def _exam_table(result: CourseResult, cases: Counter[str]) -> HtmlTable:
    return HtmlTable(
        (
            _("Exam"),
            _("Learners"),
            _("Questions"),
            _("Right answers"),
            _("First submission"),
            _("Last submission"),
            _("Cases"),
        ),
        [
            (
                summary.exam.title,
                number(summary.learners),
                number(summary.questions),
                percent(summary.share_right),
                day(summary.first_time),
                day(summary.last_time),
                number(cases[summary.exam.key]),
            )
            for summary in result.exams
        ],
    )
