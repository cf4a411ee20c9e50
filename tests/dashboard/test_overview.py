import dataclasses
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from django.contrib.auth import get_user_model
from django.utils import timezone
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.analysis.detectors.patterns.evidence import QuickAndRight
from collusion_edx.analysis.findings import Reach
from collusion_edx.analysis.questions.results import WrongKey
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.errors import InputError
from collusion_edx.report.headline import checked
from collusion_edx.report.headline import headline as headline_of
from collusion_edx.storage import pages
from collusion_edx.views import base
from tests import lms

from .courses import body, bystanders, names, page, save_settings, simulated, store, text, url
from .deciding import decide


def headline(client):
    return page(client.get(url("overview"))).select_one(".cx-headline h2").text


def listed(response):
    return [link.text for link in page(response).select(".cx-cases tbody th a")]


def test_it_names_the_cases_and_nobody_else(teacher, scanned):
    response = teacher.get(url("overview"))
    rows = [{name.text for name in cell.select("bdi:first-child")} for cell in page(response).select(".cx-names")]
    assert rows == [names(group) for group in scanned.groups]
    assert headline(teacher) == "2 cases to review."
    assert not any(name in body(response) for name in bystanders(scanned))


def test_its_one_figure_is_the_pair_plot(teacher, scanned):
    (figure,) = page(teacher.get(url("overview"))).select(".cx-figure")
    assert figure.h3.text == "Every pair of learners, by answers and time"
    assert (len(figure.select(".cx-dot")), bool(figure.select("tbody tr"))) == (2, True)


def test_a_case_is_listed_by_what_is_true_of_one_named_pair(teacher, scanned):
    gist = page(teacher.get(url("overview"))).select(".cx-gist")[1].text
    attempts = scanned.attempts
    first, second = (attempts.answer[attempts.learner == attempts.learners.index(one)] for one in scanned.groups[1])
    assert all(name in gist for name in names(scanned.groups[1]))
    assert f"{(first == second).sum()} of 60 questions" in gist


def test_full_names_stand_beside_usernames_and_can_be_searched(teacher, scanned):
    member = scanned.groups[1][0]
    get_user_model().objects.filter(pk=member.key).delete()
    lms.set_profile(lms.add_user(member.username, pk=int(member.key)), name="Zoë <Quill>")
    assert f"{member.username} Zoë <Quill>" in text(teacher.get(url("overview")))
    assert listed(teacher.post(url("search"), {"learner": "zoë"}, follow=True)) == ["Case 2"]
    teacher.post(url("names"), {"hide": "1"})
    assert "Quill" not in body(teacher.get(url("overview")))


def test_it_says_what_was_checked_and_left_out(teacher, scanned):
    assert "No account, team, exam or date is left out." in text(teacher.get(url("overview")))
    exam, team = scanned.attempts.exams[2], ", ".join(names(scanned.groups[1]))
    changes = {"excluded": min(bystanders(scanned)), "teams": team, "excluded_exams": [exam.key], "since": "2026-01-02"}
    save_settings(teacher, **changes)
    shown = text(teacher.get(url("overview")))
    for sentence in (
        "Shared answers If some learners here copied every answer",
        "1 account is left out",
        "1 team is allowed to work together",
        f"1 exam is left out: {exam.title}.",
        "Answers before 2 Jan 2026, 00:00 UTC are left out.",
    ):
        assert sentence in shown


def test_a_referred_case_that_lapses_is_announced_until_it_is_opened(teacher, scanned):
    decide(teacher, 2, "referred")
    save_settings(teacher, excluded=scanned.groups[1][0].username)
    assert "Case 2 : The last scan no longer finds this case. It was referred" in text(teacher.get(url("overview")))
    teacher.get(url("case", 2))
    assert "It was referred" not in text(teacher.get(url("overview")))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda course: {"excluded": (course.groups[1][0].username,)}, api.Lapse.LEFT_OUT),
        (lambda course: {"until": 1.0}, api.Lapse.EXAMS),
        (lambda course: {"excluded_exams": tuple(exam.key for exam in course.attempts.exams)}, api.Lapse.EXAMS),
    ],
    ids=["account", "dates", "exams"],
)
def test_only_an_account_that_is_left_out_is_said_to_be(scanned, change, cause):
    api.save_settings(lms.COURSE, api.CourseSettings(analysis=Settings(**change(scanned))))
    api.scan_course(lms.COURSE)
    assert api.get_case(lms.COURSE, 2).case.lapse is cause


def test_a_course_with_a_pattern_is_never_unremarkable(teacher, scanned):
    pattern = QuickAndRight(20, (), 1.0, 0.6, None, 3.0, 30.0)
    result = replace(api.get_course(lms.COURSE).result, patterns=(pattern,))
    assert headline_of(result)[:2] == ("pattern", "No case, but 1 shared pattern.")


