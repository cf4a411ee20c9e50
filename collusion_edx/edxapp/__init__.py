"""The only code that imports the platform. It does so inside functions, so that it also loads without one.

Outside an LMS it denies access and knows no course. `tab` and `filters` are loaded by the platform alone.
"""

from .access import absolute_url, may_review, reviewable_courses, tab_url
from .accounts import Contact, contact, full_names, is_learner, time_zone
from .courses import (
    Placement,
    available,
    course_exists,
    course_ids,
    course_title,
    course_titles,
    outline,
    published_at,
    was_studied,
)
from .mail import MailNotSent, send_mail
from .pages import frame, site_frame
from .people import global_staff, grades, retired, retired_name, staff, teams
from .states import history

__all__ = [
    "Contact",
    "MailNotSent",
    "Placement",
    "absolute_url",
    "available",
    "contact",
    "course_exists",
    "course_ids",
    "course_title",
    "course_titles",
    "frame",
    "full_names",
    "global_staff",
    "grades",
    "history",
    "is_learner",
    "may_review",
    "outline",
    "published_at",
    "retired",
    "retired_name",
    "reviewable_courses",
    "send_mail",
    "site_frame",
    "staff",
    "tab_url",
    "teams",
    "time_zone",
    "was_studied",
]
