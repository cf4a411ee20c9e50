"""Which scans the beat starts."""

from unittest.mock import Mock

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from collusion_edx import api, tasks
from collusion_edx.errors import InputError
from collusion_edx.models import Entry
from collusion_edx.models.courses import PENDING
from collusion_edx.storage import scanning
from collusion_edx.storage.jobs import Lease
from collusion_edx.storage.running import queue_changed
from tests import lms
from tests.lms import COURSE
from tests.plugin.events import send
from tests.storage.helpers import click

pytestmark = pytest.mark.django_db

BEATS_A_DAY = 96


@pytest.fixture
def scan(course, monkeypatch):
    """Counts the scans, which take the entries in and analyse nothing."""
    counted = Mock()
    monkeypatch.setattr(scanning, "_analyse", lambda *_: None)
    monkeypatch.setattr(scanning, "_store_engagement", lambda *_: counted())
    return counted


def beats(wait, count, between=lambda: None):
    for _ in range(count):
        between()
        queue_changed()
        wait(minutes=15)


def answer():
    api.record(click(seconds=timezone.now().timestamp() % 1e6))


def test_a_refused_scan_waits_for_a_change_and_the_tab_says_so(scan, wait, client, staff):
    scan.side_effect = InputError("Too large.")
    answer()
    beats(wait, BEATS_A_DAY)
    assert scan.call_count == 1
    client.force_login(staff)
    said = client.get(f"/exam-integrity/{COURSE}/jobs/scan").json()["failure"]
    assert "Too large. You can try again now. Otherwise it is tried again when the course changes" in said
    scan.side_effect = None
    answer()
    beats(wait, 2)
    job = api.get_job(COURSE, api.JobKind.SCAN)
    assert (scan.call_count, job.failure, job.retry_at) == (2, None, None)


def test_a_refused_course_that_keeps_changing_is_tried_ever_more_rarely(scan, wait):
    scan.side_effect = InputError("Too large.")
    beats(wait, BEATS_A_DAY, answer)
    assert scan.call_count == 6  # After 0, 0.5, 1.5, 3.5, 7.5 and 15.5 hours.


def test_an_error_is_tried_again_without_a_change_and_at_least_daily(scan, wait):
    scan.side_effect = RuntimeError
    answer()
    beats(wait, 8)
    assert scan.call_count == 3
    for tries in range(4, 14):
        wait(days=1)
        queue_changed()
        assert scan.call_count == tries


def test_a_scan_that_kills_its_worker_is_given_up_until_a_change(course, wait, sent):
    api.import_records([click()])

    def die():
        while sent:
            deaths.append(Lease.take(sent.pop()[1], only_if_queued=True))

    deaths = []
    beats(wait, BEATS_A_DAY, die)
    assert (len(deaths), api.get_job(COURSE, api.JobKind.SCAN).awaits_change) == (3, True)
    answer()
    queue_changed()
    assert len(sent) == 1


def test_staff_need_not_wait(scan, django_capture_on_commit_callbacks):
    scan.side_effect = InputError("Too large.")
    answer()
    queue_changed()
    with django_capture_on_commit_callbacks(execute=True):
        api.request_scan(COURSE)
    assert scan.call_count == 2


def test_page_views_alone_cause_one_job_a_day(scan, wait, learner):
    def view_a_page():
        context = {"course_id": COURSE, "user_id": learner.id, "username": learner.username, "event_source": "browser"}
        send({"name": "seq_next", "timestamp": timezone.now(), "context": context, "data": {}})

    beats(wait, BEATS_A_DAY + 10, view_a_page)
    assert scan.call_count == 2
    answer()
    queue_changed()
    assert scan.call_count == 3


def publish():
    lms.add_course(exams=[])


def hire(**flags):
    return lambda: User.objects.filter(id=7).update(**flags) if flags else lms.add_role(User.objects.get(id=7), COURSE)


@pytest.mark.parametrize(
    ("change", "scans"),
    [(publish, 1), (hire(), 1), (hire(is_staff=True), 1), (lambda: lms.add_user("elsewhere", is_staff=True), 0)],
    ids=["outline", "role", "global staff", "global staff who never came"],
)
def test_a_change_of_roles_or_outline_causes_one_scan_within_a_day(scan, wait, change, scans):
    def scans_of_a_day():
        scan.reset_mock()
        wait(days=1)
        tasks.sweep.delay()
        queue_changed()
        return scan.call_count

    lms.add_user("sam", id=7)
    answer()
    assert [scans_of_a_day(), scans_of_a_day()] == [1, 0]
    change()
    assert [scans_of_a_day(), scans_of_a_day()] == [scans, 0]


def test_pending_entries_are_found_by_the_index(course):
    assert "collusion_entry_course" in Entry.objects.filter(PENDING, course=COURSE).explain()
