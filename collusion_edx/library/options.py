"""From options as people give them to a scan's settings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from numbers import Real
from typing import TYPE_CHECKING, Any

import msgspec

from collusion_edx.analysis.settings import Settings, names_in, teams_in
from collusion_edx.errors import InputError

if TYPE_CHECKING:
    from collusion_edx.analysis.inputs import Attempts

# The flags whose names differ from the settings' own.
FLAGS = {"exam": "exams", "exclude_exam": "excluded_exams", "exclude": "excluded", "team": "teams"}
EXAMS_LISTED = 30


def share_in(given: str | float) -> float:
    with suppress(ValueError):
        text = str(given)
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 <= share <= 1:
            return share
    raise InputError(f"{given!r} is not a share from 0 to 1, such as 0.05 or 5%")


def seconds_in(given: str | date | float, time_of_day: time) -> float:
    """Since 1970. A date stands for its `time_of_day`, and the zone is UTC unless it is given."""
    if isinstance(given, Real):
        return float(given)
    try:
        moment = datetime.combine(date.fromisoformat(str(given)), time_of_day)
    except ValueError:
        try:
            moment = datetime.fromisoformat(str(given))
        except ValueError:
            raise InputError(f"{given!r} is not a date like 2026-03-02 or 2026-03-02T14:00+01:00") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def settings_from(options: Mapping[str, Any], courses: Sequence[Attempts] = ()) -> Settings:
    """Each option goes by its flag's name or its setting's. Text that is a username in `courses` is never split."""
    given = _by_setting(options)
    usernames = _names(courses) if given.keys() & {"excluded", "teams"} else set()
    for name in given.keys() & {"exams", "excluded_exams"}:
        given[name] = [str(exam) for exam in _several(given[name])]
    if "excluded" in given:
        given["excluded"] = names_in("\n".join(map(str, _several(given["excluded"]))), usernames.intersection)
    if "teams" in given:
        given["teams"] = [
            team
            for one in _several(given["teams"])
            for team in (teams_in(one, usernames.intersection) if isinstance(one, str) else [list(map(str, one))])
        ]
        if alone := [team for team in given["teams"] if len(team) < 2]:
            raise InputError(f"A team needs two usernames or more, joined by commas or in a list: {list(alone[0])}.")
    if "false_alarm_rate" in given:
        given["false_alarm_rate"] = share_in(given["false_alarm_rate"])
    for name, time_of_day in (("since", time.min), ("until", time.max)):
        if name in given:
            given[name] = seconds_in(given[name], time_of_day)
    try:
        # NumPy's scalars have `item`.
        return msgspec.convert(
            {name: getattr(one, "item", lambda one=one: one)() for name, one in given.items()}, Settings
        )
    except msgspec.ValidationError as error:
        raise InputError(f"An option has the wrong type: {error}.") from None


def check_names(settings: Settings, courses: Sequence[Attempts]) -> list[str]:
    """Returns notes. A mistyped name would otherwise pass for a clean result, or leave a team in a case."""
    exams = [exam for course in courses for exam in course.exams]
    for wanted in (*settings.exams, *settings.excluded_exams):
        if not any(wanted in (exam.key, exam.title) for exam in exams):
            titles = ", ".join(sorted({repr(exam.title) for exam in exams})[:EXAMS_LISTED])
            raise InputError(f"No exam is called {wanted!r}. The files hold: {titles or 'none'}.")
    named = set(settings.excluded).union(*settings.teams)
    if named and (strangers := named - _names(courses)):
        return [f"Named in --exclude or --team, but submitted nothing: {', '.join(sorted(strangers))}."]
    return []


def _by_setting(options: Mapping[str, Any]) -> dict[str, Any]:
    given = {FLAGS.get(name, name): value for name, value in options.items() if value is not None}
    for flag, setting in FLAGS.items():
        if options.get(flag) is not None and options.get(setting) is not None:
            raise InputError(f"{flag!r} and {setting!r} are the same option. Give only one of them.")
    if unknown := given.keys() - set(Settings.__struct_fields__):
        raise InputError(f"There is no option {min(unknown)!r}.")
    return given


def _several(given: Any) -> Iterable[Any]:
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _names(courses: Sequence[Attempts]) -> set[str]:
    return {name for course in courses for learner in course.learners for name in learner.names}
