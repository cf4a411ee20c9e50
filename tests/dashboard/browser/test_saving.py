"""“Saved” is true, and nothing that was typed is lost."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings
from django.db import connections
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from collusion_edx import api
from tests import lms
from tests.dashboard.courses import store, url
from tests.storage.cases import rescan
from tests.storage.helpers import ADA

from .checks import follow, take_step


class Site:
    """Case 2, whose first member is invited."""

    def __init__(self, address, staff):
        users = {user.username: user for user in lms.add_users(store().groups[1])}
        view = api.get_case(lms.COURSE, 2).case
        letters = {view.members[0].id: "Please tell us."}
        (invited,) = api.invite(lms.COURSE, 2, letters, timezone.localdate(), by=ADA, seen=view.revision)
        self.address, self.learner = address, invited.learner.username
        self.case, self.letter = (
            address + url("case", 2),
            address + reverse("collusion_edx:letter", args=[invited.token]),
        )
        self.sessions = {}
        for user in (staff, users[self.learner]):
            client = Client()
            client.force_login(user)
            self.sessions[user.username] = client.cookies[settings.SESSION_COOKIE_NAME].value

    def sign_in(self, page, username):
        cookie = {"name": settings.SESSION_COOKIE_NAME, "value": self.sessions[username], "url": self.address}
        page.context.add_cookies([cookie])

    def colleague(self, page):
        other = page.context.browser.new_page()
        self.sign_in(other, "a_teacher")
        other.goto(self.case)
        return other


@pytest.fixture
def site(live_server, staff):
    return Site(live_server.url, staff)


@pytest.fixture
def page(site, page):
    site.sign_in(page, "a_teacher")
    page.goto(site.case)
    return page


def beside_the_browser(work, *arguments):
    """Django refuses queries in the thread of Playwright's event loop."""
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(work, *arguments).result()
        thread.submit(connections.close_all).result()
    return result


def note_field(page):
    return page.get_by_role("textbox", name="Note")


def save_note(page):
    follow(page, "Add the note", "button")


def warn(page, member=None):
    if member:
        take_step(page, "Decide", member)
    page.get_by_role("radio", name="Warned").check()
    follow(page, "Save the outcome", "button")


def test_the_same_note_twice_is_two_notes_and_leaves_no_draft(page):
    for _ in range(2):
        note_field(page).fill("Phoned, no answer.")
        save_note(page)
        expect(page.get_by_text("It is saved.")).to_be_visible()
    expect(page.locator(".cx-history").get_by_text("Phoned, no answer.")).to_have_count(2)
    expect(note_field(page)).to_have_value("")
    page.reload()
    expect(page.get_by_text("It is saved.")).to_have_count(0)


def test_an_outcome_that_a_colleague_took_back_is_not_reported_as_saved(site, page):
    other = site.colleague(page)
    take_step(page, "Decide", site.learner)
    warn(other, site.learner)
    take_step(other, "Back to review", site.learner)
    follow(other, "Take it back", "button")
    warn(page)
    expect(page.get_by_text("your decision was not applied")).to_be_visible()
    warn(page, site.learner)
    expect(page.locator(".cx-members .cx-warned")).to_have_count(1)


def test_members_can_be_cleared_again_after_a_split(site, page):
    def take(step, whom, button):
        take_step(page, step, whom)
        follow(page, button, "button")
        expect(page.get_by_text("It is saved.")).to_be_visible()

    beside_the_browser(rescan, "abcde")
    page.goto(site.address + url("case", 3))
    for whom in "de":
        take("Clear", whom, "Save the outcome")
        take("Back to review", whom, "Take it back")
    beside_the_browser(rescan, "abc", "de")
    page.goto(site.address + url("case", 4))
    for whom in "de":
        take("Clear", whom, "Save the outcome")
    expect(page.locator(".cx-members .cx-cleared")).to_have_count(2)


def test_raising_a_dismissed_case_again_reopens_it(site, page):
    def raise_case(tab):
        tab.get_by_text("Open a case on these learners").click()
        tab.get_by_label("Why are you opening it?").fill("A tip.")
        follow(tab, "Open the case", "button")
        assert tab.url.startswith(site.address + url("case", 3))

    def compare():
        keys = [api.get_case(lms.COURSE, number).case.learners[0].key for number in (1, 2)]
        api.request_comparison(lms.COURSE, *keys)
        api.run_changed()
        return api.comparison_number(lms.COURSE, *keys)

    comparison = f"{site.address}{url('compare')}?result={beside_the_browser(compare)}"
    page.goto(comparison)
    raise_case(page)
    follow(page, "Dismiss the case")
    follow(page, "Dismiss", "button")
    expect(page.locator(".cx-members .cx-cleared")).to_have_count(2)
    page.goto(comparison)
    raise_case(page)
    expect(page.locator(".cx-members .cx-to_review")).to_have_count(2)
    expect(page.locator(".cx-history").get_by_text("A tip.")).to_have_count(2)


def test_a_statement_that_crosses_the_outcome_is_kept(site, page):
    site.sign_in(page, site.learner)
    page.goto(site.letter)
    page.get_by_label("Your statement").fill("I was ill that week.")
    other = site.colleague(page)
    warn(other, site.learner)
    follow(page, "Send my statement", "button")
    expect(page.get_by_text("Your statement has been received.")).to_be_visible()
    other.reload()
    expect(other.get_by_text("I was ill that week.").first).to_be_visible()
    page.get_by_label("Your statement").fill("x" * 20_001)
    follow(page, "Send my statement", "button")
    expect(page.get_by_text("at most 20000")).to_be_visible()
    expect(page.get_by_text("Your statement has been received.")).to_have_count(0)


def test_a_note_is_kept_if_a_colleague_switches_the_course_off(site, page):
    def switch():
        other.goto(site.address + url("settings"))
        other.locator("[name=enabled]").click()
        follow(other, "Save settings", "button")

    other, typing = site.colleague(page), site.colleague(page)  # The page that says it is off has the status 404.
    note_field(typing).fill("Half an hour's work.")
    switch()
    save_note(typing)
    expect(typing.get_by_text("It is saved.")).to_be_visible()
    switch()
    page.reload()
    expect(page.locator(".cx-history").get_by_text("Half an hour's work.")).to_be_visible()


@pytest.mark.parametrize("who", ["staff", "learner"])
def test_a_draft_outlasts_a_reload_and_an_expired_login(site, page, who):
    page = site.colleague(page)  # These tests' LMS has no login page, so the way there ends in a 404.
    username, address = ("a_teacher", site.case) if who == "staff" else (site.learner, site.letter)
    site.sign_in(page, username)
    page.goto(address)
    field = note_field(page) if who == "staff" else page.get_by_label("Your statement")
    field.fill("A long account.")
    page.reload()
    expect(field).to_have_value("A long account.")
    page.context.clear_cookies(name=settings.SESSION_COOKIE_NAME)
    with page.expect_navigation(url=re.compile("/login")):
        save_note(page) if who == "staff" else page.get_by_role("button", name="Send my statement").click()
    site.sign_in(page, username)
    page.goto(address)
    expect(field).to_have_value("A long account.")


def test_a_draft_about_one_member_does_not_come_up_for_another(site, page):
    first, second = page.locator("#decision .cx-member strong").all_inner_texts()
    for member, draft in ((first, ""), (second, ""), (first, f"What {first} said.")):
        page.goto(site.case)
        take_step(page, "Enter a statement", member)
        expect(page.get_by_label("Their own words")).to_have_value(draft)
        page.get_by_label("Their own words").fill(f"What {member} said.")
