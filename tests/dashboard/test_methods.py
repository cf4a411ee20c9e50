from collusion_edx import api
from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.published import METHODS
from collusion_edx.analysis.results import Group, MethodResult
from collusion_edx.report import wording
from collusion_edx.report.pages.methods import agreement
from tests import lms

from .courses import body, bystanders, page, save_settings, text, url


def test_each_method_runs_from_the_page_and_names_nobody_new_there(teacher, scanned):
    assert "Not run yet" in page(teacher.get(url("methods"))).select_one("#ddclone").text
    for name in METHODS:
        response = teacher.post(url("method", name), follow=True)
    shown = page(response)
    for name in METHODS:
        assert shown.select(f"#{name} svg image")
        assert wording.method_trust(name) in shown.select_one(f"#{name}").text
    assert "R-hat" in shown.select_one("#ddclone").text
    assert not any(name in body(response) for name in bystanders(scanned))


def test_its_groups_are_named_on_request_under_a_warning(teacher, scanned):
    shown = text(teacher.get(url("method", "spectral")))
    positions = [shown.index(name) for name in bystanders(scanned) if name in shown]
    assert shown.index(wording.method_trust("spectral")) < min(positions)
    assert api.get_access_log(lms.COURSE)[0].kind == api.AccessKind.METHOD


def test_the_papers_figures_are_here_and_the_dendrograms_name_nobody(teacher, scanned):
    figures = page(teacher.get(url("methods"))).select(".cx-figure")[:4]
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
    results = {"intersection": found("abc", "dx"), "spectral": found("ab", "dexy"), "gbt": None}
    assert agreement(cases, set("abcde"), results).rows == [
        ("Case 7", "The same group", "2 of 3 together", "Not run yet"),
        ("Case 9", "Not grouped", "Together, with 2 others", "Not run yet"),
        ("Other learners in its groups", "1", "2", "Not run yet"),
    ]


def test_engagement_has_a_page_that_names_nobody(teacher, scanned):
    response = teacher.get(url("engagement"))
    assert page(response).select(".cx-figure svg")
    assert not any(learner.username in body(response) for learner in scanned.attempts.learners)
