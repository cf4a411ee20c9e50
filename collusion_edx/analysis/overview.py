"""What was scanned, and whom the figures show and name."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from .arrays import Ints
from .course.matrix import AnswerMatrix
from .fixed_rule import Matched
from .inputs import Attempts
from .plot_data import SHOWN, Names, dendrogram, heatmap, pair_plot
from .results import Closeness, ExamSummary, Heatmap, LeftOut, Overview, RuleCounts
from .settings import Settings
from .survey import Survey, distinct

GROUPED = 3 * SHOWN // 4  # The rest of a figure is kept for classmates to compare the groups with.
NEIGHBOURS = 5


def overview(survey: Survey, cases: Sequence[Ints], pairs: Ints, matched: Matched) -> Overview:
    """Names the members of `cases` and nobody else. `pairs` holds the rows of each case's strongest pair."""
    names, in_cases = _names(survey, cases), _members(cases)
    rows = np.arange(len(survey.answers))
    if len(rows) > SHOWN:
        seeds = distinct(np.concatenate([in_cases[:GROUPED], survey.closest_learners(matched, 10 * SHOWN)]))
        rows = _shown(survey, seeds[: max(SHOWN // 2, len(in_cases))])
    by_answers, by_time = (dendrogram(measure, rows)[1] for measure in (survey.answers, survey.times))
    identified = _members(sorted(matched.groups, key=len))[:SHOWN]
    places = np.column_stack([1 - survey.answers.pairs(*pairs.T), survey.times.pairs(*pairs.T)])
    return Overview(
        case_points=tuple(Closeness(*(None if math.isnan(x) else x for x in place)) for place in places.tolist()),
        pairs=pair_plot(survey.pairs.distances, survey.pairs.seconds, sampled=survey.sampled),
        shown=len(rows),
        answers_heatmap=heatmap(survey.answers, cases, by_answers, names),
        time_heatmap=heatmap(survey.times, cases, by_time, names),
        answers_tree=dendrogram(survey.answers, identified)[0],
        time_tree=dendrogram(survey.times, identified)[0],
    )


def rule_counts(matched: Matched, cases: Sequence[Ints], teams: Sequence[Ints]) -> RuleCounts:
    group_of = {row: group for group, members in enumerate(matched.groups) for row in members.tolist()}
    outside_cases = group_of.keys() - _members(cases).tolist()
    teammates = set()
    for team in teams:
        matched_rows = [row for row in team.tolist() if row in group_of]
        sizes = Counter(group_of[row] for row in matched_rows)
        teammates |= {row for row in matched_rows if sizes[group_of[row]] > 1}
    return RuleCounts(
        **matched.counts(),
        in_groups=len(group_of),
        outside_cases=len(outside_cases),
        teammates=len(teammates & outside_cases),
    )


def method_heatmap(survey: Survey, groups: Sequence[Ints]) -> Heatmap | None:
    """Names the members of the method's own groups."""
    largest_first = sorted(groups, key=len, reverse=True)
    rows = np.arange(len(survey.answers)) if len(survey.answers) <= SHOWN else _shown(survey, _members(largest_first))
    return heatmap(survey.answers, largest_first, rows, _names(survey, groups))


def exam_summaries(matrix: AnswerMatrix) -> tuple[ExamSummary, ...]:
    firsts, exams = matrix.firsts, len(matrix.exams)
    sat = matrix.sat(firsts).sum(0)
    _, *by_question = firsts.by_verdict(firsts.column, len(matrix.questions))
    wrong, right = (np.bincount(matrix.exam_of, counts, exams) for counts in by_question)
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
    return tuple(summaries)


def left_out(attempts: Attempts, settings: Settings) -> LeftOut:
    accounts, only, dropped = set(settings.excluded), set(settings.exams), set(settings.excluded_exams)
    named = [row for row, one in enumerate(attempts.learners) if one.key in accounts or one.username in accounts]
    names = ((exam, {exam.key, exam.title}) for exam in attempts.exams)
    return LeftOut(
        accounts=int(np.count_nonzero(np.bincount(attempts.learner, minlength=len(attempts.learners))[named])),
        exams=tuple(exam for exam, called in names if called & dropped or (only and not called & only)),
    )


def _shown(survey: Survey, seeds: Ints) -> Ints:
    return np.sort(survey.around(seeds[:GROUPED], NEIGHBOURS, SHOWN))


def _members(groups: Sequence[Ints]) -> Ints:
    return np.concatenate([np.empty(0, np.intp), *groups])


def _names(survey: Survey, groups: Sequence[Ints]) -> Names:
    return {row: survey.matrix.learners[row] for row in _members(groups).tolist()}
