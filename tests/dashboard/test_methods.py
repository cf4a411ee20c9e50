import pytest
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.published import METHODS
from collusion_edx.analysis.results import Group, MethodResult
from collusion_edx.analysis.settings import Settings
from collusion_edx.report import wording
from collusion_edx.report.pages.methods import agreement
from tests import lms

from .courses import body, bystanders, page, save_limits, save_settings, store, text, url


@pytest.mark.parametrize("name", [name for name in METHODS if name != "calibrated"])
def test_each_method_runs_and_is_shown_alone_and_names_nobody_new(teacher, scanned, name):
    before = text(teacher.get(url("methods"), {"show": name}))
    assert ("Not run yet" in before) == (name not in ("intersection", "spectral"))
    response = teacher.post(url("method", name), follow=True)
    shown = text(response)
    assert page(response).select("svg image")
    assert [other for other in METHODS if wording.method_trust(other) in shown] == [name]
    assert wording.method_about(name) in shown
    assert ("R-hat" in shown) == (name == "ddclone")
    assert not any(other in body(response) for other in bystanders(scanned))


def test_the_fixed_rule_and_the_matrices_are_only_here(teacher, scanned):
    for name in ("methods", "overview", "settings"):
        response = teacher.get(url(name))
        found = "ixed rule" in text(response), url("download", "smc", "csv") in body(response)
        assert found == (name == "methods",) * 2
    assert teacher.get(url("methods"), {"show": "calibrated"}).status_code == 404


def test_its_limits_are_saved_here_and_change_no_other_setting(teacher, scanned):
    save_settings(teacher, false_alarm_rate="5", excluded="tester")
    assert "over 80% of answers alike, under 15 min apart" in text(
        save_limits(teacher, similarity="80", max_minutes="15")
    )
    save_settings(teacher, false_alarm_rate="4")
    expected = Settings(false_alarm_rate=0.04, excluded=("tester",), max_distance=0.2, max_minutes=15)
    assert api.get_settings(lms.COURSE) == api.CourseSettings(analysis=expected)


@pytest.mark.parametrize("change", [{"similarity": "100"}, {"max_minutes": "1,000"}, {"max_minutes": "inf"}])
def test_a_bad_limit_is_marked(teacher, change):
    assert len(page(save_limits(teacher, **change)).select(".cx-invalid")) == 1
    assert api.get_settings(lms.COURSE) == api.CourseSettings()


def test_with_only_dates_the_rule_says_why_it_cannot_be_used(teacher):
    store(lambda record: replace(record, time=record.time // 86400 * 86400))
    response = teacher.get(url("methods"))
    assert "needs the time of day" in text(response)
    assert "matches 0" not in text(response)
    assert [url("download", name, "csv") in body(response) for name in ("smc", "mad")] == [True, False]


def test_its_groups_are_named_on_request_under_a_warning(teacher, scanned):
    shown = text(teacher.get(url("method", "spectral")))
    positions = [shown.index(name) for name in bystanders(scanned) if name in shown]
    assert shown.index(wording.method_trust("spectral")) < min(positions)
    assert api.get_access_log(lms.COURSE)[0].kind == api.AccessKind.METHOD


def test_the_papers_figures_are_here_and_the_dendrograms_name_nobody(teacher, scanned):
    figures = page(teacher.get(url("methods"))).select("details .cx-figure")
    titles = ["Heatmap of answers", "Heatmap of times", "Dendrogram of answers", "Dendrogram of times"]
    assert [figure.h3.text for figure in figures] == titles
    assert all(figure.svg and figure.select("tbody tr") for figure in figures)
    for tree in figures[2:]:
        assert len(tree.select("circle")) == len(scanned.groups[0])  # The pair is 15 minutes apart.
        assert not any(learner.username in str(tree) for learner in scanned.attempts.learners)


def test_an_allowed_team_is_not_put_down_to_chance(teacher, scanned):
    save_settings(teacher, teams=", ".join(member.username for member in scanned.groups[0]))
    shown = text(teacher.get(url("methods")))
    assert "matches 3 learners. 3 of them are matched with allowed teammates." in shown
    assert "in no case" not in shown


def test_agreement():
    def learners(letters):
        return tuple(Learner(letter, letter) for letter in letters)

    def found(*groups):
        return MethodResult("any", tuple(Group(learners(group), None, None) for group in groups), {})

    cases = [(7, learners("abc")), (9, learners("de"))]
    assert agreement(cases, found("abc", "dx")).rows == [("Case 7", "The same group"), ("Case 9", "Not grouped")]
    assert [row[1] for row in agreement(cases, found("ab", "dexy")).rows] == [
        "2 of 3 together",
        "Together, with 2 others",
    ]


def test_engagement_has_a_page_that_names_nobody(teacher, scanned):
    response = teacher.get(url("engagement"))
    assert page(response).select(".cx-figure svg")
    assert not any(learner.username in body(response) for learner in scanned.attempts.learners)
