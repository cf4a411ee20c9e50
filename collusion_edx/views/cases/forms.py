"""What staff, and an invited learner, type about a case."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date
from enum import StrEnum
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from collusion_edx.review import LONGEST_TEXT

from ..base import Form


class Choice(StrEnum):
    """What the decision form can do. The outcomes and statuses have the values of their enums."""

    NOTE = "note"
    INVITE = "invite"
    STATEMENT = "statement"
    REFER = "referred"
    CLEARED = "cleared"
    WARNED = "warned"
    UPHELD = "upheld"
    TO_REVIEW = "to_review"
    DISMISSED = "dismissed"
    ALLOWED = "allowed"
    REOPEN = "open"


ON_THE_CASE = (Choice.NOTE, Choice.DISMISSED, Choice.ALLOWED, Choice.REOPEN)


def _text(label: Any, rows: int, **options: Any) -> forms.CharField:
    widget = forms.Textarea({"rows": rows})
    return forms.CharField(label=label, max_length=LONGEST_TEXT, widget=widget, **options)


class _MembersForm(Form):
    members = forms.TypedMultipleChoiceField(
        coerce=int,
        required=False,
        error_messages={"invalid_choice": _("One of the members whom you chose is no longer in this case.")},
    )
    seen = forms.IntegerField(min_value=0, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, offered: Iterable[int], initial: dict[str, Any]) -> None:
        super().__init__(data, initial)
        self.fields["members"].choices = [(one, one) for one in offered]  # type: ignore[attr-defined]


class DecisionForm(_MembersForm):
    choice = forms.TypedChoiceField(choices=[(choice, choice) for choice in Choice], coerce=Choice)
    note = _text(
        _("Note, or statement"),
        4,
        required=False,
        help_text=_("Notes are for staff and the committee. A statement is also shown to its learner while invited."),
    )
    sanction = forms.CharField(
        label=_("Sanction, if any"),
        help_text=_("With a warning or an upheld case. It is recorded here, and you apply it yourself."),
        required=False,
        max_length=1000,
        widget=forms.TextInput({"placeholder": " "}),  # So that the stylesheet can tell when it is empty.
    )

    def clean(self) -> None:
        choice, members = self.cleaned_data.get("choice"), self.cleaned_data.get("members")
        if choice is None or members is None:
            return
        if choice not in ON_THE_CASE and not members:
            self.add_error("members", _("Tick the members whom this is about."))
        elif choice is Choice.STATEMENT and len(members) > 1:
            self.add_error("members", _("A statement is by one member. Tick only that one."))
        elif choice in (Choice.DISMISSED, Choice.ALLOWED) and 0 < len(members) < len(self.fields["members"].choices):  # type: ignore[attr-defined]
            self.add_error("members", _("This would clear every member. To clear only those ticked, choose Cleared."))
        if choice in (Choice.NOTE, Choice.STATEMENT) and self.cleaned_data.get("note") == "":
            self.add_error("note", _("There is no text to save."))
        if self.cleaned_data.get("sanction") and choice not in (Choice.WARNED, Choice.UPHELD):
            self.add_error("sanction", _("A sanction goes only with the outcomes warned and upheld."))


class InvitationForm(_MembersForm):
    letter = _text(
        _("Letter"),
        12,
        help_text=_(
            "The link to their page and the due date are added. Left as it is, the letter goes in each learner's own "
            "language. Once you edit it, it goes as you wrote it."
        ),
    )
    due = forms.DateField(label=_("Reply by"), widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    by_mail = forms.BooleanField(required=False)

    def clean_due(self) -> date:
        due: date = self.cleaned_data["due"]
        if due < timezone.localdate():
            raise forms.ValidationError(_("That day has passed."))
        return due

    def clean_letter(self) -> str:
        return "\n".join(self.cleaned_data["letter"].splitlines())


class StatementForm(Form):
    statement = _text(
        _("Your statement"), 8, help_text=_("Once it is sent you cannot change it, but you can add to it.")
    )
