"""How often strangers who share an outside cause get a case, by the size of their group and the cause's errors.

    python -m benchmarks.causes DATA [--courses 20] [--pool psychology]

misread: they give the cause's wrong answers, and are on their own elsewhere.
sheet: they follow a whole sheet with so many errors.
Each cell counts the courses with a case, among 150 learners with 75 questions.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from benchmarks.trials.cohorts import DATA_HELP, POOLS, Course, Pool, Rng, sittings
from benchmarks.trials.habits import follow, sheet_with
from benchmarks.trials.in_process import cases

SIZES = (2, 3, 4, 6, 10, 30)
CAUSES = [
    *(("misread", errors, 0.8) for errors in (5, 15, 25)),
    *(("sheet", errors, rate) for rate in (0.7, 0.9) for errors in (8, 20)),
]


def with_cause(pool: Pool, rng: Rng, kind: str, errors: int, rate: float, size: int) -> Course:
    course = sittings(pool, rng)
    sheet = sheet_with(errors, course, rng)
    follow(course, rng, size, sheet, rate * (sheet != course.key) if kind == "misread" else rate)
    return course


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help=DATA_HELP)
    parser.add_argument("--courses", type=int, default=20, help="in each cell")
    parser.add_argument("--pool", choices=POOLS, default="credential")
    args = parser.parse_args()
    pool = POOLS[args.pool](args.data)
    print("| Cause | Errors | Followed |", *(f"{size} |" for size in SIZES))
    for row, (kind, errors, rate) in enumerate(CAUSES):
        print(f"| {kind} | {errors} | {rate:.0%} |", end="")
        for size in SIZES:
            rngs = (np.random.default_rng([row, size, seed]) for seed in range(args.courses))
            print(f" {sum(bool(cases(with_cause(pool, rng, kind, errors, rate, size))) for rng in rngs)} |", end="")
        print(flush=True)


if __name__ == "__main__":
    main()
