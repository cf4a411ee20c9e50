import csv
import gzip
import math
import random
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import openpyxl
import pytest

from collusion_edx.analysis.inputs import Learner
from collusion_edx.errors import InputError
from collusion_edx.reading import sources
from collusion_edx.reading.files import read_files
from collusion_edx.reading.tables import chunks
from collusion_edx.reading.tables.cells import utc_seconds
from collusion_edx.reading.tables.columns import read_columns
from collusion_edx.records.facts import Skip
from tests.reading.logs import COURSE, column, plain, read, saved
from tests.reading.tables.helpers import text

HEADER = ["course_id", "username", "exam", "item", "answer", "correct", "time"]
EARLY, LATE = datetime(2031, 3, 2, 14, 5, 30, tzinfo=UTC), datetime(2031, 3, 23, 9, 0, tzinfo=UTC)
ROWS = [
    [COURSE, "007", "Exam 1", "q1", "NA", 0, EARLY],
    [COURSE, "Jos\xe9", "Exam 1", "q1", "caf\xe9", 1, EARLY],
    [COURSE, "NA", "Exam 1", "q2", 'slate, "grey"; or\nblue', 0, EARLY],
    [COURSE, "7", "Exam 2", "q1", "007", 1, LATE],
    [COURSE, "None", "Exam 2", "q1", "", 0, LATE],
    [COURSE, "nan", "Exam 2", "q1", "None", 0, LATE],
]


def spelled(position, spell):
    return [HEADER, *([*row[:position], spell(row[position]), *row[position + 1 :]] for row in ROWS)]


def table(folder, content):
    return read(folder, text(content) if isinstance(content, list) else content, "answers.csv")


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append([cell.replace(tzinfo=None) if isinstance(cell, datetime) else cell for cell in row])
    return book, folder / "answers.xlsx"


CLEAN = text([HEADER, *ROWS])


@pytest.fixture
def clean(tmp_path):
    return plain(table(tmp_path, CLEAN))


def test_every_cell_is_text_and_each_exam_has_its_own_items(tmp_path):
    reading = table(tmp_path, CLEAN)
    assert sorted(
        zip(column(reading, "username"), column(reading, "answer"), column(reading, "correct"), strict=True)
    ) == sorted((row[1], row[4] or None, bool(row[5])) for row in ROWS)
    assert set(column(reading, "time")) == {"2031-03-02T14:05:30.000000Z", "2031-03-23T09:00:00.000000Z"}
    assert len(reading.courses[0].attempts.items) == 3
    assert Learner("name:7", "7") in reading.courses[0].attempts.learners


