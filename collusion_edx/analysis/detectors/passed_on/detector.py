"""Runs the steps in order."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from collusion_edx.analysis.arrays import Bools, Ints
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.findings import Reach, Remedy
from collusion_edx.analysis.groups import Components, Teams
from collusion_edx.analysis.settings import Settings

from .evidence import ExamPlace, Exchange, Handover, Lesson, PassedOn, Reply, Showing
from .lessons import WAYS, Feedback, Lessons, cell_keys, evenly
from .model import Ability, Tries
from .reach import SecondAccounts
from .score import TOLD_ERRORS, Bond, Scales, Weighed, handicap
from .search import LEAST_FOLLOWED, Candidate, ClosePairs
from .timing import Arrivals, Trail, by_exam, marked_firsts, trail_of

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


@dataclass(frozen=True)
class Passed:
    candidate: Candidate
    trails: tuple[Trail, ...]
    weighed: Weighed

    def telling(self) -> Iterator[tuple[int, int, Trail]]:
        """Source, follower and trail of each direction in which the answers favour help."""
        each = zip(self.candidate.directions, self.trails, self.weighed.helps, strict=True)
        return ((*rows, trail) for rows, trail, help_ in each if help_ > 0)


@dataclass(frozen=True)
class Writer:
    matrix: AnswerMatrix
    lessons: Lessons
    arrivals: Arrivals
    tries: Tries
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

    def _handover(self, pair: Passed, members: list[int], source: int, follower: int, trail: Trail) -> Handover:
        matrix, tries = self.matrix, self.tries
        followed, exam = trail.followed(pair.candidate.window), matrix.exam_of[trail.column]
        window, own = pair.candidate.window, by_exam(matrix, trail, pair.candidate.window)
        places = self.arrivals.places(trail.lesson_column, trail.lesson_time, window, own, np.array([source, follower]))

        def showing(on: Bools) -> Showing:
            return Showing(int(on.sum()), int(trail.right[on].sum()), float(tries.class_right[trail.column[on]].sum()))

        return Handover(
            source=members.index(source),
            follower=members.index(follower),
            score=pair.weighed.score,
            window=pair.candidate.window,
            questions=len(followed),
            followed=int(followed.sum()),
            typical_seconds=float(np.median(trail.seconds[followed])),
            guessing=pair.candidate.bond is Bond.GUESSER,
            settings_known=all(matrix.problems[column] for column in trail.column[followed].tolist()),
            source_alone=Showing(int(tries.questions[source]), int(tries.right[source]), float(tries.expected[source])),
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
            exchanges=tuple(self._exchanges(source, follower, trail, followed)),
        )

    def _exchanges(self, source: int, follower: int, trail: Trail, followed: Bools) -> Iterator[Exchange]:
        matrix, at = self.matrix, marked_firsts(self.matrix, follower)
        ways = self.lessons.way[self.lessons.of(source)]
        learnt = zip(trail.lesson_column.tolist(), trail.lesson_time.tolist(), ways.tolist(), strict=True)
        lessons = {column: Lesson(time, WAYS[way]) for column, time, way in learnt}
        chance, errors = self.ability.chances(trail.column, trail.right), TOLD_ERRORS[-1]
        weights = followed * np.log(np.where(trail.right, (1 - errors * (1 - chance)) / chance, errors))
        columns = trail.column, matrix.firsts.code[at], trail.right, matrix.firsts.time[at], followed, weights
        for column, code, right, time, soon, weight in zip(*(values.tolist() for values in columns), strict=True):
            question = matrix.questions[column]
            yield Exchange(
                key=question.key,
                title=question.title,
                exam=question.exam,
                class_right=round(float(self.tries.class_right[column]), 3),
                followed=soon,
                lesson=lessons.get(column),
                reply=Reply(
                    None if math.isnan(time) else time, matrix.options[column][code], bool(right), round(weight, 3)
                ),
            )
