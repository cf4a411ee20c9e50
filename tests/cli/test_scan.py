import json
import re
import stat

import pytest
from bs4 import BeautifulSoup

from collusion_edx.analysis.course.matrix import MAX_QUESTIONS
from collusion_edx.analysis.settings import Settings
from collusion_edx.report import wording


def only_course(ran):
    assert ran.status == 0, ran.err
    (course,) = json.loads(ran.out)["courses"]
    return course


def groups(course):
    return {frozenset(group["members"]) for group in course["groups"]}


def named(simulated, text):
    return {learner.username for learner in simulated.attempts.learners} & set(re.findall(r"\w+", text))


@pytest.mark.parametrize("method", ["calibrated", "intersection"])
def test_a_log_and_a_table_give_the_planted_groups(cli, simulated, log, table, method):
    for file in (log, table):
        course = only_course(cli("scan", file, "--json", "--method", method))
        assert (course["course_id"], course["learners"]) == (simulated.attempts.course_id, 40)
        assert groups(course) == simulated.truth


def test_json_carries_the_reasons_as_data_and_in_words(cli, log):
    course = only_course(cli("scan", log, "--json"))
    strongest, other = course["groups"]
    assert strongest["weight"] >= other["weight"]
    assert strongest["once_in"] > 100
    assert "fewer than 1 in" in strongest["words"]
    assert [exam["exam"]["title"] for exam in strongest["exams"]][:1] == ["Exam 1: Matter and atoms"]
    assert sum(len(exam["questions"]) for exam in strongest["exams"]) == 75
    assert all(doubt["words"] for doubt in strongest["doubts"])
    assert course["reach"]["can_tell"]
    assert "would find" in course["reach"]["words"]
    assert course["fixed_rule"]["by_answers"] == course["fixed_rule"]["in_both_sets"] == 5


def test_only_members_of_cases_are_named(cli, simulated, log, tmp_path):
    members = set().union(*simulated.truth)
    others = [learner.username for learner in simulated.attempts.learners if learner.username not in members]
    options = ["--max-distance", "0.6", "--exclude", others[0], "--team", f"{others[1]},{others[2]}"]
    as_json = cli("scan", log, "--json", *options)
    as_text = cli("scan", log, "--report", tmp_path / "out.html", *options)
    assert only_course(as_json)["fixed_rule"]["outside_cases"] > 0
    for text in (as_json.out + as_json.err, as_text.out + as_text.err, (tmp_path / "out.html").read_text("utf-8")):
        assert named(simulated, text) == members


def test_the_table_says_what_a_case_does_not_prove(cli, table):
    out = cli("scan", table).out
    assert "40 learners, 5 exams, 75 questions" in out
    assert "2 cases to review." in out
    assert len(re.findall(r"\w+ and \w+ match on 75 of 75 questions", out)) == 2
    assert wording.assumption() in out
    assert str(wording.CAUTION) in out


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_another_methods_names_come_under_its_warning(cli, simulated, table, options):
    above, below = cli("scan", table, "--method", "spectral", *options).out.split(wording.method_trust("spectral"))
    assert not named(simulated, above)
    assert len(named(simulated, below)) > 5


def test_options_reach_the_analysis(cli, simulated, table):
    trio, pair = ([member.username for member in group] for group in simulated.groups)
    course = only_course(cli("scan", table, "--json", "--team", ", ".join(pair), "--exclude", trio[0]))
    assert (groups(course), course["learners"]) == ({frozenset(trio[1:])}, 39)

    course = only_course(cli("scan", table, "--json", "--exam", "Exam 3: Cells and life", "--false-alarm-rate", "5%"))
    assert (course["questions"], course["settings"]["false_alarm_rate"]) == (15, 0.05)

    course = only_course(cli("scan", table, "--json", "--exclude-exam", "Exam 3: Cells and life"))
    assert (course["questions"], course["left_out"]["words"]) == (60, "1 exam is left out: Exam 3: Cells and life.")

    # The second exam is held on 27 and 28 March.
    course = only_course(cli("scan", table, "--json", "--since", "2026-03-27", "--until", "2026-03-28"))
    assert (course["questions"], course["learners"]) == (15, 40)


def test_a_name_with_a_comma_can_be_excluded(cli, simulated, table, tmp_path):
    renamed = tmp_path / "renamed.csv"
    renamed.write_text(table.read_text("utf-8").replace(simulated.groups[0][0].username, '"Lee, Ann"'), "utf-8")
    course = only_course(cli("scan", renamed, "--json", "--exclude", "Lee, Ann"))
    assert (course["learners"], course["left_out"]["accounts"]) == (39, 1)


