"""Finds groups that follow one sheet or habit, one group at a time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.special import betaln

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.graded import GradedFirsts

from .baseline import Baseline
from .results import FEWEST_MEMBERS, MEMBER_EVIDENCE, SameErrors, WrongAnswer
from .seeds import Resemblance, highest
from .sheet import Sheet

# All evidence is in natural logarithms of likelihood ratios.
GROUP_EVIDENCE = 0.0  # After the price of having chosen the members.
FEWEST_ERRORS = 2
MOST_GROUPS, STEPS = 12, 12
# Starts come best first, so a few without evidence end the search. Those that rest on a mere pair do not count.
FAILED_STARTS, MOST_STARTS = 4, 24
NEAR = 40  # The fewest outsiders who are weighed in full at each step.
TRIAL_SIZE = 6  # A weak start grows to this size on trust, since few followers reveal little of their sheet.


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
    others_answered, others_gave = graded.answers_by_question - answered, graded.errors_by_slot - gave
    slots = sheet.errors(0.9)
    columns = graded.question_of[slots]
    slots = slots[gave[slots] * others_answered[columns] >= others_gave[slots] * answered[columns]]
    if len(slots) < FEWEST_ERRORS:
        return None
    columns = graded.question_of[slots]
    exams = np.unique(matrix.exam_of[columns])
    within = np.isin(matrix.exam_of, exams)

    def share_right(answers: Floats, errors: Floats) -> float:
        return float(1 - graded.by_question(errors)[within].sum() / answers[within].sum(dtype=float))

    own = np.sort(graded.errors[members][:, slots].sum(1))
    return SameErrors(
        size=len(members),
        exams=tuple(matrix.exams[exam] for exam in exams),
        share_right=share_right(answered, gave),
        others_share_right=share_right(others_answered, others_gave) if others_answered[within].any() else None,
        errors=tuple(
            WrongAnswer(
                *graded.names(column),
                answer=graded.answer_text(slot),
                members_gave=int(gave[slot]),
                members_answered=int(answered[column]),
                others_gave=int(others_gave[slot]),
                others_answered=int(others_answered[column]),
            )
            for slot, column in zip(slots.tolist(), columns.tolist(), strict=True)
        ),
        fewest_errors=int(own[0]),
        typical_errors=int(own[(len(own) - 1) // 2]),
        whole_sheet=sheet.way.whole_sheet,
    )
