"""Hearing a member: the invitation, what they may see, and their statement. Nothing here sends anything."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from uuid import UUID, uuid4

from django.utils import timezone
from msgspec.structs import replace

from collusion_edx.analysis.inputs import Learner
from collusion_edx.errors import InputError, gettext_noop
from collusion_edx.models import CaseRecord, Member
from collusion_edx.review import OUTCOMES, Actor, Happening, MemberState

from ..courses import locked, restart_retention
from .acts import acting, check_length, token_of
from .following import write_line
from .listing import is_present, line_ids, lines_with, member_view, standing_of
from .shapes import Letter, Mark, MemberView, NotFound
from .snapshots import copy_of

MOST_STATEMENTS = 20


def invite(
    course_id: str, number: int, letters: Mapping[int, str], due: date, *, by: Actor, seen: int, once: str = ""
) -> list[MemberView] | None:
    """Opens each member's page to them, with their letter and their copy of the evidence.

    `letters` go by member id. Returns those who are now to be told: nobody if this request was made before, and None
    if the case has changed since the revision `seen`.
    """
    check_length(*letters.values())
    with acting(course_id, number, by, seen, once, due, sorted(letters.items())) as act:
        if act.repeated or not act.applies:
            return [] if act.repeated else None
        members = act.chosen(letters)
        if any(member.state in OUTCOMES for member in members):
            raise InputError(
                gettext_noop("One of them already has an outcome. To hear them again, first choose Back to review.")
            )
        # Those who are referred have to answer what the committee has.
        act.freeze([member for member in members if not member.referred], anew=True)
        for member in members:
            if not member.snapshot_id:
                raise InputError(
                    gettext_noop("The last scan does not support this, so there is no evidence to show them.")
                )
            copy_of(member.snapshot_id, member)
            act.decide(member, MemberState.INVITED)
            member.due, member.token = due, member.token or uuid4()
            letter = {"note": letters[member.pk], "detail": due.isoformat(), "snapshot_id": member.snapshot_id}
            act.write(Happening.INVITED, [member], **letter)
        act.save()
        return [member_view(member, is_present(act.record, member)) for member in members]


def note_mail(token: UUID, *, sent: bool) -> None:
    """Records whether a member's letter went out by mail. Raises NotFound if they have retired meanwhile."""
    with _locked_member(token) as member:
        write_line(member.case, Happening.MAILED if sent else Happening.NOT_MAILED, timezone.now(), [member])


def enter_statement(
    course_id: str, number: int, member_id: int, text: str, *, by: Actor, seen: int = 0, once: str = ""
) -> None:
    """Records what a member said in person or on paper. No change to the case overtakes it."""
    with acting(course_id, number, by, seen, once, Happening.HEARD, member_id, text) as act:
        if not act.repeated:
            (member,) = act.chosen([member_id])
            snapshot = act.freeze([member])
            if member.state in (MemberState.TO_REVIEW, MemberState.INVITED):
                member.state, member.since = MemberState.REPLIED, act.now
            act.write(Happening.HEARD, [member], note=text, snapshot_id=snapshot)
            act.save()


def get_letter(token: UUID) -> Letter:
    """A learner's page, which stays theirs for good. The caller checks that `Letter.learner` is who is asking."""
    with _locked_member(token) as member:
        own = lines_with(line_ids([member]))
        last = member.lines.filter(happening=Happening.INVITED).order_by("id").last()
        if last is None or last.snapshot_id is None or member.due is None:
            raise NotFound
        return Letter(
            course_id=member.case.course.key,
            learner=Learner(member.learner, member.username),
            text=last.note,
            sent_at=last.at,
            due=member.due,
            standing=standing_of(member),
            copy=copy_of(last.snapshot_id, member),
            statements=tuple(
                replace(line, actor=None) for line in own if line.happening in (Happening.REPLIED, Happening.HEARD)
            ),
        )


def reply(token: UUID, text: str, *, once: str = "") -> None:
    """Stores a learner's statement, also after the due date or an outcome. They may add to it, but never change it."""
    check_length(text)
    with _locked_member(token) as member:
        act, now = token_of(once, text), timezone.now()
        earlier = list(member.lines.filter(happening=Happening.REPLIED).values_list("act", flat=True))
        if act and act in earlier:
            return
        if len(earlier) >= MOST_STATEMENTS:
            raise InputError(gettext_noop("No more statements can be added here. Please write to the course staff."))
        write_line(member.case, Happening.REPLIED, now, [member], note=text, act=act)
        if member.state == MemberState.INVITED:
            member.state, member.since = MemberState.REPLIED, now
            member.save()
        CaseRecord.objects.filter(pk=member.case_id).update(mark=Mark.CHANGED, revision=member.case.revision + 1)
        restart_retention(member.case.course)


@contextmanager
def _locked_member(token: UUID) -> Iterator[Member]:
    def member() -> Member:
        found = Member.objects.filter(token=token).select_related("case__course").defer("case__evidence").first()
        if found is None:
            raise NotFound
        return found

    with locked(member().case.course):
        yield member()  # Anew, since a scan or a retirement may have had the lock.
