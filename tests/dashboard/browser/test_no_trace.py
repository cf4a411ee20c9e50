"""A letter's whole life in a browser, with the real event-tracking and edx-ace, leaves no trace of who got it."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest
from django.core import mail
from eventtracking import tracker

from tests import lms
from tests.dashboard.courses import names, store, url
from tests.dashboard.deciding import invite
from tests.dashboard.test_hearing import address_in

from .checks import assert_accessible, follow


@pytest.fixture
def analytics(settings):
    """The paths asked of an analytics service. The LMS's frame also reports to the LMS's own /event."""
    asked = []

    class Service(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        service = f"http://127.0.0.1:{server.server_port}"
        settings.ANALYTICS_HTML = f"""<script src="{service}/analytics.js"></script><script>
            new Image().src = "{service}/pixel"; fetch("{service}/collect").catch(() => {{}});
            navigator.sendBeacon("/event", new URLSearchParams({{page: location.href}})); window.ownScriptsRun = true
        </script>"""
        yield asked
        server.shutdown()


@pytest.fixture
def site(live_server, settings, monkeypatch, teacher, staff, analytics):
    events = []
    monkeypatch.setitem(tracker.get_tracker().backends, "log", SimpleNamespace(send=events.append))
    *others, ours = settings.MIDDLEWARE
    settings.MIDDLEWARE = [*others, "common.djangoapps.track.middleware.track", ours]
    application = live_server.thread.httpd.get_app().application.application
    application.load_middleware()
    course = store()
    invited, classmate = lms.add_users([course.groups[0][0], course.groups[1][0]])
    invite(teacher, 1, names([invited]))
    (letter,) = mail.outbox
    yield SimpleNamespace(
        url=live_server.url, events=events, letter=address_in(letter), invited=invited, classmate=classmate, staff=staff
    )
    settings.MIDDLEWARE = [*others, ours]
    application.load_middleware()


def sign_in(page, user):
    page.locator("[name=username]").fill(user.username)
    follow(page, "Sign in", "button")


def test_the_recipient_looks_like_anyone_who_signs_in(site, analytics, page):
    def life_of(user, first_page, act=lambda own: None):
        start, own = len(site.events), page.context.browser.new_page()
        own.goto(site.url + first_page)
        sign_in(own, user)
        assert own.url == site.url + first_page
        act(own)
        own.close()
        return [(event["name"], str(event["data"]).replace(user.username, "")) for event in site.events[start:]]

    def reply_and_leave(own):
        assert_accessible(own)
        own.locator("textarea").fill("I revised alone.")
        with own.expect_navigation():
            own.locator("form:has(textarea) button").click()
        assert "I revised alone." in own.locator("main").text_content()
        follow(own, "Open edX")
        assert own.url == site.url + "/dashboard"

    assert site.events == []
    recipient = life_of(site.invited, site.letter, reply_and_leave)
    # The classmate's first request is for the dashboard, which sends them to sign in.
    assert recipient == life_of(site.classmate, "/dashboard", lambda own: own.reload())[1:]

    def look_and_leave(own):
        assert own.evaluate("ownScriptsRun")
        assert own.locator("main#main #collusion-edx").count() == 1
        with own.expect_navigation():
            own.evaluate("location = '/dashboard'")

    assert recipient == life_of(site.staff, url("case", 1), look_and_leave)
    assert analytics == []
    logged = json.dumps(site.events, default=str).lower()
    assert not any(word in logged for word in ("integrity", "letter", "notice", "revised", site.invited.email))
