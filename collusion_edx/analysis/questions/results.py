"""Figures for each question, and advice on the exams. All answers are first attempts, and nobody is named."""

from msgspec import Struct


class QuestionSummary(Struct, frozen=True, gc=False):
    key: str
    item: str
    title: str
    exam: int  # Indexes the course's exams.
    answered: int
    share_right: float | None
    discrimination: float | None  # The correlation of being right here with being right on the other questions.
    commonest_wrong: str | None  # None unless two learners gave it: what one alone typed may identify them.
    commonest_wrong_count: int


class _Advice(Struct, frozen=True, tag_field="kind"):
    pass


class WrongKey(_Advice, frozen=True, tag="wrong-key"):
    """The shares are of the strongest third of those who answered."""

    key: str
    item: str
    title: str
    exam: str  # Its title.
    answer: str  # The one that is probably right.
    share_answer: float
    share_right: float


class EasierLater(_Advice, frozen=True, tag="easier-later"):
    exam: str  # Its title.
    since: float  # When the first of the later learners submitted.
    learners: int  # The later ones.
    share_right: float
    share_expected: float  # What earlier learners scored whose other exams were like theirs.


class _OnQuestions(_Advice, frozen=True):
    questions: int


class AnswersShown(_OnQuestions, frozen=True, tag="show-answer"):
    """Questions on which Show Answer gives the key away while others have yet to answer."""


class ManyAttempts(_OnQuestions, frozen=True, tag="attempts"):
    """Questions whose key can be found by trying."""


class FewHardQuestions(_OnQuestions, frozen=True, tag="few-hard-questions"):
    """`questions` counts the hard ones."""

    total: int


class OpenLong(_Advice, frozen=True, tag="window"):
    """Exams that were sat over a long time."""

    exams: int
    seconds: float  # In the median one, from the first tenth of the learners to the last tenth.


class NoBanks(_Advice, frozen=True, tag="banks"):
    """Exams that everyone gets alike, although they are sat at different times or a pattern rests on them."""

    exams: int


Advice = WrongKey | EasierLater | AnswersShown | ManyAttempts | FewHardQuestions | OpenLong | NoBanks


class QuestionReview(Struct, frozen=True):
    questions: tuple[QuestionSummary, ...] = ()  # In the course's order.
    advice: tuple[Advice, ...] = ()  # The most pressing first.
