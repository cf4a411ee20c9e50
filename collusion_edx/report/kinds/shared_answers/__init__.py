"""Shared answers. Every statement is about one pair, and every count can be checked against the answers shown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from collusion_edx.analysis.detectors.shared_answers.evidence import MOST_TELLING, SharedAnswers, SharedError
from collusion_edx.analysis.findings import Reach, Tally
from collusion_edx.report import wording
from collusion_edx.report.formats import number
from collusion_edx.report.kinds.presenter import Prompt
from collusion_edx.report.people import Person

from .layout import Layout
from .public import public_keys

FOLDER = "shared_answers"


def title() -> str:
    return _("Shared answers")


def gist(tally: Tally, member: str, partner: str) -> str:
    """A tally does not say whether answers or only marks are known, so this must be true of both."""
    return _("%(a)s and %(b)s match on %(same)s of %(shared)s questions, and are wrong on %(wrong)s of those.") % {
        "a": member,
        "b": partner,
        "same": number(tally.matching),
        "shared": number(tally.questions),
        "wrong": number(tally.telling),
    }


def reach_words(reach: Reach) -> str:
    return " ".join([wording.reach(reach), *wording.remedies(reach)])


def context(
    finding: SharedAnswers, people: Sequence[Person], *, budget: int | None = None, reader: int | None = None
) -> dict[str, object]:
    return {"page": Layout(finding, people, budget, reader)}


def prompts(finding: SharedAnswers, member: int) -> list[Prompt]:
    """Those of the member's copy, so that they have seen each before the interview."""
    own = finding.seen_by(member)
    found: dict[str, Prompt] = {}
    for link in own.links:
        for error in own.telling_errors(link)[:MOST_TELLING]:
            why = _why(error, error.retried and link.last_of == member, finding.marks_only)
            found.setdefault(error.question.key, Prompt(error.exam.title, error.question.title, error.answer.text, why))
    return list(found.values())


def _why(error: SharedError, retried: bool, marks_only: bool) -> str:
    words = (
        _("Another member got this wrong too. So did %(count)s of %(total)s classmates.")
        if marks_only
        else _("Another member gave this wrong answer too. So did %(count)s of %(total)s classmates.")
    ) % {"count": number(error.answer.classmates), "total": number(error.question.classmates)}
    return f"{_('This was their last attempt.')} {words}" if retried else words


def as_json(finding: SharedAnswers, places: Sequence[int]) -> dict[str, Any]:
    return public_keys(finding, places)
