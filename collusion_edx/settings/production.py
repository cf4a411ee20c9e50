"""Runs after the operator's YAML file, whose keys replace settings whole."""

from datetime import timedelta
from typing import Any

from celery.schedules import crontab, schedule

from collusion_edx.conf import conf

from .common import add_backend

SCAN_TASK = "collusion_edx.tasks.scan_changed"
SWEEP_TASK = "collusion_edx.tasks.sweep"

FILTER_STEPS = {
    "org.openedx.learning.instructor.dashboard.render.started.v1": "collusion_edx.edxapp.filters.AddSection",
    "org.openedx.learning.instructor.dashboard.tabs.requested.v1": "collusion_edx.edxapp.filters.AddTab",
}


class ScanInterval(schedule):
    """Looks the interval up when beat asks, since a Tutor patch can still set it after this hook."""

    def __init__(self, *_pickled: Any) -> None:
        super().__init__(0)

    @property
    def run_every(self) -> timedelta:
        return timedelta(minutes=conf.SCAN_MINUTES)

    @run_every.setter
    def run_every(self, _ignored: timedelta) -> None:
        pass


def plugin_settings(settings: Any) -> None:
    add_backend(settings)

    filters = vars(settings).setdefault("OPEN_EDX_FILTERS_CONFIG", {})
    for name, step in FILTER_STEPS.items():
        filters[name] = _with_step(filters.get(name, []), step)

    # The platform reads Celery's old setting names: it would ignore CELERY_BEAT_SCHEDULE.
    entries = vars(settings).setdefault("CELERYBEAT_SCHEDULE", {})
    entries.setdefault("collusion-edx-scan", {"task": SCAN_TASK, "schedule": ScanInterval()})
    entries.setdefault("collusion-edx-sweep", {"task": SWEEP_TASK, "schedule": crontab(hour=3, minute=17)})


def _with_step(config: dict[str, Any] | list[str] | str, step: str) -> dict[str, Any]:
    """openedx-filters takes a filter's pipeline as a dict, a list of steps or one step."""
    if not isinstance(config, dict):
        config = {"fail_silently": True, "pipeline": [config] if isinstance(config, str) else config}
    return {**config, "pipeline": list(dict.fromkeys([*config.get("pipeline", []), step]))}
