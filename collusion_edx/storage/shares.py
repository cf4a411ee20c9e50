"""Lets other workers take shares of a very large course's pass over all pairs.

The scan never depends on them: it sweeps every share that nobody has claimed, and those that are slow to come.
"""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from collusion_edx.analysis.blocks import Found, Share
from collusion_edx.analysis.inputs import Attempts
from collusion_edx.analysis.settings import Settings
from collusion_edx.conf import conf
from collusion_edx.models import Blob, Course, Job

from . import blobs, jobs
from .courses import Superseded
from .material import Material
from .packing import pack

if TYPE_CHECKING:
    from collusion_edx.analysis.scan import Scan

# A helper does what this process did for its own share, so twice that time, and a little more, is ample.
PATIENCE, GRACE_SECONDS = 2, 10


@dataclass(frozen=True)
class Order:
    attempts: Attempts
    settings: Settings
    total: int


class Sharing:
    """Creating it sends the tasks, so that the helpers fit their models while this process fits its own."""

    def __init__(self, lease: jobs.Lease, course: Course, material: Material) -> None:
        self.lease, self.course, self.started = lease, course, time.monotonic()
        self.total = math.ceil(len(material.attempts.learners) / conf.LEARNERS_PER_SHARE)
        if self.total > 1:
            order = pack(Order(material.attempts, material.settings, self.total))
            with lease.storing(course):
                blobs.drop(course, blobs.SHARES)
                blobs.put_packed(course, _name(lease, course, "order"), order)
            all(jobs.send("run_share", lease.job.pk, lease.token, number) for number in range(1, self.total))

    def parts(self, scan: Scan) -> list[Found] | None:
        if self.total <= 1:
            return None
        parts = {0: scan.sweep(Share(0, self.total))}
        patience = PATIENCE * (time.monotonic() - self.started) + GRACE_SECONDS
        # From the far end, since helpers start at the near one.
        for number in reversed(range(1, self.total)):
            if _claim(self.lease, self.course, number):
                parts[number] = scan.sweep(Share(number, self.total))
        deadline = time.monotonic() + patience
        return [parts.get(number) or self._await(scan, number, deadline) for number in range(self.total)]

    def _await(self, scan: Scan, number: int, deadline: float) -> Found:
        while (
            found := blobs.get(self.course, _name(self.lease, self.course, f"found/{number}"), dict[str, Any])
        ) is None:
            if time.monotonic() > deadline:
                return scan.sweep(Share(number, self.total))
            time.sleep(0.1)
        return found


def help_with(job_id: int, token: str, number: int) -> None:
    from collusion_edx.analysis.scan import Scan

    try:
        lease = jobs.Lease(job_id, token)
        course = lease.job.course
        if _claim(lease, course, number) and (order := blobs.get(course, _name(lease, course, "order"), Order)):
            found = pack(Scan(order.attempts, order.settings).sweep(Share(number, order.total)))
            with lease.storing(course):
                blobs.put_packed(course, _name(lease, course, f"found/{number}"), found)
    except (Job.DoesNotExist, Superseded):
        pass  # The scan has ended or started afresh.


def _claim(lease: jobs.Lease, course: Course, number: int) -> bool:
    with lease.storing(course):
        return Blob.objects.get_or_create(course=course, name=_name(lease, course, f"claim/{number}"), part=0)[1]


def _name(lease: jobs.Lease, course: Course, what: str) -> str:
    """With the epoch, since a scan that starts afresh keeps its token."""
    return f"{blobs.SHARES}{lease.token}/{course.epoch}/{what}"
