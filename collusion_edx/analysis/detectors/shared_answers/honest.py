"""Fits the honest model to a course, for first attempts and for last ones."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.matrix import GAP, AnswerMatrix, Cells

from .model import LEAST_CHANCE, Fit
from .responses import NO_TRAIT, Responses
from .set_aside import carried_errors, habits, runs, unmarked
from .topics import topic_splits


@dataclass(frozen=True)
class Answers:
    """One attempt for each cell, the first or the last. Arrays without a shape are (cells,)."""

    slot: Ints
    wrong: Bools
    chance: Floats  # Of this answer, for this learner working alone.
    any_wrong: Floats  # The same for any wrong answer.
    set_aside: Bools  # Matching it adds nothing, and differing from it still counts.
    sources: Bools  # (learners,): who is looked at as a source. For last attempts, only those who changed an answer.
    retry: Ints | None = None  # For last attempts: its position in `AnswerMatrix.retries`, or GAP if it is the first.


class Honest:
    """`counted` is false for runs and for answers that lost their verdict, which would drag an ability down."""

    def __init__(self, matrix: AnswerMatrix) -> None:
        responses = self.responses = Responses(matrix)
        facets = [matrix.exam_of]
        checkboxes = responses.ticks[responses.key] != NO_TRAIT
        if checkboxes.any() and not checkboxes.all():
            facets.append(checkboxes.astype(np.intp))

        fit = Fit(responses, np.ones(len(responses.slot), bool), facets)
        rough = fit.as_fitted()
        self.counted = ~(runs(responses, rough) | unmarked(responses, matrix.firsts))
        aside = habits(responses, rough, responses.wording) | habits(responses, rough, responses.ticks)
        aside |= carried_errors(responses, rough) | ~self.counted
        facets += topic_splits(responses, rough)
        start = fit.irt
        del rough, fit  # Five arrays of all cells, which the second fit would hold beside its own.
        fit = Fit(responses, self.counted, facets, start)
        model, self.chance_if_copied = fit.left_out()
        self.first = Answers(responses.slot, responses.wrong, model.chance, model.wrong, aside, responses.answers > 0)
        self.last = self._last(matrix.retries)

    def _last(self, retries: Cells) -> Answers | None:
        """None where nobody changed an answer."""
        responses, first = self.responses, self.first
        cell = responses.cell(retries.row, retries.column)
        latest = np.flatnonzero((cell != GAP) & (np.diff(cell, append=GAP) != 0))
        slots = responses.slots(retries.column[latest], retries.code[latest])
        changed = slots != first.slot[cell[latest]]
        if not changed.any():
            return None
        latest = latest[changed]
        slot, retry = first.slot.copy(), np.full(len(first.slot), GAP, np.int32)
        slot[cell[latest]], retry[cell[latest]] = slots[changed], latest
        wrong = responses.is_error.take(slot)

        errors = responses.by_question(wrong)
        remaining = ((errors + 1) / (responses.by_question(first.wrong) + 1)).clip(0, 1)
        any_wrong = first.any_wrong * remaining.take(responses.column)
        popularity = np.bincount(slot, minlength=len(responses.is_error)) / errors.clip(1)[responses.question_of]
        chance = np.where(wrong, any_wrong * popularity.astype(np.float32).take(slot), 1 - any_wrong)
        aside = first.set_aside.copy()
        aside[cell[latest]] = unmarked(responses, retries)[latest]
        sources = responses.by_learner(retry != GAP) > 0
        return Answers(slot, wrong, chance.clip(LEAST_CHANCE, 1), any_wrong, aside, sources, retry)
