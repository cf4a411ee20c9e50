"""Ids that stand for several people, and the name beside an id."""

import pytest

import collusion_edx
from collusion_edx.errors import InputError
from tests.reading.logs import column
from tests.reading.tables.helpers import exam, marks, notes, read_tables, written

NAMES = ["Ana Lee", "Bo Roe", "Cy Poe"]
ROUNDED = [
    ["2.03106E+11", "2.03106E+11", "2.03139E+11"],
    ["2,03E+11", "2,03E+11", "2,03E+11"],
    ["203106000000", "203106000000", "203139000000"],
    ["2031061234567890", "2031061234567890", "2031061234567990"],
]


def long(header, *columns):
    rows = [[*cells, item, "A", 1] for cells in zip(*columns, strict=True) for item in ("q1", "q2")]
    return [[*header, "item", "answer", "correct"], *rows]


def wide(header, *columns):
    return [
        [*header, "q1", "q2"],
        ["key"] * len(header) + ["A", "A"],
        *([*c, "A", "A"] for c in zip(*columns, strict=True)),
    ]


def people(reading):
    return sorted({row[0] for row in marks(reading)})


@pytest.mark.parametrize("layout", [long, wide])
@pytest.mark.parametrize("ids", ROUNDED, ids=lambda ids: ids[0])
def test_rounded_ids_give_way_to_names_or_are_refused(tmp_path, ids, layout):
    for header in ["Student ID", "Student"], ["Student ID", "Name"], ["Student", "Name"], ["Student number", "Name"]:
        reading = read_tables(tmp_path, layout(header, ids, NAMES))
        assert (people(reading), "spreadsheet has rounded" in notes(reading)) == (NAMES, True)
    with pytest.raises(InputError, match="spreadsheet has rounded"):
        read_tables(tmp_path, layout(["Student ID"], ids))


@pytest.mark.parametrize(
    "ids", [["2.03106123456E+11", "2.0310612345E+11"], ["100000000", "200000000"], ["1E10", "2E10"]]
)
def test_whole_ids_are_kept(tmp_path, ids):
    assert people(read_tables(tmp_path, long(["Student ID"], ids))) == sorted(ids)


@pytest.mark.parametrize("header", [["Student ID", "Student"], ["Email", "Name"], ["lms_user_id", "username"]])
def test_two_names_that_both_answered_are_never_merged(tmp_path, header):
    with pytest.raises(InputError, match='same id, "7", for both "Ana Lee" and "Bo Roe"'):
        read_tables(tmp_path, long(header, "778", NAMES))
    assert len(people(read_tables(tmp_path, long(header, "778", ["Ana Lee", "LEE, Ana", "Cy Poe"])))) == 2


@pytest.mark.parametrize("missing", ["", "anonymous", "0"])
def test_a_learner_without_an_id_goes_by_name(tmp_path, missing):
    table = long(["Email", "Name"], [*[missing] * 4, "e@x"], "ABCDE")
    assert people(read_tables(tmp_path, table)) == [*"ABCD", "E (e@x)"]


@pytest.mark.parametrize(
    ("header", "cells", "key", "shown"),
    [
        (["Student ID", "Name"], ["007", "Ana Lee"], "007", "Ana Lee (007)"),
        (["Email", "First name", "Last name"], ["a@x", "Ana", "Lee"], "a@x", "Ana Lee (a@x)"),
        (["Student", "Full name"], ["123", "Ana Lee"], "123", "Ana Lee (123)"),
        (["Username", "Name"], ["ana", "Ana Lee"], "ana", "ana"),
        (["Given name", "Surname"], ["Ana", "Lee"], "Ana Lee", "Ana Lee"),
    ],
)
def test_the_name_is_shown_beside_the_id(tmp_path, header, cells, key, shown):
    reading = read_tables(tmp_path, long(header, *([cell] for cell in cells)))
    assert (set(column(reading, "learner")), people(reading)) == ({key}, [shown])


def test_an_id_still_names_the_learner_in_options(tmp_path):
    header, key, *rows = exam(0)
    table = [["Student ID", "Name", *header[1:]], ["", *key], *([100 + n, *row] for n, row in enumerate(rows))]
    with pytest.warns(UserWarning, match="which exam"):
        result = collusion_edx.scan(written(tmp_path, table), exclude=["100", "s1 (101)"])
    assert result.courses.learners.tolist() == [len(rows) - 2]
