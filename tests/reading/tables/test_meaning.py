"""What a table's cells mean: keys, blanks, versions, names and scores."""

import numpy as np
import pytest

from collusion_edx.analysis.course.graded import GradedFirsts
from collusion_edx.analysis.course.layout import build_matrix
from collusion_edx.analysis.questions.results import WrongKey
from collusion_edx.analysis.questions.review import review_questions
from collusion_edx.analysis.settings import Settings
from collusion_edx.errors import InputError
from collusion_edx.reading.files import read_facts
from tests.reading.tables.helpers import exam, long_rows, marks, notes, read_tables

LONG = ["username", "item", "answer", "correct"]


@pytest.mark.parametrize(
    ("key", "answer", "right"),
    [
        ("B", "b", 1),
        ("Basalt", "basalt", 1),
        ("TRUE", "true", 1),
        ("CO", "Co", 0),
        ("MPa", "mPa", 0),
        ("123", "123.0", 1),
        ("1", "1,000", 0),
        ("12", "1 2", 0),
        ("2.5", "2,50", 1),
        ("A|C", "c|a", 1),
        ("A,C", "C, A", 1),
        ("C,A,B", "A,B,C", 0),
        ("NA", "NA", 1),
        ("#REF!", "A", -1),
        ("Basalt.", "Basalt", 1),
        ("1,200", "1200", 1),
        ("1,000", "1", 0),
    ],
)
def test_an_answer_against_its_key(tmp_path, key, answer, right):
    wide = [["username", "q1", "q2"], ["key", key, "A"], ["ana", answer, "A"]]
    long = [[*LONG[:3], "key"], ["ana", "q1", answer, key]]
    assert [marks(read_tables(tmp_path, table))[0][3] for table in (wide, long)] == [right, right]


def test_option_letters_get_one_case_unless_it_decides_the_mark(tmp_path):
    answers = {"q1": [("A", 1), ("B", 0), ("b", 0)], "q2": [("m", 1), ("M", 0), ("K", 0)]}
    answers["q3"] = [("CO", 0), ("Co", 0), ("C", 1)]
    rows = [[f"u{n}", item, *mark] for item, some in answers.items() for n, mark in enumerate(some)]
    found = sorted(marks(read_tables(tmp_path, [LONG, *rows])), key=lambda row: row[1])
    assert [row[2] for row in found] == ["A", "B", "B", "m", "M", "K", "CO", "Co", "C"]


@pytest.mark.parametrize(
    ("others", "code", "is_blank"),
    [
        *[("AB", code, True) for code in ("NA", ".", "*", "omit", "99", "0")],
        ("12", "9", True),
        (["17.5", "3"], "NA", True),
        (["17.5", "3"], "9", False),
        (["slate", "chalk"], "None", False),
        (["slate", "chalk"], "-", True),
    ],
)
def test_a_code_for_no_response(tmp_path, others, code, is_blank):
    cells = {"key": others[0], "ana": others[1], "bo": code}
    wide = [["username", *(f"q{n}" for n in range(6))], *([name, *[cell] * 6] for name, cell in cells.items())]
    for table in (wide, [LONG, *long_rows(wide), *(["cy", f"q{n}", others[0], 1] for n in range(6))]):
        assert {row[2] for row in marks(read_tables(tmp_path, table)) if row[0] == "bo"} - {""} == (
            set() if is_blank else {code}
        )


def test_totals_are_told_from_surnames_by_their_cells(tmp_path):
    wide = "student,q1,q2\nkey,1,2\nana,1,3\nMax,1,3\nSum,1,2\nMean,1.0e0,2.67\n% correct,100%,33%\nTotal,,\n"
    reading = read_tables(tmp_path, wide)
    assert {row[0] for row in marks(reading)} == {"ana", "Max", "Sum"}
    assert "Mean, % correct, Total" in notes(reading)


def test_items_whose_names_look_alike_keep_their_own_keys(tmp_path):
    wide = "username,Q1.1,Q11,Q2 (a),Q2 (b),Q3 (2 points),Answer (x),Answer (y)\nana,A,B,C,D,E,F,G\n"
    key = "item,key\n11,B\n1.1,A\n2b,D\n2a,C\n03,E\nAnswer (x),F\nAnswer (y),G\n"
    assert [row[3] for row in marks(read_tables(tmp_path, wide, key))] == [1] * 7


