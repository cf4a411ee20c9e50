"""The sentences that formats 1 and 2 showed of a frozen file, which they stored only as data. Never reword them.

The upgrade writes them into each file once. It reads plain values, so that it does not change with the detectors.
"""

from __future__ import annotations

from collections.abc import Sequence

from django.utils.translation import gettext as _

from collusion_edx.report.formats import Person, letter
from collusion_edx.report.pages import render
from collusion_edx.review import name_mark

from . import format_1, passed_on, shared_answers
from .common import Plain


def wording(evidence: Plain, scan: Plain | None) -> Plain:
    """A `Wording` in the active language, without tables and figures: those are drawn from the data."""
    people = [Person(letter(place), name_mark(place)) for place in range(len(evidence["members"]))]
    findings = [_finding(stored, people, None) for stored in evidence["findings"]]
    first = evidence["findings"][0]
    method = {
        "methods": set(map(_kind, evidence["findings"])),
        "reach": scan and first["kind"] == "shared-answers" and _reach(scan),
    }
    return {
        "summary": render("collusion_edx/released/findings.html", {"findings": findings}).strip(),
        "method": render("collusion_edx/released/method.html", method).strip(),
    }


def copy(evidence: Plain, reader: int) -> str | None:
    """What an invited member was sent. None for evidence of format 1, which had no invitations."""
    own = [stored for stored in evidence["findings"] if reader in stored["places"]]
    if "format-1" in map(_kind, own):
        return None
    people = [
        Person(letter(place), _name(place, key, username or key if place == reader else ""))
        for place, (key, username) in enumerate(evidence["members"])
    ]
    findings = [_finding(stored, people, stored["places"].index(reader)) for stored in own]
    return render("collusion_edx/released/findings.html", {"findings": findings, "is_copy": True}).strip()


def _kind(stored: Plain) -> str:
    """Format 2 brought the other kinds, each at a version 1 of its own."""
    return "format-1" if (stored["kind"], stored["version"]) == ("shared-answers", 1) else str(stored["kind"])


def _name(place: int, key: str, shown: str) -> str:
    return (shown or _("Learner %(letter)s") % {"letter": letter(place)}) if key else _("Retired account")


def _finding(stored: Plain, everyone: Sequence[Person], reader: int | None) -> Plain:
    data, people = stored["data"], [everyone[place] for place in stored["places"]]
    if _kind(stored) == "format-1":
        return format_1.finding(data, people)
    if module := {"shared-answers": shared_answers, "passed-on": passed_on}.get(stored["kind"]):
        return dict(module.finding(data, people, reader))
    if reader is not None:
        said = _("Course staff opened this review themselves. No automatic check did.")
    elif data["occasion"] == "pattern":
        said = _(
            "Staff opened this case from a shared pattern. No scan did: a pattern can have an innocent common cause, "
            "and it has no false-alarm rate."
        )
    else:
        said = _("Staff opened this case from a comparison. No scan did, so it has no false-alarm rate.")
    return {"title": _("Raised by staff"), "alerts": [said]}


def _reach(scan: Plain) -> str:
    def in_ten(share: float) -> str:
        tenths = round(share * 10)
        return {0: _("almost none"), 10: _("nearly all")}.get(tenths, _("about %(count)s in 10") % {"count": tenths})

    return _(
        "Of pairs who share every answer, this course would reveal %(all)s; "
        "of pairs who share over half of their answers, %(most)s."
    ) % {"all": in_ten(scan["sharing_all"]), "most": in_ten(scan["sharing_most"])}
