"""A case's page, whatever its kind."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection
from django.test import Client
from django.urls import reverse
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.analysis.detectors.raised import Occasion
from collusion_edx.demo.simulator import Plant
from collusion_edx.views.cases.documents import copy_token
from collusion_edx.views.cases.steps import STEPS
from tests import lms
from tests.storage.helpers import ADA

from .courses import body, names, page, store, store_before_the_last_exam, text, url
from .deciding import decide, step_form


def states(response):
    return {
        row.strong.text: row.select_one(".cx-chip").text for row in page(response).select("#decision .cx-members > li")
    }


def test_it_is_neutral_and_names_only_its_members(teacher, scanned):
    response = teacher.get(url("case", 2))
    assert {name for name in names(scanned.attempts.learners) if name in body(response)} == names(scanned.groups[1])
    assert "What speaks for innocence" in text(response)
    assert "cheat" not in body(response).lower()


def test_a_decision_and_a_visit_are_recorded(teacher, scanned):
    response = decide(teacher, 1, "dismissed", note="They are twins.")
    assert "It is saved." in text(response)
    latest = page(response).select_one("#history .cx-history li").text
    assert all(part in latest for part in ("Decision: Dismissed", "a_teacher", "They are twins."))
    assert "a_teacher Opened case 1" in text(response)
    assert set(states(response).values()) == {"Cleared"}


def test_members_get_their_own_outcomes_and_the_case_is_decided_only_with_the_last(teacher, scanned):
    a, b, c = sorted(names(scanned.groups[0]))
    response = decide(teacher, 1, "warned", members=[a, b], sanction="Resit the exam")
    assert states(response) == {a: "Warned", b: "Warned", c: "To review"}
    assert "Decided" not in text(response)
    assert len([step for step in page(response).select(".cx-history li") if "Resit the exam" in step.text]) == 1
    assert "Decided" in text(decide(teacher, 1, "cleared", members=[c]))


def test_two_people_deciding_at_once_lose_nothing(teacher, client, scanned):
    client.force_login(lms.add_role(lms.add_user("a_colleague"), lms.COURSE))
    address, stale = step_form(client, "dismiss", 1)
    decide(teacher, 1, "referred", note="To the committee.")
    late = text(client.post(address, stale | {"note": "Seems fine."}, follow=True))
    assert all(part in late for part in ("changed while you had it open", "To the committee.", "Seems fine."))
    assert api.get_case(lms.COURSE, 1).case.status == api.Status.REFERRED


def test_a_double_click_saves_once(teacher, scanned):
    address, form = step_form(teacher, "allow", 1)
    for _ in range(2):
        assert "It is saved." in text(teacher.post(address, form | {"note": "Lab."}, follow=True))
    assert [line.note for line in api.get_case(lms.COURSE, 1).history].count("Lab.") == 1


def test_a_note_that_is_too_long_is_handed_back_whole(teacher, scanned):
    shown = page(decide(teacher, 1, "dismissed", note="x" * 20_001))
    assert shown.textarea.text.strip() == "x" * 20_001
    assert not shown.textarea.has_attr("maxlength")
    assert "at most 20000" in shown.select_one(".cx-invalid").text
    assert api.get_case(lms.COURSE, 1).case.status == api.Status.OPEN


def test_a_dismissed_case_comes_back_on_new_evidence_and_says_so(teacher):
    records = store_before_the_last_exam()
    decide(teacher, 1, "dismissed")
    assert "Back with new evidence" not in text(teacher.post(url("scan"), follow=True))
    api.import_records(records)
    assert "Back with new evidence" in text(teacher.post(url("scan"), follow=True))
    assert "It is back because there is new evidence" in text(teacher.get(url("case", 1)))


def leave_out(teacher, learner):
    analysis = replace(api.get_settings(lms.COURSE).analysis, excluded=(learner.username,))
    api.save_settings(lms.COURSE, api.CourseSettings(analysis=analysis))
    return teacher.post(url("scan"), follow=True)


def test_a_lapsed_case_that_nobody_acted_on_keeps_its_notes_says_why_and_names_nobody(teacher, scanned):
    decide(teacher, 2, "note", note="Asked about it.")
    leave_out(teacher, scanned.groups[1][0])
    response = teacher.get(url("case", 2))
    assert all(part in text(response) for part in ("Asked about it.", "no longer counts as a learner"))
    assert not page(response).select(".cx-members, .cx-people")


def test_a_referred_case_that_lapses_shows_its_frozen_evidence_and_can_still_clear_its_members(teacher, scanned):
    decide(teacher, 2, "referred", note="A reason.")
    leave_out(teacher, scanned.groups[1][0])
    shown = text(teacher.get(url("case", 2)))
    assert all(part in shown for part in ("tell the committee", "as it was frozen", "What speaks for innocence"))
    assert set(states(decide(teacher, 2, "cleared")).values()) == {"Cleared"}
    teacher.post(url("names"), {"hide": "1"})
    assert not any(name in body(teacher.get(url("case", 2))) for name in names(scanned.groups[1]))


def test_a_member_who_becomes_staff_can_neither_read_nor_decide_their_case(teacher, client, scanned):
    own, other = scanned.groups[1]
    decide(teacher, 2, "statement", note="It was their idea.", members=[other.username])
    decide(teacher, 2, "warned", sanction="A resit", members=[other.username])
    view = api.get_case(lms.COURSE, 2).case
    body(teacher.get(url("case_copy", 2, copy_token(other))))  # The access log now names them.
    client.force_login(lms.add_role(lms.add_users([own])[0], lms.COURSE))
    for _ in range(2):
        members = {"members": [member.id for member in view.members]}
        pages = [url(name, 2) for name in ("case", "case_file", "invite", "tell", "letters", *STEPS)]
        pages += [url(name, 2, copy_token(other)) for name in ("case_copy", "interview")]
        assert {client.get(address, members).status_code for address in pages} == {403}
        lists = [url("overview"), url("settings"), url("method", "calibrated"), url("download", "cases", "csv")]
        for address in (*lists, reverse("collusion_edx:site_export")):
            assert other.username not in body(client.get(address))
        api.scan_course(lms.COURSE)
    actor = api.Actor(own.key, own.username)
    with pytest.raises(api.OwnCase):
        api.decide(lms.COURSE, 2, api.Status.DISMISSED, by=actor, seen=api.get_case(lms.COURSE, 2).case.revision)
    assert client.get(url("case", 1)).status_code == 200


def test_no_page_tells_a_member_of_their_own_case_or_denies_it(teacher, client, course):
    own = store(groups=(Plant(2, share=1),)).groups[0][0]
    client.force_login(lms.add_role(lms.add_users([own])[0], lms.COURSE))
    for name in ("overview", "questions"):
        assert "Case 1" in text(teacher.get(url(name)))
        assert "Case 1" not in text(client.get(url(name)))
    assert "found no case for you to review" in text(client.get(url("overview")))
    for reader in (teacher, client):
        assert "leaves out any case that is about you" in text(reader.get(url("overview")))


def test_an_officer_can_finish_a_review_in_a_course_that_the_lms_has_deleted(teacher, client, scanned):
    decide(teacher, 2, "statement", note="Still to be read.", members=[scanned.groups[1][0].username])
    lms.delete_course(lms.COURSE)
    assert api.sweep() == []
    officer = lms.add_user("an_officer")
    lms.make_officer(officer)
    client.force_login(officer)
    assert page(client.get(reverse("collusion_edx:site"))).select_one(f'a[href^="{url("overview")}"]')
    assert "Still to be read." in text(client.get(url("case", 2)))
    decide(client, 2, "cleared")
    assert api.sweep() == [lms.COURSE]


def test_hidden_names_hide_full_names_statements_and_sanctions(teacher, scanned):
    member = scanned.groups[1][0]
    lms.set_profile(lms.add_users([member])[0], name="Wilhelmina Quill")
    decide(teacher, 2, "statement", note=f"I am {member.username}.", members=[member.username])
    shown = body(decide(teacher, 2, "upheld", sanction="Zero for Quill", members=[member.username]))
    assert "Wilhelmina Quill" in shown
    teacher.post(url("names"), {"hide": "1"})
    hidden = body(teacher.get(url("case", 2)))
    assert not any(word in hidden for word in ("Quill", *names(scanned.groups[1])))


def test_a_raised_case_says_that_no_scan_opened_it(teacher, scanned):
    number = api.raise_case(
        lms.COURSE, scanned.attempts.learners[:2], Occasion.PATTERN, by=ADA, note="A proctor's tip."
    )
    for address in (url("case", number), url("case_file", number)):
        shown = text(teacher.get(address))
        assert all(part in shown for part in ("not by a scan", "A proctor's tip."))
        assert not any(word in shown for word in ("Strong", "fewer than 1 in"))


def test_a_retired_member_is_gone_from_every_page(teacher, scanned):
    decide(teacher, 1, "referred")
    gone = scanned.groups[0][0]
    api.retire(int(gone.key), gone.username)
    for address in (
        url("overview"),
        url("case", 1),
        url("case_file", 1),
        url("methods"),
        url("download", "pairs", "csv"),
    ):
        assert gone.username not in body(teacher.get(address))
    assert "Retired account" in text(teacher.get(url("case_file", 1)))


@pytest.mark.mysql
def test_saves_on_two_cases_at_once_do_not_deadlock(transactional_db, staff, scanned, monkeypatch):
    together, open_case = Barrier(2), api.open_case

    def open_in_step(*arguments, **options):
        detail = open_case(*arguments, **options)
        together.wait(30)
        return detail

    def save(number):
        client = Client()
        client.force_login(staff)
        try:
            return client.post(url("case", number), {"note": "Kept.", "seen": 0}).status_code
        finally:
            connection.close()

    monkeypatch.setattr(api, "open_case", open_in_step)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(save, (1, 2))) == [302, 302]
    assert [api.get_case(lms.COURSE, number).history[-1].note for number in (1, 2)] == ["Kept."] * 2
