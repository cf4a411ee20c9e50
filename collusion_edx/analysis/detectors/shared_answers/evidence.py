"""The evidence of shared answers: some learners' answers, and how those of two of them match.

Members are given by their position in the finding. Every count is of one pair, and is made from the answers that the
pages show.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import combinations
from statistics import fmean, median
from typing import ClassVar, NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from collusion_edx.analysis.course.equal_answers import canonical
from collusion_edx.analysis.course.matrix import DAY
from collusion_edx.analysis.findings import MOST_ONCE_IN, Agreement, Amount, CaseKind, Finding, Pair, Tally
from collusion_edx.analysis.inputs import NO_VARIANT, Exam

# All chosen, and not derived.
RARE = 0.1  # Pages call an answer rare if under this share of the classmates who answered gave it.
SMALL_GROUP = 6  # It keeps all of its links. A larger group keeps only those that hold it together.

MOST_TELLING = 5
PAIRS_IN_A_COPY = 3
FEW_ERRORS = 5  # Pages say that up to this many shared errors are few.


class Given(Struct, frozen=True, gc=False):
    """A member's answer to a question. Classmates are those outside the finding, at any attempt."""

    code: int  # Equal exactly for equal answers. Texts are not: two pictures may share one.
    text: str
    correct: bool | None  # As graded.
    wrong: bool  # Graded wrong or, where nobody was graded, not the commonest answer.
    classmates: int  # How many gave it too.
    time: float | None
    commonest_error: bool = False  # No wrong answer was given by more classmates.

    # Only where learners get figures of their own. There the code, and so `classmates`, is that of all right answers,
    # or of all errors by one factor.
    variant: int | None = None
    key: str | None = None  # The variant's, if any learner had that right.
    factor: float | None = None  # A wrong number over that key.

    def matches(self, other: Given) -> bool:
        """By their code or, on any figures, by what was typed."""
        return self.code == other.code or (self.variant is not None and canonical(self.text) == canonical(other.text))


class QuestionEvidence(Struct, frozen=True, gc=False):
    key: str
    title: str
    answers: tuple[Given | None, ...]  # By member: the first attempt.
    classmates: int  # How many answered.
    blank: tuple[int, ...] = ()  # Members without an answer who submitted it blank. Others may never have seen it.


class ExamEvidence(Struct, frozen=True):
    exam: Exam
    questions: tuple[QuestionEvidence, ...]  # Those that some member answered.
    holds: bool  # The match of some pair shows in it.
    submitted: tuple[float | None, ...]  # By member: the last submission.
    class_times: tuple[float, ...]  # Evenly spaced quantiles of the class's last submissions.
    clock: int = 0  # The seconds to which its times are rounded: `AnswerMatrix.clocks`.


class MatchCounts(Struct, frozen=True, gc=False):
    shared: int  # Questions that both answered.
    same: int
    same_wrong: int

    # Of `same_wrong`:
    set_aside: int = 0  # They did not count, since an innocent pattern fits.
    rare: int = 0  # They counted, and few classmates made them.
    commonest: int = 0


class Sign(StrEnum):
    """What a pair's answers in one exam say for their sharing them."""

    CLEAR = "clear"
    SLIGHT = "slight"
    NONE = "none"


class PairInExam(Struct, frozen=True):
    """Times are those of first attempts at the same question."""

    exam: int  # A position in the finding's exams.
    counts: MatchCounts | None = None  # None in a member's copy.
    sign: Sign | None = None  # None unless the pair's match was weighed in this exam and passed the bar.
    weights: tuple[float, ...] = ()  # Log likelihood ratios, one for each of the exam's questions, or none.
    set_aside: tuple[str, ...] = ()  # Keys of the questions whose shared error did not count.
    retries: dict[str, Given] = {}  # By key: the last attempts of `Link.last_of` that are not first attempts.

    gap: float | None = None  # The median of the seconds between them.
    earlier: tuple[int, int] = (0, 0)  # How often each of the two was the earlier.
    kept_pace: bool = False  # They kept step in it. Where the link has no `steps`, only that they stayed close.
    closer_pairs: float | None = None  # The share of the class's pairs who were as close in time.


