"""Each item's problem, and each attempt's variant and spelling, as they reach the analysis."""

import json
import random

import pytest

from collusion_edx import api
from collusion_edx.analysis.course.layout import build_matrix
from collusion_edx.analysis.inputs import NO_VARIANT
from collusion_edx.analysis.settings import Settings
from collusion_edx.reading.logs.events import parse_event
from tests import lms
from tests.reading.logs import COURSE, at, block, check, column, plain, read
from tests.reading.tables.helpers import exam, long_rows, notes, read_tables, text, written
from tests.reading.test_extract import as_table
from tests.storage.helpers import stored_attempts

LONG = ["username", "item", "answer", "correct"]
PARTED = [
    [*LONG, "exam", "Part of"],
    *(["ana", item, "1", 1, "Final", part] for item, part in [("a", "Beam"), ("b", "beam"), ("c", "Beam"), ("d", "")]),
    ["bo", "a", "2", 0, "Final", ""],
    *(["ana", item, "1", 1, "Resit", "Beam"] for item in "ab"),
]


def problems(items):
    return {item.key: (item.problem, item.problem_title) for item in items}


def in_parts(values, user=11, seed="", marks=None, **envelope):
    """A submission of one problem with an input for each value."""
    one = check("beam", user=user, variant=seed, time=user, **envelope)
    fields = [f"beam_{n + 2}_1" for n in range(len(values))]
    marks = marks or [True] * len(values)
    one["context"]["module"] = {"display_name": "A beam"}
    one["event"] |= {
        "answers": dict(zip(fields, values, strict=True)),
        "correct_map": {
            f: {"correctness": "correct" if m else "incorrect"} for f, m in zip(fields, marks, strict=True)
        },
        "submission": {field: {"variant": seed} for field in fields},
    }
    return one


def test_a_table_names_each_items_problem_and_extract_writes_it(tmp_path):
    reading = read_tables(tmp_path, PARTED)
    expected = {f"Final/{item}": ("Final/Beam", "Beam") for item in "abc"} | {"Final/d": ("", "")}
    expected |= {f"Resit/{item}": ("Resit/Beam", "Beam") for item in "ab"}
    attempts = reading.courses[0].attempts
    assert problems(attempts.items) == problems(build_matrix(attempts, Settings()).questions) == expected
    assert problems(read_tables(tmp_path, as_table(reading)).courses[0].attempts.items) == expected


def test_the_key_of_a_wide_table_names_the_problems(tmp_path):
    reading = read_tables(tmp_path, "username,q1,q2,q3\nana,1,2,3\n", "item,key,part_of\n1,1,p\n2,2,p\n3,3,\n")
    assert [item.problem for item in reading.courses[0].attempts.items] == ["p", "p", ""]


def test_two_exams_with_the_same_names_have_their_own_problems(tmp_path):
    tables = [[[*LONG, "part_of"], *([*row, "p"] for row in long_rows(exam(seed)))] for seed in (1, 2)]
    assert {item.problem for item in read_tables(tmp_path, *tables).courses[0].attempts.items} == {"p", "p (version 2)"}


def test_a_column_added_to_a_stored_table_counts(db, tmp_path):
    lms.add_course(COURSE)
    for path in written(tmp_path, [row[:-1] for row in PARTED], PARTED):
        api.import_files([path], course_id=COURSE)
    stored, (course,) = stored_attempts(COURSE), read_tables(tmp_path, PARTED).courses
    assert (problems(stored.items), len(stored.time)) == (problems(course.attempts.items), len(PARTED) - 1)


def test_events_tables_and_reports_give_the_same_parts_variants_and_spellings(db, tmp_path):
    typed = {1: ["2.50", "7"], 5: ["3.5e0", "8.0"], 0: ["04.5", "9"]}
    events = [in_parts(values, user=20 + seed, seed=seed) for seed, values in typed.items()]
    report = [["username", "title", "block_key", "state"]]
    for one in events:
        state = {"seed": one["event"]["state"]["seed"], "attempts": 1, "last_submission_time": at(0)}
        state |= {"student_answers": one["event"]["answers"], "correct_map": one["event"]["correct_map"]}
        report.append([one["username"], "A beam", block("problem", "beam"), json.dumps(state)])
        api.record(parse_event(one))
    logged = read(tmp_path, events)
    assert "part_of" in as_table(logged).splitlines()[0]
    readings = logged, read_tables(tmp_path, as_table(logged)), read_tables(tmp_path, text(report))
    for attempts in (*(reading.courses[0].attempts for reading in readings), stored_attempts(COURSE)):
        assert set(problems(attempts.items).values()) == {(block("problem", "beam"), "A beam")}
        given = zip(attempts.variant.tolist(), attempts.answer.tolist(), strict=True)
        assert {(seed, attempts.answers[answer]) for seed, answer in given} == {
            (seed, value) for seed, values in typed.items() for value in values
        }


@pytest.mark.parametrize("seeds", [20, 1000])
@pytest.mark.parametrize(
    ("right", "wrong", "is_real"),
    [
        pytest.param(lambda seed, rng: "choice_1", lambda seed, rng: "choice_2", False, id="shuffled"),
        pytest.param(lambda seed, rng: f"choice_{seed % 2}", lambda seed, rng: "choice_3", False, id="answer pool"),
        pytest.param(lambda seed, rng: rng.choice(["6.28", "6.3", "6.283"]), lambda *_: "3.14", False, id="no script"),
        pytest.param(lambda seed, rng: rng.choice(["Basalt", "basalt"]), lambda *_: "chalk", False, id="typed word"),
        pytest.param(lambda seed, rng: str(seed + 1.5), lambda seed, rng: str(-seed), True, id="own figures"),
        pytest.param(lambda seed, rng: str(seed % 3 + 2), lambda seed, rng: "0", True, id="few figures"),
        pytest.param(lambda seed, rng: "AB"[seed % 2], lambda seed, rng: "BA"[seed % 2], True, id="key by seed"),
    ],
)
def test_seeds_count_only_where_they_change_the_question(tmp_path, seeds, right, wrong, is_real):
    rng = random.Random(0)
    dealt = [(rng.randrange(seeds), rng.random() < 0.6) for _ in range(60)]
    events = [
        check("q", (right if mark else wrong)(seed, rng), mark, variant=seed, user=user, time=user)
        for user, (seed, mark) in enumerate(dealt)
    ]
    reading, logged = read(tmp_path, events), [seed for seed, _ in dealt]
    assert reading.courses[0].attempts.variant.tolist() == (logged if is_real else [NO_VARIANT] * 60)
    assert ("Randomised questions" in notes(reading), column(reading, "variant")) == (is_real, logged)
    assert plain(read_tables(tmp_path, as_table(reading))) == plain(reading)
