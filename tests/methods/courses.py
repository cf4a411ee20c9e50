"""Courses written as plain tables, and the slow, obvious versions of the two distances."""

import numpy as np

from collusion_edx.analysis.course.matrix import GAP
from collusion_edx.analysis.inputs import NO_VARIANT, Attempts, Exam, Item, Learner
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings

_ = GAP


def attempts_of(answers, submitted_at=None, key=0):
    """Learners by questions, and learners by exams. Exams take equal runs of questions; learner 3 is called "3"."""
    answers = np.asarray(answers)
    learners, questions = answers.shape
    submitted_at = np.full((learners, 1), np.nan) if submitted_at is None else np.asarray(submitted_at, float)
    exams = submitted_at.shape[1]
    exam_of = np.arange(questions) * exams // max(questions, 1)
    learner, item = np.nonzero(answers != GAP)
    return Attempts(
        course_id="course",
        learners=tuple(Learner(f"id{row}", str(row)) for row in range(learners)),
        exams=tuple(Exam(f"exam{exam}", f"Exam {exam}") for exam in range(exams)),
        items=tuple(Item(f"q{item}", f"Question {item}", int(exam)) for item, exam in enumerate(exam_of)),
        answers=tuple(f"option {option}" for option in range(answers.max(initial=0) + 1)),
        labels={},
        learner=learner,
        item=item,
        answer=answers[learner, item],
        correct=(answers == key)[learner, item].astype(np.int8),
        time=submitted_at[learner, exam_of[item]],
        variant=np.full(len(item), NO_VARIANT),
        deleted=np.zeros(len(item), bool),
        first_lost=np.zeros(len(item), bool),
    )


def scan_of(answers, submitted_at=None, key=0, **settings):
    return Scan(attempts_of(answers, submitted_at, key), Settings(**settings))


def usernames(groups):
    return {frozenset(member.username for member in group.members) for group in groups}


def named(*groups):
    return {frozenset(map(str, group)) for group in groups}


def plain_smc(answers, min_shared):
    both = (answers[:, None] != GAP) & (answers != GAP)
    shared = both.sum(2)
    return np.where(shared >= min_shared, (both & (answers[:, None] != answers)).sum(2) / shared.clip(1), np.nan)


def plain_mad(times):
    apart = np.abs(times[:, None] - times)
    shared = (~np.isnan(apart)).sum(2)
    return np.where(shared > 0, np.nansum(apart, 2) / shared.clip(1), np.nan)


def random_course(seed, learners=90, questions=40, exams=4, options=4, right=0.6, gaps=0.0, seconds=3000):
    """Option 0 is right. Each of the first fifth takes after a learner of the second, more or less closely."""
    rng = np.random.default_rng(seed)
    answers = rng.integers(1, options, (learners, questions)) * (rng.random((learners, questions)) > right)
    times = 1.8e9 + 7 * 86400 * np.arange(exams) + rng.integers(seconds, size=(learners, exams))
    for row in range(fifth := learners // 5):
        source = fifth + rng.integers(fifth)
        np.copyto(answers[row], answers[source], where=rng.random(questions) < rng.uniform(0.7, 1))
        times[row] = times[source] + rng.integers(-600, 600, exams)
    missed = rng.random(times.shape) < gaps / 2
    answers[(rng.random(answers.shape) < gaps) | missed[:, np.arange(questions) * exams // questions]] = GAP
    return answers, np.where(missed, np.nan, times)
