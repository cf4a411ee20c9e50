"""Holds a child process before a chosen SQL statement, so that a test can bring a fault about at exactly that point."""

import threading
import time
from itertools import count
from pathlib import Path

from django.db.backends.signals import connection_created


def pause_at(number, matching, marker):
    """Before the `number`th statement whose text or values hold `matching`, creates `marker` and waits for it to go."""
    seen, marker = count(1), Path(marker)

    def wrapper(execute, sql, params, many, context):
        if matching in (sql if many else f"{sql} {params}") and next(seen) == number:
            marker.touch()
            while marker.exists():
                time.sleep(0.02)
        return execute(sql, params, many, context)

    def watch(connection, **kwargs):
        if threading.current_thread() is threading.main_thread() and wrapper not in connection.execute_wrappers:
            connection.execute_wrappers.append(wrapper)

    connection_created.connect(watch, weak=False)
