"""Each method's code, by its name."""

from __future__ import annotations

from collections.abc import Callable

from . import Clustering, Scanned, ddclone, spectral
from .pair_tests import OmegaTest, TrinomialTest, gbt, link_pairs


def _calibrated(scan: Scanned) -> Clustering:
    """The product's own verdict in the shape of a method: its groups are its cases."""
    return Clustering([scan.rows(case.members) for case in scan.verdict.cases], {"judged": scan.verdict.judged})


def _patterns(scan: Scanned) -> Clustering:
    """The members of each pattern, in the patterns' order."""
    return Clustering([found.rows for found in scan.patterns], {})


def _intersection(scan: Scanned) -> Clustering:
    """Jaramillo-Morillo et al. (2020): learners linked by pairs that are close both in answers and in time."""
    statistics = {**scan.matched.counts(), "timed": scan.survey.times.known}
    return Clustering(scan.survey.tightest_first(scan.matched.groups), statistics)


RUNNERS: dict[str, Callable[[Scanned], Clustering]] = {
    "calibrated": _calibrated,
    "intersection": _intersection,
    "spectral": spectral.run,
    "gbt": gbt,
    "ddclone": ddclone.run,
    "omega": lambda scan: link_pairs(scan, OmegaTest(scan.matrix)),
    "m4": lambda scan: link_pairs(scan, TrinomialTest(scan.matrix)),
    "patterns": _patterns,
}
