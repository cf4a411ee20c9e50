"""Trial courses in which strangers err alike for a common reason, and harder ways of copying.

Every learner starts as a real examinee. The habits and their strengths are simulated, and some are strong on purpose.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.trials.cohorts import BLANK, Course, Pool, Rng, Scenario, beside, plant, sittings, with_retries


@dataclass
class TypedCourse(Course):
    """`texts` spells each item's answers."""

    texts: np.ndarray | None = None

    def table(self, course_id: str) -> pd.DataFrame:
        table = super().table(course_id)
        return table.assign(answer=self.texts[table["item"].str[1:].astype(int) - 1, table.answer.str[7:].astype(int)])


def lures(course: Course, rng: Rng) -> np.ndarray:
    """One wrong option for each item, drawn as often as the class really chose it."""
    votes = (course.answers[..., None] == np.arange(4)).sum(0) + 0.5
    votes[np.arange(len(course.key)), course.key] = 0
    return np.array([rng.choice(4, p=row / row.sum()) for row in votes])


def sheet_with(errors: int, course: Course, rng: Rng) -> np.ndarray:
    return np.where(rng.permutation(len(course.key)) < errors, lures(course, rng), course.key)


def follow(course: Course, rng: Rng, learners: int, sheet: np.ndarray, share: float | np.ndarray) -> list[int]:
    who = rng.choice(len(course.answers), learners, replace=False)
    course.answers[who] = np.where(rng.random((learners, len(sheet))) < share, sheet, course.answers[who])
    return who.tolist()


def second_language(pool: Pool, rng: Rng) -> Course:
    """Four learners each misread the same twenty questions, seven times in ten."""
    course = sittings(pool, rng)
    sheet = sheet_with(20, course, rng)
    follow(course, rng, 4, sheet, 0.7 * (sheet != course.key))
    return course


def longest_option(pool: Pool, rng: Rng, learners: int = 6, rate: float = 1) -> Course:
    """Strangers who do not know an answer pick the longest option, as study guides advise."""
    course = sittings(pool, rng)
    who = rng.choice(len(course.answers), learners, replace=False)
    own, longest = course.answers[who], rng.integers(4, size=len(course.key))
    course.answers[who] = np.where((own != course.key) & (rng.random(own.shape) < rate), longest, own)
    return course


def numeric_slips(pool: Pool, rng: Rng, arises: float = 0.2) -> Course:
    """Typed numbers. Half of all errors are a lost sign, a wrong unit or rounding, and some are prone to one."""
    course = sittings(pool, rng)
    learners, items = shape = course.answers.shape
    slip = np.where(rng.random(shape) < 0.5, rng.integers(1, 4, shape), rng.integers(4, 200, shape))
    course.answers = np.where(course.answers != course.key, slip, 0)
    for kind in (1, 2, 3):
        at_risk = np.outer(rng.random(learners) < 0.05, rng.random(items) < arises)
        course.answers[at_risk & (rng.random(shape) < 0.7)] = kind
    course.key = np.zeros(items, int)
    value = rng.integers(2, 99, items) + rng.integers(11, 90, items) / 100
    numbers = np.column_stack([value, -value, value * 1000, value.round(), rng.uniform(1, 500, (items, 196))])
    return TypedCourse(**vars(course), texts=numbers.round(2).astype(str))


def retakers(pool: Pool, rng: Rng) -> Course:
    """Six took the course last year and recall 70% of its key, but twelve questions have been revised."""
    course = sittings(pool, rng)
    follow(course, rng, 6, sheet_with(12, course, rng), 0.7)
    return course


def much_mistaught(pool: Pool, rng: Rng) -> Course:
    """A section of thirty was taught fifteen items wrongly."""
    course = sittings(pool, rng)
    sheet = sheet_with(15, course, rng)
    follow(course, rng, 30, sheet, 0.8 * (sheet != course.key))
    return course


