"""Runs after the platform's defaults and before the operator's YAML file."""

from pathlib import Path
from typing import Any

BACKEND = "collusion_edx.tracking.Backend"
MAKO_FOLDER = str(Path(__file__).parent.parent / "templates")
TAB_PATHS = r"^/(api/)?exam-integrity/"
MIDDLEWARE = "collusion_edx.views.privacy.return_after_sign_in"


def add_entries(settings: Any, name: str, entries: dict[str, Any]) -> None:
    """Adds to a setting that is a dict, or missing. What is there already wins."""
    present = getattr(settings, name, None) or {}
    for key, entry in entries.items():
        present.setdefault(key, entry)
    setattr(settings, name, present)


def _add_item(settings: Any, name: str, item: str) -> None:
    present: Any = getattr(settings, name, None) or []
    if item not in present:
        present += (item,)  # A list grows in place, since other settings may hold that very list.
    setattr(settings, name, present)


def plugin_settings(settings: Any) -> None:
    add_entries(settings, "EVENT_TRACKING_BACKENDS", {"collusion_edx": {"ENGINE": BACKEND}})
    _add_item(settings, "MAKO_TEMPLATE_DIRS_BASE", MAKO_FOLDER)
    _add_item(settings, "MIDDLEWARE", MIDDLEWARE)
    # The LMS would copy the tab's forms, with their names and notes, into the tracking log that researchers get.
    _add_item(settings, "TRACKING_IGNORE_URL_PATTERNS", TAB_PATHS)


def is_recording(settings: Any) -> bool:
    """Whether events reach our backend, once all settings have loaded."""
    enabled = getattr(settings, "EVENT_TRACKING_ENABLED", False)
    return bool(enabled) and _has_backend(getattr(settings, "EVENT_TRACKING_BACKENDS", None))


def _has_backend(node: Any) -> bool:
    """Routing backends nest."""
    return isinstance(node, dict) and (node.get("ENGINE") == BACKEND or any(map(_has_backend, node.values())))
