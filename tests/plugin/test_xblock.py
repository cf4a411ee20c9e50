import json

import pytest
from bs4 import BeautifulSoup
from django.db import connection
from django.utils import translation
from webob import Request
from xblock.core import XBlock

from collusion_edx import api
from tests import lms, xblocks
from tests.lms import COURSE, usage_key
from tests.services import run_python
from tests.storage.helpers import ADA, small_course, submissions

KEY = usage_key("exam_integrity", "notice")
EDIT = json.dumps({"values": {"notice": "Edited"}, "defaults": []}).encode()


def notice_in(exam, user, *, is_staff=False, **fields):
    runtime = xblocks.Runtime(user, fields, is_staff=is_staff)
    parents = {KEY: usage_key("vertical", "unit"), usage_key("vertical", "unit"): exam}

    def placed(block_class, key):
        block = runtime.block(block_class, key)
        block.get_parent = lambda: placed(XBlock, parents[key]) if key in parents else None
        return block

    return placed(XBlock.load_class("exam_integrity"), KEY)


def text_of(block):
    return " ".join(BeautifulSoup(block.student_view({}).content, "html.parser").text.split())


@pytest.fixture
def exam(learner, staff):
    lms.add_course_of(small_course().attempts)
    api.import_records(submissions())
    return api.scan_course(COURSE).exams[0].exam.key


def test_a_learner_gets_the_notice_and_nothing_is_looked_up(exam, learner, django_assert_num_queries):
    block = notice_in(exam, learner)
    with django_assert_num_queries(0):
        assert text_of(block) == f"Exam integrity {block.notice}"


def test_an_authors_notice_stays_text(learner):
    block = notice_in(usage_key("sequential", "exam"), learner, display_name="<i>Rules</i>", notice="<b>A & B</b>")
    assert text_of(block) == "<i>Rules</i> <b>A & B</b>"


def test_the_default_notice_is_translated(learner):
    block = notice_in(usage_key("sequential", "exam"), learner)
    with translation.override("es"):
        assert "respuestas" in text_of(block)


def test_staff_also_get_that_exams_counts_and_a_link_but_no_name(exam, staff):
    api.decide(COURSE, 1, api.Status.DISMISSED, by=ADA, seen=api.get_case(COURSE, 1).case.revision)
    block = notice_in(exam, staff, is_staff=True)
    html = block.student_view({}).content
    assert "sat this exam: 30 Questions compared: 20 Cases with evidence in this exam: 2 (open: 1)" in text_of(block)
    assert f'href="http://testserver/exam-integrity/{COURSE}/"' in html
    assert not any(learner.username in html for learner in small_course().attempts.learners)


def test_the_counts_leave_out_a_case_that_is_about_the_reader(exam):
    (member,) = lms.add_users(api.get_course(COURSE).cases[0].learners[:1])
    assert "Cases with evidence in this exam: 1 (open: 1)" in text_of(notice_in(exam, member, is_staff=True))


def test_staff_are_told_of_an_exam_that_no_scan_covers(exam, staff):
    assert "No scan covers this exam yet." in text_of(notice_in(usage_key("sequential", "later"), staff, is_staff=True))


def test_staff_of_a_course_that_the_operator_left_out_get_the_notice_alone(exam, staff, learner, settings):
    settings.COLLUSION_EDX_ORGS = ["Oakdale"]
    assert text_of(notice_in(exam, staff, is_staff=True)) == text_of(notice_in(exam, learner))


def test_a_fault_in_the_summary_leaves_staff_the_notice(exam, staff, learner, monkeypatch, caplog):
    monkeypatch.setattr(api, "get_course", lambda course_id, by: connection.cursor().execute("SELECT nonsense"))
    assert text_of(notice_in(exam, staff, is_staff=True)) == text_of(notice_in(exam, learner))
    assert "nonsense" in caplog.text
    assert api.course_ids() == [COURSE]


def test_the_only_handler_refuses_in_the_lms(learner):
    block = notice_in(usage_key("sequential", "exam"), learner)
    members = {name: getattr(type(block), name) for name in dir(type(block))}
    assert [name for name, member in members.items() if hasattr(member, "_is_xblock_handler")] == [
        "submit_studio_edits"
    ]
    assert block.handle("submit_studio_edits", Request.blank("/", method="POST", body=EDIT)).status_code == 403
    assert block.notice != "Edited"


def test_studio_loads_the_block_and_the_tab_without_the_app():
    studio = f"""
import os, sys, types, django, webob
del os.environ["DJANGO_SETTINGS_MODULE"]
from django.conf import settings
from xblock.core import XBlock
XBlock.load_class("exam_integrity")
assert not settings.configured
settings.configure()
django.setup()
from collusion_edx.edxapp.tab import IntegrityTab
from tests.xblocks import Runtime

author = types.SimpleNamespace(id=1, username="an_author", is_authenticated=True)
block = Runtime(author, {{}}, is_staff=True).block(XBlock.load_class("exam_integrity"), {KEY!r})
assert "your answers" in block.studio_view({{}}).content
block.handle("submit_studio_edits", webob.Request.blank("/", method="POST", body={EDIT!r}))
assert not IntegrityTab.is_enabled(types.SimpleNamespace(id={COURSE!r}), author)
assert "collusion_edx.models" not in sys.modules
print(block.student_view({{}}).content)
"""
    assert BeautifulSoup(run_python(studio), "html.parser").text.split() == ["Exam", "integrity", "Edited"]
