"""The two groups that Jaramillo-Morillo et al. describe, each inside an honest class of the size that they report."""

import numpy as np
import pytest

from collusion_edx.demo.simulator import simulate

from .courses import named, scan_of, usernames

pytestmark = pytest.mark.parametrize("method", ["intersection", "calibrated"])


def honest_class(learners, questions):
    course = simulate(learners=learners, questions=29)
    return course.choices[:, :questions].copy(), course.times[:, 28::29].copy(), course.key[:questions]


def test_three_learners_with_96_percent_of_75_answers_11_seconds_apart(method):
    answers, times, key = honest_class(69, 75)
    # The paper's suspects in this course averaged 84 out of 100.
    source = np.abs((answers == key).mean(1) - 0.84).argmin()
    answers[[0, source]] = answers[[source, 0]]
    answers[:3] = answers[0]
    answers[:3, [10, 40, 70]] = [[0], [1], [2]]
    times[:3] = times[0] + [[0], [8], [16.5]]

    groups = scan_of(answers, times, key).method(method).groups
    assert usernames(groups) == named([0, 1, 2])
    assert (groups[0].similarity, groups[0].seconds_apart) == pytest.approx((0.96, 11))


def test_two_learners_with_142_identical_answers_37_of_them_wrong(method):
    answers, times, key = honest_class(78, 142)
    answers[:2] = key
    for question in np.argsort((answers == key).mean(0), kind="stable")[:74:2]:
        answers[:2, question] = answers[answers[:, question] != key[question], question][0]
    times[1] = times[0] + 40
    assert (answers[0] != key).sum() == 37

    groups = scan_of(answers, times, key).method(method).groups
    assert usernames(groups) == named([0, 1])
    assert (groups[0].similarity, groups[0].seconds_apart) == pytest.approx((1, 40))
