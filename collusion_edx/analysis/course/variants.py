"""Gives each variant of a randomised problem its own item, where the variants ask different questions."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from msgspec import structs

from collusion_edx.analysis.arrays import Ints
from collusion_edx.analysis.inputs import BLANK, NO_VARIANT, Attempts, Moments, Outline

# Derived: the platform's per-learner randomisation has this many. With more, two learners hardly ever share one.
MOST_VARIANTS = 20


def split_variants(attempts: Attempts) -> Attempts:
    """Answers to variants beyond the commonest MOST_VARIANTS become blanks."""
    seeded = np.flatnonzero(attempts.variant != NO_VARIANT)
    if not len(seeded):
        return attempts
    rows = np.flatnonzero(np.isin(attempts.item, attempts.item[seeded]))
    rows = rows[np.argsort(attempts.item[rows], kind="stable")]
    items, item, answer = list(attempts.items), attempts.item.astype(np.int32), attempts.answer.copy()
    problems = dict(attempts.outline.problems) if attempts.outline else {}
    for own in np.split(rows, np.flatnonzero(np.diff(attempts.item[rows])) + 1):
        seeds, seed_of, counts = np.unique(attempts.variant[own], return_inverse=True, return_counts=True)
        if len(seeds) == 1 or _one_question(attempts.answer[own], attempts.correct[own]):
            continue
        original = items[item[own[0]]]
        kept = np.argsort(-counts, kind="stable")[:MOST_VARIANTS]
        answer[own[~np.isin(seed_of, kept)]] = BLANK
        for position in kept:
            item[own[seed_of == position]] = len(items)
            seed = seeds[position]
            items.append(structs.replace(original, key=f"{original.key}#{seed}", title=f"{original.title} #{seed}"))
            if original.key in problems:
                problems[items[-1].key] = problems[original.key]
    # The new keys have no labels, rightly: an option's text may differ between variants.
    return replace(
        attempts,
        items=tuple(items),
        item=item,
        answer=answer,
        show_answer=_on_own_variant(attempts, item),
        outline=attempts.outline and Outline(attempts.outline.exams, problems),
    )


def _on_own_variant(attempts: Attempts, item: Ints) -> Moments:
    """Show Answer does not say which variant it showed, so it goes to the one that the learner answered."""
    shown, moved = attempts.show_answer, np.flatnonzero(item != attempts.item)
    if not len(moved):
        return shown
    cells = attempts.learner[moved].astype(np.int64) * len(attempts.items) + attempts.item[moved]
    order = np.lexsort((attempts.time[moved], cells))
    wanted = shown.learner.astype(np.int64) * len(attempts.items) + shown.subject
    last = order[np.searchsorted(cells[order], wanted, side="right") - 1]
    return replace(shown, subject=np.where(cells[last] == wanted, item[moved[last]], shown.subject))


def _one_question(answer: Ints, correct: Ints) -> bool:
    """A seed that only shuffles leaves one answer right, for everyone who gave it."""
    keys = np.unique(answer[correct == 1])
    return len(keys) == 1 and not (correct[answer == keys[0]] == 0).any()
