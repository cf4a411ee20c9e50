"""Writes down, question by question, why a pair passed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from collusion_edx.analysis.arrays import Bools
from collusion_edx.analysis.course.matrix import AnswerMatrix

from .ability import Ability
from .arrivals import Arrivals
from .evidence import ExamPlace, Exchange, Handover, Lesson, PassedOn, Reply, Showing
from .guessing import Tries
from .lessons import WAYS, Lessons
from .pairs import Candidate
from .trails import Trail, by_exam, marked_firsts
from .weighing import TOLD_ERRORS, Bond, Weighed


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
