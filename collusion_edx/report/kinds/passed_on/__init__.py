"""Answers passed on. Every statement is about one pair, and every count can be checked against the table shown."""

from collections.abc import Sequence

from collusion_edx.analysis.detectors.passed_on.evidence import Exchange, Handover, PassedOn, Showing
from collusion_edx.analysis.findings import Reach, Remedy, Tally, once_in
from collusion_edx.report.formats import Person, _, duration, filled, people_of, percent
from collusion_edx.report.kinds.presenter import Json, Prompt, doubt_json, exam_json, fields
from collusion_edx.report.wording import in_ten

from .page import page_context
from .sentences import doubts, pair_doubts

FOLDER = "passed_on"


def title() -> str:
    return _("Answers passed on")


def gist(tally: Tally, member: str, partner: str) -> str:
    return _(
        "%(a)s and %(b)s: one answered %(followed)s questions soon after the other had been marked right or had "
        "pressed Show Answer, and got %(right)s of them right.",
        a=member,
        b=partner,
        followed=tally.matching,
        right=tally.telling,
    )


def reach_words(reach: Reach) -> str:
    if Remedy.SAME_FIGURES in reach.remedies:
        return _("This was not checked: each learner has their own figures, so another's right answer is of no use.")
    if Remedy.TIMES in reach.remedies:
        return _("This could not be checked, because the answers have no exact times.")
    if Remedy.FEEDBACK in reach.remedies:
        return _(
            "This could not be checked, because nothing shows that learners can see their results or press Show Answer "
            "while an exam is open."
        )
    found = _(
        "If some learners here used a second account to look up every answer, the scan would find %(all)s. "
        "If they did so only when stuck, it would find %(stuck)s.",
        all=in_ten(reach.sharing_all),
        stuck=in_ten(reach.sharing_most),
    )
    remedies = {
        Remedy.MORE_QUESTIONS: _(
            "More exams would help. It takes about three in which learners work at their own pace."
        ),
        Remedy.HARDER_QUESTIONS: _("Harder questions would help, because a right answer to an easy one says little."),
        Remedy.MORE_LEARNERS: _("More learners would help, because they show what timing is usual."),
    }
    sentences = [found, *(remedies[remedy] for remedy in reach.remedies)]
    if reach.searched < 1:
        sampled = _(
            "This course is large. Every account that only guesses was checked as the giver of answers, but only "
            "%(share)s of the other learners were. So a learner who tells a friend the answers may be missed.",
            share=percent(reach.searched),
        )
        sentences.append(sampled)
    return " ".join(sentences)


def context(
    finding: PassedOn, people: Sequence[Person], *, budget: int | None = None, reader: int | None = None
) -> dict[str, object]:
    return page_context(finding, people, budget, reader)


def prompts(finding: PassedOn, member: int) -> list[Prompt]:
    """Those of the member's copy. A source gets none: what another learner answered is not theirs to explain."""
    why = _(
        "They were right at the first attempt, %(wait)s after another account had been marked right or had pressed "
        "Show Answer. Of the class, %(share)s were right at the first attempt."
    )
    found = {
        one.key: Prompt(
            finding.exams[one.exam].title,
            one.title,
            one.reply.text or "",
            filled(why, wait=duration(one.seconds), share=percent(one.class_right)),
        )
        for handover in finding.seen_by(member).handovers
        if handover.follower == member
        for one in handover.hardest()
    }
    return list(found.values())


def as_json(finding: PassedOn, places: Sequence[int]) -> Json:
    names, holding = [person.name for person in people_of(finding.members)], finding.exam_keys()
    links, entries = [], []
    for pair in finding.directions():
        ends = {"a": places[pair[0].source], "b": places[pair[0].follower]}
        directions = [_direction(finding, handover, places) for handover in pair]
        links.append(ends | {"once_in": once_in(pair[0].score), "weight": pair[0].score, "directions": directions})
        each = [doubt for one in pair for doubt in doubts(one, names[one.source], names[one.follower])]
        entries += [doubt_json(doubt) | ends for doubt in (*each, *pair_doubts(pair))]
    exams = [{"exam": exam_json(exam), "holds": exam.key in holding} for exam in finding.exams]
    return {"links": links, "exams": exams, "doubts": entries}


def _direction(finding: PassedOn, handover: Handover, places: Sequence[int]) -> Json:
    return {
        "source": places[handover.source],
        "follower": places[handover.follower],
        "window_seconds": handover.window,
        "typical_seconds": round(handover.typical_seconds, 3),
        "source_guesses": handover.guessing,
        "source_alone": _showing(handover.source_alone),
        "with_lead": _showing(handover.with_lead),
        "without_lead": _showing(handover.without_lead),
        "exams": [
            {"key": finding.exams[one.exam].key} | fields(one, "followed place learners") for one in handover.places
        ],
        "questions": [_question(finding, one) for one in handover.exchanges],
        "guesses": [
            {"title": one.title, "exam": finding.exams[one.exam].key, "answer": one.text, "correct": one.right}
            for one in handover.guesses
        ],
    }


def _showing(showing: Showing | None) -> Json | None:
    if showing is None:
        return None
    return {"questions": showing.questions, "right": showing.right, "class_right": round(showing.class_right, 2)}


def _question(finding: PassedOn, one: Exchange) -> Json:
    return {
        "key": one.key,
        "title": one.title,
        "exam": finding.exams[one.exam].key,
        "followed": one.followed,
        "learnt_by": one.lesson.way.value if one.lesson and one.lesson.way else None,
        "learnt_at": one.lesson and one.lesson.time,
        "answered_at": one.reply.time,
        "answer": one.reply.text,
        "correct": one.reply.right,
        "class_right": one.class_right,
    }
