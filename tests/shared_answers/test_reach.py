"""What a course says about what it could reveal, and a pair about what can be told of it."""

import numpy as np
import pytest

from collusion_edx.analysis.detectors.shared_answers.evidence import Likeness
from collusion_edx.analysis.findings import Remedy, Unjudged

from .courses import SHAPES, judge, middling, named, plain, plant, rows_of, verdict


def test_only_a_linked_pair_passes_the_bar_on_request():
    rng = np.random.default_rng(0)
    course = plain(rng, learners=16)
    pair = middling(course, 2)
    plant(course, rng, pair)
    matrix, detector = judge(course.attempts())
    weighings = [detector.weigh(a, b) for a in range(16) for b in range(a)]
    (linked,) = (one for one in weighings if one.score > np.log(100))
    assert (linked.likeness, set(linked.rows)) == (Likeness.LINKED, set(rows_of(matrix, *pair)))
    assert detector.groups[0].scores.tolist() == [linked.score] * 2


@pytest.mark.parametrize("shape", ["item banks", "typed answers", "one favourite option", "retries"])
def test_matches_never_count_against_a_pair_nor_differences_for_it(shape):
    rng = np.random.default_rng(0)
    course = SHAPES[shape](rng)
    plant(course, rng, [0, 50], last=True)
    matrix, detector = judge(course.attempts())
    for other in [*range(1, 12), 50]:
        one, turned = (detector.compare(*rows_of(matrix, *pair)) for pair in ((0, other), (other, 0)))
        for part in one.links[0].exams:
            weights = dict(zip(one.exams[part.exam].questions, part.weights, strict=True))
            for question, a, b in one.compared(one.links[0], part):
                same = a.code == b.code or (a.correct and b.correct)
                assert weights[question] >= 0 if same else weights[question] <= 0
                assert not (question.key in part.set_aside and weights[question])
        assert one.scores == turned.scores
        assert detector.weigh(*rows_of(matrix, other, 0)).score == detector.weigh(*rows_of(matrix, 0, other)).score


def test_pair_of_whom_nothing_can_be_told_has_the_reason():
    course = plain(np.random.default_rng(0))
    course.text[0, 30:] = course.text[1, :30] = course.text[4, 2:] = ""
    course.put(np.s_[2:4], course.key)
    matrix, detector = judge(course.attempts(), teams=(("u5", "u6"),))
    outcomes = [detector.weigh(*rows_of(matrix, *pair)).likeness for pair in [(0, 1), (2, 3), (4, 5), (5, 6), (6, 7)]]
    assert outcomes == [
        Likeness.TOO_FEW_SHARED,
        Likeness.TOO_FEW_ERRORS,
        Likeness.TOO_FEW_ANSWERS,
        Likeness.TEAMMATES,
        Likeness.CHANCE,
    ]


def test_reach_is_what_planted_pairs_show():
    found, promised = [], []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        course = plain(rng, learners=50, questions=20, exams=2)
        course.time[:] = np.nan
        promised.append(verdict(course.attempts()).reach.sharing_all)
        pair = plant(course, rng, [0, 1], rate=1)
        found.append(pair in named(verdict(course.attempts())))
    assert 0.2 < np.mean(promised) < 0.8
    assert np.mean(found) == pytest.approx(np.mean(promised), abs=0.15)


def test_short_easy_quiz_cannot_tell():
    result = verdict(plain(np.random.default_rng(0), questions=8, exams=1, ease=2).attempts())
    assert not result.reach.can_tell
    assert result.reach.remedies == (Remedy.MORE_QUESTIONS, Remedy.HARDER_QUESTIONS)


def test_learners_who_cannot_be_judged_are_counted():
    course = plain(np.random.default_rng(0), questions=100, ease=0)
    course.text[:3, 2:] = ""
    course.put(np.s_[3:5], course.key)
    result = verdict(course.attempts())
    assert (result.judged, result.unjudged) == (75, {Unjudged.TOO_FEW_ANSWERS: 3, Unjudged.TOO_FEW_ERRORS: 2})


def test_tiny_class_is_not_judged():
    rng = np.random.default_rng(0)
    course = plain(rng, learners=5)
    plant(course, rng, [0, 1], rate=1)
    result = verdict(course.attempts())
    assert (result.cases, result.unjudged) == ((), {Unjudged.CLASS_TOO_SMALL: 5})
    assert result.reach.remedies == (Remedy.MORE_LEARNERS,)
    matrix, detector = judge(course.attempts())
    (link,) = detector.compare(*rows_of(matrix, 0, 1)).links
    assert (link.likeness, link.counts.same) == (Likeness.CLASS_TOO_SMALL, 60)


@pytest.mark.parametrize("fill", ["all right", "all the same error", "all different", "ungraded"])
def test_degenerate_class_has_no_case(fill):
    course = plain(np.random.default_rng(0), learners=12, questions=8, exams=2)
    if fill == "all right":
        course.put(np.s_[:], course.key)
    elif fill == "all the same error":
        course.put(np.s_[:], "wrong")
    elif fill == "all different":
        course.put(np.s_[:], np.arange(96).reshape(12, 8).astype(str))
    else:
        course.correct = np.full(course.text.shape, -1)
    result = verdict(course.attempts())
    assert not result.cases
    assert not result.reach.can_tell
