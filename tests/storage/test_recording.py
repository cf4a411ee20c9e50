from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest
from django.db import connection
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.models import Entry
from collusion_edx.records.facts import MAX_ANSWER, Rescored, Source, Wiped
from collusion_edx.storage import scanning
from tests import lms
from tests.lms import COURSE
from tests.plugin.events import submission
from tests.storage.helpers import NOON, click, problem_of, stored_answers, stored_attempts, write_lines

pytestmark = pytest.mark.django_db


def test_a_submission_is_one_statement(transactional_db, django_assert_num_queries):
    three = replace(click(), facts=tuple(click(problem=name).facts[0] for name in "abc"))
    with django_assert_num_queries(1):
        api.record(three)
    assert Entry.objects.count() == 3


def test_an_event_that_comes_twice_is_stored_once():
    api.record(click())
    api.record(click())
    assert api.import_records([click()]) == {COURSE: 0}
    assert Entry.objects.count() == 1


def test_two_quick_clicks_are_two_attempts():
    api.record(click(seconds=0.25, attempt=1))
    api.record(click(seconds=0.75, attempt=2))
    assert stored_answers() == ["choice_1", "choice_1"]


def test_a_course_that_the_operator_left_out_costs_no_query(settings, django_assert_num_queries):
    settings.COLLUSION_EDX_ORGS = ["Oakdale"]
    with django_assert_num_queries(0):
        api.record(click())


@pytest.mark.parametrize("store", [api.record, lambda record: api.import_records([record])])
def test_answers_come_back_exactly(store):
    answers = [
        "Paris",
        "paris",
        "París",
        "😀",
        "😁",
        "a\x00b",
        "100%s",
        "'; --\\",
        "😀" * MAX_ANSWER,
        "😀" * 49_999 + "!",
    ]
    for second, answer in enumerate(answers):
        store(click(answer, seconds=second))
    assert stored_answers() == answers


def test_names_that_differ_in_case_or_emoji_stay_apart():
    names = ["Sam", "sam", "sám", "sam ", "😀", "😁", "😀" * 255]
    for name in names:
        api.record(click(learner=name, username=name))
    api.record(click(course=COURSE.replace("SCI", "sci")))
    assert [learner.username for learner in stored_attempts().learners] == names
    assert len(api.course_ids()) == 2
    assert api.unknown_learners(COURSE, ["SAM", "sam", "😂"]) == ("SAM", "😂")


@pytest.mark.mysql
def test_emoji_survive_a_connection_without_them(transactional_db):
    try:
        connection.ensure_connection()
        connection.connection.set_character_set("utf8mb3")
        api.record(click("😀", username="😁"))
        assert stored_answers() == ["😀"]
        assert stored_attempts().learners[0].username == "😁"
    finally:
        connection.close()


@pytest.mark.parametrize("order", [1, -1])
def test_a_rescore_and_a_deletion_apply_in_any_order(order):
    first, later = click(), click(seconds=60)
    rescored = Rescored(first.facts[0].item, "choice_1", 1, -1, Source.LIVE)
    records = [first, replace(later, facts=(rescored,)), replace(later, facts=(Wiped(problem_of(first)),))]
    for record in records[::order]:
        api.record(record)
    attempts = stored_attempts()
    assert (attempts.correct.tolist(), attempts.deleted.tolist()) == ([1], [True])
    assert attempts.time.tolist() == [first.time]


def test_a_renamed_learner_has_the_latest_name():
    api.record(click(username="new", seconds=100))
    api.record(click(username="old", problem="q2"))
    assert [learner.username for learner in stored_attempts().learners] == ["new"]


def test_concurrent_writers_store_each_submission_once(transactional_db, caplog):
    clicks = [click(learner=str(number), username=f"u{number}") for number in range(60)]

    def write(number):
        try:
            if number % 2:
                return api.import_records(clicks[::-1] if number == 1 else clicks)
            return [api.record(one) for one in clicks]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert Entry.objects.count() == 60
    assert not caplog.text


def save_history(user, *records, delay=0.04):
    for attempt, record in enumerate(records, 1):
        (given,) = record.facts
        field, time = given.item.partition("#")[2], datetime.fromtimestamp(record.time, UTC)
        state = {
            "attempts": attempt,
            "seed": 1,
            "student_answers": {field: given.answer},
            "correct_map": {field: {"correctness": "incorrect"}},
            "last_submission_time": f"{time:%Y-%m-%dT%H:%M:%SZ}",
        }
        lms.save_state(user, COURSE, problem_of(record), state, time + timedelta(seconds=delay))


@pytest.fixture
def sam(db):
    lms.add_course(exams=[lms.Subsection(lms.usage_key("sequential", "exam"), "Exam", {problem_of(click()): "Tides"})])
    return lms.add_user("sam", id=7)


@pytest.mark.parametrize("order", list(permutations(["live", "log", "history"])), ids="-".join)
def test_one_click_from_three_sources_is_one_submission(sam, order):
    save_history(sam, click())
    steps = {
        "live": lambda: api.record(click()),
        "log": lambda: api.import_records([click(seconds=0.253)]),
        "history": lambda: api.backfill_course(COURSE),
    }
    for step in order:
        steps[step]()
    assert stored_attempts().time.tolist() == [click().time]


@pytest.mark.parametrize("delay", [0, 0.04])
def test_a_log_takes_the_place_of_what_a_backfill_stored(sam, tmp_path, monkeypatch, delay):
    monkeypatch.setattr(scanning, "UNCACHED_ROWS", 1)
    save_history(sam, click("choice_0"), click("choice_1", seconds=60.25), delay=delay)
    api.backfill_course(COURSE)
    assert api.scan_course(COURSE).attempts == 2
    logged = submission(sam) | {"timestamp": NOON + timedelta(seconds=0.25)}
    for _ in range(2):
        assert api.import_files([write_lines(tmp_path / "tracking.log", [logged])]).added == {COURSE: 0}
        assert api.backfill_course(COURSE) == 0
        assert api.scan_course(COURSE).attempts == Entry.objects.count() == 2
    assert (
        stored_attempts().time[stored_attempts().answer == stored_attempts().answers.index("choice_0")] == click().time
    )


def test_a_backfill_adds_only_what_live_recording_missed(sam):
    missed, recorded = click("choice_1"), click("choice_2", seconds=1.25)
    save_history(sam, missed, recorded)
    api.record(recorded)
    assert api.backfill_course(COURSE) == 1
    assert api.backfill_course(COURSE) == 0
    assert stored_answers() == ["choice_1", "choice_2"]
