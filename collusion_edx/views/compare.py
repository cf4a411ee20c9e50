"""Two to six learners compared on request, and the case that staff may open from that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, NamedTuple

from django import forms
from django.http import HttpResponse, HttpResponseRedirect, JsonResponse, QueryDict
from django.templatetags.static import static
from django.utils.translation import gettext_lazy

from collusion_edx import api
from collusion_edx.records.keys import row_id
from collusion_edx.report import review_words
from collusion_edx.report.formats import Person, _, filled, people_of
from collusion_edx.report.kinds import KINDS, case_context
from collusion_edx.review import CLOSED, LONGEST_TEXT

from .base import ANSWERS_BUDGET, LONGEST_NAME, NO_HISTORY, Form, Visit, redirect_saying, staff_view
from .jobs import job_context

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

SUGGESTIONS = 8
LEAST_TYPED = 2
NAME = NO_HISTORY | {"data-cx-names": "", "list": "cx-suggestions"}


def _name_field(label: StrOrPromise, *, required: bool = False) -> forms.CharField:
    return forms.CharField(label=label, required=required, max_length=LONGEST_NAME, widget=forms.TextInput(NAME))


class NamesForm(Form):
    """Cleans each name to a learner of the last scan."""

    first = _name_field(gettext_lazy("First username"), required=True)
    second = _name_field(gettext_lazy("Second username"), required=True)
    third = _name_field(gettext_lazy("Third username"))
    fourth = _name_field(gettext_lazy("Fourth username"))
    fifth = _name_field(gettext_lazy("Fifth username"))
    sixth = _name_field(gettext_lazy("Sixth username"))

    def __init__(self, visit: Visit, data: QueryDict | None) -> None:
        super().__init__(data)
        self._visit = visit

    def clean(self) -> None:
        learners = api.get_learners(self._visit.course_id)
        if not learners:
            raise forms.ValidationError(_("Learners can be compared once a scan has read their answers."))
        for field, typed in [one for one in self.cleaned_data.items() if one[1]]:
            # Accounts from files may differ only in case, and then only the exact name tells them apart.
            alike = [one for one in learners if one.username.casefold() == typed.casefold()]
            found = [one for one in alike if one.username == typed] or alike or [o for o in learners if o.key == typed]
            if len(found) == 1:
                self.cleaned_data[field] = found[0]
            else:
                self.add_error(field, self._refusal(typed, learners, bool(found)))
        if not self.errors and len(set(self.learners)) < len(self.learners):
            raise forms.ValidationError(_("Enter each learner only once."))

    @property
    def learners(self) -> list[api.Learner]:
        return list(filter(None, self.cleaned_data.values()))

    @property
    def has_more(self) -> bool:
        """Than two names."""
        return any(field.value() for field in list(self)[2:])

    def _refusal(self, typed: str, learners: Sequence[api.Learner], several: bool) -> str:
        if several:
            reason = _("Several learners have this name. Type it with its exact capitals.")
        elif api.unknown_learners(self._visit.course_id, [typed]):
            reason = _("There is no such learner in this course's records.")
        else:
            return _("The last scan has no answers of this learner. They may be staff, left out, or new since then.")
        names = [] if self._visit.hide_names else _containing(typed, learners) or _resembling(typed, learners)
        return reason + " " + _("Did you mean %(names)s?", names=", ".join(names[:3])) if names else reason


class RaiseForm(Form):
    reason = forms.CharField(
        label=gettext_lazy("Why are you opening it?"),
        help_text=gettext_lazy("This goes into the case's history. No learner is told."),
        max_length=LONGEST_TEXT,
        widget=forms.Textarea({"rows": 3, "data-cx-names": ""}),
    )


def _containing(typed: str, learners: Sequence[api.Learner]) -> list[str]:
    """The usernames that hold the text, first those that start with it."""
    part = typed.casefold()
    names = {learner.username for learner in learners if part in learner.username.casefold()}
    return sorted(names, key=lambda name: (not name.casefold().startswith(part), len(name), name))[:SUGGESTIONS]


def _resembling(typed: str, learners: Sequence[api.Learner]) -> list[str]:
    names = {learner.username.casefold(): learner.username for learner in learners}
    return [names[name] for name in get_close_matches(typed.casefold(), names, cutoff=0.8)]


def _asked_for(visit: Visit) -> list[str]:
    """The keys, in the order typed. The address says whom, so that each tab keeps its own, but names nobody."""
    number = row_id(visit.request.GET.get("result", ""))
    return [] if number is None else api.compared_learners(visit.course_id, number)


class Holder(NamedTuple):
    """A case that has some of the learners."""

    view: api.CaseView
    has_all: bool
    words: str
    states: list[tuple[str, str]]


def _holders(visit: Visit, compared: api.Case, people: Sequence[Person]) -> list[Holder]:
    name_of = {learner.key: person.name for learner, person in zip(compared.members, people, strict=True)}
    views = [
        view
        for view in api.get_course(visit.course_id, by=visit.actor).cases
        if any(one.key in name_of for one in view.learners)
    ]
    evidence = api.get_evidence(visit.course_id, [view.number for view in views])
    holders = []
    for view in views:
        held = [member for key in name_of for member in view.members if member.learner.key == key]
        states = [(name_of[member.learner.key], review_words.standing(member.standing.label)) for member in held]
        if len(held) < len(name_of):
            words = _("Of these learners, it has only %(names)s.", names=", ".join(name for name, _state in states))
        elif len(held) > 2 or view.kind is api.CaseKind.RAISED or view.number not in evidence:
            words = _("All of these learners are in it.")
        else:
            words = _how_joined(
                visit, evidence[view.number], [one.position or 0 for one in held], bool(compared.pairs())
            )
        holders.append(Holder(view, len(held) == len(name_of), f"{KINDS[view.kind].title()}. {words}", states))
    return sorted(holders, key=lambda holder: not holder.has_all)


def _how_joined(visit: Visit, case: api.Case, places: list[int], matching: bool) -> str:
    """`matching`: the comparison finds the two alike enough for a case."""
    if kinds := [pair.kind for pair in case.pairs() if {pair.a, pair.b} == set(places)]:
        if {api.CaseKind.SHARED_ANSWERS, api.CaseKind.SHARED_TEXT} & set(kinds):
            return _("Both are in it, and their match is part of its evidence.")
        words = _("Both are in it because of other evidence (%(kind)s), which this comparison does not look at.")
        return filled(words, kind=KINDS[kinds[0]].title())
    if matching:
        return _(
            "Both are in it. A large case lists only enough pairs to connect its learners, so it may omit this one."
        )
    path = _between(case, *places)
    # The case has its own letters, which would be taken for those of this page.
    if visit.hide_names or not path:
        return _("Both are in it because each matches someone else in the case.")
    people = people_of(case.members)
    return _(
        "Both are in it because they are connected through %(names)s.", names=", ".join(people[at].name for at in path)
    )


def _between(case: api.Case, a: int, b: int) -> list[int] | None:
    """The fewest members through whom the case's pairs lead from one to the other, if they do."""
    partners = defaultdict(list)
    for pair in case.pairs():
        partners[pair.a].append(pair.b)
        partners[pair.b].append(pair.a)
    paths, waiting = {a: [a]}, [a]
    for member in waiting:
        for partner in partners[member]:
            if partner not in paths:
                paths[partner] = [*paths[member], partner]
                waiting.append(partner)
    return paths[b][1:-1] if b in paths else None


