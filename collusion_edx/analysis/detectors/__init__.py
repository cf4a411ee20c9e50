"""The kinds of finding. Importing this loads no detector, so web processes may.

A kind is a folder with `evidence.py`, which subclasses `Finding`, and `detector.py`, which `analysis.scan` runs.
"""

from collections.abc import Sequence
from typing import Protocol

from collusion_edx.analysis.findings import CaseKind, Reach

from .passed_on.evidence import PassedOn
from .patterns.evidence import FoundPattern
from .raised import Raised
from .shared_answers.evidence import SharedAnswers
from .shared_answers.stored import from_format_1
from .shared_text.evidence import SharedText

AnyFinding = SharedAnswers | PassedOn | SharedText | Raised
# By kind and FORMAT: what turns a finding that was stored in an earlier one into the present one.
UPGRADES = {(CaseKind.SHARED_ANSWERS, 1): from_format_1}


class Detector(Protocol):
    @property
    def findings(self) -> Sequence[AnyFinding]: ...
    @property
    def slight_matches(self) -> Sequence[FoundPattern]: ...  # Strongest first.
    @property
    def reach(self) -> Reach: ...
