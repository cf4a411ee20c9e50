import pytest
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.analysis.settings import Settings
from collusion_edx.views.settings_form import LONGEST_LIST
from tests import lms

from .courses import body, form_values, names, page, save_settings, simulated, store, text, url


def test_saving_the_form_untouched_changes_nothing(teacher, scanned):
    analysis = Settings(
        false_alarm_rate=0.005, exams=("gone",), excluded=("x, y",), teams=(("y;", "z z"),), neighbours=5
    )
    stored = api.CourseSettings(analysis=analysis, allow_platform_teams=True)
    api.save_settings(lms.COURSE, stored)
    shown = text(save_settings(teacher))
    assert "You changed nothing" in shown
    assert "A new scan" not in shown
    assert api.get_access_log(lms.COURSE) == ()
    assert api.get_settings(lms.COURSE) == stored


def test_saved_is_said_once(teacher):
    saved = save_settings(teacher, false_alarm_rate="5")
    assert "The settings are saved." in text(saved)
    assert "are saved" not in text(teacher.get(saved.redirect_chain[-1][0]))


def test_each_field_reaches_the_next_scan(teacher, scanned):
    *exams, last = (exam.key for exam in scanned.attempts.exams)
    save_settings(
        teacher,
        false_alarm_rate="5",
        excluded_exams=[last],
        since="2026-01-01",
        until="2026-12-31",
    )
    result = api.get_course(lms.COURSE).result
    assert [summary.exam.key for summary in result.exams] == exams
    assert replace(result.settings, excluded=()) == Settings(
        false_alarm_rate=0.05,
        excluded_exams=(last,),
        since=1767225600,
        until=1798761599.999,
    )


@pytest.mark.parametrize("between", [", ", ";", "\t"])
def test_an_allowed_team_is_no_case(teacher, scanned, between):
    save_settings(teacher, teams="\r\n" + between.join(names(scanned.groups[0])) + "\r\n")
    assert [names(view.learners) for view in api.get_course(lms.COURSE).cases] == [names(scanned.groups[1])]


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
        {"teams": "ana ben"},
        {"excluded_exams": ["no such exam"]},
        {"since": "2026-05-02", "until": "2026-05-01"},
    ],
)
def test_a_bad_value_is_marked_and_nothing_is_lost(teacher, change):
    shown = page(save_settings(teacher, excluded="typed_with_care", **change))
    assert len(shown.select(".cx-invalid")) == 1
    assert form_values(shown.select_one(".cx-settings"))["excluded"] == "typed_with_care"
    assert api.get_settings(lms.COURSE) == api.CourseSettings()


def loaded(client):
    return form_values(page(client.get(url("settings"))).select_one(".cx-settings"))


def test_an_older_page_erases_no_colleagues_change(teacher):
    older = loaded(teacher)
    save_settings(teacher, enabled="", excluded="tester")
    theirs = api.get_settings(lms.COURSE)
    shown = page(teacher.post(url("settings"), older | {"false_alarm_rate": "9"}))
    assert api.get_settings(lms.COURSE) == theirs
    assert [line.text for line in shown.select("[role=alert] li")] == [
        "Scan this course: No",
        "Accounts to leave out: tester",
    ]
    teacher.post(url("settings"), form_values(shown.select_one(".cx-settings")))
    assert api.get_settings(lms.COURSE) == replace(theirs, analysis=replace(theirs.analysis, false_alarm_rate=0.09))


def test_a_double_click_saves_and_logs_once(teacher):
    sent = loaded(teacher) | {"false_alarm_rate": "2.5", "excluded": "tester"}
    for _ in range(2):
        shown = text(teacher.post(url("settings"), sent, follow=True))
        assert "The settings are saved." in shown
    assert len(api.get_access_log(lms.COURSE)) == 1
    assert "Changed the settings (False-alarm rate (%): 2.5; Accounts to leave out: added tester)" in shown


def test_a_stored_choice_of_exams_keeps_its_meaning_until_it_is_lifted(teacher, scanned):
    first = scanned.attempts.exams[0]
    assert not page(teacher.get(url("settings"))).select("[name=exams]")
    api.save_settings(lms.COURSE, api.CourseSettings(analysis=Settings(exams=(first.title,))))
    save_settings(teacher, false_alarm_rate="9")
    assert [summary.exam for summary in api.get_course(lms.COURSE).result.exams] == [first]
    save_settings(teacher, exams=[])
    assert len(api.get_course(lms.COURSE).result.exams) == 3


