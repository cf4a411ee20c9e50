"""Times each command, and the Python call, on a table and on one with ten times the learners.

python -m benchmarks.commands SMALL.csv LARGE.csv

Beside each table lies its truth, as write_course.py prints it: SMALL.json and LARGE.json.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import growth, product, python, run, verdict
from collusion_edx.analysis.published import DEFAULT, METHODS

ALL_PAIRS = {"--method gbt", "--method omega", "--method m4", "compare"}
AGAINST_THE_SCAN = {"--method m4": 6, "compare": 10}
SMALL_CLASSES_ONLY = "ddclone"
FROM_PYTHON = "import sys, collusion_edx; collusion_edx.scan(sys.argv[1]).pairs"
FROM_A_FRAME = "import sys, collusion_edx, pandas; collusion_edx.scan(pandas.read_csv(sys.argv[1])).pairs"


def seconds_to_serve(*arguments: str | Path) -> float:
    """Until it prints its address."""
    start = time.perf_counter()
    with subprocess.Popen(product(*arguments, "--port=0"), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        if not server.stdout.readline():
            raise SystemExit(f"{arguments[0]} did not start.")
        seconds = time.perf_counter() - start
        server.terminate()
    return seconds


def timed(table: Path, out: Path) -> Iterator[tuple[str, float]]:
    planted = json.loads(table.with_suffix(".json").read_text(encoding="utf-8"))
    (out / "truth.csv").write_text("\n".join(["username", *(name for group in planted for name in group)]), "utf-8")
    methods = [name for name in METHODS if name != SMALL_CLASSES_ONLY]
    commands = {
        **{f"--method {name}": product("scan", table, "--method", name) for name in methods},
        "--report": product("scan", table, "--report", out / "report.html"),
        "--case-files": product("scan", table, "--case-files", out / "cases"),
        "--pairs": product("scan", table, "--pairs", out / "pairs.csv"),
        "compare": product("compare", table, "--truth", out / "truth.csv"),
        "extract": product("extract", table),
        "extract --json": product("extract", table, "--json"),
        "Python, a path": python(FROM_PYTHON, table),
        "Python, with read_csv": python(FROM_A_FRAME, table),
    }
    for name, command in commands.items():
        yield name, run(command).seconds
    yield "demo", seconds_to_serve("demo", table)
    yield "serve, the first time", seconds_to_serve("serve", "--data", out / "data", table)
    yield "serve, again", seconds_to_serve("serve", "--data", out / "data")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", type=Path, nargs=2)
    tables = parser.parse_args().tables
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        small, large = (dict(timed(table, Path(out))) for table, out in zip(tables, (first, second), strict=True))
    held = [growth(name, small[name], large[name], 2 if name in ALL_PAIRS else 1) for name in small]
    for name, limit in AGAINST_THE_SCAN.items():
        held.append(verdict(f"{name} against the default scan", large[name] / large[f"--method {DEFAULT}"], limit))
    return 0 if all(held) else 1


if __name__ == "__main__":
    raise SystemExit(main())
