"""What a scan returns. Importing this costs neither scipy nor pandas, so web processes may."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from .arrays import Floats, Ints
from .cases import Verdict
from .course.matrix import AnswerMatrix
from .detectors.patterns.evidence import Pattern
from .inputs import Attempts, Exam, Learner, UnreadWork
from .questions.results import QuestionReview
from .settings import Settings


class Group(Struct, frozen=True):
    """Means over the group's pairs: the share of equal final answers, and the MAD of submission times."""

    members: tuple[Learner, ...]
    similarity: float | None
    seconds_apart: float | None


class Heatmap(Struct, frozen=True):
    """A square matrix over some learners, reordered. A cell is a byte from 0 (far) to 254 (close); 255 is unknown."""

    labels: tuple[Learner | None, ...]  # None for everyone who may not be named.
    cells: bytes
    far: float  # What 0 stands for: a similarity, or seconds apart.
    close: float
    logarithmic: bool = False
    groups: tuple[int, ...] = ()  # The sizes of the cases or clusters that come first along the diagonal.


class MethodResult(Struct, frozen=True):
    """What every method returns."""

    method: str
    groups: tuple[Group, ...]  # Strongest first.
    statistics: dict[str, float | int | bool] = field(name="facts")  # About the whole run, such as R-hat.
    heatmap: Heatmap | None = None  # Peng's: the largest group first.


class Dendrogram(Struct, frozen=True):
    """`merges` follows scipy's linkage: two earlier nodes and a height. Leaves are numbered left to right."""

    merges: tuple[tuple[int, int, float], ...]


class PairPlot(Struct, frozen=True):
    """Pairs counted in cells of answer similarity (rows) by seconds apart (columns)."""

    similarity_edges: tuple[float, ...]
    seconds_edges: tuple[float, ...]  # Empty, with one column of counts, where the course has no times.
    counts: tuple[tuple[int, ...], ...]
    sampled: bool  # The counts come from a sample of learners.


class RuleCounts(Struct, frozen=True):
    """The paper's fixed rule, in numbers of learners."""

    eligible: int
    by_answers: int
    by_time: int
    in_both_sets: int
    in_groups: int
    outside_cases: int  # In the rule's groups but in no case.
    teammates: int  # Those of the last who are in one group with an allowed teammate.
    timed: bool = True  # Without times of day, the rule can match nobody.


class Closeness(Struct, frozen=True):
    """The share of equal final answers, and the MAD of submission times."""

    similarity: float | None
    seconds_apart: float | None


class Distances(Struct, frozen=True):
    """The course by the measures of Jaramillo-Morillo et al."""

    rule: RuleCounts
    case_means: tuple[Closeness, ...]  # Over each case's pairs, in the verdict's order.


class Overview(Struct, frozen=True):
    """The figures. Only members of cases are named."""

    case_points: tuple[Closeness, ...]  # Each case's strongest pair, in the verdict's order.
    pairs: PairPlot
    shown: int  # Learners in the heatmaps: all, or the candidates' neighbourhoods.
    answers_heatmap: Heatmap | None
    time_heatmap: Heatmap | None
    answers_tree: Dendrogram | None  # The trees are of those whom the fixed rule matches.
    time_tree: Dendrogram | None


class ExamSummary(Struct, frozen=True):
    exam: Exam
    learners: int
    questions: int
    share_right: float | None
    first_time: float | None
    last_time: float | None
    due: float | None = None  # Of its last question. None if any has no due date, or the outline is unknown.


def exam_summaries(matrix: AnswerMatrix) -> tuple[ExamSummary, ...]:
    exams, sat = len(matrix.exams), matrix.sat.sum(0)
    _, wrong, right = (
        np.bincount(matrix.exam_of[matrix.question_of], counts, exams) for counts in matrix.marks_by_option
    )
    graded = wrong + right
    questions = np.bincount(matrix.exam_of, minlength=exams)
    due = np.full(exams, -np.inf)
    np.maximum.at(due, matrix.exam_of, [(problem and problem.due) or np.inf for problem in matrix.problems])
    summaries = []
    for number, times in enumerate(matrix.submitted_at.T):
        known = times[~np.isnan(times)]
        summary = ExamSummary(
            exam=matrix.exams[number],
            learners=int(sat[number]),
            questions=int(questions[number]),
            share_right=float(right[number] / graded[number]) if graded[number] else None,
            first_time=float(known.min()) if len(known) else None,
            last_time=float(known.max()) if len(known) else None,
            due=float(due[number]) if np.isfinite(due[number]) else None,
        )
        summaries.append(summary)
    return _with_writing(matrix, summaries)


def _with_writing(matrix: AnswerMatrix, summaries: list[ExamSummary]) -> tuple[ExamSummary, ...]:
    """Written answers count too. Exams that have no others come last."""
    writing, by_exam = matrix.writing, {summary.exam: summary for summary in summaries}
    exam_of = np.array([question.exam for question in writing.questions], np.intp)
    for number in np.unique(exam_of).tolist():
        exam, own = writing.exams[number], exam_of[writing.question] == number
        old, rows = by_exam.get(exam, ExamSummary(exam, 0, 0, None, None, None)), writing.row[own]
        if exam in matrix.exams:
            rows = np.r_[rows, np.flatnonzero(matrix.sat[:, matrix.exams.index(exam)])]
        times = np.array([old.first_time, old.last_time, *writing.time[own]], float)
        known = times[~np.isnan(times)].tolist()
        by_exam[exam] = replace(
            old,
            learners=len(np.unique(rows)),
            questions=old.questions + int(np.count_nonzero(exam_of == number)),
            first_time=min(known, default=None),
            last_time=max(known, default=None),
        )
    return tuple(by_exam.values())


class LeftOut(Struct, frozen=True):
    """What the settings took out of this course."""

    accounts: int  # That have submitted something.
    exams: tuple[Exam, ...]
    unread: dict[UnreadWork, int] = {}  # Whatever the settings are.

    @classmethod
    def of(cls, attempts: Attempts, settings: Settings) -> LeftOut:
        accounts = 0
        if settings.excluded:
            submitted = np.bincount(attempts.learner, minlength=len(attempts.learners)) > 0
            accounts = int(submitted[np.array(settings.leaves_out(attempts.learners), bool)].sum())
        return cls(accounts, tuple(exam for exam in attempts.exams if not settings.covers(exam)), attempts.unread)


class CourseResult(Struct, frozen=True):
    course_id: str
    settings: Settings
    learners: int
    questions: int
    attempts: int
    lost_firsts: int  # Answers left out because only retries were recorded.
    exams: tuple[ExamSummary, ...]
    verdict: Verdict
    left_out: LeftOut
    distances: Distances | None  # These two are None where they were not asked for.
    overview: Overview | None
    patterns: tuple[Pattern, ...] = ()
    review: QuestionReview = QuestionReview()


@dataclass(frozen=True)
class MeasuredPairs:
    """Every pair within each of a method's groups. `a` and `b` are rows of the answer matrix."""

    group: Ints  # Indexes the method's groups.
    a: Ints
    b: Ints
    statistic_name: str
    statistic: Floats
    p_value: Floats
