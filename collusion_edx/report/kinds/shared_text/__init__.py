"""Shared text. It gives no chance figure: a pair's shared words stand beside those of the class's other pairs."""

from collections.abc import Sequence

from collusion_edx.analysis.detectors.shared_text.evidence import SharedAnswer, SharedText, Span, WrittenText
from collusion_edx.analysis.findings import Reach, Remedy, Tally
from collusion_edx.report.formats import Person, _, ngettext
from collusion_edx.report.kinds.presenter import Json, Prompt, doubt_json, exam_json, fields
from collusion_edx.report.wording import in_ten

from .page import page_context
from .sentences import doubts

FOLDER = "shared_text"
PROMPTS, PROMPT_LENGTH = 5, 300


def title() -> str:
    return _("Shared text")


def gist(tally: Tally, member: str, partner: str) -> str:
    return ngettext(
        "%(a)s and %(b)s share passages of %(words)s words in all, in %(count)s written answer.",
        "%(a)s and %(b)s share passages of %(words)s words in all, in %(count)s written answers.",
        tally.matching,
        a=member,
        b=partner,
        words=tally.telling,
    )


def reach_words(reach: Reach) -> str:
    if Remedy.MORE_LEARNERS in reach.remedies:
        return _("Too few learners answered the written questions to show which passages the whole class was given.")
    found = _(
        "If some learners here handed in a classmate's writing with a few words changed, the scan would find "
        "%(all)s. If they mixed half of it with their own, it would find %(half)s.",
        all=in_ten(reach.sharing_all),
        half=in_ten(reach.sharing_most),
    )
    return " ".join([found, _("Longer answers, or more written questions, would help.")]) if reach.remedies else found


def context(
    finding: SharedText, people: Sequence[Person], *, budget: int | None = None, reader: int | None = None
) -> dict[str, object]:
    return page_context(finding, people, budget, reader)


def prompts(finding: SharedText, member: int) -> list[Prompt]:
    """The longest shared passage of each of the member's answers, in their own words."""
    why = _("Another learner's answer has this passage too. Ask how they came to write it, and for any drafts.")
    found: dict[str, Prompt] = {}
    for link in finding.links_of(member):
        for answer in sorted(link.answers, key=lambda one: -one.words):
            spans, question = answer.in_a if link.a == member else answer.in_b, finding.questions[answer.question]
            if spans and (text := finding.text(member, answer.question)):
                passage = max((text.text[start:end] for start, end in _passages(spans).values()), key=len)
                passage = passage[:PROMPT_LENGTH] + "\N{HORIZONTAL ELLIPSIS}" * (len(passage) > PROMPT_LENGTH)
                found.setdefault(question.key, Prompt(question.exam.title, question.title, passage, why))
    return list(found.values())[:PROMPTS]


def _passages(spans: Sequence[Span]) -> dict[int, tuple[int, int]]:
    """Where each begins and ends, with any changed words within it."""
    starts = {span.passage: span.start for span in reversed(spans)}
    return {span.passage: (starts[span.passage], span.end) for span in spans}


def as_json(finding: SharedText, places: Sequence[int]) -> Json:
    def answer(one: SharedAnswer) -> Json:
        a, b = _passages(one.in_a), _passages(one.in_b)
        passages = [{"a": list(a.get(at, ())), "b": list(b.get(at, ()))} for at in sorted(a | b)]
        return {"key": finding.questions[one.question].key, **fields(one, "words longest"), "passages": passages}

    def text(one: WrittenText) -> Json:
        common = [[span.start, span.end] for span in one.common]
        key = finding.questions[one.question].key
        return {"member": places[one.member], "key": key, **fields(one, "text words time"), "common": common}

    links, entries = [], []
    for link in finding.links:
        ends = {"a": places[link.a], "b": places[link.b]}
        answers = list(map(answer, link.answers))
        links.append(ends | {"once_in": None, "weight": link.score, "words": link.words, "answers": answers})
        entries += [doubt_json(doubt) | ends for doubt in doubts(finding, link)]
    return {
        "links": links,
        "exams": [{"exam": exam_json(one), "holds": True} for one in dict.fromkeys(q.exam for q in finding.questions)],
        "doubts": entries,
        "written_questions": [{"exam": one.exam.key} | fields(one, "key title writers") for one in finding.questions],
        "texts": list(map(text, finding.texts)),
        "closest_other_pairs": list(finding.closest),
    }
