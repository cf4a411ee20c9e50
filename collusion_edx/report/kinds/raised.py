"""A case that staff opened."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from collusion_edx.analysis.detectors.raised import Raised
from collusion_edx.analysis.findings import Reach, Tally
from collusion_edx.report.formats import Person, _

from .presenter import Prompt

FOLDER = "raised"


def title() -> str:
    return _("Raised by staff")


def gist(tally: Tally, member: str, partner: str) -> str:
    return _("No scan opened this case.")


def reach_words(reach: Reach) -> str:
    return ""  # No scan looks for this kind.


def context(
    finding: Raised, people: Sequence[Person], *, budget: int | None = None, reader: int | None = None
) -> dict[str, object]:
    return {"occasion": finding.occasion}


def prompts(finding: Raised, member: int) -> list[Prompt]:
    return []


def as_json(finding: Raised, places: Sequence[int]) -> dict[str, Any]:
    return {"occasion": finding.occasion.value, "links": [], "exams": [], "doubts": []}
