"""What a finding of answers passed on holds. The *source* learns the key, and the *follower* answers soon after."""

import math
from collections.abc import Collection
from enum import StrEnum
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from collusion_edx.analysis.findings import MOST_ONCE_IN, Amount, CaseKind, Finding, Pair, Tally
from collusion_edx.analysis.inputs import Exam

# These only choose what pages show.
EXAMPLES = 5
LEAST_ALONE = 5  # Fewer questions than this say nothing of how a learner does alone.


class LearntBy(StrEnum):
    """How an account came by a question's key."""

    FIRST_ATTEMPT = "first_attempt"
    RETRY = "retry"
    SHOW_ANSWER = "show_answer"  # The problem's settings grant it.
    PRESSED = "pressed"  # Show Answer, where the settings are unknown: the platform logs a refused press too.


class Lesson(Struct, frozen=True, gc=False):
    """When and how an account could first know a question's right answer."""

    time: float
    way: LearntBy | None  # None in another member's copy.


class Reply(Struct, frozen=True, gc=False):
    """The follower's first attempt. Another member's copy has only its time."""

    time: float | None
    text: str | None = None
    right: bool | None = None
    weight: float = 0  # Roughly, its log likelihood ratio.


class Exchange(Struct, frozen=True, gc=False):
    """A question that the follower answered."""

    key: str
    title: str
    exam: int  # A position in the finding's exams.
    class_right: float  # The share of all first attempts at it that were right.
    followed: bool  # The reply came after the lesson, and within the handover's window.
    lesson: Lesson | None
    reply: Reply

    @property
    def seconds(self) -> float | None:
        """From the lesson to the reply; negative if the reply came first."""
        return None if self.lesson is None or self.reply.time is None else self.reply.time - self.lesson.time


class Guess(Struct, frozen=True, gc=False):
    """The first thing that a source who seems to guess did at a question."""

    title: str
    exam: int
    class_right: float
    text: str | None  # None where it pressed Show Answer before any attempt.
    right: bool


class Showing(Struct, frozen=True):
    """How one account's first attempts at some questions went."""

    questions: int
    right: int
    class_right: float  # How many of them the class, on average, got right.


class ExamPlace(Struct, frozen=True):
    """Where the follower stands among an exam's learners, by how closely each followed the source."""

    exam: int
    followed: int
    questions: int
    place: int  # 1 if no classmate outside the case followed as closely.
    learners: int


class Alone(StrEnum):
    """How the follower did on the questions without a lead."""

    TOO_FEW = "too_few"
    WELL = "well"  # With at most half the class's errors.
    USUAL = "usual"


class HandoverOutline(Struct, frozen=True):
    """What a member's copy keeps of a handover's counts: each point for innocence, and no number."""

    wrong_with_lead: Amount
    alone: Alone | None
    ties: bool


class Handover(Struct, frozen=True):
    """One direction of a pair. A `Showing` is None where it is not the reader's to see, or its learner has retired."""

    source: int
    follower: int
    score: float  # The pair's, over both directions.
    window: float  # Seconds.
    questions: int  # These two are 0 in a member's copy, as in its `places`.
    followed: int
    typical_seconds: float  # The median over the questions followed.
    guessing: bool  # The source's first attempts in the course look like guesses.
    settings_known: bool  # Of every question followed, so that what the source was shown is known.
    source_alone: Showing | None  # Pressing Show Answer with no attempt counts as a miss.
    with_lead: Showing | None  # The follower's, on the questions followed.
    without_lead: Showing | None  # On those that the source had not just had the key to.
    look_alikes: int  # Other pairs seen that followed about as closely, and erred too often to have been told.
    places: tuple[ExamPlace, ...]  # For the exams with a question followed.
    exchanges: tuple[Exchange, ...]
    guesses: tuple[Guess, ...] = ()  # What `source_alone` counts, where the source is `guessing`.
    outline: HandoverOutline | None = None  # Only in a member's copy.

    @property
    def alone(self) -> Alone | None:
        if (own := self.without_lead) is None:
            return self.outline.alone if self.outline else None
        if own.questions < LEAST_ALONE:
            return Alone.TOO_FEW
        return Alone.WELL if own.questions - own.right <= (own.questions - own.class_right) / 2 else Alone.USUAL

    @property
    def ties(self) -> int:
        """The questions on which the clock cannot tell who came first."""
        return sum(one.seconds == 0 for one in self.exchanges)

    def hardest(self) -> list[Exchange]:
        """The questions followed and got right on which the class did worst."""
        right = [one for one in self.exchanges if one.followed and one.reply.right]
        return sorted(right, key=lambda one: one.class_right)[:EXAMPLES]


