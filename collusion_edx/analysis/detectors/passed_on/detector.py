"""Runs the steps in order."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from collusion_edx.analysis.arrays import Ints
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.findings import Reach, Remedy
from collusion_edx.analysis.groups import Components, Teams
from collusion_edx.analysis.settings import Settings

from .ability import Ability
from .arrivals import Arrivals
from .evidence import PassedOn
from .guessing import Tries
from .indexing import cell_keys, evenly
from .lessons import Feedback, Lessons
from .pairs import LEAST_FOLLOWED, Candidate, ClosePairs
from .planting import SecondAccounts
from .reasons import Passed, Writer
from .trails import trail_of
from .weighing import Bond, Scales, handicap

LEAST_LEARNERS = 8
REFERENCE_LEARNERS = 600
# Of the candidates that have look-alikes, only this many are weighed: those with the fewest.
MOST_CROWDED_CANDIDATES = 300
# Nor is a candidate weighed unless it would pass with this much for each error spared, which few pairs come near.
MOST_HELP_PER_ERROR = 1.3


class Detector:
    def __init__(self, matrix: AnswerMatrix, settings: Settings) -> None:
        self.findings: tuple[PassedOn, ...] = ()
        feedback = Feedback(matrix)
        lacking = {
            Remedy.TIMES: not np.isfinite(matrix.submitted_at).any() or np.isnan(matrix.firsts.time).all(),
            Remedy.FEEDBACK: not feedback.given.any() or not (matrix.firsts.right >= 0).any(),
        }
        if any(lacking.values()):
            self.reach = Reach(0.0, 0.0, False, tuple(remedy for remedy, lacks in lacking.items() if lacks))
            return
        first_keys = cell_keys(matrix, matrix.firsts.row, matrix.firsts.column)
        tries = Tries(matrix, first_keys)
        working = np.flatnonzero((tries.questions >= LEAST_FOLLOWED) & ~tries.guessing)
        if len(working) < LEAST_LEARNERS:
            few_questions = len(matrix.learners) >= 2 * LEAST_LEARNERS
            self.reach = Reach(0.0, 0.0, False, (Remedy.MORE_QUESTIONS if few_questions else Remedy.MORE_LEARNERS,))
            return

        arrivals = Arrivals(matrix)
        pairs = ClosePairs(matrix, first_keys, feedback, arrivals, tries)
        bar = -math.log(settings.false_alarm_rate)
        candidates = [
            one
            for one in pairs.candidates
            if MOST_HELP_PER_ERROR * one.spared > bar + handicap(one.bond, one.companions)
        ]
        candidates.sort(key=lambda candidate: candidate.companions)
        singular = [candidate for candidate in candidates if candidate.companions < 1]
        candidates = candidates[: len(singular) + MOST_CROWDED_CANDIDATES]
        # Those who trail a guesser as nobody else does would make flawless work look common.
        ordinary = np.setdiff1d(working, [candidate.follower for candidate in singular if candidate.companions < 0.1])
        ordinary = ordinary if len(ordinary) >= len(working) / 2 else working
        ability = Ability(matrix, evenly(ordinary, REFERENCE_LEARNERS))
        scales = Scales(matrix, arrivals, ability, len(pairs.guessers), bar)

        sources = {source for candidate in candidates for source, _ in candidate.directions}
        lessons = feedback.lessons(np.array(sorted(sources), np.intp))
        passed = _best_sources(_passing(matrix, lessons, scales, candidates), Teams(matrix.learners, settings.teams))
        self.findings = tuple(
            map(Writer(matrix, lessons, arrivals, tries, ability).finding, _connected(passed, len(matrix.learners)))
        )
        self.reach = SecondAccounts(matrix, feedback, tries, pairs, scales, settings.seed).reach(ordinary)


def _passing(matrix: AnswerMatrix, lessons: Lessons, scales: Scales, candidates: Sequence[Candidate]) -> list[Passed]:
    # One account may serve several, and these are not each other's rivals.
    served = defaultdict(list)
    for candidate in candidates:
        if candidate.companions < 1:
            served[candidate.source].append(candidate.follower)
    passed = []
    for candidate in candidates:
        trails = tuple(trail_of(matrix, lessons, *rows) for rows in candidate.directions)
        ignored = [np.array([source, follower, *served[source]]) for source, follower in candidate.directions]
        if weighed := scales.weigh(trails, candidate.window, candidate.companions, ignored, candidate.bond):
            passed.append(Passed(candidate, trails, weighed))
    return passed


def _best_sources(passed: list[Passed], teams: Teams) -> list[Passed]:
    """Strongest first, without teammates, and without a source whose questions a likelier one already accounts for.

    Otherwise the honest neighbour of someone who is told would be named too.
    """
    allowed = teams.together(*_rows(passed)).tolist()
    explained: defaultdict[int, set[int]] = defaultdict(set)
    kept = []
    for one in sorted(
        range(len(passed)),
        key=lambda n: (not allowed[n], passed[n].candidate.bond is not Bond.GUESSER, -passed[n].weighed.score),
    ):
        pair = passed[one]
        told = {
            follower: set(trail.column[trail.followed(pair.candidate.window)].tolist())
            for _, follower, trail in pair.telling()
        }
        if 2 * sum(len(columns - explained[row]) for row, columns in told.items()) > sum(map(len, told.values())):
            for row, columns in told.items():
                explained[row] |= columns
            if not allowed[one]:
                kept.append(pair)
    return sorted(kept, key=lambda pair: -pair.weighed.score)


def _connected(passed: list[Passed], learners: int) -> list[list[Passed]]:
    linked = Components(learners)
    linked.link(*_rows(passed))
    groups = defaultdict(list)
    for pair in passed:
        groups[linked.root[pair.candidate.source]].append(pair)
    return list(groups.values())


def _rows(passed: list[Passed]) -> Ints:
    return np.array([pair.candidate.directions[0] for pair in passed], np.intp).reshape(-1, 2).T
