import json
import re
from itertools import combinations

import pytest

from collusion_edx import api
from collusion_edx.analysis.findings import CaseKind
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import simulate
from collusion_edx.demo.writers import write_log
from collusion_edx.views.cases.documents import copy_token
from tests import lms
from tests.dashboard.courses import body, form_values, page, text, url
from tests.dashboard.deciding import decide

from .claims import check_case, letters_of, texts, words
from .raw import SHAPES, Term, ring


def compare(client, first, second):
    return client.post(url("compare"), {"first": first, "second": second}, follow=True)


def address(response):
    return response.redirect_chain[-1][0]


def verdict(response):
    return words(page(response).select_one(".cx-verdict"))


def raise_case(client, response, reason):
    form = page(response).select_one("#cases form")
    return client.post(form["action"], form_values(form) | {"reason": reason}, follow=True)


@pytest.fixture
def hub(course, tmp_path):
    """The first learner shares three exams with the second, and the other three with the third.

    The next two are allowed teammates, the next two are always right, and the next two have no question in common.
    """
    term = SHAPES["hub"](1).copy(3, 4, rate=1).allow(3, 4)
    term.first[5:7] = term.last[5:7] = term.key
    term.dealt[7, :60] = term.dealt[8, 60:] = False
    term.raw = term.store(tmp_path)
    return term


def test_a_pair_gets_its_own_evidence_and_its_place_in_a_case(teacher, hub):
    middle, one, other = hub.names[:3]
    linked = compare(teacher, one, middle)
    check_case(hub.raw, page(linked))
    assert verdict(linked).startswith("Overwhelming")
    assert "their match is part of its evidence" in text(linked)

    decide(teacher, 1, "cleared", "Heard.", members=[other])
    spokes = compare(teacher, one, other)
    shared, same, wrong = hub.raw.counts(one, other)
    assert verdict(spokes).startswith("Within chance")
    assert f"the same answer to {same} of the {shared} questions" in text(spokes)
    assert f"the same wrong answer to {wrong} question" in text(spokes)
    assert "points to" not in text(spokes)
    holder = words(page(spokes).select_one("#cases p"))
    assert re.fullmatch(rf"Case 1 Open .*through {middle}\. {one}: To review · {other}: Cleared", holder)
    assert not page(spokes).select("#cases form")
    assert f"it has only {one}." in text(compare(teacher, hub.names[20], one))
    assert [line.kind for line in api.get_access_log(lms.COURSE)].count(api.AccessKind.COMPARED) == 3


def test_up_to_six_learners_are_compared_pair_by_pair(teacher, hub):
    middle, one, other, mate, its_mate, stranger = names = [*hub.names[:5], hub.names[20]]
    fields = ("first", "second", "third", "fourth", "fifth", "sixth")
    shown = teacher.post(url("compare"), dict(zip(fields, names, strict=True)), follow=True)
    assert list(letters_of(page(shown))) == names
    assert set(re.search(r"only about: ([^.]+)\.", verdict(shown))[1].split("; ")) == {
        f"{middle} and {one}",
        f"{middle} and {other}",
    }
    rows = {frozenset(row["Pair"].split(" and ")): row for row in texts(page(shown).select_one(".cx-who table"))}
    assert len(rows) == 15
    for pair, row in rows.items():
        shared, same, wrong = hub.raw.counts(*pair)
        assert (row["Same answer"], row["Same wrong answer"]) == (f"{same} of {shared}", str(wrong))
        assert ("fewer than 1 in" in row["By chance"]) == (pair in ({middle, one}, {middle, other}))
    assert rows[frozenset((mate, its_mate))]["By chance"] == "Allowed teammates"
    assert f"it has only {middle}, {one}, {other}." in text(shown)

    raise_case(teacher, shown, "One room.")
    members = api.get_evidence(lms.COURSE)[2].members
    assert [member.username for member in members] == names
    own = [text(teacher.get(url("case_copy", 2, copy_token(members[at])))) for at in (1, 5)]
    assert ["may have one source" in copy for copy in own] == [True, False]
    assert ["also match" in copy for copy in own] == [False, False]
    strangers = teacher.post(url("compare"), {"first": one, "second": other, "fifth": stranger}, follow=True)
    assert verdict(strangers).startswith("No strong match")


def test_two_of_a_ring_are_not_said_to_be_outside_its_evidence(teacher, tmp_path):
    ring(1, 8, learners=120, exams=3).store(tmp_path)
    case = api.get_evidence(lms.COURSE)[1]
    listed = [{pair.a, pair.b} for pair in case.pairs()]
    unlisted = next(pair for pair in combinations(range(8), 2) if set(pair) not in listed)
    shown = compare(teacher, *(case.members[at].username for at in unlisted))
    assert verdict(shown).startswith("Overwhelming")
    assert "lists only enough pairs to connect" in text(shown)


def test_it_says_when_nothing_can_be_told(teacher, hub):
    assert verdict(compare(teacher, *hub.names[3:5])).startswith("Allowed teammates")
    assert re.match("Cannot tell .* wrong so seldom", verdict(compare(teacher, *hub.names[5:7])))
    strangers = compare(teacher, *hub.names[7:9])
    assert re.match("Cannot tell .* too few of the same questions", verdict(strangers))
    assert "have no question in common" in text(strangers)
    assert "No case that you can review has all of these learners" in text(strangers)


