"""Invitations, mail through the real edx-ace, and the learner's own page."""

import re
from datetime import timedelta
from urllib.parse import urlsplit
from uuid import uuid4

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from collusion_edx import api
from collusion_edx.views.cases.steps import STEPS
from tests import lms
from tests.storage.helpers import tables_holding

from .courses import body, bystanders, names, page, simulated, text, url
from .deciding import decide, invite, open_step, step_form
from .evidence.raw import Term


@pytest.fixture
def users(scanned):
    """The accounts of case 1's members, and of a classmate."""
    classmate = next(one for one in scanned.attempts.learners if one.username in bystanders(scanned))
    return lms.add_users([*scanned.groups[0], classmate])


def signed_in(user, **options):
    client = Client(**options)
    client.force_login(user)
    return client


def address_in(mail):
    return urlsplit(re.search(r"https?://\S+/letter/\S+", mail.body)[0]).path


@pytest.fixture
def address(teacher, users, mailoutbox):
    """That of the first member's page. The second is invited too."""
    invite(teacher, 1, names(users[:2]))
    return address_in(next(mail for mail in mailoutbox if mail.to == [users[0].email]))


def test_nothing_is_sent_until_staff_send_it(teacher, users, mailoutbox):
    for choice in ("referred", "upheld", "cleared"):
        decide(teacher, 1, choice)
    teacher.post(url("scan"))
    assert mailoutbox == []


def test_each_gets_a_neutral_letter_of_their_own_in_their_own_language(teacher, users, mailoutbox):
    lms.set_profile(users[1], language="es")
    assert "Letter sent by mail" in text(invite(teacher, 1, names(users[:2])))
    mails = {mail.to[0]: mail for mail in mailoutbox}
    english, spanish = (mails.pop(user.email) for user in users[:2])
    assert not mails
    assert english.subject == "A message from the staff of Everyday Science"
    assert "Nothing has been decided" in english.body
    assert "No se ha decidido nada" in spanish.body
    assert spanish.subject != english.subject
    assert address_in(english) != address_in(spanish)
    assert not any(user.username in english.body for user in users[1:])


def test_an_edited_letter_goes_as_written_and_a_double_click_sends_it_once(teacher, users, mailoutbox):
    address, values = step_form(teacher, "invite", 1, names(users[:1]))
    for _ in range(2):
        teacher.post(address, values | {"by_mail": "on", "letter": "Come & see me <today>.\r\n{{ 7 }}"})
    (mail,) = mailoutbox
    assert "Come & see me <today>.\n{{ 7 }}" in mail.body
    assert "Come & see me <today>." in text(signed_in(users[0]).get(address_in(mail)))


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        (
            lambda users: {"letter": f"You and {users[1].username.upper()} gave the same answers."},
            "is the name of another member",
        ),
        (lambda users: {"letter": "Ask Odile Vane about it."}, "is the name of another member"),
        (lambda users: {"due": timezone.localdate() - timedelta(days=2)}, "That day has passed"),
        (lambda users: {"seen": 99}, "The case changed"),
    ],
)
def test_a_letter_that_is_refused_is_handed_back(teacher, users, mailoutbox, change, refusal):
    lms.set_profile(users[1], name="Odile Vane")
    fields = {"letter": "My own words."} | change(users)
    response = invite(teacher, 1, names(users[:1]), **fields)
    assert refusal in text(response)
    assert page(response).textarea.text.strip() == fields["letter"]
    assert mailoutbox == []
    assert {member.standing.state for member in api.get_case(lms.COURSE, 1).case.members} == {"to_review"}


def test_staff_are_told_of_a_letter_that_did_not_go(teacher, users, mailoutbox):
    users[0].is_active = False
    users[0].save()
    assert "can only be printed" in text(open_step(teacher, "invite", 1, names(users[:1])))
    shown = text(invite(teacher, 1, names(users[:2])))
    assert all(part in shown for part in ("Not every letter", f"could not be mailed to {users[0].username}"))
    assert [mail.to for mail in mailoutbox] == [[users[1].email]]


def test_a_letter_can_be_printed_instead(teacher, users, mailoutbox):
    link = page(invite(teacher, 1, names(users[:1]), by_mail="")).find("a", string="Open the letters to print")
    printed = text(teacher.get(link["href"]))
    assert mailoutbox == []
    assert all(
        part in printed for part in ("Nothing has been decided", "/letter/", "What was noticed", users[0].username)
    )
    assert not any(user.username in printed for user in users[1:])


def test_each_printed_letter_is_wholly_in_its_learners_language(teacher, users):
    lms.set_profile(users[1], language="es")
    link = page(invite(teacher, 1, names(users[:2]), by_mail="")).find("a", string="Open the letters to print")
    letters = {one["lang"]: one.get_text() for one in page(teacher.get(link["href"])).select("div[lang]")}
    english = ("Nothing has been decided", "Please reply by", "What happens next", "What was noticed")
    assert all(part in letters["en"] for part in english)
    assert "No se ha decidido nada" in letters["es"]
    assert not any(part in letters["es"] for part in english)


