"""The queue of work. The database holds it; the broker only tells a worker to look.

So a lost message delays a job until the next beat, and a repeated one finds nothing to do. Enum values are stored.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from enum import StrEnum
from functools import partial
from typing import NamedTuple
from uuid import uuid4

from celery.exceptions import SoftTimeLimitExceeded
from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone
from msgspec import Struct

from collusion_edx.analysis.inputs import Stage
from collusion_edx.conf import conf
from collusion_edx.errors import InputError
from collusion_edx.models import Course, Job
from collusion_edx.report.wording import refusal

from . import blobs
from .courses import Superseded, locked
from .packing import digest, pack

log = logging.getLogger(__name__)

job_queued = Signal()  # `tasks`, which calls this package, turns it into a message.

FIRST_WAIT, LONGEST_WAIT = timedelta(minutes=30), timedelta(days=1)  # Before a failed job is tried again unasked.


class JobKind(StrEnum):
    SCAN = "scan"
    BACKFILL = "backfill"
    METHOD = "method"
    COMPARISON = "comparison"


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Failure(StrEnum):
    REFUSED = "refused"  # The job's `message` says why.
    INTERRUPTED = "interrupted"  # Its worker died or ran out of time.
    ERROR = "error"  # The worker's log has the cause.


class JobView(Struct, frozen=True):
    kind: JobKind
    state: JobState
    stage: str  # While running: a `Stage`.
    progress: float  # Of the whole job, from 0 to 1.
    failure: Failure | None  # Of the last run. It stays until a run succeeds.
    message: str
    queued_at: datetime | None
    finished_at: datetime | None
    retry_at: datetime | None = None  # After a failure: the beat does not try again before this. None: it never does.
    awaits_change: bool = False  # Nor before something new has come in.

    @property
    def active(self) -> bool:
        return self.state in (JobState.QUEUED, JobState.RUNNING)


class Work(NamedTuple):
    kind: JobKind
    arguments: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """Of its job, and of the blob that holds its result."""
        if self.kind == JobKind.COMPARISON:
            return f"{self.kind}/{len(self.arguments)}/{digest(self.arguments)}"
        return "/".join((self.kind, *self.arguments))


SCAN = Work(JobKind.SCAN)
BACKFILL = Work(JobKind.BACKFILL)


def ensure_job(course: Course, work: Work) -> Job:
    defaults = {"kind": work.kind, "arguments": pack(work.arguments)}
    return Job.objects.get_or_create(course=course, name=work.name, defaults=defaults)[0]


def request(course: Course, work: Work) -> None:
    """Queues the work. If it is running, it runs again afterwards."""
    job = enqueue(course, work)
    transaction.on_commit(partial(send, job.pk))


def enqueue(course: Course, work: Work) -> Job:
    job = ensure_job(course, work)
    Job.objects.filter(pk=job.pk, queued_at=None).update(queued_at=timezone.now())
    return job


def send(job_id: int) -> bool:
    """Tells a worker to look at the job, and says whether the broker took the message."""
    return all(taken for _receiver, taken in job_queued.send(Job, job_id=job_id))


def idle() -> Q:
    return Q(leased_until=None) | Q(leased_until__lt=timezone.now())


def view_of(job: Job) -> JobView:
    failure = Failure(job.failure) if job.failure else None
    running = job.leased_until is not None and job.leased_until >= timezone.now()
    if job.leased_until and not running:
        failure = Failure.INTERRUPTED
    if running:
        state = JobState.RUNNING
    elif job.queued_at or not (failure or job.finished_at):
        state = JobState.QUEUED
    else:
        state = JobState.FAILED if failure else JobState.DONE
    stage, progress = (job.stage, job.progress) if running else ("", float(state == JobState.DONE))
    retry_at = job.retry_at if state == JobState.FAILED else None
    return JobView(
        JobKind(job.kind),
        state,
        stage,
        progress,
        failure,
        job.message and refusal(InputError.restored(job.message)),
        job.queued_at,
        job.finished_at,
        retry_at,
        awaits_change=retry_at is not None and job.stuck_at_revision is not None,
    )


class Lease:
    """The right to run a job. It is renewed while the process lives, and expires when that is killed."""

    def __init__(self, job_id: int, token: str) -> None:
        self.job = Job.objects.select_related("course").get(pk=job_id)
        self.token = token
        self._reported_at = 0.0

    @classmethod
    def take(cls, job_id: int, *, only_if_queued: bool) -> Lease | None:
        token = uuid4().hex
        free = Job.objects.filter(idle(), pk=job_id)
        if only_if_queued:
            free = free.filter(queued_at__isnull=False)
        taken = free.update(token=token, leased_until=_expiry(), queued_at=None, stage=Stage.READING, progress=0)
        return cls(job_id, token) if taken else None

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps the lease for the block, then records how that ended."""
        stop = threading.Event()
        # Inside a transaction the lease is invisible to others, and a second connection would only wait for its row.
        if not connection.in_atomic_block:
            threading.Thread(target=self._keep_alive, args=(stop,), daemon=True).start()
        try:
            yield
        except InputError as error:
            self._release(Failure.REFUSED, error.stored())
            raise
        except BaseException as error:
            crashed = isinstance(error, Exception) and not isinstance(error, SoftTimeLimitExceeded)
            self._release(Failure.ERROR if crashed else Failure.INTERRUPTED)
            raise
        else:
            self._release(None)
        finally:
            stop.set()

    @contextmanager
    def storing(self, course: Course, *, same_epoch: bool = True) -> Iterator[Course]:
        """Locks the course, unless this run has lost its lease or what it read from `course` is void."""
        with locked(course) as current:
            if (same_epoch and current.epoch != course.epoch) or not self.is_mine():
                raise Superseded
            yield current

    def is_mine(self) -> bool:
        return self._row().exists()

    def report(self, stage: Stage, done: float) -> None:
        if stage != self.job.stage or time.monotonic() - self._reported_at > 1:
            self.job.stage, self._reported_at = stage, time.monotonic()
            stages = [Stage.READING] if self.job.kind == JobKind.BACKFILL else list(Stage)
            self._row().update(stage=stage, progress=(stages.index(stage) + done) / len(stages))

    def _row(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, token=self.token)

    def _keep_alive(self, stop: threading.Event) -> None:
        while not stop.wait(conf.LOCK_SECONDS / 4):
            try:
                self._row().update(leased_until=_expiry())
            except DatabaseError:
                log.warning("Could not renew the lock of job %s.", self.job.pk, exc_info=True)
            finally:
                connection.close()

    def _release(self, failure: Failure | None, message: str = "") -> None:
        try:
            if failure and not connection.in_atomic_block:
                connection.close_if_unusable_or_obsolete()
            self._row().update(**_outcome(self.job, failure, message))
        except DatabaseError:
            log.warning("Could not release the lock of job %s. It will expire.", self.job.pk, exc_info=True)


