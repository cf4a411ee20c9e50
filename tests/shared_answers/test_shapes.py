"""Courses of every shape: nobody honest is named, and a planted pair is."""

import numpy as np
import pytest

from collusion_edx.analysis.inputs import NO_MARK

from .courses import SHAPES, middling, named, plain, plant, sit_together, verdict


@pytest.mark.parametrize("shape", SHAPES)
def test_honest_course_has_no_case(shape):
    for seed in range(3):
        assert not verdict(SHAPES[shape](np.random.default_rng(seed)).attempts()).cases


@pytest.mark.parametrize("shape", SHAPES)
def test_planted_pair_is_the_only_case(shape):
    rng = np.random.default_rng(0)
    course = SHAPES[shape](rng)
    pair = plant(course, rng, middling(course, 2))
    assert named(verdict(course.attempts())) == {pair}


def test_stated_rate_holds_however_often_a_course_is_scanned():
    courses, rate, wronged = 40, 0.1, 0
    for seed in range(courses):
        course = plain(np.random.default_rng(seed), learners=30, questions=40)
        looks = np.quantile(course.time, np.linspace(0.2, 1, 6))
        wronged += any(verdict(course.until(look).attempts(), false_alarm_rate=rate).cases for look in looks)
    assert wronged <= rate * courses


@pytest.mark.parametrize("side_by_side", [2, 10, 80])
def test_no_timing_opens_a_case(side_by_side):
    for seed in range(5):
        course = plain(np.random.default_rng(seed))
        alike = np.argsort(course.correct.sum(1))[:side_by_side]
        course.time[alike] = course.time[alike[0]]
        assert not verdict(course.attempts()).cases


def test_two_perfect_sheets_side_by_side_are_not_a_case():
    rng = np.random.default_rng(0)
    course = plain(rng, ease=-1)
    course.put(np.s_[:2], course.key)
    course.put(np.s_[:2, 7], "an odd answer")
    sit_together(course, rng, 0, 1)
    assert not verdict(course.attempts()).cases


@pytest.mark.parametrize("stock", ["idk", "0"])
def test_giving_up_alike_is_not_a_case(stock):
    rng = np.random.default_rng(0)
    course = plain(rng)
    course.put(np.s_[:2, 1::3], stock)
    sit_together(course, rng, 0, 1)
    assert not verdict(course.attempts()).cases


def test_pair_who_wait_a_day_is_found():
    rng = np.random.default_rng(0)
    course = plain(rng)
    source, copier = middling(course, 2)
    pair = plant(course, rng, [source, copier], beside=False)
    course.time[copier] += 86400
    assert named(verdict(course.attempts())) == {pair}


def test_two_groups_stay_apart():
    rng = np.random.default_rng(0)
    course = plain(rng, learners=120, questions=80)
    members = middling(course, 16)
    groups = {plant(course, rng, members[start::2], 0.9) for start in (0, 1)}
    assert named(verdict(course.attempts())) == groups


def test_pair_inside_a_mistaught_section_does_not_drag_it_in():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        course = SHAPES["mistaught section"](rng)
        pair = plant(course, rng, [0, 1])
        assert named(verdict(course.attempts())) == {pair}


def test_teammates_may_work_together_but_not_with_outsiders():
    rng = np.random.default_rng(0)
    course = plain(rng)
    members = middling(course, 6)
    team, other = plant(course, rng, members[:4]), plant(course, rng, members[4:])
    assert named(verdict(course.attempts(), teams=(tuple(team),))) == {other}
    assert named(verdict(course.attempts(), teams=(tuple(sorted(team)[:3]),))) == {team, other}


def test_answers_left_without_a_mark_are_no_shared_errors():
    course = plain(np.random.default_rng(0))
    course.put(np.s_[:2], [f"under another key {j}" if j % 4 == 0 else key for j, key in enumerate(course.key)])
    course.correct = course.correct.astype(int)
    assert verdict(course.attempts()).cases
    course.correct[:2] = NO_MARK
    assert not verdict(course.attempts()).cases
