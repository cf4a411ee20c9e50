"""The documents that staff take away. Each export is logged, with the learner whom it is for."""

from __future__ import annotations

from django.http import Http404, HttpResponse
from django.utils.crypto import salted_hmac
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from collusion_edx import api
from collusion_edx.records.keys import row_id
from collusion_edx.report.case_file import case_file_html, copy_html, interview_html

from ..base import Visit, staff_view


def copy_token(learner: api.Learner) -> str:
    """Names a member in a link. A position would not do: after a rescan it could give someone else's copy."""
    return salted_hmac("collusion_edx.copy", learner.key, algorithm="sha256").hexdigest()[:16]


def as_file(visit: Visit, name: str, html: str) -> HttpResponse:
    # A document always has the names, so it is not opened on a screen that is being shared.
    disposition = content_disposition_header(visit.hide_names, visit.file_name(f"{name}.html"))
    return HttpResponse(html, headers={"Content-Disposition": disposition})


@staff_view("GET")
def case_file(visit: Visit, number: int) -> HttpResponse:
    asked = visit.request.GET.get("referral", "")
    referral = row_id(asked)
    if asked and referral is None:
        raise Http404
    file = api.get_case_file(visit.course_id, number, referral=referral, by=visit.actor)
    api.log_access(visit.course_id, api.AccessKind.EXPORTED, by=visit.actor, number=file.number)
    full_names = visit.host.full_names(member.learner for member in file.members)
    return as_file(visit, f"case-{file.number}", case_file_html(file, visit.course_title, full_names))


@staff_view("GET")
def copy(visit: Visit, number: int, token: str) -> HttpResponse:
    own, whose = _copy_for(visit, number, token, api.AccessKind.COPY)
    return as_file(visit, f"case-{number}-copy-{whose}", copy_html(own, visit.course_title))


@staff_view("GET")
def interview(visit: Visit, number: int, token: str) -> HttpResponse:
    own, whose = _copy_for(visit, number, token, api.AccessKind.INTERVIEW)
    return as_file(visit, f"case-{number}-interview-{whose}", interview_html(own, visit.course_title))


def _copy_for(visit: Visit, number: int, token: str, kind: api.AccessKind) -> tuple[api.Copy, str]:
    """With the part of a file's name that says whose it is. Members' letters would not: they change with a scan."""
    view = api.get_case(visit.course_id, number, by=visit.actor).case
    for member in view.members + view.former_members:
        if copy_token(member.learner) == token:
            own = api.get_copy(visit.course_id, number, member.id)
            api.log_access(visit.course_id, kind, by=visit.actor, number=number, subject=member.learner)
            name = "" if visit.hide_names else slugify(member.learner.username, allow_unicode=True)[:60]
            return own, f"{name}-{member.id}".lstrip("-")
    raise Http404
