"""A finding as its templates show it. Each part is made when a template first asks for it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from collusion_edx.analysis.detectors.shared_answers.evidence import (
    MOST_TELLING,
    PAIRS_IN_A_COPY,
    SMALL_GROUP,
    Likeness,
    Link,
    MatchCounts,
    PairInExam,
    SharedAnswers,
    Sign,
    showing,
    spanning,
)
from collusion_edx.analysis.findings import RETIRED, Agreement, Strength, once_in, strength_of
from collusion_edx.report import wording
from collusion_edx.report.figures import Table
from collusion_edx.report.formats import MISSING, Person, _, duration, number, out_of

from . import sentences
from .answers import SIDE_BY_SIDE, ExamAnswers, all_answers, fitted
from .figures import Timelines, timelines

PAIRS_ON_A_PAGE = 10
PAIRS_UNFOLDED = 2


class TellingRow(NamedTuple):
    exam: str
    question: str
    answer: str
    note: str
    gave: int
    classmates: int
    apart: float | None


@dataclass(frozen=True)
class PairLayout:
    finding: SharedAnswers
    link: Link
    a: Person
    b: Person
    cut: bool  # Long texts are cut short.

    @property
    def linked(self) -> bool:
        return self.link.likeness is Likeness.LINKED

    @property
    def once_in(self) -> float:
        return once_in(self.link.score)

    def attempts(self) -> str:
        return sentences.attempts(self.link, self.a.name, self.b.name)

    def reasons(self) -> list[str]:
        return sentences.reasons(self.finding, self.link, self.a.name, self.b.name)

    def doubts(self) -> list[str]:
        return [doubt.words for doubt in sentences.doubts(self.finding, self.link)]

    @cached_property
    def telling(self) -> list[TellingRow]:
        retrier = self.a if self.link.last_of == self.link.a else self.b
        return [
            TellingRow(
                exam=fitted(error.exam.title, self.cut),
                question=fitted(error.question.title, self.cut),
                answer=fitted(error.answer.text, self.cut),
                note=_("Last attempt of %(name)s", name=retrier.name) if error.retried else "",
                gave=error.answer.classmates,
                classmates=error.question.classmates,
                apart=error.seconds_apart,
            )
            for error in self.finding.telling_errors(self.link)[:MOST_TELLING]
        ]

    @property
    def timed(self) -> bool:
        return any(part.gap is not None for part in self.link.exams)

    @cached_property
    def by_exam(self) -> Table:
        signs = {Sign.CLEAR: _("Shows"), Sign.SLIGHT: _("Slight"), Sign.NONE: _("No sign"), None: MISSING}
        parts, (same, errors) = self.link.exams, _count_heads(self.finding)
        columns = {
            _("Exam"): [fitted(self.finding.exams[part.exam].exam.title, self.cut) for part in parts],
            _("The match"): [signs[part.sign] for part in parts],
            same: [_same(part.counts) for part in parts],
            errors: [_errors(part.counts) for part in parts],
            _("Did not count"): [number((part.counts and part.counts.set_aside) or None) for part in parts],
            _("Typically apart"): [duration(part.gap) for part in parts],
            _("Answered first"): list(map(self._earlier, parts)),
        }
        known = {head: cells for head, cells in columns.items() if set(cells) - {MISSING}}
        return Table(list(known), list(zip(*known.values(), strict=True)))

    def _earlier(self, part: PairInExam) -> str:
        first, second = part.earlier
        return f"{self.a.letter} {number(first)}, {self.b.letter} {number(second)}" if first or second else MISSING


class MemberRow(NamedTuple):
    person: Person
    strength: Strength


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
    def unproven(self) -> tuple[str, str] | None:
        """Only a pair that staff compared can have missed the bar."""
        likeness = self.finding.links[0].likeness if self.is_pair else Likeness.LINKED
        return None if likeness is Likeness.LINKED else sentences.unproven(likeness)

    @property
    def strength(self) -> Strength:
        return strength_of(max(self.finding.scores))

    @property
    def once_in(self) -> float:
        return once_in(max(self.finding.scores))

    @property
    def weakest(self) -> float | None:
        weakest = once_in(min(self.finding.scores))
        return None if self.reader is not None or wording.once_in(weakest) == wording.once_in(self.once_in) else weakest

    def members(self) -> list[MemberRow]:
        return [MemberRow(*one) for one in zip(self.people, map(strength_of, self.finding.scores), strict=True)]

    def group_doubts(self) -> list[str]:
        return [doubt.words for doubt in sentences.group_doubts(self.finding)]

    def teams(self) -> list[str]:
        return [", ".join(self.people[member].name for member in team) for team in self.finding.teams]

    @cached_property
    def _joining(self) -> list[Link]:
        links = self.finding.links
        return [links[at] for at in spanning([(link.a, link.b) for link in links])]

    @cached_property
    def pairs(self) -> list[PairLayout]:
        """Those that are shown in full."""
        most = PAIRS_IN_A_COPY if self.reader is not None else None if self.whole else PAIRS_ON_A_PAGE
        return [
            PairLayout(self.finding, link, self.people[link.a], self.people[link.b], not self.whole)
            for link in self._joining[:most]
        ]

    @property
    def further_pairs(self) -> int:
        return len(self._joining) - len(self.pairs)

    @property
    def unfolded_pairs(self) -> int:
        return len(self.pairs) if self.whole or len(self.pairs) <= PAIRS_UNFOLDED else 1

    @property
    def lists_every_pair(self) -> bool:
        return len(self.people) <= SMALL_GROUP

    def pair_table(self) -> Table:
        links = self.finding.links if self.lists_every_pair else [pair.link for pair in self.pairs]
        rows = [
            (
                self._names(link.a, link.b, link.last_of),
                _same(link.counts),
                _errors(link.counts),
                sentences.where(self.finding, link, parts) if (parts := showing(link)) else MISSING,
                wording.once_in(once_in(link.score)),
            )
            for link in links
        ]
        if self.lists_every_pair:
            listed = {(link.a, link.b) for link in links}
            rows += [self._other_pair(a, b, one) for a, b, one in self.finding.agreements() if (a, b) not in listed]
        return Table((_("Pair"), *_count_heads(self.finding), _("The match shows in"), _("By chance")), rows)

    def _other_pair(self, a: int, b: int, counts: Agreement) -> tuple[str, str, str, str, str]:
        if any(a in team and b in team for team in self.finding.teams):
            return self._names(a, b), MISSING, MISSING, MISSING, _("Allowed teammates")
        return self._names(a, b), _same(counts), _errors(counts), MISSING, _("Not part of the evidence")

    def _names(self, a: int, b: int, last_of: int | None = None) -> str:
        names = [self.people[member].name for member in (a, b)]
        if last_of is not None:
            names[last_of == b] = _("%(name)s (last attempts)", name=names[last_of == b])
        return _("%(a)s and %(b)s", a=names[0], b=names[1])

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
    def has_retired(self) -> bool:
        return RETIRED in self.finding.members

    @property
    def ungraded(self) -> bool:
        """Whether some answer counts as wrong only for not being the commonest."""
        questions = (question for exam in self.finding.exams for question in exam.questions)
        return any(given and given.wrong and given.correct is None for one in questions for given in one.answers)


def _count_heads(finding: SharedAnswers) -> tuple[str, str]:
    return (_("Same mark"), _("Both wrong")) if finding.marks_only else (_("Same answer"), _("Same error"))


def _errors(counts: MatchCounts | Agreement | None) -> str:
    return MISSING if counts is None else number(counts.same_wrong)


def _same(counts: MatchCounts | Agreement | None) -> str:
    return MISSING if counts is None else out_of(counts.same, counts.shared)
