"""The calibrated verdict's result: cases with their reasons, and what the course could reveal.

Members are referred to by their position in `Case.members`. Weights are natural logarithms of likelihood ratios.
"""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct

from .inputs import Exam, Learner

# No model of a class deserves belief further out than this.
MOST_ONCE_IN = 1e6


class Strength(StrEnum):
    CHANCE = "within chance"  # Only in a comparison on request.
    STRONG = "strong"
    VERY_STRONG = "very strong"
    OVERWHELMING = "overwhelming"


class Given(Struct, frozen=True, gc=False):
    """A member's first answer to a question."""

    text: str
    correct: bool | None
    classmates: int  # How many learners outside the case gave it too.
    time: float | None
    set_aside: bool = False  # It fits an innocent pattern, so it did not count.


class QuestionEvidence(Struct, frozen=True, gc=False):
    key: str
    title: str
    answers: tuple[Given | None, ...]  # By member.
    classmates: int  # How many learners outside the case answered.
    weight: float  # Its contribution, averaged over the links. Negative speaks against working together.


class ExamEvidence(Struct, frozen=True):
    """Counts, weight and times apart are averages over the links."""

    exam: Exam
    questions: tuple[QuestionEvidence, ...]
    weight: float
    holds: bool
    submitted: tuple[float | None, ...]  # By member.
    first: int | None  # The member who submitted first.
    seconds_apart: float | None
    closer_pairs: float | None  # The share of the class's pairs who submitted at least as close together.
    class_times: tuple[float, ...]  # Evenly spaced quantiles of the class's submission times.


class Link(Struct, frozen=True):
    """Two members whose answers are evidence."""

    a: int
    b: int
    once_in: float
    shared: int  # Questions that both answered.
    same: int
    same_wrong: int
    seconds_apart: float | None


class DoubtKind(StrEnum):
    """What speaks for innocence. The comments say what `Doubt.count` and `Doubt.total` are."""

    DIFFERENT_ANSWERS = "different_answers"  # Questions answered differently, of those shared.
    EXAMS_WITHOUT = "exams_without"  # Exams that show no sign, of those shared.
    COMMON_ERRORS = "common_errors"  # Shared errors that were the class's commonest, of all shared errors.
    FEW_ERRORS = "few_errors"  # Shared errors, of the questions shared.
    APART_IN_TIME = "apart_in_time"  # Exams submitted no closer than classmates do, of those shared.
    NO_TIMES = "no_times"
    SET_ASIDE = "set_aside"  # Matching answers that fit an innocent pattern, of all matching answers.
    SMALL_CLASS = "small_class"  # Learners judged.
    LARGE_GROUP = "large_group"  # Members: a shared tutor or study guide could also explain it.


class Doubt(Struct, frozen=True):
    kind: DoubtKind
    count: int = 0
    total: int = 0


class Case(Struct, frozen=True):
    """`once_in`: an honest course like this one shows so strong a match less than once in that many."""

    members: tuple[Learner, ...]
    strength: Strength
    once_in: float
    weight: float  # Keeps growing with the evidence where `once_in` has reached its cap.
    member_once_in: tuple[float, ...]  # The same for each member's own evidence.
    links: tuple[Link, ...]  # Strongest first; in a large group, each member's strongest few.
    exams: tuple[ExamEvidence, ...]
    doubts: tuple[Doubt, ...]


class Remedy(StrEnum):
    """What would let a course reveal more."""

    MORE_LEARNERS = "more_learners"
    MORE_QUESTIONS = "more_questions"
    HARDER_QUESTIONS = "harder_questions"
    MORE_OVERLAP = "more_overlap"


class Reach(Struct, frozen=True):
    """The share of planted pairs that this course would reveal."""

    sharing_all: float
    sharing_most: float  # Pairs who share 60% of their answers.
    can_tell: bool
    remedies: tuple[Remedy, ...]


class Unjudged(StrEnum):
    CLASS_TOO_SMALL = "class_too_small"
    TOO_FEW_ANSWERS = "too_few_answers"
    TOO_FEW_ERRORS = "too_few_errors"  # Even an identical sheet would be within chance.


class Verdict(Struct, frozen=True):
    cases: tuple[Case, ...]  # Strongest first.
    reach: Reach
    judged: int
    unjudged: dict[Unjudged, int]
