"""What staff decide: about a case as a whole, or about some of its members.

Each function takes the revision that its author has `seen`, and says whether the decision was applied. If the case
has changed since, it is not, and the wish and the note go into the history. The same request twice counts once.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from django.db.models import Max
from django.utils import timezone
from msgspec.structs import replace

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.detectors import AnyFinding
from collusion_edx.analysis.detectors.raised import Occasion, Raised
from collusion_edx.analysis.findings import CaseKind
from collusion_edx.analysis.inputs import Learner
from collusion_edx.errors import InputError, gettext_noop
from collusion_edx.models import CaseRecord, Member
from collusion_edx.review import CLOSED, OUTCOMES, Actor, Happening, MemberState, Status

from ..courses import ensure_course, locked, restart_retention, settings_of
from .acts import Act, acting, check_length
from .files import present_file
from .formats import pack_file
from .listing import is_present, members_by_case
from .rows import describe, write_members
from .shapes import NotFound

AFTER_THE_SCANS = 2**30  # The rank of a raised case.


def decide(course_id: str, number: int, status: Status, *, by: Actor, seen: int, note: str = "") -> bool:
    """Dismisses or allows a case, which clears its members; refers all who have no outcome; or reopens it."""
    status = Status(status)
    with acting(course_id, number, by, seen, status, note) as act:
        if act.repeated:
            pass
        elif not act.applies:
            act.write(Happening.NOT_APPLIED, status=status, note=note)
        elif status is Status.REFERRED:
            undecided = (m for m in act.members if m.state not in OUTCOMES or m.with_the_case)
            _refer(act, [member for member in undecided if is_present(act.record, member)], note)
        else:
            _close_or_reopen(act, status, note)
    return act.applies


def refer(course_id: str, number: int, members: Collection[int], *, by: Actor, seen: int, note: str = "") -> bool:
    """Refers these members, given by id, and freezes the case file."""
    with acting(course_id, number, by, seen, Status.REFERRED, sorted(members), note) as act:
        if act.repeated:
            pass
        elif act.applies:
            _refer(act, act.chosen(members), note)
        else:
            for member in act.chosen(members):
                act.write(Happening.NOT_APPLIED, member, status=Status.REFERRED, note=note)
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
) -> bool:
    """Gives these members an outcome. TO_REVIEW takes back an outcome, an invitation or a referral."""
    state = MemberState(state)
    if state not in (*OUTCOMES, MemberState.TO_REVIEW):
        raise ValueError(f"{state} is no outcome.")
    if sanction and state not in (MemberState.WARNED, MemberState.UPHELD):
        raise InputError(gettext_noop("A sanction goes only with the outcomes warned and upheld."))
    with acting(course_id, number, by, seen, state, sorted(members), note, sanction) as act:
        if act.repeated:
            pass
        elif act.applies:
            for member in act.chosen(members):
                act.set_state(member, state, decided=state in OUTCOMES)
                member.sanction = sanction
                member.referred &= state in OUTCOMES
                act.write(Happening.STATE_SET, member, state=state, note=note, detail=sanction)
            if act.record.status == Status.REFERRED and not any(member.referred for member in act.members):
                act.record.status = Status.OPEN
            act.save()
        else:
            for member in act.chosen(members):
                act.write(Happening.NOT_APPLIED, member, state=state, note=note, detail=sanction)
    return act.applies


def add_note(course_id: str, number: int, note: str, *, by: Actor, seen: int) -> None:
    """Adds a note to the history, and changes nothing else."""
    with acting(course_id, number, by, seen, Happening.NOTED, note) as act:
        if not act.repeated:
            act.write(Happening.NOTED, note=note)


def raise_case(
    course_id: str,
    learners: Sequence[Learner],
    occasion: Occasion,
    *,
    by: Actor,
    note: str,
    findings: Sequence[AnyFinding] = (),
) -> int:
    """Opens a case that no scan did, and returns its number. No scan changes or ends it.

    `note` gives the reason, and `findings` any evidence that was on the page. If staff have already raised a case of
    exactly these learners, the note goes to that one.
    """
    check_length(note)
    if not learners:
        raise InputError(gettext_noop("Choose one or more learners."))
    case = Case.of([Raised(tuple(learners), (0.0,) * len(learners), occasion), *findings])
    with locked(ensure_course(course_id)) as course:
        if not settings_of(course).enabled:
            raise NotFound
        restart_retention(course)
        records, members = CaseRecord.objects.filter(course=course), members_by_case(course)
        for record in records.filter(kind=CaseKind.RAISED).defer("evidence"):
            if {member.learner for member in members[record.pk]} == {member.key for member in case.members}:
                if not (act := Act(record, by, 0, note)).repeated:
                    act.write(Happening.NOTED, note=note)
                return record.number
        number = (records.aggregate(last=Max("number"))["last"] or 0) + 1
        record = CaseRecord(course=course, number=number, found_at=timezone.now(), status=Status.OPEN)
        describe(record, case, AFTER_THE_SCANS)
        record.save()
        Member.objects.bulk_create(write_members(record, case, [], record.found_at))
        Act(record, by, 0, note).write(Happening.RAISED, note=note)
    return number


def _close_or_reopen(act: Act, status: Status, note: str) -> None:
    if status in CLOSED and any(member.state in (MemberState.WARNED, MemberState.UPHELD) for member in act.members):
        raise InputError(
            gettext_noop("A member has the outcome warned or upheld. Change that outcome first, or clear the others.")
        )
    for member in act.members:
        member.referred = False
        if status in CLOSED and (member.state != MemberState.CLEARED or member.with_the_case):
            act.set_state(member, MemberState.CLEARED, decided=True)
            member.with_the_case = True
        elif member.with_the_case:
            act.set_state(member, MemberState.TO_REVIEW)
        if status is Status.ALLOWED:
            member.cleared_on = None  # Teammates will go on giving the same answers.
    act.record.status = status
    act.save()
    act.write(Happening.DECIDED, status=status, note=note)


def _refer(act: Act, members: list[Member], note: str) -> None:
    if act.record.evidence is None or not all(is_present(act.record, member) for member in members):
        raise InputError(gettext_noop("The last scan does not support this, so it cannot be referred."))
    if not members:
        raise InputError(gettext_noop("Every member already has an outcome."))
    line = act.write(Happening.DECIDED, status=Status.REFERRED, note=note)
    for member in members:
        if member.state == MemberState.CLEARED:
            act.set_state(member, MemberState.TO_REVIEW)
        member.referred = True
        act.write(Happening.REFERRED, member)
    act.record.status = Status.REFERRED
    act.save()
    line.file = pack_file(replace(present_file(act.record), frozen_at=act.now))
    line.save()
