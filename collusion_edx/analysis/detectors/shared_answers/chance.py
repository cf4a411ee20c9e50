"""Answers "was it chance?" in counts: the errors that two learners share, beside the number to expect of them.

One learner's errors are taken as given. The other, working alone, repeats each with their own chance of erring there
times that wrong answer's share of the class's. Of the two ways round the higher counts, which favours the pair.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints, evenly_spaced

from .evidence import ClassPairs
from .model import Honest
from .score import PairAnswers, Pairing

MOST_LEARNERS = 300  # Their 44,850 pairs fill any figure.


def expected_errors(pairing: Pairing, compared: PairAnswers) -> float:
    """`compared` holds one pair."""
    popularity = [own.popularity[other] for own, other in zip(pairing.answers, compared.option[::-1], strict=True)]
    return float(-pairing.binding(-(compared.any_wrong * popularity).sum(1)))


class AllPairs:
    """The same two counts for every pair of the class, or of a sample of its learners."""

    def __init__(self, honest: Honest, judged: Ints) -> None:
        self._rows, self._sampled = judged[evenly_spaced(len(judged), MOST_LEARNERS)], len(judged) > MOST_LEARNERS
        responses, first = honest.responses, honest.first
        cells = responses.cells.of(self._rows)
        starts = np.append(0, responses.answers[self._rows].cumsum())
        column, option = responses.column[cells], first.option[cells]

        def table(values: Floats | Bools, places: Ints) -> csr_array:
            table = csr_array((values.astype(float), places.copy(), starts.copy()))
            table.eliminate_zeros()
            return table

        errors, repeating = table(first.wrong[cells], option), table(first.any_wrong[cells], column)
        expected = (table(first.popularity[option], column) @ repeating.T).toarray()
        self._upper = self._rows[:, None] < self._rows
        counts = np.array([np.maximum(expected, expected.T).round(), (errors @ errors.T).toarray()], np.intp)
        self._width = int(counts[1].max()) + 1
        self._cell = counts[0] * self._width + counts[1]
        self._known: dict[tuple[int, int, int], tuple[int, int, int]] = {}  # Thousands of findings share these.

    def without(self, members: list[int]) -> ClassPairs:
        member = np.isin(self._rows, members)
        pairs = np.bincount(self._cell[self._upper & ~member & ~member[:, None]], minlength=1)
        cells = np.transpose([*np.divmod(np.flatnonzero(pairs), self._width), pairs[pairs > 0]])
        return ClassPairs(
            tuple(self._known.setdefault(cell, cell) for cell in map(tuple, cells.tolist())), self._sampled
        )
