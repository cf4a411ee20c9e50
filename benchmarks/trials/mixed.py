"""Honest courses in which class size, question types, habits, friends, schedule and feedback are mixed at random.

Every learner starts as a real examinee, and nobody copies or is told an answer. The behaviours, and how common they
are, are simulated and not measured. None is stronger than in the scenario of this folder that it comes from.
Each draws from a random stream of its own, so leaving one out changes little else, and shows what caused a case.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from benchmarks.trials.cohorts import BLANK, RETRY_DELAY, TERM_START, WEEK, Pool, Rng

DAY = 86400
TYPES = CHOICE, DROPDOWN, NUMBER, PARTS, RANDOMISED = ("choice", "dropdown", "number", "parts", "randomised")
SLIPS, VARIANTS = 200, 20
# A typed number is its key times a factor: right, three common slips, g = 10, and then rare slips.
FACTORS = (1, -1, 10, 0.5, 10 / 9.81)
CONVENTION = len(FACTORS) - 1
MARKINGS = [[0], [2], [0, 1], [0, 1, 2, 3], [0, 1, 2, 3, 2, 1], [0, 0, 1, 1, 2, 2, 3, 3], [3, 2, 1, 0], [1, 1, 2]]


@dataclass
class MixedCourse:
    """Learners by items. An answer is an option, or for a typed number a slip, where 0 is right."""

    answers: np.ndarray
    key: np.ndarray
    exam: np.ndarray
    type: np.ndarray
    first_part: np.ndarray  # The item that begins each item's problem.
    seconds: np.ndarray  # Spent on each item.
    times: np.ndarray = field(init=False)
    clicking: np.ndarray = field(init=False)  # Who only guesses, and presses Show Answer where they can.
    all_digits: np.ndarray = field(init=False)
    paired: set[int] = field(default_factory=set)
    setting: dict[str, object] = field(default_factory=dict)
    roles: dict[str, list[int]] = field(default_factory=dict)  # Who showed each behaviour.
    table: pd.DataFrame = field(init=False)

    def __post_init__(self) -> None:
        self.learners, self.items = self.answers.shape
        self.exams, self.typed = int(self.exam.max()) + 1, ~np.isin(self.type, (CHOICE, DROPDOWN))
        self.openers = np.searchsorted(self.exam, np.arange(self.exams))
        self.clicking, self.all_digits = np.zeros((2, self.learners), bool)

    def some(self, rng: Rng, fewest: int, most: int) -> np.ndarray:
        """Strangers: at most a quarter of the class."""
        return rng.permutation(self.learners)[: min(rng.integers(fewest, most + 1), self.learners // 4)]

    def friends(self, rng: Rng, size: int, most: int) -> np.ndarray:
        """Groups of learners who have no other friends."""
        free = rng.permutation([row for row in range(self.learners) if row not in self.paired])
        count = min(rng.integers(1, most + 1), len(free) // (3 * size))
        self.paired.update(free[: count * size].tolist())
        return free[: count * size].reshape(count, size).astype(int)

    def best_first(self) -> np.ndarray:
        return np.argsort(-(self.answers == self.key).sum(1), kind="stable")

    def guesses(self, rng: Rng, rows: int) -> np.ndarray:
        shape = rows, self.items
        return np.where(self.typed, rng.integers(len(FACTORS), SLIPS, shape), rng.integers(4, size=shape))

    def lures(self, rng: Rng) -> np.ndarray:
        """One wrong answer to each item, drawn as often as the class really gave it."""
        votes = (self.answers[..., None] == np.arange(4)).sum(0) + 0.5
        votes[np.arange(self.items), self.key] = 0
        return np.array([rng.choice(4, p=row / row.sum()) for row in votes])

    def give(self, who: np.ndarray, answers: np.ndarray | int, where: np.ndarray) -> np.ndarray:
        self.answers[who] = np.where(where, answers, self.answers[who])
        return who

    def elapsed(self, seconds: np.ndarray) -> np.ndarray:
        """From the start of each exam."""
        total = seconds.cumsum(-1)
        return total - (total - seconds)[..., self.openers][..., self.exam]

    def start_with(self, first: int, other: int, rng: Rng) -> None:
        shift = self.times[first, self.openers] - self.times[other, self.openers] + rng.normal(0, 45, self.exams)
        self.times[other] += shift[self.exam]


def _class_and_questions(pool: Pool, rng: Rng) -> MixedCourse:
    learners = int(np.exp(rng.uniform(np.log(12), np.log(min(500, len(pool.answers))))))
    items = int(rng.integers(20, min(120, len(pool.key)) + 1))
    exams = min(int(rng.choice([1, 2, 3, 4, 5, 5, 6, 8, 10, 15])), items // 4)
    by_ease, easy = np.argsort(-(pool.answers == pool.key).mean(0)), bool(rng.random() < 0.3)
    which = rng.permutation(by_ease[: max(items, len(by_ease) // 2)] if easy else by_ease)[:items]
    cells = np.ix_(rng.choice(len(pool.answers), learners, replace=False), which)
    exam = np.arange(items) * exams // items

    used = rng.random(len(TYPES)) < [0.85, 0.35, 0.35, 0.2, 0.2]
    shares = rng.dirichlet([3, 1, 1, 0.5, 1]) * used + [1e-9, 0, 0, 0, 0]
    kinds, first_part = [], []
    while (at := len(kinds)) < items:
        kind = rng.choice(TYPES, p=shares / shares.sum())
        size = min(rng.integers(2, 6), (exam[at:] == exam[at]).sum()) if kind == PARTS else 1
        kinds, first_part = kinds + [kind] * size, first_part + [at] * size
    course = MixedCourse(
        pool.answers[cells], pool.key[which], exam, np.array(kinds), np.array(first_part), pool.seconds[cells]
    )
    shape = course.answers.shape
    slip = np.where(rng.random(shape) < 0.5, rng.integers(1, 4, shape), rng.integers(len(FACTORS), SLIPS, shape))
    course.answers = np.where(course.typed, slip * (course.answers != course.key), course.answers)
    course.key = np.where(course.typed, 0, course.key)
    course.setting |= {
        "learners": learners,
        "items": items,
        "exams": exams,
        "easy": easy,
        "types": "+".join(sorted({*kinds})),
    }
    return course


def _schedule(course: MixedCourse, rng: Rng) -> None:
    shape, elapsed = (course.learners, course.exams), course.elapsed(course.seconds)
    name = course.setting["schedule"] = rng.choice(
        ["one sitting", "two sittings", "open for days", "last-minute", "own hour", "teacher-paced", "one submit"]
    )
    start = rng.exponential(180, shape)
    if name == "two sittings":
        start += 2 * DAY * ((rng.random((course.learners, 1)) < 0.25) ^ (rng.random(shape) < 0.1))
    elif name == "open for days":
        start = rng.uniform(0, rng.uniform(1, 6) * DAY, shape)
    elif name == "last-minute":
        start = 6 * DAY - np.where(
            rng.random(shape) < 0.5, rng.exponential(DAY / 4, shape), rng.uniform(0, 6 * DAY, shape)
        )
    elif name == "own hour":  # Each learner keeps one day of the week and one hour.
        start = (
            4 * start
            + DAY * rng.integers(6, size=(course.learners, 1))
            + 3600 * rng.integers(5, size=(course.learners, 1))
        )
    elif name == "teacher-paced":
        section = rng.permutation(course.learners)[:, None] // rng.choice([5, 10, 30, 500])
        delay = rng.lognormal(3.3, 0.5, section.shape) * rng.lognormal(0, 0.25, elapsed.shape)
        start, elapsed = (
            5000.0 * section + np.zeros(shape),
            course.elapsed(np.full(course.items, 120)) + delay.clip(3, 105),
        )
    elif name == "one submit":
        start, elapsed = 3600 - rng.exponential(90, shape), 0
    course.times = WEEK * (1 + course.exam) + start[:, course.exam] + elapsed


# Each behaviour changes the course, and returns who showed it.


def mistaught_section(course: MixedCourse, rng: Rng) -> np.ndarray:
    """One tutor's section was taught up to a fifth of the items wrongly."""
    who = rng.permutation(course.learners)[: max(5, int(course.learners * rng.uniform(0.1, 0.3)))]
    items = rng.random(course.items) < rng.uniform(0.03, 0.2)
    return course.give(who, course.lures(rng), items & (rng.random((len(who), course.items)) < 0.8))


