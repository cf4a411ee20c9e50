import re
from unittest.mock import patch

import pytest
from django.apps import apps
from django.utils import timezone
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.analysis.findings import RETIRED
from collusion_edx.analysis.settings import Settings
from collusion_edx.api import Status
from collusion_edx.demo.writers import write_log, write_table
from collusion_edx.models import Entry
from collusion_edx.records.facts import Source
from collusion_edx.storage import entries, scanning
from tests import lms
from tests.lms import COURSE, OTHER_COURSE
from tests.storage.helpers import (
    ADA,
    click,
    groups_of,
    small_course,
    small_records,
    stored_attempts,
    tables_holding,
)

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("model", list(apps.get_app_config("collusion_edx").get_models()))
def test_every_model_has_its_pii_annotations(model):
    assert re.findall(r"\.\. (\w+):", model.__doc__) in (["pii", "pii_types", "pii_retirement"], ["no_pii"])


def number_of(member):
    return next(view.number for view in api.get_course(COURSE).cases if member in view.learners)


def test_a_retired_learner_is_nowhere_and_the_others_case_stays(stored, monkeypatch, sent):
    monkeypatch.setattr(scanning, "UNCACHED_ROWS", 1)
    gone, *others = stored.groups[0]
    key = "987654321"  # One that no other stored value contains.
    Entry.objects.filter(learner=gone.key).update(learner=key)
    gone = replace(gone, key=key)
    api.record(click("my own words", key, gone.username, course=OTHER_COURSE))
    api.save_settings(COURSE, api.CourseSettings(analysis=Settings(teams=((gone.username, "x", "y"),))))
    api.save_settings("course-v1:A+B+C", api.CourseSettings(analysis=Settings(excluded=(gone.username, "x"))))
    api.request_comparison(COURSE, gone.username, others[0].username)
    api.request_comparison("course-v1:A+B+D", gone.username, "x")
    api.run_changed()
    number = number_of(gone)
    api.decide(COURSE, number, Status.REFERRED, by=ADA, note=f"Ask {gone.username.upper()}, then wait.", seen=0)
    assert tables_holding(gone.username) == {
        "Blob",
        "CaseRecord",
        "Course",
        "Entry",
        "Job",
        "Member",
        "Snapshot",
    }

    api.retire(int(key))

    assert [tables_holding(text) for text in (gone.username, gone.username.upper(), key, "my own words")] == [set()] * 4
    frozen = api.get_case_file(COURSE, number)
    assert set(frozen.evidence.members) == {RETIRED, *others}
    assert ([line.note for line in frozen.history if line.note], frozen.supported) == (["Ask […], then wait."], True)
    assert api.get_course(COURSE).result.overview.answers_heatmap is None
    assert api.get_matrices(COURSE) is None
    assert api.get_settings("course-v1:A+B+C").analysis.excluded == ("x",)

    api.run_changed()
    case = api.get_case(COURSE, number).case
    assert (set(case.learners), case.status) == (set(others), Status.REFERRED)
    assert len(api.get_matrices(COURSE).learners) == 29


def test_the_decision_on_a_pair_stays_when_one_retires(scanned, sent):
    gone, other = scanned.groups[1]
    number = number_of(gone)
    api.decide(COURSE, number, Status.REFERRED, by=ADA, seen=0)
    api.retire(int(gone.key), gone.username)
    api.run_changed()
    detail = api.get_case(COURSE, number)
    assert (detail.case.status, set(detail.frozen[0].evidence.members)) == (Status.REFERRED, {RETIRED, other})


def test_no_later_import_or_event_brings_a_retired_learner_back(tmp_path):
    gone = small_course().groups[0][0]
    api.retire(int(gone.key), gone.username)
    write_log(small_course(), tmp_path / "a.log")
    write_table(small_course(), tmp_path / "a.csv")
    api.import_files([tmp_path / "a.log"])
    api.import_files([tmp_path / "a.csv"])
    api.import_records(small_records())
    assert tables_holding(gone.username) == set()
    api.record(click(learner=gone.key, username="retired_user"))
    assert api.scan_course(COURSE).learners == 29
    assert not Entry.objects.filter(learner=gone.key).exists()


def test_a_name_in_other_letter_case_retires_too(tmp_path):
    (tmp_path / "a.csv").write_text("username,item,answer,correct\nSaM,q1,A,0\nsamuel,q1,A,0\n")
    api.import_files([tmp_path / "a.csv"], course_id=COURSE)
    api.retire(7, "sam")
    assert api.import_records([click(learner="SAM", username="SAM")]) == {COURSE: 0}
    assert [learner.username for learner in stored_attempts().learners] == ["samuel"]


