"""Exams on which those who sat later did better than their other exams explain."""

from __future__ import annotations

import numpy as np
from scipy.special import stdtr

from collusion_edx.analysis.arrays import Floats, Ints
from collusion_edx.analysis.course.graded import GradedFirsts

from .results import EasierLater

LEVEL = 0.01  # For the whole course.
LEAST_GAIN = 0.05
FEWEST_LEARNERS = 8  # On each side of a cut.
FEWEST_ANSWERS = 5
LATER = 1800  # Seconds between the median learners of the two sides. Less is one sitting.
GAPS = 2


def easier_later(graded: GradedFirsts) -> list[EasierLater]:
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
    places = np.arange(FEWEST_LEARNERS, len(times) - FEWEST_LEARNERS + 1)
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
