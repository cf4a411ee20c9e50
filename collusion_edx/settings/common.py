"""Runs after the platform's defaults and before the operator's YAML file."""

from pathlib import Path
from typing import Any

BACKEND = "collusion_edx.tracking.Backend"
MAKO_FOLDER = str(Path(__file__).parent.parent / "templates")


def add_entries(settings: Any, name: str, entries: dict[str, Any]) -> None:
    """Adds to a setting that is a dict, or missing. What is there already wins."""
    present = getattr(settings, name, None) or {}
    for key, entry in entries.items():
        present.setdefault(key, entry)
    setattr(settings, name, present)


def plugin_settings(settings: Any) -> None:
    add_entries(settings, "EVENT_TRACKING_BACKENDS", {"collusion_edx": {"ENGINE": BACKEND}})
    folders = getattr(settings, "MAKO_TEMPLATE_DIRS_BASE", [])
    if MAKO_FOLDER not in folders:
        folders.append(MAKO_FOLDER)  # In place, since the platform's template engine may hold this very list.
    settings.MAKO_TEMPLATE_DIRS_BASE = folders
