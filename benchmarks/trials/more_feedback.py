"""More courses with feedback than feedback.py has: other honest look-alikes, and other delays."""

from __future__ import annotations

import numpy as np

from benchmarks.trials.cohorts import BLANK, WEEK, Course, Pool, Rng, Scenario, beside, deadline, easy, sittings
from benchmarks.trials.feedback import (
    FeedbackCourse,
    click_through,
    ends,
    open_course,
    quickly,
    scouts,
    second_accounts,
    self_paced,
    timed,
    with_feedback,
)
from benchmarks.trials.partners import keen_at_release


def behind(course: Course, leader: int, rng: Rng) -> np.ndarray:
    """Times late enough for the leader to have retried and pressed Show Answer."""
    return beside(course.times[leader], course.exam, rng) + 12


def masters(course: Course, who: int | np.ndarray, where: np.ndarray | bool = True) -> None:
    course.answers[who] = np.where(where, course.key, course.answers[who])


def strong_behind_weak(pool: Pool, rng: Rng, make: Scenario = sittings, flawless: int = 0, pairs: int = 10) -> Course:
    """The best learners always trail the worst, who are their friends."""
    course = make(pool, rng)
    ranked = np.argsort((course.answers == course.key).sum(1))
    for weak, strong in zip(ranked[:pairs], ranked[::-1], strict=False):
        course.times[strong] = behind(course, weak, rng)
    masters(course, ranked[::-1][:flawless])
    return with_feedback(course, rng)


def improving(pool: Pool, rng: Rng) -> Course:
    """Four learners begin to sit behind a friend in the very exam from which they make a fifth of their errors."""
    course = sittings(pool, rng)
    for friend, who in rng.choice(len(course.answers), (4, 2), replace=False):
        late = course.exam >= rng.integers(2, 4)
        masters(course, who, late & (rng.random(len(late)) < 0.8))
        course.times[who, late] = behind(course, friend, rng)[late]
    return with_feedback(course, rng)


def topics(pool: Pool, rng: Rng) -> Course:
    """Everyone is far stronger in one exam."""
    course = sittings(pool, rng)
    for who in range(len(course.answers)):
        masters(course, who, (course.exam == rng.integers(5)) & (rng.random(len(course.key)) < 0.8))
    return open_course(course, rng)


def swapping_friends(pool: Pool, rng: Rng, pairs: int = 10) -> FeedbackCourse:
    """Friends keep pace, and either may lead in an exam."""
    course = sittings(pool, rng)
    for a, b in rng.choice(len(course.answers), (pairs, 2), replace=False):
        both = np.array([course.times[a], behind(course, a, rng)])
        course.times[[a, b]] = np.where((rng.random(5) < 0.5)[course.exam], both, both[::-1])
    return with_feedback(course, rng)


def lingering(pool: Pool, rng: Rng) -> Course:
    """Ten friends move on together. One answers just after the other where they know, and minutes later where not."""
    course = sittings(pool, rng)
    for friend, who in rng.choice(len(course.answers), (10, 2), replace=False):
        unsure = course.answers[who] != course.key
        course.times[friend] += 120 * unsure.cumsum() - 120 * unsure
        course.times[who] = course.times[friend] + rng.uniform(15, 30, len(unsure)) + 100 * unsure
    return with_feedback(course, rng)


def sections(pool: Pool, rng: Rng, size: int) -> Course:
    """Small sections have easy exams at their own hours, paced by a teacher. In two, the quickest only guesses."""
    course = easy(pool, rng)
    section = np.arange(len(course.answers)) // size
    habit = rng.lognormal(3.3, 0.5, (len(section), 1))
    delay = (habit * rng.lognormal(0, 0.25, course.times.shape)).clip(3, 105)
    course.times = 3 * WEEK * course.exam + 120 * np.arange(len(course.key)) + delay + 30_000 * section[:, None]
    course = with_feedback(course, rng)
    for start in size * rng.choice(section[-1], 2, replace=False):
        who = start + habit[start : start + size].argmin()
        click_through(course, who, course.times[who].copy(), rng)
    return course


def one_submit(pool: Pool, rng: Rng) -> Course:
    """Everyone submits a whole easy exam in its last minutes, and eight only guess."""
    course = with_feedback(deadline(pool, rng), rng)
    for who in range(8):
        click_through(course, who, course.times[who] - rng.exponential(100), rng)
    return course


