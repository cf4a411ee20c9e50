"""What every kind of finding has in common.

A score is the natural logarithm of N in "an honest course like this one shows so strong a case less than once in N".
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from enum import StrEnum
from typing import ClassVar, NamedTuple, Self

from msgspec import Struct

from .inputs import Learner

# Both chosen, and neither decides whether there is a case.
MOST_ONCE_IN = 1e6  # No model of a class deserves belief further out than this.
VERY_STRONG_ONCE_IN = 1e4
# Derived: no false-alarm rate is above one half. So lower scores can rank findings that have no N, after all others.
_LEAST_MEASURED = math.log(2)

# Stands in for a retired user, so that the other members keep their positions.
RETIRED = Learner("", "")


class CaseKind(StrEnum):
    SHARED_ANSWERS = "shared-answers"
    PASSED_ON = "passed-on"
    SHARED_TEXT = "shared-text"
    RAISED = "raised"  # Opened by staff, and by no scan.


# The detectors divide the course's one false-alarm rate, in shares that were chosen on trials.
BUDGETS = {CaseKind.SHARED_ANSWERS: 0.8, CaseKind.PASSED_ON: 0.2}


class Strength(StrEnum):
    CHANCE = "within chance"  # Only in a comparison on request.
    STRONG = "strong"
    VERY_STRONG = "very strong"
    OVERWHELMING = "overwhelming"


def once_in(score: float) -> float:
    return MOST_ONCE_IN if score >= math.log(MOST_ONCE_IN) else math.exp(max(score, 0))


def unmeasured_score(ratio: float) -> float:
    """For a finding whose chance nobody can measure, given how many times it has what a case needs."""
    return _LEAST_MEASURED * ratio / (ratio + 1)


def odds_of(score: float) -> float | None:
    """The "once in N" of a score in a case, if it has one."""
    return once_in(score) if score >= _LEAST_MEASURED else None


def strength_of(score: float) -> Strength:
    """Of a score that has passed the course's bar."""
    if score >= math.log(MOST_ONCE_IN):
        return Strength.OVERWHELMING
    return Strength.VERY_STRONG if score >= math.log(VERY_STRONG_ONCE_IN) else Strength.STRONG


class Tally(Struct, frozen=True):
    """A member's strongest pair in a few counts, for lists. Each kind says what it counts."""

    partner: int  # A position in the finding's members.
    questions: int  # On which the two could be compared.
    matching: int
    telling: int  # Those of the matching on which the finding rests.
    traces: int = 0  # Answers that lead from one to the other, where those link the two.


class Amount(StrEnum):
    """A count as a member's copy may give it: too coarsely for another's mark to follow."""

    NONE = "none"
    SOME = "some"
    MANY = "many"  # A third or more.

    @classmethod
    def of(cls, part: int, whole: int) -> Amount:
        return cls.NONE if not part else cls.MANY if 3 * part >= whole else cls.SOME

    @classmethod
    def beyond_a_few(cls, part: int, whole: int) -> Amount:
        """For a count whose being zero would give a mark away. Up to five, or a tenth, read the same as none."""
        return cls.of(part if part > max(5, whole / 10) else 0, whole)


class Pair(NamedTuple):
    """Two members on whose answers a finding rests, by their positions in it or in its case."""

    a: int
    b: int
    kind: CaseKind
    score: float  # Their own.

    @property
    def once_in(self) -> float | None:
        return odds_of(self.score)


class Agreement(NamedTuple):
    """How alike two members' answers are, whether or not they are a `Pair`."""

    shared: int  # Questions that both answered.
    same: int
    same_wrong: int
    seconds_apart: float | None  # The mean gap between their last submissions of each exam.
    last_of: int | None = None  # The member whose last attempts were compared. Otherwise all are first attempts.


class Finding(Struct, frozen=True, tag_field="kind"):
    """What one detector found about some learners. A kind subclasses it, with its `CaseKind`'s value as the tag.

    Its evidence refers to learners by their position in `members`, and holds no other name or key.

    Findings are stored by field name, in cases and frozen files. So a kind's stored names never change within a
    FORMAT: rename with `msgspec.field(name=...)`, add fields with defaults, or raise FORMAT and extend UPGRADES.
    """

    FORMAT: ClassVar[int] = 1

    members: tuple[Learner, ...]
    scores: tuple[float, ...]  # Each member's own.

    @property
    def kind(self) -> CaseKind:
        return CaseKind(str(self.__struct_config__.tag))

    def pairs(self) -> list[Pair]:
        """Those on which it rests, strongest first."""
        raise NotImplementedError

    def agreements(self) -> Iterator[tuple[int, int, Agreement]]:
        """Of every two members whose answers it holds side by side. Most kinds hold none."""
        return iter(())

    def exam_keys(self) -> tuple[str, ...]:
        """The exams in which it shows."""
        raise NotImplementedError

    def tally(self, member: int) -> Tally | None:
        raise NotImplementedError

    def question_weights(self, member: int) -> dict[str, float]:
        """By key, the log likelihood ratio of each question on which this member was compared with another.

        A member who was cleared comes up again only if the questions that are new since then weigh enough.
        """
        raise NotImplementedError

    def telling_questions(self) -> frozenset[str]:
        """The keys of the questions on which it rests."""
        raise NotImplementedError

    def without(self, members: Collection[int]) -> Self:
        """With the answers and times of these members removed, as they have retired. The caller blanks their names."""
        raise NotImplementedError

    def seen_by(self, member: int) -> Self:
        """Only the evidence about this member, and nothing from which another's mark follows.

        Nothing is left for a template to hide. The caller replaces the others' names.
        """
        raise NotImplementedError


class Remedy(StrEnum):
    """What would let a course reveal more."""

    MORE_LEARNERS = "more_learners"
    MORE_QUESTIONS = "more_questions"
    HARDER_QUESTIONS = "harder_questions"
    MORE_OVERLAP = "more_overlap"
    TIMES = "times"  # Without them, or without feedback, answers passed on cannot be checked at all.
    FEEDBACK = "feedback"
    SAME_FIGURES = "same_figures"  # Nor can they where every question is randomised, which is no fault of a course.


class Reach(Struct, frozen=True):
    """The share of planted pairs of one kind that this course would reveal."""

    sharing_all: float
    sharing_most: float  # Pairs who do it on only some of the questions. For shared answers, a slight match counts.
    can_tell: bool
    remedies: tuple[Remedy, ...]
    searched: float = 1  # In a large course, the share of learners who were tried as the source of answers passed on.
    sharing_working: float | None = None  # In a randomised course: pairs who put their own figures into one solution.


class Unjudged(StrEnum):
    CLASS_TOO_SMALL = "class_too_small"
    TOO_FEW_ANSWERS = "too_few_answers"
    TOO_FEW_ERRORS = "too_few_errors"  # Even an identical sheet would be within chance.
