"""What the templates show. Figures and tables are made only where a template asks for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from collusion_edx.analysis.detectors.passed_on.evidence import EXAMPLES, Exchange, Guess, Handover, PassedOn
from collusion_edx.analysis.findings import once_in, strength_of
from collusion_edx.analysis.inputs import Exam
from collusion_edx.report.figures import Figure
from collusion_edx.report.formats import MISSING, Person, _, duration, filled
from collusion_edx.report.kinds.presenter import Doubt

from . import figures, sentences

# A generous guess at the bytes of a row of a long table, and of one direction's figures for each of its questions.
ROW_BYTES, FIGURE_BYTES = 600, 300


class ExchangeRow(NamedTuple):
    exchange: Exchange
    exam: str
    lesson: str
    wait: str


@dataclass(frozen=True)
class Direction:
    handover: Handover
    exams: Sequence[Exam]
    source: Person
    follower: Person
    fits: bool

    @cached_property
    def time_line(self) -> Figure | None:
        return figures.time_line(self.handover, self.exams, self.source, self.follower)

    @cached_property
    def with_and_without(self) -> Figure | None:
        return figures.with_and_without(self.handover, self.source, self.follower)

    def lesson_counts(self) -> list[tuple[str, str]]:
        return sentences.lesson_counts(self.handover)

    def examples(self) -> list[ExchangeRow]:
        """The hardest questions; in a source's copy, which has no marks, the first few."""
        return list(map(self._row, self.handover.hardest() or self.handover.exchanges[:EXAMPLES]))

    def by_exam(self) -> list[tuple[str, int, list[ExchangeRow]]]:
        """Each exam's title, its number of questions followed, and its rows in the order answered."""
        tables = []
        for exam, exchanges in groupby(self.handover.exchanges, lambda one: one.exam):
            own = sorted(exchanges, key=lambda one: one.reply.time or 0)
            tables.append((self.exams[exam].title, sum(one.followed for one in own), list(map(self._row, own))))
        return tables

    def guesses(self) -> list[tuple[str, Guess]]:
        """Each with its exam's title."""
        return [(self.exams[one.exam].title, one) for one in self.handover.guesses]

    def _row(self, one: Exchange) -> ExchangeRow:
        if one.seconds is None:
            wait = MISSING
        elif one.seconds == 0:
            wait = _("At the same recorded time")
        else:
            wait = filled(
                _("%(time)s later") if one.seconds > 0 else _("%(time)s earlier"), time=duration(abs(one.seconds))
            )
        lesson = sentences.lesson_words(one.lesson.way) if one.lesson else ""
        return ExchangeRow(one, self.exams[one.exam].title, lesson, wait)


class PairOfAccounts(NamedTuple):
    once_in: float
    other: Person  # In a member's copy.
    directions: list[Direction]
    reasons: list[str]
    doubts: list[str]


def page_context(
    finding: PassedOn, people: Sequence[Person], budget: int | None, reader: int | None
) -> dict[str, object]:
    pairs, spent = [], 0
    for handovers in finding.directions():
        first = handovers[0]
        other = people[first.source if reader == first.follower else first.follower]
        directions: list[Direction] = []
        reasons: list[str] = []
        doubts: list[Doubt] = []
        for handover in handovers:
            source, follower = people[handover.source], people[handover.follower]
            spent += (ROW_BYTES + FIGURE_BYTES) * len(handover.exchanges) + ROW_BYTES * len(handover.guesses) // 2
            directions.append(Direction(handover, finding.exams, source, follower, budget is None or spent <= budget))
            if reader is None:
                reasons += sentences.reasons(handover, source.name, follower.name)
                doubts += sentences.doubts(handover, source.name, follower.name)
            else:
                reasons += sentences.reasons_in_a_copy(handover, reader, other.name)
                doubts += sentences.doubts_in_a_copy(handover, reader, other.name)
        doubts += sentences.pair_doubts(handovers)
        pairs.append(
            PairOfAccounts(
                once_in(first.score), other, directions, reasons, list(dict.fromkeys(one.words for one in doubts))
            )
        )
    every = [direction for pair in pairs for direction in pair.directions]
    score = max(handover.score for handover in finding.handovers)
    return {
        "people": people,
        "reader": reader,
        "strength": strength_of(score),
        "once_in": once_in(score),
        "guessing": any(handover.guessing for handover in finding.handovers),
        "pairs": pairs,
        "drawn": [one for at, one in enumerate(every) if one.handover.exchanges and (one.fits or not at)],
        "tabled": [one for one in every if one.handover.exchanges and one.fits],
        # One account may serve several learners, and its guesses are shown once.
        "guessers": list({one.handover.source: one for one in every if one.handover.guesses and one.fits}.values()),
        "cut_short": not all(one.fits for one in every),
    }
