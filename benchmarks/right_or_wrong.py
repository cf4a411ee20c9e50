"""Scans the real exams as scores of 0 and 1: whole, and as classes in which one row is an exact copy of another.

python -m benchmarks.right_or_wrong DATA
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import collusion_edx
from benchmarks.trials.cohorts import DATA_HELP

COURSES, LEARNERS = 40, 150


def named(scores: np.ndarray) -> set[str]:
    table = pd.DataFrame(scores, index=[f"u{row}" for row in range(len(scores))]).add_prefix("q")
    return set().union(*collusion_edx.scan(table).groups["members"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help=DATA_HELP)
    data = parser.parse_args().data
    for exam in ("credential-form1", "psych101"):
        answers = pd.read_csv(data / f"{exam}.csv.gz").filter(like="answer").to_numpy()
        scores = (answers == pd.read_csv(data / f"{exam}-key.csv")["key"].to_numpy()).astype(int)
        found = 0
        for seed in range(COURSES):
            rows = np.random.default_rng(seed).choice(len(scores), LEARNERS - 1, replace=False)
            found += named(scores[[rows[0], *rows]]) == {"u0", "u1"}
        print(f"{exam}: {len(named(scores))} of {len(scores):,} named; the copy alone found in {found} of {COURSES}")


if __name__ == "__main__":
    main()
