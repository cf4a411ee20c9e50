"""How rare a pair's record would be in an honest course. docs/passed-on.md gives the argument.

An honest pair are strangers, whom only chance brought close in time, or companions, who keep pace for any reason.
A pair must be too rare for both.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from collusion_edx.analysis.arrays import Floats, Ints
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.findings import BUDGETS, CaseKind

from .model import Ability
from .timing import WINDOWS, Arrivals, Trail, by_exam


class Bond(IntEnum):
    """The sorts of pair. Each has its own part of the budget, and is compared with honest pairs of its sort."""

    GUESSER = 0  # The source only guesses.
    ONE_WAY = 1  # Both work, and one of them leads.
    TURNS = 2  # Both work, and each leads at times.


# Parts of the detector's budget: for the strangers of each sort, and for its companions.
STRANGERS_BUDGET = {Bond.GUESSER: 0.15, Bond.ONE_WAY: 0.02, Bond.TURNS: 0.03}
COMPANIONS_BUDGET = {Bond.GUESSER: 0.4, Bond.ONE_WAY: 0.1, Bond.TURNS: 0.3}
# The honest companions that a course is taken to have, besides those seen in it. Friends often work side by side;
# hardly anyone trails, exam after exam, an account that only guesses.
UNSEEN_COMPANIONS = {Bond.GUESSER: 0.01, Bond.ONE_WAY: 3, Bond.TURNS: 2}
# Whatever the timing and the false-alarm rate, the answers themselves must favour help by this much.
LEAST_HELP = math.log(10)
# The follower may have had the key from someone else. So towards naming this source, answers count for at most this.
MOST_HELP_FROM_STRANGER = math.log(100)

# What is left of the chance of an error in one who is told, and how likely each is. A friend's word is less sure.
TOLD_ERRORS = np.array([0.005, 0.08])
TOLD_SHARES_FROM_GUESSER, TOLD_SHARES_FROM_FRIEND = np.array([0.7, 0.3]), np.array([0.3, 0.7])
# One who asks only when stuck also errs less on the rest, since those are the questions that they knew.
UNASKED_ERRORS, UNASKED_SHARES = np.array([1, 0.3, 0.05]), np.array([0.4, 0.35, 0.25])
LINGERING = 10  # Windows.
EXAM_SHARES = np.array([[0.95], [0.3]])  # The pair may follow each other in all exams, or in only some.
PLACE_POWER = 1.5
# A look-alike that falls short of a pair's closeness counts as their ratio to this power. Far less than one companion
# is expected of a guesser, so there even distant ones matter.
LIKENESS_POWER = {Bond.GUESSER: 8, Bond.ONE_WAY: 16, Bond.TURNS: 16}
ABOUT_AS_CLOSE = 0.8
# In a quiet course, a first place counts for more the sooner it came, down to this part of a place.
LEAST_PLACE = 0.01


@dataclass(frozen=True)
class Weighed:
    score: float
    helps: tuple[float, ...]  # For each direction, the log Bayes factor of the answers.


class LookAlikes:
    """The pairs seen whose follower errs like anyone. They show how closely honest learners follow in this course."""

    def __init__(self, closeness: Floats, bond: Bond, stands_for: float) -> None:
        self._unseen, self._power, self._stands_for = UNSEEN_COMPANIONS[bond], LIKENESS_POWER[bond], stands_for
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


def handicap(bond: Bond, companions: float) -> float:
    """What a pair's answers must make up for, as a log, because it gets only a part of the budget."""
    return math.log(companions / (BUDGETS[CaseKind.PASSED_ON] * COMPANIONS_BUDGET[bond]))


