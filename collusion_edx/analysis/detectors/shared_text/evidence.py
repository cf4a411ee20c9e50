"""What a finding of shared text holds. It keeps each text once, and its pairs point into them."""

import math
import re
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from collusion_edx.analysis.findings import CaseKind, Finding, Pair, Tally
from collusion_edx.analysis.inputs import Exam, Learner

FEWEST_WORDS = 40  # Chosen on trials: no case rests on fewer, whatever is usual in the class.


class TextOverlap(StrEnum):
    """What a pair's shared text amounts to. Only a comparison on request has other pairs than those of a case."""

    CASE = "case"
    SLIGHT = "slight"
    USUAL = "usual"
    TEAM = "team"


class Span(Struct, frozen=True, gc=False, array_like=True):
    """Some characters of a text."""

    start: int
    end: int
    passage: int = 0  # Counted from 1, alike in both texts. 0 for what is common.


class WrittenQuestion(Struct, frozen=True):
    key: str
    title: str
    exam: Exam
    writers: int
    prompt_known: bool


class WrittenText(Struct, frozen=True):
    member: int
    question: int  # A position in the finding's questions.
    text: str
    words: int
    time: float | None
    common: tuple[Span, ...]  # What many learners have, or what is in the question, a quotation or a reference.


class SharedAnswer(Struct, frozen=True):
    """What two members' answers to one question share. Counts of words leave out what is common."""

    question: int
    words: int
    passages: int
    longest: int  # The words of the longest passage.
    in_a: tuple[Span, ...]  # The equal words. Empty where that text is not the reader's to see.
    in_b: tuple[Span, ...]
    others: int  # Learners outside the finding who share a sentence's worth of rare phrases with both texts.


class TextLink(Struct, frozen=True):
    a: int
    b: int
    score: float
    overlap: TextOverlap
    questions: int  # That both answered.
    words: int  # Over all of those, and not only the answers that are kept here.
    answers: tuple[SharedAnswer, ...]


class SharedText(Finding, frozen=True, tag=CaseKind.SHARED_TEXT.value):
    """Compare gives one too, whose pairs need not be alike."""

    questions: tuple[WrittenQuestion, ...]
    texts: tuple[WrittenText, ...]
    links: tuple[TextLink, ...]  # Strongest first.
    writers: int  # In the course.
    closest: tuple[int, ...]  # The words that the closest other pairs share, apart from teammates and those in a case.

    def text(self, member: int, question: int) -> WrittenText | None:
        return next((one for one in self.texts if (one.member, one.question) == (member, question)), None)

    def links_of(self, member: int) -> list[TextLink]:
        return [link for link in self.links if member in (link.a, link.b)]

    def among(self, learners: Sequence[Learner]) -> Self:
        """With only these of its members."""
        place = {self.members.index(learner): at for at, learner in enumerate(learners)}
        return replace(
            self,
            members=tuple(learners),
            scores=tuple(self.scores[old] for old in place),
            texts=tuple(replace(one, member=place[one.member]) for one in self.texts if one.member in place),
            links=tuple(
                replace(one, a=place[one.a], b=place[one.b]) for one in self.links if {one.a, one.b} <= {*place}
            ),
        )

    def pairs(self) -> list[Pair]:
        return [Pair(link.a, link.b, self.kind, link.score) for link in self.links if link.overlap is TextOverlap.CASE]

    def exam_keys(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(question.exam.key for question in self.questions))

    def tally(self, member: int) -> Tally | None:
        """The written questions that both answered, those with shared passages, and the words in these."""
        for link in self.links_of(member):
            words = sum(answer.words for answer in link.answers)
            return Tally(link.a + link.b - member, link.questions, sum(bool(one.words) for one in link.answers), words)
        return None

    def question_weights(self, member: int) -> dict[str, float]:
        """Words have no likelihood ratio. As many as the smallest case has are taken for one of 100."""
        weights: dict[str, float] = {}
        for answer in (answer for link in self.links_of(member) for answer in link.answers):
            key = self.questions[answer.question].key
            weights[key] = max(weights.get(key, 0), math.log(100) * answer.words / FEWEST_WORDS)
        return weights

    def telling_questions(self) -> frozenset[str]:
        return frozenset(question.key for question in self.questions)

    def without(self, members: Collection[int]) -> Self:
        def cleared(link: TextLink) -> TextLink:
            gone = {side: () for side, member in (("in_a", link.a), ("in_b", link.b)) if member in members}
            return replace(link, answers=tuple(replace(answer, **gone) for answer in link.answers))

        texts = tuple(text for text in self.texts if text.member not in members)
        return replace(self, texts=texts, links=tuple(map(cleared, self.links)))

    def seen_by(self, member: int) -> Self:
        own = replace(self, links=tuple(self.links_of(member)))
        return own.without(set(range(len(self.members))) - {member})


def name_parts(username: str) -> set[str]:
    """The words by which a learner might sign a text, in lower case."""
    return {username.casefold(), *re.findall(r"[^\W\d_]{3,}|[^\W_]{4,}", username.casefold())} - {""}
