"""Answers passed on. Every statement is about one pair, and every count can be checked against the table shown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from collusion_edx.analysis.detectors.passed_on.evidence import PassedOn
from collusion_edx.analysis.findings import Reach, Remedy, Tally
from collusion_edx.report.formats import duration, number, percent
from collusion_edx.report.kinds.presenter import Prompt
from collusion_edx.report.people import Person
from collusion_edx.report.wording import in_ten

from .page import page_context
from .public import public_keys
from .sentences import hardest

FOLDER = "passed_on"


def title() -> str:
    return _("Answers passed on")


def gist(tally: Tally, member: str, partner: str) -> str:
    return _(
        "%(a)s and %(b)s: on %(followed)s questions, a first attempt came soon after the other account was marked "
        "right or pressed Show Answer. It was right on %(right)s of them."
    ) % {"a": member, "b": partner, "followed": number(tally.matching), "right": number(tally.telling)}


def reach_words(reach: Reach) -> str:
    if Remedy.TIMES in reach.remedies:
        return _("This could not be checked: the answers have no times.")
    if Remedy.FEEDBACK in reach.remedies:
        return _(
            "This could not be checked: nothing shows that learners get feedback, such as a verdict or Show Answer, "
            "while an exam is open."
        )
    found = _(
        "Of learners for whom a second account fetches every answer just before, this course would reveal %(all)s; "
        "of those who do so only when stuck, %(stuck)s."
    ) % {"all": in_ten(reach.sharing_all), "stuck": in_ten(reach.sharing_most)}
    remedies = {
        Remedy.MORE_QUESTIONS: _("It takes about three exams with feedback, in which learners set their own pace."),
        Remedy.HARDER_QUESTIONS: _("Harder questions would help: where most are right, a right answer says little."),
        Remedy.MORE_LEARNERS: _("More learners would help: they show what timing is usual."),
    }
    return " ".join([found, *(remedies[remedy] for remedy in reach.remedies)])


def context(
    finding: PassedOn, people: Sequence[Person], *, budget: int | None = None, reader: int | None = None
) -> dict[str, object]:
    return page_context(finding, people, budget)


def prompts(finding: PassedOn, member: int) -> list[Prompt]:
    """Those of the member's copy. A source gets none: what another learner answered is not theirs to explain."""
    why = _(
        "They were right first time, %(wait)s after another account was marked right or pressed Show Answer. "
        "Of the class, %(share)s were right first time."
    )
    found = {
        one.key: Prompt(
            finding.exams[one.exam].title,
            one.title,
            one.reply.text or "",
            why % {"wait": duration(one.seconds), "share": percent(one.class_right)},
        )
        for handover in finding.seen_by(member).handovers
        if handover.follower == member
        for one in hardest(handover)
    }
    return list(found.values())


def as_json(finding: PassedOn, places: Sequence[int]) -> dict[str, Any]:
    return public_keys(finding, places)
