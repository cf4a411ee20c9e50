"""The review of a case in words: members' states, why a case lapsed, and its history."""

from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time
from typing import NamedTuple

from django.utils.translation import pgettext

from collusion_edx.analysis.inputs import Learner
from collusion_edx.review import Actor, Appeal, Happening, HistoryLine, Lapse, MemberState, Status

from . import wording
from .formats import _, day, filled


class HistoryRow(NamedTuple):
    """A line of `_history.html`."""

    line: HistoryLine
    text: str
    who: str
    note: str
    sanction: str


def standing(label: str) -> str:
    """`label` is a `Standing.label`."""
    words: dict[str, str] = {
        MemberState.TO_REVIEW: pgettext("member", "To review"),
        MemberState.INVITED: pgettext("member", "Invited"),
        MemberState.REPLIED: pgettext("member", "Replied"),
        Status.REFERRED: pgettext("member", "Referred"),
        MemberState.CLEARED: pgettext("member", "Cleared"),
        MemberState.WARNED: pgettext("member", "Warned"),
        MemberState.UPHELD: pgettext("member", "Upheld"),
    }
    return words[label]


def appeal(value: Appeal) -> str:
    return {
        Appeal.WAITING: _("Appeal waiting"),
        Appeal.UPHELD: _("Outcome upheld on appeal"),
        Appeal.OVERTURNED: _("Outcome overturned on appeal"),
    }[value]


def lapse(cause: str) -> str:
    """Empty where the cause was not recorded."""
    words: dict[str, str] = {
        Lapse.LEFT_OUT: _("One of its members no longer counts as a learner: they are staff, left out or retired."),
        Lapse.TEAM: _("Some of its members are now allowed to work together."),
        Lapse.EXAMS: _("An exam on which it rested no longer counts."),
        Lapse.SETTINGS: _("Under the changed settings, it is not strong enough for a case."),
        Lapse.RELEASE: _("In the upgraded version of the software, it is not strong enough for a case."),
        Lapse.ANSWERS: _("With the class's newer answers, it is no longer strong enough for a case."),
    }
    return words.get(cause, "")


def due_day(due: date) -> str:
    """A due date is the same day in every zone."""
    return day(datetime.combine(due, time(), UTC), UTC)


def actor_name(actor: Actor) -> str:
    return actor.username or _("Retired account")


def steps(
    history: Iterable[HistoryLine], name_of: Callable[[Learner], str] = lambda one: one.username or one.key
) -> list[HistoryRow]:
    """`name_of` gives the name to show for a member whom a line is about."""
    return [
        HistoryRow(
            line,
            _happened(line, ", ".join(map(name_of, line.about))),
            actor_name(line.actor) if line.actor else "",
            line.note,
            line.detail if line.state else "",
        )
        for line in history
    ]


def _happened(line: HistoryLine, names: str) -> str:
    whom = " (%(names)s)" if names else ""
    text = {
        Happening.FOUND: _("Found by a scan"),
        Happening.JOINED: _("Joined the case: %(names)s"),
        Happening.LEFT: _("Left the case: %(names)s"),
        Happening.MEMBERS_CHANGED: _("Its members changed"),
        Happening.RETURNED: _("To review again, on new evidence: %(names)s") if names else _("Reopened by a scan"),
        Happening.LAPSED: _("A scan no longer supported it. %(cause)s"),
        Happening.FOUND_AGAIN: _("Found again by a scan"),
        Happening.MERGED_INTO: _("Merged into case %(number)s"),
        Happening.ABSORBED: _("Took in case %(number)s"),
        Happening.SPLIT_FROM: _("Split from case %(number)s"),
        Happening.RAISED: _("Opened by staff"),
        Happening.DECIDED: _("Decision: %(decision)s") + whom,
        Happening.NOT_APPLIED: _("Not applied, as the case had changed meanwhile: %(decision)s") + whom,
        Happening.NOTED: _("Note") + whom,
        Happening.REFERRED: _("Referred: %(names)s"),
        Happening.INVITED: _("Invited to reply by %(due)s: %(names)s"),
        Happening.MAILED: _("Letter sent by mail to %(names)s"),
        Happening.NOT_MAILED: _("The letter could not be mailed to %(names)s"),
        Happening.REPLIED: _("Statement by %(names)s"),
        Happening.HEARD: _("Statement by %(names)s, written down by staff"),
        Happening.STATE_SET: "%(decision)s: %(names)s",
        Happening.UNHEARD: _("Why staff went on without a statement from %(names)s"),
        Happening.TOLD: _("Outcome letter to %(names)s, who can appeal until %(until)s")
        if line.appeal_until
        else _("Outcome letter to %(names)s"),
        Happening.APPEALED: _("Appeal by %(names)s, written down by staff") if line.actor else _("Appeal by %(names)s"),
        Happening.APPEAL_DECIDED: appeal(Appeal.OVERTURNED if line.state is MemberState.CLEARED else Appeal.UPHELD)
        + whom,
        Happening.SAME_DECIDER: _("Why the same person decided the outcome and the appeal of %(names)s"),
    }[line.happening]
    return filled(
        text,
        names=names,
        number=str(line.other),
        until=due_day(line.appeal_until) if line.appeal_until else None,
        cause=lapse(line.detail),
        decision=standing(line.state) if line.state else line.status and wording.status(line.status),
        due=due_day(date.fromisoformat(line.detail)) if line.happening is Happening.INVITED else None,
    )
