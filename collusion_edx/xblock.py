"""The notice that an author puts into an exam. Studio loads it too, where the app and its models are not installed."""

from __future__ import annotations

import logging
from typing import Any

from django.apps import apps
from django.db import transaction
from django.utils.translation import gettext
from web_fragments.fragment import Fragment
from webob import Response
from xblock.completable import XBlockCompletionMode
from xblock.core import XBlock
from xblock.fields import Scope, String
from xblock.utils.studio_editable import StudioEditableXBlockMixin

from .conf import conf
from .errors import gettext_noop  # Django's reads the settings, which the platform may not have yet.
from .report.pages import render

log = logging.getLogger(__name__)


def _in_lms() -> bool:
    return apps.is_installed("collusion_edx")


@XBlock.wants("user")
class IntegrityBlock(StudioEditableXBlockMixin, XBlock):
    """Tells learners that answers are compared. Staff also get counts for this exam, and never a name."""

    display_name = String(
        display_name=gettext_noop("Display name"),
        default=gettext_noop("Exam integrity"),
        scope=Scope.settings,
    )
    notice = String(
        display_name=gettext_noop("Notice"),
        help=gettext_noop("What learners read, as plain text."),
        default=gettext_noop(
            "To keep this exam fair, your answers and the times at which you submit them are compared with those of "
            "other learners. Course staff review unusually close matches. Nothing is decided automatically."
        ),
        multiline_editor=True,
        scope=Scope.content,
    )
    editable_fields = ("display_name", "notice")
    completion_mode = XBlockCompletionMode.EXCLUDED  # Or no learner could complete the unit.

    def student_view(self, context: Any = None) -> Fragment:
        shown = {"title": self._text("display_name"), "notice": self._text("notice")}
        try:
            staff = self._staff_summary() if self._for_staff() else None
        except Exception:  # Or the exam's whole unit would answer 500.
            log.exception("Leaving the staff's summary out of %s.", self.scope_ids.usage_id)
            staff = None
        return Fragment(render("collusion_edx/lms/notice.html", {**shown, "staff": staff}))

    @XBlock.handler
    def submit_studio_edits(self, request: Any, suffix: str = "") -> Any:
        """Learners can call any handler of a block, and this one is for Studio alone."""
        return Response(status=403) if _in_lms() else super().submit_studio_edits(request, suffix)

    def _text(self, field: str) -> str:
        """Our default is translated; what the author wrote is not."""
        text: str = getattr(self, field) or ""
        return gettext(text) if text == self.fields[field].default else text

    @property
    def _course_id(self) -> str:
        return str(self.scope_ids.usage_id.context_key)

    def _of_user(self, name: str) -> Any:
        users = self.runtime.service(self, "user")
        return users and users.get_current_user().opt_attrs.get(f"edx-platform.{name}")

    def _for_staff(self) -> bool:
        return bool(self._of_user("user_is_staff")) and _in_lms() and conf.allows(self._course_id)

    def _exam_key(self) -> str | None:
        block = self.get_parent()
        while block is not None and block.scope_ids.block_type != "sequential":
            block = block.get_parent()
        return None if block is None else str(block.scope_ids.usage_id)

    def _staff_summary(self) -> dict[str, Any]:
        from . import api, edxapp

        reader = api.Actor(str(self._of_user("user_id")), self._of_user("username") or "")
        with transaction.atomic():  # So that a failed query does not spoil the request's transaction.
            course, key = api.get_course(self._course_id, by=reader), self._exam_key()
        exams = course.result.exams if course.result else ()
        cases = [case for case in course.cases if key in case.exam_keys]
        return {
            "url": edxapp.tab_url(self._course_id),
            "scanned_at": course.scanned_at,
            "exam": next((summary for summary in exams if summary.exam.key == key), None),
            "can_tell": course.result and course.result.verdict.can_tell,
            "cases": len(cases),
            "open": sum(case.awaiting for case in cases),
        }
