"""A case that staff opened."""

from collections.abc import Sequence
from itertools import accumulate

from collusion_edx.analysis.detectors.patterns.evidence import Basis
from collusion_edx.analysis.detectors.raised import OwnAnswer, PatternQuestion, Raised
from collusion_edx.analysis.findings import Reach, Tally
from collusion_edx.batching import batches
from collusion_edx.report.formats import Person, _, duration, filled, number, out_of
from collusion_edx.report.patterns import causes, exam_list

from .presenter import Json, Prompt, exam_json, fields

FOLDER = "raised"
OF_TEXTS = (Basis.SHARED_TEXT, Basis.PASSAGE)
ABREAST = 2  # Members in one table.
CELL_BYTES = 400  # A generous guess, for the markup around one answer.


def title() -> str:
    return _("Raised by staff")


def gist(tally: Tally, member: str, partner: str) -> str:
    return _("No scan opened this case.")


def reach_words(reach: Reach) -> str:
    return ""  # No scan looks for this kind.


def context(
    finding: Raised, people: Sequence[Person], *, budget: int | None = None, reader: int | None = None
) -> dict[str, object]:
    if finding.basis is None:
        return {"occasion": finding.occasion}
    members = range(len(people)) if reader is None else [reader]
    sizes = accumulate(sum(CELL_BYTES + len(own.text) for _one, own in _own(finding, at)) for at in members)
    shown = members[: max(sum(budget is None or size <= budget for size in sizes), ABREAST)]
    tables = [
        (
            [people[at] for at in some],
            [
                (one, [one.answers[at] for at in some])
                for one in finding.questions
                if any(one.answers[at] for at in some)
            ],
        )
        for some in batches(list(shown), ABREAST)
    ]
    return {
        "occasion": finding.occasion,
        "finding": finding,
        "of_right_answers": all(one.answer is None for one in finding.questions),
        "of_texts": finding.basis in OF_TEXTS,
        "noticed": _noticed(finding, finding.basis),
        "causes": causes(finding.basis),
        "counts": [
            _count(finding, at, people[at].name)
            for at in members
            if _own(finding, at) and finding.basis not in OF_TEXTS
        ],
        "tables": [table for table in tables if table[1]],
        "cut_short": len(shown) < len(members),
    }


def _noticed(finding: Raised, basis: Basis) -> str:
    """It is true of the pattern as a whole, and gives away nobody's mark."""
    wrong = _("%(size)s learners gave some of the same wrong answers in %(exams)s.")
    written = _("%(size)s learners wrote some of the same passages in %(exams)s.")
    words = {
        Basis.QUICK_AND_RIGHT: _(
            "%(size)s learners answered the questions of %(exams)s correctly and unusually quickly. They typically "
            "took %(own)s for an answer, where others took %(usual)s."
        ),
        Basis.PASSED_ON: _(
            "Among %(size)s learners, one often answered correctly in %(exams)s "
            "soon after another could have known the right answer."
        ),
        Basis.IN_TURN: _("%(size)s learners took %(exams)s one after another."),
        Basis.SHARED_TEXT: written,
        Basis.PASSAGE: written,
    }.get(basis, wrong)
    own, usual = map(duration, finding.seconds or (None, None))
    return filled(words, size=finding.size, exams=exam_list(finding.exams), own=own, usual=usual)


def _own(finding: Raised, member: int) -> list[tuple[PatternQuestion, OwnAnswer]]:
    return [(one, answer) for one in finding.questions if (answer := one.answers[member])]


def _count(finding: Raised, member: int, name: str) -> str:
    own = _own(finding, member)
    if own[0][0].answer is None:
        words = _("%(name)s was right first time on %(count)s of %(total)s questions. Others averaged %(usual)s.")
    else:
        words = _("%(name)s gave the pattern's answer %(count)s times out of %(total)s. Others averaged %(usual)s.")
    usual = sum(one.others_gave / one.others_answered for one, _answer in own if one.others_answered)
    return filled(
        words, name=name, count=sum(answer.fits for _one, answer in own), total=len(own), usual=number(usual, 1)
    )


def prompts(finding: Raised, member: int) -> list[Prompt]:
    """Those of the member's copy."""
    prompts = []
    for one, answer in _own(finding.seen_by(member), member):
        others = out_of(one.others_gave, one.others_answered)
        if finding.basis in OF_TEXTS:
            text, why = one.answer or "", _("Other learners wrote much of this passage too.")
        elif one.answer is None:
            text, why = answer.text, _("Of the other learners, %(count)s were right.", count=others)
        else:
            text, why = answer.text, _("Of the other learners, %(count)s gave this answer.", count=others)
        prompts.append(Prompt(one.exam, one.title, text, why))
    return prompts


def as_json(finding: Raised, places: Sequence[int]) -> Json:
    exams = [{"exam": exam_json(exam), "holds": True} for exam in finding.exams]
    questions = [
        fields(one, "key title exam answer others_gave others_answered")
        | {"answers": [own and fields(own, "text fits time retry") for own in one.answers]}
        for one in finding.questions
    ]
    pattern = finding.basis and {"basis": finding.basis.value, "size": finding.size, "questions": questions}
    if pattern and finding.passages:
        pattern["passages"] = [fields(one, "key title exam text words") for one in finding.passages]
    return {"occasion": finding.occasion.value, "pattern": pattern, "links": [], "exams": exams, "doubts": []}