@pytest.mark.parametrize(("days", "warned"), [(None, True), (3, True), (-3, False)])
def test_staff_are_warned_of_an_exam_that_is_still_open(teacher, scanned, days, warned):
    attempts = simulated()[0].attempts
    fields = {"due": (timezone.now() + timedelta(days=days)).isoformat()} if days else {}
    exams = [
        lms.Subsection(
            exam.key,
            exam.title,
            {item.key.partition("#")[0]: item.title for item in attempts.items if item.exam == number},
            fields=fields,
        )
        for number, exam in enumerate(attempts.exams)
    ]
    lms.add_course(exams=exams)
    api.scan_course(lms.COURSE)
    assert ("may still be open" in text(open_step(teacher, "invite", 1))) == warned


def test_an_exam_without_times_is_given_no_last_answer(teacher, tmp_path):
    table = Term(1).copy(0, 1).write(tmp_path)
    table.write_text("".join(f"{row.rpartition(',')[0]}\n" for row in table.read_text().splitlines()))
    api.import_files([table], course_id=lms.COURSE)
    api.scan_course(lms.COURSE)
    assert page(open_step(teacher, "invite", 1)).select_one(".cx-warning li").text == "Exam 1: no due date is known"


def test_the_learner_reads_their_copy_and_replies(teacher, users, address):
    decide(teacher, 1, "note", note="For staff only.")
    learner = signed_in(users[0])
    response = learner.get(address)
    assert all(part in text(response) for part in ("What was noticed", "What happens next", "Please reply by"))
    assert not any(word in body(response) for word in ("For staff only.", "a_teacher", *names(users[1:])))
    assert "no-store" in response["Cache-Control"]
    assert "has been received" in text(learner.post(address, {"statement": "<b>We share a tutor.</b>"}, follow=True))
    assert "<b>We share a tutor.</b>" in text(teacher.get(url("case", 1)))
    assert "Has a reply" in text(teacher.get(url("overview")))


@pytest.mark.parametrize("who", ["another member", "another learner", "staff", "other_staff", "global staff"])
def test_to_everyone_else_the_page_does_not_exist(request, users, address, who):
    others = {
        "another member": users[1],
        "another learner": users[3],
        "global staff": lms.add_user("root", is_staff=True),
    }
    client = signed_in(others.get(who) or request.getfixturevalue(who))
    assert [client.get(address).status_code, client.post(address, {"statement": "Forged."}).status_code] == [404, 404]
    assert not tables_holding("Forged.")


def test_an_anonymous_visitor_cannot_tell_a_letter_from_none(client, address):
    for path in (address, reverse("collusion_edx:letter", args=[uuid4()])):
        assert client.get(path).url == "/login?next=/dashboard"


def test_an_invited_learner_reaches_nothing_of_the_staffs(users, address):
    query = f"?members={api.get_case(lms.COURSE, 1).case.members[0].id}"
    for name in ("case", "case_file", "invite", "tell", "letters", *STEPS):
        assert signed_in(users[0]).get(url(name, 1) + query).status_code == 404


def test_a_reply_needs_the_csrf_token(users, address):
    assert signed_in(users[0], enforce_csrf_checks=True).post(address, {"statement": "x"}).status_code == 403


@pytest.mark.parametrize("choice", ["cleared", "upheld", "to_review", "dismissed"])
def test_the_page_stays_open_whatever_is_decided(teacher, users, address, choice):
    decide(teacher, 1, choice, note="A reason.")
    assert "What was noticed" in text(signed_in(users[0]).get(address))


def test_the_page_closes_where_the_operator_leaves_the_course_out(users, address, settings):
    settings.COLLUSION_EDX_ORGS = ["Oakdale"]
    assert signed_in(users[0]).get(address).status_code == 404


def test_retirement_removes_the_statement_and_the_letter(teacher, users):
    invite(teacher, 1, names(users[:1]), letter="A letter of its own.")
    (token,) = (member.token for member in api.get_case(lms.COURSE, 1).case.members if member.token)
    api.reply(token, "A statement of my own.")
    decide(teacher, 1, "referred")
    assert tables_holding("A statement of my own.") == tables_holding("A letter of its own.") == {"HistoryRecord"}
    lms.retire(users[0])
    assert not any(map(tables_holding, ("A statement of my own.", "A letter of its own.", users[0].username)))


def test_a_letter_outlasts_a_renaming(address, users):
    users[0].username = "renamed"
    users[0].save()
    assert [signed_in(user).get(address).status_code for user in users[:2]] == [200, 404]
