"""Time and memory of the full default scan on large answer tables.

    python benchmarks/scale.py 20000.csv 20000.json [100000.csv 100000.json]

Each table comes with its truth: a JSON list of the planted groups' usernames, as the trial courses' writer prints it.
The first is held against pandas and scipy, which only count matching answers; the second against the first.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from measure import Measured, product, python, run, verdict

BASELINE = """
import sys
import pandas
from scipy.spatial.distance import pdist

table = pandas.read_csv(sys.argv[1])
table["code"] = pandas.factorize(table["answer"])[0]
pdist(table.pivot(index="username", columns="item", values="code").fillna(-1).to_numpy(), "hamming")
"""


def scan(table: Path, truth: Path, repeats: int) -> tuple[Measured, bool]:
    """The fastest run, and whether it found the planted groups and nobody else."""
    measured = min((run(product("scan", table, "--json")) for _ in range(repeats)), key=lambda one: one.seconds)
    (course,) = json.loads(measured.stdout)["courses"]
    print(f"Scan of {course['learners']:,} learners by {course['questions']} questions: {measured}")
    planted = {frozenset(group) for group in json.loads(truth.read_text(encoding="utf-8"))}
    reported = {frozenset(group["members"]) for group in course["groups"]}
    honest = frozenset().union(*reported) - frozenset().union(*planted)
    print(f"  found {len(planted & reported):,} of {len(planted):,} planted groups")
    checks = [
        verdict("  planted groups missed", 100 * len(planted - reported) / len(planted), 1, "%"),
        verdict("  honest learners named", len(honest), 0, "learners"),
    ]
    return measured, all(checks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path, help="20,000 learners by 150 items")
    parser.add_argument("truth", type=Path)
    parser.add_argument("large_table", type=Path, nargs="?", help="100,000 learners by 150 items")
    parser.add_argument("large_truth", type=Path, nargs="?")
    parser.add_argument("--repeats", type=int, default=1, help="keep the fastest of this many runs of each")
    args = parser.parse_args()
    if args.large_table and not args.large_truth:
        parser.error("the second table needs its truth too")

    baseline = min((run(python(BASELINE, args.table)) for _ in range(args.repeats)), key=lambda one: one.seconds)
    print(f"read_csv, pivot and pdist: {baseline}")
    first, right = scan(args.table, args.truth, args.repeats)
    checks = [
        right,
        verdict("  time against pdist", first.seconds / baseline.seconds, 1),
        verdict("  peak memory", first.peak_mb, 1500, "MB"),
    ]
    if args.large_table:
        second, right = scan(args.large_table, args.large_truth, args.repeats)
        checks += [
            right,
            verdict("  time against the first table", second.seconds / first.seconds, 25),
            verdict("  peak memory", second.peak_mb, 4000, "MB"),
        ]
    return 0 if all(checks) else 1


if __name__ == "__main__":
    raise SystemExit(main())
