"""A seeded course whose truth is known.

Honest learners answer independently, by a three-parameter logistic model whose wrong options differ in appeal.
Members of a planted group then take answers from the group's first member.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
from opaque_keys.edx.keys import CourseKey

from collusion_edx.analysis.arrays import Floats, Ints
from collusion_edx.analysis.inputs import (
    BLANK,
    NO_VARIANT,
    Action,
    Activity,
    Attempts,
    Exam,
    Grade,
    Item,
    Learner,
    Moments,
)

from .calculations import calculations
from .essays import WRITERS, Essay, essays
from .syllabus import OPTIONS, exam_paper, usernames

COURSE_ID = "course-v1:Fernhill+SCI101+2026"
PASS_MARK = 0.6
DAY = 86_400
TERM_START = datetime(2026, 3, 2, tzinfo=UTC).timestamp()
DAYS_PER_EXAM = 14
VIDEOS_PER_EXAM = 8


@dataclass(frozen=True)
class Plant:
    """A group whose members take `share` of the first member's answers, in the last `exams` exams (None for all).

    With no `lag` they keep pace with the first member. Otherwise they finish about that many seconds later.
    """

    size: int = 2
    share: float = 0.95
    lag: float = 0
    exams: int | None = None


@dataclass(frozen=True)
class SimulatedCourse:
    """`choices` and `times` are the first attempts (or BLANK and NaN), learners by items. `key` is what is right."""

    attempts: Attempts
    activity: Activity
    grades: dict[str, Grade]
    groups: tuple[tuple[Learner, ...], ...]
    choices: Ints
    times: Floats
    key: Ints
    essays: tuple[Essay, ...] = ()  # Only a log has them,
    calculations: Attempts | None = None  # and this further exam.

    @property
    def truth(self) -> set[frozenset[str]]:
        """The planted groups' usernames."""
        return {frozenset(member.username for member in group) for group in self.groups}


def sample_course() -> SimulatedCourse:
    """The demo's course, with each kind of copying that the scan looks for, and strangers who ask one chatbot."""
    groups = [Plant(4), Plant(3, share=0.85, lag=900), Plant(2, share=0.9, lag=DAY), Plant(2, share=0.8, exams=2)]
    course = simulate(learners=140, groups=groups, absence=0.08, show_answer=0.4, second_accounts=1, sheet_users=18)
    planted = {member for group in course.groups for member in group}
    others = [learner for learner in course.attempts.learners if learner not in planted]
    return replace(
        course,
        essays=essays(others[:WRITERS], float(np.nanmax(course.times)) - DAY),
        calculations=calculations(course.attempts, others, _exam_days(6)[-1] + 14 * 3600),
        groups=(*course.groups, tuple(others[:2]), tuple(others[-2:])),
    )


