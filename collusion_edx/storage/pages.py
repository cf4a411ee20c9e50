"""What the pages read and ask for. Each function takes a fixed number of queries and analyses nothing."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.detectors.raised import Raised
from collusion_edx.analysis.detectors.shared_text.evidence import SharedText
from collusion_edx.analysis.engagement.results import Engagement
from collusion_edx.analysis.findings import CaseKind
from collusion_edx.analysis.inputs import Exam, Learner
from collusion_edx.analysis.published import check_method
from collusion_edx.analysis.published.distances import Matrices
from collusion_edx.analysis.results import CourseResult, MethodResult
from collusion_edx.batching import having
from collusion_edx.models import Blob, Course, Entry, Job
from collusion_edx.review import Actor

from . import blobs, jobs
from .access_log import AccessKind, log_access
from .blobs import StoredScan
from .cases.listing import case_views, get_evidence
from .cases.shapes import CaseView
from .courses import CourseSettings, ensure_course, locked, mark_changed, settings_of, switched_on
from .entries import StoredLedger
from .jobs import JobKind, JobView
from .packing import pack, unpack
from .removal import removal_date
from .schedule import has_unscanned_changes

T = TypeVar("T")


class JobResult(Struct, Generic[T], frozen=True):
    """A job and the last result that it gave. `stale`: the course has been scanned with newer answers since."""

    job: JobView | None
    value: T | None
    stale: bool = False


class CourseView(Struct, frozen=True):
    """`result` is the last complete scan, without its cases. It is None before the first, and while scanning is off."""

    course_id: str
    settings: CourseSettings
    result: CourseResult | None
    scanned_at: datetime | None
    version: str  # Of the release that scanned.
    changed: bool  # Something has come in since.
    cases: tuple[CaseView, ...]  # The last scan's in its order, then the raised ones.
    past_cases: tuple[CaseView, ...]  # Lapsed or merged.
    exams: tuple[Exam, ...]  # Also those that the settings leave out.
    has_matrices: bool
    removal_at: datetime | None  # When retention removes the course, if nothing more happens in it.
    scan: JobView | None
    backfill: JobView | None


def get_course(course_id: str, *, with_cases: bool = True, by: Actor | None = None) -> CourseView:
    """The settings, the last scan and the list of cases, with no case's evidence. Cases about `by` are left out."""
    course = Course.objects.filter(key=course_id).first()
    settings = settings_of(course)
    summary = blobs.get(course, blobs.SUMMARY, StoredScan) if course else None
    shown = summary if settings.enabled else None
    views = case_views(course, by) if course and settings.enabled and with_cases else []
    running = Job.objects.filter(course__key=course_id, name__in=(jobs.SCAN.name, jobs.BACKFILL.name))
    job_views = {job.name: jobs.view_of(job) for job in running}
    return CourseView(
        course_id=course_id,
        settings=settings,
        result=shown.result if shown else None,
        scanned_at=course.scanned_at if course and shown else None,
        version=shown.version if shown else "",
        changed=has_unscanned_changes(course_id),
        cases=tuple(view for view in views if view.current),
        past_cases=tuple(view for view in views if not view.current),
        exams=summary.exams if summary else (),
        has_matrices=bool(shown) and Blob.objects.filter(course=course, name=blobs.MATRICES).exists(),
        removal_at=removal_date(course_id),
        scan=job_views.get(jobs.SCAN.name),
        backfill=job_views.get(jobs.BACKFILL.name),
    )


def get_result(course_id: str) -> CourseResult | None:
    """The last complete scan with its cases. Unlike `get_course`, it unpacks all their evidence."""
    summary = _shown(course_id, blobs.SUMMARY, StoredScan)
    if summary is None:
        return None
    cases = tuple(case for case in get_evidence(course_id).values() if case.kind is not CaseKind.RAISED)
    return replace(summary.result, verdict=replace(summary.result.verdict, cases=cases))


def get_matrices(course_id: str) -> Matrices | None:
    """The last scan's SMC and MAD matrices, which name everyone. None for a class too large to keep them."""
    return _shown(course_id, blobs.MATRICES, Matrices)


def pattern_evidence(course_id: str, number: int, learners: Sequence[Learner]) -> list[Raised | SharedText]:
    """The `findings` of a case raised from a pattern. Empty if these learners are no longer in it."""
    held = (_shown(course_id, blobs.PATTERN_ANSWERS, list[Raised]) or [])[number - 1 : number]
    texts = (_shown(course_id, blobs.PATTERN_TEXTS, dict[int, SharedText]) or {}).get(number - 1)
    findings: list[Raised | SharedText] = [*held, *([texts] if texts else [])]
    among = [one.among(learners) for one in findings if {*learners} <= {*one.members}]
    return [one for one in among if isinstance(one, Raised) or one.links]


