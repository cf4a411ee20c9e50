"""Finds the pairs of a course that pass every test, gathers them into groups, and weighs any one pair on request."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints, find_sorted
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.groups import Teams, connected_links
from collusion_edx.analysis.resources import BlockRows
from collusion_edx.analysis.settings import Settings

from .company import Classmates, Company, Surroundings
from .evidence import Likeness, Steps
from .model import Honest
from .pace import Pace
from .reach import Planting
from .responses import Overlap, over_exams
from .score import LEAST_SHARED_ERRORS, MOST_FOCUS, RATES, PairAnswers, Pairing, PairTest, expected_errors, over_rates
from .screen import ROUNDING, Levels, Screen, choose_screen, strongest
from .traces import TracedPair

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
    expected_errors: float | None = None  # How many they would share if they answered independently.
    kept_step: Collection[int] = ()  # The exams in which they did.
    steps: Steps | None = None  # In those exams.
    closer_pairs: Mapping[int, float] = {}  # By exam: the share of the class's pairs who were as close in time, or NaN.
    company: int = 0  # Classmates who give the pair's shared errors too. Looked for only where chance is ruled out.
    traced: TracedPair | None = None  # Only if that links them by itself.
    only_traced: bool = False  # Their shared errors do not.


class Links(NamedTuple):
    """Pairs who passed a bar, strongest first."""

    pairs: Ints  # (links, 2): rows.
    scores: Floats
    pairing: Ints  # Which of `PairTest.pairings` gave the score.

    @classmethod
    def above(cls, bar: float, pairs: Ints, scores: Floats, pairing: Ints) -> Links:
        return cls(pairs.T, scores, pairing).only(np.argsort(-scores, kind="stable")[: (scores > bar).sum()])

    def only(self, at: Ints) -> Links:
        return Links(self.pairs[at], self.scores[at], self.pairing[at])

    def joined(self, pairs: Ints, scores: Floats) -> Links:
        """With further (2, links) pairs. One that comes up twice keeps its higher score."""
        pairs, scores = np.hstack([self.pairs.T, np.sort(pairs, axis=0)]), np.append(self.scores, scores)
        both = Links.above(-np.inf, pairs, scores, np.pad(self.pairing, (0, len(scores) - len(self.pairing))))
        return both.only(np.sort(np.unique(both.pairs, axis=0, return_index=True)[1]))

    def connected(self) -> list[Links]:
        """Split into the parts that have no learner in common, the strongest first."""
        return list(map(self.only, connected_links(self.pairs)))


class LinkedGroup(NamedTuple):
    """The learners of one case. Every member has a link, and no link joins teammates."""

    rows: Ints  # (members,)
    scores: Floats  # (members,): that of each member's strongest link.
    links: Ints  # (links, 2): rows, strongest first. In a large group, each member's strongest few.


class Linker:
    """Fits the course's honest model on creation. `judged` holds the rows that may be named."""

    def __init__(self, matrix: AnswerMatrix, settings: Settings, judged: Ints, share: float = 1) -> None:
        self._judged, self._teams = judged, Teams(matrix.learners, settings.teams)
        self.honest = Honest(matrix)
        planting = Planting(self.honest, judged, settings.seed)
        self.test = PairTest(self.honest, judged, settings, planting.allowance, share)
        self.planting = planting
        self._responses = self.honest.responses
        self._crowds: list[Company] = []
        self._around: dict[tuple[int | None, ...], tuple[Surroundings, float]] = {}  # With the score that they give.

    def links(self, progress: Callable[[float], None]) -> tuple[Links, Links]:
        """Those that make a case, and those that fall short. In a large group, each learner's strongest few."""
        pairings, pairs = self.test.pairings, self.candidates(progress)
        scores, slight = np.stack([self._each(pairs, one, self._scores) for one in pairings], 1)
        kept = strongest(pairs[0], pairs[1], slight.max(0), LINKS_EACH)
        pairs, best, score, slight = pairs[:, kept], scores.argmax(0)[kept], scores.max(0)[kept], slight[:, kept]

        for link in np.argsort(-score, kind="stable").tolist():
            if score[link] > self.test.bar:
                pairing, pair = pairings[best[link]], pairs[:, link]
                score[link], _, company = self._among_classmates(pair, pairing, self._compared(pairing, pair[:, None]))
                if company and len(company.rows) >= CROWD:
                    self._crowds.append(company)
                    self._explain(company, pairs, best, score)
        slight[:, score > self.test.bar] = -np.inf
        return (
            Links.above(self.test.bar, pairs, score, best),
            Links.above(self.test.slight_bar, pairs, slight.max(0), slight.argmax(0)),
        )

    def shared_errors(self, links: Links) -> tuple[list[tuple[int, int]], bool]:
        """The column and code of each error that counted for these links, and whether any of the pairs kept step."""
        errors: list[tuple[int, int]] = []
        kept_step, firsts = False, self._responses.cells
        for number in np.unique(links.pairing).tolist():
            pairing = self.test.pairings[number]
            compared = self._compared(pairing, links.pairs[links.pairing == number].T)
            cells = compared.overlap.cells[int(pairing.last_of == 0), compared.shared_errors]
            errors += zip(firsts.column[cells].tolist(), firsts.code[cells].tolist(), strict=True)
            kept_step |= bool(self.test.kept_step(pairing, compared, self.test.timing.pace(compared.overlap)).any())
        return errors, kept_step

    def candidates(self, progress: Callable[[float], None]) -> Ints:
        """(2, pairs), sorted: those that chance does not explain, by the bar of a slight match."""
        swept = [one for one in self.test.pairings if one.last_of != 0]  # The other is one of these, turned round.

        def report(number: int, done: float) -> None:
            progress((number + done) / len(swept))

        found = [self._sweep(one, partial(report, number)) for number, one in enumerate(swept)]
        return np.asarray(np.unique(np.sort(np.hstack(found), axis=0), axis=1))

    def alike(self, pairs: Ints) -> Floats:
        """For (2, pairs) rows, the log ratio of copying against working alone, from their first attempts."""
        return self._each(pairs, self.test.pairings[0], lambda _, compared: compared.for_copying.min(0))

    def undetectable(self) -> Bools:
        """(learners,): not even an identical sheet, submitted side by side, would put them into a case."""
        level = self.test.level(self.test.pairings[0], self.test.bar) + np.log(len(RATES))
        return ~self._could_pass(self.honest.chance_if_copied, level)

    def weigh(self, a: int, b: int) -> Weighing:
        # The arithmetic runs in the order of the rows, as in `links`, so that a link's score is the same to the bit.
        pair = np.array(sorted((a, b)))
        overlap = self._responses.overlap(pair[:1], pair[1:])
        pace = self.test.timing.pace(overlap)
        pairing, likeness, score = self._best_pairing(pair, overlap, pace)
        compared = shown = self.test.compared(pairing, overlap)
        company = None
        if likeness is Likeness.OUTSIDE_CAUSE:
            score, shown, company = self._among_classmates(pair, pairing, compared)

        if a not in self._judged or b not in self._judged:
            likeness, score = Likeness.TOO_FEW_ANSWERS, -np.inf
        elif self._teams.together(pair[:1], pair[1:])[0]:
            likeness, score = Likeness.TEAMMATES, -np.inf
        elif score > self.test.bar:
            likeness = Likeness.LINKED
        elif likeness is Likeness.CHANCE:
            likeness = self._within_chance(compared, float(self.test.timing.weight(over_exams(pace.ratios))[0]))

        cells, weights, last_of = compared.overlap.cells, _question_weights(pairing, shown), pairing.last_of
        columns = self._responses.column[cells[0]]
        kept = self.test.kept_step(pairing, compared, pace)
        together, moves, expected = (float(one[kept].sum()) for one in (pace.together, pace.moves, pace.expected))
        return Weighing(
            rows=(a, b),
            likeness=likeness,
            score=score,
            last_of=None if last_of is None else int(pair[last_of]),
            retried=() if last_of is None else columns[pairing.answers[last_of].changed[cells[last_of]]].tolist(),
            weights=dict(zip(columns.tolist(), weights.tolist(), strict=True)),
            counted_errors=columns[compared.shared_errors & (weights > 0)].tolist(),
            expected_errors=expected_errors(pairing, compared),
            kept_step=np.flatnonzero(kept).tolist(),
            steps=Steps(int(together), int(moves), expected) if kept.any() else None,
            closer_pairs=dict(enumerate(pace.nearness[0].tolist())),
            company=len(np.setdiff1d(company.rows, pair)) if company else 0,
        )

    @cached_property
    def _classmates(self) -> Classmates:
        return Classmates(self.honest, self.test, self._judged, self._teams)

    def _best_pairing(self, pair: Ints, overlap: Overlap, pace: Pace) -> tuple[Pairing, Likeness, float]:
        """The attempts that match best, with the least that can be said of them before classmates are looked at."""
        for pairing in self.test.pairings:
            if known := self._around.get((*pair.tolist(), pairing.last_of)):
                return pairing, Likeness.OUTSIDE_CAUSE, known[1]
        scored = [(one, self.test.scores(one, self.test.compared(one, overlap), pace)) for one in self.test.pairings]
        pairing, scores = max(scored, key=lambda one: one[1].overall[0])
        if scores.against_chance[0] > self.test.bar:
            return pairing, Likeness.OUTSIDE_CAUSE, float(scores.overall[0])
        pairing, scores = max(scored, key=lambda one: max(one[1].slight[0], self.test.slight_bar))
        likeness = Likeness.SLIGHT if scores.slight[0] > self.test.slight_bar else Likeness.CHANCE
        return pairing, likeness, float(scores.overall[0])

    def _compared(self, pairing: Pairing, pairs: Ints) -> PairAnswers:
        return self.test.compared(pairing, self._responses.overlap(pairs[0], pairs[1]))

    def _each(self, pairs: Ints, pairing: Pairing, figure: Callable[[Pairing, PairAnswers], Floats]) -> Floats:
        batches = self._responses.batches(pairs[0], pairs[1])
        return np.concatenate([figure(pairing, self._compared(pairing, pairs[:, part])) for part in batches], -1)

    def _scores(self, pairing: Pairing, compared: PairAnswers, cause_odds: float = 0) -> Floats:
        """(2, pairs): for a case, and for a slight match."""
        scores = self.test.scores(pairing, compared, self.test.timing.pace(compared.overlap), cause_odds)
        return np.array([scores.overall, scores.slight])

    def _among_classmates(
        self, pair: Ints, pairing: Pairing, compared: PairAnswers
    ) -> tuple[float, PairAnswers, Company | None]:
        """One pair's final score, their answers with the chances that gave it, and their own company."""
        if (key := (*pair.tolist(), pairing.last_of)) not in self._around:
            around = self._classmates.around(pair, pairing, compared)
            self._around[key] = around, float(self._scores(pairing, compared, around.cause_odds)[0, 0])
        (around, score), shown = self._around[key], compared
        crowds = (one for one in self._crowds if find_sorted(one.rows, pair)[1].all())
        pace = cache(partial(self.test.timing.pace, compared.overlap))
        for company in filter(None, [around.company, *crowds]):
            given = self._classmates.given(company, pairing, compared)
            if (beside := float(self.test.score_among(company.pairs, pairing, given, pace())[0])) < score:
                score, shown = beside, given
        return score, shown, around.company

    def _beside(self, company: Company, pairing: Pairing, compared: PairAnswers) -> Floats:
        given, pace = self._classmates.given(company, pairing, compared), self.test.timing.pace(compared.overlap)
        return self.test.score_among(company.pairs, pairing, given, pace)

    def _explain(self, crowd: Company, pairs: Ints, best: Ints, score: Floats) -> None:
        """Lower the scores of all links within the crowd."""
        within = np.isin(pairs, crowd.rows).all(0) & (score > self.test.bar)
        for number, pairing in enumerate(self.test.pairings):
            own = within & (best == number)
            score[own] = np.minimum(score[own], self._each(pairs[:, own], pairing, partial(self._beside, crowd)))

    def _could_pass(self, chance: Floats, level: float) -> Bools:
        """(learners,): with an identical sheet beside theirs."""
        telling, by_learner = ~self.honest.first.set_aside, self._responses.by_learner
        evidence = by_learner(np.log(RATES[-1] / chance + (1 - RATES[-1])) * telling) + ROUNDING
        errors = by_learner(self.honest.first.wrong & telling)
        return np.asarray((evidence > level) & (errors >= LEAST_SHARED_ERRORS))

    def _sweep(self, pairing: Pairing, progress: Callable[[float], None]) -> Ints:
        (first, other), level = pairing.answers, self.test.level(pairing, self.test.search_bar)
        able = self._could_pass(first.chance, level)
        if other is not first:
            able |= self._responses.by_learner(other.wrong) >= pairing.least_errors
        rows, rarity = self._judged[able[self._judged]], self.test.least_rarity(pairing, self.test.search_bar)
        levels = Levels(level, level - np.log(MOST_FOCUS), rarity, pairing.extra_price)
        screen = choose_screen(self.honest, pairing.answers, rows, levels)
        block_rows = BlockRows(partial(self._passing, pairing, screen), len(rows), both_ways=other is not first)
        return np.hstack([np.empty((2, 0), np.intp), *block_rows.results(progress)])

    def _passing(self, pairing: Pairing, screen: Screen, rows: slice, columns: list[slice]) -> Ints:
        pairs = np.array(screen.pairs(rows, columns))
        pairs = pairs[:, ~self._teams.together(pairs[0], pairs[1])]
        overlaps = (self._responses.overlap(*pairs[:, part]) for part in self._responses.batches(*pairs))
        pairs = pairs[:, np.concatenate([self.test.margin(pairing, overlap) for overlap in overlaps]) > -ROUNDING]
        score = self._each(pairs, pairing, self.test.against_chance)
        pairs, score = pairs[:, score > self.test.slight_bar], score[score > self.test.slight_bar]
        return pairs[:, strongest(pairs[0], pairs[1], score, LINKS_EACH)]

    def _within_chance(self, compared: PairAnswers, weight: float) -> Likeness:
        """Whether anything could have been told: had one taken all of the other's answers, would it have shown?"""
        telling = compared.counted & ~compared.set_aside
        chance = self.honest.chance_if_copied[compared.overlap.cells]
        evidence = (np.log1p(RATES[-1] * (1 / chance - 1)) * telling).sum(1) - np.log(len(RATES))
        errors = (compared.wrong & telling).sum(1)
        level = self.test.level(self.test.pairings[0], self.test.bar, weight)
        if ((evidence > level) & (errors >= LEAST_SHARED_ERRORS)).any():
            return Likeness.CHANCE
        shared = len(compared.same)
        seldom_wrong = shared >= FEW_SHARED and errors.max() < FEW_WRONG * shared
        return Likeness.TOO_FEW_ERRORS if seldom_wrong else Likeness.TOO_FEW_SHARED


def _question_weights(pairing: Pairing, compared: PairAnswers) -> Floats:
    """One pair's, at their likeliest rate and in the direction that counts."""
    weights = compared.copying
    evidence = over_exams(compared.copying_by_exam)[..., 0]
    side = over_rates(evidence).argmin() if pairing.last_of is None else 1 - pairing.last_of
    return np.asarray(weights[evidence[:, side].argmax(), side], float)


def linked_groups(links: Links, alike: Callable[[Ints], Floats]) -> list[LinkedGroup]:
    """`alike` gives the log ratio for copying of (2, pairs) rows.

    Every learner with a link is in a group. One whose only links lead to another sheet's members forms a group with
    them, so a learner can be in two.
    """
    groups = [group for part in links.connected() for group in _sheets(part.pairs, part.scores, alike)]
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
