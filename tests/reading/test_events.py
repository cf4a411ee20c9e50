import copy
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import msgspec
import pytest
from django.utils.safestring import mark_safe
from opaque_keys.edx.keys import CourseKey, UsageKey

from collusion_edx.analysis.inputs import NO_VARIANT, Action
from collusion_edx.reading.logs.events import State, answers_in, parse_event
from collusion_edx.records.facts import (
    MAX_ANSWER,
    Acted,
    Answered,
    AskedForAnswer,
    Graded,
    Record,
    Rescored,
    SatExam,
    Source,
    Wiped,
)
from collusion_edx.records.keys import item_title
from tests.reading.logs import (
    COURSE,
    START,
    block,
    check,
    event,
    graded,
    marks,
    request,
    rescore,
    show_answer,
    timed_exam,
    wipe,
)

PROBLEM = block("problem", "q1")
ITEM = f"{PROBLEM}#q1_2_1"


def live(logged):
    """The shape that a top-level backend is handed."""
    moved = {name: logged[name] for name in ("username", "event_source", "page")}
    time = datetime.fromisoformat(logged["time"])
    return {"name": logged["name"], "timestamp": time, "data": logged["event"], "context": logged["context"] | moved}


@pytest.mark.parametrize(
    "logged",
    [
        check(answer=["choice_2", "choice_0"], time=1.25),
        rescore("q1", "choice_1", True),
        wipe("q1", 11, 5),
        show_answer("q1"),
        timed_exam("final", 11, 3),
        graded(11, 0.7, "Pass", 9),
        request(f"/xblock/{block('vertical', 'unit')}"),
        event("play_video", '{"id": "rocks"}', source="browser"),
    ],
    ids=lambda logged: logged["name"][:30],
)
def test_both_live_shapes_give_what_the_log_line_gives_and_are_not_changed(logged):
    record = parse_event(logged)
    assert record.learner == "11"
    for shape in live(logged), logged | {"time": datetime.fromisoformat(logged["time"])}:
        before = copy.deepcopy(shape)
        assert parse_event(shape) == record
        assert shape == before


def test_live_objects_become_plain_text():
    logged = check()
    logged["event"]["submission"]["q1_2_1"]["question"] = mark_safe("2 + 2?")
    shape = live(copy.deepcopy(logged))
    shape["context"] |= {"course_id": CourseKey.from_string(COURSE), "username": mark_safe("user11")}
    shape["data"]["problem_id"] = UsageKey.from_string(block("problem", "q1"))
    shape["timestamp"] = START.astimezone(timezone(timedelta(hours=-5)))
    record = parse_event(shape)
    assert record == parse_event(logged)
    assert type(record.facts[0].title) is type(record.username) is str


@pytest.mark.parametrize("source", ["browser", "mobile"])
@pytest.mark.parametrize(
    "logged",
    [
        check(),
        rescore("q1", "a", True),
        wipe("q1", 11, 5),
        graded(11, 1, "A", 0),
        show_answer("q1"),
        timed_exam("final", 11, 3),
    ],
)
def test_clients_cannot_pose_as_the_server(logged, source):
    assert parse_event(logged | {"event_source": source}) is None


def test_a_username_of_digits_is_no_user_id():
    by_name, by_id = parse_event(check(user=None, username="11")), parse_event(check(user=11, username="007"))
    assert (by_name.learner, by_name.username) == ("name:11", "11")
    assert (by_id.learner, by_id.username) == ("11", "007")


@pytest.mark.parametrize("user", [11, "11", " 11 ", 11.0])
def test_spellings_of_a_user_id(user):
    assert parse_event(check(user=user)).learner == "11"


@pytest.mark.parametrize(
    ("spelled", "course"),
    [
        (COURSE + "\n", COURSE),
        ("course-v1%3AFernhill%2BGEO101%2B2031/courseware/x?y=1", COURSE),
        (COURSE + "+branch@published-branch", COURSE),
        ("", COURSE),
        (None, COURSE),
        ("nonsense", COURSE),
        ("Fernhill/GEO101/2013/info", "Fernhill/GEO101/2013"),
        ("ccx-v1:Fernhill+GEO101+2031+ccx@4", "ccx-v1:Fernhill+GEO101+2031+ccx@4"),
    ],
)
def test_odd_course_ids(spelled, course):
    assert parse_event(check(course=spelled)).course == course