def test_someone_who_retired_before_the_plugin_came_is_not_imported(settings):
    lms.add_user(f"{settings.RETIRED_USERNAME_PREFIX}abc", id=7)
    assert api.import_records([click()]) == {COURSE: 0}


def test_a_scan_under_way_does_not_store_someone_who_retires_meanwhile(stored):
    gone = stored.groups[0][0]
    waiting = [gone]

    def retire_once(stage, done):
        if stage == "grouping" and waiting:
            api.retire(int(waiting.pop().key))

    assert api.scan_course(COURSE, progress=retire_once).learners == 29
    assert tables_holding(gone.username) == set()


def test_retired_staff_leave_their_decisions_but_not_their_name(scanned, sent):
    api.open_case(COURSE, 1, by=ADA)
    api.decide(COURSE, 1, Status.REFERRED, by=ADA, note="Clear.", seen=0)
    api.retire(int(ADA.key), ADA.username)
    assert tables_holding(ADA.username) == set()
    (line,) = (line for line in api.get_case_file(COURSE, 1).history if line.note)
    assert (line.actor, line.note, line.status) == (api.Actor("", ""), "Clear.", Status.REFERRED)
    assert groups_of(api.get_result(COURSE)) == scanned.truth


def test_retiring_staff_spares_the_learner_whom_they_viewed_as():
    api.retire(1, "teacher")
    api.record(click())
    api.record(click("as sam", username="teacher", seconds=9))
    assert api.scan_course(COURSE).attempts == 1
    assert stored_attempts().learners[0].username == "sam"


def test_retiring_a_learner_spares_staff_who_viewed_as_them():
    api.import_records([click(username="teacher"), click(learner="1", username="teacher")])
    api.retire(7, "sam")
    assert list(Entry.objects.values_list("learner", flat=True)) == ["1"]


def logged(answer, learner, username, **more):
    record = click(answer, learner, username, **more)
    return replace(record, facts=(replace(record.facts[0], source=Source.LOG),))


def accounts():
    return sorted(set(Entry.objects.values_list("learner", "username")))


@pytest.mark.parametrize("retires_first", [False, True])
def test_an_imported_namesake_with_another_id_keeps_everything(tmp_path, sent, retires_first):
    lms.add_user("a_local_user", id=555)
    api.record(click(course=OTHER_COURSE))
    api.save_settings(COURSE, api.CourseSettings(analysis=Settings(teams=(("sam", "bo"),))))
    (table := tmp_path / "a.csv").write_text(
        "lms_user_id,username,item,answer,correct\n555,sam,q1,A,0\n556,bo,q1,B,0\n"
    )
    if retires_first:
        api.retire(7, "sam")
    api.import_files([table], course_id=COURSE)
    if not retires_first:
        api.retire(7, "sam")
        assert api.get_settings(COURSE).analysis.teams == (("sam", "bo"),)
    assert api.scan_course(COURSE).learners == 2
    assert accounts() == [("555", "sam"), ("556", "bo")]


def test_whoever_had_the_name_before_keeps_their_answers():
    lms.add_user("renamed", id=8)
    api.record(click(learner="8"))
    api.record(click(learner="8", username="renamed", problem="q2", seconds=9))
    api.record(click(seconds=20))
    api.retire(7, "sam")
    api.scan_course(COURSE)
    assert accounts() == [("8", "renamed"), ("8", "sam")]


@pytest.mark.parametrize("sign", ["another name", "the LMS"])
@pytest.mark.parametrize("retires_first", [False, True])
def test_a_masquerade_under_the_retired_name_goes(sign, retires_first):
    records = [logged("as sam", "7", "teacher", seconds=9)]
    if sign == "the LMS":
        lms.add_course()
        lms.save_state(lms.add_user("sam", id=7), COURSE, lms.usage_key("problem", "q1"), {}, timezone.now())
    else:
        records.append(logged("mine", "7", "sam"))
    steps = [lambda: api.import_records(records), lambda: api.retire(1, "teacher")]
    for step in reversed(steps) if retires_first else steps:
        step()
    assert not tables_holding("teacher")
    assert accounts() == [("7", "sam")] * (sign != "the LMS")


def test_an_interrupted_import_does_not_keep_a_retired_learner():
    with patch.object(entries, "add", side_effect=OSError("The disk is full.")), pytest.raises(OSError, match="full"):
        api.import_records([click("my own words", username="soon_gone"), click(learner="8", username="bo")])
    assert tables_holding("my own words") == {"Blob"}
    api.retire(7, "soon_gone")
    assert not tables_holding("my own words") | tables_holding("soon_gone")
    assert api.scan_course(COURSE).learners == 1
