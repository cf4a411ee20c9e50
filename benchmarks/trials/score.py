"""Score `collusion-edx scan` on trial courses whose truth is known.

    python -m benchmarks.trials.score DATA [SCENARIO ...] [--courses 40] [--pool psychology]
        [--command 'collusion-edx scan --method gbt']

found: planted learners in the largest reported group that holds their own group's members and no other's.
    In the scenarios of EITHER, a group of `--method patterns` counts too, if nine tenths of it are planted.
wronged: courses in which any honest learner is named.
noticed: courses that show a shared pattern.
Exits 1 where a figure misses its bar.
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
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measure import product
from benchmarks.trials import cohorts, feedback, habits, partners, problems, texts
from benchmarks.trials.cohorts import DATA_HELP, POOLS, WEEK, Course, Pool

FOUND_BARS = {
    "together": 0.99,
    "together-small": 0.97,
    "together-easy": 0.94,
    "together-retries": 0.99,
    "together-banks": 0.93,
    "early": 0.90,
    "two-exams": 0.88,
    "partial": 0.82,
    "evasive": 0.80,
    "relay": 0.95,
    "ring": 0.93,
    "final-answers": 0.75,
    "strong-source": 0.90,
    "hard-only": 0.75,
    "one-exam": 0.40,
    "partial-untimed": 0.70,
    "together-numeric": 0.99,
    "chatbot": 0.95,
    "good-chatbot": 0.95,
    "good-sheet": 0.95,
    "leaked-key": 0.95,
    "harvest": 0.95,
    "harvest-easy": 0.95,
    "harvest-stuck": 0.90,
    "harvest-batch": 0.90,
    "harvest-timed": 0.90,
    "scout": 0.85,
    "together-parts": 0.85,
    "other-variant": 0.95,
    "one-worksheet": 0.90,
    "odd-digits": 0.90,
    "final-together": 0.97,
    "final-apart": 0.80,
    "final-strong-apart": 0.50,
    "asks-when-stuck": 0.65,
    "small-draws": 0.85,
    "ring-of-six": 0.90,
    "contractor": 0.70,
    "harvest-careful": 0.80,
    "harvest-in-a-final": 0.80,
    "essay-copied": 0.98,
    "essay-half": 0.90,
    "answers-copied": 0.90,
    "essay-rewritten": 0.60,
}
WRONGED_RATE = 0.01
WRONGED_BAR_PER_SCENARIO = 0.05
# Nothing is shared in these, so a notice of a shared pattern must be rare.
PLAIN = {
    "sittings",
    "small",
    "easy",
    "deadline",
    "friends",
    "retries",
    "banks",
    "self-paced",
    "timed-feedback",
    "final",
    "essays",
}
NOTICED_BAR = 0.1
EITHER = {"ring", "hard-only", "one-exam", "partial-untimed", *habits.ONE_SHEET, *partners.SLIGHT, *texts.SLIGHT}
# "rolling" scans an honest course during and after each of its exams; a name at any look counts.
LOOKS = [3 * WEEK * exam + after for exam in range(5) for after in (600, 2 * WEEK)]
SCENARIOS = {
    **cohorts.HONEST,
    "rolling": cohorts.sittings,
    **habits.HONEST,
    **feedback.HONEST,
    **cohorts.PLANTED,
    **habits.PLANTED,
    **habits.ONE_SHEET,
    **feedback.PLANTED,
    **problems.HONEST,
    **problems.PLANTED,
    **partners.HONEST,
    **partners.PLANTED,
    **partners.SLIGHT,
    **texts.HONEST,
    **texts.PLANTED,
    **texts.SLIGHT,
}
# The bars were set on the credentialing exam.
SLACK = {"credential": 0, "psychology": 0.05}


@dataclass
class Tally:
    courses: int = 0
    wronged: int = 0
    named: int = 0  # Honest learners.
    noticed: int = 0
    planted: int = 0
    found: int = 0

    def add(self, truth: list[list[int]], reported: list[set[str]], patterns: list[set[str]]) -> None:
        groups = [{f"learner{i}" for i in group} for group in truth]
        self.courses += 1
        planted = set().union(*groups)
        honest = set().union(*reported) - planted
        self.wronged += bool(honest)
        self.named += len(honest)
        pure = [pattern for pattern in patterns if len(pattern & planted) >= 0.9 * len(pattern)]
        for group in groups:
            pieces = [len(r & group) for r in reported + pure if r & planted <= group]
            self.planted += len(group)
            self.found += max((size for size in pieces if size > 1), default=0)


def results(command: str, courses: dict[str, Course]) -> dict[str, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "answers.csv"
        pd.concat(c.table(name) for name, c in courses.items()).to_csv(path, index=False)
        done = subprocess.run([*shlex.split(command), str(path), "--json"], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"the scan failed: {done.stderr.strip()[-500:]}")
    return {course["course_id"]: course for course in json.loads(done.stdout)["courses"]}


def members(result: dict[str, Any]) -> list[set[str]]:
    return [set(group["members"]) for group in result["groups"]]


def scan(command: str, courses: dict[str, Course]) -> dict[str, list[set[str]]]:
    return {name: members(result) for name, result in results(command, courses).items()}


def trial(command: str, pool: Pool, scenario: str, seeds: range) -> Tally:
    looks = LOOKS if scenario == "rolling" else [np.inf]
    built = {seed: SCENARIOS[scenario](pool, np.random.default_rng([seed, *scenario.encode()])) for seed in seeds}
    names = {(seed, look): f"course-v1:TrialX+C{seed}+L{look}" for seed in seeds for look in looks}
    courses = {name: built[seed].until(look) for (seed, look), name in names.items()}
    reported = results(command, courses)
    noticed = {name for name, result in reported.items() if result.get("patterns")}
    by_default = "--method" not in command
    patterns = scan(f"{command} --method patterns", courses) if noticed and by_default and scenario in EITHER else {}
    tally = Tally()
    for seed, course in built.items():
        own = [names[seed, look] for look in looks]
        tally.add(
            course.groups, [group for name in own for group in members(reported[name])], patterns.get(own[-1], [])
        )
        tally.noticed += bool(noticed.intersection(own))
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help=DATA_HELP)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--courses", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pool", choices=POOLS, default="credential")
    parser.add_argument("--command", default=shlex.join(product("scan")))
    args = parser.parse_args()
    if unknown := set(args.scenarios) - set(SCENARIOS):
        parser.error(f"no such scenario: {', '.join(sorted(unknown))}")

    pool = POOLS[args.pool](args.data)
    short, courses, wronged = [], 0, 0
    for scenario in args.scenarios or SCENARIOS:
        tally = trial(args.command, pool, scenario, range(args.seed, args.seed + args.courses))
        courses, wronged = courses + tally.courses, wronged + tally.wronged
        line = f"{scenario:20} wronged {tally.wronged}/{tally.courses}  noticed {tally.noticed}"
        if tally.wronged > max(1, WRONGED_BAR_PER_SCENARIO * tally.courses):
            short.append(f"{scenario} wronged {tally.wronged}/{tally.courses}")
        if scenario in PLAIN and tally.noticed > max(1, NOTICED_BAR * tally.courses):
            short.append(f"{scenario} noticed {tally.noticed}/{tally.courses}")
        if tally.planted:
            found, bar = tally.found / tally.planted, round(FOUND_BARS[scenario] - SLACK[args.pool], 2)
            line += f"  found {found:.2f} (bar {bar:.2f})"
            if round(found, 2) < bar:
                short.append(f"{scenario} found {found:.2f}")
        print(line, flush=True)
    expected = WRONGED_RATE * courses
    if wronged > max(1, expected + 2 * expected**0.5):
        short.append("overall")
    print(f"wronged {wronged}/{courses}; " + (f"short: {', '.join(short)}" if short else "all bars hold"))
    return bool(short)


if __name__ == "__main__":
    sys.exit(main())
