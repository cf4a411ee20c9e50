from functools import partial

import pytest
from celery.exceptions import SoftTimeLimitExceeded
from kombu.exceptions import OperationalError
from msgspec.structs import replace
from threadpoolctl import threadpool_info, threadpool_limits

from collusion_edx import api, tasks
from collusion_edx.analysis.published import METHODS
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.api import Failure, JobKind, JobState
from collusion_edx.errors import InputError
from collusion_edx.models import Course, Job
from collusion_edx.storage import jobs, scanning
from collusion_edx.storage.running import queue_changed, run_job
from tests.lms import COURSE, OTHER_COURSE
from tests.services import queries_of, wait_for
from tests.storage.helpers import ago, click, groups_of, stored_attempts, submissions, tables

pytestmark = pytest.mark.django_db


def scan_job():
    return api.get_job(COURSE, JobKind.SCAN)


def hold_the_lock():
    return jobs.Lease.take(jobs.ensure_job(Course.objects.get(key=COURSE), jobs.SCAN).pk, only_if_queued=False)


def raising(error):
    def fail(*args, **kwargs):
        raise error

    return fail


def test_the_beat_sends_one_task_for_each_course_that_changed(scanned, sent):
    queue_changed()
    assert sent == []
    api.record(click(course=OTHER_COURSE))
    api.record(click(course=OTHER_COURSE, problem="q2"))
    queue_changed()
    assert sent == [("run_job", Job.objects.get(course__key=OTHER_COURSE).pk)]


def test_unchanged_courses_add_no_query_to_the_beat():
    def scanned_courses(numbers):
        api.import_records(click(course=f"course-v1:A+B+{number}") for number in numbers)
        api.run_changed()
        return queries_of(queue_changed)

    assert scanned_courses([0]) == scanned_courses(range(1, 6)) <= 7


def test_the_beat_task_leads_to_a_stored_scan(stored):
    tasks.scan_changed.delay()
    assert groups_of(api.get_result(COURSE)) == stored.truth
    assert (scan_job().state, scan_job().progress) == (JobState.DONE, 1)


def test_a_task_delivered_twice_runs_once(stored, sent):
    queue_changed()
    run_job(sent[0][1])
    before = tables()
    run_job(sent[0][1])
    assert tables() == before


def test_scans_of_one_course_never_overlap(stored, sent):
    hold_the_lock()
    with pytest.raises(InputError, match="already running"):
        api.scan_course(COURSE)
    api.request_scan(COURSE)
    queue_changed()
    run_job(Job.objects.get().pk)
    assert (sent, api.get_course(COURSE).result) == ([], None)


def test_a_request_during_a_scan_is_sent_again_after_it(stored, sent):
    api.scan_course(COURSE, progress=lambda *_: api.request_scan(COURSE))
    assert sent == [("run_job", Job.objects.get().pk)]


def test_a_killed_workers_lock_expires_and_the_next_beat_scans(stored):
    hold_the_lock()
    assert scan_job().state == JobState.RUNNING
    Job.objects.update(leased_until=ago(seconds=1))
    assert (scan_job().state, scan_job().failure) == (JobState.FAILED, Failure.INTERRUPTED)
    queue_changed()
    assert (scan_job().state, scan_job().failure) == (JobState.DONE, None)


def test_a_worker_that_lost_its_lock_stores_nothing(stored, sent):
    def take_over(stage, done):
        Job.objects.update(token="another")

    api.request_scan(COURSE)
    with pytest.raises(InputError, match="interrupted"):
        api.scan_course(COURSE, progress=take_over)
    assert api.get_course(COURSE).result is None
    assert Job.objects.get().token == "another"


def test_a_living_worker_renews_its_lock(transactional_db, stored, settings):
    settings.COLLUSION_EDX_LOCK_SECONDS = 0.2
    with hold_the_lock().held():
        first = Job.objects.get().leased_until
        assert wait_for(lambda: Job.objects.get().leased_until > first, "a renewal")


@pytest.mark.parametrize(
    ("error", "failure", "message"),
    [
        (RuntimeError("a secret"), Failure.ERROR, ""),
        (InputError("Too large."), Failure.REFUSED, "Too large."),
        (SoftTimeLimitExceeded(), Failure.INTERRUPTED, ""),
    ],
)
def test_a_failure_shows_and_readers_keep_the_last_complete_scan(scanned, monkeypatch, error, failure, message):
    before = api.get_course(COURSE)
    api.save_settings(COURSE, api.CourseSettings(analysis=Settings(excluded=tuple(min(scanned.truth, key=len)))))
    with monkeypatch.context() as patch:
        patch.setattr(scanning.blobs, "put_packed", raising(error))  # After the cases, before the commit.
        assert api.run_changed() == {COURSE: False}
    after = api.get_course(COURSE)
    assert (after.scan.state, after.scan.failure, after.scan.message) == (JobState.FAILED, failure, message)
    assert (after.result, after.cases) == (before.result, before.cases)
    api.request_scan(COURSE)
    assert api.run_changed() == {COURSE: True}
    assert (scan_job().failure, len(api.get_course(COURSE).cases)) == (None, 1)