def beside_guessers(pool: Pool, rng: Rng, pairs: int) -> Course:
    """In easy exams, some honest learners always sit just behind a friend who only guesses."""
    course = self_paced(pool, rng, easy)
    for guesser, who in rng.choice(len(course.answers), (pairs, 2), replace=False):
        click_through(course, guesser, course.times[who] - 20 - rng.exponential(5, len(course.key)), rng)
    return course


def key_from_elsewhere(pool: Pool, rng: Rng) -> Course:
    """Twenty strangers have the key from some exam on, among friends and guessers."""
    course = sittings(pool, rng)
    for who in rng.choice(len(course.answers), 20, replace=False):
        masters(course, who, course.exam >= rng.integers(4))
    return open_course(course, rng)


def by_the_minute(course: FeedbackCourse) -> Course:
    course.times, course.shown = course.times // 60 * 60, course.shown // 60 * 60
    return course


def delayed(course: FeedbackCourse, rng: Rng, seconds: float, mode: str = "every") -> Course:
    """The second accounts are about that much further ahead."""
    course = second_accounts(course, rng, mode)
    for _, account in course.groups:
        earlier = (seconds * rng.lognormal(0, 0.3, 5))[course.exam]
        course.times[account] -= earlier
        course.shown[account] -= earlier
    return course


def serving_four(pool: Pool, rng: Rng) -> Course:
    course = second_accounts(self_paced(pool, rng), rng, "batch", masters=1)
    master, account = course.groups[0]
    for who in rng.choice(np.delete(np.arange(account), master), 3, replace=False).tolist():
        starts = ends(course.times[account], course.exam) + 20 + rng.exponential(300, 5)
        course.times[who], course.retries[who], course.shown[who] = quickly(starts, course.exam, rng), BLANK, np.nan
        masters(course, who)
        course.groups[0].append(who)
    return course


def after_exams(course: FeedbackCourse, count: int) -> Course:
    course.answers[:, course.exam >= count] = course.retries[:, course.exam >= count] = BLANK
    return course


HONEST: dict[str, Scenario] = {
    "strong-behind-weak": strong_behind_weak,
    "strong-behind-weak-easy": lambda p, r: strong_behind_weak(p, r, easy),
    "flawless-behind-weakest": lambda p, r: strong_behind_weak(p, r, flawless=2, pairs=2),
    "improving": improving,
    "topics": topics,
    "swapping-friends": swapping_friends,
    "lingering": lingering,
    "sections-of-10": lambda p, r: sections(p, r, 10),
    "sections-of-5": lambda p, r: sections(p, r, 5),
    "one-submit": one_submit,
    "beside-a-guesser": lambda p, r: beside_guessers(p, r, 1),
    "beside-guessers": lambda p, r: beside_guessers(p, r, 5),
    "key-from-elsewhere": key_from_elsewhere,
    "keen-five": lambda p, r: keen_at_release(p, r, also_keen=3),
    "keen-to-the-minute": lambda p, r: keen_at_release(p, r, wait=60),
    "minutes": lambda p, r: by_the_minute(open_course(easy(p, r), r)),
}

PLANTED: dict[str, Scenario] = {
    "2-minutes-ahead": lambda p, r: delayed(self_paced(p, r), r, 120),
    "15-minutes-ahead": lambda p, r: delayed(self_paced(p, r), r, 900),
    "3-hours-ahead": lambda p, r: delayed(self_paced(p, r), r, 10_800, "batch"),
    "stuck-5-minutes-ahead": lambda p, r: delayed(self_paced(p, r), r, 300, "stuck"),
    "timed-2-minutes-ahead": lambda p, r: delayed(timed(p, r), r, 120),
    "timed-stuck": lambda p, r: second_accounts(timed(p, r), r, "stuck"),
    "serving-four": serving_four,
    "harvest-minutes": lambda p, r: by_the_minute(second_accounts(self_paced(p, r), r, "every")),
    "harvest-3-exams": lambda p, r: after_exams(second_accounts(self_paced(p, r), r, "every"), 3),
    "harvest-2-exams": lambda p, r: after_exams(second_accounts(self_paced(p, r), r, "every"), 2),
    "scout-self-paced": lambda p, r: scouts(self_paced(p, r), r),
    "scout-swapping-friends": lambda p, r: scouts(swapping_friends(p, r), r),
}
