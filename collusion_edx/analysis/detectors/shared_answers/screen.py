"""Cheap upper bounds over all pairs, which let through every pair that could pass the test of score.py."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints, evenly_spaced

from .model import Answers, Honest
from .responses import EVERY_EXAM, exam_share
from .score import RATES

# These constants change only the speed, and were chosen by timing.
# Bounds the work for a leaked answer sheet, whose thousands of holders all match each other.
MOST_PARTNERS = 40
ROUNDING = 0.01  # Every level is lowered by this, to allow for single precision.
FEW_EXAMS = 6  # Up to so many, products are made in whole numbers.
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
# A float64 has room for three fields of 16 bits, each a whole number, so one product serves three sources. With
# 2 ** 52 added, the fields are its lowest bits, and can be read in place.
FIELDS = 2.0 ** np.array([0, 16, 32])
HALF_A_FIELD = 2**15 - 1

# What a product of two blocks lets through, a few rows at a time: copiers' and sources' positions, and bounds.
Passing = Iterator[tuple[Ints, Ints, Floats]]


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
        cells = honest.responses.cells.of(rows)
        row, shape = np.repeat(np.arange(len(rows)), self._answers), (len(rows), len(honest.responses.is_error))

        def errors(side: Answers) -> csr_array:
            wrong = side.wrong[cells] & ~side.set_aside[cells]
            return csr_array((-np.log(side.chance[cells[wrong]]), (row[wrong], side.option[cells[wrong]])), shape)

        self._rarities, self._gave = errors(answers[0]), errors(answers[1])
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
        self._sources: dict[int, dict[int, Ints]] = {}
        self._packed: dict[tuple[int, int], Floats] = {}
        self._given = np.bincount(answers[1].option, answers[1].counted, len(responses.is_error))
        answered = np.add.reduceat(self._given, responses.key)
        self.share_in_common = answered @ answered / max(answered.sum() * self._sitters.max(), 1)

    def cost(self) -> float:
        share = len(self.rows) / self._honest.responses.shape[0]
        return float(PRODUCT_COST * 3 * np.diff(self._first_question) @ (share * self._sitters) ** 2 / 2)

    def pairs(self, rows: slice, columns: list[slice]) -> tuple[Ints, Ints]:
        """Those of one row of blocks."""
        size, found = rows.stop - rows.start, []
        weights = {exam: self._layout(exam).weights(size, *cells) for exam, cells in self._copiers(rows)}
        extra_price = self._levels.extra_price[self.rows[rows]] - ROUNDING
        largest = max((self._layout(exam).largest_product(table) for exam, table in weights.items()), default=1)
        steps = HALF_A_FIELD / min(max(len(weights), 1), FEW_EXAMS) / largest
        whole = cache(lambda exam, exams: in_steps(weights[exam], steps, exams))
        for others in columns:
            sources, upper = self._block(others), rows == others and self._is_new is np.less
            if not (exams := [exam for exam in weights if exam in sources]):
                continue
            if len(exams) <= FEW_EXAMS and steps > FINE_ENOUGH:
                left, right = [whole(exam, len(exams)) for exam in exams], [self._pack(others, exam) for exam in exams]
                passing = in_best_exams(left, right, steps, self._levels.best_exams + extra_price, upper)
            else:
                left, right = [weights[exam] for exam in exams], [sources[exam].astype(np.float32) for exam in exams]
                # The bound holds only for positive evidence.
                levels = np.where(self._levels.evidence > 0, self._levels.evidence + extra_price, -np.inf)
                passing = over_all_exams(left, right, self._honest.responses.exams, levels, upper)
            for a, b, bound in passing:
                a, b = a + rows.start, b + others.start
                new = self._is_new(a, b) & (b < others.stop)
                found.append(_capped(a[new], b[new], bound[new], ROWS_IN_CACHE + others.stop - others.start))
        if not found:
            return self.rows[:0], self.rows[:0]
        a, b, bound = map(np.concatenate, zip(*found, strict=True))
        a, b, _ = _capped(a, b, bound, columns[-1].stop - columns[0].start)
        return self.rows[a], self.rows[b]

    def _by_exam(self, block: slice, side: Answers) -> Iterator[tuple[int, Ints, Ints, Ints]]:
        """For each exam, a block's cells with their rows in the block and their questions in the exam."""
        responses, rows = self._honest.responses, self.rows[block]
        cells, row = responses.cells.of(rows), np.repeat(np.arange(len(rows)), responses.answers[rows])
        counted = side.counted[cells] & side.sources[rows][row]
        cells, row = cells[counted], row[counted]
        exam = responses.exam[cells]
        order = np.argsort(exam, kind="stable")
        for number, own in enumerate(np.split(order, np.bincount(exam).cumsum()[:-1])):
            if len(own):
                yield number, cells[own], row[own], responses.column[cells[own]] - self._first_question[number]

    def _copiers(self, block: slice) -> Iterator[tuple[int, tuple[Ints, Ints, Ints, Bools, Floats]]]:
        side = self._answers[0]
        for exam, cells, row, question in self._by_exam(block, side):
            chance = np.where(side.set_aside[cells], np.float32(1), side.chance[cells])
            yield exam, (row, question, side.option[cells], side.wrong[cells], chance)

    def _block(self, block: slice) -> dict[int, Ints]:
        if block.start not in self._sources:
            side = self._answers[1]
            self._sources[block.start] = {
                exam: self._layout(exam).sources(block.stop - block.start, row, question, side.option[cells])
                for exam, cells, row, question in self._by_exam(block, side)
            }
        return self._sources[block.start]

    def _pack(self, block: slice, exam: int) -> Floats:
        if (block.start, exam) not in self._packed:
            self._packed[block.start, exam] = packed(self._block(block)[exam])
        return self._packed[block.start, exam]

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

    def weights(self, size: int, row: Ints, question: Ints, option: Ints, wrong: Bools, chance: Floats) -> Floats:
        """(learners, columns)."""
        loss = max(STRETCH * np.log1p(-RATES[0]), np.log1p(-RATES[1]))
        lowest, highest = np.log(1 + RATES[[0, -1], None] * (1 / chance - 1))
        gain = np.maximum(STRETCH * lowest, highest) - np.float32(loss)
        right_gain, against_right = np.zeros((2, size, len(self._gap_column)), np.float32)
        right_gain[row, question] = gain * ~wrong
        against_right[row, question] = gain * ~wrong + loss
        weights = -right_gain.take(self._question_of, axis=1)
        weights[row[wrong], self._column[option[wrong] - self._first_option]] = gain[wrong]
        weights[:, self._gap_column[self._gappy]] = -against_right[:, self._gappy]
        weights[:, 0], weights[:, 1] = against_right.sum(1), -loss
        return np.asarray(weights)

    def largest_product(self, weights: Floats) -> float:
        """No product of these weights lies further from 0, even if each is rounded up by an eighth."""
        questions = len(self._gap_column)
        return float(np.abs(weights).sum(1).max() + (weights[0, 1] + 1 / 8) * questions + 1)

    def sources(self, size: int, row: Ints, question: Ints, option: Ints) -> Ints:
        """(columns, learners)."""
        sources, gap = np.zeros((len(self._question_of) + 1, size), np.int16), np.ones((len(self._gappy), size), bool)
        sources[self._column[option - self._first_option], row] = 1  # NONE lands in the spare last column.
        gap[question, row] = False
        sources[0] = sat = ~gap.all(0)
        sources[1] = gap[~self._gappy].sum(0) * sat
        sources[self._gap_column[self._gappy]] = gap[self._gappy] & sat
        return sources[:-1]


