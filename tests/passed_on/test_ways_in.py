"""The same pair from a log, a table and the live LMS."""

import json

import pytest

from collusion_edx import api
from collusion_edx.analysis.findings import CaseKind
from collusion_edx.cli import main
from collusion_edx.demo.simulator import simulate
from collusion_edx.demo.writers import events, write_log, write_table
from tests import lms
from tests.dashboard.conftest import teacher  # noqa: F401
from tests.dashboard.courses import text, url
from tests.dashboard.deciding import decide
from tests.plugin.events import send

COURSE = simulate(learners=24, questions=12, second_accounts=1, show_answer=0.3, ease=-0.5, course_id=lms.COURSE)
LEARNER, ACCOUNT = COURSE.groups[0]


@pytest.mark.parametrize(("write", "name"), [(write_log, "course.log"), (write_table, "course.csv")])
def test_from_a_file(write, name, tmp_path, capsys):
    write(COURSE, tmp_path / name)
    main(["scan", str(tmp_path / name), "--json"])
    (group,) = json.loads(capsys.readouterr().out)["courses"][0]["groups"]
    assert (group["kind"], group["members"]) == ("passed-on", [LEARNER.username, ACCOUNT.username])
    assert {one["learnt_by"] for one in group["links"][0]["directions"][0]["questions"]} >= {"pressed"}


def test_recorded_live_then_decided_and_retired(course, teacher):  # noqa: F811
    lms.add_course_of(COURSE.attempts, showanswer="attempted")
    for event in events(COURSE):
        if event["event_source"] == "server" and event["name"] in ("problem_check", "showanswer"):
            send(event)
    (case,) = api.scan_course(lms.COURSE).verdict.cases
    assert (case.kind, case.members) == (CaseKind.PASSED_ON, (LEARNER, ACCOUNT))
    assert "Answers passed on" in text(teacher.get(url("overview")))
    decide(teacher, 1, "referred")
    file = text(teacher.get(url("case_file", 1)))
    assert all(part in file for part in ("Was shown the answer", "how the scan works", ACCOUNT.username))

    lms.retire(lms.add_user(ACCOUNT.username, id=int(ACCOUNT.key)))
    for name in ("case", "case_file"):
        assert ACCOUNT.username not in text(teacher.get(url(name, 1)))
