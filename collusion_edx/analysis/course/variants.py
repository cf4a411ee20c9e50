"""Makes the variants of a randomised item comparable.

Most such items stay one question. All right answers to it are one answer, and wrong numbers are the same answer if
they are out by the same factor, as when two learners put their own figures into one faulty formula. A few variants
that ask for no number have nothing in common, so each becomes a question of its own, as in an item bank.
"""

from dataclasses import replace

import numpy as np
from msgspec import structs

from collusion_edx.analysis.arrays import Bools, Ints, rows_by
from collusion_edx.analysis.inputs import BLANK, NO_VARIANT, TIMES_THE_KEY, Attempts, Moments, Outline

from .typed import MOST_ROUNDING, NONE, Typed, chains

FEW_VARIANTS = 8  # Chosen: with more, two learners share too few of them to be compared.
# Derived: steps of 1%, as no answer counts as rarer than 1 in 100. The factors 2, 5 and 10 lie near their middles.
STEP = np.log(10) / 233


def split_variants(attempts: Attempts, numeric: Bools) -> Attempts:
    """Afterwards only items that stay one question have seeds. `numeric` says which items ask for a number."""
    seeded = attempts.item[attempts.variant != NO_VARIANT]
    others = ~numeric & (np.bincount(seeded, minlength=len(numeric)) > 0)
    if not others.any():
        return attempts
    rows = np.flatnonzero(others[attempts.item])
    items, item, variant = list(attempts.items), attempts.item.astype(np.int32), attempts.variant.copy()
    problems = dict(attempts.outline.problems) if attempts.outline else {}
    for own in (rows[some] for some in rows_by(attempts.item[rows])):
        seeds, seed_of = np.unique(attempts.variant[own], return_inverse=True)
        if len(seeds) > FEW_VARIANTS:
            continue
        variant[own] = NO_VARIANT
        if len(seeds) == 1:
            continue
        original = items[item[own[0]]]
        item[own] = len(items) + seed_of
        for seed in seeds.tolist():
            items.append(structs.replace(original, key=f"{original.key}#{seed}", title=f"{original.title} #{seed}"))
            if original.key in problems:
                problems[items[-1].key] = problems[original.key]
    # The new keys have no labels, rightly: an option's text may differ between variants.
    return replace(
        attempts,
        items=tuple(items),
        item=item,
        variant=variant,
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


def pool_variants(attempts: Attempts, typed: Typed, row_of: Ints) -> tuple[Attempts, int]:
    """Replaces the answers to randomised items by their kinds. `row_of` has each attempt's row in `typed`.

    The kinds come last in `answers`, and their number is returned too. No two are equal, whatever their texts.
    """
    rows = np.flatnonzero(np.isin(typed.item, typed.item[typed.seed != NO_VARIANT]))
    if not len(rows):
        return attempts, 0
    kind = np.where(typed.right, NONE - typed.item, typed.variant * len(typed.texts) + typed.meaning)
    errors = rows[~typed.right[rows] & ~np.isnan(typed.factor[rows])]
    kind[errors] = kind.max() + 1 + _same_factor(typed, errors)
    _, example, number = np.unique(kind[rows], return_index=True, return_inverse=True)
    labels = [typed.text(row) for row in rows[example].tolist()]
    # A number means nothing without its variant, and a factor does.
    ratios = np.bincount(number, np.where(typed.right, 1, typed.ratio)[rows]) / np.bincount(number)
    for at in np.flatnonzero(~np.isnan(ratios + typed.value[rows[example]])).tolist():
        labels[at] = f"{ratios[at]:.3g}{TIMES_THE_KEY}"

    new = np.full(len(kind) + 1, BLANK, np.int32)
    new[rows] = len(attempts.answers) + number
    answer = np.where(new[row_of] == BLANK, attempts.answer, new[row_of])
    used = np.zeros(len(attempts.answers) + len(labels) + 1, bool)
    used[answer] = True
    kept, texts = np.flatnonzero(used[:-1]), (*attempts.answers, *labels)
    pooled = {attempts.items[item].key for item in np.unique(typed.item[rows]).tolist()}
    return replace(
        attempts,
        answers=tuple(texts[at] for at in kept.tolist()),
        answer=np.append(used[:-1].cumsum() - 1, BLANK).astype(np.int32)[answer],
        labels={key: label for key, label in attempts.labels.items() if key[0] not in pooled},
    ), len(labels)


def _same_factor(typed: Typed, rows: Ints) -> Ints:
    """Equal numbers for one item's errors whose factors agree to within rounding, and always to about 1%."""
    item_and_sign = np.asarray(2 * typed.item[rows] + (typed.ratio[rows] < 0), np.intp)
    order, begins = chains(item_and_sign, typed.factor[rows], typed.blur[rows])
    factor, heads = typed.factor[rows[order]], np.flatnonzero(begins)
    sizes = np.diff(heads, append=len(rows))
    # In a large class each factor is near the next, so such a chain is cut into steps.
    long = np.repeat(factor[heads + sizes - 1] - factor[heads] > 3 * MOST_ROUNDING, sizes)
    step = np.rint(factor / STEP)
    begins[1:] |= long[1:] & (step[1:] != step[:-1])
    number = np.empty(len(rows), np.intp)
    number[order] = begins.cumsum()
    return number
