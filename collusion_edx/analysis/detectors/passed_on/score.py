"""How rare a pair's record would be in an honest course. docs/method/passed-on.md gives the argument.

An honest pair are strangers, whom only chance brought close in time, or companions, who keep pace for any reason.
A pair must be too rare for both. One that is rare, but falls short of a case, is a slight match.
"""

import math
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from collusion_edx.analysis.arrays import Floats
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.findings import BUDGETS, CaseKind

from .model import Ability
from .timing import WINDOWS, Arrivals, Replies


class PairType(IntEnum):
    """Each type has its own part of the false-alarm rate, and is compared with honest pairs of the same type."""

    GUESSER = 0  # The source only guesses.
    ONE_WAY = 1  # Both work, and one of them leads.
    TURNS = 2  # Both work, and each leads at times.


# The constants of this module were chosen on trials. The bound on false alarms needs only that the next six sum to 1.
# They divide the detector's share of the false-alarm rate among the strangers and the companions of each type.
STRANGERS_BUDGET = {PairType.GUESSER: 0.15, PairType.ONE_WAY: 0.02, PairType.TURNS: 0.03}
COMPANIONS_BUDGET = {PairType.GUESSER: 0.4, PairType.ONE_WAY: 0.1, PairType.TURNS: 0.3}
# The honest companions that a course is taken to have, besides those seen in it. Friends often work side by side;
# hardly anyone follows, exam after exam, an account that only guesses.
UNSEEN_COMPANIONS = {PairType.GUESSER: 0.01, PairType.ONE_WAY: 3, PairType.TURNS: 2}
# It does happen that a guesser and a strong learner have one habit, such as to start at each release. A course is taken
# to have this many such pairs. They are no closer than with their exams swapped, except by chance.
SHARED_SCHEDULES = 2
# For a real follower, the values of `against_swapped_exams` fall off exponentially, on one of these scales.
SWAPPED_SHARES = np.array([0.3, 0.1, 0.03, 0.003])[:, None, None]
# The same of `step_ranks`: for one who works in step, and for strangers, both of whom a long question slows.
STEP_RANKS, STRANGERS_STEP_RANKS = 0.2, 0.7
# Whatever the timing and the false-alarm rate, the answers themselves must favour help by this much.
LEAST_HELP = math.log(10)
# The follower may have had the key from someone else. So towards naming this source, answers count for at most this.
MOST_HELP_FROM_STRANGER = math.log(100)

# What is left of the chance of an error in one who is told, and how likely each is. A friend's word is less sure.
TOLD_ERRORS = np.array([0.005, 0.08])
TOLD_SHARES_FROM_GUESSER, TOLD_SHARES_FROM_FRIEND = np.array([0.7, 0.3]), np.array([0.3, 0.7])
# One who asks only when stuck also errs less on the rest, since those are the questions that they knew.
UNASKED_ERRORS, UNASKED_SHARES = np.array([1, 0.3, 0.05]), np.array([0.4, 0.35, 0.25])
LINGERING = 10  # An honest friend may take this many windows over a question of which they are unsure.
EXAM_SHARES = np.array([[0.95], [0.3]])  # The pair may follow each other in all exams, or in only some.
PLACE_POWER = 1.5  # A real follower takes place k in an exam with a chance that falls as this power of k.
# A look-alike that falls short of a pair's closeness counts as their ratio to this power. Far less than one companion
# is expected of a guesser, so there even distant ones matter.
LIKENESS_POWER = {PairType.GUESSER: 8, PairType.ONE_WAY: 16, PairType.TURNS: 16}
ABOUT_AS_CLOSE = 0.8  # Of a pair's closeness.
# In a quiet course, a first place counts for more the sooner it came, down to this part of a place.
LEAST_PLACE = 0.01
# A slight match needs odds of 20 to 1, against strangers and against companions. It claims no rate of false alarms.
SLIGHT_BAR = math.log(20)


