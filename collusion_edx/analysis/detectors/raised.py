"""The kind of case that staff open themselves. It has no detector and no evidence of its own."""

from __future__ import annotations

from collections.abc import Collection
from enum import StrEnum
from typing import Self

from collusion_edx.analysis.findings import CaseKind, Finding, Pair


class Occasion(StrEnum):
    """The page from which staff opened the case."""

    COMPARISON = "comparison"
    PATTERN = "pattern"


class Raised(Finding, frozen=True, tag=CaseKind.RAISED.value):
    occasion: Occasion

    def pairs(self) -> list[Pair]:
        return []

    def exam_keys(self) -> tuple[str, ...]:
        return ()

    def tally(self, member: int) -> None:
        return None

    def question_weights(self, member: int) -> dict[str, float]:
        return {}

    def telling_questions(self) -> frozenset[str]:
        return frozenset()

    def without(self, members: Collection[int]) -> Self:
        return self

    def seen_by(self, member: int) -> Self:
        return self
