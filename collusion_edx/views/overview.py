"""The first page: is anything wrong?"""

from __future__ import annotations

from urllib.parse import urlencode

from django.http import HttpResponse
from django.utils.translation import gettext as _

from collusion_edx import api
from collusion_edx.report.overview import Lead, case_row, lead, overview_context

from .base import Visit, staff_view
from .downloads import on_offer
from .forms import LONGEST_NAME, FilterForm
from .jobs import job_context


def _lead(course: api.CourseView) -> Lead:
    if not course.settings.enabled:
        return Lead("unknown", _("Scanning is off."), _("It can be switched on again in this course's settings."))
    if course.result is None:
        return Lead("unknown", _("Cannot tell yet."), _("This course has not been scanned."))
    return lead(course.result, sum(view.status is api.Status.OPEN for view in course.cases))


@staff_view("GET")
def overview(visit: Visit) -> HttpResponse:
    course = api.get_course(visit.course_id)
    wanted = visit.request.GET.copy()
    searching = "search" in wanted and not visit.hide_names
    wanted["learner"] = visit.carried("search").get("learner", "") if searching else ""
    filters = FilterForm(wanted)
    if visit.hide_names:
        del filters.fields["learner"]
    filters.full_clean()
    matching = list(filter(filters.keeps, course.cases))
    shown, pager = visit.paged(matching, "#cases")
    numbers = [view.number for view in course.cases]
    return visit.page(
        "overview",
        {
            "course": course,
            "lead": _lead(course),
            "overview": course.result and overview_context(course.result, numbers, hide_names=visit.hide_names),
            "scan": job_context(course.scan, visit.url("scan")),
            "backfill": job_context(course.backfill, visit.url("backfill")),
            "filters": filters,
            "filtered": any(filters.cleaned_data.values()),
            "rows": [
                case_row(view.number, view.evidence, view.group, visit.url("case", view.number), visit.hide_names)
                | {"view": view}
                for view in shown
                if view.evidence and view.group
            ],
            "pager": pager,
            "downloads": on_offer(course),
        },
    )


@staff_view("POST")
def search(visit: Visit) -> HttpResponse:
    posted = visit.request.POST
    query = urlencode({"status": posted.get("status", ""), "strength": posted.get("strength", ""), "search": 1})
    learner = posted.get("learner", "")[:LONGEST_NAME]
    return visit.redirect_with(f"{visit.url('overview')}?{query}#cases", "search", {"learner": learner})
