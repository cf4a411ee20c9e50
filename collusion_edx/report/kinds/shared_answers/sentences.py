"""What can be said of one pair, for and against. The sentences never conclude guilt."""

from __future__ import annotations

from collections.abc import Sequence

from django.utils.text import Truncator, get_text_list

from collusion_edx.analysis.detectors.shared_answers.evidence import (
    Likeness,
    Link,
    MatchCounts,
    PairInExam,
    SharedAnswers,
    Sign,
    showing,
)
from collusion_edx.report.formats import _, duration, filled, ngettext
from collusion_edx.report.kinds.presenter import Doubt

EXAMS_BY_NAME = 3
LONGEST_TITLE = 60
CLOSE, VERY_CLOSE = 0.1, 0.01  # Shares of the class's pairs.

# These only choose which cautions are printed.
FEW_ERRORS = 5
SMALL_CLASS = 20
LARGE_GROUP = 5


def unproven(likeness: Likeness) -> tuple[str, str]:
    """The heading and the reason, for a pair that did not pass the bar."""
    cannot_tell = _("Cannot tell")
    return {
        Likeness.CHANCE: (
            _("Within chance"),
            _(
                "Two learners who work alone can be this alike, allowing for every pair in the class. "
                "That does not prove that they worked alone: a few shared answers leave no trace."
            ),
        ),
        Likeness.OUTSIDE_CAUSE: (
            _("A common source could explain it"),
            _(
                "Their answers are more alike than chance explains, but no more than those of two strangers with the "
                "same notes, tutor, chatbot or habit. That is no evidence that they worked together."
            ),
        ),
        Likeness.TEAMMATES: (
            _("Allowed teammates"),
            _("The course's settings allow these two to work together, so their likeness is no evidence."),
        ),
        Likeness.CLASS_TOO_SMALL: (
            cannot_tell,
            _("Too few learners have answered to show which answers are common and which are rare."),
        ),
        Likeness.TOO_FEW_ANSWERS: (cannot_tell, _("At least one of the two has too few answers to be judged.")),
        Likeness.TOO_FEW_SHARED: (cannot_tell, _("They answered too few of the same questions.")),
        Likeness.TOO_FEW_ERRORS: (
            cannot_tell,
            _("They made so few telling errors that even identical answers could be chance."),
        ),
    }[likeness]


def where(finding: SharedAnswers, link: Link, parts: Sequence[PairInExam]) -> str:
    """Some of a pair's exams, to follow "in"."""
    if len(parts) <= EXAMS_BY_NAME:
        titles = [Truncator(finding.exams[part.exam].exam.title).chars(LONGEST_TITLE) for part in parts]
        return str(get_text_list(list(titles), _("and")))
    words = _("all %(total)s exams") if len(parts) == len(link.exams) else _("%(count)s of %(total)s exams")
    return filled(words, count=len(parts), total=len(link.exams))


def attempts(link: Link, a: str, b: str) -> str:
    """Which attempts were compared, unless they are the first."""
    if link.last_of is None:
        return ""
    first, last = (b, a) if link.last_of == link.a else (a, b)
    return _(
        "The first attempts of %(first)s are compared here with the last attempts of %(last)s.", first=first, last=last
    )


def reasons(finding: SharedAnswers, link: Link, a: str, b: str) -> list[str]:
    """What points to working together or, for a pair that did not pass the bar, only what they have in common."""
    found = [_agreement(link.counts, a, b, finding.marks_only)] if link.counts else []
    if link.likeness is not Likeness.LINKED:
        return found
    if link.counts and link.counts.rare:
        found.append(
            ngettext(
                "%(count)s of those errors counted and was made by fewer than 1 in 10 classmates.",
                "%(count)s of those errors counted and were each made by fewer than 1 in 10 classmates.",
                link.counts.rare,
            )
            if link.counts.set_aside
            else ngettext(
                "%(count)s of those errors was made by fewer than 1 in 10 classmates.",
                "%(count)s of those errors were each made by fewer than 1 in 10 classmates.",
                link.counts.rare,
            )
        )
    return [*found, *_exams(finding, link), *_timing(finding, link)]


def _agreement(counts: MatchCounts, a: str, b: str, marks_only: bool) -> str:
    if not counts.shared:
        return _("%(a)s and %(b)s have no question in common.", a=a, b=b)
    return filled(
        _("%(a)s and %(b)s had the same mark on %(same)s of %(shared)s questions, and were both wrong on %(wrong)s.")
        if marks_only
        else _("%(a)s and %(b)s gave the same answer to %(same)s of %(shared)s questions, %(wrong)s of them wrong."),
        a=a,
        b=b,
        same=counts.same,
        shared=counts.shared,
        wrong=counts.same_wrong,
    )


