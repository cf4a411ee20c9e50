"""Every URL of the urlconf, for every kind of visitor."""

import pytest
from django.test import Client

from collusion_edx import api
from collusion_edx.urls import urlpatterns
from collusion_edx.views.cases.documents import copy_token
from tests import lms

from .courses import body, names, parsed, store, url
from .deciding import decide, invite


@pytest.fixture
def scanned(course, teacher):
    """With a pattern and an invited member, so that no address is missing for want of them."""
    stored = store(learners=60, sheet_users=15)
    invite(teacher, 1, [api.get_case(lms.COURSE, 1).case.members[0].learner.username])
    return stored


def every_url(course, course_id=lms.COURSE):
    """The site's page and the learner's letter belong to no course, and have tests of their own."""
    for pattern in (pattern for pattern in urlpatterns if "course_id" in pattern.pattern.converters):
        values = {
            "number": 1,
            "token": copy_token(course.groups[0][0]),
            "name": "cases" if pattern.name == "download" else "spectral",
            "extension": "csv",
        }
        wanted = [name for name in pattern.pattern.converters if name != "course_id"]
        yield url(pattern.name, *(values[name] for name in wanted), course_id=course_id)


def responses(client, course, course_id=lms.COURSE):
    view = api.get_case(lms.COURSE, 1).case
    members = {"members": view.members[0].id}
    data = members | {"seen": view.revision, "outcome": "cleared", "note": "A note.", "words": "Their words."}
    asking = data | {"seen": api.get_pattern(lms.COURSE, 1).version}  # It would be answered with names.
    return {
        (method, address): getattr(client, method)(
            address, members if method == "get" else asking if "/patterns/" in address else data
        )
        for address in every_url(course, course_id)
        for method in ("get", "post")
    }


def assert_refused(client, course, status=404):
    def stored():
        return api.get_course(lms.COURSE), api.get_case(lms.COURSE, 1).history, api.get_access_log(lms.COURSE)

    before = stored()
    for request, response in responses(client, course).items():
        assert response.status_code == status, request
        assert not any(name in response.content.decode() for name in names(course.attempts.learners)), request
    assert stored() == before


def test_anonymous_visitors_are_sent_to_sign_in(client, scanned):
    assert_refused(client, scanned, 302)
    assert client.get(url("case", 1)).url.startswith("/login?next=")


@pytest.mark.parametrize("who", ["learner", "other_staff"])
def test_others_are_refused_everywhere(client, scanned, who, request):
    client.force_login(request.getfixturevalue(who))
    assert_refused(client, scanned)


def test_without_a_platform_even_staff_are_refused(teacher, scanned, request):
    request.getfixturevalue("no_platform")
    assert_refused(teacher, scanned)


def test_a_course_that_the_operator_left_out_has_no_pages(teacher, scanned, settings):
    settings.COLLUSION_EDX_ORGS = ["Oakdale"]
    assert_refused(teacher, scanned)


def test_staff_reach_every_url_and_nothing_is_cached(teacher, scanned):
    answered = responses(teacher, scanned)
    for address in every_url(scanned):
        statuses = {answered[method, address].status_code for method in ("get", "post")}
        assert statuses - {405}, address
        assert statuses <= {200, 302, 405}, address
    assert any(name in body(answered["post", url("pattern", 1)]) for name in names(scanned.attempts.learners))
    assert all("no-store" in one["Cache-Control"] for one in answered.values() if one.status_code != 404)


def test_every_post_needs_the_csrf_token(staff, scanned, settings):
    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if "csrf" not in name]
    client = Client(enforce_csrf_checks=True)
    client.force_login(staff)
    assert {client.post(address).status_code for address in every_url(scanned)} == {403}


def test_a_case_is_not_found_under_another_course(client, scanned, other_staff):
    client.force_login(other_staff)
    for (method, address), response in responses(client, scanned, lms.OTHER_COURSE).items():
        if "/cases/" in address and response.status_code != 405:
            assert response.status_code == 404, (method, address)
        assert not any(name in response.content.decode() for name in names(scanned.attempts.learners)), address
    assert api.get_case(lms.COURSE, 1).case.status == api.Status.OPEN


def test_a_frozen_file_is_not_found_under_another_courses_case(client, teacher, scanned, other_staff):
    decide(teacher, 1, "referred")
    referral = next(line.id for line in api.get_case(lms.COURSE, 1).history if line.has_file)
    store(course_id=lms.OTHER_COURSE, seed=1)
    client.force_login(other_staff)
    address = url("case_file", 1, course_id=lms.OTHER_COURSE)
    assert lms.OTHER_COURSE in body(client.get(address))
    assert client.get(address, {"referral": referral}).status_code == 404


def test_global_staff_get_no_page_for_a_course_that_does_not_exist(client, db):
    client.force_login(lms.add_user("root", is_staff=True))
    assert client.post(url("scan", course_id="course-v1:No+Such+Course")).status_code == 404
    assert api.course_ids() == []


@pytest.mark.parametrize(
    "path",
    [
        "cases/99",
        f"cases/{10**30}",
        "cases/1/file?referral=x",
        f"cases/1/file?referral={10**30}",
        "cases/1/file/not-a-member",
        "methods/nonesuch",
        "downloads/cases.exe",
        "downloads/learners.csv",
    ],
)
def test_what_does_not_exist_is_not_found(teacher, scanned, path):
    response = teacher.get(url("overview") + path)
    assert response.status_code == 404
    assert "Page not found" in parsed(response.content).select_one("#collusion-edx").text
