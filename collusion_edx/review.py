"""The review of a case as frozen values: statuses, history and the case file. The enums' values are stored."""

from __future__ import annotations

from datetime import date, datetime
from enum import StrEnum

from msgspec import Struct

from .analysis.cases import Case
from .analysis.inputs import Learner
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


class Appeal(StrEnum):
    WAITING = "waiting"
    UPHELD = "upheld"  # The outcome stands.
    OVERTURNED = "overturned"  # The learner is cleared.


class Phase(StrEnum):
    """How far a member's review has come, which says what is to be done next. It is not stored."""

    TO_REVIEW = "to_review"
    INVITED = "invited"
    REPLIED = "replied"
    REFERRED = "referred"
    DECIDED = "decided"  # The learner has not been told.
    TOLD = "told"
    APPEALED = "appealed"


CLOSED = (Status.DISMISSED, Status.ALLOWED)
OUTCOMES = (MemberState.CLEARED, MemberState.WARNED, MemberState.UPHELD)
ADVERSE = (MemberState.WARNED, MemberState.UPHELD)


class Standing(Struct, frozen=True):
    """Where one member's review stands. A referral is apart from the state, since a committee hears and decides too."""

    state: MemberState = MemberState.TO_REVIEW
    referred: bool = False
    sanction: str = ""  # Recorded, and never applied.
    told: bool = False
    appeal: Appeal | None = None

    @property
    def phase(self) -> Phase:
        if self.appeal is Appeal.WAITING:
            return Phase.APPEALED
        if self.state in OUTCOMES:
            return Phase.TOLD if self.told else Phase.DECIDED
        return Phase.REFERRED if self.referred else Phase(self.state)

    @property
    def appealable(self) -> bool:
        """Each outcome can be appealed once."""
        return self.state in ADVERSE and self.appeal is None

    @property
    def awaiting(self) -> bool:
        """Course staff have yet to decide or refer, or to decide an appeal."""
        return (self.state not in OUTCOMES and not self.referred) or self.appeal is Appeal.WAITING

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
    JOINED = "joined"
    LEFT = "left"
    MEMBERS_CHANGED = "members_changed"  # Formats 1 and 2 did not say who.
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
    UNHEARD = "unheard"  # The note says why staff referred or upheld without a statement.
    TOLD = "told"  # The sanction. The note is the outcome letter.
    APPEALED = "appealed"  # The note is the appeal. It has an actor if staff entered it.
    APPEAL_DECIDED = "appeal_decided"  # Its state is cleared if the outcome was overturned.
    SAME_DECIDER = "same_decider"  # The note says why whoever decided also decided the appeal.


BY_STAFF = (
    Happening.RAISED,
    Happening.DECIDED,
    Happening.NOT_APPLIED,
    Happening.NOTED,
    Happening.REFERRED,
    Happening.INVITED,
    Happening.HEARD,
    Happening.STATE_SET,
    Happening.UNHEARD,
    Happening.TOLD,
    Happening.APPEAL_DECIDED,
    Happening.SAME_DECIDER,
)
LETTERS = (Happening.INVITED, Happening.TOLD)
STATEMENTS = (Happening.REPLIED, Happening.HEARD, Happening.APPEALED)


# These tell how a case was grouped, and stay with it. All other lines belong to their members, and go where they go.
OF_THE_GROUPING = (
    Happening.FOUND,
    Happening.JOINED,
    Happening.LEFT,
    Happening.MEMBERS_CHANGED,
    Happening.LAPSED,
    Happening.FOUND_AGAIN,
    Happening.MERGED_INTO,
    Happening.ABSORBED,
    Happening.SPLIT_FROM,
)


class HistoryLine(Struct, frozen=True):
    id: int
    happening: Happening
    at: datetime
    actor: Actor | None  # None for what a scan or a learner did.
    status: Status | None  # What was decided, or taken over in a split.
    note: str
    other: int | None
    has_file: bool  # It froze evidence: `get_case_file(..., referral=id)` gives that file.
    about: tuple[Learner, ...] = ()
    state: MemberState | None = None
    detail: str = ""
    appeal_until: date | None = None


class ScanDetails(Struct, frozen=True, kw_only=True):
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

    @classmethod
    def of(cls, result: CourseResult, version: str) -> ScanDetails:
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
        )


class Wording(Struct, frozen=True):
    """Evidence as HTML in one language. It is stored, so that no later version can change what a frozen file says."""

    summary: str  # Every sentence about the members, with a `name_mark` in place of each name.
    method: str
    # The tables and figures hold answers and times. Where they are None, they are drawn from the evidence.
    tables: str | None = None
    appendix: str | None = None


def name_mark(position: int) -> str:
    """Stands for a member in frozen sentences, so that the name can be hidden or retired. Unicode leaves it unused."""
    return chr(0xF0000 + position)


class Exhibit(Struct, frozen=True, kw_only=True):
    """A case's evidence at one time: as it is now, or as an act froze it."""

    evidence: Case
    scanned_at: datetime
    scan: ScanDetails | None  # None for a raised case, and between an upgrade and the next scan.
    frozen_at: datetime | None = None
    wordings: dict[str, Wording] = {}  # By language. Empty unless it is frozen.
    superseded: bool = False  # Each of its members has since been shown or referred with newer evidence.


class FileMember(Struct, frozen=True):
    learner: Learner
    standing: Standing | None  # None if they have retired, or are not reviewed in this case.


class Copy(Struct, frozen=True, kw_only=True):
    """A member's own copy: the evidence about them, and nothing that staff or the others wrote."""

    number: int
    learner: Learner
    evidence: Case  # After `seen_by(reader)`.
    reader: int
    scanned_at: datetime
    supported: bool = True
    wordings: dict[str, str] = {}  # HTML by language, as it was first shown. Empty unless it is frozen.


class CaseFile(Exhibit, frozen=True, kw_only=True):
    """All that a hearing needs. Its own fields as an exhibit are those of its newest evidence."""

    course_id: str
    number: int
    further: tuple[Exhibit, ...] = ()  # Earlier evidence, and that of cases that merged with this one. Newest first.
    status: Status | None = None  # None outside a database, where nothing is decided.
    members: tuple[FileMember, ...] = ()
    history: tuple[HistoryLine, ...] = ()  # Of a referred case, as the committee first got it.
    referred_at: datetime | None = None
    addendum: tuple[HistoryLine, ...] = ()  # What has happened since the referral.
    supported: bool = True  # The last scan still finds the members of its evidence together.

    def copy_for(self, member: int) -> Copy:
        learner, seen = self.evidence.members[member], self.evidence.seen_by(member)
        return Copy(number=self.number, learner=learner, evidence=seen, reader=member, scanned_at=self.scanned_at)
