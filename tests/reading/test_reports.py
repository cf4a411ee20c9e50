import json

import pandas as pd
import pytest

from collusion_edx.analysis.inputs import Grade, Learner
from collusion_edx.errors import InputError
from collusion_edx.reading.files import read_files
from collusion_edx.records.facts import Skip
from tests.reading.logs import COURSE, block, check, column, extracted, marks, read, saved
from tests.reading.tables.helpers import text

HEADER = ["username", "title", "location", "Answer ID", "Question", "Answer", "block_key", "state"]
GRADES = [
    ["Student ID", "Email", "Username", "Grade", "Exam 1: Midterm", "Enrollment Track", "Certificate Eligible"],
    [11, "a@example.org", "user11", "0.83", "0.9", "verified", "Y"],
    [12, "b@example.org", "007", "0,55", "Not Attempted", "verified", "N"],
    [13, "c@example.org", "NA", "90%", "Not Available", "no-id-professional", "N"],
]


def response(username, answer="choice_1", field="q1_2_1", kind="problem", **changes):
    state = {"student_answers": {"q1_2_1": answer}, "correct_map": marks("q1", False), "seed": 1}
    state |= {"last_submission_time": "2031-03-04T10:00:01Z"} | changes
    location = "Geology > Week 1 > Midterm > Unit > Rocks"
    return [username, "Rocks", location, field, "Which rock?", "Slate", block(kind, "q1"), json.dumps(state)]


def test_problem_responses(tmp_path):
    two = {
        "student_answers": {"q1_2_1": ["b", "a"]},
        "correct_map": marks("q1", True) | {"q1_3_1": {"correctness": "incorrect"}},
    }
    rows = [
        response("007", seed=4, **two),
        response("007", field="q1_3_1", seed=4, **two),
        response("NA"),
        response("viewer", student_answers=None, correct_map={}),
        response("drafter", has_saved_answers=True),
        response("watcher", kind="video"),
        [*response("cut")[:-1], '{"student_ans'],
    ]
    reading = read(tmp_path, text([HEADER, *rows]), "responses.csv")
    names = "course", "learner", "input_id", "answer", "correct", "variant", "time"
    assert [tuple(row[name] for name in names) for row in extracted(reading)["submissions"]] == [
        (COURSE, "007", "q1_2_1", ["a", "b"], True, 4, "2031-03-04T10:00:01.000000Z"),
        (COURSE, "007", "q1_3_1", None, False, 4, "2031-03-04T10:00:01.000000Z"),
        (COURSE, "NA", "q1_2_1", "choice_1", False, None, "2031-03-04T10:00:01.000000Z"),
    ]
    given = reading.courses[0].attempts
    assert ([exam.title for exam in given.exams], given.items[0].title) == (["Midterm"], "Which rock?")
    assert given.labels[given.items[0].key, "choice_1"] == "Slate"
    assert reading.skipped == {Skip.MALFORMED: 1, Skip.DRAFT: 1}
    assert "last attempt only" in reading.notes[0]


@pytest.mark.parametrize(("attempts", "lost"), [(1, False), (3, True)])
def test_a_later_attempt_is_a_retry(tmp_path, attempts, lost):
    reading = read(tmp_path, text([HEADER, response("ana", attempts=attempts)]), "responses.csv")
    assert reading.courses[0].attempts.first_lost.tolist() == [lost]


def test_what_a_report_holds_besides_problems_is_counted(tmp_path):
    others = [response("ana", kind="openassessment"), response("ana", kind="video")]
    bank = response("ana", kind="itembank", selected=[["problem", "q1"], ["problem", "q2"], ["html", "intro"]])
    notes = read(tmp_path, text([HEADER, response("ana"), bank, *others]), "responses.csv").notes
    assert "not read: openassessment (1)." in notes[1]
    assert "dealt to learners: 1." in notes[2]
    with pytest.raises(InputError, match=r"no answers to problems.*openassessment"):
        read(tmp_path, text([HEADER, *others]), "responses.csv")


def test_the_middle_columns_may_be_translated(tmp_path):
    header = [*HEADER[:3], "ID de respuesta", "Pregunta", "Respuesta", *HEADER[6:]]
    assert column(read(tmp_path, text([header, response("ana")]), "responses.csv"), "answer") == ["choice_1"]


@pytest.mark.parametrize(("rows", "cut"), [(4999, False), (5000, True)])
def test_a_report_that_looks_cut(tmp_path, rows, cut):
    reading = read(tmp_path, text([HEADER, *(response(f"u{n}") for n in range(rows))]), "responses.csv")
    assert any("looks cut" in note for note in reading.notes) == cut


def test_a_report_and_a_log_give_one_learner_and_one_click(tmp_path):
    report = saved(tmp_path, text([HEADER, response("user11")]), "responses.csv")
    reading = read_files([report, saved(tmp_path, [check(time=1.4)])])
    assert reading.courses[0].attempts.learners == (Learner("11", "user11"),)
    assert column(reading, "answer") == ["choice_1"]


def test_the_grade_report(tmp_path):
    answers = saved(tmp_path, f"course_id,username,item,answer,correct\n{COURSE},007,q1,a,1\n", "answers.csv")
    (course,) = read_files([saved(tmp_path, text(GRADES), "grades.csv"), answers]).courses
    assert course.grades == {"11": Grade(0.83, True), "12": Grade(0.55, False), "13": Grade(0.9, None)}
    assert course.attempts.learners == (Learner("12", "007"),)


def test_every_grade_report_among_data_frames_counts(tmp_path):
    frames = [pd.DataFrame([row], columns=GRADES[0]) for row in GRADES[1:]]
    (course,) = read_files([saved(tmp_path, [check()]), *frames]).courses
    assert course.grades.keys() == {"11", "12", "13"}


def test_among_several_courses_the_reports_name_decides(tmp_path):
    log = saved(tmp_path, [check(), check(course="course-v1:Fernhill+GEO101+20")])
    named = saved(tmp_path, text(GRADES), "Fernhill_GEO101_2031_grade_report_2031-06-01-1200.csv")
    assert [course.course_id for course in read_files([log, named]).courses if course.grades] == [COURSE]
    renamed = saved(tmp_path, text(GRADES), "grades.csv")
    with pytest.raises(InputError, match="does not name its course"):
        read_files([log, renamed])
    assert len(read_files([log, renamed], course=COURSE).courses[0].grades) == 3
