"""Finds learners who are nearly all right, and far quicker than usual, in the same exams.

Being quick means nothing by itself: many work through a page and then press its buttons in a row. So the test is
whether the quick are nearly all right more often than unhurried classmates whose other work is as good.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, comb, softmax

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.graded import GradedFirsts

from .evidence import FEWEST_MEMBERS, MEMBER_EVIDENCE, QuickAndRight

PAUSES_AT_ONCE = 1 << 16

# All chosen on trials.
NEARLY_ALL = 0.9
QUICK = 0.4  # Of the usual time from one answer to the next.
LONGEST_PAUSE = 600  # Seconds. A break counts for no more, or anyone who takes none would be quick.
LEAST_PACE = 2  # Seconds. Where most take less, the exam is submitted at once and its times show no pace.
FEWEST_ANSWERS = 5
FEWEST_UNHURRIED = 5
BAND, BANDS = 25, 8  # Learners are compared in bands of their other work: the least size, and the most bands.
LEVEL = 0.02  # The share of honest courses that may show such a pattern.
ODDS_RATIO = 5  # In a large class, strong learners' being a little quicker would pass the test alone.


@dataclass(frozen=True)
class _Work:
    """Each learner's totals over some sittings."""

    answers: Floats
    errors: Floats
    seconds: Floats
    usual: Floats  # The seconds that these sittings take at the usual pace.
    steps: Floats  # From one answer to the next.

    @property
    def quick(self) -> Bools:
        return np.asarray((self.usual > 0) & (self.seconds <= QUICK * self.usual))

    @property
    def share_right(self) -> Floats:
        return np.asarray((self.answers - self.errors) / self.answers.clip(1))


@dataclass(frozen=True)
class _Contrast:
    members: Ints
    chance: float  # Of so many members, if being quick had nothing to do with being right.
    odds_ratio: float


def quick_and_right(graded: GradedFirsts, counted: Bools) -> list[tuple[Ints, QuickAndRight]]:
    """Only `counted` learners are evidence of a group. Others join one that they fit."""
    pace = _Pace(graded, counted)
    found = []
    for throughout in (False, True):
        for exams, contrast in pace.groups(throughout=throughout):
            if np.count_nonzero(counted[contrast.members]) >= FEWEST_MEMBERS:
                members = contrast.members if throughout else pace.with_the_always_quick(exams, contrast.members)
                found.append((members, pace.describe(exams, members)))
    return found


