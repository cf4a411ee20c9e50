"""What a pattern's members share. Nothing here says who they are. All answers are first attempts."""

from __future__ import annotations

from msgspec import Struct

from collusion_edx.analysis.inputs import Exam

FEWEST_MEMBERS = 3
# Chosen on trials: the log likelihood ratio that a member needs, beyond the odds against any one learner's being one.
MEMBER_EVIDENCE = 2.0


class WrongAnswer(Struct, frozen=True, gc=False):
    """A wrong answer that the members gave more often than others did."""

    key: str
    item: str
    title: str
    exam: str  # Its title.
    answer: str
    members_gave: int
    members_answered: int
    others_gave: int
    others_answered: int


class _Pattern(Struct, frozen=True, tag_field="kind"):
    size: int
    exams: tuple[Exam, ...]
    share_right: float  # The members', in these exams.
    others_share_right: float | None


class SameErrors(_Pattern, frozen=True, tag="same-errors"):
    errors: tuple[WrongAnswer, ...]  # In the course's order.
    fewest_errors: int  # Of these, how many one member gave.
    typical_errors: int  # The same for the median member.
    whole_sheet: bool  # They are also right together, as with a sheet; a habit shows only in errors.


class QuickAndRight(_Pattern, frozen=True, tag="quick-and-right"):
    share_right_elsewhere: float | None  # In the members' other exams; None if there are none to compare with.
    seconds: float  # The median member's, from one answer to the next.
    usual_seconds: float  # The same for the others.


Pattern = SameErrors | QuickAndRight
