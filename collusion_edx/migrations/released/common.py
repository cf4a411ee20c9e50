"""How both formats put the strength of a finding."""

from __future__ import annotations

import math
from typing import Any

from django.utils.translation import gettext as _

from collusion_edx.report.formats import number

Plain = dict[str, Any]


def rarity(score: float) -> float:
    return 1e6 if score >= math.log(1e6) else math.exp(max(score, 0))


def strength(once_in: float) -> tuple[str, str]:
    """The class of its badge, and its word."""
    if once_in >= 1e6:
        return "overwhelming", _("Overwhelming")
    return ("very-strong", _("Very strong")) if once_in >= 1e4 else ("strong", _("Strong"))


def odds(once_in: float) -> str:
    return _("to be expected") if once_in < 2 else _("less than 1 in %(count)s") % {"count": _rounded_down(once_in)}


def chance(once_in: float, weakest: float | None = None) -> str:
    if once_in < 2:
        return _("A match like this is to be expected in an honest course.")
    said = _("An honest course like this one shows so strong a match less than once in %(count)s.")
    said %= {"count": _rounded_down(once_in)}
    if weakest is not None and odds(weakest) != odds(once_in):
        said += " " + _("That is the strongest member's figure. The weakest member's is %(odds)s.") % {
            "odds": odds(weakest)
        }
    return said


def counted(words: str, count: float, total: float = 0, **others: str) -> str:
    return words % {"count": number(count), "total": number(total), **others}


def agreement(words: str, a: str, b: str, counts: Plain) -> str:
    figures = {"same": counts["same"], "shared": counts["shared"], "wrong": counts["same_wrong"]}
    return words % {"a": a, "b": b, **{name: number(figure) for name, figure in figures.items()}}


def _rounded_down(once_in: float) -> str:
    step = 10 ** int(math.log10(once_in))
    return number(once_in // step * step)