def _result(visit: Visit, compared: api.Case) -> dict[str, object]:
    people = visit.people(compared.members)
    holders = _holders(visit, compared, people)
    return {
        "findings": case_context(compared, people, budget=ANSWERS_BUDGET),
        "holders": holders,
        "in_one_case": any(holder.has_all for holder in holders),
        # Staff may raise their own case again after it was closed, and it then gets today's comparison.
        "can_raise": all(
            holder.view.kind is api.CaseKind.RAISED and holder.view.status in CLOSED
            for holder in holders
            if holder.has_all
        ),
    }


@staff_view("GET", "POST")
def compare(visit: Visit) -> HttpResponse:
    raising = "reason" in visit.request.POST
    form, reason = NamesForm(visit, None if raising else visit.posted), RaiseForm(visit.posted if raising else None)
    if form.is_valid():
        keys = [learner.key for learner in form.learners]
        api.request_comparison(visit.course_id, *keys)
        return HttpResponseRedirect(f"{visit.url('compare')}?result={api.comparison_number(visit.course_id, *keys)}")

    context: dict[str, object] = {"form": form, "reason": reason, "script": static("collusion_edx/compare.js")}
    if not (keys := _asked_for(visit)):
        return visit.page("compare", context | {"gone": "result" in visit.request.GET})
    if reason.is_valid():  # It leads to the new case, and shows nothing itself.
        outcome = api.get_comparison(visit.course_id, *keys)
    else:
        outcome = api.open_comparison(visit.course_id, *keys, by=visit.actor)
    job = job_context(outcome.job, f"{visit.url('comparison_progress')}?{visit.request.GET.urlencode()}")
    if visit.hide_names and job.get("failure"):
        job["failure"] = _("They could not be compared.")  # The reason may quote a name.
    if compared := outcome.value:
        if reason.is_valid():
            note = reason.cleaned_data["reason"]
            number = api.raise_case(
                visit.course_id,
                compared.members,
                api.Occasion.COMPARISON,
                by=visit.actor,
                note=note,
                findings=compared.findings,
                once=visit.once,
            )
            return redirect_saying(visit.request, visit.url("case", number), "raised")
        if not visit.hide_names:
            form.initial = dict(zip(form.fields, (one.username for one in compared.members), strict=False))
        if raising or not (job["active"] or job.get("failure")):
            context |= _result(visit, compared) | {"stale": outcome.stale}
    return visit.page("compare", context | {"job": job, "gone": not (compared or outcome.job)})


@staff_view("GET")
def progress(visit: Visit) -> HttpResponse:
    keys = _asked_for(visit)
    job = job_context(api.get_comparison(visit.course_id, *keys).job if keys else None)
    return JsonResponse(job | {"failure": ""})  # The page gives the reason, unless names are hidden.


@staff_view("POST")
def suggest(visit: Visit) -> HttpResponse:
    """By POST, so that what is typed stays out of addresses."""
    typed = visit.request.POST.get("typed", "").strip()
    wanted = LEAST_TYPED <= len(typed) <= LONGEST_NAME and not visit.hide_names
    return JsonResponse({"names": _containing(typed, api.get_learners(visit.course_id)) if wanted else []})
