"""Links to the tab from the instructor dashboards. Data researchers reach those too, so each step checks the role."""

from __future__ import annotations

from typing import Any

from crum import get_current_user
from django.conf import settings
from django.utils.translation import gettext
from openedx_filters import PipelineStep

from collusion_edx.settings.common import MAKO_FOLDER

from .tab import IntegrityTab, link_for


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
