"""The honest model: the chance that a learner who works alone gives the answer that they gave."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csc_array, csr_array
from scipy.special import betainc

from collusion_edx.analysis.arrays import Bools, Floats, Ints, evenly_spaced, stable_order
from collusion_edx.analysis.course.ability import INTERCEPT_SD, ROUNDS, SLOPE_SD, Irt, fit_irt, logistic
from collusion_edx.analysis.course.matrix import GAP, AnswerMatrix, Cells
from collusion_edx.analysis.inputs import NO_MARK

from .responses import NO_TRAIT, Overlap, Responses
from .slips import carried_slips, repeated_slips, share_in_own_variant

# The constants of the model were all chosen on trials.
LEAST_CHANCE = 0.01  # No answer counts as rarer than this, which bounds what one question can contribute.
LEAST_LEVEL_SD = 0.2  # A learner's log odds vary by at least this from one exam or topic to another.
# The share of a learner's answers that may be blind guesses, and the prior for each share.
GUESSING = np.array([0, 0.3, 0.6, 1], np.float32)
GUESSING_PRIOR = np.array([0.94, 0.02, 0.02, 0.02])
# The slow part of the fit, finding the scale of ability, needs no more answers than these, and then so many rounds.
SAMPLED_ANSWERS, LAST_ROUNDS = 250_000, 2
# Topics are looked for among so many learners and cells, and so many are kept.
TOPIC_LEARNERS, TOPIC_CELLS, MOST_TOPICS = 1000, 1_000_000, 4
# A sheet worth copying is at least as good as that of one who answers this share of the questions as the class does,
# and guesses the rest.
WORTH_COPYING = 0.7
MOST_CHOICES = 8  # A question with more distinct answers is typed.
REPEATING, LONGEST_CYCLE = 0.9, 8  # How closely one who ticks a cycle of options keeps to it, and its greatest length.
MOST_FOR_A_CYCLE = 0.4  # By question. With more, a few ticked answers would outweigh all that two really copied.
SURPRISING = 0.001  # The p-value at which repeating an answer counts as a habit.
MIXED = 0.1  # With at least this share of each, randomised questions and the others are also compared apart.
STRONG_CORRELATION = 0.5  # Between errors on adjacent questions, above which one follows from the other.


@dataclass(frozen=True)
class Answers:
    """One attempt for each cell, the first or the last. Arrays without a shape are (cells,)."""

    option: Ints
    wrong: Bools
    chance: Floats  # Of this answer, for this learner working alone.
    any_wrong: Floats  # The same for any wrong answer.
    set_aside: Bools  # Matching it adds nothing, and differing from it still counts.
    sources: Bools  # (learners,): who is looked at as a source. For last attempts, only those who changed an answer.
    changed: Bools  # It differs from the first attempt.
    popularity: Floats  # (options,): each one's share of its question's wrong answers.
    counted: Bools  # False where it is left out altogether.

    def only(self, cells: Bools) -> Answers:
        return replace(self, counted=self.counted & cells, set_aside=self.set_aside | ~cells)


class Honest:
    """The model, fitted to a course's first attempts and to its last ones.

    `counted` is false for answers that lost their mark, and for slips carried on from an earlier part. Both would
    drag an ability down.
    In a course with both kinds of question, `by_kind` holds the first attempts at those that everyone gets alike, and
    at the randomised ones. Two who share one kind may well do the other alone.
    """

    def __init__(self, matrix: AnswerMatrix) -> None:
        responses = self.responses = Responses(matrix)
        sortings = [matrix.exam_of]
        checkboxes = responses.ticks[responses.key] != NO_TRAIT
        if checkboxes.any() and not checkboxes.all():
            sortings.append(checkboxes.astype(np.intp))
        randomised = matrix.randomised.take(responses.column) if matrix.randomised.any() else np.zeros(1, bool)
        self.share_randomised = float(randomised.mean())
        if mixed := MIXED < self.share_randomised < 1 - MIXED:
            sortings.append(matrix.randomised.astype(np.intp))

        fit = Fit(responses, np.ones(len(responses.option), bool), sortings)
        rough = fit.as_fitted()
        self.counted = ~(unmarked(responses, matrix.firsts) | carried_slips(matrix, responses))
        aside = habits(responses, rough, responses.wording) | habits(responses, rough, responses.ticks)
        aside |= carried_errors(responses, rough) | repeated_slips(matrix, responses) | ~self.counted
        sortings += topic_splits(responses, rough)
        start = fit.irt
        del rough, fit  # Five arrays of all cells, which the second fit would hold beside its own.
        fit = Fit(responses, self.counted, sortings, start)
        model, self.chance_if_copied = fit.left_out()
        errors, share = share_in_own_variant(matrix, responses)
        for chances in (model.chance, self.chance_if_copied):
            chances[errors] = np.maximum(chances[errors], model.wrong[errors] * share)
        sources, unchanged = responses.answers > 0, np.broadcast_to(False, len(aside))
        self.first = Answers(
            responses.option,
            responses.wrong,
            model.chance,
            model.wrong,
            aside,
            sources,
            unchanged,
            model.popularity,
            self.counted,
        )
        self.by_kind = [self.first.only(~randomised), self.first.only(randomised)] if mixed else []
        self.guessing = Guessing(responses)
        self.last = self._last(matrix.retries)

    def _last(self, retries: Cells) -> Answers | None:
        """None where nobody changed an answer."""
        responses, first = self.responses, self.first
        cell = responses.cell(retries.row, retries.column)
        latest = np.flatnonzero((cell != GAP) & (np.diff(cell, append=GAP) != 0))
        options = responses.options(retries.column[latest], retries.code[latest])
        changed = options != first.option[cell[latest]]
        if not changed.any():
            return None
        latest = latest[changed]
        option = first.option.copy()
        option[cell[latest]] = options[changed]
        wrong = responses.is_error.take(option)

        errors = responses.by_question(wrong)
        remaining = ((errors + 1) / (responses.by_question(first.wrong) + 1)).clip(0, 1)
        any_wrong = first.any_wrong * remaining.take(responses.column)
        popularity = np.bincount(option, minlength=len(responses.is_error)) / errors.clip(1)[responses.question_of]
        chance = np.where(wrong, any_wrong * popularity.astype(np.float32).take(option), 1 - any_wrong)
        aside = first.set_aside.copy()
        aside[cell[latest]] = unmarked(responses, retries)[latest]
        changed = option != first.option
        sources = responses.by_learner(changed) > 0
        return Answers(
            option,
            wrong,
            chance.clip(LEAST_CHANCE, 1),
            any_wrong,
            aside,
            sources,
            changed,
            popularity * responses.is_error,
            self.counted,
        )


@dataclass(frozen=True)
class Model:
    chance: Floats  # (cells,)
    wrong: Floats  # (cells,): the chance of any wrong answer.
    popularity: Floats  # (options,): its share of the question's wrong answers, and 0 for the right one.


class Guessing:
    """Whether some answers look more like guesses than like work. It needs no list of the patterns that people tick."""

    def __init__(self, responses: Responses) -> None:
        question, given = responses.question_of, np.bincount(responses.option, minlength=len(responses.is_error))
        choices = np.add.reduceat(given > 0, responses.key, dtype=np.intp).clip(2)[question]
        # Without the answer itself, or in a small class every guess would look popular.
        share = (given - 1).clip(0) / (np.add.reduceat(given, responses.key)[question] - 1).clip(1)
        working = WORTH_COPYING * share + (1 - WORTH_COPYING) / choices
        self._blind = np.log(1 / choices / working).astype(np.float32)
        self._again = np.log(REPEATING / working).clip(max=MOST_FOR_A_CYCLE).astype(np.float32)
        # The LMS logs a choice by its place, but a dropdown's option by its text, which shows no repetition.
        by_place = np.bincount(responses.wording)[responses.wording] > 1
        self._wording = np.where(by_place, responses.wording, NO_TRAIT)
        # (options,): it answers a question at which one can guess, and not one whose answer is typed.
        self.ticked = (choices <= MOST_CHOICES) & (~responses.is_number | by_place[responses.key])[question]

    def ratios(self, overlap: Overlap, option: Ints) -> Floats:
        """Log likelihood ratios against work for (2, shared) options: of guessing blindly, and of ticking a cycle.

        A cycle repeats the option of so many questions before, at whichever distance fits these answers best.
        """
        blind, wording = self._blind.take(option), self._wording.take(option)
        earlier = np.full((LONGEST_CYCLE, *option.shape), NO_TRAIT, wording.dtype)
        for lag, shifted in enumerate(earlier, 1):
            np.copyto(shifted[:, lag:], wording[:, :-lag], where=overlap.pair[lag:] == overlap.pair[:-lag])
        best = overlap.by_exam((earlier == wording) & (wording != NO_TRAIT)).sum(-1).argmax(0)
        before = np.take_along_axis(earlier, best[None, :, overlap.pair], 0)[0]
        cycle = np.where(wording == before, self._again.take(option), blind + np.float32(np.log1p(-REPEATING)))
        return np.array([blind, np.where((wording == NO_TRAIT) | (before == NO_TRAIT), blind, cycle)])


class Fit:
    """Who is likely to be right where. Each of the `sortings` gives every question a kind, such as its exam."""

    def __init__(self, responses: Responses, counted: Bools, sortings: list[Ints], rough: Irt | None = None) -> None:
        self._responses, self._counted = responses, counted.astype(np.float32)
        self._right = self._counted * ~responses.wrong
        self.irt = self._fit_irt(rough)
        self._ability = responses.for_each_cell(self.irt.ability.astype(np.float32))
        self._logits = self._ability * self._of_question(self.irt.slope)
        self._logits += self._of_question(self.irt.intercept)
        for kind in sortings:
            self._logits += self._level_by_kind(kind)
        self._wrong = logistic(-self._logits)

        given = np.bincount(responses.option, self._counted, len(responses.is_error))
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
        guessing = responses.for_each_cell(self._guessing(chance, blind))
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
        rows = evenly_spaced(right.shape[0], right.shape[0] * SAMPLED_ANSWERS // answered.nnz)
        return fit_irt(right, answered, fit_irt(right[rows], answered[rows]), 1)

    def _of_question(self, values: Floats) -> Floats:
        return values.astype(np.float32).take(self._responses.column)

    def _chance(self, wrong: Floats, popularity: Floats) -> Floats:
        factor = np.where(self._responses.is_error, popularity, -1).astype(np.float32)
        return np.asarray(wrong * factor.take(self._responses.option) + ~self._responses.wrong)

    def _level_by_kind(self, kind: Ints) -> Floats:
        """Each learner's own level in each kind of question, shrunken by how much such levels vary in this class."""
        cells, shape = self._responses.cells, (self._responses.shape[0], int(kind.max()) + 1)
        kinds = kind.astype(cells.starts.dtype).take(self._responses.column)
        places = self._responses.for_each_cell(np.arange(shape[0]) * shape[1])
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
        precision = (1 / excess.clip(LEAST_LEVEL_SD**2, 4)).astype(np.float32)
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
        leverage = self._of_question(1 / (by_question + INTERCEPT_SD**-2))
        leverage += self._of_question(1 / (by_question + SLOPE_SD**-2)) * self._ability**2
        leverage += self._of_question(usual_slope * self.irt.slope) / responses.for_each_cell(
            usual_slope**2 * by_learner + 1
        )
        return leverage

    def _guessing(self, chance: Floats, blind: Floats) -> Floats:
        """Each learner's expected share of blind guesses: two who guess share rare errors far more than others do."""
        gain = (blind / chance.clip(LEAST_CHANCE) - 1) * self._counted
        fits = np.zeros((self._responses.shape[0], len(GUESSING))) + np.log(GUESSING_PRIOR)
        for place, share in enumerate(GUESSING[1:], 1):
            fits[:, place] += self._responses.by_learner(np.log(1 + share * gain))
        posterior = np.exp(fits - fits.max(1, keepdims=True))
        return np.asarray(posterior @ GUESSING / posterior.sum(1), np.float32)


