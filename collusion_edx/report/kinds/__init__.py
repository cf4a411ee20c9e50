"""How a case of any kind is shown. A kind has a module here, a line in KINDS, and templates in `kinds/<folder>/`."""

from collections.abc import Iterable, Sequence
from typing import Any

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.findings import CaseKind, odds_of
from collusion_edx.report import wording
from collusion_edx.report.formats import Person, names, people_of

from . import passed_on, raised, shared_answers, shared_text
from .presenter import Presenter

KINDS: dict[CaseKind, Presenter] = {
    CaseKind.SHARED_ANSWERS: shared_answers,
    CaseKind.PASSED_ON: passed_on,
    CaseKind.SHARED_TEXT: shared_text,
    CaseKind.RAISED: raised,
}


PARTS = ("summary", "evidence", "appendix", "copy")


def case_context(
    case: Case, people: Sequence[Person] | None = None, *, budget: int | None = None, reader: int | None = None
) -> list[dict[str, object]]:
    """The `findings` of those templates. `reader` is the member whose copy `case` is."""
    people = people or people_of(case.members)
    return [
        {
            "title": KINDS[finding.kind].title(),
            "evidence": KINDS[finding.kind].context(
                finding,
                [people[place] for place in places],
                budget=budget and budget // len(case.findings),
                reader=None if reader is None else places.index(reader),
            ),
            "templates": {part: _template(finding.kind, part) for part in PARTS},
        }
        for finding, places in zip(case.findings, case.places, strict=True)
    ]


def method_templates(cases: Iterable[Case]) -> list[str]:
    """Those that explain, in plain words, the kinds of finding in these cases, and how often scans err."""
    kinds = dict.fromkeys(finding.kind for case in cases for finding in case.findings)
    measured = kinds.keys() & {CaseKind.SHARED_ANSWERS, CaseKind.PASSED_ON}
    return [*(_template(kind, "method") for kind in kinds), *(["collusion_edx/_error_rates.html"] if measured else [])]


def case_gist(case: Case) -> str:
    """One sentence about the strongest member and their partner."""
    people, member = people_of(case.members), case.scores.index(case.score)
    if counted := case.tally(member):
        kind, tally = counted
        return KINDS[kind].gist(tally, people[member].name, people[tally.partner].name)
    return ""


def case_json(case: Case) -> dict[str, Any]:
    """A group of the public JSON. Where the case was found in several ways, `also` holds the further findings."""
    first, *others = (
        {"kind": finding.kind.value, **KINDS[finding.kind].as_json(finding, places)}
        for finding, places in zip(case.findings, case.places, strict=True)
    )
    strength = case.strength
    return {
        "members": names(case.members),
        "strength": strength and strength.value,
        "once_in": strength and case.once_in,
        "words": f"{wording.strength(strength)}. {wording.chance(case.once_in)} {wording.assumption()}"
        if strength and case.once_in
        else KINDS[case.kind].title(),
        "weight": case.score,
        "member_once_in": list(map(odds_of, case.scores)),
        **first,
        "also": others,
    }


def _template(kind: CaseKind, part: str) -> str:
    return f"collusion_edx/kinds/{KINDS[kind].FOLDER}/{part}.html"
