"""A course's result in a sentence, what the scan checked and could have revealed, and what it left out."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from collusion_edx.analysis.findings import CaseKind, Unjudged
from collusion_edx.analysis.inputs import Exam, UnreadWork
from collusion_edx.analysis.results import CourseResult

from .formats import _, filled, moment, ngettext
from .kinds import KINDS
from .questions import is_warning
from .wording import in_ten, remedies

# Where fewer than this share of those who copy just over half would be found, no all-clear is given.
LEAST_REACH = 0.5
EXAMS_LISTED = 10


class Headline(NamedTuple):
    tone: Literal["review", "pattern", "warning", "weak", "clear", "unknown"]  # Only "clear" is green.
    words: str
    explanation: str


def headline(result: CourseResult | None, *, cases: int | None = None, awaiting: int | None = None) -> Headline:
    """Where cases are stored, the caller counts them, and those in which someone awaits a decision."""
    if cases is None:
        cases = len(result.verdict.cases) if result else 0
    if awaiting := cases if awaiting is None else awaiting:
        words = ngettext("%(count)s case to review.", "%(count)s cases to review.", awaiting)
        return Headline("review", words, _("A case is a reason to look, and is not proof."))
    if cases:
        why = _(
            "Everyone in a case has an outcome or has been referred. "
            "A closed case comes back only if there is new evidence."
        )
        return Headline("warning" if warnings(result) else "clear", _("Every case has been reviewed."), why)
    if result is None:
        return Headline("unknown", _("Cannot tell yet."), _("This course has not been scanned."))
    if patterns := len(result.patterns):
        words = ngettext("No case, but %(count)s shared pattern.", "No case, but %(count)s shared patterns.", patterns)
        why = _("Some learners answer alike, in a way that may well have an innocent cause. Nobody is named.")
        return Headline("pattern", words, why)
    return _nothing_found(result)


def _nothing_found(result: CourseResult) -> Headline:
    kind = result.verdict.main_kind
    reach = result.verdict.reaches[kind]
    if not result.learners:
        return Headline(
            "unknown", _("Cannot tell yet."), _("No graded answers have been recorded in the exams that count.")
        )
    if not reach.can_tell and kind is CaseKind.SHARED_TEXT:
        return Headline("unknown", _("Cannot tell yet."), KINDS[kind].reach_words(reach))
    if not reach.can_tell:
        why = _("There are too few answers, or too few wrong ones, to tell copying from chance.")
        return Headline("unknown", _("Cannot tell yet."), " ".join([why, *remedies(reach)]))
    sentences = [_("The scan found no case for you to review.")]
    if weak := reach.sharing_most < LEAST_REACH:
        words = _("If some learners copied just over half of their answers, it would find %(share)s.")
        sentences.append(filled(words, share=in_ten(reach.sharing_most)))
    if unchecked := [KINDS[kind].title() for kind, own in result.verdict.reaches.items() if not own.can_tell]:
        sentences.append(_("This course could not be checked for: %(kinds)s.", kinds=", ".join(unchecked)))
    if warnings(result):
        return Headline("warning", _("No case, but the exams need a look."), " ".join(sentences))
    if weak:
        return Headline("weak", _("Nothing unusual, but much could be missed."), " ".join(sentences))
    return Headline("clear", _("Nothing unusual."), " ".join(sentences))


def warnings(result: CourseResult | None) -> str:
    """How many pieces of advice say that something is wrong now, such as an answer key. Empty if none does."""
    if not (count := sum(map(is_warning, result.review.advice)) if result else 0):
        return ""
    return ngettext(
        "There is %(count)s warning about the exams.", "There are %(count)s warnings about the exams.", count
    )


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
            "%(count)s account is left out, because it belongs to staff or the settings name it.",
            "%(count)s accounts are left out, because they belong to staff or the settings name them.",
            accounts,
        ),
        teams
        and ngettext(
            "%(count)s team is allowed to work together, so its members get no case for matching each other.",
            "%(count)s teams are allowed to work together, so teammates get no case for matching each other.",
            teams,
        ),
        _exams(result.left_out.exams),
        settings.exams and _("Only the chosen exams count, so any new exam is left out too."),
        settings.since is not None and _("Answers before %(time)s are left out.", time=moment(settings.since)),
        settings.until is not None and _("Answers after %(time)s are left out.", time=moment(settings.until)),
        *(_unjudged(reason, count) for reason, count in result.verdict.unjudged.items() if count),
        _lost_firsts(result.lost_firsts),
        *(_unread(work, count) for work, count in result.left_out.unread.items()),
    ]
    return [str(sentence) for sentence in sentences if sentence]


def guessed_exams(result: CourseResult) -> str:
    count = sum(summary.exam.guessed for summary in result.exams)
    if not count:
        return ""
    return ngettext(
        "The data does not say which exam some questions belong to, so the scan sorted them into %(count)s exam.",
        "The data does not say which exam some questions belong to, so the scan sorted them into %(count)s exams.",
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
        Unjudged.TOO_FEW_ANSWERS: _("they gave too few answers"),
        Unjudged.TOO_FEW_ERRORS: _("they were wrong so seldom that even identical answers could be chance"),
    }
    return ngettext(
        "%(count)s learner could not be checked for shared answers, because %(reason)s.",
        "%(count)s learners could not be checked for shared answers, because %(reason)s.",
        count,
        reason=reasons[reason],
    )


def _lost_firsts(count: int) -> str:
    if not count:
        return ""
    return ngettext(
        "%(count)s answer is left out because only a later attempt was recorded. "
        "Earlier logs or the course's history may hold the first attempt.",
        "%(count)s answers are left out because only later attempts were recorded. "
        "Earlier logs or the course's history may hold the first attempts.",
        count,
    )


def _unread(work: UnreadWork, count: int) -> str:
    return {
        UnreadWork.FILES: ngettext(
            "%(count)s open response came with uploaded files, which are not read.",
            "%(count)s open responses came with uploaded files, which are not read.",
            count,
        ),
        UnreadWork.TEAM: ngettext(
            "%(count)s open response was handed in for a team, and is not compared.",
            "%(count)s open responses were handed in for a team, and are not compared.",
            count,
        ),
        UnreadWork.OTHER_BLOCKS: ngettext(
            "%(count)s graded component is of a kind that is not read, such as an external tool.",
            "%(count)s graded components are of kinds that are not read, such as external tools.",
            count,
        ),
    }[work]
