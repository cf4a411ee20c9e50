"""All pairs of learners: how alike their answers are against how far apart they submitted."""

import math
from collections.abc import Sequence
from itertools import pairwise

from django.utils.safestring import SafeString

from collusion_edx.analysis.results import Closeness, PairPlot
from collusion_edx.analysis.settings import Settings
from collusion_edx.report.formats import _, duration, number, percent

from . import Figure, HtmlTable, Plot, Scale, badge, tag, ticks, time_ticks

NUMBERED = 12  # Further cases are plain dots.
MOST_DOTS = 300
TABLE_COLUMNS = 5
PLOT = Plot(width=580, height=340, left=60, right=16, top=14)

Numbered = Sequence[tuple[int, Closeness]]


def _cases(places: Sequence[tuple[int, float, float]]) -> list[SafeString]:
    """A dot for each case, with its number unless a stronger case's is in the way."""
    numbered: list[tuple[int, float, float]] = []
    for case, x, y in places[:NUMBERED]:
        if all(math.dist((x, y), other[1:]) >= 17 for other in numbered):
            numbered.append((case, x, y))
    dots = [tag("circle", cx=x, cy=y, r=4, class_="cx-dot") for _case, x, y in places[:MOST_DOTS]]
    return dots + [badge(x, y, str(case), 10) for case, x, y in numbered]


def _against_time(pairs: PairPlot, cases: Numbered, rule: Settings | None, y: Scale) -> list[SafeString]:
    edges = pairs.seconds_edges
    # The first edge is 0, which a logarithmic axis cannot show.
    x = PLOT.x_scale(edges[1] / 2, edges[-1], log=True)
    fullest = max(map(max, pairs.counts))
    shade = Scale(1, max(fullest, 2), 0.16, 0.95, log=True)
    cells = [
        tag("rect", x=x(left), y=y(top), width=x(right) - x(left), height=y(low) - y(top), opacity=shade(count))
        for (low, top), row in zip(pairwise(pairs.similarity_edges), pairs.counts, strict=True)
        for (left, right), count in zip(pairwise(edges), row, strict=True)
        if count
    ]
    corner = rule and f"M{x.start} {y(1 - rule.max_distance):.1f}H{x(rule.max_minutes * 60):.1f}V{y.end}"
    return [
        PLOT.x_axis(
            x, [(value, duration(value)) for value in time_ticks(x.low, x.high)], _("Time between submissions")
        ),
        tag("g", *cells, class_="cx-fill cx-series-2 cx-cells"),
        *([tag("path", d=corner, class_="cx-rule")] if corner else []),
        *_cases(
            [
                (case, x(point.seconds_apart), y(point.similarity))
                for case, point in cases
                if point.similarity is not None and point.seconds_apart is not None
            ]
        ),
    ]


def _without_time(pairs: PairPlot, cases: Numbered, y: Scale) -> list[SafeString]:
    counts = [row[0] for row in pairs.counts]
    x = PLOT.x_scale(0.5, max(*counts, 10), log=True)
    bars = [
        tag("rect", x=x.start, y=y(top), width=x(count) - x.start, height=max(y(low) - y(top) - 1, 1))
        for (low, top), count in zip(pairwise(pairs.similarity_edges), counts, strict=True)
        if count
    ]
    powers = [10**power for power in range(0, int(math.log10(x.high)) + 1, 1 if x.high < 1e6 else 2)]
    return [
        PLOT.x_axis(x, [(value, number(value)) for value in powers], _("Pairs")),
        tag("g", *bars, class_="cx-fill cx-series-2"),
        *_cases([(case, x(1), y(point.similarity)) for case, point in cases if point.similarity is not None]),
    ]


def _table(pairs: PairPlot) -> HtmlTable:
    edges = pairs.seconds_edges
    columns = len(pairs.counts[0])
    spans = list(pairwise([*range(0, columns, math.ceil(columns / TABLE_COLUMNS)), columns]))
    head = [f"{duration(edges[start])} \N{EN DASH} {duration(edges[end])}" for start, end in spans if edges]
    rows = [
        (f"{percent(low)} \N{EN DASH} {percent(top)}", *(number(sum(row[start:end])) for start, end in spans))
        for (low, top), row in zip(pairwise(pairs.similarity_edges), pairs.counts, strict=True)
        if any(row)
    ]
    return HtmlTable((_("Equal answers"), *(head or [_("Pairs")])), rows[::-1])


def pair_figure(pairs: PairPlot, cases: Numbered, rule: Settings | None = None) -> Figure | None:
    """`cases` gives each case's number and place, strongest first. With `rule`, its limits are drawn too."""
    filled = [low for low, row in zip(pairs.similarity_edges, pairs.counts, strict=False) if any(row)]
    if not filled:
        return None
    lowest = min(filled[0], 1 - (rule.max_distance if rule else 0), *(point.similarity or 1 for _case, point in cases))
    y = PLOT.y_scale(min(math.floor(lowest * 10) / 10, 0.5), 1)
    if pairs.seconds_edges:
        title = _("Every pair of learners, by answers and time")
        caption = _("Pairs who share most answers sit at the top.")
        if cases:
            caption += " " + _(
                "A case lower down rests on rare wrong answers, on answers passed on, or on written text."
            )
        parts = _against_time(pairs, cases, rule, y)
    else:
        title = _("Every pair of learners, by answers")
        caption = _("The time of day of the submissions is not known. Pairs who share most answers sit at the top.")
        parts = _without_time(pairs, cases, y)
    if pairs.sampled:
        caption += " " + _("The counts come from a sample of the class.")
    axis = PLOT.y_axis(y, [(value, percent(value)) for value in ticks(y.low, 1)], _("Equal answers"))
    legend = [("cx-series-2", _("Pairs of learners"))]
    if rule and pairs.seconds_edges:
        legend.append(("cx-rule", _("Limits of the fixed rule")))
    if cases:
        legend.insert(0, ("cx-series-1 cx-round", _("Each case's strongest pair")))
    return Figure(title, caption, PLOT.svg(title, axis, *parts), _table(pairs), legend)
