"""The one vocabulary: what live events, logs, tables and the LMS's history can say.

Facts are stored as JSON arrays, so tags and the order of fields are fixed. A new field goes last, with a default.
"""

from enum import IntEnum, StrEnum

from msgspec import Struct

from collusion_edx.analysis.inputs import Action, UnreadWork

ANSWERED = 1
UNRANDOMISED_SEED = 1  # The LMS's seed for every problem that is the same for all.

MAX_LINE = 1 << 20  # Bytes. The LMS itself logs no event above 50,000 characters.
MAX_ANSWER = 50_000
MAX_ID = 255
MAX_TITLE = 300  # Longer titles and shown texts are cut, not refused.


class Source(IntEnum):
    LIVE = 1
    LOG = 2
    TABLE = 3  # Also a report. It was written after the click, so its mark is the later one.
    LMS_HISTORY = 4


class Widget(IntEnum):
    """How an answer was given, where that changes its meaning."""

    OTHER = 0
    CHECKBOXES = 1  # The answer is the ticked boxes, sorted and joined by "|".
    CODE_BOX = 2  # Or another editor that the author may have filled in advance.
    WRITTEN = 3  # Running text, such as an essay. It has no mark.


_WRITTEN = Widget.WRITTEN  # Before Python 3.12, looking a member up takes longer than the rest of `is_written`.


class Clue(IntEnum):
    """A kind of link that helps to find a problem's exam. The comments name its two ends."""

    GRADED = 1  # Problem, subsection: two grade events of one transaction.
    SUBMITTED_IN = 2  # Transaction, problem: a half whose partner was not in the same files.
    CALCULATED_IN = 3  # Transaction, subsection: likewise.
    REFERER = 4  # Problem, subsection: the old interface's URL.
    PAGE = 5  # Input id, subsection: the same URL on the browser's event.
    UNIT = 6  # Problem, unit.
    UNIT_URL = 7  # Unit, subsection: a URL of the new interface names both.
    UNIT_VISIT = 8  # Unit, subsection: the subsection that a learner had last asked for.
    WINDOW = 9  # Problem, subsection: submitted during a timed exam.
    TITLE = 10  # Subsection, name.


class _Fact(Struct, frozen=True, array_like=True, cache_hash=True, gc=False):
    pass


class _Marking(_Fact, frozen=True):
    item: str  # See `keys.item_key`.
    answer: str | None  # None for a blank.
    correct: int  # 1, 0 or NO_MARK.
    variant: int  # The problem's seed, or NO_VARIANT.
    source: Source
    title: str = ""  # The question's own text where the source has it, else a name for the item.
    shown: str = ""  # The answer as the learner saw it, where that differs.
    repeat: int = 0  # How many attempts came before it in its table that would pass for the same click.
    table: int = 0  # Tells apart tables that make up their own names for items; 0 for the LMS's names.
    retry: bool = False  # The source says that the learner had submitted before, without saying how often.
    attempt: int = 0  # The LMS's count, which staff can reset; 0 if unknown.
    page: str = ""  # The key of the subsection or unit on which it was submitted.
    widget: Widget = Widget.OTHER
    key: str = ""  # The right answer, where the source gives it.
    edition: int = 0  # Raised when an import corrects a stored mark, so that it can also change it back.


class Answered(_Marking, frozen=True, tag=ANSWERED):
    """An attempt at an item."""


class Rescored(_Marking, frozen=True, tag=2):
    """A new mark on the learner's last answer. `attempt` is how many attempts the LMS chose that answer from."""


class Wiped(_Fact, frozen=True, tag=3):
    """Staff deleted the learner's work on a problem."""

    problem: str


class Acted(_Fact, frozen=True, tag=4):
    action: Action
    target: str  # A video's id, else empty.


class Graded(_Fact, frozen=True, tag=5):
    """A course grade. One from a report has no time, and counts as later than any event."""

    percent: float
    passed: bool | None
    edition: int = 0  # As for an attempt.


class Placed(_Fact, frozen=True, tag=6):
    """A table put this item in this exam. It is about no learner."""

    item: str
    exam: str
    title: str
    guessed: bool


class Hinted(_Fact, frozen=True, tag=7):
    """A log's clue to a problem's exam, and how often it was seen. It is about no learner."""

    clue: Clue
    subject: str
    link: str
    seen: int


class AskedForAnswer(_Fact, frozen=True, tag=8):
    """A press of Show Answer. The LMS logs it before it decides whether to grant it."""

    problem: str


class SatExam(_Fact, frozen=True, tag=9):
    """A timed exam. The time is its start; `end` is known once it is over."""

    exam: str
    title: str
    end: float | None


class WentUnsaved(_Fact, frozen=True, tag=10):
    """The LMS did not save a score, as when staff view the course as this learner."""


class PartOf(_Fact, frozen=True, tag=11):
    """A table made this item a part of this problem. It is about no learner. The LMS's item keys say it themselves."""

    item: str
    problem: str
    title: str
    table: int  # As for an attempt.


class Unread(_Fact, frozen=True, tag=12):
    """A learner handed in work that no scan reads."""

    problem: str
    work: UnreadWork


Fact = (
    Answered
    | Rescored
    | Wiped
    | Acted
    | Graded
    | Placed
    | Hinted
    | AskedForAnswer
    | SatExam
    | WentUnsaved
    | PartOf
    | Unread
)


def is_written(fact: Fact) -> bool:
    return type(fact) is Answered and fact.widget == _WRITTEN


class Record(Struct, frozen=True, gc=False):
    """What one event says, and of whom."""

    course: str
    learner: str  # The user id as text, or `keys.name_key` of the username.
    username: str  # Empty where the event names someone else, as when staff rescore.
    time: float  # Seconds since 1970.
    facts: tuple[Fact, ...]


class Skip(StrEnum):
    """Each value completes "3 lines skipped: ..."."""

    NO_EVENT = "no tracking event"
    BROKEN = "cut off or not valid JSON"
    TOO_LONG = "longer than 1 MiB"
    TOO_DEEP = "nested too deeply"
    TOO_MANY_CELLS = "more cells than the header"
    MALFORMED = "not in the form that the LMS writes"
    OVERSIZED = f"an answer over {MAX_ANSWER:,} characters or an id over {MAX_ID}"
    NO_LEARNER = "no learner"
    NO_ITEM = "no item"
    NO_VERDICT = "neither right nor wrong in the column correct"  # `extract --json` prints this name.
    NO_TIME = "no valid time"
    NO_COURSE = "no course"
    DRAFT = "a saved draft has replaced the submitted answers"
    MASQUERADE = "staff viewing as a learner"


UNREADABLE = frozenset({Skip.NO_EVENT, Skip.BROKEN, Skip.TOO_LONG, Skip.TOO_DEEP, Skip.TOO_MANY_CELLS})


class SkipError(Exception):
    """This line is of no use. The run goes on."""

    def __init__(self, reason: Skip) -> None:
        super().__init__(reason)
        self.reason = reason
