"""Who may review a course, and where they find its tab."""

from __future__ import annotations

from typing import Any

from django.conf import settings
from django.db.models import Q
from django.urls import reverse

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
