"""Small invented exams, and what was read of them."""

import csv
import io
import random

from collusion_edx.analysis.inputs import BLANK
from collusion_edx.reading.files import every_note, read_files


def text(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def written(folder, *contents):
    """Each content is bytes, text or rows."""
    paths = [folder / f"table{number}.csv" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        saved = text(content) if isinstance(content, list) else content
        path.write_bytes(saved.encode() if isinstance(saved, str) else saved)
    return paths


def read_tables(folder, *contents):
    return read_files(written(folder, *contents))


def marks(reading):
    """The username, item, answer and mark of each attempt that the analysis is given."""
    (course,) = reading.courses
    return marks_in(course.attempts)


def marks_in(attempts):
    columns = attempts.learner, attempts.item, attempts.answer, attempts.correct
    return sorted(
        (attempts.learners[who].username, attempts.items[item].key, "" if a == BLANK else attempts.answers[a], right)
        for who, item, a, right in zip(*(column.tolist() for column in columns), strict=True)
    )


def notes(reading):
    return " ".join(every_note(reading.notes, reading.courses))


def exam(seed, learners=range(12), items=20, key=None):
    """A wide table with its key row, in which learners are right six times out of ten."""
    rng = random.Random(seed)
    key = key or [rng.choice("ABCD") for _ in range(items)]
    rows = [[f"s{n}", *(right if rng.random() < 0.5 else rng.choice("ABCD") for right in key)] for n in learners]
    return [["username", *(f"q{n + 1}" for n in range(len(key)))], ["key", *key], *rows]


def long_rows(wide):
    """The username, item, answer and mark for each cell of such a table."""
    header, key, *rows = wide
    return [[row[0], header[n], row[n], int(row[n] == key[n])] for row in rows for n in range(1, len(header))]
