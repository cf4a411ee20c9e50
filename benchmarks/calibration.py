"""Check the stated false-alarm rate under rescanning, for all kinds of case together.

    python -m benchmarks.calibration DATA [--courses 100] [--looks 20]

Exits 1 where honest courses show a case more often than the stated rate and sampling error allow.
"""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.trials import feedback
from benchmarks.trials.cohorts import DATA_HELP, Course, Pool, Rng, credential_pool, sittings
from benchmarks.trials.in_process import cases
from collusion_edx.analysis.findings import once_in

LEARNERS = 60
RATES = (0.01, 0.1)


def timed_sittings(pool: Pool, rng: Rng) -> Course:
    """Timed exams, with one attempt at each question."""
    return sittings(pool, rng, LEARNERS)


def one_after_another(pool: Pool, rng: Rng) -> Course:
    """Learners start one after another, so that early scans have few pairs to allow for."""
    course = timed_sittings(pool, rng)
    return replace(course, times=course.times + np.linspace(0, 6 * course.times.max(), LEARNERS)[:, None])


def with_feedback(pool: Pool, rng: Rng) -> Course:
    """Second attempts and Show Answer, with friends who keep pace and learners who click through for the answers."""
    return feedback.open_course(timed_sittings(pool, rng), rng)


def strongest(course: Course, looks: int) -> float:
    """The greatest N that any scan shows. One scan at the highest rate serves for the lower ones too."""
    moments = np.quantile(course.times, np.linspace(0.1, 1, looks))
    return once_in(max((case.score for until in moments for case in cases(course, max(RATES), until)), default=0))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help=DATA_HELP)
    parser.add_argument("--courses", type=int, default=100, help="of each kind")
    parser.add_argument("--looks", type=int, default=20, help="scans of each course")
    args = parser.parse_args()
    pool, missed = credential_pool(args.data), False
    for number, build in enumerate((timed_sittings, one_after_another, with_feedback)):
        rngs = (np.random.default_rng([number, seed]) for seed in range(args.courses))
        rarest = np.array([strongest(build(pool, rng), args.looks) for rng in rngs])
        for rate in RATES:
            wronged, expected = int((rarest > 1 / rate).sum()), rate * args.courses
            holds = wronged <= expected + 2 * expected**0.5
            print(
                f"{rate:4.0%}  {build.__name__:18} {wronged}/{args.courses}  {'holds' if holds else 'MISSED'}",
                flush=True,
            )
            missed |= not holds
    return missed


if __name__ == "__main__":
    sys.exit(main())
