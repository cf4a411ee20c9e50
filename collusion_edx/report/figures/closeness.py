"""The papers' heatmaps and trees of learners. Only those with a label are named."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from itertools import accumulate, groupby, pairwise
from statistics import median
from typing import NamedTuple

import numpy as np
from django.utils.safestring import SafeString
from PIL import Image

from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.results import Dendrogram, Heatmap
from collusion_edx.report.formats import _, duration, number, people_of, percent, some_names

from . import Figure, HtmlTable, Plot, Scale, badge, shortened, tag, ticks, time_ticks

LABEL_WIDTH = 170
LINE = 20
FEW = 10  # Up to this many labels are all shown, however far from their rows that moves them.


@dataclass(frozen=True, order=True)
class GroupLabel:
    """A case or group. Lower ranks are labelled first where room runs out."""

    rank: int
    number: int
    names: str
    own_name: str = field(compare=False)  # Of the one member beside whom it stands.


Labels = Mapping[str, GroupLabel]  # By learner key.


def label_groups(groups: Iterable[tuple[int, Sequence[Learner]]], *, hide_names: bool) -> Labels:
    """`groups` gives each one's number and members, strongest first."""
    group_labels: dict[str, GroupLabel] = {}
    for rank, (shown_as, learners) in enumerate(groups):
        names = some_names(learners, hide_names)
        for learner, member in zip(learners, people_of(learners, hide_names=hide_names), strict=True):
            group_labels[learner.key] = GroupLabel(rank, shown_as, names, member.name)
    return group_labels


def row_labels(labels: Sequence[Learner | None], group_labels: Labels) -> list[GroupLabel | None]:
    return [group_labels.get(learner.key) if learner else None for learner in labels]


class LabelledRows(NamedTuple):
    """Neighbouring rows of one group, with the first one's label. `end` is the row after the last."""

    group: GroupLabel
    start: int
    end: int


def labelled_rows(rows: Sequence[GroupLabel | None]) -> list[LabelledRows]:
    found = []
    start = 0
    for group, span in groupby(rows):
        end = start + len(list(span))
        if group:
            found.append(LabelledRows(group, start, end))
        start = end
    return found


def _spaced(crowded: Sequence[LabelledRows], y: Scale) -> list[LabelledRows]:
    """The largest and then the strongest, of those whose labels fit right beside their rows."""
    kept: dict[float, LabelledRows] = {}
    for span in sorted(crowded, key=lambda span: (span.start - span.end, span.group)):
        middle = y((span.start + span.end) / 2)
        if all(abs(middle - other) >= LINE for other in kept):
            kept[middle] = span
    return [kept[middle] for middle in sorted(kept)]


def side_labels(rows: Sequence[GroupLabel | None], x: float, y: Scale) -> list[SafeString]:
    """Labels to the right of `x`, moved apart so that none overlap, each tied to its rows by a line."""
    kept = labelled_rows(rows)
    if len(kept) > FEW:
        kept = _spaced(kept, y)
    parts = []
    taken = y.start - LINE / 2
    for index, (group, start, end) in enumerate(kept):
        middle = y((start + end) / 2)
        taken = min(max(middle, taken + LINE), y.end - LINE * (len(kept) - index - 0.5))
        tie = f"M{x + 2:.1f} {y(start):.1f}V{y(end):.1f}M{x + 2:.1f} {middle:.1f}L{x + 18:.1f} {taken:.1f}"
        label = shortened(group.own_name, 16) + (f" +{end - start - 1}" if end - start > 1 else "")
        parts += [
            tag("path", d=tie, class_="cx-line cx-thin cx-series-1"),
            badge(x + 27, taken, str(group.number), 9),
            tag("text", tag("title", group.names), label, x=x + 41, y=taken + 4),
        ]
    return parts


UNKNOWN = 255
# One hue that only darkens, so that it reads the same with any colour vision and in grey print.
RAMP = ((252, 253, 255), (236, 243, 250), (210, 227, 241), (160, 197, 225), (50, 125, 182), (7, 30, 60))
UNKNOWN_COLOUR = (232, 222, 200)


def _picture(cells: bytes, width: int, height: int) -> str:
    """A data URL. As a PNG the cells take about a byte each; as shapes they would take fifty."""
    stops = np.linspace(0, UNKNOWN - 1, len(RAMP))
    shades = np.column_stack([np.interp(range(UNKNOWN), stops, channel) for channel in zip(*RAMP, strict=True)])
    image = Image.frombytes("P", (width, height), cells)
    image.putpalette(shades.astype(np.uint8).tobytes() + bytes(UNKNOWN_COLOUR))
    file = BytesIO()
    image.save(file, "PNG")
    return "data:image/png;base64," + b64encode(file.getvalue()).decode()


