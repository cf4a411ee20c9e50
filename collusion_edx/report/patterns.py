"""Shared patterns in words, for pages, the terminal and JSON alike. None of them names anyone."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext_lazy
from msgspec import to_builtins

from collusion_edx.analysis.detectors.patterns.evidence import (
    Basis,
    CommonAnswer,
    Pattern,
    QuickAndRight,
    SameErrors,
    SharedPassage,
    SlightMatch,
    basis_of,
    common_answers,
    shared_passages,
)
from collusion_edx.analysis.inputs import Exam

from .figures import HtmlTable
from .formats import _, common_answer, duration, filled, listed, out_of, percent

NAMES_CAUTION = gettext_lazy(
    "A pattern is not evidence against anyone in it. It often has an innocent cause. These learners may not know each "
    "other, and some may be listed by chance. The false-alarm rate does not apply to these names."
)
FAR_ABOVE = 0.1
EXAMS_LISTED = 3
ERRORS_LISTED = 100


def pattern_words(pattern: Pattern) -> str:
    """A sentence or two."""
    if isinstance(pattern, SlightMatch):
        return _slight_match(pattern)
    if isinstance(pattern, SharedPassage):
        words = _("%(size)s learners have much of one passage of %(words)s words in what they wrote in %(exams)s.")
        return filled(words, size=pattern.size, words=pattern.passages[0].words, exams=exam_list(pattern.exams))
    if isinstance(pattern, SameErrors):
        if pattern.fewest_errors == len(pattern.errors):
            words = _("%(size)s learners gave the same %(count)s wrong answers.")
        else:
            words = _("%(size)s learners share a set of %(count)s wrong answers. Each gave about %(typical)s of them.")
        return filled(words, size=pattern.size, count=len(pattern.errors), typical=pattern.typical_errors)
    if pattern.share_right_elsewhere is None or pattern.share_right - pattern.share_right_elsewhere < FAR_ABOVE:
        words = _(
            "%(size)s learners got nearly every answer right in %(exams)s, and took only %(time)s of the usual time."
        )
    else:
        words = _(
            "%(size)s learners got nearly every answer right in %(exams)s, and took only %(time)s of the usual time. "
            "They did far worse in their other exams."
        )
    time = percent(pattern.seconds / pattern.usual_seconds)
    return filled(words, size=pattern.size, exams=exam_list(pattern.exams), time=time)


def _slight_match(pattern: SlightMatch) -> str:
    """With no chance figure: honest learners who study together are often this alike."""
    noticed = {
        Basis.SHARED_ANSWERS: _("%(size)s learners gave unusually many of the same wrong answers in %(exams)s."),
        Basis.PASSED_ON: _(
            "Among %(size)s learners, one often answered correctly in %(exams)s "
            "soon after another could have known the right answer."
        ),
        Basis.IN_TURN: _("%(size)s learners took %(exams)s one after another."),
        Basis.SHARED_TEXT: _("%(size)s learners wrote some of the same passages in %(exams)s."),
    }[pattern.basis]
    sentences = [filled(noticed, size=pattern.size, exams=exam_list(pattern.exams))]
    if pattern.kept_step:
        sentences.append(_("Some of them also moved from question to question in step."))
    return " ".join([*sentences, _("This is a slight match: it is too weak for a case.")])


def pattern_summaries(patterns: Sequence[Pattern]) -> list[dict[str, Any]]:
    """For `scan --json`."""
    return [
        to_builtins(one) | {"words": pattern_words(one), "causes": causes(basis_of(one)), "remedies": _remedies(one)}
        for one in patterns
    ]


def patterns_context(patterns: Sequence[Pattern], urls: Sequence[str] | None = None) -> list[dict[str, object]]:
    """For `_patterns.html`. Without each one's page, as in a file, all is shown in place."""
    return [pattern_context(one, at + 1) | {"url": urls and urls[at]} for at, one in enumerate(patterns)]


def pattern_context(pattern: Pattern, position: int) -> dict[str, object]:
    """For `_pattern.html`."""
    answers = common_answers(pattern)
    wrong = not isinstance(pattern, SlightMatch) or pattern.basis is Basis.SHARED_ANSWERS
    return {
        "number": position,
        "words": pattern_words(pattern),
        "figures": _figures(pattern),
        "causes": causes(basis_of(pattern)),
        "remedies": _remedies(pattern),
        "answers": answers and _table(answers),
        "answers_title": _("The wrong answers that they share") if wrong else _("The answers that they share"),
        "passages": shared_passages(pattern)[:ERRORS_LISTED],
        "unlisted": max(len(answers) - ERRORS_LISTED, 0),
    }


