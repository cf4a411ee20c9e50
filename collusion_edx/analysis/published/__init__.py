"""The methods, distances and figures of Jaramillo-Morillo et al. (2020) and Peng (2024). None of them opens a case.

A method is a function from `Scanned` to `Clustering`, with a line in METHODS here and one in `methods.RUNNERS`.
Importing this costs neither scipy nor scikit-learn.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, Protocol

from collusion_edx.errors import InputError, gettext_noop

if TYPE_CHECKING:
    from collusion_edx.analysis.arrays import Floats, Ints
    from collusion_edx.analysis.cases import Verdict
    from collusion_edx.analysis.course.matrix import AnswerMatrix
    from collusion_edx.analysis.detectors.patterns.detector import FoundPattern
    from collusion_edx.analysis.inputs import Learner, Stage
    from collusion_edx.analysis.settings import Settings

    from .fixed_rule import Matched
    from .survey import Survey


class Scanned(Protocol):
    """What a method may ask of the scan that runs it."""

    settings: Settings
    matrix: AnswerMatrix
    progress: Callable[[Stage, float], None]

    @property
    def learners(self) -> tuple[Learner, ...]: ...
    @property
    def survey(self) -> Survey: ...
    @property
    def matched(self) -> Matched: ...
    @property
    def verdict(self) -> Verdict: ...
    @property
    def patterns(self) -> list[FoundPattern]: ...
    def rows(self, learners: Iterable[Learner]) -> Ints: ...


class PairStatistic(NamedTuple):
    """How a method measures any pair. `of` takes two lists of rows, and gives the statistics and their p-values.

    A p-value is that of one pair, before any correction for the number of pairs. It is NaN where a method has no test.
    """

    name: str
    of: Callable[[Ints, Ints], tuple[Floats, Floats]]

    @classmethod
    def untested(cls, name: str, measure: Callable[[Ints, Ints], Floats]) -> PairStatistic:
        return cls(name, lambda a, b: (measure(a, b), a * float("nan")))


class Clustering(NamedTuple):
    groups: list[Ints]  # Rows of the answer matrix, strongest group first.
    statistics: Mapping[str, float | int | bool]  # About the whole run, such as R-hat.
    pair_statistic: PairStatistic | None = None  # None where it is the SMC distance of final answers.


class Trust(NamedTuple):
    """How a method did on trial courses in which nobody colluded, as `benchmarks/comparison.py` measures it."""

    courses: int
    wronged: int  # Courses in which it named anyone.
    named: float  # Learners named per course.


DEFAULT = "calibrated"

METHODS = {
    "calibrated": Trust(courses=200, wronged=0, named=0.0),
    "intersection": Trust(courses=200, wronged=101, named=21.54),
    "spectral": Trust(courses=200, wronged=200, named=136.93),
    "gbt": Trust(courses=200, wronged=17, named=0.34),
    "ddclone": Trust(courses=200, wronged=119, named=27.35),
    "omega": Trust(courses=200, wronged=23, named=0.5),
    "m4": Trust(courses=200, wronged=23, named=0.62),
}

# It names the members of shared patterns on request. Nobody takes those for colluders, so it is compared with none.
PATTERNS = "patterns"
NAMES = (*METHODS, PATTERNS)


def check_method(name: str) -> None:
    if name not in NAMES:
        message = gettext_noop("There is no method %(name)s. Choose from: %(names)s.")
        raise InputError(message, name=repr(name), names=", ".join(NAMES))
