"""What a corrected answer key means for attempts that were marked with the wrong one."""

from typing import NamedTuple

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints, count_distinct, joint_codes, latest_before
from collusion_edx.analysis.course.equal_answers import canonical
from collusion_edx.analysis.inputs import NO_MARK, NO_VARIANT

from .facts import UNRANDOMISED_SEED, Answered, Rescored
from .ledger import Ledger


class _Marks(NamedTuple):
    """Attempts and rescores together. `answer` numbers an answer to one question."""

    learner: Ints
    item: Ints
    question: Ints
    answer: Ints
    correct: Ints
    time: Floats


def rescored_marks(answered: Ledger[Answered], rescored: Ledger[Rescored]) -> tuple[Ints, Ints]:
    """Each attempt's mark after the learner's own rescores, and after those of classmates too.

    The LMS rescores only a learner's last answer, and staff may rescore only some learners. But the analysis reads
    first attempts. So a rescore counts as a mark on an answer, whoever gave that answer.
    """
    own = answered.column("correct", np.int8)
    rescored = rescored.having(lambda fact: fact.correct != NO_MARK and fact.answer is not None)
    if not len(rescored):
        return own, own
    items = {fact.item for fact in rescored.facts}
    affected = np.flatnonzero(answered.where(lambda fact: fact.item in items and fact.answer is not None))
    parts: list[Ledger[Answered | Rescored]] = [answered.take(affected).only(Answered), rescored]
    both = Ledger.joined(parts)
    item = both.coded(lambda fact: fact.item)[1]
    # A rescore gives only the seed, which does not say whether the problem is randomised.
    variant = both.column("variant")
    question = joint_codes(item, np.where(variant == NO_VARIANT, UNRANDOMISED_SEED, variant))
    answer = joint_codes(question, both.coded(lambda fact: canonical(fact.answer or ""))[1])
    rows = _Marks(both.account, item, question, answer, both.column("correct", np.int8), np.nan_to_num(both.time))

    is_attempt = np.arange(len(both)) < len(affected)
    trusted = _trusted(rows, is_attempt, both.column("attempt") > 1)
    latest, when = _latest(joint_codes(answer, rows.learner), rows, trusted)
    has_own = (when >= rows.time) & (latest != NO_MARK)
    shared = own.copy()
    own[affected] = np.where(has_own, latest, rows.correct)[is_attempt]
    shared[affected] = np.where(has_own, latest, _for_classmates(rows, is_attempt, trusted))[is_attempt]
    return own, shared


def _trusted(rows: _Marks, is_attempt: Bools, retried: Bools) -> Bools:
    """The rescores that surely judge the answer they show, and others where most who gave that answer bear them out.

    Since Verawood, after a click that the LMS refused, a rescore may judge another answer than its event shows.
    """
    attempts, rescores = np.flatnonzero(is_attempt), np.flatnonzero(~is_attempt)
    cell = joint_codes(rows.learner, rows.item)
    last = latest_before(cell[attempts], rows.time[attempts], cell[rescores], rows.time[rescores])
    sure = ~is_attempt & ~retried
    sure[rescores[last >= 0]] &= rows.answer[attempts[last[last >= 0]]] == rows.answer[rescores[last >= 0]]

    claim = joint_codes(rows.answer, rows.correct)
    support = _learners(claim, rows.learner, ~is_attempt)
    givers = _learners(rows.answer, rows.learner, np.ones(len(claim), bool))
    is_settled = (np.bincount(rows.answer, sure) > 0)[rows.answer]
    trusted: Bools = sure | (~is_attempt & ~is_settled & (support > 1) & (2 * support > givers))
    return trusted


def _for_classmates(rows: _Marks, is_attempt: Bools, is_rescore: Bools) -> Ints:
    first, last = np.full(rows.item.max() + 1, np.inf), np.full(rows.item.max() + 1, -np.inf)
    np.minimum.at(first, rows.item[is_rescore], rows.time[is_rescore])
    np.maximum.at(last, rows.item[is_rescore], rows.time[is_rescore])
    by_new_key = (is_attempt | is_rescore) & (rows.time >= first[rows.item]) & (rows.correct != NO_MARK)

    # One learner's rescore does not overrule two or more classmates' latest marks on the same answer.
    own, when = _latest(joint_codes(rows.answer, rows.learner), rows, by_new_key)
    standing = by_new_key & (rows.time == when) & (rows.correct == own)
    agreeing = _learners(joint_codes(rows.answer, rows.correct), rows.learner, standing)
    outvoted = is_rescore & (agreeing == 1) & (_learners(rows.answer, rows.learner, standing) > 2)
    latest = _latest(rows.answer, rows, standing & ~outvoted)[0]
    known = latest != NO_MARK
    marks = np.where(known & (rows.time <= last[rows.item]), latest, rows.correct)

    # If the old right answer is now wrong and no new one has been seen, any answer not marked again may be right.
    fell = np.bincount(rows.question, is_attempt & (rows.correct == 1) & (marks == 0)) > 0
    replaced = np.bincount(rows.question, known & (marks == 1)) > 0
    marks[~known & (marks == 0) & (fell & ~replaced)[rows.question]] = NO_MARK
    return marks


def _learners(group: Ints, learner: Ints, counted: Bools) -> Ints:
    """For each row, how many learners have a counted row in its group."""
    return count_distinct(group[counted], learner[counted], group.max() + 1)[group]


def _latest(group: Ints, rows: _Marks, counted: Bools) -> tuple[Ints, Floats]:
    """For each row, the last mark among its group's counted rows, and when it was given."""
    when = np.full(group.max() + 1, -np.inf)
    np.maximum.at(when, group[counted], rows.time[counted])
    last = counted & (rows.time == when[group])
    mark = np.full(len(when), NO_MARK, np.int8)
    np.maximum.at(mark, group[last], rows.correct[last])
    return mark[group], when[group]
