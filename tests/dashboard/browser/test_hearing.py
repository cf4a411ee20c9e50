"""From a case to its outcomes, as staff and a learner go through it."""

import re
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.test import Client
from playwright.sync_api import expect

from tests import lms
from tests.dashboard.courses import store, url

from .checks import assert_accessible, follow


@pytest.fixture
def site(live_server, staff):
    """Case 1's members, and the session cookie of each user by name."""
    members = sorted(lms.add_users(store().groups[0]), key=lambda user: user.username)
    sessions = {}
    for user in (staff, *members):
        client = Client()
        client.force_login(user)
        sessions[user.username] = client.cookies[settings.SESSION_COOKIE_NAME].value
    return [member.username for member in members], sessions


def test_a_case_of_three_is_heard_decided_and_referred(live_server, site, mailoutbox, page):
    (a, b, c), sessions = site

    def visit(username, path):
        cookie = {"name": settings.SESSION_COOKIE_NAME, "value": sessions[username], "url": live_server.url}
        page.context.add_cookies([cookie])
        page.goto(live_server.url + path)

    def choose(choice, *members, **texts):
        for member in members:
            page.get_by_role("checkbox", name=member).check()
        page.get_by_role("radio", name=re.compile(f"^{choice}")).check()
        for label, text in texts.items():
            page.get_by_role("textbox", name=label).fill(text)
        follow(page, "Save", "button")

    def states():
        return page.locator(".cx-members .cx-chip").all_inner_texts()

    visit("a_teacher", url("case", 1))
    choose("Invite to reply", a, b, c)
    expect(page.get_by_text("exams that may still be open")).to_be_visible()
    assert_accessible(page)
    with page.expect_navigation():
        page.get_by_label("Reply by").press("Enter")
    assert mailoutbox == []
    follow(page, "Send by mail", "button")
    assert (len(mailoutbox), states()) == (3, ["Invited"] * 3)

    mail = next(mail for mail in mailoutbox if mail.to[0].startswith(a))
    visit(a, urlsplit(re.search(r"http\S+/letter/\S+", mail.body)[0]).path)
    assert not any(other in page.content() for other in (b, c))
    page.get_by_label("Your statement").fill("I lent my notes, and nothing more.")
    follow(page, "Send my statement", "button")
    expect(page.get_by_text("Your statement has been received.")).to_be_in_viewport()
    assert_accessible(page)

    visit("a_teacher", url("case", 1))
    expect(page.get_by_text("I lent my notes").first).to_be_visible()
    assert sorted(states()) == ["Invited", "Invited", "Replied"]
    choose("Cleared", a)
    choose("Warned", b, Sanction="A written warning")
    choose("Refer to a committee", c, Note="No reply by the due date.")
    choose("Only add a note", Note="Correction: the second exam was a resit.")
    choose("Upheld", c, Sanction="No credit for the exam")
    assert sorted(states()) == ["Cleared", "Upheld", "Warned"]
    assert_accessible(page)

    follow(page, "Open it to print")
    assert sorted(states()) == ["Cleared", "Upheld", "Warned"]
    for later in ("Correction: the second exam was a resit.", f"Upheld: {c}", "No credit for the exam"):
        expect(page.locator("#addendum")).to_contain_text(later)
    expect(page.locator("#addendum")).not_to_contain_text("I lent my notes")
    expect(page.get_by_text("I lent my notes")).to_be_visible()
    assert_accessible(page)
