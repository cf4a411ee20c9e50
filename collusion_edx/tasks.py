"""The Celery tasks. Messages carry ids only, and each task is safe to deliver twice."""

from __future__ import annotations

import logging
import threading
from typing import Any

from celery import shared_task
from django.db import connection
from django.dispatch import receiver

from .conf import conf
from .storage import removal, running, schedule
from .storage.jobs import job_queued
from .storage.site.digest import send_digests

log = logging.getLogger(__name__)

# The LMS sets no limits. The soft one lets a job record that it was interrupted.
task = shared_task(ignore_result=True, soft_time_limit=conf.TIME_LIMIT, time_limit=conf.TIME_LIMIT + 60)


@task
def scan_changed() -> None:
    running.queue_changed()
    send_digests()


@task
def sweep() -> None:
    removal.sweep()
    schedule.notice_platform_changes()


@task
def run_job(job_id: int) -> None:
    running.run_job(job_id)


@receiver(job_queued)
def _send(job_id: int, **_others: Any) -> bool:
    if conf.RUN_JOBS_IN_THREAD:
        threading.Thread(target=_run_here, args=[job_id], daemon=True).start()
        return True
    try:
        options: dict[str, Any] = {"queue": conf.queue, "retry": False}
        run_job.apply_async((job_id,), **options)
    except Exception:  # Each kind of broker raises errors of its own.
        log.exception("Could not reach the broker. The work stays queued for the next beat.")
        return False
    return True


def _run_here(job_id: int) -> None:
    try:
        running.run_job(job_id)
    finally:
        connection.close()
