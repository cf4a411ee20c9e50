"""What the REST API returns, and its OpenAPI schema, which is made from that. A test holds the answers to it."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, json, structs

from collusion_edx import api
from collusion_edx.version import __version__

from ..site import LABELS

PAGE_SIZE, LARGEST_PAGE = 100, 1000

YesOrNo = Literal["yes", "no"]


class ListedCourse(Struct):
    """A course's line on the site's page. The counts are of cases, but those of replies are of learners."""

    course_id: str
    title: str
    enabled: bool
    scanned_at: datetime | None
    to_review: int
    waiting_since: datetime | None
    replies_due: int
    overdue: int
    appeals: int
    patterns: int
    cannot_tell: bool
    failed: bool

    @classmethod
    def of(cls, line: api.CourseLine, title: str) -> ListedCourse:
        return cls(title=title, **structs.asdict(line))


class CaseMember(Struct):
    """A learner as in the course's cases.csv."""

    learner: str
    state: str
    referred: bool
    appeal: api.Appeal | None
    sanction: str
    closed_as: str
    current: bool
    strength: str | None
    once_in: float | None


class ListedCase(Struct):
    """A case. It is current unless it has lapsed or merged."""

    number: int
    kind: api.CaseKind
    status: api.Status
    current: bool
    found_at: datetime
    strength: str | None
    once_in: float | None
    members: list[CaseMember]


class CaseWithEvidence(ListedCase):
    """The evidence is a group of `collusion-edx scan --json`, and null unless the case is current."""

    evidence: dict[str, Any] | None


class ListedMember(Struct):
    """One learner in one case, as in the site's CSV."""

    course: str
    case: int
    user_id: int | None
    username: str
    kind: api.CaseKind
    strength: str | None
    still_found: YesOrNo
    case_status: api.Status
    found_at: datetime
    state: str
    state_since: datetime
    reply_due: str
    referred: YesOrNo
    outcome: str | None
    sanction: str
    decided_at: datetime | None
    decided_by: str
    outcome_told: YesOrNo
    appeal: api.Appeal | None


def openapi(root: str) -> dict[str, Any]:
    (course, case, whole_case, member), schemas = json.schema_components(
        [ListedCourse, ListedCase, CaseWithEvidence, ListedMember], ref_template="#/components/schemas/{name}"
    )
    course_id, number = _parameter("course_id", "path", type="string"), _parameter("number", "path", type="integer")
    filters = [
        _parameter("course", type="array", items={"type": "string"}),
        _parameter("state", type="array", items={"type": "string", "enum": LABELS}),
        _parameter("changed_since", type="string", format="date-time"),
    ]
    jwt = {"type": "apiKey", "in": "header", "name": "Authorization", "description": "JWT <access token>"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Exam integrity", "version": __version__},
        "servers": [{"url": root}],
        "paths": {
            "/courses/": _list("list_courses", "The courses that the user may review, by id", course),
            "/courses/{course_id}/cases/": _list("list_cases", "A course's cases, by number", case, course_id),
            "/courses/{course_id}/cases/{number}/": _get("get_case", "One case", whole_case, course_id, number),
            "/members/": _list("list_members", "The learners in cases, by course and case", member, *filters),
        },
        "components": {"schemas": schemas, "securitySchemes": {"jwt": jwt}},
        "security": [{"jwt": []}],
    }


def _parameter(name: str, where: str = "query", **schema: object) -> dict[str, object]:
    return {"name": name, "in": where, "required": where == "path", "schema": schema}


def _get(name: str, summary: str, result: object, *parameters: object) -> dict[str, object]:
    responses = {
        "200": {"description": summary, "content": {"application/json": {"schema": result}}},
        "400": {"description": "A filter has a wrong value."},
        "401": {"description": "Nobody is signed in."},
        "403": {"description": "The user is inactive, the application is restricted, or the case is about the user."},
        "404": {"description": "There is no such thing, or the user may not review it."},
    }
    return {"get": {"operationId": name, "summary": summary, "parameters": parameters, "responses": responses}}


def _list(name: str, summary: str, item: object, *parameters: object) -> dict[str, object]:
    link = {"type": ["string", "null"], "format": "uri"}
    page = {"count": {"type": "integer"}, "next": link, "previous": link, "results": {"type": "array", "items": item}}
    paging = (
        _parameter("page", type="integer", minimum=1),
        _parameter("page_size", type="integer", default=PAGE_SIZE, maximum=LARGEST_PAGE),
    )
    return _get(name, summary, {"type": "object", "properties": page, "required": list(page)}, *parameters, *paging)
