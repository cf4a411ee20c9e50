"""Writes the inputs of docs/reference/performance.md, and prints all its figures against their limits.

    python -m benchmarks.speed DATA FOLDER [PART ...] [--repeats 3]

The inputs take 4 GB in FOLDER, and are written only where they are missing. A scan is the whole process of
`collusion-edx scan --json`. The parts `storage`, `upkeep`, `pages` and `recording` need what `make test-mysql` does.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.commands import FROM_PYTHON
from benchmarks.measure import Measured, fastest_in_turn, growth, product, python, run, verdict

# The writer, the kind of course and its size.
INPUTS = {
    "2k.csv": "write_course together --learners 2000 --items 150",
    "20k.csv": "write_course together --learners 20000 --items 150",
    "100k.csv": "write_course together --learners 100000 --items 150",
    "together.csv": "write_course together --learners 20000",
    "mooc.csv": "write_large mooc --learners 20000",
    "bank.csv": "write_large bank --learners 10000",
    "weekly.csv": "write_large weekly --learners 5000",
    "randomised.csv": "write_large randomised --learners 20000",
    "essays.csv": "write_large essays --learners 10000",
    "slight.csv": "write_large slight --learners 10000",
    "small-randomised.csv": "write_large randomised --learners 2000",
    "small-essays.csv": "write_large essays --learners 1000",
    "small-slight.csv": "write_large slight --learners 1000",
    "1gb.log": "write_course together --learners 1500",
}
# Limits against `together`, which has as many answers.
SHAPES = {"mooc.csv": 1.3, "bank.csv": 1, "weekly.csv": 0.9, "randomised.csv": 1.5}
BASELINE = """
import sys
import pandas
from scipy.spatial.distance import pdist

table = pandas.read_csv(sys.argv[1])
table["code"] = pandas.factorize(table["answer"])[0]
pdist(table.pivot(index="username", columns="item", values="code").fillna(-1).to_numpy(), "hamming")
"""
TEXT_BASELINE = """
import sys
import pandas
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

cosine_similarity(TfidfVectorizer().fit_transform(pandas.read_csv(sys.argv[1])["answer"]))
"""


@dataclass(frozen=True)
class Bench:
    data: Path
    folder: Path
    repeats: int

    def input(self, name: str) -> Path:
        """Its truth lies beside it. That is written last, so an input that was cut off is written again."""
        path = self.folder / name
        if not path.with_suffix(".json").exists():
            writer, kind, *size = INPUTS[name].split()
            truth = run(
                [sys.executable, "-m", f"benchmarks.trials.{writer}", str(self.data), kind, str(path), *size]
            ).stdout
            path.with_suffix(".json").write_text(truth, encoding="utf-8")
        return path

    def scan(self, name: str) -> list[str]:
        return product("scan", self.input(name), "--json")

    def script(self, name: str, *arguments: str | Path) -> bool:
        return not subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=False).returncode


def is_right(bench: Bench, name: str, measured: Measured) -> bool:
    """Whether a scan named nobody else and, where it can tell, found the planted groups."""
    table = bench.input(name)
    (course,) = json.loads(measured.stdout)["courses"]
    print(f"{name}, {course['learners']:,} learners by {course['questions']:,} questions: {measured}")
    planted = {frozenset(group) for group in json.loads(table.with_suffix(".json").read_text(encoding="utf-8"))}
    reported = {frozenset(group["members"]) for group in course["groups"]}
    print(f"  found {len(planted & reported):,} of {len(planted):,} planted groups. {course['headline']}")
    honest = frozenset().union(*reported) - frozenset().union(*planted)
    right = verdict("  honest learners named", len(honest), 0, "learners")
    if course["reach"]["can_tell"] or "shared-text" in course["checked"]:
        right &= verdict("  planted groups missed", 100 * len(planted - reported) / len(planted), 1, "%")
    return right


def held_against(bench: Bench, title: str, other: list[str], ratios: dict[str, float], megabytes: float) -> bool:
    """`ratios` has the limit for the scan of each input, against the `other` command."""
    baseline, *scans = fastest_in_turn([other, *map(bench.scan, ratios)], bench.repeats)
    print(f"{title}: {baseline}")
    held = []
    for (name, ratio), measured in zip(ratios.items(), scans, strict=True):
        held.append(is_right(bench, name, measured))
        held.append(verdict("  time", measured.seconds / baseline.seconds, ratio))
        held.append(verdict("  peak memory", measured.peak_mb, megabytes, "MB"))
    return all(held)


def table(bench: Bench) -> bool:
    baseline = python(BASELINE, bench.input("20k.csv"))
    return held_against(bench, "read_csv, pivot and pdist", baseline, {"20k.csv": 0.25}, 500)


def shapes(bench: Bench) -> bool:
    plain = bench.scan("together.csv")
    return all([is_right(bench, "together.csv", run(plain)), held_against(bench, "together.csv", plain, SHAPES, 600)])


def essays(bench: Bench) -> bool:
    baseline = python(TEXT_BASELINE, bench.input("essays.csv"))
    return held_against(bench, "TF-IDF and cosine_similarity", baseline, {"essays.csv": 0.5}, 600)


def large(bench: Bench) -> bool:
    return held_against(bench, "20k.csv", bench.scan("20k.csv"), {"100k.csv": 10}, 2000)


def kinds(bench: Bench) -> bool:
    """Variants, texts and slight matches through each way in, and with a tenth of the learners."""
    held = []
    for name in ("randomised.csv", "essays.csv", "slight.csv"):
        small, large = (ways_in(bench.input(one), bench.folder) for one in (f"small-{name}", name))
        held += [growth(f"{name}, {way}", run(small[way]).seconds, run(large[way]).seconds) for way in small]
    return all(held)


def ways_in(table: Path, out: Path) -> dict[str, list[str]]:
    return {
        "scan": product("scan", table),
        "--report": product("scan", table, "--report", out / "report.html"),
        "Python": python(FROM_PYTHON, table),
    }


def log(bench: Bench) -> bool:
    path = bench.input("1gb.log")
    return bench.script("logs", path, "--truth", path.with_suffix(".json"), f"--repeats={bench.repeats}")


PARTS = {
    "table": table,
    "shapes": shapes,
    "essays": essays,
    "large": large,
    "kinds": kinds,
    "report": lambda bench: bench.script("report", bench.data, bench.folder),
    "log": log,
    "commands": lambda bench: bench.script("commands", bench.input("2k.csv"), bench.input("20k.csv")),
    "storage": lambda bench: bench.script(
        *("storage", "--log", bench.input("1gb.log"), "--table", bench.input("20k.csv")),
        *("--growth", bench.input("randomised.csv"), bench.input("essays.csv")),
    ),
    "upkeep": lambda bench: bench.script("upkeep"),
    "recording": lambda bench: bench.script("recording"),
    "pages": lambda bench: bench.script("pages"),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that trials/cohorts.py describes")
    parser.add_argument("folder", type=Path, help="for the inputs")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--repeats", type=int, default=3, help="the fastest of this many runs counts")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    args.folder.mkdir(parents=True, exist_ok=True)
    sys.stdout.reconfigure(line_buffering=True)  # The other scripts write to it too.
    bench = Bench(args.data, args.folder, args.repeats)
    held = [PARTS[part](bench) for part in args.parts or PARTS]
    return 0 if all(held) else 1


if __name__ == "__main__":
    raise SystemExit(main())
