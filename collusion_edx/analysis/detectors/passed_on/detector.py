"""Finds answers passed on in one course, and writes down the evidence question by question."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from collusion_edx.analysis.arrays import Bools, Ints, even_sample
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.findings import Reach, Remedy
from collusion_edx.analysis.groups import Components, Teams
from collusion_edx.analysis.settings import Settings

from .evidence import ExamPlace, Exchange, Handover, Lesson, PassedOn, Reply, Showing
from .lessons import WAYS, Feedback, Lessons, cell_keys
from .model import Ability, Effort
from .reach import SecondAccounts
from .score import TOLD_ERRORS, PairScorer, PairType, Weighed, evidence_needed
from .search import LEAST_FOLLOWED, Candidate, ClosePairs
from .timing import Arrivals, Replies, by_exam, marked_firsts, replies_to

# The constants of this module were chosen on trials.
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
        effort = Effort(matrix, first_keys)
        working = np.flatnonzero((effort.questions >= LEAST_FOLLOWED) & ~effort.guessing)
        if len(working) < LEAST_LEARNERS:
            few_questions = len(matrix.learners) >= 2 * LEAST_LEARNERS
            self.reach = Reach(0.0, 0.0, False, (Remedy.MORE_QUESTIONS if few_questions else Remedy.MORE_LEARNERS,))
            return

        arrivals = Arrivals(matrix)
        pairs = ClosePairs(matrix, first_keys, feedback, arrivals, effort)
        bar = -math.log(settings.false_alarm_rate)
        candidates = [
            one
            for one in pairs.candidates
            if MOST_HELP_PER_ERROR * one.spared > bar + evidence_needed(one.pair_type, one.companions)
        ]
        candidates.sort(key=lambda candidate: candidate.companions)
        singular = [candidate for candidate in candidates if candidate.companions < 1]
        candidates = candidates[: len(singular) + MOST_CROWDED_CANDIDATES]
        # Those who follow a guesser as nobody else does would make flawless work look common.
        ordinary = np.setdiff1d(working, [candidate.follower for candidate in singular if candidate.companions < 0.1])
        ordinary = ordinary if len(ordinary) >= len(working) / 2 else working
        ability = Ability(matrix, even_sample(ordinary, REFERENCE_LEARNERS))
        scorer = PairScorer(matrix, arrivals, ability, len(pairs.guessers), bar)

        sources = {source for candidate in candidates for source, _ in candidate.ways_round}
        lessons = feedback.lessons(np.array(sorted(sources), np.intp))
        passed = _best_sources(_passing(matrix, lessons, scorer, candidates), Teams(matrix.learners, settings.teams))
        self.findings = tuple(
            map(Writer(matrix, lessons, arrivals, effort, ability).finding, _connected(passed, len(matrix.learners)))
        )
        self.reach = SecondAccounts(matrix, feedback, effort, pairs, scorer, settings.seed).reach(ordinary)


def _passing(
    matrix: AnswerMatrix, lessons: Lessons, scorer: PairScorer, candidates: Sequence[Candidate]
) -> list[Passed]:
    # One account may serve several, and these are not each other's rivals.
    served = defaultdict(list)
    for candidate in candidates:
        if candidate.companions < 1:
            served[candidate.source].append(candidate.follower)
    passed = []
    for candidate in candidates:
        directions = tuple(replies_to(matrix, lessons, *rows) for rows in candidate.ways_round)
        ignored = [np.array([source, follower, *served[source]]) for source, follower in candidate.ways_round]
        if weighed := scorer.weigh(directions, candidate.window, candidate.companions, ignored, candidate.pair_type):
            passed.append(Passed(candidate, directions, weighed))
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
        key=lambda n: (not allowed[n], passed[n].candidate.pair_type is not PairType.GUESSER, -passed[n].weighed.score),
    ):
        pair = passed[one]
        told = {
            follower: set(replies.column[replies.followed(pair.candidate.window)].tolist())
            for _, follower, replies in pair.telling()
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
    return np.array([pair.candidate.ways_round[0] for pair in passed], np.intp).reshape(-1, 2).T


@dataclass(frozen=True)
class Passed:
    candidate: Candidate
    directions: tuple[Replies, ...]
    weighed: Weighed

    def telling(self) -> Iterator[tuple[int, int, Replies]]:
        """Source, follower and replies of each direction in which the answers favour help."""
        each = zip(self.candidate.ways_round, self.directions, self.weighed.helps, strict=True)
        return ((*rows, replies) for rows, replies, help_ in each if help_ > 0)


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
            for source, follower, *_ in pair.telling():
                scores.setdefault(follower, pair.weighed.score)
                scores.setdefault(source, pair.weighed.score)
        members = list(scores)
        return PassedOn(
            members=tuple(self.matrix.learners[row] for row in members),
            scores=tuple(scores.values()),
            exams=self.matrix.exams,
            handovers=tuple(self._handover(pair, members, *one) for pair in pairs for one in pair.telling()),
        )

    def _handover(self, pair: Passed, members: list[int], source: int, follower: int, replies: Replies) -> Handover:
        matrix, effort = self.matrix, self.effort
        followed, exam = replies.followed(pair.candidate.window), matrix.exam_of[replies.column]
        window, own = pair.candidate.window, by_exam(matrix, replies, pair.candidate.window)
        places = self.arrivals.places(
            replies.lesson_column, replies.lesson_time, window, own, np.array([source, follower])
        )

        def showing(on: Bools) -> Showing:
            return Showing(
                int(on.sum()), int(replies.right[on].sum()), float(effort.class_right[replies.column[on]].sum())
            )

        return Handover(
            source=members.index(source),
            follower=members.index(follower),
            score=pair.weighed.score,
            window=pair.candidate.window,
            questions=len(followed),
            followed=int(followed.sum()),
            typical_seconds=float(np.median(replies.seconds[followed])),
            guessing=pair.candidate.pair_type is PairType.GUESSER,
            settings_known=all(matrix.problems[column] for column in replies.column[followed].tolist()),
            source_alone=Showing(
                int(effort.questions[source]), int(effort.right[source]), float(effort.expected[source])
            ),
            with_lead=showing(followed),
            without_lead=showing(~followed),
            look_alikes=pair.candidate.look_alikes,
            places=tuple(
                ExamPlace(
                    e,
                    int(followed[exam == e].sum()),
                    int((exam == e).sum()),
                    int(places[e]),
                    int(self.arrivals.exam_learners[e]),
                )
                for e in np.unique(exam[followed]).tolist()
            ),
            exchanges=tuple(self._exchanges(source, follower, replies, followed)),
        )

    def _exchanges(self, source: int, follower: int, replies: Replies, followed: Bools) -> Iterator[Exchange]:
        matrix, at = self.matrix, marked_firsts(self.matrix, follower)
        ways = self.lessons.way[self.lessons.of(source)]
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
