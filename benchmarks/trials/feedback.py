"""Trial courses in which the LMS gives feedback, so that one account can learn the key and pass it on.

Those who pass on the key share no errors. Answers and pace are real examinees'; the feedback is simulated.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from benchmarks.trials.cohorts import (
    BLANK,
    RETRY_DELAY,
    TERM_START,
    WEEK,
    Course,
    Pool,
    Rng,
    Scenario,
    beside,
    easy,
    sittings,
    with_retries,
)


@dataclass
class FeedbackCourse(Course):
    """`shown` is when a learner pressed Show Answer, or NaN."""

    shown: np.ndarray | None = None

    def table(self, course_id: str) -> pd.DataFrame:
        table = super().table(course_id)
        who, item = table.username.str[7:].astype(int), table["item"].str[1:].astype(int) - 1
        last = ~table.duplicated(["username", "item"], keep="last")
        shown = np.where(last, self.shown[who, item], np.nan).round(3)
        return table.assign(answer_shown_at=TERM_START + pd.to_timedelta(shown, unit="s"))


def with_feedback(course: Course, rng: Rng, curious: float = 0.7) -> FeedbackCourse:
    """Two attempts; most of those who fail both then press Show Answer."""
    course = with_retries(course, rng)
    failed = (course.retries != BLANK) & (course.retries != course.key) & (rng.random(course.answers.shape) < curious)
    shown = course.times + RETRY_DELAY + 1 + rng.exponential(3, failed.shape)
    return FeedbackCourse(**vars(course), shown=np.where(failed, shown, np.nan))


def click_through(course: FeedbackCourse, who: int, times: np.ndarray, rng: Rng) -> None:
    """Guesses once at each question that has a time, and presses Show Answer where the guess is wrong."""
    guesses = np.where(np.isnan(times), BLANK, rng.integers(0, 4, len(times)))
    course.answers[who], course.retries[who], course.times[who] = guesses, BLANK, np.nan_to_num(times)
    course.shown[who] = np.where(guesses != course.key, times + 1 + rng.exponential(1, len(times)), np.nan)


def quickly(starts: np.ndarray, exam: np.ndarray, rng: Rng, pace: float = 4) -> np.ndarray:
    steps = 4 + rng.exponential(pace, len(exam))
    return np.concatenate([start + steps[exam == e].cumsum() for e, start in enumerate(starts)])


def ends(times: np.ndarray, exam: np.ndarray) -> np.ndarray:
    return np.array([times[exam == e].max() for e in range(5)])


def open_course(course: Course, rng: Rng) -> FeedbackCourse:
    """Everything honest that resembles passing on the key.

    A quarter of the class works through a page and then presses its Submit buttons one after another. Ten pairs of
    friends, of any ability, keep pace question by question. One learner in twenty only clicks through for the answers.
    """
    learners = rng.permutation(len(course.answers))
    for who in learners[: len(learners) // 4]:
        course.times[who] = quickly(ends(course.times[who], course.exam), course.exam, rng, pace=1)
    for a, b in learners[-20:].reshape(10, 2):
        course.times[b] = beside(course.times[a], course.exam, rng)
    course = with_feedback(course, rng)
    for who in learners[: len(learners) // 20]:
        click_through(course, who, quickly(ends(course.times[who], course.exam) - 600, course.exam, rng), rng)
    return course


def self_paced(pool: Pool, rng: Rng, make: Scenario = sittings) -> FeedbackCourse:
    """Each exam is open for two weeks, and half of the class does it on the last day or two."""
    course = make(pool, rng)
    shape = len(course.answers), 5
    before = np.where(rng.random(shape) < 0.5, rng.exponential(86400, shape), rng.uniform(0, 2 * WEEK, shape))
    firsts = course.times[:, np.searchsorted(course.exam, np.arange(5))]
    course.times += (3 * WEEK * np.arange(5) + 2 * WEEK - 7200 - before.clip(0, 12 * 86400) - firsts)[:, course.exam]
    return open_course(course, rng)


def timed(pool: Pool, rng: Rng) -> FeedbackCourse:
    return open_course(sittings(pool, rng), rng)


def teacher_paced(pool: Pool, rng: Rng) -> FeedbackCourse:
    """The teacher releases a question every two minutes, and each learner is quick or slow by habit."""
    course = sittings(pool, rng)
    habit = rng.lognormal(3.3, 0.5, (len(course.answers), 1))
    delay = (habit * rng.lognormal(0, 0.25, course.times.shape)).clip(3, 105)
    course.times = 3 * WEEK * course.exam + 120 * np.arange(len(course.key)) + delay
    course = with_feedback(course, rng)
    for who in np.argsort(habit[:, 0])[:6]:
        click_through(course, who, course.times[who].copy(), rng)
    return course


def second_accounts(course: FeedbackCourse, rng: Rng, mode: str, masters: int = 4) -> FeedbackCourse:
    """Each master gets a second account that finds the key for them.

    every: for each question, just before. stuck: mostly for those they would get wrong. batch: a whole exam ahead.
    """
    items, first_new = len(course.key), len(course.answers)
    trying = np.flatnonzero((course.answers == course.key).mean(1) > 0.45)
    grow = {
        name: np.vstack([getattr(course, name), getattr(course, name)[:masters]])
        for name in ("answers", "retries", "times", "shown")
    }
    course = replace(course, **grow)
    for helper, master in enumerate(rng.choice(trying, masters, replace=False).tolist(), first_new):
        wrong = course.answers[master] != course.key
        taken = rng.random(items) < (np.where(wrong, 0.8, 0.15) if mode == "stuck" else 0.97)
        if mode == "batch":
            found = quickly(ends(course.times[master], course.exam) - 900, course.exam, rng)
            course.times[master] = quickly(ends(found, course.exam) + 20 + rng.exponential(200, 5), course.exam, rng)
        else:
            detour = np.where(taken, 6 + rng.lognormal(2.6, 0.6, items), 0)
            course.times[master] += np.concatenate([detour[course.exam == e].cumsum() for e in range(5)])
            found = course.times[master] - detour
        click_through(course, helper, np.where(taken, found, np.nan), rng)
        course.answers[master, taken], course.retries[master, taken] = course.key[taken], BLANK
        course.shown[master] = np.nan
        course.groups.append([master, helper])
    return course


def scouts(course: FeedbackCourse, rng: Rng, pairs: int = 4) -> FeedbackCourse:
    """Two real learners take turns by exam: one spends their attempts, and tells the other what they learnt."""
    trying = np.flatnonzero((course.answers == course.key).mean(1) > 0.45)
    for pair in rng.choice(trying, (pairs, 2), replace=False):
        pace = course.times[pair[0]].copy()
        for exam in range(5):
            scout, follower = pair[exam % 2], pair[1 - exam % 2]
            items = np.flatnonzero(course.exam == exam)
            detour = 14 + rng.lognormal(2.3, 0.6, len(items))
            course.times[follower, items] = pace[items] + detour.cumsum()
            course.times[scout, items] = course.times[follower, items] - detour
            failed = (course.retries[scout, items] != BLANK) & (course.retries[scout, items] != course.key[items])
            course.shown[scout, items] = np.where(failed, course.times[scout, items] + RETRY_DELAY + 2, np.nan)
            told = items[rng.random(len(items)) < 0.97]
            course.answers[follower, told], course.retries[follower, told] = course.key[told], BLANK
            course.shown[follower, items] = np.nan
        course.groups.append(pair.tolist())
    return course


HONEST: dict[str, Scenario] = {
    "self-paced": self_paced,
    "self-paced-easy": lambda p, r: self_paced(p, r, easy),
    "timed-feedback": timed,
    "teacher-paced": teacher_paced,
}

PLANTED: dict[str, Scenario] = {
    "harvest": lambda p, r: second_accounts(self_paced(p, r), r, "every"),
    "harvest-easy": lambda p, r: second_accounts(self_paced(p, r, easy), r, "every"),
    "harvest-stuck": lambda p, r: second_accounts(self_paced(p, r), r, "stuck"),
    "harvest-batch": lambda p, r: second_accounts(self_paced(p, r), r, "batch"),
    "harvest-timed": lambda p, r: second_accounts(timed(p, r), r, "every"),
    "scout": lambda p, r: scouts(timed(p, r), r),
}
