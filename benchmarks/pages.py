"""The weight, the CPU time and the number of queries of each staff page and download, small and very large.

python -m benchmarks.pages [--learners 20000]
"""

import argparse
import os
import time

import django

LIMIT = 1_000_000
EXAMS, QUESTIONS = 5, 30
WITH_MATRICES = 2_000


def submissions(course):
    """One Submit for each exam, which is quicker to store than one for each question and gives the same pages."""
    from collusion_edx.analysis.inputs import NO_VARIANT
    from collusion_edx.records.facts import Answered, Record, Source
    from tests import lms

    course_id = course.attempts.course_id
    for exam in range(EXAMS):
        columns = range(exam * QUESTIONS, (exam + 1) * QUESTIONS)
        problem = lms.usage_key("problem", f"exam{exam}", course_id)
        facts = {
            (j, option): Answered(
                f"{problem}#q{j}", f"choice_{option}", int(option == course.key[j]), NO_VARIANT, Source.LIVE, item.title
            )
            for j, item in enumerate(course.attempts.items)
            for option in range(4)
        }
        for learner, choices, times in zip(
            course.attempts.learners, course.choices.tolist(), course.times, strict=True
        ):
            given = tuple(facts[j, choices[j]] for j in columns)
            yield Record(course_id, learner.key, learner.username, float(times[columns[-1]]), given)


def addresses(course_id):
    from django.urls import reverse

    from collusion_edx import api
    from collusion_edx.views.cases.documents import copy_token
    from collusion_edx.views.downloads import on_offer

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
        **{f"{name}.csv": at("download", name, "csv") for name, _ in on_offer(course)},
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
    """With a tenth of the class in pairs, and one ring of thirty."""
    from collusion_edx import api
    from collusion_edx.demo.simulator import Plant, simulate
    from tests import lms

    course_id = lms.add_course(f"course-v1:Fernhill+N{learners}+2026")
    groups = [Plant(30), *[Plant()] * (learners // 20)]
    course = simulate(learners=learners, exams=EXAMS, questions=QUESTIONS, groups=groups, course_id=course_id)
    api.import_records(submissions(course))
    print(f"{learners:,} learners: {len(api.scan_course(course_id).verdict.cases):,} cases")
    api.run_method(course_id, "spectral")
    return {name: fetched(client, address) for name, address in addresses(course_id).items()}


def measure_site(client, courses):
    """With five pairs in each course."""
    from collusion_edx.models import Course
    from tests import lms
    from tests.dashboard.sites import add_case, scanned_course

    for number in range(Course.objects.count(), courses):
        course = scanned_course(f"course-v1:Fernhill+C{number}+2026")
        for pair in range(5):
            add_case(course, *(lms.add_user(f"learner-{number}-{pair}-{side}") for side in "ab"))
    return {"site": fetched(client, "/exam-integrity/"), "site.csv": fetched(client, "/exam-integrity/cases.csv")}


def holds(small, large, assets):
    """The limits are for pages. A download grows with its rows, and the site's logs a line for each course."""
    held = True
    for name, (size, many, seconds) in large.items():
        weight, few = size + assets * ("." not in name), small[name][1]
        held &= "." in name or (weight < LIMIT and many <= few)
        print(f"  {name:18} {weight / 1000:7,.0f} kB {seconds:5.2f} s  {few} and {many} queries")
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
    small = measure_course(client, 150)
    held = [holds(small, measure_course(client, size), assets) for size in (WITH_MATRICES, learners)]
    small = measure_site(client, 10)
    for courses in (100, 1000):
        print(f"{courses:,} courses")
        held.append(holds(small, measure_site(client, courses), assets))
    print("every page is under 1 MB, with no more queries" if all(held) else "a limit is passed")
    raise SystemExit(not all(held))


if __name__ == "__main__":
    main()
