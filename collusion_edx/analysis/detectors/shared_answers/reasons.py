"""Writes out the evidence of a group, or of any few learners, in time that follows their own answers."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints, evenly_spaced
from collusion_edx.analysis.course.equal_answers import canonical
from collusion_edx.analysis.course.matrix import DAY, AnswerMatrix, Cells
from collusion_edx.analysis.course.typed import NONE
from collusion_edx.analysis.groups import Teams
from collusion_edx.analysis.inputs import NO_MARK

from .evidence import (
    SMALL_GROUP,
    ClassPairs,
    ExamEvidence,
    Given,
    Likeness,
    Link,
    PairInExam,
    QuestionEvidence,
    SharedAnswers,
    compared,
    count,
    showing,
    sign_of,
    spanning,
    timing,
    total,
)
from .model import Honest
from .search import LinkedGroup, Weighing

MARKS = {canonical("0"), canonical("1")}
_CORRECT = {1: True, 0: False, NO_MARK: None}
QUANTILES = 41
LEAST_SCORE = -1e3  # JSON has no infinity.

PLOTTED_LEARNERS = 300  # Their 44,850 pairs fill any figure.


class Reasons:
    """`weigh` gives the statistics of two rows, and `judged` is the number of learners that they rest on."""

    def __init__(
        self,
        matrix: AnswerMatrix,
        teams: Teams,
        weigh: Callable[[int, int], Weighing],
        judged: int,
        all_pairs: AllPairs | None,
    ) -> None:
        self._all_pairs = all_pairs
        self._matrix, self._weigh, self._judged = matrix, weigh, judged
        self._class = _Popularity(matrix)
        self._class_times = [_quantiles(times[~np.isnan(times)]) for times in matrix.submitted_at.T]
        self._teams_of: dict[int, list[int]] = defaultdict(list)
        for team, members in enumerate(teams.rows):
            for row in members.tolist():
                self._teams_of[row].append(team)

    def case(self, group: LinkedGroup) -> SharedAnswers:
        score = dict(zip(group.rows.tolist(), group.scores.tolist(), strict=True))
        rows = sorted(score, key=lambda row: self._matrix.learners[row].username)
        pairs = [(a, b) for a, b in group.links.tolist()]
        if len(rows) > SMALL_GROUP:
            pairs = [pairs[at] for at in spanning(pairs)]
        return self._finding(rows, [score[row] for row in rows], [self._weigh(*pair) for pair in pairs])

    def compare(self, rows: Sequence[int]) -> SharedAnswers:
        weighings = [self._weigh(a, b) for a, b in combinations(rows, 2)]
        weighings.sort(key=lambda one: (one.likeness is Likeness.LINKED, one.score), reverse=True)
        scores = [next(one.score for one in weighings if row in one.rows) for row in rows]
        return self._finding(list(rows), scores, weighings)

    def _finding(self, rows: list[int], scores: list[float], weighings: list[Weighing]) -> SharedAnswers:
        matrix = self._matrix
        classmates = _Classmates(self._class, matrix, rows)
        firsts = [classmates.given(matrix.firsts, row) for row in rows]
        blanks = [self._left_blank(row) - own.keys() for row, own in zip(rows, firsts, strict=True)]
        any_blank, columns = set[int]().union(*blanks), sorted(set[int]().union(*firsts))
        by_exam: dict[int, dict[int, QuestionEvidence]] = defaultdict(dict)
        for column, answers in zip(columns, zip(*(map(own.get, columns) for own in firsts), strict=True), strict=True):
            item, answered = matrix.questions[column], classmates.answered(column)
            blank = tuple(at for at, own in enumerate(blanks) if column in own) if column in any_blank else ()
            by_exam[item.exam][column] = QuestionEvidence(item.key, item.title, answers, answered, blank)
        links = tuple(self._link(rows, weighing, by_exam, classmates) for weighing in weighings)
        holding = {part.exam for link in links for part in showing(link)}
        submitted = matrix.submitted_at[rows].T.tolist()
        return SharedAnswers(
            members=tuple(matrix.learners[row] for row in rows),
            scores=tuple(max(score, LEAST_SCORE) for score in scores),
            links=links,
            exams=tuple(
                ExamEvidence(
                    exam=matrix.exams[exam],
                    questions=tuple(questions.values()),
                    holds=at in holding,
                    submitted=tuple(map(_known, submitted[exam])),
                    class_times=self._class_times[exam],
                    clock=int(matrix.clocks[exam]),
                )
                for at, (exam, questions) in enumerate(by_exam.items())
            ),
            teams=self._teams(rows),
            judged=self._judged,
            marks_only=all(answer in MARKS for answer in matrix.answers),
            class_pairs=self._all_pairs.without(rows) if self._all_pairs else None,
        )

    def _link(
        self,
        rows: list[int],
        weighing: Weighing,
        by_exam: dict[int, dict[int, QuestionEvidence]],
        classmates: _Classmates,
    ) -> Link:
        a, b = sorted(map(rows.index, weighing.rows))
        likeness, weights, counted = weighing.likeness, weighing.weights, set(weighing.counted_errors)
        traces = weighing.traced.traces if weighing.traced else {}
        counted.update(traces)
        weighed = not weighing.only_traced and likeness in (
            Likeness.LINKED,
            Likeness.CHANCE,
            Likeness.SLIGHT,
            Likeness.OUTSIDE_CAUSE,
        )
        last_of, last = None, {}
        if weighing.last_of is not None and weighing.retried:
            last_of, given = rows.index(weighing.last_of), classmates.given(self._matrix.retries, weighing.last_of)
            last = {column: given[column] for column in weighing.retried}

        parts, timed = [], self._matrix.clocks < DAY  # Dates alone say nothing of how far apart two answers were.
        for at, (exam, by_column) in enumerate(by_exam.items()):
            questions = list(by_column.values())
            retries = {question.key: last[column] for column, question in by_column.items() if column in last}
            if not (answers := list(compared(questions, a, b, last_of, retries))):
                continue
            doubtful = {question.key for column, question in by_column.items() if weighed and column not in counted}
            set_aside = tuple(one.question.key for one in answers if one.shared_error and one.question.key in doubtful)
            own = [weights.get(column, 0.0) for column in by_column]
            gap, earlier = timing(questions, a, b)
            gap = gap if timed[exam] else None
            parts.append(
                PairInExam(
                    exam=at,
                    counts=count(answers, set_aside),
                    sign=sign_of(sum(own)) if likeness is Likeness.LINKED else None,
                    weights=tuple(np.round(own, 3).tolist()),
                    set_aside=set_aside,
                    retries=retries,
                    gap=gap,
                    earlier=earlier,
                    kept_pace=gap is not None and exam in weighing.kept_step,
                    closer_pairs=None if gap is None else _known(weighing.closer_pairs.get(exam, math.nan)),
                )
            )
        apart = np.abs(self._matrix.submitted_at[rows[a]] - self._matrix.submitted_at[rows[b]])
        apart = apart[timed & ~np.isnan(apart)]
        return Link(
            a=a,
            b=b,
            likeness=likeness,
            score=max(float(weighing.score), LEAST_SCORE),
            counts=total(parts),
            exams=tuple(parts),
            seconds_apart=float(apart.mean()) if len(apart) else None,
            last_of=last_of,
            company=weighing.company,
            expected_errors=weighing.expected_errors,
            steps=weighing.steps,
            traces=tuple(
                replace(trace, typed_by=rows.index(trace.typed_by))
                for _, trace in sorted(traces.items(), key=lambda one: (one[1].classmates, one[0]))
            ),
            only_traces=weighing.only_traced,
            next_best_fit=weighing.traced.next_best_fit if weighing.traced else None,
        )

    def _left_blank(self, row: int) -> set[int]:
        blanks = self._matrix.blanks
        start, end = blanks.learner.searchsorted(np.array([row, row + 1], blanks.learner.dtype))
        return set(blanks.subject[start:end].tolist())

    def _teams(self, rows: list[int]) -> tuple[tuple[int, ...], ...]:
        seated: dict[int, set[int]] = defaultdict(set)
        for at, row in enumerate(rows):
            for team in self._teams_of.get(row, ()):
                seated[team].add(at)
        return tuple(sorted({tuple(sorted(team)) for team in seated.values() if len(team) > 1}))


class _Popularity:
    """How the whole class answered, at any attempt."""

    def __init__(self, matrix: AnswerMatrix) -> None:
        answered, self.gave = matrix.all_givers
        self.answered: list[int] = answered.tolist()
        _, wrong, right = matrix.all_marks_by_option
        question = matrix.question_of
        # (options,). Where nobody was graded, the commonest answer stands in for the key.
        self.wrong_unless_marked = (np.bincount(question, wrong + right) == 0)[question]
        self.wrong_unless_marked[matrix.first_option[:-1]] = False
        errors = np.flatnonzero((wrong > 0) | self.wrong_unless_marked)
        errors = errors[np.lexsort((-self.gave[errors], question[errors]))]
        self._errors = np.split(errors, np.searchsorted(question[errors], np.arange(1, len(answered))))
        self._listed: dict[int, list[tuple[int, int]]] = {}

    def errors(self, column: int) -> list[tuple[int, int]]:
        """A question's wrong options with the number who gave each, commonest first."""
        if column not in self._listed:
            options = self._errors[column]
            self._listed[column] = list(zip(options.tolist(), self.gave[options].tolist(), strict=True))
        return self._listed[column]


