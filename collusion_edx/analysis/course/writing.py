"""A course's written answers. They are compared by their words, so the answer matrix has no cell for them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.inputs import BLANK, Attempts, Exam, Item


@dataclass(frozen=True)
class Writing:
    """What each learner last handed in for each written question, unless staff deleted it. Sorted by `row`."""

    exams: tuple[Exam, ...] = ()  # All of the course's, unlike those of the answer matrix.
    questions: tuple[Item, ...] = ()  # In course order.
    prompts: Mapping[str, str] = field(default_factory=dict)  # By item key, where the outline is known.
    texts: tuple[str, ...] = ()
    row: Ints = field(default_factory=lambda: np.zeros(0, np.intp))  # Of the answer matrix.
    question: Ints = field(default_factory=lambda: np.zeros(0, np.intp))
    time: Floats = field(default_factory=lambda: np.zeros(0))  # Seconds since 1970, or NaN.

    def exams_of(self, questions: Ints) -> tuple[Exam, ...]:
        return tuple(dict.fromkeys(self.exams[self.questions[one].exam] for one in np.unique(questions).tolist()))


def last_written(attempts: Attempts, chosen: Bools) -> Ints:
    """Those of the chosen attempts that count as written answers."""
    if not any(item.written for item in attempts.items):
        return np.zeros(0, np.intp)
    own = np.flatnonzero(_is_written(attempts) & chosen & ~attempts.deleted)
    own = own[np.argsort(attempts.time[own], kind="stable")][::-1]
    cell = attempts.learner[own].astype(np.int64) * len(attempts.items) + attempts.item[own]
    last = own[np.unique(cell, return_index=True)[1]]
    return np.asarray(last[attempts.answer[last] != BLANK])


def without_writing(attempts: Attempts) -> Attempts:
    """With the written answers left blank."""
    if not any(item.written for item in attempts.items):
        return attempts
    answer = np.where(_is_written(attempts), BLANK, attempts.answer)
    used = np.bincount(answer[answer != BLANK], minlength=len(attempts.answers)).tolist()
    answers = tuple(text if uses else "" for text, uses in zip(attempts.answers, used, strict=True))
    return replace(attempts, answer=answer, answers=answers)


def writing_of(attempts: Attempts, own: Ints, row_of: Ints) -> Writing:
    """`own` is from `last_written`, and `row_of` gives each learner's row of the answer matrix."""
    row = row_of[attempts.learner[own]]
    order = np.lexsort((attempts.item[own], row))
    items, question = np.unique(attempts.item[own[order]], return_inverse=True)
    return Writing(
        exams=attempts.exams,
        questions=tuple(attempts.items[item] for item in items.tolist()),
        prompts={key: one.prompt for key, one in attempts.outline.problems.items()} if attempts.outline else {},
        texts=tuple(attempts.answers[answer] for answer in attempts.answer[own[order]].tolist()),
        row=row[order],
        question=question,
        time=attempts.time[own[order]],
    )


def _is_written(attempts: Attempts) -> Bools:
    return np.array([item.written for item in attempts.items], bool)[attempts.item]