def test_a_tiny_class_cannot_tell(teacher, tmp_path):
    term = Term(1, learners=5).copy(0, 1)
    term.store(tmp_path)
    assert re.match("Cannot tell Too few learners", verdict(compare(teacher, *term.names[:2])))


def test_names_are_found_and_suggested(teacher, hub):
    one, other = hub.names[:2]

    def refusal(name):
        return words(page(compare(teacher, one, name)).select_one(".cx-invalid, [role=alert]"))

    def suggested(typed):
        return teacher.post(url("suggest_learners"), {"typed": typed}).json()["names"]

    assert list(letters_of(page(compare(teacher, f" {one.upper()} ", other)))) == [one, other]
    assert refusal(one.title()) == "Enter each learner only once."
    assert refusal("nobody 😀") == "There is no such learner in this course's records."
    assert f"Did you mean {other}" in refusal(other.replace("learner", "leaner"))
    assert suggested("ER_00") == [f"learner_00{digit}" for digit in range(8)]
    assert suggested("l") == []

    api.save_settings(lms.COURSE, api.CourseSettings(analysis=Settings(excluded=(other,))))
    api.scan_course(lms.COURSE)
    assert refusal(other).startswith("The last scan has no answers of this learner")

    teacher.post(url("names"), {"hide": "1"})
    assert suggested("learner") == []
    assert "Did you mean" not in refusal("learner_0")


def test_each_tab_keeps_its_pair_in_the_order_typed(teacher, hub):
    pairs = [hub.names[7:9], hub.names[8:6:-1], hub.names[:2]]
    tabs = [address(compare(teacher, *pair)) for pair in pairs]
    assert [list(letters_of(page(teacher.get(tab)))) for tab in tabs] == pairs
    assert "learner" not in "".join(tabs)

    def first_answers(tab):
        return [words(row.td) for row in page(teacher.get(tab)).select(".cx-given tbody tr")]

    shown = list(map(first_answers, tabs))
    teacher.post(url("names"), {"hide": "1"})
    assert list(map(first_answers, tabs)) == shown
    assert shown[0] != shown[1]
    spokes = address(compare(teacher, *hub.names[1:3]))
    assert not any("learner_" in body(teacher.get(tab)) for tab in (*tabs, spokes))


def test_an_address_opens_no_other_course_or_dropped_comparison(teacher, other_staff, client, hub):
    query = address(compare(teacher, *hub.names[:2])).partition("?")[2]
    client.force_login(other_staff)
    assert "learner_" not in body(client.get(f"{url('compare', course_id=lms.OTHER_COURSE)}?{query}"))
    for number in ("", "x", "9" * 30, "-1", "123456"):
        assert "no longer kept" in text(teacher.get(url("compare"), {"result": number}))


def test_staff_open_a_case_that_says_what_the_comparison_said(teacher, hub):
    pair = hub.names[20:22]
    comparison = compare(teacher, *pair)
    assert "required" in words(page(raise_case(teacher, comparison, " ")).select_one("#cases details[open]"))
    assert len(api.get_course(lms.COURSE).cases) == 1

    opened = raise_case(teacher, comparison, "An invigilator's report.")
    case = api.get_evidence(lms.COURSE)[2]
    assert (case.kind, [member.username for member in case.members]) == (CaseKind.RAISED, pair)
    assert "An invigilator's report." in text(opened)
    copy = teacher.get(url("case_copy", 2, copy_token(case.members[0])))
    assert "found no match that is strong enough" in verdict(copy)
    assert verdict(copy).endswith(verdict(comparison).removeprefix("Within chance"))
    for shown in (opened, teacher.get(url("case_file", 2))):
        assert verdict(shown) == verdict(comparison)
        assert verdict(shown).startswith("Within chance")
        assert not re.search("points to|more than chance explains|hard to explain", text(shown))
    assert "Case 2" in words(page(compare(teacher, *pair)).select_one("#cases"))


def test_a_pair_in_a_case_of_another_kind_is_said_to_be_and_is_exported(teacher, tmp_path):
    course = simulate(learners=60, exams=4, questions=20, ease=-0.5, second_accounts=1, course_id=lms.COURSE)
    write_log(course, tmp_path / "tracking.log")
    lms.add_course_of(course.attempts)
    api.import_files([tmp_path / "tracking.log"])
    api.scan_course(lms.COURSE)
    (pair,) = course.truth
    holder = words(page(compare(teacher, *pair)).select_one("#cases"))
    assert re.search("Case 1 .* of other evidence .*, which this comparison does not look at", holder)
    (row,) = json.loads(body(teacher.get(url("download", "pairs", "json"))))
    assert ({row["first"], row["second"]}, row["evidence"], row["same"]) == (pair, ["passed-on"], None)
    members = json.loads(body(teacher.get(url("download", "cases", "json"))))
    assert {(one["learner"], one["kind"]) for one in members} == {(name, "passed-on") for name in pair}
    assert all(one["exams"] and one["once_in"] == row["once_in"] for one in members)
