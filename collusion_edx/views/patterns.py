"""A shared pattern. Its members are named only in answer to a request, which is logged."""

from __future__ import annotations

from collections.abc import Sequence

from django import forms
from django.http import Http404, HttpResponse, HttpResponseRedirect, QueryDict
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from collusion_edx import api
from collusion_edx.analysis.detectors.patterns.evidence import Pattern
from collusion_edx.analysis.detectors.raised import Occasion
from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.published import PATTERNS
from collusion_edx.errors import InputError
from collusion_edx.report.patterns import NAMES_CAUTION, pattern_context
from collusion_edx.report.wording import refusal
from collusion_edx.review import LONGEST_TEXT

from .base import Form, Visit, staff_view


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
    result = api.get_course(visit.course_id, with_cases=False).result
    posted, title = visit.posted, _("Pattern %(number)s") % {"number": number}
    # A scan may have changed or ended the pattern while staff typed their reason.
    kept = posted.get("reason") or posted.get("kept", "") if posted else ""
    if result is None or not 1 <= number <= len(result.patterns):
        if not kept:
            raise Http404
        return visit.page("pattern", {"changed": True, "kept": kept}, within="overview", title=title)
    shown = result.patterns[number - 1]
    learners = _learners(visit, shown, number)
    # Patterns are numbered anew by each scan, so a form says which one it was made for.
    seen = salted_hmac(__name__, repr((shown, learners)), algorithm="sha256").hexdigest()
    context = {"pattern": pattern_context(shown, number), "caution": NAMES_CAUTION, "seen": learners and seen}
    if posted is not None:
        if not learners or posted.get("seen") != seen:
            context |= {"changed": True, "kept": kept}
        else:
            form = PatternCaseForm(posted if "reason" in posted else None, len(learners), kept)
            if form.is_valid() and (case := _open_case(visit, form, learners)):
                return HttpResponseRedirect(visit.url("case", case))
            api.log_access(visit.course_id, api.AccessKind.PATTERN, by=visit.actor, detail=str(number))
            context |= {"form": form, "people": _people(visit, learners, posted.getlist("chosen"))}
    return visit.page("pattern", context, within="overview", title=title)


def _learners(visit: Visit, shown: Pattern, number: int) -> list[Learner]:
    """Empty between a user's retirement, which drops all methods' results, and the next scan."""
    outcome = api.get_method(visit.course_id, PATTERNS)
    groups = outcome.value.groups[number - 1 : number] if outcome.value and not outcome.stale else ()
    if not groups or len(groups[0].members) != shown.size:
        return []
    return sorted(groups[0].members, key=lambda learner: (learner.username.casefold(), learner.key))


def _open_case(visit: Visit, form: PatternCaseForm, learners: Sequence[Learner]) -> int | None:
    chosen = [learners[place] for place in sorted(set(form.cleaned_data["chosen"]))]
    try:
        return api.raise_case(
            visit.course_id, chosen, Occasion.PATTERN, by=visit.actor, note=form.cleaned_data["reason"]
        )
    except InputError as error:
        form.add_error("reason", refusal(error))
        return None


def _people(visit: Visit, learners: Sequence[Learner], ticked: Sequence[str]) -> list[dict[str, object]]:
    return [
        {"name": person.name, "full_name": person.full_name, "ticked": str(place) in ticked}
        for place, person in enumerate(visit.people(learners))
    ]
