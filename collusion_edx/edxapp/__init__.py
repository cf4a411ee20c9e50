"""The only code that imports the platform. It does so inside functions, so that it also loads without one.

Outside an LMS it denies access and knows no course. `tab` and `filters` are loaded by the platform alone.
"""

from .courses import Placement, available, course_exists, course_ids, course_title, outline
from .pages import frame, is_staff, tab_url
from .people import grades, retired, retired_name, staff, teams
from .states import history

__all__ = [
    "Placement",
    "available",
    "course_exists",
    "course_ids",
    "course_title",
    "frame",
    "grades",
    "history",
    "is_staff",
    "outline",
    "retired",
    "retired_name",
    "staff",
    "tab_url",
    "teams",
]
