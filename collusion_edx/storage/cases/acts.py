"""What staff decide, and what all their acts share: the lock, the check that they saw the case as it is, the history.

A decision takes the revision that its author has `seen`, and says whether it was applied. If the case
has changed since, it is not, and the wish and the note go into the history. `once` is the one-time token of the
form: a request that comes again with it counts once. Without one, every call is an act. `unheard` is the reason for
referring or upholding those members who have made no statement; the pages ask for it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from django.db.models import Max
from django.utils import timezone

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.detectors import AnyFinding
from collusion_edx.analysis.detectors.raised import Occasion, Raised
from collusion_edx.analysis.findings import CaseKind
from collusion_edx.analysis.inputs import Learner
from collusion_edx.errors import InputError, gettext_noop
from collusion_edx.models import CaseRecord, HistoryRecord, Member
from collusion_edx.review import (
    ADVERSE,
    CLOSED,
    LONGEST_TEXT,
    OUTCOMES,
    STATEMENTS,
    Actor,
    Appeal,
    Happening,
    MemberState,
    Status,
)

from .. import jobs
from ..courses import ensure_course, locked, mark_changed, restart_retention, settings_of
from ..packing import digest, pack
from .following import place, save_places, set_state, write_line
from .listing import find, history_of, in_sight, is_present, members_by_case, members_of, status_of
from .shapes import NotFound
from .snapshots import freeze

AFTER_THE_SCANS = 2**30  # The rank of a raised case.


class Act:
    """One request by a member of staff, under the course's lock."""

    def __init__(self, record: CaseRecord, by: Actor, seen: int, once: str, request: object) -> None:
        self.record, self.by, self.now = record, by, timezone.now()
        self._rows = members_of(record)
        self.members = in_sight(record, self._rows)
        self._token = token_of(once, request)
        lines = HistoryRecord.objects.filter(case=record, act=self._token).exclude(act="")
        before = set(lines.values_list("happening", flat=True))
        self.repeated = bool(before)
        # A scan, a colleague or a reply may have changed the case since its page was loaded.
        unchanged = seen == record.revision and settings_of(record.course).enabled
        self.applies = Happening.NOT_APPLIED not in before if before else unchanged

    def chosen(self, ids: Collection[int]) -> list[Member]:
        chosen = [member for member in self.members if member.pk in ids]
        if not chosen or len(chosen) < len(set(ids)):
            raise InputError(gettext_noop("Choose one or more of this case's members."))
        return chosen

    def goes_ahead(self, members: Collection[int] | None, **wish: object) -> bool:
        """False for a repeat, and for a wish that was overtaken, which is then kept. None stands for all members."""
        if not (self.repeated or self.applies):
            self.write(Happening.NOT_APPLIED, self.members if members is None else self.chosen(members), **wish)
        return self.applies and not self.repeated

    def write(self, happening: Happening, members: Sequence[Member], **fields: object) -> HistoryRecord:
        signed = {"actor_key": self.by.key, "actor_name": self.by.username, "act": self._token}
        return write_line(self.record, happening, self.now, members, **signed, **fields)

    def freeze(self, members: Sequence[Member], *, anew: bool = False) -> int | None:
        """The first act on a member freezes their evidence. Returns the snapshot's id, if this act did so for any.

        With `anew`, the present evidence takes the place of what they had. That stays in the file.
        """
        fresh = [
            member
            for member in members
            if is_present(self.record, member)
            and (anew or not member.snapshot_id or (member.state == MemberState.TO_REVIEW and not member.referred))
        ]
        if not fresh:
            return None
        snapshot: int = freeze(self.record, self._rows, self.now).pk
        for member in fresh:
            member.snapshot_id = snapshot
        return snapshot

    def excuse(self, members: Sequence[Member], unheard: str) -> None:
        silent = [member for member in members if unheard and not member.lines.filter(happening__in=STATEMENTS)]
        if silent:
            self.write(Happening.UNHEARD, silent, note=unheard)

    def decide(self, member: Member, state: MemberState) -> None:
        if member.appeal == Appeal.WAITING:
            raise InputError(gettext_noop("One of them has appealed. Decide the appeal first."))
        set_state(member, state, self.now)
        if state in OUTCOMES:
            member.decided_at, member.decider_key, member.decider_name = self.now, self.by.key, self.by.username
        if state is MemberState.CLEARED:
            member.cleared_on = self.record.last_seen

    def save(self) -> None:
        for member in self.members:
            member.save()
        self.record.status = status_of(self.record, self.members)
        self.record.mark, self.record.returned = "", False
        self.record.revision += 1
        self.record.save()


