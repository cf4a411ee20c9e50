"""Runs after the platform's defaults and before the operator's YAML file."""

from pathlib import Path
from typing import Any

BACKEND = "collusion_edx.tracking.Backend"
MAKO_FOLDER = str(Path(__file__).parent.parent / "templates")


def add_backend(settings: Any) -> None:
    vars(settings).setdefault("EVENT_TRACKING_BACKENDS", {}).setdefault("collusion_edx", {"ENGINE": BACKEND})


def plugin_settings(settings: Any) -> None:
    add_backend(settings)
    folders = vars(settings).setdefault("MAKO_TEMPLATE_DIRS_BASE", [])
    if MAKO_FOLDER not in folders:
        folders.append(MAKO_FOLDER)