@pytest.mark.parametrize(
    "tables",
    [
        ["username,Form,q1,q2\nkey,A,A,B\nkey,B,B,A\nana,A,A,B\nbo,b,B,A\n"],
        ["username,variant,q1,q2\nana,1,A,B\nbo,2,B,A\n", "variant,item,key\n1,1,A\n1,2,B\n2,1,B\n2,2,A\n"],
        ["username,version,item,answer,correct\nana,A,q1,A,1\nana,A,q2,B,1\nbo,B,q1,A,1\nbo,B,q2,B,1\n"],
    ],
)
def test_each_version_has_its_own_questions_and_key(tmp_path, tables):
    found = marks(read_tables(tmp_path, *tables))
    assert (len({row[1] for row in found}), [row[3] for row in found]) == (4, [1] * 4)


def test_an_item_with_a_key_for_each_row_has_variants(tmp_path):
    table = "username,item,answer,key\nana,q1,4,4\nbo,q1,4,6\ncy,q1,6,6.0\nana,q2,1,1\nbo,q2,2,1\n"
    attempts = read_tables(tmp_path, table).courses[0].attempts
    assert np.unique(attempts.variant, return_counts=True)[1].tolist() in ([2, 1, 2], [2, 2, 1])
    assert attempts.correct.tolist() == [1, 0, 1, 1, 0]


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        (["username,q1,q2\nana,A,B\n", "version,item,key\nA,1,A\nB,1,B\n"], 'more than one key for the item "1"'),
        (["username,q1,q2\nana,A,B\n", "item,key\n1,A\n", "item,key\n1,B\n"], "more than one key"),
        (["username,q1,item1\nana,A,B\n", "item,key\n1,A\n"], 'fits the columns "q1" and "item1"'),
        (["username,q1,q2\nana,A,B\n", "item,key\nx,A\n"], "names none of its columns. Its columns are username, q1"),
        (["username,item,answer,answer,correct\nana,q1,A,B,1\n"], 'two columns named "answer"'),
        (["ID,Name,Answers\nkey,,1234123412\n7,Ana,1234123411\n"], "one string"),
        (["Alumno;Pregunta;Respuesta\nana;q1;A\n"], "no column for the learner.*Alumno, Pregunta, Respuesta"),
        (["name,id,q1,q2\nkey,,A,B\nSam,1,A,B\nSam,2,A,C\nBo,3,A,A\n"], 'same name, "Sam", with 1 and 2'),
        (["username,q1,q2,q3\nana,1,0,2\nbo,0,1,1\n"], "nor a key"),
        (["username,flagged,centre,school\nana,1,59,5905\n"], "nor a key"),
    ],
)
def test_a_doubt_is_refused_with_its_cause(tmp_path, tables, cause):
    with pytest.raises(InputError, match=cause):
        read_tables(tmp_path, *tables)


@pytest.mark.parametrize(
    ("tables", "names"),
    [
        (["student,Student ID,q1\nkey,,A\nSam,1,A\nSam,2,B\nBo,3,A\n"], ["Bo", "Sam (1)", "Sam (2)"]),
        ([f"learner,email,item,answer,correct\nSam,{who}@x,q1,A,1\n" for who in "ab"], ["Sam (a@x)", "Sam (b@x)"]),
        (["username,user_id,item,answer,correct\nold,1,q1,A,1\nnew,1,q2,A,1\n"], ["new"]),
        (["name,surname,q1\nkey,,A\nSam,Lee,A\nSam,Roe,B\n"], ["Sam Lee", "Sam Roe"]),
        (["id,name,item,answer,correct\n1,Sam,q1,A,1\n2,Sam,q2,A,1\n"], ["Sam"]),
    ],
)
def test_names_are_checked_against_ids(tmp_path, tables, names):
    assert sorted({row[0] for row in marks(read_tables(tmp_path, *tables))}) == names


def test_exams_and_items_in_another_case_are_the_same(tmp_path):
    table = "username,exam,item,answer,correct\nana,Final,q1,A,1\nbo,FINAL,q1,A,1\ncy,Final,Q1,A,1\n"
    table += "di,Final.,\uff511,A,\uff11\uff0e\uff10\ned,Final,q1,A,1\n"
    assert {row[1] for row in marks(read_tables(tmp_path, table))} == {"Final/q1"}


@pytest.mark.parametrize(
    ("item", "count"),
    [
        ("block-v1:Fernhill+GEO101+2031+type@problem+block@{}#a_2_1", 2),
        ("i4x://Fernhill/GEO101/problem/{}#a_2_1", 2),
        ("{}: boiling point @ 1 bar", 1),
    ],
)
def test_case_counts_only_in_the_keys_of_the_lms(tmp_path, item, count):
    rows = [["ana", item.format("q1"), "A", 1], ["bo", item.format("Q1"), "A", 1]]
    assert len({row[1] for row in marks(read_tables(tmp_path, [LONG, *rows]))}) == count


