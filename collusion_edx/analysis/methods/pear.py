"""The partition with the highest posterior expected adjusted Rand index (PEAR) that a search finds."""

from __future__ import annotations

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from collusion_edx.analysis.arrays import Floats, Ints


def maximise_pear(together: Floats, pairs: int) -> Ints:
    """The best cut of the average-linkage tree, improved by moving one learner at a time.

    `together` is the posterior similarity matrix. `pairs` counts all pairs of the class, of which the matrix may
    leave out learners who are always alone.
    """
    size = len(together)
    together = together * (1 - np.eye(size))
    expected = together.sum() / 2
    if not expected:
        return np.arange(size)

    def pear(agreement: Floats, joined: Floats) -> Floats:
        """From the number of pairs that a partition joins, and the sum of their posterior chances."""
        by_chance = joined * expected / pairs
        # The small term settles 0 / 0, where everyone is always together, as full agreement.
        return np.asarray((agreement - by_chance + 1e-12) / ((joined + expected) / 2 - by_chance + 1e-12))

    merges = linkage(squareform(1 - together, checks=False), "average")
    children = merges[:, :2].astype(np.intp)
    added = np.concatenate([np.ones(size), merges[:, 3]])[children].prod(1)
    agreements, joins = (added * (1 - merges[:, 2])).cumsum(), added.cumsum()
    cut = int(pear(agreements, joins).argmax())
    agreement, joined = agreements[cut], joins[cut]
    labels = np.arange(size)
    for step, (a, b) in enumerate(children[: cut + 1]):
        labels[(labels == a) | (labels == b)] = size + step

    moved = True
    while moved:
        moved = False
        for learner, chances in enumerate(together):
            # Some of the labels below 2 * size are unused, and stand for being alone.
            gained, others = np.bincount(labels, chances, 2 * size), np.bincount(labels, minlength=2 * size)
            own = labels[learner]
            others[own] -= 1
            agreements, joins = agreement - gained[own] + gained, joined - others[own] + others
            scores = pear(agreements, joins)
            best = scores.argmax()
            if scores[best] > scores[own] + 1e-9:
                labels[learner], agreement, joined, moved = best, agreements[best], joins[best], True
    return labels