def _exams(finding: SharedAnswers, link: Link) -> list[str]:
    if not (parts := showing(link)):
        return []
    exams = where(finding, link, parts)
    if parts[0].sign is Sign.SLIGHT:
        return [_("No single exam shows the match clearly. It adds up in %(exams)s.", exams=exams)]
    sentence = _("The match shows in %(exams)s.", exams=exams)
    counts = [part.counts for part in parts if part.counts]
    if counts and len(parts) < len(link.exams):
        sentence += " " + _(
            "There they match on %(same)s of %(shared)s questions.",
            same=sum(one.same for one in counts),
            shared=sum(one.shared for one in counts),
        )
    return [sentence]


def _timing(finding: SharedAnswers, link: Link) -> list[str]:
    paced = [part for part in link.exams if part.kept_pace]
    close = [part for part in link.exams if not part.kept_pace and _within(part, VERY_CLOSE)]
    found = []
    for parts, words in (
        (paced, _("In %(exams)s the two kept pace from question to question, typically %(time)s apart.")),
        (close, _("In %(exams)s the two were closer in time than 99 in 100 pairs, typically %(time)s apart.")),
    ):
        if gaps := [part.gap for part in parts if part.gap is not None]:
            least, most = duration(min(gaps)), duration(max(gaps))
            time = least if least == most else _("%(least)s to %(most)s", least=least, most=most)
            found.append(filled(words, exams=where(finding, link, parts), time=time))
    return found


def _within(part: PairInExam, share: float) -> bool:
    return part.closer_pairs is not None and part.closer_pairs <= share


def doubts(finding: SharedAnswers, link: Link) -> list[Doubt]:
    found = _doubts_in_counts(finding, link.counts) if link.counts else []
    if without := [part for part in link.exams if part.sign is Sign.NONE]:
        words = _("There is no sign of it in %(exams)s.", exams=where(finding, link, without))
        found.append(Doubt("exams_without", words, len(without), len(link.exams)))
    timed = [part for part in link.exams if part.closer_pairs is not None]
    if apart := [part for part in timed if not part.kept_pace and not _within(part, CLOSE)]:
        words = _("In %(exams)s the two were not unusually close in time.", exams=where(finding, link, apart))
        found.append(Doubt("apart_in_time", words, len(apart), len(timed)))
    if link.exams and link.seconds_apart is None and all(part.gap is None for part in link.exams):
        found.append(Doubt("no_times", _("No times are known that would show whether the two worked side by side.")))
    if link.company:
        words = ngettext(
            "At least %(count)s other learner made many of these errors too, which may have an outside source.",
            "At least %(count)s other learners made many of these errors too, which may have an outside source.",
            link.company,
        )
        found.append(Doubt("company", words, link.company))
    return found


def _doubts_in_counts(finding: SharedAnswers, counts: MatchCounts) -> list[Doubt]:
    errors = counts.same_wrong
    candidates = (
        (
            "different_answers",
            counts.shared - counts.same,
            counts.shared,
            _("They differ on %(count)s of the %(total)s questions that both answered."),
        ),
        (
            "few_errors",
            errors if errors <= FEW_ERRORS else 0,
            counts.shared,
            _("They share an error on only %(count)s of %(total)s questions."),
        ),
        (
            "common_errors",
            0 if finding.marks_only else counts.commonest,
            errors,
            # Format 1 counted the members' own answers with the class's.
            _("In %(count)s of their %(total)s shared errors, they gave the class's most common wrong answer.")
            if finding.was_format_1
            else _(
                "In %(count)s of their %(total)s shared errors, they gave their classmates' commonest wrong answer."
            ),
        ),
        (
            "set_aside",
            counts.set_aside,
            errors,
            _(
                "An innocent explanation, such as a habit, fits %(count)s of their %(total)s shared errors. "
                "Those did not count."
            ),
        ),
    )
    found = [
        Doubt(kind, filled(words, count=part, total=whole), part, whole)
        for kind, part, whole, words in candidates
        if part
    ]
    if counts.shared and not errors:
        words = _("They share no wrong answer, and able learners agree on right ones.")
        found.append(Doubt("few_errors", words, 0, counts.shared))
    return found


def group_doubts(finding: SharedAnswers) -> list[Doubt]:
    """Those that hold for every pair of the finding."""
    found = []
    if finding.judged is not None and finding.judged < SMALL_CLASS:
        words = _("With only %(count)s learners, it is hard to know how rare an answer is.")
        found.append(Doubt("small_class", filled(words, count=finding.judged), finding.judged))
    if (size := len(finding.members)) >= LARGE_GROUP:
        words = _("In a group of %(count)s, a shared tutor or study guide could also explain it.")
        found.append(Doubt("large_group", filled(words, count=size), size))
    return found
