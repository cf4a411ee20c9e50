"""A finding as its templates show it. Each part is made when a template first asks for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from django.utils.translation import pgettext

from collusion_edx.analysis.detectors.shared_answers.evidence import (
    MOST_TELLING,
    PAIRS_IN_A_COPY,
    SMALL_GROUP,
    Likeness,
    Link,
    MatchCounts,
    PairInExam,
    SharedAnswers,
    SharedError,
    Sign,
    showing,
    spanning,
)
from collusion_edx.analysis.findings import RETIRED, Agreement, Strength, once_in, strength_of
from collusion_edx.report import wording
from collusion_edx.report.figures import Figure, HtmlTable
from collusion_edx.report.formats import MISSING, Person, _, apart, ngettext, number, out_of

from . import sentences, traces
from .answers import SIDE_BY_SIDE, ExamAnswers, all_answers, exam_titles, fitted
from .figures import Timelines, among_all_pairs, timelines
from .traces import TraceRow

PAIRS_ON_A_PAGE = 10
TRACES_ON_A_PAGE = 10
PAIRS_UNFOLDED = 2


class TellingRow(NamedTuple):
    exam: str
    question: str
    answer: str
    typed: list[str]  # On figures of their own, what each typed.
    note: str
    gave: int
    classmates: int
    apart: str


@dataclass(frozen=True)
class PairLayout:
    finding: SharedAnswers
    link: Link
    a: Person
    b: Person
    cut: bool  # Long texts are cut short.
    reader: int | None

    @property
    def other(self) -> Person:
        """In a member's copy."""
        return self.b if self.reader == self.link.a else self.a

    @property
    def unproven(self) -> tuple[str, str] | None:
        """Only learners whom staff compared can fall short of a case."""
        return None if self.link.likeness is Likeness.LINKED else sentences.unproven(self.link.likeness)

    @property
    def result(self) -> str:
        if self.unproven:
            return self.unproven[0]
        return _("By chance: %(odds)s", odds=wording.once_in(once_in(self.link.score)))

    @property
    def in_step(self) -> bool:
        return bool(sentences.in_step(self.link))

    def attempts(self) -> str:
        return sentences.attempts(self.link, self.a.name, self.b.name, self.reader)

    def reasons(self) -> list[str]:
        common = sentences.agreement(self.finding, self.link, self.a.name, self.b.name)
        if self.reader is None:
            traced = list(traces.reasons(self.link, self._names))
        else:
            traced = traces.reasons_for(self.reader, self.link, self.other.name)
        return [*traced, *common, *sentences.reasons(self.finding, self.link)]

    @property
    def _names(self) -> dict[int, str]:
        return {self.link.a: self.a.name, self.link.b: self.b.name}

    @cached_property
    def traces(self) -> list[TraceRow]:
        rows = traces.rows(self.finding, self.link, self._names, self.reader)
        return list(islice(rows, TRACES_ON_A_PAGE if self.cut else None))

    def _typed(self, error: SharedError) -> list[str]:
        """Nothing, unless the answers differ but their factor does not."""
        return [
            _(
                "%(name)s: %(answer)s instead of %(key)s",
                name=_("You") if member == self.reader else self._names[member],
                answer=given.text,
                key=given.key,
            )
            for member, given in ((self.link.a, error.answer), (self.link.b, error.other))
            if given.factor is not None and given.key is not None
        ]

    def doubts(self) -> list[str]:
        own = sentences.doubts(self.finding, self.link, self.other.name)
        return [doubt.words for doubt in (*own, *sentences.group_doubts(self.finding))]

    @cached_property
    def _titles(self) -> list[str]:
        return exam_titles(self.finding, self.cut)

    @cached_property
    def telling(self) -> list[TellingRow]:
        retrier = self.a if self.link.last_of == self.link.a else self.b
        own = self.reader is not None and self.reader == self.link.last_of
        retried = _("Your last attempt") if own else _("Last attempt of %(name)s", name=retrier.name)
        exams = {one.exam: (title, one.clock) for one, title in zip(self.finding.exams, self._titles, strict=True)}
        return [
            TellingRow(
                exam=exams[error.exam][0],
                question=fitted(error.question.title, self.cut),
                answer=traces.factor(error.answer) or fitted(error.answer.text or error.other.text, self.cut),
                typed=self._typed(error),
                note=retried if error.retried else "",
                gave=error.answer.classmates,
                classmates=error.question.classmates,
                apart=apart(error.seconds_apart, exams[error.exam][1]),
            )
            for error in self.finding.telling_errors(self.link)[:MOST_TELLING]
        ]

    @property
    def timed(self) -> bool:
        return any(part.gap is not None for part in self.link.exams)

    @cached_property
    def by_exam(self) -> HtmlTable:
        signs = {
            Sign.CLEAR: pgettext("sign of a match", "Clear"),
            Sign.SLIGHT: pgettext("sign of a match", "Weak"),
            Sign.NONE: pgettext("sign of a match", "No sign"),
            None: MISSING,
        }
        parts, (same, errors) = self.link.exams, _count_heads(self.finding)
        columns = {
            _("Exam"): [self._titles[part.exam] for part in parts],
            _("Sign of a match"): [signs[part.sign] for part in parts],
            same: [_same(part.counts) for part in parts],
            errors: [_errors(part.counts) for part in parts],
            _("Of those, not counted"): [number((part.counts and part.counts.set_aside) or None) for part in parts],
            _("Typical time apart"): [apart(part.gap, self.finding.exams[part.exam].clock) for part in parts],
            _("Who answered first"): list(map(self._earlier, parts)),
        }
        known = {head: cells for head, cells in columns.items() if set(cells) - {MISSING}}
        return HtmlTable(list(known), list(zip(*known.values(), strict=True)))

    def _earlier(self, part: PairInExam) -> str:
        counts = sorted(zip(part.earlier, (self.a.name, self.b.name), strict=True), key=lambda one: -one[0])
        times = [
            ngettext("%(name)s %(count)s time", "%(name)s %(count)s times", count, name=name)
            for count, name in counts
            if count
        ]
        return ", ".join(times) or MISSING


