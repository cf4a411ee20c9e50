"""The second test of a pair: the traces in one learner's answers lead to the other too often for luck.

All likelihood ratios are logarithms. Pairs are ordered here: the first typed the answers, and they lead to the second.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints, positions_between
from collusion_edx.analysis.course.typed import NONE
from collusion_edx.analysis.findings import BUDGETS, CaseKind
from collusion_edx.analysis.groups import Teams
from collusion_edx.analysis.inputs import NO_VARIANT
from collusion_edx.analysis.settings import Settings

from .evidence import Trace
from .pace import random_pairs
from .responses import over_exams
from .score import LONE_PAIRS, USUAL_CLASS, at_each_rate, over_rates
from .traces import KINDS, OTHER_FIGURES, Traces

# Chosen on trials.
SHARE = 0.2  # Of this detector's false-alarm rate, in a course that has traces at all.
ABSENT = 0.1  # The prior chance that one kind of trace does not show between two who copy.
LEAST_TRACES = 3
# Figures point to one learner only if the traces fit them a hundred times better than they fit any third one.
SINGLED_OUT = np.log(100)
# Numbers that more classmates than this also typed, half of them or more, come from outside: a worked example, say.
MOST_COMPANY = 2
PLANTED = 200

# These bound the work in a large class with small keys. They can lose a link, and never add one.
MOST_PARTNERS, MOST_LEADS, LEADS_AT_ONCE = 5, 50_000_000, 1_000_000


class Followed(NamedTuple):
    """Some pairs' traces on the questions that both answered."""

    pair: Ints
    exam: Ints
    kind: Ints
    met: Ints  # Whether it leads to the second learner, as 0 or 1.
    chances: Floats  # (2, traces): of that, by luck and if the two share a habit.


class TracedPair(NamedTuple):
    score: float
    traces: dict[int, Trace]  # By column. `Trace.typed_by` is a row.
    weights: dict[int, float]
    next_best_fit: int | None  # As in `Link`.


