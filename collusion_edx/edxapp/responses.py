"""The open responses that edx-submissions keeps, for times when no event was recorded."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping

import msgspec
from django.apps import apps

from collusion_edx.analysis.inputs import UnreadWork
from collusion_edx.batching import batches
from collusion_edx.reading.written import OPEN_RESPONSE, Response, response_facts
from collusion_edx.records.facts import Fact, Record, Source, Unread
from collusion_edx.records.keys import block_id

from .courses import Placement

log = logging.getLogger(__name__)


def open_responses(course_id: str, problems: Mapping[str, Placement]) -> Iterator[Record]:
    """Without those that staff deleted, which the library leaves out."""
    if not apps.is_installed("submissions"):
        return
    from common.djangoapps.student.models import AnonymousUserId
    from submissions.api import get_all_course_submission_information

    for batch in batches(get_all_course_submission_information(course_id, OPEN_RESPONSE, read_replica=False)):
        known = AnonymousUserId.objects.filter(anonymous_user_id__in={item["student_id"] for item, _, _ in batch})
        users = {one: user for one, *user in known.values_list("anonymous_user_id", "user_id", "user__username")}
        for item, submission, _score in batch:
            problem = block_id(item["item_id"])
            try:
                response = msgspec.convert(submission["answer"], Response)
            except msgspec.ValidationError:
                log.warning("Skipping an unreadable submission of %s", problem)
                continue
            facts: tuple[Fact, ...] = (Unread(problem, UnreadWork.TEAM),)
            if not submission["team_submission_uuid"]:
                title = problems[problem].title if problem in problems else ""
                facts = response_facts(problem, response, Source.LMS_HISTORY, title)
            if user := users.get(item["student_id"]):
                yield Record(course_id, str(user[0]), user[1], submission["submitted_at"].timestamp(), facts)