class PassedOn(Finding, frozen=True, tag=CaseKind.PASSED_ON.value):
    exams: tuple[Exam, ...]
    handovers: tuple[Handover, ...]  # Strongest first.

    def directions(self) -> list[list[Handover]]:
        """Each pair's one or two directions."""
        pairs: dict[frozenset[int], list[Handover]] = {}
        for handover in self.handovers:
            pairs.setdefault(frozenset((handover.source, handover.follower)), []).append(handover)
        return list(pairs.values())

    def pairs(self) -> list[Pair]:
        return [Pair(first.source, first.follower, self.kind, first.score) for first, *_other in self.directions()]

    def exam_keys(self) -> tuple[str, ...]:
        shown = {place.exam for handover in self.handovers for place in handover.places}
        return tuple(self.exams[exam].key for exam in sorted(shown))

    def tally(self, member: int) -> Tally | None:
        """Over both directions: the questions, those answered soon after the other had the key, and those right."""
        both = next((pair for pair in self.directions() if member in (pair[0].source, pair[0].follower)), None)
        if both is None or any(handover.with_lead is None for handover in both):
            return None
        return Tally(
            partner=both[0].source + both[0].follower - member,
            questions=len({exchange.key for handover in both for exchange in handover.exchanges}),
            matching=sum(handover.followed for handover in both),
            telling=sum(handover.with_lead.right for handover in both if handover.with_lead),
        )

    def question_weights(self, member: int) -> dict[str, float]:
        weights: dict[str, float] = {}
        for handover in self._about(member):
            for exchange in handover.exchanges:
                weights[exchange.key] = max(weights.get(exchange.key, 0), exchange.reply.weight, key=abs)
        return weights

    def telling_questions(self) -> frozenset[str]:
        return frozenset(
            exchange.key
            for one in self.handovers
            for exchange in one.exchanges
            if exchange.followed and exchange.reply.right
        )

    def without(self, members: Collection[int]) -> Self:
        def cleared(handover: Handover) -> Handover:
            if handover.source in members:
                exchanges = tuple(replace(exchange, lesson=None) for exchange in handover.exchanges)
                handover = replace(handover, source_alone=None, guesses=(), exchanges=exchanges)
            if handover.follower in members:
                handover = replace(handover, with_lead=None, without_lead=None, exchanges=())
            return handover

        return replace(self, handovers=tuple(map(cleared, self.handovers)))

    def seen_by(self, member: int) -> Self:
        """Only a few examples are left, and no count.

        Where the key can only be learnt by being right, the number of questions followed is the source's mark.
        """

        def copied(handover: Handover) -> Handover:
            if handover.follower == member:
                examples = [
                    replace(one, lesson=one.lesson and Lesson(one.lesson.time, None)) for one in handover.hardest()
                ]
            else:  # The first ones, since a choice of the hardest would say which the follower got right.
                examples = [replace(one, reply=Reply(one.reply.time)) for one in handover.exchanges if one.followed]
            led = handover.with_lead or Showing(0, 0, 0)
            wrong = Amount.beyond_a_few(led.questions - led.right, led.questions)
            return replace(
                handover,
                score=min(handover.score, ceiling),
                questions=0,
                followed=0,
                source_alone=None,
                with_lead=None,
                without_lead=None,
                places=tuple(replace(place, followed=0, questions=0) for place in handover.places),
                exchanges=tuple(examples[:EXAMPLES]),
                guesses=(),
                outline=handover.outline or HandoverOutline(wrong, handover.alone, handover.ties > 0),
            )

        ceiling = math.log(MOST_ONCE_IN)  # Beyond it, a score only tells how many questions were followed.
        scores = tuple(min(score, ceiling) if at == member else 0.0 for at, score in enumerate(self.scores))
        return replace(self, scores=scores, handovers=tuple(map(copied, self._about(member))))

    def _about(self, member: int) -> list[Handover]:
        return [handover for handover in self.handovers if member in (handover.source, handover.follower)]
