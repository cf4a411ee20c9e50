"""The event-tracking backend. It runs inside the learner's request, for every event of the LMS."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from django.contrib.auth import get_user_model
from django.db import connection, transaction

from collusion_edx.conf import conf
from collusion_edx.reading.events import parse_event
from collusion_edx.reading.records import Record, Submission

log = logging.getLogger(__name__)

MOST_REMEMBERED = 100_000


class Backend:
    def __init__(self) -> None:
        self._genuine: set[tuple[int, str]] = set()

    def send(self, event: Mapping[str, Any]) -> None:
        try:
            if record := parse_event(event):
                self._record(record)
        except Exception:
            # Without the event, which holds the learner's address.
            log.exception("Could not record a tracking event")

    def _record(self, record: Record) -> None:
        from collusion_edx import api  # The LMS builds its backends before all apps are ready.

        if record.course is None or not conf.allows(record.course):
            return
        if not (isinstance(record, Submission) and self._is_masquerade(record)):
            api.record(record)

    def _is_masquerade(self, submission: Submission) -> bool:
        """Staff who view the course as a named learner submit with that learner's id and their own username."""
        user_id, username = submission.user_id, submission.username
        if user_id is None or not username or (user_id, username) in self._genuine:
            return False
        # A failed query would spoil the transaction around us, unless it has a savepoint.
        with transaction.atomic() if connection.in_atomic_block else nullcontext():
            names = list(get_user_model().objects.filter(pk=user_id).values_list("username", flat=True))
        if names and names != [username]:
            return True
        if len(self._genuine) >= MOST_REMEMBERED:
            self._genuine.clear()
        self._genuine.add((user_id, username))
        return False