class MemberRow(NamedTuple):
    person: Person
    strength: Strength | None  # None for one whom staff compared, and who matches nobody.


@dataclass(frozen=True)
class Layout:
    """Without a `budget` of bytes, nothing is left out or folded away. `reader` is the member whose copy it is."""

    finding: SharedAnswers
    people: Sequence[Person]
    budget: int | None
    reader: int | None
    caution = wording.CAUTION

    @property
    def whole(self) -> bool:
        return self.budget is None

    @property
    def is_pair(self) -> bool:
        return len(self.people) == 2

    @cached_property
    def _scores(self) -> dict[int, float]:
        """Of the members who are in a pair that is strong enough for a case. A copy has only its reader's."""
        linked = {member for pair in self.finding.pairs() for member in (pair.a, pair.b)}
        # Format 1 could name a member for matching the group as a whole.
        members = range(len(self.people)) if self.finding.was_format_1 and linked else sorted(linked)
        return {member: self.finding.scores[member] for member in members if self.reader in (None, member)}

    @cached_property
    def unproven(self) -> tuple[str, str] | None:
        """Only learners whom staff compared can fall short of a case."""
        if self._scores:
            return None
        if self.is_pair:
            return self.pairs[0].unproven
        return _("No strong match"), _("No two of these learners are alike enough for a case.")

    @property
    def claim(self) -> str:
        linked = self.finding.pairs()
        if len(linked) == len(self.finding.links):
            return sentences.claim(self.finding)
        pairs = "; ".join(self._names(pair.a, pair.b) for pair in linked)  # Of learners whom staff compared.
        return _("This is only about: %(pairs)s.", pairs=pairs) + " " + sentences.claim(self.finding)

    @property
    def strength(self) -> Strength:
        return strength_of(max(self._scores.values()))

    @property
    def once_in(self) -> float:
        return once_in(max(self._scores.values()))

    @property
    def weakest(self) -> float | None:
        weakest = once_in(min(self._scores.values(), default=0))
        return weakest if self._scores and wording.once_in(weakest) != wording.once_in(self.once_in) else None

    def members(self) -> list[MemberRow]:
        strengths = {member: strength_of(score) for member, score in self._scores.items()}
        return [MemberRow(person, strengths.get(member)) for member, person in enumerate(self.people)]

    def teams(self) -> list[str]:
        return [", ".join(self.people[member].name for member in team) for team in self.finding.teams]

    @cached_property
    def _joining(self) -> list[Link]:
        links = self.finding.links
        if len(self.finding.pairs()) < len(links):  # Each compared pair has a result of its own.
            return list(links)
        return [links[at] for at in spanning([(link.a, link.b) for link in links])]

    @cached_property
    def pairs(self) -> list[PairLayout]:
        """Those that are shown in full."""
        most = (
            PAIRS_IN_A_COPY
            if self.reader is not None
            else None
            if self.whole or self.lists_every_pair
            else PAIRS_ON_A_PAGE
        )
        return [
            PairLayout(self.finding, link, self.people[link.a], self.people[link.b], not self.whole, self.reader)
            for link in self._joining[:most]
        ]

    @property
    def further_pairs(self) -> int:
        return sum(link.likeness is Likeness.LINKED for link in self._joining[len(self.pairs) :])

    @property
    def unfolded_pairs(self) -> int:
        return len(self.pairs) if self.whole or len(self.pairs) <= PAIRS_UNFOLDED else 1

    @property
    def lists_every_pair(self) -> bool:
        return len(self.people) <= SMALL_GROUP

    def pair_table(self) -> HtmlTable:
        links = self.finding.links if self.lists_every_pair else [pair.link for pair in self.pairs]
        rows = [
            (
                self._names(link.a, link.b, link.last_of),
                _same(link.counts),
                _errors(link.counts),
                sentences.where(self.finding, link, parts) if (parts := showing(link)) else MISSING,
                wording.once_in(once_in(link.score))
                if link.likeness is Likeness.LINKED
                else sentences.unproven(link.likeness)[0],
            )
            for link in links
        ]
        if self.lists_every_pair:
            listed = {(link.a, link.b) for link in links}
            rows += [self._other_pair(a, b, one) for a, b, one in self.finding.agreements() if (a, b) not in listed]
        return HtmlTable((_("Pair"), *_count_heads(self.finding), _("Exams that show it"), _("By chance")), rows)

    def _other_pair(self, a: int, b: int, counts: Agreement) -> tuple[str, str, str, str, str]:
        if any(a in team and b in team for team in self.finding.teams):
            return self._names(a, b), MISSING, MISSING, MISSING, _("Allowed teammates")
        return self._names(a, b), _same(counts), _errors(counts), MISSING, _("Not strong enough for a case")

    def _names(self, a: int, b: int, last_of: int | None = None) -> str:
        names = [self.people[member].name for member in (a, b)]
        if last_of is not None:
            names[last_of == b] = _("%(name)s (last attempts)", name=names[last_of == b])
        return _("%(a)s and %(b)s", a=names[0], b=names[1])

    @cached_property
    def among_all(self) -> Figure | None:
        return among_all_pairs(self.finding, [pair.link for pair in self.pairs], self.people)

    @cached_property
    def timelines(self) -> Timelines:
        return timelines(self.finding, self.people, self.budget and self.budget // 4)

    @property
    def side_by_side(self) -> bool:
        return len(self.people) <= SIDE_BY_SIDE

    @cached_property
    def answers(self) -> list[ExamAnswers]:
        return all_answers(self.finding, self.people, self.budget and self.budget * 3 // 4)

    @property
    def has_traces(self) -> bool:
        return any(link.traces for link in self.finding.links)

    @property
    def has_direction(self) -> bool:
        return any(map(traces.has_direction, self.finding.links))

    @property
    def has_retired(self) -> bool:
        return RETIRED in self.finding.members

    @property
    def ungraded(self) -> bool:
        """Whether some answer counts as wrong only for not being the commonest."""
        questions = (question for exam in self.finding.exams for question in exam.questions)
        return any(given and given.wrong and given.correct is None for one in questions for given in one.answers)


def _count_heads(finding: SharedAnswers) -> tuple[str, str]:
    return (_("Same mark"), _("Both wrong")) if finding.marks_only else (_("Same answer"), _("Same wrong answer"))


def _errors(counts: MatchCounts | Agreement | None) -> str:
    return MISSING if counts is None else number(counts.same_wrong)


def _same(counts: MatchCounts | Agreement | None) -> str:
    return MISSING if counts is None else out_of(counts.same, counts.shared)
