"""Building blocks of the figures. Colours and type come from the stylesheet's classes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from django.utils.safestring import SafeString

Ticks = Iterable[tuple[float, str]]


@dataclass(frozen=True)
class HtmlTable:
    """The first cell of each row is its heading."""

    head: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Figure:
    """`legend` pairs each swatch's classes with its meaning."""

    title: str
    caption: str
    svg: SafeString
    table: HtmlTable
    legend: Sequence[tuple[str, str]] = ()


def tag(name: str, /, *children: str, **attributes: str | float) -> SafeString:
    """An element whose text is escaped. `class_` becomes `class`, and `text_anchor` becomes `text-anchor`."""
    written = ""
    for key, value in attributes.items():
        text = escape(value) if isinstance(value, str) else f"{round(value, 2):g}"
        written += f' {key.rstrip("_").replace("_", "-")}="{text}"'
    content = "".join([child if isinstance(child, SafeString) else escape(child) for child in children])
    return SafeString(f"<{name}{written}>{content}</{name}>")


def badge(x: float, y: float, text: str, radius: float) -> SafeString:
    """A case's number or a member's letter, in a disc."""
    size = radius * min(1.2, 2.1 / len(text))
    label = tag("text", text, x=x, y=y + size * 0.36, font_size=size)
    return tag("g", tag("circle", cx=x, cy=y, r=radius), label, class_="cx-badge")


def shortened(text: str, length: int) -> str:
    """SVG does not wrap text. The figure's table has it in full."""
    return text if len(text) <= length else text[: length - 1] + "\N{HORIZONTAL ELLIPSIS}"


@dataclass(frozen=True)
class Scale:
    """Maps `low`..`high` onto the pixels `start`..`end`. Values outside land on the edge."""

    low: float
    high: float
    start: float
    end: float
    log: bool = False

    def __call__(self, value: float) -> float:
        low, high, at = self.low, self.high, min(max(value, self.low), self.high)
        if self.log:
            low, high, at = math.log(low), math.log(high), math.log(at)
        share = (at - low) / (high - low) if high > low else 0.5
        return self.start + share * (self.end - self.start)


def ticks(low: float, high: float, count: int = 5) -> list[float]:
    """At most `count` + 1 round values within `low`..`high`."""
    if high <= low:
        return [low]
    rough = (high - low) / count
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * (1 - 1e-9))
    return [round(i * step, 12) for i in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


def time_ticks(low: float, high: float) -> list[float]:
    """Familiar durations, in seconds, that are far enough apart on a logarithmic axis."""
    return [value for value in (1, 10, 60, 600, 3600, 86400, 864000) if low <= value <= high]


@dataclass(frozen=True)
class Plot:
    """A drawing area with margins for its axes."""

    width: float = 520
    height: float = 300
    left: float = 56
    right: float = 12
    top: float = 12
    bottom: float = 44

    def x_scale(self, low: float, high: float, *, log: bool = False) -> Scale:
        return Scale(low, high, self.left, self.width - self.right, log)

    def y_scale(self, low: float, high: float) -> Scale:
        return Scale(low, high, self.height - self.bottom, self.top)

    def rows(self, count: int) -> Scale:
        """Rows from the top down."""
        return Scale(0, count, self.top, self.height - self.bottom)

    def x_axis(self, scale: Scale, ticks: Ticks, title: str = "") -> SafeString:
        y = self.height - self.bottom
        parts = [tag("line", x1=self.left, x2=self.width - self.right, y1=y, y2=y, class_="cx-axis")]
        for value, label in ticks:
            x = scale(value)
            parts.append(tag("line", x1=x, x2=x, y1=y, y2=y + 4, class_="cx-axis"))
            parts.append(tag("text", label, x=x, y=y + 18))
        parts.append(tag("text", title, x=(self.left + self.width - self.right) / 2, y=y + 38))
        return tag("g", *parts, text_anchor="middle")

    def y_axis(self, scale: Scale, ticks: Ticks, title: str = "") -> SafeString:
        parts = []
        for value, label in ticks:
            y = scale(value)
            parts.append(tag("line", x1=self.left, x2=self.width - self.right, y1=y, y2=y, class_="cx-gridline"))
            parts.append(tag("text", label, x=self.left - 6, y=y + 4))
        middle = (self.top + self.height - self.bottom) / 2
        parts.append(tag("text", title, x=-middle, y=12, transform="rotate(-90)", text_anchor="middle"))
        return tag("g", *parts, text_anchor="end")

    def svg(self, label: str, *children: str) -> SafeString:
        box = f"0 0 {self.width:g} {self.height:g}"
        return tag("svg", *children, viewBox=box, role="img", aria_label=label, class_="cx-svg")
