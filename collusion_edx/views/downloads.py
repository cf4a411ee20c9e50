"""The cases, their pairs and the whole matrices, as CSV or JSON. Only the members of cases are named."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

import msgspec
from django.http import Http404, HttpResponseBase, StreamingHttpResponse
from django.utils.crypto import salted_hmac
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from collusion_edx import api
from collusion_edx.analysis.findings import CaseKind, strength_of
from collusion_edx.report.formats import people_of
from collusion_edx.report.tables import Rows, csv_lines, every_pair, grounds, own_exams
from collusion_edx.review import CLOSED

from .base import Visit, staff_view


def on_offer(course: api.CourseView) -> list[tuple[str, str]]:
    if course.result is None or not course.result.learners:
        return []
    offers = [("cases", _("The members of each case")), ("pairs", _("Every pair within each case"))]
    if course.has_matrices:
        offers += [("smc", _("Answer distances (SMC matrix)")), ("mad", _("Seconds apart (MAD matrix)"))]
    return offers


def _cases(course: api.CourseView) -> Rows:
    """A row for each member. Only what is true of that member is in it, so the case's own status is not."""
    yield (
        "case",
        "kind",
        "learner",
        "state",
        "sanction",
        "closed_as",
        "current",
        "strength",
        "once_in",
        "closest",
        "exams",
    )
    evidence = api.get_evidence(course.course_id)
    titles = {exam.key: exam.title for exam in course.exams}
    for view in (*course.cases, *course.past_cases):
        people = people_of(view.learners)
        for member in (*view.members, *view.former_members):
            current = member.position is not None
            found = current and view.kind is not CaseKind.RAISED
            case = evidence.get(view.number)
            exams = own_exams(case, member.position) if found and case and member.position is not None else []
            yield (
                view.number,
                view.kind.value,
                people_of([member.learner])[0].name,
                member.standing.label,
                member.standing.sanction,
                view.status.value if view.status in CLOSED and member.standing.state is api.MemberState.CLEARED else "",
                current,
                strength_of(member.score).value if found else None,
                member.once_in if found else None,
                people[member.tally.partner].name if found and member.tally else None,
                [title for key, title in titles.items() if key in exams],
            )


def _pairs(course: api.CourseView) -> Rows:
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
    evidence = api.get_evidence(course.course_id, views)
    for number, case in evidence.items():
        names = [person.name for person in people_of(case.members)]
        state_of = {member.learner.key: member.standing.label for member in views[number].members}
        states = [state_of.get(member.key) for member in case.members]
        teams = [teams_of[member.key] | teams_of[member.username] for member in case.members]
        resting = grounds(case)
        for (a, b), agreement in every_pair(case):
            allowed = not teams[a].isdisjoint(teams[b])
            own = [] if allowed else resting.get((a, b), [])
            yield (
                *(number, names[a], names[b], states[a], states[b]),
                [ground.kind.value for ground in own],
                max((ground.once_in for ground in own), default=None),
                allowed,
                *(agreement[:4] if agreement else (None,) * 4),
                names[agreement.last_of] if agreement and agreement.last_of is not None else None,
            )


def _matrix(course: api.CourseView, name: str) -> Rows:
    matrices = api.get_matrices(course.course_id)
    if matrices is None:
        raise Http404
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
    values, digits = (matrices.smc, 4) if name == "smc" else (matrices.mad, 1)

    def rows() -> Rows:
        yield "learner", *labels
        for label, row in zip(labels, order, strict=True):
            cells = values[row, order].astype(float).round(digits).tolist()
            yield label, *(None if math.isnan(cell) else cell for cell in cells)

    return rows()


def _json(rows: Rows, *, records: bool) -> Iterator[bytes]:
    """A list of objects, or for a matrix of objects with one list of values, in the rows' own order."""
    rows = iter(rows)
    head = next(rows)
    yield b"["
    for index, row in enumerate(rows):
        record = dict(zip(head, row, strict=True)) if records else {"learner": row[0], "values": row[1:]}
        yield (b",\n" if index else b"\n") + msgspec.json.encode(record)
    yield b"\n]\n"


@staff_view("GET")
def download(visit: Visit, name: str, extension: str) -> HttpResponseBase:
    course = api.get_course(visit.course_id)
    if name not in dict(on_offer(course)) or extension not in ("csv", "json"):
        raise Http404
    lister = {"cases": _cases, "pairs": _pairs}.get(name)
    rows = lister(course) if lister else _matrix(course, name)
    file_name = f"{name}.{extension}"
    api.log_access(visit.course_id, api.AccessKind.DOWNLOADED, by=visit.actor, detail=file_name)
    return StreamingHttpResponse(
        csv_lines(rows) if extension == "csv" else _json(rows, records=bool(lister)),
        content_type="text/csv; charset=utf-8" if extension == "csv" else "application/json",
        headers={"Content-Disposition": content_disposition_header(True, visit.file_name(file_name))},
    )
