"""What passes between staff and a member: letters, statements and an appeal. Nothing here sends anything."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from uuid import UUID, uuid4

from django.utils import timezone
from msgspec.structs import replace

from collusion_edx.analysis.inputs import Learner
from collusion_edx.errors import InputError, gettext_noop
from collusion_edx.models import CaseRecord, Member
from collusion_edx.review import LETTERS, OUTCOMES, STATEMENTS, Actor, Appeal, Happening, MemberState, Phase

from ..courses import locked, restart_retention
from .acts import acting, check_length, joined, token_of
from .following import set_state, write_line
from .listing import is_present, line_ids, lines_with, member_view, standing_of
from .shapes import Letter, MemberView, NotFound, Unseen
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
                gettext_noop("One of them already has an outcome. To hear them again, first take that outcome back.")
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


def tell_outcome(
    course_id: str,
    number: int,
    letters: Mapping[int, str],
    appeal_until: date | None,
    *,
    by: Actor,
    seen: int,
    once: str = "",
) -> list[MemberView] | None:
    """Shows each member their outcome on their page, with their letter. It returns what `invite` does.

    Those who can appeal may do so there until the end of that day.
    """
    check_length(*letters.values())
    with acting(course_id, number, by, seen, once, Happening.TOLD, appeal_until, sorted(letters.items())) as act:
        if act.repeated or not act.applies:
            return [] if act.repeated else None
        members = act.chosen(letters)
        if any(standing_of(member).phase not in (Phase.DECIDED, Phase.TOLD) for member in members):
            raise InputError(gettext_noop("One of them has no outcome yet, or has an appeal that waits."))
        for member in members:
            if member.snapshot_id:
                copy_of(member.snapshot_id, member)
            member.told, member.token = True, member.token or uuid4()
            member.appeal_until = appeal_until if standing_of(member).appealable else None
            outcome = {"state": member.state, "detail": member.sanction, "appeal_until": member.appeal_until}
            act.write(Happening.TOLD, [member], note=letters[member.pk], snapshot_id=member.snapshot_id, **outcome)
        act.save()
        return [member_view(member, is_present(act.record, member)) for member in members]


def note_mail(token: UUID, *, sent: bool) -> None:
    """Records whether a member's letter went out by mail. Raises NotFound if they have retired meanwhile."""
    with _locked_member(token) as member:
        write_line(member.case, Happening.MAILED if sent else Happening.NOT_MAILED, timezone.now(), [member])


def enter_statement(
    course_id: str, number: int, member_id: int, text: str, *, by: Actor, seen: int = 0, once: str = ""
) -> None:
    """Records what a member said in person or on paper.

    It takes `seen` as other acts do, but no change to the case overtakes a statement.
    """
    with acting(course_id, number, by, seen, once, Happening.HEARD, member_id, text) as act:
        if not act.repeated:
            (member,) = act.chosen([member_id])
            snapshot = act.freeze([member])
            if member.state in (MemberState.TO_REVIEW, MemberState.INVITED):
                set_state(member, MemberState.REPLIED, act.now)
            act.write(Happening.HEARD, [member], note=text, snapshot_id=snapshot)
            act.save()


def enter_appeal(course_id: str, number: int, member_id: int, text: str, *, by: Actor, once: str = "") -> None:
    """Records an appeal that was made in person or on paper. Staff may accept one that is late."""
    with acting(course_id, number, by, 0, once, Happening.APPEALED, member_id, text) as act:
        if not act.repeated:
            (member,) = act.chosen([member_id])
            if not standing_of(member).appealable:
                raise InputError(
                    gettext_noop("Only the outcomes warned and upheld can be appealed, and each only once.")
                )
            _open_appeal(member, act.now)
            act.write(Happening.APPEALED, [member], note=text)
            act.save()


