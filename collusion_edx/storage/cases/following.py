"""Brings a course's stored cases up to date with a scan. The caller holds the course's lock.

A scan only regroups: members' rows move between cases, and nothing that people did is copied, changed or dropped.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db import connection

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.findings import CaseKind, Tally, strength_of
from collusion_edx.analysis.inputs import Learner
from collusion_edx.batching import VALUES_PER_QUERY
from collusion_edx.models import Access, CaseRecord, Course, HistoryRecord, Member, Snapshot
from collusion_edx.review import CLOSED, OUTCOMES, Happening, Lapse, MemberState, Status

from ..packing import pack, unpack
from .announcing import announce
from .listing import frozen_keys, is_present, members_by_case, status_of, was_acted_on
from .shapes import Unseen
from .snapshots import pack_evidence

# The answers of an honest pair ever reach a likelihood ratio of 100 with probability 1/100 at most (Ville).
NEW_EVIDENCE = math.log(100)
_PLACE = ("username", "position", "score", "kind", "partner", "questions", "matching", "telling", "traces")
_VARIANT = re.compile(r"#-?\d+$")  # Ends the key of a variant that a scan takes for a question of its own.


class Scope(NamedTuple):
    """What a scan covered, and how that differs from the last one. It explains why a case has lapsed."""

    learners: frozenset[str]  # Keys.
    exams: frozenset[str]
    teams: Sequence[Sequence[str]] = ()
    new_settings: bool = False
    new_release: bool = False


def follow(course: Course, cases: Sequence[Case], scope: Scope, now: datetime) -> None:
    _Following(course, scope, now).run(cases)


def rename(course: Course, renamed: Mapping[str, Learner]) -> None:
    """Gives learners their new keys or names, by their old keys. Frozen evidence goes on saying the names it had."""
    moved = {}
    for members in members_by_case(course).values():
        keys = {member.learner for member in members}
        for member in members:
            new = renamed.get(member.learner, Learner(member.learner, member.username))
            if new.key != member.learner and new.key not in keys:
                moved[member.learner] = new.key
            elif new.key != member.learner or new.username == member.username:
                continue
            keys.add(new.key)
            Member.objects.filter(pk=member.pk).update(learner=new.key, username=new.username)
    for snapshot, held in frozen_keys(course).items() if moved else ():
        Snapshot.objects.filter(pk=snapshot or 0).update(keys=pack([moved.get(key, key) for key in held]))
    for old, key in moved.items():
        Access.objects.filter(course=course, subject_key=old).update(subject_key=key)


def place(record: CaseRecord, case: Case, rank: int, known: Sequence[Member], now: datetime) -> list[Member]:
    """Stores a case's evidence, with the columns by which lists need not unpack it.

    Returns the rows of its members: those `known`, or new ones. They, and the others known, are for `save_places`.
    """
    weights = (weights for position in range(len(case.members)) for weights in case.question_weights(position))
    record.kind, record.rank, record.size = case.kind, rank, len(case.members)
    record.merged_into, record.lapse = None, ""
    record.exams = "\n".join(case.exam_keys())
    record.evidence, record.last_seen = pack_evidence(case), pack(sorted({key for one in weights for key in one}))
    record.save()
    by_key, rows = {member.learner: member for member in known}, []
    for position, (learner, score) in enumerate(zip(case.members, case.scores, strict=True)):
        row = by_key.pop(learner.key, None) or Member(case=record, learner=learner.key, since=now)
        kind, tally = case.tally(position) or ("", Tally(0, 0, 0, 0))
        row.username, row.position, row.score, row.kind = learner.username, position, score, kind
        row.partner, row.questions = tally.partner if kind else None, tally.questions
        row.matching, row.telling, row.traces = tally.matching, tally.telling, tally.traces
        rows.append(row)
    for row in by_key.values():
        row.position = None
    return rows


def save_places(members: Iterable[Member]) -> None:
    """Adds the new rows, and writes what `place` set in the others. `bulk_update` would take many times as long."""
    Member.objects.bulk_create(
        members,
        batch_size=VALUES_PER_QUERY,
        update_conflicts=True,
        update_fields=_PLACE,
        unique_fields=["id"] if connection.features.supports_update_conflicts_with_target else None,
    )


def set_state(member: Member, state: MemberState, now: datetime) -> None:
    """Gives the state, with nothing left of an earlier outcome but its line of history."""
    member.waiting_since = None if member.state in OUTCOMES else member.waiting_since or member.since
    member.state, member.since = state, now
    member.told, member.appeal_until, member.appeal = False, None, ""
    member.sanction, member.with_the_case, member.cleared_on = "", False, None
    member.decided_at, member.decider_key, member.decider_name = None, "", ""


def write_line(
    record: CaseRecord, happening: Happening, at: datetime, members: Sequence[Member] = (), **fields: object
) -> HistoryRecord:
    line = HistoryRecord.objects.create(case=record, happening=happening, at=at, **fields)
    if members:
        line.members.add(*members)
    announce(line, members)
    return line


class _Earlier(NamedTuple):
    """A stored case. Members are keys. Only a group with two of its `core` can continue it."""

    number: int
    status: Status
    current: bool
    members: frozenset[str]
    core: frozenset[str]


class _Lineage(NamedTuple):
    heir_of: _Earlier | None
    # The cases of the last scan with which the group has a pair in common, but whose number it does not take.
    relatives: tuple[_Earlier, ...]


def _trace(earlier: Sequence[_Earlier], groups: Sequence[frozenset[str]]) -> list[_Lineage]:
    """Gives each group at most one earlier case, and each earlier case at most one group.

    One member in common is no link, since the evidence is about pairs.
    """
    cases_of: dict[str, set[_Earlier]] = defaultdict(set)
    for case in earlier:
        for member in case.members | case.core:
            cases_of[member].add(case)
    near = [sorted({case for member in group for case in cases_of[member]}) for group in groups]

    claims = [
        (
            case.status != Status.REFERRED,
            -len(case.members & group) / len(case.members | group),
            not case.current,
            case,
            index,
        )
        for index, group in enumerate(groups)
        for case in near[index]
        if len(group & case.core) >= 2
    ]
    heirs: dict[int, _Earlier] = {}
    taken = set()
    for *_, case, index in sorted(claims):
        if index not in heirs and case not in taken:
            heirs[index] = case
            taken.add(case)

    return [
        _Lineage(
            heirs.get(index),
            tuple(c for c in near[index] if c.current and c != heirs.get(index) and len(group & c.members) >= 2),
        )
        for index, group in enumerate(groups)
    ]


class _Following:
    def __init__(self, course: Course, scope: Scope, now: datetime) -> None:
        self.course, self.scope, self.now = course, scope, now
        records = list(CaseRecord.objects.filter(course=course).defer("evidence", "last_seen"))
        self.last_number = max((record.number for record in records), default=0)
        self.records = {record.number: record for record in records if record.kind != CaseKind.RAISED}
        by_case = members_by_case(course)
        self.members = defaultdict(list, {number: by_case[record.pk] for number, record in self.records.items()})
        self.frozen = frozen_keys(course)
        self.moved: dict[str, Member] = {}

    def run(self, cases: Sequence[Case]) -> None:
        earlier = [self._earlier(record) for record in self.records.values()]
        groups = [frozenset(member.key for member in case.members) for case in cases]
        lineages = _trace(earlier, groups)
        heirs = {lineage.heir_of: group for lineage, group in zip(lineages, groups, strict=True)}
        # Members move first, or the cases that they leave would count them as gone.
        records = [self._record_for(group, lineage, heirs) for group, lineage in zip(groups, lineages, strict=True)]
        absorbed_by: dict[_Earlier, CaseRecord] = {}
        for rank, (case, record, lineage) in enumerate(zip(cases, records, lineages, strict=True)):
            self._continue(record, case, rank, lineage.heir_of)
            for relative in lineage.relatives:
                if relative not in heirs and lineage.heir_of:
                    absorbed_by.setdefault(relative, record)
        save_places(member for record in records for member in self.members[record.number])
        for before in earlier:
            if before.current and before not in heirs:
                self._end(self.records[before.number], absorbed_by.get(before))
        self._return_strays()

    def _earlier(self, record: CaseRecord) -> _Earlier:
        """A case must not drift, scan by scan, from those whom staff acted on to others."""
        members = self.members[record.number]
        placed = frozenset(member.learner for member in members if member.position is not None)
        decided = frozenset(member.learner for member in members if member.referred or member.with_the_case)
        frozen = frozenset(key for member in members for key in self.frozen.get(member.snapshot_id, ()) if key)
        core = next((keys for keys in (decided, frozen) if len(keys) > 1), placed)
        return _Earlier(record.number, Status(record.status), record.rank is not None, placed, core)

    def _record_for(
        self, group: frozenset[str], lineage: _Lineage, heirs: Mapping[_Earlier | None, frozenset[str]]
    ) -> CaseRecord:
        before = lineage.heir_of
        if before:
            record = self.records[before.number]
        else:
            self.last_number += 1
            record = self.records[self.last_number] = CaseRecord.objects.create(
                course=self.course, number=self.last_number, found_at=self.now, status=Status.OPEN, mark=Unseen.NEW
            )
        appears = not (before and before.current)
        for relative in lineage.relatives:
            source, staying = self.records[relative.number], heirs.get(relative)
            moved = {
                member.learner
                for member in list(self.members[source.number])
                if member.learner in group - (staying or frozenset())
                and self._belongs_with(member, group)
                and (appears or not member.with_the_case)  # A dismissal or a permission was about another group.
                and self._move(member, source, record, leave_place=staying is None)
            }
            if appears:
                # The part takes over a decision that covered all its members.
                if closed := relative.status in CLOSED and moved == group:
                    record.status, record.mark, record.returned = relative.status, "", False
                status = relative.status if closed else ""
                write_line(record, Happening.SPLIT_FROM, self.now, other=source.number, status=status)
        if appears and not lineage.relatives:
            write_line(record, Happening.FOUND_AGAIN if before else Happening.FOUND, self.now)
        return record

    def _belongs_with(self, member: Member, group: Iterable[str]) -> bool:
        """A review goes only to a group that holds someone else of the evidence on which it rests."""
        frozen = self.frozen.get(member.snapshot_id)
        return frozen is None or bool(set(frozen).intersection(group) - {member.learner})

    def _move(self, member: Member, source: CaseRecord, target: CaseRecord, *, leave_place: bool) -> bool:
        """Says whether the row has left. Two reviews of one learner become one only if that ends neither."""
        own = next((row for row in self.members[target.number] if row.learner == member.learner), None)
        if own and was_acted_on(member) and was_acted_on(own) and not (own.with_the_case and not own.token):
            return False
        self.members[source.number].remove(member)
        seat = {"learner": member.learner, "username": member.username, "position": member.position}
        if own and not was_acted_on(member):
            _fold(member, into=own)
            member = own
        else:
            if own:
                self.members[target.number].remove(own)
                _fold(own, into=member)
            member.case, member.position = target, own.position if own else None
            member.save()
            self.members[target.number].append(member)
        self.moved[member.learner] = member
        if leave_place:  # By these, a later scan recognises the case if the group comes back.
            self.members[source.number].append(Member.objects.create(case=source, since=self.now, **seat))
        return True

    def _continue(self, record: CaseRecord, case: Case, rank: int, before: _Earlier | None) -> None:
        known = self.members[record.number]
        gist, was_closed = _gist(record, known), record.status in CLOSED
        stored = record.status, record.returned, record.revision
        rows = place(record, case, rank, known, self.now)
        known.extend([row for row in rows if row not in known])
        keys = {row.learner for row in rows}
        if before and (joined := [row for row in rows if row.learner not in before.members]):
            for row in joined:  # One by one, since MySQL gives back no ids otherwise, and the history points to them.
                row.save()
            write_line(record, Happening.JOINED, self.now, joined)
        if before and (left := sorted(before.members - keys)):
            row_of = self.moved | {row.learner: row for row in known}
            write_line(record, Happening.LEFT, self.now, [row_of[key] for key in left])
        returning = [row for row in rows if _comes_up_again(row, case)]
        for row in returning:
            set_state(row, MemberState.TO_REVIEW, self.now)
            row.referred = False
            row.save()
        record.status = status_of(record, known)
        if returning or (was_closed and record.status not in CLOSED):
            record.returned = True
            write_line(record, Happening.RETURNED, self.now, returning)
        if before and (keys != before.members or returning or not before.current or gist != _gist(record, rows)):
            record.revision += 1
            if record.status not in CLOSED and record.mark != Unseen.NEW:
                record.mark = Unseen.CHANGED
        if stored != (record.status, record.returned, record.revision):
            record.save(update_fields=("status", "returned", "revision", "mark"))

    def _end(self, record: CaseRecord, successor: CaseRecord | None) -> None:
        members = self.members[record.number]
        record.rank = record.evidence = None
        record.merged_into = successor.number if successor else None
        if successor:
            write_line(record, Happening.MERGED_INTO, self.now, other=successor.number)
            write_line(successor, Happening.ABSORBED, self.now, other=record.number)
        else:
            record.lapse = self._why_lapsed(record, [member for member in members if member.position is not None])
            record.status = status_of(record, members)
            write_line(record, Happening.LAPSED, self.now, detail=record.lapse)
        # A committee or a learner may be acting on it, so staff must notice that it has gone.
        pursued = any(was_acted_on(member) and member.state != MemberState.CLEARED for member in members)
        record.mark = Unseen.CHANGED if pursued else ""
        record.revision += 1
        record.save()

    def _return_strays(self) -> None:
        """Those who came in by a merger and have dropped out go back to the case in which they were acted on.

        Otherwise their review would go on in the file of people with whom they have nothing to do.
        """
        frozen_in = dict(Snapshot.objects.filter(case__course=self.course).values_list("id", "case__number"))
        for record in self.records.values():
            members = self.members[record.number]
            placed = [member.learner for member in members if member.position is not None]
            for member in [member for member in members if not is_present(record, member)]:
                home = self.records[frozen_in.get(member.snapshot_id or 0, record.number)]
                if home is record or self._belongs_with(member, placed):
                    continue
                if self._move(member, record, home, leave_place=member.position is not None):
                    if home.merged_into:
                        self._end(home, None)
                    for changed in (record, home):
                        changed.status = status_of(changed, self.members[changed.number])
                        changed.revision += 1
                        changed.save(update_fields=("status", "revision"))

    def _why_lapsed(self, record: CaseRecord, members: list[Member]) -> Lapse:
        scope = self.scope
        teammates = (sum(m.learner in team or m.username in team for m in members) for team in scope.teams)
        causes = {
            Lapse.LEFT_OUT: len(members) < record.size or any(m.learner not in scope.learners for m in members),
            Lapse.TEAM: max(teammates, default=0) > 1,
            Lapse.EXAMS: not scope.exams.issuperset(filter(None, record.exams.split("\n"))),
            Lapse.SETTINGS: scope.new_settings,
            Lapse.RELEASE: scope.new_release,
        }
        return next((cause for cause, holds in causes.items() if holds), Lapse.ANSWERS)


def _fold(row: Member, *, into: Member) -> None:
    """Both are of one learner."""
    into.lines.add(*row.lines.values_list("id", flat=True))
    row.delete()


def _comes_up_again(member: Member, case: Case) -> bool:
    """Only questions that are new since the member was cleared count, and not old answers that now weigh more."""
    if member.cleared_on is None or member.position is None:
        return False
    known = unpack(member.cleared_on, frozenset[str])
    # As more variants of a randomised question come in, scans split it up and later pool it again.
    pooled = {_VARIANT.sub("", key) for key in known}

    def is_new(key: str) -> bool:
        return not (key in known or key in pooled or _VARIANT.sub("", key) in known)

    return any(
        sum(weight for key, weight in weights.items() if is_new(key)) >= NEW_EVIDENCE
        for weights in case.question_weights(member.position)
    )


def _gist(record: CaseRecord, members: list[Member]) -> object:
    """What staff would notice if it changed."""
    score = max((member.score for member in members if member.position is not None), default=0)
    return record.kind, strength_of(score), set(record.exams.split("\n"))
