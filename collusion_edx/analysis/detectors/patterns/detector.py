"""A course's shared patterns, with their members."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from collusion_edx.analysis.arrays import Bools, Ints
from collusion_edx.analysis.course.graded import GradedFirsts

from .evidence import FEWEST_MEMBERS, MOST_SLIGHT_MATCHES, FoundPattern
from .quick_and_right import quick_and_right
from .search import same_errors


def find_patterns(graded: GradedFirsts, known: Sequence[Ints]) -> list[FoundPattern]:
    """The largest first. `known` holds the rows of each case and of each allowed team."""
    counted = _one_of_each(graded, known)
    if np.count_nonzero(counted) <= FEWEST_MEMBERS:
        return []
    found = [FoundPattern(*one) for one in same_errors(graded, counted)]
    for rows, pattern in quick_and_right(graded, counted):
        # Those who follow a good sheet may be quick too. Its errors say more.
        if not any(np.isin(rows, other.rows).mean() >= 0.9 for other in found):
            found.append(FoundPattern(rows, pattern))
    return sorted(found, key=lambda one: -len(one.rows))


def unexplained(
    slight: Sequence[FoundPattern], known: Sequence[Ints], found: Sequence[FoundPattern]
) -> list[FoundPattern]:
    """Without the slight matches that lie wholly within a case or a team, or mostly within a pattern that was found."""
    groups, patterns = [set(rows.tolist()) for rows in known], [set(one.rows.tolist()) for one in found]

    def is_new(match: FoundPattern) -> bool:
        rows = set(match.rows.tolist())
        return not any(rows <= one for one in groups) and all(3 * len(rows & one) <= 2 * len(rows) for one in patterns)

    return list(islice(filter(is_new, slight), MOST_SLIGHT_MATCHES))


def _one_of_each(graded: GradedFirsts, groups: Sequence[Ints]) -> Bools:
    """A case or a team counts as one learner, its busiest: that its members are alike is known."""
    counted = graded.answers_by_row > 0
    groups_of: dict[int, set[int]] = {}
    for number, group in enumerate(groups):
        for row in group.tolist():
            groups_of.setdefault(row, set()).add(number)
    stood_for: set[int] = set()
    for row in sorted(groups_of, key=lambda row: (-graded.answers_by_row[row], row)):
        counted[row] &= stood_for.isdisjoint(groups_of[row])
        if counted[row]:
            stood_for |= groups_of[row]
    return np.asarray(counted)
