"""What a corrected answer key means for attempts that were marked with the wrong one.

The LMS rescores only a learner's last answer, and staff may rescore only some learners. But the analysis reads first
attempts, and a right answer left marked wrong would look like a shared error. So a rescore counts as a verdict on
an answer, whoever gave it.
"""

from __future__ import annotations

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.inputs import BLANK, NO_VARIANT, NO_VERDICT

from .problems import UNRANDOMISED_SEED
from .rows import Rows, groups


def rescored_verdicts(submitted: Rows, rescored: Rows, *, for_classmates: bool = True) -> Ints:
    """`submitted.correct` under the corrected key. Without `for_classmates`, only a learner's own rescores count."""
    rescored = rescored.take((rescored.correct != NO_VERDICT) & (rescored.answer != BLANK))
    if not len(rescored):
        return submitted.correct
    affected = np.flatnonzero(np.isin(submitted.item, rescored.item) & (submitted.answer != BLANK))
    rows = Rows.joined([submitted.take(affected), rescored])
    is_rescore = np.arange(len(rows)) >= len(affected)
    time = np.nan_to_num(rows.time, nan=-np.inf)
    # A rescore gives only the seed, which does not say whether the problem is randomised.
    question = groups(rows.item, np.where(rows.variant == NO_VARIANT, UNRANDOMISED_SEED, rows.variant))
    answer = groups(question, rows.answer)

    own, when = _latest(groups(answer, rows.learner), time, rows.correct, is_rescore)
    has_own = when >= time
    has_own &= own != NO_VERDICT
    verdicts = _for_classmates(rows, time, is_rescore, question, answer) if for_classmates else rows.correct
    correct = submitted.correct.copy()
    correct[affected] = np.where(has_own, own, verdicts)[: len(affected)]
    return correct


def _for_classmates(rows: Rows, time: Floats, is_rescore: Bools, question: Ints, answer: Ints) -> Ints:
    first, last = np.full(rows.item.max() + 1, np.inf), np.full(rows.item.max() + 1, -np.inf)
    np.minimum.at(first, rows.item[is_rescore], time[is_rescore])
    np.maximum.at(last, rows.item[is_rescore], time[is_rescore])
    by_new_key = (time >= first[rows.item]) & (rows.correct != NO_VERDICT)
    latest = _latest(answer, time, rows.correct, by_new_key)[0]
    known, earlier = latest != NO_VERDICT, time <= last[rows.item]
    verdicts = np.where(known & earlier, latest, rows.correct)

    # Where the old right answer fell and no new one has shown up, it may be any of those not marked again.
    fell = np.bincount(question, ~is_rescore & (rows.correct == 1) & (verdicts == 0)) > 0
    replaced = np.bincount(question, known & (verdicts == 1)) > 0
    verdicts[~known & (verdicts == 0) & (fell & ~replaced)[question]] = NO_VERDICT
    return verdicts


def _latest(group: Ints, time: Floats, correct: Ints, counted: Bools) -> tuple[Ints, Floats]:
    """For each row, the last verdict among its group's counted rows, and when it was given."""
    when = np.full(group.max() + 1, -np.inf)
    np.maximum.at(when, group[counted], time[counted])
    last = counted & (time == when[group])
    verdict = np.full(len(when), NO_VERDICT, correct.dtype)
    np.maximum.at(verdict, group[last], correct[last])
    return verdict[group], when[group]
