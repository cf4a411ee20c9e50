"""Score `collusion-edx scan` on trial courses whose truth is known.

    python benchmarks/score.py DATA [SCENARIO ...] [--courses 40] [--command 'collusion-edx scan --method gbt']

found: planted learners in the largest reported group that holds their own group's members and no other's.
wronged: courses in which any honest learner is named.
Exits 1 where a figure misses its bar. Needs numpy and pandas.
"""

from __future__ import annotations

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import DATA_HELP, HONEST, PLANTED, WEEK, Course, Pool, credential_pool, sittings

FOUND_BARS = {
    "together": 0.99,
    "together-small": 0.95,
    "together-easy": 0.93,
    "together-retries": 0.99,
    "together-banks": 0.92,
    "early": 0.86,
    "two-exams": 0.73,
    "partial": 0.80,
    "evasive": 0.92,
    "relay": 0.97,
    "ring": 0.90,
}
WRONGED_RATE = 0.01
WRONGED_BAR_PER_SCENARIO = 0.05
# "rolling" scans an honest course during and after each of its exams; a name at any look counts.
LOOKS = [3 * WEEK * exam + after for exam in range(5) for after in (600, 2 * WEEK)]
SCENARIOS = {**HONEST, "rolling": sittings, **PLANTED}


@dataclass
class Tally:
    courses: int = 0
    wronged: int = 0
    named: int = 0  # Honest learners.
    planted: int = 0
    found: int = 0

    def add(self, truth: list[list[int]], reported: list[set[str]]) -> None:
        groups = [{f"learner{i}" for i in group} for group in truth]
        self.courses += 1
        planted = set().union(*groups)
        honest = set().union(*reported) - planted
        self.wronged += bool(honest)
        self.named += len(honest)
        for group in groups:
            pieces = [len(r & group) for r in reported if r & planted <= group]
            self.planted += len(group)
            self.found += max((size for size in pieces if size > 1), default=0)


def scan(command: str, courses: dict[str, Course]) -> dict[str, list[set[str]]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "answers.csv"
        pd.concat(c.table(name) for name, c in courses.items()).to_csv(path, index=False)
        done = subprocess.run([*shlex.split(command), str(path), "--json"], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"the scan failed: {done.stderr.strip()[-500:]}")
    return {c["course_id"]: [set(g["members"]) for g in c["groups"]] for c in json.loads(done.stdout)["courses"]}


def trial(command: str, pool: Pool, scenario: str, seeds: range) -> Tally:
    looks = LOOKS if scenario == "rolling" else LOOKS[-1:]
    built = {seed: SCENARIOS[scenario](pool, np.random.default_rng([seed, *scenario.encode()])) for seed in seeds}
    names = {(seed, look): f"course-v1:TrialX+C{seed}+L{look}" for seed in seeds for look in looks}
    reported = scan(command, {name: built[seed].until(look) for (seed, look), name in names.items()})
    tally = Tally()
    for seed, course in built.items():
        tally.add(course.groups, [group for look in looks for group in reported[names[seed, look]]])
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help=DATA_HELP)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--courses", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--command", default="collusion-edx scan")
    args = parser.parse_args()
    if unknown := set(args.scenarios) - set(SCENARIOS):
        parser.error(f"no such scenario: {', '.join(sorted(unknown))}")

    pool = credential_pool(args.data)
    short, courses, wronged = [], 0, 0
    for scenario in args.scenarios or SCENARIOS:
        tally = trial(args.command, pool, scenario, range(args.seed, args.seed + args.courses))
        courses, wronged = courses + tally.courses, wronged + tally.wronged
        line = f"{scenario:17} wronged {tally.wronged}/{tally.courses}"
        if tally.wronged > max(1, WRONGED_BAR_PER_SCENARIO * tally.courses):
            short.append(f"{scenario} wronged {tally.wronged}/{tally.courses}")
        if tally.planted:
            found = tally.found / tally.planted
            line += f"  found {found:.2f} (bar {FOUND_BARS[scenario]:.2f})"
            if round(found, 2) < FOUND_BARS[scenario]:
                short.append(f"{scenario} found {found:.2f}")
        print(line, flush=True)
    expected = WRONGED_RATE * courses
    if wronged > max(1, expected + 2 * expected**0.5):
        short.append("overall")
    print(f"wronged {wronged}/{courses}; " + (f"short: {', '.join(short)}" if short else "all bars hold"))
    return bool(short)


if __name__ == "__main__":
    sys.exit(main())
