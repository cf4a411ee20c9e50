"""Counts each learner's actions and compares the cohorts."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from msgspec.structs import replace
from scipy.special import stdtr

from ..arrays import Bools, Floats, Ints, stable_order
from ..inputs import Action, Activity, Attempts, Grade
from .results import (
    DEFAULT_PASS_MARK,
    MIN_COHORT,
    BoxPlot,
    Cohort,
    CohortFigures,
    Daily,
    Difference,
    Engagement,
    ExamDays,
    Grades,
    Measure,
)

_DAY = 86_400
_SUBMIT = 0  # Beside the values of `Action`.
# Chosen, to keep a stray date from stretching the term. docs/method/engagement.md says how they apply.
_MARGIN_DAYS = 90
_MAX_DAYS = 1_096
_BUSY_SHARE = 0.1


@dataclass(frozen=True)
class _Actions:
    """What learners did, `count` times in each row. `learner` indexes the attempts' learners."""

    learner: Ints
    kind: Ints
    target: Ints
    day: Floats
    count: Ints


class Participation:
    """What the learners did who sat more than half of the exams held so far, whom the paper describes.

    This is nearly all of the work, and it needs no verdict. `excluded` goes by key or by username.
    """

    def __init__(self, attempts: Attempts, activity: Activity | None, excluded: Collection[str] = ()) -> None:
        people, left_out = attempts.learners, set(excluded)
        included = np.array([left_out.isdisjoint((one.key, one.username)) for one in people], bool)
        sat = np.zeros((len(people), len(attempts.exams)), bool)
        exam = np.array([item.exam for item in attempts.items], np.int32).take(attempts.item)
        sat[attempts.learner, exam] = True
        submitting = included & sat.any(1)
        self._people, self._counted = people, submitting & (2 * sat.sum(1) > sat[submitting].any(0).sum())
        self._sat_too_few = int((submitting & ~self._counted).sum())
        self._actions = _actions(attempts, activity, self._counted)
        counts = _counts(self._actions, len(people))
        self._counts = {measure: values for measure, values in counts.items() if values.any()}
        self._term = _term(self._actions)
        self._exams = _exam_days(attempts, exam, self._counted, self._term)

    def by_cohort(
        self, grades: Mapping[str, Grade], in_cases: Collection[str], pass_mark: float = DEFAULT_PASS_MARK
    ) -> Engagement:
        """`in_cases` holds the keys of the members of cases who have not been cleared.

        `grades` go by key or by username. `pass_mark` decides only for grades that do not say whether they pass.
        """
        members, counts, term = set(in_cases), self._counts, self._term
        inside = self._counted & np.array([one.key in members for one in self._people], bool)
        others = self._counted & ~inside

        known = [grades.get(one.key) or grades.get(one.username) for one in self._people]
        percent = np.array([grade.percent if grade else np.nan for grade in known])
        passed = np.array([_has_passed(grade, pass_mark) for grade in known], bool)
        if np.isfinite(percent[self._counted]).any():
            cohorts = {Cohort.IN_CASES: inside, Cohort.PASSED: others & passed, Cohort.NOT_PASSED: others & ~passed}
        else:
            cohorts = {Cohort.IN_CASES: inside, Cohort.OTHERS: others}

        shown = {cohort: rows for cohort, rows in cohorts.items() if rows.sum() >= MIN_COHORT}
        return Engagement(
            cohorts=tuple(
                CohortFigures(
                    cohort,
                    int(rows.sum()),
                    {measure: _box_plot(values[rows]) for measure, values in counts.items()},
                    _grades(percent[rows], passed[rows]),
                    _daily(self._actions, rows, term),
                )
                if cohort in shown
                else CohortFigures(cohort, int(rows.sum()))
                for cohort, rows in cohorts.items()
            ),
            sat_too_few=self._sat_too_few,
            measures=tuple(counts),
            differences=_differences(counts, shown),
            first_day=float(term.start * _DAY) if term else None,
            exams=self._exams,
            assumed_pass_mark=pass_mark if any(grade and grade.passed is None for grade in known) else None,
        )


def _has_passed(grade: Grade | None, pass_mark: float) -> bool:
    if grade is None:
        return False
    return grade.percent >= pass_mark if grade.passed is None else grade.passed


def _days(time: Floats) -> Floats:
    """Whole days since 1970. An unknown day is minus infinity, which unlike NaN equals itself."""
    days: Floats = time / _DAY
    np.floor(days, out=days)
    days[np.isnan(days)] = -np.inf
    return days


def _presses(attempts: Attempts) -> tuple[Ints, Floats, Ints]:
    """Each learner and day, with the number of presses of Submit. These are far fewer rows than the attempts."""
    order = stable_order(attempts.learner)
    pairs = np.empty(len(order), complex)  # They sort by learner and then by time, far faster than with `lexsort`.
    pairs.real, pairs.imag = attempts.learner[order], attempts.time[order]
    pairs.sort(kind="stable")
    learner, day = pairs.real, _days(pairs.imag)
    pressed, new_day = np.ones((2, len(pairs)), bool)
    # One press sends all of a problem's inputs with one time. An unknown time equals no other.
    pressed[1:] = pairs[1:] != pairs[:-1]
    new_day[1:] = (learner[1:] != learner[:-1]) | (day[1:] != day[:-1])
    starts = np.flatnonzero(new_day)
    return learner[starts].astype(np.int32), day[starts], np.add.reduceat(pressed, starts, dtype=np.int32)


