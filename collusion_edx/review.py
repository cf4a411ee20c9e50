"""The review of a case as frozen values: statuses, history and the case file. The enums' values are stored."""

from __future__ import annotations

from datetime import datetime
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from .analysis.cases import Case
from .analysis.results import CourseResult

LONGEST_TEXT = 20_000  # Of a note, a letter or a statement.


class Actor(Struct, frozen=True):
    """A member of staff. `key` is the user id as text. Both fields are empty once the account is retired."""

    key: str
    username: str


class Status(StrEnum):
    """Of a case as a whole."""

    OPEN = "open"
    DISMISSED = "dismissed"
    ALLOWED = "allowed"
    REFERRED = "referred"


class MemberState(StrEnum):
    TO_REVIEW = "to_review"
    INVITED = "invited"
    REPLIED = "replied"
    CLEARED = "cleared"
    WARNED = "warned"
    UPHELD = "upheld"


CLOSED = (Status.DISMISSED, Status.ALLOWED)
BEING_HEARD = (MemberState.INVITED, MemberState.REPLIED)
OUTCOMES = (MemberState.CLEARED, MemberState.WARNED, MemberState.UPHELD)


class Standing(Struct, frozen=True):
    """Where one member's review stands. A referral is apart from the state, since a committee hears and decides too."""

    state: MemberState = MemberState.TO_REVIEW
    referred: bool = False
    sanction: str = ""  # Recorded, and never applied.

    @property
    def awaiting(self) -> bool:
        """Course staff have yet to decide or refer."""
        return self.state not in OUTCOMES and not self.referred

    @property
    def label(self) -> str:
        """One word, for lists and exports. An outcome replaces the referral."""
        return Status.REFERRED.value if self.referred and self.state is MemberState.TO_REVIEW else self.state.value


class Lapse(StrEnum):
    """Why a scan no longer supported a case."""

    LEFT_OUT = "left_out"  # A member has become staff, is left out or has retired.
    TEAM = "team"
    EXAMS = "exams"  # One in which it showed no longer counts.
    SETTINGS = "settings"
    RELEASE = "release"
    ANSWERS = "answers"


class Happening(StrEnum):
    """A line of a case's history. The comments say what its `other` or `detail` is."""

    FOUND = "found"
    MEMBERS_CHANGED = "members_changed"
    RETURNED = "returned"  # Reopened by new evidence or a new member.
    LAPSED = "lapsed"  # A `Lapse`.
    FOUND_AGAIN = "found_again"
    MERGED_INTO = "merged_into"  # The case that carries on.
    ABSORBED = "absorbed"  # The case that it took in.
    SPLIT_FROM = "split_from"  # The case that it was part of.

    RAISED = "raised"
    DECIDED = "decided"
    NOT_APPLIED = "not_applied"  # A decision on a case that had changed since its page was loaded.
    NOTED = "noted"
    REFERRED = "referred"
    INVITED = "invited"  # The due date. The note is the letter.
    MAILED = "mailed"
    NOT_MAILED = "not_mailed"
    REPLIED = "replied"  # The note is the learner's statement.
    HEARD = "heard"  # The note is a statement that staff wrote down.
    STATE_SET = "state_set"  # The sanction.


BY_STAFF = (
    Happening.RAISED,
    Happening.DECIDED,
    Happening.NOT_APPLIED,
    Happening.NOTED,
    Happening.REFERRED,
    Happening.INVITED,
    Happening.HEARD,
    Happening.STATE_SET,
)


class HistoryLine(Struct, frozen=True):
    id: int
    happening: Happening
    at: datetime
    actor: Actor | None  # None for what a scan or a learner did.
    status: Status | None  # What was decided, or taken over in a split.
    note: str
    other: int | None
    has_file: bool  # A referral: `get_case_file(..., referral=id)` gives its frozen file.
    subject_key: str = ""  # The member whom it is about, if it is about one.
    subject_name: str = ""
    state: MemberState | None = None
    detail: str = ""


class ScanFacts(Struct, frozen=True, kw_only=True):
    """The scan behind a case. It lists no accounts, since they are not part of the case."""

    version: str
    learners: int
    judged: int
    questions: int
    false_alarm_rate: float
    chosen_exams: int  # 0 where all count.
    excluded_exams: int = 0
    since: float | None
    until: float | None
    excluded_accounts: int
    allowed_teams: int
    sharing_all: float  # What the course could reveal of shared answers, as in `Reach`.
    sharing_most: float
    max_distance: float  # The fixed rule's limits.
    max_minutes: float

    @classmethod
    def of(cls, result: CourseResult, version: str) -> ScanFacts:
        settings = result.settings
        return cls(
            version=version,
            learners=result.learners,
            judged=result.verdict.judged,
            questions=result.questions,
            false_alarm_rate=settings.false_alarm_rate,
            chosen_exams=len(settings.exams),
            excluded_exams=len(settings.excluded_exams),
            since=settings.since,
            until=settings.until,
            excluded_accounts=len(settings.excluded),
            allowed_teams=len(settings.teams),
            sharing_all=result.verdict.reach.sharing_all,
            sharing_most=result.verdict.reach.sharing_most,
            max_distance=settings.max_distance,
            max_minutes=settings.max_minutes,
        )


class CaseFile(Struct, frozen=True, kw_only=True):
    """All that a hearing needs, as data."""

    course_id: str
    number: int
    evidence: Case
    scanned_at: datetime
    scan: ScanFacts | None  # None for a raised case, and between an upgrade and the next scan.
    status: Status | None = None  # None outside a database, where nothing is decided.
    history: tuple[HistoryLine, ...] = ()
    frozen_at: datetime | None = None

    # The rest is as of today, also in a frozen file.
    standings: tuple[Standing | None, ...] = ()  # By member.
    addendum: tuple[HistoryLine, ...] = ()  # What has happened since it was frozen.
    supported: bool = True  # The last scan still finds all these members in one case.

    def seen_by(self, member: int) -> CaseFile:
        """A member's own copy: the evidence about them, and nothing that staff or the others wrote."""
        evidence = self.evidence.seen_by(member)
        return replace(self, evidence=evidence, status=None, history=(), standings=(), addendum=())
