"""Finds the pairs of a course that pass every test, gathers them into groups, and weighs any one pair on request."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.groups import Components, Teams
from collusion_edx.analysis.resources import BlockRows
from collusion_edx.analysis.settings import Settings

from .company import Classmates, Company, Surroundings
from .evidence import Likeness
from .model import Honest
from .reach import Planting
from .responses import over_exams
from .score import LEAST_SHARED_ERRORS, MOST_FOCUS, RATES, PairAnswers, Pairing, PairTest, over_rates
from .screen import ROUNDING, Levels, Screen, choose_screen, strongest

# All chosen on trials.
LINKS_EACH = 10  # The strongest links that are kept for each learner.
# In a company this large, a pair's one or two fellow copiers change nothing, so it serves for all of its members.
CROWD = 20
# Below these, a pair who cannot be told from chance lacks common questions rather than errors.
FEW_SHARED, FEW_WRONG = 10, 0.2

# One who has links only to others of a case joins it if the centre's answers make theirs a hundred times likelier.
SAME_SHEET = np.log(100)


class Weighing(NamedTuple):
    """What the statistics say of two rows of the answer matrix. Questions are given by their columns."""

    rows: tuple[int, int]
    likeness: Likeness
    score: float = -np.inf  # The pair's own log N. It has none if it shares too few errors, or is not judged.
    last_of: int | None = None  # The row whose last attempts were compared with the other's first.
    retried: Collection[int] = ()  # Where those last attempts differ from the first.
    weights: Mapping[int, float] = {}  # Log likelihood ratios, for the questions that both answered.
    counted_errors: Collection[int] = ()  # The shared errors that counted.
    kept_pace: Collection[int] = ()  # Exams in which they were unusually close in time, and steadily so.
    closer_pairs: Mapping[int, float] = {}  # By exam: the share of the class's pairs who were as close in time, or NaN.
    company: int = 0  # Classmates who give the pair's shared errors too. Looked for only where chance is ruled out.


class LinkedGroup(NamedTuple):
    """The learners of one case. Every member has a link, and no link joins teammates."""

    rows: Ints  # (members,)
    scores: Floats  # (members,): that of each member's strongest link.
    links: Ints  # (links, 2): rows, strongest first. In a large group, each member's strongest few.


class Linker:
    """Fits the course's honest model on creation. `judged` holds the rows that may be named."""

    def __init__(self, matrix: AnswerMatrix, settings: Settings, judged: Ints) -> None:
        self._judged, self._teams = judged, Teams(matrix.learners, settings.teams)
        self.honest = Honest(matrix)
        planting = Planting(self.honest, judged, settings.seed)
        self.test = PairTest(self.honest, judged, settings, planting.allowance)
        self.reach = planting.reach(self.test.passes_untimed)
        self._responses = self.honest.responses
        self._crowds: list[Company] = []
        self._around: dict[tuple[int | None, ...], tuple[Surroundings, float]] = {}  # With the score that they give.

    def links(self, progress: Callable[[float], None]) -> tuple[Ints, Floats]:
        """(links, 2) rows with their scores, strongest first. In a large group, each learner's strongest few."""
        pairings, pairs = self.test.pairings, self.candidates(progress)
        scores = np.array([self._each(pairs, one, self._overall) for one in pairings])
        kept = strongest(pairs[0], pairs[1], scores.max(0), LINKS_EACH)
        pairs, best, score = pairs[:, kept], scores.argmax(0)[kept], scores.max(0)[kept]

        for link in np.argsort(-score, kind="stable").tolist():
            if score[link] > self.test.bar:
                pairing, pair = pairings[best[link]], pairs[:, link]
                score[link], _, company = self._among_classmates(pair, pairing, self._compared(pairing, pair[:, None]))
                if company and len(company.rows) >= CROWD:
                    self._crowds.append(company)
                    self._explain(company, pairs, best, score)
        order = np.argsort(-score, kind="stable")[: (score > self.test.bar).sum()]
        return pairs.T[order], score[order]

    def candidates(self, progress: Callable[[float], None]) -> Ints:
        """(2, pairs), sorted: those that pass before their classmates are looked at."""
        swept = self.test.pairings[:2]  # The third is the second with each pair turned round.

        def report(number: int, done: float) -> None:
            progress((number + done) / len(swept))

        found = [self._sweep(one, partial(report, number)) for number, one in enumerate(swept)]
        return np.asarray(np.unique(np.sort(np.hstack(found), axis=0), axis=1))

    def alike(self, pairs: Ints) -> Floats:
        """For (2, pairs) rows, the log ratio of copying against working alone, from their first attempts."""
        return self._each(pairs, self.test.pairings[0], lambda _, compared: compared.for_copying.min(0))

    def undetectable(self) -> Bools:
        """(learners,): not even an identical sheet, submitted side by side, would put them into a case."""
        return ~self._could_pass(self.test.pairings[0], self.honest.chance_if_copied, np.log(len(RATES)))

    def weigh(self, a: int, b: int) -> Weighing:
        # The arithmetic runs in the order of the rows, as in `links`, so that a link's score is the same to the bit.
        pair = np.array(sorted((a, b)))
        ways = [(one, self._compared(one, pair[:, None])) for one in self.test.pairings]
        scores = [self.test.scores(*way) for way in ways]
        best = int(np.argmax([one.overall[0] for one in scores]))
        best = best if scores[best].against_chance[0] > self.test.bar else 0
        (pairing, compared), score = ways[best], float(scores[best].overall[0])
        beyond_chance, shown, company = scores[best].against_chance[0] > self.test.bar, compared, None
        if beyond_chance:
            score, shown, company = self._among_classmates(pair, pairing, compared)

        pace = self.test.timing.pace(compared.overlap)
        if a not in self._judged or b not in self._judged:
            likeness, score = Likeness.TOO_FEW_ANSWERS, -np.inf
        elif self._teams.together(pair[:1], pair[1:])[0]:
            likeness, score = Likeness.TEAMMATES, -np.inf
        elif beyond_chance:
            likeness = Likeness.LINKED if score > self.test.bar else Likeness.OUTSIDE_CAUSE
        else:
            likeness = self._within_chance(compared, float(self.test.timing.weight(over_exams(pace.ratios))[0]))

        cells, weights, last_of = compared.overlap.cells, _question_weights(pairing, shown), pairing.last_of
        columns = self._responses.column[cells[0]]
        return Weighing(
            rows=(a, b),
            likeness=likeness,
            score=score,
            last_of=None if last_of is None else int(pair[last_of]),
            retried=() if last_of is None else columns[pairing.answers[last_of].changed[cells[last_of]]].tolist(),
            weights=dict(zip(columns.tolist(), weights.tolist(), strict=True)),
            counted_errors=columns[compared.shared_errors & (weights > 0)].tolist(),
            kept_pace=np.flatnonzero(pace.kept[0]).tolist(),
            closer_pairs=dict(enumerate(pace.nearness[0].tolist())),
            company=len(np.setdiff1d(company.rows, pair)) if company else 0,
        )

    @cached_property
    def _classmates(self) -> Classmates:
        return Classmates(self.honest, self.test, self._judged, self._teams)

    def _compared(self, pairing: Pairing, pairs: Ints) -> PairAnswers:
        return self.test.compared(pairing, self._responses.overlap(pairs[0], pairs[1]))

    def _each(self, pairs: Ints, pairing: Pairing, figure: Callable[[Pairing, PairAnswers], Floats]) -> Floats:
        batches = self._responses.batches(pairs[0], pairs[1])
        return np.concatenate([figure(pairing, self._compared(pairing, pairs[:, part])) for part in batches])

    def _overall(self, pairing: Pairing, compared: PairAnswers) -> Floats:
        return self.test.scores(pairing, compared).overall

    def _among_classmates(
        self, pair: Ints, pairing: Pairing, compared: PairAnswers
    ) -> tuple[float, PairAnswers, Company | None]:
        """One pair's final score, their answers with the chances that gave it, and their own company."""
        if (key := (*pair.tolist(), pairing.last_of)) not in self._around:
            around = self._classmates.around(pair, pairing, compared)
            self._around[key] = around, float(self.test.scores(pairing, compared, around.cause_odds).overall[0])
        (around, score), shown = self._around[key], compared
        for company in filter(None, [around.company, *(one for one in self._crowds if np.isin(pair, one.rows).all())]):
            if (beside := float(self._beside(company, pairing, compared)[0])) < score:
                score, shown = beside, self._classmates.given(company, pairing, compared)
        return score, shown, around.company

    def _beside(self, company: Company, pairing: Pairing, compared: PairAnswers) -> Floats:
        return self.test.score_among(company.pairs, pairing, self._classmates.given(company, pairing, compared))

    def _explain(self, crowd: Company, pairs: Ints, best: Ints, score: Floats) -> None:
        """Lower the scores of all links within the crowd."""
        within = np.isin(pairs, crowd.rows).all(0) & (score > self.test.bar)
        for number, pairing in enumerate(self.test.pairings):
            own = within & (best == number)
            score[own] = np.minimum(score[own], self._each(pairs[:, own], pairing, partial(self._beside, crowd)))

    def _could_pass(self, pairing: Pairing, chance: Floats, cost: float = 0) -> Bools:
        """(learners,): with an identical sheet beside theirs."""
        telling, by_learner = ~self.honest.first.set_aside, self._responses.by_learner
        evidence = by_learner(np.log(RATES[-1] / chance + (1 - RATES[-1])) * telling) - cost + ROUNDING
        errors = by_learner(self.honest.first.wrong & telling)
        return np.asarray((evidence > self.test.level(pairing)) & (errors >= LEAST_SHARED_ERRORS))

    def _sweep(self, pairing: Pairing, progress: Callable[[float], None]) -> Ints:
        first, other = pairing.answers
        able = self._could_pass(pairing, first.chance)
        if other is not first:
            able |= self._responses.by_learner(other.wrong) >= pairing.least_errors
        rows, level = self._judged[able[self._judged]], self.test.level(pairing)
        levels = Levels(level, level - np.log(MOST_FOCUS), self.test.least_rarity(pairing), pairing.extra_price)
        screen = choose_screen(self.honest, pairing.answers, rows, levels)
        block_rows = BlockRows(partial(self._passing, pairing, screen), len(rows), both_ways=other is not first)
        return np.hstack([np.empty((2, 0), np.intp), *block_rows.results(progress)])

    def _passing(self, pairing: Pairing, screen: Screen, rows: slice, columns: list[slice]) -> Ints:
        pairs = np.array(screen.pairs(rows, columns))
        pairs = pairs[:, ~self._teams.together(pairs[0], pairs[1])]
        overlaps = (self._responses.overlap(*pairs[:, part]) for part in self._responses.batches(*pairs))
        pairs = pairs[:, np.concatenate([self.test.margin(pairing, overlap) for overlap in overlaps]) > -ROUNDING]
        score = self._each(pairs, pairing, self._overall)
        pairs, score = pairs[:, score > self.test.bar], score[score > self.test.bar]
        return pairs[:, strongest(pairs[0], pairs[1], score, LINKS_EACH)]

    def _within_chance(self, compared: PairAnswers, weight: float) -> Likeness:
        """Whether anything could have been told: had one taken all of the other's answers, would it have shown?"""
        telling = compared.counted & ~compared.set_aside
        chance = self.honest.chance_if_copied[compared.overlap.cells]
        evidence = (np.log1p(RATES[-1] * (1 / chance - 1)) * telling).sum(1) - np.log(len(RATES))
        errors = (compared.wrong & telling).sum(1)
        if ((evidence > self.test.level(self.test.pairings[0], weight)) & (errors >= LEAST_SHARED_ERRORS)).any():
            return Likeness.CHANCE
        shared = len(compared.same)
        seldom_wrong = shared >= FEW_SHARED and errors.max() < FEW_WRONG * shared
        return Likeness.TOO_FEW_ERRORS if seldom_wrong else Likeness.TOO_FEW_SHARED


