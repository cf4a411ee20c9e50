"""Classmates who follow a pair's shared errors too. They show an outside cause, and what it makes likely.

A pair alone cannot tell copying from a sheet that both follow closely. But a sheet has other followers, and once
their answers are known, two of them are no more alike than any two. Those who copy still share their odd errors.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints, evenly_spaced
from collusion_edx.analysis.groups import Teams

from .model import Honest
from .responses import Overlap
from .score import PairAnswers, Pairing, PairTest

# These constants were all chosen on trials.
# A follower is tested for giving this share of the pair's errors.
FOLLOWING = 0.5
# Of those taken for followers, at most this share are expected to be so by chance.
FALSE_FOLLOWERS = 0.5
# Besides a pair, an outside cause is expected to reach this many. The likeliest few classmates are weighed for it.
OTHERS_REACHED, MOST_WEIGHED = 4, 6
# A third learner who could as well be copying the pair as sharing a cause with them favours a cause by this much.
THIRD_LEARNER = 30
# All classmates together favour it by at most this, which raises the expected pairs to those of a group of eight.
MOST_ODDS = 3000
# A sheet is learnt from no more followers than this.
MOST_READ = 100
# How many followers' answers the honest model is worth. Each pair gets the value that fits their answers best.
TRUST = np.array([0.1, 1, 10], np.float32)


@dataclass(frozen=True)
class Company:
    rows: Ints  # Sorted.
    is_read: Bools  # (learners,): those of them whose answers are counted below.
    gave: Ints  # (options,)
    answered: Ints  # (questions,)

    @property
    def pairs(self) -> float:
        """How many pairs share the cause, with the two for whom it was found."""
        return (len(self.rows) + 2) * (len(self.rows) + 1) / 2


@dataclass(frozen=True)
class Surroundings:
    cause_odds: float  # The log of how much likelier classmates' answers make an outside cause.
    company: Company | None


class Classmates:
    def __init__(self, honest: Honest, test: PairTest, judged: Ints, teams: Teams) -> None:
        self._responses, self._test, self._teams, self._learners = honest.responses, test, teams, len(judged)
        responses, first = honest.responses, honest.first
        errors = np.flatnonzero(first.wrong & honest.counted)
        gain = np.log1p(FOLLOWING / (1 - FOLLOWING) / first.chance[errors])
        shape = len(responses.is_error), responses.shape[0]
        self._gains = csr_array((gain.astype(float), (first.option[errors], responses.cells.row[errors])), shape)
        self._answered = np.zeros(responses.shape[::-1], bool)
        self._answered[responses.column, responses.cells.row] = honest.counted

    def around(self, pair: Ints, pairing: Pairing, compared: PairAnswers) -> Surroundings:
        """`compared` holds this one pair."""
        errors = pairing.answers[0].option[compared.overlap.cells[0, compared.shared_errors]]
        rows, evidence = self._candidates(pair, errors)
        # The followers are the first few, by the e-BH procedure of Wang and Ramdas (2022).
        passing = evidence >= np.log(self._learners / FALSE_FOLLOWERS / np.arange(1, len(rows) + 1))
        followers = int(np.flatnonzero(passing).max(initial=-1)) + 1
        prior = np.log(OTHERS_REACHED / self._learners)
        weighed, read = (
            np.flatnonzero(evidence[:MOST_WEIGHED] + prior > np.log(0.2)),
            evenly_spaced(followers, MOST_READ),
        )
        tried = np.union1d(weighed, read)
        if not len(tried):
            return Surroundings(0, None)
        # Those who keep step with the pair are no strangers to them.
        beside = tried[self._keep_step(pair, rows[tried], errors)]
        unread = np.setdiff1d(np.arange(followers), read)
        weighed, read = np.setdiff1d(weighed, beside), np.setdiff1d(read, beside)
        odds = np.minimum(evidence[weighed] + prior, np.log(THIRD_LEARNER) - self._copying(pair, rows[weighed]))
        # A few who give nearly all of the errors may be copying too. Answers cannot tell that from a sheet, so size
        # must: each further follower halves the share of the errors that such a one may lack.
        read = read[self._share_given(rows[read], errors) <= 1 - 0.5 ** (len(read) + len(unread))]
        company = self._company(rows[read], rows[unread]) if len(read) else None
        return Surroundings(float(min(np.logaddexp(0, odds).sum(), np.log(MOST_ODDS))), company)

    def given(self, company: Company, pairing: Pairing, compared: PairAnswers) -> PairAnswers:
        """With each answer at least as likely as the company's answers make it, by a Pólya urn."""
        responses, overlap = self._responses, compared.overlap
        option = np.array([side.option[cells] for side, cells in zip(pairing.answers, overlap.cells, strict=True)])
        # A company that was found for another pair may hold these two, who must not explain themselves.
        inside = company.is_read[responses.cells.row[overlap.cells]]
        gave = company.gave[option] - (inside[:, None] & (responses.option[overlap.cells][:, None] == option)).sum(0)
        answered = company.answered[responses.question_of[option]] - inside.sum(0)
        trust = TRUST[:, None, None]
        chances = ((gave + trust * compared.chance) / (answered + trust)).astype(np.float32)
        best = overlap.by_exam(np.log(chances)).sum((1, 3)).argmax(0)
        chance = np.take_along_axis(chances, best[overlap.pair][None, None], 0)[0]
        return replace(compared, chance=np.maximum(compared.chance, chance))

    def _candidates(self, pair: Ints, errors: Ints) -> tuple[Ints, Floats]:
        """Those who may follow these errors, likeliest first, and their log ratios."""
        counted = self._answered[self._responses.question_of[errors]]
        answered = counted.view(np.uint8).sum(0, dtype=np.min_scalar_type(len(errors) + 1))
        evidence = self._gains[errors].T @ np.ones(len(errors)) + np.log1p(-FOLLOWING) * answered
        evidence[pair] = -np.inf
        rows = np.flatnonzero(evidence > -np.log(FALSE_FOLLOWERS))
        for one in pair:
            rows = rows[~self._teams.together(np.full(len(rows), one), rows)]
        rows = rows[np.argsort(-evidence[rows], kind="stable")]
        return rows, evidence[rows]

    def _share_given(self, rows: Ints, errors: Ints) -> Floats:
        """Of the errors on the questions that each of these answered."""
        responses, questions = self._responses, self._responses.question_of[errors]
        counted, options = (
            self._answered[questions, rows[:, None]],
            responses.option[responses.cell(rows[:, None], questions)],
        )
        return np.asarray(((counted & (options == errors)).sum(1) + 0.5) / (counted.sum(1) + 1))

    def _company(self, read: Ints, unread: Ints) -> Company:
        responses = self._responses
        gave = np.bincount(responses.option[responses.cells.of(read)], minlength=len(responses.is_error))
        is_read = np.bincount(read, minlength=responses.shape[0]) > 0
        return Company(np.union1d(read, unread), is_read, gave, np.add.reduceat(gave, responses.key))

    def _with_each(self, pair: Ints, rows: Ints) -> Overlap:
        return self._responses.overlap(np.repeat(pair, len(rows)), np.tile(rows, 2))

    def _copying(self, pair: Ints, rows: Ints) -> Floats:
        """The log ratio of copying against a cause, between each of these and the closer of the pair."""
        compared = self._test.compared(self._test.pairings[0], self._with_each(pair, rows))
        return np.asarray((compared.for_copying - compared.for_a_cause).min(0).reshape(2, -1).max(0))

    def _keep_step(self, pair: Ints, rows: Ints, errors: Ints) -> Bools:
        """With either of the pair, in the exams that hold most of the errors."""
        responses = self._responses
        pace = self._test.timing.pace(self._with_each(pair, rows))
        kept = pace.kept_step(np.zeros_like(pace.for_step))
        exams = responses.exam_of[responses.question_of[errors]]
        return np.asarray(kept.reshape(2, len(rows), responses.exams).any(0)[:, exams].mean(1) > 0.5)