def test_days_are_the_users_own(teacher, staff):
    lms.set_profile(staff, time_zone="Asia/Tokyo")
    save_settings(teacher, since="2026-01-01")
    assert api.get_settings(lms.COURSE).analysis.since == 1767225600 - 9 * 3600
    lms.set_profile(staff, time_zone="America/Lima")
    save_settings(teacher, false_alarm_rate="9")
    assert api.get_settings(lms.COURSE).analysis.since == 1767225600 - 9 * 3600


def test_a_name_with_a_comma_can_be_left_out(teacher):
    renamed = simulated()[0].groups[0][0].username
    store(lambda record: replace(record, username="Lee, Ann") if record.username == renamed else record)
    save_settings(teacher, excluded="Lee, Ann\r\nx, y", teams="a, b; c, d")
    assert api.get_settings(lms.COURSE).analysis == Settings(
        excluded=("Lee, Ann", "x", "y"), teams=(("a", "b"), ("c", "d"))
    )
    assert api.get_course(lms.COURSE).result.learners == 29


def test_a_long_list_is_refused_and_not_cut(teacher):
    typed = "x" * (LONGEST_LIST + 1)
    shown = page(save_settings(teacher, excluded=typed))
    assert not shown.select("[maxlength]")
    assert (len(shown.select(".cx-invalid")), form_values(shown.select_one(".cx-settings"))["excluded"]) == (1, typed)


def test_saving_with_names_hidden_keeps_the_lists(teacher):
    save_settings(teacher, excluded="tester", teams="ana, ben")
    teacher.post(url("names"), {"hide": "1"})
    save_settings(teacher, false_alarm_rate="9")
    assert api.get_settings(lms.COURSE).analysis == Settings(
        excluded=("tester",), teams=(("ana", "ben"),), false_alarm_rate=0.09
    )


def test_switched_off_it_shows_no_result(teacher, scanned):
    save_settings(teacher, enabled="")
    response = teacher.get(url("overview"))
    assert "Scanning is off." in text(response)
    assert not any(name in body(response) for name in names(scanned.attempts.learners))
    for address in (url("case", 1), url("case_file", 1), url("download", "cases", "csv")):
        assert teacher.get(address).status_code == 404
    for address in (url("case", 1), url("compare"), url("methods"), url("engagement"), url("questions")):
        assert "Scanning is off in this course" in teacher.get(address).content.decode()
    save_settings(teacher, enabled="on")
    assert "2 cases to review." in text(teacher.get(url("overview")))


def test_two_peoples_entries_in_one_list_are_both_kept(teacher, scanned):
    first, second, third = (exam.key for exam in scanned.attempts.exams)
    save_settings(teacher, excluded="kept\nmine_goes\ntheirs_goes", teams="a, b", excluded_exams=[first])
    older = loaded(teacher)
    save_settings(teacher, excluded="kept\nmine_goes\ntheirs", teams="a, b\nc, d", excluded_exams=[first, second])
    mine = {"excluded": "kept\ntheirs_goes\nmine", "teams": "e, f", "excluded_exams": [third]}
    again = form_values(page(teacher.post(url("settings"), older | mine)).select_one(".cx-settings"))
    assert "The settings are saved." in text(teacher.post(url("settings"), again, follow=True))
    assert api.get_settings(lms.COURSE).analysis == Settings(
        excluded=("kept", "theirs", "mine"), teams=(("c", "d"), ("e", "f")), excluded_exams=(second, third)
    )


def test_the_log_says_which_entries_went_unless_names_are_hidden_or_retired(teacher):
    save_settings(teacher, excluded="tester", teams="ana, ben")
    shown = text(save_settings(teacher, excluded="", teams=""))
    assert "Accounts to leave out: removed tester; Teams allowed to work together: removed ana + ben" in shown
    lms.retire(lms.add_user("ana"))
    assert "removed … + ben" in text(teacher.get(url("settings")))
    teacher.post(url("names"), {"hide": "1"})
    assert "tester" not in body(teacher.get(url("settings")))
