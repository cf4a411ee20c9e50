"""Answers that can be traced to a classmate, and the chance that a trace leads to any one of them by luck.

Shared errors miss these. A number taken from a classmate with other figures is wrong for the one and right for the
other, and copied digits are right for both.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints, evenly_spaced, positions_between
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.course.typed import NONE, Typed
from collusion_edx.analysis.groups import Components
from collusion_edx.analysis.inputs import NO_VARIANT

from .evidence import RARE, TraceKind
from .model import LEAST_CHANCE
from .score import CAUSE_RATES

KINDS = tuple(TraceKind)
OTHER_FIGURES, SAME_NUMBER, SAME_DIGITS = range(len(KINDS))

# All chosen on trials.
LEAST_DIGITS = 3  # A shorter number may be a guess, so it is neither read as rounded nor rare.
NEAR_OWN_KEY = 0.02  # A wrong number so close to the learner's own key is their own work, whoever else it fits.
# Digits are a learner's own only where the class has so many right answers of that length. Rounding and cutting off
# give two, and every calculator shows the same.
LEAST_VARIETY = 4
USUAL_DIGITS = 0.25  # Who departs from the commonest right answer more often than this has a way of typing numbers.
LEAST_CHANCE_OF_DIGITS = 0.001
MOST_PARTS = 12
DEALT_TOGETHER, SAMPLED_LEARNERS = 0.8, 2000  # See `_deals`.


class Traced(NamedTuple):
    """A row for each trace."""

    attempt: Ints  # A position in `Traces.row`.
    kind: Ints  # Indexes KINDS.
    chance: Floats  # That it leads to a given classmate who answered the question once.
    holders: Ints  # How many classmates it leads to.


def may_hold_traces(typed: Typed) -> bool:
    return bool((typed.seed != NO_VARIANT).any() or _longer(typed).sum() >= LEAST_VARIETY)


def _longer(typed: Typed) -> Bools:
    """Right numbers with more digits than their key."""
    return np.asarray(typed.right & ~np.isnan(typed.ratio) & (typed.digits > typed.digits[typed.key]))


class Traces:
    """`row`, `column` and `answer` hold every attempt that has a row in `typed`, sorted by row, column and time.

    Answers are *alike* if they are wrong and equal on any variants of an item, or right and equal on one.
    `traced` is sorted by row, and has at most one trace of each kind for each problem.
    """

    def __init__(self, matrix: AnswerMatrix, typed: Typed) -> None:
        self.matrix, self.typed = matrix, typed
        parts = [(cells, cells.typed) for cells in (matrix.firsts, matrix.retries) if cells.typed is not None]
        row, column, answer = map(np.concatenate, zip(*((c.row, c.column, own) for c, own in parts), strict=True))
        cell = row.astype(np.int64) * len(matrix.questions) + column
        order = np.argsort(cell, kind="stable")
        order = order[answer[order] != NONE]
        self.row, self.column, self.answer, self._cell = row[order], column[order], answer[order], cell[order]
        self.retried = order >= len(matrix.firsts)
        self.classmates = (matrix.all_givers[0] - 1).clip(1)  # (questions,)

        self._variants = int(typed.variant[-1]) + 1
        scope = np.where(typed.right, typed.variant, NONE - typed.item)
        _, example, self._alike = np.unique(scope * len(typed.texts) + typed.meaning, True, True)
        self._fits = _fitting_variants(typed, example, self._variants)
        shape = self._variants, len(matrix.learners)
        self._dealt = _ones(typed.variant[self.answer], self.row, shape)
        self._gave = _ones(self._alike[self.answer], self.row, (len(example), shape[1]))
        problem = _problems(matrix)
        self.deal = _deals(matrix, typed, problem)
        # A few questions that were dealt together are the parts of a problem, whether or not the data says so.
        self.problem = np.where(np.bincount(self.deal)[self.deal] <= MOST_PARTS, self.deal, problem)
        self._own_digits = np.zeros((len(matrix.learners), len(matrix.exams)), np.float32)

        found = Traced._make(
            map(np.concatenate, zip(self._other_figures(), self._numbers(), self._digits(), strict=True))
        )
        order = np.argsort(found.attempt, kind="stable")
        self.traced = Traced._make(values[order] for values in found)
        self.starts = np.searchsorted(self.row[self.traced.attempt], np.arange(len(matrix.learners) + 1))

    def leads(self, traces: Ints) -> csr_array:
        """(traces, learners): positive wherever one may lead, and at a few more."""
        alike, fitting = (
            self._alike[self.answer[self.traced.attempt[traces]]],
            self.traced.kind[traces] == OTHER_FIGURES,
        )
        by_figures, by_answer = (
            _ones(np.flatnonzero(own), alike[own], (len(traces), self._gave.shape[0])) for own in (fitting, ~fitting)
        )
        return csr_array(by_figures @ self._fits @ self._dealt + by_answer @ self._gave)

    def shared_by(self, traces: Ints, weights: Floats) -> Floats:
        """(learners,): the sum of the weights of those traces that may lead to each."""
        total, kinds = np.zeros(len(self.matrix.learners)), self.traced.kind[traces].tolist()
        for alike, kind, weight in zip(
            self._alike[self.answer[self.traced.attempt[traces]]], kinds, weights, strict=True
        ):
            if kind == OTHER_FIGURES:
                total[np.concatenate([_row(self._dealt, variant) for variant in _row(self._fits, alike)])] += weight
            else:
                total[_row(self._gave, alike)] += weight
        return total

    def follow(self, traces: Ints, others: Ints) -> tuple[Ints, Floats, Floats]:
        """For each trace and classmate: the attempt of theirs to which it leads, or NONE; and the chance of that.

        The second chance is for two who share a habit or an outside source. Both are NaN where nothing could be seen.
        """
        attempt, kind, chance, _ = Traced._make(values[traces] for values in self.traced)
        own, column, typed = self.answer[attempt], self.column[attempt], self.typed
        wanted = others.astype(np.int64) * len(self.matrix.questions) + column
        starts, ends = (np.searchsorted(self._cell, wanted, side) for side in ("left", "right"))
        trace, at = positions_between(starts, ends)
        mine, theirs = own[trace], self.answer[at]
        fits = self._fit(mine, typed.variant[theirs])
        leads = np.where(kind[trace] == OTHER_FIGURES, fits, self._alike[mine] == self._alike[theirs])
        reached = np.full(len(traces), NONE)
        reached[trace[leads]] = at[leads]

        # On the same figures a wrong number is a shared error, and one that fits theirs is counted as that.
        counted = np.bincount(trace, fits | (typed.variant[mine] == typed.variant[theirs]), len(traces)) > 0
        unseen = (ends == starts) | (counted & (kind == SAME_NUMBER))
        # Each further attempt of theirs, perhaps on new figures, is a further chance.
        chance = np.where(unseen, np.nan, chance * (ends - starts))
        exam = self.matrix.exam_of[column]
        habit = np.maximum(self._own_digits[self.row[attempt], exam], self._own_digits[others, exam])
        usual = np.choose(kind, [0, CAUSE_RATES[-1], habit])
        return np.where(unseen, NONE, reached), chance.clip(max=1), np.maximum(chance, usual).clip(max=1)

    def share_dealt(self, attempts: Ints) -> Floats:
        """The share of classmates who had the figures of each attempt, counting the learner who made it."""
        dealt = np.diff(self._dealt.indptr)[self.typed.variant[self.answer[attempts]]]
        return np.asarray((dealt / self.classmates[self.column[attempts]]).clip(LEAST_CHANCE, 1))

    def _other_figures(self) -> Traced:
        """Wrong answers that are right for other variants.

        Variants are dealt at random, so the chance that one fits a given classmate is the share of the class whom it
        fits. That holds however it came about: by a guess, a classic slip, or keys that are small or close.
        """
        typed = self.typed
        holders = (self._fits @ np.diff(self._dealt.indptr))[self._alike]
        at = np.flatnonzero(((holders > 0) & ~(np.abs(typed.ratio - 1) < NEAR_OWN_KEY))[self.answer])
        at = at[~self._fit(self.answer[at], typed.variant[self.answer[at]])]
        at = self._first_of_each(at, self.deal[self.column[at]])
        return self._traced(at, OTHER_FIGURES, holders[self.answer[at]])

    def _numbers(self) -> Traced:
        """Wrong numbers, which a classmate with other figures may have typed too."""
        typed = self.typed
        telling = ~typed.right & (typed.seed != NO_VARIANT) & (typed.digits >= LEAST_DIGITS) & ~np.isnan(typed.value)
        at = np.flatnonzero(telling[self.answer])
        at = self._first_of_each(at, typed.meaning[self.answer[at]])
        at = self._first_of_each(at, self.problem[self.column[at]])
        gave = np.diff(self._gave.indptr)[self._alike]
        elsewhere = gave > np.bincount(self.answer, minlength=len(gave))
        return self._traced(at, SAME_NUMBER, ((gave - 1) * elsewhere)[self.answer[at]])

    def _digits(self) -> Traced:
        """Right answers with more digits than the commonest, where a learner seldom types such and the class varies."""
        typed, gave = self.typed, np.diff(self._gave.indptr)[self._alike]
        longer = _longer(typed)
        distinct = np.flatnonzero(longer)[np.unique(self._alike[longer], return_index=True)[1]]
        variety = np.zeros((self._variants, typed.digits.max() + 1), np.intp)
        np.add.at(variety, (typed.variant[distinct], typed.digits[distinct]), 1)
        varied = np.maximum.accumulate(variety[:, ::-1], axis=1)[:, ::-1] >= LEAST_VARIETY
        open_to_it = np.flatnonzero((typed.right & varied[typed.variant, 0])[self.answer])

        departs = (typed.meaning != typed.meaning[typed.key])[self.answer[open_to_it]]
        sitting = self.row[open_to_it].astype(np.intp), self.matrix.exam_of[self.column[open_to_it]]
        place, shape = np.ravel_multi_index(sitting, self._own_digits.shape), self._own_digits.shape
        own, of = (np.bincount(place, one, self._own_digits.size).reshape(shape) for one in (departs, None))
        usually = own.sum(1) / of.sum(1).clip(1)
        self._own_digits[:] = np.maximum(usually[:, None], (own - 1) / (of - 1).clip(1))
        self._own_digits[usually > USUAL_DIGITS] = 1

        right = np.bincount(typed.variant[self.answer[open_to_it]], minlength=self._variants)[typed.variant]
        rare = longer & varied[typed.variant, typed.digits] & (gave <= RARE * right)
        at = open_to_it[rare[self.answer[open_to_it]] & (usually[sitting[0]] <= USUAL_DIGITS)]
        at = self._first_of_each(at, self.problem[self.column[at]])
        # Good and Turing's estimate of how many classmates, on average, give an answer that no third one gives.
        once, twice = (np.count_nonzero(rare[distinct] & (gave[distinct] == times)) for times in (1, 2))
        gave, right = gave[self.answer[at]], right[self.answer[at]]
        chance = np.where(gave > 2, gave - 2, min((2 * twice + 1) / (once + 1), 1)) / right
        return Traced(at, np.full(len(at), SAME_DIGITS), chance.clip(LEAST_CHANCE_OF_DIGITS), gave - 1)

    def _traced(self, at: Ints, kind: int, holders: Ints) -> Traced:
        chance = (holders.clip(1) / self.classmates[self.column[at]]).clip(LEAST_CHANCE, 1)
        return Traced(at, np.full(len(at), kind), chance, holders.astype(np.intp))

    def _fit(self, answers: Ints, variants: Ints) -> Bools:
        if not len(answers):
            return np.zeros(0, bool)
        return np.asarray(self._fits[self._alike[answers], variants] > 0)

    def _first_of_each(self, attempts: Ints, unit: Ints) -> Ints:
        """Of each learner's attempts with one `unit`, the first."""
        keys = self.row[attempts].astype(np.int64) * (int(unit.max(initial=0)) + 1) + unit
        return np.asarray(attempts[np.sort(np.unique(keys, return_index=True)[1])])