class Likeness(StrEnum):
    """What the answers of one pair allow to be said."""

    LINKED = "linked"  # Their own score passes the course's bar.
    CHANCE = "chance"
    SLIGHT = "slight"  # Unusual, but not enough for a case.
    OUTSIDE_CAUSE = "outside_cause"  # Too alike for chance, but no more than two who lean on one sheet or habit.
    TEAMMATES = "teammates"

    # Nothing can be told.
    CLASS_TOO_SMALL = "class_too_small"
    TOO_FEW_ANSWERS = "too_few_answers"
    TOO_FEW_SHARED = "too_few_shared"
    TOO_FEW_ERRORS = "too_few_errors"


class Steps(Struct, frozen=True):
    """How two learners kept step: they moved on to the next question together, however long the last one took."""

    together: int
    moves: int  # From one question to the next, where that took long enough to tell.
    expected: float  # The number of `together` for two who each keep their own pace.


class ClassPairs(Struct, frozen=True):
    """The pairs of the learners outside the finding, or of a sample of them, by their shared first errors."""

    cells: tuple[tuple[int, int, int], ...]  # The errors to expect, rounded; the errors shared; and how many pairs.
    sampled: bool


class LinkOutline(Struct, frozen=True):
    """What a member's copy keeps of `MatchCounts`: each point for innocence, too coarsely for a mark to follow."""

    differences: Amount
    few_errors: bool
    commonest: Amount
    set_aside: Amount

    @classmethod
    def of(cls, counts: MatchCounts) -> LinkOutline:
        errors = counts.same_wrong
        return cls(
            Amount.beyond_a_few(counts.shared - counts.same, counts.shared),
            errors <= FEW_ERRORS,
            Amount.of(counts.commonest, errors),
            Amount.of(counts.set_aside, errors),
        )


class TraceKind(StrEnum):
    OTHER_FIGURES = "other_figures"  # It is wrong for their own figures, and right for the other's.
    SAME_NUMBER = "same_number"  # Both typed this wrong number, although their figures differ.
    SAME_DIGITS = "same_digits"  # Both typed this right answer, whose last digits few others have.


class Trace(Struct, frozen=True):
    """An answer of one of a pair that leads to the other. Of a retired member's, only `kind` and `typed_by` remain."""

    kind: TraceKind
    typed_by: int
    key: str = ""  # The question's.
    text: str = ""
    own_key: str | None = None  # The keys of the two variants, where known.
    others_key: str | None = None
    retried: bool = False  # Not both were first attempts.
    classmates: int = 0  # To how many other learners it leads as well,
    answered: int = 0  # of how many.


class Link(Struct, frozen=True):
    """Two members who were compared."""

    a: int
    b: int
    likeness: Likeness
    score: float  # Their own.
    counts: MatchCounts | None  # None in a member's copy.
    exams: tuple[PairInExam, ...]  # Those in which both answered some question.
    seconds_apart: float | None = None  # The mean gap between their last submissions of each exam.
    last_of: int | None = None  # The member whose last attempts were compared with the other's first.
    company: int = 0  # Other learners who follow their shared errors too.
    expected_errors: float | None = None  # `counts.same_wrong`, if these two had answered independently.
    steps: Steps | None = None  # Only if they kept step, in the exams that have `kept_pace`.
    outline: LinkOutline | None = None  # Only in a member's copy.
    traces: tuple[Trace, ...] = ()  # Only if they link the two by themselves. The rarest come first.
    only_traces: bool = False  # Their shared errors do not.
    next_best_fit: int | None = None  # The most of the OTHER_FIGURES traces that fit any one other learner.

    def other(self, member: int) -> int:
        return self.a + self.b - member


class Compared(NamedTuple):
    question: QuestionEvidence
    a: Given
    b: Given

    @property
    def shared_error(self) -> bool:
        return self.a.wrong and self.b.wrong and self.a.matches(self.b)


