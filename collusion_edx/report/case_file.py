"""A case's documents: the committee's file, a member's own copy, their letter and the sheet for an interview."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from django.utils import translation
from django.utils.html import escape
from django.utils.safestring import SafeString
from django.utils.translation import get_language

from collusion_edx.analysis.findings import CaseKind, Reach
from collusion_edx.review import CaseFile, Copy, Exhibit, ScanDetails, Wording, name_mark

from . import LOCALES, wording
from .formats import Person, _, letter, moment, number, people_of, rate
from .kinds import KINDS, case_context, method_templates
from .pages import render
from .pages.offline import document
from .review_words import appeal, standing, steps

T = TypeVar("T")

MOST_PROMPTS = 8


def in_every_language(write: Callable[[], T]) -> dict[str, T]:
    """Frozen words may later be read in any of the languages that we ship."""
    written = {}
    for code in ("en", *sorted(folder.name for folder in LOCALES.iterdir())):
        with translation.override(code):
            written[code] = write()
    return written


def _in_own_language(written: Mapping[str, T]) -> T:
    code = get_language() or "en"
    return written.get(code) or written.get(code.partition("-")[0]) or written["en"]


def exhibit_wording(exhibit: Exhibit) -> Wording:
    """In today's words."""
    evidence, scan = exhibit.evidence, exhibit.scan
    unnamed = [Person(letter(position), name_mark(position)) for position in range(len(evidence.members))]
    method = {
        "templates": method_templates([evidence]),
        "reach": scan and evidence.kind is CaseKind.SHARED_ANSWERS and _reach(scan),
    }
    return Wording(
        _part("summary", case_context(evidence, unnamed)),
        render("collusion_edx/_case_method.html", method).strip(),
        *_tables(exhibit),
    )


def _tables(exhibit: Exhibit) -> tuple[str, str]:
    findings = case_context(exhibit.evidence)
    return _part("evidence", findings), _part("appendix", findings)


def _part(name: str, findings: object) -> str:
    context = {"findings": findings, "unfolded": True, "filed": True}
    return render(f"collusion_edx/_case_{name}.html", context).strip()


def summary_html(exhibit: Exhibit, *, hide_names: bool = False, words: Wording | None = None) -> SafeString:
    """Its sentences, with the names put in."""
    people = people_of(exhibit.evidence.members, hide_names=hide_names)
    names = {ord(name_mark(position)): escape(person.name) for position, person in enumerate(people)}
    return SafeString((words or _in_own_language(exhibit.wordings)).summary.translate(names))


def _exhibit_context(exhibit: Exhibit) -> dict[str, object]:
    words = _in_own_language(exhibit.wordings) if exhibit.wordings else exhibit_wording(exhibit)
    context: dict[str, object] = {"of": exhibit, "summary": summary_html(exhibit, words=words)}
    if not exhibit.superseded:
        tables, appendix = _tables(exhibit) if words.tables is None else (words.tables, words.appendix or "")
        context |= {"tables": SafeString(tables), "appendix": SafeString(appendix), "method": SafeString(words.method)}
        context["scan_details"] = exhibit.scan and _scan_details(exhibit, exhibit.scan)
    return context


def case_file_html(file: CaseFile, course_title: str, full_names: Mapping[str, str] | None = None) -> str:
    """Everything, for a committee."""
    people = people_of([member.learner for member in file.members], full_names=full_names)
    context = {
        "file": file,
        "course_title": course_title,
        "members": [
            {
                "person": person,
                "state": member.standing and standing(member.standing.label),
                "of": member,
                "appeal": member.standing and member.standing.appeal and appeal(member.standing.appeal),
            }
            for person, member in zip(people, file.members, strict=True)
        ],
        "exhibits": [_exhibit_context(exhibit) for exhibit in (file, *file.further)],
        "history": steps(file.history),
        "addendum": steps(file.addendum),
    }
    return document(
        "collusion_edx/case_file.html", _("Exam integrity: case %(number)s", number=str(file.number)), context
    )


def copy_wording(copy: Copy) -> str:
    """In today's words."""
    findings = case_context(copy.evidence, reader=copy.reader)
    return "".join(render(finding["templates"]["copy"], finding) for finding in findings)  # type: ignore[index]


def copy_context(copy: Copy, course_title: str) -> dict[str, object]:
    """For `_case_copy.html`."""
    return {
        "of": copy,
        "course_title": course_title,
        "reader": people_of([copy.learner])[0].name,
        "html": SafeString(_in_own_language(copy.wordings) if copy.wordings else copy_wording(copy)),
    }


def copy_html(copy: Copy, course_title: str) -> str:
    """One member's own copy."""
    return letters_html([{"copy": copy_context(copy, course_title), "language": get_language()}])


def letters_html(letters: Sequence[Mapping[str, object]]) -> str:
    """A page for each `copy` in its `language`, after its letter where there is one."""
    return document("collusion_edx/case_copies.html", _("A review of your exam answers"), {"letters": letters})


def interview_html(copy: Copy, course_title: str) -> str:
    """The most telling questions about one member. It lies on the table, so it holds no more than their copy."""
    prompts = [
        prompt
        for finding, _places, position in copy.evidence.about(copy.reader)
        for prompt in KINDS[finding.kind].prompts(finding, position)[:MOST_PROMPTS]
    ]
    context = {
        "number": copy.number,
        "course_title": course_title,
        "reader": people_of([copy.learner])[0].name,
        "prompts": prompts,
    }
    return document("collusion_edx/case_interview.html", _("Interview sheet"), context)


def _reach(scan: ScanDetails) -> str:
    return wording.reach(Reach(scan.sharing_all, scan.sharing_most, True, ()))


def _scan_details(exhibit: Exhibit, scan: ScanDetails) -> list[tuple[str, str]]:
    return [
        (_("Learners in the scan"), number(scan.learners)),
        (_("Learners who could be judged"), number(scan.judged)),
        (_("Questions"), number(scan.questions)),
        (_("False-alarm rate"), rate(scan.false_alarm_rate)),
        (
            _("Exams that count"),
            _("%(count)s chosen", count=scan.chosen_exams) if scan.chosen_exams else _("All"),
        ),
        (_("Exams left out"), number(scan.excluded_exams)),
        (_("Answers from"), _("The start") if scan.since is None else moment(scan.since)),
        (_("Answers until"), moment(exhibit.scanned_at if scan.until is None else scan.until)),
        (_("Accounts left out"), number(scan.excluded_accounts)),
        (_("Teams allowed to work together"), number(scan.allowed_teams)),
        (_("Scanned with"), f"collusion-edx {scan.version}"),
    ]
