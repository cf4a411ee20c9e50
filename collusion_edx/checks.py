"""System checks that explain a wrong set-up: `manage.py lms check`."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning, register

from . import edxapp
from .beat import SCAN_TASK
from .conf import PREFIX, Setting, conf
from .settings.common import BACKEND, MAKO_FOLDER, MIDDLEWARE, TAB_PATHS, is_recording


@register()
def check_wiring(**kwargs: Any) -> list[CheckMessage]:
    """Warnings only: an error would stop every command of the LMS."""
    if not (edxapp.available() and conf.ENABLED):
        return []
    return [Warning(problem, hint, id=f"collusion_edx.{code}") for code, problem, hint in _wiring_faults()]


@register()
def check_settings(**kwargs: Any) -> list[CheckMessage]:
    found: list[CheckMessage] = []
    for name, (expected, holds) in Setting.RULES.items():
        if not holds(value := getattr(conf, name)):
            found.append(Error(f"{PREFIX}{name} must be {expected}, not {value!r}.", id="collusion_edx.E001"))
    for name in dir(settings):
        if name.startswith(PREFIX) and (short := name.removeprefix(PREFIX)) not in Setting.RULES:
            hint = "".join(f"Did you mean {PREFIX}{near}?" for near in get_close_matches(short, Setting.RULES, n=1))
            found.append(Warning(f"{name} is not a setting of the plugin.", hint or None, id="collusion_edx.W001"))
    return found


def _wiring_faults() -> Iterator[tuple[str, str, str]]:
    def setting(name: str) -> Any:
        return getattr(settings, name, None) or {}

    if not is_recording(settings):
        yield (
            "W002",
            "Submissions are not being recorded.",
            f"EVENT_TRACKING_ENABLED must be True, and EVENT_TRACKING_BACKENDS must hold {{'ENGINE': '{BACKEND}'}}. "
            "Another plugin or a later settings file may have replaced the dict.",
        )
    if not any(entry.get("task") == SCAN_TASK for entry in setting("CELERYBEAT_SCHEDULE").values()):
        yield (
            "W003",
            f"CELERYBEAT_SCHEDULE lacks {SCAN_TASK}, so beat will rescan no course.",
            "Add to that dict and do not replace it, or run `collusion_scan --changed` from cron.",
        )
    if conf.queue and setting("CELERY_QUEUES") and conf.queue not in setting("CELERY_QUEUES"):
        yield (
            "W004",
            f"Scans go to the queue {conf.queue!r}, which is not in CELERY_QUEUES.",
            f"They wait forever unless a worker consumes it. Add it there, or unset {PREFIX}QUEUE.",
        )
    if MAKO_FOLDER not in setting("MAKO_TEMPLATE_DIRS_BASE"):
        yield (
            "W005",
            "The instructor dashboard will not link to the exam integrity tab.",
            f"MAKO_TEMPLATE_DIRS_BASE must hold {MAKO_FOLDER}.",
        )
    if conf.RUN_JOBS_IN_THREAD:
        yield "W006", "Scans run inside web processes.", f"{PREFIX}RUN_JOBS_IN_THREAD is for the demo. Unset it."
    if TAB_PATHS not in setting("TRACKING_IGNORE_URL_PATTERNS"):
        yield (
            "W007",
            "The names and notes that staff enter on the exam integrity tab go into the tracking log.",
            f"TRACKING_IGNORE_URL_PATTERNS must hold {TAB_PATHS!r}.",
        )
    if MIDDLEWARE not in setting("MIDDLEWARE"):
        yield (
            "W008",
            "Whoever must sign in to open a letter or the tab has to follow its link a second time.",
            f"MIDDLEWARE must hold {MIDDLEWARE!r}.",
        )
