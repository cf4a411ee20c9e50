"""Staff write to members of a case. Only these pages send a learner anything, and only when staff press Send."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpResponse
from django.urls import reverse
from django.utils import timezone, translation

from collusion_edx import api, edxapp
from collusion_edx.errors import InputError
from collusion_edx.report import letter_words
from collusion_edx.report.case_file import copy_context, letters_html
from collusion_edx.report.formats import _, day, moment
from collusion_edx.report.names import mentions
from collusion_edx.report.wording import refusal
from collusion_edx.review import ADVERSE

from ..base import Visit, redirect_saying, staff_view
from .documents import as_file
from .forms import LetterForm
from .page import asked_for, listed_context, open_for_form

TIME_TO_REPLY = timedelta(days=14)
MOST_AT_ONCE = 50  # Mail is sent while staff wait, so that they learn at once what did not go.


@staff_view("GET", "POST")
def invite(visit: Visit, number: int) -> HttpResponse:
    view = open_for_form(visit, number).case
    members = asked_for(visit, view)
    standard = partial(letter_words.invitation, visit.course_title)
    form = _form(visit, view, members, standard, {"due": timezone.localdate() + TIME_TO_REPLY})
    return _write(visit, view, members, form, standard, api.invite, "due", _("Invite to reply"))


@staff_view("GET", "POST")
def tell(visit: Visit, number: int) -> HttpResponse:
    view = open_for_form(visit, number).case
    members = asked_for(visit, view)
    standing = members[0].standing if members else api.Standing()
    standard = partial(letter_words.outcome, visit.course_title, standing)
    values: dict[str, object] = {"reasons": ""}
    if standing.appealable:
        values["appeal_until"] = timezone.localdate() + timedelta(days=edxapp.site_words(visit.course_id).appeal_days)
    form = _form(visit, view, members, standard, values)
    # The outcome may have changed since this form, or its draft, was filled in. The letter must not give the old one.
    if visit.posted and letter_words.is_outcome(
        "\n".join(visit.posted.get("letter", "").splitlines()), visit.course_title
    ):
        form.data = visit.posted.copy()
        form.data["letter"] = standard()
    form.fields["reasons"].required = standing.state in ADVERSE
    if form.is_bound and len({(member.standing.state, member.standing.appeal) for member in members}) > 1:
        form.add_error(None, _("These members have different outcomes, so each needs a letter of their own."))
    return _write(visit, view, members, form, standard, api.tell_outcome, "appeal_until", _("Outcome letter"))


def _form(
    visit: Visit,
    view: api.CaseView,
    members: Sequence[api.MemberView],
    standard: Callable[[], str],
    values: Mapping[str, object],
) -> LetterForm:
    ids = [member.id for member in members]
    initial = {"seen": view.revision, "members": list(map(str, ids[:MOST_AT_ONCE])), "letter": standard(), **values}
    return LetterForm(visit.posted, ids, ("members", "letter", "no_name", "by_mail", *values), initial)


def _write(
    visit: Visit,
    view: api.CaseView,
    members: Sequence[api.MemberView],
    form: LetterForm,
    standard: Callable[[], str],
    store: Callable[..., list[api.MemberView] | None],
    deadline: str,
    title: str,
) -> HttpResponse:
    """`store` takes the letters and the value of the field `deadline`."""
    ticked = [member for member in members if str(member.id) in (form["members"].value() or ())]
    contacts = {member.id: edxapp.contact(api.named_now(member.learner)) for member in ticked[:MOST_AT_ONCE]}
    named = None
    if form.is_valid() and "stay" not in visit.request.POST:
        wish = form.cleaned_data
        own_letter = "" if wish["letter"] == standard() else wish["letter"]
        named = None if wish["no_name"] else _name_of_another(visit, view, ticked, own_letter, wish)
        try:
            if len(ticked) > MOST_AT_ONCE:
                raise InputError(_("Write to at most %(limit)s members at a time.", limit=MOST_AT_ONCE))
            if named:
                refused = _(
                    "Nothing was sent, because “%(word)s” is the name of another member of this case. Take it out.",
                    word=named,
                )
                raise InputError(refused)
            texts = {}
            for member in ticked:
                with _in_language_of(contacts[member.id]):
                    texts[member.id] = letter_words.with_reasons(
                        own_letter or standard(), wish.get("reasons", ""), is_standard=not own_letter
                    )
            act = {"by": visit.actor, "seen": wish["seen"], "once": visit.once}
            written = store(visit.course_id, view.number, texts, wish.get(deadline), **act)
            if written is None:
                raise InputError(
                    _("The case changed while you were writing, so nothing was sent. Check it, then send again.")
                )
            sent = [_mail(visit, member, contacts[member.id]) for member in written if wish["by_mail"]]
            result = "print" if not wish["by_mail"] else "mailed" if all(sent) else "not-mailed"
            address = f"{visit.url('case', view.number)}?{urlencode({'members': list(texts)}, doseq=True)}#decision"
            return redirect_saying(visit.request, address, result)
        except InputError as error:
            form.add_error(None, refusal(error))
    context = {
        "title": title,
        "is_invitation": deadline == "due",
        "on_paper": not (visit.host.available() or any(contacts.values())),
        "unreachable": {member for member, contact in contacts.items() if contact is None},
        "named": named or form["no_name"].value(),
        "open_exams": (deadline == "due" or not all(member.token for member in members)) and _open_exams(visit, view),
    }
    return visit.page(
        "case_writing", listed_context(visit, view, members, form) | context, within="overview", title=title
    )


def _name_of_another(
    visit: Visit, view: api.CaseView, readers: Sequence[api.MemberView], letter: str, wish: Mapping[str, Any]
) -> str | None:
    """The first, as it was typed, in anything that the readers will be shown."""
    sanctions = (member.standing.sanction for member in readers)
    text = "\n".join((letter, wish.get("reasons", ""), *sanctions))
    others = [member.learner for member in view.members + view.former_members if [member] != list(readers)]
    names = (*(learner.username for learner in others), *visit.host.full_names(others).values())
    return next((match[0] for name in names for match in mentions(text, name)), None)


def _mail(visit: Visit, member: api.MemberView, contact: edxapp.Contact | None) -> bool:
    assert member.token
    sent = False
    with suppress(api.NotFound):  # They have retired meanwhile.
        if contact:
            own = api.get_letter(member.token)
            with _in_language_of(contact), suppress(edxapp.MailNotSent):  # The history and the page say so.
                subject = _("A message from the staff of %(course)s", course=visit.course_title)
                edxapp.send_mail(contact, subject, f"{own.text}\n\n{_ending(visit, member, own, online=True)}\n")
                sent = True
        api.note_mail(member.token, sent=sent)
    return sent


@staff_view("GET")
def to_print(visit: Visit, number: int) -> HttpResponse:
    """The members' last letters, with their copies."""
    pages = []
    for member in asked_for(visit, api.get_case(visit.course_id, number, by=visit.actor).case)[:MOST_AT_ONCE]:
        if member.token:
            own = api.export_letter(number, member.token, by=visit.actor)
            with _in_language_of(edxapp.contact(api.named_now(member.learner))):
                pages.append(
                    {
                        "reader": member.learner.username or member.learner.key,
                        "line": own.letters[0],
                        # Outside an LMS, learners have no account, and the address would hold the server's secret.
                        "ending": _ending(visit, member, own, online=visit.host.available()),
                        "copy": own.copy and copy_context(own.copy, visit.course_title),
                        "language": translation.get_language(),
                    }
                )
    if not pages:
        raise Http404
    return as_file(visit, f"case-{number}-letters", letters_html(pages))


