"""What teaches the key, held against the platform's own problem."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import product

import numpy as np
import pytest

from collusion_edx.analysis.course.layout import build_matrix
from collusion_edx.analysis.detectors.passed_on.evidence import LearntBy
from collusion_edx.analysis.detectors.passed_on.lessons import WAYS, Feedback
from collusion_edx.analysis.inputs import BLANK, Moments
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import DAY
from tests import xblocks
from tests.lms import usage_key

from .courses import Term, named

TERM = Term(2, exams=1)
PRESSED_AT = 1000.0
RULES = """
always answered attempted closed finished correct_or_past_due past_due never after_attempts after_all_attempts
after_all_attempts_or_correct attempted_no_past_due
"""


def lessons(answers, **problem):
    """Of a learner who gives these answers to one question, 0 being right, and then presses Show Answer."""
    learner = np.array([0] * len(answers) + [1], np.int32)
    answer, none = np.array([*answers, 1], np.int32), np.zeros(len(learner), np.int32)
    attempts = replace(
        TERM.attempts(**problem),
        learner=learner,
        item=none,
        answer=answer,
        correct=(answer == 0).astype(np.int8),
        time=10.0 * np.arange(1, len(learner) + 1),
        variant=none - 1,
        deleted=none > 0,
        first_lost=none > 0,
        show_answer=Moments(none[:1], none[:1], np.array([PRESSED_AT])),
    )
    found = Feedback(build_matrix(attempts, Settings())).lessons(np.arange(2))
    return [(WAYS[way], time) for way, time in zip(found.way, found.time, strict=True)]


def test_the_earliest_lesson_counts():
    assert lessons([0, 0]) == [(LearntBy.FIRST_ATTEMPT, 10)]
    assert lessons([1, 2, 0, 0]) == [(LearntBy.RETRY, 30)]
    assert lessons([1]) == [(LearntBy.PRESSED, PRESSED_AT)]
    assert lessons([1], show_answer="attempted") == [(LearntBy.SHOW_ANSWER, PRESSED_AT)]


def test_a_blank_submission_uses_an_attempt():
    assert lessons([1], max_attempts=2) == []
    assert lessons([BLANK, 1], max_attempts=2) == [(LearntBy.SHOW_ANSWER, PRESSED_AT)]


def test_a_withheld_mark_teaches_nothing():
    assert lessons([0], show_correctness="never") == []
    assert lessons([0], show_correctness="past_due", show_answer="never", due=500) == []


@pytest.mark.parametrize("rule", RULES.split())
def test_show_answer_counts_where_the_real_problem_grants_it(learner, rule):
    block = xblocks.problem_block(learner, usage_key("problem", "quiz"), xblocks.multiple_choice([0]))
    block.showanswer, block.attempts_before_showanswer_button = rule, 2
    for made, limit, days, shown in product((0, 1, 2), (None, 1, 2), (None, -1, 1), ("always", "past_due", "never")):
        block.attempts, block.max_attempts, block.show_correctness = made, limit, shown
        block.due = days and datetime.now(UTC) + timedelta(days=days)
        problem = {"max_attempts": limit, "due": days and PRESSED_AT + days * DAY, "show_correctness": shown}
        found = lessons([1] * made, show_answer=rule, attempts_before_show_answer=2, **problem)
        assert bool(found) == block.answer_available(), (made, problem)


def test_refused_presses_open_no_case():
    term = Term()
    learner, account = term.second_account()
    term.choices[account] = (term.key + 1) % 4
    assert named(term.attempts(show_answer="attempted")) == {term.names(learner, account)}
    assert named(term.attempts(show_answer="past_due")) == set()
