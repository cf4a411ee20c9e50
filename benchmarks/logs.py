"""Holds `collusion-edx scan` on a tracking log against a loop that only calls `json.loads` on each line.

    python -m benchmarks.logs LOG [--truth FILE]

The limits are meant for a log of about 1 GB. Both sides are whole processes.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Measured, fastest_in_turn, product, python, run, verdict

BARE_LOOP = """
import json, sys
for line in open(sys.argv[1], encoding="utf-8"):
    try:
        json.loads(line[line.find("{"):])
    except ValueError:
        pass
"""
COPIES = 10


def groups(scan: Measured) -> set[frozenset[str]]:
    return {frozenset(group["members"]) for course in json.loads(scan.stdout)["courses"] for group in course["groups"]}


def scan_copies(log: Path) -> Measured:
    """Under other names, since one name given again is read only once."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(COPIES):
            copy = Path(folder, f"tracking.log-{number}")
            try:
                os.link(log.resolve(), copy)
            except OSError:
                shutil.copyfile(log, copy)
        return run(product("scan", folder, "--json"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("log", type=Path)
    parser.add_argument("--truth", type=Path, help="the planted groups: a JSON list of lists of usernames")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run of each side counts")
    args = parser.parse_args()

    commands = python(BARE_LOOP, args.log), product("scan", args.log, "--json")
    loop, scan = fastest_in_turn(commands, args.repeats)
    copies = scan_copies(args.log)
    print(f"{args.log.stat().st_size / 1e9:.2f} GB\njson.loads: {loop}\nscan: {scan}\n{COPIES} copies: {copies}")
    holds = [
        verdict("Time against the loop", scan.seconds / loop.seconds, 0.45),
        verdict("Peak memory", scan.peak_mb, 200, "MB"),
        verdict(f"Peak memory for {COPIES} copies against one", copies.peak_mb / scan.peak_mb, 1.5),
        verdict(f"Groups that differ for {COPIES} copies", len(groups(scan) ^ groups(copies)), 0, "groups"),
    ]
    if args.truth:
        planted = set(map(frozenset, json.loads(args.truth.read_text(encoding="utf-8"))))
        holds.append(
            verdict(f"Groups that differ from the {len(planted)} planted", len(groups(scan) ^ planted), 0, "groups")
        )
    return not all(holds)


if __name__ == "__main__":
    sys.exit(main())
