import json
import re

import pytest
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.analysis.findings import CaseKind
from collusion_edx.cli import main
from collusion_edx.views.base import HIDE_NAMES
from tests import lms
from tests.dashboard.courses import body, form_values, page, text, url

from .courses import MARKUP, username

FOLLOWERS, WITH_THE_KEY = ({username(row) for row in rows} for rows in (range(20), range(20, 30)))


def named(html):
    return set(re.findall(r"user_\d{3}", html))


def form_of(response):
    return form_values(page(response).select_one(".cx-pattern-form"))


def ask(client, number=1):
    return client.post(url("pattern", number), form_of(client.get(url("pattern", number))))


def rescan(**changes):
    settings = api.get_settings(lms.COURSE)
    api.save_settings(lms.COURSE, replace(settings, analysis=replace(settings.analysis, **changes)))
    api.scan_course(lms.COURSE)


def test_nobody_is_named_until_staff_ask_and_that_is_logged(teacher, patterned):
    overview = teacher.get(url("overview"))
    assert "20 learners share a set of" in text(overview)
    assert "Nothing unusual" not in text(overview)
    assert page(overview).select_one(f"a[href='{url('pattern', 2)}']")
    for address in (url("overview"), url("pattern", 1), url("pattern", 2), url("questions"), url("methods")):
        assert not named(body(teacher.get(address)))
    assert not named(repr(api.get_course(lms.COURSE).result))
    assert api.get_access_log(lms.COURSE) == ()

    for number, members in ((1, FOLLOWERS), (2, WITH_THE_KEY)):
        answer = ask(teacher, number)
        assert named(body(answer)) == members
        assert "not evidence against anyone" in text(answer)
    lines = {(line.kind, line.actor.username, line.detail) for line in api.get_access_log(lms.COURSE)}
    assert lines == {(api.AccessKind.PATTERN, "a_teacher", number) for number in "12"}


def test_the_page_shows_the_questions_as_text(teacher, patterned):
    response = teacher.get(url("pattern", 1))
    assert len(page(response).select(".cx-questions tbody tr")) == 10  # The sheet's nine, and the wrong key.
    assert MARKUP in text(response)
    assert MARKUP not in body(response)
    assert [teacher.get(url("pattern", number)).status_code for number in (0, 3)] == [404, 404]


def test_a_case_is_opened_for_those_ticked_and_needs_a_reason(teacher, patterned):
    form = form_of(ask(teacher))
    refused = teacher.post(url("pattern", 1), form | {"chosen": [0, 3]})
    assert form_of(refused)["chosen"] == ["0", "3"]
    for chosen in ([], [20]):
        assert (
            form_of(teacher.post(url("pattern", 1), form | {"chosen": chosen, "reason": "A tip"}))["reason"] == "A tip"
        )
    assert api.get_course(lms.COURSE).cases == ()

    opened = teacher.post(url("pattern", 1), form | {"chosen": [0, 3], "reason": "A tip"})
    assert opened.url == url("case", 1)
    case = api.get_evidence(lms.COURSE)[1]
    assert (case.kind, [one.username for one in case.members]) == (CaseKind.RAISED, [username(0), username(3)])


def test_hidden_names_stay_hidden(teacher, patterned):
    teacher.cookies[HIDE_NAMES] = "1"
    answer = ask(teacher)
    assert len(page(answer).select("[name=chosen]")) == 20
    assert not named(body(answer))


def test_a_form_from_before_a_scan_that_changed_the_pattern_does_nothing(teacher, patterned):
    form = form_of(ask(teacher))
    rescan(excluded=(username(0),))
    answer = teacher.post(url("pattern", 1), form | {"chosen": [0], "reason": "A tip"})
    assert "nothing was done" in text(answer)
    assert not named(body(answer))
    assert form_of(teacher.post(url("pattern", 1), form_of(answer)))["reason"] == "A tip"
    assert "A tip" in text(teacher.post(url("pattern", 3), form | {"chosen": [0], "reason": "A tip"}))
    assert api.get_course(lms.COURSE).cases == ()


def test_an_allowed_team_is_no_pattern(patterned):
    rescan(teams=(tuple(FOLLOWERS),))
    assert [one.size for one in api.get_course(lms.COURSE).result.patterns] == [len(WITH_THE_KEY)]


def test_a_retired_member_is_not_named(teacher, patterned):
    form = form_of(teacher.get(url("pattern", 1)))
    lms.retire(lms.add_user(username(0)))
    assert username(0) not in body(teacher.post(url("pattern", 1), form))
    api.scan_course(lms.COURSE)
    assert named(body(ask(teacher))) == FOLLOWERS - {username(0)}


@pytest.mark.parametrize(("who", "status"), [(None, 302), ("learner", 404), ("other_staff", 404)])
def test_only_the_courses_staff_get_in(client, teacher, patterned, request, who, status):
    form = form_of(teacher.get(url("pattern", 1)))
    if who:
        client.force_login(request.getfixturevalue(who))
    responses = [client.get(url("pattern", 1)), client.get(url("questions"))]
    responses += [client.post(url("pattern", 1), form | more) for more in ({}, {"chosen": [0], "reason": "A tip"})]
    assert [response.status_code for response in responses] == [status] * 4
    assert not any(named(response.content.decode()) for response in responses)
    assert api.get_access_log(lms.COURSE) == api.get_course(lms.COURSE).cases == ()


def test_the_command_names_members_only_for_the_method(table, tmp_path, capsys):
    main(["scan", str(table), "--json", "--report", str(tmp_path / "report.html")])
    printed, report = capsys.readouterr().out, (tmp_path / "report.html").read_text()
    (course,) = json.loads(printed)["courses"]
    assert [(one["kind"], one["size"]) for one in course["patterns"]] == [("same-errors", 20), ("quick-and-right", 10)]
    assert [one["item"] for one in course["advice"] if one["kind"] == "wrong-key"] == ["q7"]
    assert all(one["words"] in report for one in course["patterns"])
    assert "Check the answer key of" in report
    assert MARKUP not in report
    assert not named(printed + report)

    main(["scan", str(table), "--json", "--method", "patterns"])
    (course,) = json.loads(capsys.readouterr().out)["courses"]
    assert [set(group["members"]) for group in course["groups"]] == [FOLLOWERS, WITH_THE_KEY]
