"""Shared patterns in words, for pages, the terminal and JSON alike. None of them names anyone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from django.utils.text import get_text_list
from django.utils.translation import gettext_lazy
from msgspec import to_builtins

from collusion_edx.analysis.detectors.patterns.evidence import Pattern, QuickAndRight, SameErrors, SlightMatch

from .figures import Table
from .formats import _, duration, filled, ngettext, out_of, percent

NAMES_CAUTION = gettext_lazy(
    "A pattern is not evidence against anyone in it. It often has an innocent cause, its members need not know each "
    "other, and some may be in it by chance. No false-alarm rate covers these names."
)
FAR_ABOVE = 0.1
EXAMS_LISTED = 4
ERRORS_LISTED = 100


def pattern_words(pattern: Pattern) -> str:
    """One sentence."""
    if isinstance(pattern, SlightMatch):
        words = _("%(size)s learners are more alike in %(exams)s than is usual, but not enough for a case.")
        return filled(words, size=pattern.size, exams=_exams(pattern))
    if isinstance(pattern, SameErrors):
        if pattern.fewest_errors == len(pattern.errors):
            words = _("%(size)s learners gave the same %(count)s wrong answers.")
        else:
            words = _("%(size)s learners typically gave %(typical)s of the same %(count)s wrong answers.")
        return filled(words, size=pattern.size, count=len(pattern.errors), typical=pattern.typical_errors)
    if pattern.share_right_elsewhere is None or pattern.share_right - pattern.share_right_elsewhere < FAR_ABOVE:
        words = _("%(size)s learners were nearly all right in %(exams)s, in %(time)s of the usual time.")
    else:
        words = _(
            "%(size)s learners were nearly all right in %(exams)s, "
            "far above their other work and in %(time)s of the usual time."
        )
    time = percent(pattern.seconds / pattern.usual_seconds)
    return filled(words, size=pattern.size, exams=_exams(pattern), time=time)


def pattern_summaries(patterns: Sequence[Pattern]) -> list[dict[str, Any]]:
    """For `scan --json`."""
    return [
        to_builtins(one) | {"words": pattern_words(one), "causes": _causes(one), "remedies": _remedies(one)}
        for one in patterns
    ]


def patterns_context(patterns: Sequence[Pattern], urls: Sequence[str] | None = None) -> list[dict[str, object]]:
    """For `_patterns.html`. Without each one's page, as in a file, all is shown in place."""
    return [pattern_context(one, at + 1) | {"url": urls and urls[at]} for at, one in enumerate(patterns)]


def pattern_context(pattern: Pattern, position: int) -> dict[str, object]:
    """For `_pattern.html`."""
    context: dict[str, object] = {
        "number": position,
        "words": pattern_words(pattern),
        "figures": _figures(pattern),
        "causes": _causes(pattern),
        "remedies": _remedies(pattern),
    }
    if isinstance(pattern, SameErrors):
        context |= {"errors": _errors(pattern), "unlisted": max(len(pattern.errors) - ERRORS_LISTED, 0)}
    return context


def _exams(pattern: Pattern) -> str:
    titles = [exam.title or exam.key for exam in pattern.exams]
    if (rest := len(titles) - EXAMS_LISTED) > 0:
        titles[EXAMS_LISTED:] = [ngettext("%(count)s other exam", "%(count)s other exams", rest)]
    return str(get_text_list(list(titles), _("and")))


def _figures(pattern: Pattern) -> list[tuple[str, str]]:
    figures = [
        (_("Exams"), _exams(pattern)),
        (_("Their share right"), percent(pattern.share_right)),
        (_("Others' share right"), percent(pattern.others_share_right)),
    ]
    if isinstance(pattern, QuickAndRight):
        if pattern.share_right_elsewhere is not None:
            figures.append((_("Their share right elsewhere"), percent(pattern.share_right_elsewhere)))
        times = {"own": duration(pattern.seconds), "usual": duration(pattern.usual_seconds)}
        figures.append((_("Time for an answer"), _("%(own)s, against %(usual)s", **times)))
    return figures


def _errors(pattern: SameErrors) -> Table:
    return Table(
        (_("Question"), _("Exam"), _("Wrong first answer"), _("These learners"), _("Others")),
        [
            (
                error.title,
                error.exam,
                error.answer,
                out_of(error.members_gave, error.members_answered),
                out_of(error.others_gave, error.others_answered),
            )
            for error in pattern.errors[:ERRORS_LISTED]
        ],
    )


def _causes(pattern: Pattern) -> list[str]:
    """The innocent ones first."""
    if isinstance(pattern, SlightMatch):
        return [_("They studied together, or keep the same hours."), _("One set of answers was passed around.")]
    if isinstance(pattern, QuickAndRight):
        return [
            _("They worked the questions out beforehand, on paper or on the page, and then entered the answers."),
            _("They knew the questions from practice material or an earlier run of the course."),
            _("They had the key: from an earlier sitting, a website, a second account or a chatbot."),
        ]
    taught = _("A tutor, textbook or study guide taught them these answers.")
    if pattern.whole_sheet:
        return [
            taught,
            _("They recall an earlier version of these questions, whose answers have changed."),
            _("They asked the same chatbot or website."),
            _("One set of answers was passed around."),
        ]
    return [
        _("They misread the same wording, perhaps in a second language."),
        _("They have one habit, such as a slip of sign or unit, or a rule for guessing."),
        taught,
        _("They took some answers from one source: a chatbot, a website or a classmate."),
    ]


def _remedies(pattern: Pattern) -> list[str]:
    if isinstance(pattern, SlightMatch):
        return [_("Replace them before the next sitting, or deal them from an item bank.")]
    if isinstance(pattern, QuickAndRight):
        return [
            _("Check whether these questions or their answers are published, or were used before."),
            _("Replace them before the next sitting, or deal them from an item bank."),
            _("Keep Show Answer and results hidden until everyone has sat the exam."),
        ]
    remedies = [_("Check the key and the wording of these questions, and how they were taught.")]
    if pattern.whole_sheet:
        return [
            *remedies,
            _("Put the questions to a chatbot and a search engine, and see whether these answers come back."),
            _("If they do, replace the questions before the next sitting."),
        ]
    return [*remedies, _("Go over these errors with the whole class.")]
