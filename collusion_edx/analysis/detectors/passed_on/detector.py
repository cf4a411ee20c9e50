"""Finds answers passed on in one course: runs the search, scores its pairs, and joins those that pass."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from collusion_edx.analysis.arrays import Ints, evenly_spaced
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.detectors.patterns.evidence import FoundPattern
from collusion_edx.analysis.findings import Reach, Remedy
from collusion_edx.analysis.groups import Teams, connected_links
from collusion_edx.analysis.settings import Settings

from .evidence import PassedOn
from .lessons import Feedback, cell_keys
from .model import Ability, Effort
from .reach import SecondAccounts
from .reasons import Writer
from .score import (
    SLIGHT_BAR,
    Candidate,
    PairScorer,
    PairType,
    Passed,
    evidence_needed,
    with_shared_schedules,
)
from .search import LEAST_FOLLOWED, ClosePairs
from .timing import Arrivals, Replies, replies_to

# The constants of this module were chosen on trials.
LEAST_LEARNERS = 8
REFERENCE_LEARNERS = 600
# Of the candidates that have look-alikes, only this many are weighed: those with the fewest.
MOST_CROWDED_CANDIDATES = 300
# Nor is a candidate weighed unless it would pass with this much for each error spared, which few pairs come near.
MOST_HELP_PER_ERROR = 1.3


class Detector:
    def __init__(self, matrix: AnswerMatrix, settings: Settings, sharing: Sequence[Ints] = ()) -> None:
        """`sharing` holds the rows of each finding of shared answers, which may come to be in one case with these."""
        self.slight_matches: list[FoundPattern] = []
        self.findings: tuple[PassedOn, ...] = ()
        feedback = Feedback(matrix)
        lacking = {
            Remedy.TIMES: (matrix.clocks >= 3600).all(),  # Hours or dates cannot show who came first.
            Remedy.SAME_FIGURES: matrix.randomised.any() and matrix.randomised.all(),
            Remedy.FEEDBACK: not feedback.given.any() or not (matrix.firsts.right >= 0).any(),
        }
        if any(lacking.values()):
            self.reach = Reach(0.0, 0.0, False, tuple(remedy for remedy, lacks in lacking.items() if lacks))
            return
        first_keys = cell_keys(matrix, matrix.firsts.row, matrix.firsts.column)
        effort = Effort(matrix, first_keys)
        working = np.flatnonzero((effort.questions >= LEAST_FOLLOWED) & ~effort.guessing)
        if len(working) < LEAST_LEARNERS:
            few_questions = len(matrix.learners) >= 2 * LEAST_LEARNERS
            self.reach = Reach(0.0, 0.0, False, (Remedy.MORE_QUESTIONS if few_questions else Remedy.MORE_LEARNERS,))
            return

        arrivals = Arrivals(matrix)
        pairs = ClosePairs(matrix, first_keys, feedback, arrivals, effort)
        bar = -math.log(settings.false_alarm_rate)
        candidates = _with_replies(_promising(pairs.candidates, bar), matrix, feedback, arrivals)
        # Those who follow a guesser as nobody else does would make flawless work look common.
        ordinary = np.setdiff1d(working, [one.follower for one, _ in candidates if one.companions < 0.1])
        ordinary = ordinary if len(ordinary) >= len(working) / 2 else working
        ability = Ability(matrix, ordinary[evenly_spaced(len(ordinary), REFERENCE_LEARNERS)])
        scorer = PairScorer(matrix, arrivals, ability, len(pairs.guessers), bar)

        # One account may serve several, and these are not each other's rivals.
        served = defaultdict(list)
        for one, _ in candidates:
            if one.companions < 1:
                served[one.source].append(one.follower)
        passed = [pair for one, directions in candidates if (pair := scorer.weigh(one, directions, served))]
        kept = _best_sources(passed, Teams(matrix.learners, settings.teams))
        writer = Writer(matrix, feedback, arrivals, effort, ability, sharing)
        self.findings = tuple(map(writer.finding, _connected([one for one in kept if not one.slight])))
        self.slight_matches = list(map(writer.slight_match, _connected([one for one in kept if one.slight])))
        rng = np.random.default_rng(settings.seed)
        self.reach = SecondAccounts(matrix, feedback, arrivals, effort, pairs, scorer, rng).reach(ordinary)


def _promising(candidates: list[Candidate], bar: float) -> list[Candidate]:
    """Without those that could hardly pass, and with only so many of those that have look-alikes."""
    kept = [
        one
        for one in sorted(candidates, key=lambda one: one.slight_companions)
        if MOST_HELP_PER_ERROR * one.spared
        > min(bar + evidence_needed(one), SLIGHT_BAR + math.log(one.slight_companions))
    ]
    return kept[: sum(one.slight_companions < 1 for one in kept) + MOST_CROWDED_CANDIDATES]


def _with_replies(
    candidates: list[Candidate], matrix: AnswerMatrix, feedback: Feedback, arrivals: Arrivals
) -> list[tuple[Candidate, list[Replies]]]:
    """Each pair with its one direction, or both where the two take turns."""
    lessons = feedback.lessons(np.unique(np.array([(one.source, one.follower) for one in candidates], np.intp)))
    found = []
    for one in candidates:
        directions = [replies_to(matrix, lessons, one.source, one.follower, one.window)]
        if one.pair_type is PairType.TURNS:
            directions.append(replies_to(matrix, lessons, one.follower, one.source, one.window))
        found.append((with_shared_schedules(one, directions[0], arrivals), directions))
    return found


def _best_sources(passed: list[Passed], teams: Teams) -> list[Passed]:
    """Strongest first, without teammates, and without a source whose questions a likelier one already accounts for.

    Otherwise the honest neighbour of someone who is told would be named too.
    """
    ranked = sorted(passed, key=lambda one: (one.slight, one.candidate.pair_type is not PairType.GUESSER, -one.score))
    allowed = teams.together(*_rows(ranked))
    explained: set[tuple[int, int]] = set()
    kept = []
    for at in np.argsort(~allowed, kind="stable"):
        told = {(one.follower, column) for one in ranked[at].telling for column in one.column[one.followed].tolist()}
        if 2 * len(told - explained) > len(told):
            explained |= told
            if not allowed[at]:
                kept.append(ranked[at])
    return sorted(kept, key=lambda pair: -pair.score)


def _connected(passed: list[Passed]) -> list[list[Passed]]:
    return [[passed[at] for at in part.tolist()] for part in connected_links(_rows(passed).T)]


def _rows(passed: list[Passed]) -> Ints:
    return np.array([(pair.telling[0].source, pair.telling[0].follower) for pair in passed], np.intp).reshape(-1, 2).T
