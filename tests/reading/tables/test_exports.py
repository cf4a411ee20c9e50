"""One invented exam, laid out as quiz systems and people lay it out. All must give the same answers and marks."""

import io
import random

import pandas as pd
import pytest

from collusion_edx.analysis.inputs import NO_MARK, NO_VARIANT
from collusion_edx.errors import InputError
from collusion_edx.reading.files import read_files
from tests.reading.logs import column
from tests.reading.tables.helpers import marks, notes, read_tables, text

TEXTS = ["Which rock is volcanic?", "What is the correct answer?", "Name the 2 points"]
KEY = ["Basalt", "Delta", "Fjord"]
WORTH = [1, 2, 0.5]
SHEETS = {"Ana": ["Basalt", "Delta", "Loess"], "Bo": ["Chalk", "Delta", "Fjord"], "Cy": ["Basalt", "Esker", "Fjord"]}
EXPECTED = sorted((who, given, int(given == KEY[n])) for who in SHEETS for n, given in enumerate(SHEETS[who]))

# The cells before the questions, and for each question its cells, as header and value.
WIDE = {
    "key beside": (
        {"Surname": "Lee", "First name": "{who}", "Email address": "{who}@x", "State": "Finished", "Grade/3.50": "1"},
        {"Question {n}": "{text}", "Response {n}": "{given}", "Right answer {n}": "{key}"},
    ),
    "headed by points": (
        {"name": "{who}", "id": "{number}", "section": "A", "attempt": "1"},
        {"50{n}: {text}": "{given}", "{worth:.1f}": "{won}"},
    ),
    "repeated names": (
        {"Name": "{who}", "ID": "{number}"},
        {"ItemID": "{n}", "ItemType": "choice", "{text}": "{given}", "EarnedPoints": "{won}", "Status": "Graded"},
    ),
    "in brackets": (
        {"Timestamp": "2031/03/14 10:00:01 AM GMT+1", "Username": "{who}@x", "Total score": "1.00 / 3"},
        {"{text}": "{given}", "{text} [Score]": "{won:.2f} / {worth}", "{text} [Feedback]": ""},
    ),
    "role first": (
        {"ID": "{number}", "Completion time": "3/14/31 10:00:01", "Email": "{who}@x", "Name": "{who}"},
        {"{text}": "{given}", "Points - {text}": "{won}", "Feedback - {text}": ""},
    ),
    "six columns each": (
        {"Username": "{who}", "Last Name": "Lee", "First Name": "X"},
        {"Question ID {n}": "Question ID {n}", "Question {n}": "{text}", "Answer {n}": "{given}"}
        | {"Possible Points {n}": "{worth}", "Auto Score {n}": "{won}", "Manual Score {n}": ""},
    ),
    "scanner": (
        {"FirstName": "{who}", "LastName": "Lee", "StudentID": "{number}", "Earned Points": "2"},
        {"Stu{n}": "{given}", "PriKey{n}": "{key}", "Points{n}": "{won}", "Mark{n}": "X"},
    ),
    "number first": (
        {"Name": "{who}", "Student ID": "{number}"},
        {"Question {n} Score": "{won}", "Question {n} Weight": "{worth}"}
        | {"Question {n} Student Response(s)": "{given}", "Question {n} Correct Response": "{key}"},
    ),
    "with marks": ({"student": "{who}"}, {"q{n}a": "{given}", "q{n}a_correct": "{right}", "q{n}a_seconds": "7"}),
    "correct holds the key": ({"student": "{who}"}, {"Q{n}": "{given}", "Q{n} correct": "{key}"}),
    "threes": ({"student": "{who}"}, {"Question": "{text}", "Answer": "{given}", "Points": "{won}"}),
}
LONG = {
    "points": {"Score": "{won}"},
    "a quarter each": {"correct": "{quarter}"},
    "negative marking": {"Marks": "{penalised}"},
    "with the most": {"Possible Points": "{worth}", "Auto Score": "{won}"},
    "out of": {"Score": "{won} / {worth}"},
    "worth beside the key": {"Points": "{worth}", "Right answer": "{key}"},
}


def cells(forms, who, n=0):
    given, right = SHEETS[who][n], SHEETS[who][n] == KEY[n]
    values = {"who": who, "number": ord(who[0]), "n": n + 1, "text": TEXTS[n], "key": KEY[n], "given": given}
    values |= {"right": right, "worth": WORTH[n], "won": WORTH[n] * right, "quarter": right / 4}
    values["penalised"] = 4 if right else -1
    return [(name.format(**values), value.format(**values)) for name, value in forms.items()]


def table(rows):
    return [[name for name, _ in rows[0]], *([value for _, value in row] for row in rows)]


def wide(name):
    before, each = WIDE[name]
    return table([cells(before, who) + [one for n in range(3) for one in cells(each, who, n)] for who in SHEETS])


def said(reading):
    return sorted((name.split()[0].split("@")[0], answer, mark) for name, _, answer, mark in marks(reading))