def test_a_key_that_nobody_matches_gets_a_note(tmp_path):
    wide = exam(0)
    wide[1][3] = "E"
    assert "nobody gave the key's answer to q3. Check" in notes(read_tables(tmp_path, wide))


def test_a_name_on_two_rows_gets_a_note(tmp_path):
    assert "count as retries: 1" in notes(read_tables(tmp_path, "name,q1,q2\nkey,A,B\nSam,A,B\nSam,C,B\n"))


@pytest.mark.parametrize(
    ("table", "names"),
    [
        ("id,flagged,q1,q2,q3,total\na,1,1,0,NA,1\nb,0,0,1,1,2\n", "ab"),
        ('"","q1","q2","q3"\n"a",TRUE,FALSE,NA\n"b",FALSE,TRUE,TRUE\n', "ab"),
        ("q1;q2;q3\n1.0;0.0;\n0.0;1.0;1.0\n", ["row 1", "row 2"]),
        ("1,0,\n0,1,1\n", ["row 1", "row 2"]),
    ],
)
def test_a_matrix_of_scores_needs_no_key(tmp_path, table, names):
    reading = read_tables(tmp_path, table)
    cells = [(0, "q1", 1), (0, "q2", 0), (1, "q1", 0), (1, "q2", 1), (1, "q3", 1)]
    assert marks(reading) == [(names[who], item, str(score), score) for who, item, score in cells]
    assert "read as scores" in notes(reading)


def test_zeros_and_ones_with_a_key_are_answers(tmp_path):
    assert [row[3] for row in marks(read_tables(tmp_path, "username,q1,q2\nkey,0,1\nana,0,0\n"))] == [1, 0]


def test_show_answer_with_and_without_an_attempt(tmp_path):
    rows = [
        ["ana", "q1", "A", 0, "03/02/2031 10:00:01", "03/02/2031 10:00:05"],
        ["bo", "q1", "", "", "", "23/02/2031 10:00:09"],
        ["bo", "q2", "B", 1, "03/02/2031 10:00:01", ""],
    ]
    reading = read_tables(tmp_path, [[*LONG, "time", "answer_shown_at"], *rows])
    attempts = reading.courses[0].attempts
    shown = attempts.show_answer
    assert marks(reading) == [("ana", "q1", "A", 0), ("bo", "q2", "B", 1)]
    assert [
        (attempts.learners[who].key, attempts.items[item].key, time - attempts.time[0])
        for who, item, time in zip(shown.learner, shown.subject, shown.time, strict=True)
    ] == [("ana", "q1", 4), ("bo", "q1", 20 * 86400 + 8)]


def test_a_wide_table_equals_its_long_form(tmp_path):
    wide = exam(1)
    assert marks(read_tables(tmp_path, wide)) == marks(read_tables(tmp_path, [LONG, *long_rows(wide)]))


@pytest.mark.parametrize("is_wide", [True, False])
def test_scores_give_no_answer_to_quote_and_no_doubt_of_a_key(tmp_path, is_wide):
    rng = np.random.default_rng(0)
    scores = (rng.random((200, 20)) < rng.uniform(0.5, 1, (200, 1))).astype(int)
    scores[:, 0] = rng.random(200) < 0.1  # A hard question, whose wrong answers together outnumber the key.
    wide = [["username", *(f"q{n}" for n in range(20))], *([f"u{n}", *row] for n, row in enumerate(scores))]
    long = [LONG, *([f"u{who}", f"q{n}", score, score] for (who, n), score in np.ndenumerate(scores))]
    graded = GradedFirsts(
        build_matrix(read_tables(tmp_path, wide if is_wide else long).courses[0].attempts, Settings())
    )
    review = review_questions(graded, [])
    assert {question.commonest_wrong for question in review.questions} == {None}
    assert not any(isinstance(advice, WrongKey) for advice in review.advice)


@pytest.mark.parametrize(("answers", "number"), [("ABBACC", 3021119733), ("011010", 4276900725)])
def test_a_table_keeps_the_number_under_which_it_is_stored(tmp_path, answers, number):
    """With another number, importing the same table again would be taken for a second exam."""
    names, path = ["ana", "ben", "cy", "di"], tmp_path / "answers.csv"
    rows = [f"{name},q{item},{answers[(at + 1) * item % 6]},1" for at, name in enumerate(names) for item in range(6)]
    path.write_text("\n".join([",".join(LONG), *rows]))
    (ledger,) = read_facts([path])[0]["unnamed"]
    assert {fact.table for fact in ledger.facts} == {number}
