"""Simulated courses in which option 0 is right, and ways to put a sheet, a habit or a leaked key into them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from collusion_edx.analysis.course.graded import GradedFirsts
from collusion_edx.analysis.course.layout import build_matrix
from collusion_edx.analysis.detectors.patterns.detector import find_patterns
from collusion_edx.analysis.settings import Settings
from tests import lms
from tests.methods.courses import GAP, attempts_of

WEEK = 7 * 86400
MARKUP = "<img src=x onerror=alert(1)>"


@dataclass
class PatternCourse:
    rng: np.random.Generator
    answers: np.ndarray
    seconds: np.ndarray  # Spent on each question.
    starts: np.ndarray  # Learners by exams.
    exam_of: np.ndarray
    key: np.ndarray

    @property
    def times(self):
        spent = [self.seconds[:, self.exam_of == exam].cumsum(1) for exam in range(self.starts.shape[1])]
        return self.starts[:, self.exam_of] + np.hstack(spent)

    def sheet(self, errors):
        size = len(self.exam_of)
        return (self.rng.permutation(size) < errors) * self.rng.integers(1, 4, size)

    def follow(self, who, sheet, rate):
        taken = self.rng.random(self.answers[who].shape) < rate
        self.answers[who] = np.where(taken & (self.answers[who] != GAP), sheet, self.answers[who])
        return set(who)

    def hurry(self, who, exams):
        cells = np.ix_(who, np.isin(self.exam_of, exams))
        self.seconds[cells] = self.rng.uniform(3, 9, self.seconds[cells].shape)

    def leak(self, who, exams):
        self.hurry(who, exams)
        return self.follow(who, self.key, 0.97 * np.isin(self.exam_of, exams))

    def attempts(self):
        attempts = attempts_of(self.answers, self.starts, self.key)
        return replace(attempts, time=self.times[attempts.learner, attempts.item])

    def write_table(self, path, answer="option {}"):
        who, item = np.nonzero(self.answers != GAP)
        columns = {
            "course_id": lms.COURSE,
            "username": [username(row) for row in who],
            "exam": [f"Exam {exam + 1}" for exam in self.exam_of[item]],
            "item": [f"q{one}" for one in item],
            "answer": [answer.format(one) for one in self.answers[who, item]],
            "correct": (self.answers == self.key)[who, item].astype(int),
            "time": pd.to_datetime(self.times[who, item].round(), unit="s", utc=True),
        }
        pd.DataFrame(columns).to_csv(path, index=False)
        return path


def username(row):
    return f"user_{row:03}"


def cohort(seed=0, learners=120, questions=60, exams=4, ease=1.0):
    rng = np.random.default_rng(seed)
    shape = learners, questions
    logits = rng.normal(0, 0.8, (learners, 1)) * rng.uniform(0.5, 1.4, questions) + rng.normal(ease, 0.7, questions)
    lures = rng.dirichlet([2, 2, 2], questions).cumsum(1)
    wrong = 1 + (rng.random(shape)[..., None] > lures[:, :2]).sum(2)
    answers = wrong * (rng.logistic(size=shape) > logits)
    starts = 1.77e9 + WEEK * np.arange(exams) + rng.uniform(0, 600, (learners, exams))
    seconds = rng.lognormal(4, 0.5, shape) * rng.lognormal(0, 0.2, (learners, 1))
    return PatternCourse(
        rng, answers, seconds, starts, np.arange(questions) * exams // questions, np.zeros(questions, int)
    )


def with_both_patterns():
    """Learners 0 to 19 follow a sheet, 20 to 29 have the key to two exams, and question 7 has a wrong key."""
    course = cohort(learners=90)
    sheet = course.sheet(9)
    sheet[7] = 0
    course.follow(range(20), sheet, 0.88)
    course.key[7] = 2
    course.leak(range(20, 30), [2, 3])
    return course


def graded_of(attempts):
    return GradedFirsts(build_matrix(attempts, Settings()))


def patterns_of(course, known=()):
    """Each pattern with its members, as the course's own row numbers."""
    graded = graded_of(course.attempts())
    names = np.array([int(learner.username) for learner in graded.matrix.learners])
    rows = [np.flatnonzero(np.isin(names, list(group))) for group in known]
    found = find_patterns(graded, rows)
    return [(set(names[one.rows].tolist()), one.pattern) for one in found]
