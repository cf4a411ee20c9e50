import json
import re
import stat

import pytest

from collusion_edx.analysis.published import METHODS, ddclone


@pytest.fixture
def truth(simulated, tmp_path):
    path = tmp_path / "truth.csv"
    rows = [f"{member.username};{number}" for number, group in enumerate(simulated.groups) for member in group]
    path.write_text("\n".join(["Username;Group", *rows, "left_the_course;7"]), encoding="utf-8-sig")
    return path


def test_every_method_is_scored(cli, table, truth):
    ran = cli("compare", table, "--truth", truth, "--json")
    scores = {score["method"]: score for score in json.loads(ran.out)["methods"]}
    assert list(scores) == list(METHODS)
    expected = {"power": 3 / 5, "type_one_error": 0, "precision": 1, "recall": 1, "pair_f1": 1, "absent": 1}
    assert scores["calibrated"].items() >= expected.items()
    assert scores["spectral"]["precision"] < 1
    assert "1 have no submission" in ran.err


def test_the_table_names_nobody_and_the_report_has_the_heatmaps(cli, simulated, table, truth, tmp_path):
    report = tmp_path / "out.html"
    out = cli("compare", table, "--truth", truth, "--report", report).out
    assert re.search(r"^calibrated +5 +3 +0.600 +0.000 +1.000 +1.000 +1.000 +1.000$", out, re.MULTILINE)
    assert not any(learner.username in out for learner in simulated.attempts.learners)
    assert report.read_text("utf-8").count("<svg") >= len(METHODS)
    assert stat.S_IMODE(report.stat().st_mode) == 0o600


def test_groups_are_optional(cli, simulated, table, truth):
    truth.write_text("\n".join(["username", *(member.username for member in simulated.groups[0])]))
    assert re.search(
        r"^calibrated +5 +3 +1.000 +0.000 +0.600 +1.000 +0.750$", cli("compare", table, "--truth", truth).out, re.M
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("username\nstranger\n", "Nobody in"),
        ("username,group\nada,1\nada,2\n", "two groups"),
        ("colour,size\nred,1\n", "username"),
    ],
)
def test_a_truth_that_cannot_be_used_is_refused(cli, table, truth, text, cause):
    truth.write_text(text)
    ran = cli("compare", table, "--truth", truth)
    assert (ran.status, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert cause in ran.err


def test_a_method_that_refuses_the_course_leaves_the_others(cli, table, truth, monkeypatch):
    monkeypatch.setattr(ddclone, "LARGEST_PART", 2)
    ran = cli("compare", table, "--truth", truth, "--json")
    scored = json.loads(ran.out)
    assert (ran.status, list(scored["refused"]), len(scored["methods"])) == (0, ["ddclone"], len(METHODS) - 1)
    assert "ddclone did not run" in cli("compare", table, "--truth", truth).out


def test_a_class_list_is_no_truth(cli, table):
    ran = cli("compare", table, "--truth", table)
    assert ran.status == 1
    assert "whole class" in ran.err


def test_several_courses_need_a_choice(cli, table, truth, tmp_path):
    other = tmp_path / "other.csv"
    other.write_text("course_id,username,item,answer,correct\nother,ada,q1,x,1\n")
    ran = cli("compare", table, other, "--truth", truth)
    assert ran.status == 1
    assert "--course" in ran.err