def _misread(course: MixedCourse, rng: Rng, who: np.ndarray) -> np.ndarray:
    items = rng.random(course.items) < rng.uniform(0.1, 0.27)
    return course.give(who, course.lures(rng), items & (rng.random((len(who), course.items)) < rng.uniform(0.4, 0.7)))


def second_language(course: MixedCourse, rng: Rng) -> np.ndarray:
    return _misread(course, rng, course.some(rng, 3, 12))


def longest_option(course: MixedCourse, rng: Rng) -> np.ndarray:
    who = course.some(rng, 5, 30)
    unsure = (course.answers[who] != course.key) & ~course.typed
    return course.give(
        who, rng.integers(4, size=course.items), unsure & (rng.random(unsure.shape) < rng.uniform(0.5, 1))
    )


def retakers(course: MixedCourse, rng: Rng) -> np.ndarray:
    """They recall much of last year's key, some of which has been revised."""
    who = course.some(rng, 5, 12)
    old = np.where(rng.random(course.items) < rng.uniform(0.05, 0.16), course.lures(rng), course.key)
    return course.give(who, old, rng.random((len(who), course.items)) < rng.uniform(0.4, 0.7))


def prone_to_a_slip(course: MixedCourse, rng: Rng) -> np.ndarray:
    prone = rng.random((3, course.learners)) < 0.05
    for slip, rows in enumerate(prone, 1):
        at_risk = course.typed & (rng.random(course.items) < 0.3)
        course.give(np.flatnonzero(rows), slip, at_risk & (rng.random((rows.sum(), course.items)) < 0.7))
    return np.flatnonzero(prone.any(0) & course.typed.any())