@contextmanager
def acting(course_id: str, number: int, by: Actor, seen: int, once: str, *request: object) -> Iterator[Act]:
    check_length(*(text for text in request if isinstance(text, str)))
    # What someone wrote is kept also if a colleague has just switched the course off.
    with locked(find(course_id, number, even_if_off=True).course) as course:
        act = Act(find(course_id, number, by=by, even_if_off=True), by, seen, once, request)
        before = _cleared(act.members)
        yield act
        restart_retention(course)
        if _cleared(act.members) != before:  # They move to another engagement cohort.
            mark_changed(course)
            jobs.request(course, jobs.SCAN)


def token_of(once: str, request: object) -> str:
    """A browser's Back button brings a used form up again. With other words in it, that is a new request."""
    return digest((once, request)) if once else ""


def joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def check_length(*texts: str) -> None:
    if any(len(text) > LONGEST_TEXT for text in texts):
        raise InputError(gettext_noop("A text can have %(limit)s characters at most."), limit=LONGEST_TEXT)


def decide(
    course_id: str, number: int, status: Status, *, by: Actor, seen: int, note: str = "", once: str = ""
) -> bool:
    """Dismisses or allows a case, which clears its members; refers all who have no outcome; or reopens it."""
    status = Status(status)
    with acting(course_id, number, by, seen, once, status, note) as act:
        if act.goes_ahead(None, status=status, note=note):
            if status is Status.REFERRED:
                _refer(act, [member for member in act.members if not _has_own_outcome(member)], note)
            else:
                _close_or_reopen(act, status, note)
    return act.applies


def refer(
    course_id: str,
    number: int,
    members: Collection[int],
    *,
    by: Actor,
    seen: int,
    note: str = "",
    unheard: str = "",
    once: str = "",
) -> bool:
    """Refers these members, given by id, with the evidence and the history as they stand."""
    with acting(course_id, number, by, seen, once, Status.REFERRED, sorted(members), note, unheard) as act:
        if act.goes_ahead(members, status=Status.REFERRED, note=joined(note, unheard)):
            act.excuse(act.chosen(members), unheard)
            _refer(act, act.chosen(members), note)
    return act.applies


def set_outcome(
    course_id: str,
    number: int,
    members: Collection[int],
    state: MemberState,
    *,
    by: Actor,
    seen: int,
    note: str = "",
    sanction: str = "",
    unheard: str = "",
    once: str = "",
) -> bool:
    """Gives these members an outcome. TO_REVIEW takes back an outcome, an invitation or a referral."""
    state = MemberState(state)
    if state not in (*OUTCOMES, MemberState.TO_REVIEW):
        raise ValueError(f"{state} is no outcome.")
    if sanction and state not in ADVERSE:
        raise InputError(gettext_noop("A sanction goes only with the outcomes warned and upheld."))
    wish = {"state": state, "note": note, "detail": sanction}
    with acting(course_id, number, by, seen, once, state, sorted(members), note, sanction, unheard) as act:
        if act.goes_ahead(members, **wish | {"note": joined(note, unheard)}):
            chosen = act.chosen(members)
            act.excuse(chosen, unheard)
            snapshot = act.freeze(chosen) if state in OUTCOMES else None
            for member in chosen:
                act.decide(member, state)
                member.sanction = sanction
                member.referred &= state in OUTCOMES
            act.write(Happening.STATE_SET, chosen, snapshot_id=snapshot, **wish)
            act.save()
    return act.applies


def add_note(
    course_id: str, number: int, note: str, *, by: Actor, seen: int = 0, members: Collection[int] = (), once: str = ""
) -> None:
    """Adds a note about these members, or about all, and changes nothing else.

    It takes `seen` as other acts do, but no change to the case overtakes a note.
    """
    with acting(course_id, number, by, seen, once, Happening.NOTED, sorted(members), note) as act:
        if not act.repeated:
            act.write(Happening.NOTED, act.chosen(members) if members else act.members, note=note)


