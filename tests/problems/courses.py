"""Courses of typed numbers. Each problem multiplies two figures, which its variant sets."""

import numpy as np

from collusion_edx.analysis.inputs import NO_VARIANT, Attempts, Exam, Item, Learner
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings

WEEK = 7 * 86400


class Numbers:
    """Learners by questions. A learner types `value` to `digits` places, and is right within 1% of their `key`."""

    def __init__(self, seed, learners=100, questions=40, variants=20, exams=4, parts=1, keys=None, ease=1.0):
        rng = self.rng = np.random.default_rng(seed)
        self.shape, self.parts, self.variants = (learners, questions), parts, variants
        self.exam = np.arange(questions) * exams // questions
        usual = rng.uniform(5, 900, (questions, 1)) * rng.uniform(0.5, 2, (questions, variants))
        self.keys = usual if keys is None else keys(rng, usual)
        ability = rng.normal(size=(learners, 1)) * (np.arange(learners) >= 6)[:, None]  # The first are middling.
        self.erred = rng.logistic(size=self.shape) > ability + rng.normal(ease, 0.6, questions)
        rare = np.exp(rng.choice([-1, 1], self.shape) * rng.uniform(0.06, 1.2, self.shape))
        slip = np.where(rng.random(self.shape) < 0.4, rng.choice([-1, 10, 0.5], self.shape), rare)
        self.factor = np.where(self.erred, slip, 1)
        self.digits = np.full(self.shape, 4)
        self.time = (
            1.8e9 + WEEK * self.exam + rng.uniform(0, 3600, (learners, 1)) + rng.uniform(30, 200, self.shape).cumsum(1)
        )
        self.later = []  # Further attempts: row, question, variant and value.
        self.deal(rng.integers(variants, size=(learners, questions // parts)).repeat(parts, 1))

    def deal(self, variant):
        self.variant = np.broadcast_to(variant, self.shape).copy()
        self.value = self.key * self.factor
        return self

    @property
    def key(self):
        return self.keys[np.arange(self.shape[1]), self.variant]

    def some(self, share):
        return self.rng.random(self.shape[1]) < share

    def types_over(self, source, copier, share=0.9):
        taken = self.some(share)
        self.value[copier, taken], self.digits[copier, taken] = self.value[source, taken], self.digits[source, taken]
        return self

    def one_worksheet(self, source, *others):
        for other in others:
            self.value[other] = self.key[other] * self.value[source] / self.key[source]
        return self

    def rows(self):
        """Of learner, question, variant, text, mark and time."""
        firsts = ((row, j, self.variant[row, j], self.value[row, j]) for row, j in np.ndindex(self.shape))
        for wait, attempts in enumerate((firsts, self.later)):
            for row, j, variant, value in attempts:
                text = np.format_float_positional(value, self.digits[row, j], False, False, "-")
                right = abs(float(text) / self.keys[j, variant] - 1) < 0.01
                yield (
                    row,
                    j,
                    variant if self.variants > 1 else NO_VARIANT,
                    text,
                    right,
                    int(self.time[row, j]) + 15 * wait,
                )

    def problem(self, question):
        return f"p{question // self.parts}" if self.parts > 1 else ""

    def attempts(self):
        learner, item, variant, texts, right, time = map(np.array, zip(*self.rows(), strict=True))
        answers, answer = np.unique(texts, return_inverse=True)
        return Attempts(
            course_id="course",
            learners=tuple(Learner(f"u{row}", f"u{row}") for row in range(self.shape[0])),
            exams=tuple(Exam(f"e{exam}", f"Exam {exam + 1}") for exam in range(self.exam.max() + 1)),
            items=tuple(Item(f"q{j}", f"q{j}", int(exam), self.problem(j)) for j, exam in enumerate(self.exam)),
            answers=tuple(answers.tolist()),
            labels={},
            learner=learner,
            item=item,
            answer=answer,
            correct=right.astype(np.int8),
            time=time.astype(float),
            variant=variant,
            deleted=np.zeros(len(item), bool),
            first_lost=np.zeros(len(item), bool),
        )

    def scan(self, **settings):
        return Scan(self.attempts(), Settings(**settings))

    def named(self, **settings):
        return {tuple(sorted(int(one.key[1:]) for one in case.members)) for case in self.scan(**settings).verdict.cases}
