"""What Celery's beat is to send, and a scheduler that sends nothing else."""

from datetime import timedelta
from typing import Any

from celery.beat import Scheduler
from celery.schedules import crontab, schedule

from .conf import conf

SCAN_TASK = "collusion_edx.tasks.scan_changed"


class ScanInterval(schedule):
    """Looks the interval up when beat asks, since a Tutor patch can set it after the plugin's settings hooks."""

    def __init__(self, *_pickled: Any) -> None:
        super().__init__(timedelta())

    @property
    def run_every(self) -> timedelta:
        return timedelta(minutes=conf.SCAN_MINUTES)

    @run_every.setter
    def run_every(self, _ignored: timedelta) -> None:
        pass


def entries() -> dict[str, dict[str, Any]]:
    return {
        "collusion-edx-scan": {"task": SCAN_TASK, "schedule": ScanInterval()},
        "collusion-edx-sweep": {"task": "collusion_edx.tasks.sweep", "schedule": crontab(hour=3, minute=17)},
    }


class OwnScheduler(Scheduler):
    """Leaves other apps' entries alone: they have either never run on this site, or have a beat of their own."""

    def setup_schedule(self) -> None:
        everyone = self.app.conf.beat_schedule
        self.merge_inplace({name: e for name, e in everyone.items() if e["task"].startswith("collusion_edx.")})
