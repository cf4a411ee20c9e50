"""What a process of the LMS imports because of us."""

import pytest

from collusion_edx import api
from tests import lms
from tests.lms import COURSE
from tests.services import run_python
from tests.storage.helpers import small_course, small_records

WEB_PROCESS = """
import builtins, sys, django

# nltk loads scipy in any LMS, so it is watched for where we would ask for it.
wanting_scipy, plain_import = [], builtins.__import__
def watched_import(name, globals=None, *others, **options):
    importer = (globals or {}).get("__name__", "")
    if name.startswith("scipy") and importer.startswith("collusion_edx"):
        wanting_scipy.append(importer)
    return plain_import(name, globals, *others, **options)
builtins.__import__ = watched_import

django.setup()
import elasticsearch  # As the LMS does.
from bs4 import BeautifulSoup
from django.contrib.auth.models import User
from django.test import Client
from collusion_edx.models import Entry
from tests import lms, xblocks
from xblock.core import XBlock

before = Entry.objects.count()
block = xblocks.problem_block(lms.add_user("late"), lms.usage_key("problem", "quiz"), xblocks.multiple_choice([1]))
block.submit_problem(xblocks.form(block, [1]))
assert Entry.objects.count() > before

teacher = User.objects.get(username="a_teacher")
runtime = xblocks.Runtime(teacher, {}, is_staff=True)
runtime.block(XBlock.load_class("exam_integrity"), lms.usage_key("exam_integrity", "notice")).student_view({})

client = Client()
client.force_login(teacher)
pages = [f"/exam-integrity/{lms.COURSE}/"]
assert client.post(pages[0] + "jobs/scan").status_code == 302
for page in pages:
    response = client.get(page)
    assert response.status_code in (200, 302), page
    if response["Content-Type"].startswith("text/html"):
        links = {link["href"].split("#")[0] for link in BeautifulSoup(response.content, "html.parser")("a", href=True)}
        pages += sorted(link for link in links if link.startswith(pages[0]) and link not in pages)
assert len(pages) > 10
assert not wanting_scipy, wanting_scipy
print(*(name for name in ("nltk", "pandas", "sklearn") if name in sys.modules))

import sklearn.cluster  # As a worker will.
"""


def test_serving_pages_and_recording_import_neither_scipy_nor_pandas_nor_scikit_learn(transactional_db, staff):
    lms.add_course_of(small_course().attempts)
    api.import_records(small_records())
    api.scan_course(COURSE)
    assert run_python(WEB_PROCESS, TEST_WORKERS="1") == "nltk"


@pytest.mark.parametrize(("library", "ours"), [("nltk", "sklearn"), ("elasticsearch", "pandas")])
def test_the_guard_is_what_keeps_them_out(library, ours):
    code = f"import {library}, sys; print({ours!r} in sys.modules)"
    assert (run_python(code), run_python(f"import collusion_edx.nltk_guard; {code}")) == ("True", "False")
