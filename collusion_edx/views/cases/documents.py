"""The documents that staff take away."""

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
    file = api.export_case_file(visit.course_id, number, referral=referral, by=visit.actor)
    full_names = visit.host.full_names(member.learner for member in file.members)
    return as_file(visit, f"case-{file.number}", case_file_html(file, visit.course_title, full_names))


@staff_view("GET")
def copy(visit: Visit, number: int, token: str) -> HttpResponse:
    own, whose = _copy_for(visit, number, token)
    return as_file(visit, f"case-{number}-copy-{whose}", copy_html(own, visit.course_title))


@staff_view("GET")
def interview(visit: Visit, number: int, token: str) -> HttpResponse:
    own, whose = _copy_for(visit, number, token, for_interview=True)
    return as_file(visit, f"case-{number}-interview-{whose}", interview_html(own, visit.course_title))


def _copy_for(visit: Visit, number: int, token: str, *, for_interview: bool = False) -> tuple[api.Copy, str]:
    """With the part of a file's name that says whose it is. Members' letters would not: they change with a scan."""
    view = api.get_case(visit.course_id, number, by=visit.actor).case
    for member in view.members + view.former_members:
        if copy_token(member.learner) == token:
            own = api.export_copy(visit.course_id, number, member, by=visit.actor, for_interview=for_interview)
            name = "" if visit.hide_names else slugify(member.learner.username, allow_unicode=True)[:60]
            return own, f"{name}-{member.id}".lstrip("-")
    raise Http404
