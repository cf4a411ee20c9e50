"""What the API hands out of a stored case. None of it needs the evidence unpacked, except `CaseDetail`."""

from __future__ import annotations

from datetime import date, datetime
from enum import StrEnum
from uuid import UUID

from msgspec import Struct

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.findings import RETIRED, CaseKind, Strength, Tally, odds_of, strength_of
from collusion_edx.analysis.inputs import Learner
from collusion_edx.review import (
    CLOSED,
    OUTCOMES,
    Actor,
    Appeal,
    Copy,
    Exhibit,
    HistoryLine,
    Lapse,
    MemberState,
    Phase,
    Standing,
    Status,
)


class NotFound(LookupError):
    """The course has no such case, file or letter, or is switched off."""


class OwnCase(NotFound):
    """The member of staff is, or was, one of the case's members. Nobody judges their own case."""


class Unseen(StrEnum):
    """What is new about a case since a member of staff last opened it. Stored in the column `mark`."""

    NEW = "new"
    CHANGED = "changed"


class MemberView(Struct, frozen=True):
    id: int  # Stands for the member in forms, where it names nobody.
    learner: Learner
    position: int | None  # In the evidence. None if the last scan does not put them in this case.
    score: float
    kind: CaseKind | None  # Of the finding that `tally` counts.
    tally: Tally | None
    standing: Standing
    due: date | None
    appeal_until: date | None
    token: UUID | None
    decided_at: datetime | None
    decided_by: Actor | None
    frozen: bool  # Staff have acted on them, and their evidence is kept as it was then.

    @property
    def once_in(self) -> float | None:
        return odds_of(self.score)


class CaseView(Struct, frozen=True):
    number: int
    kind: CaseKind
    status: Status
    unseen: Unseen | None
    returned: bool  # It was closed, and came back. True until the next decision.
    revision: int  # Pass it as `seen` with a decision.
    found_at: datetime
    rank: int | None  # Its place among the last scan's cases. None if it is raised, has lapsed or has merged.
    current: bool  # False if it has lapsed or merged.
    merged_into: int | None
    lapse: Lapse | None
    exam_keys: tuple[str, ...]
    size: int
    members: tuple[MemberView, ...]  # Empty unless it is current.
    # Those whom no scan puts in it now, but on whom staff have acted. The others are not named.
    former_members: tuple[MemberView, ...]

    @property
    def learners(self) -> tuple[Learner, ...]:
        """By position, as in the evidence."""
        placed = {member.position: member.learner for member in self.members}
        return tuple(placed.get(position, RETIRED) for position in range(self.size if self.current else 0))

    @property
    def strongest(self) -> MemberView | None:
        return max(self.members, key=lambda member: member.score, default=None)

    @property
    def strength(self) -> Strength | None:
        """None where no scan supports it."""
        return strength_of(self.strongest.score) if self.strongest and self.kind is not CaseKind.RAISED else None

    @property
    def once_in(self) -> float | None:
        return self.strongest.once_in if self.strongest else None

    @property
    def awaiting(self) -> bool:
        """Someone in it has no outcome and is not referred."""
        return any(member.standing.awaiting for member in self.members + self.former_members)

    @property
    def decided(self) -> bool:
        """Everyone in it has an outcome of their own."""
        states = [member.standing.state for member in self.members + self.former_members]
        return (
            bool(states)
            and self.status not in CLOSED
            and not self.appealed
            and all(state in OUTCOMES for state in states)
        )

    @property
    def replied(self) -> bool:
        """Someone in it has made a statement and has no outcome yet."""
        return any(member.standing.state is MemberState.REPLIED for member in self.members + self.former_members)

    @property
    def appealed(self) -> bool:
        """Someone's appeal waits for a decision."""
        return any(member.standing.appeal is Appeal.WAITING for member in self.members + self.former_members)


class CaseDetail(Struct, frozen=True):
    case: CaseView
    evidence: Case | None
    history: tuple[HistoryLine, ...]  # Oldest first.
    frozen: tuple[Exhibit, ...]  # What its members' reviews rest on, newest first.
    other_cases: dict[str, list[int]]  # By a member's key: the course's other current cases that hold them.


class Letter(Struct, frozen=True):
    """All that a learner to whom staff have written may see. An outcome is in it only once they have been told."""

    course_id: str
    learner: Learner
    phase: Phase
    outcome: Standing | None
    due: date | None  # While a reply is awaited.
    appeal_until: date | None  # Also once that day has passed.
    letters: tuple[HistoryLine, ...]  # Newest first, like the copies.
    copies: tuple[Copy, ...]
    statements: tuple[HistoryLine, ...]  # With their appeals. Oldest first.

    @property
    def text(self) -> str:
        return self.letters[0].note

    @property
    def copy(self) -> Copy | None:
        """None only for an outcome from before evidence was frozen."""
        return next(iter(self.copies), None)