def exam_list(exams: Sequence[Exam]) -> str:
    titles = [exam.title or exam.key for exam in exams]
    return listed(titles) if len(titles) <= EXAMS_LISTED else _("%(count)s exams", count=len(titles))


def _figures(pattern: Pattern) -> list[tuple[str, str]]:
    figures = [(_("Exams"), "; ".join(exam.title or exam.key for exam in pattern.exams))]
    if pattern.share_right is not None:
        figures.append((_("Right answers of these learners"), percent(pattern.share_right)))
        figures.append((_("Right answers of the others"), percent(pattern.others_share_right)))
    if isinstance(pattern, QuickAndRight):
        if pattern.share_right_elsewhere is not None:
            figures.append((_("Their right answers in other exams"), percent(pattern.share_right_elsewhere)))
        times = {"own": duration(pattern.seconds), "usual": duration(pattern.usual_seconds)}
        figures.append((_("Time for an answer"), _("%(own)s (others took %(usual)s)", **times)))
    return figures


def _table(answers: Sequence[CommonAnswer]) -> HtmlTable:
    return HtmlTable(
        (_("Question"), _("Exam"), _("Answer"), _("Given by these learners"), _("Given by others")),
        [
            (
                error.title,
                error.exam,
                common_answer(error.answer),
                out_of(error.members_gave, error.members_answered),
                out_of(error.others_gave, error.others_answered),
            )
            for error in answers[:ERRORS_LISTED]
        ],
    )


def causes(basis: Basis) -> list[str]:
    """The innocent ones first."""
    if basis is Basis.QUICK_AND_RIGHT:
        return [
            _("They worked the questions out beforehand, on paper or on the page, and then entered the answers."),
            _("They knew the questions from practice material or an earlier run of the course."),
            _("They had the right answers from an earlier exam, a website, a second account or a chatbot."),
        ]
    if basis is Basis.PASSAGE:
        return [
            _("It is from the question, a template, a handout or a reading."),
            _("They asked the same chatbot or website."),
            _("One text was passed around."),
        ]
    if basis not in (Basis.SHEET, Basis.HABIT):
        return _slight_causes(basis)
    taught = _("A tutor, textbook or study guide taught them these answers.")
    if basis is Basis.SHEET:
        return [
            taught,
            _("They recall an earlier version of these questions, whose answers have changed."),
            _("They asked the same chatbot or website."),
            _("One set of answers was passed around."),
        ]
    return [
        _("They misread the same wording, perhaps in a second language."),
        _("They have the same habit, such as losing a minus sign, using a wrong unit, or guessing by the same rule."),
        taught,
        _("They took some answers from one source: a chatbot, a website or a classmate."),
    ]


def _slight_causes(basis: Basis) -> list[str]:
    chance = _("It is a coincidence. Among all the pairs of a class, a few can be this alike.")
    if basis in (Basis.SHARED_ANSWERS, Basis.SHARED_TEXT):
        return [
            _("They studied together, or from the same notes."),
            _("They asked the same chatbot or website."),
            chance,
            _("They shared some of their answers."),
        ]
    return [
        _("They have the same timetable, or they share a computer."),
        chance,
        _("One of them passed answers to another, or one person used several accounts."),
    ]


def _remedies(pattern: Pattern) -> list[str]:
    if isinstance(pattern, SharedPassage):
        return [
            _("Check whether the passage is in your own course material. If it is, nothing needs doing."),
            _("If it is not, search for it on the web, and change the question before it is asked again."),
        ]
    if isinstance(pattern, SlightMatch):
        watch = _("Wait for the next exam. If they keep sharing answers, the evidence may grow into a case.")
        if pattern.basis in (Basis.PASSED_ON, Basis.IN_TURN):
            return [_("Keep Show Answer and results hidden until everyone has taken the exam."), watch]
        if pattern.basis is Basis.SHARED_TEXT:
            return [_("Check whether the passages are in your own course material, or on the web."), watch]
        return [_("Give each learner some different questions from an item bank."), watch]
    if isinstance(pattern, QuickAndRight):
        return [
            _("Check whether these questions or their answers are published, or were used before."),
            _("Replace them before the exam is given again, or give each learner different ones from an item bank."),
            _("Keep Show Answer and results hidden until everyone has taken the exam."),
        ]
    remedies = [_("Check the answer key and the wording of these questions, and how they were taught.")]
    if pattern.whole_sheet:
        return [
            *remedies,
            _("Put the questions to a chatbot and a search engine, and see whether these answers come back."),
            _("If they do, replace the questions before the exam is given again."),
        ]
    return [*remedies, _("Explain these mistakes to the whole class.")]
