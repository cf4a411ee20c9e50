"""Gives real learners of the course a second account, to learn what share of such pairs the course would reveal."""

from dataclasses import dataclass, replace

import numpy as np

from collusion_edx.analysis.arrays import Ints, evenly_spaced
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.findings import Reach, Remedy

from .lessons import Feedback, Lessons
from .model import Effort
from .score import Candidate, PairScorer, PairType, with_shared_schedules
from .search import LEAST_FOLLOWED, ClosePairs, proposals
from .timing import WINDOWS, Arrivals, Replies, following, marked_firsts

# Chosen. These describe the planted second accounts, and change no finding.
PLANTED = 20
# The chances that the second account is asked, where the learner would have been wrong and where right.
ALWAYS, WHEN_STUCK = (1.0, 1.0), (0.8, 0.15)
TYPICAL_SECONDS = 20


@dataclass
class SecondAccounts:
    matrix: AnswerMatrix
    feedback: Feedback
    arrivals: Arrivals
    effort: Effort
    pairs: ClosePairs
    scorer: PairScorer
    rng: np.random.Generator

    def reach(self, rows: Ints) -> Reach:
        """Among these learners, those who did at least half as much as the busier ones: dropouts gain nothing."""
        effort = self.effort
        done = effort.questions[rows]
        busy = rows[done >= np.quantile(done, 0.95) / 2]
        planted = busy[evenly_spaced(len(busy), PLANTED)].tolist()
        always, when_stuck = (self._share_found(planted, asking) for asking in (ALWAYS, WHEN_STUCK))
        lacking = {
            Remedy.MORE_QUESTIONS: True,
            Remedy.HARDER_QUESTIONS: effort.right[rows].sum() > 0.8 * done.sum(),
            Remedy.MORE_LEARNERS: len(rows) < 30,
        }
        remedies = tuple(remedy for remedy, helps in lacking.items() if helps and always < 0.9)
        return Reach(always, when_stuck, always >= 0.5, remedies, self.pairs.searched)

    def _share_found(self, rows: list[int], asking: tuple[float, float]) -> float:
        """The search must propose a pair, with no more reading than a real source gets, and the pair must then pass."""
        planted = [self._planted(row, asking) for row in rows]
        accounts = self.arrivals.learners + np.arange(len(rows))
        row = np.repeat(accounts, [len(one.lesson_time) for one in planted])
        column = np.concatenate([one.lesson_column for one in planted])
        lessons = Lessons(row, column, np.concatenate([one.lesson_time for one in planted]), np.zeros_like(row))
        proposed = set(zip(*proposals(self.arrivals, lessons, self.pairs.budget), strict=True))
        each = zip(accounts, planted, strict=True)
        return sum((account, one.follower) in proposed and self._passes(one) for account, one in each) / len(rows)

    def _planted(self, row: int, asking: tuple[float, float]) -> Replies:
        cells, at = self.matrix.firsts, marked_firsts(self.matrix, row)
        column, right, time = cells.column[at], cells.right[at], cells.time[at]
        possible = self.feedback.given[column] & np.isfinite(time)
        told = self.rng.random(len(at)) < np.array(asking)[right] * possible
        # A coarse clock hides who came first.
        tick = self.matrix.clocks[self.matrix.exam_of[column]].clip(0.001)
        ahead = self.rng.lognormal(np.log(TYPICAL_SECONDS), 0.5, len(at))
        seconds = np.where(told, np.floor(ahead / tick + self.rng.random(len(at))) * tick, np.nan)
        lessons = column[told], (time - seconds)[told]
        return Replies(row, row, WINDOWS[-1], column, right | told, seconds, seconds * np.nan, *lessons)

    def _passes(self, replies: Replies) -> bool:
        exam = self.matrix.exam_of[replies.column[replies.followed]]
        seen = following(1, np.zeros_like(exam), exam, replies.seconds[replies.followed], self.pairs.crowding)
        if seen.followed[0] < LEAST_FOLLOWED:
            return False
        window = seen.window[0]
        replies = replace(replies, window=WINDOWS[window])
        companions = self.pairs.look_alikes[PairType.GUESSER].companions(window, seen.closeness[0, window])
        pair = Candidate(replies.source, replies.follower, PairType.GUESSER, replies.window, companions)
        return self.scorer.weigh(with_shared_schedules(pair, replies, self.arrivals), [replies], {}) is not None