class _Pace:
    def __init__(self, graded: GradedFirsts, counted: Bools) -> None:
        self._graded, self._counted = graded, counted
        self._sittings = sittings = graded.sittings
        self._seconds, self._steps = _seconds(graded), sittings.answers - 1
        each = self._seconds / self._steps.clip(1)
        timed = ~np.isnan(each) & (sittings.answers >= FEWEST_ANSWERS)
        flawed = sittings.answers - sittings.errors < NEARLY_ALL * sittings.answers
        self._in_exam = sittings.by_exam
        # The usual pace is of those who erred, so that it holds even if most of the class has the key.
        usual = np.zeros(len(self._in_exam))
        for exam, at in enumerate(self._in_exam):
            at = at[timed[at] & flawed[at]]
            usual[exam] = np.median(each[at]) if len(at) >= FEWEST_UNHURRIED else 0
        usual[usual < LEAST_PACE] = 0
        self._usual = usual[sittings.exam] * self._steps * timed
        self._quick = (self._usual > 0) & (self._seconds <= QUICK * self._usual)
        self._suspect = np.bincount(sittings.exam, self._quick & ~flawed) >= FEWEST_MEMBERS
        self._exams = int(np.count_nonzero(usual))

        # How far each sitting is above its exam's mean, in right answers. Quick ones say nothing of ability.
        rate = np.bincount(sittings.exam, sittings.errors) / np.bincount(sittings.exam, sittings.answers).clip(1)
        self._above = (rate[sittings.exam] * sittings.answers - sittings.errors) * ~self._quick
        self._unhurried = sittings.answers * ~self._quick
        self._totals = [np.bincount(sittings.row, one, graded.learners) for one in (self._above, self._unhurried)]

    def groups(self, *, throughout: bool) -> Iterator[tuple[list[int], _Contrast]]:
        """Exams that look odd are joined where the same learners make them so, and then tested together."""
        odd = [(self._contrast([exam], throughout), exam) for exam in np.flatnonzero(self._suspect).tolist()]
        joined: list[tuple[list[int], Ints]] = []
        for contrast, exam in sorted(odd, key=lambda one: one[0].chance):
            if contrast.chance > 0.1 or len(contrast.members) < FEWEST_MEMBERS:
                continue
            for exams, members in joined:
                if 2 * len(np.intersect1d(members, contrast.members)) > max(len(members), len(contrast.members)):
                    exams.append(exam)
                    break
            else:
                joined.append(([exam], contrast.members))
        for exams, _ in joined:
            contrast = self._contrast(exams, throughout)
            # The level is split between the two sorts of quick, the numbers of exams, and the sets of each number.
            level = LEVEL / 2 / (len(exams) * (len(exams) + 1)) / comb(self._exams, len(exams))
            if contrast.chance < level and contrast.odds_ratio >= ODDS_RATIO:
                yield sorted(exams), contrast

    def with_the_always_quick(self, exams: list[int], members: Ints) -> Ints:
        """Their pace says nothing, so they join only if their score is like the members' and unlike their own."""
        graded, work = self._graded, self._work(exams)
        answers, errors = graded.answers_by_row - work.answers, graded.errors_by_row - work.errors
        others = np.setdiff1d(np.flatnonzero(work.usual), members)
        rows = others[(work.quick & (work.share_right >= NEARLY_ALL) & (self._sat(exams) > len(exams) / 2))[others]]
        # The class shows how much easier these exams are than the rest. They are never taken to be harder.
        easier = work.errors[others].sum() / work.answers[others].sum() * answers.sum() / max(errors.sum(), 1)
        expected = min(easier, 1) * errors[rows]

        def likelihood(wrong: Floats, right: Floats) -> Floats:
            own = work.errors[rows], (work.answers - work.errors)[rows]
            return np.asarray(betaln(wrong + 1 + own[0], right + 1 + own[1]) - betaln(wrong + 1, right + 1))

        gain = likelihood(work.errors[members].sum(), (work.answers - work.errors)[members].sum())
        gain -= likelihood(expected, answers[rows] - expected)
        return np.union1d(members, rows[gain > np.log(max(len(others) / len(members), 1)) + MEMBER_EVIDENCE])

    def describe(self, exams: list[int], members: Ints) -> QuickAndRight:
        graded, work = self._graded, self._work(exams)
        others = np.setdiff1d(np.flatnonzero(work.usual), members)
        share_right = 1 - work.errors[members].sum() / work.answers[members].sum()
        answers = (graded.answers_by_row - work.answers)[members].sum()
        elsewhere = 1 - (graded.errors_by_row - work.errors)[members].sum() / answers if answers else None
        return QuickAndRight(
            size=len(members),
            exams=tuple(graded.matrix.exams[exam] for exam in exams),
            share_right=float(share_right),
            others_share_right=float(1 - work.errors[others].sum() / work.answers[others].sum()),
            share_right_elsewhere=None if elsewhere is None else float(elsewhere),
            seconds=float(np.median(work.seconds[members] / work.steps[members])),
            usual_seconds=float(np.median(work.usual[members] / work.steps[members])),
        )

    def _sat(self, exams: list[int]) -> Ints:
        """How many of these exams each learner sat."""
        at = np.concatenate([self._in_exam[exam] for exam in exams])
        return np.bincount(self._sittings.row[at], minlength=self._graded.learners)

    def _work(self, exams: list[int]) -> _Work:
        at = np.concatenate([self._in_exam[exam] for exam in exams])
        at, sittings = at[self._usual[at] > 0], self._sittings
        columns = sittings.answers, sittings.errors, self._seconds, self._usual, self._steps
        totals = (np.bincount(sittings.row[at], column[at], self._graded.learners) for column in columns)
        return _Work(*(total.astype(float) for total in totals))

    def _contrast(self, exams: list[int], throughout: bool) -> _Contrast:
        """`throughout` takes the quick who have no unhurried work to be compared by; otherwise, those who have."""
        work = self._work(exams)
        at = np.concatenate([self._in_exam[exam] for exam in exams])
        above, unhurried = (
            total - np.bincount(self._sittings.row[at], one[at], len(total))
            for total, one in zip(self._totals, (self._above, self._unhurried), strict=True)
        )
        quick, right = work.quick, work.share_right >= NEARLY_ALL
        compared = (work.usual > 0) & (~quick | ((unhurried < FEWEST_ANSWERS) == throughout))
        rows = np.flatnonzero(compared & self._counted)
        # Fewer answers are more easily all right, so the first cut is by the number of exams sat.
        sat = self._sat(exams)
        standing = np.zeros(len(quick)) if throughout else above / (unhurried + 10)
        bands = [band for count in np.unique(sat[rows]) for band in _bands(rows[sat[rows] == count], standing)]
        chance, odds_ratio = _association([(quick[band], right[band]) for band in bands])
        return _Contrast(np.flatnonzero(compared & quick & right & (2 * sat > len(exams))), chance, odds_ratio)


