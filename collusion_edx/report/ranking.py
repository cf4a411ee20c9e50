"""Courses that were scanned together, and their order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from collusion_edx.analysis.engagement.results import Engagement
from collusion_edx.analysis.results import CourseResult, MethodResult

from . import wording
from .formats import number
from .headline import Headline, headline
from .questions import is_warning


@dataclass(frozen=True)
class ReportedCourse:
    """As much of a scan as was asked for and not refused. `method` was asked for by name, so its groups are named."""

    course_id: str
    learners: int
    result: CourseResult | None = None
    method: MethodResult | None = None
    engagement: Engagement | None = None
    notes: Sequence[str] = ()  # The reader's, about this course.
    refusal: str = ""

    @property
    def groups(self) -> int:
        if self.method:
            return len(self.method.groups)
        return len(self.result.verdict.cases) if self.result else 0

    @property
    def warnings(self) -> int:
        return sum(map(is_warning, self.result.review.advice)) if self.result else 0

    @property
    def has_news(self) -> bool:
        """Among several courses, one without gets only its line of the summary."""
        result = self.result
        return bool(self.groups or self.warnings or (result and (result.verdict.cases or result.patterns)))

    @property
    def line(self) -> str:
        if self.refusal:
            return _("Not scanned: %(reason)s") % {"reason": self.refusal}
        if self.method:
            groups = ngettext("%(count)s group", "%(count)s groups", self.groups) % {"count": number(self.groups)}
            return f"{wording.method_title(self.method.method)}: {groups}."
        sentences = [headline(self.result).words]
        if self.warnings:
            warnings = ngettext("%(count)s warning on its exams.", "%(count)s warnings on its exams.", self.warnings)
            sentences.append(warnings % {"count": number(self.warnings)})
        return " ".join(sentences)

    @property
    def cells(self) -> tuple[str, ...]:
        """Under `summary_head`."""
        patterns = len(self.result.patterns) if self.result else None
        return self.course_id, self.line, number(self.learners), number(patterns)


def summary_head() -> tuple[str, ...]:
    return _("Course"), _("Result"), _("Learners"), _("Patterns")


def ranked(courses: Iterable[ReportedCourse]) -> list[ReportedCourse]:
    """Most groups first, then the strongest case, patterns, refusals, warnings, and those that cannot tell."""

    def urgency(course: ReportedCourse) -> tuple[float, ...]:
        if (result := course.result) is None:
            return course.groups, 0, 0, bool(course.refusal), 0, 0
        strongest = max((case.score for case in result.verdict.cases), default=0)
        unknown = not result.verdict.reach.can_tell
        return course.groups, strongest, len(result.patterns), bool(course.refusal), course.warnings, unknown

    return sorted(courses, key=urgency, reverse=True)


def overall_headline(courses: Sequence[ReportedCourse]) -> Headline:
    tones = [headline(course.result).tone for course in courses if course.result]
    counts = {
        _("With cases: %(count)s."): tones.count("review"),
        _("With only shared patterns: %(count)s."): tones.count("pattern"),
        _("Cannot tell yet: %(count)s."): tones.count("unknown"),
        _("Nothing unusual: %(count)s."): tones.count("clear"),
        _("Not scanned: %(count)s."): sum(bool(course.refusal) and not course.result for course in courses),
    }
    explanation = " ".join(text % {"count": number(count)} for text, count in counts.items() if count)
    values = {"total": number(len(courses)), "count": number(tones.count("review"))}
    if "review" in tones:
        words = ngettext(
            "%(count)s of %(total)s courses has a case to review.",
            "%(count)s of %(total)s courses have cases to review.",
            tones.count("review"),
        )
        return Headline("review", words % values, explanation)
    if not tones:
        return Headline("unknown", _("%(total)s courses.") % values, explanation)
    words = _("No case was found in %(total)s courses.") % values
    if "pattern" in tones:
        return Headline("pattern", words, explanation)
    return Headline("clear" if tones.count("clear") == len(courses) else "unknown", words, explanation)
