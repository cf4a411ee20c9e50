import pytest

from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.published.scoring import Score, score
from collusion_edx.analysis.results import Group, MethodResult

LEARNERS = [Learner(name.upper(), name) for name in "abcdefghij"]


def found(*groups):
    members = (tuple(Learner(name.upper(), name) for name in group) for group in groups)
    return MethodResult("m", tuple(Group(group, None, None) for group in members), {})


def test_a_worked_example():
    truth = {"a": "1", "b": "1", "c": "1", "d": "2", "e": "2", "f": "", "z": "2"}
    assert score(found("de", "abfg"), LEARNERS, truth) == Score(
        method="m",
        flagged=6,
        absent=1,
        named=6,
        largest=4,
        power=3 / 6,
        type_one_error=1 / 4,
        precision=5 / 6,
        recall=5 / 6,
        f1=5 / 6,
        pair_precision=2 / 7,
        pair_recall=2 / 4,
        pair_f1=4 / 11,
    )


@pytest.mark.parametrize(("groups", "power"), [(("ab", "cd"), 1), (("cd", "ab"), 0)])
def test_of_equally_large_groups_the_strongest_counts(groups, power):
    scored = score(found(*groups), LEARNERS, {"a": "", "b": ""})
    assert (scored.power, scored.pair_f1) == (power, None)


def test_a_ratio_with_nothing_to_divide_by_is_none():
    nothing_found = score(found(), LEARNERS, {"a": ""})
    assert (nothing_found.precision, nothing_found.recall, nothing_found.f1) == (None, 0, 0)
    nothing_true = score(found("ab"), LEARNERS, {})
    assert (nothing_true.power, nothing_true.precision, nothing_true.type_one_error) == (None, 0, 0.2)
