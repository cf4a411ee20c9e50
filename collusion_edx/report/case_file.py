"""A case's documents: the committee's file, a member's own copy, their letter and the sheet for an interview."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from django.utils.translation import get_language
from django.utils.translation import gettext as _

from collusion_edx.analysis.findings import CaseKind, Reach
from collusion_edx.review import CaseFile, ScanFacts

from . import wording
from .formats import minutes, moment, number, people_of, rate
from .kinds import KINDS, case_context, method_templates
from .pages.offline import document
from .review_words import standing, steps

MOST_PROMPTS = 8


def case_file_html(file: CaseFile, course_title: str, full_names: Mapping[str, str] | None = None) -> str:
    """Everything, for a committee."""
    people = people_of(file.evidence.members, full_names=full_names)
    context = {
        "file": file,
        "course_title": course_title,
        "members": [
            {"person": person, "state": own and standing(own.label), "standing": own}
            for person, own in zip(people, file.standings, strict=False)
        ],
        "findings": case_context(file.evidence, people),
        "methods_in_words": method_templates([file.evidence]),
        "facts": file.scan and _facts(file, file.scan),
        "reach": file.scan and file.evidence.kind is CaseKind.SHARED_ANSWERS and _reach(file.scan),
        "history": steps(file.history),
        "addendum": steps(file.addendum),
    }
    return document(
        "collusion_edx/case_file.html", _("Exam integrity: case %(number)s") % {"number": file.number}, context
    )


def copy_context(copy: CaseFile, reader: int, course_title: str) -> dict[str, object]:
    """For `_case_copy.html`. `copy` is a file after `seen_by(reader)`."""
    return {
        "file": copy,
        "course_title": course_title,
        "reader": people_of(copy.evidence.members)[reader].name,
        "findings": case_context(copy.evidence, reader=reader),
    }


def copy_html(file: CaseFile, member: int, course_title: str) -> str:
    """One member's own copy."""
    copy = copy_context(file.seen_by(member), member, course_title)
    return letters_html([{"copy": copy, "language": get_language()}])


def letters_html(letters: Sequence[Mapping[str, object]]) -> str:
    """A page for each `copy` in its `language`, after its letter where there is one."""
    return document("collusion_edx/case_copies.html", _("A review of your exam answers"), {"letters": letters})


def interview_html(file: CaseFile, member: int, course_title: str) -> str:
    """The most telling questions about one member. It lies on the table, so it holds no more than their copy."""
    evidence = file.evidence.seen_by(member)
    prompts = [
        prompt
        for finding, _places, position in evidence.about(member)
        for prompt in KINDS[finding.kind].prompts(finding, position)[:MOST_PROMPTS]
    ]
    context = {
        "file": file,
        "course_title": course_title,
        "reader": people_of(evidence.members)[member].name,
        "prompts": prompts,
    }
    return document("collusion_edx/case_interview.html", _("Interview sheet"), context)


def _reach(scan: ScanFacts) -> str:
    return wording.reach(Reach(scan.sharing_all, scan.sharing_most, True, ()))


def _facts(file: CaseFile, scan: ScanFacts) -> list[tuple[str, str]]:
    return [
        (_("Learners in the scan"), number(scan.learners)),
        (_("Learners who could be judged"), number(scan.judged)),
        (_("Questions"), number(scan.questions)),
        (_("False-alarm rate"), rate(scan.false_alarm_rate)),
        (
            _("Exams that count"),
            _("%(count)s chosen") % {"count": scan.chosen_exams} if scan.chosen_exams else _("All"),
        ),
        (_("Exams left out"), number(scan.excluded_exams)),
        (_("Answers from"), _("The start") if scan.since is None else moment(scan.since)),
        (_("Answers until"), moment(file.scanned_at if scan.until is None else scan.until)),
        (_("Accounts left out"), number(scan.excluded_accounts)),
        (_("Teams allowed to work together"), number(scan.allowed_teams)),
        (_("Fixed rule (opens no case)"), f"{rate(1 - scan.max_distance)}, {minutes(scan.max_minutes)}"),
        (_("Scanned with"), f"collusion-edx {scan.version}"),
    ]