def test_each_page_has_its_own_title_and_one_main_heading(teacher, scanned):
    addresses = [*map(url, base.SECTIONS), url("case", 1), url("case", 2), url("method", "spectral")]
    shown_pages = [page(teacher.get(address)) for address in addresses]
    assert len({shown.title.text for shown in shown_pages}) == len(shown_pages)
    assert {(len(shown.select("h1")), len(shown.select("main"))) for shown in shown_pages} == {(1, 1)}


@pytest.mark.parametrize(("zone", "written"), [("Europe/Madrid", "01:00 CET"), ("America/Bogota", "19:00 UTC-05")])
def test_times_are_in_the_users_zone(teacher, staff, scanned, zone, written):
    save_settings(teacher, since="2026-01-02")
    lms.set_profile(staff, time_zone=zone)
    assert f"Jan 2026, {written} are left out" in text(teacher.get(url("overview")))


def test_the_date_of_removal_is_announced_well_ahead(teacher, scanned, monkeypatch):
    for days, on_overview in ((200, False), (60, True)):
        monkeypatch.setattr(pages, "removal_date", lambda course_id, days=days: timezone.now() + timedelta(days))
        assert "will be removed on" in text(teacher.get(url("settings")))
        assert ("will be removed on" in text(teacher.get(url("overview")))) is on_overview


def test_the_headline_counts_only_undecided_cases(teacher, scanned):
    decide(teacher, 1, "dismissed")
    assert headline(teacher) == "1 case to review."
    first, second = names(scanned.groups[1])
    decide(teacher, 2, "cleared", members=[first])
    assert headline(teacher) == "1 case to review."
    assert listed(teacher.get(url("overview"), {"status": "awaiting"})) == ["Case 2"]
    decide(teacher, 2, "referred", members=[second])
    assert headline(teacher) == "Every case has been reviewed."


def test_an_honest_course_is_called_unremarkable(teacher):
    course = store(groups=())
    assert headline(teacher) == "Nothing unusual."
    assert not any(name in body(teacher.get(url("overview"))) for name in bystanders(course))


def test_the_overview_is_green_only_if_the_check_is_strong_and_the_exams_have_no_warning():
    result = Scan(simulated(groups=())[0].attempts, Settings()).result(distances=False, figures=False)

    def shown(found, *advice, **counts):
        verdict = replace(result.verdict, reaches={api.CaseKind.SHARED_ANSWERS: Reach(1, found, True, ())})
        return headline_of(replace(result, verdict=verdict, review=replace(result.review, advice=advice)), **counts)

    wrong_key = WrongKey(*[None] * len(WrongKey.__struct_fields__))
    assert [shown(0.9).tone, shown(0.1).tone, shown(0.9, wrong_key).tone] == ["clear", "weak", "warning"]
    assert "it would find about 1 in 10 of them" in shown(0.1).explanation
    assert shown(0.9, wrong_key, cases=1, awaiting=0).tone == "warning"


def test_an_unremarkable_course_says_what_could_not_be_checked():
    attempts = simulated(groups=())[0].attempts
    untimed = dataclasses.replace(attempts, time=np.full_like(attempts.time, np.nan))
    result = Scan(untimed, Settings()).result(distances=False, figures=False)
    assert headline_of(result).explanation.endswith("This course could not be checked for: Answers passed on.")
    assert checked(result)[1] == (
        "Answers passed on",
        False,
        "This could not be checked, because the answers have no exact times.",
    )


def test_a_course_with_too_few_questions_says_what_would_help(teacher):
    store(groups=(), exams=1, questions=5)
    assert headline(teacher) == "Cannot tell yet."
    assert "More graded questions would help" in text(teacher.get(url("overview")))


@pytest.mark.parametrize("scan_first", [False, True])
def test_every_page_works_for_an_empty_course(teacher, scan_first):
    if scan_first:
        teacher.post(url("scan"))
    assert headline(teacher) == "Cannot tell yet."
    assert {teacher.get(url(section)).status_code for section in base.SECTIONS} == {200}


def test_scan_now_shows_progress_and_then_the_cases(client, staff):
    api.import_records(simulated()[1])
    client.force_login(staff)
    queued = page(client.post(url("scan"), follow=True)).select_one("[data-cx-poll]")
    assert "Waiting to start" in queued.text
    assert client.get(queued["data-cx-poll"]).json()["active"]
    api.run_changed()
    assert not client.get(queued["data-cx-poll"]).json()["active"]
    assert headline(client) == "2 cases to review."


