"""What leaves storage with names in it: tables, cases and their documents, comparisons, and other groups.

Only members of cases are named, unless staff asked for more. Each function that takes `by` logs that access.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.utils.crypto import salted_hmac
from msgspec.structs import replace

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.detectors.patterns.evidence import Pattern
from collusion_edx.analysis.findings import CaseKind, strength_of
from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.published import PATTERNS
from collusion_edx.analysis.results import MethodResult
from collusion_edx.report.formats import people_of
from collusion_edx.report.kinds import case_json
from collusion_edx.report.tables import Cell, Rows, every_two, matrix_rows
from collusion_edx.review import CLOSED, Actor, CaseFile, Copy, MemberState

from .access_log import AccessKind, log_access
from .cases.files import get_case, get_case_file, get_copy
from .cases.hearings import get_letter
from .cases.listing import get_evidence, is_actor
from .cases.shapes import CaseView, Letter, MemberView, NotFound
from .pages import CourseView, JobResult, get_comparison, get_course, get_matrices, get_method

MATRICES = ("smc", "mad")


def table_names(course: CourseView) -> list[str]:
    """The tables that this course has."""
    if course.result is None or not course.result.learners:
        return []
    timed = course.result.distances and course.result.distances.rule.timed
    return ["cases", "pairs", *(name for name in MATRICES if course.has_matrices and (timed or name != "mad"))]


def export_table(course_id: str, name: str, *, by: Actor, extension: str = "json") -> Rows:
    """A heading, then rows that are made as they are read. Raises NotFound unless it is one of `table_names`."""
    course = get_course(course_id, by=by)
    if name not in table_names(course):
        raise NotFound
    rows = _matrix(course, name) if name in MATRICES else _members(course) if name == "cases" else _pairs(course)
    log_access(course_id, AccessKind.DOWNLOADED, by=by, detail=f"{name}.{extension}")
    return rows


def export_cases(course_id: str, views: Sequence[CaseView], *, by: Actor, download: str) -> list[dict[str, Any]]:
    """Some of `get_cases` as JSON. The access log notes the `download`."""
    if views:
        log_access(course_id, AccessKind.DOWNLOADED, by=by, detail=download)
    return list(map(_case_record, views))


def _case_record(view: CaseView) -> dict[str, Any]:
    """A case as JSON, with what a list of cases shows."""
    return {
        "number": view.number,
        "kind": view.kind.value,
        "status": view.status.value,
        "current": view.current,
        "found_at": view.found_at,
        "strength": view.strength and view.strength.value,
        "once_in": view.strength and view.once_in,
        "members": [_member(view, member) for member in (*view.members, *view.former_members)],
    }


def export_case(course_id: str, number: int, *, by: Actor) -> dict[str, Any]:
    """As in `export_cases`, with the `evidence` as in `scan --json`. The case stays marked as new. Raises NotFound."""
    detail = get_case(course_id, number, by=by)
    log_access(course_id, AccessKind.EXPORTED, by=by, number=number)
    return _case_record(detail.case) | {"evidence": detail.evidence and case_json(detail.evidence)}


def export_case_file(course_id: str, number: int, *, by: Actor, referral: int | None = None) -> CaseFile:
    """As `get_case_file`, for taking it away."""
    file = get_case_file(course_id, number, referral=referral, by=by)
    log_access(course_id, AccessKind.EXPORTED, by=by, number=file.number)
    return file


def export_copy(course_id: str, number: int, member: MemberView, *, by: Actor, for_interview: bool = False) -> Copy:
    """As `get_copy`, for taking it away: as it is, or as the sheet for an interview."""
    copy = get_copy(course_id, number, member.id, by=by)
    kind = AccessKind.INTERVIEW if for_interview else AccessKind.COPY
    log_access(course_id, kind, by=by, number=number, subject=member.learner)
    return copy


def export_letter(number: int, token: UUID, *, by: Actor) -> Letter:
    """As `get_letter`, for staff to print. `number` is the case of the member with this token."""
    letter = get_letter(token)
    log_access(letter.course_id, AccessKind.LETTER, by=by, number=number, subject=letter.learner)
    return letter


def open_method(course_id: str, name: str, *, by: Actor) -> JobResult[MethodResult]:
    """As `get_method`, for showing the names in its groups. Any that holds `by` as a learner is left out."""
    outcome = get_method(course_id, name)
    if outcome.value is None:
        return outcome
    log_access(course_id, AccessKind.METHOD, by=by, detail=name)
    groups = tuple(group for group in outcome.value.groups if not any(is_actor(by, one.key) for one in group.members))
    return replace(outcome, value=replace(outcome.value, groups=groups))


def open_comparison(course_id: str, *names: str, by: Actor) -> JobResult[Case]:
    """As `get_comparison`, for showing the learners' answers."""
    outcome = get_comparison(course_id, *names)
    if outcome.value:
        log_access(course_id, AccessKind.COMPARED, by=by)
    return outcome


class PatternView(NamedTuple):
    pattern: Pattern
    # Patterns are numbered anew by each scan, so a request for names says by this which one it means.
    # It is empty while the names are unknown: from a user's retirement until the next scan.
    version: str


