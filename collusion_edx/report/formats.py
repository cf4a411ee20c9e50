"""Numbers, times and people as the reader's language writes them, in their time zone. A missing value is a dash."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from string import ascii_uppercase

from django.utils import dateformat, formats, timezone, translation
from django.utils.functional import Promise
from django.utils.text import Truncator, get_text_list

from collusion_edx.analysis.inputs import TIMES_THE_KEY, Learner

MISSING = "\N{EN DASH}"
MINUTE, HOUR, DAY = 60, 3600, 86400


def _(text: str, /, **values: str | float | None) -> str:
    """Django's `gettext`, which also fills in any `values`. It has this name so that `makemessages` finds its texts."""
    return filled(translation.gettext(text), **values) if values else translation.gettext(text)


def ngettext(one: str, many: str, count: int, /, **values: str | float | None) -> str:
    """Django's `ngettext`, which also fills in `count` and any `values`."""
    return filled(translation.ngettext(one, many, count), count=count, **values)


def filled(text: str, /, **values: str | float | None) -> str:
    """With each `%(name)s` replaced. Numbers are written as whole ones, in the reader's way."""
    return text % {name: value if isinstance(value, str | Promise) else number(value) for name, value in values.items()}


def number(value: float | None, digits: int = 0) -> str:
    if value is None:
        return MISSING
    # Adding zero turns the -0.0 that rounding can leave into 0.0.
    return formats.number_format(f"{round(value, digits) + 0:.{digits}f}", force_grouping=True)


def common_answer(text: str) -> str:
    """An answer that several gave. In a randomised problem, that is a factor."""
    if not text.endswith(TIMES_THE_KEY):
        return text
    return _("%(factor)s times the right answer", factor=text.removesuffix(TIMES_THE_KEY))


def out_of(count: int, total: int) -> str:
    return _("%(count)s of %(total)s", count=count, total=total)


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
    return _("%(count)s min", count=formats.number_format(f"{limit:g}"))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    for unit, below, text in (
        (1, MINUTE, _("%(count)s s")),
        (MINUTE, HOUR, _("%(count)s min")),
        (HOUR, 2 * DAY, _("%(count)s h")),
    ):
        if round(seconds / unit) * unit < below:
            return filled(text, count=seconds / unit)
    return _("%(count)s days", count=seconds / DAY)


def day(time: float | datetime | None, zone: tzinfo | None = None) -> str:
    return MISSING if time is None else dateformat.format(local(time, zone), "j M Y")


def moment(time: float | datetime | None) -> str:
    return _with_zone(time, "j M Y, H:i")


def instant(time: float | datetime | None) -> str:
    return _with_zone(time, "j M Y, H:i:s")


def apart(seconds: float | None, clock: int = 0) -> str:
    """The time between two moments that were rounded to `clock` seconds. Dates alone say nothing of it."""
    if seconds is None or clock >= DAY:
        return MISSING
    return _("under %(time)s", time=duration(clock)) if clock >= MINUTE and seconds < clock else duration(seconds)


def cut_apart(titles: Sequence[str], length: int) -> list[str]:
    """Each cut to this length. Those that would become equal keep the words in which they differ, or stay whole."""
    cut = {title: Truncator(title).chars(length) if len(title) > length else title for title in titles}
    alike = defaultdict(list)
    for title, short in cut.items():
        alike[short].append(title)
    for same in (same for same in alike.values() if len(same) > 1):
        differ = next(
            (at for at, letters in enumerate(zip(*same, strict=False)) if len(set(letters)) > 1), min(map(len, same))
        )
        start = max(same[0].rfind(" ", 0, differ) + 1, length // 3)
        ends = [Truncator(title[start:]).chars(length - length // 3 - 1) for title in same]
        for title, end in zip(same, ends, strict=True):
            cut[title] = f"{title[: length // 3]}\N{HORIZONTAL ELLIPSIS}{end}" if len(set(ends)) == len(ends) else title
    return [cut[title] for title in titles]


def listed(titles: Sequence[str]) -> str:
    """For the middle of a sentence, where a title of several words needs quotation marks."""
    if any(len(title.split()) > 2 for title in titles):
        titles = [_("“%(title)s”", title=title) for title in titles]
    return str(get_text_list(list(titles), _("and")))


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


NAMES_IN_A_CELL = 6


@dataclass(frozen=True)
class Person:
    letter: str
    name: str
    full_name: str = ""
    hidden: bool = False  # The reader asked for a page without names.


def letter(position: int) -> str:
    """A to Z, then AA, as a spreadsheet's columns."""
    rounds, rest = divmod(position, len(ascii_uppercase))
    return (letter(rounds - 1) if rounds else "") + ascii_uppercase[rest]


def _alias(position: int) -> str:
    return _("Learner %(letter)s", letter=letter(position))


def people_of(
    learners: Sequence[Learner], *, hide_names: bool = False, full_names: Mapping[str, str] | None = None
) -> list[Person]:
    """`full_names` go by key. A key that starts with "#" is that of another member, in a learner's copy."""
    known = {} if hide_names else full_names or {}

    def name(position: int, learner: Learner) -> str:
        if not learner.key:
            return _("Retired account")
        return (
            _alias(position)
            if hide_names or learner == Learner(f"#{position}", "")
            else learner.username or learner.key
        )

    return [
        Person(letter(position), name(position, learner), known.get(learner.key, ""), hide_names)
        for position, learner in enumerate(learners)
    ]


def some_names(learners: Sequence[Learner], hide_names: bool) -> str:
    """As many names as fit in a table's cell."""
    names = [member.name for member in people_of(learners[:NAMES_IN_A_CELL], hide_names=hide_names)]
    if len(learners) > NAMES_IN_A_CELL:
        names.append(_("and %(count)s more", count=len(learners) - NAMES_IN_A_CELL))
    return ", ".join(names)


def names(members: Iterable[Learner]) -> list[str]:
    """For data, where a page would have `people_of`."""
    return [member.username or member.key for member in members]
