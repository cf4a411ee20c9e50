"""The questions' figures and the advice in words, for pages, the terminal and JSON alike."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import to_builtins

from collusion_edx.analysis.questions.results import (
    Advice,
    AnswersShown,
    EasierLater,
    FewHardQuestions,
    ManyAttempts,
    NoBanks,
    OpenLong,
    WrongKey,
)
from collusion_edx.analysis.results import CourseResult

from .formats import _, common_answer, duration, moment, ngettext, number, percent
from .tables import QuestionRow

ADVICE_LINES = 6  # More are folded away.
NUMBERS_LISTED = 5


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
                "Check the answer key of “%(question)s” in %(exam)s. Of the strongest learners, %(answered)s answered "
                "“%(answer)s”, which is marked wrong. Only %(right)s of them were marked right.",
                question=advice.title,
                exam=advice.exam,
                answered=percent(advice.share_answer),
                answer=common_answer(advice.answer),
                right=percent(advice.share_right),
            )
        case EasierLater():
            return _(
                "Learners who took %(exam)s later did better than expected. The %(count)s learners who submitted it "
                "from %(time)s on got %(right)s right, but their other exams suggest %(expected)s. The questions may "
                "have been passed around, taught or changed in the meantime. Give new questions to those who take an "
                "exam later.",
                exam=advice.exam,
                count=advice.learners,
                time=moment(advice.since),
                right=percent(advice.share_right),
                expected=percent(advice.share_expected),
            )
        case AnswersShown():
            return ngettext(
                "On %(count)s question, a learner can press Show Answer before others have answered. "
                "In an exam, set Show Answer to “Past Due” or “Never”.",
                "On %(count)s questions, a learner can press Show Answer before others have answered. "
                "In an exam, set Show Answer to “Past Due” or “Never”.",
                advice.questions,
            )
        case ManyAttempts():
            return ngettext(
                "On %(count)s question, learners can try again until they find the right answer, and pass it on. "
                "In an exam, allow one attempt, or hide the results until the due date.",
                "On %(count)s questions, learners can try again until they find the right answer, and pass it on. "
                "In an exam, allow one attempt, or hide the results until the due date.",
                advice.questions,
            )
        case FewHardQuestions():
            return _(
                "The exams are easy: on only %(count)s of %(total)s questions was at least one learner in five wrong. "
                "Add harder questions, because copying shows mostly in wrong answers.",
                count=advice.questions,
                total=advice.total,
            )
        case OpenLong():
            return ngettext(
                "%(count)s exam was taken over a period of %(time)s. "
                "A shorter period leaves less time to pass answers on.",
                "%(count)s exams were each taken over a period of about %(time)s. "
                "A shorter period leaves less time to pass answers on.",
                advice.exams,
                time=duration(advice.seconds),
            )
        case NoBanks():
            return ngettext(
                "In %(count)s exam, everyone gets the same questions, so one set of answers works for all. "
                "Give each learner some different questions from an item bank.",
                "In %(count)s exams, everyone gets the same questions, so one set of answers works for all. "
                "Give each learner some different questions from an item bank.",
                advice.exams,
            )


def _cells(row: QuestionRow) -> dict[str, object]:
    question = row.question
    return {
        "title": question.title,
        "exam": row.exam,
        "answered": number(question.answered),
        "right": percent(question.share_right),
        "discrimination": number(question.discrimination, 2).replace("-", "\N{MINUS SIGN}"),
        "wrong": question.commonest_wrong and common_answer(question.commonest_wrong),
        "wrong_share": percent(question.commonest_wrong_count / question.answered),
        "wrong_key": row.wrong_key,
        "cases": row.cases[:NUMBERS_LISTED],
        "more_cases": len(row.cases[NUMBERS_LISTED:]),
        "patterns": row.patterns,
    }
