"""Advice on how the exams are set: from their settings where those are known, and otherwise from what learners did."""

from collections.abc import Collection, Iterator

import numpy as np
from scipy.special import stdtr

from collusion_edx.analysis.arrays import Bools, Floats, Ints
from collusion_edx.analysis.course.graded import GradedFirsts
from collusion_edx.analysis.detectors.passed_on.lessons import feedback_rules
from collusion_edx.analysis.inputs import ProblemSettings

from .results import Advice, AnswersShown, EasierLater, FewHardQuestions, ManyAttempts, NoBanks, OpenLong

# These constants were chosen, and not derived. docs/method/questions.md gives how they do on real exams.
FEWEST_LEARNERS = 10
HARD = 0.2  # The share who err.
ENOUGH_HARD, ENOUGH_HARD_SHARE = 20, 1 / 3  # Either will do.
LONG_WINDOW, ONE_SITTING = 86400, 3 * 3600
# For `easier_later`:
LEVEL = 0.01  # For the whole course.
LEAST_GAIN = 0.05
FEWEST_ON_A_SIDE = 8  # Learners, before a cut and after it.
FEWEST_ANSWERS = 5
LATER = 1800  # Seconds between the median learners of the two sides. Less is one sitting.
GAPS = 2


def design_advice(graded: GradedFirsts, exams_with_a_sheet: Collection[str]) -> Iterator[Advice]:
    """`exams_with_a_sheet` holds the keys of those on which a pattern suggests that answers went round."""
    problems = graded.matrix.problems
    for kind, allows, seen in ((AnswersShown, _shows_answer, _shown_early), (ManyAttempts, _allows_trying, _tried)):
        observed = seen(graded) if None in problems else np.zeros(len(problems), bool)
        open_to_it = [allows(one) if one else observed[at] for at, one in enumerate(problems)]
        # The key to one's own figures is of no use to a classmate.
        if count := int((np.array(open_to_it, bool) & ~graded.matrix.randomised).sum()):
            yield kind(count)

    known = graded.answers_by_question >= FEWEST_LEARNERS
    hard = int(
        (
            graded.by_question(graded.errors_by_option)[known] / graded.answers_by_question[known].astype(float) >= HARD
        ).sum()
    )
    if hard < min(ENOUGH_HARD, ENOUGH_HARD_SHARE * known.sum()):
        yield FewHardQuestions(hard, int(known.sum()))
    yield from _on_exams(graded, exams_with_a_sheet)


def _shows_answer(problem: ProblemSettings) -> bool:
    """Before the due date, to a learner who is wrong. The platform withholds it while it withholds the mark."""
    marks_from, attempts_needed, _ = feedback_rules(problem)
    return marks_from == -np.inf and attempts_needed < np.inf


def _allows_trying(problem: ProblemSettings) -> bool:
    marks_from, _, _ = feedback_rules(problem)
    return marks_from == -np.inf and (problem.max_attempts is None or problem.max_attempts > 1)


def _shown_early(graded: GradedFirsts) -> Bools:
    """Someone pressed Show Answer before a classmate first answered."""
    presses, firsts = graded.matrix.show_answer, graded.matrix.firsts
    early = np.zeros(graded.questions, bool)
    if len(presses.time):
        first_press = np.full(graded.questions, np.inf)
        np.fmin.at(first_press, presses.subject, presses.time)
        early[firsts.column[firsts.time > first_press[firsts.column]]] = True
    return early


def _tried(graded: GradedFirsts) -> Bools:
    """Retries put a good part of the wrong first attempts right."""
    retries = graded.matrix.retries
    mended = np.bincount(retries.column[retries.right == 1], minlength=graded.questions)
    return np.asarray(mended >= np.maximum(3, graded.by_question(graded.errors_by_option) / 4))


