"""The figures and tables that compare the cohorts' grades and activity."""

from collections.abc import Callable, Sequence
from datetime import UTC

from django.utils.safestring import SafeString

from collusion_edx.analysis.engagement.results import (
    MIN_COHORT,
    BoxPlot,
    Cohort,
    CohortFigures,
    Daily,
    Difference,
    Engagement,
    Measure,
)
from collusion_edx.report.figures import Figure, HtmlTable, Plot, Scale, tag, ticks
from collusion_edx.report.formats import DAY, _, day, ngettext, number, percent

ROW = 52
LEVEL = 0.05

_SERIES = {
    Cohort.IN_CASES: "cx-series-1",
    Cohort.PASSED: "cx-series-2 cx-dashed",
    Cohort.NOT_PASSED: "cx-series-3 cx-dotted",
    Cohort.OTHERS: "cx-series-2 cx-dashed",
}


def engagement_context(engagement: Engagement) -> dict[str, object]:
    """What `_engagement.html` takes under the name `engagement`."""
    shown = [cohort for cohort in engagement.cohorts if cohort.measures]
    grades = _grades(shown, _others_pass_rate(engagement))
    boxes = [grades, *(_activity(measure, shown) for measure in engagement.measures if shown)]
    days = {cohort.cohort: cohort.daily for cohort in shown if cohort.daily}
    return {
        "notes": _notes(engagement),
        "boxes": [figure for figure in boxes if figure],
        "daily": _daily(engagement, days) if days else None,
        "daily_table": HtmlTable(
            (_("Who"), _("Mean per day"), _("Variance")),
            [(_name(cohort), number(daily.mean, 2), number(daily.variance, 2)) for cohort, daily in days.items()],
        ),
        "finding": _finding(engagement.differences),
        "tests": _tests(engagement.differences),
    }


def _name(cohort: Cohort) -> str:
    return {
        Cohort.IN_CASES: _("Learners in cases"),
        Cohort.PASSED: _("Others who passed"),
        Cohort.NOT_PASSED: _("Others not passing yet"),
        Cohort.OTHERS: _("All others"),
    }[cohort]


def _wording(measure: Measure) -> tuple[str, str]:
    return {
        Measure.CONTENT: (_("Pages and videos"), _("Pages opened and videos played, per learner.")),
        Measure.VIDEOS: (_("Different videos"), _("Different videos played, per learner.")),
        Measure.PROBLEMS: (
            _("Problems submitted"),
            _("How often each learner pressed Submit, counting every attempt."),
        ),
        Measure.FORUM: (_("Forum activity"), _("Actions in the discussion forum, per learner.")),
        Measure.ACTIVE_DAYS: (_("Active days"), _("Days with any of these actions, per learner.")),
    }[measure]


def _notes(engagement: Engagement) -> list[str]:
    notes = [
        ngettext(
            "%(cohort)s: %(count)s learner. To protect them, figures are shown only for %(least)s or more.",
            "%(cohort)s: %(count)s learners. To protect them, figures are shown only for %(least)s or more.",
            cohort.learners,
            cohort=_name(cohort.cohort),
            least=MIN_COHORT,
        )
        for cohort in engagement.cohorts
        if 0 < cohort.learners < MIN_COHORT
    ]
    if engagement.sat_too_few:
        notes.append(
            ngettext(
                "The figures count those who took more than half of the exams. That leaves out %(count)s learner.",
                "The figures count those who took more than half of the exams. That leaves out %(count)s learners.",
                engagement.sat_too_few,
            )
        )
    if any(cohort.cohort is Cohort.OTHERS for cohort in engagement.cohorts):
        notes.append(_("No grades are known, so learners are not divided by whether they passed."))
    elif engagement.assumed_pass_mark is not None:
        notes.append(
            _(
                "The grades do not say who passed, so %(mark)s or more counts as a pass.",
                mark=percent(engagement.assumed_pass_mark),
            )
        )
    if Measure.CONTENT not in engagement.measures:
        notes.append(_("No page views or video plays are known for this course."))
    return notes


def _others_pass_rate(engagement: Engagement) -> float | None:
    sizes = {cohort.cohort: cohort.learners for cohort in engagement.cohorts}
    others = sizes.get(Cohort.PASSED, 0) + sizes.get(Cohort.NOT_PASSED, 0)
    return sizes[Cohort.PASSED] / others if others else None


def _grades(cohorts: Sequence[CohortFigures], others_pass_rate: float | None) -> Figure | None:
    rows = [
        (cohort.cohort, grades.learners, grades.box, _("%(share)s passed", share=percent(grades.pass_rate)))
        for cohort in cohorts
        if (grades := cohort.grades)
    ]
    if not rows:
        return None
    caption = _("The course grade so far.")
    if others_pass_rate is not None:
        caption += " " + _("Of all learners outside cases, %(share)s passed.", share=percent(others_pass_rate))
    return _box_plot(_("Grades"), caption, rows, 1, percent, percent)


def _activity(measure: Measure, cohorts: Sequence[CohortFigures]) -> Figure:
    rows = [(cohort.cohort, cohort.learners, cohort.measures[measure], "") for cohort in cohorts]
    most = 1.05 * max(max(row[2].high, row[2].mean) for row in rows)
    return _box_plot(*_wording(measure), rows, max(most, 5), number, lambda value: number(value, 1))


