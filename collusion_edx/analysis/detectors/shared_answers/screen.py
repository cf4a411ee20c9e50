"""Cheap upper bounds over all pairs, which let through every pair that could pass the test of score.py."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints, evenly_spaced
from collusion_edx.analysis.course.matrix import GAP

from .model import Answers, Honest
from .responses import EVERY_EXAM, exam_share
from .score import RATES

# These constants change only the speed, and were chosen by timing.
# Bounds the work for a leaked answer sheet, whose thousands of holders all match each other.
MOST_PARTNERS = 40
ROUNDING = 0.01  # Every level is lowered by this, to allow for single precision.
FEW_EXAMS = 6  # Up to so many, the bound is the sum over the best exams, which is quicker than mixing them all.
FINE_ENOUGH = 8  # Steps to the unit of evidence, below which rounding up would let too many pairs through.

# Rough costs in nanoseconds, which only choose between two screens that give the same links.
PRODUCT_COST, SPARSE_COST, LOOK_UP_COST = 0.03, 10, 15
PROBES = 32

# Answers share a column while that makes no more than this share of pairs look alike by mistake.
FALSE_MATCHES = 0.005
MOST_COLUMNS = 16
RARE_GAPS = 0.02
NONE = -1
# Any factor from 1 up gives a true bound; this one lets fewest honest pairs through.
STRETCH = 1.4

ROWS_IN_CACHE = 256
LARGEST_SUM = np.iinfo(np.int16).max
# The upper half of a float32 is a whole number that rises by DOUBLING whenever the float doubles, and evenly between.
# So evidence that is counted in such steps, read as those bits, is its own exponential or at most 7% more.
DOUBLING = 128
EXPONENTIAL_STEPS = DOUBLING / np.log(2)
BITS_OF_ONE, BITS_OF_INFINITY = 127 * DOUBLING, 255 * DOUBLING

# What a product of two blocks lets through, a few rows at a time: copiers' and sources' positions, and bounds.
Passing = Iterator[tuple[Ints, Ints, Floats]]
# For each exam, a block of sources, and the weights of a block of copiers `in_steps`.
Factors = list[tuple[csr_array, list[Ints]]]


@dataclass(frozen=True)
class Levels:
    """What a pair must exceed."""

    best_exams: float  # The evidence at the best rate, in the best exams.
    evidence: float  # The evidence mixed over rates and exams.
    rarity: float  # That of the shared errors.
    extra_price: Floats  # (learners,): added to the first two, by copier.


def choose_screen(honest: Honest, answers: tuple[Answers, Answers], rows: Ints, levels: Levels) -> Screen:
    """The cheaper screen for these rows, with `answers` for a pair's copier and source.

    Where the two are the same, a pair comes up once, and otherwise once each way round.
    """
    by_products = ProductScreen(honest, answers, rows, levels)
    # Where most pairs share most questions, nearly all share some rare errors, unless answers are typed.
    if by_products.share_in_common > 0.5 and len(honest.responses.is_error) < MOST_COLUMNS * honest.responses.shape[1]:
        return by_products
    by_errors = ErrorScreen(honest, answers, rows, levels)
    return by_errors if by_errors.cost() < by_products.cost() else by_products


class ErrorScreen:
    """Sums the rarity of shared errors by a sparse product, which never touches a pair who share none."""

    def __init__(self, honest: Honest, answers: tuple[Answers, Answers], rows: Ints, levels: Levels) -> None:
        self.rows, self._level, self._answers = rows, levels.rarity - ROUNDING, honest.responses.answers[rows]
        responses = honest.responses

        def errors(side: Answers) -> csr_array:
            cells = np.flatnonzero(side.wrong & ~side.set_aside)
            parts = -np.log(side.chance[cells]), side.option[cells].astype(np.int32)
            starts = np.searchsorted(cells, responses.cells.starts).astype(np.int32)
            return csr_array((*parts, starts), (responses.shape[0], len(responses.is_error)))[rows]

        self._rarities = errors(answers[0])
        self._gave = self._rarities.copy() if answers[0] is answers[1] else errors(answers[1])
        self._gave.data[:] = 1
        self._is_new = np.less if answers[0] is answers[1] else np.not_equal

    def cost(self) -> float:
        probes = evenly_spaced(len(self.rows), PROBES)
        rarities = self._rarities[probes]
        passing = ((rarities @ self._gave.T) > self._level).sum(1) - 1
        work = SPARSE_COST * self._gave.sum(0)[rarities.indices].sum() + LOOK_UP_COST * passing @ self._answers[probes]
        return float(work * len(self.rows) / max(2 * len(probes), 1))

    def pairs(self, rows: slice, columns: list[slice]) -> tuple[Ints, Ints]:
        """Those of one row of blocks."""
        sources, found = self._gave[columns[0].start : columns[-1].stop].T.tocsr(), []
        for top in range(rows.start, rows.stop, ROWS_IN_CACHE):
            bound = self._rarities[top : min(top + ROWS_IN_CACHE, rows.stop)] @ sources
            passing = np.flatnonzero(bound.data > self._level)
            a, b = np.searchsorted(bound.indptr, passing, "right") - 1 + top, bound.indices[passing] + columns[0].start
            new = self._is_new(a, b)
            found.append([a[new], b[new]])
        a, b = np.hstack(found)
        return self.rows[a], self.rows[b]


class ProductScreen:
    """Bounds every pair's evidence by one matrix product for each exam."""

    def __init__(self, honest: Honest, answers: tuple[Answers, Answers], rows: Ints, levels: Levels) -> None:
        self._honest, self._answers, self._levels = honest, answers, levels
        self._is_new = np.less if answers[0] is answers[1] else np.not_equal
        responses, sat = honest.responses, honest.responses.sat
        # Those who sat the same exams come together, so that a block skips the exams that none of them sat.
        self.rows = rows[np.lexsort(np.packbits(sat[rows], axis=1).T)]
        self._sitters = sat.sum(0)
        self._first_question = np.searchsorted(responses.exam_of, np.arange(responses.exams + 1))
        self._layouts: dict[int, OneHot] = {}
        self._sources: dict[int, dict[int, csr_array]] = {}
        self._given = np.bincount(answers[1].option, answers[1].counted, len(responses.is_error))
        answered = np.add.reduceat(self._given, responses.key)
        self.share_in_common = answered @ answered / max(answered.sum() * self._sitters.max(), 1)

    def cost(self) -> float:
        share = len(self.rows) / self._honest.responses.shape[0]
        return float(PRODUCT_COST * 3 * np.diff(self._first_question) @ (share * self._sitters) ** 2 / 2)

    def pairs(self, rows: slice, columns: list[slice]) -> tuple[Ints, Ints]:
        """Those of one row of blocks."""
        weights, found = self._copiers(rows), []
        extra_price = self._levels.extra_price[self.rows[rows]] - ROUNDING
        largest = max((self._layout(exam).largest_product(table) for exam, table in weights.items()), default=1)
        steps = LARGEST_SUM / min(max(len(weights), 1), FEW_EXAMS) / largest
        whole = cache(lambda exam, steps: in_steps(weights[exam], steps, largest))
        for others in columns:
            sources = self._block(others)
            if not (exams := [exam for exam in weights if exam in sources]):
                continue
            if len(exams) <= FEW_EXAMS and steps > FINE_ENOUGH:
                factors = [(sources[exam], whole(exam, steps)) for exam in exams]
                passing = in_best_exams(factors, steps, self._levels.best_exams + extra_price)
            else:
                factors = [(sources[exam], whole(exam, EXPONENTIAL_STEPS)) for exam in exams]
                # The bound holds only for positive evidence.
                levels = np.where(self._levels.evidence > 0, self._levels.evidence + extra_price, -np.inf)
                passing = over_all_exams(factors, self._honest.responses.exams, levels)
            for a, b, bound in passing:
                a, b = a + rows.start, b + others.start
                new = self._is_new(a, b)
                found.append(_capped(a[new], b[new], bound[new], ROWS_IN_CACHE + others.stop - others.start))
        if not found:
            return self.rows[:0], self.rows[:0]
        a, b, bound = map(np.concatenate, zip(*found, strict=True))
        a, b, _ = _capped(a, b, bound, columns[-1].stop - columns[0].start)
        return self.rows[a], self.rows[b]

    def _by_exam(self, block: slice, side: Answers) -> Iterator[tuple[int, Ints, Bools]]:
        """Each exam that some of a block sat, with their cells and which of those count, as (learners, questions)."""
        responses, rows = self._honest.responses, self.rows[block]
        for exam in np.flatnonzero(responses.sat[rows].any(0)).tolist():
            cells = responses.cell(rows[:, None], np.arange(*self._first_question[exam : exam + 2]))
            if (given := (cells != GAP) & side.counted.take(cells) & side.sources[rows, None]).any():
                yield exam, cells, given

    def _copiers(self, block: slice) -> dict[int, Floats]:
        side, weights = self._answers[0], {}
        for exam, cells, given in self._by_exam(block, side):
            chance = np.where(side.set_aside.take(cells), np.float32(1), side.chance.take(cells))
            weights[exam] = self._layout(exam).weights(given, side.option.take(cells), side.wrong.take(cells), chance)
        return weights

    def _block(self, block: slice) -> dict[int, csr_array]:
        if block.start not in self._sources:
            side = self._answers[1]
            self._sources[block.start] = {
                exam: self._layout(exam).sources(given, side.option.take(cells))
                for exam, cells, given in self._by_exam(block, side)
            }
        return self._sources[block.start]

    def _layout(self, exam: int) -> OneHot:
        if exam not in self._layouts:
            start, stop = self._first_question[exam : exam + 2]
            keys = np.append(self._honest.responses.key, len(self._given))[start : stop + 1]
            self._layouts[exam] = OneHot(self._given / self._sitters[exam], keys)
        return self._layouts[exam]


