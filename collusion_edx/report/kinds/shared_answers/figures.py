"""The pairs among all pairs of the class, and when the members answered each question."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

from django.utils.safestring import SafeString

from collusion_edx.analysis.detectors.shared_answers.evidence import Link, SharedAnswers, showing
from collusion_edx.report.figures import Figure, HtmlTable, Plot, badge, tag, ticks
from collusion_edx.report.formats import HOUR, MINUTE, Person, _, duration, filled, instant, local, moment, number

from .answers import exam_titles

PAIRS_DRAWN = 15
MOST_TRACKS = 12
TRACK_HEIGHT = 30
MOST_CUTS = 3
LEAST_CUT = 10 * MINUTE
CUT_WIDTH, LEAST_WIDTH = 22, 62  # A stretch has room for one label.
LONGEST_RUNG = 80  # Flatter lines merge into a band, which would make strangers look tied together.
LEFT, RIGHT, TOP = 34, 6, 18

Track = tuple[int, dict[int, float]]  # One line of the figure: a member, and their time at each question.


def among_all_pairs(finding: SharedAnswers, links: Sequence[Link], people: Sequence[Person]) -> Figure | None:
    """Shared errors against those to expect. Two weak learners share many, so the bare number would mislead."""
    own = [
        (link, link.expected_errors, link.counts.same_wrong)
        for link in links[:PAIRS_DRAWN]
        if link.counts and link.counts.shared and link.expected_errors is not None
    ]
    if not (own and finding.class_pairs and (cells := finding.class_pairs.cells)):
        return None
    points = [*(cell[:2] for cell in cells), *(pair[1:] for pair in own)]
    plot = Plot(height=280, right=24)
    x, y = (
        plot.x_scale(0, max(5, *(at for at, _shared in points)) + 1),
        plot.y_scale(0, 1.08 * max(5, *map(max, points))),
    )
    dots: dict[int, str] = defaultdict(str)  # By the number of digits in how many pairs they stand for.
    for across, up, pairs in cells:
        dots[min(len(str(pairs)), 3)] += f"M{x(across):.0f} {y(up):.0f}h0"
    labelled: list[tuple[float, float, str]] = []
    for link, expected, shared in own:
        if all(abs(x(expected) - left) > 44 or abs(y(shared) - top) > 14 for left, top, _letters in labelled):
            labelled.append((x(expected), y(shared), f"{people[link.a].letter}+{people[link.b].letter}"))
    measure = _("Questions that both got wrong") if finding.marks_only else _("Same wrong answers")
    title, end = _("Among all pairs of the class"), min(x.high, y.high)
    svg = plot.svg(
        title,
        plot.y_axis(y, _whole_numbers(y.high), measure),
        plot.x_axis(x, _whole_numbers(x.high), _("The number expected by chance")),
        *(tag("path", d=dots[digits], opacity=digits / 3, class_="cx-series-2 cx-dots") for digits in sorted(dots)),
        tag("path", d=f"M{x(0)} {y(0)}L{x(end):.1f} {y(end):.1f}", class_="cx-rule"),
        *(tag("circle", cx=x(expected), cy=y(shared), r=6, class_="cx-dot") for _link, expected, shared in own),
        *(tag("text", letters, x=left + 9, y=top + 4, class_="cx-label") for left, top, letters in labelled),
    )
    words = (
        _("The blue dots stand for a sample of %(count)s other pairs of learners in the class.")
        if finding.class_pairs.sampled
        else _("The blue dots stand for %(count)s other pairs of learners in the class.")
    )
    caption = (
        filled(words, count=sum(pairs for *_place, pairs in cells))
        + " "
        + _(
            "They include the pairs of any other cases. "
            "Two learners who work alone also make some of the same mistakes, so they lie near the dashed line. "
            "The further above the blue dots a pair lies, the harder it is to explain by chance."
        )
    )
    rows = [
        (_("%(a)s and %(b)s", a=people[link.a].name, b=people[link.b].name), number(shared), number(expected))
        for link, expected, shared in own
    ]
    usual, most, _pairs = max(cells, key=lambda cell: (cell[1] - cell[0], cell[1]))
    rows.append((_("The blue dot that is highest above the line"), number(most), number(usual)))
    legend = [
        ("cx-series-1 cx-round", _("The learners on this page")),
        ("cx-series-2 cx-round", _("Other pairs (darker means more of them)")),
        ("cx-rule", _("Just as many as expected")),
    ]
    return Figure(
        title, caption, svg, HtmlTable((_("Pair"), measure, _("The number expected by chance")), rows), legend
    )


def _whole_numbers(high: float) -> list[tuple[float, str]]:
    return [(value, number(value)) for value in ticks(0, high)]


class Timeline(NamedTuple):
    title: str
    note: str
    svg: SafeString


class Timelines(NamedTuple):
    figures: list[Timeline]
    table: HtmlTable
    left_out: bool  # For want of room.


class Axis:
    """Time from left to right, with the longest pauses cut out. All the stretches between them have one scale."""

    def __init__(self, times: Sequence[float], start: float, end: float) -> None:
        times = sorted(times)
        pauses = sorted(pairwise(times), key=lambda pause: pause[0] - pause[1])[:MOST_CUTS]
        lengths = [after - before for before, after in pauses]
        rests = [times[-1] - times[0] - cut for cut in accumulate(lengths)]
        # A pause is cut if it would take half as much room as all that is left.
        worth = [at + 1 for at, rest in enumerate(rests) if lengths[at] > max(LEAST_CUT, rest / 2)]
        edges = sorted([times[0], times[-1], *(time for pause in pauses[: max(worth, default=0)] for time in pause)])
        self.stretches = list(zip(edges[::2], edges[1::2], strict=True))
        self.seconds = sum(last - first for first, last in self.stretches)

        room = end - start - CUT_WIDTH * (len(self.stretches) - 1)
        lengths = sorted((last - first for first, last in self.stretches), reverse=True)
        # The largest scale that leaves the short stretches their least width.
        self._scale = min(
            (
                (room - LEAST_WIDTH * (len(lengths) - at)) / long
                for at, long in enumerate(accumulate(lengths), 1)
                if long
            ),
            default=0,
        )
        least = LEAST_WIDTH if self.seconds else room / len(lengths)
        self.widths = [max((last - first) * self._scale, least) for first, last in self.stretches]
        self.lefts = list(accumulate((width + CUT_WIDTH for width in self.widths[:-1]), initial=start))

    def stretch(self, time: float) -> int:
        return bisect_right(self.stretches, time, key=lambda stretch: stretch[0]) - 1

    def __call__(self, time: float) -> float:
        at = self.stretch(time)
        first, last = self.stretches[at]
        return self.lefts[at] + self.widths[at] / 2 + (time - (first + last) / 2) * self._scale


def timelines(finding: SharedAnswers, people: Sequence[Person], budget: int | None) -> Timelines:
    """Within a `budget` of bytes, each exam has one figure, of its strongest members. Otherwise all are drawn."""
    figures, rows, spent, left_out = [], [], 0, False
    titles = exam_titles(finding, budget is not None)
    for at, exam in enumerate(finding.exams):
        times: dict[int, dict[int, float]] = {member: {} for member in _strongest_first(finding, at)}
        for place, question in enumerate(exam.questions):
            for member, given in enumerate(question.answers):
                if given and given.time is not None:
                    times[member][place] = given.time
        tracks = [(member, own) for member, own in times.items() if own]
        if len(tracks) < 2 or exam.clock >= HOUR:
            continue
        if budget is not None:
            left_out |= len(tracks) > MOST_TRACKS or spent > budget
            tracks = tracks[: MOST_TRACKS if spent <= budget else 0]
        if len(people) > 2:
            tracks.sort(key=lambda track: median(track[1].values()))
        title, written = titles[at], moment if exam.clock >= MINUTE else instant
        for start in range(0, len(tracks), MOST_TRACKS):
            some = tracks[start : start + MOST_TRACKS]
            began = moment(min(min(own.values()) for _member, own in some))
            figures.append(Timeline(title, _("From %(time)s", time=began), _draw(title, some, people, exam.clock)))
            spent += len(figures[-1].svg) + (len(title) + 150) * len(some)
        rows += [
            (title, people[member].name, number(len(own)), written(min(own.values())), written(max(own.values())))
            for member, own in tracks
        ]
    return Timelines(figures, HtmlTable((_("Exam"), _("Learner"), _("Answers"), _("From"), _("Until")), rows), left_out)


def _strongest_first(finding: SharedAnswers, exam: int) -> list[int]:
    links = sorted(finding.links, key=lambda link: all(part.exam != exam for part in showing(link)))
    return list(
        dict.fromkeys([*(member for link in links for member in (link.a, link.b)), *range(len(finding.members))])
    )


def _draw(title: str, tracks: Sequence[Track], people: Sequence[Person], clock: int) -> SafeString:
    plot = Plot(height=TOP + TRACK_HEIGHT * len(tracks) + 20)
    x = Axis([time for _member, own in tracks for time in own.values()], LEFT, plot.width - RIGHT)
    middles = [TOP + TRACK_HEIGHT * row + TRACK_HEIGHT // 2 for row in range(len(tracks))]
    rungs = "".join(
        f"M{x(time):.1f} {y + 5}L{x(below[question]):.1f} {y + TRACK_HEIGHT - 5}"
        for y, ((_upper, above), (_lower, below)) in zip(middles, pairwise(tracks), strict=False)
        for question, time in above.items()
        if question in below and x.stretch(time) == x.stretch(below[question])
        if abs(x(time) - x(below[question])) < LONGEST_RUNG
    )
    strokes = "".join(
        dict.fromkeys(
            f"M{x(time):.1f} {y - 5}v10"
            for y, (_member, own) in zip(middles, tracks, strict=True)
            for time in own.values()
        )
    )
    return plot.svg(
        _("When they answered each question of %(exam)s", exam=title),
        *_frame(x, TOP + TRACK_HEIGHT * len(tracks), clock),
        tag("path", d=rungs, class_="cx-line cx-thin cx-series-3"),
        tag("path", d=strokes, class_="cx-line cx-series-1"),
        *(badge(12, y, people[member].letter, 11) for y, (member, _own) in zip(middles, tracks, strict=True)),
    )


def _frame(x: Axis, bottom: float, clock: int) -> list[SafeString]:
    pattern = "%H:%M:%S" if x.seconds < LEAST_CUT and clock < MINUTE else "%H:%M"
    parts = []
    for at, ((first, last), left, width) in enumerate(zip(x.stretches, x.lefts, x.widths, strict=True)):
        parts.append(tag("rect", x=left - 4, y=TOP, width=width + 8, height=bottom - TOP, rx=3, class_="cx-track"))
        if width > 2.2 * LEAST_WIDTH and last > first:
            labels = [(left, first, "start"), (left + width, last, "end")]
        else:
            labels = [(left + width / 2, (first + last) / 2, "middle")]
        parts += [
            tag("text", f"{local(time):{pattern}}", x=across, y=bottom + 15, text_anchor=anchor)
            for across, time, anchor in labels
        ]
        if at:
            pause = duration(first - x.stretches[at - 1][1])
            parts.append(tag("text", f"+{pause}", x=left - CUT_WIDTH / 2, y=TOP - 5, text_anchor="middle"))
    return parts
