"""The learners whom the courses' tabs name, one for each learner and case, and their export."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any

from django.db.models import Q
from django.utils import timezone
from msgspec import Struct

from collusion_edx.analysis.findings import CaseKind, Strength, strength_of
from collusion_edx.analysis.inputs import Learner
from collusion_edx.models import Access, Course, HistoryRecord, Member
from collusion_edx.records.keys import user_id
from collusion_edx.report.tables import Cell
from collusion_edx.review import OF_THE_GROUPING, OUTCOMES, Actor, Appeal, Happening, MemberState, Standing, Status

from ..access_log import AccessKind
from ..cases.listing import ACTED_ON, PRESENT, Listing, own_cases
from ..courses import settings_of

_COLUMNS = (
    *(f"case__{name}" for name in ("course", "number", "kind", "status", "found_at", "rank")),
    *("learner", "username", "position", "score", "state", "referred", "sanction", "told", "appeal"),
    *("since", "waiting_since", "due", "decided_at", "decider_name"),
)


class Involvement(Struct, frozen=True, gc=False):
    """One learner in one case."""

    course_id: str
    number: int
    kind: CaseKind
    status: Status
    found_at: datetime
    learner: Learner
    present: bool  # The last scan puts them in it, or staff raised it.
    score: float
    standing: Standing
    since: datetime
    waiting_since: datetime  # For a decision. Neither an invitation nor a statement starts it anew.
    due: date | None
    decided_at: datetime | None
    decided_by: str

    @property
    def strength(self) -> Strength | None:
        return strength_of(self.score) if self.present and self.kind is not CaseKind.RAISED else None

    @property
    def outcome(self) -> MemberState | None:
        return self.standing.state if self.standing.state in OUTCOMES else None


def stored_courses(course_ids: Collection[str]) -> list[Course]:
    return list(Course.objects.filter(key__in=course_ids))


def enabled_ids(courses: Sequence[Course]) -> dict[int, str]:
    """By primary key, the ids of those that staff have not switched off."""
    return {course.pk: course.key for course in courses if settings_of(course).enabled}


def involvements(course_ids: dict[int, str], by: Actor | None = None, only: Q | None = None) -> Listing[Involvement]:
    """By course and case, without the cases that are about whoever asks. It reads no evidence."""
    rows = Member.objects.filter(PRESENT | ACTED_ON, only or Q(), case__course__in=course_ids)
    for course_id, numbers in own_cases(by, set(course_ids.values())).items() if by else ():
        rows = rows.exclude(case__course__key=course_id, case__number__in=numbers)
    return Listing(
        rows.order_by("case__course__key", "case__number", "id"),
        lambda some: [_involvement(course_ids[row["case__course"]], row) for row in some.values(*_COLUMNS)],
    )


def _involvement(course_id: str, row: Mapping[str, Any]) -> Involvement:
    appeal = Appeal(row["appeal"]) if row["appeal"] else None
    return Involvement(
        course_id=course_id,
        number=row["case__number"],
        kind=CaseKind(row["case__kind"]),
        status=Status(row["case__status"]),
        found_at=row["case__found_at"],
        learner=Learner(row["learner"], row["username"]),
        present=row["case__rank"] is not None and row["position"] is not None,
        score=row["score"],
        standing=Standing(MemberState(row["state"]), row["referred"], row["sanction"], row["told"], appeal),
        waiting_since=row["waiting_since"] or row["since"],
        since=row["since"],
        due=row["due"],
        decided_at=row["decided_at"],
        decided_by=row["decider_name"],
    )


def get_members(
    course_ids: Collection[str], *, by: Actor, labels: Collection[str] = (), changed_since: datetime | None = None
) -> Listing[Involvement]:
    """It logs nothing: pass those that are to be shown to `member_rows`.

    `labels` keeps those who have such a `Standing.label`. "referred" keeps every referral, whatever came after it.
    """
    only = (_labelled(labels) if labels else Q()) & (_changed(changed_since) if changed_since else Q())
    return involvements(enabled_ids(stored_courses(course_ids)), by, only)


def _labelled(labels: Collection[str]) -> Q:
    in_state = Q(state__in=labels) & ~Q(state=MemberState.TO_REVIEW, referred=True)
    return in_state | Q(referred=True) if Status.REFERRED in labels else in_state


def _changed(since: datetime) -> Q:
    """Their review has moved on, or their case has been regrouped or has changed its status."""
    lines = HistoryRecord.objects.filter(at__gte=since)
    own = lines.filter(members__isnull=False).exclude(happening__in=(Happening.NOTED, Happening.NOT_APPLIED))
    of_cases = lines.filter(happening__in=(*OF_THE_GROUPING, Happening.RETURNED, Happening.DECIDED, Happening.REFERRED))
    return Q(since__gte=since) | Q(id__in=own.values("members")) | Q(case__in=of_cases.values("case"))


def member_rows(found: Sequence[Involvement], *, by: Actor, download: str) -> list[Sequence[Cell]]:
    """A heading, then a row for each. The access log of each course among them notes the `download`."""
    named = Course.objects.filter(key__in={one.course_id for one in found}).order_by("key")  # As a retirement locks.
    line = {"kind": AccessKind.DOWNLOADED, "at": timezone.now(), "detail": download}
    Access.objects.bulk_create(
        Access(course_id=pk, actor_key=by.key, actor_name=by.username, **line)
        for pk in named.values_list("pk", flat=True)
    )
    return list(_rows(found))


def export_members(course_ids: Collection[str], *, by: Actor) -> list[Sequence[Cell]]:
    """The site's CSV: a row for each learner and case."""
    return member_rows(get_members(course_ids, by=by)[:], by=by, download="exam-integrity.csv")


def _rows(found: Sequence[Involvement]) -> Iterator[Sequence[Cell]]:
    yield (
        *("course", "case", "user_id", "username", "kind", "strength", "still_found", "case_status", "found_at"),
        *("state", "state_since", "reply_due", "referred", "outcome", "sanction", "decided_at", "decided_by"),
        *("outcome_told", "appeal"),
    )
    for one in found:
        yield (
            *(one.course_id, one.number, user_id(one.learner.key), one.learner.username, one.kind.value),
            *(one.strength, _yes_no(one.present), one.status.value, _iso(one.found_at)),
            *(one.standing.label, _iso(one.since), str(one.due or ""), _yes_no(one.standing.referred)),
            *(one.outcome, one.standing.sanction, _iso(one.decided_at), one.decided_by),
            *(_yes_no(one.standing.told), one.standing.appeal),
        )


def _yes_no(value: bool) -> str:
    return "yes" if value else "no"


def _iso(time: datetime | None) -> str | None:
    return time.astimezone(UTC).isoformat(timespec="seconds") if time else None
