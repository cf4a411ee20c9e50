"""Writes down, question by question, why pairs passed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from collusion_edx.analysis.arrays import Bools, Ints
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.detectors.patterns.evidence import Basis, FoundPattern
from collusion_edx.analysis.detectors.patterns.reasons import slight_match

from .evidence import ExamPlace, Exchange, Guess, Handover, Lesson, PassedOn, Reply, Showing
from .lessons import WAYS, Feedback
from .model import Ability, Effort
from .score import LINGERING, SLIGHT_BAR, TOLD_ERRORS, PairType, Passed, step_evidence
from .timing import Arrivals, Replies, marked_firsts


@dataclass(frozen=True)
class Writer:
    matrix: AnswerMatrix
    feedback: Feedback
    arrivals: Arrivals
    effort: Effort
    ability: Ability
    sharing: Sequence[Ints]

    def slight_match(self, pairs: Sequence[Passed]) -> FoundPattern:
        """It rests on the followers' right answers soon after a lesson."""
        cells, directions = self.matrix.firsts, [one for pair in pairs for one in pair.telling]
        at = np.concatenate([marked_firsts(self.matrix, one.follower)[one.followed] for one in directions])
        at = at[cells.right[at] == 1]
        return slight_match(
            self.matrix,
            np.unique([(one.source, one.follower) for one in directions]),
            Basis.IN_TURN if all(pair.candidate.after for pair in pairs) else Basis.PASSED_ON,
            list(zip(cells.column[at].tolist(), cells.code[at].tolist(), strict=True)),
            kept_step=any(step_evidence(pair.telling, self.arrivals) > SLIGHT_BAR for pair in pairs),
        )

    def finding(self, pairs: Sequence[Passed]) -> PassedOn:
        """The pairs are connected, and come strongest first."""
        scores: dict[int, float] = {}
        for pair in pairs:
            for replies in pair.telling:
                scores.setdefault(replies.follower, pair.score)
                scores.setdefault(replies.source, pair.score)
        members = list(scores)
        # The others in the case are not classmates who happen to follow as closely.
        in_case = members + [row for rows in self.sharing if np.isin(rows, members).sum() > 1 for row in rows.tolist()]
        return PassedOn(
            members=tuple(self.matrix.learners[row] for row in members),
            scores=tuple(scores.values()),
            exams=self.matrix.exams,
            handovers=tuple(self._handover(pair, members, one, in_case) for pair in pairs for one in pair.telling),
        )

    def _handover(self, pair: Passed, members: list[int], replies: Replies, in_case: list[int]) -> Handover:
        matrix, effort, source, followed = self.matrix, self.effort, replies.source, replies.followed
        exam, usual = matrix.exam_of[replies.column], effort.class_right[replies.column]
        counts = (np.bincount(exam, on, len(matrix.exams)).astype(int) for on in (followed, None))
        by_exam = np.column_stack(
            [*counts, self.arrivals.places(replies, in_case), self.arrivals.exam_learners]
        ).tolist()

        def showing(on: Bools) -> Showing:
            return Showing(int(on.sum()), int(replies.right[on].sum()), float(usual[on].sum()))

        # At the same tick of the clock, or a little past the window, the follower may or may not have had help.
        near = (replies.seconds >= 0) & (replies.seconds <= LINGERING * replies.window)
        guessing = pair.candidate.pair_type is PairType.GUESSER
        alone = Showing(int(effort.questions[source]), int(effort.right[source]), float(effort.expected[source]))
        return Handover(
            source=members.index(source),
            follower=members.index(replies.follower),
            score=pair.score,
            window=replies.window,
            questions=len(followed),
            followed=int(followed.sum()),
            typical_seconds=float(np.median(replies.seconds[followed])),
            guessing=guessing,
            settings_known=all(matrix.problems[column] for column in replies.column[followed].tolist()),
            source_alone=alone,
            with_lead=showing(followed),
            without_lead=showing(~near),
            look_alikes=pair.candidate.look_alikes,
            places=tuple(ExamPlace(at, *by_exam[at]) for at in np.unique(exam[followed]).tolist()),
            exchanges=tuple(self._exchanges(replies)),
            guesses=tuple(self._guesses(source)) if guessing else (),
        )

    def _exchanges(self, replies: Replies) -> Iterator[Exchange]:
        matrix, at, followed = self.matrix, marked_firsts(self.matrix, replies.follower), replies.followed
        ways = self.feedback.lessons(np.array([replies.source])).way
        learnt = zip(replies.lesson_column.tolist(), replies.lesson_time.tolist(), ways.tolist(), strict=True)
        lessons = {column: Lesson(time, WAYS[way]) for column, time, way in learnt}
        chance, errors = self.ability.chances(replies.column, replies.right), TOLD_ERRORS[-1]
        weights = followed * np.log(np.where(replies.right, (1 - errors * (1 - chance)) / chance, errors))
        columns = replies.column, at, replies.right, matrix.firsts.time[at], followed, weights
        for column, cell, right, time, soon, weight in zip(*(values.tolist() for values in columns), strict=True):
            question = matrix.questions[column]
            yield Exchange(
                key=question.key,
                title=question.title,
                exam=question.exam,
                class_right=round(float(self.effort.class_right[column]), 3),
                followed=soon,
                lesson=lessons.get(column),
                reply=Reply(
                    None if math.isnan(time) else time,
                    matrix.own_text(matrix.firsts, cell),
                    bool(right),
                    round(weight, 3),
                ),
            )

    def _guesses(self, row: int) -> Iterator[Guess]:
        matrix, cells, asked = self.matrix, self.matrix.firsts, self.effort.asked
        answers: dict[int, int | None] = {int(cells.column[at]): at for at in marked_firsts(matrix, row).tolist()}
        answers |= dict.fromkeys(asked.subject[asked.learner == row].tolist())
        for column, at in sorted(answers.items()):
            question, usual = matrix.questions[column], round(float(self.effort.class_right[column]), 3)
            text = None if at is None else matrix.own_text(cells, at)
            yield Guess(question.title, question.exam, usual, text, at is not None and bool(cells.right[at]))
