"""The share of copies that a course's written answers would reveal, worked out from the words that each learner has."""

import numpy as np

from collusion_edx.analysis.findings import Reach, Remedy

from .score import DEFINITION_WORDS, FEWEST_WRITERS, QUOTABLE_WORDS, Scorer
from .words import WORD

KEPT = 0.8  # Rounded down from 0.85, the share in equal phrases of a copy with one word in ten changed.


def reach_of(scorer: Scorer) -> Reach:
    """For a copy of all that a learner wrote, and of half of it."""
    phrases, writing = scorer.phrases, scorer.writing
    judged = scorer.writers[writing.question] >= FEWEST_WRITERS
    if not judged.any():
        return Reach(0.0, 0.0, False, (Remedy.MORE_LEARNERS,))
    starts = np.flatnonzero((phrases.holders > 0) & (phrases.holders < phrases.few))
    words = (
        judged * KEPT * phrases.by_text(phrases.covered(starts, phrases.end[starts]) & ~phrases.common)[: len(judged)]
    )
    short = phrases.text_lengths[: len(judged)] <= DEFINITION_WORDS * WORD
    words = np.where(short, words.clip(max=QUOTABLE_WORDS), words)

    strength = np.bincount(writing.row, words) / scorer.needed
    np.maximum.at(strength, writing.row, words / scorer.needed_in[writing.question])
    strength = strength[np.unique(writing.row)]
    whole, half = (float(np.mean(share * strength >= 1)) for share in (1, 0.5))
    return Reach(whole, half, whole >= 0.5, () if whole >= 0.5 else (Remedy.MORE_QUESTIONS,))