def other_convention(course: MixedCourse, rng: Rng) -> np.ndarray:
    who, items = course.some(rng, 2, 6), course.typed & (rng.random(course.items) < 0.3)
    return course.give(who, CONVENTION, items & (course.answers[who] == 0))[: len(who) * items.any()]


def types_every_digit(course: MixedCourse, rng: Rng) -> np.ndarray:
    course.all_digits[course.some(rng, 2, 6)] = course.typed.any()
    return np.flatnonzero(course.all_digits)


def experts(course: MixedCourse, rng: Rng) -> np.ndarray:
    who = course.best_first()[: rng.integers(1, 5)]
    return course.give(who, course.key, rng.random((len(who), course.items)) < rng.uniform(0.6, 1))


def improving(course: MixedCourse, rng: Rng) -> np.ndarray:
    who = course.some(rng, 1, 8)
    late = course.exam >= rng.integers(course.exams, size=(len(who), 1))
    return course.give(who, course.key, late & (rng.random(late.shape) < 0.8))


def favourite_topics(course: MixedCourse, rng: Rng) -> np.ndarray:
    who = np.arange(course.learners)
    own = course.exam == rng.integers(max(course.exams, 4), size=(len(who), 1))
    return course.give(who, course.key, own & (rng.random(own.shape) < 0.8))


def study_partners(course: MixedCourse, rng: Rng) -> np.ndarray:
    """One set of notes decides some of their answers. They start together, and keep their own pace."""
    groups, share = course.friends(rng, rng.choice([2, 2, 2, 3]), 5), rng.uniform(0.1, 0.35)
    for first, *others in groups:
        for other in others:
            course.give(other, course.answers[first], rng.random(course.items) < share)
            course.start_with(first, other, rng)
    return groups


def misled_friends(course: MixedCourse, rng: Rng) -> np.ndarray:
    groups = course.friends(rng, rng.integers(3, 7), 1)
    for first, *others in groups:
        for other in others:
            course.start_with(first, other, rng)
    return _misread(course, rng, groups.ravel())


def side_by_side(course: MixedCourse, rng: Rng) -> np.ndarray:
    """Friends keep pace question by question, and answer alone. Either may lead in an exam, or one always does."""
    pairs, swapping = course.friends(rng, 2, 12), rng.choice([0, 0.5])
    for pair in pairs:
        lead = course.times[pair[0]]
        both = np.array(
            [lead, lead + rng.exponential(20, course.exams)[course.exam] + rng.exponential(5, course.items)]
        )
        course.times[pair] = np.where((rng.random(course.exams) < swapping)[course.exam], both[::-1], both)
    return pairs


def one_computer(course: MixedCourse, rng: Rng) -> np.ndarray:
    """Housemates share a computer, so one starts each exam when the other has ended."""
    pairs = course.friends(rng, 2, 3)
    for first, other in pairs:
        ended = np.maximum.reduceat(course.times[first], course.openers) + 60 + rng.exponential(200, course.exams)
        course.times[other] += (ended - course.times[other, course.openers])[course.exam]
    return pairs


def first_option(course: MixedCourse, rng: Rng) -> np.ndarray:
    return course.give(course.some(rng, 2, 6), 0, ~course.typed)