def raise_case(
    course_id: str,
    learners: Sequence[Learner],
    occasion: Occasion,
    *,
    by: Actor,
    note: str,
    findings: Sequence[AnyFinding] = (),
    once: str = "",
) -> int:
    """Opens a case that no scan did, and returns its number. No scan changes or ends it.

    `note` gives the reason, and `findings` any evidence that was on the page. If staff have already raised a case of
    exactly these learners, the note goes to that one, and those who were cleared in it are to review again.
    """
    check_length(note)
    if not learners:
        raise InputError(gettext_noop("Choose one or more learners."))
    if not (findings and isinstance(findings[0], Raised)):
        findings = [Raised(tuple(learners), (0.0,) * len(learners), occasion), *findings]
    case = Case.of(findings)
    with locked(ensure_course(course_id)) as course:
        if not settings_of(course).enabled:
            raise NotFound
        records, members, now = CaseRecord.objects.filter(course=course), members_by_case(course), timezone.now()
        keys = {member.key for member in case.members}
        raised = records.filter(kind=CaseKind.RAISED).defer("evidence")
        record = next((one for one in raised if {member.learner for member in members[one.pk]} == keys), None)
        if is_new := record is None:
            number = (records.aggregate(last=Max("number"))["last"] or 0) + 1
            record = records.create(course=course, number=number, found_at=now, status=Status.OPEN)
            save_places(place(record, case, AFTER_THE_SCANS, [], now))
        assert record
        with acting(course_id, record.number, by, 0, once, note) as act:
            if not act.repeated:
                _raise(act, case, note, now, is_new=is_new)
    return record.number


def _raise(act: Act, case: Case, note: str, now: datetime, *, is_new: bool) -> None:
    if cleared := [member for member in act.members if member.state == MemberState.CLEARED]:
        place(act.record, case, AFTER_THE_SCANS, act.members, now)
        for member in cleared:
            act.decide(member, MemberState.TO_REVIEW)
            member.referred = False
        act.record.found_at = now  # It also dates a raised case's evidence.
        act.save()
    act.write(Happening.RAISED if is_new or cleared else Happening.NOTED, act.members, note=note)


def _close_or_reopen(act: Act, status: Status, note: str) -> None:
    if status in CLOSED and any(member.state in ADVERSE for member in act.members):
        raise InputError(
            gettext_noop("A member has the outcome warned or upheld. Change that outcome first, or clear the others.")
        )
    undecided = [member for member in act.members if not _has_own_outcome(member)]
    snapshot = act.freeze(undecided) if status in CLOSED else None
    for member in undecided:
        if status in CLOSED:
            act.decide(member, MemberState.CLEARED)
            member.with_the_case = True
        elif member.with_the_case or (member.referred and member.state == MemberState.TO_REVIEW):
            act.decide(member, MemberState.TO_REVIEW)
        member.referred &= status in CLOSED
    if status is Status.ALLOWED:
        for member in act.members:
            member.cleared_on = None  # Teammates will go on giving the same answers.
    act.record.status = status
    act.write(Happening.DECIDED, act.members, status=status, note=note, snapshot_id=snapshot)
    act.save()


def _refer(act: Act, members: list[Member], note: str) -> None:
    act.freeze(members, anew=True)
    if not all(member.snapshot_id for member in members) or not (members or act.record.evidence):
        raise InputError(gettext_noop("The last scan does not support this, so it cannot be referred."))
    if not members:
        raise InputError(gettext_noop("Every member already has an outcome."))
    by_snapshot = defaultdict(list)
    for member in members:
        if member.state in (MemberState.CLEARED, MemberState.TO_REVIEW):
            act.decide(member, MemberState.TO_REVIEW)
        member.referred = True
        by_snapshot[member.snapshot_id].append(member)
    lines = [
        act.write(Happening.REFERRED, group, status=Status.REFERRED, note=note, snapshot_id=snapshot)
        for snapshot, group in by_snapshot.items()
    ]
    cited = pack([line.id for line in history_of(act.record, act.members)])
    HistoryRecord.objects.filter(pk__in=[line.pk for line in lines]).update(cites=cited)
    act.save()


def _has_own_outcome(member: Member) -> bool:
    return member.state in OUTCOMES and not member.with_the_case


def _cleared(members: list[Member]) -> set[int]:
    return {member.pk for member in members if member.state == MemberState.CLEARED}
