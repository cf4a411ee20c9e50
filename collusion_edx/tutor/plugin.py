"""Installs the package into the Open edX image, and adds a beat service."""

import shlex
from importlib.resources import files

from tutor.hooks.catalog import Filters

BEAT = ["celery", "--app=lms.celery", "beat", "--scheduler=collusion_edx.beat:OwnScheduler", "--loglevel=info"]

Filters.CONFIG_DEFAULTS.add_items([("COLLUSION_SOURCE", ""), ("COLLUSION_RUN_BEAT", True)])
Filters.ENV_TEMPLATE_VARIABLES.add_item(("COLLUSION_BEAT_COMMAND", BEAT))
Filters.ENV_TEMPLATE_FILTERS.add_item(("collusion_quote", shlex.quote))

for patch in files(__package__).joinpath("patches").iterdir():
    Filters.ENV_PATCHES.add_item((patch.name.removesuffix(".j2"), patch.read_text(encoding="utf-8")))
