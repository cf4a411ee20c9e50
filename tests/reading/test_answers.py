"""What counts as one answer, and what as none."""

import pytest

from collusion_edx.analysis.inputs import NO_MARK
from tests.reading.logs import check, column, plain, read
from tests.reading.tables.helpers import marks, notes, read_tables
from tests.reading.test_problems import in_parts


def in_box(kind, answer, correct, user):
    one = check("code", answer, correct, user=user, time=user)
    one["event"]["submission"]["code_2_1"]["input_type"] = kind
    return one


@pytest.mark.parametrize(
    ("kind", "starter", "is_blank"),
    [
        ("textbox", "pass", True),
        ("jsinput", '{"x": 0}', True),
        (None, "def f():\n    pass", True),
        ("textline", "pass", False),
    ],
)
def test_a_wrong_text_that_learners_share_in_a_code_box_is_a_blank(tmp_path, kind, starter, is_blank):
    answers = [(starter, False), (starter, False), ("own error", False), ("right", True), ("right", True)]
    reading = read(tmp_path, [in_box(kind, *answer, user) for user, answer in enumerate(answers)])
    analysed = [None if is_blank else starter] * 2 + ["own error", "right", "right"]
    assert [row[5] for row in plain(reading)] == analysed
    assert any("code boxes" in note for note in reading.courses[0].notes) == is_blank
    assert column(reading, "answer") == [answer for answer, _ in answers]


@pytest.mark.parametrize(
    ("given", "is_blank"),
    [
        ({"a": "", "b": " "}, True),
        ({"a": [], "b": {"c": None}}, True),
        ('{"answer": "[]", "state": ""}', True),
        ("part 1: ; part 2:", True),
        (";;", True),
        ({"a": "", "b": "0"}, False),
        ({"a": 0}, False),
        ("part 1: x; part 2:", False),
        ("[1", False),
        (" ;" * 100 + "x:", False),
    ],
)
def test_a_structure_of_empty_values_is_a_blank(tmp_path, given, is_blank):
    assert (column(read(tmp_path, [check(answer=given)]), "answer") == [None]) == is_blank


def test_an_empty_list_may_be_the_right_answer(tmp_path):
    assert column(read(tmp_path, [check(answer="[]", correct=True)]), "answer") == ["[]"]


SHEETS = [["1", "2"], ["1", "2"], ["1", "5"], ["4", "2"], ["4", ""]]


@pytest.mark.parametrize("as_a_whole", [True, False])
def test_fields_that_share_their_mark_are_one_answer(tmp_path, as_a_whole):
    each = [[value == right for value, right in zip(sheet, "12", strict=True)] for sheet in SHEETS]
    given = [[all(some)] * 2 for some in each] if as_a_whole else each
    reading = read(tmp_path, [in_parts(sheet, user, marks=given[user]) for user, sheet in enumerate(SHEETS)])
    whole = [("1; 2", 1), ("1; 2", 1), ("1; 5", 0), ("4; 2", 0), ("4; ", 0)]
    apart = [pair for both in zip(SHEETS, each, strict=True) for pair in zip(*both, strict=True) if pair[0]]
    assert [row[2:] for row in marks(reading) if row[2]] == (whole if as_a_whole else apart)
    assert column(reading, "answer") == [value or None for sheet in SHEETS for value in sheet]


def test_a_table_need_not_say_which_fields_are_marked_together(tmp_path):
    rows = [["username", "item", "answer", "correct"]]
    for user, sheet in enumerate(SHEETS[:4] * 5):
        rows += [[user, item, value, int(sheet == SHEETS[0])] for item, value in zip("ab", sheet, strict=True)]
        rows += [[user, "c", "XY"[user % 2], user % 2]]
    found = {row[1:] for row in marks(read_tables(tmp_path, rows)) if row[2]}
    assert found == {("a", "1; 2", 1), ("a", "1; 5", 0), ("a", "4; 2", 0), ("c", "X", 0), ("c", "Y", 1)}


@pytest.mark.parametrize(
    ("answers", "right", "is_survey"),
    [
        (["choice_0", "choice_1"] * 5, None, True),
        (list(map(str, range(10))), None, True),
        (["Strongly agree", "Agree", "Neutral", "Disagree"] * 3, "Agree", True),
        (["choice_0", "choice_1"] * 5, "choice_0", False),
        (["choice_0", "choice_1"] * 4, None, False),
        ([*["9.81"] * 9, *map(str, range(7))], None, False),
    ],
)
def test_an_opinion_is_no_error(tmp_path, answers, right, is_survey):
    reading = read(tmp_path, [check("q", one, one == right, user=user, time=user) for user, one in enumerate(answers)])
    assert ({row[3] for row in marks(reading)} == {NO_MARK}, "opinion" in notes(reading)) == (is_survey, is_survey)
    assert column(reading, "correct") == [one == right for one in answers]
