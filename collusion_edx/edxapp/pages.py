"""Our pages in the LMS: who may see them, where they are, and the frame around them."""

from __future__ import annotations

from typing import Any

from django.conf import settings
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from web_fragments.fragment import Fragment

from collusion_edx.conf import OFFICER_PERMISSION, conf

from .courses import available, course_titles, platform_key, site_value

TAB_VIEW = "collusion_edx:overview"


def is_staff(user: Any, course_id: str) -> bool:
    """Staff and admins of the course or its organisation, and global staff. Not data researchers."""
    if user is None or not user.is_authenticated or (key := platform_key(course_id)) is None:
        return False
    from lms.djangoapps.courseware.access import has_access

    return bool(has_access(user, "staff", key))


def is_officer(user: Any) -> bool:
    """Whether the user, or a group of theirs, was given our permission. Being a superuser is not enough."""
    if user is None or not (user.is_authenticated and user.is_active and available()):
        return False
    from django.contrib.auth.models import Permission

    # Kept on the user, as Django keeps its own permissions: the site's page asks once for each course.
    if not hasattr(user, "_collusion_edx_officer"):
        ours = Permission.objects.filter(content_type__app_label="collusion_edx", codename=OFFICER_PERMISSION)
        user._collusion_edx_officer = ours.filter(Q(user=user.pk) | Q(group__user=user.pk)).exists()
    return bool(user._collusion_edx_officer)


def may_review(user: Any, course_id: str) -> bool:
    """Whether the user may open the course's tab."""
    return is_staff(user, course_id) or (is_officer(user) and platform_key(course_id) is not None)


def reviewable_courses(user: Any) -> dict[str, str]:
    """The titles, by id, of the courses whose tab the user may open. The platform reads a user's roles only once."""
    titles = course_titles().items()
    return {course_id: title for course_id, title in titles if conf.allows(course_id) and may_review(user, course_id)}


def absolute_url(path: str, course_id: str) -> str:
    """On the course's own site. For mail, and for the micro-frontends, which have hosts of their own."""
    return site_value("LMS_ROOT_URL", course_id, getattr(settings, "LMS_ROOT_URL", "")).rstrip("/") + path


def tab_url(course_id: str) -> str:
    return absolute_url(reverse(TAB_VIEW, args=[course_id]), course_id)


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