def test_progress_is_visible_and_never_moves_back(stored):
    seen = []
    api.scan_course(COURSE, progress=lambda *_: seen.append(scan_job()))
    assert {job.state for job in seen} == {JobState.RUNNING}
    stages = dict.fromkeys(job.stage for job in seen if job.stage != "comparing")  # A small class reports no steps.
    assert list(stages) == ["reading", "fitting", "grouping"]
    assert [job.progress for job in seen] == sorted(job.progress for job in seen)


def test_work_waits_for_the_next_beat_while_the_broker_is_away(
    scanned, monkeypatch, django_capture_on_commit_callbacks
):
    with monkeypatch.context() as patch, django_capture_on_commit_callbacks(execute=True):
        patch.setattr("celery.app.task.Task.apply_async", raising(OperationalError()))
        api.request_method(COURSE, "gbt")
    assert api.get_method(COURSE, "gbt").job.state == JobState.QUEUED
    queue_changed()
    assert api.get_method(COURSE, "gbt").value == Scan(stored_attempts(), Settings()).method("gbt")


def test_a_comparison_keeps_its_order_and_goes_stale(scanned, django_capture_on_commit_callbacks):
    a, b = (member.username for member in scanned.groups[1])
    with django_capture_on_commit_callbacks(execute=True):
        api.request_comparison(COURSE, a, b)
        api.request_comparison(COURSE, a, "nobody 😀")
    outcome = api.get_comparison(COURSE, a, b)
    assert ([member.username for member in outcome.value.members], outcome.stale) == ([a, b], False)
    refused = api.get_comparison(COURSE, a, "nobody 😀").job
    assert (refused.failure, "nobody 😀" in refused.message) == (Failure.REFUSED, True)
    assert api.get_comparison(OTHER_COURSE, a, b).value is None

    api.record(replace(submissions()[0], learner="5", username="late"))
    api.run_changed()
    assert api.get_comparison(COURSE, a, b).stale


@pytest.mark.parametrize(("limit", "ready"), [(30, True), (29, False)])
def test_spectral_clustering_waits_for_a_request_in_a_large_course(stored, monkeypatch, limit, ready):
    monkeypatch.setattr(scanning, "MOST_LEARNERS_FOR_SPECTRAL", limit)
    api.scan_course(COURSE)
    assert (api.get_method(COURSE, "spectral").value is not None) is ready


def test_an_unknown_method_is_refused_at_once():
    with pytest.raises(InputError, match="no method 'tarot'"):
        api.request_method(COURSE, "tarot")


def test_a_backfill_is_followed_by_a_scan(stored, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        api.request_backfill(COURSE)
    course = api.get_course(COURSE)
    assert course.backfill.state == course.scan.state == JobState.DONE


def test_a_backfill_shows_its_progress(stored, monkeypatch):
    def history(course_id, progress):
        progress(0.5)
        assert api.get_job(COURSE, JobKind.BACKFILL).progress == 0.5
        yield click()

    monkeypatch.setattr("collusion_edx.edxapp.history", history)
    assert api.backfill_course(COURSE) == 1


def test_the_demo_runs_jobs_in_a_thread(transactional_db, stored, settings, sent):
    settings.COLLUSION_EDX_RUN_JOBS_IN_THREAD = True
    api.request_scan(COURSE)
    wait_for(lambda: not scan_job().active, "the scan")
    assert (sent, groups_of(api.get_result(COURSE))) == ([], stored.truth)


def test_a_job_keeps_to_the_threads_it_is_allowed(stored):
    seen = set()
    with threadpool_limits(2):
        api.scan_course(COURSE, progress=lambda *_: seen.update(pool["num_threads"] for pool in threadpool_info()))
    assert seen == {1}


def test_pages_take_no_more_queries_with_cases_than_without(stored):
    api.import_records([click(course=OTHER_COURSE)])
    api.run_changed()
    for read in (api.get_course, api.get_engagement, api.get_matrices):
        assert queries_of(partial(read, COURSE)) == queries_of(partial(read, OTHER_COURSE)) <= 1 + 2 * len(METHODS)


def test_a_course_never_seen_reads_as_empty_and_is_not_created():
    course = api.get_course(COURSE)
    assert (course.result, course.cases, course.scan, api.get_engagement(COURSE)) == (None, (), None, None)
    assert api.course_ids() == []
