"""Bytes to rows: the fast path, quotation marks, encodings and data frames."""

import csv
import gzip
import io
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collusion_edx.errors import InputError
from collusion_edx.reading import sources
from collusion_edx.reading.files import read_files
from collusion_edx.reading.sources import Text
from collusion_edx.reading.tables import chunks
from collusion_edx.reading.tables.chunks import PlainRows, Spellings
from collusion_edx.reading.tables.reader import TableReader
from tests.reading.logs import plain
from tests.reading.tables.helpers import exam, long_rows, marks, notes, read_tables, text, written

HEADER = "username,item,answer,correct\n"
CELLS = st.text('ab é,"\r\n\0', max_size=3) | st.text("xy", min_size=7, max_size=18)
QUOTED = CELLS.map(lambda cell: '"' + cell.replace('"', '""') + '"')


def cells_of(chunk, column, spellings):
    codes, texts = chunk.coded(column, spellings), list(spellings.texts)
    return [texts[code] for code in codes]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.tuples(CELLS | QUOTED, QUOTED | CELLS), min_size=1, max_size=4), st.booleans())
def test_the_fast_path_declines_or_equals_the_csv_module(rows, windows):
    lines = "".join(",".join(row) + ("\r\n" if windows else "\n") for row in rows)
    if (fast := PlainRows.of(lines.encode(), ",", 2)) is not None:
        columns = [cells_of(fast, column, Spellings(str)) for column in range(2)]
        assert list(map(list, zip(*columns, strict=True))) == list(csv.reader(io.StringIO(lines, newline="")))


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("stem", ["x", 'a "b", c', "long " * 4])
def test_the_fast_path_tells_many_similar_cells_apart(quoting, stem):
    spellings, seen = Spellings(str), set()
    # From chunk to chunk they come back, grow in number, and change in length.
    for rows, kinds, longest in (3000, 5, 2), (9000, 901, 2), (9000, 5003, 2), (30_000, 901, 23), (500, 7, 2):
        cells = [f"{stem * (n % longest)}{n % kinds}" if n % 17 else "" for n in range(rows)]
        fast = PlainRows.of(text([[cell, ""] for cell in cells], quoting=quoting).encode(), ",", 2)
        seen.update(cells)
        assert (cells_of(fast, 0, spellings), len(spellings.texts)) == (cells, len(seen))


def test_a_cell_of_several_lines_may_cross_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_CHUNK_BYTES", 1)
    monkeypatch.setattr(sources, "_BLOCK", 64)
    rows = [[f"u{n:02}", "q1", "\n".join(["f(a, b)"] * (1 + n)), n % 2] for n in range(30)]
    assert marks(read_tables(tmp_path, HEADER + text(rows))) == list(map(tuple, rows))


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("closing", ['5"', '"B', 'a "b" c'])
def test_a_stray_quotation_mark_is_named(tmp_path, separator, closing):
    rows = ['ana,q1,"granite,1', "bo,q1,B,0", "cy,q1,C,0", f"di,q1,{closing},0", "ed,q1,B,0"]
    with pytest.raises(InputError, match=r"quotation mark .*«ana"):
        read_tables(tmp_path, (HEADER + "\n".join(rows)).replace(",", separator))


def test_two_joined_lines_get_a_note(tmp_path):
    assert "quotation mark that joins 2" in notes(read_tables(tmp_path, HEADER + 'ana,q1,"a,1\nbo,q1,5",0\n'))


@pytest.mark.parametrize("line", [b"bo,q1,B,0\n", b"\n"])
def test_an_open_quotation_mark_is_refused_before_the_end(line):
    endless = itertools.repeat(line * 50_000)
    with pytest.raises(InputError, match="never closed, or a cell over 1 MiB, in «ana"):
        TableReader(None, sources.Remarks()).read(Text("big.csv", f'{HEADER}ana,q1,"a,1\n'.encode(), endless))


def test_a_header_may_span_lines_under_a_title_with_an_open_quotation_mark(tmp_path):
    wide = '"Final exam\nusername,"Solve {x}:\n1, 2; 3",q2\nkey,A,B\nana,A,C\n'
    assert marks(read_tables(tmp_path, wide)) == [("ana", "Solve {x}:\n1, 2; 3", "A", 1), ("ana", "q2", "C", 0)]


