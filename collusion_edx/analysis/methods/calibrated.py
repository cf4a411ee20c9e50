"""The calibrated verdict in the shape of a method: its groups are its cases."""

from __future__ import annotations

from collusion_edx.analysis.scan import Scan

from . import Clustering


def run(scan: Scan) -> Clustering:
    return Clustering([scan.rows(case.members) for case in scan.verdict.cases], {"judged": scan.verdict.judged})
