import io

import pytest
from django.core.management import call_command

from collusion_edx import api
from tests.faults.term import Term
from tests.lms import COURSE


@pytest.fixture
def live_term(mysql, tmp_path):
    """The rest of the course is to come as live events. Ask for this before `cluster`: rehearsing needs no worker."""
    term = Term(tmp_path)
    term.rehearse(lambda: api.scan_course(COURSE), live=True)
    return term


@pytest.fixture
def logged_term(mysql, tmp_path):
    """The rest of the course is to come from `whole_log`."""
    term = Term(tmp_path)
    quiet = {"stdout": io.StringIO(), "stderr": io.StringIO()}
    term.rehearse(lambda: call_command("collusion_scan", term.whole_log, **quiet), live=False)
    return term
