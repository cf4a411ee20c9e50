"""The first page: is anything wrong?"""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from urllib.parse import urlencode

from django import forms
from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy

from collusion_edx import api
from collusion_edx.report import review_words, wording
from collusion_edx.report.formats import NAMES_IN_A_CELL, _, people_of
from collusion_edx.report.headline import Headline, headline, warnings
from collusion_edx.report.kinds import KINDS
from collusion_edx.report.pages.overview import CaseRow, overview_context
from collusion_edx.report.patterns import patterns_context

from .base import NO_HISTORY, Form, Visit, staff_view
from .downloads import on_offer
from .jobs import job_context

LONGEST_SEARCH = 255
REMOVAL_WARNING = timedelta(days=90)


class FilterForm(Form):
    learner = forms.CharField(
        label=gettext_lazy("Learner"),
        required=False,
        max_length=LONGEST_SEARCH,
        widget=forms.TextInput({"data-cx-names": True, **NO_HISTORY}),
    )
    status = forms.ChoiceField(
        label=gettext_lazy("Status"),
        required=False,
        choices=lambda: [
            ("", _("Any")),
            ("awaiting", _("Awaiting a decision")),
            ("changed", _("New or changed")),
            *((status, wording.status(status)) for status in api.Status),
        ],
    )
    strength = forms.ChoiceField(
        label=gettext_lazy("Strength"),
        required=False,
        choices=lambda: [
            ("", _("Any")),
            *((s, wording.strength(s)) for s in api.Strength if s is not api.Strength.CHANCE),
        ],
    )

    def matching(self, visit: Visit, cases: Sequence[api.CaseView]) -> Sequence[api.CaseView]:
        wanted = self.cleaned_data
        if status := wanted.get("status"):
            cases = [
                v for v in cases if status in (v.status, v.awaiting and "awaiting", _new_or_changed(v) and "changed")
            ]
        if strength := wanted.get("strength"):
            cases = [view for view in cases if view.strength == strength]
        if name := wanted.get("learner", "").casefold():
            learners = {member.learner for view in cases for member in view.members + view.former_members}
            full_names = visit.full_names(learners)
            found = {
                one
                for one in learners
                if name == one.key or name in f"{one.username}\n{full_names.get(one.key, '')}".casefold()
            }
            cases = [v for v in cases if any(member.learner in found for member in v.members + v.former_members)]
        return cases


@staff_view("GET")
def overview(visit: Visit) -> HttpResponse:
    course = api.get_course(visit.course_id, by=visit.actor)
    result = course.result
    lapsed = [view for view in course.past_cases if view.merged_into is None]
    cases = [*course.cases, *(view for view in course.past_cases if view.awaiting)]
    filters = _filters(visit)
    shown, pager = visit.paged(filters.matching(visit, cases), "#cases")
    full_names = visit.full_names(learner for view in shown for learner in view.learners[:NAMES_IN_A_CELL])
    numbers = {view.rank: view.number for view in course.cases if view.rank is not None}
    exam_keys = [key for view in course.cases if view.rank is not None for key in view.exam_keys]
    patterns = result.patterns if result else ()
    removal_at = course.removal_at
    return visit.page(
        "overview",
        {
            "course": course,
            "headline": _headline(course, cases),
            "warnings": warnings(result),
            "overview": result and overview_context(result, numbers, exam_keys),
            "scan": job_context(course.scan, visit.url("scan")),
            "backfill": job_context(course.backfill, visit.url("backfill")),
            "lapsed": [(view, review_words.lapse(view.lapse or "")) for view in lapsed if view.unseen],
            "removal_at": removal_at if removal_at and removal_at < timezone.now() + REMOVAL_WARNING else None,
            "has_cases": bool(cases),
            "filters": filters,
            "filtered": any(filters.cleaned_data.values()) or filters.errors,
            "rows": [_row(visit, view, full_names) for view in shown],
            "has_odds": any(view.once_in for view in shown),
            "pager": pager,
            "past_cases": sorted(course.past_cases, key=lambda view: (not view.former_members, -view.number)),
            "patterns": patterns_context(patterns, [visit.url("pattern", at + 1) for at in range(len(patterns))]),
            "downloads": on_offer(course),
        },
    )


@staff_view("POST")
def search(visit: Visit) -> HttpResponse:
    posted = visit.request.POST
    query = urlencode({"status": posted.get("status", ""), "strength": posted.get("strength", ""), "search": 1})
    learner = posted.get("learner", "").strip()[: LONGEST_SEARCH + 1]  # Enough to refuse it, and it fits a cookie.
    return visit.redirect_with(f"{visit.url('overview')}?{query}#cases", "search", {"learner": learner})


def _filters(visit: Visit) -> FilterForm:
    wanted = visit.request.GET.copy()
    searching = "search" in wanted and not visit.hide_names
    wanted["learner"] = visit.carried("search").get("learner", "") if searching else ""
    filters = FilterForm(wanted)
    if visit.hide_names:
        del filters.fields["learner"]
    filters.full_clean()
    return filters


def _new_or_changed(view: api.CaseView) -> bool:
    return bool(view.unseen or view.returned)


def _headline(course: api.CourseView, cases: Sequence[api.CaseView]) -> Headline:
    if not course.settings.enabled:
        return Headline("unknown", _("Scanning is off."), _("It can be switched on again in this course's settings."))
    return headline(course.result, cases=len(cases), awaiting=sum(view.awaiting for view in cases))


def _row(visit: Visit, view: api.CaseView, full_names: Mapping[str, str]) -> CaseRow:
    learners = view.learners or [member.learner for member in view.former_members]
    people = people_of(learners, hide_names=visit.hide_names, full_names=full_names)
    gist = "" if view.current else _("The last scan no longer finds this case, but its review is not finished.")
    if (member := view.strongest) and member.kind and member.tally and member.position is not None:
        gist = KINDS[member.kind].gist(member.tally, people[member.position].name, people[member.tally.partner].name)
    return CaseRow(
        view.number, visit.url("case", view.number), people, view.kind, gist, view.strength, view.once_in, view
    )
