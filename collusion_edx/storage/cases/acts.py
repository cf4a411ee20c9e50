"""What all of staff's acts on a case share: the lock, the check that they saw it as it is, and the history."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime

from django.utils import timezone

from collusion_edx.errors import InputError, gettext_noop
from collusion_edx.models import CaseRecord, HistoryRecord, Member
from collusion_edx.review import BEING_HEARD, CLOSED, LONGEST_TEXT, Actor, Happening, MemberState, Status

from .. import jobs
from ..courses import locked, mark_changed, restart_retention
from ..packing import digest
from .listing import find, is_present, members_of, was_pursued


class Act:
    """One request by a member of staff, under the course's lock."""

    def __init__(self, record: CaseRecord, by: Actor, seen: int, request: object) -> None:
        self.record, self.by, self.now = record, by, timezone.now()
        self.members = members_of(record)
        self._digest = digest((by.key, seen, request))
        before = set(HistoryRecord.objects.filter(case=record, act=self._digest).values_list("happening", flat=True))
        self.repeated = bool(before)
        # A scan, a colleague or a reply may have changed the case since its page was loaded.
        self.applies = Happening.NOT_APPLIED not in before if before else seen == record.revision

    def chosen(self, ids: Collection[int]) -> list[Member]:
        """Those of the members whom the page offers."""
        offered = (m for m in self.members if is_present(self.record, m) or was_pursued(m))
        chosen = [member for member in offered if member.pk in ids]
        if not chosen or len(chosen) < len(set(ids)):
            raise InputError(gettext_noop("Choose one or more of this case's members."))
        return chosen

    def write(self, happening: Happening, member: Member | None = None, **fields: object) -> HistoryRecord:
        return HistoryRecord.objects.create(
            case=self.record,
            happening=happening,
            at=self.now,
            actor_key=self.by.key,
            actor_name=self.by.username,
            subject_key=member.learner if member else "",
            subject_name=member.username if member else "",
            act=self._digest,
            **fields,
        )

    def set_state(self, member: Member, state: MemberState, *, decided: bool = False) -> None:
        """Anything but clearing a member reopens a closed case."""
        if state is not MemberState.CLEARED and self.record.status in CLOSED:
            self.record.status = Status.OPEN
        set_state(member, state, self.now)
        if decided:
            member.decided_at, member.decider_key, member.decider_name = self.now, self.by.key, self.by.username
        if state is MemberState.CLEARED:
            member.cleared_on = self.record.last_seen

    def save(self) -> None:
        for member in self.members:
            member.save()
        self.record.mark, self.record.returned = "", False
        self.record.revision += 1
        self.record.save()


@contextmanager
def acting(course_id: str, number: int, by: Actor, seen: int, *request: object) -> Iterator[Act]:
    check_length(*(text for text in request if isinstance(text, str)))
    with locked(find(course_id, number).course) as course:
        act = Act(find(course_id, number), by, seen, request)
        before = _cleared(act.members)
        yield act
        restart_retention(course)
        if _cleared(act.members) != before:  # They move to another engagement cohort.
            mark_changed(course)
            jobs.request(course, jobs.SCAN)


def set_state(member: Member, state: MemberState, now: datetime) -> None:
    """Gives the state, with nothing left of an earlier outcome or of an invitation that it ends."""
    member.state, member.since = state, now
    member.sanction, member.with_the_case, member.cleared_on = "", False, None
    member.decided_at, member.decider_key, member.decider_name = None, "", ""
    if state not in BEING_HEARD:
        member.invitation = member.token = None


def check_length(*texts: str) -> None:
    if any(len(text) > LONGEST_TEXT for text in texts):
        raise InputError(gettext_noop("A text can have %(limit)s characters at most."), limit=LONGEST_TEXT)


def _cleared(members: list[Member]) -> set[int]:
    return {member.pk for member in members if member.state == MemberState.CLEARED}
