from dataclasses import replace

import numpy as np
import pytest

from collusion_edx.analysis.detectors.patterns.detector import find_patterns
from collusion_edx.analysis.inputs import NO_MARK, Moments, Outline, ProblemSettings
from collusion_edx.analysis.questions.results import AnswersShown, FewHardQuestions, ManyAttempts, NoBanks, WrongKey
from collusion_edx.analysis.questions.review import review_questions
from collusion_edx.report.questions import advice_summaries
from tests.methods.courses import GAP
from tests.patterns.courses import cohort, graded_of


def review(attempts):
    graded = graded_of(attempts)
    return review_questions(graded, find_patterns(graded, ()))


def advice(course, kind):
    return [one for one in advice_summaries(review(course.attempts()).advice) if one["kind"] == kind]


def test_the_figures_are_the_textbooks():
    course = cohort()
    right = course.answers == 0
    for question in review(course.attempts()).questions:
        column = int(question.item[1:])
        counts = np.bincount(course.answers[:, column], minlength=4)
        assert question.answered == 120
        assert question.share_right == pytest.approx(right[:, column].mean())
        rest = right.sum(1) - right[:, column]
        assert question.discrimination == pytest.approx(np.corrcoef(right[:, column], rest)[0, 1], abs=1e-4)
        assert question.commonest_wrong_count == counts[1:].max() == counts[int(question.commonest_wrong[-1])]


def test_what_cannot_be_known_or_only_one_learner_typed_is_left_out():
    course = cohort()
    course.answers[:, 0], course.answers[:, 1], course.answers[5:, 3] = 0, np.arange(120), GAP
    attempts = course.attempts()
    attempts.correct[attempts.item == 2] = NO_MARK
    by_item = {question.item: question for question in review(attempts).questions}
    assert (by_item["q0"].share_right, by_item["q0"].discrimination, by_item["q0"].commonest_wrong) == (1, None, None)
    assert by_item["q1"].commonest_wrong is None
    assert (by_item["q2"].answered, by_item["q2"].share_right) == (120, None)
    assert (by_item["q3"].answered, by_item["q3"].discrimination) == (5, None)


@pytest.mark.parametrize("seed", range(4))
def test_a_sound_course_needs_no_advice(seed):
    assert review(cohort(seed).attempts()).advice == ()


@pytest.mark.parametrize("seed", range(4))
def test_wrong_keys_are_pointed_out(seed):
    course = cohort(seed)
    course.key[[4, 30]] = 2, 9  # Nobody gives option 9.
    found = advice(course, "wrong-key")
    assert {(one["item"], one["answer"]) for one in found} == {("q4", "option 0"), ("q30", "option 0")}
    for one in found:
        column = int(one["item"][1:])
        rest = np.delete(course.answers == course.key, column, 1).sum(1)
        strongest = course.answers[rest >= np.quantile(rest, 2 / 3), column]
        assert one["share_answer"] == pytest.approx(np.mean(strongest == 0))
        assert one["share_right"] == pytest.approx(np.mean(strongest == course.key[column]))


def test_a_trap_that_the_strong_avoid_is_no_wrong_key():
    course = cohort()
    scores = (course.answers == 0).sum(1) + course.rng.normal(0, 5, 120)
    course.answers[:, 4] = scores < np.quantile(scores, 0.75)
    assert advice(course, "wrong-key") == []


def test_a_good_sheets_errors_are_no_wrong_keys():
    course = cohort()
    course.follow(range(50), course.sheet(4), 1)
    graded = graded_of(course.attempts())
    assert any(isinstance(one, WrongKey) for one in review_questions(graded, []).advice)
    assert advice(course, "wrong-key") == []


def test_an_exam_that_was_easier_at_the_later_sitting():
    course = cohort()
    course.starts[80:] += 2 * 86400
    assert advice(course, "easier-later") == []
    course.follow(range(80, 120), course.key, 0.6 * (course.exam_of == 1))
    (found,) = advice(course, "easier-later")
    assert (found["exam"], found["learners"]) == ("Exam 1", 40)
    assert found["since"] == course.times[80:, 29].min()
    assert found["share_right"] == pytest.approx(np.mean(course.answers[80:, 15:30] == 0))
    assert found["share_expected"] == pytest.approx(np.mean(course.answers[80:, 30:] == 0), abs=0.1)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_later_sitting_of_stronger_or_weaker_learners_is_not_easier(direction):
    course = cohort(learners=900)
    hidden = cohort(learners=900, questions=400)  # The same learners, on other questions.
    course.starts[np.argsort(direction * (hidden.answers == 0).sum(1))[600:]] += 2 * 86400
    assert advice(course, "easier-later") == []


def test_long_windows_and_the_same_questions_for_all():
    course = cohort()
    course.starts[60:, :3] += 3 * 86400
    (window,) = advice(course, "window")
    assert window["words"].startswith("3 exams were each taken over a period of about 3 days.")
    course.answers[:, :15][course.rng.random((120, 15)) < 0.4] = GAP
    assert NoBanks(2) in review(course.attempts()).advice


def test_too_few_hard_questions():
    course = cohort(ease=2.8)
    hard = int(((course.answers > 0).sum(0) >= 24).sum())
    assert review(course.attempts()).advice == (FewHardQuestions(hard, 60),)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"show_answer": "finished", "max_attempts": 1}, (AnswersShown(60),)),
        ({"show_answer": "finished"}, (ManyAttempts(60),)),
        ({"show_answer": "always", "max_attempts": 3}, (AnswersShown(60), ManyAttempts(60))),
        ({"show_answer": "past_due", "max_attempts": 1}, ()),
        ({"show_answer": "always", "show_correctness": "past_due", "due": 2e9}, ()),
        # With no due date to wait for, the platform shows the mark at once.
        ({"show_answer": "always", "show_correctness": "past_due"}, (AnswersShown(60), ManyAttempts(60))),
    ],
)
def test_advice_from_the_settings(settings, expected):
    attempts = cohort().attempts()
    outline = Outline((), {item.key: ProblemSettings(**settings) for item in attempts.items})
    assert review(replace(attempts, outline=outline)).advice == expected


def test_without_settings_advice_comes_from_what_learners_did():
    attempts = cohort().attempts()
    retried = np.flatnonzero((attempts.item < 5) & (attempts.correct == 0))
    columns = ("learner", "item", "answer", "correct", "time", "variant", "deleted", "first_lost")
    longer = {name: np.concatenate([getattr(attempts, name), getattr(attempts, name)[retried]]) for name in columns}
    for name, change in (("answer", -longer["answer"][retried]), ("correct", 1), ("time", 9)):
        longer[name][-len(retried) :] += change
    # The second press comes after everyone has answered.
    presses = Moments(np.array([0, 0]), np.array([0, 1]), np.array([1.77e9, 1.78e9]))
    assert review(replace(attempts, **longer, show_answer=presses)).advice == (AnswersShown(1), ManyAttempts(5))
