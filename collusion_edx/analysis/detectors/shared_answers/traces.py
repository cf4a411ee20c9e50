"""The second test of a pair: one learner's answers can be traced to the other too often for luck.

A *trace* is an answer that leads to particular classmates: it fits their figures, or they typed the same rare number.
Shared errors miss these. A number taken from a classmate with other figures is wrong for the one and right for the
other, and copied digits are right for both.

`Traces` finds them, and `Tracer` scores pairs by them. All likelihood ratios are logarithms. Pairs are ordered here:
the first typed the answers, and they lead to the second.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from collusion_edx.analysis.arrays import (
    Bools,
    Floats,
    Ints,
    evenly_spaced,
    first_of_each,
    positions_between,
    slices_of,
)
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.course.typed import NONE, Typed
from collusion_edx.analysis.findings import BUDGETS, CaseKind
from collusion_edx.analysis.groups import Components, Teams
from collusion_edx.analysis.inputs import NO_VARIANT
from collusion_edx.analysis.settings import Settings

from .evidence import RARE, Trace, TraceKind
from .model import LEAST_CHANCE
from .pace import random_pairs
from .responses import over_exams
from .score import CAUSE_RATES, LONE_PAIRS, USUAL_CLASS, at_each_rate, over_rates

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

# So were these, which score a pair.
TRACES_SHARE = 0.2  # Of this detector's false-alarm rate, in a course that has traces at all.
ABSENT = 0.1  # The prior chance that one kind of trace does not show between two who copy.
LEAST_TRACES = 3
# Figures point to one learner only if the traces fit them a hundred times better than they fit any third one.
SINGLED_OUT = np.log(100)
# Numbers that more classmates than this also typed, half of them or more, come from outside: a worked example, say.
MOST_COMPANY = 2
PLANTED = 200

# These bound the work in a large class with small keys. They can lose a link, and never add one.
MOST_PARTNERS, MOST_LEADS, LEADS_AT_ONCE = 5, 50_000_000, 1_000_000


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
        self._dealt = _table_of_ones(typed.variant[self.answer], self.row, shape)
        self._gave = _table_of_ones(self._alike[self.answer], self.row, (len(example), shape[1]))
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
            _table_of_ones(np.flatnonzero(own), alike[own], (len(traces), self._gave.shape[0]))
            for own in (fitting, ~fitting)
        )
        return csr_array(by_figures @ self._fits @ self._dealt + by_answer @ self._gave)

    def shared_by(self, traces: Ints, weights: Floats) -> Floats:
        """(learners,): the sum of the weights of those traces that may lead to each."""
        alike, kinds = self._alike[self.answer[self.traced.attempt[traces]]], self.traced.kind[traces]
        holders = list(map(self._holders, alike.tolist(), (kinds == OTHER_FIGURES).tolist()))
        rows, sizes = np.concatenate([np.empty(0, np.intp), *holders]), np.fromiter(map(len, holders), np.intp)
        return np.asarray(np.bincount(rows, weights.repeat(sizes), len(self.matrix.learners)), float)

    def _holders(self, alike: int, by_figures: bool) -> Ints:
        if not by_figures:
            return _row(self._gave, alike)
        dealt = [_row(self._dealt, variant) for variant in _row(self._fits, alike).tolist()]
        return dealt[0] if len(dealt) == 1 else np.unique(np.concatenate(dealt))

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
        led_to = np.full(len(traces), NONE)
        led_to[trace[leads]] = at[leads]

        # On the same figures a wrong number is a shared error, and one that fits theirs is counted as that.
        counted = np.bincount(trace, fits | (typed.variant[mine] == typed.variant[theirs]), len(traces)) > 0
        unseen = (ends == starts) | (counted & (kind == SAME_NUMBER))
        # Each further attempt of theirs, perhaps on new figures, is a further chance.
        chance = np.where(unseen, np.nan, chance * (ends - starts))
        exam = self.matrix.exam_of[column]
        habit = np.maximum(self._own_digits[self.row[attempt], exam], self._own_digits[others, exam])
        usual = np.choose(kind, [0, CAUSE_RATES[-1], habit])
        return np.where(unseen, NONE, led_to), chance.clip(max=1), np.maximum(chance, usual).clip(max=1)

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
        return np.asarray(attempts[first_of_each(self.row[attempts], unit)])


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
    return _table_of_ones(answer, typed.variant[right[order[at]]], (len(answers), variants))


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


def _table_of_ones(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_array:
    table = coo_array(
        (np.ones(len(rows), np.float32), (rows.astype(np.int32), columns.astype(np.int32))), shape
    ).tocsr()
    table.data[:] = 1
    return table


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

    def __init__(self, matrix: AnswerMatrix, typed: Typed, judged: Ints, teams: Teams, settings: Settings) -> None:
        """It searches all pairs on creation, which a spare thread can do."""
        self._traces, self._judged, self._teams, self._seed = Traces(matrix, typed), judged, teams, settings.seed
        self._bar = -float(np.log(settings.false_alarm_rate))
        rivals = len(judged) * (len(judged) - 1), LONE_PAIRS * max(len(judged) / USUAL_CLASS, 1)
        self._prices = np.log(np.array(rivals) / TRACES_SHARE / BUDGETS[CaseKind.SHARED_ANSWERS])
        self._ways: dict[tuple[int, int], TracedPair] = {}
        pairs = np.hstack([np.empty((2, 0), np.intp), *self._candidates()])
        pairs = pairs[:, np.isin(pairs[1], judged) & ~teams.together(*pairs)]
        self._passing = pairs[:, self._scores(self._follow(*pairs)[0], pairs.shape[1]) > self._bar]

    def links(self) -> tuple[Ints, Floats]:
        """(2, links) rows and their scores. A pair may come up both ways round."""
        pairs = self._passing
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
        rows = rows[leads[rows].cumsum() <= MOST_LEADS]
        for some in (rows[part] for part in slices_of(leads[rows], LEADS_AT_ONCE)):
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
        led_to, *chances = traces.follow(at, b[pair])
        exam = traces.matrix.exam_of[traces.column[traces.traced.attempt[at]]]
        seen = ~np.isnan(chances[0])
        followed = Followed(pair, exam, traces.traced.kind[at], (led_to != NONE) * 1, np.array(chances))
        return _only(followed, seen), at[seen], led_to[seen]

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
        followed, at, led_to = self._follow(np.array([a]), np.array([b]))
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
        found = {int(columns[one]): self._trace(a, at[one], led_to[one]) for one in np.flatnonzero(shown)[::-1]}
        by_column = {int(columns[one]): float(weights[one]) for one in np.argsort(weights, kind="stable")}
        fitting = at[shown & (followed.kind == OTHER_FIGURES)]
        next_best = int(self._shared(fitting, np.ones(len(fitting)), [a, b]).max()) if len(fitting) else None
        return TracedPair(float(self._scores(followed, 1)[0]), found, by_column, next_best)

    def _shared(self, traces: Ints, weights: Floats, pair: list[int]) -> Floats:
        """(learners,): the weight of the traces that lead to each of the others too."""
        shared = self._traces.shared_by(traces[weights > 0], weights[weights > 0])
        shared[pair] = 0
        return shared

    def _trace(self, row: int, trace: int, led_to: int) -> Trace:
        traces, typed = self._traces, self._traces.typed
        attempt, kind, _, holders = (int(values[trace]) for values in traces.traced)
        own, other = traces.answer[attempt], traces.answer[led_to]
        return Trace(
            key=traces.matrix.questions[traces.column[attempt]].key,
            kind=KINDS[kind],
            typed_by=row,
            text=typed.text(own),
            own_key=typed.key_text(own),
            others_key=typed.key_text(other),
            retried=bool(traces.retried[attempt] or (kind != OTHER_FIGURES and traces.retried[led_to])),
            classmates=holders - 1,
            answered=int(traces.classmates[traces.column[attempt]]) - 1,
        )


def _only(followed: Followed, kept: Bools) -> Followed:
    return Followed._make(values[..., kept] for values in followed)
