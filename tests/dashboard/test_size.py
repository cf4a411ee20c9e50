"""A page's cost must not follow the size of the course."""

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.scan import Scan
from collusion_edx.demo.simulator import Plant
from collusion_edx.report.evidence import evidence_context
from collusion_edx.report.pages import render
from collusion_edx.views.base import ANSWERS_BUDGET
from tests import lms

from .courses import names, store, text, url

PAGES = [
    ("overview",),
    ("case", 1),
    ("case_file", 1),
    ("compare",),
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
    client.post(url("compare", course_id=course_id), {"first": first, "second": second})
    counts = {}
    with pytest.MonkeyPatch.context() as patched:
        patched.delattr(Scan, "__init__")  # No page may analyse.
        for page in PAGES:
            with CaptureQueriesContext(connection) as captured:
                response = client.get(url(*page, course_id=course_id), {"result": ""})
                assert (response.status_code, bool(response.getvalue())) == (200, True)
            counts[page] = len(captured)
    return counts


def test_a_larger_course_takes_no_more_queries(teacher, staff, scanned):
    large = store(learners=220, groups=(Plant(share=1),) * 12, course_id=lms.OTHER_COURSE)
    lms.add_role(staff, lms.OTHER_COURSE)
    for _ in range(5):
        api.decide(lms.OTHER_COURSE, 1, api.Status.OPEN, by=api.Actor("9", "colleague"), seen=0, note="A note.")
    assert queries(teacher, large) == queries(teacher, scanned)
    assert "of the 220 learners: the closest pairs and their neighbours" in text(
        teacher.get(url("overview", course_id=lms.OTHER_COURSE))
    )


@pytest.mark.parametrize("size", [4, 300])
def test_a_huge_case_stays_within_a_page(scanned, size):
    case = api.get_case(lms.COURSE, 1).case.evidence
    exam = case.exams[0]
    question = next(question for question in exam.questions if not question.answers[0].correct)
    options = [replace(question.answers[0], text=f"{option} <" * 500) for option in range(2)]
    answers = tuple(options[at] for at in np.arange(size) % 2)
    exam = replace(exam, questions=(replace(question, answers=answers),) * 40, submitted=exam.submitted[:1] * size)
    members = tuple(Learner(str(at), f"learner_{at}") for at in range(size))
    huge = replace(case, members=members, member_once_in=(1e6,) * size, exams=(exam,) * 30)
    html = render("collusion_edx/_sheets.html", {"evidence": evidence_context(huge, budget=ANSWERS_BUDGET)})
    assert "The case file has every answer." in html
    assert ANSWERS_BUDGET / 3 < len(html.encode()) < 800_000
