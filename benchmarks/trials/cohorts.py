"""Trial courses built from real examinees' answers and response times.

Every learner is a real, unflagged examinee. A scenario decides the schedule and,
where it plants collusion, overwrites some answers; so the truth is known.

The data folder holds Form 1 of the credentialing exam published with Cizek and Wollack (eds.), Handbook of
Quantitative Methods for Detecting Cheating on Tests, from `CredentialForm1` in the R package LNIRT 0.5.1 (GPL-3):

    credential-form1.csv.gz    learner, flagged, centre, answer1..170 (1 to 4, empty if none), seconds1..170
    credential-form1-key.csv   item, key

The second pool is an introductory psychology exam at McGill University, 1989 (J. O. Ramsay), from `Psych101` in the
R package KernSmoothIRT (GPL-2):

    psych101.csv.gz            answer1..100 (1 to 4, empty if none)
    psych101-key.csv           item, key
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

DATA_HELP = "the folder with the real exams; see benchmarks/trials/cohorts.py"
TERM_START = pd.Timestamp("2026-03-02T14:00:00Z")
WEEK = 7 * 86400
BLANK = -1
RETRY_DELAY = 9  # Seconds.


@dataclass
class Pool:
    """Real examinees: options chosen (0-based, BLANK if none), the key, seconds per item."""

    answers: np.ndarray
    key: np.ndarray
    seconds: np.ndarray
    folder: Path | None = None  # Holds the real texts too.


@dataclass
class Course:
    """Learners by items. `retries` holds second attempts; `groups` is the truth."""

    answers: np.ndarray
    key: np.ndarray
    exam: np.ndarray
    times: np.ndarray
    retries: np.ndarray
    groups: list[list[int]] = field(default_factory=list)

    def first_exams(self, count: int) -> Course:
        keep = self.exam < count
        return Course(
            self.answers[:, keep],
            self.key[keep],
            self.exam[keep],
            self.times[:, keep],
            self.retries[:, keep],
            self.groups,
        )

    def until(self, seconds: float) -> Course:
        """The course as a scan would see it that long after the term began."""
        later = self.times > seconds
        return replace(self, answers=np.where(later, BLANK, self.answers), retries=np.where(later, BLANK, self.retries))

    def table(self, course_id: str) -> pd.DataFrame:
        """One row per attempt at an item, in time order."""
        parts = []
        for answers, delay in ((self.answers, 0), (self.retries, RETRY_DELAY)):
            who, item = np.nonzero(answers != BLANK)
            parts.append(
                pd.DataFrame(
                    {
                        "course_id": course_id,
                        "username": np.char.add("learner", who.astype(str)),
                        "exam": np.char.add("exam", (self.exam[item] + 1).astype(str)),
                        "item": np.char.add("q", (item + 1).astype(str)),
                        "answer": np.char.add("choice_", answers[who, item].astype(str)),
                        "correct": (answers[who, item] == self.key[item]).astype(int),
                        "time": TERM_START + pd.to_timedelta((self.times[who, item] + delay).round(3), unit="s"),
                    }
                )
            )
        return pd.concat([p for p in parts if len(p)]).sort_values("time", kind="stable")


Rng = np.random.Generator
Scenario = Callable[[Pool, Rng], Course]


def credential_pool(folder: Path) -> Pool:
    data = pd.read_csv(folder / "credential-form1.csv.gz").query("flagged == 0")
    key = pd.read_csv(folder / "credential-form1-key.csv")["key"].to_numpy() - 1
    answers = data.filter(like="answer").fillna(0).to_numpy(int) - 1
    return Pool(answers, key, data.filter(like="seconds").to_numpy(float).clip(2), folder)


def psychology_pool(folder: Path) -> Pool:
    """A university exam. It has no response times, so the pace is borrowed."""
    answers = pd.read_csv(folder / "psych101.csv.gz").filter(like="answer").fillna(0).to_numpy(int) - 1
    key = pd.read_csv(folder / "psych101-key.csv")["key"].to_numpy() - 1
    return Pool(answers, key, credential_pool(folder).seconds[: len(answers), : len(key)], folder)


POOLS = {"credential": credential_pool, "psychology": psychology_pool}


def sittings(pool: Pool, rng: Rng, learners: int = 150, items: int = 75, easy: bool = False) -> Course:
    """Five exams, each offered twice, a week apart; most learners start in the first minutes."""
    items = min(items, len(pool.key))
    who = rng.choice(len(pool.answers), learners, replace=False)
    by_ease = np.argsort(-(pool.answers == pool.key).mean(0))
    which = rng.permutation(by_ease[:items] if easy else by_ease)[:items]
    exam = np.arange(items) * 5 // items
    seconds = pool.seconds[np.ix_(who, which)]
    habit = rng.random(learners) < 0.25
    times = np.empty(seconds.shape)
    for e in range(5):
        late = habit ^ (rng.random(learners) < 0.1)
        start = 3 * WEEK * e + WEEK * late + rng.exponential(180, learners)
        times[:, exam == e] = start[:, None] + seconds[:, exam == e].cumsum(1)
    answers = pool.answers[np.ix_(who, which)]
    return Course(answers, pool.key[which], exam, times, np.full(answers.shape, BLANK))


def easy(pool: Pool, rng: Rng) -> Course:
    """The easiest items: strong learners agree because they are right."""
    return sittings(pool, rng, items=min(75, len(pool.key) * 3 // 4), easy=True)


def deadline(pool: Pool, rng: Rng) -> Course:
    """Easy exams with one Submit button, which everyone presses in the last minutes."""
    course = easy(pool, rng)
    ends = 3600 - rng.exponential(90, (len(course.answers), 5))
    course.times = 3 * WEEK * course.exam + ends[:, course.exam]
    return course


def beside(times: np.ndarray, exam: np.ndarray, rng: Rng) -> np.ndarray:
    """The times of someone who keeps pace with a neighbour. Honest friends and colluders get the same."""
    return np.sort(times + rng.exponential(20, 5)[exam] + rng.exponential(5, len(exam)))


def friends(pool: Pool, rng: Rng) -> Course:
    """Honest pairs of equal ability who sit every exam side by side, at the same pace."""
    course = sittings(pool, rng)
    ranked = np.argsort((course.answers == course.key).sum(1))
    for rank in rng.choice(len(ranked) // 2, 15, replace=False):
        a, b = ranked[2 * rank], ranked[2 * rank + 1]
        course.times[b] = beside(course.times[a], course.exam, rng)
    return course


def guessers(pool: Pool, rng: Rng) -> Course:
    """Six strangers run out of time in every exam and tick the first option for the rest."""
    course = sittings(pool, rng)
    for who in rng.choice(len(course.answers), 6, replace=False):
        for e in range(5):
            items = np.flatnonzero(course.exam == e)
            rushed = items[int(len(items) * rng.uniform(0.3, 0.7)) :]
            course.answers[who, rushed] = 0
            course.times[who, rushed] = course.times[who, rushed[0]] + 3 * np.arange(len(rushed))
    return course


def mistaught(pool: Pool, rng: Rng) -> Course:
    """One tutor's section, a fifth of the class, sits together and was taught five items wrongly."""
    course = sittings(pool, rng)
    section = rng.choice(len(course.answers), len(course.answers) // 5, replace=False)
    for item in rng.choice(len(course.key), 5, replace=False):
        misled = section[rng.random(len(section)) < 0.8]
        course.answers[misled, item] = (course.key[item] + 1) % 4
    course.times[section] = course.times[section] % WEEK + 3 * WEEK * course.exam + 2 * 86400
    return course


def with_retries(course: Course, rng: Rng) -> Course:
    """Feedback is shown and a wrong answer is tried again, mostly with success."""
    wrong = (course.answers != course.key) & (course.answers != BLANK)
    other = (course.answers + rng.integers(1, 4, wrong.shape)) % 4
    second = np.where(rng.random(wrong.shape) < 0.6, course.key, other)
    course.retries = np.where(wrong, second, BLANK)
    return course


def with_banks(course: Course, rng: Rng) -> Course:
    """Each learner draws 60% of every exam's items, and misses one exam in ten."""
    missed = rng.random((len(course.answers), 5)) < 0.1
    course.answers[(rng.random(course.answers.shape) > 0.6) | missed[:, course.exam]] = BLANK
    return course


def plant(
    course: Course,
    rng: Rng,
    share: float,
    lag: float,
    jitter: float = 0,
    sizes: tuple[int, ...] = (2, 2, 2, 3, 3, 3),
    exams: int = 5,
) -> Course:
    """In `exams` of the five, each member takes `share` of the first member's answers.

    With no `lag` they sit beside the first; otherwise they start later and keep their own pace.
    """
    members = iter(rng.permutation(len(course.answers)).tolist())
    for size in sizes:
        source, *copiers = group = [next(members) for _ in range(size)]
        shared = np.isin(course.exam, rng.choice(5, exams, replace=False))
        for copier in copiers:
            taken = shared & (rng.random(len(shared)) < share)
            course.answers[copier, taken] = course.answers[source, taken]
            if lag:
                ends = np.searchsorted(course.exam, np.arange(5), side="right") - 1
                shift = course.times[source, ends] - course.times[copier, ends] + lag + rng.exponential(jitter, 5)
                times = course.times[copier] + shift[course.exam]
            else:
                times = beside(course.times[source], course.exam, rng)
            course.times[copier, shared] = times[shared]
        course.groups.append(group)
    return course


HONEST: dict[str, Scenario] = {
    "sittings": sittings,
    "small": lambda p, r: sittings(p, r, learners=20),
    "easy": easy,
    "deadline": deadline,
    "friends": friends,
    "guessers": guessers,
    "mistaught": mistaught,
    "retries": lambda p, r: with_retries(sittings(p, r), r),
    "banks": lambda p, r: with_banks(sittings(p, r, items=125), r),
}

PLANTED: dict[str, Scenario] = {
    "together": lambda p, r: plant(sittings(p, r), r, 0.95, 0),
    "together-small": lambda p, r: plant(sittings(p, r, learners=25), r, 0.95, 0, sizes=(2, 3)),
    "together-easy": lambda p, r: plant(easy(p, r), r, 0.95, 0),
    "together-retries": lambda p, r: with_retries(plant(sittings(p, r), r, 0.95, 0), r),
    "together-banks": lambda p, r: with_banks(plant(sittings(p, r, items=125), r, 0.95, 0), r),
    "early": lambda p, r: plant(sittings(p, r), r, 0.95, 0).first_exams(2),
    "two-exams": lambda p, r: plant(sittings(p, r), r, 0.95, 0, exams=2),
    "partial": lambda p, r: plant(sittings(p, r), r, 0.6, 0),
    "evasive": lambda p, r: plant(sittings(p, r), r, 0.8, 600, jitter=600),
    "relay": lambda p, r: plant(sittings(p, r), r, 0.9, 86400, jitter=7200),
    "ring": lambda p, r: plant(sittings(p, r), r, 0.85, 600, jitter=7200, sizes=(30,)),
}


def enlarged(pool: Pool, rng: Rng, learners: int) -> Pool:
    """More independent learners than were ever tested: each answer is borrowed from someone of like score."""
    ranked = np.argsort((pool.answers == pool.key).sum(1))
    items = np.arange(len(pool.key))
    band = 100
    donors = ranked[rng.integers(0, len(ranked) - band, (learners, 1)) + rng.integers(0, band, (learners, len(items)))]
    return Pool(pool.answers[donors, items], pool.key, pool.seconds[donors, items])
