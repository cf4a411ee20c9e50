"""Staff write to members of a case. Only this page sends a learner anything, and only when they press Send."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpResponse
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from collusion_edx import api, edxapp
from collusion_edx.errors import InputError
from collusion_edx.report.case_file import copy_context, letters_html
from collusion_edx.report.formats import day, moment
from collusion_edx.report.review_words import due_day
from collusion_edx.report.wording import refusal

from ..base import Visit, redirect_saying, staff_view
from .documents import as_file, copy_token
from .forms import InvitationForm
from .page import people_by_key

TIME_TO_REPLY = timedelta(days=14)
MOST_AT_ONCE = 50  # Mail is sent while staff wait, so that they learn at once what did not go.


def standard_letter(course_title: str) -> str:
    return _(
        "Hello,\n\n"
        "In reviewing the exams of %(course)s, we have some questions about your answers. Nothing has been decided, "
        "and there may well be an ordinary explanation. We would like to hear from you first.\n\n"
        "Please read what we saw, and tell us in your own words how you prepared for these exams and how you "
        "worked on them.\n\n"
        "The course staff"
    ) % {"course": course_title}


@staff_view("GET", "POST")
def invite(visit: Visit, number: int) -> HttpResponse:
    view = api.open_case(visit.course_id, number, by=visit.actor).case
    members = _asked_for(visit, view)
    initial = {
        "seen": view.revision,
        "letter": standard_letter(visit.course_title),
        "due": timezone.localdate() + TIME_TO_REPLY,
    }
    form = InvitationForm(visit.posted, (member.id for member in members), initial)
    contacts = {member.id: edxapp.contact(api.named_now(member.learner)) for member in members[:MOST_AT_ONCE]}
    if form.is_valid() and "stay" not in visit.request.POST:
        try:
            return _send(visit, view, members, contacts, form.cleaned_data)
        except InputError as error:
            form.add_error(None, refusal(error))
    people = people_by_key(visit, view)
    return visit.page(
        "case_invitation",
        {
            "view": view,
            "form": form,
            "recipients": [
                {
                    "id": member.id,
                    "person": people[member.learner.key],
                    "token": copy_token(member.learner),
                    "unreachable": member.id in contacts and contacts[member.id] is None,
                }
                for member in members
            ],
            "open_exams": _open_exams(visit, view),
        },
        within="overview",
        title=_("Case %(number)s: invitation") % {"number": number},
    )


@staff_view("GET")
def letters(visit: Visit, number: int) -> HttpResponse:
    """The letters of invited members with their copies, to print."""
    pages = []
    for member in _asked_for(visit, api.get_case(visit.course_id, number, by=visit.actor).case)[:MOST_AT_ONCE]:
        if member.token:
            letter = api.get_letter(member.token)
            api.log_access(
                visit.course_id, api.AccessKind.LETTER, by=visit.actor, number=number, subject=member.learner
            )
            with _in_language_of(edxapp.contact(api.named_now(member.learner))):
                copy = copy_context(letter.copy, visit.course_title)
                # Outside an LMS, learners have no account, and the address would hold the server's secret.
                how = _how_to_reply(visit, member) if visit.host.available() else _by_when(letter.due)
                pages.append({"text": letter.text, "how": how, "copy": copy, "language": translation.get_language()})
    if not pages:
        raise Http404
    return as_file(visit, f"case-{number}-letters", letters_html(pages))


def _asked_for(visit: Visit, view: api.CaseView) -> list[api.MemberView]:
    ids = (visit.posted or visit.request.GET).getlist("members")
    members = [member for member in view.members + view.former_members if str(member.id) in ids]
    if not members:
        raise Http404
    return members


def _send(
    visit: Visit,
    view: api.CaseView,
    members: Sequence[api.MemberView],
    contacts: Mapping[int, edxapp.Contact | None],
    wish: Mapping[str, Any],
) -> HttpResponse:
    if len(members) > MOST_AT_ONCE:
        raise InputError(_("Invite at most %(limit)d members at a time.") % {"limit": MOST_AT_ONCE})
    edited = wish["letter"] != standard_letter(visit.course_title)
    if edited:
        _check_names_nobody_else(visit, view, members, wish["letter"])
    texts = {}
    for member in members:
        with _in_language_of(contacts[member.id]):
            texts[member.id] = wish["letter"] if edited else standard_letter(visit.course_title)
    invited = api.invite(
        visit.course_id, view.number, texts, wish["due"], by=visit.actor, seen=wish["seen"], once=visit.once
    )
    if invited is None:
        raise InputError(_("The case changed while you were writing, so nothing was sent. Check it, then send again."))
    result = "print"
    if wish["by_mail"]:
        sent = [_mail(visit, member, contacts[member.id], texts[member.id]) for member in invited]
        result = "mailed" if all(sent) else "not-mailed"
    query = urlencode({"members": list(texts)}, doseq=True)
    return redirect_saying(visit.request, f"{visit.url('case', view.number)}?{query}#decision", result)


def _check_names_nobody_else(visit: Visit, view: api.CaseView, readers: Sequence[api.MemberView], text: str) -> None:
    others = [member.learner for member in view.members + view.former_members if [member] != list(readers)]
    for name in (*(learner.username for learner in others), *visit.host.full_names(others).values()):
        if name and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE):
            raise InputError(
                _("The letter names a member of the case to another. Nothing was sent: take the name out.")
            )


def _mail(visit: Visit, member: api.MemberView, contact: edxapp.Contact | None, text: str) -> bool:
    sent = False
    if contact:
        with _in_language_of(contact):
            subject = _("A message from the staff of %(course)s") % {"course": visit.course_title}
            try:
                edxapp.send_mail(contact, subject, f"{text}\n\n{_how_to_reply(visit, member)}\n")
                sent = True
            except edxapp.MailNotSent:
                pass  # The history and the page say so.
    assert member.token
    with suppress(api.NotFound):  # They have retired meanwhile.
        api.note_mail(member.token, sent=sent)
    return sent


def _in_language_of(contact: edxapp.Contact | None) -> translation.override:
    return translation.override(contact.language if contact else translation.get_language())


def _how_to_reply(visit: Visit, member: api.MemberView) -> str:
    path = reverse("collusion_edx:letter", args=[member.token])
    address = (
        edxapp.absolute_url(path, visit.course_id) if visit.host.available() else visit.request.build_absolute_uri(path)
    )
    assert member.due
    asking = _("Please reply by %(due)s on this page, which only you can open:") % {"due": due_day(member.due)}
    return f"{asking}\n{address}"


def _by_when(due: date) -> str:
    return _("Please reply by %(due)s.") % {"due": due_day(due)}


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
            known = _("no due date is known; the last answer came on %(date)s") % {"date": day(summary.last_time)}
            found.append((summary.exam.title, known))
        elif summary.due > timezone.now().timestamp():
            found.append((summary.exam.title, _("open until %(date)s") % {"date": moment(summary.due)}))
    return found
