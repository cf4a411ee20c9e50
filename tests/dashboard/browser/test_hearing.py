"""From a case to the end of an appeal, as staff and a learner go through it."""

import pytest
from django.conf import settings
from django.test import Client
from django.utils import translation
from playwright.sync_api import expect

from tests import lms
from tests.dashboard.courses import store, url
from tests.dashboard.test_hearing import address_in

from .checks import assert_accessible, follow, take_step

PHONE = {"width": 360, "height": 740}


@pytest.fixture
def site(live_server, staff, settings):
    """Case 1's members, and the session cookie of each user by name."""
    settings.LANGUAGES = [("en", "English"), ("es", "Español")]
    settings.COLLUSION_EDX_CONTACT = "Student advice, advice@example.org"
    settings.COLLUSION_EDX_POLICY_URL = "https://example.org/rules"
    members = sorted(lms.add_users(store().groups[0]), key=lambda user: user.username)
    lms.set_profile(members[1], language="es")
    sessions = {}
    for user in (staff, lms.add_role(lms.add_user("a_colleague"), lms.COURSE), *members):
        client = Client()
        client.force_login(user)
        sessions[user.username] = client.cookies[settings.SESSION_COOKIE_NAME].value
    return [member.username for member in members], sessions


@pytest.fixture
def visit(live_server, site, page):
    def visit(username, path, language="en"):
        cookies = {settings.SESSION_COOKIE_NAME: site[1][username], settings.LANGUAGE_COOKIE_NAME: language}
        page.context.add_cookies(
            [{"name": name, "value": value, "url": live_server.url} for name, value in cookies.items()]
        )
        page.goto(live_server.url + path)

    return visit


@pytest.mark.parametrize("language", ["en", "es"])
def test_a_learner_on_a_phone_replies_reads_the_outcome_and_appeals(site, mailoutbox, visit, page, language):
    members = site[0]
    learner = members[language == "es"]

    def _(english):
        with translation.override(language):
            words = translation.gettext(english)
        assert (words == english) == (language == "en")
        return words

    def reads(heading):
        visit(learner, address_in(mailoutbox[0]), language)
        expect(page.get_by_role("heading", name=_(heading))).to_be_in_viewport()
        assert not any(other in page.content() for other in members if other != learner)
        assert_accessible(page)

    def writes(field, words, button, answer):
        page.get_by_label(_(field)).fill(words)
        follow(page, _(button), "button")
        expect(page.get_by_text(_(answer))).to_be_in_viewport()

    page.set_viewport_size(PHONE)
    visit("a_teacher", url("case", 1))
    take_step(page, "Invite to reply", learner)
    follow(page, "Send by mail", "button")
    reads("Nothing has been decided.")
    expect(page.get_by_role("link", name="advice@example.org")).to_be_visible()
    writes("Your statement", "I lent my notes.", "Send my statement", "Your statement has been received.")

    visit("a_teacher", url("case", 1))
    take_step(page, "Decide", learner)
    page.get_by_role("radio", name="Upheld").check()
    page.get_by_label("Sanction").fill("No credit for the exam")
    follow(page, "Save the outcome", "button")
    take_step(page, "Send the outcome letter", learner)
    page.get_by_label("Reasons, for the learner").fill("Notes do not explain the timing.")
    follow(page, "Send by mail", "button")
    assert _("It was decided that you broke the rules.") in mailoutbox[1].body
    reads("It was decided that you broke the rules.")
    for words in ("No credit for the exam", "Notes do not explain the timing.", "I lent my notes."):
        expect(page.get_by_text(words)).to_be_visible()
    writes("Why the outcome is wrong", "We sat in one library.", "Send my appeal", "Your appeal has been received.")

    visit("a_colleague", url("case", 1))
    take_step(page, "Decide the appeal", learner)
    page.get_by_role("radio", name="Overturn").check()
    assert_accessible(page)
    follow(page, "Save the outcome", "button")
    take_step(page, "Send the outcome letter", learner)
    follow(page, "Send by mail", "button")
    reads("Your appeal succeeded.")
    assert {address_in(mail) for mail in mailoutbox} == {address_in(mailoutbox[0])}


def test_a_case_of_three_is_heard_decided_and_referred(site, mailoutbox, visit, page):
    a, b, c = site[0]

    def decide(step, member, outcome, **texts):
        take_step(page, step, member)
        page.get_by_role("radio", name=outcome).check()
        for label, text in texts.items():
            page.get_by_role("textbox", name=label).fill(text)
        follow(page, "Save the outcome", "button")

    def states():
        return sorted(page.locator(".cx-members .cx-chip").all_inner_texts())

    visit("a_teacher", url("case", 1))
    take_step(page, "Invite to reply", "All 3 marked “To review”")
    expect(page.get_by_text("exams that may still be open")).to_be_visible()
    assert_accessible(page)
    with page.expect_navigation():
        page.get_by_label("Reply by").press("Enter")
    assert mailoutbox == []
    follow(page, "Send by mail", "button")
    assert (len(mailoutbox), states()) == (3, ["Invited"] * 3)

    take_step(page, "Enter a statement", a)
    page.get_by_label("Their own words").fill("I lent my notes, and nothing more.")
    follow(page, "Save the statement", "button")
    decide("Decide", a, "Cleared")
    decide("Decide", b, "Warned", Sanction="A written warning")
    take_step(page, "Refer to a committee", c)
    page.get_by_label("Why go on without a statement?").fill("No reply by the due date.")
    follow(page, "Refer", "button")
    page.get_by_role("textbox", name="Note").fill("Correction: the second exam was a resit.")
    follow(page, "Add the note", "button")
    decide("Record the committee's outcome", c, "Upheld", Sanction="No credit for the exam", Why="Did not attend.")
    assert states() == ["Cleared", "Upheld", "Warned"]
    assert_accessible(page)

    follow(page, "Open it to print")
    assert states() == ["Cleared", "Upheld", "Warned"]
    for later in ("Correction: the second exam was a resit.", f"Upheld: {c}", "No credit for the exam"):
        expect(page.locator("#addendum")).to_contain_text(later)
    expect(page.locator("#addendum")).not_to_contain_text("I lent my notes")
    expect(page.get_by_text("I lent my notes")).to_be_visible()
    assert_accessible(page)