class Candidate(NamedTuple):
    """A pair worth scoring. It has infinite `companions` if the follower errs too often for a case."""

    source: int
    follower: int
    pair_type: PairType
    window: float
    companions: float  # The honest pairs to expect that follow each other so closely.
    slight_companions: float = math.inf  # The same, by the looser standard of a slight match.
    after: bool = False  # The follower began each exam when the source had ended it.
    look_alikes: int = 0  # The companions that were seen.
    spared: float = 0  # The errors that the class, on average, made on the questions followed.


class Passed(NamedTuple):
    """A pair that passes the bar for a case or, where it is `slight`, for a slight match."""

    score: float
    candidate: Candidate
    slight: bool
    telling: list[Replies]  # The directions in which the answers favour help.


class LookAlikes:
    """The pairs seen whose follower errs like anyone. They show how closely honest learners follow in this course."""

    def __init__(self, closeness: Floats, pair_type: PairType, stands_for: float) -> None:
        self._unseen, self._power = UNSEEN_COMPANIONS[pair_type], LIKENESS_POWER[pair_type]
        self._stands_for = stands_for
        self._closeness = np.sort(closeness, axis=0)
        self._below = np.vstack([np.zeros(len(WINDOWS)), (self._closeness**self._power).cumsum(0)])

    def companions(self, window: int, closeness: float) -> float:
        """The honest pairs to expect that follow so closely. One seen that falls short counts for a part of one."""
        short = np.searchsorted(self._closeness[:, window], closeness)
        seen = len(self._closeness) - short + self._below[short, window] / closeness**self._power
        # A sample that shows none may have missed some.
        return float(self._unseen + self._stands_for * seen + (self._stands_for - 1))

    def seen(self, window: int, closeness: float) -> int:
        return int((self._closeness[:, window] >= ABOUT_AS_CLOSE * closeness).sum())


def evidence_needed(pair: Candidate) -> float:
    """The log Bayes factor that answers need beyond the course's bar, where so many honest pairs follow as closely."""
    return math.log(pair.companions / (BUDGETS[CaseKind.PASSED_ON] * COMPANIONS_BUDGET[pair.pair_type]))


def with_shared_schedules(pair: Candidate, replies: Replies, arrivals: Arrivals) -> Candidate:
    """Counts among a guesser's companions those who only share its schedule. Other types' unseen ones include them."""
    if pair.pair_type is not PairType.GUESSER:
        return pair
    # A likelihood ratio whose mean is 1 where the shares are uniform. The habit that explains most is assumed.
    ratios = np.exp(_log_density(arrivals.against_swapped_exams(replies), SWAPPED_SHARES))
    logs = np.log(1 + EXAM_SHARES[..., None, None] * (ratios - 1)).sum(3)
    closer = np.log(np.exp(logs.clip(-50, 50)).mean((0, 1)).min()) + step_evidence([replies], arrivals)
    return pair._replace(companions=pair.companions + SHARED_SCHEDULES * math.exp(-max(closer, 0)))