def _actions(attempts: Attempts, activity: Activity | None, counted: Bools) -> _Actions:
    learner, day, count = _presses(attempts)
    kind, target = np.full(len(day), _SUBMIT, np.int8), np.zeros(len(day), np.int32)
    if activity is not None:
        rows = {one.key: row for row, one in enumerate(attempts.learners)}
        theirs = np.array([rows.get(key, -1) for key in activity.learners], np.int32)[activity.learner]
        learner, day = np.r_[learner, theirs], np.r_[day, _days(activity.time)]
        kind, target = np.r_[kind, activity.action], np.r_[target, activity.target]
        count = np.r_[count, np.ones_like(theirs)]
    keep = np.append(counted, False)[learner]  # -1, someone who never submitted, picks the last.
    return _Actions(learner[keep], kind[keep], target[keep], day[keep], count[keep])


def _counts(actions: _Actions, learners: int) -> dict[Measure, Ints]:
    def total(*kinds: int) -> Ints:
        return np.bincount(actions.learner, actions.count * np.isin(actions.kind, kinds), learners)

    def distinct(values: Ints | Floats, where: Bools) -> Ints:
        pairs = np.unique(values[where].astype(np.int64) * learners + actions.learner[where])
        return np.bincount(pairs % max(learners, 1), minlength=learners)

    return {
        Measure.CONTENT: total(Action.PAGE, Action.VIDEO),
        Measure.VIDEOS: distinct(actions.target, actions.kind == Action.VIDEO),
        Measure.PROBLEMS: total(_SUBMIT),
        Measure.FORUM: total(Action.FORUM),
        Measure.ACTIVE_DAYS: distinct(actions.day, np.isfinite(actions.day)),
    }


def _term(actions: _Actions) -> range:
    """The days from the first action to the last. A visit long before or after all submissions does not stretch it."""
    submitted = actions.day[(actions.kind == _SUBMIT) & np.isfinite(actions.day)]
    if not len(submitted):
        return range(0)
    days = actions.day[
        (actions.day >= submitted.min() - _MARGIN_DAYS) & (actions.day <= submitted.max() + _MARGIN_DAYS)
    ]
    days = days[days > days.max() - _MAX_DAYS]
    return range(int(days.min()), int(days.max()) + 1)


def _place(days: Floats, term: range) -> Ints:
    """In the term, counted from 1. One place before it and one after it take all other days."""
    places: Ints = days.clip(term.start - 1, term.stop).astype(np.intp)
    places -= term.start - 1
    return places


def _daily(actions: _Actions, rows: Bools, term: range) -> Daily | None:
    if len(term) < 2:
        return None
    totals = np.bincount(_place(actions.day, term), actions.count * rows[actions.learner], len(term) + 2)
    means = totals[1:-1] / rows.sum()
    return Daily(tuple(means.tolist()), float(means.mean()), float(means.var(ddof=1)))


def _exam_days(attempts: Attempts, exam: Ints, counted: Bools, term: range) -> tuple[ExamDays, ...]:
    """Logs hold no due dates, so an exam's dates are the days that saw a tenth or more of its answers."""
    shape = len(attempts.exams), len(term) + 2
    cell = _place(_days(attempts.time), term)
    cell += exam * shape[1]
    cell *= counted.take(attempts.learner)
    by_exam = np.bincount(cell, minlength=shape[0] * shape[1]).reshape(shape)[:, 1:-1]
    marked = []
    for paper, answers in zip(attempts.exams, by_exam, strict=True):
        if answers.any() and len(busy := np.flatnonzero(answers >= _BUSY_SHARE * answers.sum())):
            marked.append(ExamDays(paper.title, tuple(busy.tolist())))
    return tuple(sorted(marked, key=lambda marks: marks.days))


def _box_plot(values: Ints | Floats) -> BoxPlot:
    box = np.percentile(values, [10, 25, 50, 75, 90]).tolist()
    return BoxPlot(float(values.mean()), float(values.std(ddof=1)), *box)


def _grades(percent: Floats, passed: Bools) -> Grades | None:
    graded = np.isfinite(percent)
    if graded.sum() < MIN_COHORT:
        return None
    return Grades(int(graded.sum()), _box_plot(percent[graded]), float(passed[graded].mean()))


def _differences(counts: dict[Measure, Ints], cohorts: dict[Cohort, Bools]) -> tuple[Difference, ...]:
    """Every pair of cohorts on every measure that varies within either."""
    tests = [
        _welch(measure, first, second, values[cohorts[first]], values[cohorts[second]])
        for first, second in combinations(cohorts, 2)
        for measure, values in counts.items()
        if np.ptp(values[cohorts[first]]) or np.ptp(values[cohorts[second]])
    ]
    adjusted = 0.0
    for rank, index in enumerate(np.argsort([test.p for test in tests])):
        adjusted = min(1.0, max(adjusted, (len(tests) - rank) * tests[index].p))
        tests[index] = replace(tests[index], adjusted_p=adjusted)
    return tuple(tests)


def _welch(measure: Measure, first: Cohort, second: Cohort, a: Ints, b: Ints) -> Difference:
    # Written out because importing scipy.stats takes longer than a small course's whole scan.
    sizes, variances = np.array([len(a), len(b)]), np.array([a.var(ddof=1), b.var(ddof=1)])
    gap, errors, pooled_freedom = a.mean() - b.mean(), variances / sizes, sizes.sum() - 2
    t = gap / np.sqrt(errors.sum())
    freedom = errors.sum() ** 2 / (errors**2 / (sizes - 1)).sum()
    p = float(2 * stdtr(freedom, -abs(t)))
    effect = gap / np.sqrt((sizes - 1) @ variances / pooled_freedom) * (1 - 3 / (4 * pooled_freedom - 1))
    return Difference(measure, first, second, float(t), float(freedom), p, p, float(effect))