Screen = ErrorScreen | ProductScreen


def _capped(a: Ints, b: Ints, bound: Floats, learners: int) -> tuple[Ints, Ints, Floats]:
    if len(a) <= MOST_PARTNERS * learners:
        return a, b, bound
    kept = strongest(a, b, bound, MOST_PARTNERS)
    return a[kept], b[kept], bound[kept]


def strongest(a: Ints, b: Ints, weight: Floats, most: int) -> Ints:
    """The positions of the pairs that are among the `most` strongest of either of their learners."""
    learner = np.concatenate([a, b])
    order = np.lexsort((np.concatenate([b, a]), -np.tile(weight, 2), learner))
    rank = np.arange(len(order)) - np.searchsorted(learner[order], learner[order])
    return np.asarray(np.unique(order[rank < most] % max(len(a), 1)))


class OneHot:
    """An exam's answers as vectors whose product bounds a pair's log ratio for copying, at every rate.

    Each question adds the most that it does at any rate, with the lowest rate's term multiplied by STRETCH: where a
    ratio is positive, a multiple of it is a bound too, and differences then cost more. Counting different answers as
    equal only raises the sum, so rare wrong answers share a column. Right answers have none.

    Column 0 is 1 for every source who sat the exam, and holds the copier's sum against a sheet of right answers; the
    one-hot columns hold the differences from that. Rare gaps have no column either: they pass for right answers, and
    column 1 pays back the most that each can have cost.
    """

    def __init__(self, shares: Floats, keys: Ints) -> None:
        self._first_option, self._column = keys[0], np.full(keys[-1] - keys[0], NONE)
        self._gap_column = np.full(len(keys) - 1, NONE)
        question_of = [0, 0]
        for question, (key, end) in enumerate(zip(keys[:-1].tolist(), keys[1:].tolist(), strict=True)):
            local = _error_columns(shares[key + 1 : end])
            self._column[key + 1 - keys[0] : end - keys[0]] = local + len(question_of)
            question_of += [question] * (local.max(initial=NONE) + 1)
            if 1 - shares[key:end].sum() > RARE_GAPS:
                self._gap_column[question] = len(question_of)
                question_of.append(question)
        self._question_of, self._gappy = np.array(question_of), self._gap_column != NONE

    def weights(self, given: Bools, option: Ints, wrong: Bools, chance: Floats) -> Floats:
        """(learners, columns), from tables of (learners, questions)."""
        loss = max(STRETCH * np.log1p(-RATES[0]), np.log1p(-RATES[1]))
        lowest, highest = np.log(1 + RATES[[0, -1], None, None] * (1 / chance - 1))
        gain = np.maximum(STRETCH * lowest, highest) - np.float32(loss)
        right_gain = gain * (given & ~wrong)
        against_right = (right_gain + np.float32(loss)) * given
        weights, errors = -right_gain.take(self._question_of, axis=1), np.flatnonzero(given & wrong)
        weights[errors // given.shape[1], self._column[option.take(errors) - self._first_option]] = gain.take(errors)
        weights[:, self._gap_column[self._gappy]] = -against_right[:, self._gappy]
        weights[:, 0], weights[:, 1] = against_right.sum(1), -loss
        return np.asarray(weights)

    def largest_product(self, weights: Floats) -> float:
        """No product of these weights lies further from 0, even if each is rounded up by an eighth."""
        questions = len(self._gap_column)
        return float(np.abs(weights).sum(1).max() + (weights[0, 1] + 1 / 8) * questions + 1)

    def sources(self, given: Bools, option: Ints) -> csr_array:
        """(learners, columns), likewise."""
        sat = given.any(1)
        column = np.where(given, self._column.take(option - self._first_option, mode="clip"), self._gap_column)
        column = np.column_stack([np.broadcast_to([0, 1], (len(sat), 2)), column])
        values = np.multiply(column != NONE, sat[:, None], dtype=np.int16)
        values[:, 1] *= (~given[:, ~self._gappy]).sum(1)
        held = np.flatnonzero(values)
        starts = np.searchsorted(held, np.arange(len(sat) + 1) * values.shape[1])
        return csr_array((values.take(held), column.take(held), starts), (len(sat), len(self._question_of)))


def _error_columns(shares: Floats) -> Ints:
    """Number one question's wrong answers from 0, given the share of the class that gave each."""
    order = np.argsort(-shares, kind="stable")
    # What merging every answer from the k-th commonest on would add to the chance of a match.
    false_matches = (shares[order][::-1].cumsum() ** 2 - (shares[order][::-1] ** 2).cumsum())[::-1]
    own = min(int((false_matches > FALSE_MATCHES).sum()), MOST_COLUMNS // 2)
    pooled = min(max(int(np.ceil(false_matches[own : own + 1].sum() / FALSE_MATCHES)), 1), MOST_COLUMNS // 2)
    rank = np.argsort(order)
    return np.where(rank < own, rank, own + (rank - own) % pooled)


def in_steps(weights: Floats, steps: float, largest: float) -> list[Ints]:
    """The weights multiplied by `steps` and rounded up, as (columns, copiers), for a few copiers at a time.

    A product then adds one row of small whole numbers for each error of a source, which is quicker than BLAS.
    """
    whole = np.ceil(weights.astype(float) * steps).astype(np.int16 if largest * steps <= LARGEST_SUM else np.int32)
    return [whole[top : top + ROWS_IN_CACHE].T.copy() for top in range(0, len(whole), ROWS_IN_CACHE)]


def in_best_exams(factors: Factors, steps: float, levels: Floats) -> Passing:
    """The sum over the exams in which the bound is positive, which must fit 16 bits. `levels` is by copier."""
    for part, top in enumerate(range(0, len(levels), ROWS_IN_CACHE)):
        least = np.floor(levels[top : top + ROWS_IN_CACHE] * steps).clip(-1, LARGEST_SUM).astype(np.int16)
        total = np.zeros((factors[0][0].shape[0], len(least)), np.int16)
        for sources, weights in factors:
            product = sources @ weights[part]
            total += product.clip(0, LARGEST_SUM, out=product)
        passing = np.flatnonzero(total > least)
        b, a = np.divmod(passing, len(least))
        yield a + top, b, total.take(passing) / steps


def over_all_exams(factors: Factors, exams: int, levels: Floats) -> Passing:
    """As `over_exams` mixes a course's `exams`. Among many, some look good by luck, and this pays for picking them."""
    share = exam_share(exams)
    prior = (1 - EVERY_EXAM) * (1 - share) ** len(factors) / (1 - (1 - share) ** exams)
    for part, top in enumerate(range(0, len(levels), ROWS_IN_CACHE)):
        least = np.exp(levels[top : top + ROWS_IN_CACHE]).astype(np.float32)
        every = np.zeros((factors[0][0].shape[0], len(least)), np.int32)
        some = np.full(every.shape, prior, np.float32)
        # Overflow gives infinity, which passes.
        with np.errstate(over="ignore"):
            for sources, weights in factors:
                product = sources @ weights[part]
                every += product
                odds = exponential(product, share / (1 - share))
                odds += 1
                some *= odds
            some += exponential(every.copy(), EVERY_EXAM)
        passing = np.flatnonzero(some > least)
        b, a = np.divmod(passing, len(least))
        yield a + top, b, np.maximum(np.log(some.take(passing)).clip(None, 80), every.take(passing) / EXPONENTIAL_STEPS)


def exponential(evidence: Ints, factor: float) -> Floats:
    """At least `factor * exp(evidence / EXPONENTIAL_STEPS)`, for a factor of up to 1. It overwrites the evidence."""
    offset = BITS_OF_ONE + int(np.ceil(np.log(factor) * EXPONENTIAL_STEPS))
    evidence.clip(DOUBLING - offset, BITS_OF_INFINITY - offset, out=evidence)
    evidence += offset
    return np.left_shift(evidence, 16, dtype=np.int32).view(np.float32)
