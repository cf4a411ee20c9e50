"""Whom the detector for answers passed on names, and what it adds to a scan.

    python -m benchmarks.passed_on DATA found [SCENARIO ...] [--courses 40] [--seed 0]
    python -m benchmarks.passed_on DATA rescans [--courses 40] [--rate 0.01]
    python -m benchmarks.passed_on DATA speed [--learners 20000]

found: a figure in brackets counts slight matches too.
rescans: honest courses, each scanned at 15 moments. A name at any of them counts.
speed: exits 1 where the detector adds more than a third to the rest of the analysis, without figures or distances.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.measure import verdict
from benchmarks.trials import feedback, more_feedback, partners
from benchmarks.trials.cohorts import DATA_HELP, Course, Pool, Rng, credential_pool, enlarged, sittings
from benchmarks.trials.in_process import attempts_of
from collusion_edx.analysis.course.layout import build_matrix
from collusion_edx.analysis.detectors.passed_on.detector import Detector
from collusion_edx.analysis.inputs import Attempts
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings

HONEST = feedback.HONEST | more_feedback.HONEST | {"keen-at-release": partners.keen_at_release}
SLIGHT = {name: partners.SLIGHT[name] for name in ("contractor", "harvest-careful", "harvest-in-a-final")}
SCENARIOS = HONEST | feedback.PLANTED | more_feedback.PLANTED | SLIGHT
LOOKS = np.linspace(0.3, 1, 15)  # Shares of the course's answers.


def named(attempts: Attempts, rate: float) -> tuple[list[set[int]], list[set[int]]]:
    """The members of each case, and of each slight match."""
    settings = Settings(false_alarm_rate=rate)
    matrix = build_matrix(attempts, settings)
    detector = Detector(matrix, settings)
    cases = [{int(member.key) for member in finding.members} for finding in detector.findings]
    return cases, [{int(matrix.learners[row].key) for row in match.rows} for match in detector.slight_matches]


def score(pool: Pool, args: argparse.Namespace) -> bool:
    rescans = args.what == "rescans"
    for name in args.scenarios or ([*feedback.HONEST, "keen-at-release"] if rescans else SCENARIOS):
        wronged, found, planted = np.zeros(2, int), np.zeros(2), 0
        for seed in range(args.seed, args.seed + args.courses):
            course = SCENARIOS[name](pool, np.random.default_rng([seed, *name.encode()]))
            looks = np.quantile(course.times, LOOKS) if rescans else [np.inf]
            scans = [named(attempts_of(course, look), args.rate) for look in looks]
            cases, slight = ([group for scan in scans for group in scan[kind]] for kind in (0, 1))
            planted += sum(map(len, course.groups))
            for at, groups in enumerate((cases, cases + slight)):
                wronged[at] += bool(set().union(*groups).difference(*course.groups))
                found[at] += sum(max((len(g) for g in groups if g <= set(own)), default=0) for own in course.groups)
        line = f"{name:26} wronged {wronged[0]}/{args.courses} ({wronged[1]})"
        print(f"{line}  found {found[0] / planted:.2f} ({found[1] / planted:.2f})" if planted else line, flush=True)
    return True


def cpu_seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def speed(pool: Pool, args: argparse.Namespace) -> bool:
    def large(pool: Pool, rng: Rng) -> Course:
        return sittings(enlarged(pool, rng, args.learners), rng, args.learners, 150)

    rng, holds = np.random.default_rng(args.seed), True
    for name, make in {
        "Self-paced": lambda: feedback.self_paced(pool, rng, large),
        "Most in the same hour": lambda: feedback.open_course(large(pool, rng), rng),
    }.items():
        course = feedback.second_accounts(make(), rng, "every", masters=20)
        attempts = attempts_of(course)
        whole = cpu_seconds(lambda: Scan(attempts, Settings()).result(distances=False, figures=False))  # noqa: B023
        matrix = build_matrix(attempts, Settings())
        own = cpu_seconds(lambda: Detector(matrix, Settings()))  # noqa: B023
        groups, _ = named(attempts, args.rate)
        right = sum(group in map(set, course.groups) for group in groups)
        print(
            f"{name}: {own:.2f} s of {whole:.2f} s of CPU; found {right} of 20 pairs and {len(groups) - right} others"
        )
        holds &= verdict("  added", own / (whole - own), 0.33)
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help=DATA_HELP)
    parser.add_argument("what", choices=("found", "rescans", "speed"))
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--courses", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rate", type=float, default=0.01, help="the course's false-alarm rate")
    parser.add_argument("--learners", type=int, default=20_000)
    args = parser.parse_args()
    if unknown := set(args.scenarios) - set(SCENARIOS):
        parser.error(f"no such scenario: {', '.join(sorted(unknown))}")
    return int(not (speed if args.what == "speed" else score)(credential_pool(args.data), args))


if __name__ == "__main__":
    sys.exit(main())