def _question_weights(pairing: Pairing, compared: PairAnswers) -> Floats:
    """One pair's, at their likeliest rate and in the direction that counts."""
    weights = compared.copying()
    evidence = over_exams(compared.copying_by_exam)[..., 0]
    side = over_rates(evidence).argmin() if pairing.last_of is None else 1 - pairing.last_of
    return np.asarray(weights[evidence[:, side].argmax(), side], float)


def linked_groups(links: Ints, scores: Floats, alike: Callable[[Ints], Floats]) -> list[LinkedGroup]:
    """`links` is (links, 2), strongest first. `alike` gives the log ratio for copying of (2, pairs) rows.

    Every learner with a link is in a group. One whose only links lead to another sheet's members forms a group with
    them, so a learner can be in two.
    """
    if not len(links):
        return []
    graph = Components(int(links.max()) + 1)
    graph.link(links[:, 0], links[:, 1])
    part = graph.root[links[:, 0]]
    order = np.argsort(part, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(part[order])) + 1)
    groups = [group for own in parts for group in _sheets(links[own], scores[own], alike)]
    return sorted(groups, key=lambda group: -group.scores.max())


def _sheets(links: Ints, scores: Floats, alike: Callable[[Ints], Floats]) -> Iterator[LinkedGroup]:
    rows = np.unique(links)
    ends, placed = np.searchsorted(rows, links), np.zeros(len(rows), bool)
    while not placed.all():
        open_links = ~placed[ends].any(1)
        if not open_links.any():
            open_links = ~placed[ends].all(1)
        centre = np.bincount(ends[open_links].ravel(), np.repeat(scores[open_links], 2)).argmax()
        inside = np.zeros(len(rows), bool)
        inside[ends[open_links & (ends == centre).any(1)]] = True
        tried = inside | placed
        while len(near := np.setdiff1d(ends[inside[ends].any(1)], np.flatnonzero(tried))):
            tried[near] = True
            inside[near] = alike(np.array([np.full(len(near), rows[centre]), rows[near]])) > SAME_SHEET
        own, best = inside[ends].all(1), np.full(len(rows), -np.inf)
        np.maximum.at(best, ends[own].ravel(), np.repeat(scores[own], 2))
        yield LinkedGroup(rows[inside], best[inside], links[own])
        placed |= inside
