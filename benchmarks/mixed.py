"""How often an honest course of mixed behaviours has a case. Exits 1 where more than 1% do.

    python -m benchmarks.mixed DATA [--courses 1000] [--seed 0]
    python -m benchmarks.mixed DATA SEED ... [--without BEHAVIOUR ...] [--write FOLDER]

For each case it prints the course's seed, its setting, and how many of the members showed each behaviour.
benchmarks/trials/mixed.py makes the courses, from both pools in turn.
"""

from __future__ import annotations

import argparse
import sys
import warnings
from pathlib import Path

import collusion_edx
from benchmarks.trials.cohorts import DATA_HELP, POOLS
from benchmarks.trials.mixed import BEHAVIOURS, mixed_course

BAR = 0.01


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help=DATA_HELP)
    parser.add_argument("seeds", nargs="*", type=int, metavar="SEED", help="only these courses")
    parser.add_argument("--courses", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="the first course's")
    parser.add_argument(
        "--without", nargs="+", default=(), choices=[one.__name__ for one in BEHAVIOURS], metavar="BEHAVIOUR"
    )
    parser.add_argument("--write", type=Path, metavar="FOLDER", help="save the table of each course that has a case")
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # The notes on how each table was read.
    pools = [make(args.data) for make in POOLS.values()]
    seeds = args.seeds or range(args.seed, args.seed + args.courses)
    wronged = noticed = 0
    for seed in seeds:
        course = mixed_course(pools, seed, args.without)
        result = collusion_edx.scan(course.table)
        wronged, noticed = wronged + bool(len(result.groups)), noticed + bool(len(result.patterns))
        for case in result.groups.itertuples():
            rows = {int(name.removeprefix("learner")) for name in case.members}
            shown = {name: rows.intersection(who) for name, who in course.roles.items()}
            causes = ", ".join(f"{name} {len(who)}" for name, who in shown.items() if who)
            setting = ", ".join(f"{name} {value}" for name, value in course.setting.items())
            print(f"{seed}: {case.kind} {sorted(rows)}, once in {case.once_in:.0f}: {causes} ({setting})", flush=True)
        if args.write and len(result.groups):
            course.table.to_csv(args.write / f"mixed-{seed}.csv", index=False)
    print(f"Of {len(seeds)} honest courses, {wronged} have a case and {noticed} a pattern.")
    return wronged > BAR * len(seeds)


if __name__ == "__main__":
    sys.exit(main())
