"""What the platform tells us as it happens: each tracking event, and the retirement of a user."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.contrib.auth import get_user_model
from django.db import connection, transaction
from msgspec.structs import replace

from collusion_edx.analysis.inputs import Action
from collusion_edx.conf import conf
from collusion_edx.reading.logs.events import parse_event
from collusion_edx.records.facts import Acted, Answered, Record, Source
from collusion_edx.records.keys import user_id

log = logging.getLogger(__name__)


class Backend:
    """It runs inside the learner's request, for every event of the LMS."""

    def send(self, event: Mapping[str, Any]) -> None:
        with _logging_errors():
            if (record := parse_event(event)) and conf.allows(record.course):
                # Never inside the request's transaction: after a deadlock MySQL undoes all of that, savepoint or not.
                if connection.in_atomic_block:
                    transaction.on_commit(partial(_store, record))
                else:  # Where autocommit is off, `on_commit` would raise and the record be lost.
                    _store(record)


def retire_user(sender: object, user: Any, **kwargs: Any) -> None:
    """An error is left to fail the retirement step, which the platform then reports and can run again."""
    from collusion_edx import api, edxapp

    api.retire(user.id, user.username, edxapp.retired_name(user.id) or user.username)


@contextmanager
def _logging_errors() -> Iterator[None]:
    try:
        yield
    except Exception:
        # Without the event, which holds the learner's address.
        log.exception("Could not record an event. A backfill from the LMS's history restores submissions.")


@_logging_errors()
def _store(record: Record) -> None:
    from collusion_edx import api  # The LMS builds its backends before all apps are ready.

    if _has_another_name(record):
        # Staff who view the course as a named learner act with that learner's id and their own username.
        if get_user_model().objects.filter(username=record.username).exclude(pk=record.learner).exists():
            return
        # The name is nobody's, so the session began before a renaming. Whose it was, the scan judges as for a log.
        facts = (replace(fact, source=Source.LOG) if type(fact) is Answered else fact for fact in record.facts)
        record = replace(record, facts=tuple(facts))
    api.record(record)


def _has_another_name(record: Record) -> bool:
    """Whether the account with the event's user id does not have the event's username."""
    fact, learner = record.facts[0], user_id(record.learner)
    # A request or a browser's event has its real sender, and activity that is not stored needs no look-up.
    if not (learner and record.username) or (
        type(fact) is Acted and (fact.action != Action.FORUM or not conf.RECORD_ACTIVITY)
    ):
        return False
    with connection.cursor() as cursor:
        # Plain SQL: the ORM's work on this query would double the cost of recording.
        cursor.execute(f"SELECT username FROM {get_user_model()._meta.db_table} WHERE id = %s", [learner])
        return any(username != record.username for (username,) in cursor.fetchall())