def _in_language_of(contact: edxapp.Contact | None) -> translation.override:
    return translation.override(contact.language if contact else translation.get_language())


def _ending(visit: Visit, member: api.MemberView, own: api.Letter, *, online: bool) -> str:
    path, words = reverse("collusion_edx:letter", args=[member.token]), edxapp.site_words(visit.course_id)
    address = (
        edxapp.absolute_url(path, visit.course_id) if visit.host.available() else visit.request.build_absolute_uri(path)
    )
    return letter_words.ending(own.letters[0], address if online else "", words.contact, words.policy_url)


def _open_exams(visit: Visit, view: api.CaseView) -> list[tuple[str, str]]:
    """Those of the case's exams that are not known to have closed, and what is known of each."""
    result = api.get_course(visit.course_id, with_cases=False).result
    found = []
    for summary in result.exams if result else ():
        if view.exam_keys and summary.exam.key not in view.exam_keys:
            continue
        if summary.due is None and summary.last_time is None:
            found.append((summary.exam.title, _("no due date is known")))
        elif summary.due is None:
            known = _("no due date is known; the last answer came on %(date)s", date=day(summary.last_time))
            found.append((summary.exam.title, known))
        elif summary.due > timezone.now().timestamp():
            found.append((summary.exam.title, _("open until %(date)s", date=moment(summary.due))))
    return found
