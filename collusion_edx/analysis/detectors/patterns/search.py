"""Finds groups that follow one sheet or habit, one group at a time, without comparing all pairs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betaln

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.graded import GradedFirsts
from collusion_edx.analysis.resources import Batch

from .evidence import FEWEST_MEMBERS, MEMBER_EVIDENCE, CommonAnswer, SameErrors
from .model import Baseline, Sheet

# All evidence is in natural logarithms of likelihood ratios. These constants were all chosen on trials.
GROUP_EVIDENCE = 0.0  # After the price of having chosen the members.
FEWEST_ERRORS = 2
MOST_GROUPS, STEPS = 12, 12
# Starts come best first, so a few without evidence end the search. Those that rest on a mere pair do not count.
FAILED_STARTS, MOST_STARTS = 4, 24
NEAR = 40  # The fewest outsiders who are weighed in full at each step.
TRIAL_SIZE = 6  # Even a weak start grows to this size, since few followers reveal little of their sheet.

REPEATED = 0.45  # The share of a sheet's errors that a loose follower repeats.
FEWEST_SEEDS, SEED_WORK = 48, 20_000_000  # The seeds are as many as this many multiplications allow.
START_SIZES = np.array([2, 3, 5, 8, 12, 20])  # A seed starts with this many of its neighbours.
HASHES, HASH_BITS, ORDERS, CHECKED_PAIRS = 16, 11, 24, 10_000


def same_errors(graded: GradedFirsts, counted: Bools) -> list[tuple[Ints, SameErrors]]:
    """Only `counted` learners are evidence of a group. Others join one that they fit."""
    groups: list[Sheet] = []
    for sheet in islice(_groups(graded, counted), MOST_GROUPS):
        # Close and loose followers of one sheet are found apart.
        errors = sheet.errors(0.9)
        for at, other in enumerate(groups):
            known = other.errors(0.9)
            if 2 * len(np.intersect1d(errors, known)) > len(np.union1d(errors, known)):
                members = np.union1d(sheet.members, other.members)
                groups[at] = Sheet(Baseline(graded, members), members)
                break
        else:
            groups.append(sheet)
    described = ((sheet.members, _describe(graded, sheet)) for sheet in groups)
    return [(members, pattern) for members, pattern in described if pattern]


def _groups(graded: GradedFirsts, counted: Bools) -> Iterator[Sheet]:
    taken, again = np.zeros(graded.learners, bool), True
    while again:
        baseline = Baseline(graded, np.flatnonzero(taken))
        resemblance = Resemblance(baseline)
        starts = resemblance.starts(counted & ~taken)
        tried, failed, again = np.zeros(graded.learners, bool), 0, False
        fresh = (start for start in starts if not taken[start].any() and 2 * tried[start].sum() <= len(start))
        for start in islice(fresh, MOST_STARTS):
            core = _grow(baseline, resemblance, start, counted & ~taken)
            tried[start] = tried[core.members] = True
            if _worth(core, counted) <= GROUP_EVIDENCE:
                failed += 1
            elif sheet := _settle(graded, resemblance, core, taken, counted):
                taken[sheet.members] = True
                yield sheet
                # A large group makes its errors look common and fills the seeds, so begin again without it.
                again = sum(bool(taken[one].any()) for one in starts) > len(starts) / 4
            if again or failed == FAILED_STARTS:
                break


def _worth(sheet: Sheet, counted: Bools) -> float:
    """The evidence, less the price of having picked this group among all of its size."""
    size, learners = len(sheet.members), np.count_nonzero(counted)
    return float(sheet.evidence + betaln(size + 1, learners - size + 1) + np.log((learners + 1) / size**2))


def _price(size: int, learners: int) -> float:
    """The log odds against one more learner's being a member. They are never taken to favour it."""
    return float(np.log(max((learners - size) / size, 1)))


def _weigh(sheet: Sheet, resemblance: Resemblance, free: Bools) -> tuple[Ints, Floats]:
    """The members and the likeliest free outsiders, with their gains."""
    rows = np.flatnonzero(free)
    near = rows[highest(resemblance.to(sheet.errors(0.5))[rows], NEAR + 2 * len(sheet.members))]
    rows = np.union1d(near, sheet.members)
    return rows, sheet.gains(rows)


