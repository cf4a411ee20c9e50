"""When Show Answer is granted and marks are shown, from the published course, against the platform's own problem."""

from datetime import UTC, datetime, timedelta
from itertools import product
from types import SimpleNamespace

import pytest

from collusion_edx import edxapp
from collusion_edx.analysis.detectors.passed_on.lessons import feedback_rules
from tests import lms, xblocks
from tests.passed_on.test_lessons import RULES

PROBLEM = lms.usage_key("problem", "quiz")
NOW = datetime.now(UTC)
PAST, FUTURE = NOW - timedelta(days=2), NOW + timedelta(days=2)


def published(due=None, end=None, grace=None, self_paced=False, **problem):
    fields = {"due": due and due.isoformat()}
    exam = lms.Subsection(
        lms.usage_key("sequential", "final"), "Final", {PROBLEM: "Quiz"}, True, False, fields, problem
    )
    course = {"end": end and end.isoformat(), "graceperiod": grace and grace.total_seconds(), "self_paced": self_paced}
    lms.add_course(exams=[exam], **course)
    return edxapp.outline(lms.COURSE)[PROBLEM].settings


@pytest.mark.parametrize("rule", RULES.split())
def test_our_rules_agree_with_the_real_problem(learner, rule):
    block = xblocks.problem_block(learner, PROBLEM, xblocks.multiple_choice([0]))
    dates, graces = (None, PAST, FUTURE), (None, timedelta(days=1), timedelta(days=3))
    for due, end, grace, shown in product(dates, dates, graces, ("always", "past_due")):
        fields = {
            "showanswer": rule,
            "show_correctness": shown,
            "max_attempts": 2,
            "attempts_before_showanswer_button": 1,
        }
        marks_from, needed, regardless = feedback_rules(published(due, end, grace, **fields))
        for name, value in {**fields, "due": due, "graceperiod": grace}.items():
            setattr(block, name, value)
        structure = {"root": "course", "blocks": {"course": SimpleNamespace(fields={"end": end})}}
        block.runtime.course_entry = SimpleNamespace(structure=structure)
        marked = marks_from <= NOW.timestamp()
        assert marked == block.correctness_available(), (due, end, grace, shown)
        for made in range(3):
            block.attempts = made
            granted = marked and (block.attempts >= needed or regardless <= NOW.timestamp())
            assert granted == block.answer_available(), (due, end, grace, shown, block.attempts)


@pytest.mark.parametrize(("relative_dates", "rule"), [(False, "past_due"), (True, "never")])
def test_a_self_paced_course_closes_at_its_end(db, settings, relative_dates, rule):
    settings.RELATIVE_DATES = relative_dates
    problem = published(PAST, FUTURE, self_paced=True, showanswer="past_due")
    assert (problem.due, problem.show_answer) == (FUTURE.timestamp(), rule)
