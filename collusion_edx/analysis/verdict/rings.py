"""The group test: do these learners draw on one answer sheet?

A large ring makes its own errors look popular, which hides it from tests on pairs.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.linalg import qr
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import gammaln

from ..arrays import Bools, Floats, Ints
from ..sheet import GAP
from .evidence import RATES, by_exam, over_exams, over_rates, question_weights
from .model import Model
from .patterns import SECTION
from .responses import RIGHT

# A teacher can get a few things wrong, so a group the size of a section is judged without its strongest few.
FEW_ERRORS = 5
LARGEST_PROPOSAL = 300
# A normalised adjacency matrix has an eigenvalue this close to 1 for each part that few links leave.
SEPARATE = 0.8


def components(a: Ints, b: Ints) -> list[Ints]:
    """The connected parts of the graph with these edges."""
    if not len(a):
        return []
    nodes, ends = np.unique(np.concatenate([a, b]), return_inverse=True)
    graph = coo_array((np.ones(len(a)), tuple(ends.reshape(2, -1))), shape=(len(nodes), len(nodes)))
    labels = connected_components(graph, directed=False)[1]
    return np.split(nodes[np.argsort(labels, kind="stable")], np.bincount(labels).cumsum()[:-1])


def proposals(a: Ints, b: Ints, weight: Floats) -> Iterator[Ints]:
    """Spectral clusters of three or more in the graph of leads, labelled by pivoted QR."""
    degree = np.bincount(np.concatenate([a, b]), np.tile(weight, 2))
    for part in components(a, b):
        if len(part) < 3:
            continue
        core = np.sort(part[np.argsort(-degree[part], kind="stable")[:LARGEST_PROPOSAL]])
        inside = np.isin(a, core) & np.isin(b, core)
        graph = np.zeros((len(core), len(core)))
        graph[np.searchsorted(core, a[inside]), np.searchsorted(core, b[inside])] = weight[inside]
        graph += graph.T
        scale = graph.sum(1).clip(1e-9) ** -0.5
        values, vectors = np.linalg.eigh(scale[:, None] * graph * scale)
        embedding = vectors[:, -max(1, (values > SEPARATE).sum()) :]
        pivots = qr(embedding.T, mode="r", pivoting=True)[1][: embedding.shape[1]]
        left, _, right = np.linalg.svd(embedding[pivots].T)
        labels = np.abs(embedding @ left @ right).argmax(1)
        yield from (core[labels == label] for label in np.flatnonzero(np.bincount(labels) >= 3))


class Ring:
    """An unseen sheet is drawn like a classmate's, and each member takes its answers at one of the rates."""

    def __init__(self, model: Model, exam_of: Ints, members: Ints, ignored: Bools | None = None) -> None:
        self.members, self._model, self._exam_of = members, model, exam_of
        self._ignored = np.zeros(len(exam_of), bool) if ignored is None else ignored
        self._starts = model.starts
        self._question_of = np.repeat(np.arange(len(exam_of)), np.diff(self._starts))
        answer, chance = self._rows(members)
        self._slot, self._answered = self._starts[:-1] + answer.clip(0), answer != GAP
        # What a member adds to the log odds of the sheet's holding their answer, by rate.
        rates = RATES[:, None, None]
        self._vote = np.log1p(rates / (1 - rates) / chance) * self._answered
        votes = [np.bincount(self._slot.ravel(), vote.ravel(), self._starts[-1]) for vote in self._vote]
        odds = np.log(model.class_chance) + votes
        peak = np.maximum.reduceat(odds, self._starts[:-1], axis=1)
        mass = np.log(np.add.reduceat(np.exp(odds - peak[:, self._question_of]), self._starts[:-1], axis=1)) + peak
        # The sheet is inferred at the lowest rate, which trusts any one member least.
        self._sheet = np.exp(odds[0] - mass[0, self._question_of])
        self._by_question = mass + np.log1p(-RATES)[:, None] * self._answered.sum(0)

    def evidence(self) -> float:
        """The log likelihood ratio of the whole group, less the price of having picked it among all of its size."""
        weights = self._by_question
        if len(self.members) >= SECTION:
            weights = weights.copy()
            np.put_along_axis(weights, np.argsort(-weights)[:, :FEW_ERRORS], 0, 1)
        learners, size = len(self._model.answer), len(self.members)
        groups = gammaln(learners + 1) - gammaln(size + 1) - gammaln(learners - size + 1)
        # Sizes from 3 up get 2 / (size * (size - 1)) of the budget each, which sums to 1.
        return float(over_rates(over_exams(by_exam(weights, self._exam_of))) - groups - np.log(size * (size - 1) / 2))

    def own_evidence(self) -> Floats:
        """Each member against the sheet that the other members imply."""
        held = self._sheet[self._slot]
        without = held * np.exp(-self._vote[0])
        return self._against(without / (without + (1 - held).clip(0)), self.members)

    def evidence_against(self, outsiders: Ints) -> Floats:
        return self._against(self._sheet[self._starts[:-1] + self._model.answer[outsiders].clip(0)], outsiders)

    def errors(self) -> Ints:
        """For each question, the wrong answer that the sheet probably holds and two members gave, or RIGHT."""
        given = np.bincount(self._slot[self._answered], minlength=self._starts[-1])
        slots = np.flatnonzero((self._sheet > 0.5) & (given >= 2))
        errors = np.full(len(self._exam_of), RIGHT)
        errors[self._question_of[slots]] = slots - self._starts[self._question_of[slots]]
        return errors

    def _rows(self, learners: Ints) -> tuple[Ints, Floats]:
        return self._model.answer[learners], np.where(self._ignored, np.float32(1), self._model.chance[learners])

    def _against(self, on_sheet: Floats, learners: Ints) -> Floats:
        answer, chance = self._rows(learners)
        others = self._answered.sum(0) - np.isin(learners, self.members)[:, None]
        weights = question_weights(on_sheet.astype(np.float32), (answer != GAP) & (others > 0), chance)
        return over_rates(over_exams(by_exam(weights, self._exam_of)))