class Tracer:
    """N = 1 / (P / against luck + K / against a habit), for P ordered pairs of whom K share a habit.

    Each ratio is a product of factors 1 - r + r * met / chance, which average 1 for an honest pair.
    """

    def __init__(self, traces: Traces, judged: Ints, teams: Teams, settings: Settings) -> None:
        self._traces, self._judged, self._teams, self._seed = traces, judged, teams, settings.seed
        self._bar = -float(np.log(settings.false_alarm_rate))
        rivals = len(judged) * (len(judged) - 1), LONE_PAIRS * max(len(judged) / USUAL_CLASS, 1)
        self._prices = np.log(np.array(rivals) / SHARE / BUDGETS[CaseKind.SHARED_ANSWERS])
        self._ways: dict[tuple[int, int], TracedPair] = {}

    def links(self) -> tuple[Ints, Floats]:
        """(2, links) rows and their scores. A pair may come up both ways round."""
        pairs = np.hstack([np.empty((2, 0), np.intp), *self._candidates()])
        pairs = pairs[:, np.isin(pairs[1], self._judged) & ~self._teams.together(*pairs)]
        pairs = pairs[:, self._scores(self._follow(*pairs)[0], pairs.shape[1]) > self._bar]
        self._ways = {(a, b): self._one_way(a, b) for a, b in pairs.T.tolist()}
        scores = np.array([way.score for way in self._ways.values()])
        return pairs[:, scores > self._bar], scores[scores > self._bar]

    def weigh(self, a: int, b: int) -> TracedPair | None:
        """None unless the two are linked. Traces count only in a direction that passes by itself."""
        if not np.isin([a, b], self._judged).all() or self._teams.together(np.array([a]), np.array([b]))[0]:
            return None
        ways = [self._ways.get(pair) or self._one_way(*pair) for pair in sorted([(a, b), (b, a)])]
        ways.sort(key=lambda way: way.score)
        if not (ways := [way for way in ways if way.score > self._bar]):
            return None
        weaker, stronger = ways[0], ways[-1]
        # Where each typed the other's answer to one question, the page has room for one of the two.
        traces = weaker.traces | stronger.traces
        weights = weaker.weights | stronger.weights | {at: way.weights[at] for way in ways for at in way.traces}
        fits = [way.next_best_fit for way in ways if way.next_best_fit is not None]
        return TracedPair(stronger.score, traces, weights, max(fits, default=None))

    def reach(self) -> tuple[float, float]:
        """The share found of random learners who type all, or 60%, of a classmate's answers as they stand."""
        traces, rng = self._traces, np.random.default_rng(self._seed)
        source, copier = random_pairs(self._judged, PLANTED, rng)
        # The source's right answers become traces by their figures. Their other traces are passed on as they are.
        pair, at = positions_between(*np.searchsorted(traces.row, [source, source + 1]))
        answer, deal = traces.answer[at], pair * len(traces.deal) + traces.deal[traces.column[at]]
        right = np.flatnonzero(traces.typed.right[answer] & (traces.typed.seed[answer] != NO_VARIANT))
        right = right[np.unique(deal[right], return_index=True)[1]]
        pair, at, chance = pair[right], at[right], traces.share_dealt(at[right])
        exam, other_figures = traces.matrix.exam_of[traces.column[at]], rng.random(len(at)) > chance
        figures = Followed(pair, exam, np.full(len(at), OTHER_FIGURES), other_figures * 1, np.array([chance, chance]))
        theirs, own = (self._follow(*rows)[0] for rows in ((source, copier), (copier, source)))

        def found(rate: float) -> float:
            parts = [
                _only(figures, other_figures & (rng.random(len(at)) < rate)),
                _only(
                    theirs._replace(met=np.ones_like(theirs.met)),
                    (theirs.kind != OTHER_FIGURES) & (rng.random(len(theirs.met)) < rate),
                ),
                _only(own._replace(met=np.zeros_like(own.met)), rng.random(len(own.met)) > rate),
            ]
            planted = Followed(*(np.concatenate(values, axis=-1) for values in zip(*parts, strict=True)))
            return float((self._scores(planted, PLANTED) > self._bar).mean())

        return found(1), found(0.6)

    def _candidates(self) -> Iterator[Ints]:
        """The pairs whose traces, if nothing spoke against them, could pass. Learners with the most traces go first."""
        traces, traced, level = self._traces, self._traces.traced, self._bar + self._prices[0]
        row, gain = traces.row[traced.attempt], -np.log(traced.chance) * (traced.holders > 0)
        most, leads = (np.bincount(row, one, len(traces.starts) - 1) for one in (gain, traced.holders))
        rows = self._judged[most[self._judged] > level]
        rows = rows[np.argsort(-most[rows], kind="stable")]
        work = leads[rows].cumsum()
        for some in np.split(
            rows[work <= MOST_LEADS], np.flatnonzero(np.diff(work[work <= MOST_LEADS] // LEADS_AT_ONCE)) + 1
        ):
            owner, at = positions_between(traces.starts[some], traces.starts[some + 1])
            owner, at = owner[gain[at] > 0], at[gain[at] > 0]
            bound = csr_array((gain[at], (owner, np.arange(len(at)))), (len(some), len(at))) @ traces.leads(at)
            passing = np.flatnonzero(bound.data > level)
            a, b = some[np.searchsorted(bound.indptr, passing, "right") - 1], bound.indices[passing]
            order = np.lexsort((b, -bound.data[passing], a))
            a, b = np.array([a, b])[:, order[a[order] != b[order]]]
            yield np.array([a, b])[:, np.arange(len(a)) - np.searchsorted(a, a) < MOST_PARTNERS]

    def _follow(self, a: Ints, b: Ints) -> tuple[Followed, Ints, Ints]:
        """Also each trace's position in `Traces.traced`, and the attempt to which it leads."""
        traces = self._traces
        pair, at = positions_between(traces.starts[a], traces.starts[a + 1])
        reached, *chances = traces.follow(at, b[pair])
        exam = traces.matrix.exam_of[traces.column[traces.traced.attempt[at]]]
        seen = ~np.isnan(chances[0])
        followed = Followed(pair, exam, traces.traced.kind[at], (reached != NONE) * 1, np.array(chances))
        return _only(followed, seen), at[seen], reached[seen]

    def _scores(self, followed: Followed, pairs: int) -> Floats:
        """Each kind of trace has a rate of its own, and may as well not show at all."""
        shape = pairs, len(KINDS), len(self._traces.matrix.exams)
        place = np.ravel_multi_index((followed.pair, followed.kind, followed.exam), shape)
        steps = at_each_rate(followed.met / followed.chances - 1)
        sums = [[np.bincount(place, one, np.prod(shape)).reshape(shape) for one in rate] for rate in steps]
        ratios = np.logaddexp(np.log(ABSENT), np.log1p(-ABSENT) + over_rates(over_exams(np.array(sums, float)))).sum(-1)
        score = -np.logaddexp(*(self._prices[:, None] - ratios))
        return np.where(np.bincount(followed.pair, followed.met, pairs) >= LEAST_TRACES, score, -np.inf)

    def _one_way(self, a: int, b: int) -> TracedPair:
        """Without the kinds of trace that do not show, and those that lead to others as well."""
        followed, at, reached = self._follow(np.array([a]), np.array([b]))
        if followed.met.sum() < LEAST_TRACES:
            return TracedPair(-np.inf, {}, {}, None)
        steps = at_each_rate(followed.met / followed.chances[0] - 1)
        gains = -np.log(followed.chances[0]) * followed.met
        singled_out = gains.sum() - self._shared(at, gains, [a, b]).max() > SINGLED_OUT
        weights = np.zeros(len(at))
        for kind in np.unique(followed.kind).tolist():
            own = followed.kind == kind
            best = steps[steps[:, own].sum(1).argmax(), own]
            if kind == OTHER_FIGURES:  # These say who took from whom, which one lucky fit must not.
                shows = singled_out and best.sum() > SINGLED_OUT
            else:
                company = self._shared(at[own], gains[own], [a, b]) > gains[own].sum() / 2
                shows = best.sum() > 0 and company.sum() <= MOST_COMPANY
            weights[own], followed.met[own] = best * shows, followed.met[own] * shows
        shown = followed.met > 0
        columns = self._traces.column[self._traces.traced.attempt[at]]
        found = {int(columns[one]): self._trace(a, at[one], reached[one]) for one in np.flatnonzero(shown)[::-1]}
        by_column = {int(columns[one]): float(weights[one]) for one in np.argsort(weights, kind="stable")}
        fitting = at[shown & (followed.kind == OTHER_FIGURES)]
        next_best = int(self._shared(fitting, np.ones(len(fitting)), [a, b]).max()) if len(fitting) else None
        return TracedPair(float(self._scores(followed, 1)[0]), found, by_column, next_best)

    def _shared(self, traces: Ints, weights: Floats, pair: list[int]) -> Floats:
        """(learners,): the weight of the traces that lead to each of the others too."""
        shared = self._traces.shared_by(traces[weights > 0], weights[weights > 0])
        shared[pair] = 0
        return shared

    def _trace(self, row: int, trace: int, reached: int) -> Trace:
        traces, typed = self._traces, self._traces.typed
        attempt, kind, _, holders = (int(values[trace]) for values in traces.traced)
        own, other = traces.answer[attempt], traces.answer[reached]
        return Trace(
            key=traces.matrix.questions[traces.column[attempt]].key,
            kind=KINDS[kind],
            typed_by=row,
            text=typed.text(own),
            own_key=typed.key_text(own),
            others_key=typed.key_text(other),
            retried=bool(traces.retried[attempt] or (kind != OTHER_FIGURES and traces.retried[reached])),
            classmates=holders - 1,
            answered=int(traces.classmates[traces.column[attempt]]) - 1,
        )


def _only(followed: Followed, kept: Bools) -> Followed:
    return Followed._make(values[..., kept] for values in followed)
