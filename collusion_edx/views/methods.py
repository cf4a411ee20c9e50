"""The published methods. A method's groups are named only on its own page, under its warning."""

from django.http import Http404, HttpResponse, HttpResponseRedirect, JsonResponse

from collusion_edx import api
from collusion_edx.report import wording
from collusion_edx.report.figures.closeness import label_groups
from collusion_edx.report.formats import _
from collusion_edx.report.pages.methods import (
    agreement,
    closeness_context,
    method_context,
    method_heatmap,
    method_summary,
)

from .base import Visit, staff_view
from .downloads import on_offer
from .jobs import job_context
from .settings import edit_settings
from .settings_form import RULE_LIMITS

FIXED_RULE = "intersection"
PUBLISHED = [name for name in api.METHODS if name != "calibrated"]


@staff_view("GET", "POST")
def methods(visit: Visit) -> HttpResponse:
    """One method at a time. What is posted here is the fixed rule's limits."""
    name = visit.request.GET.get("show", FIXED_RULE)
    if name not in PUBLISHED:
        raise Http404
    course = api.get_course(visit.course_id, by=visit.actor)
    context: dict[str, object] = {"choices": [(one, wording.method_title(one)) for one in PUBLISHED], "name": name}
    if name == FIXED_RULE:
        limits = edit_settings(visit, "methods", RULE_LIMITS)
        if isinstance(limits, HttpResponse):
            return limits
        context |= limits | {"downloads": on_offer(course, matrices=True), "has_matrices": course.has_matrices}
    if course.result and course.result.learners:
        run = api.get_method(visit.course_id, name)
        cases = [(view.number, view.learners) for view in course.cases if view.rank is not None]
        group_labels = label_groups(cases, hide_names=visit.hide_names)
        shown, context["pager"] = visit.paged(cases)
        context |= {"method": method_summary(name, run.value), "run": run}
        context["job"] = job_context(run.job, visit.url("method_progress", name))
        if name == FIXED_RULE:
            context["closeness"] = closeness_context(course.result, group_labels)
        elif run.value:
            context["heatmap"] = method_heatmap(run.value, group_labels, _("Heatmap of answers"))
        if run.value:
            named = {learner.key for group in run.value.groups for learner in group.members}
            context |= {
                "agreement": agreement(shown, run.value),
                "named": len(named),
                "outside": len(named - {*group_labels}),
            }
    return visit.page("methods", context)


@staff_view("GET", "POST")
def method(visit: Visit, name: str) -> HttpResponse:
    if name not in api.METHODS:
        raise Http404
    back = HttpResponseRedirect(visit.url("methods") + (f"?show={name}" if name in PUBLISHED else ""))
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
