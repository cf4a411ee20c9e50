"""The tables. Only `collusion_edx.storage` reads and writes them; docs/reference/storage.md explains the formats."""

from .cases import Access, CaseRecord, HistoryRecord, Member, Snapshot
from .courses import Blob, Course, DeletedCourse, Entry, Job, Pulse
from .people import Account, Retired, StudentId, Subscription

__all__ = [
    "Access",
    "Account",
    "Blob",
    "CaseRecord",
    "Course",
    "DeletedCourse",
    "Entry",
    "HistoryRecord",
    "Job",
    "Member",
    "Pulse",
    "Retired",
    "Snapshot",
    "StudentId",
    "Subscription",
]
