"""Shared answers. Every statement is about one pair, and every count can be checked against the answers shown."""

from __future__ import annotations

from collections.abc import Sequence

from collusion_edx.analysis.detectors.shared_answers.evidence import (
    MOST_TELLING,
    Given,
    Likeness,
    Link,
    MatchCounts,
    PairInExam,
    SharedAnswers,
    SharedError,
)
from collusion_edx.analysis.findings import Reach, Tally, once_in
from collusion_edx.report import wording
from collusion_edx.report.formats import DAY, Person, _, filled, people_of
from collusion_edx.report.kinds.presenter import Doubt, Json, Prompt, doubt_json, exam_json, fields

from . import traces
from .page import Layout
from .sentences import doubts, group_doubts

FOLDER = "shared_answers"


def title() -> str:
    return _("Shared answers")


def gist(tally: Tally, member: str, partner: str) -> str:
    """A tally does not say whether answers or only marks are known, so this must be true of both."""
    if tally.traces:
        return _(
            "%(a)s and %(b)s: %(count)s times, one gave an answer that fits the other's figures, "
            "or both typed the same unusual number.",
            a=member,
            b=partner,
            count=tally.traces,
        )
    if not tally.telling:
        words = _("%(a)s and %(b)s match on %(same)s of the %(shared)s questions that both answered.")
        return filled(words, a=member, b=partner, same=tally.matching, shared=tally.questions)
    return _(
        "%(a)s and %(b)s match on %(same)s of %(shared)s questions. Both are wrong on %(wrong)s of those.",
        a=member,
        b=partner,
        same=tally.matching,
        shared=tally.questions,
        wrong=tally.telling,
    )


def reach_words(reach: Reach) -> str:
    sentences = [wording.reach(reach)]
    if reach.sharing_working is not None:
        words = _("If they shared all their working, and each put in their own figures, it would find %(share)s.")
        sentences.append(filled(words, share=wording.in_ten(reach.sharing_working)))
    return " ".join([*sentences, *wording.remedies(reach)])


def context(
    finding: SharedAnswers, people: Sequence[Person], *, budget: int | None = None, reader: int | None = None
) -> dict[str, object]:
    return {"page": Layout(finding, people, budget, reader)}


def prompts(finding: SharedAnswers, member: int) -> list[Prompt]:
    """Those of the member's copy, so that they have seen each before the interview."""
    own = finding.seen_by(member)
    found: dict[str, Prompt] = {}
    for link in own.links:
        found = dict(traces.prompts(own, link, member)) | found
        for error in own.telling_errors(link)[:MOST_TELLING]:
            why = _why(error, error.retried and link.last_of == member, finding.marks_only)
            text = (error.answer if link.a == member else error.other).text
            found.setdefault(error.question.key, Prompt(error.exam.title, error.question.title, text, why))
    return list(found.values())


def _why(error: SharedError, retried: bool, marks_only: bool) -> str:
    words = filled(
        _("Another learner in the case got this wrong too. So did %(count)s of %(total)s classmates.")
        if marks_only
        else _("Another learner in the case was out by the same factor. So were %(count)s of %(total)s classmates.")
        if error.answer.factor is not None
        else _("Another learner in the case gave this wrong answer too. So did %(count)s of %(total)s classmates."),
        count=error.answer.classmates,
        total=error.question.classmates,
    )
    return f"{_('This was their last attempt.')} {words}" if retried else words


def as_json(finding: SharedAnswers, places: Sequence[int]) -> Json:
    by_exam: list[list[tuple[int, PairInExam]]] = [[] for _one in finding.exams]
    for index, link in enumerate(finding.links):
        for part in link.exams:
            by_exam[part.exam].append((index, part))
    return {
        "links": [_link(finding, link, places) for link in finding.links],
        "exams": [_exam(finding, at, parts, places) for at, parts in enumerate(by_exam)],
        "doubts": _doubts(finding, places),
        "teams": [[places[member] for member in team] for team in finding.teams],
    }