def decide_appeal(
    course_id: str,
    number: int,
    member_id: int,
    result: Appeal,
    *,
    by: Actor,
    seen: int,
    note: str = "",
    same_decider: str = "",
    once: str = "",
) -> bool:
    """Upholds the outcome, or overturns it, which clears the member. They are not told by this.

    Whoever gave the outcome may decide the appeal only with a reason, `same_decider`.
    """
    if (result := Appeal(result)) is Appeal.WAITING:
        raise ValueError("That decides nothing.")
    with acting(course_id, number, by, seen, once, result, member_id, note, same_decider) as act:
        (member,) = act.chosen([member_id])
        state = MemberState.CLEARED if result is Appeal.OVERTURNED else member.state
        if act.goes_ahead([member_id], state=state, note=joined(note, same_decider)):
            if member.appeal != Appeal.WAITING:
                raise InputError(gettext_noop("This member has no appeal that waits."))
            if member.decider_key == by.key:
                if not same_decider.strip():
                    raise InputError(
                        gettext_noop("You gave this outcome. Ask a colleague, or say why you must decide.")
                    )
                act.write(Happening.SAME_DECIDER, [member], note=same_decider)
            member.appeal = ""
            if result is Appeal.OVERTURNED:
                act.decide(member, MemberState.CLEARED)
            member.appeal, member.told, member.since = result, False, act.now
            act.write(Happening.APPEAL_DECIDED, [member], state=state, note=note)
            act.save()
    return act.applies


def get_letter(token: UUID) -> Letter:
    """A learner's page, which stays theirs for good. The caller checks that `Letter.learner` is who is asking."""
    with _locked_member(token) as member:
        # Which member of staff it was is not the learner's to see.
        lines = [replace(line, actor=line.actor and Actor("", "")) for line in lines_with(line_ids([member]))]
        shown = member.lines.filter(happening__in=LETTERS).order_by("-id").values_list("snapshot", flat=True)
        standing = standing_of(member)
        return Letter(
            course_id=member.case.course.key,
            learner=Learner(member.learner, member.username),
            phase=standing.phase,
            outcome=standing if standing.told else None,
            due=member.due if member.state == MemberState.INVITED else None,
            appeal_until=member.appeal_until if standing.appealable else None,
            letters=tuple(line for line in reversed(lines) if line.happening in LETTERS),
            copies=tuple(copy_of(snapshot, member) for snapshot in dict.fromkeys(shown) if snapshot),
            statements=tuple(line for line in lines if line.happening in STATEMENTS),
        )


def reply(token: UUID, text: str, *, once: str = "") -> None:
    """Stores a learner's statement, also after the due date or an outcome. They may add to it, but never change it."""
    _receive(token, text, once, appealing=False)


def appeal(token: UUID, text: str, *, once: str = "") -> bool:
    """Says whether it counts as an appeal. If it is late, or the outcome has changed, it is kept as a statement."""
    return _receive(token, text, once, appealing=True) is Happening.APPEALED


def _receive(token: UUID, text: str, once: str, *, appealing: bool) -> Happening:
    check_length(text)
    with _locked_member(token) as member:
        act, now = token_of(once, (appealing, text)), timezone.now()
        earlier = list(member.lines.filter(happening__in=STATEMENTS, actor_key="").values_list("act", "happening"))
        if act and act in dict(earlier):
            return Happening(dict(earlier)[act])
        in_time = member.appeal_until is not None and timezone.localdate() <= member.appeal_until
        happening = Happening.REPLIED
        if appealing and in_time and standing_of(member).appealable:
            happening = Happening.APPEALED
            _open_appeal(member, now)
        elif len(earlier) >= MOST_STATEMENTS:
            raise InputError(gettext_noop("No more statements can be added here. Please write to the course staff."))
        elif member.state == MemberState.INVITED:
            set_state(member, MemberState.REPLIED, now)
        member.save()
        write_line(member.case, happening, now, [member], note=text, act=act)
        CaseRecord.objects.filter(pk=member.case_id).update(mark=Unseen.CHANGED, revision=member.case.revision + 1)
        restart_retention(member.case.course)
        return happening


def _open_appeal(member: Member, now: datetime) -> None:
    member.appeal, member.since, member.waiting_since = Appeal.WAITING, now, None


@contextmanager
def _locked_member(token: UUID) -> Iterator[Member]:
    def member() -> Member:
        found = Member.objects.filter(token=token).select_related("case__course").defer("case__evidence").first()
        if found is None:
            raise NotFound
        return found

    with locked(member().case.course):
        yield member()  # Anew, since a scan or a retirement may have had the lock.
