from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import deepcopy
from threading import Event

import pytest
from django.contrib.auth.models import Group, User
from django.db import connection, transaction

from collusion_edx import api
from collusion_edx.analysis.inputs import Learner
from collusion_edx.models import Entry
from collusion_edx.reading.logs.events import parse_event
from collusion_edx.tracking import Backend
from tests import xblocks
from tests.lms import COURSE, OTHER_COURSE, usage_key
from tests.plugin.events import event, request, send, submission
from tests.storage.helpers import click, stored_attempts

PROBLEM = usage_key("problem", "quiz")


def in_log_shape(live):
    """What a backend gets under the platform's `tracking_logs` entry."""
    context = dict(live["context"])
    moved = {name: context.pop(name) for name in ("username", "event_source")}
    names = dict.fromkeys(("name", "event_type"), live["name"])
    return {**names, **moved, "time": live["timestamp"], "event": live["data"], "context": context}


def test_a_real_problem_reaches_the_scan_through_event_tracking(learner):
    block = xblocks.problem_block(learner, PROBLEM, xblocks.multiple_choice([1, 2, 3]))
    block.submit_problem(xblocks.form(block, [1, 0, 3]))
    result = api.scan_course(COURSE)
    assert (result.learners, result.questions, result.attempts) == (1, 3, 3)
    assert result.exams[0].share_right == pytest.approx(2 / 3)


def test_staff_who_masquerade_are_not_recorded_as_the_learner(learner, staff):
    def submit(signed_in_as):
        block = xblocks.problem_block(learner, PROBLEM, xblocks.multiple_choice([1]), signed_in_as=signed_in_as)
        block.submit_problem(xblocks.form(block, [0]))
        return Entry.objects.count()

    assert submit(staff) == 0
    recorded = submit(learner)
    assert recorded > 0
    assert submit(staff) == recorded


def test_both_shapes_of_one_event_are_one_submission_and_stay_unchanged(learner):
    shapes = [live := submission(learner), in_log_shape(live)]
    copies, counts = deepcopy(shapes), []
    for shape in shapes:
        send(shape)
        counts.append(Entry.objects.count())
    assert counts[0] == counts[1] > 0
    assert shapes == copies


@pytest.mark.parametrize(
    ("name", "data", "source"),
    [
        ("play_video", {"id": "lecture"}, "browser"),
        ("edx.forum.thread.created", {}, "server"),
        ("edx.grades.problem.state_deleted", {"user_id": "7", "problem_id": PROBLEM}, "server"),
        (
            "problem_rescore",
            {
                "problem_id": PROBLEM,
                "state": {"student_answers": {"quiz_2_1": "choice_0"}},
                "correct_map": {"quiz_2_1": {"correctness": "correct"}},
            },
            "task",
        ),
    ],
)
def test_activity_and_corrections_are_recorded(learner, name, data, source):
    send(event(learner, name, data, event_source=source))
    assert Entry.objects.count() == 1


def test_an_ignored_event_costs_no_query(learner, django_assert_num_queries):
    ignored = [
        request(learner),
        event(learner, "problem_show", {"problem": PROBLEM}, event_source="browser"),
        submission(learner, event_source="browser"),
        {},
        {"name": "problem_check", "data": "not a dict", "context": None},
    ]
    with django_assert_num_queries(0):
        for one in ignored:
            send(one)


def test_a_submission_costs_a_look_up_and_an_insert(transactional_db, learner, django_assert_num_queries):
    with django_assert_num_queries(2):
        send(submission(learner))


@pytest.mark.parametrize(
    ("limits", "recorded"),
    [
        ({}, {COURSE, OTHER_COURSE}),
        ({"ENABLED": False}, set()),
        ({"ORGS": ["Oakdale"]}, {OTHER_COURSE}),
        ({"COURSES": [COURSE]}, {COURSE}),
        ({"ORGS": ["Oakdale"], "COURSES": [COURSE]}, {COURSE, OTHER_COURSE}),
        ({"ORGS": "Fernhill and Oakdale"}, set()),
    ],
)
def test_operators_can_limit_the_courses(learner, settings, limits, recorded):
    for name, value in limits.items():
        setattr(settings, f"COLLUSION_EDX_{name}", value)
    for course_id in (COURSE, OTHER_COURSE):
        send(submission(learner, course_id=course_id))
    assert set(Entry.objects.values_list("course", flat=True)) == recorded


@pytest.mark.parametrize("table", [Entry._meta.db_table, User._meta.db_table])
def test_a_database_error_spares_the_callers_transaction(transactional_db, learner, caplog, table):
    def misspell(execute, sql, *args):
        return execute(sql.replace(table, "no_such_table"), *args)

    with connection.execute_wrapper(misspell), transaction.atomic():
        Group.objects.create(name="before")
        Backend().send(submission(learner))
        Group.objects.create(name="after")
    assert Group.objects.count() == 2
    assert not Entry.objects.exists()
    assert "no_such_table" in caplog.text


def test_show_answer_on_a_real_problem_is_recorded_for_each_input_unless_staff_press_it(learner, staff):
    for signed_in_as in staff, learner:
        xml = xblocks.multiple_choice([1, 2])
        block = xblocks.problem_block(learner, PROBLEM, xml, signed_in_as=signed_in_as, showanswer="always")
        block.get_answer(None)
    block.submit_problem(xblocks.form(block, [1, 2]))
    assert stored_attempts().show_answer.subject.tolist() == [0, 1]
    assert Entry.objects.count() == 3


def test_an_event_that_cannot_be_stored_does_not_raise(learner, caplog, monkeypatch):
    monkeypatch.setattr("collusion_edx.tracking.parse_event", lambda event: click("\ud800"))
    send(submission(learner))
    assert "Could not record" in caplog.text


@pytest.mark.mysql
def test_a_deadlock_over_our_write_does_not_undo_the_callers_work(transactional_db, learner):
    """A rival holds our row and waits for the caller's. MySQL would end that by undoing the smaller transaction."""
    click, holds_our_row = submission(learner), Event()

    def rival():
        with closing(connection), transaction.atomic():
            Group.objects.bulk_create(Group(name=f"weight {number}") for number in range(200))
            api.record(parse_event(click))
            holds_our_row.set()
            User.objects.filter(pk=learner.pk).update(last_name="rival")

    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        User.objects.filter(pk=learner.pk).update(first_name="saved")
        pool.submit(rival)
        assert holds_our_row.wait(60)
        Backend().send(click)
    assert User.objects.values_list("first_name", "last_name").get(pk=learner.pk) == ("saved", "rival")
    assert Entry.objects.count() == 1


def test_a_session_from_before_a_renaming_is_no_masquerade(learner):
    send(submission(learner, "q0"))
    User.objects.filter(pk=learner.pk).update(username="renamed")
    for number in range(1, 9):
        send(submission(learner, f"q{number}"))
    send(submission(learner, "q9", username="renamed"))
    attempts = stored_attempts()
    assert (len(attempts.time), attempts.learners) == (10, (Learner(str(learner.pk), "renamed"),))


def test_staff_who_masquerade_under_their_former_name_are_left_out_by_the_scan(learner, staff):
    send(submission(learner, "q0"))
    send(event(staff, "play_video", {"id": "lecture"}, event_source="browser"))
    User.objects.filter(pk=staff.pk).update(username="renamed")
    send(submission(learner, "q1", username=staff.username))
    assert len(stored_attempts().time) == 1
