"""The kind of case that staff open themselves. It has no detector. Opened from a pattern, it holds what that showed."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from collusion_edx.analysis.findings import CaseKind, Finding, Pair
from collusion_edx.analysis.inputs import Exam, Learner

from .patterns.evidence import Basis, Excerpt

IN_A_COPY = 5  # Questions. From all of them, a member could work out another's mark.


class Occasion(StrEnum):
    """The page from which staff opened the case."""

    COMPARISON = "comparison"
    PATTERN = "pattern"


class OwnAnswer(Struct, frozen=True, gc=False):
    """A member's first attempt, or the later one at which they gave the pattern's wrong answer."""

    text: str
    fits: bool  # It is the pattern's answer.
    time: float | None
    retry: bool = False


class PatternQuestion(Struct, frozen=True):
    key: str
    title: str
    exam: str  # Its title.
    answer: str | None  # The pattern's answer or passage. None where that is any right answer.
    others_gave: int  # Of the learners outside the pattern. Both are 0 for a passage.
    others_answered: int
    answers: tuple[OwnAnswer | None, ...]  # By member.


class Raised(Finding, frozen=True, tag=CaseKind.RAISED.value):
    """The fields after `occasion` describe a pattern. A case that an earlier release raised from one lacks them."""

    occasion: Occasion
    basis: Basis | None = None
    size: int = 0  # Of the whole pattern, of which staff may have chosen only some.
    exams: tuple[Exam, ...] = ()
    questions: tuple[PatternQuestion, ...] = ()
    seconds: tuple[float, float] | None = None  # For an answer, where quickness is the pattern: its own, and others'.
    differs: bool = False  # In a member's copy: some of their answers are not the pattern's.
    passages: tuple[Excerpt, ...] = ()  # Where the pattern is one of written answers.

    def among(self, learners: Sequence[Learner]) -> Self:
        """With only these of its members."""
        places = [self.members.index(learner) for learner in learners]
        questions = tuple(replace(one, answers=tuple(one.answers[at] for at in places)) for one in self.questions)
        return replace(self, members=tuple(learners), scores=(0.0,) * len(places), questions=questions)

    def pairs(self) -> list[Pair]:
        return []

    def exam_keys(self) -> tuple[str, ...]:
        return tuple(exam.key for exam in self.exams)

    def tally(self, member: int) -> None:
        return None

    def question_weights(self, member: int) -> dict[str, float]:
        return {}

    def telling_questions(self) -> frozenset[str]:
        return frozenset(one.key for one in self.questions if any(own and own.fits for own in one.answers))

    def without(self, members: Collection[int]) -> Self:
        questions = tuple(
            replace(one, answers=tuple(None if at in members else own for at, own in enumerate(one.answers)))
            for one in self.questions
        )
        return replace(self, questions=questions)

    def seen_by(self, member: int) -> Self:
        own = [(one, answer) for one in self.questions if (answer := one.answers[member])]
        fitting = [one for one, answer in own if answer.fits]
        rarest = sorted(fitting, key=lambda one: (one.others_gave + 1) / (one.others_answered + 2))[:IN_A_COPY]
        copy = replace(self, questions=tuple(rarest), differs=self.differs or len(fitting) < len(own))
        copy = replace(copy, passages=())  # They are in the words of one member, who may be another.
        return copy.without({*range(len(self.members))} - {member})
