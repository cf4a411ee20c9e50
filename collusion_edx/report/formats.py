"""Numbers and times as the reader's language writes them, in the reader's time zone. A missing value is a dash."""

from __future__ import annotations

from datetime import UTC, datetime, tzinfo

from django.utils import dateformat, formats, timezone
from django.utils.translation import gettext as _

MISSING = "\N{EN DASH}"
MINUTE, HOUR, DAY = 60, 3600, 86400


def number(value: float | None, digits: int = 0) -> str:
    if value is None:
        return MISSING
    # Adding zero turns the -0.0 that rounding can leave into 0.0.
    return formats.number_format(f"{round(value, digits) + 0:.{digits}f}", force_grouping=True)


def out_of(count: int, total: int) -> str:
    return _("%(count)s of %(total)s") % {"count": number(count), "total": number(total)}


def percent(share: float | None) -> str:
    """Whole percents, with a decimal where rounding would wrongly claim none or all."""
    if share is None:
        return MISSING
    if 0 < share < 0.001:
        return f"<{number(0.1, 1)}%"
    if 0.995 <= share < 1:
        return f"{number(min(share * 100, 99.9), 1)}%"
    return f"{number(share * 100, 1 if 0 < share < 0.01 else 0)}%"


def rate(share: float) -> str:
    """A setting, to every digit that it was given with."""
    return f"{formats.number_format(f'{share * 100:g}')}%"


def minutes(limit: float) -> str:
    """A setting, to every digit that it was given with."""
    return _("%(count)s min") % {"count": formats.number_format(f"{limit:g}")}


def duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    for unit, below, text in (
        (1, MINUTE, _("%(count)s s")),
        (MINUTE, HOUR, _("%(count)s min")),
        (HOUR, 2 * DAY, _("%(count)s h")),
    ):
        if round(seconds / unit) * unit < below:
            return text % {"count": number(seconds / unit)}
    return _("%(count)s days") % {"count": number(seconds / DAY)}


def day(time: float | datetime | None, zone: tzinfo | None = None) -> str:
    return MISSING if time is None else dateformat.format(local(time, zone), "j M Y")


def moment(time: float | datetime | None) -> str:
    return _with_zone(time, "j M Y, H:i")


def instant(time: float | datetime | None) -> str:
    return _with_zone(time, "j M Y, H:i:s")


def local(time: float | datetime, zone: tzinfo | None = None) -> datetime:
    """By default in the zone that Django has active, which on the tab is the user's."""
    return timezone.localtime(time if isinstance(time, datetime) else datetime.fromtimestamp(time, UTC), zone)


def zone_name(time: float | datetime) -> str:
    """Many zones have no abbreviation, only an offset such as "-05"."""
    name = local(time).tzname() or ""
    return name if name.isalpha() else f"UTC{name}"


def _with_zone(time: float | datetime | None, pattern: str) -> str:
    """A printed page or a file is read in other zones too."""
    return MISSING if time is None else f"{dateformat.format(local(time), pattern)} {zone_name(time)}"
