"""The demo's own pages around the app's: what an LMS would otherwise supply."""

from dataclasses import dataclass
from http import HTTPStatus

from django.core import mail
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import include, path, reverse
from django.utils.translation import get_language
from django.views.decorators.cache import never_cache
from django.views.static import serve

from collusion_edx import api
from collusion_edx.report import PACKAGE
from collusion_edx.report.formats import _
from collusion_edx.report.pages import render


@dataclass(frozen=True)
class DemoHost:
    """Stands where `edxapp` does in an LMS. Only the demo's server attaches it to a request."""

    lasting: bool

    def available(self) -> bool:
        return False

    def may_review(self, user: object, course_id: str) -> bool:
        return True

    def is_learner(self, user: object, learner: object) -> bool:
        return True

    def course_title(self, course_id: str) -> str | None:
        return course_id if course_id in api.course_ids() else None

    def reviewable_courses(self, user: object) -> dict[str, str]:
        return {course_id: course_id for course_id in api.course_ids()}

    def full_names(self, learners: object) -> dict[str, str]:
        return {}

    def time_zone(self, user: object) -> None:
        return None

    def frame(
        self, request: HttpRequest, course_id: str, html: str, css: str, js: str, *, title: str = ""
    ) -> HttpResponse:
        return self.site_frame(request, f"{title} | {course_id}", html, css, js)

    def site_frame(self, request: HttpRequest, title: str, html: str, css: str, js: str) -> HttpResponse:
        return _page(title=title, content=html, js=js, lasting=self.lasting)


def _page(**context: object) -> HttpResponse:
    common = {"language": get_language(), "home": reverse("home"), "outbox": getattr(mail, "outbox", [])}
    return HttpResponse(render("collusion_edx/demo.html", common | context))


@never_cache
def home(request: HttpRequest) -> HttpResponse:
    course_ids = api.course_ids()
    if len(course_ids) == 1:
        return redirect("collusion_edx:overview", *course_ids)
    return redirect("collusion_edx:site")


@never_cache
def sent_mail(request: HttpRequest) -> HttpResponse:
    return _page(title=_("Mail"))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    response = _page(title=_("Page not found"), not_found=True)
    response.status_code = HTTPStatus.NOT_FOUND
    return response


handler404 = not_found
urlpatterns = [
    path("", home, name="home"),
    path("mail", sent_mail, name="mail"),
    path("static/<path:path>", serve, {"document_root": PACKAGE / "static"}),
    path("", include("collusion_edx.urls")),
]
