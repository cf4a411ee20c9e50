"""The steps that staff take in a case. Each has a page that says what it does, and asks only for what it needs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from collusion_edx import api
from collusion_edx.errors import InputError
from collusion_edx.report import review_words
from collusion_edx.report.wording import refusal
from collusion_edx.review import STATEMENTS

from ..base import Visit, redirect_saying, staff_view
from .forms import StepForm
from .page import asked_for, heard, history_context, listed_context, open_for_form

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

Wish = Mapping[str, Any]  # A form's values, with the keyword arguments that every act takes as "act".


class Step(NamedTuple):
    title: StrOrPromise
    effect: StrOrPromise
    button: StrOrPromise
    fields: tuple[str, ...]
    carry_out: Callable[[str, int, Wish], bool | None]  # False if the case had changed.
    for_one: bool = False


def _decide(course_id: str, number: int, wish: Wish) -> bool:
    outcome = api.MemberState(wish["outcome"])
    unheard = wish.get("unheard", "") if outcome is api.MemberState.UPHELD else ""
    details = {"note": wish["note"], "sanction": wish["sanction"], "unheard": unheard}
    return api.set_outcome(course_id, number, wish["members"], outcome, **details, **wish["act"])


def _refer(course_id: str, number: int, wish: Wish) -> bool:
    details = {"note": wish["note"], "unheard": wish.get("unheard", "")}
    return api.refer(course_id, number, wish["members"], **details, **wish["act"])


def _take_back(course_id: str, number: int, wish: Wish) -> bool:
    state = api.MemberState.TO_REVIEW
    return api.set_outcome(course_id, number, wish["members"], state, note=wish["note"], **wish["act"])


def _enter(write: Callable[..., None], course_id: str, number: int, wish: Wish) -> None:
    write(course_id, number, wish["members"][0], wish["words"], by=wish["act"]["by"], once=wish["act"]["once"])


def _decide_appeal(course_id: str, number: int, wish: Wish) -> bool:
    details = {"note": wish["note"], "same_decider": wish.get("same_decider", "")}
    return api.decide_appeal(course_id, number, wish["members"][0], wish["result"], **details, **wish["act"])


def _set_status(status: api.Status, course_id: str, number: int, wish: Wish) -> bool:
    return api.decide(course_id, number, status, note=wish["note"], **wish["act"])


STEPS = {
    "statement": Step(
        _("Enter a statement"),
        _("Write down what the learner said in person or on paper. You cannot change it afterwards."),
        _("Save the statement"),
        ("members", "words"),
        partial(_enter, api.enter_statement),
        for_one=True,
    ),
    "outcome": Step(
        _("Decide"),
        _("This tells no learner and changes no grade. You can send the outcome letter next."),
        _("Save the outcome"),
        ("members", "outcome", "sanction", "unheard", "note"),
        _decide,
    ),
    "refer": Step(
        _("Refer to a committee"),
        _(
            "The case file is frozen with the evidence and the statements as they stand, and you pass it on yourself. "
            "A learner who has had a letter sees on their page that they are referred."
        ),
        _("Refer"),
        ("members", "unheard", "note"),
        _refer,
    ),
    "take-back": Step(
        _("Back to review"),
        _("This takes back an outcome, an invitation or a referral. The history keeps it."),
        _("Take it back"),
        ("members", "note"),
        _take_back,
    ),
    "appeal": Step(
        _("Enter an appeal"),
        _("Write down an appeal that the learner made in person or on paper. You can also accept one that is late."),
        _("Save the appeal"),
        ("members", "words"),
        partial(_enter, api.enter_appeal),
        for_one=True,
    ),
    "appeal-outcome": Step(
        _("Decide the appeal"),
        _("This tells no learner and changes no grade. You can send the outcome letter next."),
        _("Save the outcome"),
        ("members", "result", "same_decider", "note"),
        _decide_appeal,
        for_one=True,
    ),
    "dismiss": Step(
        _("Dismiss the case"),
        _("You see no concern. Every member is cleared, and comes up again only on new evidence."),
        _("Dismiss"),
        ("note",),
        partial(_set_status, api.Status.DISMISSED),
    ),
    "allow": Step(
        _("Allowed teamwork"),
        _("They were permitted to work together. Every member is cleared. Only a new member brings the case back."),
        _("Close as allowed"),
        ("note",),
        partial(_set_status, api.Status.ALLOWED),
    ),
    "reopen": Step(
        _("Reopen the case"),
        _("This takes back the dismissal, the permission or the referral. Members keep outcomes of their own."),
        _("Reopen"),
        ("note",),
        partial(_set_status, api.Status.OPEN),
    ),
}


@staff_view("GET", "POST")
def take(visit: Visit, number: int, name: str) -> HttpResponse:
    step, detail = STEPS[name], open_for_form(visit, number)
    view, everyone = detail.case, detail.case.members + detail.case.former_members
    listed = asked_for(visit, view)[: 1 if step.for_one else None] if "members" in step.fields else everyone
    silent = {member.id for member in listed if member.learner.key not in heard(detail)}
    own_outcome = any(member.decided_by and member.decided_by.key == visit.actor.key for member in listed)
    wanted = {*step.fields} - {"" if silent else "unheard", "" if own_outcome else "same_decider"}
    initial = {"seen": view.revision, "outcome": visit.request.GET.get("outcome")}
    offered = (member.id for member in listed)
    form = StepForm(visit.posted, offered, wanted, initial | {"members": [str(member.id) for member in listed]})
    if form.is_valid():
        wish = form.cleaned_data
        is_grave = name == "refer" or wish.get("outcome") == api.MemberState.UPHELD
        try:
            if is_grave and silent.intersection(wish["members"]) and not wish["unheard"]:
                form.add_error("unheard", _("Someone here has made no statement. Hear them first, or give a reason."))
            else:
                act = {"by": visit.actor, "seen": wish["seen"], "once": visit.once}
                result = (
                    "overtaken" if step.carry_out(visit.course_id, number, wish | {"act": act}) is False else "saved"
                )
                return redirect_saying(visit.request, f"{visit.url('case', number)}#decision", result)
        except InputError as error:
            form.add_error(None, refusal(error))

    keys = {member.learner.key for member in listed}
    said = [line for line in detail.history if line.happening in STATEMENTS and keys & {one.key for one in line.about}]
    context = {
        "step": step,
        "statements": history_context(visit, view, said),
        "choices": [(field, _CHOICES[field]()) for field in _CHOICES if field in wanted],
    }
    return visit.page(
        "case_step", listed_context(visit, view, listed, form) | context, within="overview", title=str(step.title)
    )


def _outcomes() -> Sequence[tuple[str, str, StrOrPromise]]:
    meanings = {
        api.MemberState.CLEARED: _(
            "No rule was broken, or that is not shown. They come up again only on new evidence."
        ),
        api.MemberState.WARNED: _("You give them a warning. They can appeal."),
        api.MemberState.UPHELD: _("You, or the committee, find that they broke the rules. They can appeal."),
    }
    return [(state, review_words.standing(state), meaning) for state, meaning in meanings.items()]


def _results() -> Sequence[tuple[str, StrOrPromise, StrOrPromise]]:
    return [
        (api.Appeal.UPHELD, _("Uphold the outcome"), _("The outcome and any sanction stand.")),
        (api.Appeal.OVERTURNED, _("Overturn the outcome"), _("The learner is cleared. Undo any sanction yourself.")),
    ]


_CHOICES = {"outcome": _outcomes, "result": _results}
