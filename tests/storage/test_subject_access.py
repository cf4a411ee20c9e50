"""`collusion_scan --export-learner`."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.analysis.settings import Settings
from collusion_edx.records.facts import Source
from tests import lms
from tests.lms import COURSE, OTHER_COURSE
from tests.storage.helpers import ADA, click, submissions


def exported(username):
    call_command("collusion_scan", export_learner=username, stdout=(out := StringIO()))
    return out.getvalue()


def test_it_holds_all_of_theirs_and_nothing_of_the_others(scanned):
    number = next(case.number for case in api.get_course(COURSE).cases if case.size == 3)
    own, other, _ = members = api.get_case(COURSE, number).case.members
    users = lms.add_users([member.learner for member in members])
    lms.set_profile(users[1], name="Odile Vane")
    letters = {own.id: "Dear one", other.id: "Dear other"}
    invited = api.invite(COURSE, number, letters, timezone.localdate(), by=ADA, seen=0)
    api.reply(invited[0].token, "I revised with Odile Vane.")
    api.reply(invited[1].token, "My mother was ill.")
    api.add_note(COURSE, number, "Only of the other.", by=ADA, members=[other.id])
    api.add_note(COURSE, number, f"{other.learner.username} has a doctor's note.", by=ADA)
    api.add_note(COURSE, number, "All three sat in one room.", by=ADA)
    seen = api.get_case(COURSE, number).case.revision
    api.set_outcome(COURSE, number, [own.id], "warned", by=ADA, seen=seen, sanction="A warning.")
    api.save_settings(
        COURSE, api.CourseSettings(enabled=False, analysis=Settings(teams=((own.learner.username, "mate"),)))
    )

    text = exported(own.learner.username)
    (course,) = json.loads(text)["courses"]
    theirs = [record for record in submissions() if record.learner == own.learner.key]
    assert sorted((one["item"], one["answer"] or "") for one in course["entries"]) == sorted(
        (fact.item, fact.answer or "") for record in theirs for fact in record.facts
    )
    (case,) = course["cases"]
    assert (case["state"], case["sanction"], course["in_an_allowed_team"]) == ("warned", "A warning.", True)
    notes = [line["note"] for line in case["history"]]
    assert notes == ["Dear one", "I revised with […].", None, "All three sat in one room.", ""]
    assert [bool(one["frozen_at"]) for one in case["evidence"] if "your" in one["html"]] == [True, False]
    strangers = {one.username for one in scanned.attempts.learners} - {own.learner.username}
    for word in (*strangers, ADA.username, "Odile", "mother", "doctor", "Dear other", "of the other.", '"mate"'):
        assert word not in text
    assert api.get_access_log(COURSE)[0].detail == "--export-learner"


def test_it_follows_a_renaming_and_leaves_out_another_sites_user_of_that_id(course, tmp_path):
    lms.add_course(OTHER_COURSE)
    lms.add_user("renamed", id=7)
    api.record(click("mine"))
    foreign = click("a stranger's", username="abroad", course=OTHER_COURSE)
    api.import_records([replace(foreign, facts=(replace(foreign.facts[0], source=Source.LOG),))])
    (table := tmp_path / "t.csv").write_text(
        "username,Student ID,item,answer,correct\nSAM,A1,q1,on paper,1\nbo,A2,q1,x,0"
    )
    api.import_files([table], course_id=COURSE)
    (found,) = json.loads(exported("renamed"))["courses"]
    assert ([one["answer"] for one in found["entries"]], found["student_ids"]) == (["mine", "on paper"], ["A1"])


def test_it_leaves_out_others_who_have_or_had_the_name(course, tmp_path):
    lms.add_user("sam", id=7), lms.add_user("renamed", id=8)
    api.record(click("of the earlier sam", learner="8"))
    api.record(click("mine", seconds=9))
    (table := tmp_path / "t.csv").write_text("lms_user_id,username,item,answer,correct\n555,sam,q1,a namesake's,0\n")
    api.import_files([table], course_id="course-v1:Far+Away+1")
    (found,) = json.loads(exported("sam"))["courses"]
    assert [one["answer"] for one in found["entries"]] == ["mine"]


def test_a_name_that_only_viewed_the_course_as_a_learner_gets_none_of_their_data(course):
    masked = click("as sam", username="ex_teacher", problem="q2", seconds=5)
    api.import_records([click("private"), replace(masked, facts=(replace(masked.facts[0], source=Source.LOG),))])
    api.record(click("private too", problem="q3", seconds=9))
    assert "private" not in exported("ex_teacher")


def test_staff_get_their_own_acts_without_whom_they_were_about(scanned, staff, tmp_path):
    api.add_note(COURSE, 1, "A secret.", by=api.Actor(str(staff.pk), staff.username))
    call_command("collusion_scan", export_learner=staff.username, output=str(file := tmp_path / "out.json"))
    assert [one["happening"] for one in json.loads(file.read_text())["as_staff"]["acts"]] == ["noted"]
    assert ("secret" in file.read_text(), file.stat().st_mode & 0o777) == (False, 0o600)


@pytest.mark.parametrize(("username", "said"), [("nobdy", "No user is called nobdy"), ("", "no empty value")])
def test_an_unknown_name_is_refused(scanned, username, said):
    with pytest.raises(CommandError, match=said):
        exported(username)
