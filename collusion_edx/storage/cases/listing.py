"""Reads stored cases and their history."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any, Generic, TypeVar

from django.db.models import Q, QuerySet

from collusion_edx import edxapp
from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.findings import CaseKind, Tally
from collusion_edx.analysis.inputs import Learner
from collusion_edx.models import CaseRecord, Course, HistoryRecord, Member, Snapshot
from collusion_edx.records.keys import name_key
from collusion_edx.review import (
    BY_STAFF,
    CLOSED,
    OF_THE_GROUPING,
    Actor,
    Appeal,
    Happening,
    HistoryLine,
    Lapse,
    MemberState,
    Standing,
    Status,
)

from ..courses import settings_of, switched_on
from ..packing import unpack
from .shapes import CaseView, MemberView, NotFound, OwnCase, Unseen
from .snapshots import unpack_evidence

T = TypeVar("T")

# As `is_present` and `was_acted_on`, for a query.
PRESENT = Q(case__rank__isnull=False, position__isnull=False)
ACTED_ON = Q(snapshot__isnull=False) | Q(referred=True) | Q(due__isnull=False) | ~Q(state=MemberState.TO_REVIEW)


class Listing(Generic[T]):
    """A long list for a paginator. Only the slice that is asked for is read from the database."""

    def __init__(self, rows: QuerySet[Any], read: Callable[[QuerySet[Any]], list[T]]) -> None:
        self._rows, self._read = rows, read

    def __len__(self) -> int:
        return self._rows.count()

    def __getitem__(self, span: slice) -> list[T]:
        return self._read(self._rows[span])


def find(course_id: str, number: int, *, by: Actor | None = None, even_if_off: bool = False) -> CaseRecord:
    """Raises NotFound, and OwnCase if the case is about whoever asks."""
    records = CaseRecord.objects.select_related("course").filter(course__key=course_id)
    record = records.filter(number=number).first() if 0 < number < 2**31 else None  # SQLite overflows on more.
    if record is None or not (even_if_off or settings_of(record.course).enabled):
        raise NotFound
    if by and number in own_cases(by, [course_id]).get(course_id, ()):
        raise OwnCase
    return record


def is_actor(actor: Actor, key: str) -> bool:
    """Whether a learner's key is of this member of staff. Outside an LMS staff have no accounts, so none is."""
    return key.casefold() in (actor.key, name_key(actor.username).casefold()) and edxapp.available()


def own_cases(actor: Actor, course_ids: Collection[str]) -> dict[str, set[int]]:
    """By course, the cases that hold a member of staff as a learner, or any of whose frozen evidence does."""
    found = defaultdict(set)
    if not edxapp.available():
        return {}
    # Tables may spell a name in any letter case, and these columns can be searched only for an exact text.
    members = Member.objects.filter(case__course__key__in=course_ids)
    keys = {key for key in members.values_list("learner", flat=True) if is_actor(actor, key)}
    for course_id, number in members.filter(learner__in=keys).values_list("case__course__key", "case__number"):
        found[course_id].add(number)
    frozen = Snapshot.objects.filter(case__course__key__in=list(found)).values_list("id", "keys")
    theirs = [one for one, held in frozen if any(is_actor(actor, key) for key in unpack(held, tuple[str, ...]) if key)]
    near = Member.objects.filter(Q(snapshot__in=theirs) | Q(lines__snapshot__in=theirs))
    for course_id, number in near.values_list("case__course__key", "case__number") if theirs else ():
        found[course_id].add(number)
    return dict(found)


def case_views(course: Course, by: Actor | None = None) -> list[CaseView]:
    """In the last scan's order, then the raised ones. It reads no evidence, and leaves out the cases about `by`."""
    members, own = members_by_case(course), own_cases(by, [course.key]).get(course.key, ()) if by else ()
    records = CaseRecord.objects.filter(course=course).order_by("rank", "-number").defer("evidence", "last_seen")
    return [view_of(record, members[record.pk]) for record in records if record.number not in own]


def get_cases(course_id: str, *, by: Actor) -> Listing[CaseView]:
    """By number, with those that have lapsed or merged, and without those about `by`. Empty while scanning is off."""

    def read(rows: QuerySet[CaseRecord]) -> list[CaseView]:
        records = list(rows)
        members = _by_case(Member.objects.filter(case__in=records))
        return [view_of(record, members[record.pk]) for record in records]

    course = switched_on(course_id)
    records = CaseRecord.objects.filter(course=course) if course else CaseRecord.objects.none()
    records = records.exclude(number__in=own_cases(by, [course_id]).get(course_id, ()))
    return Listing(records.order_by("number").defer("evidence", "last_seen"), read)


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
    members = Member.objects.filter(PRESENT, case__course=course)
    members = members.exclude(state=MemberState.CLEARED).exclude(case__kind=CaseKind.RAISED)
    return set(members.values_list("learner", flat=True))


