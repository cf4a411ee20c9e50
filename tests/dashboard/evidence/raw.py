"""Courses with planted groups, kept as a plain list of attempts from which tests count for themselves."""

import csv
from collections import Counter, defaultdict
from functools import cache
from itertools import combinations
from statistics import mean, median
from typing import NamedTuple

import numpy as np

from collusion_edx import api
from collusion_edx.analysis.settings import Settings
from collusion_edx.report.formats import duration
from tests import lms

DAY = 86400
START = 1_800_000_000
GAVE_UP = -1
NUMERIC = 4  # Every fourth question takes a number, which some learners write as "12.0".


class Try(NamedTuple):
    learner: str
    exam: str
    question: str
    answer: str  # Empty for a blank.
    correct: bool
    time: int

    @property
    def value(self):
        return self.answer.removesuffix(".0")


class Term:
    """Learners are numbered, and the first few are of middling ability, so that their errors can show."""

    def __init__(self, seed, learners=60, exams=4, questions=20, dealt=1.0):
        rng = self.rng = np.random.default_rng(seed)
        self.names = [f"learner_{number:03}" for number in rng.permutation(learners)]
        self.exam = np.repeat(np.arange(exams), questions)
        self.key = rng.integers(6, size=len(self.exam))
        ability = rng.normal(size=(learners, 1)) * (np.arange(learners) >= 4)[:, None]
        right = rng.logistic(size=(learners, len(self.exam))) < 0.8 * ability + rng.normal(0, 0.6, len(self.exam))
        slip = np.column_stack([rng.choice(5, learners, p=rng.dirichlet([3] * 5)) for _ in self.exam])
        self.first = np.where(right, self.key, (self.key + 1 + slip) % 6)
        self.last = self.first.copy()
        self.dealt, self.blank = rng.random(right.shape) < dealt, rng.random(right.shape) < 0.01
        steps = rng.integers(20, 160, (learners, exams, questions)).cumsum(2)
        self.time = (steps + rng.integers(0, 80_000, (learners, exams, 1))).reshape(learners, -1)
        self.time += START + 7 * 86400 * self.exam
        self.teams, self.shared_exams, self.pads, self.clock = (), {}, True, 1

    def copy(self, source, copier, exams=None, rate=0.95, from_last=False):
        exams = range(self.exam.max() + 1) if exams is None else exams
        inside = np.isin(self.exam, exams)
        taken = inside & (self.rng.random(len(inside)) < rate) & self.dealt[source]
        self.first[copier, taken] = self.last[copier, taken] = (self.last if from_last else self.first)[source, taken]
        self.time[copier, inside] = self.time[source, inside] + self.rng.integers(-3, 15, inside.sum()) + 30 * from_last
        self.shared_exams[frozenset((self.names[source], self.names[copier]))] = {f"Exam {e + 1}" for e in exams}
        return self

    def retry(self):
        """Everybody has a second go at most of what they got wrong, and half of those are wrong again."""
        again = (self.first != self.key) & (self.rng.random(self.first.shape) < 0.9)
        other = (self.first + self.rng.integers(1, 6, again.shape)) % 6
        self.last = np.where(again, np.where(self.rng.random(again.shape) < 0.3, self.key, other), self.first)
        return self

    def give_up(self, *members):
        """They answer the last questions with a stock phrase."""
        self.first[members, -14:] = self.last[members, -14:] = GAVE_UP
        return self

    def rounded(self, clock):
        """The times are cut to minutes or to dates."""
        self.clock = clock
        return self

    def allow(self, *members):
        self.teams += (tuple(self.names[member] for member in members),)
        return self

    def tries(self):
        for row, column in zip(*np.nonzero(self.dealt), strict=True):
            where = self.names[row], f"Exam {self.exam[column] + 1}", f"q{column + 1}"
            time, first, last = int(self.time[row, column]), self.first[row, column], self.last[row, column]
            if self.blank[row, column]:
                yield Try(*where, "", False, time - time % self.clock)
                continue
            for later, option in enumerate(dict.fromkeys((first, last))):
                text = (
                    f"{37 * (column + 3) + 11 * option}{'.0' * (row % 2) * self.pads}"
                    if column % NUMERIC == 0
                    else "ABCDEF"[option]
                )
                text = "idk" if option == GAVE_UP else text
                moment = time + 15 * later
                yield Try(*where, text, bool(option == self.key[column]), moment - moment % self.clock)

    def write(self, folder):
        path = folder / "answers.csv"
        with path.open("w", newline="") as file:
            rows = [(*one[:4], int(one.correct), one.time) for one in self.tries()]
            csv.writer(file).writerows([("username", "exam", "item", "answer", "correct", "time"), *rows])
        return path

    def store(self, folder):
        api.import_files([self.write(folder)], course_id=lms.COURSE)
        api.save_settings(lms.COURSE, api.CourseSettings(analysis=Settings(teams=self.teams)))
        api.scan_course(lms.COURSE)
        return Raw(self)


