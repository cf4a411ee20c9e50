"""One case in full, and its file: as it stands, or as a referral froze it."""

from __future__ import annotations

from collections import defaultdict
from datetime import datetime

from django.db.models import QuerySet
from msgspec.structs import replace

from collusion_edx.analysis.findings import RETIRED, CaseKind
from collusion_edx.models import CaseRecord, HistoryRecord, Member
from collusion_edx.review import Actor, CaseFile, Happening, HistoryLine, ScanFacts, Status

from .. import blobs
from ..access_log import AccessKind, log_access
from ..blobs import StoredScan
from .formats import unpack_evidence, unpack_file
from .identity import key_now
from .listing import find, history_of, is_present, members_of, standing_of, view_of, was_pursued
from .shapes import CaseDetail, NotFound


def get_case(course_id: str, number: int) -> CaseDetail:
    """Raises NotFound."""
    return _detail(find(course_id, number))


def open_case(course_id: str, number: int, *, by: Actor) -> CaseDetail:
    """Like `get_case`, but logs the visit and clears the mark for the next one."""
    record = find(course_id, number)
    log_access(course_id, AccessKind.OPENED, by=by, number=number)
    CaseRecord.objects.filter(pk=record.pk, revision=record.revision).exclude(mark="").update(mark="")
    return _detail(record)


def get_case_file(course_id: str, number: int, *, referral: int | None = None, frozen: bool = True) -> CaseFile:
    """The frozen file while the case is referred, else its present state. `referral` picks a line of its history.

    Without `frozen` it is always the present state. The caller logs the export.
    """
    record = find(course_id, number)
    if referral is None and not (frozen and record.status == Status.REFERRED):
        return _as_of_today(record, present_file(record))
    lines = referrals(record)
    line = (lines if referral is None else lines.filter(pk=referral if referral < 2**63 else 0)).last()
    if line is None or line.file is None:
        raise NotFound
    return _as_of_today(record, unpack_file(line.file))


def referrals(record: CaseRecord) -> QuerySet[HistoryRecord]:
    return HistoryRecord.objects.filter(case=record, file__isnull=False).order_by("id")


def present_file(record: CaseRecord) -> CaseFile:
    if record.evidence is None:
        raise NotFound
    scanned = record.kind != CaseKind.RAISED  # A raised case keeps the evidence that it was opened with.
    summary = blobs.get(record.course, blobs.SUMMARY, StoredScan) if scanned else None
    return CaseFile(
        course_id=record.course.key,
        number=record.number,
        status=Status(record.status),
        evidence=unpack_evidence(record.evidence),
        history=history_of(record),
        scan=ScanFacts.of(summary.result, summary.version) if summary else None,
        scanned_at=(scanned and record.course.scanned_at) or record.found_at,
    )


def _as_of_today(record: CaseRecord, file: CaseFile) -> CaseFile:
    """A member of the file may since have moved to a case that split from this one, or merged with it."""
    names = [member.username for member in file.evidence.members]
    of_course = Member.objects.filter(case__course=record.course).select_related("case")
    rows = list(of_course.filter(username__in=names).defer("case__evidence", "case__last_seen"))
    key_of_name = {row.username: row.learner for row in rows}
    keys = [key_now(member, key_of_name) for member in file.evidence.members]
    rows = list(of_course.filter(learner__in=keys).defer("case__evidence", "case__last_seen"))
    related = _related(record)
    own = (row for row in rows if row.case.number in related)
    ranked = sorted(own, key=lambda row: (is_present(row.case, row) or was_pursued(row), was_pursued(row), row.since))
    standings = {row.learner: standing_of(row) for row in ranked}
    together = defaultdict(set)
    for row in rows:
        if is_present(row.case, row) and (row.case == record or row.case.kind != CaseKind.RAISED):
            together[row.case_id].add(row.learner)
    supported = any(set(keys) - {RETIRED.key} <= members for members in together.values())
    addendum = _since(file.frozen_at, record, related, keys) if file.frozen_at else ()
    return replace(file, standings=tuple(map(standings.get, keys)), addendum=addendum, supported=supported)


def _related(record: CaseRecord) -> set[int]:
    """The numbers of the cases that splits and mergers connect with this one, its own included."""
    lines = HistoryRecord.objects.filter(case__course=record.course, other__isnull=False)
    links = [{number, other or number} for number, other in lines.values_list("case__number", "other")]
    related = {record.number}
    while further := {number for link in links if link & related for number in link} - related:
        related |= further
    return related


def _since(moment: datetime, record: CaseRecord, related: set[int], keys: list[str]) -> tuple[HistoryLine, ...]:
    """The case's own later history, and what related cases have noted, or hold about these learners."""
    lines = list(history_of(record))
    for other in CaseRecord.objects.filter(course=record.course, number__in=related - {record.number}).only("id"):
        lines += (
            line
            for line in history_of(other)
            if line.happening is Happening.NOTED or (line.subject_key and line.subject_key in keys)
        )
    distinct = {(line.at, line.happening, line.subject_key, line.other): line for line in lines if line.at > moment}
    return tuple(sorted(distinct.values(), key=lambda line: line.at))


def _detail(record: CaseRecord) -> CaseDetail:
    view = view_of(record, members_of(record))
    evidence = unpack_evidence(record.evidence) if record.evidence else None
    referral = referrals(record).last() if record.status == Status.REFERRED else None
    filed = unpack_file(referral.file).evidence if referral and referral.file else evidence
    elsewhere = Member.objects.filter(
        case__course=record.course,
        case__rank__isnull=False,
        position__isnull=False,
        learner__in=[member.learner.key for member in view.members + view.former_members],
    ).exclude(case=record)
    other_cases = defaultdict(list)
    for key, number in elsewhere.order_by("case__number").values_list("learner", "case__number"):
        other_cases[key].append(number)
    return CaseDetail(view, evidence, history_of(record), filed.members if filed else (), dict(other_cases))
