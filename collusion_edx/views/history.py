"""A case's history and the access log, in words."""

from __future__ import annotations

from collections.abc import Sequence

from django.utils.translation import gettext as _

from collusion_edx import api
from collusion_edx.report import wording
from collusion_edx.report.formats import moment
from collusion_edx.report.svg import Table

from .base import Visit


def _who(actor: api.Actor) -> str:
    return actor.username or _("Retired account")


def _happened(line: api.HistoryLine) -> str:
    return {
        api.Happening.FOUND: _("Found by a scan"),
        api.Happening.DECIDED: _("Decision: %(status)s"),
        api.Happening.NOT_APPLIED: _("Not applied, as the case had changed meanwhile: %(status)s"),
        api.Happening.MEMBERS_CHANGED: _("Its members changed"),
        api.Happening.RETURNED: _("Reopened on new evidence"),
        api.Happening.LAPSED: _("A scan no longer supported it"),
        api.Happening.FOUND_AGAIN: _("Found again by a scan"),
        api.Happening.MERGED_INTO: _("Merged into case %(number)s"),
        api.Happening.ABSORBED: _("Took in case %(number)s"),
        api.Happening.SPLIT_FROM: _("Split from case %(number)s"),
    }[line.happening] % {"status": line.status and wording.status(line.status), "number": line.other}


def history_line(line: api.HistoryLine) -> dict[str, object]:
    """A line of `_history.html`."""
    return {"text": _happened(line), "at": line.at, "who": line.actor and _who(line.actor), "note": line.note}


def linked_history(visit: Visit, number: int, history: Sequence[api.HistoryLine]) -> list[dict[str, object]]:
    """The history on the tab, newest first."""
    lines = []
    for line in reversed(history):
        shown = history_line(line)
        if line.note and visit.hide_names:
            shown["note"] = _("This note is hidden, since it may contain names.")
        if line.has_file:
            shown |= {"link": _("The file as referred"), "url": f"{visit.url('case_file', number)}?referral={line.id}"}
        elif line.other is not None:
            shown |= {"link": _("Case %(number)s") % {"number": line.other}, "url": visit.url("case", line.other)}
        lines.append(shown)
    return lines


def access_log(visit: Visit, number: int | None = None) -> Table:
    """The latest accesses to one case, or to anything in the course."""
    actions = {
        api.AccessKind.OPENED: _("Opened case %(number)s"),
        api.AccessKind.EXPORTED: _("Exported case %(number)s"),
        api.AccessKind.DOWNLOADED: _("Downloaded"),
        api.AccessKind.COMPARED: _("Compared two learners"),
        api.AccessKind.METHOD: _("Saw a method's groups"),
    }
    return Table(
        (_("Who"), _("What"), _("When")),
        [
            (
                _who(line.actor),
                actions[line.kind] % {"number": line.number} + (f" ({line.detail})" if line.detail else ""),
                moment(line.at),
            )
            for line in api.get_access_log(visit.course_id, number)
        ],
    )
