"""The rows of members, pairs and questions. JSON, data frames, CSV files and downloads all take them from here."""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import combinations
from typing import NamedTuple

import numpy as np

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.detectors.shared_answers.evidence import SharedAnswers
from collusion_edx.analysis.findings import CaseKind
from collusion_edx.reading.tables.cells import guarded

from .kinds import KINDS

Pair = tuple[int, int]  # The lower position first.


class Ground(NamedTuple):
    """A pair's part in the evidence."""

    kind: CaseKind
    once_in: float


class Agreement(NamedTuple):
    shared: int
    same: int
    same_wrong: int
    seconds_apart: float | None  # The mean gap between their last submissions of each exam.
    last_of: int | None = None  # The member whose last attempts were compared. Otherwise all are first attempts.


def grounds(case: Case) -> dict[Pair, list[Ground]]:
    """The pairs on which the case rests."""
    found = defaultdict(list)
    for finding, places in zip(case.findings, case.places, strict=True):
        for link in KINDS[finding.kind].as_json(finding, places)["links"]:
            # Staff can raise a case on a comparison that did not pass the bar.
            if link.get("passed", True):
                found[_pair(link["a"], link["b"])].append(Ground(finding.kind, link["once_in"]))
    return dict(found)


def between(pairs: dict[Pair, list[Ground]], a: int, b: int) -> list[int] | None:
    """The fewest members through whom these pairs lead from one to the other, if they do."""
    partners = defaultdict(list)
    for first, second in pairs:
        partners[first].append(second)
        partners[second].append(first)
    paths, waiting = {a: [a]}, [a]
    for member in waiting:
        for partner in partners[member]:
            if partner not in paths:
                paths[partner] = [*paths[member], partner]
                waiting.append(partner)
    return paths[b][1:-1] if b in paths else None


def every_pair(case: Case) -> Iterator[tuple[Pair, Agreement | None]]:
    """With the agreement of their answers, where the case holds those."""
    held = [
        (_Answers(finding, places), set(places))
        for finding, places in zip(case.findings, case.places, strict=True)
        if isinstance(finding, SharedAnswers)
    ]
    for a, b in combinations(range(len(case.members)), 2):
        yield (a, b), next((answers.agreement(a, b) for answers, places in held if a in places and b in places), None)


def own_exams(case: Case, member: int) -> set[str]:
    """The keys of the exams in which this member's part shows."""
    return {key for finding, _places, position in case.about(member) for key in finding.seen_by(position).exam_keys()}


def _pair(a: int, b: int) -> Pair:
    return min(a, b), max(a, b)


class _Answers:
    """In arrays, since a ring of 200 has 19,900 pairs."""

    def __init__(self, finding: SharedAnswers, places: tuple[int, ...]) -> None:
        self._row = {place: row for row, place in enumerate(places) if finding.members[row].key}
        self._links = {
            _pair(places[link.a], places[link.b]): Agreement(
                link.counts.shared,
                link.counts.same,
                link.counts.same_wrong,
                link.seconds_apart,
                None if link.last_of is None else places[link.last_of],
            )
            for link in finding.links
            if link.counts
        }
        answers = [given for exam in finding.exams for question in exam.questions for given in question.answers]
        self._code = np.array([given.code if given else -1 for given in answers]).reshape(-1, len(places)).T
        self._wrong = np.array([bool(given and given.wrong) for given in answers], bool).reshape(-1, len(places)).T
        self._submitted = np.array([exam.submitted for exam in finding.exams], float).reshape(-1, len(places)).T

    def agreement(self, a: int, b: int) -> Agreement | None:
        if (a, b) in self._links or a not in self._row or b not in self._row:
            return self._links.get((a, b))
        first, second = self._row[a], self._row[b]
        shared = (self._code[first] >= 0) & (self._code[second] >= 0)
        same = shared & (self._code[first] == self._code[second])
        errors = same & self._wrong[first] & self._wrong[second]
        apart = np.abs(self._submitted[first] - self._submitted[second])
        apart = apart[~np.isnan(apart)]
        mean = float(apart.mean()) if len(apart) else None
        return Agreement(int(shared.sum()), int(same.sum()), int(errors.sum()), mean)


Cell = str | float | None | list[str]
Rows = Iterable[Sequence[Cell]]


def csv_lines(rows: Rows) -> Iterator[str]:
    """Text that a spreadsheet would take for a formula stays text."""
    yield "\N{ZERO WIDTH NO-BREAK SPACE}"  # Without this mark, Excel misreads accented names.
    for row in rows:
        line = StringIO()
        cells = (", ".join(cell) if isinstance(cell, list) else cell for cell in row)
        csv.writer(line).writerow(guarded(cell) if isinstance(cell, str) else cell for cell in cells)
        yield line.getvalue()