def _fitting_variants(typed: Typed, answers: Ints, variants: int) -> csr_array:
    """(answers, variants): a wrong answer was marked right on that variant, or is such an answer rounded."""
    low, high = typed.meaning[answers], typed.meaning[answers]
    long = np.flatnonzero((typed.digits[answers] >= LEAST_DIGITS) & ~np.isnan(typed.value[answers]))
    values, example = np.unique(typed.value, return_index=True)
    value = typed.value[answers[long]]
    margin = np.abs(value) * typed.rounding[answers[long]]
    # Meanings are numbered in the order of their values.
    low[long] = typed.meaning[example[np.searchsorted(values, value - margin)]]
    high[long] = typed.meaning[example[np.searchsorted(values, value + margin, "right") - 1]]

    right = np.flatnonzero(typed.right & (typed.seed != NO_VARIANT))
    keys = typed.item[right] * len(typed.texts) + typed.meaning[right]
    order, item = np.argsort(keys), typed.item[answers] * len(typed.texts)
    starts, ends = np.searchsorted(keys[order], item + low), np.searchsorted(keys[order], item + high, "right")
    answer, at = positions_between(starts, np.where(typed.right[answers], starts, ends))
    return _ones(answer, typed.variant[right[order[at]]], (len(answers), variants))