class _Classmates:
    """The class without a finding's members."""

    def __init__(self, popularity: _Popularity, matrix: AnswerMatrix, rows: list[int]) -> None:
        self._class, self._matrix = popularity, matrix
        # How many members answered each question, and gave each option, at any attempt.
        self._answered, self._gave = Counter[int](), Counter[int]()
        for row in rows:
            attempts = [self._own(cells, row)[1] for cells in (matrix.firsts, matrix.retries)]
            options = np.concatenate(attempts)
            self._gave.update(set(options.tolist()))
            self._answered.update(set(matrix.question_of[options].tolist()))

    def answered(self, column: int) -> int:
        return self._class.answered[column] - self._answered[column]

    def given(self, cells: Cells, row: int) -> dict[int, Given]:
        """A member's answers by column; of several attempts, the last."""
        own, option = self._own(cells, row)
        columns, codes, marks = (values[own].tolist() for values in (cells.column, cells.code, cells.right))
        wrong = np.where(cells.right[own] == NO_MARK, self._class.wrong_unless_marked[option], cells.right[own] == 0)
        others = self._class.gave[option] - list(map(self._gave.get, option.tolist()))
        texts = self._matrix.options
        answers = [
            Given(code, texts[column][code], _CORRECT[mark], wrong, gave, time, wrong and self._leads(column, gave))
            for column, code, mark, wrong, gave, time in zip(
                columns,
                codes,
                marks,
                wrong.tolist(),
                others.tolist(),
                map(_known, cells.time[own].tolist()),
                strict=True,
            )
        ]
        if cells.typed is not None:
            answers = list(map(self._as_typed, answers, columns, cells.typed[own].tolist()))
        return dict(zip(columns, answers, strict=True))

    def _own(self, cells: Cells, row: int) -> tuple[slice, Ints]:
        """A learner's cells, and their options."""
        own = slice(cells.starts[row], cells.starts[row + 1])
        return own, self._matrix.first_option[cells.column[own]] + cells.code[own]

    def _leads(self, column: int, classmates: int) -> bool:
        """Whether an error that so many gave is the commonest."""
        for rival, gave in self._class.errors(column):
            if gave <= classmates:
                break
            if gave - self._gave[rival] > classmates:
                return False
        return classmates > 0

    def _as_typed(self, given: Given, column: int, row: int) -> Given:
        """`row` is the answer's in `AnswerMatrix.typed`."""
        if row == NONE or not (typed := self._matrix.typed):
            return given
        if not self._matrix.randomised[column]:
            return replace(given, text=typed.text(row))
        factor = None if typed.right[row] else _known(float(typed.ratio[row]))
        return replace(
            given, text=typed.text(row), variant=int(typed.seed[row]), key=typed.key_text(row), factor=factor
        )


