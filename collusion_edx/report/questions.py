"""The questions' figures and the advice in words, for pages, the terminal and JSON alike."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from msgspec import to_builtins

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.detectors.patterns.evidence import SameErrors
from collusion_edx.analysis.questions.results import (
    Advice,
    AnswersShown,
    EasierLater,
    FewHardQuestions,
    ManyAttempts,
    NoBanks,
    OpenLong,
    QuestionSummary,
    WrongKey,
)
from collusion_edx.analysis.results import CourseResult

from .formats import duration, moment, number, percent

ADVICE_LINES = 6  # More are folded away.
NUMBERS_LISTED = 5


@dataclass(frozen=True)
class QuestionRow:
    question: QuestionSummary
    exam: str
    wrong_key: bool
    cases: Sequence[int]  # The numbers of those that rest on the question.
    patterns: Sequence[int]

    @property
    def marked(self) -> bool:
        return bool(self.wrong_key or self.cases or self.patterns)


def question_rows(result: CourseResult, cases: Iterable[tuple[int, Case]]) -> list[QuestionRow]:
    """Every question, in the course's order. `cases` gives each case with its number."""
    cases_on, patterns_on, patterns_in = defaultdict(list), defaultdict(list), defaultdict(list)
    for case_number, case in cases:
        for item in case.telling_questions():
            cases_on[item].append(case_number)
    for position, pattern in enumerate(result.patterns, start=1):
        if isinstance(pattern, SameErrors):
            for item in {error.key for error in pattern.errors}:
                patterns_on[item].append(position)
        else:
            for exam in pattern.exams:
                patterns_in[exam.key].append(position)
    wrong_keys = {advice.key for advice in result.review.advice if isinstance(advice, WrongKey)}
    rows = []
    for question in result.review.questions:
        item, exam = question.key, result.exams[question.exam].exam
        patterns = sorted(patterns_on[item] + patterns_in[exam.key])
        rows.append(QuestionRow(question, exam.title or exam.key, item in wrong_keys, sorted(cases_on[item]), patterns))
    return rows


def questions_context(result: CourseResult, rows: Iterable[QuestionRow]) -> dict[str, object]:
    """For `_questions.html`, which lists `rows`."""
    lines = [(is_warning(one), advice_words(one)) for one in result.review.advice]
    return {
        "advice": lines[:ADVICE_LINES],
        "more_advice": lines[ADVICE_LINES:],
        "rows": [_cells(row) for row in rows],
    }


def is_warning(advice: Advice) -> bool:
    """Whether it says that something is wrong now."""
    return isinstance(advice, WrongKey | EasierLater)


def advice_summaries(advice: Sequence[Advice]) -> list[dict[str, Any]]:
    """For `scan --json`."""
    return [to_builtins(one) | {"words": advice_words(one)} for one in advice]


def advice_words(advice: Advice) -> str:
    match advice:
        case WrongKey():
            return _(
                "Check the key of “%(question)s” in %(exam)s: %(answered)s of the strongest learners answered "
                "“%(answer)s”, which is marked wrong, and %(right)s were marked right."
            ) % {
                "question": advice.title,
                "exam": advice.exam,
                "answered": percent(advice.share_answer),
                "answer": advice.answer,
                "right": percent(advice.share_right),
            }
        case EasierLater():
            return _(
                "%(exam)s was easier later: the %(count)s learners who submitted from %(time)s were right on "
                "%(right)s, where their other exams suggest %(expected)s. Its questions may have got around, or "
                "been taught or changed meanwhile. Give a later sitting questions of its own."
            ) % {
                "exam": advice.exam,
                "count": number(advice.learners),
                "time": moment(advice.since),
                "right": percent(advice.share_right),
                "expected": percent(advice.share_expected),
            }
        case AnswersShown():
            return ngettext(
                "On %(count)s question, Show Answer can give the key away while others have yet to answer. "
                "In an exam, set it to “Past Due” or “Never”.",
                "On %(count)s questions, Show Answer can give the key away while others have yet to answer. "
                "In an exam, set it to “Past Due” or “Never”.",
                advice.questions,
            ) % {"count": number(advice.questions)}
        case ManyAttempts():
            return ngettext(
                "On %(count)s question, learners can try again until they find the key, and pass it on. "
                "In an exam, allow one attempt, or hide the results until the due date.",
                "On %(count)s questions, learners can try again until they find the key, and pass it on. "
                "In an exam, allow one attempt, or hide the results until the due date.",
                advice.questions,
            ) % {"count": number(advice.questions)}
        case FewHardQuestions():
            return _(
                "Questions that at least one learner in five gets wrong: %(count)s of %(total)s. "
                "Add harder ones: they tell learners apart, and copying shows in shared errors."
            ) % {"count": number(advice.questions), "total": number(advice.total)}
        case OpenLong():
            return ngettext(
                "%(count)s exam was sat over %(time)s. A shorter window leaves less time to pass answers on.",
                "%(count)s exams were sat over about %(time)s each. "
                "A shorter window leaves less time to pass answers on.",
                advice.exams,
            ) % {"count": number(advice.exams), "time": duration(advice.seconds)}
        case NoBanks():
            return ngettext(
                "In %(count)s exam, everyone gets the same questions, so one set of answers serves all. "
                "Deal some of them from an item bank.",
                "In %(count)s exams, everyone gets the same questions, so one set of answers serves all. "
                "Deal some of them from an item bank.",
                advice.exams,
            ) % {"count": number(advice.exams)}


def _cells(row: QuestionRow) -> dict[str, object]:
    question = row.question
    return {
        "title": question.title,
        "exam": row.exam,
        "answered": number(question.answered),
        "right": percent(question.share_right),
        "discrimination": number(question.discrimination, 2).replace("-", "\N{MINUS SIGN}"),
        "wrong": question.commonest_wrong,
        "wrong_share": percent(question.commonest_wrong_count / question.answered),
        "wrong_key": row.wrong_key,
        "cases": row.cases[:NUMBERS_LISTED],
        "more_cases": len(row.cases[NUMBERS_LISTED:]),
        "patterns": row.patterns,
    }
