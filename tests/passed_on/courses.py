"""Simulated courses with feedback, which a test then bends: learners by questions, in five exams of fifteen."""

from dataclasses import replace

import numpy as np

from collusion_edx.analysis.course.layout import build_matrix
from collusion_edx.analysis.detectors.passed_on.detector import Detector
from collusion_edx.analysis.inputs import BLANK, NO_VARIANT, Exam, Item, Moments, Outline, ProblemSettings
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import DAY, TERM_START, simulate

RETRY_AFTER, PRESS_AFTER = 6, 2


class Term:
    """Everyone retries a wrong answer once, and most who fail again press Show Answer."""

    def __init__(self, learners=80, seed=0, *, self_paced=True, exams=5, ease=0):
        self.base = simulate(learners=learners, exams=exams, ease=ease, seed=seed)
        self.rng = np.random.default_rng(seed)
        self.key, self.choices, self.times = self.base.key, self.base.choices.copy(), self.base.times.copy()
        self.exam = np.arange(len(self.key)) // 15
        if self_paced:
            self.times += self.rng.uniform(0, 5 * DAY, (learners, exams))[:, self.exam]
        self.retrying = np.ones(learners, bool)
        self.second = np.where(self.rng.random(self.choices.shape) < 0.5, self.key, (self.choices + 1) % 4)
        self.pressing = self.rng.random(self.choices.shape) < 0.7
        score = (self.choices == self.key).mean(1)
        self.ranked = np.argsort(score, kind="stable").tolist()
        self.middling = self.ranked[learners // 4 : 3 * learners // 4]

    def name(self, row):
        return self.base.attempts.learners[row].username

    def names(self, *rows):
        return frozenset(map(self.name, rows))

    def guesses(self, row, times):
        """One blind attempt at each question that has a time, and then Show Answer."""
        self.choices[row] = np.where(np.isnan(times), BLANK, self.rng.integers(4, size=len(times)))
        self.times[row], self.retrying[row], self.pressing[row] = times, False, True

    def trails(self, row, leader, where=True):
        behind = self.times[leader] + self.rng.uniform(12, 30, len(self.key))
        self.times[row] = np.where(where, behind, self.times[row])

    def is_right(self, row, where=True):
        self.choices[row] = np.where(where, self.key, self.choices[row])

    def second_account(self, *, where=True, ahead=20):
        """Returns the learner and the account."""
        learner, account = self.middling.pop(), self.middling.pop()
        lead = ahead * self.rng.uniform(0.7, 1.3, len(self.key))
        self.guesses(account, np.where(where, self.times[learner] - lead, np.nan))
        self.is_right(learner, where)
        return learner, account

    def taking_turns(self, *, told=True):
        a, b = self.middling.pop(0), self.middling.pop(0)
        odd = self.exam % 2 == 1
        self.trails(a, b, odd)
        self.trails(b, a, ~odd)
        if told:
            self.is_right(a, odd)
            self.is_right(b, ~odd)
        self.pressing[[a, b]] = True
        return a, b

    def paced_by_teacher(self, section_size):
        """Each section gets a question every two minutes. Its quickest member only guesses."""
        learners = len(self.choices)
        habit, section = self.rng.lognormal(3.3, 0.5, (learners, 1)), np.arange(learners) // section_size
        delay = (habit * self.rng.lognormal(0, 0.2, self.times.shape)).clip(3, 100)
        self.times = TERM_START + 14 * DAY * self.exam + 120 * np.arange(len(self.key)) + delay + 3e4 * section[:, None]
        for one in set(section):
            quickest = np.flatnonzero(section == one)[habit[section == one].argmin()]
            self.guesses(quickest, self.times[quickest].copy())

    def weekly(self, keen):
        """Fifteen weekly quizzes. These learners start each within minutes of its release, at their own pace."""
        self.exam = np.arange(len(self.key)) // 5
        items = tuple(Item(item.key, item.title, at // 5) for at, item in enumerate(self.base.attempts.items))
        exams = tuple(Exam(f"week{week}", f"Week {week}") for week in range(15))
        self.base = replace(self.base, attempts=replace(self.base.attempts, items=items, exams=exams))
        start = self.rng.uniform(0, 6 * DAY, (len(self.choices), 15))
        start[keen] = self.rng.exponential(600, (len(keen), 15))
        spent = self.rng.lognormal(3.9, 0.6, (len(self.choices), 15, 5)).cumsum(2).reshape(self.times.shape)
        self.times = TERM_START + 7 * DAY * self.exam + start[:, self.exam] + spent

    def attempts(self, *, tick=0.001, until=np.inf, **problem):
        """With any of a problem's settings, the course has an outline."""
        given = self.choices != BLANK
        retried = given & (self.choices != self.key) & self.retrying[:, None]
        last = np.where(retried, self.second, self.choices)
        pressed_at = self.times + retried * RETRY_AFTER + PRESS_AFTER
        given, retried = given & (self.times <= until), retried & (self.times + RETRY_AFTER <= until)
        pressed = given & (last != self.key) & self.pressing & (pressed_at <= until)
        learner, item = np.concatenate([np.nonzero(given), np.nonzero(retried)], axis=1).astype(np.int32)
        answer = np.r_[self.choices[given], self.second[retried]].astype(np.int32)
        base = self.base.attempts
        settings = dict.fromkeys((item.key for item in base.items), ProblemSettings(**problem))
        return replace(
            base,
            learner=learner,
            item=item,
            answer=answer,
            correct=(answer == self.key[item]).astype(np.int8),
            time=np.r_[self.times[given], self.times[retried] + RETRY_AFTER] // tick * tick,
            variant=np.full(len(item), NO_VARIANT, np.int32),
            deleted=np.zeros(len(item), bool),
            first_lost=np.zeros(len(item), bool),
            show_answer=Moments(*np.array(np.nonzero(pressed), np.int32), pressed_at[pressed] // tick * tick),
            outline=Outline(tuple(exam.key for exam in base.exams), settings) if problem else None,
        )


def detect(attempts, **settings):
    chosen = Settings(**settings)
    return Detector(build_matrix(attempts, chosen), chosen)


def named(attempts, **settings):
    return {frozenset(one.username for one in finding.members) for finding in detect(attempts, **settings).findings}


def slight(attempts):
    """Each slight match's members, with its basis."""
    matrix = build_matrix(attempts, Settings())
    found = Detector(matrix, Settings()).slight_matches
    return {frozenset(matrix.learners[row].username for row in rows): pattern.basis for rows, pattern in found}