def _box_plot(
    title: str,
    caption: str,
    rows: Sequence[tuple[Cohort, int, BoxPlot, str]],
    most: float,
    on_axis: Callable[[float], str],
    in_table: Callable[[float], str],
) -> Figure:
    """A row holds a cohort, its size, its box and a remark."""
    plot = Plot(height=ROW * len(rows) + 30, left=20, right=24, bottom=26)
    x = plot.x_scale(0, most)
    parts = [plot.x_axis(x, [(value, on_axis(value)) for value in ticks(0, most)])]
    lines = []
    for index, (cohort, learners, box, remark) in enumerate(rows):
        top = index * ROW
        parts += [
            tag("text", f"{_name(cohort)} ({number(learners)})", x=x.start, y=top + 16, class_="cx-label"),
            tag("text", remark, x=x.end, y=top + 16, text_anchor="end"),
            _box(box, x, top + 34, _SERIES[cohort].split()[0]),
        ]
        values = (box.mean, box.low, box.lower_quartile, box.median, box.upper_quartile, box.high)
        lines.append([_name(cohort), number(learners), *map(in_table, values), *([remark] if remark else [])])
    head = (
        *(_("Who"), _("Learners"), _("Mean"), _("10th percentile"), _("Lower quartile"), _("Median")),
        *(_("Upper quartile"), _("90th percentile"), _("Pass rate")),
    )
    return Figure(title, caption, plot.svg(title, *parts), HtmlTable(head[: len(lines[0])], lines))


def _box(box: BoxPlot, x: Scale, y: float, series: str) -> SafeString:
    low, left, median, right, high = (
        x(value) for value in (box.low, box.lower_quartile, box.median, box.upper_quartile, box.high)
    )
    whiskers = f"M{low:.1f} {y - 4}v8m0 -4H{left:.1f}M{high:.1f} {y - 4}v8m0 -4H{right:.1f}"
    return tag(
        "g",
        tag("rect", x=left, y=y - 9, width=right - left, height=18, class_="cx-tint"),
        tag("path", d=f"{whiskers}M{median:.1f} {y - 9}v18", class_="cx-line"),
        tag("circle", cx=x(box.mean), cy=y, r=3.5, class_="cx-fill"),
        class_=series,
    )


def _daily(engagement: Engagement, cohorts: dict[Cohort, Daily]) -> Figure:
    length = len(next(iter(cohorts.values())).means)
    dates = [day((engagement.first_day or 0) + DAY * offset, UTC) for offset in range(length)]
    exams_on: dict[int, list[str]] = {}
    for exam in engagement.exams:
        for offset in exam.days:
            exams_on.setdefault(offset, []).append(exam.title)

    most = 1.05 * max(max(daily.means) for daily in cohorts.values())
    plot = Plot(right=44, bottom=26)
    x, y = plot.x_scale(-0.5, length - 0.5), plot.y_scale(0, most)
    band = {"y": y.end, "height": y.start - y.end, "width": max(x(0.5) - x(-0.5), 1)}
    digits = 0 if most > 5 else 1 if most > 0.5 else 2
    parts = [
        *(
            tag("rect", tag("title", ", ".join(titles)), x=x(offset - 0.5), class_="cx-track", **band)
            for offset, titles in exams_on.items()
        ),
        plot.y_axis(y, [(value, number(value, digits)) for value in ticks(0, most)], _("Actions per learner")),
        plot.x_axis(x, [(offset, dates[offset]) for offset in sorted({(length - 1) * n // 3 for n in range(4)})]),
    ]
    for cohort, daily in reversed(cohorts.items()):
        points = " ".join(f"{x(offset):.1f},{y(mean):.1f}" for offset, mean in enumerate(daily.means))
        parts.append(tag("polyline", points=points, class_=f"cx-line {_SERIES[cohort]}"))

    title = _("Activity per day")
    rows = [
        (date, *(number(daily.means[offset], 2) for daily in cohorts.values()), ", ".join(exams_on.get(offset, ())))
        for offset, date in enumerate(dates)
    ]
    return Figure(
        title,
        _("Pages, videos, submissions and forum actions on each day (UTC). Shaded days are those of exams."),
        plot.svg(title, *parts),
        HtmlTable((_("Day"), *map(_name, cohorts), _("Exam")), rows),
        [(f"cx-line {_SERIES[cohort]}", _name(cohort)) for cohort in cohorts],
    )


def _finding(differences: Sequence[Difference]) -> str:
    """How the learners in cases compare, in a sentence. Empty where no test involves them."""
    theirs = [difference for difference in differences if difference.first is Cohort.IN_CASES]
    if not theirs:
        return ""
    clear = sum(difference.adjusted_p < LEVEL for difference in theirs)
    if not clear:
        return _("The activity of learners in cases differs from the others' by no more than chance explains.")
    return _(
        "The activity of learners in cases differs from the others' by more than chance explains "
        "in %(count)s of %(total)s comparisons.",
        count=clear,
        total=len(theirs),
    )


def _tests(differences: Sequence[Difference]) -> HtmlTable:
    def chance(p: float) -> str:
        return f"<{number(0.001, 3)}" if p < 0.001 else number(p, 3)

    return HtmlTable(
        (_("Comparison"), _("Effect size"), "t", _("Degrees of freedom"), "p", _("Corrected p")),
        [
            (
                f"{_name(test.first)} / {_name(test.second)}: {_wording(test.measure)[0]}",
                number(test.effect, 2),
                number(test.t, 2),
                number(test.degrees_of_freedom, 1),
                chance(test.p),
                chance(test.adjusted_p),
            )
            for test in differences
        ],
    )
