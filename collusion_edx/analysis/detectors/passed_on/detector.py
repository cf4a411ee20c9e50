"""Finds answers passed on in one course, and writes down the evidence question by question."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from collusion_edx.analysis.arrays import Bools, Ints, even_sample
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.detectors.patterns.evidence import FoundPattern
from collusion_edx.analysis.findings import Reach, Remedy
from collusion_edx.analysis.groups import Components, Teams
from collusion_edx.analysis.settings import Settings

from .evidence import ExamPlace, Exchange, Handover, Lesson, PassedOn, Reply, Showing
from .lessons import WAYS, Feedback, Lessons, cell_keys
from .model import Ability, Effort
from .reach import SecondAccounts
from .score import TOLD_ERRORS, PairScorer, PairType, Passed, evidence_needed
from .search import LEAST_FOLLOWED, ClosePairs
from .timing import Arrivals, Replies, marked_firsts, replies_to

# The constants of this module were chosen on trials.
LEAST_LEARNERS = 8
REFERENCE_LEARNERS = 600
# Of the candidates that have look-alikes, only this many are weighed: those with the fewest.
MOST_CROWDED_CANDIDATES = 300
# Nor is a candidate weighed unless it would pass with this much for each error spared, which few pairs come near.
MOST_HELP_PER_ERROR = 1.3


class Detector:
    def __init__(self, matrix: AnswerMatrix, settings: Settings) -> None:
        self.slight_matches: list[FoundPattern] = []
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
        effort = Effort(matrix, first_keys)
        working = np.flatnonzero((effort.questions >= LEAST_FOLLOWED) & ~effort.guessing)
        if len(working) < LEAST_LEARNERS:
            few_questions = len(matrix.learners) >= 2 * LEAST_LEARNERS
            self.reach = Reach(0.0, 0.0, False, (Remedy.MORE_QUESTIONS if few_questions else Remedy.MORE_LEARNERS,))
            return

        arrivals = Arrivals(matrix)
        pairs = ClosePairs(matrix, first_keys, feedback, arrivals, effort)
        bar = -math.log(settings.false_alarm_rate)
        candidates = [one for one in pairs.candidates if MOST_HELP_PER_ERROR * one.spared > bar + evidence_needed(one)]
        candidates.sort(key=lambda candidate: candidate.companions)
        singular = [candidate for candidate in candidates if candidate.companions < 1]
        candidates = candidates[: len(singular) + MOST_CROWDED_CANDIDATES]
        # Those who follow a guesser as nobody else does would make flawless work look common.
        ordinary = np.setdiff1d(working, [candidate.follower for candidate in singular if candidate.companions < 0.1])
        ordinary = ordinary if len(ordinary) >= len(working) / 2 else working
        ability = Ability(matrix, even_sample(ordinary, REFERENCE_LEARNERS))
        scorer = PairScorer(matrix, arrivals, ability, len(pairs.guessers), bar)

        lessons = feedback.lessons(np.unique(np.array([one[:2] for one in candidates], np.intp)))
        # One account may serve several, and these are not each other's rivals.
        served = defaultdict(list)
        for one in singular:
            served[one.source].append(one.follower)
        passed = []
        for one in candidates:
            directions = [replies_to(matrix, lessons, one.source, one.follower, one.window)]
            if one.pair_type is PairType.TURNS:
                directions.append(replies_to(matrix, lessons, one.follower, one.source, one.window))
            passed.append(scorer.weigh(one, directions, served))
        kept = _best_sources(list(filter(None, passed)), Teams(matrix.learners, settings.teams))
        writer = Writer(matrix, lessons, arrivals, effort, ability)
        self.findings = tuple(map(writer.finding, _connected(kept, len(matrix.learners))))
        rng = np.random.default_rng(settings.seed)
        self.reach = SecondAccounts(matrix, feedback, effort, pairs, scorer, rng).reach(ordinary)


def _best_sources(passed: list[Passed], teams: Teams) -> list[Passed]:
    """Strongest first, without teammates, and without a source whose questions a likelier one already accounts for.

    Otherwise the honest neighbour of someone who is told would be named too.
    """
    ranked = sorted(passed, key=lambda pair: (pair.pair_type is not PairType.GUESSER, -pair.score))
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


def _connected(passed: list[Passed], learners: int) -> list[list[Passed]]:
    linked = Components(learners)
    linked.link(*_rows(passed))
    groups = defaultdict(list)
    for pair in passed:
        groups[linked.root[pair.telling[0].source]].append(pair)
    return list(groups.values())


def _rows(passed: list[Passed]) -> Ints:
    return np.array([(pair.telling[0].source, pair.telling[0].follower) for pair in passed], np.intp).reshape(-1, 2).T


@dataclass(frozen=True)
class Writer:
    matrix: AnswerMatrix
    lessons: Lessons
    arrivals: Arrivals
    effort: Effort
    ability: Ability

    def finding(self, pairs: Sequence[Passed]) -> PassedOn:
        """The pairs are connected, and come strongest first."""
        scores: dict[int, float] = {}
        for pair in pairs:
            for replies in pair.telling:
                scores.setdefault(replies.follower, pair.score)
                scores.setdefault(replies.source, pair.score)
        members = list(scores)
        return PassedOn(
            members=tuple(self.matrix.learners[row] for row in members),
            scores=tuple(scores.values()),
            exams=self.matrix.exams,
            handovers=tuple(self._handover(pair, members, one) for pair in pairs for one in pair.telling),
        )

    def _handover(self, pair: Passed, members: list[int], replies: Replies) -> Handover:
        matrix, effort, source, followed = self.matrix, self.effort, replies.source, replies.followed
        exam, usual = matrix.exam_of[replies.column], effort.class_right[replies.column]
        counts = (np.bincount(exam, on, len(matrix.exams)).astype(int) for on in (followed, None))
        by_exam = np.column_stack([*counts, self.arrivals.places(replies), self.arrivals.exam_learners]).tolist()

        def showing(on: Bools) -> Showing:
            return Showing(int(on.sum()), int(replies.right[on].sum()), float(usual[on].sum()))

        alone = Showing(int(effort.questions[source]), int(effort.right[source]), float(effort.expected[source]))
        return Handover(
            source=members.index(source),
            follower=members.index(replies.follower),
            score=pair.score,
            window=replies.window,
            questions=len(followed),
            followed=int(followed.sum()),
            typical_seconds=float(np.median(replies.seconds[followed])),
            guessing=pair.pair_type is PairType.GUESSER,
            settings_known=all(matrix.problems[column] for column in replies.column[followed].tolist()),
            source_alone=alone,
            with_lead=showing(followed),
            without_lead=showing(~followed),
            look_alikes=pair.look_alikes,
            places=tuple(ExamPlace(at, *by_exam[at]) for at in np.unique(exam[followed]).tolist()),
            exchanges=tuple(self._exchanges(replies)),
        )

    def _exchanges(self, replies: Replies) -> Iterator[Exchange]:
        matrix, at, followed = self.matrix, marked_firsts(self.matrix, replies.follower), replies.followed
        ways = self.lessons.way[self.lessons.of(replies.source)]
        learnt = zip(replies.lesson_column.tolist(), replies.lesson_time.tolist(), ways.tolist(), strict=True)
        lessons = {column: Lesson(time, WAYS[way]) for column, time, way in learnt}
        chance, errors = self.ability.chances(replies.column, replies.right), TOLD_ERRORS[-1]
        weights = followed * np.log(np.where(replies.right, (1 - errors * (1 - chance)) / chance, errors))
        columns = replies.column, matrix.firsts.code[at], replies.right, matrix.firsts.time[at], followed, weights
        for column, code, right, time, soon, weight in zip(*(values.tolist() for values in columns), strict=True):
            question = matrix.questions[column]
            yield Exchange(
                key=question.key,
                title=question.title,
                exam=question.exam,
                class_right=round(float(self.effort.class_right[column]), 3),
                followed=soon,
                lesson=lessons.get(column),
                reply=Reply(
                    None if math.isnan(time) else time, matrix.options[column][code], bool(right), round(weight, 3)
                ),
            )
