"""What a learner answers who follows no sheet, and the evidence that some learners do follow an unseen one."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.ability import rough_odds
from collusion_edx.analysis.course.graded import GradedFirsts

# Both chosen on trials.
OPTION_PRIOR = 2  # Imagined errors, which steady the popularity of a question's wrong answers.
MANY_ERRORS = 0.4  # Only a learner who errs more often is tested for guessing.


class ExpectedAnswers(NamedTuple):
    """Some learners' answers, learner by learner."""

    learner: Ints  # A position among them.
    column: Ints
    wrong: Bools
    option: Ints
    odds: Floats  # Of an error.


class Baseline:
    """The odds of an error are `weakness[row] * difficulty[column]`. The questions are fitted without `left_out`."""

    def __init__(self, graded: GradedFirsts, left_out: Ints) -> None:
        self.graded = graded
        answers, by_option = graded.counts(left_out)
        answers, by_option = graded.answers_by_question - answers, graded.errors_by_option - by_option
        errors = graded.by_question(by_option)
        self.weakness, self.difficulty = rough_odds(graded.answered, graded.errors_by_row, answers, errors)

        given = graded.errors_by_option > 0
        prior = OPTION_PRIOR / (graded.by_question(given.astype(float)) + 1)
        # Of a question's errors, the share that go to each option. A little is left for answers that nobody gave.
        self.popularity = given * (by_option + prior[graded.question_of]) / (errors + OPTION_PRIOR)[graded.question_of]
        self.guessing = self._guessing(1 + graded.by_question(given.astype(float)))

    def answers_of(self, rows: Ints) -> ExpectedAnswers:
        graded = self.graded
        at = graded.cells.of(rows)
        learner, column = np.repeat(np.arange(len(rows)), graded.answers_by_row[rows]), graded.cells.column[at]
        option = graded.first_option[column] + graded.cells.code[at]
        odds = self.weakness[rows][learner] * self.difficulty[column]
        return ExpectedAnswers(learner, column, graded.cells.right[at] == 0, option, odds)

    def _guessing(self, choices: Floats) -> Floats:
        """How much better blind guessing explains each learner, as a log likelihood ratio. A sheet must beat it too.

        Those who click through all make rare errors, and among hundreds of them some seem to make the same ones.
        """
        graded = self.graded
        rows = np.flatnonzero(graded.errors_by_row > MANY_ERRORS * graded.answers_by_row)
        given = self.answers_of(rows)
        odds = np.where(given.wrong, given.odds * self.popularity[given.option], 1)
        ratio = (1 + given.odds) / odds / choices[given.column]
        exams = len(graded.matrix.exams)
        sitting = given.learner * exams + graded.matrix.exam_of[given.column]
        by_exam = np.bincount(sitting, np.log(ratio), len(rows) * exams).reshape(-1, exams)
        everywhere, in_some_exams = by_exam.sum(1), (np.logaddexp(0, by_exam) - np.log(2)).sum(1)
        now_and_then = np.bincount(given.learner, np.log((1 + ratio) / 2), len(rows))
        guessing = np.zeros(graded.learners)
        guessing[rows] = np.max([everywhere, in_some_exams, now_and_then], axis=0).clip(0)
        return guessing


class Way(NamedTuple):
    """How often a follower takes the sheet's answer, and how much of the sheet is wrong."""

    error_over_right: float  # Its wrong answer, where they would have been right.
    error_over_wrong: float  # Its wrong answer, where they would have been wrong anyway.
    right: float  # Its right answer.
    sheet_errors: float

    @property
    def whole_sheet(self) -> bool:
        return self.right == self.error_over_wrong


# Chosen on trials.
WAYS = (
    # A source of answers, good or middling, taken always or mostly.
    *(Way(rate, rate, rate, errors) for rate in (0.97, 0.8, 0.6) for errors in (0.07, 0.25)),
    # A misconception or a slip. Its errors make a learner look weak, so they are right elsewhere a little too often.
    *(Way(0.7, 0.7, 0.2, errors) for errors in (0.07, 0.25)),
    # A rule for guessing.
    *(Way(0, rate, 0, 0.9) for rate in (0.95, 0.7)),
)
_ALL_WAYS = np.array(WAYS).T[:, :, None]


