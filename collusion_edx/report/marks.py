"""Labels beside the rows of a heatmap. Whoever has no mark stays unlabelled."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from django.utils.safestring import SafeString

from collusion_edx.analysis.inputs import Learner

from .people import people_of, some_names
from .svg import Scale, badge, shortened, tag

LABEL_WIDTH = 170
LINE = 20
FEW = 10  # Up to this many labels are all shown, however far from their rows that moves them.


@dataclass(frozen=True, order=True)
class GroupMark:
    """A case or group. Lower ranks are labelled first where room runs out."""

    rank: int
    number: int
    names: str
    own_name: str = field(compare=False)  # Of the one member whom this copy marks.


Marks = Mapping[str, GroupMark]  # By learner key.


def mark_groups(groups: Iterable[tuple[int, Sequence[Learner]]], *, hide_names: bool) -> Marks:
    """`groups` gives each one's number and members, strongest first."""
    marks: dict[str, GroupMark] = {}
    for rank, (number, learners) in enumerate(groups):
        names = some_names(learners, hide_names)
        for learner, member in zip(learners, people_of(learners, hide_names=hide_names), strict=True):
            marks[learner.key] = GroupMark(rank, number, names, member.name)
    return marks


def row_marks(labels: Sequence[Learner | None], marks: Marks) -> list[GroupMark | None]:
    return [marks.get(learner.key) if learner else None for learner in labels]


class Run(NamedTuple):
    """Neighbouring rows of one group, with the first one's mark. `end` is the row after the last."""

    mark: GroupMark
    start: int
    end: int


def runs(rows: Sequence[GroupMark | None]) -> list[Run]:
    found = []
    start = 0
    for mark, run in groupby(rows):
        end = start + len(list(run))
        if mark:
            found.append(Run(mark, start, end))
        start = end
    return found


def _spaced(crowded: Sequence[Run], y: Scale) -> list[Run]:
    """The largest and then the strongest, of those whose labels fit right beside their rows."""
    kept: dict[float, Run] = {}
    for run in sorted(crowded, key=lambda run: (run.start - run.end, run.mark)):
        middle = y((run.start + run.end) / 2)
        if all(abs(middle - other) >= LINE for other in kept):
            kept[middle] = run
    return [kept[middle] for middle in sorted(kept)]


def side_labels(rows: Sequence[GroupMark | None], x: float, y: Scale) -> list[SafeString]:
    """Labels to the right of `x`, moved apart so that none overlap, each tied to its rows by a line."""
    kept = runs(rows)
    if len(kept) > FEW:
        kept = _spaced(kept, y)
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
