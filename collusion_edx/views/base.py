"""What every view shares: the access check, the page around it, paging and forms."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import wraps
from http import HTTPStatus
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar
from urllib.parse import urlencode
from uuid import uuid4

from django import forms
from django.core.handlers.exception import response_for_exception
from django.core.paginator import Paginator
from django.db import transaction
from django.http import (
    Http404,
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    HttpResponseNotAllowed,
    HttpResponseRedirect,
    QueryDict,
)
from django.middleware.csrf import get_token
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.text import slugify
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_protect

from collusion_edx import api, edxapp
from collusion_edx.conf import conf
from collusion_edx.report.formats import Person, _, people_of
from collusion_edx.report.pages import render, stylesheets

from .privacy import make_discreet, to_sign_in

P = ParamSpec("P")
T = TypeVar("T")

HIDE_NAMES = "collusion_edx_hide_names"
RESULT = "collusion_edx_result"
PAGE_SIZE = 25
ANSWERS_BUDGET = 500_000  # Bytes of a page that the tables of answers may take.
SECTIONS = {
    "overview": gettext_lazy("Overview"),
    "questions": gettext_lazy("Questions"),
    "compare": gettext_lazy("Compare"),
    "methods": gettext_lazy("Methods"),
    "engagement": gettext_lazy("Engagement"),
    "settings": gettext_lazy("Settings"),
}


class Host(Protocol):
    """The site around the tab: `edxapp`, or the demo, which attaches itself to the requests that it serves."""

    def available(self) -> bool: ...
    def may_review(self, user: Any, course_id: str, /) -> bool: ...
    def is_learner(self, user: Any, learner: api.Learner, /) -> bool: ...
    def reviewable_courses(self, user: Any, /) -> dict[str, str]: ...
    def course_title(self, course_id: str, /) -> str | None: ...
    def full_names(self, learners: Iterable[api.Learner], /) -> dict[str, str]: ...
    def time_zone(self, user: Any, /) -> tzinfo | None: ...
    def frame(
        self, request: HttpRequest, course_id: str, html: str, css: str, js: str, /, *, title: str
    ) -> HttpResponse: ...
    def site_frame(self, request: HttpRequest, title: str, html: str, css: str, js: str, /) -> HttpResponse: ...


def host_of(request: HttpRequest) -> Host:
    host: Host = getattr(request, "collusion_edx_host", edxapp)
    return host


def actor_of(request: HttpRequest) -> api.Actor:
    return api.Actor(str(request.user.pk), request.user.get_username())


def hides_names(request: HttpRequest) -> bool:
    return bool(request.COOKIES.get(HIDE_NAMES))


def signed_in_view(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Signed in, untracked, uncached, safe from forgery and in the user's time zone. The view decides who sees it."""

    @csrf_protect
    def in_own_zone(request: HttpRequest, *args: object, **kwargs: object) -> HttpResponseBase:
        with timezone.override(host_of(request).time_zone(request.user) or UTC):
            response = view(request, *args, **kwargs)
        if RESULT in request.COOKIES and RESULT not in response.cookies and "html" in response.get("Content-Type", ""):
            response.delete_cookie(RESULT, path=reverse("collusion_edx:site"), samesite="Lax")
        return response

    @never_cache
    @wraps(view)
    def discreet(request: HttpRequest, *args: object, **kwargs: object) -> HttpResponseBase:
        try:
            response = in_own_zone(request, *args, **kwargs) if request.user.is_authenticated else to_sign_in(request)
        except Http404 as error:  # The LMS's page for this has analytics too.
            response = response_for_exception(request, error)
        make_discreet(request, response)
        return response

    return discreet


def redirect_saying(request: HttpRequest, url: str, result: str) -> HttpResponse:
    """The next page gets `result`, and no later one does. In an address, "saved" would come back with every reload."""
    response, path = HttpResponseRedirect(url), reverse("collusion_edx:site")
    response.set_cookie(RESULT, result, 60, path=path, secure=request.is_secure(), httponly=True, samesite="Lax")
    return response


def site_page(request: HttpRequest, name: str, title: str, context: Mapping[str, object]) -> HttpResponse:
    """Render the template `name`, which extends `frame.html`, outside any course. It checks no access."""
    return host_of(request).site_frame(request, title, _html(request, name, context), *_assets())


def paged(
    request: HttpRequest, items: Sequence[T], size: int, anchor: str = ""
) -> tuple[Sequence[T], dict[str, object]]:
    """The items of the page asked for, and the context of `_pager.html`."""
    page = Paginator(items, size).get_page(request.GET.get("page"))

    def link(number: int) -> str:
        return f"?{urlencode({**request.GET.dict(), 'page': number})}{anchor}"

    return page, {
        "number": page.number,
        "pages": page.paginator.num_pages,
        "previous": page.has_previous() and link(page.number - 1),
        "next": page.has_next() and link(page.number + 1),
    }


def _html(request: HttpRequest, name: str, context: Mapping[str, object]) -> str:
    common = {
        "csrf_token": get_token(request),
        "here": request.get_full_path(),
        "result": request.COOKIES.get(RESULT) if request.method == "GET" else None,
        "once": uuid4().hex,  # The one-time token of the page's forms.
        "stylesheets": [static(sheet) for sheet in stylesheets()[1:]],  # The host's frame links the first.
    }
    return render(f"collusion_edx/{name}.html", common | dict(context))


def _assets() -> tuple[str, str]:
    return static(stylesheets()[0]), static("collusion_edx/dashboard.js")


