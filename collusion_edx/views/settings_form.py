"""The form of a course's settings. It changes only what its user edited, and keeps a colleague's edits."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date, datetime, time
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode

from django import forms
from django.http import QueryDict
from django.utils import formats, timezone
from django.utils.translation import gettext_lazy as _
from msgspec import DecodeError, convert, json
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.report.formats import filled, local

from .base import NO_HISTORY, Form

LONGEST_LIST = 200_000
NAME_LISTS = ("excluded", "teams")
RULE_LIMITS = ("similarity", "max_minutes")  # These are edited on the Methods page.
LISTS = {"exams", "excluded_exams", *NAME_LISTS}
ADDED, REMOVED = ".added", ".removed"  # Follow a list's name in the access log.
END_OF_DAY = time(23, 59, 59, 999000)

T = TypeVar("T")
Values = dict[str, Any]  # By field, as cleaning gives them.
TYPES: dict[str, Any] = {
    **dict.fromkeys(("enabled", "allow_platform_teams"), bool),
    **dict.fromkeys(("false_alarm_rate", "similarity", "max_minutes"), float),
    **dict.fromkeys(("exams", "excluded_exams", "excluded"), tuple[str, ...]),
    **dict.fromkeys(("since", "until"), date | None),
    "teams": tuple[tuple[str, ...], ...],
}


class NumberField(forms.FloatField):
    """Takes a decimal point or comma. A browser's own field for numbers may drop the comma, and send 0,5 as 5."""

    widget = forms.TextInput({"inputmode": "decimal"})

    def to_python(self, value: Any) -> Any:
        text = str(value or "").strip()
        thousands = re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}", text)
        if thousands and thousands[1] != formats.get_format("DECIMAL_SEPARATOR"):
            raise forms.ValidationError(_("Write this number without a separator for thousands."))
        return super().to_python(text.replace(",", "."))


