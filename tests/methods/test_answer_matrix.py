"""Which attempt counts, and how a course is laid out."""

from dataclasses import replace

import numpy as np
import pytest

from collusion_edx.analysis.course import layout
from collusion_edx.analysis.course.layout import build_matrix
from collusion_edx.analysis.course.matrix import GAP, MAX_QUESTIONS
from collusion_edx.analysis.inputs import BLANK, NO_VARIANT, Attempts, Exam, Item, Learner
from collusion_edx.analysis.settings import Settings
from collusion_edx.errors import InputError


def attempts(*rows):
    """Rows of learner, item, answer, time and optionally variant. The answer "a" is right, and "!" marks deletion."""
    learners, items = sorted({row[0] for row in rows}), sorted({row[1] for row in rows})
    texts = [row[2].rstrip("!") for row in rows]
    answers = sorted(set(texts) - {""})
    return Attempts(
        course_id="course",
        learners=tuple(Learner(f"id-{name}", name) for name in learners),
        exams=(Exam("q", "Quiz"), Exam("f", "Final")),
        items=tuple(Item(item, item, int(item[0] == "f")) for item in items),
        answers=tuple(answers),
        labels={("q1", "a"): "Paris"},
        learner=np.array([learners.index(row[0]) for row in rows]),
        item=np.array([items.index(row[1]) for row in rows]),
        answer=np.array([answers.index(text) if text else BLANK for text in texts]),
        correct=np.array([text.startswith("a") for text in texts], np.int8),
        time=np.array([row[3] for row in rows], float),
        variant=np.array([row[4] if len(row) > 4 else NO_VARIANT for row in rows]),
        deleted=np.array([row[2].endswith("!") for row in rows]),
        first_lost=np.zeros(len(rows), bool),
    )


def cells(course, which="first", **settings):
    matrix = build_matrix(course, Settings(**settings))
    table = getattr(matrix, which)
    return {
        (matrix.learners[i].username, matrix.questions[j].key): matrix.options[j][table[i, j]]
        for i, j in zip(*np.nonzero(table != GAP), strict=True)
    }


def test_first_and_final_attempts_go_by_time():
    course = attempts(("ann", "q1", "a", 30), ("ann", "q1", "b", 10), ("ann", "q1", "c", 20), ("ann", "q1", "", 5))
    assert cells(course) == {("ann", "q1"): "b"}
    assert cells(course, "final") == {("ann", "q1"): "Paris"}
    assert build_matrix(course, Settings()).submitted_at.tolist() == [[30]]


def test_without_times_rows_count_in_the_order_given():
    course = attempts(("ann", "q2", "c", np.nan), ("ann", "q2", "b", np.nan))
    assert (cells(course), cells(course, "final")) == ({("ann", "q2"): "c"}, {("ann", "q2"): "b"})


def test_a_deleted_attempt_is_still_the_first_but_not_final():
    course = attempts(("ann", "q2", "b!", 1), ("ann", "q2", "a", 2), ("bob", "q2", "c!", 1))
    assert cells(course) == {("ann", "q2"): "b", ("bob", "q2"): "c"}
    assert cells(course, "final") == {("ann", "q2"): "a"}


@pytest.mark.parametrize("seed", range(20))
def test_every_cell_is_what_a_plain_reading_gives(seed):
    rng = np.random.default_rng(seed)
    choices = [f"u{n}" for n in range(12)], ["q2", "q3", "q4", "f1", "f2"], ["a", "b", "c", "b!", ""], range(6)
    rows = [tuple(rng.choice(own).item() for own in choices) for _ in range(rng.choice([15, 150]))]
    course = attempts(*rows)
    given, first, final = course.answer.copy(), {}, {}
    for name, item, text, _ in sorted(rows, key=lambda row: row[3]):
        if text:
            first.setdefault((name, item), text.rstrip("!"))
        if not text.endswith("!"):
            final[name, item] = text
    assert cells(course) == first
    assert cells(course, "final") == {cell: text for cell, text in final.items() if text}
    assert len(build_matrix(course, Settings()).retries) == sum(bool(row[2]) for row in rows) - len(first)
    assert np.array_equal(course.answer, given)


def test_a_window_never_turns_a_retry_into_a_first_attempt():
    course = attempts(("ann", "q2", "b", 1), ("ann", "q2", "a", 20), ("bob", "q2", "c", 20), ("bob", "q2", "a", 40))
    assert cells(course, since=10, until=30) == cells(course, "final", since=10, until=30) == {("bob", "q2"): "c"}


@pytest.mark.parametrize(
    "settings", [{"exams": ("Final",)}, {"exams": ("f",)}, {"excluded": ("ann",)}, {"excluded": ("id-ann",)}]
)
def test_exams_and_accounts_can_be_left_out(settings):
    assert cells(attempts(("ann", "q2", "b", 1), ("bob", "f1", "c", 2)), **settings) == {("bob", "f1"): "c"}


def test_questions_are_in_the_order_answered_or_else_as_people_number_them():
    timed = attempts(("ann", "f1", "a", 9), ("ann", "q10", "a", 1), ("ann", "q2", "a", 2))
    assert [q.key for q in build_matrix(timed, Settings()).questions] == ["q10", "q2", "f1"]
    untimed = replace(timed, time=np.full(3, np.nan))
    assert [q.key for q in build_matrix(untimed, Settings(exams=("q",))).questions] == ["q2", "q10"]


def test_a_few_variants_are_split_unless_they_ask_for_a_number():
    course = attempts(
        ("ann", "q2", "1.5", 1, 0), ("bob", "q2", "2.5", 1, 7), ("ann", "q3", "a4", 2, 0), ("bob", "q3", "a9", 2, 7)
    )
    course = replace(course, correct=np.ones(4, np.int8))
    assert set(cells(course)) == {("ann", "q2"), ("bob", "q2"), ("ann", "q3#0"), ("bob", "q3#7")}


def test_course_past_the_limits_is_refused():
    course = attempts(("ann", "q1", "a", 1))
    with pytest.raises(InputError, match="too large"):
        build_matrix(replace(course, items=course.items * (MAX_QUESTIONS + 1)), Settings())


def test_the_layout_is_the_same_however_many_questions_are_coded_at_once(monkeypatch):
    rng = np.random.default_rng(0)
    texts = ["a", "b", "b!", "", "1", "1.0", "1.00", "x|y", "y|x"]
    rows = [(f"u{rng.integers(20)}", f"q{rng.integers(9)}", rng.choice(texts), rng.integers(99)) for _ in range(300)]

    def laid_out():
        matrix = build_matrix(attempts(*rows), Settings())
        return matrix.learners, matrix.options, matrix.first.tolist(), matrix.final.tolist()

    together = laid_out()
    monkeypatch.setattr(layout, "BATCH", 1)
    assert laid_out() == together
