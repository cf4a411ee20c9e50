"""Check the calibrated verdict's stated false-alarm rate, and run it on the whole of credentialing Form 1.

    python benchmarks/calibration.py DATA [--courses 120]

Exits 1 where honest courses show a case more often than the stated rate and sampling error allow.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import BLANK, DATA_HELP, HONEST, Course, Pool, credential_pool, sittings
from score import scan

from collusion_edx.analysis.inputs import NO_VARIANT, Attempts, Exam, Item, Learner
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings

LEARNERS, QUESTIONS = 60, 75


def in_step(course: Course) -> Iterator[Course]:
    """Everyone answers at one pace, and the course is scanned after every second question."""
    for done in range(7, QUESTIONS + 1, 2):
        yield replace(course, answers=np.where(np.arange(QUESTIONS) < done, course.answers, BLANK))


def self_paced(course: Course) -> Iterator[Course]:
    """Learners start one after another, so that early scans have few pairs to allow for."""
    for step in range(80, 8 * LEARNERS + QUESTIONS, 14):
        done = step - 8 * np.arange(LEARNERS)[:, None]
        yield replace(course, answers=np.where(np.arange(QUESTIONS) < done, course.answers, BLANK))


def holds(label: str, wronged: int, courses: int, rate: float) -> bool:
    expected = rate * courses
    within = wronged <= expected + 2 * expected**0.5
    print(f"{rate:4.0%}  {label:32} {wronged}/{courses}  {'holds' if within else 'MISSED'}", flush=True)
    return within


def has_case(course: Course, rate: float) -> bool:
    """Straight from the arrays, since there are many thousands of scans."""
    who, item = np.nonzero(course.answers != BLANK)
    attempts = Attempts(
        course_id="trial",
        learners=tuple(Learner(str(row), str(row)) for row in range(len(course.answers))),
        exams=tuple(Exam(str(exam), str(exam)) for exam in np.unique(course.exam)),
        items=tuple(Item(str(j), str(j), int(exam)) for j, exam in enumerate(course.exam)),
        answers=tuple("abcd"),
        labels={},
        learner=who,
        item=item,
        answer=course.answers[who, item],
        correct=(course.answers == course.key)[who, item].astype(np.int8),
        time=course.times[who, item],
        variant=np.full(len(who), NO_VARIANT),
        deleted=np.zeros(len(who), bool),
        first_lost=np.zeros(len(who), bool),
    )
    return bool(Scan(attempts, Settings(false_alarm_rate=rate)).verdict.cases)


def check(pool: Pool, rate: float, courses: int) -> bool:
    seeds = np.random.SeedSequence(0).spawn(courses * len(HONEST))
    builds = zip(list(HONEST.values()) * courses, seeds, strict=True)
    wronged = sum(has_case(build(pool, np.random.default_rng(seed)), rate) for build, seed in builds)
    results = [holds("honest scenarios, one scan", wronged, len(seeds), rate)]
    for looks in (in_step, self_paced):
        built = (sittings(pool, np.random.default_rng(seed), LEARNERS, QUESTIONS) for seed in seeds[:courses])
        wronged = sum(any(has_case(look, rate) for look in looks(course)) for course in built)
        results.append(holds(f"{looks.__name__}, any scan", wronged, courses, rate))
    return all(results)


def form_one(data: Path, pool: Pool) -> None:
    table = pd.read_csv(data / "credential-form1.csv.gz")
    answers = table.filter(like="answer").fillna(0).to_numpy(int) - 1
    no_times, no_retries = np.full(answers.shape, np.nan), np.full(answers.shape, BLANK)
    course = Course(answers, pool.key, np.zeros(len(pool.key), int), no_times, no_retries)
    named = set().union(*scan("collusion-edx scan", {"form1": course})["form1"])
    flagged = {f"learner{row}" for row in np.flatnonzero(table["flagged"])}
    print(f"Form 1: names {len(named & flagged)} of {len(flagged)} flagged examinees and {len(named - flagged)} other")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help=DATA_HELP)
    parser.add_argument("--courses", type=int, default=120, help="of each scenario")
    args = parser.parse_args()
    pool = credential_pool(args.data)
    form_one(args.data, pool)
    results = [check(pool, rate, args.courses) for rate in (0.01, 0.1)]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