@pytest.mark.parametrize(
    ("names", "encoding"),
    [(["Иванов Иван", "Петров Олег"], "cp1251"), (["Γιώργος", "Δήμητρα"], "cp1253"), (["王小明", "李华"], "gbk")],
)
def test_another_encoding_is_refused(tmp_path, names, encoding):
    content = HEADER + text([name, f"q{n}", "A", 1] for name in names for n in range(50))
    assert {row[0] for row in marks(read_tables(tmp_path, content))} == set(names)
    with pytest.raises(InputError, match=r"unknown encoding.*UTF-8"):
        read_tables(tmp_path, content.encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("shift", range(4))
def test_a_block_may_end_within_a_character(tmp_path, monkeypatch, encoding, shift):
    monkeypatch.setattr(sources, "_BLOCK", 500 + shift)
    names = ["José Núñez", "Jürgen Groß", "Åsa Öberg"] if encoding == "cp1252" else ["王小明", "Иванов", "😀"]
    rows = sorted((name, f"q{n}", "A", 1) for name in names for n in range(60))
    assert marks(read_tables(tmp_path, gzip.compress((HEADER + text(rows)).encode(encoding)))) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", ["监铲肮跨监铲肮跨监铲", "∑√π≤∞→", "aЯ漢ßก"])
def test_rare_characters_are_not_taken_for_another_encoding(tmp_path, encoding, name):
    assert marks(read_tables(tmp_path, f"{HEADER}{name},q1,café,1\n".encode(encoding))) == [(name, "q1", "café", 1)]


def test_windows_1252_may_be_thick_with_accents(tmp_path):
    rows = [(name, "q0", "ää", 0) for name in ("Hämäläinen", "Päivi Määttä")]
    assert marks(read_tables(tmp_path, (HEADER + text(rows)).encode("cp1252"))) == rows


def test_a_late_byte_of_another_encoding_is_refused(tmp_path):
    content = (HEADER + "".join(f"josé{n},q1,A,1\n" for n in range(30_000))).encode() + b"bo,q1,don\x92t,0\n"
    with pytest.raises(InputError, match=r"mixes two, at «bo,q1,don\\x92"):
        read_tables(tmp_path, content)


def test_a_long_data_frame_equals_its_file(tmp_path):
    frame = pd.DataFrame(long_rows(exam(0)), columns=["username", "item", "answer", "correct"])
    frame["time"] = pd.Timestamp("2031-03-02 14:00:01.5", tz="Europe/Oslo") + pd.to_timedelta(frame.index, "s")
    frame["answer_shown_at"] = frame["time"].where(frame.index % 7 == 0) + pd.Timedelta(seconds=5)
    frame["correct"] = frame["correct"].astype(bool)
    frame.loc[3, ["answer", "time"]] = None
    frame["item"] = frame["item"].astype("category")
    saved = read_files(written(tmp_path, frame.to_csv(index=False)))
    for given_as in (frame, frame.set_index(["username", "item"]), frame.sample(frac=1, random_state=0)):
        reading = read_files([given_as])
        assert plain(reading) == plain(saved)
        assert sorted(reading.courses[0].attempts.show_answer.time) == [
            time.timestamp() for time in frame["answer_shown_at"].dropna()
        ]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_a_data_frames_text_may_have_any_type_and_gaps(tmp_path, dtype, gap):
    rows = [["ana", "q1", "é", "1", "2031-03-02T14:00:01Z"], ["bo", "q1", gap, "0", gap]]
    frame = pd.DataFrame(rows, columns=["username", "item", "answer", "correct", "time"], dtype=dtype)
    before = frame.copy()
    assert plain(read_files([frame])) == plain(read_tables(tmp_path, frame.to_csv(index=False)))
    assert frame.isna().equals(before.isna())


def test_a_column_of_objects_may_mix_text_with_other_values(tmp_path):
    times = ["2031-03-02T14:00:01Z", pd.Timestamp("2031-03-02T15:00:02+01:00"), 1930226403]
    frame = pd.DataFrame({"username": ["ana", "bo", "cy"], "item": "q1", "answer": ["a", 1, True], "correct": 0})
    frame["time"] = times
    assert plain(read_files([frame])) == plain(read_tables(tmp_path, frame.to_csv(index=False)))


def test_a_wide_data_frame_may_have_its_names_in_the_index():
    frame = pd.DataFrame({"q1": [1, 1, 2], "q2": [3, np.nan, 3], "q3": [["a", "b"], ["b", "a"], ["c"]]})
    assert marks(read_files([frame.set_axis(["key", "ana", "bo"])])) == [
        ("ana", "q1", "1", 1),
        ("ana", "q3", "a|b", 1),
        ("bo", "q1", "2", 0),
        ("bo", "q2", "3", 1),
        ("bo", "q3", "c", 0),
    ]


def test_a_bare_array_of_scores_and_a_key_as_data_frames():
    assert marks(read_files([pd.DataFrame(np.eye(2))])) == [
        ("0", "0", "1", 1),
        ("0", "1", "0", 0),
        ("1", "0", "0", 0),
        ("1", "1", "1", 1),
    ]
    wide = pd.DataFrame({"student": ["ana"], "Q1": ["A"], "Q2": ["B"]})
    key = pd.DataFrame({"item": [1, 2], "key": ["A", "C"]})
    assert marks(read_files([wide, key])) == [("ana", "Q1", "A", 1), ("ana", "Q2", "B", 0)]
    with pytest.raises(InputError, match="Its columns are a, b"):
        read_files([pd.DataFrame({"a": ["x"], "b": ["y"]})])