class PairScorer:
    def __init__(self, matrix: AnswerMatrix, arrivals: Arrivals, ability: Ability, guessers: int, bar: float) -> None:
        self._matrix, self._arrivals, self._ability = matrix, arrivals, ability
        self._guessers, self._bar = guessers, bar
        self._place_totals = (np.arange(1.0, len(matrix.learners) + 2) ** -PLACE_POWER).cumsum()

    def weigh(self, pair: Candidate, directions: Sequence[Replies], served: Mapping[int, list[int]]) -> Passed | None:
        """Takes one direction, or both where the two take turns. None unless the pair passes the bar.

        `served` has each source's other likely followers, who are not this follower's rivals for closeness.
        """
        guessing = pair.pair_type is PairType.GUESSER
        helps = [self._help(replies, guessing) for replies in directions]
        as_companions = sum(helps) - evidence_needed(pair) if sum(helps) >= LEAST_HELP else -math.inf
        # Errors made on purpose can hide the help, so for a slight match the answers never count against.
        slightly = max(sum(helps), 0) - math.log(pair.slight_companions)
        if as_companions <= self._bar and slightly <= SLIGHT_BAR:
            return None
        learners = len(self._matrix.learners)
        pairs = (max(self._guessers, 1) if guessing else learners) * learners / len(directions)
        timing = self._timing(directions, served) - math.log(pairs * len(WINDOWS))
        as_strangers = timing + sum(min(one, MOST_HELP_FROM_STRANGER) for one in helps)
        as_strangers += math.log(BUDGETS[CaseKind.PASSED_ON] * STRANGERS_BUDGET[pair.pair_type])
        telling = [replies for replies, help_ in zip(directions, helps, strict=True) if help_ > 0]
        if (score := min(as_companions, as_strangers)) > self._bar:
            return Passed(score, pair, False, telling)
        score = min(
            slightly,
            timing + np.clip(sum(helps), 0, MOST_HELP_FROM_STRANGER) + step_evidence(directions, self._arrivals),
        )
        return Passed(score, pair, True, telling or list(directions)) if score > SLIGHT_BAR else None

    def _help(self, replies: Replies, guessing: bool) -> float:
        """The log Bayes factor of the follower's answers."""
        followed, behind = replies.followed, replies.seconds >= 0
        if not followed.any():
            return 0
        if guessing:
            told = np.array([followed, behind] if (behind != followed).any() else [followed])
            told_shares, unasked, unasked_shares = TOLD_SHARES_FROM_GUESSER, UNASKED_ERRORS, UNASKED_SHARES
        else:
            # An honest friend may linger where unsure, so an error does not escape by coming late.
            told = np.array([behind & (replies.seconds <= LINGERING * replies.window)])
            told_shares, (unasked, unasked_shares) = TOLD_SHARES_FROM_FRIEND, np.ones((2, 1))
        # Someone who is told what the source learnt does not repeat its error. This can only lower the factor.
        told |= (replies.repeated_after > 0) & (replies.repeated_after <= LINGERING * replies.window)
        errors = np.where(told[:, None, None], TOLD_ERRORS[:, None, None], unasked[:, None])
        shares = np.tile(np.outer(told_shares, unasked_shares).ravel(), len(told)) / len(told)
        return self._ability.log_ratio(replies.column, replies.right, errors.reshape(len(shares), -1), shares)

    def _timing(self, directions: Sequence[Replies], served: Mapping[int, list[int]]) -> float:
        """The log of a ratio whose mean is 1 for strangers, whose place in each exam is as likely as any other."""
        exam_of, learners = self._matrix.exam_of, self._arrivals.exam_learners.clip(1)
        ratios = []
        for replies in directions:
            place = self._arrivals.places(replies, served.get(replies.source, ()))
            exam, followed = exam_of[replies.column], replies.followed
            lesson_time = replies.lesson_time[np.searchsorted(replies.lesson_column, replies.column[followed])]
            ahead = self._arrivals.expected_ahead(replies.column[followed], lesson_time, replies.seconds[followed])
            counts = np.bincount(exam[followed], minlength=len(place))
            part = np.bincount(exam[followed], ahead, len(place)) / counts.clip(1)
            place = place.clip(1, learners)
            by_place = place**-PLACE_POWER / self._place_totals[learners - 1]
            by_part = 1 / np.where(place == 1, part.clip(LEAST_PLACE, 1), place) / (1 + np.log(learners / LEAST_PLACE))
            possible = np.bincount(exam[~np.isnan(replies.seconds)], minlength=len(place)) > 0
            ratios.append(np.where(possible, learners * np.array([by_place, by_part]), 1))
        logs = np.log(1 + EXAM_SHARES * (np.mean(ratios, axis=0)[:, None] - 1)).sum(2)
        return float(np.logaddexp.reduce(logs.ravel()) - math.log(logs.size))


def step_evidence(directions: Sequence[Replies], arrivals: Arrivals) -> float:
    """The log likelihood ratio of working in step, question by question. Half of real followers are taken to do so."""
    ranks = np.concatenate([replies.step_ranks(arrivals.exam_of) for replies in directions])
    ratios = _log_density(ranks, STEP_RANKS) - _log_density(ranks, STRANGERS_STEP_RANKS)
    return float(np.logaddexp(ratios.sum(), 0) - math.log(2))


def _log_density(shares: Floats, scale: float | Floats) -> Floats:
    """Of an exponential distribution that is cut off at 1."""
    return np.asarray(-shares / scale - np.log(scale * -np.expm1(-1 / scale)))
