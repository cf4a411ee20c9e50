"""The outcome letter, an appeal, and the steps that a case offers."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from collusion_edx import api
from collusion_edx.errors import InputError
from collusion_edx.report.review_words import due_day
from collusion_edx.storage.site.digest import send_digests
from tests import lms
from tests.storage.helpers import tables_holding

from .courses import body, form_values, names, page, text, url
from .deciding import decide, invite, open_step, step_form, take, tell
from .test_hearing import address, address_in, signed_in, users  # noqa: F401

pytestmark = pytest.mark.usefixtures("address")


@pytest.fixture
def own(users, address):  # noqa: F811
    """The first member, who is invited."""

    class Own:
        user, client, name = users[0], signed_in(users[0]), names(users[:1])

        def reads(self):
            return text(self.client.get(address))

        def sends(self, **fields):
            return text(self.client.post(address, fields, follow=True))

        def standing(self):
            view = api.get_case(lms.COURSE, 1).case
            return next(one.standing for one in view.members if one.learner.username in self.name)

    return Own()


@pytest.fixture
def upheld(teacher, own):
    decide(teacher, 1, "upheld", note="For staff only.", members=own.name, sanction="Zero on exam 2")
    tell(teacher, 1, own.name)
    return own


@pytest.fixture
def colleague(course):
    return signed_in(lms.add_role(lms.add_user("a_colleague"), lms.COURSE))


def test_the_page_says_where_the_review_stands_and_no_outcome_before_its_letter(teacher, own, mailoutbox):
    assert all(part in own.reads() for part in ("Nothing has been decided", "Software", "Only people decide"))
    assert "have your statement" in own.sends(statement="We share a tutor.")
    decide(teacher, 1, "referred", members=own.name)
    assert "gone to a committee" in own.reads()
    decide(teacher, 1, "upheld", note="For staff only.", members=own.name, sanction="Zero on exam 2")
    assert "A decision has been made" in own.reads()
    assert not any(part in own.reads() for part in ("Zero on", "It was decided that", "Send my appeal"))
    invitation, sent = mailoutbox[0], len(mailoutbox)

    tell(teacher, 1, own.name, reasons="The tutor did not teach you both.")
    (mail,) = mailoutbox[sent:]
    until = due_day(timezone.localdate() + timedelta(days=14))
    told = (
        "It was decided that you broke the rules.",
        "The tutor did not teach",
        "Zero on exam 2",
        f"appeal until {until}",
    )
    assert all(part in mail.body and part in own.reads() for part in told)
    assert address_in(mail) in {address_in(one) for one in mailoutbox[:sent] if one.to == mail.to}
    assert all(part in own.reads() for part in ("We share a tutor.", invitation.body.strip().split("\n")[2]))
    assert not any(part in own.reads() for part in ("For staff only.", "a_teacher"))


def test_a_learner_who_is_cleared_is_told_so_and_has_nothing_to_appeal(teacher, own):
    decide(teacher, 1, "cleared", members=own.name)
    tell(teacher, 1, own.name, reasons="")
    assert "You are cleared." in own.reads()
    assert "appeal" not in own.reads()


def test_an_outcome_that_is_changed_shows_only_with_its_own_letter(teacher, upheld):
    decide(teacher, 1, "warned", members=upheld.name, sanction="A resit")
    assert "A decision has been made" in upheld.reads()
    assert "A resit" not in upheld.reads()
    assert "not possible here now" in upheld.sends(appeal="Against the first letter.")
    assert (upheld.standing().appeal, tables_holding("Against the first letter.")) == (None, {"HistoryRecord"})


def test_an_adverse_letter_needs_reasons_and_an_outcome(teacher, own, mailoutbox):
    sent = len(mailoutbox)
    assert "no outcome yet" in text(tell(teacher, 1, own.name))
    decide(teacher, 1, "warned", members=own.name)
    assert page(tell(teacher, 1, own.name, reasons="")).select_one("[name=reasons][aria-invalid]")
    assert "different outcomes" in text(tell(teacher, 1, None))
    assert (len(mailoutbox), own.standing().told) == (sent, False)


def test_an_appeal_waits_everywhere_and_holds_the_course(teacher, staff, upheld, mailoutbox, wait):
    decide(teacher, 1, "cleared", members=names(api.get_case(lms.COURSE, 1).case.learners) - upheld.name)
    api.set_digest(staff.pk, True)
    for _ in range(2):
        assert "Your appeal has been received" in upheld.sends(appeal="I was abroad.", once="a token")
    assert "Send my appeal" not in upheld.reads()
    assert "Appeal waiting" in text(teacher.get(url("overview")))
    assert "1 appeal" in text(teacher.get(reverse("collusion_edx:site")))
    send_digests()
    assert "- 1 new appeal\n" in mailoutbox[-1].body
    assert "Decide the appeal first" in text(decide(teacher, 1, "to_review", members=upheld.name))
    wait(days=9000)
    assert api.sweep() == []


def test_the_course_is_held_while_an_appeal_can_be_made(teacher, upheld, wait):
    decide(teacher, 1, "cleared", members=names(api.get_case(lms.COURSE, 1).case.learners) - upheld.name)
    lms.delete_course(lms.COURSE)
    assert api.sweep() == []
    with pytest.raises(InputError, match="an appeal is open"):
        api.purge_course(lms.COURSE)
    wait(days=15)
    assert api.sweep() == []  # A deleted course waits longer, for its letters.
    api.purge_course(lms.COURSE)
    assert api.course_ids() == []


@pytest.mark.parametrize(
    ("result", "state", "told"),
    [("upheld", "upheld", "did not succeed"), ("overturned", "cleared", "Your appeal succeeded")],
)
def test_a_colleague_decides_the_appeal_once(colleague, upheld, result, state, told):
    upheld.sends(appeal="I was abroad.")
    assert "I was abroad." in text(open_step(colleague, "appeal-outcome", 1, upheld.name))
    take(colleague, "appeal-outcome", 1, upheld.name, result=result)
    assert (upheld.standing().state, upheld.standing().appeal, told in upheld.reads()) == (state, result, False)
    tell(colleague, 1, upheld.name)
    assert told in upheld.reads()
    assert "not possible here now" in upheld.sends(appeal="Once more.")
    assert f"Outcome {result} on appeal" in text(colleague.get(url("case_file", 1)))
    assert f",yes,{result}" in body(colleague.get(reverse("collusion_edx:site_export")))


def test_whoever_decided_needs_a_reason_to_decide_the_appeal(teacher, upheld):
    upheld.sends(appeal="I was abroad.")
    take(teacher, "appeal-outcome", 1, upheld.name, result="upheld")
    assert upheld.standing().appeal == "waiting"
    take(teacher, "appeal-outcome", 1, upheld.name, result="upheld", same_decider="I am the only member of staff.")
    assert upheld.standing().appeal == "upheld"
    assert "I am the only member of staff." in text(teacher.get(url("case_file", 1)))


def test_a_late_appeal_is_kept_and_staff_can_accept_it(teacher, upheld, wait):
    wait(days=13)
    for client in (teacher, upheld.client):  # A session lasts two weeks.
        session = client.session
        session.set_expiry(10**8)
        session.save()
    wait(days=2)
    assert "The time to appeal ended" in upheld.reads()
    assert "Late, but true." in upheld.sends(appeal="Late, but true.")
    assert upheld.standing().appeal is None
    take(teacher, "appeal", 1, upheld.name, words="Accepted on paper.")
    assert "Your appeal is waiting" in upheld.reads()


@pytest.mark.parametrize("who", ["another member", "staff"])
def test_nobody_else_can_appeal(users, staff, address, upheld, who):  # noqa: F811
    client = signed_in(staff if who == "staff" else users[1])
    assert client.post(address, {"appeal": "Forged."}).status_code == 404
    assert not tables_holding("Forged.")


@pytest.mark.parametrize("choice", ["referred", "upheld"])
def test_referring_or_upholding_someone_who_was_never_heard_needs_a_reason(teacher, own, choice):
    refused = decide(teacher, 1, choice, note="My note.", members=own.name, unheard="")
    assert all(part in text(refused) for part in ("has made no statement. Hear them first", "My note."))
    assert own.standing().phase == "invited"
    decide(teacher, 1, choice, members=own.name, unheard="Three letters went unanswered.")
    assert "Three letters went unanswered." in text(teacher.get(url("case_file", 1)))
    own.sends(statement="Here I am.")
    assert not page(open_step(teacher, "refer", 1, own.name)).select("[name=unheard]")


def test_each_member_is_offered_the_steps_that_fit(teacher, own):
    def offered():
        rows = page(teacher.get(url("case", 1))).select("#decision .cx-members > li")
        (row,) = (row for row in rows if row.strong.text in own.name)
        assert all(teacher.get(link["href"]).status_code == 200 for link in row.select(".cx-next a"))
        return [link.text for link in row.select(".cx-button")]

    assert offered() == ["Enter a statement", "Decide"]
    for act, expected in (
        (lambda: decide(teacher, 1, "to_review", members=own.name), ["Invite again", "Clear"]),
        (lambda: decide(teacher, 1, "statement", "In person.", own.name), ["Decide", "Refer to a committee"]),
        (lambda: decide(teacher, 1, "referred", members=own.name), ["Record the committee's outcome"]),
        (lambda: decide(teacher, 1, "warned", members=own.name), ["Send the outcome letter"]),
        (lambda: tell(teacher, 1, own.name), []),
        (lambda: own.sends(appeal="No."), ["Decide the appeal"]),
    ):
        act()
        assert offered() == expected


def test_a_site_has_its_own_contact_policy_and_time_to_appeal(teacher, own, settings, mailoutbox):
    settings.CONTACT_EMAIL = "help@example.org"
    assert "help@example.org" in own.reads()
    settings.COLLUSION_EDX_CONTACT, settings.COLLUSION_EDX_APPEAL_DAYS = "The <b>dean</b>, dean@example.org", 30
    assert "The <b>dean</b>" in own.reads()
    configured = {"COLLUSION_EDX_POLICY_URL": "https://example.org/rules", "COLLUSION_EDX_APPEAL_DAYS": 5}
    settings.SITES = {
        "one.example.org": {"course_org_filter": ["Fernhill"], "COLLUSION_EDX_CONTACT": ["no text"], **configured},
        "two.example.org": {"course_org_filter": ["Oakdale"], "COLLUSION_EDX_CONTACT": "Another site's"},
    }
    decide(teacher, 1, "warned", members=own.name)
    tell(teacher, 1, own.name)
    until = due_day(timezone.localdate() + timedelta(days=5))
    assert all(part in mailoutbox[-1].body for part in ("dean@example.org", "https://example.org/rules", until))
    assert "Read the rules, and your rights" in own.reads()


def test_a_member_called_may_blocks_only_her_name(teacher, users, own, mailoutbox):  # noqa: F811
    lms.set_profile(users[1], name="May")
    sent = len(mailoutbox)
    invite(teacher, 1, own.name, letter="You may bring a friend.")
    assert "“May” is the name of another member" in text(invite(teacher, 1, own.name, letter="Come on 3 May."))
    assert len(mailoutbox) == sent + 1
    invite(teacher, 1, own.name, letter="Come on 3 May.", no_name="on")
    assert "Come on 3 May." in mailoutbox[-1].body
    decide(teacher, 1, "warned", members=own.name, sanction=f"As for {users[2].username}")
    assert f"“{users[2].username}” is the name" in text(tell(teacher, 1, own.name))


def test_a_statement_does_not_start_the_wait_anew(teacher, own, wait):
    found_at = api.get_case(lms.COURSE, 1).case.found_at
    decide(teacher, 2, "dismissed")
    decide(teacher, 1, "cleared", members=names(api.get_case(lms.COURSE, 1).case.learners) - own.name)
    assert api.get_site([lms.COURSE]).courses[0].waiting_since is None
    wait(days=3)
    for words in ("One.", "Two."):
        own.sends(statement=words)
        assert api.get_site([lms.COURSE]).courses[0].waiting_since == found_at


def test_a_letter_that_was_opened_before_the_outcome_changed_never_gives_the_old_one(teacher, own, mailoutbox):
    decide(teacher, 1, "upheld", members=own.name)
    action, stale = step_form(teacher, "tell", 1, own.name)
    decide(teacher, 1, "cleared", members=own.name)
    refused = page(teacher.post(action, stale | {"by_mail": "on"})).select_one("#step")
    assert all(part in refused.text for part in ("The case changed", "You are cleared."))
    teacher.post(action, stale | {"by_mail": "on", "seen": form_values(refused)["seen"]})
    assert "You are cleared." in mailoutbox[-1].body
    assert "broke the rules" not in mailoutbox[-1].body