@pytest.mark.parametrize(
    ("error", "told"), [(InputError("Too many learners."), "Too many learners."), (KeyError("secret"), "worker's log")]
)
def test_a_failed_scan_shows_beside_the_last_good_one(teacher, scanned, monkeypatch, error, told):
    def fail(*arguments, **options):
        raise error

    late = replace(simulated()[1][0], learner="9999", username="latecomer")
    api.import_records([late])
    with monkeypatch.context() as patched:
        patched.setattr(Scan, "result", fail)
        response = teacher.post(url("scan"), follow=True)
    alert = page(response).select_one("[role=alert]").text
    assert "The last scan failed" in alert
    assert told in alert
    assert "secret" not in body(response)
    assert listed(response) == ["Case 1", "Case 2"]
    assert not page(teacher.post(url("scan"), follow=True)).select("[role=alert]")


def test_the_backfill_button_imports_the_history_and_scans(teacher):
    state = {
        "attempts": 1,
        "done": True,
        "last_submission_time": "2026-03-02T10:00:00Z",
        "student_answers": {"q1_2_1": "choice_1"},
        "correct_map": {"q1_2_1": {"correctness": "correct"}},
    }
    at = datetime(2026, 3, 2, 10, tzinfo=UTC)
    for name in ("ana", "ben", "cy"):
        lms.save_state(lms.add_user(name), lms.COURSE, lms.usage_key("problem", "q1"), state, at)
    button = page(teacher.get(url("overview"))).find("button", string="Import from the course's history")
    shown = text(teacher.post(button.find_parent("form")["action"], follow=True))
    assert "Last imported on" in shown
    assert "Learners 3 Exams 1 Questions 1" in shown


def test_cases_are_marked_new_until_opened(teacher, scanned):
    teacher.get(url("case", 1))
    assert listed(teacher.get(url("overview"), {"status": "changed"})) == ["Case 2"]


def test_filters(teacher, scanned):
    decide(teacher, 1, "allowed")
    assert listed(teacher.post(url("search"), {"status": "allowed"}, follow=True)) == ["Case 1"]
    for strength in ("strong", "very strong", "overwhelming"):
        expected = [f"Case {view.number}" for view in api.get_course(lms.COURSE).cases if view.strength == strength]
        assert listed(teacher.post(url("search"), {"strength": strength}, follow=True)) == expected
    assert listed(teacher.get(url("overview"), {"status": "nonsense", "page": "x"})) == ["Case 1", "Case 2"]


def test_a_search_keeps_the_name_out_of_the_address(teacher, scanned):
    name = scanned.groups[1][0].username
    response = teacher.post(url("search"), {"learner": f" {name.upper()} "}, follow=True)
    assert listed(response) == ["Case 2"]
    assert name not in response.redirect_chain[0][0].lower()
    assert listed(teacher.get(url("overview"))) == ["Case 1", "Case 2"]


def test_paging_keeps_the_filter(teacher, scanned, monkeypatch):
    monkeypatch.setattr(base, "PAGE_SIZE", 1)
    first = teacher.get(url("overview"), {"status": "open"})
    following = page(first).find("a", string="Next")["href"]
    assert "status=open" in following
    assert listed(first) + listed(teacher.get(url("overview") + following)) == ["Case 1", "Case 2"]


def test_hiding_names_hides_them_on_every_page(teacher, scanned):
    first, second = (member.username for member in scanned.groups[1])
    decide(teacher, 1, "note", note=f"Spoke to {first}")
    analysis = replace(api.get_settings(lms.COURSE).analysis, excluded=(min(bystanders(scanned)), "mistyped_name"))
    api.save_settings(lms.COURSE, api.CourseSettings(analysis=analysis))
    api.scan_course(lms.COURSE)
    teacher.post(url("search"), {"learner": first})
    compared = teacher.post(url("compare"), {"first": first, "second": second})
    addresses = [
        url("overview") + "?search=1",
        url("case", 1),
        compared.url,
        url("methods"),
        url("method", "spectral"),
        url("settings"),
    ]

    def naming():
        everyone = {*names(scanned.attempts.learners), "mistyped_name"}
        pages = {address: body(teacher.get(address)) for address in addresses}
        return [address for address, html in pages.items() if any(name in html for name in everyone)]

    assert naming() == addresses
    assert teacher.post(url("names"), {"hide": "1", "next": url("case", 1)}).url == url("case", 1)
    assert naming() == []
    assert teacher.get(url("case_file", 1))["Content-Disposition"].startswith("attachment")
    assert teacher.post(url("names"), {"hide": "", "next": "//example.org/"}).url == url("overview")
    assert naming() == addresses
