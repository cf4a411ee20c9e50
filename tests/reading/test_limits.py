"""Input past the limits, read by a process whose memory is capped."""

import gzip
import json
import os
import subprocess
import sys
import zipfile

import pytest

from collusion_edx.analysis.course.matrix import MAX_LEARNERS, MAX_QUESTIONS
from collusion_edx.errors import InputError
from collusion_edx.reading import sources
from collusion_edx.reading.files import read_files
from collusion_edx.records.facts import MAX_ANSWER, MAX_LINE, Skip
from tests.reading.logs import check, column, lines, read, saved

CAP = 700 << 20
CAPPED = f"""
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, ({CAP}, {CAP}))
from collusion_edx.cli import main
sys.exit(main(sys.argv[1:]))
"""


def capped(*arguments):
    command = [sys.executable, "-c", CAPPED, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})


def with_a_huge_line(before, after):
    """Larger than the cap, in a small file: gzip members may follow one another."""
    return gzip.compress(before.encode()) + gzip.compress(b"x" * (1 << 24)) * 48 + gzip.compress(f"\n{after}".encode())


def test_lines_past_a_limit_are_skipped_and_counted(tmp_path):
    deep = json.dumps(check(answer="here")).replace('"here"', "[" * 100_000 + "]" * 100_000, 1)
    after = lines([deep, check(answer="x" * (MAX_ANSWER + 1)), check(user=12)])
    done = capped("extract", saved(tmp_path, with_a_huge_line(lines([check()]), after)), "--json")
    found = json.loads(done.stdout)
    assert [row["learner"] for row in found["submissions"]] == ["11", "12"]
    assert found["skipped"] == {"too_long": 1, "too_deep": 1, "oversized": 1}


def test_rows_past_a_limit_are_skipped_and_counted(tmp_path):
    after = f"bo,q1,{'x' * (MAX_ANSWER + 1)},1\ncy,q1,b,0\n"
    table = saved(tmp_path, with_a_huge_line("username,item,answer,correct\nana,q1,a,1\n", after), "answers.csv.gz")
    found = json.loads(capped("extract", table, "--json").stdout)
    assert [row["learner"] for row in found["submissions"]] == ["ana", "cy"]
    assert found["skipped"] == {"too_long": 1, "oversized": 1}


def test_a_line_at_the_limit_and_deep_nesting_within_it_are_read(tmp_path):
    def padded(user, size):
        return json.dumps(check(user=user)).rjust(size)

    nested = json.dumps(check(user=3) | {"extra": "here"}).replace('"here"', "[" * 200 + "]" * 200)
    reading = read(tmp_path, [padded(1, MAX_LINE), padded(2, MAX_LINE + 1), nested])
    assert (column(reading, "learner"), reading.skipped) == (["1", "3"], {Skip.TOO_LONG: 1})


def test_a_split_line_that_never_ends_is_not_kept(tmp_path):
    part = "2031-03-04T10:00:05.3Z stdout P " + "x" * 16_000
    reading = read(tmp_path, [check(), *[part] * 100])
    assert (len(column(reading, "learner")), reading.skipped) == (1, {Skip.TOO_LONG: 1})


@pytest.mark.parametrize(
    "content",
    [
        lambda: ["username,item,answer,correct", *(f"u{n},q1,a,1" for n in range(MAX_LEARNERS + 1))],
        lambda: ["username,item,answer,correct", *(f"u{n},q{n},a,1" for n in range(9000))],
        lambda: [",".join([name, *(f"q{n}" for n in range(2 * MAX_QUESTIONS + 1))]) for name in ("username", "key")],
        lambda: [check(f"q{n}", time=n) for n in range(MAX_QUESTIONS + 1)],
    ],
    ids=["learners", "cells", "columns", "questions in a log"],
)
def test_a_course_past_a_limit_is_refused(tmp_path, content):
    done = capped("scan", saved(tmp_path, content()))
    assert done.returncode == 1
    assert "is too large" in done.stderr.splitlines()[-1]


def test_a_workbook_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_WORKBOOK", 1000)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 1001)
    with pytest.raises(InputError, match="too large a workbook"):
        read_files([tmp_path / "big.xlsx"])
