"""The honest model: the chance that a learner working alone gives the answer that they gave."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.ability import INTERCEPT_SPREAD, ROUNDS, SLOPE_SPREAD, Irt, fit_irt, logistic
from collusion_edx.analysis.published.distances import spread

from .responses import Responses

# No answer counts as rarer than this, which bounds what one question can contribute.
LEAST_CHANCE = 0.01
LEAST_SPREAD = 0.2
# The share of a learner's answers that may be blind guesses, and the prior for each share.
GUESSING = np.array([0, 0.3, 0.6, 1], np.float32)
GUESSING_PRIOR = np.array([0.94, 0.02, 0.02, 0.02])
# The slow part of the fit, finding the scale of ability, needs no more answers than these.
SAMPLED_ANSWERS = 250_000
LAST_ROUNDS = 2


@dataclass(frozen=True)
class Model:
    chance: Floats  # (cells,)
    wrong: Floats  # (cells,): the chance of any wrong answer.
    popularity: Floats  # (slots,): its share of the question's wrong answers, and 0 for the right one.


class Fit:
    """Who is likely to be right where. A facet, (questions,), sorts the questions into kinds such as exams."""

    def __init__(self, responses: Responses, counted: Bools, facets: list[Ints], rough: Irt | None = None) -> None:
        self._responses, self._counted = responses, counted.astype(np.float32)
        self._right = self._counted * ~responses.wrong
        self.irt = self._fit_irt(rough)
        self._ability = responses.spread(self.irt.ability.astype(np.float32))
        self._logits = self._ability * self._of_question(self.irt.slope)
        self._logits += self._of_question(self.irt.intercept)
        for kind in facets:
            self._logits += self._facet_shift(kind)
        self._wrong = logistic(-self._logits)

        given = np.bincount(responses.slot, self._counted, len(responses.is_error))
        # One imagined vote for each wrong answer seen, and half a vote for those that nobody gave.
        self._votes = (given + (given > 0)) * responses.is_error
        self._total = np.add.reduceat(self._votes, responses.key)[responses.question_of] + 0.5

    def as_fitted(self) -> Model:
        """Each answer has helped to fit its own chance, as it would if a second learner had given it."""
        popularity = self._votes / self._total
        return Model(self._chance(self._wrong, popularity), self._wrong, popularity)

    def left_out(self) -> tuple[Model, Floats]:
        """Each answer's chance from all other answers, and as fitted. Both allow for guessing and have a floor."""
        responses, fitted = self._responses, self.as_fitted()
        wrong = logistic((self._wrong - responses.wrong) * self._leverage() - self._logits)
        chance = self._chance(wrong, (self._votes - 1).clip(1) / (self._total - 1).clip(1))

        choices = np.add.reduceat(self._votes > 0, responses.key, dtype=np.intp) + 1
        blind = self._of_question(1 / choices.clip(2))
        guessing = responses.spread(self._guessing(chance, blind))
        for chances in (chance, fitted.chance):
            chances += guessing * (blind - chances).clip(0)
            chances.clip(LEAST_CHANCE, 1, out=chances)
        return Model(chance, wrong, fitted.popularity), fitted.chance

    def _fit_irt(self, rough: Irt | None) -> Irt:
        right, answered = self._responses.table(self._right), self._responses.table(self._counted)
        if answered.nnz <= SAMPLED_ANSWERS:
            return fit_irt(right, answered, rough, ROUNDS)
        if rough:
            return fit_irt(right, answered, rough, LAST_ROUNDS)
        rows = spread(right.shape[0], right.shape[0] * SAMPLED_ANSWERS // answered.nnz)
        return fit_irt(right, answered, fit_irt(right[rows], answered[rows]), 1)

    def _of_question(self, values: Floats) -> Floats:
        return values.astype(np.float32).take(self._responses.column)

    def _chance(self, wrong: Floats, popularity: Floats) -> Floats:
        factor = np.where(self._responses.is_error, popularity, -1).astype(np.float32)
        return np.asarray(wrong * factor.take(self._responses.slot) + ~self._responses.wrong)

    def _facet_shift(self, kind: Ints) -> Floats:
        """Each learner's own level in each kind of question, shrunken by how much such levels vary in this class."""
        cells, shape = self._responses.cells, (self._responses.shape[0], int(kind.max()) + 1)
        kinds = kind.astype(cells.starts.dtype).take(self._responses.column)
        places = self._responses.spread(np.arange(shape[0]) * shape[1])
        places += kinds

        def score(logits: Floats) -> list[Floats]:
            chance = logistic(logits)
            chance *= self._counted
            terms = self._right - chance
            residual = csr_array((terms, kinds, cells.starts), shape).toarray()
            chance *= np.subtract(1, chance, out=terms)
            return [residual, csr_array((chance, kinds, cells.starts), shape).toarray()]

        residual, information = score(self._logits)
        # The overall ability has absorbed this share of each kind's variation.
        free = 1 - information / (information.sum(1, keepdims=True) + 1)
        excess = (residual**2 - information * free).sum(0, dtype=float)
        excess /= (information**2 * free).sum(0, dtype=float) + 1
        precision = (1 / excess.clip(LEAST_SPREAD**2, 4)).astype(np.float32)
        level = residual / (information + precision)
        # One step is exact enough unless the levels are large.
        for _ in range(2 if precision.min() < 4 else 0):
            residual, information = score(self._logits + level.take(places))
            level += ((residual - precision * level) / (information + precision)).clip(-1, 1)
        return np.asarray(level.take(places))

    def _leverage(self) -> Floats:
        """How far an answer pulled its question's fit and its learner's ability to itself, per unit of surprise."""
        responses, usual_slope = self._responses, float(self.irt.slope.mean())
        information = self._wrong * (1 - self._wrong) * self._counted
        by_question, by_learner = responses.by_question(information), responses.by_learner(information)
        leverage = self._of_question(1 / (by_question + INTERCEPT_SPREAD**-2))
        leverage += self._of_question(1 / (by_question + SLOPE_SPREAD**-2)) * self._ability**2
        leverage += self._of_question(usual_slope * self.irt.slope) / responses.spread(usual_slope**2 * by_learner + 1)
        return leverage

    def _guessing(self, chance: Floats, blind: Floats) -> Floats:
        """Each learner's expected share of blind guesses: two who guess share rare errors far more than others do."""
        gain = (blind / chance.clip(LEAST_CHANCE) - 1) * self._counted
        fits = np.zeros((self._responses.shape[0], len(GUESSING))) + np.log(GUESSING_PRIOR)
        for place, share in enumerate(GUESSING[1:], 1):
            fits[:, place] += self._responses.by_learner(np.log(1 + share * gain))
        posterior = np.exp(fits - fits.max(1, keepdims=True))
        return np.asarray(posterior @ GUESSING / posterior.sum(1), np.float32)
