import pytest
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.analysis.settings import Settings
from tests import lms

from .courses import body, form_values, names, page, save_settings, text, url


def test_saving_the_form_untouched_changes_nothing(teacher, scanned):
    analysis = Settings(false_alarm_rate=0.005, exams=("gone",), excluded=("x",), teams=(("y", "z z"),), neighbours=5)
    stored = api.CourseSettings(analysis=analysis, allow_platform_teams=True)
    api.save_settings(lms.COURSE, stored)
    assert "The settings are saved." in text(save_settings(teacher))
    assert api.get_settings(lms.COURSE) == stored


def test_each_field_reaches_the_next_scan(teacher, scanned):
    exams = [exam.key for exam in scanned.attempts.exams[:2]]
    save_settings(
        teacher,
        false_alarm_rate="5",
        exams=exams,
        since="2026-01-01",
        until="2026-12-31",
        similarity="80",
        max_minutes="15",
    )
    result = api.get_course(lms.COURSE).result
    assert [summary.exam.key for summary in result.exams] == exams
    assert replace(result.settings, excluded=()) == Settings(
        false_alarm_rate=0.05,
        exams=tuple(exams),
        since=1767225600,
        until=1798761599.999,
        max_distance=0.2,
        max_minutes=15,
    )


@pytest.mark.parametrize("between", [", ", ";", "\t"])
def test_an_allowed_team_is_no_case(teacher, scanned, between):
    save_settings(teacher, teams="\r\n" + between.join(names(scanned.groups[0])) + "\r\n")
    assert [names(view.evidence.members) for view in api.get_course(lms.COURSE).cases] == [names(scanned.groups[1])]


def test_a_mistyped_name_is_pointed_out(teacher, scanned):
    known = scanned.groups[0][0].username
    warning = page(save_settings(teacher, teams=f"{known}, nobdy")).select_one(".cx-warning").text
    assert warning.endswith("spelling: nobdy")


@pytest.mark.parametrize(
    "change",
    [
        {"false_alarm_rate": "0"},
        {"false_alarm_rate": "nan"},
        {"false_alarm_rate": "51"},
        {"similarity": "100"},
        {"max_minutes": "inf"},
        {"teams": "ana ben"},
        {"exams": ["no such exam"]},
        {"since": "2026-05-02", "until": "2026-05-01"},
    ],
)
def test_a_bad_value_is_marked_and_nothing_is_lost(teacher, change):
    shown = page(save_settings(teacher, excluded="typed_with_care", **change))
    assert len(shown.select(".cx-invalid")) == 1
    assert form_values(shown.select_one(".cx-settings"))["excluded"] == "typed_with_care"
    assert api.get_settings(lms.COURSE) == api.CourseSettings()


def test_saving_with_names_hidden_keeps_the_lists(teacher):
    save_settings(teacher, excluded="tester", teams="ana, ben")
    teacher.post(url("names"), {"hide": "1"})
    save_settings(teacher, max_minutes="9")
    assert api.get_settings(lms.COURSE).analysis == Settings(
        excluded=("tester",), teams=(("ana", "ben"),), max_minutes=9
    )


def test_switched_off_it_shows_no_result(teacher, scanned):
    save_settings(teacher, enabled="")
    response = teacher.get(url("overview"))
    assert "Scanning is off." in text(response)
    assert not any(name in body(response) for name in names(scanned.attempts.learners))
    for address in (url("case", 1), url("case_file", 1), url("download", "cases", "csv")):
        assert teacher.get(address).status_code == 404
    save_settings(teacher, enabled="on")
    assert "2 groups to review." in text(teacher.get(url("overview")))