def test_events_about_a_learner_name_the_learner_and_not_staff():
    for logged, fact in [
        (wipe("q1", 11, 0), Wiped(PROBLEM)),
        (graded(11, 0.4, "", 0), Graded(0.4, False)),
        (rescore("q1", "a", True), Rescored(ITEM, "a", 1, NO_VARIANT, Source.LIVE)),
        (timed_exam("final", 11, 0, 60), SatExam(block("sequential", "final"), "Midterm", START.timestamp() + 60)),
    ]:
        assert parse_event(logged) == Record(COURSE, "11", "", START.timestamp(), (fact,))

    old = rescore("q1", "a", True, user=None)
    assert parse_event(old) is None
    old["event"]["student"] = "odile"
    assert parse_event(old).learner == "odile"


def test_without_the_submission_field_the_seed_gives_the_variant():
    for seed, variant in ((1, NO_VARIANT), (0, 0), (14, 14)):
        logged = check(variant=seed)
        logged["event"]["submission"] = {}
        assert parse_event(logged).facts[0].variant == variant


def test_shown_text_loses_its_hint_and_a_shuffle_changes_nothing():
    logged = check()
    logged["event"]["submission"]["q1_2_1"]["answer"] = "Lava <choicehint>Think cooler.</choicehint>\n"
    logged["event"]["permutation"] = {"q1_2_1": ("shuffle", ["choice_1", "choice_0"])}
    assert parse_event(logged).facts == (
        Answered(ITEM, "choice_1", 0, NO_VARIANT, Source.LIVE, shown="Lava", attempt=1),
    )


def test_an_answer_past_the_limit_is_dropped_and_one_at_it_kept():
    assert parse_event(check(answer="x" * MAX_ANSWER)).facts[0].answer == "x" * MAX_ANSWER
    assert parse_event(check(answer="x" * (MAX_ANSWER + 1))) is None


@pytest.mark.parametrize(
    ("logged", "action", "target"),
    [
        (request(f"/courses/{COURSE}/courseware/week/quiz/"), Action.PAGE, ""),
        (request(f"/xblock/{block('vertical', 'unit')}", course=""), Action.PAGE, ""),
        (event("seq_next", "{}", source="browser"), Action.PAGE, ""),
        (event("edx.forum.thread.created", {}), Action.FORUM, ""),
        (event("play_video", '{"id": "i4x-Fernhill-GEO101-video-rocks"}', source="browser"), Action.VIDEO, "rocks"),
        (event("edx.video.played", {"module_id": block("video", "rocks")}, source="mobile"), Action.VIDEO, "rocks"),
    ],
)
def test_actions(logged, action, target):
    expected = Record(COURSE, "11", "user11", START.timestamp(), (Acted(action, target),))
    assert parse_event(logged) == expected


@pytest.mark.parametrize(
    "logged",
    [
        event("load_video", '{"id": "rocks"}', source="browser"),
        request(f"/courses/{COURSE}/xblock/{block('problem', 'q1')}/handler/xmodule_handler/problem_get"),
        request(f"/xblock/{block('vertical', 'unit')}", username=""),
        request(f"/xblock/{block('vertical', 'unit')}", source="browser"),
        {},
        {"name": 3},
    ],
)
def test_what_is_no_action_of_a_learner(logged):
    assert parse_event(logged) is None


def test_show_answer_counts_from_the_server_only():
    assert parse_event(show_answer("q1")).facts == (AskedForAnswer(PROBLEM),)
    assert parse_event(event("problem_show", {"problem": PROBLEM}, source="browser")) is None


def test_stored_state():
    def read(state):
        return answers_in(PROBLEM, msgspec.convert(state, State), Source.TABLE)

    state = {"seed": 7, "attempts": 3, "student_answers": {"q1_2_1": " 42 "}, "correct_map": marks("q1", True)}
    assert read(state) == (Answered(ITEM, "42", 1, 7, Source.TABLE, attempt=3),)
    assert read(state | {"has_saved_answers": True}) == read({"seed": 1}) == ()


def test_titles_tell_a_problems_inputs_apart():
    titles = [item_title("Rocks", name, 3) for name in ("q_2_1", "q_3_1", "q_3_2")]
    assert titles == ["Rocks (1)", "Rocks (2)", "Rocks (2.2)"]


def test_the_parser_imports_no_heavy_library():
    code = "import sys, collusion_edx.reading.files; print({'pandas', 'scipy', 'django'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
