"""Scans a trial course straight from its arrays, for benchmarks that need many thousands of scans."""

from __future__ import annotations

import numpy as np

from benchmarks.trials.cohorts import BLANK, RETRY_DELAY, TERM_START, Course
from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.inputs import NO_VARIANT, Attempts, Exam, Item, Learner, Moments
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings


def attempts_of(course: Course, until: float = np.inf) -> Attempts:
    """For a course of four options. A learner's key is their row."""
    both = np.array([course.answers, course.retries])
    times = np.array([course.times, course.times + RETRY_DELAY])
    given = (both != BLANK) & (times <= until)
    _, who, item = np.array(np.nonzero(given), np.int32)
    shown_at = getattr(course, "shown", np.full(course.times.shape, np.nan))
    shown = (shown_at <= until) & given[0]
    return Attempts(
        course_id="trial",
        learners=tuple(Learner(str(row), str(row)) for row in range(len(course.answers))),
        exams=tuple(Exam(str(exam), str(exam)) for exam in np.unique(course.exam)),
        items=tuple(Item(str(j), str(j), int(exam)) for j, exam in enumerate(course.exam)),
        answers=tuple("abcd"),
        labels={},
        learner=who,
        item=item,
        answer=both[given].astype(np.int32),
        correct=(both[given] == course.key[item]).astype(np.int8),
        time=times[given].round(3) + TERM_START.timestamp(),
        variant=np.full(len(who), NO_VARIANT, np.int32),
        deleted=np.zeros(len(who), bool),
        first_lost=np.zeros(len(who), bool),
        show_answer=Moments(*np.array(np.nonzero(shown), np.int32), shown_at[shown] + TERM_START.timestamp()),
    )


def cases(course: Course, rate: float = 0.01, until: float = np.inf) -> tuple[Case, ...]:
    """Of every kind."""
    return Scan(attempts_of(course, until), Settings(false_alarm_rate=rate)).verdict.cases
