"""Shows the staff of an Open edX course which learners answered exams together."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .errors import InputError
from .version import __version__

if TYPE_CHECKING:
    from .library.results import ScanResult

__all__ = ["InputError", "__version__", "scan"]


def scan(source: Any, *, course: str | None = None, method: str = "calibrated", **options: Any) -> ScanResult:
    """Does what `collusion-edx scan` does, and needs no Django settings.

    `source` is a path, a pandas data frame, or a list of them. The options are the command line's, with underscores:
    `scan("answers.csv", false_alarm_rate=0.05, exclude=["tester"], report="course.html")`. docs/python.md lists
    the result's tables. Raises InputError for input that cannot be used.
    """
    from .library.results import scan_sources  # An LMS imports this package in every process, and must not get pandas.

    return scan_sources(source, course, method, options)
