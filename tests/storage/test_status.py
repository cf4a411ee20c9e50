"""`collusion_scan --status`, and what scans tell the site's monitoring."""

import json
from contextlib import suppress
from io import StringIO
from unittest.mock import Mock

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from edx_django_utils.monitoring import TelemetryBackend
from edx_django_utils.monitoring.internal.backends import configured_backends
from msgspec.structs import replace

from collusion_edx import api, tasks
from tests.lms import COURSE
from tests.storage.helpers import click

pytestmark = pytest.mark.django_db


def status(*options):
    out, ok = StringIO(), False
    with suppress(CommandError):
        call_command("collusion_scan", "--status", *options, stdout=out)
        ok = True
    return ok, out.getvalue()


def report():
    ok, text = status("--json")
    found = json.loads(text)
    assert found["ok"] == ok
    return found


def submit():
    api.record(replace(click(), time=(now := timezone.now()).timestamp()))
    return now.isoformat(timespec="seconds")


def test_a_site_is_well_while_its_beat_runs(course, wait):
    assert status() == (False, "Last event: never\nLast beat: never\nNeither beat nor cron has run lately.\n")
    at = submit()
    assert report()["last_event"] == at
    tasks.scan_changed()
    assert (report()["ok"], report()["last_event"]) == (True, at)
    wait(minutes=39)
    assert report()["ok"]
    wait(minutes=2)
    assert report()["problems"] == ["Neither beat nor cron has run lately."]


def test_an_import_is_no_sign_that_recording_works(stored):
    api.run_changed()
    assert report()["last_event"] is None


def test_a_scan_that_no_worker_takes_is_overdue(course, wait, sent):
    at = submit()
    tasks.scan_changed()
    assert report()["ok"]
    wait(hours=1)
    tasks.scan_changed()
    assert (report()["ok"], report()["overdue"]) == (False, [{"course": COURSE, "since": at}])
    api.run_changed()
    assert report()["ok"]


def test_a_backend_that_was_replaced_is_a_problem(settings):
    api.run_changed()
    settings.EVENT_TRACKING_BACKENDS = {}
    assert "not being recorded" in report()["problems"][0]


class Telemetry(TelemetryBackend):
    set_attribute = record_exception = create_span = tag_root_span_with_error = set_local_root_span_name = None


Telemetry.__abstractmethods__ = frozenset()


@pytest.fixture
def telemetry(settings, monkeypatch):
    for name in ("set_attribute", "record_exception"):
        monkeypatch.setattr(Telemetry, name, Mock())
    settings.OPENEDX_TELEMETRY = [f"{__name__}.Telemetry"]
    configured_backends.cache_clear()
    yield Telemetry
    configured_backends.cache_clear()


def test_a_scan_reports_its_size_and_time(stored, telemetry):
    result = api.scan_course(COURSE)
    told = {call.args[0].removeprefix("collusion_edx."): call.args[1] for call in telemetry.set_attribute.mock_calls}
    assert told.pop("seconds") > 0
    assert told == {"course": COURSE, "job": "scan", "learners": 30, "items": 60, "attempts": result.attempts}


def test_a_failed_scan_is_reported_until_one_succeeds(stored, telemetry, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("collusion_edx.storage.scanning.gather", Mock(side_effect=RuntimeError))
        api.run_changed()
    assert [(one["course"], one["failure"]) for one in report()["failed"]] == [(COURSE, "error")]
    assert (status()[0], telemetry.record_exception.call_count) == (False, 1)
    api.run_changed()
    assert report()["ok"]