def ring(seed, size, **shape):
    term = Term(seed, **shape)
    for copier in range(1, size):
        term.copy(0, copier)
    return term


SHAPES = {
    "pair": lambda seed: Term(seed).copy(0, 1, exams=[0, 2]),
    "hub": lambda seed: Term(seed, exams=6).copy(0, 1, exams=[0, 1, 2]).copy(0, 2, exams=[3, 4, 5]),
    "ring of five": lambda seed: ring(seed, 5),
    "ring of fourteen": lambda seed: ring(seed, 14, learners=120, exams=3),
    "team and outsider": lambda seed: Term(seed).copy(0, 1, rate=1).copy(0, 2, rate=0.9).allow(0, 1),
    "item banks": lambda seed: Term(seed, questions=30, dealt=0.7).copy(0, 1).copy(0, 2),
    "one stock answer": lambda seed: Term(seed).copy(0, 1).give_up(0, 1),
    "retries": lambda seed: Term(seed).retry().copy(0, 1).copy(2, 3, from_last=True),
    "clock in minutes": lambda seed: Term(seed).copy(0, 1, exams=[0, 1, 2]).rounded(60),
    "dates alone": lambda seed: Term(seed).copy(0, 1).copy(0, 2).rounded(DAY),
}


class Raw:
    def __init__(self, term):
        self.teams, self.shared_exams, self.clock = term.teams, term.shared_exams, term.clock
        self.first, self.last, self.blank = defaultdict(dict), defaultdict(dict), set()
        self.exam_of, self.finished = {}, defaultdict(dict)
        self.tried = defaultdict(lambda: defaultdict(dict))  # By question, learner and value: whether it was right.
        for one in term.tries():
            self.exam_of[one.question] = one.exam
            if one.answer:
                self.first[one.learner].setdefault(one.question, one)
                self.last[one.learner][one.question] = one
                self.tried[one.question][one.learner][one.value] = one.correct
                self.finished[one.learner][one.exam] = max(one.time, self.finished[one.learner].get(one.exam, 0))
            else:
                self.blank.add((one.learner, one.question))
        self.class_gaps = cache(self._class_gaps)

    def allowed(self, a, b):
        return any(a in team and b in team for team in self.teams)

    def both(self, a, b, last_of=None, exams=None):
        ours, theirs = ((self.last if name == last_of else self.first)[name] for name in (a, b))
        return [(one, theirs[q]) for q, one in ours.items() if q in theirs and (exams is None or one.exam in exams)]

    def errors(self, *pair, **which):
        return [one for one, other in self.both(*pair, **which) if one.value == other.value and not one.correct]

    def counts(self, *pair, **which):
        """Both answered, same, same and wrong."""
        both = self.both(*pair, **which)
        return len(both), sum(one.value == other.value for one, other in both), len(self.errors(*pair, **which))

    def exams(self, a, b):
        return list(dict.fromkeys(one.exam for one, _ in self.both(a, b)))

    def lags(self, a, b, exam):
        return [other.time - one.time for one, other in self.both(a, b, exams=[exam])]

    def gap(self, a, b, exam):
        return median(map(abs, self.lags(a, b, exam)))

    def apart(self, seconds):
        if self.clock == DAY:
            return "\N{EN DASH}"
        return "under 1 min" if seconds < self.clock == 60 else duration(seconds)

    def expected_errors(self, a, b, last_of=None):
        """If one repeated the other's errors as often as classmates do, scaled to their own marks. The higher way."""
        both, expected, wrong_shares = self.both(a, b, last_of), [0, 0], 0
        for pair in both:
            others = self.classmates(pair[0].question, (a, b))
            errors = Counter(other.value for other in others if not other.correct)
            expected = [expected[side] + errors[pair[1 - side].value] / len(others) for side in (0, 1)]
            wrong_shares += errors.total() / len(others)
        own = [sum(not pair[side].correct for pair in both) / wrong_shares for side in (0, 1)]
        return max(expected[side] * own[side] for side in (0, 1) if (a, b)[side] != last_of)

    def closer(self, a, b, exam):
        """The share of the class's pairs who were as close."""
        return mean(gap <= self.gap(a, b, exam) for gap in self.class_gaps(exam))

    def _class_gaps(self, exam):
        return [self.gap(a, b, exam) for a, b in combinations(sorted(self.first)[:40], 2) if self.lags(a, b, exam)]

    def finished_apart(self, a, b):
        if self.clock == DAY:
            return float("nan")
        return mean(abs(time - self.finished[b][exam]) for exam, time in self.finished[a].items())

    def classmates(self, question, members):
        return [own[question] for name, own in self.first.items() if name not in members and question in own]

    def rarity(self, one, members):
        others = [values for name, values in self.tried[one.question].items() if name not in members]
        return sum(one.value in values for values in others), len(others)

    def is_commonest_error(self, one, members):
        others = [values for name, values in self.tried[one.question].items() if name not in members]
        wrong = Counter(value for values in others for value, correct in values.items() if not correct)
        return 0 < wrong[one.value] == max(wrong.values(), default=0)
