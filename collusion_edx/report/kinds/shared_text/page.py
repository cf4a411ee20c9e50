"""What the templates of shared text are given: each pair's sentences, and its texts cut into fragments."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from collusion_edx.analysis.detectors.shared_text.evidence import (
    SharedText,
    Span,
    TextLink,
    TextOverlap,
    WrittenText,
    name_parts,
)
from collusion_edx.records.facts import MAX_ANSWER
from collusion_edx.report import wording
from collusion_edx.report.formats import Person, _, moment, percent
from collusion_edx.report.names import STRUCK_OUT, without_names

from . import sentences

FRAGMENT_BYTES = 60  # A generous guess, for the markup around one.


class Fragment(NamedTuple):
    text: str
    passage: int | None = None  # None for a learner's own words, and 0 for common ones.
    numbered: bool = False  # It begins its passage.


class Side(NamedTuple):
    person: Person
    note: str
    pieces: list[Fragment]


class Answer(NamedTuple):
    title: str
    exam: str
    sides: list[Side]  # Without those that have retired, or that are not the reader's.


class PairView(NamedTuple):
    a: Person
    b: Person
    other: Person  # Than the reader.
    proven: bool
    result: str
    reasons: list[str]
    doubts: list[str]
    answers: list[Answer]


class WordsBar(NamedTuple):
    label: str
    words: int
    percent: int  # Of the longest bar.
    own: bool


def page_context(
    finding: SharedText, people: Sequence[Person], budget: int | None, reader: int | None
) -> dict[str, object]:
    pairs, size, left_out = [], 0, 0
    for link in finding.links:
        answers = []
        for answer in _answers(finding, link, people):
            if budget is not None and size > budget:
                left_out += 1
                continue
            size += sum(len(piece.text) + FRAGMENT_BYTES for side in answer.sides for piece in side.pieces)
            answers.append(answer)
        a, b, proven = people[link.a], people[link.b], link.overlap is TextOverlap.CASE
        said = sentences.reasons(finding, link), [doubt.words for doubt in sentences.doubts(finding, link)]
        pairs.append(
            PairView(a, b, a if reader == link.b else b, proven, sentences.result(link.overlap), *said, answers)
        )
    return {
        "people": people,
        "pairs": pairs,
        "proven": any(pair.proven for pair in pairs),
        "left_out": left_out,
        "bars": _bars(finding, people),
        "hidden": people[0].hidden,
        "is_copy": reader is not None,
        "caution": wording.CAUTION,
    }


def _answers(finding: SharedText, link: TextLink, people: Sequence[Person]) -> Iterator[Answer]:
    """Those that share most come first."""
    shown = partial(_unsigned, finding) if people[0].hidden else list
    for answer in sorted(link.answers, key=lambda one: -one.words):
        question = finding.questions[answer.question]
        sides = [
            Side(people[member], _note(text, answer.words), shown(_pieces(text, spans)))
            for member, spans in ((link.a, answer.in_a), (link.b, answer.in_b))
            if (text := finding.text(member, answer.question))
        ]
        yield Answer(question.title, question.exam.title or question.exam.key, sides)


def _note(text: WrittenText, shared: int) -> str:
    share = percent(min(shared / max(text.words, 1), 1))
    notes = [_("Shared: %(shared)s of %(words)s words (%(share)s).", shared=shared, words=text.words, share=share)]
    if text.time is not None:
        notes.append(_("Handed in: %(time)s.", time=moment(text.time)))
    if len(text.text) >= MAX_ANSWER:
        notes.append(_("Only the first %(count)s characters are kept and compared.", count=MAX_ANSWER))
    return " ".join(notes)


def _pieces(text: WrittenText, shared: Sequence[Span]) -> Iterator[Fragment]:
    at, seen = 0, {0}
    for span in sorted([*shared, *text.common], key=lambda span: span.start):
        yield Fragment(text.text[at : span.start])
        yield Fragment(text.text[span.start : span.end], span.passage, span.passage not in seen)
        at = span.end
        seen.add(span.passage)
    yield Fragment(text.text[at:])


def _unsigned(finding: SharedText, pieces: Iterable[Fragment]) -> list[Fragment]:
    """A learner's own words may hold any name, so they go. A copied signature goes too, as far as it is known."""
    names = {part for member in finding.members for part in name_parts(member.username)}

    def kept(piece: Fragment) -> str:
        if piece.passage is not None:
            return without_names(piece.text, names)
        return f" {STRUCK_OUT} " if any(map(str.isalnum, piece.text)) else piece.text

    return [piece._replace(text=kept(piece)) for piece in pieces]


def _bars(finding: SharedText, people: Sequence[Person]) -> list[WordsBar]:
    """The finding's pairs among the class's closest others."""
    rows = [
        (_("%(a)s and %(b)s", a=people[link.a].name, b=people[link.b].name), link.words, True) for link in finding.links
    ]
    rows += [(_("Another pair"), words, False) for words in finding.closest]
    most = max(1, *(words for _label, words, _own in rows))
    return [
        WordsBar(label, words, round(100 * words / most), own)
        for label, words, own in sorted(rows, key=lambda r: -r[1])
    ]
