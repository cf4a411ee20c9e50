"""Tells other plugins of a new case, a reply, an appeal and an outcome, once it is committed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from django.db import transaction

from collusion_edx import edxapp
from collusion_edx.models import HistoryRecord, Member
from collusion_edx.records.keys import user_id
from collusion_edx.review import OUTCOMES, Happening


def announce(line: HistoryRecord, members: Sequence[Member]) -> None:
    """Of a line of history that has just been written, about these members as they now stand."""
    if not edxapp.available():
        return
    from collusion_edx import events  # Only an LMS has openedx-events.

    case, about = line.case, members
    match line.happening:
        case Happening.FOUND | Happening.SPLIT_FROM | Happening.RAISED:
            _send(partial(events.CASE_OPENED.send_event, case=events.CaseData(case.course.key, case.number)))
            return
        case Happening.REPLIED | Happening.HEARD:
            signal = events.REPLY_RECEIVED
        case Happening.STATE_SET | Happening.DECIDED:
            signal, about = events.OUTCOME_RECORDED, [one for one in members if one.decided_at == line.at]
        case Happening.APPEALED:
            signal = events.APPEAL_RECEIVED
        case Happening.APPEAL_DECIDED:
            signal = events.OUTCOME_RECORDED
        case _:
            return
    for member in about:
        outcome = member.state if member.state in OUTCOMES else ""
        account: Any = user_id(member.learner)
        data = events.MemberData(case.course.key, case.number, str(outcome), account)
        _send(partial(signal.send_event, member=data))


def _send(send: Callable[[], object]) -> None:
    # Django names the function when it logs an error, and a partial has no name.
    transaction.on_commit(lambda: send(), robust=True)
