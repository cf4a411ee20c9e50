"""Each term is the course at its half-way point, and returns what an undisturbed run makes of the rest."""

import io

import pytest
from django.core.management import call_command
from django.utils import timezone

from collusion_edx.models import Job
from collusion_edx.storage.running import run_job
from tests.faults.term import Undisturbed, begin, halves, sit_the_rest
from tests.storage.helpers import write_lines


@pytest.fixture(scope="package")
def rehearsed():
    return {}


@pytest.fixture(scope="package")
def whole_log(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("logs") / "whole.log", [line for half in halves() for line in half])


@pytest.fixture
def live_term(mysql, rehearsed, tmp_path):
    """The rest is to come as live events. Ask for this before `cluster`, while tasks still run here."""
    if "live" not in rehearsed:
        begin(tmp_path)
        sit_the_rest()
        Job.objects.update(queued_at=timezone.now())
        job = Job.objects.get()
        rehearsed["live"] = Undisturbed(lambda: run_job(job.pk))
    begin(tmp_path)
    return rehearsed["live"]


@pytest.fixture
def logged_term(mysql, rehearsed, tmp_path, whole_log):
    """The rest is to come from `whole_log`."""
    if "logged" not in rehearsed:
        begin(tmp_path)
        quiet = {"stdout": io.StringIO(), "stderr": io.StringIO()}
        rehearsed["logged"] = Undisturbed(lambda: call_command("collusion_scan", whole_log, **quiet))
    begin(tmp_path)
    return rehearsed["logged"]
