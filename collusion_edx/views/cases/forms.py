"""What staff, and a learner, type about a case."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from datetime import date
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from collusion_edx.review import LONGEST_TEXT, OUTCOMES, Appeal

from ..base import Form


def _text(label: Any, rows: int, **options: Any) -> forms.CharField:
    widget = forms.Textarea({"rows": rows, "data-cx-names": True})
    return forms.CharField(label=label, max_length=LONGEST_TEXT, widget=widget, **options)


def _day(label: Any, **options: Any) -> forms.DateField:
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    return forms.DateField(label=label, widget=widget, validators=[_has_not_passed], **options)


def _has_not_passed(day: date) -> None:
    if day < timezone.localdate():
        raise forms.ValidationError(_("That day has passed."))


class _MembersForm(Form):
    """Of its other fields it has only those that are `wanted`."""

    members = forms.TypedMultipleChoiceField(
        coerce=int,
        error_messages={
            "required": _("Tick the members whom this is about."),
            "invalid_choice": _("One of the members whom you chose is no longer in this case."),
        },
    )
    seen = forms.IntegerField(min_value=0, widget=forms.HiddenInput)

    def __init__(
        self, data: QueryDict | None, offered: Iterable[int], wanted: Collection[str], initial: dict[str, Any]
    ) -> None:
        super().__init__(data, initial)
        self.fields = {name: field for name, field in self.fields.items() if name in (*wanted, "members", "seen")}
        self.fields["members"].choices = [(one, one) for one in offered]  # type: ignore[attr-defined]
        self.fields["members"].required = "members" in wanted


class StepForm(_MembersForm):
    outcome = forms.ChoiceField(choices=[(one, one) for one in OUTCOMES])
    result = forms.ChoiceField(choices=[(one, one) for one in (Appeal.UPHELD, Appeal.OVERTURNED)])
    words = _text(_("Their own words"), 8, help_text=_("The learner can read this on their page, if they have one."))
    sanction = forms.CharField(
        label=_("Sanction, if any"),
        help_text=_("For warned or upheld. It goes into the outcome letter, and you apply it yourself."),
        required=False,
        max_length=1000,
        widget=forms.TextInput({"placeholder": " ", "data-cx-names": True}),  # The stylesheet asks if it is empty.
    )
    unheard = _text(
        _("Why go on without a statement?"),
        2,
        required=False,
        help_text=_("It is needed to refer or uphold someone who has made no statement. It goes into the case file."),
    )
    same_decider = _text(
        _("Why must you decide the appeal yourself?"),
        2,
        help_text=_("You gave this outcome, so a colleague should decide. Your reason goes into the case file."),
    )
    note = _text(
        _("Note"),
        3,
        required=False,
        help_text=_("Notes are for staff and the committee. A learner sees them only on a request for their data."),
    )


class LetterForm(_MembersForm):
    letter = _text(
        _("Letter"),
        10,
        help_text=_(
            "Left as it is, the letter goes in each learner's own language. Once you edit it, it goes as you wrote it."
        ),
    )
    reasons = _text(
        _("Reasons, for the learner"), 4, help_text=_("They are added to the letter. Name no other learner.")
    )
    due = _day(_("Reply by"))
    appeal_until = _day(_("Last day to appeal"))
    no_name = forms.BooleanField(label=_("That word is not meant as a name here"), required=False)
    by_mail = forms.BooleanField(required=False)

    def clean_letter(self) -> str:
        return "\n".join(self.cleaned_data["letter"].splitlines())


class StatementForm(Form):
    statement = _text(
        _("Your statement"), 8, help_text=_("Once it is sent you cannot change it, but you can add to it.")
    )


class AppealForm(Form):
    appeal = _text(
        _("Why the outcome is wrong"), 8, help_text=_("You can appeal once. Afterwards you can still add statements.")
    )