def _expiry() -> datetime:
    return timezone.now() + timedelta(seconds=conf.LOCK_SECONDS)


# A refusal would only repeat itself. A worker may have died of a restart, but the third death is blamed on the job.
TRIES_WITHOUT_CHANGE = {Failure.REFUSED: 1, Failure.INTERRUPTED: 3}


def _outcome(job: Job, failure: Failure | None, message: str = "") -> dict[str, object]:
    """The job's columns after a run that ended so."""
    now = timezone.now()
    failures = job.failures + 1 if failure else 0
    retry_at = stuck_at_revision = None
    if failure:
        hopeless = failures >= TRIES_WITHOUT_CHANGE.get(failure, float("inf"))
        if job.kind == JobKind.SCAN or (
            job.kind == JobKind.BACKFILL and failure is Failure.INTERRUPTED and not hopeless
        ):
            retry_at = now if failures == 1 and not hopeless else now + _wait_after(failures)
        if retry_at and hopeless:
            stuck_at_revision = Course.objects.filter(job=job).values_list("revision", flat=True).first()
    return {
        "token": "",
        "leased_until": None,
        "finished_at": now,
        "failure": failure or "",
        "message": message,
        "failures": failures,
        "retry_at": retry_at,
        "stuck_at_revision": stuck_at_revision,
    }


def note_dead_workers(*, all_dead: bool = False) -> None:
    """A killed worker records nothing: its lease runs out. A process that has the database to itself need not wait."""
    expired = Job.objects.filter(Q(leased_until__isnull=False) if all_dead else Q(leased_until__lt=timezone.now()))
    for job in expired:
        expired.filter(pk=job.pk, token=job.token).update(**_outcome(job, Failure.INTERRUPTED))


def _wait_after(failures: int) -> timedelta:
    return min(LONGEST_WAIT, FIRST_WAIT * (1 << min(failures - 1, 10)))


def forget_requested(course: Course) -> None:
    """Drops methods' results and comparisons, which no scan would bring up to date."""
    for kind in (JobKind.METHOD, JobKind.COMPARISON):
        blobs.drop(course, f"{kind}/")
        Job.objects.filter(course=course, kind=kind, queued_at=None, leased_until=None).delete()
