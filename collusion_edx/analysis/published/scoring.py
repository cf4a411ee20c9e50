"""Scores a method's groups against a known truth. A ratio with nothing to divide by is None."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.results import MethodResult


class Score(Struct, frozen=True):
    method: str
    flagged: int  # Learners of the course whom the truth lists.
    absent: int  # Names in the truth that are not in the course. They count nowhere else.
    named: int
    largest: int

    # Peng's, by the largest group alone; of equally large ones, the strongest.
    power: float | None
    type_one_error: float | None

    # Of learners, over all groups.
    precision: float | None
    recall: float | None
    f1: float | None

    # Of pairs within a group, where the truth gives groups.
    pair_precision: float | None = None
    pair_recall: float | None = None
    pair_f1: float | None = None


def score(result: MethodResult, learners: Sequence[Learner], truth: Mapping[str, str]) -> Score:
    """`truth` maps each colluder's username to their group, or to "" where that is not known."""
    flagged = truth.keys() & {learner.username for learner in learners}
    groups = [{member.username for member in group.members} for group in result.groups]
    named = set[str]().union(*groups)
    largest = max(groups, key=len, default=set[str]())

    def true_pairs(members: Iterable[str]) -> int:
        return sum(map(_pairs, Counter(truth[name] for name in members if truth.get(name)).values()))

    by_pairs: tuple[float | None, ...] = ()
    if true_pairs(flagged):
        reported = sum(_pairs(len(group)) for group in groups)
        by_pairs = _retrieval(sum(map(true_pairs, groups)), reported, true_pairs(flagged))
    return Score(
        result.method,
        len(flagged),
        len(truth) - len(flagged),
        len(named),
        len(largest),
        _ratio(len(largest & flagged), len(flagged)),
        _ratio(len(largest - flagged), len(learners) - len(flagged)),
        *_retrieval(len(named & flagged), len(named), len(flagged)),
        *by_pairs,
    )


def _retrieval(hits: int, reported: int, true: int) -> tuple[float | None, float | None, float | None]:
    """Precision, recall and F1."""
    return _ratio(hits, reported), _ratio(hits, true), _ratio(2 * hits, reported + true)


def _pairs(members: int) -> int:
    return members * (members - 1) // 2


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
