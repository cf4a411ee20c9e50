"""From links to cases. A case is one sheet: a learner at its centre, and those whose answers resemble theirs."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from collusion_edx.analysis.arrays import Floats, Ints
from collusion_edx.analysis.groups import Components

from .weighing import LinkedGroup

# One who has links only to others of a case joins it if the centre's answers make theirs a hundred times likelier.
SAME_SHEET = np.log(100)


def linked_groups(links: Ints, scores: Floats, alike: Callable[[Ints], Floats]) -> list[LinkedGroup]:
    """`links` is (links, 2), strongest first. `alike` gives the log ratio for copying of (2, pairs) rows.

    Every learner with a link is in a group. One whose only links lead to another sheet's members forms a group with
    them, so a learner can be in two.
    """
    if not len(links):
        return []
    graph = Components(int(links.max()) + 1)
    graph.link(links[:, 0], links[:, 1])
    part = graph.root[links[:, 0]]
    order = np.argsort(part, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(part[order])) + 1)
    groups = [group for own in parts for group in _sheets(links[own], scores[own], alike)]
    return sorted(groups, key=lambda group: -group.scores.max())


def _sheets(links: Ints, scores: Floats, alike: Callable[[Ints], Floats]) -> Iterator[LinkedGroup]:
    rows = np.unique(links)
    ends, placed = np.searchsorted(rows, links), np.zeros(len(rows), bool)
    while not placed.all():
        open_links = ~placed[ends].any(1)
        if not open_links.any():
            open_links = ~placed[ends].all(1)
        centre = np.bincount(ends[open_links].ravel(), np.repeat(scores[open_links], 2)).argmax()
        inside = np.zeros(len(rows), bool)
        inside[ends[open_links & (ends == centre).any(1)]] = True
        tried = inside | placed
        while len(near := np.setdiff1d(ends[inside[ends].any(1)], np.flatnonzero(tried))):
            tried[near] = True
            inside[near] = alike(np.array([np.full(len(near), rows[centre]), rows[near]])) > SAME_SHEET
        own, best = inside[ends].all(1), np.full(len(rows), -np.inf)
        np.maximum.at(best, ends[own].ravel(), np.repeat(scores[own], 2))
        yield LinkedGroup(rows[inside], best[inside], links[own])
        placed |= inside
