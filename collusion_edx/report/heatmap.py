"""A reordered matrix as a picture."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable
from io import BytesIO
from itertools import accumulate, pairwise

import numpy as np
from django.utils.translation import gettext as _
from PIL import Image

from collusion_edx.analysis.results import Heatmap

from .formats import duration, number, percent
from .marks import LABEL_WIDTH, Marks, row_marks, runs, side_labels
from .svg import Figure, Plot, Table, tag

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


def _table(heatmap: Heatmap, marks: Marks, written: Callable[[float | None], str]) -> Table:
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

    marked = row_marks(heatmap.labels, marks)
    rows = []
    for mark in [*sorted(set(filter(None, marked))), None]:
        inside = np.array([row == mark for row in marked])
        name = f"{mark.number}. {mark.names}" if mark else _("Everyone else")
        if inside.any():
            rows.append((name, number(inside.sum()), typical(np.ix_(inside, inside)), typical(np.ix_(inside, ~inside))))
    return Table((_("Group"), _("Learners"), _("Typical among them"), _("Typical with the rest")), rows)


def heatmap_figure(heatmap: Heatmap, marks: Marks, title: str, *, timed: bool = False) -> Figure:
    """`timed`: the cells are seconds apart, not shares of equal answers."""
    written = duration if timed else percent
    count = len(heatmap.labels)
    plot = Plot(height=396, left=1, right=LABEL_WIDTH, top=2, bottom=40)
    x = plot.x_scale(0, count)
    y = plot.rows(count)
    side = x.end - x.start
    area = {"x": x.start, "y": y.start, "width": side, "height": y.end - y.start}
    marked = row_marks(heatmap.labels, marks)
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
    for start, end, style in boxes + [(start, end, "cx-series-1") for _mark, start, end in runs(marked)]:
        size = x(end) - x(start)
        parts.append(tag("rect", x=x(start), y=y(start), width=size, height=size, class_=f"cx-line {style}"))
    legend = (
        ("cx-outline cx-ink", _("Cluster"), len(boxes) > len(set(filter(None, marked)))),
        ("cx-unknown", _("Too little in common to compare"), UNKNOWN in heatmap.cells),
    )
    return Figure(
        title,
        _("Each row and column is a learner. Darker means submitting closer together, which deadlines also cause.")
        if timed
        else _("Each row and column is a learner. Darker means more equal final answers, which easy exams also cause."),
        plot.svg(title, *parts, *side_labels(marked, x.end, y)),
        _table(heatmap, marks, written),
        [(classes, meaning) for classes, meaning, drawn in legend if drawn],
    )
