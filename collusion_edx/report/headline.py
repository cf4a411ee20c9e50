"""A course's result in a sentence, what the scan checked and could have revealed, and what it left out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from collusion_edx.analysis.findings import Unjudged
from collusion_edx.analysis.inputs import Exam
from collusion_edx.analysis.results import CourseResult

from .formats import _, moment, ngettext
from .kinds import KINDS
from .wording import remedies


class Headline(NamedTuple):
    tone: Literal["review", "pattern", "clear", "unknown"]
    words: str
    explanation: str


def headline(result: CourseResult | None, *, cases: int | None = None, awaiting: int | None = None) -> Headline:
    """Where cases are stored, the caller counts them, and those in which someone awaits a decision."""
    if cases is None:
        cases = len(result.verdict.cases) if result else 0
    if awaiting := cases if awaiting is None else awaiting:
        words = ngettext("%(count)s group to review.", "%(count)s groups to review.", awaiting)
        return Headline("review", words, _("A case is a reason to look, not proof."))
    if cases:
        why = _("Everyone in a case has an outcome or is referred. A closed case comes back only on new evidence.")
        return Headline("clear", _("Every group has been reviewed."), why)
    if result is None:
        return Headline("unknown", _("Cannot tell yet."), _("This course has not been scanned."))
    if patterns := len(result.patterns):
        words = ngettext("No case, but %(count)s shared pattern.", "No case, but %(count)s shared patterns.", patterns)
        why = _("Several learners answer alike, in a way that a common source or habit can explain. Nobody is named.")
        return Headline("pattern", words, why)
    if result.verdict.reach.can_tell:
        sentences = [_("The checks that this course allows found no case.")]
        if unchecked := [KINDS[kind].title() for kind, reach in result.verdict.reaches.items() if not reach.can_tell]:
            sentences.append(_("It could not be checked for: %(kinds)s.", kinds=", ".join(unchecked)))
        return Headline("clear", _("Nothing unusual."), " ".join(sentences))
    if not result.learners:
        why = _("No graded answers have been recorded in the exams that count.")
    else:
        why = " ".join(
            [_("There is too little here to tell working together from chance."), *remedies(result.verdict.reach)]
        )
    return Headline("unknown", _("Cannot tell yet."), why)


EXAMS_LISTED = 10


class KindChecked(NamedTuple):
    title: str
    can_tell: bool
    words: str


def checked(result: CourseResult) -> list[KindChecked]:
    return [
        KindChecked(KINDS[kind].title(), reach.can_tell, KINDS[kind].reach_words(reach))
        for kind, reach in result.verdict.reaches.items()
    ]


def left_out(result: CourseResult) -> list[str]:
    """It counts accounts and teams, since their members are in no case."""
    settings, accounts, teams = result.settings, result.left_out.accounts, len(result.settings.teams)
    sentences = [
        accounts
        and ngettext(
            "%(count)s account is left out, as staff or on request.",
            "%(count)s accounts are left out, as staff or on request.",
            accounts,
        ),
        teams
        and ngettext(
            "%(count)s team may work together, so matches within it open no case.",
            "%(count)s teams may work together, so matches within each open no case.",
            teams,
        ),
        _exams(result.left_out.exams),
        settings.exams and _("Only the chosen exams count, so any new exam is left out too."),
        settings.since is not None and _("Answers before %(time)s are left out.", time=moment(settings.since)),
        settings.until is not None and _("Answers after %(time)s are left out.", time=moment(settings.until)),
        *(_unjudged(reason, count) for reason, count in result.verdict.unjudged.items() if count),
        _lost_firsts(result.lost_firsts),
    ]
    return [str(sentence) for sentence in sentences if sentence]


def guessed_exams(result: CourseResult) -> str:
    count = sum(summary.exam.guessed for summary in result.exams)
    if not count:
        return ""
    return ngettext(
        "The data does not say which exam some questions belong to, so %(count)s exam was inferred.",
        "The data does not say which exam some questions belong to, so %(count)s exams were inferred.",
        count,
    )


def _exams(exams: Sequence[Exam]) -> str:
    if not exams:
        return ""
    titles = [exam.title or exam.key for exam in exams[:EXAMS_LISTED]]
    if len(exams) > EXAMS_LISTED:
        titles.append(_("and %(count)s more", count=len(exams) - EXAMS_LISTED))
    return ngettext(
        "%(count)s exam is left out: %(titles)s.",
        "%(count)s exams are left out: %(titles)s.",
        len(exams),
        titles="; ".join(titles),
    )


def _unjudged(reason: Unjudged, count: int) -> str:
    reasons = {
        Unjudged.CLASS_TOO_SMALL: _("the class is too small"),
        Unjudged.TOO_FEW_ANSWERS: _("too few answers"),
        Unjudged.TOO_FEW_ERRORS: _("so few errors that even identical answers could be chance"),
    }
    return ngettext(
        "%(count)s learner could not be judged for shared answers: %(reason)s.",
        "%(count)s learners could not be judged for shared answers: %(reason)s.",
        count,
        reason=reasons[reason],
    )


def _lost_firsts(count: int) -> str:
    if not count:
        return ""
    return ngettext(
        "%(count)s answer is left out because only a retry was recorded. "
        "Earlier logs or the course's history may hold the first attempt.",
        "%(count)s answers are left out because only retries were recorded. "
        "Earlier logs or the course's history may hold the first attempts.",
        count,
    )
