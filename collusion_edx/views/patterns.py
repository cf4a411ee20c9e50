"""A shared pattern. Its members are named only in answer to a request, which is logged."""

from collections.abc import Sequence

from django import forms
from django.http import Http404, HttpResponse, QueryDict
from django.utils.translation import gettext_lazy

from collusion_edx import api
from collusion_edx.errors import InputError
from collusion_edx.report.formats import _
from collusion_edx.report.patterns import NAMES_CAUTION, pattern_context
from collusion_edx.report.wording import refusal
from collusion_edx.review import LONGEST_TEXT

from .base import Form, Visit, redirect_saying, staff_view


class PatternCaseForm(Form):
    """Learners are chosen by their place in the list, so that a page with hidden names holds none."""

    chosen = forms.TypedMultipleChoiceField(
        coerce=int, error_messages={"required": gettext_lazy("Choose one or more learners.")}
    )
    reason = forms.CharField(
        label=gettext_lazy("Reason"),
        help_text=gettext_lazy("What else points to these learners? The case will say that no scan opened it."),
        max_length=LONGEST_TEXT,
        widget=forms.Textarea({"rows": 3, "data-cx-names": True}),
    )

    def __init__(self, data: QueryDict | None, learners: int, kept: str) -> None:
        super().__init__(data, {"reason": kept})
        self.fields["chosen"].choices = [(place, "") for place in range(learners)]  # type: ignore[attr-defined]


@staff_view("GET", "POST")
def pattern(visit: Visit, number: int) -> HttpResponse:
    shown = api.get_pattern(visit.course_id, number)
    posted, title = visit.posted, _("Pattern %(number)s", number=str(number))
    # A scan may have changed or ended the pattern while staff typed their reason.
    kept = posted.get("reason") or posted.get("kept", "") if posted else ""
    if shown is None:
        if not kept:
            raise Http404
        return visit.page("pattern", {"changed": True, "kept": kept}, within="overview", title=title)
    context = {"pattern": pattern_context(shown.pattern, number), "caution": NAMES_CAUTION, "seen": shown.version}
    if posted is not None:
        if not (learners := api.open_pattern(visit.course_id, number, posted.get("seen", ""), by=visit.actor)):
            context |= {"changed": True, "kept": kept}
        else:
            form = PatternCaseForm(posted if "reason" in posted else None, len(learners), kept)
            if form.is_valid() and (case := _open_case(visit, number, form, learners)):
                return redirect_saying(visit.request, visit.url("case", case), "raised")
            context |= {"form": form, "people": _people(visit, learners, posted.getlist("chosen"))}
    return visit.page("pattern", context, within="overview", title=title)


def _open_case(visit: Visit, number: int, form: PatternCaseForm, learners: Sequence[api.Learner]) -> int | None:
    chosen = [learners[place] for place in sorted(set(form.cleaned_data["chosen"]))]
    findings = api.pattern_evidence(visit.course_id, number, chosen)
    try:
        return api.raise_case(
            visit.course_id,
            chosen,
            api.Occasion.PATTERN,
            by=visit.actor,
            note=form.cleaned_data["reason"],
            once=visit.once,
            findings=findings,
        )
    except InputError as error:
        form.add_error("reason", refusal(error))
        return None


def _people(visit: Visit, learners: Sequence[api.Learner], ticked: Sequence[str]) -> list[dict[str, object]]:
    return [
        {"name": person.name, "full_name": person.full_name, "ticked": str(place) in ticked}
        for place, person in enumerate(visit.people(learners))
    ]