class Scales:
    def __init__(self, matrix: AnswerMatrix, arrivals: Arrivals, ability: Ability, guessers: int, bar: float) -> None:
        self._matrix, self._arrivals, self._ability = matrix, arrivals, ability
        self._guessers, self._bar = guessers, bar
        self._place_totals = (np.arange(1.0, len(matrix.learners) + 2) ** -PLACE_POWER).cumsum()

    def weigh(
        self, trails: Sequence[Trail], window: float, companions: float, ignored: Sequence[Ints], bond: Bond
    ) -> Weighed | None:
        """One trail, or both where the two take turns. None unless the pair passes the bar.

        `ignored` has, for each trail, the learners who are not its follower's rivals for closeness.
        """
        budget, guessing = BUDGETS[CaseKind.PASSED_ON], bond is Bond.GUESSER
        helps = tuple(self._help(trail, window, guessing) for trail in trails)
        as_companions = sum(helps) - handicap(bond, companions)
        if sum(helps) < LEAST_HELP or as_companions <= self._bar:
            return None
        places = tuple(
            self._arrivals.places(t.lesson_column, t.lesson_time, window, by_exam(self._matrix, t, window), rows)
            for t, rows in zip(trails, ignored, strict=True)
        )
        learners = len(self._matrix.learners)
        pairs = (max(self._guessers, 1) if guessing else learners) * learners / len(trails)
        as_strangers = (
            self._timing(trails, places, window)
            + sum(min(one, MOST_HELP_FROM_STRANGER) for one in helps)
            + math.log(budget * STRANGERS_BUDGET[bond] / (pairs * len(WINDOWS)))
        )
        score = min(as_companions, as_strangers)
        return Weighed(score, helps) if score > self._bar else None

    def _help(self, trail: Trail, window: float, guessing: bool) -> float:
        """The log Bayes factor of the follower's answers."""
        followed, behind = trail.followed(window), trail.seconds >= 0
        if not followed.any():
            return 0
        if guessing:
            told = np.array([followed, behind] if (behind != followed).any() else [followed])
            told_shares, unasked, unasked_shares = TOLD_SHARES_FROM_GUESSER, UNASKED_ERRORS, UNASKED_SHARES
        else:
            # An honest friend may linger where unsure, so an error does not escape by coming late.
            told = np.array([behind & (trail.seconds <= LINGERING * window)])
            told_shares, (unasked, unasked_shares) = TOLD_SHARES_FROM_FRIEND, np.ones((2, 1))
        # Someone who is told what the source learnt does not repeat its error. This can only lower the factor.
        told |= (trail.repeated_after > 0) & (trail.repeated_after <= LINGERING * window)
        errors = np.where(told[:, None, None], TOLD_ERRORS[:, None, None], unasked[:, None])
        shares = np.tile(np.outer(told_shares, unasked_shares).ravel(), len(told)) / len(told)
        return self._ability.log_ratio(trail.column, trail.right, errors.reshape(len(shares), -1), shares)

    def _timing(self, trails: Sequence[Trail], places: Sequence[Ints], window: float) -> float:
        """The log of a ratio whose mean is 1 for strangers, whose place in each exam is as likely as any other."""
        exam_of, learners = self._matrix.exam_of, self._arrivals.exam_learners.clip(1)
        ratios = []
        for trail, place in zip(trails, places, strict=True):
            exam, followed = exam_of[trail.column], trail.followed(window)
            lesson_time = trail.lesson_time[np.searchsorted(trail.lesson_column, trail.column[followed])]
            ahead = self._arrivals.expected_ahead(trail.column[followed], lesson_time, trail.seconds[followed])
            counts = np.bincount(exam[followed], minlength=len(place))
            part = np.bincount(exam[followed], ahead, len(place)) / counts.clip(1)
            place = place.clip(1, learners)
            by_place = place**-PLACE_POWER / self._place_totals[learners - 1]
            by_part = 1 / np.where(place == 1, part.clip(LEAST_PLACE, 1), place) / (1 + np.log(learners / LEAST_PLACE))
            possible = np.bincount(exam[~np.isnan(trail.seconds)], minlength=len(place)) > 0
            ratios.append(np.where(possible, learners * np.array([by_place, by_part]), 1))
        logs = np.log(1 + EXAM_SHARES * (np.mean(ratios, axis=0)[:, None] - 1)).sum(2)
        return float(np.logaddexp.reduce(logs.ravel()) - math.log(logs.size))
