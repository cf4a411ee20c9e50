"""Gives real learners of the course a second account, to learn what share of such pairs the course would reveal."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from collusion_edx.analysis.arrays import Ints, even_sample
from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.findings import Reach, Remedy

from .lessons import Feedback
from .model import Effort
from .score import Candidate, PairScorer, PairType
from .search import LEAST_FOLLOWED, ClosePairs
from .timing import WINDOWS, Replies, following, marked_firsts

# These describe the planted second accounts, and change no finding.
PLANTED = 20
# The chances that the second account is asked, where the learner would have been wrong and where right.
ALWAYS, WHEN_STUCK = (1.0, 1.0), (0.8, 0.15)
TYPICAL_SECONDS = 20


@dataclass
class SecondAccounts:
    matrix: AnswerMatrix
    feedback: Feedback
    effort: Effort
    pairs: ClosePairs
    scorer: PairScorer
    rng: np.random.Generator

    def reach(self, rows: Ints) -> Reach:
        """Among these learners, those who did at least half as much as the busier ones: dropouts gain nothing."""
        effort = self.effort
        done = effort.questions[rows]
        planted = even_sample(rows[done >= np.quantile(done, 0.95) / 2], PLANTED)
        times = self.matrix.firsts.time[self.matrix.firsts.of(planted)]
        # A coarse clock hides who came first.
        tick = np.gcd.reduce(np.rint(1000 * times[np.isfinite(times)]).astype(np.int64), initial=0).clip(1) / 1000
        always, when_stuck = (
            float(np.mean([self._found(row, asking, tick) for row in planted.tolist()]))
            for asking in (ALWAYS, WHEN_STUCK)
        )
        lacking = {
            Remedy.MORE_QUESTIONS: True,
            Remedy.HARDER_QUESTIONS: effort.right[rows].sum() > 0.8 * done.sum(),
            Remedy.MORE_LEARNERS: len(rows) < 30,
        }
        remedies = tuple(remedy for remedy, helps in lacking.items() if helps and always < 0.9)
        return Reach(always, when_stuck, always >= 0.5, remedies)

    def _found(self, row: int, asking: tuple[float, float], tick: float) -> bool:
        cells, at = self.matrix.firsts, marked_firsts(self.matrix, row)
        column, right, time = cells.column[at], cells.right[at], cells.time[at]
        told = self.rng.random(len(at)) < np.array(asking)[right] * self.feedback.given[column] * np.isfinite(time)
        ahead = self.rng.lognormal(np.log(TYPICAL_SECONDS), 0.5, len(at))
        seconds = np.where(told, np.floor(ahead / tick + self.rng.random(len(at))) * tick, np.nan)
        near = (seconds > 0) & (seconds <= WINDOWS[-1])
        exam = self.matrix.exam_of[column[near]]
        seen = following(1, np.zeros_like(exam), exam, seconds[near], self.pairs.crowding)
        if seen.followed[0] < LEAST_FOLLOWED:
            return False
        window = seen.window[0]
        companions = self.pairs.look_alikes[PairType.GUESSER].companions(window, seen.closeness[0, window])
        pair, lessons = Candidate(row, row, PairType.GUESSER, WINDOWS[window], companions), (time - seconds)[told]
        replies = Replies(row, row, pair.window, column, right | told, seconds, seconds * np.nan, column[told], lessons)
        return self.scorer.weigh(pair, [replies], {}) is not None
