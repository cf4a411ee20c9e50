"""Each method's time at 150 and at 1,636 learners, and whether Peng's three keep planted groups together.

    python -m benchmarks.methods DATA [--courses 40]

A group is kept if one reported group holds all of its members and at most three outsiders.
"""

from __future__ import annotations

import argparse
import shlex
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist

from benchmarks.measure import best_of, product, python, run, verdict
from benchmarks.trials.cohorts import DATA_HELP, PLANTED, Course, credential_pool
from benchmarks.trials.score import scan
from collusion_edx.analysis.published import DEFAULT, METHODS
from collusion_edx.analysis.published.pair_tests import BinomialTest
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.reading.files import read_files

PDIST = """
import sys
import pandas
from scipy.spatial.distance import pdist

pdist(pandas.read_csv(sys.argv[1]).filter(like="answer").fillna(0).to_numpy(), "hamming")
"""


def timed(*files: Path) -> tuple[dict[str, float], dict[str, float], Scan]:
    """Each method's seconds as a whole command, and in the analysis alone."""
    attempts = read_files(files).courses[0].attempts
    whole, alone = {}, {}
    for name in METHODS:
        whole[name] = run(product("scan", *files, "--method", name, "--json")).seconds
        alone[name] = best_of(3, lambda name=name: Scan(attempts, Settings()).method(name, figures=False))
        print(
            f"{len(attempts.learners):>5} learners, {name:12} command {whole[name]:.2f} s, analysis {alone[name]:.3f} s"
        )
    return whole, alone, Scan(attempts, Settings())


def keeps_groups(name: str, courses: dict[str, Course]) -> bool:
    reported = scan(shlex.join(product("scan", "--method", name)), courses)
    kept = Counter()
    for course_id, course in courses.items():
        planted = [{f"learner{row}" for row in group} for group in course.groups]
        kept[sum(any(p <= group and len(group - p) <= 3 for group in reported[course_id]) for p in planted)] += 1
    print(f"{name} keeps " + ", ".join(f"{groups} in {count}" for groups, count in sorted(kept.items(), reverse=True)))
    return verdict("  fewer than five of six groups in", len(courses) - kept[5] - kept[6], 0, "courses")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help=DATA_HELP)
    parser.add_argument("--courses", type=int, default=40, help="`together` courses, each with six planted groups")
    args = parser.parse_args()
    pool, form = credential_pool(args.data), args.data / "credential-form1.csv.gz"
    courses = {f"course{seed}": PLANTED["together"](pool, np.random.default_rng(seed)) for seed in range(args.courses)}

    with tempfile.TemporaryDirectory() as folder:
        courses["course0"].table("course0").to_csv(table := Path(folder, "answers.csv"), index=False)
        small, _, _ = timed(table)
    whole, alone, large = timed(form, args.data / "credential-form1-key.csv")
    answers = large.matrix.first.astype(float)
    counting, fit = (
        best_of(3, lambda: pdist(answers, "hamming")),
        best_of(3, lambda: BinomialTest(large.matrix, on_options=False)),
    )
    checks = [
        verdict("gbt less its fit against pdist, analysis", (alone["gbt"] - fit) / counting, 10),
        verdict(
            "gbt less its fit against pdist, commands", (whole["gbt"] - fit) / run(python(PDIST, form)).seconds, 10
        ),
        verdict("ddclone against the default scan, commands", small["ddclone"] / small[DEFAULT], 10),
        *(keeps_groups(name, courses) for name in ("spectral", "gbt", "ddclone")),
    ]
    return 0 if all(checks) else 1


if __name__ == "__main__":
    raise SystemExit(main())
