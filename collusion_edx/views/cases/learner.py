"""A learner's own page, from their first letter on. It is the only one that is not for staff."""

from __future__ import annotations

from uuid import UUID

from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.utils import timezone

from collusion_edx import api, edxapp
from collusion_edx.conf import conf
from collusion_edx.errors import InputError
from collusion_edx.report import letter_words
from collusion_edx.report.case_file import copy_context
from collusion_edx.report.formats import _
from collusion_edx.report.review_words import due_day
from collusion_edx.report.wording import refusal

from ..base import host_of, redirect_saying, signed_in_view, site_page
from .forms import AppealForm, StatementForm


@transaction.non_atomic_requests  # Storage makes its own transactions, and holds the course's lock only in those.
@signed_in_view
def page(request: HttpRequest, token: UUID) -> HttpResponse:
    """To anyone else, staff included, it does not exist."""
    try:
        return _page(request, token)
    except api.NotFound as error:
        raise Http404 from error


def _page(request: HttpRequest, token: UUID) -> HttpResponse:
    host, own = host_of(request), api.get_letter(token)
    if not (conf.allows(own.course_id) and host.is_learner(request.user, api.named_now(own.learner))):
        raise Http404
    if request.method not in ("GET", "POST"):
        return HttpResponseNotAllowed(["GET", "POST"])
    posted, once = request.POST if request.method == "POST" else None, request.POST.get("once", "")
    appeal = AppealForm(posted if "appeal" in request.POST else None)
    statement = StatementForm(None if appeal.is_bound else posted)
    try:
        if appeal.is_valid():
            counts = api.appeal(token, appeal.cleaned_data["appeal"], once=once)
            return redirect_saying(request, f"{request.path}#standing", "appealed" if counts else "no-appeal")
        if statement.is_valid():
            api.reply(token, statement.cleaned_data["statement"], once=once)
            return redirect_saying(request, f"{request.path}#statement", "saved")
    except InputError as error:
        (appeal if appeal.is_bound else statement).add_error(None, refusal(error))

    title, today = host.course_title(own.course_id) or own.course_id, timezone.localdate()
    context = {
        "letter": own,
        "course_title": title,
        "standing": letter_words.standing(own.phase, own.outcome),
        "due": own.due and due_day(own.due),
        "late": own.due and own.due < today,
        "appeal_until": own.appeal_until and due_day(own.appeal_until),
        "may_appeal": own.appeal_until and today <= own.appeal_until,
        "undecided": own.phase not in (api.Phase.DECIDED, api.Phase.TOLD, api.Phase.APPEALED),
        "copies": [copy_context(copy, title) for copy in own.copies],
        "statement": statement,
        "appeal": appeal,
        "site": edxapp.site_words(own.course_id),
    }
    return site_page(request, "case_letter", _("A review of your exam answers"), context)
