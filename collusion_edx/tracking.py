"""What the platform tells us as it happens: each tracking event, and the retirement of a user."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from django.contrib.auth import get_user_model
from django.db import connection, transaction

from collusion_edx.analysis.inputs import Action
from collusion_edx.conf import conf
from collusion_edx.reading.logs.events import parse_event
from collusion_edx.records.facts import Acted, Record
from collusion_edx.records.keys import user_id

log = logging.getLogger(__name__)


class Backend:
    """It runs inside the learner's request, for every event of the LMS."""

    def send(self, event: Mapping[str, Any]) -> None:
        try:
            if (record := parse_event(event)) and conf.allows(record.course) and not _is_masquerade(record):
                from collusion_edx import api  # The LMS builds its backends before all apps are ready.

                api.record(record)
        except Exception:
            # Without the event, which holds the learner's address.
            log.exception("Could not record a tracking event")


def _is_masquerade(record: Record) -> bool:
    """Staff who view the course as a named learner act with that learner's id and their own username."""
    fact, learner = record.facts[0], user_id(record.learner)
    # A request or a browser's event has its real sender, and activity that is not stored needs no look-up.
    if not (learner and record.username) or (
        type(fact) is Acted and (fact.action != Action.FORUM or not conf.RECORD_ACTIVITY)
    ):
        return False
    # The savepoint keeps a failure from spoiling the caller's transaction.
    with transaction.atomic() if connection.in_atomic_block else nullcontext(), connection.cursor() as cursor:
        # Plain SQL: the ORM's work on this query would double the cost of recording.
        cursor.execute(f"SELECT username FROM {get_user_model()._meta.db_table} WHERE id = %s", [learner])
        return any(username != record.username for (username,) in cursor.fetchall())


def retire_user(sender: object, user: Any, **kwargs: Any) -> None:
    """An error is left to fail the retirement step, which the platform then reports and can run again."""
    from collusion_edx import api, edxapp

    api.retire(user.id, user.username, edxapp.retired_name(user.id) or user.username)
