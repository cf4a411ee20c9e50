import numpy as np
import pytest
from numpy.testing import assert_array_equal

from collusion_edx.analysis.course.matrix import GAP
from collusion_edx.analysis.published.distances import AnswerLists, Givers


@pytest.mark.parametrize("learners", [0, 1, 64, 130])
@pytest.mark.parametrize(
    ("questions", "options", "gaps"), [(0, 4, 0), (1, 2, 0), (7, 500, 0), (90, 4, 0.9), (600, 1, 0.01)]
)
def test_counts_equal_comparing_every_answer(learners, questions, options, gaps):
    rng = np.random.default_rng(learners)
    left, right = (
        np.where(rng.random((count, questions)) < gaps, GAP, rng.integers(options, size=(count, questions)))
        for count in (37, learners)
    )
    left[5] = GAP
    both = (left != GAP)[:, None] & (right != GAP)
    same, shared = Givers(right).counts(AnswerLists(left))
    assert_array_equal(shared, both.sum(2))
    assert_array_equal(same, (both & (left[:, None] == right)).sum(2))
