"""What a pattern's members share. A pattern does not say who they are."""

from enum import StrEnum
from typing import ClassVar, NamedTuple

from msgspec import Struct

from collusion_edx.analysis.arrays import Ints
from collusion_edx.analysis.inputs import Exam

FEWEST_MEMBERS = 3  # Chosen. Of a sheet or habit.
MOST_SLIGHT_MATCHES = 50  # From each detector. A large course with many study groups has more than anyone reads.
# Chosen on trials: the log likelihood ratio that a member needs, beyond the odds against any one learner's being one.
MEMBER_EVIDENCE = 2.0


class CommonAnswer(Struct, frozen=True, gc=False):
    """An answer that members have in common, and how many others gave it."""

    key: str
    item: str
    title: str
    exam: str  # Its title.
    answer: str
    members_gave: int
    members_answered: int
    others_gave: int
    others_answered: int


class Excerpt(Struct, frozen=True, gc=False):
    """The beginning of a passage that members have in their written answers to one question."""

    key: str
    title: str
    exam: str  # Its title.
    text: str
    words: int  # That they share in this answer.
    writers: int  # Who answered the question.


class _Pattern(Struct, frozen=True, tag_field="kind"):
    size: int
    exams: tuple[Exam, ...]
    share_right: float | None  # The members', in these exams. Only a slight match may be of answers without marks.
    others_share_right: float | None


class SameErrors(_Pattern, frozen=True, tag="same-errors"):
    errors: tuple[CommonAnswer, ...]  # First attempts that they gave more often than others, in the course's order.
    fewest_errors: int  # Of these, how many one member gave.
    typical_errors: int  # The same for the median member.
    whole_sheet: bool  # They are also right together, as with a sheet; a habit shows only in errors.


class QuickAndRight(_Pattern, frozen=True, tag="quick-and-right"):
    share_right: float
    share_right_elsewhere: float | None  # In the members' other exams; None if there are none to compare with.
    seconds: float  # The median member's, from one answer to the next.
    usual_seconds: float  # The same for the others.


class Basis(StrEnum):
    """What the members of a pattern have in common. Cases that staff raised store these values."""

    SHARED_ANSWERS = "shared-answers"  # Its answers are their shared errors.
    PASSED_ON = "passed-on"  # One was right soon after the other had learnt the key. Its answers are those right ones.
    IN_TURN = "in-turn"  # They sat an exam one after another.
    SHARED_TEXT = "shared-text"
    SHEET = "sheet"  # This and the rest are no slight match's.
    HABIT = "habit"
    QUICK_AND_RIGHT = "quick-and-right"
    PASSAGE = "passage"


class SlightMatch(_Pattern, frozen=True, tag="slight-match"):
    """A few learners who are alike beyond chance, but short of a case. Studying together could do that."""

    basis: Basis
    answers: tuple[CommonAnswer, ...]  # On which it rests, in the course's order.
    kept_step: bool = False  # Some of them moved from question to question together.
    passages: tuple[Excerpt, ...] = ()  # In place of answers, where it rests on shared text.


class SharedPassage(_Pattern, frozen=True, tag="shared-passage"):
    """More than a few learners have one long passage in a written answer."""

    passages: tuple[Excerpt, ...]
    basis: ClassVar[Basis] = Basis.PASSAGE


Pattern = SameErrors | QuickAndRight | SlightMatch | SharedPassage


def common_answers(pattern: Pattern) -> tuple[CommonAnswer, ...]:
    """Those on which it rests."""
    if isinstance(pattern, QuickAndRight | SharedPassage):
        return ()
    return pattern.errors if isinstance(pattern, SameErrors) else pattern.answers


def shared_passages(pattern: Pattern) -> tuple[Excerpt, ...]:
    return pattern.passages if isinstance(pattern, SlightMatch | SharedPassage) else ()


def basis_of(pattern: Pattern) -> Basis:
    if isinstance(pattern, SameErrors):
        return Basis.SHEET if pattern.whole_sheet else Basis.HABIT
    return Basis.QUICK_AND_RIGHT if isinstance(pattern, QuickAndRight) else pattern.basis


class FoundPattern(NamedTuple):
    """A pattern with its members, as rows of the answer matrix."""

    rows: Ints
    pattern: Pattern
