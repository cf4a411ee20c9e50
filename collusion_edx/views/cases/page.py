"""A case's page: its evidence, its members with the next step for each, and its history."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from urllib.parse import urlencode

from django.forms import Form
from django.http import Http404, HttpResponse
from django.utils import timezone

from collusion_edx import api
from collusion_edx.api import Phase
from collusion_edx.errors import InputError
from collusion_edx.report import review_words
from collusion_edx.report.case_file import summary_html
from collusion_edx.report.formats import Person, _
from collusion_edx.report.kinds import KINDS, case_context
from collusion_edx.report.wording import refusal
from collusion_edx.review import ADVERSE, LETTERS, STATEMENTS

from ..access_log import access_log
from ..base import ANSWERS_BUDGET, Visit, redirect_saying, staff_view
from .documents import copy_token
from .forms import StepForm

FOR_ONE = ("statement", "appeal", "appeal-outcome")


@staff_view("GET", "POST")
def case(visit: Visit, number: int) -> HttpResponse:
    detail = open_for_form(visit, number)
    view = detail.case
    members = view.members + view.former_members
    form = StepForm(visit.posted, (member.id for member in members), ["note"], {"seen": view.revision})
    form.fields["note"].required = True
    if form.is_valid():
        try:
            note, about = form.cleaned_data["note"], form.cleaned_data["members"]
            api.add_note(visit.course_id, number, note, members=about, by=visit.actor, once=visit.once)
            return redirect_saying(visit.request, f"{visit.url('case', number)}#history", "noted")
        except InputError as error:
            form.add_error(None, refusal(error))
    if visit.posted and not api.get_settings(visit.course_id).enabled:
        raise api.NotFound  # The browser keeps the draft.

    people, retired = people_by_key(visit, view), Person("", _("Retired account"))
    history, spoke = history_context(visit, view, detail.history), heard(detail)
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
            "frozen": [(one, summary_html(one, hide_names=visit.hide_names)) for one in detail.frozen],
            "members": [_member(visit, detail, member, people, spoke) for member in members],
            "together": _together(visit, view, spoke),
            "whole_case": _for_the_whole_case(visit, view),
            "form": form,
            "just_written": urlencode({"members": visit.request.GET.getlist("members")}, doseq=True),
            "history": history[::-1],
            "statements": [step for step in history if step["is_statement"]],
            "access_log": access_log(visit, number),
            "has_file": view.current or bool(detail.frozen),
            "is_frozen": any(member.frozen for member in members),
        },
        within="overview",
        title=_("Case %(number)s", number=str(number)),
    )


def open_for_form(visit: Visit, number: int) -> api.CaseDetail:
    """What was typed is taken also if a colleague has switched the course off meanwhile."""
    if visit.posted and not api.get_settings(visit.course_id).enabled:
        return api.get_case(visit.course_id, number, by=visit.actor, even_if_off=True)
    return api.open_case(visit.course_id, number, by=visit.actor)


def heard(detail: api.CaseDetail) -> set[str]:
    """The keys of those who have made a statement."""
    return {one.key for line in detail.history if line.happening in STATEMENTS for one in line.about}


def people_by_key(visit: Visit, view: api.CaseView) -> dict[str, Person]:
    """The members in the order of the evidence, then those who have left."""
    learners = [*view.learners, *(member.learner for member in view.former_members)]
    return {
        learner.key: person for learner, person in zip(learners, visit.people(learners), strict=True) if learner.key
    }


def asked_for(visit: Visit, view: api.CaseView) -> list[api.MemberView]:
    """The members whom the address or the form names, by id or by how far their review has come."""
    query = visit.request.GET
    ids = {*query.getlist("members"), *visit.request.POST.getlist("members")}
    members = view.members + view.former_members
    asked = [one for one in members if str(one.id) in ids or _progress(one) == query.get("all")]
    if not (asked or visit.posted):
        raise Http404
    return asked


def listed_context(visit: Visit, view: api.CaseView, listed: Sequence[api.MemberView], form: Form) -> dict[str, object]:
    """For `_case_form.html`."""
    if not api.get_settings(visit.course_id).enabled:
        raise api.NotFound
    people, ticked = people_by_key(visit, view), form["members"].value() or ()
    return {
        "view": view,
        "form": form,
        # A draft about one learner must never come up on the page of another.
        "draft": "-".join(str(member.id) for member in listed),
        "changed": not form.is_bound and visit.request.GET.get("seen", str(view.revision)) != str(view.revision),
        "listed": [
            _standing(member) | {"person": people[member.learner.key], "ticked": str(member.id) in ticked}
            for member in listed
        ],
    }


def _progress(member: api.MemberView) -> str:
    """Members for whom it is equal can take the next step together."""
    return f"{member.standing.phase}.{member.standing.state}.{member.standing.appeal or ''}"


def _steps(visit: Visit, member: api.MemberView, was_heard: bool) -> tuple[dict[str, str], dict[str, str]]:
    """The one or two steps that come next, and the others that can be taken: their words by their names."""
    standing, tell = (
        member.standing,
        _("Send the outcome letter") if visit.host.available() else _("Write the outcome letter"),
    )
    words = {
        "invite": _("Invite to reply") if member.due is None else _("Invite again"),
        "statement": _("Enter a statement"),
        "outcome?cleared": _("Clear"),
        "outcome": _("Record the committee's outcome")
        if standing.phase is Phase.REFERRED
        else _("Change the outcome")
        if member.decided_at
        else _("Decide"),
        "refer": _("Refer to a committee"),
        "take-back": _("Back to review"),
        "tell": _("Write the outcome letter again") if standing.told else tell,
        "appeal": _("Enter an appeal"),
        "appeal-outcome": _("Decide the appeal"),
    }
    # A letter that clears someone who never knew of the case would only alarm them.
    knows = was_heard or member.token or member.due or standing.referred or standing.state in ADVERSE
    after = ("appeal",) * standing.appealable + ("statement", "outcome", "take-back")
    first, others = {
        Phase.TO_REVIEW: (("invite", "outcome?cleared"), ("statement", "outcome", "refer")),
        Phase.INVITED: (("statement", "outcome"), ("invite", "refer", "take-back")),
        Phase.REPLIED: (("outcome", "refer"), ("statement", "invite", "take-back")),
        Phase.REFERRED: (("outcome",), ("invite", "statement", "refer", "take-back")),
        Phase.DECIDED: (("tell",) if knows else (), after),
        Phase.TOLD: ((), (*after, "tell")),
        Phase.APPEALED: (("appeal-outcome",), ("statement", "refer")),
    }[standing.phase]
    return {name: words[name] for name in first}, {name: words[name] for name in others}


def _links(visit: Visit, view: api.CaseView, steps: Mapping[str, str], **whom: object) -> list[tuple[str, str]]:
    links = []
    for step, words in steps.items():
        name, _sign, outcome = step.partition("?")
        query = whom | {"seen": view.revision} | ({"outcome": outcome} if outcome else {})
        links.append((words, f"{visit.url(name, view.number)}?{urlencode(query)}"))
    return links


def _together(visit: Visit, view: api.CaseView, spoke: set[str]) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for progress, group in groupby(sorted(view.members + view.former_members, key=_progress), _progress):
        first, *rest = group
        every = [_steps(visit, member, member.learner.key in spoke) for member in (first, *rest)]
        next_steps, others = (
            {
                name: words
                for name, words in steps.items()
                if name not in FOR_ONE and all(name in {**a, **b} for a, b in every)
            }
            for steps in every[0]
        )
        if rest and next_steps:
            row = {"count": len(rest) + 1, "state": review_words.standing(first.standing.label)}
            rows.append(
                row
                | {
                    "next": _links(visit, view, next_steps, all=progress),
                    "others": _links(visit, view, others, all=progress),
                }
            )
    return rows


def _for_the_whole_case(visit: Visit, view: api.CaseView) -> list[tuple[str, str]]:
    members = view.members + view.former_members
    if view.status in (api.Status.DISMISSED, api.Status.ALLOWED):
        return _links(visit, view, {"reopen": _("Reopen the case")})
    if not members or view.decided or any(member.standing.state in ADVERSE for member in members):
        return []
    return _links(visit, view, {"dismiss": _("Dismiss the case"), "allow": _("Allowed teamwork")})


def _standing(member: api.MemberView) -> dict[str, object]:
    """For `_standing.html`."""
    standing = member.standing
    due = member.due if standing.state is api.MemberState.INVITED else None
    return {
        "view": member,
        "state": review_words.standing(standing.label),
        "due": due and review_words.due_day(due),
        "overdue": due and due < timezone.localdate(),
        "decider": member.decided_by and review_words.actor_name(member.decided_by),
        "appeal": standing.appeal and review_words.appeal(standing.appeal),
        "appeal_until": standing.appealable and member.appeal_until and review_words.due_day(member.appeal_until),
        "token": (member.position is not None or member.frozen) and copy_token(member.learner),
    }


def _member(
    visit: Visit, detail: api.CaseDetail, member: api.MemberView, people: Mapping[str, Person], spoke: set[str]
) -> dict[str, object]:
    scanned = member.position is not None and detail.case.kind is not api.CaseKind.RAISED
    next_steps, others = _steps(visit, member, member.learner.key in spoke)
    return _standing(member) | {
        "person": people[member.learner.key],
        "strength": scanned and api.strength_of(member.score),
        "other_cases": detail.other_cases.get(member.learner.key, ()),
        "next": _links(visit, detail.case, next_steps, members=member.id),
        "others": _links(visit, detail.case, others, members=member.id),
    }


def history_context(visit: Visit, view: api.CaseView, history: Iterable[api.HistoryLine]) -> list[dict[str, object]]:
    """For `_history.html`."""
    people = people_by_key(visit, view)

    def name_of(learner: api.Learner) -> str:
        if person := people.get(learner.key):
            return person.name
        return _("a former member") if visit.hide_names else learner.username or learner.key

    shown = []
    for step in review_words.steps(history, name_of):
        line, context = step.line, step._asdict()
        context |= {"is_statement": line.happening in STATEMENTS, "is_letter": line.happening in LETTERS}
        if visit.hide_names and (step.note or step.sanction):
            context |= {"note": _("This text is hidden, since it may contain names."), "sanction": ""}
        if line.has_file:
            referred = line.happening is api.Happening.REFERRED
            context |= {
                "link": _("The file as referred") if referred else _("The evidence at that time"),
                "url": f"{visit.url('case_file', view.number)}?referral={line.id}",
            }
        elif line.other is not None:
            context |= {"link": _("Case %(number)s", number=str(line.other)), "url": visit.url("case", line.other)}
        shown.append(context)
    return shown
