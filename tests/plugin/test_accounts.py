"""Names, preferences and mail, the last through the real edx-ace."""

import socket
from smtplib import SMTPException
from unittest.mock import Mock
from zoneinfo import ZoneInfo

import crum
import pytest
from django.core.cache import cache
from django.utils.safestring import mark_safe

from collusion_edx import edxapp
from collusion_edx.analysis.inputs import Learner
from tests import lms

pytestmark = pytest.mark.django_db

BODY = "Tom & <b>Jerry's</b> {{ message }}\n\nhttp://testserver/exam-integrity/letters/1"


def as_learner(user):
    return Learner(str(user.id), user.username)


@pytest.fixture
def ann():
    return lms.set_profile(lms.add_user("ann"), name="Ann Ávila", language="es", time_zone="Europe/Madrid")


def test_full_names_take_one_query_and_are_never_those_of_another_person(ann, django_assert_num_queries):
    bo, cy = lms.set_profile(lms.add_user("bo"), name="Bo Berg"), lms.add_user("cy")
    dee = lms.set_profile(lms.add_user("dee"), name="Dee Dale")
    from_another_site = [Learner(str(dee.id), "someone"), Learner("9999", "dee"), Learner("9" * 30, "dee")]
    with django_assert_num_queries(1):
        names = edxapp.full_names([as_learner(ann), Learner("bo", bo.username), as_learner(cy), *from_another_site])
    assert names == {str(ann.id): "Ann Ávila", "bo": "Bo Berg"}


def test_a_contact_has_the_users_language_or_else_the_sites(ann):
    assert edxapp.contact(as_learner(ann)) == edxapp.Contact(str(ann.id), "ann", "ann@example.com", "es")
    assert edxapp.contact(as_learner(lms.add_user("bo"))).language == "en"
    assert edxapp.contact(as_learner(lms.add_user("gone", is_active=False))) is None
    assert edxapp.contact(Learner(str(ann.id), "someone")) is None


def test_a_time_zone_is_the_one_chosen(ann):
    assert edxapp.time_zone(ann) == ZoneInfo("Europe/Madrid")
    assert edxapp.time_zone(lms.add_user("bo")) is None
    assert edxapp.time_zone(lms.set_profile(ann, time_zone="Nowhere/Town")) is None


def test_mail_keeps_its_text_as_text(ann, mailoutbox):
    edxapp.send_mail(edxapp.contact(as_learner(ann)), "Q & A\nBcc: x@example.com", BODY)
    (mail,) = mailoutbox
    assert (mail.recipients(), mail.subject) == (["ann@example.com"], "Q & A Bcc: x@example.com")
    assert mail.body.strip() == BODY
    html = mail.alternatives[0][0]
    assert "Tom &amp; &lt;b&gt;" in html
    assert 'href="http://testserver/exam-integrity/letters/1"' in html


@pytest.mark.parametrize("email", ["", "retired__user_7@retired.invalid", "a1b2@LTI.example.com"])
def test_an_address_that_the_lms_made_up_is_no_contact(ann, email):
    ann.email = email
    ann.save()
    assert edxapp.contact(as_learner(ann)) is None


def test_a_stalled_mail_server_is_given_up_and_not_tried_again_at_once(ann, settings, monkeypatch, request):
    request.addfinalizer(cache.clear)
    monkeypatch.setattr("collusion_edx.edxapp.mail.PATIENCE_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = silent.getsockname()
        for _ in range(3):
            with pytest.raises(edxapp.MailNotSent):
                edxapp.send_mail(edxapp.contact(as_learner(ann)), "Hello", BODY)
        with silent.accept()[0]:
            silent.setblocking(False)
            with pytest.raises(BlockingIOError):
                silent.accept()


def test_links_go_to_the_courses_own_site_or_else_the_requests(settings, rf, request):
    settings.SITES = {
        "fernhill.test": {"course_org_filter": ["Fernhill"], "LMS_ROOT_URL": "https://fernhill.test/"},
        "testserver": {"LMS_ROOT_URL": "https://other.test"},
    }
    assert edxapp.tab_url(lms.COURSE) == f"https://fernhill.test/exam-integrity/{lms.COURSE}/"
    assert edxapp.absolute_url("/x", lms.OTHER_COURSE) == "http://testserver/x"
    request.addfinalizer(lambda: crum.set_current_request(None))
    crum.set_current_request(rf.get("/"))
    assert edxapp.absolute_url("/x", lms.OTHER_COURSE) == "https://other.test/x"


@pytest.mark.parametrize("error", [SMTPException(), ConnectionRefusedError()], ids=["swallowed by ACE", "raised"])
def test_mail_that_no_channel_took_is_reported(ann, monkeypatch, error):
    monkeypatch.setattr("django.core.mail.EmailMessage.send", Mock(side_effect=error))
    with pytest.raises(edxapp.MailNotSent):
        edxapp.send_mail(edxapp.contact(as_learner(ann)), "Hello", BODY)


def test_without_a_platform_mail_goes_to_djangos_backend_and_an_address_that_cannot_exist(no_platform, mailoutbox):
    edxapp.send_mail(edxapp.contact(Learner("7", "a, b@example.com")), "Hello", BODY)
    assert [(mail.to, mail.body) for mail in mailoutbox] == [(["a%2C%20b%40example.com@learners.invalid"], BODY)]


def test_the_sites_frame_holds_our_page(rf):
    page = edxapp.site_frame(rf.get("/"), "A <letter>", mark_safe("<p>Ours</p>"), "/our.css", "/our.js")
    for part in ("<p>Ours</p></main>", "/our.css", "/our.js", "<title>A &lt;letter&gt;</title>"):
        assert part in page.content.decode()
