"""The rows of groups, pairs and questions. Data frames, CSV files, downloads and pages all take them from here.

`storage/exports.py` adds what staff decided. A table is its heading and then its rows, and a missing value is None.
"""

from __future__ import annotations

import csv
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from collusion_edx.analysis.arrays import Floats
from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.detectors.patterns.evidence import common_answers
from collusion_edx.analysis.findings import Agreement, Pair
from collusion_edx.analysis.published import DEFAULT
from collusion_edx.analysis.questions.results import QuestionSummary, WrongKey
from collusion_edx.analysis.results import CourseResult, Group
from collusion_edx.reading.tables.cells import guarded

from .formats import names

if TYPE_CHECKING:
    from collusion_edx.analysis.scan import Scan

Cell = str | float | None | list[str]
Rows = Iterable[Sequence[Cell]]


def csv_lines(rows: Rows) -> Iterator[str]:
    """CSV that a spreadsheet opens as it is. Text that it would take for a formula stays text."""
    yield "\N{ZERO WIDTH NO-BREAK SPACE}"  # Without this mark, Excel misreads accented names.
    for row in rows:
        line = StringIO()
        csv.writer(line).writerow(map(_written, row))
        yield line.getvalue()


def _written(cell: Cell) -> str | float | None:
    if isinstance(cell, float):
        return _rounded(cell)
    cell = ", ".join(cell) if isinstance(cell, list) else cell
    return guarded(cell) if isinstance(cell, str) else cell


def _rounded(value: float) -> float | None:
    """To four significant digits, but with the whole part kept."""
    if not math.isfinite(value):
        return None if math.isnan(value) else value
    return round(value) if abs(value) >= 1000 else float(f"{value:.4g}")


def records(table: Rows) -> Iterator[dict[str, Any]]:
    """Each row by its columns' names, for JSON."""
    rows = iter(table)
    head = list(map(str, next(rows)))
    return (dict(zip(head, row, strict=True)) for row in rows)


class GroupRow(NamedTuple):
    """A case, or a group of another method, which has no kind, strength or weight."""

    course_id: str
    group: int  # From 1, strongest first.
    members: list[str]
    size: int
    kind: str | None
    strength: str | None
    once_in: float | None
    weight: float | None
    similarity: float | None
    seconds_apart: float | None


def group_row(course_id: str, number: int, group: Group, case: Case | None = None) -> GroupRow:
    members = names(case.members if case else group.members)
    means = group.similarity, group.seconds_apart
    if case is None:
        return GroupRow(course_id, number, members, len(members), None, None, None, None, *means)
    kind, strength = case.kind.value, str(case.strength)
    return GroupRow(course_id, number, members, len(members), kind, strength, case.once_in, case.score, *means)


class PairRow(NamedTuple):
    """A pair as a method measured it. A missing number is NaN."""

    course_id: str
    method: str
    group: int
    kind: str  # Of a case's finding.
    first: str
    second: str
    statistic_name: str
    statistic: float
    p_value: float
    similarity: float
    seconds_apart: float


def pair_rows(scan: Scan, method: str) -> list[PairRow]:
    """Of a case, the pairs on which it rests; of another method's group, every pair."""
    found: list[tuple[int, str, int, int, str, float, float]] = []
    if method == DEFAULT:
        for number, case in enumerate(scan.verdict.cases, start=1):
            rows = [int(scan.rows([member])[0]) for member in case.members]
            for pair in case.pairs():
                chance = 1 / (pair.once_in or math.nan)
                found.append((number, pair.kind.value, rows[pair.a], rows[pair.b], "weight", pair.score, chance))
    else:
        pairs = scan.method_pairs(method)
        columns = (pairs.group + 1, pairs.a, pairs.b, pairs.statistic, pairs.p_value)
        found = [
            (group, "", a, b, pairs.statistic_name, statistic, p_value)
            for group, a, b, statistic, p_value in zip(*(column.tolist() for column in columns), strict=True)
        ]
    a, b = np.array([pair[2:4] for pair in found], np.intp).reshape(-1, 2).T
    closeness = (1 - scan.survey.answers.pairs(a, b)).tolist(), scan.survey.times.pairs(a, b).tolist()
    name_of = names(scan.learners)
    return [
        PairRow(
            scan.matrix.course_id, method, group, kind, name_of[first], name_of[second], called, statistic, p, *close
        )
        for (group, kind, first, second, called, statistic, p), *close in zip(found, *closeness, strict=True)
    ]


class TwoMembers(NamedTuple):
    a: int
    b: int
    evidence: list[Pair]  # One for each finding that rests on these two.
    agreement: Agreement | None  # None unless the case holds their answers side by side.


def every_two(case: Case) -> Iterator[TwoMembers]:
    """Also those who do not match."""
    resting, agreements = defaultdict(list), case.agreements()
    for pair in case.pairs():
        resting[frozenset((pair.a, pair.b))].append(pair)
    for a, b in combinations(range(len(case.members)), 2):
        both = frozenset((a, b))
        yield TwoMembers(a, b, resting.get(both, []), agreements.get(both))


def matrix_rows(values: Floats, order: Sequence[int], labels: Sequence[str], digits: int) -> Rows:
    """The rows and columns of `values` in this order."""
    yield "learner", *labels
    for label, row in zip(labels, order, strict=True):
        cells = values[row, order].astype(float).round(digits).tolist()
        yield label, *(None if math.isnan(cell) else cell for cell in cells)


@dataclass(frozen=True)
class QuestionRow:
    question: QuestionSummary
    exam: str
    wrong_key: bool
    cases: Sequence[int]  # The numbers of those that rest on the question.
    patterns: Sequence[int]

    @property
    def notable(self) -> bool:
        return bool(self.wrong_key or self.cases or self.patterns)


def question_rows(result: CourseResult, cases: Iterable[tuple[int, Case]]) -> list[QuestionRow]:
    """Every question, in the course's order. `cases` gives each case with its number."""
    cases_on, patterns_on, patterns_in = defaultdict(list), defaultdict(list), defaultdict(list)
    for case_number, case in cases:
        for item in case.telling_questions():
            cases_on[item].append(case_number)
    for position, pattern in enumerate(result.patterns, start=1):
        if answers := common_answers(pattern):
            for item in {answer.key for answer in answers}:
                patterns_on[item].append(position)
        else:
            for exam in pattern.exams:
                patterns_in[exam.key].append(position)
    wrong_keys = {advice.key for advice in result.review.advice if isinstance(advice, WrongKey)}
    rows = []
    for question in result.review.questions:
        item, exam = question.key, result.exams[question.exam].exam
        patterns = sorted(patterns_on[item] + patterns_in[exam.key])
        rows.append(QuestionRow(question, exam.title or exam.key, item in wrong_keys, sorted(cases_on[item]), patterns))
    return rows