@pytest.mark.parametrize("name", WIDE)
def test_what_stands_beside_the_answers_marks_them(tmp_path, name):
    reading = read_tables(tmp_path, wide(name))
    assert (said(reading), len(reading.courses[0].attempts.items), reading.skipped) == (EXPECTED, 3, {})
    assert said(read_files([pd.read_csv(io.StringIO(text(wide(name))))])) == EXPECTED


def test_a_questions_text_and_the_time_of_finishing_are_read(tmp_path):
    assert [item.title for item in read_tables(tmp_path, wide("key beside")).courses[0].attempts.items] == TEXTS
    assert set(column(read_tables(tmp_path, wide("role first")), "time")) == {"2031-03-14T10:00:01.000000Z"}
    assert column(read_tables(tmp_path, "name,completed,q1\nkey,,A\nAna,yes,A\n"), "time") == [None]


@pytest.mark.parametrize("name", LONG)
def test_an_items_top_score_is_right(tmp_path, name):
    forms = {"student": "{who}", "question": "{text}", "response": "{given}"} | LONG[name]
    assert said(read_tables(tmp_path, table([cells(forms, who, n) for who in SHEETS for n in range(3)]))) == EXPECTED


def test_partial_credit_is_wrong_and_a_total_is_no_score(tmp_path):
    rows = "username,item,answer,score,max score\na,q1,A,1,2\nb,q1,B,0,2\na,q2,A,0,0\n"
    assert [row[3] for row in marks(read_tables(tmp_path, rows))] == [0, NO_MARK, 0]
    totals = [[who, f"q{n}", "A", total] for who, total in zip("abc", (7, 9, 4), strict=True) for n in range(3)]
    with pytest.raises(InputError, match="total as the score"):
        read_tables(tmp_path, [["username", "item", "answer", "score"], *totals])


def test_a_table_of_points_without_answers_is_read_as_scores(tmp_path):
    points = "Surname,First name,Grade/3.00,Q. 1 /1.00,Q. 2 /2.00\nLee,Ana,2,1.00,1.00\nRoe,Bo,2,0.00,2.00\n"
    points += "Overall average,,2,0.50,1.50\n"
    assert said(read_tables(tmp_path, points)) == [("Ana", "0", 0), ("Ana", "1", 1), ("Bo", "0", 0), ("Bo", "1", 1)]


def test_a_number_close_to_its_key_is_no_error(tmp_path):
    rows = "username,item,answer,key\na,q,3.14,3.1416\nb,q,3.2,3.1416\nc,year,1915,1914\n"
    assert [row[3] for row in marks(read_tables(tmp_path, rows))] == [NO_MARK, 0, 0]


def test_the_first_attempt_may_come_last(tmp_path):
    reading = read_tables(tmp_path, "name,attempt,q1,q2\nkey,,A,A\nAna,2,A,\nAna,1,B,\n")
    assert (column(reading, "answer"), column(reading, "final")) == (["B", "A"], [False, True])


def test_a_text_names_a_question_that_has_no_fixed_position(tmp_path):
    rng, rows = random.Random(0), [["username", "item", "question text", "answer", "correct"]]
    for who in range(12):
        figure = rng.randrange(2, 6)
        asked = [*zip(TEXTS, KEY, strict=True), (f"What is {figure} squared?", figure**2)]
        rows += [[who, n, *question, 1] for n, question in enumerate(rng.sample(asked, 3))]
        rows += [[who, n, "Choose the best.", n, 1] for n in (8, 9)]
    reading = read_tables(tmp_path, rows)
    attempts = reading.courses[0].attempts
    assert {item.key for item in attempts.items} == {*TEXTS, "What is … squared?", "8", "9"}
    varied = {attempts.items[item].key for item in attempts.item[attempts.variant != NO_VARIANT]}
    assert (varied, "versions" in notes(reading)) == ({"What is … squared?"}, False)


def test_questions_may_be_named_by_numbers(tmp_path):
    names = ["1.1", "1.1.1", "1a", "2.5", "3a", "4", "5"]
    rows = [["username", *names], ["key", *"A" * 7], ["ana", *"A" * 7]]
    assert [row[1] for row in marks(read_tables(tmp_path, rows))] == names


def test_a_column_that_is_only_called_checked_drops_nothing(tmp_path):
    assert len(marks(read_tables(tmp_path, "username,item,answer,correct,checked\na,q,A,1,0\nb,q,A,1,1\n"))) == 2


def test_a_text_may_list_its_options_in_each_learners_order(tmp_path):
    rng, rows = random.Random(0), [["username", "Question 1", "Response 1", "Right answer 1"]]
    rows += [[who, "Which rock?\n: " + "\n; ".join(rng.sample(KEY, 3)), KEY[who % 2], KEY[0]] for who in range(12)]
    assert {row[1:] for row in marks(read_tables(tmp_path, rows))} == {
        ("Response 1", "Basalt", 1),
        ("Response 1", "Delta", 0),
    }