def _seconds(graded: GradedFirsts) -> Floats:
    """How long each sitting took from its first answer to its last, without breaks. NaN if a time is missing."""
    time, starts = graded.cells.time, graded.sittings.starts
    first = np.minimum.reduceat(time, starts[:-1])
    seconds = np.maximum.reduceat(time, starts[:-1]) - first
    # A sitting's answers in order of time. The sort is quick where they are in order already.
    spans = np.nan_to_num(seconds) + 1
    line = np.repeat(spans.cumsum() - spans - first, np.diff(starts))
    line += time
    if (unknown := np.isnan(seconds)).any():
        line[np.repeat(unknown, np.diff(starts))] = np.repeat((spans.cumsum() - 1)[unknown], np.diff(starts)[unknown])
    line.sort(kind="stable")
    # In pieces, to save a second array of all answers.
    pieces = range(0, max(len(line), 1), PAUSES_AT_ONCE)
    breaks = np.concatenate(
        [at + np.flatnonzero(np.diff(line[at : at + PAUSES_AT_ONCE + 1]) > LONGEST_PAUSE) for at in pieces]
    )
    sitting = np.searchsorted(starts, breaks, side="right") - 1
    return np.asarray(seconds - np.bincount(sitting, line[breaks + 1] - line[breaks] - LONGEST_PAUSE, len(seconds)))


def _bands(rows: Ints, standing: Floats) -> list[Ints]:
    """Equal standings stay in one band: rows are in order of their scores, so any other cut would follow those."""
    count = min(max(len(rows) // BAND, 1), BANDS)
    band = np.searchsorted(np.quantile(standing[rows], np.arange(1, count) / count), standing[rows])
    return [rows[band == one] for one in np.unique(band)]


def _association(bands: list[tuple[Bools, Bools]]) -> tuple[float, float]:
    """The exact one-sided test of two traits' going together within bands, and Mantel and Haenszel's odds ratio."""
    chances, beyond_least, agree, disagree = np.ones(1), 0, 0.0, 0.0
    for quick, right in bands:
        size, quicks, rights, both = len(quick), int(quick.sum()), int(right.sum()), int((quick & right).sum())
        counts = np.arange(max(0, quicks + rights - size), min(quicks, rights) + 1)
        wrong = quicks - counts
        ways = -betaln(counts + 1, rights - counts + 1) - betaln(wrong + 1, size - rights - wrong + 1)
        chances = np.convolve(chances, softmax(ways))
        beyond_least += both - counts[0]
        agree += both * (size - quicks - rights + both) / size
        disagree += (quicks - both) * (rights - both) / size
    return float(chances[beyond_least:].sum()), agree / disagree if disagree else np.inf
