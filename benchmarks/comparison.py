"""Compare the methods on credentialing Form 1 and on the trial courses.

    python -m benchmarks.comparison DATA [--method calibrated] [--courses 20]

Prints the tables of docs/method/published.md, and each method's line of trust for METHODS.
"""

from __future__ import annotations

import argparse
import json
import shlex
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measure import product, run
from benchmarks.trials.cohorts import DATA_HELP, HONEST, PLANTED, credential_pool
from benchmarks.trials.score import trial
from collusion_edx.analysis.published import METHODS, Trust

CENTRES = [(2305,), (2305, 37), (2305, 37, 1), ()]
SCENARIOS = [*HONEST, "rolling", *PLANTED]
VARIANTS = {"spectral": "--clusters=N", "gbt": "--gbt-on-options", "ddclone": "--ddclone-decay=2"}
MOST = 0.8  # Clusters for each examinee, so that nearly everyone is alone, as with Peng's numbers.

Table = dict[str, dict[str, str]]  # By the text of a row's first cell, then by column.


def compare(data: Path, examinees: pd.DataFrame, *options: str) -> dict[str, dict]:
    """What `collusion-edx compare` says of each method, against the vendor's flags."""
    with tempfile.TemporaryDirectory() as folder:
        answers, truth = Path(folder, "answers.csv"), Path(folder, "truth.csv")
        examinees.filter(regex="learner|answer").to_csv(answers, index=False)
        examinees.query("flagged == '1'")["learner"].rename("username").to_csv(truth, index=False)
        command = product("compare", answers, data / "credential-form1-key.csv", "--truth", truth, "--json", *options)
        return {scored["method"]: scored for scored in json.loads(run(command).stdout)["methods"]}


def form_table(data: Path, methods: list[str]) -> Table:
    form = pd.read_csv(data / "credential-form1.csv.gz", dtype=str)
    table: Table = {}
    for centres in CENTRES:
        examinees = form[form["centre"].astype(int).isin(centres)] if centres else form
        scores = compare(data, examinees)
        rows = {name: scores.get(name) for name in methods}
        for name in filter(VARIANTS.get, methods):
            if centres or name != "spectral":  # Only the neighbourhoods of a large class are clustered.
                option = VARIANTS[name].replace("=N", f"={round(MOST * len(examinees))}")
                rows[f"{name} {VARIANTS[name]}"] = compare(data, examinees, option).get(name)
        title = f"Centre {' + '.join(map(str, centres))}" if centres else "Whole form"
        for name, scored in rows.items():
            table.setdefault(f"`{name}`", {})[title] = form_cell(scored)
    return table


def form_cell(scored: dict | None) -> str:
    if scored is None:
        return "refused"
    caveat = "" if scored["facts"].get("converged", True) else ", not converged"
    return f"{scored['power']:.3f}, {scored['type_one_error']:.3f} ({scored['named']}{caveat})"


def trial_tables(data: Path, methods: list[str], courses: int) -> tuple[dict[str, Table], dict[str, Trust]]:
    pool, honest, planted, trusts = credential_pool(data), {}, {}, {}
    for name in methods:
        command = shlex.join(product("scan", "--method", name))
        tallies = {scenario: trial(command, pool, scenario, range(courses)) for scenario in SCENARIOS}
        for scenario, tally in tallies.items():
            wronged = f"{tally.wronged}/{tally.courses}"
            if tally.planted:
                planted.setdefault(scenario, {})[f"`{name}`"] = f"{tally.found / tally.planted:.2f} ({wronged})"
            else:
                honest.setdefault(scenario, {})[f"`{name}`"] = f"{wronged} ({tally.named / tally.courses:.1f})"
        clean = [tally for tally in tallies.values() if not tally.planted]
        total = len(clean) * courses
        trusts[name] = Trust(total, sum(t.wronged for t in clean), round(sum(t.named for t in clean) / total, 2))
        honest.setdefault("All", {})[f"`{name}`"] = f"{trusts[name].wronged}/{total} ({trusts[name].named:.1f})"
    return {"Honest course": honest, "Planted course": planted}, trusts


def markdown(title: str, table: Table) -> str:
    head = list(next(iter(table.values())))
    rows = [
        [title, *head],
        ["---"] * (len(head) + 1),
        *([name, *(row.get(one, "-") for one in head)] for name, row in table.items()),
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help=DATA_HELP)
    parser.add_argument("--method", action="append", choices=METHODS, help="only this one; repeatable")
    parser.add_argument("--courses", type=int, default=20, help="of each kind")
    args = parser.parse_args()
    methods = args.method or list(METHODS)

    print(markdown("Method", form_table(args.data, methods)))
    tables, trusts = trial_tables(args.data, methods, args.courses)
    for title, table in tables.items():
        print(markdown(title, table))
    print(trusts)


if __name__ == "__main__":
    main()
