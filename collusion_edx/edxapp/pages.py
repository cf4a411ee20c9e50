"""The LMS's frame around our pages, and its guards around our REST API."""

from __future__ import annotations

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from web_fragments.fragment import Fragment

from .access import may_review
from .courses import available, platform_key, site_value


def frame(
    request: HttpRequest, course_id: str, html: str, css_url: str, js_url: str, *, title: str = ""
) -> HttpResponse:
    """`html` between the LMS's tab bar and footer. Raises Http404 for an unknown course or the wrong user."""
    if not may_review(request.user, course_id):
        raise Http404
    from common.djangoapps.edxmako.shortcuts import render_to_response
    from lms.djangoapps.courseware.courses import get_course_by_id

    from .tab import IntegrityTab

    fragment = Fragment(f'<main id="main" tabindex="-1">{html}</main>')  # The frame's skip link points at it.
    fragment.add_css_url(css_url)
    fragment.add_javascript_url(js_url)
    context = {
        "course": get_course_by_id(platform_key(course_id)),
        "tab": IntegrityTab({"name": title} if title else {}),
        "active_page": IntegrityTab.type,
        "fragment": fragment,
        "uses_bootstrap": True,
        "disable_courseware_js": True,
    }
    response: HttpResponse = render_to_response("courseware/tab-view.html", context, request=request)
    return response


def site_frame(request: HttpRequest, title: str, html: str, css_url: str, js_url: str) -> HttpResponse:
    """`html`, which is marked safe, outside any course. It checks no access.

    The page is our own, since the LMS's would load the site's analytics.
    """
    platform = site_value("PLATFORM_NAME", None, getattr(settings, "PLATFORM_NAME", "Open edX"))
    context = {"title": title, "content": html, "css": css_url, "js": js_url, "platform": platform}
    return HttpResponse(render_to_string("collusion_edx/lms/page.html", context))


def api_guards() -> tuple[list[type], list[type]]:
    """What the LMS adds to a REST view: authentication by JWT, and the permission that keeps restricted clients out."""
    if not available():
        return [], []
    from edx_rest_framework_extensions.auth.jwt.authentication import JwtAuthentication
    from edx_rest_framework_extensions.permissions import NotJwtRestrictedApplication

    return [JwtAuthentication], [NotJwtRestrictedApplication]
