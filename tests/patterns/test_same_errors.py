from dataclasses import replace

import numpy as np
import pytest

from collusion_edx.analysis.detectors.patterns import search
from collusion_edx.analysis.detectors.patterns.detector import find_patterns
from collusion_edx.analysis.detectors.patterns.evidence import SameErrors
from collusion_edx.analysis.detectors.patterns.model import Baseline, Sheet
from collusion_edx.analysis.inputs import NO_MARK, Learner
from collusion_edx.analysis.questions.review import review_questions
from collusion_edx.report.patterns import pattern_summaries, pattern_words
from collusion_edx.report.questions import advice_summaries
from tests.methods.courses import GAP, attempts_of

from .courses import cohort, graded_of, patterns_of, with_both_patterns


def assert_found(members, planted, least=0.85):
    assert len(members & planted) >= least * len(planted)
    assert len(members - planted) <= len(members) // 10


@pytest.mark.parametrize("shape", [{}, {"learners": 15}, {"ease": 2.5}, {"ease": -0.5}, {"learners": 600, "exams": 1}])
def test_an_honest_course_shows_none(shape):
    assert [patterns_of(cohort(seed, **shape)) for seed in range(4)] == [[]] * 4


@pytest.mark.parametrize(
    ("size", "errors", "rate"), [(40, 12, 0.8), (40, 3, 1), (7, 12, 0.9), (100, 8, 0.9), (25, 15, 0.7)]
)
def test_those_who_follow_a_sheet_are_one_pattern(size, errors, rate):
    course = cohort(size)
    sheet = course.sheet(errors)
    planted = course.follow(range(size), sheet, rate)
    ((members, pattern),) = patterns_of(course)
    assert_found(members, planted)
    assert pattern.whole_sheet
    assert {(error.item, error.answer) for error in pattern.errors} == {
        (f"q{at}", f"option {sheet[at]}") for at in np.flatnonzero(sheet)
    }


def test_identical_sheets_are_said_to_be_so():
    course = cohort()
    course.follow(range(50), course.sheet(4), 1)
    assert [pattern_words(one) for _, one in patterns_of(course)] == ["50 learners gave the same 4 wrong answers."]


def test_a_sheet_may_cover_one_exam():
    course = cohort()
    planted = course.follow(range(30), course.sheet(24), 0.97 * (course.exam_of == 2))
    ((members, pattern),) = patterns_of(course)
    assert_found(members, planted)
    assert [exam.key for exam in pattern.exams] == ["exam2"]


@pytest.mark.parametrize("habit", ["misconception", "guessing"])
def test_a_habit_shows_only_in_errors(habit):
    course = cohort(ease=0.3)
    sheet = course.sheet(16 if habit == "misconception" else 60)
    rate = 0.8 * (sheet > 0) if habit == "misconception" else course.answers[:12] > 0
    planted = course.follow(range(12), sheet, rate)
    ((members, pattern),) = patterns_of(course)
    assert_found(members, planted, 0.75)
    assert not pattern.whole_sheet


def test_two_sheets_are_two_patterns():
    course = cohort()
    planted = [course.follow(who, course.sheet(12), 0.9) for who in (range(50), range(50, 62))]
    assert [members for members, _ in patterns_of(course)] == planted


def test_a_small_group_is_found_in_a_class_too_large_for_all_to_be_seeds(monkeypatch):
    monkeypatch.setattr(search, "SEED_WORK", 0)
    course = cohort(learners=4000)
    planted = course.follow(range(12), course.sheet(12), 0.9)
    ((members, _),) = patterns_of(course)
    assert_found(members, planted)


def test_hundreds_who_click_through_blindly_share_nothing():
    course = cohort(learners=5000, questions=80, ease=1.5)
    course.answers[:500] = course.rng.integers(4, size=(500, 80))
    assert patterns_of(course) == []


def test_pairs_who_copy_draw_in_no_classmate():
    for seed in range(3):
        course = cohort(seed)
        course.answers[:6] = course.answers[6:12]
        assert patterns_of(course) == []


def test_a_group_that_is_known_is_no_pattern_but_one_beyond_it_is_whole():
    course = cohort()
    planted = course.follow(range(10), course.sheet(15), 0.97)
    assert patterns_of(course, known=[range(10)]) == []
    assert [members for members, _ in patterns_of(course, known=[range(4)])] == [planted]


