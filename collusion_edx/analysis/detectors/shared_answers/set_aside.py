"""Answers that are mechanical or in doubt, so that matching them is no evidence.

Each function marks cells.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import csc_array
from scipy.special import betainc

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.matrix import Cells
from collusion_edx.analysis.inputs import NO_VERDICT

from .model import LEAST_CHANCE, Model
from .responses import NO_TRAIT, Responses

# The chance that a run with this period starts at a question. It then lasts ten on average.
RUN_STARTS, RUN_GOES_ON = {1: 0.01, 3: 0.001, 4: 0.001}, 0.9
SURPRISING = 0.001
STRONG_CORRELATION = 0.5


def runs(responses: Responses, model: Model) -> Bools:
    """Answers that more likely than not belong to a run of one option, or of a cycle such as ABCD."""
    row, time = responses.cells.row, responses.cells.time
    order: Ints | slice = slice(None)
    if ((time[1:] < time[:-1]) & (row[1:] == row[:-1])).any():
        since = np.nan_to_num(time - np.nanmin(time))
        order = np.argsort(row * (since.max() + 1) + since, kind="stable")
    wording = responses.wording.astype(np.int32).take(responses.slot[order])
    gain = np.log(np.float32(RUN_GOES_ON) / model.chance[order].clip(LEAST_CHANCE))
    in_run = np.zeros(len(row), bool)
    for period, starts in RUN_STARTS.items():
        repeats = np.flatnonzero((wording[period:] == wording[:-period]) & (row[period:] == row[:-period])) + period
        if not len(repeats):
            continue
        heads = np.flatnonzero(np.diff(repeats, prepend=-1) != 1)
        # A run may also begin or end a question inside its streak of repeats, which about doubles its odds.
        likely = np.add.reduceat(gain.take(repeats), heads) > -np.log(2 * starts * (1 - RUN_GOES_ON) / RUN_GOES_ON)
        repeats = repeats[np.repeat(likely, np.diff(heads, append=len(repeats)))]
        in_run[repeats] = in_run[repeats - period] = True  # The answers that a run repeats belong to it too.
    found = np.empty(len(row), bool)
    found[order] = in_run
    return found


def habits(responses: Responses, model: Model, trait: Ints) -> Bools:
    """Wrong answers with a trait, (slots,), such as the text "idk" or a single tick, that the learner often repeats."""
    found = np.zeros(len(responses.slot), bool)
    slots = np.flatnonzero(responses.is_error & (trait != NO_TRAIT))
    slots = slots[np.bincount(trait[slots])[trait[slots]] > 1]
    if not len(slots):
        return found
    number = np.full(len(trait), NO_TRAIT)
    number[slots] = np.unique(trait[slots], return_inverse=True)[1]
    traits = number.max() + 1
    popularity = csc_array(
        (model.popularity[slots].astype(np.float32), (responses.question_of[slots], number[slots])),
        (responses.shape[1], traits),
    )
    cells = np.flatnonzero((number != NO_TRAIT).take(responses.slot))
    shown = number.take(responses.slot.take(cells))
    by_trait = cells[np.argsort(shown.astype(np.min_scalar_type(traits)), kind="stable")]
    wrong, answered = responses.table(model.wrong), responses.table(np.ones(len(found), np.float32))
    for value, uses in enumerate(np.split(by_trait, np.bincount(shown, minlength=traits).cumsum()[:-1])):
        learner = responses.cells.row[uses]
        heads = np.flatnonzero(np.diff(learner, prepend=-1))
        count = np.diff(heads, append=len(uses))
        if (again := count > 1).any():
            who, shares = learner[heads[again]], popularity[:, [value]].toarray()[:, 0]
            expected, occasions = (
                (table @ vector)[who] if 5 * len(who) > responses.shape[0] else table[who] @ vector
                for table, vector in ((wrong, shares), (answered, np.sign(shares)))
            )
            again[again] = _repeats_surprise(count[again], expected, occasions)
            found[uses[np.repeat(again, count)]] = True
    return found


def _repeats_surprise(count: Ints, expected: Floats, occasions: Floats) -> Bools:
    # A stock answer shows by its second use, long before a test on counts would see it.
    surprising = count - 1 > 4 * expected
    many = count > expected + 1
    tail = betainc(count[many], (occasions - count + 1)[many].clip(1), (expected / occasions.clip(1))[many].clip(0, 1))
    surprising[many] |= tail < SURPRISING
    return np.asarray(surprising)


def unmarked(responses: Responses, attempts: Cells) -> Bools:
    """Marks attempts without a verdict at a question that has some. They may be right under another key."""
    missing = attempts.right == NO_VERDICT
    if not missing.any():
        return np.asarray(missing)
    return np.asarray(missing & (responses.by_question(responses.cells.right != NO_VERDICT) > 0)[attempts.column])


def carried_errors(responses: Responses, model: Model) -> Bools:
    """Errors that follow from the previous question's, as when one slip runs through the parts of a calculation."""
    row, column, exam = responses.cells.row, responses.cells.column, responses.exam
    follows = np.append(False, (column[1:] == column[:-1] + 1) & (row[1:] == row[:-1]) & (exam[1:] == exam[:-1]))
    residual = responses.wrong - model.wrong
    before, after = np.roll(residual, 1) * follows, residual * follows
    together, *alone = (responses.by_question(a * b) for a, b in ((before, after), (before, before), (after, after)))
    chained = together > STRONG_CORRELATION * np.sqrt(alone[0] * alone[1])
    return np.asarray(chained.take(responses.column) & follows & responses.wrong & np.roll(responses.wrong, 1))
