"""An invited learner's own page. It is the only one that is not for staff."""

from __future__ import annotations

from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.utils import timezone
from django.utils.translation import gettext as _

from collusion_edx import api
from collusion_edx.conf import conf
from collusion_edx.errors import InputError
from collusion_edx.report.case_file import copy_context
from collusion_edx.report.review_words import due_day
from collusion_edx.report.wording import refusal
from collusion_edx.review import BEING_HEARD

from ..base import host_of, redirect_saying, signed_in_view, site_page
from .forms import StatementForm


@signed_in_view
def letter(request: HttpRequest, token: UUID) -> HttpResponse:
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
    form = StatementForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            api.reply(token, form.cleaned_data["statement"], once=request.POST.get("once", ""))
        except InputError as error:
            form.add_error(None, refusal(error))
        else:
            return redirect_saying(request, f"{request.path}#statement", "saved")
    context = {
        "letter": own,
        "due": due_day(own.due),
        "late": own.due < timezone.localdate(),
        "copy": copy_context(own.copy, host.course_title(own.course_id) or own.course_id),
        "form": form,
        "open": own.standing.state in BEING_HEARD,
    }
    return site_page(request, "case_letter", _("A message from your course staff"), context)
