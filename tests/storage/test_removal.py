import pytest
from django.utils import timezone
from lms.djangoapps.ccx.models import CustomCourseForEdX

from collusion_edx import api, edxapp
from collusion_edx.api import Status
from collusion_edx.errors import InputError
from collusion_edx.models import Blob, Course, Entry
from collusion_edx.storage.removal import removal_date
from tests import lms
from tests.lms import COURSE, OTHER_COURSE
from tests.services import queries_of
from tests.storage.helpers import ADA, NOON, ago, click, submissions, tables

pytestmark = pytest.mark.django_db


def submitted(days_ago, course=COURSE):
    return click(seconds=(ago(days=days_ago) - NOON).total_seconds(), course=course)


def leave_alone(days=731):
    Course.objects.update(touched_at=ago(days=days))


@pytest.mark.parametrize("scan", [False, True])
def test_retention_removes_whole_courses_two_years_after_the_last_submission(scan):
    api.import_records([submitted(731), submitted(2000, OTHER_COURSE), submitted(729, OTHER_COURSE)])
    if scan:
        api.run_changed()
    leave_alone()
    assert api.sweep() == [COURSE]
    assert (api.course_ids(), Entry.objects.count()) == ([OTHER_COURSE], 2)


def test_a_submission_that_no_scan_has_seen_keeps_the_course(course):
    api.record(submitted(800))
    api.run_changed()
    leave_alone()
    api.record(submitted(1))
    assert api.sweep() == []


def test_an_old_course_is_kept_for_as_long_from_its_import():
    api.import_records([submitted(2000)])
    api.run_changed()
    assert api.sweep() == []
    leave_alone(700)
    assert (removal_date(COURSE) - timezone.now()).days == 29
    leave_alone()
    assert api.sweep() == [COURSE]


def test_retention_can_be_switched_off(settings):
    settings.COLLUSION_EDX_RETENTION_DAYS = None
    api.import_records([submitted(5000)])
    leave_alone(5000)
    assert (api.sweep(), removal_date(COURSE)) == ([], None)


@pytest.mark.parametrize("reason", ["old", "deleted"])
def test_a_referred_case_holds_its_course_until_everyone_has_an_outcome(scanned, settings, sent, reason):
    settings.COLLUSION_EDX_RETENTION_DAYS = 1 if reason == "old" else None
    if reason == "deleted":
        lms.delete_course(COURSE)
    api.decide(COURSE, 1, Status.REFERRED, by=ADA, seen=0)
    leave_alone()
    assert (api.sweep(), removal_date(COURSE)) == ([], None)
    case = api.get_case(COURSE, 1).case
    api.set_outcome(COURSE, 1, [one.id for one in case.members], api.MemberState.UPHELD, by=ADA, seen=case.revision)
    leave_alone()
    assert api.sweep() == [COURSE]
    assert {name for name, rows in tables().items() if rows} <= {"DeletedCourse"}


def test_a_deleted_course_stays_for_its_outcome_letters_to_be_sent_and_read(scanned, sent):
    api.decide(COURSE, 1, Status.REFERRED, by=ADA, seen=0)
    lms.delete_course(COURSE)
    members = [one.id for one in api.get_case(COURSE, 1).case.members]
    api.set_outcome(COURSE, 1, members, api.MemberState.CLEARED, by=ADA, seen=1)
    leave_alone(29)
    assert api.sweep() == []
    told = api.tell_outcome(COURSE, 1, dict.fromkeys(members, "You are cleared."), None, by=ADA, seen=2)
    assert (api.sweep(), api.get_letter(told[0].token).text) == ([], "You are cleared.")
    leave_alone(31)
    assert api.sweep() == [COURSE]


def test_a_deleted_custom_course_is_swept(course):
    custom = lms.add_custom_course()
    api.record(submitted(1, custom))
    assert api.sweep() == []
    CustomCourseForEdX.objects.all().delete()
    assert api.sweep() == [custom]


def test_no_import_brings_back_a_course_that_the_lms_deleted(course, log):
    api.import_records([submitted(1)])
    api.run_changed()
    lms.delete_course(COURSE)
    assert api.sweep() == [COURSE]
    imported = api.import_files([log])
    assert (imported.added, imported.notes) == ({}, (f"{COURSE} was left out: the LMS has deleted it.",))
    assert {name for name, rows in tables().items() if rows} == {"DeletedCourse"}

    lms.add_course()
    assert api.import_records([submitted(1)]) == {COURSE: 1}


def test_nor_one_that_it_deleted_before_the_plugin_came():
    lms.save_state(lms.add_user("sam"), COURSE, lms.usage_key("problem", "q1"), {}, NOON)
    assert api.import_records([submitted(1)]) == {}


def test_a_course_id_with_a_newline_is_left_out_and_has_no_page(staff, client, tmp_path):
    (tmp_path / "a.csv").write_text('course_id,username,item,answer,correct\n"Year\n2",ada,q1,x,1\n')
    assert any("line break" in note for note in api.import_files([tmp_path / "a.csv"]).notes)
    assert api.course_ids() == []
    client.force_login(staff)
    assert client.get(f"/exam-integrity/{COURSE}%0A/").status_code == 404


def test_a_decision_or_an_import_restarts_the_clock(scanned, settings, sent):
    settings.COLLUSION_EDX_RETENTION_DAYS = 1
    for act in (
        lambda: api.decide(COURSE, 1, Status.DISMISSED, by=ADA, seen=0),
        lambda: api.import_records(submissions()),
    ):
        leave_alone()
        act()
        assert api.sweep() == []


def test_one_courses_failure_does_not_stop_the_sweep(monkeypatch):
    api.record(submitted(1))
    api.record(submitted(1, OTHER_COURSE))
    monkeypatch.setattr(edxapp, "course_exists", {OTHER_COURSE: False}.__getitem__)
    assert api.sweep() == [OTHER_COURSE]


def test_courses_that_stay_add_no_query_to_the_sweep():
    def swept(numbers):
        api.import_records(submitted(1, lms.add_course(f"course-v1:A+B+{number}")) for number in numbers)
        return queries_of(api.sweep)

    assert swept([0]) == swept(range(1, 6))


def test_a_course_that_this_lms_never_had_is_not_a_deleted_one():
    api.import_records([submitted(1)])
    api.run_changed()
    assert api.sweep() == []


def test_nothing_counts_as_deleted_without_a_platform(no_platform):
    api.record(submitted(1))
    assert api.sweep() == []


def test_a_purge_during_a_scan_leaves_nothing_behind(stored):
    api.record(click(course=OTHER_COURSE))
    with pytest.raises(InputError, match="interrupted"):
        api.scan_course(COURSE, progress=lambda *_: api.purge_course(COURSE))
    assert (api.course_ids(), Entry.objects.count(), Blob.objects.count()) == ([OTHER_COURSE], 1, 0)