def compared(
    questions: Sequence[QuestionEvidence], a: int, b: int, last_of: int | None, retries: Mapping[str, Given]
) -> Iterator[Compared]:
    for question in questions:
        first, second = question.answers[a], question.answers[b]
        if first and second:
            if retries and (retry := retries.get(question.key)):
                first, second = (retry, second) if last_of == a else (first, retry)
            yield Compared(question, first, second)


def matching(answers: Iterable[tuple[Given | None, Given | None]]) -> tuple[int, int, int]:
    """On how many questions two members both answered, gave the same answer, and gave the same wrong one."""
    shared = same = same_wrong = 0
    for a, b in answers:
        if a and b:
            shared += 1
            if a.matches(b):
                same += 1
                same_wrong += a.wrong and b.wrong
    return shared, same, same_wrong


def count(answers: Sequence[Compared], set_aside: Sequence[str]) -> MatchCounts:
    errors = [one for one in answers if one.shared_error]
    counted = [one for one in errors if one.question.key not in set_aside]
    # How many classmates gave an answer is known by code.
    coded = [one for one in errors if one.a.code == one.b.code]
    return MatchCounts(
        *matching((one.a, one.b) for one in answers),
        set_aside=len(errors) - len(counted),
        rare=sum(
            one.a.classmates < RARE * one.question.classmates for one in coded if one.question.key not in set_aside
        ),
        commonest=sum(one.a.commonest_error for one in coded),
    )


def total(exams: Sequence[PairInExam]) -> MatchCounts:
    parts = [exam.counts for exam in exams if exam.counts]
    return MatchCounts(*(sum(getattr(part, name) for part in parts) for name in MatchCounts.__struct_fields__))


def timing(questions: Sequence[QuestionEvidence], a: int, b: int) -> tuple[float | None, tuple[int, int]]:
    """The `gap` and `earlier` of a `PairInExam`."""
    lags = [
        second.time - first.time
        for question in questions
        if (first := question.answers[a]) and (second := question.answers[b])
        if first.time is not None and second.time is not None
    ]
    return median(map(abs, lags)) if lags else None, (sum(lag > 0 for lag in lags), sum(lag < 0 for lag in lags))


def sign_of(weight: float) -> Sign:
    """Clear where the answers are ten times likelier if shared than if given alone."""
    return Sign.CLEAR if weight > math.log(10) else Sign.SLIGHT if weight > 0 else Sign.NONE


def spanning(pairs: Sequence[tuple[int, int]]) -> list[int]:
    """Which of these pairs, given strongest first, join two who are not yet joined through stronger ones.

    They are fewer than the members, and hold each member's strongest.
    """
    leader: dict[int, int] = {}

    def top(member: int) -> int:
        while leader.setdefault(member, member) != member:
            leader[member] = leader[leader[member]]
            member = leader[member]
        return member

    kept = []
    for at, (a, b) in enumerate(pairs):
        if top(a) != top(b):
            leader[top(a)] = top(b)
            kept.append(at)
    return kept


class SharedError(NamedTuple):
    exam: Exam
    question: QuestionEvidence
    answer: Given  # That of `Link.a`.
    other: Given  # That of `Link.b`. On other figures it is another number.
    retried: bool  # `Link.last_of` gave it only at the last attempt.
    seconds_apart: float | None


