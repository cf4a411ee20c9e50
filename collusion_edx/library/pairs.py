"""The pairs within a method's groups, each with its statistic and p-value."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from collusion_edx.analysis.published import DEFAULT
from collusion_edx.report.formats import names
from collusion_edx.report.kinds import case_json
from collusion_edx.report.tables import csv_lines

if TYPE_CHECKING:
    from collusion_edx.analysis.scan import Scan


class PairRow(NamedTuple):
    """A missing number is NaN."""

    course_id: str
    method: str
    group: int  # From 1, strongest first.
    kind: str  # Of a case's finding.
    first: str
    second: str
    statistic_name: str
    statistic: float
    p_value: float
    similarity: float
    seconds_apart: float


def pair_rows(scan: Scan, method: str) -> list[PairRow]:
    """Of a case, the pairs that are its evidence; of another method's group, every pair."""
    if method == DEFAULT:
        found = _evidence(scan)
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


def pairs_csv(rows: Iterable[PairRow]) -> str:
    cells = ([None if isinstance(cell, float) and math.isnan(cell) else cell for cell in row] for row in rows)
    return "".join(csv_lines([PairRow._fields, *cells]))


def _evidence(scan: Scan) -> list[tuple[int, str, int, int, str, float, float]]:
    pairs = []
    for number, case in enumerate(scan.verdict.cases, start=1):
        rows, group = [int(scan.rows([member])[0]) for member in case.members], case_json(case)
        for finding in (group, *group["also"]):
            for link in finding["links"]:
                pair = rows[link["a"]], rows[link["b"]]
                pairs.append((number, finding["kind"], *pair, "weight", link["weight"], 1 / link["once_in"]))
    return pairs
