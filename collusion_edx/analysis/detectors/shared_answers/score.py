"""The test of a pair: copying, against working alone and against a common outside cause.

All likelihood ratios are logarithms. An axis of length 2 says which of the two learners is predicted from the other.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.findings import BUDGETS, CaseKind
from collusion_edx.analysis.settings import Settings

from .model import Answers, Guessing, Honest
from .pace import Pace, Timing
from .responses import Overlap, Responses, over_exams

# The constants of this test are priors, and were all chosen on trials.
# One who copies takes most of the other's answers: half of them or more.
RATES = np.array([0.5, 0.75, 0.95], np.float32)
# An outside cause decides fewer than half of them, here the middle of each third of that range...
CAUSE_RATES = np.array([1, 3, 5], np.float32) / 12
# ...and where both are wrong anyway, it may also decide never, half or nearly all of the time which error they make.
CAUSE_CHOICES = np.array([0, 0.5, 0.95], np.float32)

LEAST_SHARED_ERRORS = 2  # No single question opens a case.
# Last attempts are nearly all right, so a strong learner's first attempts resemble anybody's but for a few errors.
LEAST_SHARED_LAST_ERRORS = 3
# Where learners change answers, this share of the budget goes to comparing first attempts with last ones.
LAST_SHARE = 0.5
# Where only some questions are randomised, this share goes to comparing each kind apart, by its number of answers.
BY_KIND = 0.7
# Looking only at the exams in which a pair was close multiplies their likelihood ratio by at most this.
MOST_FOCUS = 60
# The expected number of pairs in an honest course who share a strong outside cause that no classmate shows, such as
# study partners. company.py raises it where classmates do show the cause. Few such pairs also keep step.
LONE_PAIRS, LONE_PAIRS_IN_STEP = 0.1, 0.001
# The same for pairs who tick one pattern, where all who tick it count as one pair. Friends may give up together.
GUESSING_PAIRS, GUESSING_PAIRS_IN_STEP = 0.2, 0.01
USUAL_CLASS = 150  # Above this many learners, those numbers grow in proportion.
# The rate at which a slight match is tested. The bound has so much room that few plain courses show one.
SLIGHT_RATE = 0.3
# In a larger class the search is kept quick, and skips those slight matches that time alone lifts over their bar.
THOROUGH_UP_TO = 1000
# One who copies last attempts scores near the top, so this much of that budget goes by rank, evenly in the top few.
BY_SCORE, TOP_SCORERS = 0.75, 0.03
# The order of answers gives the likelier of the two ways round at most this share of a pair's budget.
SURE_OF_ORDER = 0.95


@dataclass(frozen=True)
class PairAnswers:
    """How some pairs answered their common questions."""

    overlap: Overlap
    same: Bools  # (shared,)
    counted: Bools  # (shared,): false where a question is left out altogether.
    set_aside: Bools  # (2, shared)
    wrong: Bools  # (2, shared)
    chance: Floats  # (2, shared)
    any_wrong: Floats  # (2, shared)
    option: Ints  # (2, shared)

    @cached_property
    def shared_errors(self) -> Bools:
        """(shared,): those that count."""
        return np.asarray(self._telling & self.wrong[0])

    @cached_property
    def copying(self) -> Floats:
        """(rates, 2, shared): one takes the other's answer at that rate, and otherwise works alone."""
        return at_each_rate(self._surprise)

    @cached_property
    def copying_by_exam(self) -> Floats:
        """(rates, 2, pairs, exams)."""
        return self.overlap.by_exam(self.copying)

    @cached_property
    def for_copying_by_exam(self) -> Floats:
        """(2, pairs, exams): mixed over rates."""
        return over_rates(self.copying_by_exam)

    @cached_property
    def for_copying(self) -> Floats:
        """(2, pairs): mixed over rates and exams."""
        return over_rates(over_exams(self.copying_by_exam))

    @cached_property
    def for_a_cause(self) -> Floats:
        """(2, pairs): mixed over kinds of cause and exams."""
        return over_rates(over_exams(self.overlap.by_exam(self.outside_cause())))

    def outside_cause(self) -> Floats:
        """(kinds of cause, 2, shared): as for copying, and where both err anyway the cause may pick the error."""
        rate, choice = (grid.reshape(-1, 1, 1) for grid in np.meshgrid(CAUSE_RATES, CAUSE_CHOICES))
        among_errors = self.shared_errors * (self.any_wrong / self.chance).clip(1) - 1
        open_choice = self.counted & self.wrong.all(0) & (self._telling | ~self.same)
        return np.asarray(np.log(1 + rate * self._surprise + (1 - rate) * choice * (among_errors * open_choice)))

    def for_guessing(self, guessing: Guessing) -> Floats:
        """(2, pairs): as for copying, but their sheet is no better than guesses, in whole exams or a stretch of each.

        Nobody copies such a sheet. It is what strangers share who tick one pattern, or who give up halfway.
        """
        steps = self.copying[[0, -1], None] + guessing.ratios(self.overlap, self.option[::-1])
        steps *= guessing.ticked.take(self.option[0]) & self.counted
        return over_rates(over_exams(self.overlap.best_stretch(steps.reshape(4, *self.option.shape))))

    @cached_property
    def errors(self) -> Floats:
        """(pairs, exams): how many shared errors count."""
        return np.asarray(self.overlap.by_exam(self.shared_errors))

    @cached_property
    def rarity(self) -> Floats:
        """(2, pairs): minus the log chance of the shared errors."""
        return np.asarray(self.overlap.by_exam(np.log(self.chance) * -1 * self.shared_errors).sum(-1))

    @cached_property
    def _telling(self) -> Bools:
        return np.asarray(self.same & self.counted & ~(self.set_aside[0] | self.set_aside[1]))

    @cached_property
    def _surprise(self) -> Floats:
        return np.asarray(self._telling / self.chance - (self._telling | (self.counted & ~self.same)))


