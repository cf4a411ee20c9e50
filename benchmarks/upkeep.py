"""Times the work of staff and operators on MySQL, for a course and for one ten times as large.

    python -m benchmarks.upkeep [--learners 200]

A tenth of the learners are in pairs that copy, a tenth in pairs that share too little for a case, and a tenth follow
one sheet. The migrations have that course's entries, and a released database's cases for each 50 learners.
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
from uuid import uuid4

from benchmarks.measure import best_of, growth

EXAMS, QUESTIONS = 5, 30
ID_STEP = 10_000  # Between the ids of two copies of a released database.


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


def store_format(version: int, copies: int) -> None:
    """Beside the entries that are there, so many copies of the course and the cases that this release wrote."""
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    from collusion_edx.models import Course
    from tests.storage.test_upgrade import LAST_MIGRATION, RELEASED, TABLES, rows_in

    Course.objects.all().delete()
    state = "collusion_edx", LAST_MIGRATION[version]
    call_command("migrate", *state, verbosity=0)
    then = MigrationExecutor(connection).loader.project_state(state).apps
    with closing(sqlite3.connect(":memory:")) as source:
        source.deserialize(gzip.decompress((RELEASED / f"format-{version}.sqlite3.gz").read_bytes()))
        for name in TABLES[version].split():
            if name in ("Course", "CaseRecord", "Invitation", "Member", "HistoryRecord"):
                model = then.get_model("collusion_edx", name)
                model.objects.bulk_create(set_apart(row, n) for n in range(copies) for row in rows_in(source, model))


def set_apart(row, copy: int):
    for field in row._meta.concrete_fields:
        if value := getattr(row, field.attname):
            if field.primary_key or field.is_relation:
                setattr(row, field.attname, value + copy * ID_STEP)
            elif field.unique:
                setattr(row, field.attname, uuid4() if field.name == "token" else f"{value}.{copy}")
    return row


def reviewing(course_id: str) -> Iterator[tuple[str, float]]:
    """The fastest of three cases, since each act takes only a moment."""
    from collusion_edx import api
    from collusion_edx.analysis.detectors.patterns.evidence import SlightMatch
    from tests.storage.helpers import ADA

    course = api.get_course(course_id)
    slight = [at for at, one in enumerate(course.result.patterns, start=1) if isinstance(one, SlightMatch)]
    print(f"{course.result.learners:,} learners: {len(course.cases):,} cases, {len(slight):,} slight matches")

    def refer(case) -> None:
        api.decide(course_id, case.number, api.Status.REFERRED, by=ADA, seen=case.revision)

    def export(case) -> None:
        api.export_learner(case.learners[0].username, by=ADA)

    def raise_case(number: int) -> None:
        learners = api.open_pattern(course_id, number, api.get_pattern(course_id, number).version, by=ADA)
        findings = api.pattern_evidence(course_id, number, learners)
        api.raise_case(course_id, learners, api.Occasion.PATTERN, by=ADA, note="A tip.", findings=findings)

    steps = ("referral", refer, course.cases), ("a learner's export", export, course.cases)
    for name, act, among in (*steps, ("raising a slight match", raise_case, slight)):
        yield name, min(best_of(1, partial(act, one)) for one in among[:3])


def timed(learners: int) -> Iterator[tuple[str, float]]:
    from django.core.management import call_command

    from collusion_edx import api
    from collusion_edx.demo.simulator import DAY, Plant, simulate
    from collusion_edx.models import Entry
    from tests import lms

    groups = [Plant(), Plant(share=0.6, lag=DAY)] * (learners // 20)
    course = simulate(learners=learners, exams=EXAMS, questions=QUESTIONS, groups=groups, sheet_users=learners // 10)
    course_id, leaver = lms.add_course_of(course.attempts), course.groups[0][0]
    save_history(course)
    yield "backfill", best_of(1, lambda: api.backfill_course(course_id))
    if (stored := Entry.objects.count()) != course.choices.size:
        raise SystemExit(f"The backfill stored {stored:,} of {course.choices.size:,} answers.")
    yield "first scan", best_of(1, lambda: api.scan_course(course_id))
    yield from reviewing(course_id)
    yield "retirement", best_of(1, lambda: api.retire(int(leaver.key), leaver.username))
    for version in (1, 2):
        store_format(version, learners // 50)
        yield (
            f"migration of format {version}",
            best_of(1, partial(call_command, "migrate", "collusion_edx", verbosity=0)),
        )
    yield "removal", best_of(1, lambda: api.purge_course(course_id, force=True))
    call_command("flush", interactive=False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--learners", type=int, default=200)
    learners = parser.parse_args().learners
    os.environ["TEST_DATABASE"] = "mysql"
    from tests import services

    with services.migrated_mysql():
        _warm_up, small, large = (dict(timed(size)) for size in (learners, learners, 10 * learners))
    print(f"{learners:,} and {10 * learners:,} learners by {EXAMS * QUESTIONS} questions")
    held = [growth(name, small[name], large[name]) for name in small]
    return 0 if all(held) else 1


if __name__ == "__main__":
    raise SystemExit(main())
