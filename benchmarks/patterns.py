"""Shared patterns and the advice on questions, on real exams.

python -m benchmarks.patterns DATA trials    what patterns alone find in the trial courses of score.py
python -m benchmarks.patterns DATA form1     whom cases and patterns name on credentialing Form 1
python -m benchmarks.patterns DATA advice    wrong keys and easier later sittings, planted and not
python -m benchmarks.patterns DATA speed     their CPU time, against that of laying out the answer matrix
"""

from __future__ import annotations

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.trials.cohorts import BLANK, DATA_HELP, POOLS, WEEK, Course, credential_pool, enlarged, sittings
from benchmarks.trials.habits import HONEST, ONE_SHEET, follow, sheet_with
from benchmarks.trials.in_process import attempts_of
from benchmarks.trials.score import PLAIN, SCENARIOS, Tally
from benchmarks.trials.write_large import large
from collusion_edx.analysis.course.graded import GradedFirsts
from collusion_edx.analysis.course.layout import build_matrix
from collusion_edx.analysis.detectors.patterns.detector import find_patterns
from collusion_edx.analysis.questions.results import EasierLater, WrongKey
from collusion_edx.analysis.questions.review import review_questions
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings

COURSES, PLANTED_KEYS = 40, 3


def one_exam(answers: np.ndarray, key: np.ndarray, seconds: np.ndarray) -> Course:
    """Each examinee starts on a day of their own, since the data has no dates."""
    starts = 86400 * np.random.default_rng(0).permutation(len(answers))[:, None]
    return Course(answers, key, np.zeros(len(key), int), starts + seconds.cumsum(1), np.full(answers.shape, BLANK))


def trials(data: Path) -> None:
    for name, load in POOLS.items():
        pool = load(data)
        for scenario in ("ring", *ONE_SHEET, *HONEST, *sorted(PLAIN)):
            tally = Tally()
            for seed in range(COURSES):
                course = SCENARIOS[scenario](pool, np.random.default_rng([seed, *scenario.encode()]))
                typed = tuple(f"choice {code}" for code in range(max(course.answers.max() + 1, 4)))
                matrix = build_matrix(replace(attempts_of(course), answers=typed), Settings())
                found = find_patterns(GradedFirsts(matrix), ())
                tally.add(
                    course.groups, [], [{f"learner{matrix.learners[row].key}" for row in one.rows} for one in found]
                )
                tally.noticed += bool(found)
            share = f"found {tally.found / tally.planted:.2f}" if tally.planted else ""
            print(f"{name:11} {scenario:20} noticed {tally.noticed}/{COURSES}  {share}", flush=True)


def form1(data: Path) -> None:
    table = pd.read_csv(data / "credential-form1.csv.gz")
    answers = table.filter(like="answer").fillna(0).to_numpy(int) - 1
    course = one_exam(answers, credential_pool(data).key, table.filter(like="seconds").to_numpy(float))
    for timed in (False, True):
        given = attempts_of(course)
        given.time[:] = given.time if timed else np.nan
        scan = Scan(given, Settings())
        flagged = table.flagged.to_numpy(bool)[[int(learner.key) for learner in scan.learners]]
        groups = [("case", scan.rows(case.members)) for case in scan.verdict.cases]
        groups += [(type(pattern).__name__, rows) for rows, pattern in scan.patterns]
        groups.append(("together", np.array(sorted({row for _, rows in groups for row in rows}), int)))
        counts = (f"{name} {flagged[rows].sum()} flagged + {(~flagged[rows]).sum()} others" for name, rows in groups)
        print("with times:" if timed else "without times:", "; ".join(counts))


def advised(course: Course, kind: type) -> list:
    graded = GradedFirsts(build_matrix(attempts_of(course), Settings()))
    return [one for one in review_questions(graded, find_patterns(graded, ())).advice if isinstance(one, kind)]


def advice(data: Path) -> None:
    for name, load in POOLS.items():
        pool = load(data)
        whole = advised(one_exam(pool.answers, pool.key, pool.seconds), WrongKey)
        print(f"{name}: {len(whole)} of {len(pool.key)} keys doubted in the whole exam", *whole)
        for learners in (30, 150):
            doubted = keys_found = later = later_found = 0
            for seed in range(COURSES):
                rng = np.random.default_rng([seed, learners])
                course = sittings(pool, rng, learners)
                unplanted = advised(course, WrongKey | EasierLater)
                doubted += sum(isinstance(one, WrongKey) for one in unplanted)
                later += any(isinstance(one, EasierLater) for one in unplanted)
                # The second sitting of the third exam knows 40% of its key, and three keys elsewhere are wrong.
                told = (course.exam == 2) & (course.times % (3 * WEEK) > WEEK) & (rng.random(course.times.shape) < 0.4)
                course.answers = np.where(told, course.key, course.answers)
                items = rng.choice(np.flatnonzero(course.exam != 2), PLANTED_KEYS, replace=False)
                course.key[items] = (course.key[items] + rng.integers(1, 4, PLANTED_KEYS)) % 4
                planted = advised(course, WrongKey | EasierLater)
                keys_found += sum(isinstance(one, WrongKey) and int(one.key) in items for one in planted)
                later_found += any(isinstance(one, EasierLater) and one.exam == "2" for one in planted)
            print(
                f"  {learners} learners: keys found {keys_found / PLANTED_KEYS / COURSES:.2f}, "
                f"doubted per course {doubted / COURSES:.2f}; later found {later_found}/{COURSES}, unplanted {later}"
            )


def speed(data: Path) -> None:
    pool, rng = credential_pool(data), np.random.default_rng(0)

    def plain(followers: int) -> Course:
        course = sittings(enlarged(pool, rng, 20_000), rng, 20_000, 150)
        follow(course, rng, followers, sheet_with(15, course, rng), 0.85)
        return course

    shapes = {f"20,000 by 150, {count} on a sheet": lambda count=count: plain(count) for count in (0, 20, 3000)}
    for shape, learners in (("mooc", 20_000), ("bank", 10_000), ("weekly", 5000)):
        shapes[shape] = lambda shape=shape, learners=learners: large(pool, rng, shape, learners)
    for name, make in shapes.items():
        course = make()
        given = attempts_of(course)
        clock = [time.process_time()]
        matrix = build_matrix(given, Settings())
        clock.append(time.process_time())
        graded = GradedFirsts(matrix)
        # A scan has made cases of the planted pairs by now.
        rows = np.argsort([int(learner.key) for learner in matrix.learners])
        found = find_patterns(graded, [rows[pair] for pair in course.groups])
        clock.append(time.process_time())
        review_questions(graded, found)
        layout, patterns, questions = np.diff([*clock, time.process_time()])
        print(
            f"{name:32} patterns {patterns:.2f} s ({patterns / layout:.1f}x), questions {questions:.2f} s, "
            f"sizes {[len(one.rows) for one in found]}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help=DATA_HELP)
    measures = {measure.__name__: measure for measure in (trials, form1, advice, speed)}
    parser.add_argument("measure", choices=measures)
    arguments = parser.parse_args()
    measures[arguments.measure](arguments.data)


if __name__ == "__main__":
    main()
