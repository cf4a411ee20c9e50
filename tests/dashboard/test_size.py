"""A page's cost must not follow the size of the course."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from collusion_edx.analysis.scan import Scan
from collusion_edx.demo.simulator import Plant
from tests import lms

from .courses import form_values, names, page, store, text, url

PAGES = [
    ("overview",),
    ("case", 1),
    ("case_file", 1),
    ("compare",),
    ("questions",),
    ("methods",),
    ("method", "spectral"),
    ("engagement",),
    ("settings",),
    ("scan",),
    ("download", "pairs", "csv"),
    ("download", "smc", "json"),
]


def queries(client, course):
    course_id = course.attempts.course_id
    first, second = sorted(names(course.groups[-1]))
    compared = client.post(url("compare", course_id=course_id), {"first": first, "second": second}).url
    assert "their match is part of its evidence" in text(client.get(compared))
    addresses = {name: url(*name, course_id=course_id) for name in PAGES} | {"a comparison": compared}
    counts = {}
    with pytest.MonkeyPatch.context() as patched:
        patched.delattr(Scan, "__init__")  # No page may analyse.
        for name, address in addresses.items():
            with CaptureQueriesContext(connection) as captured:
                response = client.get(address)
                assert (response.status_code, bool(response.getvalue())) == (200, True)
            counts[name] = len(captured)
    return counts


def test_a_larger_course_takes_no_more_queries(teacher, staff, scanned):
    large = store(learners=220, groups=(Plant(share=1),) * 12, course_id=lms.OTHER_COURSE)
    lms.add_role(staff, lms.OTHER_COURSE)
    for number in range(5):
        address = url("case", 1, course_id=lms.OTHER_COURSE)
        form = form_values(page(teacher.get(address)).select_one("#note"))
        assert teacher.post(address, form | {"note": f"Note {number}."}).status_code == 302
    teacher.get(url("case", 1))
    assert queries(teacher, large) == queries(teacher, scanned)
    assert "of the 220 learners: the closest pairs and their neighbours" in text(
        teacher.get(url("methods", course_id=lms.OTHER_COURSE))
    )
