"""When the members answered each question, zoomed to the sitting."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

from django.utils.safestring import SafeString

from collusion_edx.analysis.detectors.shared_answers.evidence import SharedAnswers, showing
from collusion_edx.report.figures import Plot, Table, badge, tag
from collusion_edx.report.formats import MINUTE, Person, _, duration, instant, local, moment, number

from .answers import fitted

MOST_TRACKS = 12
TRACK_HEIGHT = 30
MOST_CUTS = 3
LEAST_CUT = 10 * MINUTE
CUT_WIDTH, LEAST_WIDTH = 22, 62  # A stretch has room for one label.
LONGEST_RUNG = 80  # Flatter lines merge into a band, which would make strangers look tied together.
LEFT, RIGHT, TOP = 34, 6, 18

Track = tuple[int, dict[int, float]]  # One line of the figure: a member, and their time at each question.


class Timeline(NamedTuple):
    title: str
    note: str
    svg: SafeString


class Timelines(NamedTuple):
    figures: list[Timeline]
    table: Table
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
    for at, exam in enumerate(finding.exams):
        times: dict[int, dict[int, float]] = {member: {} for member in _strongest_first(finding, at)}
        for place, question in enumerate(exam.questions):
            for member, given in enumerate(question.answers):
                if given and given.time is not None:
                    times[member][place] = given.time
        tracks = [(member, own) for member, own in times.items() if own]
        if len(tracks) < 2:
            continue
        if budget is not None:
            left_out |= len(tracks) > MOST_TRACKS or spent > budget
            tracks = tracks[: MOST_TRACKS if spent <= budget else 0]
        if len(people) > 2:
            tracks.sort(key=lambda track: median(track[1].values()))
        title = fitted(exam.exam.title, budget is not None)
        for start in range(0, len(tracks), MOST_TRACKS):
            some = tracks[start : start + MOST_TRACKS]
            began = moment(min(min(own.values()) for _member, own in some))
            figures.append(Timeline(title, _("From %(time)s", time=began), _draw(title, some, people)))
            spent += len(figures[-1].svg) + (len(title) + 150) * len(some)
        rows += [
            (title, people[member].name, number(len(own)), instant(min(own.values())), instant(max(own.values())))
            for member, own in tracks
        ]
    return Timelines(figures, Table((_("Exam"), _("Learner"), _("Answers"), _("From"), _("Until")), rows), left_out)


def _strongest_first(finding: SharedAnswers, exam: int) -> list[int]:
    links = sorted(finding.links, key=lambda link: all(part.exam != exam for part in showing(link)))
    return list(
        dict.fromkeys([*(member for link in links for member in (link.a, link.b)), *range(len(finding.members))])
    )


def _draw(title: str, tracks: Sequence[Track], people: Sequence[Person]) -> SafeString:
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
    marks = "".join(
        dict.fromkeys(
            f"M{x(time):.1f} {y - 5}v10"
            for y, (_member, own) in zip(middles, tracks, strict=True)
            for time in own.values()
        )
    )
    return plot.svg(
        _("When they answered each question of %(exam)s", exam=title),
        *_frame(x, TOP + TRACK_HEIGHT * len(tracks)),
        tag("path", d=rungs, class_="cx-line cx-thin cx-series-3"),
        tag("path", d=marks, class_="cx-line cx-series-1"),
        *(badge(12, y, people[member].letter, 11) for y, (member, _own) in zip(middles, tracks, strict=True)),
    )


def _frame(x: Axis, bottom: float) -> list[SafeString]:
    pattern = "%H:%M:%S" if x.seconds < LEAST_CUT else "%H:%M"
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
