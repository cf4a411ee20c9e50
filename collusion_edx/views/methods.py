"""The papers' methods, as second opinions. A method's groups are named only on its own page, under its warning."""

from __future__ import annotations

from django.http import Http404, HttpResponse, HttpResponseRedirect, JsonResponse

from collusion_edx import api
from collusion_edx.report import wording
from collusion_edx.report.figures.closeness import Labels, label_groups
from collusion_edx.report.formats import ngettext
from collusion_edx.report.pages.methods import (
    agreement,
    closeness_context,
    method_context,
    method_heatmap,
    method_summary,
)

from .base import Visit, staff_view
from .jobs import job_context


def _card(visit: Visit, name: str, run: api.JobResult[api.MethodResult], marks: Labels) -> dict[str, object]:
    result = run.value
    card = method_summary(name, result) | {
        "result": result,
        "stale": run.stale,
        "job": job_context(run.job, visit.url("method_progress", name)),
    }
    if result:
        count = len(result.groups)
        title = ngettext("%(count)s group", "%(count)s groups", count)
        card["heatmap"] = method_heatmap(result, marks, title)
    return card


@staff_view("GET")
def methods(visit: Visit) -> HttpResponse:
    course = api.get_course(visit.course_id)
    if course.result is None or not course.result.learners:
        return visit.page("methods", {})
    stored = api.get_methods(visit.course_id)
    runs = {name: stored.get(name, api.JobResult(None, None)) for name in api.METHODS}
    cases = [(view.number, view.learners) for view in course.cases if view.rank is not None]
    marks = label_groups(cases, hide_names=visit.hide_names)
    shown, pager = visit.paged(cases)
    return visit.page(
        "methods",
        {
            "agreement": agreement(shown, marks.keys(), {name: run.value for name, run in runs.items()}),
            "pager": pager,
            "closeness": closeness_context(course.result, marks),
            "methods": [_card(visit, name, run, marks) for name, run in runs.items()],
        },
    )


@staff_view("GET", "POST")
def method(visit: Visit, name: str) -> HttpResponse:
    if name not in api.METHODS:
        raise Http404
    back = HttpResponseRedirect(f"{visit.url('methods')}#{name}")
    if visit.posted is not None:
        api.request_method(visit.course_id, name)
        return back
    run = api.open_method(visit.course_id, name, by=visit.actor)
    if run.value is None:
        return back
    shown, pager = visit.paged(range(len(run.value.groups)))
    context = method_context(run.value, shown, hide_names=visit.hide_names)
    page = {"method": context, "pager": pager, "stale": run.stale}
    return visit.page("method", page, within="methods", title=wording.method_title(name))


@staff_view("GET")
def progress(visit: Visit, name: str) -> HttpResponse:
    if name not in api.METHODS:
        raise Http404
    return JsonResponse(job_context(api.get_method(visit.course_id, name).job))
