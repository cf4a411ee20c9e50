"""The share of copies that a course's written answers would reveal, worked out from the words that each learner has."""

from __future__ import annotations

import numpy as np

from collusion_edx.analysis.findings import Reach, Remedy

from .score import DEFINITION_WORDS, FEWEST_WRITERS, QUOTABLE_WORDS, Scorer
from .words import WORD

KEPT = 0.8  # Rounded down from 0.85: of a copy with one word in ten changed, that much lies in equal runs.


def reach_of(scorer: Scorer) -> Reach:
    """For a copy of all that a learner wrote, and of half of it."""
    runs, writing = scorer.runs, scorer.writing
    judged = scorer.writers[writing.question] >= FEWEST_WRITERS
    if not judged.any():
        return Reach(0.0, 0.0, False, (Remedy.MORE_LEARNERS,))
    starts = np.flatnonzero((runs.holders > 0) & (runs.holders < runs.few))
    words = judged * KEPT * runs.by_text(runs.covered(starts, runs.end[starts]) & ~runs.common)[: len(judged)]
    short = runs.text_lengths[: len(judged)] <= DEFINITION_WORDS * WORD
    words = np.where(short, words.clip(max=QUOTABLE_WORDS), words)

    strength = np.bincount(writing.row, words) / scorer.needed
    np.maximum.at(strength, writing.row, words / scorer.needed_in[writing.question])
    strength = strength[np.unique(writing.row)]
    whole, half = (float(np.mean(share * strength >= 1)) for share in (1, 0.5))
    return Reach(whole, half, whole >= 0.5, () if whole >= 0.5 else (Remedy.MORE_QUESTIONS,))