AS_SAVED = {
    "semicolons": text([HEADER, *ROWS], delimiter=";"),
    "tabs": text([HEADER, *ROWS], delimiter="\t"),
    "all quoted": text([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "windows line ends": text([HEADER, *ROWS], lineterminator="\r\n"),
    "no last newline": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": text([HEADER, *ROWS], delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16, big end first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("\xe9", "e\u0301"),
    "compressed": gzip.compress(CLEAN.encode()),
    "titles": 'sep=,\nResults, spring 2031\n"Student","Report","Final"\n\n' + CLEAN,
    "blank rows": [[], HEADER, [], *ROWS[:2], [""] * 7, ["  "], *ROWS[2:], []],
    "header spelling": [["Course ID", " USERNAME ", "Exam", "Question", "Response", "Is Correct", "Time (UTC)"], *ROWS],
    "column order": [["", *row[::-1], "remark"] for row in [HEADER, *ROWS]],
    "trailing separator": [HEADER, *([*row, ""] for row in ROWS)],
    "pasted together": [HEADER, *ROWS[:4], HEADER, *ROWS[2:]],
    "spaces": spelled(1, " {} ".format),
    "TRUE and FALSE": spelled(5, lambda right: str(bool(right)).upper()),
    "yes and no": spelled(5, lambda right: "Yes" if right else "no"),
    "partial credit": spelled(5, lambda right: "1.0" if right else "0,5"),
    "exponents": spelled(5, "{:.0E}".format),
    "another zone": spelled(6, lambda time: time.astimezone(timezone(timedelta(hours=-5))).isoformat()),
    "GMT+1": spelled(6, lambda time: f"{time + timedelta(hours=1):%d %b %Y %H:%M:%S} GMT+1"),
    "epoch seconds": spelled(6, lambda time: time.timestamp()),
    "epoch milliseconds": spelled(6, lambda time: int(time.timestamp() * 1000)),
    "spreadsheet days": spelled(6, lambda time: time.timestamp() / 86400 + 25569),
    **{
        layout: spelled(6, f"{{:{layout}}}".format)
        for layout in (
            "%Y-%m-%dT%H:%M:%SZ",
            "%Y-%m-%d %H:%M:%S UTC",
            "%Y-%m-%d %H:%M:%S,000",
            "%Y/%m/%d %H:%M:%S",
            "%d/%m/%Y %H:%M:%S",
            "%m/%d/%y %I:%M:%S %p",
            "%d.%m.%Y, %H:%M:%S",
            "%d %b %Y %H:%M:%S",
            "%A, %B %d, %Y %I:%M:%S %p",
        )
    },
    "date and time apart": [[*HEADER, "date"], *([*row[:6], row[6].time(), f"{row[6]:%d/%m/%Y}"] for row in ROWS)],
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_table_as_people_save_it(tmp_path, clean, form):
    reading = table(tmp_path, AS_SAVED[form])
    assert (plain(reading), reading.notes) == (clean, ())


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_first_accent_may_come_late(tmp_path, encoding):
    rows = [HEADER, *([COURSE, f"u{n}", "e", "q", "a", 1, EARLY] for n in range(9000)), ROWS[1]]
    assert "Jos\xe9" in column(table(tmp_path, text(rows).encode(encoding)), "username")


def test_a_workbook(tmp_path, clean):
    book, path = workbook(tmp_path, Notes=[["From the registrar"]], Answers=[["Spring"], [], HEADER, *ROWS])
    cell = book["Answers"]["B4"]
    cell.value, cell.number_format = 7, "000"
    book.save(path)
    reading = read_files([path])
    assert (plain(reading), reading.notes) == (clean, ())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (spelled(6, lambda time: f"03/{time.day % 12:02}/2031 10:00"), "whether the day or the month comes first"),
        (spelled(6, lambda time: "23/03/2031" if time == LATE else "03/22/2031"), "day first .* and the month first"),
        (spelled(6, lambda time: "05:30.0"), 'cannot read "05:30.0" in the column time'),
        (spelled(6, lambda time: 42), 'cannot read "42" in the column time'),
        (spelled(5, lambda right: "perhaps"), 'cannot read "perhaps" in the column correct'),
        (spelled(5, lambda right: 5), 'cannot read "5" in the column correct'),
        (spelled(1, lambda name: ""), "no row with a username"),
        ([row[:5] for row in [HEADER, *ROWS]], "lacks the column correct"),
        ([row[2:] for row in [HEADER, *ROWS]], "lacks the column username"),
        ([HEADER], "holds no answers"),
        (CLEAN + f'{COURSE},ana,e,q,"never closed,1,\n', "quotation mark that is never closed"),
        ("username,q1,q2\nana,A,B\n", "nor a key"),
        ("username,q1,q1\nkey,A,B\n", 'two columns named "q1"'),
        ("username,q1,q2\nkey,A,B\nKey,B,B\nana,A,A\n", "several key rows"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_is_ambiguous_or_missing_is_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        table(tmp_path, content)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ([COURSE, "", "e", "q", "a", 1, EARLY], Skip.NO_LEARNER),
        ([COURSE, "Total"], Skip.NO_ITEM),
        ([COURSE, "ana", "e", "q", 1, 5, 1, EARLY], Skip.TOO_MANY_CELLS),
        ([COURSE, "ana", "e", "q", 1, 2, 3, 4, 1, EARLY], Skip.TOO_MANY_CELLS),
        ([COURSE, "ana", "e", "q", "a", "#REF!", EARLY], Skip.NO_VERDICT),
        ([COURSE, "ana", "e", "q", "a", 1, "2031-13-45 00:00:00+00:00"], Skip.NO_TIME),
    ],
)
@pytest.mark.parametrize("position", [0, 3, 6])
def test_a_bad_row_is_skipped_and_counted(tmp_path, clean, row, reason, position):
    reading = table(tmp_path, [HEADER, *ROWS[:position], row, *ROWS[position:]])
    assert (plain(reading), reading.skipped) == (clean, {reason: 1})


def test_a_cut_off_table_loses_its_half_row(tmp_path):
    packed = gzip.compress(b"username,item,correct,answer\nana,q1,1,granite\nbo,q1,0,granite dust\n", compresslevel=0)
    reading = table(tmp_path, packed[:-14])
    assert (column(reading, "username"), reading.skipped) == (["ana"], {Skip.BROKEN: 1})


def test_without_times_attempts_count_in_the_order_given(tmp_path):
    reading = table(tmp_path, "username,item,answer,key\nana,q1,b,A\nana,q1,a,A\nana,q1,b,A\nana,q2,c,\n")
    assert [column(reading, name) for name in ("answer", "correct", "final", "course")] == [
        ["b", "a", "b", "c"],
        [False, True, False, None],
        [False, False, True, True],
        [None] * 4,
    ]
    assert [exam.guessed for exam in reading.courses[0].attempts.exams] == [True]


def test_many_courses_in_many_chunks_equal_a_plain_reading(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_CHUNK_BYTES", 1)
    monkeypatch.setattr(sources, "_BLOCK", 1024)
    rng = random.Random(0)
    rows = [
        [
            f"c{rng.randrange(30)}",
            f"u{rng.randrange(300)}",
            f"e{n % 3}",
            f"q{n % 11}",
            answer := rng.choice(["", n, "a"]),
            int(answer == "a"),
            n,
        ]
        for n in range(3000)
    ]
    rows = [[*row[:6], EARLY + timedelta(milliseconds=250 * row[6])] for row in rows]
    got = [
        (r[0], r[1].username, r[2].key, r[4], r[5] or "", r[7], r[8]) for r in plain(table(tmp_path, [HEADER, *rows]))
    ]
    assert sorted(got) == sorted((*row[:4], str(row[4]), row[5], row[6].timestamp()) for row in rows)


def test_the_fast_path_for_times_equals_the_standard_library():
    rng = random.Random(0)
    times = [EARLY + timedelta(microseconds=rng.randrange(10**14)) for _ in range(600)]
    texts = [
        time.replace(tzinfo=None).isoformat(rng.choice("T "), "microseconds")[: rng.choice([19, 26])]
        + rng.choice(["Z", "+01:00", "-0330", " UTC"])
        for time in times
    ]
    texts += ["2026-03-02 14:00:24.921000999+00:00"]
    seconds, others, positions = utc_seconds(np.array([*texts, ""], "S64"))
    for spelling, second, position in zip(texts, seconds, positions, strict=False):
        if spelling.endswith("UTC"):
            assert (math.isnan(second), others[position]) == (True, spelling)
        else:
            assert second == datetime.fromisoformat(spelling).timestamp()
    assert np.count_nonzero(positions) == sum(spelling.endswith("UTC") for spelling in texts)
    assert (math.isnan(seconds[-1]), positions[-1]) == (True, 0)


WIDE = [["Student", "Q1", "Q2", "Q3", "Total"], ["007", "A", "b", "", 2], ["NA", "C", "NA", "2.0", 1]]
KEY = ["Answer key", "A", "B", 2, 3]
LONG = "username,item,answer,correct\n007,Q1,A,1\n007,Q2,B,1\nNA,Q1,C,0\nNA,Q3,2.0,1\n"


def test_a_wide_table_with_a_key_row(tmp_path):
    wide = [["Midterm results"], *WIDE, KEY, ["Average", "", "", 1, 1.5]]
    assert plain(table(tmp_path, wide)) == plain(table(tmp_path, LONG))


def test_a_wide_table_with_its_key_in_another_file_or_sheet(tmp_path):
    key = [["item", "key"], [1, "A"], [2, "B"], ["q3", 2]]
    book, path = workbook(tmp_path, Key=key, Answers=WIDE)
    book.save(path)
    paths = [saved(tmp_path, text(WIDE), "wide.csv"), saved(tmp_path, text(key), "key.csv")]
    assert plain(read_files(paths)) == plain(read_files([path])) == plain(table(tmp_path, LONG))


def test_a_wide_table_with_a_row_and_a_key_for_each_exam(tmp_path):
    wide = f"username,exam,time,q1\nkey,one,,A\nkey,two,,B\nana,one,{EARLY},A\nana,two,{LATE},A\nana,three,{LATE},A\n"
    long = "username,exam,time,item,answer,correct\n"
    long += f"ana,one,{EARLY},q1,A,1\nana,two,{LATE},q1,A,0\nana,three,{LATE},q1,A,\n"
    assert plain(table(tmp_path, wide)) == plain(table(tmp_path, long))


def test_named_columns_of_a_small_table(tmp_path):
    path = saved(tmp_path, "Known groups\nGroup;Username\n1;007\n\n;NA\n".encode("utf-16"), "truth.csv")
    assert read_columns(path, ["username"], ["group", "exam"]) == {"username": ["007", "NA"], "group": ["1", ""]}
    with pytest.raises(InputError, match="no header with the column item"):
        read_columns(path, ["item"])


def test_names_in_another_case_are_one_learner_unless_both_answered_a_question(tmp_path):
    header = "username,item,answer,correct\n"
    first = saved(tmp_path, header + "Ana,q1,a,1\nana,q2,b,0\nBo,q1,a,1\nbo,q1,c,0\nCy,q1,d,0\n", "first.csv")
    second = saved(tmp_path, header + "cy,q1,d,0\n", "second.csv")
    assert sorted(column(read_files([first, second]), "learner")) == ["Ana", "Ana", "Bo", "Cy", "bo"]


def test_a_column_of_digits_is_text_in_every_chunk(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_CHUNK_BYTES", 1)
    monkeypatch.setattr(sources, "_BLOCK", 1024)
    reading = table(tmp_path, "username,item,answer,correct\n" + "".join(f"{n:04},01,007,1\n" for n in range(300)))
    assert (set(column(reading, "answer")), set(map(len, column(reading, "learner")))) == ({"007"}, {4})


@pytest.mark.parametrize(
    ("dates", "days"),
    [
        (["26-03-13", "26-03-14"], ["2026-03-13", "2026-03-14"]),
        (["26/03/13", "26/04/02"], ["2026-03-13", "2026-04-02"]),
        (["13-03-26", "14-03-26"], ["2026-03-13", "2026-03-14"]),
        (["32-03-13"], ["2032-03-13"]),
        (["13/03/26"], ["2026-03-13"]),
        (["28.03.26"], ["2026-03-28"]),
        (["03/13/26"], ["2026-03-13"]),
        (["13-Mar-26"], ["2026-03-13"]),
        (["26-03-13"], None),
        (["13-03-26"], None),
        (["26/03/13", "26/04/13"], None),
    ],
)
def test_a_year_of_two_digits(tmp_path, dates, days):
    rows = [HEADER, *([COURSE, n, "e", "q", "a", 1, f"{date} 14:09"] for n, date in enumerate(dates))]
    if days:
        assert column(table(tmp_path, rows), "time") == [f"{day}T14:09:00.000000Z" for day in days]
    else:
        with pytest.raises(InputError, match="whether the year comes first or last"):
            table(tmp_path, rows)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("ana,q1,2,5,0", "30 rows with more cells than its header, such as «ana,q1,2,5,0»"),
        (",q1,A,0", "lose 30 of its 100 rows: no learner"),
        ("ana,,A,0", "lose 30 of its 100 rows: no item"),
    ],
)
def test_a_table_that_would_lose_many_rows_is_refused(tmp_path, row, cause):
    with pytest.raises(InputError, match=cause):
        table(tmp_path, "username,item,answer,correct\n" + "bo,q1,A,1\n" * 70 + f"{row}\n" * 30)
