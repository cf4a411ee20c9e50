"""Each method's code, by its name."""

from __future__ import annotations

from collections.abc import Callable

from . import Clustering, Scanned, ddclone, pair_tests, spectral


def _calibrated(scan: Scanned) -> Clustering:
    return Clustering([scan.rows(case.members) for case in scan.verdict.cases], {"judged": scan.verdict.judged})


def _patterns(scan: Scanned) -> Clustering:
    return Clustering([found.rows for found in scan.patterns], {})


def _intersection(scan: Scanned) -> Clustering:
    facts = {**scan.matched.counts(), "timed": scan.survey.times.known}
    return Clustering(scan.survey.tightest_first(scan.matched.groups), facts)


RUNNERS: dict[str, Callable[[Scanned], Clustering]] = {
    "calibrated": _calibrated,
    "intersection": _intersection,
    "spectral": spectral.run,
    "gbt": pair_tests.gbt,
    "ddclone": ddclone.run,
    "omega": pair_tests.omega,
    "m4": pair_tests.m4,
    "patterns": _patterns,
}
