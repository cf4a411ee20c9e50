"""The only code that imports the platform. It does so inside functions, so that it also loads without one.

Outside an LMS it denies access and knows no course. `tab` is loaded by the platform alone.
"""

from .access import absolute_url, may_review, reviewable_courses, tab_url
from .courses import (
    Placement,
    as_listed,
    available,
    course_exists,
    course_ids,
    course_title,
    course_titles,
    outline,
    published_at,
    site_value,
    site_words,
    was_studied,
)
from .mail import MailNotSent, send_mail
from .monitoring import report, report_exception
from .pages import api_guards, frame, site_frame
from .people import (
    Contact,
    account_id,
    contact,
    full_names,
    global_staff,
    grades,
    is_learner,
    is_retired_name,
    own_users,
    present_username,
    retired,
    retired_name,
    staff,
    teams,
    time_zone,
)
from .states import history

__all__ = [
    "Contact",
    "MailNotSent",
    "Placement",
    "absolute_url",
    "account_id",
    "api_guards",
    "as_listed",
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
    "is_retired_name",
    "may_review",
    "outline",
    "own_users",
    "present_username",
    "published_at",
    "report",
    "report_exception",
    "retired",
    "retired_name",
    "reviewable_courses",
    "send_mail",
    "site_frame",
    "site_value",
    "site_words",
    "staff",
    "tab_url",
    "teams",
    "time_zone",
    "was_studied",
]