def frozen_keys(course: Course) -> dict[int | None, tuple[str, ...]]:
    """By the id of each of the course's snapshots, the keys of its members."""
    rows = Snapshot.objects.filter(case__course=course).values_list("id", "keys")
    return {snapshot: unpack(keys, tuple[str, ...]) for snapshot, keys in rows}


def members_by_case(course: Course) -> dict[int, list[Member]]:
    return _by_case(Member.objects.filter(case__course=course))


def _by_case(rows: QuerySet[Member]) -> dict[int, list[Member]]:
    members = defaultdict(list)
    for member in rows.order_by("position", "id"):
        members[member.case_id].append(member)
    return members


def members_of(record: CaseRecord) -> list[Member]:
    return list(Member.objects.filter(case=record).order_by("position", "id"))


def is_present(record: CaseRecord, member: Member) -> bool:
    return record.rank is not None and member.position is not None


def was_acted_on(member: Member) -> bool:
    """Such a member stays in sight whatever later scans find."""
    return bool(member.snapshot_id or member.referred or member.due or member.state != MemberState.TO_REVIEW)


def in_sight(record: CaseRecord, members: Iterable[Member]) -> list[Member]:
    return [member for member in members if is_present(record, member) or was_acted_on(member)]


def status_of(record: CaseRecord, members: Iterable[Member]) -> Status:
    """A case stays closed while all its members are cleared, and is referred while any of them is."""
    members = in_sight(record, members)
    if record.status in CLOSED and all(member.state == MemberState.CLEARED for member in members):
        return Status(record.status)
    return Status.REFERRED if any(member.referred for member in members) else Status.OPEN


def view_of(record: CaseRecord, members: Iterable[Member]) -> CaseView:
    present = {member: is_present(record, member) for member in members}
    return CaseView(
        number=record.number,
        kind=CaseKind(record.kind),
        status=Status(record.status),
        unseen=Unseen(record.mark) if record.mark else None,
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
        former_members=tuple(member_view(m, False) for m in present if not present[m] and was_acted_on(m)),
    )


def member_view(member: Member, present: bool) -> MemberView:
    partner = member.partner if present else None
    counts = member.questions, member.matching, member.telling, member.traces
    return MemberView(
        id=member.pk,
        learner=Learner(member.learner, member.username),
        position=member.position if present else None,
        score=member.score if present else 0,
        kind=None if partner is None else CaseKind(member.kind),
        tally=None if partner is None else Tally(partner, *counts),
        standing=standing_of(member),
        due=member.due,
        appeal_until=member.appeal_until,
        token=member.token,
        decided_at=member.decided_at,
        decided_by=Actor(member.decider_key, member.decider_name) if member.decided_at else None,
        frozen=member.snapshot_id is not None,
    )


def standing_of(member: Member) -> Standing:
    appeal = Appeal(member.appeal) if member.appeal else None
    return Standing(MemberState(member.state), member.referred, member.sanction, member.told, appeal)


def history_of(record: CaseRecord, members: Collection[Member]) -> tuple[HistoryLine, ...]:
    """How the case was grouped, and what these members' reviews hold, in whichever case it was written."""
    here = HistoryRecord.objects.filter(Q(happening__in=OF_THE_GROUPING) | Q(members=None), case=record)
    return lines_with({*here.values_list("id", flat=True), *line_ids(members)})


def line_ids(members: Collection[Member]) -> set[int]:
    lines = HistoryRecord.objects.filter(members__in=members).exclude(happening__in=OF_THE_GROUPING)
    return set(lines.values_list("id", flat=True))


def lines_with(ids: Collection[int]) -> tuple[HistoryLine, ...]:
    """Oldest first."""
    about = defaultdict(list)
    links = Member.objects.filter(lines__in=ids).order_by("id")
    for line_id, key, username in links.values_list("lines", "learner", "username"):
        about[line_id].append(Learner(key, username))
    return tuple(
        HistoryLine(
            id=line.pk,
            happening=Happening(line.happening),
            at=line.at,
            actor=Actor(line.actor_key, line.actor_name) if line.actor_key or line.happening in BY_STAFF else None,
            status=Status(line.status) if line.status else None,
            note=line.note,
            other=line.other,
            has_file=line.snapshot_id is not None,
            about=tuple(about[line.pk]),
            state=MemberState(line.state) if line.state else None,
            detail=line.detail,
            appeal_until=line.appeal_until,
        )
        for line in HistoryRecord.objects.filter(id__in=ids).order_by("at", "id")
    )