def _grow(baseline: Baseline, resemblance: Resemblance, members: Ints, free: Bools) -> Sheet:
    """The best group on the way from these members. The baseline includes them, so it errs on their side."""
    learners = int(np.count_nonzero(free))
    best = sheet = Sheet(baseline, members)
    seen = {members.tobytes()}
    for _ in range(STEPS):
        rows, gains = _weigh(sheet, resemblance, free)
        size = len(sheet.members)
        fewest = FEWEST_MEMBERS if _worth(best, free) > GROUP_EVIDENCE else min(size + 1, TRIAL_SIZE)
        members = np.sort(rows[highest(gains, max(fewest, np.count_nonzero(gains > _price(size, learners))))])
        # A large group's last few members are left to the settling.
        if members.tobytes() in seen or len(np.setxor1d(members, sheet.members)) < size / 50:
            break
        seen.add(members.tobytes())
        sheet = Sheet(baseline, members)
        best = max(best, sheet, key=lambda one: _worth(one, free))
    return best


def _settle(graded: GradedFirsts, resemblance: Resemblance, sheet: Sheet, taken: Bools, counted: Bools) -> Sheet | None:
    """Those who stand out from the rest of the class as followers, if enough do."""
    members = sheet.members
    for _ in range(3):
        sheet = Sheet(Baseline(graded, np.union1d(members, np.flatnonzero(taken))), members)
        rows, gains = _weigh(sheet, resemblance, ~taken)
        fits = gains > _price(len(members), graded.learners) + MEMBER_EVIDENCE
        members, own = rows[fits], np.sort(gains[fits & counted[rows]])
        if len(own) < FEWEST_MEMBERS:
            return None
        if np.array_equal(members, sheet.members):
            break
    else:
        sheet = Sheet(Baseline(graded, np.union1d(members, np.flatnonzero(taken))), members)
    # Two who copy would otherwise draw in whichever classmate happens to be most like them.
    if own[-FEWEST_MEMBERS] < np.log(graded.learners) + MEMBER_EVIDENCE:
        return None
    return sheet if len(sheet.errors(0.9)) >= FEWEST_ERRORS else None