class Sheet:
    """The sheet and the exams that it covers are summed over; the way of following it is the one that fits best."""

    def __init__(self, baseline: Baseline, members: Ints) -> None:
        self.members, self._baseline = members, baseline
        graded = baseline.graded
        given = baseline.answers_of(members)
        over_right, over_wrong, right, sheet_errors = _ALL_WAYS

        # For each way and question, the log likelihood ratio if the sheet is right, and if it holds an error.
        columns, place = np.unique(given.column, return_inverse=True)
        wrongs = np.bincount(place, given.wrong)
        rights = np.bincount(place) - wrongs
        is_right = ~given.wrong
        if_right = _sums(np.log1p(right * given.odds[is_right]), place[is_right], len(columns))
        if_right += wrongs * np.log1p(-right) + np.log1p(-sheet_errors)
        if_missed = rights * np.log1p(-over_right) + wrongs * np.log1p(-over_wrong) + np.log(sheet_errors)

        options, option_place = np.unique(given.option[given.wrong], return_inverse=True)
        popularity, question = baseline.popularity[options], np.searchsorted(columns, graded.question_of[options])
        hits = _hit(over_right, over_wrong, given.odds[given.wrong], popularity[option_place])
        on_option = _sums(np.log(hits), option_place, len(options)) + np.log(popularity) + if_missed[:, question]
        total = np.logaddexp(if_right, if_missed + np.log1p(-np.bincount(question, popularity, len(columns))))
        erred, starts = np.unique(question, return_index=True)
        total[:, erred] = np.logaddexp(total[:, erred], np.logaddexp.reduceat(on_option, starts, axis=1))

        # The sheet covers nearly every exam, half of them, or about one.
        exams, exam_place = np.unique(graded.matrix.exam_of[columns], return_inverse=True)
        by_exam = _sums(total, exam_place, len(exams))
        cover = np.array([1 - 1e-3, 0.5, 1 / (len(exams) + 1)])[:, None, None]
        evidence = np.logaddexp(np.log1p(-cover), np.log(cover) + by_exam).sum(2)
        covering, way = np.unravel_index(evidence.argmax(), evidence.shape)
        self.evidence = float(evidence.max() - np.log(evidence.size) - baseline.guessing[members].sum())
        self.way = WAYS[way]

        # What the sheet probably holds. Where no member answered, it says nothing of anyone.
        self._covered = np.zeros(len(graded.matrix.exams))
        self._covered[exams] = logit(cover[covering, 0]) + by_exam[way]
        self._seen = np.zeros(graded.questions, bool)
        self._seen[columns] = True
        self._is_right, missed = np.zeros((2, graded.questions))
        self._is_right[columns], missed[columns] = np.exp([if_right[way], if_missed[way]] - total[way])
        self._holds = missed[graded.question_of] * baseline.popularity
        self._holds[options] = np.exp(on_option[way] - total[way, question])
        covered = expit(self._covered)[exams][exam_place][question]
        shared = np.bincount(option_place, minlength=len(options)) > 1
        self._options, self._belief = options[shared], (self._holds[options] * covered)[shared]

    def errors(self, belief: float) -> Ints:
        """The options that two members gave, and that the sheet holds with at least this probability."""
        return np.asarray(self._options[self._belief >= belief])

    def gains(self, rows: Ints) -> Floats:
        """What each learner adds to the evidence: a member is held against the sheet that the others imply."""
        given, way = self._baseline.answers_of(rows), self.way
        sign = np.where(np.isin(rows, self.members), -1.0, 1.0)
        member = sign[given.learner] < 0
        if_right = np.where(given.wrong, 1 - way.right, 1 + way.right * given.odds)
        if_missed = np.where(given.wrong, 1 - way.error_over_wrong, 1 - way.error_over_right)
        popularity = np.where(given.wrong, self._baseline.popularity[given.option], 1)
        if_hit = if_missed * _hit(way.error_over_right, way.error_over_wrong, given.odds, popularity)
        ratios = np.array([if_right, if_missed, if_hit])
        ratios[:, member] = 1 / ratios[:, member]
        is_right, holds = self._is_right[given.column], self._holds[given.option] * given.wrong
        mean = is_right * ratios[0] + (1 - is_right - holds).clip(0) * ratios[1] + holds * ratios[2]
        exams = len(self._covered)
        sitting = given.learner * exams + self._baseline.graded.matrix.exam_of[given.column]
        by_exam = np.bincount(sitting, np.log(mean) * self._seen[given.column], len(rows) * exams).reshape(-1, exams)
        gains = sign * (np.logaddexp(0, self._covered + by_exam) - np.logaddexp(0, self._covered)).sum(1)
        return np.asarray(gains - self._baseline.guessing[rows])


def _hit(over_right: Floats | float, over_wrong: Floats | float, odds: Floats, popularity: Floats) -> Floats:
    """How much likelier a wrong answer is if the sheet holds it than if the sheet holds another."""
    return np.asarray(1 + (over_right / odds + over_wrong) / ((1 - over_wrong) * popularity))


def _sums(values: Floats, place: Ints, size: int) -> Floats:
    return np.array([np.bincount(place, row, size) for row in values], float)
