"""The course's settings, and the switch that hides names."""

from __future__ import annotations

from collections.abc import Collection

from django.http import HttpResponse, HttpResponseRedirect, QueryDict
from django.urls import reverse
from django.utils import timezone

from collusion_edx import api
from collusion_edx.errors import InputError
from collusion_edx.report import wording

from .access_log import access_log
from .base import HIDE_NAMES, Visit, redirect_saying, staff_view
from .settings_form import NAME_LISTS, RULE_LIMITS, TYPES, SettingsForm, Values


@staff_view("GET", "POST")
def settings(visit: Visit) -> HttpResponse:
    hidden = {*RULE_LIMITS, *(NAME_LISTS if visit.hide_names else ())}
    hidden.update(() if visit.host.available() else ["allow_platform_teams"])
    context = edit_settings(visit, "settings", TYPES.keys() - hidden)
    if isinstance(context, HttpResponse):
        return context
    course = api.get_course(visit.course_id, with_cases=False)
    analysis = course.settings.analysis
    listed = [*analysis.excluded, *(name for team in analysis.teams for name in team)]
    context |= {
        "removal_at": course.removal_at,
        "zone": timezone.get_current_timezone_name(),
        "unknown": () if visit.hide_names else api.unknown_learners(visit.course_id, listed),
        "access_log": access_log(visit),
    }
    return visit.page("settings", context)


def edit_settings(visit: Visit, page: str, shown: Collection[str]) -> HttpResponse | dict[str, object]:
    """For a page that shows these fields: saves what was posted and redirects, or gives the context of its form."""
    course, hidden = api.get_course(visit.course_id, with_cases=False), TYPES.keys() - shown

    # An LMS gives the exams in the course's order, and files in that of their keys, which means nothing to staff.
    exams = course.exams if visit.host.available() else sorted(course.exams, key=lambda exam: exam.title)

    def known(names: Collection[str]) -> set[str]:
        return set(names).difference(api.unknown_learners(visit.course_id, list(names)))

    def form_of(data: QueryDict | None, draft: Values | None = None) -> SettingsForm:
        return SettingsForm(data, course.settings, exams, known, hidden=hidden, draft=draft)

    form, overtaken = form_of(visit.posted), []
    if form.is_valid():
        if not (edits := form.edits()):
            # The second press of a double click finds its edits stored already.
            return redirect_saying(visit.request, visit.url(page), "saved" if form.was_edited() else "unchanged")
        if overtaken := form.changed_meanwhile():
            form = form_of(None, edits)
        else:
            try:
                saved = api.save_settings(
                    visit.course_id, form.settings(), replacing=course.settings, by=visit.actor, edits=form.logged()
                )
            except InputError as error:
                form.add_error(None, wording.refusal(error))
            else:
                if not saved:  # A colleague saved in this very moment.
                    return edit_settings(visit, page, shown)
                return redirect_saying(visit.request, visit.url(page), "saved")
    return {"form": form, "overtaken": overtaken}


@staff_view("POST")
def names(visit: Visit) -> HttpResponse:
    """The choice holds in this browser, for every course, until it is closed."""
    home = visit.url("overview")
    back = visit.request.POST.get("next", "")
    response = HttpResponseRedirect(back if back.startswith(reverse("collusion_edx:site")) else home)
    if visit.request.POST.get("hide"):
        response.set_cookie(HIDE_NAMES, "1", secure=visit.request.is_secure(), httponly=True, samesite="Lax")
    else:
        response.delete_cookie(HIDE_NAMES, samesite="Lax")
    return response
