"""Courses that were scanned together: their order, and each as a few sentences around one table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from collusion_edx.analysis.engagement.results import Engagement
from collusion_edx.analysis.results import CourseResult, MethodResult

from . import wording
from .formats import _, duration, filled, names, ngettext, number, percent
from .headline import Headline, checked, guessed_exams, headline, left_out, warnings
from .kinds import KINDS, case_gist
from .patterns import pattern_words
from .questions import ADVICE_LINES, advice_words, is_warning


class Reviewed(NamedTuple):
    """A stored case, as its course's tab lists it."""

    number: int
    status: str
    awaiting: bool  # Someone in it has no outcome yet.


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
    review: Mapping[int, Reviewed] | None = None  # Where cases are stored: by their place in the scan.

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
            return _("Not scanned: %(reason)s", reason=self.refusal)
        if self.method:
            groups = ngettext("%(count)s group", "%(count)s groups", self.groups)
            return f"{wording.method_title(self.method.method)}: {groups}."
        return f"{self.headline.words} {warnings(self.result)}".strip()

    @property
    def headline(self) -> Headline:
        if self.review is None:
            return headline(self.result)
        return headline(self.result, cases=len(self.review), awaiting=sum(one.awaiting for one in self.review.values()))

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
        unknown = not result.verdict.can_tell
        return course.groups, strongest, len(result.patterns), bool(course.refusal), course.warnings, unknown

    return sorted(courses, key=urgency, reverse=True)


def overall_headline(courses: Sequence[ReportedCourse]) -> Headline:
    tones = [course.headline.tone for course in courses if course.result]
    counts = {
        _("With cases: %(count)s."): tones.count("review"),
        _("With only shared patterns: %(count)s."): tones.count("pattern"),
        _("With only warnings about the exams: %(count)s."): tones.count("warning"),
        _("Cannot tell yet: %(count)s."): tones.count("unknown"),
        _("Nothing unusual: %(count)s."): tones.count("clear") + tones.count("weak"),
        _("Not scanned: %(count)s."): sum(bool(course.refusal) and not course.result for course in courses),
    }
    explanation = " ".join(filled(text, count=count) for text, count in counts.items() if count)
    if "review" in tones:
        words = ngettext(
            "%(count)s of %(total)s courses has a case to review.",
            "%(count)s of %(total)s courses have cases to review.",
            tones.count("review"),
            total=len(courses),
        )
        return Headline("review", words, explanation)
    if not tones:
        return Headline("unknown", _("%(total)s courses.", total=len(courses)), explanation)
    words = _("There is no case to review in these %(total)s courses.", total=len(courses))
    if "pattern" in tones:
        return Headline("pattern", words, explanation)
    return Headline("clear" if tones.count("clear") == len(courses) else "unknown", words, explanation)


class CourseText(NamedTuple):
    title: str
    subtitle: str
    above: Sequence[str]  # The result, then what must be read before any name.
    head: Sequence[str]
    rows: Sequence[Sequence[Sequence[str]]]  # A cell is a list of lines.
    below: Sequence[str]


def course_text(course: ReportedCourse) -> CourseText:
    if course.method:
        return _method(course, course.method)
    if course.result and not course.refusal:
        return _verdict(course, course.result)
    return CourseText(course.course_id, counted(learner=course.learners), [course.line], (), [], [])


def summary_text(courses: Sequence[ReportedCourse]) -> CourseText:
    """A line for each course, the most urgent first."""
    overall = overall_headline(courses)
    rows = [[[cell] for cell in course.cells] for course in ranked(courses)]
    return CourseText(overall.words, overall.explanation, [], summary_head(), rows, [])


def counted(**counts: int) -> str:
    return ", ".join(f"{number(count)} {noun}{'' if count == 1 else 's'}" for noun, count in counts.items())


def _verdict(course: ReportedCourse, result: CourseResult) -> CourseText:
    """Only members of cases are named."""
    lead = course.headline
    cases, advice = result.verdict.cases, result.review.advice
    rows = []
    for rank, case in enumerate(cases):
        stored = course.review and course.review.get(rank)
        strength = [wording.strength(case.strength)] if case.strength else []
        strength += [f"By chance: {wording.once_in(case.once_in)}"] if case.strength and case.once_in else []
        label = [str(stored.number), stored.status] if stored else [str(rank + 1)]
        rows.append((label, names(case.members), strength, [f"{KINDS[case.kind].title()}.", case_gist(case)]))
    below = [
        str(wording.CAUTION) if cases else "",
        f"{wording.by_chance()} {wording.assumption()}" if any(case.once_in for case in cases) else "",
        *(f"Pattern {at}: {pattern_words(pattern)}" for at, pattern in enumerate(result.patterns, start=1)),
        *(f"{check.title}: {check.words}" for check in checked(result)),
        *left_out(result),
        guessed_exams(result),
        *(f"Advice: {advice_words(one)}" for one in advice[:ADVICE_LINES]),
        f"--report and --json have all {len(advice)} pieces of advice." if len(advice) > ADVICE_LINES else "",
    ]
    return CourseText(
        result.course_id,
        counted(learner=result.learners, exam=len(result.exams), question=result.questions),
        [lead.words, *([] if cases else [lead.explanation])],
        ("Case", "Learners", "Strength", "What was found"),
        rows,
        list(filter(None, below)),
    )


def _method(course: ReportedCourse, method: MethodResult) -> CourseText:
    rows = [
        ([str(rank)], names(group.members), [percent(group.similarity)], [duration(group.seconds_apart)])
        for rank, group in enumerate(method.groups, start=1)
    ]
    return CourseText(
        course.course_id,
        counted(learner=course.learners),
        [course.line, wording.method_trust(method.method), *wording.method_statistics(method)],
        ("#", "Learners", "Same answers", "Time apart"),
        rows,
        [],
    )
