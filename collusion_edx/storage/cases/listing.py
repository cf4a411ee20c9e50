"""Reads stored cases."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.findings import CaseKind, Tally
from collusion_edx.analysis.inputs import Learner
from collusion_edx.models import CaseRecord, Course, HistoryRecord, Member
from collusion_edx.review import BY_STAFF, Actor, Happening, HistoryLine, Lapse, MemberState, Standing, Status

from ..courses import settings_of, switched_on
from .formats import unpack_evidence
from .shapes import CaseView, Mark, MemberView, NotFound


def find(course_id: str, number: int) -> CaseRecord:
    records = CaseRecord.objects.select_related("course").filter(course__key=course_id)
    record = records.filter(number=number).first() if 0 < number < 2**31 else None  # SQLite overflows on more.
    if record is None or not settings_of(record.course).enabled:
        raise NotFound
    return record


def case_views(course: Course) -> list[CaseView]:
    """In the last scan's order, then the raised ones. It takes two queries, and reads no evidence."""
    members = members_by_case(course)
    records = CaseRecord.objects.filter(course=course).order_by("rank", "-number").defer("evidence", "last_seen")
    return [view_of(record, members[record.pk]) for record in records]


def get_evidence(course_id: str, numbers: Collection[int] | None = None) -> dict[int, Case]:
    """Of the current cases, or of those with these numbers, in their order. Empty while scanning is off."""
    if (course := switched_on(course_id)) is None:
        return {}
    records = CaseRecord.objects.filter(course=course, rank__isnull=False).order_by("rank", "-number")
    records = records if numbers is None else records.filter(number__in=numbers)
    return {number: unpack_evidence(data) for number, data in records.values_list("number", "evidence") if data}


def member_keys(course: Course) -> set[str]:
    """Of everyone who is or was in a case."""
    return set(Member.objects.filter(case__course=course).values_list("learner", flat=True))


def suspected_keys(course: Course) -> set[str]:
    """The members of a scan's current cases who have not been cleared."""
    members = Member.objects.filter(case__course=course, case__rank__isnull=False, position__isnull=False)
    members = members.exclude(state=MemberState.CLEARED).exclude(case__kind=CaseKind.RAISED)
    return set(members.values_list("learner", flat=True))


def members_by_case(course: Course) -> dict[int, list[Member]]:
    members = defaultdict(list)
    for member in Member.objects.filter(case__course=course).order_by("position", "id"):
        members[member.case_id].append(member)
    return members


def members_of(record: CaseRecord) -> list[Member]:
    return list(Member.objects.filter(case=record).order_by("position", "id"))


def is_present(record: CaseRecord, member: Member) -> bool:
    return record.rank is not None and member.position is not None


def was_pursued(member: Member) -> bool:
    """Staff went further than to look or to clear, so the member stays in sight whatever later scans find."""
    return member.referred or bool(member.due) or member.state not in (MemberState.TO_REVIEW, MemberState.CLEARED)


def view_of(record: CaseRecord, members: Iterable[Member]) -> CaseView:
    present = {member: is_present(record, member) for member in members}
    return CaseView(
        number=record.number,
        kind=CaseKind(record.kind),
        status=Status(record.status),
        mark=Mark(record.mark) if record.mark else None,
        returned=record.returned,
        revision=record.revision,
        found_at=record.found_at,
        rank=None if record.kind == CaseKind.RAISED else record.rank,
        current=record.rank is not None,
        merged_into=record.merged_into,
        lapse=Lapse(record.lapse) if record.lapse else None,
        exam_keys=tuple(filter(None, record.exams.split("\n"))),
        size=record.size,
        members=tuple(member_view(member, True) for member in present if present[member]),
        former_members=tuple(member_view(m, False) for m in present if not present[m] and was_pursued(m)),
    )


def member_view(member: Member, present: bool) -> MemberView:
    partner = member.partner if present else None
    return MemberView(
        id=member.pk,
        learner=Learner(member.learner, member.username),
        position=member.position if present else None,
        score=member.score if present else 0,
        kind=None if partner is None else CaseKind(member.kind),
        tally=None if partner is None else Tally(partner, member.questions, member.matching, member.telling),
        standing=standing_of(member),
        due=member.due,
        token=member.token,
        decided_at=member.decided_at,
        decided_by=Actor(member.decider_key, member.decider_name) if member.decided_at else None,
    )


def standing_of(member: Member) -> Standing:
    return Standing(MemberState(member.state), member.referred, member.sanction)


def history_of(record: CaseRecord) -> tuple[HistoryLine, ...]:
    lines = HistoryRecord.objects.filter(case=record)
    with_file = set(lines.filter(file__isnull=False).values_list("id", flat=True))
    return tuple(
        HistoryLine(
            id=line.pk,
            happening=Happening(line.happening),
            at=line.at,
            actor=Actor(line.actor_key, line.actor_name) if line.happening in BY_STAFF else None,
            status=Status(line.status) if line.status else None,
            note=line.note,
            other=line.other,
            has_file=line.pk in with_file,
            subject_key=line.subject_key,
            subject_name=line.subject_name,
            state=MemberState(line.state) if line.state else None,
            detail=line.detail,
        )
        for line in lines.defer("file").order_by("at", "id")
    )
