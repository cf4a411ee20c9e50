"""Plants pairs into the course, to learn how far evidence overshoots a threshold and what the course could reveal."""

from __future__ import annotations

import numpy as np

from collusion_edx.analysis.arrays import Floats, Ints
from collusion_edx.analysis.course.matrix import GAP
from collusion_edx.analysis.findings import Reach, Remedy

from .model import MIXED, Answers, Honest
from .pace import random_pairs
from .responses import Overlap
from .score import RATES, PairAnswers, Pairing, PairTest, over_rates

PLANTED = 400  # Derived: the share that passes then has a standard error of at most 0.025.
PATH = 100  # Chosen on trials: the answers after which nearly every planted copier has passed.


class Planting:
    """Random learners as sources, each with a random classmate who takes some of their answers."""

    def __init__(self, honest: Honest, judged: Ints, seed: int) -> None:
        self._honest, self._rng, self._learners = honest, np.random.default_rng(seed), len(judged)
        responses = honest.responses
        source, copier = random_pairs(judged, PLANTED, self._rng)
        own, pair = responses.cells.of(source), np.repeat(np.arange(PLANTED), responses.answers[source])
        theirs, exam = responses.cell(copier[pair], responses.column[own]), responses.exam[own]
        # A copier sits the source's exams, but is dealt their own questions from a bank.
        shared = (theirs != GAP) | ~responses.sat[copier[pair], exam]
        self._share_in_common, self._share_wrong = shared.mean(), responses.wrong[own].mean()
        own, theirs = own[shared], theirs[shared]
        self._overlap = Overlap((PLANTED, responses.exams), pair[shared], exam[shared], np.array([own, own]))

        luck = self._rng.random(len(own))
        alone = luck < honest.chance_if_copied[own]
        self._same_anyway = np.where(theirs != GAP, responses.option[own] == responses.option[theirs], alone)
        erring = ~responses.wrong[own] | (luck < honest.first.any_wrong[own])
        self._wrong_anyway = np.where(theirs != GAP, responses.wrong[theirs], erring)

    def allowance(self, level: float) -> float:
        """By how much Ville's bound overstates the chance that honest evidence ever passes the level, as a log.

        That chance is exp(-level) times the mean of exp(-overshoot) among copiers. It is simulated for a scan after
        every single answer, in a course that goes on for ever with questions like these.
        """
        pair = self._overlap.pair
        steps = self._compared(RATES[pair % len(RATES)], self._honest.first).copying[:, 0]
        counts = np.bincount(pair, minlength=PLANTED)
        starts, counts = (counts.cumsum() - counts)[counts > 0, None], counts[counts > 0, None]
        paths = over_rates(steps[:, starts + self._rng.integers(counts, size=(len(counts), PATH))].cumsum(2))
        passing = paths[(paths > level).any(1)]
        overshoot = passing[np.arange(len(passing)), (passing > level).argmax(1)] - level
        # Ten imagined paths with no overshoot keep the estimate on the safe side where few pass.
        return -float(np.log((np.exp(-overshoot).sum() + 10) / (len(overshoot) + 10)))

    def reach(self, test: PairTest, traced: tuple[float, float]) -> Reach:
        """With no help from time. Those who share only most answers are often no more than a slight match.

        `traced` has the same two shares for traces.py. On randomised questions, only that sees answers that are
        copied as they stand. This test sees those who share their working.
        """

        def found(pairing: Pairing) -> tuple[float, float]:
            every, most = (self._compared(rate, pairing.answers[0]) for rate in (1, 0.6))
            passing = test.scores(pairing, every, None).overall > test.bar
            return float(passing.mean()), float((test.slight_untimed(pairing, most) > test.slight_bar).mean())

        copied, working = found(test.pairings[0]), None
        if self._honest.share_randomised > MIXED:
            copied, working = found(test.pairings[1]) if self._honest.by_kind else (0, 0), copied[0]
        sharing_all, sharing_most = map(max, copied, traced)
        lacking = {
            Remedy.MORE_QUESTIONS: True,
            Remedy.HARDER_QUESTIONS: self._share_wrong < 0.2,
            Remedy.MORE_OVERLAP: self._share_in_common < 0.75,
            Remedy.MORE_LEARNERS: self._learners < 20,
        }
        remedies = tuple(
            remedy for remedy, helps in lacking.items() if helps and (sharing_all < 0.9 or sharing_most < 0.5)
        )
        return Reach(
            sharing_all, sharing_most, max(sharing_all, working or 0) >= 0.5, remedies, sharing_working=working
        )

    def _compared(self, rate: float | Floats, first: Answers) -> PairAnswers:
        honest, cells = self._honest, self._overlap.cells
        same = self._same_anyway | (self._rng.random(len(self._same_anyway)) < rate)
        wrong = honest.first.wrong[cells]
        wrong[1, ~same] = self._wrong_anyway[~same]
        return PairAnswers(
            self._overlap,
            same,
            first.counted[cells[0]],
            first.set_aside[cells],
            wrong,
            honest.chance_if_copied[cells],
            honest.first.any_wrong[cells],
            honest.first.option[cells],
        )