def _describe(graded: GradedFirsts, sheet: Sheet) -> SameErrors | None:
    matrix, members = graded.matrix, sheet.members
    answered, gave = graded.counts(members)
    others_answered, others_gave = graded.answers_by_question - answered, graded.errors_by_option - gave
    options = sheet.errors(0.9)
    columns = graded.question_of[options]
    options = options[gave[options] * others_answered[columns] >= others_gave[options] * answered[columns]]
    if len(options) < FEWEST_ERRORS:
        return None
    columns = graded.question_of[options]
    exams = np.unique(matrix.exam_of[columns])
    within = np.isin(matrix.exam_of, exams)

    def share_right(answers: Floats, errors: Floats) -> float:
        return float(1 - graded.by_question(errors)[within].sum() / answers[within].sum(dtype=float))

    own = np.sort(graded.errors[members][:, options].sum(1))
    return SameErrors(
        size=len(members),
        exams=tuple(matrix.exams[exam] for exam in exams),
        share_right=share_right(answered, gave),
        others_share_right=share_right(others_answered, others_gave) if others_answered[within].any() else None,
        errors=tuple(
            CommonAnswer(
                *matrix.names(column),
                answer=matrix.answer_text(option),
                members_gave=int(gave[option]),
                members_answered=int(answered[column]),
                others_gave=int(others_gave[option]),
                others_answered=int(others_answered[column]),
            )
            for option, column in zip(options.tolist(), columns.tolist(), strict=True)
        ),
        fewest_errors=int(own[0]),
        typical_errors=int(own[(len(own) - 1) // 2]),
        whole_sheet=sheet.way.whole_sheet,
    )


class Resemblance:
    """A rough log likelihood ratio that a learner repeats a set of errors. It reads only errors, so it is quick.

    It says where to look for a sheet. A seed is a learner whose errors others repeat.
    """

    def __init__(self, baseline: Baseline) -> None:
        self._graded = graded = baseline.graded
        self._guessing = baseline.guessing.astype(np.float32)
        errors, exam_of = graded.errors, graded.matrix.exam_of
        difficulty = baseline.difficulty[graded.question_of]
        self._rarity = -np.log((baseline.popularity * difficulty / (1 + difficulty)).clip(1e-6))
        # log(1 + odds of repeating / chance of the error), in as few passes over the errors as it can be.
        scale = REPEATED / (1 - REPEATED) / baseline.popularity.clip(1e-6)
        weights = (scale / difficulty).astype(np.float32)[errors.indices]
        weights *= np.repeat((1 / baseline.weakness).astype(np.float32), graded.errors_by_row)
        weights += (1 + scale).astype(np.float32)[errors.indices]
        self._weights = csr_array((np.log(weights, out=weights), errors.indices, errors.indptr), shape=errors.shape)

        # Each error of the set counts against a learner, by the share of its exam that they answered. If they
        # repeated it, the weights above more than make up for that.
        sittings, exams = graded.sittings, len(graded.matrix.exams)
        dealt = sittings.answers / np.bincount(exam_of, minlength=exams)[sittings.exam]
        places = sittings.row, sittings.exam
        self._costs = csr_array(((np.log1p(-REPEATED) * dealt).astype(np.float32), places), (graded.learners, exams))
        options = np.arange(len(difficulty))
        places = options, exam_of[graded.question_of]
        self._exam_of_option = csr_array((np.ones(len(options), np.float32), places), (len(options), exams))

    def to(self, options: Ints) -> Floats:
        """Every learner's resemblance to these errors."""
        errors = np.zeros(self._weights.shape[1], np.float32)
        errors[options] = 1
        return np.asarray(self._weights @ errors + self._costs @ (errors @ self._exam_of_option) - self._guessing)

    def starts(self, free: Bools) -> list[Ints]:
        """Small groups of free learners, each a seed and its neighbours, the most promising first."""
        graded = self._graded
        seeds = np.flatnonzero(free & (graded.errors_by_row > 1))
        most = max(FEWEST_SEEDS, SEED_WORK // (graded.errors.nnz + 20 * graded.learners + len(self._rarity)))
        if len(seeds) > most:
            seeds = seeds[np.argsort(-self._promise(seeds), kind="stable")[:most]]
        sizes = START_SIZES[np.count_nonzero(free) > START_SIZES]
        if not len(seeds) or not len(sizes):
            return []
        own = graded.errors[seeds]
        scores = (self._weights @ own.T.toarray() + self._costs @ (own @ self._exam_of_option).T.toarray()).T.copy()
        scores -= self._guessing
        scores[:, ~free] = scores[np.arange(len(seeds)), seeds] = -np.inf
        nearest = np.array([highest(row, sizes[-1]) for row in scores])
        totals = np.take_along_axis(scores, nearest, 1).cumsum(1)[:, sizes - 1]
        # Half of the price of choosing them: the scores understate what a whole group will show.
        totals = totals - sizes * np.log(graded.learners / sizes) / 2
        order = np.argsort(-totals.max(1), kind="stable")
        return [np.sort([seeds[at], *nearest[at, : sizes[totals[at].argmax()]]]) for at in order]

    def _promise(self, rows: Ints) -> Floats:
        """How well each is matched by those who sort next to them by min-hashes of their errors."""
        errors = self._graded.errors[rows]
        rng = np.random.default_rng(0)
        options = errors.indices.astype(np.intp)

        def min_hash(draws: Floats) -> Ints:
            rank = np.empty(len(draws), np.int32)
            rank[np.argsort(draws / self._rarity)] = np.arange(len(draws))  # A rare error is the likelier to be least.
            return np.asarray(np.minimum.reduceat(rank.take(options), errors.indptr[:-1]) % 2**HASH_BITS)

        def neighbours(columns: Ints, last_digit: Ints) -> Ints:
            keys = hashes[:, columns] @ (1 << HASH_BITS * np.arange(len(columns))[::-1])
            # A random last digit makes each key unique, so that any sort gives one order.
            order = np.argsort(keys * len(rows) + last_digit)
            return np.asarray(np.array([order[:-1], order[1:]])[:, np.diff(keys[order]) == 0])

        hashing = Batch(partial(min_hash, rng.exponential(size=len(self._rarity))) for _ in range(HASHES))
        hashes = np.array(hashing.results(), np.uint16).T.copy()
        draws = ((rng.choice(HASHES, 4, replace=False), rng.permutation(len(rows))) for _ in range(ORDERS))
        found = Batch(partial(neighbours, *drawn) for drawn in draws).results()
        a, b = np.divmod(np.unique(np.sort(np.hstack(found), axis=0).T @ [len(rows), 1]), len(rows))
        # Two who made few errors easily have all their hashes equal.
        counts = np.minimum(np.diff(errors.indptr), HASHES)
        best = highest((hashes[a] == hashes[b]).sum(1) * np.sqrt(np.minimum(counts[a], counts[b])), CHECKED_PAIRS)
        a, b = a[best], b[best]
        scores = self._weights[rows[a]].multiply(errors[b]).sum(1)
        scores += self._costs[rows[a]].multiply(errors[b] @ self._exam_of_option).sum(1)
        scores -= self._guessing[rows[a]]
        # The root keeps a pair who copy from outranking a learner with several looser matches.
        scores = np.sqrt((scores - np.log(len(rows)) / 2).clip(0))
        matched = np.bincount(a, scores, len(rows)) + np.bincount(b, scores, len(rows))
        return np.asarray(matched + rng.random(len(rows)) / 100)


def highest(values: Floats, count: int) -> Ints:
    """The positions of the highest values, highest first. Of equal ones, the earlier."""
    cut = np.partition(values, -count)[-count] if count < len(values) else -np.inf
    at = np.flatnonzero(values >= cut)
    return np.asarray(at[np.argsort(-values[at], kind="stable")[:count]])
