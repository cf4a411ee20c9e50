"""What the analysis is given: one course's attempts and activity, in columns."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

import numpy as np
from msgspec import Struct

from .arrays import Bools, Floats, Ints

BLANK = -1
NO_MARK = -1
NO_VARIANT = -1
# The texts for the "answers" in a table of 0 and 1. They are stored.
SCORE_TEXTS = {"0": "(wrong; the answer is not known)", "1": "(right)"}
TIMES_THE_KEY = " \N{MULTIPLICATION SIGN} the right answer"  # Follows the factor of an error in a randomised problem.


class Learner(Struct, frozen=True):
    """`key` is the LMS's user id as text, or the username where the source has no id."""

    key: str
    username: str

    @property
    def names(self) -> set[str]:
        """By which staff may refer to the learner. A table's id is in the key, and a name may stand beside it."""
        return {self.key, self.key.removeprefix("name:"), self.username}


class Exam(Struct, frozen=True):
    """A subsection. `guessed` marks one that the source did not name, so that a fallback made it up."""

    key: str
    title: str
    guessed: bool = False


class Item(Struct, frozen=True):
    """One graded input of a problem. `exam` indexes the course's exams."""

    key: str
    title: str
    exam: int
    problem: str = ""  # The key that the parts of one problem share. Empty for an item that is a problem by itself.
    problem_title: str = ""  # Likewise.
    written: bool = False  # It is answered in running text, such as an essay.


def table_item(key: str, exam: Exam) -> str:
    """An item as a table's `item` column names it.

    Each exam of a table may have its own "q1", so its key begins with the exam's. The LMS's keys stay whole.
    """
    return key.replace("%23", "#").removeprefix(f"{exam.key}/")


class ProblemSettings(Struct, frozen=True, kw_only=True):
    """What the published course says about a problem. The texts are the platform's own values."""

    show_answer: str = "finished"  # When Show Answer is granted.
    attempts_before_show_answer: int = 0
    show_correctness: str = "always"  # When a learner is told whether an attempt was right.
    max_attempts: int | None = None
    due: float | None = None  # When it closes: its due date or else the course's end, plus the grace period.
    in_bank: bool = False  # It is dealt at random from an item bank.
    prompt: str = ""  # Of an open response.


class UnreadWork(StrEnum):
    """What is graded, but compared with nothing. The values are stored."""

    FILES = "files"  # Uploaded with an open response.
    TEAM = "team"  # A team's open response, which all of its members have.
    OTHER_BLOCKS = "other_blocks"  # Neither problems nor open responses. They are counted, not their submissions.


class Outline(Struct, frozen=True):
    """What only the LMS knows of a course."""

    exams: tuple[str, ...]  # Keys, in the course's order.
    problems: dict[str, ProblemSettings]  # By item key.


@dataclass(frozen=True)
class Moments:
    """A row for each time that a learner did something to a subject, such as an item or an exam."""

    learner: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    subject: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    time: Floats = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True)
class Attempts:
    """One course: a row for each attempt at an item, in any order, without duplicates.

    Rows whose times are equal or unknown count in the order given.
    """

    course_id: str
    learners: tuple[Learner, ...]
    exams: tuple[Exam, ...]
    items: tuple[Item, ...]
    answers: tuple[str, ...]  # Each distinct answer, as it was typed; ticked boxes are sorted and joined by "|".
    labels: dict[tuple[str, str], str]  # (item key, answer) to the text that learners saw, where known.

    learner: Ints
    item: Ints
    answer: Ints  # Indexes `answers`, or BLANK.
    correct: Ints  # 1, 0 or NO_MARK, after any rescoring.
    time: Floats  # Seconds since 1970, or NaN.
    variant: Ints  # The problem's seed, or NO_VARIANT, also where the seeds of an item make no difference to it.
    deleted: Bools  # Staff wiped the learner's state afterwards.
    first_lost: Bools  # The learner's first submission of this problem is missing, so this is only a retry.
    show_answer: Moments = field(default_factory=Moments)  # Presses of Show Answer, for each item of the problem.
    exam_starts: Moments = field(default_factory=Moments)  # Starts of timed exams.
    outline: Outline | None = None  # None outside an LMS.
    unread: dict[UnreadWork, int] = field(default_factory=dict)


class Action(IntEnum):
    """What a learner did, besides submitting. The values are stored."""

    PAGE = 1
    VIDEO = 2
    FORUM = 3


@dataclass(frozen=True)
class Activity:
    """One course: a row for each distinct action of a learner. Submissions are in `Attempts`, not here."""

    learners: tuple[str, ...]  # Learner keys.
    learner: Ints
    action: Ints
    target: Ints  # Equal for one and the same video; 0 for other actions.
    time: Floats


class Grade(Struct, frozen=True):
    """A learner's course grade, from 0 to 1. `passed` is None where the source does not say."""

    percent: float
    passed: bool | None


class Stage(StrEnum):
    """The steps of a scan, in order, for progress reports."""

    READING = "reading"
    FITTING = "fitting"
    COMPARING = "comparing"
    GROUPING = "grouping"