def _quantiles(times: Floats) -> tuple[float, ...]:
    return tuple(np.quantile(times, np.linspace(0, 1, QUANTILES), method="nearest").tolist()) if len(times) else ()


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value


class AllPairs:
    """Shared errors and `expected_errors` for every pair of the class, or of a sample of its learners."""

    def __init__(self, honest: Honest, judged: Ints) -> None:
        self._rows, self._sampled = judged[evenly_spaced(len(judged), PLOTTED_LEARNERS)], len(judged) > PLOTTED_LEARNERS
        responses, first = honest.responses, honest.first
        cells = responses.cells.of(self._rows)
        starts = np.append(0, responses.answers[self._rows].cumsum())
        column, option = responses.column[cells], first.option[cells]

        def table(values: Floats | Bools, places: Ints) -> csr_array:
            table = csr_array((values.astype(float), places.copy(), starts.copy()))
            table.eliminate_zeros()
            return table

        errors, repeating = table(first.wrong[cells], option), table(first.any_wrong[cells], column)
        expected = (table(first.popularity[option], column) @ repeating.T).toarray()
        self._upper = self._rows[:, None] < self._rows
        counts = np.array([np.maximum(expected, expected.T).round(), (errors @ errors.T).toarray()], np.intp)
        self._width = int(counts[1].max()) + 1
        self._cell = counts[0] * self._width + counts[1]

    def without(self, members: list[int]) -> ClassPairs:
        """In a large class most findings have no member in the sample, and so share one answer."""
        member = np.isin(self._rows, members)
        return self._without(member) if member.any() else self._everyone

    @cached_property
    def _everyone(self) -> ClassPairs:
        return self._without(np.zeros(len(self._rows), bool))

    def _without(self, member: Bools) -> ClassPairs:
        pairs = np.bincount(self._cell[self._upper & ~member & ~member[:, None]], minlength=1)
        cells = np.transpose([*np.divmod(np.flatnonzero(pairs), self._width), pairs[pairs > 0]])
        return ClassPairs(tuple(map(tuple, cells.tolist())), self._sampled)