def topic_splits(responses: Responses, model: Model) -> list[Ints]:
    """Topics that cut across the exams: two learners who are weak in the same one share errors honestly.

    Each splits the questions in two, by the sign of a principal component of the errors that stands out.
    """
    questions, question_of = responses.shape[1], responses.question_of
    rows = evenly_spaced(responses.shape[0], min(TOPIC_LEARNERS, TOPIC_CELLS // questions))
    # A weak topic shows in any wrong answer, and a ring in one. Without the commonest, a ring cannot pass for a topic.
    commonest = np.lexsort((-model.popularity, question_of))[responses.key]
    other_error = model.popularity > 0
    other_error[commonest[np.bincount(question_of, other_error) > 1]] = False
    other_share = np.bincount(question_of, model.popularity * other_error)

    cells = responses.cells.of(rows)
    column, residual = responses.column[cells], np.zeros((len(rows), questions), np.float32)
    residual[np.repeat(np.arange(len(rows)), responses.answers[rows]), column] = (
        other_error[responses.option[cells]] - model.wrong[cells] * other_share[column]
    )
    for axis in (0, 1, 0):
        residual /= np.sqrt((residual**2).mean(axis, keepdims=True)).clip(0.05)

    narrow = residual if questions <= len(rows) else residual.T
    size = narrow.shape[1]
    values, vectors = eigh(narrow.T @ narrow, subset_by_index=(max(size - MOST_TOPICS, 0), size - 1))
    loadings = vectors if questions <= len(rows) else narrow @ vectors
    # Noise alone gives eigenvalues up to the Marchenko-Pastur edge.
    standing = loadings[:, values > (len(rows) ** 0.5 + questions**0.5) ** 2]
    return [(loading > 0).astype(np.intp) for loading in standing.T[::-1]]


def habits(responses: Responses, model: Model, trait: Ints) -> Bools:
    """Wrong answers with a trait that the learner often repeats, such as the text "idk". `trait` is by option."""
    found = np.zeros(len(responses.option), bool)
    options = np.flatnonzero(responses.is_error & (trait != NO_TRAIT))
    options = options[np.bincount(trait[options])[trait[options]] > 1]
    if not len(options):
        return found
    number = np.full(len(trait), NO_TRAIT)
    number[options] = np.unique(trait[options], return_inverse=True)[1]
    traits = number.max() + 1
    popularity = csc_array(
        (model.popularity[options].astype(np.float32), (responses.question_of[options], number[options])),
        (responses.shape[1], traits),
    )
    cells = np.flatnonzero((number != NO_TRAIT).take(responses.option))
    shown = number.take(responses.option.take(cells))
    by_trait = cells[stable_order(shown)]
    wrong, answered = responses.table(model.wrong), responses.table(np.ones(len(found), np.float32))
    for value, uses in enumerate(np.split(by_trait, np.bincount(shown, minlength=traits).cumsum()[:-1])):
        learner = responses.cells.row[uses]
        heads = np.flatnonzero(np.diff(learner, prepend=-1))
        count = np.diff(heads, append=len(uses))
        if (again := count > 1).any():
            who, shares = learner[heads[again]], popularity[:, [value]].toarray()[:, 0]
            expected, occasions = (
                (table @ vector)[who] if 5 * len(who) > responses.shape[0] else table[who] @ vector
                for table, vector in ((wrong, shares), (answered, np.sign(shares)))
            )
            again[again] = _repeats_surprise(count[again], expected, occasions)
            found[uses[np.repeat(again, count)]] = True
    return found


def _repeats_surprise(count: Ints, expected: Floats, occasions: Floats) -> Bools:
    # A stock answer shows by its second use, long before a test on counts would see it.
    surprising = count - 1 > 4 * expected
    many = count > expected + 1
    tail = betainc(count[many], (occasions - count + 1)[many].clip(1), (expected / occasions.clip(1))[many].clip(0, 1))
    surprising[many] |= tail < SURPRISING
    return np.asarray(surprising)


def unmarked(responses: Responses, attempts: Cells) -> Bools:
    """Marks attempts without a mark at a question that has some. They may be right under another key."""
    missing = attempts.right == NO_MARK
    if not missing.any():
        return np.asarray(missing)
    return np.asarray(missing & (responses.by_question(responses.cells.right != NO_MARK) > 0)[attempts.column])


def carried_errors(responses: Responses, model: Model) -> Bools:
    """Errors that follow from the previous question's, as when one slip streaks through the parts of a calculation."""
    row, column, exam = responses.cells.row, responses.cells.column, responses.exam
    follows = np.append(False, (column[1:] == column[:-1] + 1) & (row[1:] == row[:-1]) & (exam[1:] == exam[:-1]))
    residual = responses.wrong - model.wrong
    before, after = np.roll(residual, 1) * follows, residual * follows
    together, *alone = (responses.by_question(a * b) for a, b in ((before, after), (before, before), (after, after)))
    chained = together > STRONG_CORRELATION * np.sqrt(alone[0] * alone[1])
    return np.asarray(chained.take(responses.column) & follows & responses.wrong & np.roll(responses.wrong, 1))
