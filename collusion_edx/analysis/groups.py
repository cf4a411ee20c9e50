"""Groups of learners: the teams that may work together, and the groups that links between pairs make."""

import numpy as np
from scipy.sparse import coo_array, coo_matrix
from scipy.sparse.csgraph import connected_components

from .arrays import Bools, Ints, rows_by
from .inputs import Learner


class Teams:
    """Learners who are allowed to work together. `rows` has each team's rows of the answer matrix."""

    def __init__(self, learners: tuple[Learner, ...], teams: tuple[tuple[str, ...], ...]) -> None:
        rows: dict[str, list[int]] = {}
        for row, learner in enumerate(learners if teams else ()):
            for name in learner.names:
                rows.setdefault(name, []).append(row)
        self.rows = [np.array([*{row for name in team for row in rows.get(name, ())}], np.intp) for team in teams]
        seats = [(row, team) for team, members in enumerate(self.rows) for row in members.tolist()]
        places = tuple(np.array(seats, np.intp).reshape(-1, 2).T)
        self._seats = coo_array((np.ones(len(seats)), places), shape=(len(learners), len(teams))).tocsr()

    def together(self, a: Ints, b: Ints) -> Bools:
        if not self._seats.nnz:
            return np.zeros(len(a), bool)
        return np.asarray(self._seats[a].multiply(self._seats[b]).sum(1) > 0)


class Components:
    """Groups of linked learners, in memory that does not grow with the number of links.

    `root` gives each learner the lowest row of their group, so the order of the links does not matter.
    """

    def __init__(self, learners: int) -> None:
        self.root: Ints = np.arange(learners)

    def link(self, a: Ints, b: Ints) -> None:
        ends = np.array([self.root[a], self.root[b]])
        ends = ends[:, ends[0] != ends[1]]
        if not ends.size:
            return
        roots, nodes = np.unique(ends.ravel(), return_inverse=True)
        graph = coo_matrix((np.ones(ends.shape[1], bool), tuple(nodes.reshape(2, -1))), shape=(len(roots),) * 2)
        _, part = connected_components(graph, directed=False)
        merged = np.arange(len(self.root))
        merged[roots] = roots[np.unique(part, return_index=True)[1]][part]
        self.root = merged[self.root]


def connected_links(pairs: Ints) -> list[Ints]:
    """The positions of (links, 2) pairs, in parts that have no learner in common. The part of the first link leads."""
    graph = Components(int(pairs.max(initial=0)) + 1)
    graph.link(pairs[:, 0], pairs[:, 1])
    return sorted(rows_by(graph.root[pairs[:, 0]]), key=lambda own: int(own[0]))


def groups_of(labels: Ints) -> list[Ints]:
    """The rows of each label that two or more share, ordered by their lowest row."""
    rows = np.flatnonzero(np.bincount(labels)[labels] > 1)
    return sorted((rows[some] for some in rows_by(labels[rows])), key=lambda members: int(members[0]))
