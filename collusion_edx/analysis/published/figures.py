"""The data behind the papers' figures: heatmaps, dendrograms, the plot of all pairs and the fixed rule's counts."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from collusion_edx.analysis.arrays import Floats, Ints
from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.results import Closeness, Dendrogram, Heatmap, Overview, PairPlot, RuleCounts

from .distances import AnswerDistance, TimeDistance
from .survey import Survey, distinct

Names = dict[int, Learner]  # The rows that may be named.

SHOWN = 200  # The most learners in one figure.
GROUPED = 3 * SHOWN // 4  # The rest of a figure is kept for classmates to compare the groups with.
NEIGHBOURS = 5
UNKNOWN = 255
HOUR, DAY = 3600, 86400
SIMILARITY_EDGES = np.arange(51) / 50
SECONDS_EDGES = np.array([
    0, 10, 15, 20, 30, 45, 60, 90, 120, 180, 300, 420, 600, 900, 1200, 1800, 2700,
    *(hours * HOUR for hours in (1, 1.5, 2, 3, 4, 6, 9, 12, 18)),
    *(days * DAY for days in (1, 1.5, 2, 3, 5, 7, 10, 14, 21, 30, 45, 60, 90, 120, 180, 365)),
])  # fmt: skip


def overview(survey: Survey, cases: Sequence[Ints], pairs: Ints) -> Overview:
    """Names the members of `cases` and nobody else. `pairs` holds the rows of each case's strongest pair."""
    names, in_cases = _names(survey, cases), _members(cases)
    rows = np.arange(len(survey.answers))
    if len(rows) > SHOWN:
        seeds = distinct(np.concatenate([in_cases[:GROUPED], survey.closest_learners(10 * SHOWN)]))
        rows = _shown(survey, seeds[: max(SHOWN // 2, len(in_cases))])
    by_answers, by_time = (dendrogram(measure, rows)[1] for measure in (survey.answers, survey.times))
    identified = _members(sorted(survey.matched.groups, key=len))[:SHOWN]
    places = np.column_stack([1 - survey.answers.pairs(*pairs.T), survey.times.pairs(*pairs.T)])
    return Overview(
        case_points=tuple(Closeness(*(None if math.isnan(x) else x for x in place)) for place in places.tolist()),
        pairs=pair_plot(survey.pairs.distances, survey.pairs.seconds, sampled=survey.sampled),
        shown=len(rows),
        answers_heatmap=heatmap(survey.answers, cases, by_answers, names),
        time_heatmap=heatmap(survey.times, cases, by_time, names),
        answers_tree=dendrogram(survey.answers, identified)[0],
        time_tree=dendrogram(survey.times, identified)[0],
    )


def rule_counts(survey: Survey, cases: Sequence[Ints], teams: Sequence[Ints]) -> RuleCounts:
    matched = survey.matched
    group_of = {row: group for group, members in enumerate(matched.groups) for row in members.tolist()}
    outside_cases = group_of.keys() - _members(cases).tolist()
    teammates = set()
    for team in teams:
        matched_rows = [row for row in team.tolist() if row in group_of]
        sizes = Counter(group_of[row] for row in matched_rows)
        teammates |= {row for row in matched_rows if sizes[group_of[row]] > 1}
    return RuleCounts(
        **matched.counts(),
        in_groups=len(group_of),
        outside_cases=len(outside_cases),
        teammates=len(teammates & outside_cases),
        timed=survey.times.known,
    )


def method_heatmap(survey: Survey, groups: Sequence[Ints]) -> Heatmap | None:
    """Names the members of the method's own groups."""
    largest_first = sorted(groups, key=len, reverse=True)
    rows = np.arange(len(survey.answers)) if len(survey.answers) <= SHOWN else _shown(survey, _members(largest_first))
    return heatmap(survey.answers, largest_first, rows, _names(survey, groups))


def _shown(survey: Survey, seeds: Ints) -> Ints:
    return np.sort(survey.around(seeds[:GROUPED], NEIGHBOURS, SHOWN))


def _members(groups: Sequence[Ints]) -> Ints:
    return np.concatenate([np.empty(0, np.intp), *groups])


def _names(survey: Survey, groups: Sequence[Ints]) -> Names:
    return {row: survey.matrix.learners[row] for row in _members(groups).tolist()}


def leading(groups: Sequence[Ints], rest: Ints) -> tuple[Ints, tuple[int, ...]]:
    """The learners in `rest` with the groups moved to the front, and how many of each group that places."""
    left = dict.fromkeys(rest.tolist())
    order: list[int] = []
    sizes = []
    for group in groups:
        members = [row for row in group.tolist() if left.pop(row, False) is None]
        order += members
        sizes += [len(members)] if members else []
    return np.array([*order, *left], np.intp), tuple(sizes)


def heatmap(measure: AnswerDistance | TimeDistance, groups: Sequence[Ints], rows: Ints, names: Names) -> Heatmap | None:
    order, sizes = leading(groups, rows)
    distances = measure.block(order, order)
    known = distances[~np.isnan(distances) & ~np.eye(len(order), dtype=bool)]
    if not len(known):
        return None
    if isinstance(measure, TimeDistance):
        far, close = max(float(known.max()), HOUR), float(SECONDS_EDGES[1])
        closeness = np.log(far / np.maximum(distances, close)) / np.log(far / close)
    else:
        far, close = min(1 - float(known.max()), 0.5), 1.0
        closeness = 1 - distances / (close - far)
    cells = np.nan_to_num(np.rint(closeness * (UNKNOWN - 1)), nan=UNKNOWN).astype(np.uint8)
    labels = tuple(map(names.get, order.tolist()))
    return Heatmap(labels, cells.tobytes(), far, close, logarithmic=isinstance(measure, TimeDistance), groups=sizes)


def dendrogram(measure: AnswerDistance | TimeDistance, rows: Ints) -> tuple[Dendrogram | None, Ints]:
    """Average linkage, and the rows in the order of its leaves. A pair that shares too little counts as farthest."""
    from scipy.cluster.hierarchy import leaves_list, linkage  # Slow to load, and most scans draw nothing.

    distances = measure.block(rows, rows)[np.triu_indices(len(rows), 1)] if len(rows) > 1 else np.empty(0)
    if np.isnan(distances).all():
        return None, rows
    farthest = float(np.nanmax(distances)) if isinstance(measure, TimeDistance) else 1
    merges = linkage(np.nan_to_num(distances, nan=farthest), "average")
    leaves = leaves_list(merges)
    number = [*np.argsort(leaves).tolist(), *range(len(rows), 2 * len(rows))]
    tree = Dendrogram(tuple((number[int(a)], number[int(b)], height) for a, b, height, _ in merges.tolist()))
    return tree, rows[leaves]


def pair_plot(distances: Floats, seconds: Floats, *, sampled: bool) -> PairPlot:
    """Counts pairs by answers and time. Where any pair has a time, those without one are left out."""
    known = ~np.isnan(distances)
    timed = known & ~np.isnan(seconds)
    if timed.any():
        known = timed
        column = np.searchsorted(SECONDS_EDGES[1:-1], seconds[known], side="right")
        edges = tuple(SECONDS_EDGES[: max(column.max() + 2, np.searchsorted(SECONDS_EDGES, HOUR) + 1)].tolist())
    else:
        column, edges = np.zeros(known.sum(), np.intp), ()
    height, width = len(SIMILARITY_EDGES) - 1, max(len(edges) - 1, 1)
    # Binned by distance, so that a pair exactly at a threshold is drawn on the side where the rule puts it.
    row = height - 1 - np.searchsorted(SIMILARITY_EDGES[1:-1], distances[known], side="right")
    counts = np.bincount(row * width + column, minlength=height * width).reshape(height, width)
    return PairPlot(tuple(SIMILARITY_EDGES.tolist()), edges, tuple(map(tuple, counts.tolist())), sampled)