def simulate(
    *,
    learners: int = 120,
    exams: int = 5,
    questions: int = 15,
    groups: Sequence[Plant] = (),
    ease: float = 0,
    retries: bool = False,
    absence: float = 0,
    show_answer: float = 0,
    second_accounts: int = 0,
    sheet_users: int = 0,
    seed: int = 0,
    course_id: str = COURSE_ID,
) -> SimulatedCourse:
    """`questions` is per exam, and `ease` is in standard deviations of ability.

    With `retries`, a second attempt follows every wrong answer. `absence` is the share of honest learners who miss
    each exam after the first. `show_answer` is the share of errors after which a learner presses Show Answer.

    Each of `second_accounts` guesses and presses Show Answer just ahead of one learner, who is then right; the two are
    a group. `sheet_users` are strangers who take most answers from one outside sheet, and are no group.
    """
    rng = np.random.default_rng(seed)
    people = tuple(Learner(str(1001 + row), name) for row, name in enumerate(usernames(learners, rng)))
    ability = rng.normal(size=learners)
    # An item's options, from the right one to the least tempting.
    options = rng.permuted(np.tile(np.arange(OPTIONS), (exams * questions, 1)), axis=1)
    key = options[:, 0]
    choices = options[np.arange(len(options)), _answer(ability + ease, len(options), rng)].astype(np.int8)
    times = _sit(learners, exams, questions, rng)

    members = np.split(rng.permutation(learners), np.cumsum([group.size for group in groups], dtype=int))[:-1]
    for group, rows in zip(groups, members, strict=True):
        if len(rows) < group.size:
            raise ValueError("The groups need more learners than the course has.")
        _plant(group, rows, choices.reshape(times.shape), times, rng)
    times = times.reshape(choices.shape).round(3)

    # These draw from a generator of their own, so that the rest of the course is the same with and without them.
    further = np.random.default_rng([seed, 1])
    grouped = np.concatenate([np.empty(0, int), *members])
    free = further.permutation(np.setdiff1d(np.arange(learners), grouped))
    if len(free) < 2 * second_accounts + sheet_users:
        raise ValueError("The groups need more learners than the course has.")
    fetching = free[: 2 * second_accounts].reshape(-1, 2)
    for learner_row, account_row in fetching:
        _fetch_key(learner_row, account_row, choices, times, key, further)
    members += list(fetching)
    _follow_sheet(free[len(free) - sheet_users :], choices, options, further)

    if absence:
        missed = rng.random((learners, exams)) < absence
        missed[:, 0] = False
        for rows in members:
            missed[rows] = False
        missed = missed.repeat(questions, axis=1)
        choices[missed], times[missed] = BLANK, np.nan

    given = choices != BLANK
    learner, item = (column.astype(np.int32) for column in np.nonzero(given))
    answer, time, final = choices[given], times[given], choices
    if retries:
        wrong = given & (choices != key)
        other = (choices + rng.integers(1, OPTIONS, choices.shape)) % OPTIONS
        final = np.where(wrong, np.where(rng.random(choices.shape) < 0.4, other, key), choices)
        learner, item = np.r_[learner, learner[wrong[given]]], np.r_[item, item[wrong[given]]]
        answer, time = np.r_[answer, final[wrong]], np.r_[time, times[wrong] + 4]

    curiosity = np.full((learners, 1), float(show_answer))
    curiosity[fetching[:, 1]] = 1
    pressed = given & (final != key) & (further.random(choices.shape) < curiosity)
    presser, pressed_item = (column.astype(np.int32) for column in np.nonzero(pressed))

    papers, items, labels = _outline(course_id, exams, questions, options)
    attempts = Attempts(
        course_id=course_id,
        learners=people,
        exams=papers,
        items=items,
        answers=tuple(f"choice_{option}" for option in range(OPTIONS)),
        labels=labels,
        learner=learner,
        item=item,
        answer=answer.astype(np.int32),
        correct=(answer == key[item]).astype(np.int8),
        time=time,
        variant=np.full(len(item), NO_VARIANT, np.int32),
        deleted=np.zeros(len(item), bool),
        first_lost=np.zeros(len(item), bool),
        show_answer=Moments(presser, pressed_item, times[pressed] + (6 if retries else 2)),
    )
    shares = (final == key).mean(axis=1).round(2).tolist()
    return SimulatedCourse(
        attempts=attempts,
        activity=_study(people, ability, exams, rng),
        grades={person.key: Grade(share, share >= PASS_MARK) for person, share in zip(people, shares, strict=True)},
        groups=tuple(tuple(people[row] for row in rows) for rows in members),
        choices=choices,
        times=times,
        key=key,
    )


def _answer(ability: Floats, items: int, rng: np.random.Generator) -> Ints:
    """Learners by items: 0 for the right option, else the wrong option's rank in appeal."""
    slope, difficulty = rng.lognormal(-0.1, 0.3, items), rng.normal(-0.6, 0.9, items)
    knows = 1 / (1 + np.exp(slope * (difficulty - ability[:, None])))
    right = rng.random(knows.shape) < 0.1 + 0.9 * knows
    appeal = np.sort(rng.dirichlet([2] * (OPTIONS - 1), items))[:, ::-1]
    rank = 1 + (rng.random(knows.shape)[..., None] > appeal.cumsum(axis=1)[:, :-1]).sum(axis=2)
    return np.where(right, 0, rank)


def _exam_days(exams: int) -> Floats:
    return TERM_START + (DAYS_PER_EXAM * np.arange(1.0, exams + 1) - 3) * DAY