@dataclass(frozen=True)
class Visit:
    """A request by a member of the course's staff."""

    request: HttpRequest
    host: Host
    course_id: str
    course_title: str
    deleted: bool = False  # The LMS no longer has the course, in which a review is still to be finished.

    @property
    def actor(self) -> api.Actor:
        return actor_of(self.request)

    @property
    def posted(self) -> QueryDict | None:
        return self.request.POST if self.request.method == "POST" else None

    @property
    def once(self) -> str:
        """The one-time token of the form that was posted."""
        return self.request.POST.get("once", "")

    @property
    def hide_names(self) -> bool:
        return hides_names(self.request)

    def own_cases(self) -> set[int]:
        """The numbers of those that are about this member of staff, of which no page may tell."""
        return api.own_cases(self.actor, [self.course_id]).get(self.course_id, set())

    def full_names(self, learners: Iterable[api.Learner]) -> dict[str, str]:
        """By key; none while names are hidden."""
        return {} if self.hide_names else self.host.full_names(learners)

    def people(self, learners: Sequence[api.Learner]) -> list[Person]:
        return people_of(learners, hide_names=self.hide_names, full_names=self.full_names(learners))

    def url(self, name: str, *arguments: str | int) -> str:
        return reverse(f"collusion_edx:{name}", args=[self.course_id, *arguments])

    def file_name(self, name: str) -> str:
        return f"{slugify(self.course_id.replace(':', '-').replace('+', '-').replace('/', '-'))}-{name}"

    def redirect_with(self, url: str, name: str, values: Mapping[str, str]) -> HttpResponse:
        """Carry usernames to the next page in a cookie: the LMS's frame reports its URL to analytics services."""
        response = HttpResponseRedirect(url)
        response.set_cookie(
            f"collusion_edx_{name}",
            urlencode(values),
            path=self.url("overview"),
            secure=self.request.is_secure(),
            httponly=True,
            samesite="Lax",
        )
        return response

    def carried(self, name: str) -> QueryDict:
        return QueryDict(self.request.COOKIES.get(f"collusion_edx_{name}", ""))

    def paged(self, items: Sequence[T], anchor: str = "") -> tuple[Sequence[T], dict[str, object]]:
        return paged(self.request, items, PAGE_SIZE, anchor)

    def page(
        self, name: str, context: Mapping[str, object], *, within: str | None = None, title: str = ""
    ) -> HttpResponse:
        """Render the template `name`. `within` is the section of a page that is not one itself.

        `title` is the browser's, by default the section's name. It must name no learner: the LMS reports titles to
        analytics services.
        """
        html = _html(
            self.request,
            name,
            {
                "course_id": self.course_id,
                "course_title": self.course_title,
                "hide_names": self.hide_names,
                "switched_off": not api.get_settings(self.course_id).enabled,
                "in_lms": self.host.available(),
                "sections": [(section, label, self.url(section)) for section, label in SECTIONS.items()],
                "section": within or name,
                "inner": bool(within),
                **context,
            },
        )
        title = f"{title or SECTIONS[within or name]} | {_('Exam integrity')}"
        if self.deleted:
            return self.host.site_frame(self.request, title, html, *_assets())
        return self.host.frame(self.request, self.course_id, html, *_assets(), title=title)


def visit_of(request: HttpRequest, course_id: str) -> Visit:
    """Raises Http404 unless the user may review this course."""
    host = host_of(request)
    if not (conf.allows(course_id) and host.may_review(request.user, course_id)):
        raise Http404
    title = host.course_title(course_id)
    if title is None and course_id not in api.courses_with_hearings():
        raise Http404
    return Visit(request, host, course_id, title or course_id, deleted=title is None)


def staff_view(
    *methods: str,
) -> Callable[[Callable[Concatenate[Visit, P], HttpResponseBase]], Callable[..., HttpResponseBase]]:
    """Let only the course's staff in. Anyone else who is signed in learns nothing, not even that the page exists."""

    def decorate(view: Callable[Concatenate[Visit, P], HttpResponseBase]) -> Callable[..., HttpResponseBase]:
        # Storage makes its own transactions. In one for the request, logging a visit and then deciding would deadlock.
        @transaction.non_atomic_requests
        @signed_in_view
        @wraps(view)
        def checked(request: HttpRequest, course_id: str, *args: P.args, **kwargs: P.kwargs) -> HttpResponseBase:
            visit = visit_of(request, course_id)
            if request.method not in methods:
                return HttpResponseNotAllowed(methods)
            try:
                return view(visit, *args, **kwargs)
            except api.OwnCase:
                refused = visit.page("own_case", {}, within="overview")
                refused.status_code = HTTPStatus.FORBIDDEN
                return refused
            except (api.NotFound, Http404):
                explained = visit.page("not_found", {}, within="overview", title=_("Page not found"))
                explained.status_code = HTTPStatus.NOT_FOUND
                return explained

        return checked

    return decorate


LONGEST_NAME = 150
NO_HISTORY = {"autocomplete": "off", "spellcheck": "false", "autocapitalize": "off"}


class Form(forms.Form):
    """Refuses text that is too long, and ties each field to its help and its errors for screen readers."""

    def __init__(self, data: QueryDict | None = None, initial: dict[str, Any] | None = None) -> None:
        super().__init__(data, initial=initial, auto_id="cx-%s")
        for name, field in self.fields.items():
            field.widget.attrs.pop("maxlength", None)  # A browser would cut a pasted text silently.
            if field.help_text:
                field.widget.attrs["aria-describedby"] = f"cx-{name}-help"

    def full_clean(self) -> None:
        super().full_clean()
        for name in self.errors.keys() & self.fields.keys():
            self.fields[name].widget.attrs |= {"aria-invalid": "true", "aria-describedby": f"cx-{name}-help"}
