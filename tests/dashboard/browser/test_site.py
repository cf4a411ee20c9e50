"""The site's page, for an officer."""

from datetime import date

import pytest
from django.utils import timezone

from collusion_edx.models import Job
from collusion_edx.report import PACKAGE
from tests import lms
from tests.dashboard.sites import add_case, scanned_course

from .checks import assert_accessible


@pytest.fixture
def html(db, client):
    ann, bo, cy = (lms.add_user(name) for name in ("ann_alderstead", "bo_birchwick", "cy_" + "long" * 7))
    lms.set_profile(ann, name="Ann Alderstead")
    titles = ("Everyday Science", "Linear Algebra for Engineers and Others Who Need It", "Drawing", "Latin", "Logic")
    columns = ({"patterns": 2}, {}, {"can_tell": False}, {}, {})
    courses = [scanned_course(f"course-v1:Fernhill+C{n}01+2026_T1", titles[n], **columns[n]) for n in range(5)]
    add_case(courses[0], ann, (bo, {"state": "invited", "due": date(2020, 1, 1)}))
    add_case(courses[0], cy, bo)
    add_case(courses[1], (ann, {"state": "warned"}), bo, cy, found_at=timezone.now().replace(year=2024))
    Job.objects.create(course=courses[3], name="scan", kind="scan", failure="error")
    client.force_login(lms.make_officer(lms.add_user("officer")))
    return client.get("/exam-integrity/").content


def test_it_is_accessible_and_fits_a_phone(html, page):
    page.route("**/exam-integrity/", lambda route: route.fulfill(body=html, content_type="text/html"))
    page.route("**/static/**", lambda route: route.fulfill(path=PACKAGE / route.request.url.split("/", 3)[3]))
    page.goto("http://127.0.0.1/exam-integrity/")
    assert page.get_by_role("link", name="Everyday Science, case 1").count() == 3
    assert_accessible(page)