def _problems(matrix: AnswerMatrix) -> Ints:
    """(questions,): equal for the parts of one problem."""
    first: dict[str, int] = {}
    return np.array(
        [first.setdefault(one.problem, at) if one.problem else at for at, one in enumerate(matrix.questions)]
    )


def _deals(matrix: AnswerMatrix, typed: Typed, problem: Ints) -> Ints:
    """(questions,): equal where one draw decided the figures, so that they are one coincidence.

    That holds for the parts of a problem. It also holds for a question and the next if most learners had the same
    seed in both, or most who shared a variant in one did in the other, as on printed forms of an exam.
    """
    cells, columns = matrix.firsts, np.flatnonzero(matrix.randomised)
    assert cells.typed is not None
    at = cells.of(evenly_spaced(len(matrix.learners), SAMPLED_LEARNERS))
    at = at[matrix.randomised[cells.column[at]]]
    place = np.searchsorted(columns, cells.column[at])
    adjacent = np.flatnonzero((np.diff(place) == 1) & (np.diff(cells.row[at]) == 0))
    place, answers = place[adjacent], cells.typed[at[np.array([adjacent, adjacent + 1])]]

    def mostly(holds: Bools, place: Ints) -> Bools:
        return np.asarray(
            np.bincount(place, holds, len(columns)) > DEALT_TOGETHER * (np.bincount(place, None, len(columns)) + 1)
        )

    together = mostly(np.equal(*typed.seed[answers]), place)
    for one, other in (typed.variant[answers], typed.variant[answers[::-1]]):
        order = np.argsort(one, kind="stable")
        shared = np.diff(one[order]) == 0
        together |= mostly((np.diff(other[order]) == 0)[shared], place[order[1:][shared]])
    deals, joined = Components(len(problem)), np.flatnonzero(together)
    deals.link(np.r_[np.arange(len(problem)), columns[joined]], np.r_[problem, columns[joined + 1]])
    return deals.root


def _row(table: csr_array, row: int) -> Ints:
    return np.asarray(table.indices[table.indptr[row] : table.indptr[row + 1]])


def _ones(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_array:
    table = coo_array(
        (np.ones(len(rows), np.float32), (rows.astype(np.int32), columns.astype(np.int32))), shape
    ).tocsr()
    table.data[:] = 1
    return table