def _sit(learners: int, exams: int, questions: int, rng: np.random.Generator) -> Floats:
    """Learners by exams by questions. An exam opens at 14:00 on two days running, and most start within minutes."""
    second_day = (rng.random((learners, 1)) < 0.25) ^ (rng.random((learners, exams)) < 0.1)
    start = _exam_days(exams) + 14 * 3600 + DAY * second_day + rng.exponential(420, (learners, exams))
    pace = rng.lognormal(0, 0.25, (learners, 1, 1))
    seconds = 8 + pace * rng.lognormal(4, 0.5, (learners, exams, questions))
    return np.asarray(start[..., None] + seconds.cumsum(axis=2))


def _plant(group: Plant, rows: Ints, choices: Ints, times: Floats, rng: np.random.Generator) -> None:
    """Overwrites the members' choices and times, both learners by exams by questions."""
    shared = slice(None if group.exams is None else -group.exams, None)
    source, *others = rows
    their_choices, their_times = choices[source, shared], times[source, shared]
    for row in others:
        np.copyto(choices[row, shared], their_choices, where=rng.random(their_choices.shape) < group.share)
        if group.lag:
            lag = group.lag + rng.exponential(min(group.lag, 3600), (len(their_times), 1))
            times[row, shared] += their_times[:, -1:] + lag - times[row, shared, -1:]
        else:
            behind = rng.exponential(12, (len(their_times), 1)) + rng.uniform(0, 3, their_times.shape)
            times[row, shared] = their_times + behind


def _fetch_key(learner: int, account: int, choices: Ints, times: Floats, key: Ints, rng: np.random.Generator) -> None:
    """Overwrites both rows. The learner turns to the second account for nine questions in ten."""
    asked = rng.random(len(key)) < 0.9
    choices[learner, asked] = key[asked]
    choices[account] = np.where(asked, rng.integers(OPTIONS, size=len(key)), BLANK)
    times[account] = np.where(asked, times[learner] - 10 - rng.lognormal(2.3, 0.4, len(key)), np.nan).round(3)


def _follow_sheet(rows: Ints, choices: Ints, options: Ints, rng: np.random.Generator) -> None:
    """Overwrites most of these learners' choices from a sheet that has a fifth of its answers wrong."""
    mistaken = rng.permutation(len(options)) < len(options) / 5
    sheet = options[np.arange(len(options)), mistaken * rng.integers(1, OPTIONS, len(options))]
    choices[rows] = np.where(rng.random((len(rows), len(options))) < 0.75, sheet, choices[rows])


def _outline(
    course_id: str, exams: int, questions: int, options: Ints
) -> tuple[tuple[Exam, ...], tuple[Item, ...], dict[tuple[str, str], str]]:
    course = CourseKey.from_string(course_id)
    papers: list[Exam] = []
    items: list[Item] = []
    labels = {}
    for exam in range(exams):
        title, paper = exam_paper(exam, questions)
        papers.append(Exam(str(course.make_usage_key("sequential", f"exam{exam + 1}")), title))
        for question, *answers in paper:
            name = f"q{len(items) + 1}"
            key = f"{course.make_usage_key('problem', name)}#{name}_2_1"
            for option, text in zip(options[len(items)], answers, strict=True):
                labels[key, f"choice_{option}"] = text
            items.append(Item(key, question, exam))
    return tuple(papers), tuple(items), labels


def _study(people: tuple[Learner, ...], ability: Floats, exams: int, rng: np.random.Generator) -> Activity:
    """Pages, videos and forum posts in the days before each exam. Abler learners tend to do more."""
    diligence = rng.lognormal(0.3 * ability, 0.4)
    per_exam = {Action.PAGE: 10, Action.VIDEO: 5, Action.FORUM: 0.7}
    counts = rng.poisson(diligence[:, None, None] * np.tile(list(per_exam.values()), (exams, 1)))
    learner, exam, kind = np.indices(counts.shape, dtype=np.int32).reshape(3, -1).repeat(counts.ravel(), axis=1)
    action = np.array(list(per_exam), np.int8)[kind]
    days_before = (rng.geometric(0.22, len(exam)) - 1) % (DAYS_PER_EXAM - 2)
    video = 1 + exam * VIDEOS_PER_EXAM + rng.integers(VIDEOS_PER_EXAM, size=len(exam))
    return Activity(
        learners=tuple(person.key for person in people),
        learner=learner,
        action=action,
        target=np.where(action == Action.VIDEO, video, 0),
        time=(_exam_days(exams)[exam] - days_before * DAY + rng.uniform(7, 23, len(exam)) * 3600).round(3),
    )