@pytest.mark.parametrize("seed", range(3))
def test_every_figure_is_true_of_the_members(seed):
    course = cohort(seed, questions=100)
    course.answers[course.rng.random(course.answers.shape) < 0.3] = GAP
    course.follow(range(30), course.sheet(14), 0.85)
    ((members, pattern),) = patterns_of(course)
    inside = np.isin(np.arange(120), list(members))
    own, others = course.answers[inside], course.answers[~inside]
    repeated = 0
    for error in pattern.errors:
        column, option = int(error.item[1:]), int(error.answer[-1])
        repeated += own[:, column] == option
        counts = [(side[:, column] == option, side[:, column] != GAP) for side in (own, others)]
        assert np.ravel([[one.sum() for one in side] for side in counts]).tolist() == [
            error.members_gave,
            error.members_answered,
            error.others_gave,
            error.others_answered,
        ]
    assert (pattern.size, pattern.fewest_errors) == (len(members), repeated.min())
    assert np.mean(repeated >= pattern.typical_errors) >= 0.5 >= np.mean(repeated > pattern.typical_errors)
    within = np.isin(course.exam_of, [int(exam.key[-1]) for exam in pattern.exams])
    for side, share in ((own, pattern.share_right), (others, pattern.others_share_right)):
        assert share == pytest.approx((side[:, within] == 0).sum() / (side[:, within] != GAP).sum())


def test_a_learners_gain_is_what_they_add_to_the_groups_evidence():
    course = cohort()
    course.follow(range(12), course.sheet(15), 0.86)
    graded = graded_of(course.attempts())
    ((members, _),) = find_patterns(graded, ())
    baseline = Baseline(graded, members[:0])
    sheet = Sheet(baseline, members)
    for row in (members[0], members[-1], np.setdiff1d(np.arange(120), members)[50]):
        other = Sheet(baseline, np.setxor1d(members, [row]))
        assert other.way == sheet.way
        added = (sheet.evidence - other.evidence) * (1 if row in members else -1)
        assert sheet.gains(np.array([row]))[0] == pytest.approx(added, abs=1e-4)


def test_neither_the_order_of_rows_nor_names_matter():
    attempts = with_both_patterns().attempts()
    rng = np.random.default_rng(0)
    order, place = rng.permutation(len(attempts.item)), rng.permutation(len(attempts.learners))
    columns = {name: getattr(attempts, name)[order] for name in ("item", "answer", "correct", "time")}
    renamed = tuple(Learner(f"k{row}", f"n{row}") for row in range(len(place)))
    shuffled = replace(attempts, learners=renamed, learner=place[attempts.learner[order]], **columns)

    def found(attempts, name):
        graded = graded_of(attempts)
        patterns = find_patterns(graded, ())
        return [({name(graded.matrix.learners[row].username) for row in rows}, one) for rows, one in patterns]

    before = found(attempts, lambda name: f"n{place[int(name)]}")
    assert [isinstance(one, SameErrors) for _, one in before] == [True, False]
    assert found(shuffled, str) == before


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
def test_odd_courses_give_a_result_without_a_warning(seed):
    rng = np.random.default_rng(seed)
    learners, questions = rng.choice([0, 1, 3, 4, 5, 12, 40]), rng.choice([1, 2, 6, 30])
    answers = rng.integers(1, rng.choice([2, 4, 500]), (learners, questions))
    answers *= rng.random(answers.shape) < rng.choice([0, 0.05, 0.5, 1])
    answers[: learners // rng.choice([1, 2, 99])] = answers[:1]
    answers[rng.random(answers.shape) < rng.choice([0, 0.7])] = GAP
    attempts = attempts_of(answers, np.zeros((learners, min(questions, rng.choice([1, 3])))))
    size = len(attempts.item)
    attempts.correct[rng.random(size) < rng.choice([0, 0, 0.5, 1])] = NO_MARK
    attempts.time[:] = np.where(rng.random(size) < rng.choice([0, 0.1, 1]), np.nan, rng.random(size) * 1e5)
    graded = graded_of(attempts)
    found = find_patterns(graded, ())
    review = review_questions(graded, found)
    assert len(review.questions) == graded.questions
    assert "nan" not in str(
        (pattern_summaries([one.pattern for one in found]), advice_summaries(review.advice), review)
    )
