"""What a scan checked, what it could have revealed, and what it left out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from collusion_edx.analysis.findings import CaseKind, Reach, Unjudged
from collusion_edx.analysis.inputs import Exam
from collusion_edx.analysis.results import CourseResult

from .formats import moment, number
from .kinds import KINDS

EXAMS_LISTED = 10


class KindChecked(NamedTuple):
    title: str
    can_tell: bool
    words: str


def checked(result: CourseResult) -> list[KindChecked]:
    return [
        KindChecked(KINDS[kind].title(), reach.can_tell, reach_words(kind, reach))
        for kind, reach in result.verdict.reaches.items()
    ]


def reach_words(kind: CaseKind, reach: Reach) -> str:
    """What the course could reveal of one kind of case, and what would help."""
    return KINDS[kind].reach_words(reach)


def left_out(result: CourseResult) -> list[str]:
    """It counts accounts and teams, since their members are in no case."""
    settings, accounts, teams = result.settings, result.left_out.accounts, len(result.settings.teams)
    sentences = [
        accounts
        and ngettext(
            "%(count)s account is left out, as staff or on request.",
            "%(count)s accounts are left out, as staff or on request.",
            accounts,
        )
        % {"count": number(accounts)},
        teams
        and ngettext(
            "%(count)s team may work together, so matches within it open no case.",
            "%(count)s teams may work together, so matches within each open no case.",
            teams,
        )
        % {"count": number(teams)},
        _exams(result.left_out.exams),
        settings.exams and _("Only the chosen exams count, so any new exam is left out too."),
        settings.since is not None and _("Answers before %(time)s are left out.") % {"time": moment(settings.since)},
        settings.until is not None and _("Answers after %(time)s are left out.") % {"time": moment(settings.until)},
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
    ) % {"count": number(count)}


def _exams(exams: Sequence[Exam]) -> str:
    if not exams:
        return ""
    titles = [exam.title or exam.key for exam in exams[:EXAMS_LISTED]]
    if len(exams) > EXAMS_LISTED:
        titles.append(_("and %(count)s more") % {"count": number(len(exams) - EXAMS_LISTED)})
    return ngettext(
        "%(count)s exam is left out: %(titles)s.", "%(count)s exams are left out: %(titles)s.", len(exams)
    ) % {
        "count": number(len(exams)),
        "titles": "; ".join(titles),
    }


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
    ) % {"count": number(count), "reason": reasons[reason]}


def _lost_firsts(count: int) -> str:
    if not count:
        return ""
    return ngettext(
        "%(count)s answer is left out because only a retry was recorded. "
        "Earlier logs or the course's history may hold the first attempt.",
        "%(count)s answers are left out because only retries were recorded. "
        "Earlier logs or the course's history may hold the first attempts.",
        count,
    ) % {"count": number(count)}
