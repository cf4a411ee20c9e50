"""The evidence that is written for a pair. tests/dashboard/evidence checks what the pages make of it."""

from dataclasses import replace

import numpy as np
import pytest

from collusion_edx.analysis.detectors.shared_answers.evidence import Sign, spanning
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings

from .courses import middling, plain, plant


def copied(**how):
    rng = np.random.default_rng(1)
    course = plain(rng, questions=100, ease=0.3)
    pair = middling(course, 2)
    plant(course, rng, pair, rate=1, **how)
    return course, pair


def finding_in(attempts):
    (case,) = Scan(attempts, Settings()).verdict.cases
    return case.findings[0]


@pytest.fixture(scope="module")
def two_exams():
    return finding_in(copied(exams=[1, 2])[0].attempts())


def test_it_rests_on_the_exams_that_were_shared(two_exams):
    (link,) = two_exams.links
    assert [part.sign for part in link.exams] == [Sign.NONE, Sign.CLEAR, Sign.CLEAR, Sign.NONE]
    assert two_exams.exam_keys() == ("e1", "e2")
    assert {int(key[1:]) // 25 for key in two_exams.telling_questions()} == {1, 2}
    weights = two_exams.question_weights(0)
    assert len(weights) == 100
    assert all(weights[key] > 0 for key in two_exams.telling_questions())


def test_nothing_is_left_of_a_retired_members_answers(two_exams):
    left = two_exams.without([1])
    assert left.tally(0) == two_exams.tally(0)
    assert all(one.answers[0] and not one.answers[1] for exam in left.exams for one in exam.questions)
    assert not any(exam.submitted[1] for exam in left.exams)
    assert not any(part.weights or part.set_aside for part in left.links[0].exams)
    assert not left.telling_questions()


def test_answers_with_one_text_are_not_thereby_equal():
    course, (source, copier) = copied(exams=[1, 2])
    attempts = course.attempts()
    labels = {(item.key, answer): "A picture" for item in attempts.items for answer in attempts.answers}
    counts = finding_in(replace(attempts, labels=labels)).links[0].counts
    assert counts.same == (course.text[source] == course.text[copier]).sum() < 100


def test_without_grades_any_answer_but_the_commonest_is_an_error():
    course, (source, _) = copied()
    course.correct = np.full(course.text.shape, -1)
    uses = [np.unique(column, return_counts=True)[1] for column in course.text.T]
    own = (course.text == course.text[source]).sum(0)
    fewer = sum(count < max(all_uses) for count, all_uses in zip(own, uses, strict=True))
    tied = sum((all_uses == max(all_uses)).sum() > 1 for all_uses in uses)
    assert 10 < fewer <= finding_in(course.attempts()).links[0].counts.same_wrong <= fewer + tied


def test_the_pairs_that_join_a_group_hold_each_members_strongest():
    assert spanning([(0, 1), (2, 3), (1, 0), (1, 2), (0, 3), (4, 0)]) == [0, 1, 3, 5]
