"""The course tab, and the links to it from the instructor dashboards, which data researchers reach too.

Studio imports this as well, where the app is not installed, so nothing here touches its models.
"""

from __future__ import annotations

import logging
from typing import Any

from crum import get_current_user
from django.apps import apps
from django.conf import settings
from django.utils.translation import gettext, gettext_noop
from openedx_filters import PipelineStep
from xmodule.tabs import CourseTab

from collusion_edx.conf import conf
from collusion_edx.settings.common import MAKO_FOLDER

from .access import TAB_VIEW, may_review, tab_url

log = logging.getLogger(__name__)


class IntegrityTab(CourseTab):
    type = "exam_integrity"  # Also the entry point's name, by which the platform looks tabs up.
    title = gettext_noop("Exam integrity")
    view_name = TAB_VIEW
    priority = 310  # After "Instructor".
    body_class = ""  # The frame would print None.
    is_dynamic = True
    is_default = False

    @classmethod
    def is_enabled(cls, course: Any, user: Any = None) -> bool:
        return link_for(user, str(course.id)) is not None


def link_for(user: Any, course_id: str) -> str | None:
    """The tab's address, if this user is to see a link to it. Never raises: that would break the course for all."""
    try:
        if apps.is_installed("collusion_edx") and conf.allows(course_id) and may_review(user, course_id):
            return tab_url(course_id)
    except Exception:
        log.exception("Hiding the exam integrity tab of %s", course_id)
    return None


class AddSection(PipelineStep):
    """The dashboard of Teak and Ulmo, which the LMS renders."""

    def run_filter(self, context: dict[str, Any], template_name: str, **_others: Any) -> dict[str, Any]:
        url = link_for(get_current_user(), str(context["course"].id))
        # A section whose template Mako cannot find takes the whole dashboard down.
        if url and MAKO_FOLDER in settings.MAKO_TEMPLATE_DIRS_BASE:
            section = {
                "section_key": IntegrityTab.type,
                "section_display_name": gettext(IntegrityTab.title),
                "template_path_prefix": "/collusion_edx/lms/",
                "url": url,
                "link_text": gettext("Open the exam integrity tab"),
            }
            context["sections"].append(section)
        return {"context": context, "template_name": template_name}


class AddTab(PipelineStep):
    """The dashboard of Verawood, a micro-frontend."""

    def run_filter(self, tabs: list[dict[str, Any]], user: Any, course_key: Any, **_others: Any) -> dict[str, Any]:
        if url := link_for(user, str(course_key)):
            tab = {"tab_id": IntegrityTab.type, "title": gettext(IntegrityTab.title), "url": url, "sort_order": 200}
            tabs = [*tabs, tab]
        return {"tabs": tabs}