def _error_columns(shares: Floats) -> Ints:
    """Number one question's wrong answers from 0, given the share of the class that gave each."""
    order = np.argsort(-shares, kind="stable")
    # What merging every answer from the k-th commonest on would add to the chance of a match.
    false_matches = (shares[order][::-1].cumsum() ** 2 - (shares[order][::-1] ** 2).cumsum())[::-1]
    own = min(int((false_matches > FALSE_MATCHES).sum()), MOST_COLUMNS // 2)
    pooled = min(max(int(np.ceil(false_matches[own : own + 1].sum() / FALSE_MATCHES)), 1), MOST_COLUMNS // 2)
    rank = np.argsort(order)
    return np.where(rank < own, rank, own + (rank - own) % pooled)


def packed(sources: Ints) -> Floats:
    """Three sources in each number, and a last row of ones. BLAS is fastest with this order and multiples of 8."""
    padded = np.pad(sources, [(0, 0), (0, -sources.shape[1] % (8 * len(FIELDS)))])
    fields = padded.reshape(len(sources), -1, len(FIELDS)) @ FIELDS
    return np.asfortranarray(np.pad(fields, [(0, 1), (0, 0)], constant_values=1))


def in_steps(weights: Floats, steps: float, exams: int) -> Floats:
    """The weights as whole numbers: multiplied by `steps`, and rounded up.

    A field cannot be negative, so a last column adds a constant to every field of a product. It is small enough that
    the products of so many `exams` can be added up within 16 bits.
    """
    constant = 2.0**52 + HALF_A_FIELD // exams * FIELDS.sum()
    return np.pad(np.ceil(weights.astype(float) * steps), [(0, 0), (0, 1)], constant_values=constant)


def in_best_exams(weights: list[Floats], sources: list[Floats], steps: float, levels: Floats, upper: bool) -> Passing:
    """The sum over the exams in which the bound is positive.

    `sources` are `packed`, and `weights` are `in_steps`. No exam's product may lie further from 0 than HALF_A_FIELD
    over the number of exams. `levels` is by copier. With `upper`, what lies below the diagonal may be skipped.
    """
    zero = HALF_A_FIELD // len(weights)
    least = (zero * len(weights) + np.floor(levels * steps)).clip(0, 2**16 - 1).astype(np.uint16)
    # Against an array, unlike a number, `maximum` is vectorised.
    zeros = np.full(ROWS_IN_CACHE * sources[0].shape[1] * 4, zero, np.uint16)
    for top in range(0, len(levels), ROWS_IN_CACHE):
        part, skipped = slice(top, top + ROWS_IN_CACHE), top // len(FIELDS) if upper else 0
        total = None
        for left, right in zip(weights, sources, strict=True):
            fields = (left[part] @ right[:, skipped:]).view("<u2")
            np.maximum(fields, zeros[: fields.size].reshape(fields.shape), out=fields)
            total = fields if total is None else np.add(total, fields, out=total)
        assert total is not None
        total.view("<u8")[:] &= np.uint64(2**48 - 1)  # The fourth field holds the float's exponent.
        passing = _above(total, least[part])
        a, field = np.divmod(passing, total.shape[1])
        bound = (total.ravel()[passing].astype(float) - zero * len(weights)) / steps
        yield a + top, (field // 4 + skipped) * len(FIELDS) + field % 4, bound


def over_all_exams(weights: list[Floats], sources: list[Floats], exams: int, levels: Floats, upper: bool) -> Passing:
    """As `over_exams` mixes a course's `exams`. Among many, some look good by luck, and this pays for picking them."""
    share = exam_share(exams)
    odds = np.float32(share / (1 - share))
    prior = np.float32((1 - EVERY_EXAM) * (1 - share) ** len(weights) / (1 - (1 - share) ** exams))
    least = np.exp(levels).astype(np.float32)
    for top in range(0, len(levels), ROWS_IN_CACHE):
        part, skipped = slice(top, top + ROWS_IN_CACHE), top if upper else 0
        every, some = np.zeros((2, len(least[part]), sources[0].shape[1] - skipped), np.float32)
        some += prior
        # Overflow gives infinity, which passes.
        with np.errstate(over="ignore", under="ignore"):
            for left, right in zip(weights, sources, strict=True):
                product = left[part] @ right[:, skipped:]
                every += product
                np.exp(product, out=product)
                product *= odds
                product += 1
                some *= product
            some += np.float32(EVERY_EXAM) * np.exp(every.clip(-50))
        passing = _above(some, least[part])
        a, b = np.divmod(passing, some.shape[1])
        yield a + top, b + skipped, np.maximum(np.log(some.ravel()[passing]).clip(None, 80), every.ravel()[passing])


def _above(table: NDArray[Any], least: NDArray[Any]) -> Ints:
    """Flat positions that exceed their row's level. Comparing with one number is far faster, so it comes first."""
    passing = np.flatnonzero(table > least.min())
    return np.asarray(passing[table.ravel()[passing] > least[passing // table.shape[1]]])