def _on_exams(graded: GradedFirsts, exams_with_a_sheet: Collection[str]) -> Iterator[Advice]:
    matrix, sittings = graded.matrix, graded.sittings
    sizes = np.bincount(matrix.exam_of[graded.answers_by_question > 0], minlength=len(matrix.exams))
    banked = {
        one.exam for one, problem in zip(matrix.questions, matrix.problems, strict=True) if problem and problem.in_bank
    }
    banked |= set(np.flatnonzero(2 * np.bincount(matrix.exam_of, matrix.randomised) >= sizes).tolist())
    windows, alike = [], 0
    for exam, at in enumerate(sittings.by_exam):
        if len(at) < FEWEST_LEARNERS:
            continue
        times = matrix.submitted_at[sittings.row[at], exam]
        times = times[~np.isnan(times)]
        window = float(np.ptp(np.quantile(times, [0.1, 0.9]))) if len(times) >= FEWEST_LEARNERS else 0
        if window > LONG_WINDOW:
            windows.append(window)
        if exam not in banked and np.mean(sittings.answers[at] == sizes[exam]) >= 0.5:
            alike += window > ONE_SITTING or matrix.exams[exam].key in exams_with_a_sheet
    if windows:
        yield OpenLong(len(windows), float(np.median(windows)))
    if alike:
        yield NoBanks(alike)


def easier_later(graded: GradedFirsts) -> list[EasierLater]:
    """Exams on which those who sat later did better than their other exams explain."""
    matrix, sittings = graded.matrix, graded.sittings
    rate = np.bincount(sittings.exam, sittings.errors) / np.bincount(sittings.exam, sittings.answers).clip(1)
    above = rate[sittings.exam] * sittings.answers - sittings.errors
    other_answers = graded.answers_by_row[sittings.row] - sittings.answers
    elsewhere = (np.bincount(sittings.row, above)[sittings.row] - above) / other_answers.clip(1)
    times = matrix.submitted_at[sittings.row, sittings.exam]
    usable = (np.minimum(sittings.answers, other_answers) >= FEWEST_ANSWERS) & ~np.isnan(times)
    found = []
    for exam, at in zip(matrix.exams, sittings.by_exam, strict=True):
        at = at[usable[at]]
        at = at[np.argsort(times[at], kind="stable")]
        right, cuts = 1 - sittings.errors[at] / sittings.answers[at], _cuts(times[at])
        for cut in cuts.tolist():
            chance, gain = _gain(right, elsewhere[at], cut)
            if gain >= LEAST_GAIN and chance * len(cuts) * len(matrix.exams) < LEVEL:
                share, since = float(right[cut:].mean()), float(times[at[cut]])
                found.append(EasierLater(exam.title or exam.key, since, len(at) - cut, share, share - gain))
                break
    return found


def _cuts(times: Floats) -> Ints:
    """Where the later learners might begin, likeliest first: after the longest lulls, and at the quartiles."""
    places = np.arange(FEWEST_ON_A_SIDE, len(times) - FEWEST_ON_A_SIDE + 1)
    lulls = times[places] - times[places - 1]
    longest = places[np.argsort(-lulls, kind="stable")[:GAPS]]
    cuts = np.intersect1d(places[lulls > 0], [*longest, *(len(times) * np.arange(1, 4) // 4)])
    cuts = cuts[np.argsort(times[cuts - 1] - times[cuts], kind="stable")]
    return np.asarray(cuts[times[(cuts + len(times)) // 2] - times[cuts // 2] >= LATER])


def _gain(right: Floats, elsewhere: Floats, cut: int) -> tuple[float, float]:
    """The one-sided chance of so large a gain by those from `cut` on, and the gain."""
    sides = slice(cut), slice(cut, None)
    own, other = (np.concatenate([v[side] - v[side].mean() for side in sides]) for v in (right, elsewhere))
    lead, other_lead = (float(v[cut:].mean() - v[:cut].mean()) for v in (right, elsewhere))
    # Other exams measure ability with error, so a fitted slope is too flat and would credit a stronger later group
    # with a gain. For them, the whole of their lead elsewhere is taken off.
    slope = float(own @ other / max(other @ other, 1e-12))
    slope = max(slope, 1) if other_lead > 0 else slope
    gain, left = lead - slope * other_lead, own - slope * other
    error = np.sqrt(left @ left / (len(left) - 3) * (1 / cut + 1 / (len(left) - cut)))
    return float(stdtr(len(left) - 3, -gain / max(error, 1e-9))), gain
