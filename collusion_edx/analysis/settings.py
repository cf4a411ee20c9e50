"""The choices that change a scan's result, and the lists of names that staff type to make them."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING

from msgspec import Struct

from collusion_edx.errors import InputError, gettext_noop

if TYPE_CHECKING:  # The command line's help needs the settings, and must not wait for numpy.
    from .inputs import Exam, Learner

Known = Callable[[Collection[str]], Collection[str]]  # Picks out the course's usernames.

_SEPARATORS = ",;\t"  # Tabs are what a row pasted from a spreadsheet holds.


class Settings(Struct, frozen=True, kw_only=True):
    """Learners are given by key or by username; exams by key or by title."""

    false_alarm_rate: float = 0.01

    exams: tuple[str, ...] = ()  # Empty means all.
    excluded_exams: tuple[str, ...] = ()
    since: float | None = None  # Seconds since 1970.
    until: float | None = None
    excluded: tuple[str, ...] = ()
    teams: tuple[tuple[str, ...], ...] = ()  # Each may work together.

    max_distance: float = 0.1
    max_minutes: float = 5.0
    min_shared: int = 10

    neighbours: int = 3
    clusters: int | None = None  # None scales with the class.
    gbt_alpha: float = 0.05
    gbt_on_options: bool = False
    ddclone_decay: float = 1.0
    ddclone_cutoff: float = 0.9
    ddclone_alpha: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        rules = {
            gettext_noop("The false-alarm rate must be above 0 and at most 0.5."): 0 < self.false_alarm_rate <= 0.5,
            gettext_noop("The answer distance must be above 0 and at most 1."): 0 < self.max_distance <= 1,
            gettext_noop("The minutes apart must be above 0."): 0 < self.max_minutes < float("inf"),
            gettext_noop("The minimum of shared questions must be 1 or more."): self.min_shared >= 1,
            gettext_noop("The number of neighbours must be 1 or more."): self.neighbours >= 1,
            gettext_noop("The number of clusters must be 1 or more."): self.clusters is None or self.clusters >= 1,
            gettext_noop("The GBT level must be between 0 and 1."): 0 < self.gbt_alpha < 1,
            gettext_noop("The ddClone decay must be above 0."): 0 < self.ddclone_decay < float("inf"),
            gettext_noop("The ddClone cut-off must be between 0 and 1."): 0 < self.ddclone_cutoff < 1,
            gettext_noop("The ddClone concentration must be above 0."): 0 < self.ddclone_alpha < float("inf"),
            gettext_noop("The seed must be 0 or more."): self.seed >= 0,
            gettext_noop("The window must start before it ends."): self.since is None
            or self.until is None
            or self.since < self.until,
        }
        for message, holds in rules.items():
            if not holds:
                raise InputError(message)

    def covers(self, exam: Exam) -> bool:
        names = {exam.key, exam.title}
        return names.isdisjoint(self.excluded_exams) and not names.isdisjoint(self.exams or names)

    def leaves_out(self, learners: Iterable[Learner]) -> list[bool]:
        excluded = set(self.excluded)
        return [not excluded.isdisjoint(learner.names) for learner in learners]


def names_in(text: str, known: Known = lambda names: ()) -> tuple[str, ...]:
    """A username may hold spaces, commas and semicolons. It is kept whole if it is in double quotes, or `known`."""
    lines = [_split(line, "\t") for line in text.splitlines()]
    cells = [cell for line in lines for cell in line]
    whole = set(known([cell for cell in cells if len(_split(cell, _SEPARATORS)) > 1]))
    return _distinct(name for cell in cells for name in ([cell] if cell in whole else _split(cell, _SEPARATORS)))


def teams_in(text: str, known: Known = lambda names: ()) -> tuple[tuple[str, ...], ...]:
    """A line is a team. Where it has commas and semicolons, as in `a, b; c, d`, each semicolon ends one."""
    lines = [_split(line, "\t" if "\t" in line.strip() else ";") for line in text.splitlines()]
    whole = set(known([part for line in lines for part in line if len(_split(part, _SEPARATORS)) > 1]))
    teams: list[list[str]] = []
    for line in lines:
        parts = [[part] if part in whole else _split(part, _SEPARATORS) for part in line]
        teams += parts if any(len(part) > 1 for part in parts) else [[name for part in parts for name in part]]
    return tuple(dict.fromkeys(filter(None, map(_distinct, teams))))


def quoted(name: str) -> str:
    """As it must be typed in a list."""
    return '"{}"'.format(name.replace('"', '""')) if re.search(f'[{_SEPARATORS}"]', name) else name


def _split(text: str, separators: str) -> list[str]:
    """At the separators that are not in quotes."""
    return list(filter(None, map(str.strip, re.findall(f'(?:"[^"]*"|[^{separators}])+', text))))


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    bare = (name[1:-1].replace('""', '"') if re.fullmatch('".*"', name) else name for name in names)
    return tuple(dict.fromkeys(filter(None, bare)))
