"""Cheap upper bounds over all pairs, which let through every pair that could pass the test of pairs.py."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.published.distances import spread

from .honest import Answers, Honest
from .one_hot import OneHot
from .products import HALF_A_LANE, ROWS_IN_CACHE, in_best_exams, in_steps, over_all_exams, packed

# Bounds the work for a leaked answer sheet, whose thousands of holders all match each other.
MOST_PARTNERS = 40
ROUNDING = 0.01
FEW_EXAMS = 6
FINE_ENOUGH = 8  # Steps to the unit of evidence, below which rounding up would let too many pairs through.

# Rough costs in nanoseconds, which only choose between two screens that give the same links.
PRODUCT_COST, SPARSE_COST, LOOK_UP_COST = 0.03, 10, 15
PROBES = 32


@dataclass(frozen=True)
class Levels:
    """What a pair must exceed."""

    best_exams: float  # The evidence at the best rate, in the best exams.
    evidence: float  # The evidence mixed over rates and exams.
    rarity: float  # That of the shared errors.
    surcharge: Floats  # (learners,): added to the first two, by copier.


def choose_screen(honest: Honest, answers: tuple[Answers, Answers], rows: Ints, levels: Levels) -> Screen:
    """The cheaper screen for these rows, with `answers` for a pair's copier and source.

    Where the two are the same, a pair comes up once, and otherwise once each way round.
    """
    by_products = ProductScreen(honest, answers, rows, levels)
    # Where most pairs share most questions, nearly all share some rare errors.
    if by_products.share_in_common > 0.5:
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
            return csr_array((-np.log(side.chance[cells[wrong]]), (row[wrong], side.slot[cells[wrong]])), shape)

        self._rarities, self._gave = errors(answers[0]), errors(answers[1])
        self._gave.data[:] = 1
        self._is_new = np.less if answers[0] is answers[1] else np.not_equal

    def cost(self) -> float:
        probes = spread(len(self.rows), PROBES)
        rarities = self._rarities[probes]
        passing = ((rarities @ self._gave.T) > self._level).sum(1) - 1
        work = SPARSE_COST * self._gave.sum(0)[rarities.indices].sum() + LOOK_UP_COST * passing @ self._answers[probes]
        return float(work * len(self.rows) / max(2 * len(probes), 1))

    def pairs(self, rows: slice, columns: list[slice]) -> tuple[Ints, Ints]:
        """Those of one stripe of blocks."""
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
        self._given = np.bincount(answers[1].slot, honest.counted, len(responses.is_error))
        answered = np.add.reduceat(self._given, responses.key)
        self.share_in_common = answered @ answered / max(answered.sum() * self._sitters.max(), 1)

    def cost(self) -> float:
        share = len(self.rows) / self._honest.responses.shape[0]
        return float(PRODUCT_COST * 3 * np.diff(self._first_question) @ (share * self._sitters) ** 2 / 2)

    def pairs(self, rows: slice, columns: list[slice]) -> tuple[Ints, Ints]:
        """Those of one stripe of blocks."""
        size, found = rows.stop - rows.start, []
        weights = {exam: self._layout(exam).weights(size, *tile) for exam, tile in self._copiers(rows)}
        surcharge = self._levels.surcharge[self.rows[rows]] - ROUNDING
        reach = max((self._layout(exam).reach(table) for exam, table in weights.items()), default=1)
        steps = HALF_A_LANE / min(max(len(weights), 1), FEW_EXAMS) / reach
        whole = cache(lambda exam, exams: in_steps(weights[exam], steps, exams))
        for others in columns:
            sources, upper = self._block(others), rows == others and self._is_new is np.less
            if not (exams := [exam for exam in weights if exam in sources]):
                continue
            if len(exams) <= FEW_EXAMS and steps > FINE_ENOUGH:
                left, right = [whole(exam, len(exams)) for exam in exams], [self._pack(others, exam) for exam in exams]
                passing = in_best_exams(left, right, steps, self._levels.best_exams + surcharge, upper)
            else:
                left, right = [weights[exam] for exam in exams], [sources[exam].astype(np.float32) for exam in exams]
                # The bound holds only for positive evidence.
                levels = np.where(self._levels.evidence > 0, self._levels.evidence + surcharge, -np.inf)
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

    def _tiles(self, block: slice, side: Answers) -> Iterator[tuple[int, Ints, Ints, Ints]]:
        """For each exam, a block's cells with their rows in the block and their questions in the exam."""
        responses, rows = self._honest.responses, self.rows[block]
        cells, row = responses.cells.of(rows), np.repeat(np.arange(len(rows)), responses.answers[rows])
        counted = self._honest.counted[cells] & side.sources[rows][row]
        cells, row = cells[counted], row[counted]
        exam = responses.exam[cells]
        order = np.argsort(exam, kind="stable")
        for number, own in enumerate(np.split(order, np.bincount(exam).cumsum()[:-1])):
            if len(own):
                yield number, cells[own], row[own], responses.column[cells[own]] - self._first_question[number]

    def _copiers(self, block: slice) -> Iterator[tuple[int, tuple[Ints, Ints, Ints, Bools, Floats]]]:
        side = self._answers[0]
        for exam, cells, row, question in self._tiles(block, side):
            chance = np.where(side.set_aside[cells], np.float32(1), side.chance[cells])
            yield exam, (row, question, side.slot[cells], side.wrong[cells], chance)

    def _block(self, block: slice) -> dict[int, Ints]:
        if block.start not in self._sources:
            self._sources[block.start] = {
                exam: self._layout(exam).sources(block.stop - block.start, row, question, self._answers[1].slot[cells])
                for exam, cells, row, question in self._tiles(block, self._answers[1])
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
