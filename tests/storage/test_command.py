import json
import re
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from collusion_edx import api
from collusion_edx.models import CaseRecord, Course, Entry, Job
from collusion_edx.storage import jobs
from tests import lms
from tests.lms import COURSE
from tests.storage.helpers import (
    ADA,
    click,
    groups_of,
    small_course,
    tables,
)

pytestmark = pytest.mark.django_db


def command(*arguments):
    out, err = StringIO(), StringIO()
    call_command("collusion_scan", *map(str, arguments), stdout=out, stderr=err)
    return out.getvalue(), err.getvalue()


def test_an_lms_refuses_a_table_that_names_no_course(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("username,item,answer,correct\nsam,q9,A,0\n")
    with pytest.raises(CommandError, match="--course"):
        command(path)
    assert api.course_ids() == []


def test_the_command_waits_for_a_scan_that_is_running(stored, monkeypatch):
    jobs.Lease.take(jobs.ensure_job(Course.objects.get(), jobs.SCAN).pk, only_if_queued=False)
    monkeypatch.setattr("time.sleep", lambda seconds: Job.objects.update(leased_until=None))
    assert "2 cases" in command()[0]


def test_one_refused_backfill_does_not_hold_up_the_others(stored):
    busy = Course.objects.create(key=lms.add_course("course-v1:A+B+C"))
    jobs.Lease.take(jobs.ensure_job(busy, jobs.BACKFILL).pk, only_if_queued=False)
    with pytest.raises(CommandError, match=r"A\+B\+C"):
        command("--from-lms")
    assert groups_of(api.get_result(COURSE)) == stored.truth


def test_a_fault_in_one_course_does_not_stop_the_others(stored, monkeypatch):
    api.import_records([click(course="course-v1:A+B+C")])
    monkeypatch.setattr("collusion_edx.edxapp.grades", {COURSE: {}}.__getitem__)
    with pytest.raises(CommandError, match=r"A\+B\+C failed with KeyError"):
        command()
    assert groups_of(api.get_result(COURSE)) == stored.truth


def test_the_command_imports_scans_stores_and_prints(log):
    out, err = command(log)
    assert all(name in out for group in small_course().truth for name in group)
    assert groups_of(api.get_result(COURSE)) == small_course().truth
    assert f"{Entry.objects.count():,} new entries" in err
    again, err = command(log)
    assert again == out
    assert ": 0 new entries" in err


@pytest.mark.parametrize("method", ["calibrated", "intersection", "gbt"])
def test_the_command_prints_a_stored_course_as_json(stored, method):
    (course,) = json.loads(command("--course", COURSE, "--json", "--method", method)[0])["courses"]
    groups = api.get_method(COURSE, method).value.groups
    assert groups
    assert [set(group["members"]) for group in course["groups"]] == [{m.username for m in g.members} for g in groups]


def test_the_command_scans_every_course_but_those_switched_off(stored, sent):
    api.record(click(course=lms.OTHER_COURSE))
    api.save_settings("course-v1:A+B+C", api.CourseSettings(enabled=False))
    out, err = command("--json")
    assert [course["course_id"] for course in json.loads(out)["courses"]] == [COURSE, lms.OTHER_COURSE]
    assert "switched off" in err


def test_changed_scans_once_and_names_nobody(stored, settings):
    settings.COLLUSION_EDX_RETENTION_DAYS = None
    assert command("--changed")[0] == f"Scanned {COURSE}.\n"
    assert groups_of(api.get_result(COURSE)) == stored.truth
    assert command("--changed")[0] == ""


def test_the_command_prints_the_tabs_numbers_and_counts_only_what_awaits_a_decision(scanned):
    first = api.get_course(COURSE).cases[0]
    CaseRecord.objects.filter(number=first.number).update(number=7)
    api.decide(COURSE, 7, api.Status.DISMISSED, by=ADA, seen=first.revision)
    out = command()[0]
    assert "1 case to review." in out
    assert re.search(rf"^7 +{first.learners[0].username} .*\nDismissed ", out, re.MULTILINE)
    assert json.loads(command("--json")[0])["courses"][0]["headline"] == "1 case to review."


def test_purge_needs_force_while_a_case_is_referred(scanned):
    api.decide(COURSE, 1, api.Status.REFERRED, by=ADA, seen=0)
    with pytest.raises(CommandError, match="has no outcome yet"):
        command("--purge", "--course", COURSE)
    command("--purge", "--course", COURSE, "--force")
    assert not any(tables().values())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.log"], "missing.log"),
        (["--course", "course-v1:No+Such+Course"], "Nothing is stored"),
        (["--from-lms", "--course", "course-v1:No+Such+Course"], "has no course"),
        (["--purge"], "needs --course"),
        (["--export", "--course", ""], "no empty value"),
        (["--export", ""], "no empty value"),
        (["--changed", "a.log"], "cannot be combined"),
        (["--sweep", "--course", COURSE], "every course"),
    ],
)
def test_a_mistake_gets_one_clear_line_and_stores_nothing(arguments, message):
    with pytest.raises(CommandError, match=message):
        command(*arguments)
    assert not any(tables().values())


def test_an_id_in_another_case_makes_no_second_course(course, tmp_path):
    (table := tmp_path / "answers.csv").write_text(f"course_id,username,item,answer,correct\n{course.lower()},a,q,x,1")
    for arguments in (["--from-lms", "--course", course.lower()], [table]):
        call_command("collusion_scan", *map(str, arguments), stdout=StringIO(), stderr=StringIO())
        assert api.course_ids() == [course]


def test_an_export_closes_an_existing_file_to_others_and_is_logged(scanned, tmp_path):
    (file := tmp_path / "out.csv").write_text("older")
    file.chmod(0o666)
    call_command("collusion_scan", export=str(file))
    assert (file.stat().st_mode & 0o777, file.read_text().count("\n")) == (0o600, 6)
    assert [(line.kind, line.actor.username) for line in api.get_access_log(COURSE)] == [
        ("downloaded", "collusion_scan")
    ]
