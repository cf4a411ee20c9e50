"""Runs after the operator's YAML file, whose keys replace settings whole."""

from typing import Any

from collusion_edx import beat

from . import common

FILTER_STEPS = {
    "org.openedx.learning.instructor.dashboard.render.started.v1": "collusion_edx.edxapp.tab.AddSection",
    "org.openedx.learning.instructor.dashboard.tabs.requested.v1": "collusion_edx.edxapp.tab.AddTab",
}


def plugin_settings(settings: Any) -> None:
    common.plugin_settings(settings)  # Again, in case the file or another plugin has replaced those settings.
    # The platform reads Celery's old setting names: it would ignore CELERY_BEAT_SCHEDULE.
    common.add_entries(settings, "CELERYBEAT_SCHEDULE", beat.entries())

    filters = getattr(settings, "OPEN_EDX_FILTERS_CONFIG", None) or {}
    for name, step in FILTER_STEPS.items():
        filters[name] = _with_step(filters.get(name) or [], step)
    settings.OPEN_EDX_FILTERS_CONFIG = filters


def _with_step(config: dict[str, Any] | list[str] | str, step: str) -> dict[str, Any]:
    """openedx-filters takes a filter's pipeline as a dict, a list of steps or one step."""
    if not isinstance(config, dict):
        config = {"fail_silently": True, "pipeline": [config] if isinstance(config, str) else config}
    return {**config, "pipeline": list(dict.fromkeys([*config.get("pipeline", []), step]))}