class SettingsForm(Form):
    enabled = forms.BooleanField(
        label=_("Scan this course"),
        help_text=_("While this is off, nothing is scanned and no result is shown. Decisions are kept."),
        required=False,
    )
    false_alarm_rate = NumberField(
        label=_("False-alarm rate (%)"),
        help_text=_(
            "The share of honest courses that may ever show a case. Raising it finds fainter matches and names more "
            "honest learners. Choose it before you look at the results."
        ),
        min_value=0.001,
        max_value=50,
    )
    excluded_exams = forms.MultipleChoiceField(
        label=_("Exams to leave out"),
        help_text=_("Such as group work or practice. Exams that are still to come will count."),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    exams = forms.MultipleChoiceField(
        label=_("Only these exams count"),
        help_text=_("All others are left out, also those still to come. Untick all to lift this limit."),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    since = forms.DateField(label=_("First day"), required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    until = forms.DateField(label=_("Last day"), required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    excluded = forms.CharField(
        label=_("Accounts to leave out"),
        help_text=_("One username on each line, such as test accounts. In an LMS, course staff are always left out."),
        required=False,
        max_length=LONGEST_LIST,
        widget=forms.Textarea({"rows": 3, "data-cx-names": True, **NO_HISTORY}),
    )
    teams = forms.CharField(
        label=_("Teams allowed to work together"),
        help_text=_(
            "One team on each line, with commas between its usernames. Put a name with a comma in double quotes."
        ),
        required=False,
        max_length=LONGEST_LIST,
        widget=forms.Textarea({"rows": 3, "data-cx-names": True, **NO_HISTORY}),
    )
    allow_platform_teams = forms.BooleanField(
        label=_("Also allow the teams from the course's Teams tab"), required=False
    )
    similarity = NumberField(label=_("Equal answers above (%)"), min_value=0, max_value=99.9)
    max_minutes = NumberField(label=_("Minutes apart below"), min_value=0.01, max_value=100_000)
    seen = forms.CharField(widget=forms.HiddenInput)  # The values in force when the page was made, as JSON.

    def __init__(
        self,
        data: QueryDict | None,
        current: api.CourseSettings,
        exams: Sequence[api.Exam],
        known: Callable[[Collection[str]], Collection[str]],
        *,
        hidden: Collection[str] = (),
        draft: Values | None = None,
    ) -> None:
        """The page lacks the `hidden` fields. `draft` holds edits to show in place of the current values."""
        self.current, self._known = current, known
        self._stored = _values(current, exams)
        shown = self._stored | (draft or {})
        absent = {*hidden, *(() if shown["exams"] else ["exams"])}
        seen = json.encode({name: value for name, value in self._stored.items() if name not in absent}).decode()
        super().__init__(data, initial={name: _typed(name, value) for name, value in shown.items()} | {"seen": seen})
        for name in hidden:
            self.fields[name].required = False
        self._titles = {exam.key: exam.title for exam in exams}
        for name in ("exams", "excluded_exams"):
            # A chosen exam that the course no longer has stays on offer, so that saving does not silently drop it.
            choices = self._titles | {key: key for key in shown[name] if key not in self._titles}
            self.fields[name].choices = list(choices.items())  # type: ignore[attr-defined]

    def clean_exams(self) -> tuple[str, ...]:
        return tuple(sorted(self.cleaned_data["exams"]))

    def clean_excluded_exams(self) -> tuple[str, ...]:
        return tuple(sorted(self.cleaned_data["excluded_exams"]))

    def clean_excluded(self) -> tuple[str, ...]:
        return api.names_in(self.cleaned_data["excluded"], self._known)

    def clean_teams(self) -> tuple[tuple[str, ...], ...]:
        teams = api.teams_in(self.cleaned_data["teams"], self._known)
        if alone := [team[0] for team in teams if len(team) == 1 and team not in self._stored["teams"]]:
            raise forms.ValidationError(
                _("A team needs two usernames or more, with commas between them: %(name)s"), params={"name": alone[0]}
            )
        return teams

    def clean_seen(self) -> Values:
        try:
            seen = json.decode(self.cleaned_data["seen"], type=Values)
            return {name: convert(value, TYPES[name]) for name, value in seen.items() if name in TYPES}
        except DecodeError as error:
            raise forms.ValidationError(_("This page is out of date. Load it again.")) from error

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", _("The last day cannot be before the first."))

    def was_edited(self) -> bool:
        return bool(self._changed(self.cleaned_data))

    def edits(self) -> Values:
        """What its user changed on the page, unless it is stored already. In a list, that is single entries."""
        typed = {name: self.cleaned_data[name] for name in self._changed(self.cleaned_data)}
        for name in typed.keys() & LISTS:
            if (seen := self.cleaned_data["seen"][name]) != self._stored[name]:
                removed = _without(seen, typed[name])
                merged = (*_without(self._stored[name], removed), *_without(typed[name], {*seen, *self._stored[name]}))
                typed[name] = merged if name in NAME_LISTS else tuple(sorted(merged))
        return {name: value for name, value in typed.items() if value != self._stored[name]}

    def changed_meanwhile(self) -> list[tuple[str, str]]:
        """The label and the present value of each setting that changed after the page was loaded."""
        return [(str(self.fields[name].label), self._in_words(name)) for name in self._changed(self._stored)]

    def settings(self) -> api.CourseSettings:
        edits = self.edits()
        course = {name: edits.pop(name) for name in ("enabled", "allow_platform_teams") if name in edits}
        if "false_alarm_rate" in edits:
            edits["false_alarm_rate"] /= 100
        if "similarity" in edits:
            edits["max_distance"] = round(1 - edits.pop("similarity") / 100, 9)
        for name, clock in (("since", time.min), ("until", END_OF_DAY)):
            if edits.get(name):
                edits[name] = datetime.combine(edits[name], clock, timezone.get_current_timezone()).timestamp()
        return replace(self.current, analysis=replace(self.current.analysis, **edits), **course)

    def logged(self) -> str:
        """The edits, for the access log: each new value, and each entry that a list gained or lost."""
        changes = []
        for name, value in self.edits().items():
            if name in LISTS:
                gained, lost = _without(value, self._stored[name]), _without(self._stored[name], value)
                for suffix, entries in ((ADDED, gained), (REMOVED, lost)):
                    changes += [(name + suffix, self._entry_in_log(name, entry)) for entry in entries]
            else:
                changes.append((name, _plain(value)))
        return urlencode(changes)

    def _entry_in_log(self, name: str, entry: Any) -> str:
        return "\n".join(entry) if name == "teams" else entry if name == "excluded" else self._titles.get(entry, entry)

    def _changed(self, values: Values) -> list[str]:
        return [name for name, seen in self.cleaned_data["seen"].items() if seen != values[name]]

    def _in_words(self, name: str) -> str:
        value = self._stored[name]
        if name in NAME_LISTS:
            return str(_typed(name, value)).replace("\n", "; ")
        if isinstance(value, tuple):
            return "; ".join(self._titles.get(key) or key for key in value)
        return _plain_in_words(_plain(value))


def changed_in_words(detail: str, *, hide_names: bool) -> str:
    """What `SettingsForm.logged` gave, in the reader's language."""
    changes = defaultdict(list)
    for key, value in parse_qsl(detail, keep_blank_values=True):
        changes[key].append(value)
    said = []
    for key, values in changes.items():
        name = key.removesuffix(ADDED).removesuffix(REMOVED)
        label = str(SettingsForm.base_fields[name].label)
        if key == name:
            said.append(f"{label}: {_plain_in_words(values[0])}" if values[0] else label)
        else:
            hidden = hide_names and name in NAME_LISTS
            entries = ["…"] if hidden else [" + ".join(one or "…" for one in value.split("\n")) for value in values]
            words = _("%(list)s: added %(entries)s") if key.endswith(ADDED) else _("%(list)s: removed %(entries)s")
            said.append(filled(str(words), list=label, entries=", ".join(entries)))
    return "; ".join(said)


def _plain(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value) if isinstance(value, bool | date) else ""


def _plain_in_words(plain: str) -> str:
    if plain in ("True", "False"):
        return str(_("Yes") if plain == "True" else _("No"))
    return plain.replace(".", formats.get_format("DECIMAL_SEPARATOR"))


def _values(settings: api.CourseSettings, exams: Sequence[api.Exam]) -> Values:
    analysis = settings.analysis
    key_of = {exam.title: exam.key for exam in exams} | {exam.key: exam.key for exam in exams}
    return {
        "enabled": settings.enabled,
        "false_alarm_rate": float(f"{analysis.false_alarm_rate * 100:g}"),
        "excluded_exams": tuple(sorted({key_of.get(exam, exam) for exam in analysis.excluded_exams})),
        "exams": tuple(sorted({key_of.get(exam, exam) for exam in analysis.exams})),
        "since": None if analysis.since is None else local(analysis.since).date(),
        "until": None if analysis.until is None else local(analysis.until).date(),
        "excluded": analysis.excluded,
        "teams": analysis.teams,
        "allow_platform_teams": settings.allow_platform_teams,
        "similarity": float(f"{100 - analysis.max_distance * 100:g}"),
        "max_minutes": float(f"{analysis.max_minutes:g}"),
    }


def _typed(name: str, value: Any) -> object:
    if name == "excluded":
        return "\n".join(map(api.quoted, value))
    if name == "teams":
        return "\n".join(", ".join(map(api.quoted, team)) for team in value)
    return _plain_in_words(_plain(value)) if isinstance(value, float) else value


def _without(entries: Iterable[T], others: Iterable[T]) -> tuple[T, ...]:
    gone = set(others)
    return tuple(entry for entry in entries if entry not in gone)
