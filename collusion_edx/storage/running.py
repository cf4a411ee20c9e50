"""Carries out jobs: in a worker, from cron, or here and now."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from django.db.models import Q
from threadpoolctl import threadpool_limits

from collusion_edx import edxapp
from collusion_edx.analysis.inputs import Stage
from collusion_edx.analysis.resources import seldom_collecting
from collusion_edx.analysis.results import CourseResult, MethodResult
from collusion_edx.conf import conf
from collusion_edx.errors import InputError, gettext_noop
from collusion_edx.models import Job

from . import importing, jobs, pages
from .courses import Superseded, ensure_course
from .jobs import BACKFILL, SCAN, JobKind, Lease, Work
from .packing import unpack
from .schedule import enqueue_due

log = logging.getLogger(__name__)

Progress = Callable[[Stage, float], None]


def queue_changed() -> None:
    """Sends a task for each course that changed, and again for each job whose message or worker was lost."""
    enqueue_due()
    for job in _waiting():
        if not jobs.send(job.pk):
            return


def run_changed() -> dict[str, bool]:
    """Does what `queue_changed` would send, in this process. Says for each course whether all went well."""
    outcomes: dict[str, bool] = {}
    enqueue_due()
    for _ in range(2):  # A backfill leaves a scan to do.
        for job in _waiting():
            outcomes[job.course.key] = _run_queued(job.pk) and outcomes.get(job.course.key, True)
    return outcomes


def run_job(job_id: int) -> None:
    """Does nothing unless the job is queued and nobody is running it. A failure is logged and shown on the tab."""
    _run_queued(job_id)
    _hand_on(job_id)


def scan_course(course_id: str, *, progress: Progress | None = None, wait: bool = False) -> CourseResult:
    """Scans here and now. Raises InputError if the course is switched off or past a limit.

    It also does if another scan of it is running, unless told to `wait` for that.
    """
    _run_now(course_id, SCAN, progress, wait=wait)
    result = pages.get_result(course_id)
    if result is None:
        raise InputError(f"{course_id} is switched off in its settings.")
    return result


def run_method(course_id: str, name: str, *, progress: Progress | None = None) -> MethodResult:
    """Runs a method here and now, on what the last scan took in, unless its result is current."""
    outcome = pages.get_method(course_id, name)
    if outcome.value is None or outcome.stale:
        _run_now(course_id, pages.method_work(name), progress)
        outcome = pages.get_method(course_id, name)
    if outcome.value is None:
        raise InputError(f"{course_id} changed while the method ran. Try again.")
    return outcome.value


def backfill_course(course_id: str) -> int:
    """Imports the LMS's own history here and now, and returns the number of new entries."""
    return _run_now(edxapp.as_listed(course_id), BACKFILL, None)


def _waiting() -> list[Job]:
    queued = Job.objects.filter(jobs.idle(), queued_at__isnull=False).select_related("course").order_by("queued_at")
    return [job for job in queued if conf.allows(job.course.key)]


def _run_queued(job_id: int) -> bool:
    lease = Lease.take(job_id, only_if_queued=True)
    if lease is None:
        return True
    try:
        _carry_out(lease, None)
        if lease.job.kind == JobKind.BACKFILL:
            jobs.enqueue(lease.job.course, SCAN)
    except InputError as error:
        log.warning("The %s of %s was refused: %s", lease.job.kind, lease.job.course.key, error)
        return False
    except Exception:
        edxapp.report_exception()
        log.exception("The %s of %s failed.", lease.job.kind, lease.job.course.key)
        return False
    return True


def _run_now(course_id: str, work: Work, progress: Progress | None, *, wait: bool = False) -> int:
    if not conf.allows(course_id):
        raise InputError(f"This site's settings do not include {course_id}.")
    while not (lease := Lease.take(jobs.ensure_job(ensure_course(course_id), work).pk, only_if_queued=False)):
        if not wait:
            raise InputError(f"A {work.kind} of {course_id} is already running.")
        time.sleep(1)
    added = _carry_out(lease, progress)
    _hand_on(lease.job.pk)
    return added


def _hand_on(job_id: int) -> None:
    """Sends the job again if it was requested while it ran, and the scan that a backfill has queued."""
    following = Q(pk=job_id) | Q(
        name=SCAN.name, course__in=Job.objects.filter(pk=job_id, name=BACKFILL.name).values("course")
    )
    for waiting in Job.objects.filter(following, jobs.idle(), queued_at__isnull=False).values_list("pk", flat=True):
        jobs.send(waiting)


def _carry_out(lease: Lease, progress: Progress | None) -> int:
    """Returns the number of entries added."""

    def report(stage: Stage, done: float) -> None:
        lease.report(stage, done)
        if progress:
            progress(stage, done)

    work = Work(JobKind(lease.job.kind), unpack(lease.job.arguments, tuple[str, ...]))
    with lease.held(), _timed(lease):
        while lease.is_mine():
            with suppress(Superseded):
                if work == BACKFILL:
                    return importing.backfill(lease.job.course, partial(report, Stage.READING))
                _analyse(lease, work, report)
                return 0
        raise InputError(gettext_noop("The work on %(course)s was interrupted."), course=lease.job.course.key)


@contextmanager
def _timed(lease: Lease) -> Iterator[None]:
    started = time.monotonic()
    try:
        yield
    finally:
        edxapp.report(course=lease.job.course.key, job=lease.job.kind, seconds=round(time.monotonic() - started, 3))


def _analyse(lease: Lease, work: Work, progress: Progress) -> None:
    from . import scanning  # First, since the limit reaches only the libraries that are already loaded.

    with threadpool_limits(conf.THREADS), seldom_collecting():
        if work == SCAN:
            scanning.scan(lease, progress)
        else:
            scanning.answer(lease, work, progress)
