"""Measures `scan --report` on a course with about 2,000 cases, and how long Chromium takes to open the file.

python -m benchmarks.report DATA FOLDER

The table is written into FOLDER unless it is there. It needs `chromium` on the PATH.
"""

from __future__ import annotations

import argparse
import shutil
import time
from pathlib import Path

from benchmarks.measure import product, python, run, verdict

LEARNERS, PAIRS = 5000, 2000
MOST_MB = 400
WRITE_TABLE = "import sys, benchmarks.report; benchmarks.report.write_table(*sys.argv[1:])"
AFTER_A_FRAME = "new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))"


def write_table(data: str, path: str) -> None:
    """In a process of its own, so that its memory does not count as the scan's."""
    import numpy as np

    from benchmarks.trials.cohorts import credential_pool, enlarged, plant, sittings

    rng = np.random.default_rng(0)
    course = sittings(enlarged(credential_pool(Path(data)), rng, LEARNERS), rng, LEARNERS)
    plant(course, rng, 0.95, 0, sizes=(2,) * PAIRS).table("course-v1:TrialX+MANY+2026").to_csv(path, index=False)


def open_in_a_browser(report: Path) -> str:
    """Times it until the whole file is loaded and drawn, and then until the link to its last case has been followed."""
    from playwright.sync_api import sync_playwright

    from tests.dashboard.browser.conftest import QUIET

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        start = time.perf_counter()
        page.goto(report.resolve().as_uri(), timeout=0)
        page.evaluate(AFTER_A_FRAME)
        loaded = time.perf_counter()
        page.evaluate("[...document.querySelectorAll('.cx-cases a')].at(-1).click()")
        page.evaluate(AFTER_A_FRAME)
        jump = time.perf_counter() - loaded
        first = page.evaluate("performance.getEntriesByName('first-contentful-paint')[0].startTime") / 1000
    return f"shows its first screen in {first:.2f} s, loads all in {loaded - start:.2f} s, and jumps in {jump:.2f} s"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    table, report = args.folder / "many-cases.csv", args.folder / "many-cases.html"
    if not table.exists():
        run(python(WRITE_TABLE, args.data, table))
    measured = run(product("scan", table, "--report", report))
    print(f"{measured}, a file of {report.stat().st_size / 1e6:.1f} MB")
    print(next(line for line in measured.stdout.splitlines() if "to review" in line))
    print("Chromium", open_in_a_browser(report))
    return 0 if verdict("Memory", measured.peak_mb, MOST_MB, "MB") else 1


if __name__ == "__main__":
    raise SystemExit(main())
