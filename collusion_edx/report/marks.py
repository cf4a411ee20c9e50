"""Labels beside the rows of a heatmap or the leaves of a dendrogram. Whoever has no mark stays unlabelled."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from django.utils.safestring import SafeString

from collusion_edx.analysis.inputs import Learner

from .people import members, some_names
from .svg import Scale, badge, shortened, tag

LABEL_WIDTH = 170
LINE = 20


@dataclass(frozen=True, order=True)
class Mark:
    """A case or group. Lower ranks are labelled first where room runs out."""

    rank: int
    number: int
    names: str
    own_name: str = field(compare=False)  # Of the one member whom this copy marks.


Marks = Mapping[str, Mark]  # By learner key.


def mark_groups(groups: Iterable[tuple[int, Sequence[Learner]]], *, hide_names: bool) -> Marks:
    """`groups` gives each one's number and members, strongest first."""
    marks: dict[str, Mark] = {}
    for rank, (number, learners) in enumerate(groups):
        names = some_names(learners, hide_names)
        for learner, member in zip(learners, members(learners, hide_names=hide_names), strict=True):
            marks[learner.key] = Mark(rank, number, names, member.name)
    return marks


def row_marks(labels: Sequence[Learner | None], marks: Marks) -> list[Mark | None]:
    return [marks.get(learner.key) if learner else None for learner in labels]


def runs(rows: Sequence[Mark | None]) -> list[tuple[Mark, int, int]]:
    """Each stretch of neighbouring rows of one group: its first mark, its first row, and the row after its last."""
    found = []
    start = 0
    for mark, run in groupby(rows):
        end = start + len(list(run))
        if mark:
            found.append((mark, start, end))
        start = end
    return found


def side_labels(rows: Sequence[Mark | None], x: float, y: Scale) -> list[SafeString]:
    """Labels to the right of `x`, moved apart so that none overlap, each tied to its rows by a line."""
    room = int((y.end - y.start) // LINE)
    kept = sorted(sorted(runs(rows))[:room], key=lambda run: run[1])
    parts = []
    taken = y.start - LINE / 2
    for index, (mark, start, end) in enumerate(kept):
        middle = y((start + end) / 2)
        taken = min(max(middle, taken + LINE), y.end - LINE * (len(kept) - index - 0.5))
        tie = f"M{x + 2:.1f} {y(start):.1f}V{y(end):.1f}M{x + 2:.1f} {middle:.1f}L{x + 18:.1f} {taken:.1f}"
        label = shortened(mark.own_name, 16) + (f" +{end - start - 1}" if end - start > 1 else "")
        parts += [
            tag("path", d=tie, class_="cx-line cx-thin cx-series-1"),
            badge(x + 27, taken, str(mark.number), 9),
            tag("text", tag("title", mark.names), label, x=x + 41, y=taken + 4),
        ]
    return parts