def _link(finding: SharedAnswers, link: Link, places: Sequence[int]) -> Json:
    return {
        "a": places[link.a],
        "b": places[link.b],
        "once_in": once_in(link.score),
        "weight": link.score,
        "passed": link.likeness is Likeness.LINKED,
        **_counts(link.counts),
        "expected_same_wrong": link.expected_errors,
        "steps": link.steps and fields(link.steps, "together moves expected"),
        "seconds_apart": link.seconds_apart,
        "last_of": None if link.last_of is None else places[link.last_of],
        "traces": [
            {
                "kind": trace.kind.value,
                "typed_by": places[trace.typed_by],
                **fields(trace, "key text own_key others_key retried classmates answered"),
            }
            for trace in link.traces
        ],
        "exams": [
            {
                "key": finding.exams[part.exam].exam.key,
                "sign": part.sign and part.sign.value,
                **_counts(part.counts),
                "typical_gap": part.gap,
                "kept_pace": part.kept_pace,
                "last_attempts": {key: _given(given, key in part.set_aside) for key, given in part.retries.items()},
            }
            for part in link.exams
        ],
    }


def _counts(counts: MatchCounts | None) -> Json:
    return {key: counts and getattr(counts, key) for key in ("shared", "same", "same_wrong")}


def _exam(finding: SharedAnswers, at: int, parts: list[tuple[int, PairInExam]], places: Sequence[int]) -> Json:
    """Its weights and times are those of one pair, `link`: the one that is strongest in this exam."""
    exam, members = finding.exams[at], _members_by_place(places)
    index, part = max(parts, key=lambda one: sum(one[1].weights), default=(None, PairInExam(at)))
    pair = () if index is None else (finding.links[index].a, finding.links[index].b)
    times = [time for member in pair if (time := exam.submitted[member]) is not None]
    known = sorted((time, member) for member, time in enumerate(exam.submitted) if time is not None)
    aside = {
        (key, member)
        for link, other in parts
        for key in other.set_aside
        for member in (finding.links[link].a, finding.links[link].b)
    }
    return {
        "exam": exam_json(exam.exam),
        "holds": exam.holds,
        "link": index,
        "weight": round(sum(part.weights), 3),
        "submitted": [None if member is None else exam.submitted[member] for member in members],
        "first": places[known[0][1]] if len(known) > 1 and known[0][0] < known[1][0] else None,
        "seconds_apart": abs(times[0] - times[1]) if len(times) == 2 and exam.clock < DAY else None,
        "closer_pairs": part.closer_pairs,
        "class_times": exam.class_times,
        "questions": [
            {
                "key": question.key,
                "title": question.title,
                "answers": [
                    None
                    if member is None or not (given := question.answers[member])
                    else _given(given, (question.key, member) in aside)
                    for member in members
                ],
                "classmates": question.classmates,
                "weight": weight,
            }
            for question, weight in zip(exam.questions, part.weights or [0.0] * len(exam.questions), strict=True)
        ],
    }


def _members_by_place(places: Sequence[int]) -> list[int | None]:
    member_at = {place: member for member, place in enumerate(places)}
    return [member_at.get(place) for place in range(max(places) + 1)]


def _given(given: Given, set_aside: bool) -> Json:
    # Written out, as a large course has hundreds of thousands.
    answer = {
        "text": given.text,
        "code": given.code,
        "correct": given.correct,
        "classmates": given.classmates,
        "time": given.time,
        "set_aside": set_aside,
    }
    return answer if given.variant is None else answer | fields(given, "variant key factor")


def _doubts(finding: SharedAnswers, places: Sequence[int]) -> list[Json]:
    def entry(doubt: Doubt, link: Link | None = None) -> Json:
        names = f"{people[link.a].name}, {people[link.b].name}: " if link and len(people) > 2 else ""
        return {
            **doubt_json(doubt),
            "words": names + doubt.words,
            "a": link and places[link.a],
            "b": link and places[link.b],
        }

    people = people_of(finding.members)
    of_pairs = [entry(doubt, link) for link in finding.links for doubt in doubts(finding, link)]
    return of_pairs + list(map(entry, group_doubts(finding)))
