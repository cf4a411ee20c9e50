"""The weight, the CPU time and the number of queries of each page, download and list of the REST API.

python -m benchmarks.pages [--learners 20000]
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import django

from benchmarks.measure import growth

LIMIT = 1_000_000
EXAMS, QUESTIONS = 5, 30
API = "/api/exam-integrity/v1/"


def addresses(course_id):
    from django.urls import reverse

    from collusion_edx import api
    from collusion_edx.views.cases.documents import copy_token

    def at(name, *arguments):
        return reverse(f"collusion_edx:{name}", args=[course_id, *arguments])

    course = api.get_course(course_id)
    largest = max(course.cases, key=lambda view: view.size)
    member, other = largest.learners[:2]
    plain = "overview", "questions", "compare", "methods", "engagement", "settings"
    return {
        **{name: at(name) for name in plain},
        "first case": at("case", 1),
        "largest case": at("case", largest.number),
        "its file": at("case_file", largest.number),
        "a learner's copy": at("case_copy", largest.number, copy_token(member)),
        "interview sheet": at("interview", largest.number, copy_token(other)),
        **{name: at("method", name) for name in ("intersection", "spectral")},
        "largest pattern": at("pattern", 1),
        "last slight match": at("pattern", len(course.result.patterns)),
        "API: cases": f"{API}courses/{course_id}/cases/",
        "API: one case": f"{API}courses/{course_id}/cases/{largest.number}/",
        "API: members": f"{API}members/?course={course_id}",
        **{f"{name}.csv": at("download", name, "csv") for name in api.table_names(course)},
    }


def fetched(client, address):
    """Bytes, queries and CPU seconds."""
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    started = time.process_time()
    with CaptureQueriesContext(connection) as queries:
        response = client.get(address)
        size = len(response.getvalue())
    assert response.status_code == 200
    return size, len(queries), time.process_time() - started


def measure_course(client, learners):
    """A tenth of the class are in pairs, a tenth in weaker pairs and a tenth follow a sheet. One ring has thirty."""
    from collusion_edx import api
    from collusion_edx.demo.simulator import DAY, Plant, simulate
    from collusion_edx.demo.writers import write_table
    from tests import lms

    course_id = lms.add_course(f"course-v1:Fernhill+N{learners}+2026")
    groups = [Plant(30), *[Plant(), Plant(share=0.6, lag=DAY)] * (learners // 20)]
    size = {"learners": learners, "exams": EXAMS, "questions": QUESTIONS}
    with tempfile.NamedTemporaryFile(suffix=".csv") as table:
        write_table(simulate(**size, groups=groups, sheet_users=learners // 10, course_id=course_id), Path(table.name))
        api.import_files([table.name])
    result = api.scan_course(course_id)
    print(f"{learners:,} learners: {len(result.verdict.cases):,} cases, {len(result.patterns):,} patterns")
    api.run_method(course_id, "spectral")
    return {name: fetched(client, address) for name, address in addresses(course_id).items()}


def measure_site(client, courses):
    """With five pairs in each course."""
    from django.db import transaction

    from collusion_edx.models import Course
    from tests import lms
    from tests.dashboard.sites import add_case, scanned_course

    with transaction.atomic():
        for number in range(Course.objects.count(), courses):
            course = scanned_course(f"course-v1:Fernhill+C{number}+2026")
            for pair in range(5):
                add_case(course, *(lms.add_user(f"learner-{number}-{pair}-{side}") for side in "ab"))
    site = {"site": "/exam-integrity/", "site.csv": "/exam-integrity/cases.csv"}
    lists = {f"API: {name}": f"{API}{name}/?page_size=10" for name in ("courses", "members")}
    return {name: fetched(client, address) for name, address in (site | lists).items()}


def holds(few, small, large, assets):
    """Weight and queries are limited for pages. A download grows with its rows, and the site's logs each course."""
    held = True
    for name, (size, _, seconds) in small.items():
        if name not in large:
            print(f"  {name:22} {seconds:6.2f} s, {size / 1000:,.0f} kB")
            continue
        size, queries, longer = large[name]
        held &= growth(f"  {name}", seconds, longer)
        weight = size + assets * ("." not in name and "API" not in name)
        held &= "." in name or (weight < LIMIT and queries <= few[name][1])
        print(f"{'':24} {weight / 1000:6,.0f} kB, {queries} queries ({few[name][1]} at the smallest size)")
    return held


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--learners", type=int, default=20_000)
    learners = parser.parse_args().learners

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.core.management import call_command
    from django.test import Client

    from collusion_edx.report import PACKAGE
    from tests import lms

    call_command("migrate", run_syncdb=True, verbosity=0)
    client = Client()
    client.force_login(lms.add_user("operator", id=1, is_staff=True))
    assets = sum(path.stat().st_size for path in (PACKAGE / "static/collusion_edx").iterdir())
    held = [holds(*(measure_course(client, size) for size in (200, learners // 10, learners)), assets)]
    print("100 and 1,000 courses")
    held.append(holds(*(measure_site(client, courses) for courses in (10, 100, 1000)), assets))
    print(
        "every page is under 1 MB, with no more queries, and none grows too fast" if all(held) else "a limit is passed"
    )
    raise SystemExit(not all(held))


if __name__ == "__main__":
    main()