def get_pattern(course_id: str, number: int) -> PatternView | None:
    """Numbers start at 1. It names nobody."""
    return _pattern(course_id, number)[0]


def open_pattern(course_id: str, number: int, version: str, *, by: Actor) -> list[Learner]:
    """Its members, by name. Nobody, if it is no longer the pattern of that `version`."""
    view, learners = _pattern(course_id, number)
    if not (learners and view and view.version == version):
        return []
    log_access(course_id, AccessKind.PATTERN, by=by, detail=str(number))
    return learners


def _pattern(course_id: str, number: int) -> tuple[PatternView | None, list[Learner]]:
    result = get_course(course_id, with_cases=False).result
    if result is None or not 1 <= number <= len(result.patterns):
        return None, []
    pattern, outcome = result.patterns[number - 1], get_method(course_id, PATTERNS)
    groups = outcome.value.groups[number - 1 : number] if outcome.value and not outcome.stale else ()
    if not groups or len(groups[0].members) != pattern.size:
        return PatternView(pattern, ""), []
    learners = sorted(groups[0].members, key=lambda learner: (learner.username.casefold(), learner.key))
    version = salted_hmac("collusion_edx.pattern", repr((pattern, learners)), algorithm="sha256").hexdigest()
    return PatternView(pattern, version), learners


def _member(view: CaseView, member: MemberView) -> dict[str, Cell]:
    """Only what is true of that member is in it, so the case's own status is not."""
    found = member.position is not None and view.kind is not CaseKind.RAISED
    closed = view.status in CLOSED and member.standing.state is MemberState.CLEARED
    return {
        "learner": people_of([member.learner])[0].name,
        "state": member.standing.label,
        "referred": member.standing.referred,
        "appeal": member.standing.appeal and member.standing.appeal.value,
        "sanction": member.standing.sanction,
        "closed_as": view.status.value if closed else "",
        "current": member.position is not None,
        "strength": strength_of(member.score).value if found else None,
        "once_in": member.once_in if found else None,
    }


def _members(course: CourseView) -> Rows:
    own = ("learner", "state", "sanction", "closed_as", "current", "strength", "once_in")
    yield "case", "kind", *own, "closest", "exams", "referred", "appeal"
    evidence = get_evidence(course.course_id)
    for view in (*course.cases, *course.past_cases):
        people = people_of(view.learners)
        for member in (*view.members, *view.former_members):
            cells = _member(view, member)
            exams = _own_exams(evidence.get(view.number), member.position) if cells["strength"] else ()
            yield (
                *(view.number, view.kind.value, *(cells[column] for column in own)),
                people[member.tally.partner].name if cells["strength"] and member.tally else None,
                [exam.title for exam in course.exams if exam.key in exams],
                *(cells["referred"], cells["appeal"]),
            )


def _own_exams(case: Case | None, member: int | None) -> set[str]:
    """The keys of the exams in which this member's part shows."""
    findings = [] if case is None or member is None else case.about(member)
    return {key for finding, _places, position in findings for key in finding.seen_by(position).exam_keys()}


def _pairs(course: CourseView) -> Rows:
    """Every pair of each case, also those who do not match. `evidence` has the kinds of finding that rest on it."""
    yield (
        *("case", "first", "second", "first_state", "second_state", "evidence", "once_in", "allowed_teammates"),
        *("both_answered", "same", "same_wrong", "seconds_apart", "last_attempts_of"),
    )
    teams_of: dict[str, set[int]] = defaultdict(set)
    for team, seated in enumerate(course.result.settings.teams if course.result else ()):
        for name in seated:
            teams_of[name].add(team)
    views = {view.number: view for view in course.cases}
    evidence = get_evidence(course.course_id, views)
    for number, case in evidence.items():
        names = [person.name for person in people_of(case.members)]
        state_of = {member.learner.key: member.standing.label for member in views[number].members}
        states = [state_of.get(member.key) for member in case.members]
        teams = [teams_of[member.key] | teams_of[member.username] for member in case.members]
        for a, b, resting, agreement in every_two(case):
            allowed = not teams[a].isdisjoint(teams[b])
            own = [] if allowed else resting
            yield (
                *(number, names[a], names[b], states[a], states[b]),
                [pair.kind.value for pair in own],
                max((pair.once_in for pair in own if pair.once_in), default=None),
                allowed,
                *(agreement[:4] if agreement else (None,) * 4),
                names[agreement.last_of] if agreement and agreement.last_of is not None else None,
            )


def _matrix(course: CourseView, name: str) -> Rows:
    matrices = get_matrices(course.course_id)
    if matrices is None:
        raise NotFound
    named = {member.key for view in course.cases for member in view.learners}
    learners = matrices.learners
    # The stored order follows the marks, which would let the gradebook put names to the rows.
    # This one says nothing, and is the same for both matrices of a scan.
    salt = f"collusion_edx.matrix {course.scanned_at}"
    order = sorted(range(len(learners)), key=lambda i: salted_hmac(salt, learners[i].key, algorithm="sha256").digest())
    labels = [
        learners[row].username if learners[row].key in named else f"(unnamed {place})"
        for place, row in enumerate(order, start=1)
    ]
    return matrix_rows(matrices.smc, order, labels, 4) if name == "smc" else matrix_rows(matrices.mad, order, labels, 1)
