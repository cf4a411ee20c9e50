"""A course as it was logged, and the one way from there to the attempts that the analysis is given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from collusion_edx.analysis.arrays import Bools, Ints
from collusion_edx.analysis.inputs import Attempts, Exam, Item, Learner

from .records import split_item_key
from .rescoring import rescored_verdicts
from .rows import Codes, Rows
from .sittings import sat_together

__all__ = ["NO_EXAM", "Deletion", "History", "Rows"]

NO_EXAM = -1


class Deletion(NamedTuple):
    """Staff wiped a learner's work on a problem."""

    learner: int
    problem: str
    time: float


@dataclass(frozen=True)
class History:
    """The fields mean what they do in `Attempts`, but an item's exam may be NO_EXAM and a username empty."""

    course_id: str
    learners: tuple[Learner, ...]
    exams: tuple[Exam, ...]
    items: tuple[Item, ...]
    answers: tuple[str, ...]
    labels: dict[tuple[str, str], str]
    submitted: Rows
    rescored: Rows = field(default_factory=lambda: Rows.of(()))
    deletions: Sequence[Deletion] = ()

    def attempts(self) -> Attempts:
        """Applies rescores and deletions, and gives every item an exam. Rows, learners and items keep their order."""
        rows = self.submitted
        exams, items = self._placed()
        return Attempts(
            course_id=self.course_id,
            learners=tuple(one if one.username else Learner(one.key, one.key) for one in self.learners),
            exams=exams,
            items=items,
            answers=self.answers,
            labels=self.labels,
            learner=rows.learner,
            item=rows.item,
            answer=rows.answer,
            correct=rescored_verdicts(rows, self.rescored),
            time=rows.time,
            variant=rows.variant,
            deleted=self._deleted(),
            first_lost=self._first_lost(),
        )

    def problems(self) -> tuple[Codes[str], Ints]:
        """The problems' numbers by key, and that number for each item."""
        problems: Codes[str] = Codes()
        return problems, problems.of(split_item_key(item.key)[0] for item in self.items)

    def _deleted(self) -> Bools:
        rows = self.submitted
        deleted = np.zeros(len(rows), bool)
        problems, problem_of = self.problems()
        wiped = sorted(
            (int(learner) * len(problems) + problems[problem], time)
            for learner, problem, time in self.deletions
            if problem in problems
        )
        if wiped:
            cells, times = map(np.array, zip(*wiped, strict=True))
            cell = rows.learner.astype(np.int64) * len(problems) + problem_of[rows.item]
            last = np.searchsorted(cells, cell, side="right") - 1
            deleted = (cells[last] == cell) & (rows.time <= times[last])
        return deleted

    def _first_lost(self) -> Bools:
        """Where recording began, or a log starts, between two attempts at a problem."""
        rows = self.submitted
        if not rows.retry.any():
            return rows.retry
        problems, problem_of = self.problems()
        cell = rows.learner.astype(np.int64) * len(problems) + problem_of[rows.item]
        retried = np.flatnonzero(np.isin(cell, cell[rows.retry]))
        retried = retried[np.lexsort((rows.retry[retried], rows.time[retried]))]
        _, earliest, position = np.unique(cell[retried], return_index=True, return_inverse=True)
        lost = np.zeros(len(rows), bool)
        lost[retried] = rows.retry[retried[earliest]][position]
        return lost

    def _placed(self) -> tuple[tuple[Exam, ...], tuple[Item, ...]]:
        exams = [self.exams[item.exam] if item.exam != NO_EXAM else None for item in self.items]
        guessed = self._guessed_exams(np.array([exam is None for exam in exams], bool))
        placed = [exam or guessed[number] for number, exam in enumerate(exams)]
        used = set(placed)
        ordered = dict.fromkeys([*self.exams, *sorted(set(guessed.values()), key=lambda e: (len(e.title), e.title))])
        numbers = {exam: number for number, exam in enumerate(exam for exam in ordered if exam in used)}
        items = (Item(item.key, item.title, numbers[exam]) for item, exam in zip(self.items, placed, strict=True))
        return tuple(numbers), tuple(items)

    def _guessed_exams(self, unplaced: Bools) -> dict[int, Exam]:
        if not unplaced.any():
            return {}
        rows, which = self.submitted, unplaced[self.submitted.item]
        problem_of = np.zeros(len(self.items), np.int32)
        problems, problem_of[unplaced] = np.unique(self.problems()[1][unplaced], return_inverse=True)
        sitting = sat_together(rows.learner[which], problem_of[rows.item[which]], rows.time[which], len(problems))
        numbers = {int(item): sitting[problem_of[item]] + 1 for item in np.flatnonzero(unplaced)}
        return {item: Exam(f"sitting-{number}", f"Sitting {number}", guessed=True) for item, number in numbers.items()}