def one_sheet(pool: Pool, rng: Rng, learners: int, errors: int, share: float) -> Course:
    """Strangers follow one outside sheet: a chatbot's, or a leaked one."""
    course = sittings(pool, rng)
    course.groups = [follow(course, rng, learners, sheet_with(errors, course, rng), share)]
    return course


def leaked_key(pool: Pool, rng: Rng) -> Course:
    """Twenty learners have the key to the last two exams, and enter it in a few seconds a question."""
    course = sittings(pool, rng)
    who = follow(course, rng, 20, course.key, 0.97 * (course.exam >= 3))
    for exam in (3, 4):
        cells = np.ix_(who, course.exam == exam)
        course.times[cells] = course.times[cells][:, :1] + (3 + rng.exponential(3, course.times[cells].shape)).cumsum(1)
    course.groups = [who]
    return course


def pairs(course: Course, rng: Rng) -> list[list[int]]:
    course.groups = rng.choice(len(course.answers), (4, 2), replace=False).tolist()
    return course.groups


def final_answers(pool: Pool, rng: Rng) -> Course:
    """An hour later, the copier's first attempts are the source's last."""
    course = with_retries(sittings(pool, rng), rng)
    for source, copier in pairs(course, rng):
        last = np.where(course.retries[source] != BLANK, course.retries[source], course.answers[source])
        taken = rng.random(len(last)) < 0.95
        course.answers[copier, taken], course.retries[copier, taken] = last[taken], BLANK
        course.times[copier] += course.times[source, 0] - course.times[copier, 0] + 3600
    return course


def side_by_side(pool: Pool, rng: Rng, what: str) -> Course:
    """Four pairs. strong: the source is one of the eight best. hard: only the hardest third is copied."""
    course = sittings(pool, rng)
    right = course.answers == course.key
    ranked = np.argsort(-right.sum(1))
    if what == "strong":
        course.groups = np.column_stack([rng.choice(ranked[:8], 4, False), rng.choice(ranked[75:], 4, False)]).tolist()
    share = 0.95 * ((right.mean(0) <= np.quantile(right.mean(0), 1 / 3)) if what == "hard" else 1)
    for source, copier in course.groups or pairs(course, rng):
        taken = rng.random(len(course.key)) < share
        course.answers[copier, taken] = course.answers[source, taken]
        course.times[copier] = beside(course.times[source], course.exam, rng)
    return course


def untimed(course: Course, rng: Rng) -> Course:
    """Everyone's times are someone else's, so they say nothing."""
    course.times = rng.permutation(course.times)
    return course


HONEST: dict[str, Scenario] = {
    "second-language": second_language,
    "longest-option": longest_option,
    "longest-option-many": lambda p, r: longest_option(p, r, learners=30, rate=0.7),
    "numeric-slips": numeric_slips,
    "retakers": retakers,
    "much-mistaught": much_mistaught,
}

PLANTED: dict[str, Scenario] = {
    "final-answers": final_answers,
    "strong-source": lambda p, r: side_by_side(p, r, "strong"),
    "hard-only": lambda p, r: side_by_side(p, r, "hard"),
    "one-exam": lambda p, r: plant(sittings(p, r), r, 0.95, 0, exams=1),
    "partial-untimed": lambda p, r: untimed(plant(sittings(p, r), r, 0.6, 0, sizes=(2,) * 4), r),
    "together-numeric": lambda p, r: plant(numeric_slips(p, r), r, 0.95, 0),
}

# Found counts here whether the learners are in a case or in a shared pattern.
ONE_SHEET: dict[str, Scenario] = {
    "chatbot": lambda p, r: one_sheet(p, r, learners=50, errors=15, share=0.8),
    "good-chatbot": lambda p, r: one_sheet(p, r, learners=50, errors=4, share=1),
    "good-sheet": lambda p, r: one_sheet(p, r, learners=30, errors=8, share=0.85),
    "leaked-key": leaked_key,
}