def _table(heatmap: Heatmap, group_labels: Labels, written: Callable[[float | None], str]) -> HtmlTable:
    count = len(heatmap.labels)
    cells = np.frombuffer(heatmap.cells, np.uint8).reshape(count, count)
    known = (cells != UNKNOWN) & ~np.eye(count, dtype=bool)

    def typical(block: tuple[np.typing.NDArray[np.intp], ...]) -> str:
        values = cells[block][known[block]]
        if not values.size:
            return written(None)
        share = float(np.median(values)) / (UNKNOWN - 1)
        if heatmap.logarithmic:
            return written(heatmap.far * (heatmap.close / heatmap.far) ** share)
        return written(heatmap.far + (heatmap.close - heatmap.far) * share)

    labelled = row_labels(heatmap.labels, group_labels)
    rows = []
    for group in [*sorted(set(filter(None, labelled))), None]:
        inside = np.array([row == group for row in labelled])
        name = f"{group.number}. {group.names}" if group else _("Everyone else")
        if inside.any():
            rows.append((name, number(inside.sum()), typical(np.ix_(inside, inside)), typical(np.ix_(inside, ~inside))))
    return HtmlTable((_("Group"), _("Learners"), _("Typical among them"), _("Typical with the rest")), rows)


def heatmap_figure(heatmap: Heatmap, group_labels: Labels, title: str, *, timed: bool = False) -> Figure:
    """`timed`: the cells are seconds apart, not shares of equal answers."""
    written = duration if timed else percent
    count = len(heatmap.labels)
    plot = Plot(height=396, left=1, right=LABEL_WIDTH, top=2, bottom=40)
    x = plot.x_scale(0, count)
    y = plot.rows(count)
    side = x.end - x.start
    area = {"x": x.start, "y": y.start, "width": side, "height": y.end - y.start}
    labelled = row_labels(heatmap.labels, group_labels)
    key = _picture(bytes(range(UNKNOWN)), UNKNOWN, 1)
    parts = [
        tag("image", href=_picture(heatmap.cells, count, count), preserveAspectRatio="none", **area),
        tag("rect", class_="cx-gridline", **area),
        tag("image", href=key, x=x.start, y=y.end + 10, width=side, height=8, preserveAspectRatio="none"),
        tag("text", written(heatmap.far), x=x.start, y=y.end + 34),
        tag("text", _("time apart") if timed else _("equal answers"), x=side / 2, y=y.end + 34, text_anchor="middle"),
        tag("text", written(heatmap.close), x=x.end, y=y.end + 34, text_anchor="end"),
    ]
    boxes = [(start, end, "cx-hair cx-ink") for start, end in pairwise(accumulate(heatmap.groups, initial=0))]
    for start, end, style in boxes + [(start, end, "cx-series-1") for _group, start, end in labelled_rows(labelled)]:
        size = x(end) - x(start)
        parts.append(tag("rect", x=x(start), y=y(start), width=size, height=size, class_=f"cx-line {style}"))
    legend = (
        ("cx-outline cx-ink", _("Cluster"), len(boxes) > len(set(filter(None, labelled)))),
        ("cx-unknown", _("Too little in common to compare"), UNKNOWN in heatmap.cells),
    )
    return Figure(
        title,
        _("Each row and column is a learner. Darker means submitting closer together, which deadlines also cause.")
        if timed
        else _("Each row and column is a learner. Darker means more equal final answers, which easy exams also cause."),
        plot.svg(title, *parts, *side_labels(labelled, x.end, y)),
        _table(heatmap, group_labels, written),
        [(classes, meaning) for classes, meaning, drawn in legend if drawn],
    )


def _nearest(tree: Dendrogram) -> list[float]:
    """For each leaf, the height at which it first meets a branch."""
    return [height for *nodes, height in tree.merges for node in nodes if node <= len(tree.merges)]


def dendrogram_figure(tree: Dendrogram, title: str, *, timed: bool = False) -> Figure:
    """`timed`: the heights are seconds apart, not shares of differing answers."""
    written = duration if timed else percent
    leaves = len(tree.merges) + 1
    plot = Plot(height=min(60 + 24 * leaves, 400), left=20, right=20, top=2)
    tallest = max(height for _left, _right, height in tree.merges)
    low, high = (1, max(tallest, 60)) if timed else (0, max(tallest, 0.1))
    x = Scale(low, high, plot.width - plot.right, plot.left, log=timed)
    y = plot.rows(leaves)
    nodes = [(x(low), y(leaf + 0.5)) for leaf in range(leaves)]
    tips = [tag("circle", cx=tip_x, cy=tip_y, r=min(150 / leaves, 3.0)) for tip_x, tip_y in nodes]
    branches = ""
    for left, right, height in tree.merges:
        (x1, y1), (x2, y2) = nodes[left], nodes[right]
        branches += f"M{x1:.1f} {y1:.1f}H{x(height):.1f}V{y2:.1f}H{x2:.1f}"
        nodes.append((x(height), (y1 + y2) / 2))
    measure = _("Time apart") if timed else _("Answers that differ")
    values = time_ticks(low, high) if timed else ticks(low, high, 4)
    nearest = _nearest(tree)
    return Figure(
        title,
        _("Each learner is a tip on the right. Branches that meet near the tips submitted close together.")
        if timed
        else _("Each learner is a tip on the right. Branches that meet near the tips gave nearly the same answers."),
        plot.svg(
            title,
            plot.x_axis(x, [(value, written(value)) for value in values], measure),
            tag("path", d=branches, class_="cx-line cx-thin cx-series-2"),
            tag("g", *tips, class_="cx-fill cx-series-2"),
        ),
        HtmlTable(
            (_("Of %(count)s learners", count=leaves), measure),
            [
                (_("The closest, to their nearest branch"), written(min(nearest))),
                (_("The median, to their nearest branch"), written(median(nearest))),
                (_("Where all branches meet"), written(tallest)),
            ],
        ),
    )