def pattern_markers(course: MixedCourse, rng: Rng) -> np.ndarray:
    who, place = course.some(rng, 2, 10), np.arange(course.items) - course.openers[course.exam]
    for row in who:
        marking = np.array(MARKINGS[rng.integers(len(MARKINGS))])
        gives_up = course.exam >= rng.integers(course.exams) * (rng.random() < 0.3)
        course.give(row, marking[place % len(marking)], gives_up & ~course.typed)
    return who


def out_of_time(course: MixedCourse, rng: Rng) -> np.ndarray:
    """They tick one option for the rest of each exam."""
    who = course.some(rng, 2, 8)
    through = (np.arange(course.items) - course.openers[course.exam]) / np.bincount(course.exam)[course.exam]
    rushed = through >= rng.uniform(0.3, 0.7, (len(who), course.exams))[:, course.exam]
    return course.give(who, np.where(course.typed, BLANK, rng.integers(3)), rushed)


def clicking_through(course: MixedCourse, rng: Rng) -> np.ndarray:
    who = course.some(rng, 1, 10)
    course.answers[who], course.clicking[who] = course.guesses(rng, len(who)), True
    if course.setting["schedule"] not in ("teacher-paced", "one submit"):
        quick = course.elapsed(4 + rng.exponential(4, (len(who), course.items)))
        course.times[who] = course.times[who][:, course.openers][:, course.exam] + quick
    return who


def page_at_once(course: MixedCourse, rng: Rng) -> np.ndarray:
    """They work through a page, and then press its Submit buttons one after another."""
    who = np.array([row for row in course.some(rng, 3, 100) if row not in course.paired], int)
    ends = np.maximum.reduceat(course.times[who], course.openers, axis=1)
    course.times[who] = ends[:, course.exam] + course.elapsed(4 + rng.exponential(1, (len(who), course.items)))
    return who


def keen_at_release(course: MixedCourse, rng: Rng) -> np.ndarray:
    """Strangers who all start at each release, or all just before each deadline: the best, and one who clicks."""
    who = np.r_[course.best_first()[: rng.integers(1, 5)], np.flatnonzero(course.clicking)[: rng.integers(1, 3)]]
    start = rng.exponential(rng.choice([120, 600, 1800]), (len(who), course.exams))
    start = WEEK * (1 + np.arange(course.exams)) + (start if rng.random() < 0.7 else 6 * DAY - start)
    course.times[who] += (start - course.times[who][:, course.openers])[:, course.exam]
    return who


def dropouts(course: MixedCourse, rng: Rng) -> np.ndarray:
    who = np.flatnonzero(rng.random(course.learners) < rng.uniform(0.05, 0.5))
    return course.give(who, BLANK, np.arange(course.items) >= rng.integers(1, course.items, (len(who), 1)))


def item_banks(course: MixedCourse, rng: Rng) -> np.ndarray:
    dealt = rng.random(course.answers.shape) < rng.uniform(0.35, 0.8)
    course.answers[~dealt[:, course.first_part]] = BLANK
    return np.zeros(0, int)


def wrong_keys(course: MixedCourse, rng: Rng) -> np.ndarray:
    items = rng.permutation(np.flatnonzero(~course.typed))[: rng.integers(1, 4)]
    course.key[items] = (course.key[items] + 1) % 4
    return np.zeros(0, int)


# In the order in which they act, each with the share of courses that have it.
BEHAVIOURS: dict[Callable[[MixedCourse, Rng], np.ndarray], float] = {
    experts: 0.4,
    improving: 0.2,
    favourite_topics: 0.15,
    mistaught_section: 0.25,
    second_language: 0.25,
    longest_option: 0.2,
    retakers: 0.15,
    prone_to_a_slip: 0.5,
    other_convention: 0.3,
    types_every_digit: 0.3,
    study_partners: 0.35,
    misled_friends: 0.15,
    side_by_side: 0.35,
    one_computer: 0.15,
    first_option: 0.2,
    pattern_markers: 0.2,
    out_of_time: 0.2,
    clicking_through: 0.4,
    page_at_once: 0.25,
    keen_at_release: 0.25,
    dropouts: 0.3,
    item_banks: 0.15,
    wrong_keys: 0.15,
}


