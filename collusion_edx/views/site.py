"""The site's page: every course that the user may review."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import wraps
from typing import cast

from django.http import (
    Http404,
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    HttpResponseNotAllowed,
    HttpResponseRedirect,
)
from django.urls import reverse
from django.utils.http import content_disposition_header

from collusion_edx import api
from collusion_edx.conf import conf
from collusion_edx.report.formats import _
from collusion_edx.report.review_words import standing
from collusion_edx.report.tables import csv_lines

from .base import actor_of, hides_names, host_of, paged, signed_in_view, site_page

COURSES_PER_PAGE = 100
MOST_RECURRENCES, MOST_CASES_OF_EACH = 100, 10
LABELS = ("to_review", "invited", "replied", "referred", "cleared", "warned", "upheld")

Titles = dict[str, str]  # By course id.


def reviewable_courses(request: HttpRequest) -> Titles:
    """With those that the LMS has deleted during a hearing. Raises Http404 if there are none."""
    host = host_of(request)
    titles = host.reviewable_courses(request.user)
    deleted = filter(conf.allows, api.courses_with_hearings() - titles.keys())
    titles |= {course_id: course_id for course_id in deleted if host.may_review(request.user, course_id)}
    if not titles:
        raise Http404
    return titles


def reviewer_view(
    method: str,
) -> Callable[[Callable[[HttpRequest, Titles], HttpResponse]], Callable[..., HttpResponseBase]]:
    """Anyone who may review no course learns nothing, not even that the page exists."""

    def decorate(view: Callable[[HttpRequest, Titles], HttpResponse]) -> Callable[..., HttpResponseBase]:
        @signed_in_view
        @wraps(view)
        def checked(request: HttpRequest) -> HttpResponse:
            titles = reviewable_courses(request)
            if request.method != method:
                return HttpResponseNotAllowed([method])
            return view(request, titles)

        return checked

    return decorate


@reviewer_view("GET")
def site(request: HttpRequest, titles: Titles) -> HttpResponse:
    found = api.get_site(titles, by=actor_of(request))
    host, hide_names = host_of(request), hides_names(request)
    page, pager = paged(request, found.courses, COURSES_PER_PAGE)
    learners, pairs = ([] if hide_names else many[:MOST_RECURRENCES] for many in (found.learners, found.pairs))
    full_names = host.full_names({learner for one in (*learners, *pairs) for learner in one.learners})
    lines = found.courses
    context = {
        "hide_names": hide_names,
        "names_url": reverse("collusion_edx:names", args=[lines[0].course_id]),
        "count": len(lines),
        "to_review": sum(line.to_review for line in lines),
        "replies_due": sum(line.replies_due for line in lines),
        "appeals": sum(line.appeals for line in lines),
        "failed": sum(line.failed for line in lines),
        "cannot_tell": sum(line.cannot_tell for line in lines),
        "courses": [(line, titles[line.course_id]) for line in page],
        "pager": pager,
        "recurring": [
            (_("Learners"), len(found.learners), _recurrences(learners, titles, full_names)),
            (_("Pairs"), len(found.pairs), _recurrences(pairs, titles, full_names)),
        ],
        "any_recur": bool(found.learners),
        "totals": {
            "head": [_("Year"), *map(standing, LABELS), _("Total")],
            "rows": [[year, *(row[label] for label in LABELS), row["total"]] for year, row in found.totals.items()],
        },
        "in_lms": host.available(),
        "digest": host.available() and api.gets_digest(cast(int, request.user.pk)),
    }
    return site_page(request, "site", f"{_('All courses')} | {_('Exam integrity')}", context)


def _recurrences(found: Sequence[api.Recurrence], titles: Titles, full_names: dict[str, str]) -> list[object]:
    uses = Counter(titles.values())  # A course that is run again keeps its title.
    labels = {key: title if uses[title] == 1 else f"{title} ({key})" for key, title in titles.items()}
    return [
        {
            "names": [(learner.username or learner.key, full_names.get(learner.key)) for learner in one.learners],
            "courses": one.courses,
            "cases": [
                {
                    "course_id": case[0].course_id,
                    "title": labels[case[0].course_id],
                    "number": case[0].number,
                    "raised": case[0].kind is api.CaseKind.RAISED,
                    "states": " / ".join(dict.fromkeys(standing(member.standing.label) for member in case)),
                }
                for case in one.cases[:MOST_CASES_OF_EACH]
            ],
            "more": max(0, len(one.cases) - MOST_CASES_OF_EACH),
        }
        for one in found
    ]


@reviewer_view("GET")
def export(request: HttpRequest, titles: Titles) -> HttpResponse:
    rows = api.export_members(titles, by=actor_of(request))
    headers = {"Content-Disposition": content_disposition_header(True, "exam-integrity.csv")}
    return HttpResponse("".join(csv_lines(rows)), content_type="text/csv; charset=utf-8", headers=headers)


@reviewer_view("POST")
def digest(request: HttpRequest, titles: Titles) -> HttpResponse:
    if not host_of(request).available():
        raise Http404
    api.set_digest(cast(int, request.user.pk), bool(request.POST.get("wanted")))
    return HttpResponseRedirect(reverse("collusion_edx:site") + "#digest")
