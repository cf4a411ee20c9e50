"""Findings that earlier versions stored."""

import math
from typing import Any

from msgspec import convert, to_builtins
from msgspec.structs import replace

from collusion_edx.analysis.findings import CaseKind
from collusion_edx.analysis.inputs import Exam

from .evidence import (
    ExamEvidence,
    Given,
    Likeness,
    Link,
    MatchCounts,
    PairInExam,
    QuestionEvidence,
    compared,
    count,
    sign_of,
    timing,
    total,
)

Stored = dict[str, Any]

# Format 1 did not keep the course's bar. It also kept each member's best pair, however weak.
USUAL_BAR = 100


def from_format_1(case: Stored) -> Stored:
    """Format 1 has each member's answers, so pairs are counted anew. Its other figures are a pair's only if the case
    is a pair: those of larger groups are averages, and are dropped.
    """
    exams = tuple(map(_exam, case["exams"]))
    doubts = {doubt["kind"]: doubt.get("count", 0) for doubt in case["doubts"]}
    strongest = max(case["member_once_in"])
    return {
        "kind": CaseKind.SHARED_ANSWERS.value,
        "members": case["members"],
        # Only the case's weight goes on past the cap.
        "scores": [max(case["weight"], math.log(n)) if n == strongest else math.log(n) for n in case["member_once_in"]],
        "links": to_builtins([_link(case, link, exams, doubts) for link in case["links"]]),
        "exams": to_builtins(exams),
        "judged": doubts.get("small_class"),
        "was_format_1": True,
    }


def _exam(exam: Stored) -> ExamEvidence:
    questions = tuple(map(_question, exam["questions"]))
    return ExamEvidence(
        convert(exam["exam"], Exam), questions, exam["holds"], tuple(exam["submitted"]), tuple(exam["class_times"])
    )


def _question(question: Stored) -> QuestionEvidence:
    codes: dict[tuple[str, bool | None, int], int] = {}

    def given(one: Stored) -> Given:
        # Format 1 has no codes. Equal answers have all three of these in common.
        code = codes.setdefault((one["text"], one["correct"], one["classmates"]), len(codes))
        return Given(code, one["text"], one["correct"], one["correct"] is False, one["classmates"], one["time"])

    answers = tuple(one and given(one) for one in question["answers"])
    return QuestionEvidence(question["key"], question["title"], answers, question["classmates"])


def _link(case: Stored, link: Stored, exams: tuple[ExamEvidence, ...], doubts: dict[str, int]) -> Link:
    a, b, is_pair = link["a"], link["b"], len(case["members"]) == 2
    retired = not (case["members"][a]["key"] and case["members"][b]["key"])
    parts = []
    for at, (exam, stored) in enumerate(zip(exams, case["exams"], strict=True)):
        answers = list(compared(exam.questions, a, b, None, {}))
        if not answers and not (retired and is_pair and stored["weight"]):
            continue
        doubtful = {
            question["key"]
            for question in stored["questions"]
            if any(given and given.get("set_aside") for given in (question["answers"][a], question["answers"][b]))
        }
        set_aside = tuple(one.question.key for one in answers if one.shared_error and one.question.key in doubtful)
        gap, earlier = timing(exam.questions, a, b)
        part = PairInExam(at, count(answers, set_aside) if answers else None, None, (), set_aside, {}, gap, earlier)
        if is_pair:
            weights = () if retired else tuple(question["weight"] for question in stored["questions"])
            part = replace(part, sign=sign_of(stored["weight"]), weights=weights, closer_pairs=stored["closer_pairs"])
        parts.append(part)
    counts = MatchCounts(link["shared"], link["same"], link["same_wrong"]) if retired else total(parts)
    return Link(
        a=a,
        b=b,
        likeness=Likeness.LINKED if is_pair or link["once_in"] >= USUAL_BAR else Likeness.CHANCE,
        score=math.log(link["once_in"]),
        counts=replace(counts, commonest=doubts.get("common_errors", 0)) if is_pair else counts,
        exams=tuple(parts),
        seconds_apart=link["seconds_apart"],
    )
