"""Importing into MySQL and rescanning from it, on a private server that this starts.

    python -m benchmarks.storage [--log 1GB.log] [--table 20000.csv]

The log's import, reading included, is held against `bulk_create` of the same rows, already built.
The table is stored but for 2% of its rows. Each 1% is then recorded as live events and rescanned: once by
`collusion_scan --changed` as a whole process, and once in a process that has scanned before, as a worker has.
Both are held against `collusion-edx scan` on the table, with as many threads.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import sys
import tempfile
from datetime import datetime
from itertools import islice
from pathlib import Path

from benchmarks.measure import best_of, product, run, verdict


def import_log(log: Path) -> bool:
    from django.db import connection

    from collusion_edx import api
    from collusion_edx.models import Entry

    imported = best_of(1, lambda: api.import_files([log]))
    rows = list(Entry.objects.order_by("id"))
    with connection.cursor() as cursor:
        cursor.execute(f"TRUNCATE TABLE {Entry._meta.db_table}")
    bare = best_of(1, lambda: Entry.objects.bulk_create(rows, batch_size=5000))
    print(f"Import of {len(rows):,} entries: {imported:.2f} s; bulk_create: {bare:.2f} s")
    for course_id in api.course_ids():
        api.purge_course(course_id)
    return verdict("  import against bulk_create", imported / bare, 3)


def store_most(table: Path) -> None:
    from collusion_edx import api
    from tests import lms

    with tempfile.NamedTemporaryFile("w", suffix=".csv") as most, table.open() as lines:
        most.write(next(lines))
        most.writelines(line for number, line in enumerate(lines) if number % 100 > 1)
        most.flush()
        print(f"Import of 98% of the table: {best_of(1, lambda: api.import_files([most.name])):.2f} s")
    lms.add_course(*api.course_ids())
    print(f"First scan, which reads every row: {best_of(1, api.run_changed):.2f} s")


def record_one_percent(table: Path, which: int) -> None:
    from django.db import transaction

    from collusion_edx import api
    from collusion_edx.analysis.inputs import NO_VARIANT
    from collusion_edx.records.facts import Answered, Record, Source

    with table.open(newline="") as lines, transaction.atomic():
        for row in islice(csv.DictReader(lines), which, None, 100):
            item = f"{row['exam']}/{row['item']}"
            fact = Answered(item, row["answer"] or None, int(row["correct"]), NO_VARIANT, Source.LIVE)
            time = datetime.fromisoformat(row["time"]).timestamp()
            api.record(Record(row["course_id"], row["username"], row["username"], time, (fact,)))


def analysis_alone(table: Path) -> float:
    from collusion_edx.analysis.resources import seldom_collecting
    from collusion_edx.analysis.scan import Scan
    from collusion_edx.analysis.settings import Settings
    from collusion_edx.reading.files import read_files

    attempts = read_files([table]).courses[0].attempts
    with seldom_collecting():
        return best_of(1, lambda: Scan(attempts, Settings()).result(figures=False))


def rescan(table: Path) -> bool:
    from collusion_edx import api

    store_most(table)
    record_one_percent(table, 0)
    process = run([sys.executable, "-m", "django", "collusion_scan", "--changed"])
    record_one_percent(table, 1)
    in_worker = best_of(1, api.run_changed)
    from_table = run(product("scan", table, "--json"))
    print(f"Scan from the table: {from_table.seconds:.2f} s")
    print(f"Rescan: {process.seconds:.2f} s as a whole process, {in_worker:.2f} s in a worker")
    print(f"The analysis alone, which both need: {analysis_alone(table) / from_table.seconds:.2f} x the table's scan")

    (expected,) = json.loads(from_table.stdout)["courses"]
    stored = api.get_result(expected["course_id"])
    groups = {frozenset(member.username for member in case.members) for case in stored.verdict.cases}
    differing = groups ^ {frozenset(group["members"]) for group in expected["groups"]}
    checks = [
        verdict("  whole process against the table", process.seconds / from_table.seconds, 2),
        verdict("  worker against the table", in_worker / from_table.seconds, 1.1),
        verdict(f"  of {len(groups):,} groups, those that differ", len(differing), 0, "groups"),
    ]
    return all(checks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--log", type=Path, help="a tracking log of about 1 GB")
    parser.add_argument("--table", type=Path, help="20,000 learners by 150 items, as write_course.py writes them")
    args = parser.parse_args()
    if not (args.log or args.table):
        parser.error("give --log, --table or both")

    plugin_settings = {"THREADS": os.cpu_count(), "RETENTION_DAYS": None}
    os.environ.update(TEST_DATABASE="mysql", TEST_PLUGIN_SETTINGS=repr(plugin_settings))
    from tests import services

    os.environ.update(services.python_env())
    with services.migrated_mysql():
        checks = [step(path) for step, path in ((import_log, args.log), (rescan, args.table)) if path]
    return 0 if all(checks) else 1


if __name__ == "__main__":
    raise SystemExit(main())
