"""Hearing a member: the invitation, what they may see, and their statement. Nothing here sends anything."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date
from uuid import UUID, uuid4

from django.utils import timezone
from msgspec.structs import replace

from collusion_edx.analysis.inputs import Learner
from collusion_edx.errors import InputError, gettext_noop
from collusion_edx.models import CaseRecord, HistoryRecord, Invitation, Member
from collusion_edx.review import BEING_HEARD, OUTCOMES, Actor, CaseFile, Happening, MemberState, Status

from ..courses import locked, restart_retention, settings_of
from .acts import Act, acting, check_length
from .files import present_file, referrals
from .formats import pack_file, unpack_file
from .identity import key_now
from .listing import find, history_of, is_present, member_view
from .shapes import Letter, Mark, MemberView, NotFound

MOST_STATEMENTS = 20


def invite(
    course_id: str, number: int, letters: Mapping[int, str], due: date, *, by: Actor, seen: int
) -> list[MemberView] | None:
    """Opens each member's page to them, with their letter and their copy of the case as it stands.

    `letters` go by member id. Returns those who are now to be told: nobody if this request was made before, and None
    if the case has changed since the revision `seen`.
    """
    check_length(*letters.values())
    with acting(course_id, number, by, seen, due, sorted(letters.items())) as act:
        if act.repeated or not act.applies:
            return [] if act.repeated else None
        members = act.chosen(letters)
        if any(member.state in OUTCOMES for member in members):
            raise InputError(
                gettext_noop("One of them already has an outcome. To hear them again, first choose Back to review.")
            )
        file = _file_about(act, members)
        invitation = Invitation.objects.create(case=act.record, file=pack_file(replace(file, history=())))
        for member in members:
            act.set_state(member, MemberState.INVITED)
            member.invitation, member.due, member.token = invitation, due, member.token or uuid4()
            act.write(Happening.INVITED, member, note=letters[member.pk], detail=due.isoformat())
        act.save()
        Invitation.objects.filter(case=act.record, member=None).delete()
        return [member_view(member, is_present(act.record, member)) for member in members]


def note_mail(course_id: str, number: int, learner: Learner, *, sent: bool) -> None:
    """Records whether a member's letter went out by mail."""
    _write(find(course_id, number), Happening.MAILED if sent else Happening.NOT_MAILED, learner)


def enter_statement(course_id: str, number: int, member_id: int, text: str, *, by: Actor, seen: int) -> None:
    """Records what a member said in person or on paper."""
    with acting(course_id, number, by, seen, Happening.HEARD, member_id, text) as act:
        if not act.repeated:
            (member,) = act.chosen([member_id])
            if member.state not in OUTCOMES:
                member.state, member.since = MemberState.REPLIED, act.now
            act.write(Happening.HEARD, member, note=text)
            act.save()


def get_letter(token: UUID) -> Letter:
    """Raises NotFound unless the invitation stands. The caller checks that `Letter.learner` is who is asking."""
    member = _invited(token)
    assert member.invitation
    assert member.due
    learner, file = Learner(member.learner, member.username), unpack_file(member.invitation.file)
    reader = _position(file, member)
    own = [line for line in history_of(member.case) if line.subject_key == member.learner]
    letters = [line for line in own if line.happening is Happening.INVITED]
    if reader is None or not letters:
        raise NotFound
    copy = replace(file.seen_by(reader), supported=is_present(member.case, member) or bool(member.case.merged_into))
    statements = tuple(
        replace(line, actor=None) for line in own if line.happening in (Happening.REPLIED, Happening.HEARD)
    )
    return Letter(file.course_id, learner, letters[-1].note, letters[-1].at, member.due, copy, reader, statements)


def reply(token: UUID, text: str) -> None:
    """Stores an invited learner's statement, also after the due date. They may add to it, but never change it."""
    check_length(text)
    with locked(_invited(token).case.course) as course:
        restart_retention(course)
        member = _invited(token)
        record = member.case
        earlier = HistoryRecord.objects.filter(case=record, happening=Happening.REPLIED, subject_key=member.learner)
        texts = list(earlier.order_by("id").values_list("note", flat=True))
        if member.state == MemberState.REPLIED and texts[-1:] == [text]:
            return
        if len(texts) >= MOST_STATEMENTS:
            raise InputError(gettext_noop("No more statements can be added here. Please write to the course staff."))
        _write(record, Happening.REPLIED, Learner(member.learner, member.username), text)
        Member.objects.filter(pk=member.pk).update(state=MemberState.REPLIED, since=timezone.now())
        CaseRecord.objects.filter(pk=record.pk).update(mark=Mark.CHANGED, revision=record.revision + 1)


def _invited(token: UUID) -> Member:
    members = Member.objects.filter(token=token, state__in=BEING_HEARD, invitation__isnull=False)
    member = members.select_related("case__course", "invitation").first()
    if member is None or not settings_of(member.case.course).enabled:
        raise NotFound
    return member


def _file_about(act: Act, members: list[Member]) -> CaseFile:
    """The committee's file if it holds them all, since that is what they have to answer."""
    referral = referrals(act.record).last() if act.record.status == Status.REFERRED else None
    if referral and referral.file:
        file = unpack_file(referral.file)
        if all(_position(file, member) is not None for member in members):
            return file
    if not all(is_present(act.record, member) for member in members):
        raise InputError(gettext_noop("The last scan does not support this, so there is no evidence to show them."))
    return present_file(act.record)


def _position(file: CaseFile, member: Member) -> int | None:
    keys = [key_now(learner, {member.username: member.learner}) for learner in file.evidence.members]
    return keys.index(member.learner) if member.learner in keys else None


def _write(record: CaseRecord, happening: Happening, learner: Learner, note: str = "") -> None:
    subject = {"subject_key": learner.key, "subject_name": learner.username}
    HistoryRecord.objects.create(case=record, happening=happening, at=timezone.now(), note=note, **subject)
