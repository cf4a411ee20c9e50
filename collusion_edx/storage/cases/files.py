"""One case in full, its file for a committee, and its members' copies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

from django.db.models import Q
from msgspec.structs import asdict, replace

from collusion_edx.analysis.findings import CaseKind
from collusion_edx.analysis.inputs import Learner
from collusion_edx.models import CaseRecord, HistoryRecord, Member, Snapshot
from collusion_edx.review import Actor, CaseFile, Copy, FileMember, Happening, HistoryLine, MemberState, Status

from ..access_log import AccessKind, log_access
from ..courses import locked
from ..packing import unpack
from .listing import (
    ACTED_ON,
    PRESENT,
    find,
    history_of,
    in_sight,
    is_present,
    lines_with,
    members_of,
    own_cases,
    standing_of,
    view_of,
    was_acted_on,
)
from .shapes import CaseDetail, NotFound
from .snapshots import copy_of, exhibit_of, keys_of, present_exhibit, unpack_evidence


def get_case(course_id: str, number: int, *, by: Actor | None = None, even_if_off: bool = False) -> CaseDetail:
    """Raises NotFound. With `by`, here and below, it raises OwnCase if the case is about that member of staff."""
    return _detail(find(course_id, number, by=by, even_if_off=even_if_off), by)


def open_case(course_id: str, number: int, *, by: Actor) -> CaseDetail:
    """Like `get_case`, but logs the visit and clears the mark for the next one."""
    record = find(course_id, number, by=by)
    log_access(course_id, AccessKind.OPENED, by=by, number=number)
    CaseRecord.objects.filter(pk=record.pk, revision=record.revision).exclude(mark="").update(mark="")
    return _detail(record, by)


def _detail(record: CaseRecord, by: Actor | None) -> CaseDetail:
    members = members_of(record)
    view = view_of(record, members)
    keys = [member.learner for member in in_sight(record, members)]
    elsewhere = Member.objects.filter(PRESENT | ACTED_ON, case__course=record.course, learner__in=keys)
    others = list(elsewhere.exclude(case=record).order_by("case__number").values_list("learner", "case__number"))
    own = own_cases(by, [record.course.key]).get(record.course.key, ()) if by and others else ()
    other_cases = defaultdict(list)
    for key, number in others:
        if number not in own:
            other_cases[key].append(number)
    # A current case's page shows its present evidence.
    frozen = () if view.current else tuple(map(exhibit_of, _snapshots({member.snapshot_id for member in members})))
    evidence = unpack_evidence(record.evidence) if record.evidence else None
    return CaseDetail(view, evidence, history_of(record, members), frozen, dict(other_cases))


def get_case_file(course_id: str, number: int, *, referral: int | None = None, by: Actor | None = None) -> CaseFile:
    """The evidence on which its members' reviews rest, with their history.

    `referral` picks the evidence that one line of its history froze. A merged case gives the file that took it in.
    """
    record = find(course_id, number, by=by)
    members = in_sight(record, members_of(record))
    if record.merged_into and not any(member.snapshot_id for member in members):
        return get_case_file(course_id, record.merged_into, referral=referral, by=by)
    freezing = HistoryRecord.objects.filter(members__in=members, snapshot__isnull=False).distinct()
    if referral is None:
        resting = {member.snapshot_id for member in members if _rests_on_snapshot(record, member)}
        shown = {member.snapshot_id for member in members} | {line.snapshot_id for line in freezing}
        referrals = freezing.filter(happening=Happening.REFERRED, members__in=[one for one in members if one.referred])
    else:
        referrals = freezing.filter(pk=referral if referral < 2**63 else 0)
        resting = shown = {line.snapshot_id for line in referrals}
    snapshots = sorted(_snapshots(shown), key=lambda snapshot: snapshot.pk not in resting)
    exhibits = [exhibit_of(snapshot, superseded=snapshot.pk not in resting) for snapshot in snapshots]
    groups = [keys_of(snapshot) for snapshot in snapshots if snapshot.pk in resting]
    if record.evidence and referral is None and not any(m.snapshot_id and _is_frozen(m) for m in members):
        exhibits.insert(0, present_exhibit(record))
        groups.append(tuple(member.learner for member in members if is_present(record, member)))
    if not groups:
        raise NotFound

    # Someone who joined after the evidence was frozen is in no file until staff act on them.
    keys = dict.fromkeys(key for group in groups for key in group)
    keys |= dict.fromkeys(member.learner for member in members if was_acted_on(member) and referral is None)
    members = [member for member in members if member.learner in keys]
    named = {member.learner: Learner(member.learner, member.username) for member in members}
    for snapshot, exhibit in zip(snapshots, exhibits[len(exhibits) - len(snapshots) :], strict=True):
        named = dict(zip(keys_of(snapshot), exhibit.evidence.members, strict=True)) | named
    standings = {member.learner: standing_of(member) for member in members}
    cited = [line for line in referrals if line.cites]
    history, addendum = _lines(record, members, cited, keys)
    return CaseFile(
        **asdict(exhibits[0]),
        course_id=course_id,
        number=number,
        further=tuple(exhibits[1:]),
        status=Status(record.status),
        members=tuple(FileMember(named[key], standings.get(key)) for key in keys),
        history=history,
        referred_at=max((line.at for line in cited), default=None),
        addendum=addendum,
        supported=_supported(record, groups),
    )


def _is_frozen(member: Member) -> bool:
    """One who is back to review is looked at afresh."""
    return member.referred or member.state != MemberState.TO_REVIEW


def _rests_on_snapshot(record: CaseRecord, member: Member) -> bool:
    return member.snapshot_id is not None and (_is_frozen(member) or not is_present(record, member))


def _snapshots(ids: Collection[int | None]) -> list[Snapshot]:
    return list(Snapshot.objects.filter(id__in=list(filter(None, ids))).defer("copies").order_by("-id"))


def _lines(
    record: CaseRecord, members: Collection[Member], referrals: Sequence[HistoryRecord], keys: Collection[str]
) -> tuple[tuple[HistoryLine, ...], tuple[HistoryLine, ...]]:
    """What the referrals gave the committee, and what came later. Both name only those who are in the file."""
    own = {line.id for line in history_of(record, members)}
    cited = {one for line in referrals for one in unpack(line.cites or b"", tuple[int, ...])} if referrals else own
    lines = [
        replace(line, about=about)
        for line in lines_with(own | cited)
        if (about := tuple(learner for learner in line.about if learner.key in keys)) or not line.about
    ]
    return tuple(line for line in lines if line.id in cited), tuple(line for line in lines if line.id not in cited)


def _supported(record: CaseRecord, groups: Sequence[Sequence[str]]) -> bool:
    together = defaultdict(set)
    rows = Member.objects.filter(PRESENT, Q(case=record) | ~Q(case__kind=CaseKind.RAISED), case__course=record.course)
    for case, key in rows.values_list("case", "learner"):
        together[case].add(key)
    return all(any(found.issuperset(filter(None, group)) for found in together.values()) for group in groups)


def get_copy(course_id: str, number: int, member_id: int, *, by: Actor | None = None) -> Copy:
    """Of the evidence on which the member's review rests."""
    with locked(find(course_id, number, by=by).course):
        record = find(course_id, number)
        member = next((member for member in members_of(record) if member.pk == member_id), None)
        if member and member.snapshot_id and _rests_on_snapshot(record, member):
            return copy_of(member.snapshot_id, member)
        if member is None or member.position is None or not record.evidence:
            raise NotFound
        exhibit = present_exhibit(record)
    return CaseFile(**asdict(exhibit), course_id=course_id, number=number).copy_for(member.position)
