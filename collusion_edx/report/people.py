"""How the members of a case are shown: each by a letter and, unless it is withheld, a name."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from django.utils.translation import gettext as _
from msgspec.structs import replace

from collusion_edx.analysis.cases import Case, Given, QuestionEvidence
from collusion_edx.analysis.inputs import Learner

NAMES_IN_A_CELL = 6
WITHHELD = Given("", correct=None, classmates=-1, time=None)


@dataclass(frozen=True)
class Member:
    letter: str
    name: str


def letter(position: int) -> str:
    """A to Z, then AA, as a spreadsheet's columns."""
    rounds, rest = divmod(position, len(ascii_uppercase))
    return (letter(rounds - 1) if rounds else "") + ascii_uppercase[rest]


def _alias(position: int) -> str:
    return _("Learner %(letter)s") % {"letter": letter(position)}


def members(learners: Sequence[Learner], *, hide_names: bool = False) -> list[Member]:
    def name(position: int, learner: Learner) -> str:
        if not learner.key:
            return _("Retired account")
        return _alias(position) if hide_names else learner.username or learner.key

    return [Member(letter(position), name(position, learner)) for position, learner in enumerate(learners)]


def identity(given: Given) -> tuple[str, bool | None, int]:
    """Equal for two members who gave one answer. Text alone would not do: two pictures may share theirs."""
    return given.text, given.correct, given.classmates


def some_names(learners: Sequence[Learner], hide_names: bool) -> str:
    """As many names as fit in a table's cell."""
    names = [member.name for member in members(learners[:NAMES_IN_A_CELL], hide_names=hide_names)]
    if len(learners) > NAMES_IN_A_CELL:
        names.append(_("and %(count)s more") % {"count": len(learners) - NAMES_IN_A_CELL})
    return ", ".join(names)


def copy_for(case: Case, reader: int) -> Case:
    """The case as one member may see it.

    The others' names and ids go. So do their answers, except where they equal the reader's, and what they share only
    with each other: both would give away their marks. Nothing is left for a template to hide.
    """

    def question(evidence: QuestionEvidence) -> QuestionEvidence:
        own = evidence.answers[reader]
        answers = tuple(
            given if given is None or (own is not None and identity(given) == identity(own)) else WITHHELD
            for given in evidence.answers
        )
        # The weight of a question on which two others may agree would tell whether they were wrong.
        return replace(evidence, answers=answers, weight=evidence.weight if answers.count(WITHHELD) < 2 else math.nan)

    return replace(
        case,
        members=tuple(
            learner if position == reader else Learner(letter(position), _alias(position))
            for position, learner in enumerate(case.members)
        ),
        links=tuple(link for link in case.links if reader in (link.a, link.b)),
        exams=tuple(replace(exam, questions=tuple(map(question, exam.questions))) for exam in case.exams),
    )
