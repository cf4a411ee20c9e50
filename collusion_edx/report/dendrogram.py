"""A tree of learners, drawn with its leaves on the right."""

from __future__ import annotations

from statistics import median

from django.utils.translation import gettext as _

from collusion_edx.analysis.results import Dendrogram

from .formats import duration, number, percent
from .marks import LABEL_WIDTH, Mark, Marks, row_marks, side_labels
from .svg import Figure, Plot, Scale, Table, tag, ticks, time_ticks


def _joins(tree: Dendrogram, marked: list[Mark | None]) -> list[tuple[str, int, float | None]]:
    """The height at which all of a case's members have met; for the rest, the usual height of a first meeting."""
    leaves = [{leaf} for leaf in range(len(marked))]
    first = {}
    for left, right, height in tree.merges:
        leaves.append(leaves[left] | leaves[right])
        first.update({left: height, right: height})
    rows: list[tuple[str, int, float | None]] = []
    for mark in sorted(set(filter(None, marked))):
        own = {leaf for leaf, row in enumerate(marked) if row == mark}
        met = (merge[2] for merge, under in zip(tree.merges, leaves[len(marked) :], strict=True) if own <= under)
        rows.append((f"{mark.number}. {mark.names}", len(own), next(met, None)))
    if others := [first[leaf] for leaf, row in enumerate(marked) if row is None and leaf in first]:
        rows.append((_("Everyone else, to their nearest branch"), len(others), median(others)))
    return rows


def dendrogram_figure(tree: Dendrogram, marks: Marks, title: str, *, timed: bool = False) -> Figure:
    """`timed`: the heights are seconds apart, not shares of differing answers."""
    written = duration if timed else percent
    marked = row_marks(tree.labels, marks)
    plot = Plot(height=400, left=20, right=LABEL_WIDTH if any(marked) else 20, top=2)
    tallest = max((height for _left, _right, height in tree.merges), default=0)
    low, high = (1, max(tallest, 60)) if timed else (0, max(tallest, 0.1))
    x = Scale(low, high, plot.width - plot.right, plot.left, log=timed)
    y = plot.rows(len(tree.labels))
    nodes = [(x(low), y(leaf + 0.5), mark) for leaf, mark in enumerate(marked)]
    plain = within_cases = ""
    for left, right, height in tree.merges:
        (x1, y1, mark), (x2, y2, other) = nodes[left], nodes[right]
        branch = f"M{x1:.1f} {y1:.1f}H{x(height):.1f}V{y2:.1f}H{x2:.1f}"
        if mark and mark == other:
            within_cases += branch
        else:
            plain += branch
        nodes.append((x(height), (y1 + y2) / 2, mark if mark == other else None))
    measure = _("Time apart") if timed else _("Answers that differ")
    values = time_ticks(low, high) if timed else ticks(low, high, 4)
    return Figure(
        title,
        _("Each learner is a tip on the right. Branches that meet near the tips submitted close together.")
        if timed
        else _("Each learner is a tip on the right. Branches that meet near the tips gave nearly the same answers."),
        plot.svg(
            title,
            plot.x_axis(x, [(value, written(value)) for value in values], measure),
            tag("path", d=plain, class_="cx-line cx-hair cx-series-3"),
            tag("path", d=within_cases, class_="cx-line cx-series-1"),
            *side_labels(marked, x(low), y),
        ),
        Table(
            (_("Group"), _("Learners"), measure),
            [(name, number(count), written(height)) for name, count, height in _joins(tree, marked)],
        ),
    )
