"""Strangers who share an outside cause are no case, and those who copy are found among them."""

import numpy as np
import pytest

from collusion_edx.analysis.detectors.shared_answers.evidence import Likeness
from collusion_edx.analysis.detectors.shared_answers.search import Links, linked_groups

from .courses import OPTIONS, SHAPES, judge, middling, named, plain, plant, rows_of, sit_together, verdict


def follow(course, rng, learners, errors, rate, only_errors=False):
    """The first learners follow one sheet with so many errors, or only those errors."""
    wrong = rng.permutation(len(course.key)) < errors
    sheet = OPTIONS[(np.searchsorted(OPTIONS, course.key) + wrong * rng.integers(1, 4, len(wrong))) % 4]
    taken = (rng.random((learners, len(sheet))) < rate) & (wrong | (not only_errors))
    course.put(np.s_[:learners], np.where(taken, sheet, course.text[:learners]))


def fall_back(course, rng, learners):
    """Where they do not know, they pick the option that looks best."""
    course.put(np.s_[:learners], np.where(course.correct[:learners], course.key, rng.choice(OPTIONS, len(course.key))))


CAUSES = {
    "four misread twenty questions": lambda course, rng: follow(course, rng, 4, 20, 0.7, only_errors=True),
    "six recall an old key": lambda course, rng: follow(course, rng, 6, 12, 0.7),
    "twelve copy a chatbot exactly": lambda course, rng: follow(course, rng, 12, 15, 1),
    "forty mostly follow one": lambda course, rng: follow(course, rng, 40, 15, 0.85),
    "a section was mistaught": lambda course, rng: follow(course, rng, 25, 15, 0.8, only_errors=True),
    "six pick the longest option": lambda course, rng: fall_back(course, rng, 6),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_outside_cause_is_no_case(cause):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        course = plain(rng, learners=120, questions=80)
        CAUSES[cause](course, rng)
        assert not verdict(course.attempts()).cases


def test_pair_with_an_outside_cause_is_not_called_chance():
    rng = np.random.default_rng(0)
    course = plain(rng, learners=120, questions=80)
    follow(course, rng, 10, 20, 0.95)
    matrix, detector = judge(course.attempts())
    weighing = detector.weigh(*rows_of(matrix, 0, 1))
    assert weighing.likeness is Likeness.OUTSIDE_CAUSE
    assert 7 <= weighing.company <= 12


def test_friends_side_by_side_in_a_mistaught_section_are_no_case():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        course = plain(rng, learners=120, questions=80)
        CAUSES["a section was mistaught"](course, rng)
        for first in range(0, 10, 2):
            sit_together(course, rng, first, first + 1)
        assert not verdict(course.attempts()).cases


@pytest.mark.parametrize("beside", [True, False])
def test_pair_inside_a_mistaught_section_is_found_alone(beside):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        course = plain(rng, learners=120, questions=80)
        CAUSES["a section was mistaught"](course, rng)
        pair = plant(course, rng, [int(course.correct[:25].sum(1).argsort()[12]), 30], beside=beside)
        assert named(verdict(course.attempts())) == {pair}


@pytest.mark.parametrize(("size", "beside"), [(3, False), (4, False), (8, True), (15, True)])
def test_small_group_or_one_that_keeps_pace_is_one_case(size, beside):
    rng = np.random.default_rng(0)
    course = plain(rng, learners=120, questions=80)
    group = plant(course, rng, middling(course, size), beside=beside)
    assert named(verdict(course.attempts())) == {group}


def test_one_exam_of_four_shows_only_with_pace():
    found = {True: 0, False: 0}
    for seed in range(10):
        for beside in found:
            rng = np.random.default_rng(seed)
            course = plain(rng)
            (source, copier), own_times = middling(course, 2), course.time.copy()
            pair = plant(course, rng, [source, copier], rate=1, exams=[2], beside=beside)
            course.time[:, course.exam != 2] = own_times[:, course.exam != 2]
            found[beside] += pair in named(verdict(course.attempts()))
    assert found[True] >= 5 > found[False]


def test_copied_last_attempts_are_found():
    rng = np.random.default_rng(0)
    course = SHAPES["retries"](rng)
    source, copier = middling(course, 2)
    pair = plant(course, rng, [source, copier], beside=False, last=True)
    course.time[copier] += 3600
    assert named(verdict(course.attempts())) == {pair}
    matrix, detector = judge(course.attempts())
    weighing = detector.weigh(*rows_of(matrix, copier, source))
    assert weighing.last_of == rows_of(matrix, source)[0]
    assert len(weighing.retried) == (course.retry[source] != "").sum()


def test_learner_with_two_partners_is_one_case_of_two_links():
    rng = np.random.default_rng(0)
    course = plain(rng, questions=120, exams=6)
    hub, second, third = middling(course, 3)
    plant(course, rng, [hub, second], exams=[0, 1, 2])
    plant(course, rng, [hub, third], exams=[3, 4, 5])
    matrix, detector = judge(course.attempts())
    (group,) = detector.groups
    hub, second, third = rows_of(matrix, hub, second, third)
    assert set(map(frozenset, group.links.tolist())) == {frozenset((hub, second)), frozenset((hub, third))}
    own = dict(zip(group.rows.tolist(), group.scores.tolist(), strict=True))
    assert own[second] == detector.weigh(hub, second).score != own[third] == detector.weigh(hub, third).score


def groups_of(links, sheet_of):
    def alike(pairs):
        return np.where(np.take(sheet_of, pairs[0]) == np.take(sheet_of, pairs[1]), 20.0, -20.0)

    found = Links(np.array(links), 30.0 - np.arange(len(links)), np.zeros(len(links), int))
    return [group.rows.tolist() for group in linked_groups(found, alike)]


def test_two_sheets_are_not_merged_through_a_link():
    links = [(0, 1), (0, 2), (0, 3), (4, 5), (4, 6), (3, 5)]
    assert groups_of(links, [0, 0, 0, 0, 1, 1, 1]) == [[0, 1, 2, 3], [4, 5, 6]]


def test_learner_joins_through_a_member_only_with_the_same_sheet():
    links = [(0, 1), (0, 2), (0, 3), (3, 4)]
    assert groups_of(links, [0, 0, 0, 0, 0]) == [[0, 1, 2, 3, 4]]
    assert groups_of(links, [0, 0, 0, 0, 1]) == [[0, 1, 2, 3], [3, 4]]
