"""Every answer of a finding's members, exam by exam.

The rows are written here, since a template takes several times as long over their thousands of cells.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC
from typing import NamedTuple

from django.utils import dateformat
from django.utils.safestring import SafeString
from django.utils.text import Truncator

from collusion_edx.analysis.course.equal_answers import canonical
from collusion_edx.analysis.detectors.shared_answers.evidence import (
    ExamEvidence,
    Given,
    Likeness,
    QuestionEvidence,
    SharedAnswers,
    Sign,
    TraceKind,
)
from collusion_edx.report.figures import tag
from collusion_edx.report.formats import DAY, MINUTE, MISSING, Person, _, cut_apart, day, filled, local, zone_name

from . import traces

SIDE_BY_SIDE = 4  # A larger group's answers are listed once each, with who gave them.
LONGEST_TEXT = 200

Attempt = tuple[str, int, bool]  # A question's key, a member, and whether it is their last attempt and not their first.


class ExamAnswers(NamedTuple):
    title: str
    errors: int | None  # Only a pair has one count.
    dated: str  # What the times lack: their zone, and their day if it is one.
    rows: list[SafeString] | None  # None past the budget.


def fitted(text: str, cut: bool) -> str:
    return Truncator(text).chars(LONGEST_TEXT) if cut and len(text) > LONGEST_TEXT else text


def exam_titles(finding: SharedAnswers, cut: bool) -> list[str]:
    titles = [exam.exam.title for exam in finding.exams]
    return cut_apart(titles, LONGEST_TEXT) if cut else titles


def all_answers(finding: SharedAnswers, people: Sequence[Person], budget: int | None) -> list[ExamAnswers]:
    """`budget` limits the bytes that the tables take: texts are cut short, and the last exams left out."""
    writer, found, spent = _Writer(finding, people, budget is not None), [], 0
    titles = exam_titles(finding, budget is not None)
    parts = finding.links[0].exams if len(people) == 2 else ()
    errors = {part.exam: part.counts.same_wrong for part in parts if part.counts}
    for at, exam in enumerate(finding.exams):
        if not (questions := [question for question in exam.questions if any(question.answers)]):
            continue
        dated, clock = _clock(exam, writer.retries) if len(people) <= SIDE_BY_SIDE else ("", None)
        rows = [writer.row(question, clock) for question in questions] if budget is None or spent <= budget else []
        spent += sum(map(len, rows))
        fits = budget is None or spent <= budget
        found.append(ExamAnswers(titles[at], errors.get(at), dated, rows if fits else None))
    return found


def _clock(exam: ExamEvidence, retries: dict[str, dict[int, Given]]) -> tuple[str, Callable[[float], str]]:
    answers = (given for one in exam.questions for given in (*one.answers, *retries.get(one.key, {}).values()))
    times = [given.time for given in answers if given and given.time is not None]
    if not times:
        return "", str
    first, last = min(times), max(times)
    if exam.clock >= DAY:  # A date was read as its midnight in UTC, and is the same date in every zone.
        return "", lambda time: day(time, UTC)
    pattern = "%H:%M" if exam.clock >= MINUTE else "%H:%M:%S"
    if (day(first), zone_name(first)) == (day(last), zone_name(last)):
        return f"{day(first)}, {zone_name(first)}", lambda time: local(time).strftime(pattern)
    return "", lambda time: f"{dateformat.format(local(time), 'j M')}, {local(time):{pattern}} {zone_name(time)}"


def _answer(style: str, *content: str, notes: Sequence[str] = ()) -> SafeString:
    """`style` is "error" or "aside" for a shared error, "blank" for no answer, and otherwise empty."""
    classes = f"cx-answer cx-{style}-answer" if style else "cx-answer"
    return tag("div", *content, *[tag("small", note) for note in notes if note], class_=classes)


class _Writer:
    def __init__(self, finding: SharedAnswers, people: Sequence[Person], cut: bool) -> None:
        self._people, self._cut = people, cut
        self.retries: dict[str, dict[int, Given]] = defaultdict(dict)
        self._counted: dict[Attempt, bool] = {}  # The shared errors of the finding's pairs.
        self._traced: dict[tuple[str, int], tuple[str, str]] = {}  # By question and member: the answer, and a note.
        for link in finding.links:
            names = {member: people[member].name for member in (link.a, link.b)}
            for trace in link.traces:
                other = link.other(trace.typed_by)
                for member in (trace.typed_by,) if trace.kind is TraceKind.OTHER_FIGURES else names:
                    self._traced[trace.key, member] = canonical(trace.text), traces.meaning(trace, names, other, None)
            for part in link.exams:
                # In a group, one pair's chance match would look like a part of what another pair shared.
                highlighted = len(people) == 2 or (link.likeness is Likeness.LINKED and part.sign is not Sign.NONE)
                for one in finding.compared(link, part):
                    key = one.question.key
                    if link.last_of is not None and key in part.retries:
                        self.retries[key][link.last_of] = part.retries[key]
                    for member in (link.a, link.b) if highlighted and one.shared_error else ():
                        attempt = key, member, member == link.last_of and key in part.retries
                        self._counted[attempt] = self._counted.get(attempt) or key not in part.set_aside
        self._words = {
            "blank": _("Left blank"),
            "last": _("Last attempt"),
            "aside": _("Not counted"),
            "error": _("%(count)s of %(total)s classmates were wrong too")
            if finding.marks_only
            else _("%(count)s of %(total)s classmates gave it too"),
            "factor": _("%(count)s of %(total)s classmates were out by that factor too"),
        }
        self._marks = {
            True: tag("b", "✓", role="img", aria_label=_("Right answer")),
            False: tag("b", "✗", role="img", aria_label=_("Wrong answer")),
            None: "",
        }

    def row(self, question: QuestionEvidence, clock: Callable[[float], str] | None) -> SafeString:
        """Without a `clock`, equal answers are listed together."""
        attempts = [(member, False, given) for member, given in enumerate(question.answers) if given]
        attempts += [(member, True, given) for member, given in sorted(self.retries.get(question.key, {}).items())]
        title = tag("th", fitted(question.title, self._cut), scope="row")
        if clock is None:
            return tag("tr", title, tag("td", *self._together(question, attempts)))
        cells: list[list[SafeString]] = [[] for _person in self._people]
        for member, last, given in attempts:
            when = "" if given.time is None else clock(given.time)
            cells[member].append(self._cell(question, member, given, last, when))
        for member in question.blank:
            cells[member].append(_answer("blank", self._words["blank"]))
        return tag("tr", title, *(tag("td", *(own or [_answer("", MISSING)])) for own in cells))

    def _together(self, question: QuestionEvidence, attempts: list[tuple[int, bool, Given]]) -> list[SafeString]:
        alike: dict[tuple[object, ...], list[tuple[int, Given, bool]]] = defaultdict(list)
        for member, last, given in attempts:
            highlight = self._counted.get((question.key, member, last)), self._traced.get((question.key, member))
            own = given.variant is not None and (given.variant, given.text)
            alike[given.code, own, given.correct, last, highlight].append((member, given, last))
        cells = [
            self._cell(question, *givers[0], self._letters([giver[0] for giver in givers]))
            for givers in sorted(alike.values(), key=lambda givers: -len(givers))
        ]
        if question.blank:
            cells.append(_answer("blank", self._words["blank"], notes=[self._letters(question.blank)]))
        return cells

    def _letters(self, members: Sequence[int]) -> str:
        return ", ".join(self._people[member].letter for member in members)

    def _cell(self, question: QuestionEvidence, member: int, given: Given, last: bool, note: str) -> SafeString:
        counted = self._counted.get((question.key, member, last))  # None unless it is a shared error.
        style = "" if counted is None else "error" if counted else "aside"
        notes = [self._words["last"] if last else "", note, fitted(traces.variant(given), self._cut)]
        if (traced := self._traced.get((question.key, member))) and traced[0] == canonical(given.text):
            style = "error"
            notes.append(traced[1])
        elif counted:
            words = self._words["error" if given.factor is None else "factor"]
            notes += [traces.factor(given), filled(words, count=given.classmates, total=question.classmates)]
        elif style:
            notes.append(self._words[style])
        return _answer(style, self._marks[given.correct], fitted(given.text, self._cut), notes=notes)
