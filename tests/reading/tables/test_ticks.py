"""Ticked boxes in any order and in several rows, and the lists whose order is the answer."""

import pytest

from tests.reading.logs import column
from tests.reading.tables.helpers import marks, read_tables

SHEETS = ["AC", "CA", "AB", "BA", "ABC", "D"]
RIGHT = [1, 1, 0, 0, 0, 0]
WORDS = dict(zip("ABCD", ["gneiss", "red scree", "loess", "chalk"], strict=True))


def by_key(tmp_path, key, answers):
    return marks(read_tables(tmp_path, [["username", "q1", "q2"], ["key", key], *map(list, enumerate(answers))]))


@pytest.mark.parametrize(
    "joined",
    [
        *(lambda ticks, by=by: by.join(map(WORDS.get, ticks)) for by in (";", "; ", ", ", "|", "\n", " / ", " + ")),
        lambda ticks: "".join(f"{WORDS[tick]};" for tick in ticks),
        lambda ticks: str(list(map(WORDS.get, ticks))),
        lambda ticks: ",".join(str(ord(tick) - 64) for tick in ticks),
        "".join,
        " ".join,
        ",".join,
    ],
)
def test_a_list_of_options_is_a_set(tmp_path, joined):
    rows = [[n, "q1", joined(sheet), right] for n, (sheet, right) in enumerate(zip(SHEETS, RIGHT, strict=True))]
    marked = marks(read_tables(tmp_path, [["username", "item", "answer", "correct"], *rows]))
    for found in by_key(tmp_path, joined("CA"), map(joined, SHEETS)), marked:
        assert ([row[3] for row in found], len({row[2] for row in found})) == (RIGHT, 4)


@pytest.mark.parametrize(
    "answers",
    [
        ["chalk;loess;scree;", "loess;chalk;scree;", "scree;loess;chalk;"],
        ["high, low", "low, high", "high, high", "low, medium"],
        ["1,2", "2,1", "3,1", "4"],
        ["3/4", "4/3", "1/2", "1"],
        ["1; 2", "2; 1", "3; 4"],
    ],
)
def test_a_ranking_and_a_pair_keep_their_order(tmp_path, answers):
    found = by_key(tmp_path, answers[0], answers)
    assert [row[2:] for row in found] == [(answer, int(answer == answers[0])) for answer in answers]


@pytest.mark.parametrize("time", ["", "2031-03-14 10:00:01", "14/03/2031 10:00"])
@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("correct", lambda tick, right: right),
        ("correct", lambda tick, right: int(tick in "AC")),
        ("score", lambda tick, right: 0.5 * (tick in "AC")),
        ("key", lambda tick, right: "A; C"),
    ],
)
def test_a_row_for_each_tick(tmp_path, name, cell, time):
    sheets, right = [*SHEETS, "A"], [*RIGHT, 0]
    rows = [[n, "q1", tick, cell(tick, right[n]), time] for n, sheet in enumerate(sheets) for tick in sheet]
    found = marks(read_tables(tmp_path, [["username", "item", "answer", name, "time"], *rows]))
    assert [row[2:] for row in found] == [("|".join(sorted(s)), mark) for s, mark in zip(sheets, right, strict=True)]


def test_a_row_for_each_option(tmp_path):
    rows = [[n, "q1", tick, tick in sheet, RIGHT[n]] for n, sheet in enumerate(SHEETS) for tick in "ABCD"]
    found = marks(read_tables(tmp_path, [["username", "item", "answer", "selected", "correct"], *rows]))
    assert [row[2:] for row in found] == [("|".join(sorted(s)), mark) for s, mark in zip(SHEETS, RIGHT, strict=True)]


@pytest.mark.parametrize("time", ["", "2031-03-14"])
def test_retries_are_no_ticks(tmp_path, time):
    tries = ["BA", "BC", "CBA", "A", "AA"]
    rows = [[n, "q1", answer, int(answer == "A"), time] for n, some in enumerate(tries) for answer in some]
    reading = read_tables(tmp_path, [["username", "item", "answer", "correct", "time"], *rows])
    assert "".join(column(reading, "answer")) == "BABCCBAAA"
