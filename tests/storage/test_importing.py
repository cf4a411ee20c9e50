import json
import random
from unittest.mock import patch

import msgspec
import numpy as np
import pytest
from django.db import connection
from msgspec.structs import replace

from collusion_edx import api, edxapp
from collusion_edx.analysis.engagement.measure import Participation
from collusion_edx.analysis.inputs import Action, Grade, Learner
from collusion_edx.demo.writers import events, write_table
from collusion_edx.models import Course, Entry
from collusion_edx.reading.files import read_files
from collusion_edx.records.facts import Acted, AskedForAnswer
from collusion_edx.storage import entries
from tests import lms
from tests.lms import COURSE
from tests.reading.logs import COURSE as LOGGED_COURSE
from tests.reading.logs import block, check, event, graded, request, saved
from tests.storage.helpers import (
    ago,
    click,
    groups_of,
    problem_of,
    scan_of_files,
    small_course,
    small_records,
    stored_answers,
    stored_attempts,
    stored_course,
    submissions,
    tables,
    tables_holding,
    write_lines,
)

pytestmark = pytest.mark.django_db


@pytest.fixture
def table(tmp_path):
    write_table(small_course(), tmp_path / "answers.csv")
    return tmp_path / "answers.csv"


def rounded(value):
    """Sums differ in their last digits with the order of the learners."""
    return json.loads(msgspec.json.encode(value), parse_float=lambda text: f"{float(text):.8g}")


def test_a_log_scans_as_the_file_does(log):
    api.import_files([log])
    result = api.scan_course(COURSE)
    assert result == scan_of_files(log).result()
    assert groups_of(result) == small_course().truth


def test_importing_again_changes_nothing(log, table):
    api.import_files([log])
    api.import_files([table])
    before = tables() | {"Course": Course.objects.get().revision}
    assert api.import_files([log]).added == api.import_files([table]).added == {COURSE: 0}
    assert tables() | {"Course": Course.objects.get().revision} == before


@pytest.mark.parametrize("scattered", [False, True], ids=["overlapping", "scattered"])
def test_pieces_in_any_order_scan_as_the_whole_does(log, tmp_path, scattered):
    lines = list(events(small_course()))
    third = len(lines) // 3
    if scattered:
        random.Random(0).shuffle(lines)
    for number, piece in enumerate([lines[2 * third :], lines[: third + 50], lines[third : 2 * third + 50]]):
        api.import_files([write_lines(tmp_path / f"{number}.log", piece)])
    result = api.scan_course(COURSE)
    assert result == scan_of_files(log).result()

    (whole,) = read_files([log]).courses
    in_cases = {member.key for case in result.verdict.cases for member in case.members}
    expected = Participation(whole.attempts, whole.activity).by_cohort(whole.grades, in_cases)
    assert rounded(api.get_engagement(COURSE)) == rounded(expected)


def test_a_table_scans_as_the_file_does(table):
    api.import_files([table])
    assert api.scan_course(COURSE) == scan_of_files(table).result()


@pytest.mark.parametrize("other", ["log", "live and log", "renamed table"])
@pytest.mark.parametrize("order", [1, -1])
def test_the_same_answers_under_other_names_count_once(log, table, tmp_path, other, order):
    path = log
    if other == "renamed table":
        path = tmp_path / "renamed.csv"
        path.write_text(table.read_text().replace("Exam ", "Test "))
    elif other == "live and log":
        for record in submissions()[::7]:
            api.record(record)
    for one in [path, table][::order]:
        api.import_files([one])
    result = api.scan_course(COURSE)
    assert (result.questions, result.attempts, len(api.get_course(COURSE).exams)) == (60, 1800, 3)
    assert result == scan_of_files(path, table).result()


