"""After a fault and the next run, the stored state is that of an undisturbed run, with every decision."""

import os
import random

import pytest
from django.db import connection
from django.urls import reverse

from collusion_edx import api, edxapp, tasks
from collusion_edx.conf import conf
from collusion_edx.models import Job
from tests import lms, xblocks
from tests.faults.term import sit_the_rest, state, wait_until_scanned
from tests.lms import COURSE
from tests.plugin.test_history import Sitting, publish
from tests.services import Pause, wait_for

# Shares of a run's statements: a seeded random one in each equal part of it.
POINTS = int(os.environ.get("TEST_KILL_POINTS", "3"))
SHARES = [round(0.95 * (part + random.Random(part).random()) / POINTS, 3) for part in range(POINTS)]

SHORT_LOCK = {"LOCK_SECONDS": 2}


def pause_in(term, share):
    return Pause(1 + int(share * term.statements))


def wait_for_the_lock():
    wait_for(lambda: api.get_job(COURSE, api.JobKind.SCAN).state is not api.JobState.RUNNING, "the lock to expire")


def run(cluster, *arguments):
    command = cluster.manage("collusion_scan", *arguments)
    assert command.wait() == 0, command.output


def crash(mysql):
    mysql.kill()
    connection.close()


@pytest.mark.parametrize("share", SHARES)
def test_a_killed_importer(logged_term, whole_log, cluster, share):
    pause = pause_in(logged_term, share)
    importer = cluster.manage("collusion_scan", whole_log, pause=pause, **SHORT_LOCK)
    pause.wait(importer)
    importer.kill()
    wait_for_the_lock()
    run(cluster, whole_log)
    assert state() == logged_term.state


@pytest.mark.parametrize("share", SHARES)
def test_a_killed_worker(live_term, cluster, share):
    before = state()["result"]
    sit_the_rest()
    pause = pause_in(live_term, share)
    worker = cluster.worker(pause=pause, **SHORT_LOCK)
    api.request_scan(COURSE)
    pause.wait(worker)
    worker.kill()
    assert state()["result"] in (before, live_term.state["result"])
    cluster.worker()
    cluster.beat()
    wait_until_scanned()
    assert state() == live_term.state


def test_the_database_goes_away_during_an_import(logged_term, whole_log, cluster, mysql):
    pause = Pause(2, "INSERT IGNORE")
    importer = cluster.manage("collusion_scan", whole_log, pause=pause)
    pause.wait(importer)
    crash(mysql)
    pause.resume()
    assert importer.wait() != 0
    mysql.start()
    run(cluster, whole_log)
    assert state() == logged_term.state


def test_the_database_goes_away_during_a_scan(live_term, cluster, mysql):
    sit_the_rest()
    pause = Pause(matching="INSERT INTO `collusion_edx_blob`")  # With the cases written, but not committed.
    worker = cluster.worker(pause=pause, **SHORT_LOCK)
    cluster.beat()
    pause.wait(worker)
    crash(mysql)
    pause.resume()
    worker.wait_until(lambda: "OperationalError" in worker.output, "the scan to fail")
    mysql.start()
    wait_until_scanned()
    assert state() == live_term.state


def test_a_submission_succeeds_without_our_database_and_a_backfill_mends_the_gap(cluster, mysql, learner):
    publish()
    sitting = Sitting(learner)
    mysql.kill()
    assert sitting.block.submit_problem(xblocks.form(sitting.block, [1]))["success"] == "correct"
    connection.close()
    mysql.start()
    assert api.course_ids() == []
    sitting.save()
    run(cluster, "--from-lms")
    assert api.get_course(COURSE).result.attempts == len(list(edxapp.history(COURSE))) == 1


def test_the_broker_goes_away(live_term, cluster, redis, client):
    cluster.worker()
    beat = cluster.beat()
    redis.kill()
    sit_the_rest()
    client.force_login(lms.add_role(lms.add_user("teacher"), COURSE))
    assert client.post(reverse("collusion_edx:scan", args=[COURSE]), follow=True).status_code == 200
    beat.wait_until(lambda: "ERROR" in beat.output, "beat to miss the broker")
    assert api.get_job(COURSE, api.JobKind.SCAN).state is api.JobState.QUEUED
    redis.start()
    wait_until_scanned()
    assert state() == live_term.state


def test_two_importers_at_once(logged_term, whole_log, cluster):
    pauses = [Pause(), Pause()]
    importers = [cluster.manage("collusion_scan", whole_log, pause=pause) for pause in pauses]
    for pause, importer in zip(pauses, importers, strict=True):
        pause.wait(importer)
    for pause in pauses:
        pause.resume()
    for importer in importers:
        assert importer.wait() == 0 or "already running" in importer.output, importer.output
    run(cluster, "--changed")
    assert state() == logged_term.state


def test_two_beats_and_two_workers_while_learners_submit(live_term, cluster, caplog):
    workers = [cluster.worker(), cluster.worker()]
    cluster.beat()
    cluster.beat()
    sit_the_rest()
    wait_until_scanned()
    assert state() == live_term.state
    assert not caplog.records
    assert not any("Traceback" in worker.output for worker in workers)


def test_a_task_delivered_again_during_its_run_and_after_it(live_term, cluster):
    def deliver(times):
        for _ in range(times):
            tasks.run_job.apply_async([Job.objects.get(name="scan").pk], queue=conf.queue)

    def wait_for_deliveries(total):
        wait_for(lambda: sum(worker.output.count("succeeded") for worker in workers) >= total, "the deliveries")

    sit_the_rest()
    pause = Pause(matching="fitting")
    workers = [cluster.worker(pause=pause)]
    api.request_scan(COURSE)
    pause.wait(workers[0])
    before = api.get_course(COURSE).scanned_at
    workers.append(cluster.worker())
    deliver(2)  # The busy worker can hold one back.
    wait_for_deliveries(1)
    assert api.get_course(COURSE).scanned_at == before

    pause.resume()
    wait_for_deliveries(3)
    scanned_at = api.get_course(COURSE).scanned_at
    deliver(1)
    wait_for_deliveries(4)
    assert api.get_course(COURSE).scanned_at == scanned_at
    assert state() == live_term.state