class SharedAnswers(Finding, frozen=True, tag=CaseKind.SHARED_ANSWERS.value):
    """A scan's finding, or a few learners whom staff compared: then every two have a link, LINKED or not."""

    FORMAT: ClassVar[int] = 2

    links: tuple[Link, ...]  # Strongest first, with each member's strongest. In a large group, few besides.
    exams: tuple[ExamEvidence, ...]  # In the course's order.
    teams: tuple[tuple[int, ...], ...] = ()  # Members who are allowed to work together.
    judged: int | None = None  # Learners in the class.
    marks_only: bool = False  # The data says who was right, and not what they answered.
    was_format_1: bool = False  # So it knows no teams, and in a group not which exams show which pair's match.
    class_pairs: ClassPairs | None = None

    def pairs(self) -> list[Pair]:
        return [Pair(link.a, link.b, self.kind, link.score) for link in self.links if link.likeness is Likeness.LINKED]

    def agreements(self) -> Iterator[tuple[int, int, Agreement]]:
        """A link has its own counts, which may be of last attempts, and which outlast a member's retirement."""
        linked = {frozenset((link.a, link.b)): link for link in self.links}
        questions = [question for exam in self.exams for question in exam.questions]
        answers = [[question.answers[member] for question in questions] for member in range(len(self.members))]
        for a, b in combinations(range(len(self.members)), 2):
            if (link := linked.get(frozenset((a, b)))) and (own := link.counts):
                yield a, b, Agreement(own.shared, own.same, own.same_wrong, link.seconds_apart, link.last_of)
            elif self.members[a].key and self.members[b].key:
                times = ((exam.submitted[a], exam.submitted[b]) for exam in self.exams if exam.clock < DAY)
                gaps = [abs(first - second) for first, second in times if first is not None and second is not None]
                counts = matching(zip(answers[a], answers[b], strict=True))
                yield a, b, Agreement(*counts, fmean(gaps) if gaps else None)

    def exam_keys(self) -> tuple[str, ...]:
        return tuple(exam.exam.key for exam in self.exams if exam.holds)

    def links_of(self, member: int) -> list[Link]:
        return [link for link in self.links if member in (link.a, link.b)]

    def tally(self, member: int) -> Tally | None:
        for link in self.links:
            if member in (link.a, link.b) and (counts := link.counts):
                return Tally(link.other(member), counts.shared, counts.same, counts.same_wrong, len(link.traces))
        return None

    def compared(self, link: Link, part: PairInExam) -> Iterator[Compared]:
        return compared(self.exams[part.exam].questions, link.a, link.b, link.last_of, part.retries)

    def telling_errors(self, link: Link) -> list[SharedError]:
        """The pair's shared errors that counted, in the exams in which the match shows. The rarest come first."""
        if link.likeness is Likeness.TEAMMATES or link.only_traces:
            return []
        errors = [
            SharedError(
                self.exams[part.exam].exam,
                one.question,
                one.a,
                one.b,
                one.question.key in part.retries,
                None if None in (part.gap, one.a.time, one.b.time) else abs((one.a.time or 0) - (one.b.time or 0)),
            )
            for part in counting(link)
            for one in self.compared(link, part)
            if one.shared_error and one.a.code == one.b.code and one.question.key not in part.set_aside
        ]
        return sorted(errors, key=lambda error: (error.answer.classmates + 1) / (error.question.classmates + 1))

    def question_weights(self, member: int) -> dict[str, float]:
        """Where the member has several links, the strongest that holds the question."""
        found: dict[str, float] = {}
        for link in reversed(self.links_of(member)):
            for part in link.exams:
                questions = self.exams[part.exam].questions
                for question, weight in zip(questions, part.weights or [0.0] * len(questions), strict=True):
                    if question.answers[link.a] and question.answers[link.b]:
                        found[question.key] = weight
        return found

    def telling_questions(self) -> frozenset[str]:
        linked = [link for link in self.links if link.likeness is Likeness.LINKED]
        errors = frozenset(error.question.key for link in linked for error in self.telling_errors(link))
        return errors | {trace.key for link in linked for trace in link.traces if trace.key}

    @property
    def randomised(self) -> bool:
        """Whether some question gave its members figures of their own."""
        questions = (question for exam in self.exams for question in exam.questions)
        return any(given and given.variant is not None for question in questions for given in question.answers)

    def without(self, members: Collection[int]) -> Self:
        """Their pairs keep the counts, but nothing by question, from which the other's answers would give theirs."""

        def question(one: QuestionEvidence) -> QuestionEvidence:
            answers = tuple(None if at in members else given for at, given in enumerate(one.answers))
            return replace(one, answers=answers, blank=tuple(at for at in one.blank if at not in members))

        def exam(one: ExamEvidence) -> ExamEvidence:
            submitted = tuple(None if at in members else time for at, time in enumerate(one.submitted))
            return replace(one, questions=tuple(map(question, one.questions)), submitted=submitted)

        def link(one: Link) -> Link:
            if one.a not in members and one.b not in members:
                return one
            parts = tuple(replace(part, weights=(), set_aside=(), retries={}) for part in one.exams)
            return replace(one, exams=parts, traces=tuple(Trace(trace.kind, trace.typed_by) for trace in one.traces))

        return replace(self, links=tuple(map(link, self.links)), exams=tuple(map(exam, self.exams)))

    def seen_by(self, member: int) -> Self:
        """Only a few telling errors are left of the answers, and no count.

        Whoever knows their own mark, and that they differ from another on two questions, knows the other's mark.
        """
        own = self.links_of(member)
        shown = [{error.question.key for error in self.telling_errors(link)[:MOST_TELLING]} for link in own]
        shown[PAIRS_IN_A_COPY:] = [set()] * len(own[PAIRS_IN_A_COPY:])
        givers: dict[str, set[int]] = {}
        for link, keys in zip(own, shown, strict=True):
            for key in keys:
                givers.setdefault(key, set()).update((link.a, link.b))
        traces = {(link.a, link.b): link.traces[:MOST_TELLING] for link in own[:PAIRS_IN_A_COPY]}
        givers = {trace.key: set[int]() for some in traces.values() for trace in some} | givers

        def seen(given: Given, at: int | None) -> Given:
            """Of another's answer to other figures, only that it is the same error."""
            return (
                given
                if at == member or given.variant is None
                else replace(given, text="", variant=NO_VARIANT, key=None)
            )

        def trace(one: Trace) -> Trace:
            return replace(one, others_key=None) if one.typed_by == member else replace(one, own_key=None)

        def question(one: QuestionEvidence) -> QuestionEvidence:
            answers = [given if at in givers[one.key] else None for at, given in enumerate(one.answers)]
            for link, keys in zip(own, shown, strict=True):
                if link.last_of is not None and link.last_of != member and one.key in keys:
                    # The other's first attempt was not compared, and may have been right.
                    retry = next((part.retries[one.key] for part in link.exams if one.key in part.retries), None)
                    answers[link.last_of] = retry or answers[link.last_of]
            return replace(one, answers=tuple(given and seen(given, at) for at, given in enumerate(answers)), blank=())

        def pair(link: Link, keys: set[str]) -> Link:
            parts = tuple(
                replace(
                    part,
                    counts=None,
                    weights=(),
                    earlier=(0, 0),
                    set_aside=(),
                    retries={key: seen(retry, link.last_of) for key, retry in part.retries.items() if key in keys},
                )
                for part in link.exams
            )
            link = replace(link, traces=tuple(map(trace, traces.get((link.a, link.b), ()))), next_best_fit=None)
            outline = LinkOutline.of(link.counts) if link.counts else link.outline
            # The errors to expect depend on the other's ability.
            return replace(
                link, score=min(link.score, ceiling), counts=None, exams=parts, expected_errors=None, outline=outline
            )

        # Beyond the cap, a score only tells how nearly identical the two sets of answers are.
        ceiling = math.log(MOST_ONCE_IN)
        holding = {part.exam for link in own for part in showing(link)}
        return replace(
            self,
            scores=tuple(min(score, ceiling) if at == member else 0.0 for at, score in enumerate(self.scores)),
            links=tuple(map(pair, own, shown)),
            exams=tuple(
                replace(
                    exam,
                    questions=tuple(question(one) for one in exam.questions if one.key in givers),
                    holds=at in holding,
                    submitted=(None,) * len(self.members),
                    class_times=(),
                )
                for at, exam in enumerate(self.exams)
            ),
            teams=tuple(team for team in self.teams if member in team),
            class_pairs=None,
        )


def showing(link: Link) -> list[PairInExam]:
    """The exams in which a pair's match shows. Many short exams can prove together what none does clearly."""
    clear = [part for part in link.exams if part.sign is Sign.CLEAR]
    return clear or [part for part in link.exams if part.sign is Sign.SLIGHT]


def counting(link: Link) -> list[PairInExam]:
    """The only exams whose errors and times may be held against a pair. All count where none was weighed."""
    return showing(link) or [part for part in link.exams if part.sign is None]