def at_each_rate(surprise: Floats) -> Floats:
    """Adds a first axis: the ratios for copying, from 1 / chance - 1 at a match and -1 at a difference."""
    ratios = np.multiply.outer(RATES, surprise)
    ratios += 1
    return np.asarray(np.log(ratios, out=ratios))


def over_rates(ratios: Floats) -> Floats:
    """Mix ratios evenly over the first axis."""
    return np.asarray(np.logaddexp.reduce(ratios, axis=0) - np.log(len(ratios)))


@dataclass(frozen=True)
class Pairing:
    """Which attempts of a pair's first and second learner are compared.

    The course's false-alarm rate is a budget, which is divided among the pairings and the pairs. A price is the log of
    one over a share of it: the evidence must be that much higher.
    """

    answers: tuple[Answers, Answers]
    last_of: int | None
    price: float
    extra_price: Floats  # (learners,): what is added to the price where this learner would be the copier.

    @property
    def least_errors(self) -> int:
        return LEAST_SHARED_ERRORS if self.last_of is None else LEAST_SHARED_LAST_ERRORS

    def binding(self, figures: Floats) -> Floats:
        """From (2, ...), by who is predicted from the other, to the one that counts.

        Either could have copied a first attempt, so both must be surprised. A last attempt is the source.
        """
        return np.asarray(figures.min(0) if self.last_of is None else figures[1 - self.last_of])


@dataclass(frozen=True)
class Scores:
    """(pairs,), each the log of N in "an honest course shows so strong a match less than once in N"."""

    against_chance: Floats  # If all work alone.
    slight: Floats  # If a few also guess alike. A slight match needs only this.
    overall: Floats  # If a few also share an outside cause.


