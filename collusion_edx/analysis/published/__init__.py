"""The methods, distances and figures of Jaramillo-Morillo et al. (2020) and Peng (2024). None of them opens a case.

A method is a function from a `Survey` to a `Clustering`, with a line in METHODS here and one in `methods.RUNNERS`.
Importing this costs neither scipy nor scikit-learn.
"""

from typing import NamedTuple

from collusion_edx.errors import InputError, gettext_noop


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