def test_the_released_keys_are_there(cli, table):
    course = only_course(cli("scan", table, "--json"))
    assert course.keys() >= {
        *("course_id", "learners", "groups", "method", "caution", "headline", "reach", "judged", "unjudged"),
        *("fixed_rule", "questions", "attempts", "exams", "lost_firsts", "settings"),
    }
    assert course["groups"][0].keys() >= {
        *("members", "similarity", "seconds_apart", "strength", "once_in", "words", "weight", "member_once_in"),
        *("links", "exams", "doubts"),
    }
    assert course["reach"].keys() == {
        "sharing_all",
        "sharing_most",
        "can_tell",
        "searched",
        "sharing_working",
        "remedies",
        "words",
    }
    assert course["settings"].keys() == set(Settings.__struct_fields__)


def test_a_mistyped_name_is_pointed_out(cli, table):
    refused = cli("scan", table, "--exam", "Exam 3")
    assert (refused.status, refused.out) == (1, "")
    assert "'Exam 3: Cells and life'" in refused.err
    assert "no answer has a time within" in cli("scan", table, "--since", "2062-03-01").err
    assert "submitted nothing: nobody." in cli("scan", table, "--exclude", "nobody").err


def test_every_course_is_listed_and_a_refusal_loses_no_other(cli, simulated, table, tmp_path):
    rows = [f"a-huge,ada,q{number},x,1" for number in range(MAX_QUESTIONS + 1)]
    more = tmp_path / "more.csv"
    more.write_text("\n".join(["course_id,username,item,answer,correct", "tiny,ada,q1,x,1", *rows]))
    ran = cli("scan", more, "--json", table, "--report", tmp_path / "out.html")
    huge, fine, tiny = json.loads(ran.out)["courses"]
    assert ran.status == 1
    assert "too large" in huge["refused"]
    assert huge["refused"] in ran.err
    assert groups(fine) == simulated.truth
    assert (tiny["learners"], tiny["groups"], tiny["headline"]) == (1, [], "Cannot tell yet.")
    assert "too large" in (tmp_path / "out.html").read_text("utf-8")
    assert "2 cases to review." in cli("scan", more, table).out
    assert only_course(cli("scan", more, table, "--json", "--course", "tiny"))["course_id"] == "tiny"


def test_the_readers_notes_go_to_standard_error_and_into_the_json(cli, log, tmp_path):
    damaged = tmp_path / "damaged.log"
    damaged.write_bytes(log.read_bytes() + b'{"event_type": "problem_ch\n')
    ran = cli("scan", damaged, "--json")
    notes = json.loads(ran.out)["notes"]
    assert notes
    assert ran.err.splitlines() == notes


def test_the_report_is_one_private_file(cli, log, tmp_path):
    report = tmp_path / "out.html"
    report.write_text("an earlier one that anyone could read")
    report.chmod(0o644)
    assert cli("scan", log, "--report", report).status == 0
    assert stat.S_IMODE(report.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [report]
    page = BeautifulSoup(report.read_text("utf-8"), "html.parser")
    assert "What causes the seasons?" in page.text
    for heading in ("Activity per day", "What was left out", "Discrimination", "Dendrogram of times"):
        assert heading in page.text


def test_the_report_takes_grades_from_a_grade_report(cli, simulated, table, tmp_path):
    grades, report = tmp_path / "grade_report.csv", tmp_path / "out.html"
    rows = [
        f"{learner.key},{learner.username}@example.org,{learner.username},{0.9 if row < 20 else 0.6},audit,enrolled"
        for row, learner in enumerate(simulated.attempts.learners)
    ]
    grades.write_text("\n".join(["Student ID,Email,Username,Grade,Enrollment Track,Enrollment Status", *rows]))
    assert cli("scan", table, grades, "--report", report, "--pass-mark", "70%").status == 0
    passed = {learner.username for learner in simulated.attempts.learners[:20]}.difference(*simulated.truth)
    assert f"Others who passed ({len(passed)})" in report.read_text("utf-8")


def test_a_failed_scan_keeps_the_earlier_report(cli, tmp_path):
    report = tmp_path / "out.html"
    report.write_text("earlier")
    assert cli("scan", tmp_path / "missing.log", "--report", report).status == 1
    assert report.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [report]


def test_a_forgotten_report_name_overwrites_no_log(cli, table, tmp_path):
    first = tmp_path / "first.log"
    first.write_text("precious")
    ran = cli("scan", "--report", first, table)
    assert (ran.status, first.read_text()) == (1, "precious")
    assert ".html" in ran.err


def test_what_extract_prints_scans_to_the_same_groups(cli, simulated, log, tmp_path):
    extracted = tmp_path / "extracted.csv"
    extracted.write_text(cli("extract", log).out, encoding="utf-8")
    assert groups(only_course(cli("scan", extracted, "--json"))) == simulated.truth
    assert len(json.loads(cli("extract", log, "--json").out)["submissions"]) == 40 * 75