class PairTest:
    """N = copying / (c * (P / weight + G * guessing + K * cause)).

    Of the course's P pairs, G are expected to guess alike, and K to share an outside cause.
    `copying`, `guessing` and `cause` are the likelihood ratios of `PairAnswers`, `weight` is that of pace.py, and c
    allows for overshoot. By Ville's inequality, N ever passes t in an honest course with a chance of at most 1 / t.
    """

    def __init__(
        self, honest: Honest, judged: Ints, settings: Settings, allowance: Callable[[float], float], share: float = 1
    ) -> None:
        """`share` is this test's part of the detector's false-alarm rate."""
        self._honest = honest
        self.bar = -float(np.log(settings.false_alarm_rate))
        self.slight_bar = min(self.bar, -float(np.log(SLIGHT_RATE)))
        self.search_bar = self.slight_bar if len(judged) <= THOROUGH_UP_TO else self.bar
        self.timing = Timing(honest.responses, judged, settings.seed)
        self._pairs = float(np.log(len(judged) * (len(judged) - 1) / 2))
        self._class_size = float(np.log(max(len(judged) / USUAL_CLASS, 1)))
        price = -np.log(share * BUDGETS[CaseKind.SHARED_ANSWERS]) - allowance(self._pairs + self.bar)

        first, last = honest.first, honest.last
        even = np.zeros(honest.responses.shape[0])
        kinds = BY_KIND * np.array([1 - honest.share_randomised, honest.share_randomised])[: len(honest.by_kind)]
        prices = price - np.log([1 - kinds.sum(), *kinds]) - (np.log1p(-LAST_SHARE) if last else 0)
        firsts = zip([first, *honest.by_kind], prices.tolist(), strict=True)
        self.pairings = [Pairing((answers, answers), None, own, even) for answers, own in firsts]
        if last:
            first = honest.by_kind[0] if honest.by_kind else first  # Another's last number is of no use.
            shares = np.log(LAST_SHARE * _shares_by_score(honest.responses, judged))
            terms = price - shares.max(), shares.max() - shares
            self.pairings += [Pairing((first, last), 1, *terms), Pairing((last, first), 0, *terms)]

    def level(self, pairing: Pairing, bar: float, weight: float | None = None) -> float:
        """The evidence that a pair with this weight needs against chance; by default, where time is the most help."""
        gain = np.log1p(self.timing.most_weight) if weight is None else np.log(self.timing.even + weight)
        return float(bar + pairing.price + self._pairs - gain)

    def least_rarity(self, pairing: Pairing, bar: float) -> float:
        """Right answers prove little, so shared errors must give half of the least evidence that could do."""
        return self.level(pairing, bar) / 2

    def compared(self, pairing: Pairing, overlap: Overlap) -> PairAnswers:
        def both(name: str) -> NDArray[Any]:
            sides = zip(pairing.answers, overlap.cells, strict=True)
            return np.array([getattr(answers, name).take(cells) for answers, cells in sides])

        option, set_aside, counted = both("option"), both("set_aside"), both("counted")
        same = option[0] == option[1]
        return PairAnswers(
            overlap, same, counted[0] & counted[1], set_aside, both("wrong"), both("chance"), both("any_wrong"), option
        )

    def margin(self, pairing: Pairing, overlap: Overlap) -> Floats:
        """(pairs,): positive for every pair that could pass. It predicts only the first of each pair, and is quick."""
        (own, theirs), (copier, source) = overlap.cells, pairing.answers
        same = copier.option.take(own) == source.option.take(theirs)
        surprise = (same / copier.chance.take(own) - 1) * (copier.counted.take(own) & source.counted.take(theirs))
        exams = overlap.by_exam(at_each_rate(surprise))
        # No mixture exceeds the best rate in the best exams.
        margin = exams.clip(0).sum(-1).max(0) - self.level(pairing, self.search_bar)
        close = margin > -1
        mixed = over_rates(over_exams(exams[:, close])) + np.log(MOST_FOCUS) - self.level(pairing, self.search_bar)
        margin[close] = np.minimum(margin[close], mixed)
        return np.asarray(margin)

    def against_chance(self, pairing: Pairing, compared: PairAnswers) -> Floats:
        """(pairs,): none of the `scores` is higher, and this is quicker."""
        odds = self._odds_of_chance(compared, self.timing.pace(compared.overlap).ratios)
        return self._score(pairing, compared, odds, self.slight_bar)

    def scores(self, pairing: Pairing, compared: PairAnswers, pace: Pace | None, cause_odds: float = 0) -> Scores:
        """`cause_odds` is the log of how much likelier their classmates' answers make an outside cause."""
        if not self._has_enough_errors(pairing, compared, self.slight_bar).any():
            return Scores(*np.full((3, compared.overlap.shape[0]), -np.inf))
        in_step = pace is not None and self.kept_step(pairing, compared, pace).any(1)
        chance, or_guessing = self._odds(compared, pace, in_step)
        cause = np.log(np.where(in_step, LONE_PAIRS_IN_STEP, LONE_PAIRS)) + cause_odds + compared.for_a_cause
        or_a_cause = np.logaddexp(or_guessing, self._class_size + cause - compared.for_copying)
        return Scores(
            against_chance=self._score(pairing, compared, chance, self.bar),
            slight=self._score(pairing, compared, or_guessing, self.slight_bar),
            overall=self._score(pairing, compared, or_a_cause, self.bar),
        )

    def slight_untimed(self, pairing: Pairing, compared: PairAnswers) -> Floats:
        """Only that one of the `scores`, with no help from time."""
        return self._score(pairing, compared, self._odds(compared, None, False)[1], self.slight_bar)

    def kept_step(self, pairing: Pairing, compared: PairAnswers, pace: Pace) -> Bools:
        """(pairs, exams)."""
        return pace.kept_step(pairing.binding(compared.for_copying_by_exam))

    def score_among(self, pairs: float, pairing: Pairing, compared: PairAnswers, pace: Pace) -> Floats:
        """Against chance alone, for pairs picked among so many. Those who kept step were picked among far fewer."""
        in_step = self.kept_step(pairing, compared, pace).any(1)
        among = np.where(in_step, max(pairs * LONE_PAIRS_IN_STEP / LONE_PAIRS, 1), pairs)
        return np.asarray(pairing.binding(compared.for_copying) - self._price(pairing, compared) - np.log(among))

    def _score(self, pairing: Pairing, compared: PairAnswers, odds: Floats, bar: float) -> Floats:
        """From the log odds against copying. A pair whose shared errors are too few for this bar has no score."""
        enough = self._has_enough_errors(pairing, compared, bar)
        return np.where(enough, pairing.binding(-odds) - self._price(pairing, compared), -np.inf)

    def _has_enough_errors(self, pairing: Pairing, compared: PairAnswers, bar: float) -> Bools:
        # Errors from other exams would let one who has the key for some exams implicate any strong classmate.
        shows = pairing.binding(compared.for_copying_by_exam) > 0
        enough = (compared.errors * shows).sum(-1) >= pairing.least_errors
        return np.asarray(enough & (pairing.binding(compared.rarity) > self.least_rarity(pairing, bar)))

    def _odds(self, compared: PairAnswers, pace: Pace | None, in_step: Bools | bool) -> tuple[Floats, Floats]:
        """Against copying: the log odds of chance, and those of chance or guessing."""
        untimed = self._pairs - np.log(self.timing.even) - compared.for_copying
        chance = self._odds_of_chance(compared, pace.ratios) if pace else untimed
        pairs = np.where(in_step, GUESSING_PAIRS_IN_STEP, GUESSING_PAIRS)
        guessing = np.log(pairs) + self._class_size + compared.for_guessing(self._honest.guessing)
        return chance, np.logaddexp(chance, guessing - compared.for_copying)

    def _odds_of_chance(self, compared: PairAnswers, closeness: Floats) -> Floats:
        """(2, pairs): the log of P / weight / copying."""
        evidence, close = compared.for_copying, over_exams(closeness)
        # Time also says in which exams to look. Dividing by its own ratio leaves only the answers' evidence.
        where_close = over_rates(over_exams(compared.copying_by_exam + closeness)) - close
        where_close = np.minimum(where_close, evidence + np.log(MOST_FOCUS))
        with np.errstate(divide="ignore"):
            by_time = np.log(self.timing.weight(close)) + where_close
        return np.asarray(self._pairs - np.logaddexp(np.log(self.timing.even) + evidence, by_time))

    def _price(self, pairing: Pairing, compared: PairAnswers) -> Floats | float:
        """(pairs,): the pairing's, and for last attempts each pair's own on top of it."""
        if pairing.last_of is None:
            return pairing.price
        overlap = compared.overlap
        cells, extra_price = self._honest.responses.cells, np.zeros(overlap.shape[0])
        copier, source = overlap.cells[1 - pairing.last_of], overlap.cells[pairing.last_of]
        retried = pairing.answers[pairing.last_of].sources[cells.row[source]]
        extra_price[overlap.pair] = np.where(retried, pairing.extra_price[cells.row[copier]], np.inf)
        # A last attempt can be copied only afterwards, so the two ways round share a budget by who answered first.
        lead = np.sign(np.nan_to_num(cells.time[copier] - cells.time[source]))
        ahead, shared = (np.bincount(overlap.pair, values, overlap.shape[0]) for values in (lead, None))
        share = (0.5 + ahead / shared.clip(1) / 2).clip(1 - SURE_OF_ORDER, SURE_OF_ORDER)
        return np.asarray(pairing.price + extra_price - np.log(share))


def _shares_by_score(responses: Responses, judged: Ints) -> Floats:
    """(learners,): weights whose mean over the judged is 1."""
    wrong = responses.by_learner(responses.wrong) / responses.answers.clip(1)
    rank = np.searchsorted(np.sort(wrong[judged]), wrong, side="right") / len(judged)
    weights = np.zeros(len(wrong))
    weights[judged] = 1 / rank[judged].clip(TOP_SCORERS)
    return np.asarray(1 - BY_SCORE + BY_SCORE * weights / weights[judged].mean())


def expected_errors(pairing: Pairing, compared: PairAnswers) -> float:
    """The number of errors that one pair would share by chance.

    One learner's errors are taken as given. The other, working alone, repeats each with their own chance of erring
    there times that wrong answer's share of the class's. Of the two ways round the higher counts, in the pair's favour.
    """
    popularity = [own.popularity[other] for own, other in zip(pairing.answers, compared.option[::-1], strict=True)]
    return float(-pairing.binding(-(compared.any_wrong * popularity).sum(1)))