def get_engagement(course_id: str) -> Engagement | None:
    """The cohorts' figures from the last scan. None before it, and while scanning is off."""
    return _shown(course_id, blobs.ENGAGEMENT, Engagement)


def get_job(course_id: str, kind: JobKind) -> JobView | None:
    """The course's scan or backfill."""
    job = Job.objects.filter(course__key=course_id, name=kind).first()
    return jobs.view_of(job) if job else None


def get_method(course_id: str, name: str) -> JobResult[MethodResult]:
    """A method's last result, and its job. Raises InputError for an unknown name."""
    return _job_result(switched_on(course_id), method_work(name), MethodResult)


def get_comparison(course_id: str, *names: str) -> JobResult[Case]:
    """What `request_comparison` gave for the same names in the same order, and its job."""
    return _job_result(switched_on(course_id), jobs.Work(JobKind.COMPARISON, names), Case)


def unknown_learners(course_id: str, names: Sequence[str]) -> tuple[str, ...]:
    """Those of the usernames or keys of which the course has no record."""
    entries = Entry.objects.filter(pending__in=(False, True), course=course_id)
    accounts = having(entries.values_list("learner", "username").distinct(), username=names, learner=names)
    known = {name for account in accounts for name in account}
    if names and not (known or entries.exists()) and (course := Course.objects.filter(key=course_id).first()):
        # A disposable import has written only the cache.
        known = {name for one in StoredLedger.cached(course).accounts for name in (one.key, one.username)}
    return tuple(name for name in names if name not in known)


def request_scan(course_id: str) -> None:
    """Queues a scan."""
    jobs.request(ensure_course(course_id), jobs.SCAN)


def request_backfill(course_id: str) -> None:
    """Queues an import of the LMS's own history, and a scan after it."""
    jobs.request(ensure_course(course_id), jobs.BACKFILL)


def request_method(course_id: str, name: str) -> None:
    """Queues a run of one method. Raises InputError for an unknown name."""
    jobs.request(ensure_course(course_id), method_work(name))


def request_comparison(course_id: str, *names: str) -> None:
    """Queues a comparison of a few learners, given by username or key."""
    jobs.request(ensure_course(course_id), jobs.Work(JobKind.COMPARISON, names))


def save_settings(
    course_id: str,
    settings: CourseSettings,
    *,
    replacing: CourseSettings | None = None,
    by: Actor | None = None,
    edits: str = "",
) -> bool:
    """Stores the settings and queues a scan under them. Refuses, with False, if those stored are not `replacing`.

    With `by` the change is logged, and `edits` is that line's `detail`.
    """
    with locked(ensure_course(course_id)) as course:
        stored = settings_of(course)
        if settings == stored:
            return True
        if replacing not in (None, stored):
            return False
        Course.objects.filter(pk=course.pk).update(settings=pack(settings))
        if by:
            log_access(course_id, AccessKind.SETTINGS, by=by, detail=edits)
        mark_changed(course, void_running_jobs=True)
        jobs.forget_requested(course)
        jobs.request(course, jobs.SCAN)
    return True


def method_work(name: str) -> jobs.Work:
    check_method(name)
    return jobs.Work(JobKind.METHOD, (name,))


def get_learners(course_id: str) -> tuple[Learner, ...]:
    """Those whom the last scan covered. Nobody while scanning is off, and from a retirement until the next scan."""
    return _shown(course_id, blobs.LEARNERS, tuple[Learner, ...]) or ()


def comparison_number(course_id: str, *names: str) -> int | None:
    """Stands for a requested comparison in an address, where neither names nor user ids belong."""
    name = jobs.Work(JobKind.COMPARISON, names).name
    return Job.objects.filter(course__key=course_id, name=name).values_list("pk", flat=True).first()


def compared_learners(course_id: str, number: int) -> list[str]:
    """The keys of a `comparison_number`. Empty once new settings or a retirement have dropped it."""
    job = Job.objects.filter(course__key=course_id, kind=JobKind.COMPARISON, pk=number).first()
    return list(unpack(job.arguments, tuple[str, ...])) if job else []


def _job_result(course: Course | None, work: jobs.Work, kind: type[T]) -> JobResult[T]:
    if course is None:
        return JobResult(None, None)
    # The job first: read the other way round, one that ends in between would seem done with no result.
    job = Job.objects.filter(course=course, name=work.name).first()
    data, fingerprint = blobs.get_packed(course, work.name)
    value = unpack(data, kind) if data else None
    return JobResult(jobs.view_of(job) if job else None, value, value is not None and fingerprint != course.fingerprint)


def _shown(course_id: str, name: str, kind: type[T]) -> T | None:
    course = switched_on(course_id)
    return blobs.get(course, name, kind) if course else None