def _as_typed(course: MixedCourse, rng: Rng) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Returns what gives, for a matrix of answers, the texts that the LMS logs, their marks and the variants dealt."""
    shape, items = course.answers.shape, np.arange(course.items)
    factors = np.exp(rng.choice([-1, 1], (course.items, SLIPS)) * rng.uniform(0.03, 1.2, (course.items, SLIPS)))
    factors[:, : len(FACTORS)] = FACTORS
    dealt = rng.integers(VARIANTS, size=shape) * (course.type == RANDOMISED)
    keys = (rng.uniform(5, 900, (course.items, 1)) * rng.uniform(0.5, 2, (course.items, VARIANTS)))[items, dealt]
    digits = np.where(course.all_digits[:, None], 9, np.where(rng.random(shape) < 0.1, rng.integers(3, 7, shape), 4))
    words = np.where(course.type[:, None] == DROPDOWN, [[f"term {j}{a}" for a in "abcd"] for j in items], "")
    words = np.where(words == "", [f"choice_{option}" for option in range(4)], words)

    def typed(answers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        factor = factors[items, answers.clip(0)]
        factor = factor * np.where(course.first_part < items, factor[:, course.first_part], 1)  # A slip is carried.
        texts = words[items, answers.clip(0, 3)].astype(object)
        numbers = zip(*(one[:, course.typed].ravel().tolist() for one in (keys * factor, digits)), strict=True)
        texts[:, course.typed] = np.reshape([f"{value:.{n}g}" for value, n in numbers], (course.learners, -1))
        right = np.where(course.typed, np.abs(factor - 1) < 0.01, answers == course.key)
        return texts, right, np.where(course.type == RANDOMISED, dealt + 2, 1)

    return typed


def _table(course: MixedCourse, rng: Rng) -> pd.DataFrame:
    """Adds the feedback and the clock, and writes a row for each attempt."""
    feedback = course.setting["feedback"] = rng.choice(["none", "retries", "show answer"], p=[0.35, 0.2, 0.45])
    tick = course.setting["clock"] = rng.choice([0.001, 1, 60, DAY, np.nan], p=[0.6, 0.2, 0.1, 0.05, 0.05])
    typed, shape = _as_typed(course, rng), course.answers.shape
    # One Submit sends all the parts of a problem.
    times = course.times[:, np.searchsorted(course.first_part, course.first_part, side="right") - 1]
    first, given = typed(course.answers), course.answers != BLANK
    other = np.where(
        course.typed, course.guesses(rng, course.learners), (course.answers + rng.integers(1, 4, shape)) % 4
    )
    retried = given & ~first[1] & ~course.clicking[:, None] & (feedback != "none")
    second = typed(np.where(~retried | (rng.random(shape) < 0.6), course.key, other))
    curious = (course.clicking[:, None] | (rng.random(shape) < 0.7)) & (feedback == "show answer")
    parts = []
    for (texts, right, variant), made, last, delay in (
        (first, given, ~retried, 0),
        (second, retried, True, RETRY_DELAY),
    ):
        who, item = np.nonzero(made)
        shown = np.where(curious & last & ~right, times + delay + 1 + rng.exponential(2, shape), np.nan)
        clock = {
            name: TERM_START.floor("D") + pd.to_timedelta((at[made] // tick * tick).round(3), unit="s")
            for name, at in (("time", times + delay), ("answer_shown_at", shown))
        }
        names = {"username": ("learner", who), "exam": ("exam", course.exam[item] + 1), "item": ("q", item + 1)}
        names["part_of"] = "p", course.first_part[item] + 1
        columns = {name: np.char.add(start, values.astype(str)) for name, (start, values) in names.items()}
        answers = {"answer": texts[made], "correct": right[made].astype(int), "variant": variant[made]}
        parts.append(pd.DataFrame(columns | answers | clock))
    return pd.concat([part for part in parts if len(part)]).dropna(axis=1, how="all")


def mixed_course(pools: Sequence[Pool], seed: int, without: Collection[str] = ()) -> MixedCourse:
    """`without` names behaviours to leave out."""

    def stream(name: str) -> Rng:
        return np.random.default_rng([seed, *name.encode()])

    course = _class_and_questions(pools[seed % len(pools)], stream("class"))
    _schedule(course, stream("schedule"))
    for behaviour, share in BEHAVIOURS.items():
        rng = stream(name := behaviour.__name__)
        if rng.random() < share and name not in without:
            course.roles[name] = np.ravel(behaviour(course, rng)).tolist()
    course.table = _table(course, stream("table")).assign(course_id=f"course-v1:TrialX+Mixed+{seed}")
    return course
