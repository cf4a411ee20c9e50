"""Times an operator's work on MySQL, for a course and for one ten times as large.

python -m benchmarks.upkeep [--learners 200]
"""

from __future__ import annotations

import argparse
import gzip
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from functools import partial

from benchmarks.measure import best_of, growth

EXAMS, QUESTIONS = 5, 30


def save_history(course) -> None:
    """What the LMS itself keeps of the course: a problem for each question."""
    from lms.djangoapps.courseware.models import StudentModule, StudentModuleHistory
    from opaque_keys.edx.keys import CourseKey, UsageKey

    from tests import lms

    attempts, key = course.attempts, CourseKey.from_string(course.attempts.course_id)
    users = lms.add_users(attempts.learners)
    for column, item in enumerate(attempts.items):
        problem, _, field = item.key.partition("#")
        modules, place = [], {"course_id": key, "module_state_key": UsageKey.from_string(problem)}
        for user, choice, time in zip(users, course.choices[:, column], course.times[:, column], strict=True):
            at, verdict = datetime.fromtimestamp(time, UTC), "correct" if choice == course.key[column] else "incorrect"
            state = {
                "attempts": 1,
                "student_answers": {field: f"choice_{choice}"},
                "correct_map": {field: {"correctness": verdict}},
                "last_submission_time": f"{at:%Y-%m-%dT%H:%M:%SZ}",
            }
            fields = {"id": column * len(users) + len(modules) + 1, "state": json.dumps(state), "modified": at}
            modules.append(StudentModule(student=user, module_type="problem", **place, **fields))
        StudentModule.objects.bulk_create(modules)
        StudentModuleHistory.objects.bulk_create(
            StudentModuleHistory(student_module=one, state=one.state, created=one.modified) for one in modules
        )


def store_format_1(cases: int) -> None:
    """Beside the entries that are there, so many copies of the cases that the first release wrote."""
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    from collusion_edx.models import CaseRecord, Course
    from tests.storage.test_upgrade import LAST_MIGRATION, RELEASED, copy_rows

    CaseRecord.objects.all().delete()
    Course.objects.all().delete()
    call_command("migrate", "collusion_edx", LAST_MIGRATION[1], verbosity=0)
    model = partial(
        MigrationExecutor(connection).loader.project_state(("collusion_edx", LAST_MIGRATION[1])).apps.get_model,
        "collusion_edx",
    )
    with closing(sqlite3.connect(":memory:")) as source:
        source.deserialize(gzip.decompress((RELEASED / "format-1.sqlite3.gz").read_bytes()))
        for name in ("Course", "CaseRecord", "HistoryRecord"):
            copy_rows(source, model(name))
    records = list(model("CaseRecord").objects.all())
    for number in range(len(records), cases):
        record = records[number % len(records)]
        record.pk, record.number = None, number + 1
        record.save()


def timed(learners: int) -> Iterator[tuple[str, float]]:
    from django.core.management import call_command

    from collusion_edx import api
    from collusion_edx.demo.simulator import Plant, simulate
    from collusion_edx.models import Entry
    from tests import lms

    course = simulate(learners=learners, exams=EXAMS, questions=QUESTIONS, groups=[Plant()] * (learners // 20))
    course_id, leaver = lms.add_course_of(course.attempts), course.attempts.learners[0]
    save_history(course)
    yield "backfill", best_of(1, lambda: api.backfill_course(course_id))
    if (stored := Entry.objects.count()) != course.choices.size:
        raise SystemExit(f"The backfill stored {stored:,} of {course.choices.size:,} answers.")
    yield "first scan", best_of(1, lambda: api.scan_course(course_id))
    yield "retirement", best_of(1, lambda: api.retire(int(leaver.key), leaver.username))
    store_format_1(learners // 10)
    yield "migration", best_of(1, lambda: call_command("migrate", "collusion_edx", verbosity=0))
    yield "removal", best_of(1, lambda: api.purge_course(course_id, force=True))
    call_command("flush", interactive=False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--learners", type=int, default=200)
    learners = parser.parse_args().learners
    os.environ["TEST_DATABASE"] = "mysql"
    from tests import services

    with services.migrated_mysql():
        _warm_up, small, large = (dict(timed(size)) for size in (learners // 4, learners, 10 * learners))
    print(f"{learners:,} and {10 * learners:,} learners by {EXAMS * QUESTIONS} questions")
    held = [growth(name, small[name], large[name]) for name in small]
    return 0 if all(held) else 1


if __name__ == "__main__":
    raise SystemExit(main())
