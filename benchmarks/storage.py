"""Importing into MySQL and rescanning from it, on a private server that this starts.

    python -m benchmarks.storage [--log 1GB.log] [--table 20000.csv] [--growth TABLE.csv ...]

The log's import, reading included, is held against `bulk_create` of the same rows, already built.
The table is imported but for 3% of its rows. Each 1% is then recorded as live events and rescanned: once by
`collusion_scan --changed` as a whole process, and twice in a process that has scanned before, as a worker has.
All are held against `collusion-edx scan` on the table, with as many threads.
Each table of `--growth` is imported and scanned with a tenth of its learners, and with all.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from pathlib import Path
from zlib import crc32

from benchmarks.measure import best_of, growth, product, run, verdict

HELD_BACK = 3  # Of each hundred rows.


def execute(statement: str) -> tuple:
    """On the table of entries."""
    from django.db import connection

    from collusion_edx.models import Entry

    with connection.cursor() as cursor:
        cursor.execute(statement.format(Entry._meta.db_table))
        return cursor.fetchall()


def stored_bytes() -> int:
    """Of all entries, with their indexes."""
    execute("ANALYZE TABLE {}")
    ((size,),) = execute("SELECT data_length + index_length FROM information_schema.tables WHERE table_name = '{}'")
    return size


def remove_all() -> None:
    from collusion_edx import api

    execute("TRUNCATE TABLE {}")
    for course_id in api.course_ids():
        api.purge_course(course_id)


@contextmanager
def part_of(table: Path, wanted: Callable[[int, list[str]], bool]) -> Iterator[str]:
    """A file with the rows that are `wanted`, by their number and cells."""
    with tempfile.NamedTemporaryFile("w", suffix=".csv", newline="") as part, table.open(newline="") as lines:
        rows, writer = csv.reader(lines), csv.writer(part, lineterminator="\n")
        writer.writerow(next(rows))
        writer.writerows(row for number, row in enumerate(rows) if wanted(number, row))
        part.flush()
        yield part.name


def import_log(log: Path) -> bool:
    from collusion_edx import api
    from collusion_edx.models import Entry
    from collusion_edx.records.facts import Acted, Answered

    imported = best_of(1, lambda: api.import_files([log]))
    rows = list(Entry.objects.order_by("id"))
    execute("TRUNCATE TABLE {}")
    bare = best_of(1, lambda: Entry.objects.bulk_create(rows, batch_size=5000))
    print(f"Import of {len(rows):,} entries: {imported:.2f} s; bulk_create: {bare:.2f} s")
    holds = verdict("  import against bulk_create", imported / bare, 3)
    for name, kind in ("attempt", Answered), ("action", Acted):
        own = sorted((row for row in rows if row.kind == kind.__struct_config__.tag), key=lambda row: row.time)
        for row in own:
            row.pk = None
        execute("TRUNCATE TABLE {}")
        Entry.objects.bulk_create(own, batch_size=5000)  # In the order in which an LMS would record them.
        body = sum(len(row.body.encode()) for row in own)
        print(f"  an {name} takes {stored_bytes() / len(own):,.0f} bytes, of which its body has {body / len(own):,.0f}")
    remove_all()
    return holds


def import_and_scan(table: Path | str) -> tuple[float, float, int]:
    """The seconds of each, and the number of new entries."""
    from collusion_edx import api
    from tests import lms

    added: dict[str, int] = {}
    importing = best_of(1, lambda: added.update(api.import_files([table]).added))
    course_id = lms.add_course(*added)
    return importing, best_of(1, lambda: api.scan_course(course_id)), added[course_id]


def grow(table: Path) -> bool:
    with table.open(newline="") as lines:
        column = next(csv.reader(lines)).index("username")
    with part_of(table, lambda _, row: crc32(row[column].encode()) % 10 == 0) as tenth:
        small = import_and_scan(tenth)
    remove_all()
    large = import_and_scan(table)
    remove_all()
    print(f"{table.name}, {small[-1]:,} and {large[-1]:,} answers")
    return all([growth("  import", small[0], large[0]), growth("  first scan", small[1], large[1])])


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

    with part_of(table, lambda number, _: number % 100 >= HELD_BACK) as most:
        importing, first_scan, attempts = import_and_scan(most)
    print(f"Import of {attempts:,} answers: {importing:.2f} s, and {stored_bytes() / attempts:,.0f} bytes for each")
    print(f"First scan, which reads every entry: {first_scan:.2f} s")
    record_one_percent(table, 0)
    process = run([sys.executable, "-m", "django", "collusion_scan", "--changed"])
    in_worker, scans = float("inf"), []
    for which in range(1, HELD_BACK):  # The two take turns, so that a slow minute of the machine favours neither.
        record_one_percent(table, which)
        in_worker = min(in_worker, best_of(1, api.run_changed))
        scans.append(run(product("scan", table, "--json")))
    from_table = min(scans, key=lambda one: one.seconds)
    print(f"Scan from the table: {from_table.seconds:.2f} s")
    print(f"Rescan: {process.seconds:.2f} s as a whole process, {in_worker:.2f} s in a worker")
    print(f"The analysis alone, which both need: {analysis_alone(table) / from_table.seconds:.2f} x the table's scan")

    (expected,) = json.loads(from_table.stdout)["courses"]
    stored = api.get_result(expected["course_id"])
    groups = {frozenset(member.username for member in case.members) for case in stored.verdict.cases}
    differing = groups ^ {frozenset(group["members"]) for group in expected["groups"]}
    remove_all()
    checks = [
        verdict("  import against the table", importing * 100 / (100 - HELD_BACK) / from_table.seconds, 10),
        verdict("  whole process against the table", process.seconds / from_table.seconds, 2),
        verdict("  worker against the table", in_worker / from_table.seconds, 1.1),
        verdict(f"  of {len(groups):,} groups, those that differ", len(differing), 0, "groups"),
    ]
    return all(checks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--log", type=Path, help="a tracking log of about 1 GB")
    parser.add_argument("--table", type=Path, help="20,000 learners by 150 items, as write_course.py writes them")
    parser.add_argument("--growth", type=Path, nargs="+", default=[], help="tables of other shapes")
    args = parser.parse_args()
    if not (args.log or args.table or args.growth):
        parser.error("give --log, --table or --growth")

    plugin_settings = {"THREADS": os.cpu_count(), "RETENTION_DAYS": None}
    os.environ.update(TEST_DATABASE="mysql", TEST_PLUGIN_SETTINGS=repr(plugin_settings))
    from tests import services

    os.environ.update(services.python_env())
    with services.migrated_mysql():
        steps = [(rescan, args.table), (import_log, args.log), *((grow, table) for table in args.growth)]
        checks = [step(path) for step, path in steps if path]
    return 0 if all(checks) else 1


if __name__ == "__main__":
    raise SystemExit(main())