def test_a_table_without_times_keeps_the_order_of_attempts(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("username,item,answer,correct\n" + "".join(f"007,q1,{answer},0\n" for answer in "BAB"))
    assert api.import_files([path], course_id="quiz").added["quiz"] >= 3
    assert api.import_files([path], course_id="quiz").added == {"quiz": 0}
    assert stored_answers("quiz") == ["B", "A", "B"]


def test_progress_covers_reading_and_storing(log, monkeypatch):
    monkeypatch.setattr(entries, "BATCH", 100)
    shares = []
    api.import_files([log], progress=lambda done, total: shares.append(done / total))
    assert shares == sorted(shares)
    assert 0.95 < shares[-1] <= 1


def test_a_learner_known_by_name_joins_their_user_id(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("username,item,answer,correct\nsam,q9,A,0\n")
    api.import_files([path], course_id=COURSE)
    api.record(click())
    assert [(learner.key, learner.username) for learner in stored_attempts().learners] == [("7", "sam")]


def test_a_course_that_the_operator_left_out_is_not_imported(log, settings):
    settings.COLLUSION_EDX_COURSES = [lms.OTHER_COURSE]
    imported = api.import_files([log])
    assert not Entry.objects.exists()
    assert "left out" in imported.notes[-1]


def test_an_imported_retry_waits_for_its_first_attempt(tmp_path):
    api.import_files([saved(tmp_path, [check(answer="second", attempt=2, time=60)], "later.log")])
    assert stored_attempts(LOGGED_COURSE).first_lost.tolist() == [True]
    api.import_files([saved(tmp_path, [check(answer="first")], "earlier.log")])
    assert stored_attempts(LOGGED_COURSE).first_lost.tolist() == [False, False]


def test_a_masquerade_is_unmasked_by_a_log_that_comes_earlier_or_later(tmp_path, no_platform):
    own, fake = check("q1", "own", username="odile"), check("q2", "staff", username="prof", time=100)
    request_of_staff = request("/dashboard", user=90, username="prof", course="")
    for logs in ([own, request_of_staff], [fake]), ([fake, own], [request_of_staff]):
        for number, log in enumerate(logs):
            api.import_files([saved(tmp_path, log, f"{number}.log")])
            api.run_changed()
        assert api.get_result(LOGGED_COURSE).attempts == 1
        assert stored_attempts(LOGGED_COURSE).learners == (Learner("11", "odile"),)
        api.purge_course(LOGGED_COURSE)
        assert not any(tables().values())


def test_retiring_a_learner_spares_staff_who_viewed_the_course_as_them(tmp_path):
    fake = [check("q2", username="helper", time=100), event("grade", {}, username="helper", time=100)]
    api.import_files([saved(tmp_path, [check(username="odile"), request("/dashboard", username="odile"), *fake])])
    api.retire(11)
    assert not tables_holding("odile")
    api.import_files([saved(tmp_path, [check(user=12, username="helper"), check(username="odile")])])
    assert stored_attempts(LOGGED_COURSE).learners == (Learner("12", "helper"),)
    assert not tables_holding("odile")


@pytest.mark.parametrize("studied_here", [True, False])
def test_a_retired_learner_stays_out_under_an_old_name_that_only_the_log_links_to_them(tmp_path, studied_here):
    """If they never took the course on this LMS, the log is from another site, and its user 11 is someone else."""
    user = lms.add_user("odile", id=11)
    if studied_here:
        lms.add_course(LOGGED_COURSE)
        lms.save_state(user, LOGGED_COURSE, block("problem", "q1"), {}, ago(days=1))
    api.retire(11, "odile")
    events = [check(user=None, username="odile_before"), check("q2", username="odile_before"), check(user=12)]
    api.import_files([saved(tmp_path, events)])
    assert Entry.objects.filter(learner="12").exists()
    assert tables_holding("odile") == (set() if studied_here else {"Entry"})


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("grades", [(0.4, 0.9), (0.4, 0.9, 0.4), (0.4, 0.9, 0.4, 0.9)])
def test_the_last_grade_report_stands(tmp_path, grades, together):
    paths = [saved(tmp_path, [check(), graded(11, 0.7, "", 5)])] + [
        saved(tmp_path, f"Student ID,Email,Username,Grade\n11,,user11,{grade}\n", f"{number}.csv")
        for number, grade in enumerate(grades)
    ]
    for some in [paths] if together else [[path] for path in paths]:
        api.import_files(some, course_id=LOGGED_COURSE)
    assert stored_course(LOGGED_COURSE).grades == read_files(paths).courses[0].grades == {"11": Grade(grades[-1], None)}
    assert api.import_files(paths[-1:], course_id=LOGGED_COURSE).added == {LOGGED_COURSE: 0}


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("time", ["", "2031-03-04T10:00:01.25Z"])
@pytest.mark.parametrize("marks", ["10", "01", "101", "1010"])
def test_the_last_export_gives_the_mark(tmp_path, marks, time, together):
    others = "".join(f"sam,Quiz,q{number},B,1,{time}\n" for number in range(2, 12))
    header = "username,exam,item,answer,correct,time\n"
    paths = [saved(tmp_path, f"{header}sam,Quiz,q1,A,{m},{time}\n{others}", f"{n}.csv") for n, m in enumerate(marks)]
    for some in [paths] if together else [[path] for path in paths]:
        api.import_files(some, course_id=COURSE)
    for attempts in stored_attempts(), read_files(paths).courses[0].attempts:
        assert attempts.correct[np.argsort(attempts.item)].tolist() == [int(marks[-1])] + [1] * 10
    assert api.import_files(paths[-1:], course_id=COURSE).added == {COURSE: 0}


def test_two_clicks_in_one_second_stay_two_and_in_their_order(tmp_path):
    for attempt, answer in (3, "b"), (2, "a"), (1, "a"):
        api.import_files([saved(tmp_path, [check(answer=answer, attempt=attempt)])])
    assert stored_answers(LOGGED_COURSE) == ["a", "a", "b"]
    assert not stored_attempts(LOGGED_COURSE).first_lost.any()


def test_an_operator_can_do_without_activity(log, settings):
    settings.COLLUSION_EDX_RECORD_ACTIVITY = False
    api.import_files([log])
    for record in small_records():
        api.record(record)
    assert len(read_files([log]).courses[0].activity.time) > 0 == len(stored_course().activity.time)
    assert len(stored_attempts().time) == len(submissions())


def test_an_import_that_adds_nothing_restarts_the_retention_clock(log):
    api.import_files([log])
    Course.objects.update(touched_at=ago(days=5000))
    assert api.import_files([log]).added == {COURSE: 0}
    assert Course.objects.get().touched_at > ago(minutes=5)


def test_show_answer_and_a_changed_outline_each_call_for_a_new_analysis(scanned):
    def fingerprint():
        api.scan_course(COURSE)
        return Course.objects.get().fingerprint

    first, unchanged = submissions()[0], fingerprint()
    api.record(replace(first, facts=(Acted(Action.PAGE, ""),)))
    assert fingerprint() == unchanged
    api.record(replace(first, facts=(AskedForAnswer(problem_of(first)),)))
    with_show_answer = fingerprint()
    outline = edxapp.outline(COURSE)
    place = outline[problem_of(first)]
    outline[problem_of(first)] = replace(place, settings=replace(place.settings, show_answer="always"))
    with patch.object(edxapp, "outline", return_value=outline):
        assert len({unchanged, with_show_answer, fingerprint()}) == 3
        attempts = stored_attempts()
    assert attempts.outline.problems[first.facts[0].item].show_answer == "always"
    assert attempts.outline.exams == tuple(exam.key for exam in scanned.attempts.exams)


@pytest.mark.parametrize("source", ["records", "files"])
def test_the_next_scan_finishes_an_interrupted_import(course, log, monkeypatch, source):
    lms.add_course_of(small_course().attempts)
    monkeypatch.setattr(entries, "BATCH", 300)
    written = []

    def fail_in_the_third_batch(execute, sql, *rest):
        written.extend([sql] * ("INTO collusion_edx_entry" in sql))
        if len(written) == 3:
            written.append(None)
            raise KeyboardInterrupt
        return execute(sql, *rest)

    with connection.execute_wrapper(fail_in_the_third_batch), pytest.raises(KeyboardInterrupt):
        api.import_records(submissions()) if source == "records" else api.import_files([log])
    assert 0 < Entry.objects.count() < 700
    api.retire(int(small_course().groups[1][0].key))
    assert api.run_changed() == {COURSE: True}
    result = api.get_result(COURSE)
    assert (result.learners, len(result.verdict.cases)) == (29, 1)
    assert not tables_holding(small_course().groups[1][0].username)
