"""A case's page: its evidence, its members, and what staff decide."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _

from collusion_edx import api
from collusion_edx.errors import InputError
from collusion_edx.report import review_words
from collusion_edx.report.case_file import summary_html
from collusion_edx.report.formats import Person
from collusion_edx.report.kinds import KINDS, case_context
from collusion_edx.report.wording import refusal
from collusion_edx.review import BEING_HEARD

from ..access_log import access_log
from ..base import ANSWERS_BUDGET, Visit, redirect_saying, staff_view
from .documents import copy_token
from .forms import Choice, DecisionForm


@staff_view("GET", "POST")
def case(visit: Visit, number: int) -> HttpResponse:
    try:
        detail = api.open_case(visit.course_id, number, by=visit.actor)
    except api.NotFound:
        if visit.posted is None:
            raise
        # A colleague may have switched the course off while this was being typed.
        detail = api.get_case(visit.course_id, number, by=visit.actor, even_if_off=True)
    view = detail.case
    members = view.members + view.former_members
    form = DecisionForm(visit.posted, (member.id for member in members), {"seen": view.revision, "choice": Choice.NOTE})
    if form.is_valid():
        try:
            return _carry_out(visit, number, form.cleaned_data)
        except InputError as error:
            form.add_error(None, refusal(error))
    if not api.get_settings(visit.course_id).enabled:
        raise api.NotFound  # The page that says so keeps the draft.

    people = people_by_key(visit, view)
    history = _history(visit, number, detail.history, people)
    retired = Person("", _("Retired account"))
    return visit.page(
        "case",
        {
            "view": view,
            "kind": KINDS[view.kind].title(),
            "lapse": review_words.lapse(view.lapse or ""),
            "findings": detail.evidence
            and case_context(
                detail.evidence, [people.get(learner.key, retired) for learner in view.learners], budget=ANSWERS_BUDGET
            ),
            "members": [_member(detail, member, people, form) for member in members],
            "form": form,
            "choices": _choices(view),
            "frozen": [(one, summary_html(one, hide_names=visit.hide_names)) for one in detail.frozen],
            "just_invited": urlencode({"members": visit.request.GET.getlist("members")}, doseq=True),
            "history": history[::-1],
            "statements": [step for step in history if step["is_statement"]],
            "access_log": access_log(visit, number),
            "has_file": view.current or bool(detail.frozen),
            "is_frozen": any(member.frozen for member in members),
        },
        within="overview",
        title=_("Case %(number)s") % {"number": number},
    )


def people_by_key(visit: Visit, view: api.CaseView) -> dict[str, Person]:
    """The members in the order of the evidence, then those who have left."""
    learners = [*view.learners, *(member.learner for member in view.former_members)]
    return {
        learner.key: person for learner, person in zip(learners, visit.people(learners), strict=True) if learner.key
    }


def _carry_out(visit: Visit, number: int, wish: Mapping[str, Any]) -> HttpResponse:
    case, choice, members, note = (visit.course_id, number), wish["choice"], wish["members"], wish["note"]
    act: dict[str, Any] = {"by": visit.actor, "seen": wish["seen"], "once": visit.once}
    applied = True
    if choice in (Choice.NOTE, Choice.INVITE):
        if note:
            api.add_note(*case, note, members=members, **act)
    elif choice is Choice.STATEMENT:
        api.enter_statement(*case, members[0], note, **act)
    elif choice is Choice.REFER:
        applied = api.refer(*case, members, note=note, **act)
    elif choice in (Choice.DISMISSED, Choice.ALLOWED, Choice.REOPEN):
        applied = api.decide(*case, api.Status(choice), note=note, **act)
    else:
        applied = api.set_outcome(*case, members, api.MemberState(choice), note=note, sanction=wish["sanction"], **act)
    if choice is Choice.INVITE:
        address = f"{visit.url('invite', number)}?{urlencode({'members': members}, doseq=True)}"
        return redirect_saying(visit.request, address, "saved")
    return redirect_saying(visit.request, f"{visit.url('case', number)}#decision", "saved" if applied else "overtaken")


def _choices(view: api.CaseView) -> list[tuple[str, list[tuple[Choice, str, str]]]]:
    on_members = [
        (Choice.INVITE, _("Invite to reply…"), _("You see the letter before anything is sent.")),
        (Choice.STATEMENT, _("Enter a statement"), _("One that was made in person or on paper. Type it below.")),
        (Choice.REFER, _("Refer to a committee"), _("This freezes the case file.")),
        (Choice.CLEARED, review_words.standing(Choice.CLEARED), _("They come up again only on new evidence.")),
        (Choice.WARNED, review_words.standing(Choice.WARNED), ""),
        (Choice.UPHELD, review_words.standing(Choice.UPHELD), ""),
        (Choice.TO_REVIEW, _("Back to review"), _("Takes back an outcome, an invitation or a referral.")),
    ]
    on_the_case = [
        (Choice.NOTE, _("Only add a note"), ""),
        (Choice.DISMISSED, _("Dismiss"), _("No concern: clears every member.")),
        (Choice.ALLOWED, _("Allowed teamwork"), _("They were permitted to work together: clears every member.")),
    ]
    if view.status is not api.Status.OPEN:
        on_the_case.append((Choice.REOPEN, _("Reopen"), _("Takes back the dismissal, the permission or the referral.")))
    groups = [(_("For the ticked members"), on_members)] if view.members or view.former_members else []
    return [*groups, (_("For the whole case"), on_the_case)]


def _member(
    detail: api.CaseDetail, member: api.MemberView, people: Mapping[str, Person], form: DecisionForm
) -> dict[str, object]:
    scanned = member.position is not None and detail.case.kind is not api.CaseKind.RAISED
    return {
        "view": member,
        "person": people[member.learner.key],
        "ticked": str(member.id) in (form["members"].value() or ()),
        "strength": scanned and api.strength_of(member.score),
        "state": review_words.standing(member.standing.label),
        "due": member.standing.state in BEING_HEARD and member.due and review_words.due_day(member.due),
        "overdue": member.standing.state is api.MemberState.INVITED
        and member.due
        and member.due < timezone.localdate(),
        "decider": member.decided_by and review_words.actor_name(member.decided_by),
        "other_cases": detail.other_cases.get(member.learner.key, ()),
        "token": (member.position is not None or member.frozen) and copy_token(member.learner),
    }


def _history(
    visit: Visit, number: int, history: tuple[api.HistoryLine, ...], people: Mapping[str, Person]
) -> list[dict[str, object]]:
    def name_of(learner: api.Learner) -> str:
        if person := people.get(learner.key):
            return person.name
        return _("a former member") if visit.hide_names else learner.username or learner.key

    shown = []
    for step in review_words.steps(history, name_of):
        line, context = step.line, step._asdict()
        context["is_statement"] = line.happening in (api.Happening.REPLIED, api.Happening.HEARD)
        if visit.hide_names and (step.note or step.sanction):
            context |= {"note": _("This text is hidden, since it may contain names."), "sanction": ""}
        if line.has_file:
            context |= {
                "link": _("The file as referred")
                if line.happening is api.Happening.REFERRED
                else _("The evidence at that time"),
                "url": f"{visit.url('case_file', number)}?referral={line.id}",
            }
        elif line.other is not None:
            context |= {"link": _("Case %(number)s") % {"number": line.other}, "url": visit.url("case", line.other)}
        shown.append(context)
    return shown
