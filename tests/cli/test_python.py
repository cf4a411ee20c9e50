"""`collusion_edx.scan`, which shares the command line's path."""

import json
import os
import re
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import collusion_edx
from collusion_edx.analysis.course.matrix import MAX_QUESTIONS

DOCS = Path(__file__).parents[2] / "docs" / "python.md"


def groups(result):
    return set(map(frozenset, result.groups.members))


def run_without_django(code, folder):
    env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=env, text=True)


def test_the_docs_example_runs_and_prints_what_it_says(tmp_path):
    code, printed = re.search(r"```python\n(.*?)```\n+```text\n(.*?)```", DOCS.read_text("utf-8"), re.DOTALL).groups()
    assert run_without_django(code, tmp_path) == printed


def test_the_import_is_light(tmp_path):
    code = "import sys, collusion_edx; print({'numpy', 'pandas', 'scipy', 'django'} & sys.modules.keys())"
    assert run_without_django(code, tmp_path) == "set()\n"


def test_django_can_still_be_set_up_after_a_scan(tmp_path, table):
    (tmp_path / "own.py").write_text(
        "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n"
        "LANGUAGE_CODE = 'es'; TIME_ZONE = 'Asia/Tokyo'"
    )
    code = f"""
import os; os.environ["DJANGO_SETTINGS_MODULE"] = "own"
import django, collusion_edx
result = collusion_edx.scan({str(table)!r}, report="course.html")
print("to review" in repr(result), len(result.courses), len(result.patterns), bool(result._repr_html_()))
django.setup()
from django.conf import settings
from django.utils import timezone, translation
print(settings.DATABASES["default"]["ENGINE"], translation.gettext("Yes") != "Yes", timezone.get_default_timezone())
"""
    assert run_without_django(code, tmp_path) == "True 1 0 True\ndjango.db.backends.sqlite3 True Asia/Tokyo\n"


def test_it_gives_what_the_command_line_gives(cli, simulated, table):
    trio, pair = ([member.username for member in group] for group in simulated.groups)
    flags = ["--exclude", trio[0], "--team", ",".join(pair), "--false-alarm-rate", "5%", "--until", "2026-04-30"]
    (course,) = json.loads(cli("scan", table, "--json", *flags).out)["courses"]
    result = collusion_edx.scan(table, exclude=trio[0], team=[pair], false_alarm_rate=0.05, until=date(2026, 4, 30))
    (group,) = result.groups.to_dict("records")
    shared = group.keys() & course["groups"][0].keys()
    assert len(shared) == 7
    assert all(group[key] == course["groups"][0][key] for key in shared)
    assert len(result.questions) == course["questions"] < 75


def test_a_data_frame_is_read_like_its_file_and_left_as_it_was(simulated, table):
    frame = pd.read_csv(table)
    assert groups(collusion_edx.scan(frame)) == simulated.truth
    pd.testing.assert_frame_equal(frame, pd.read_csv(table))


def test_a_matrix_of_scores_needs_no_key(simulated, table):
    scores = pd.read_csv(table).pivot(index="username", columns="item", values="correct").astype(int)
    result = collusion_edx.scan(scores, method="gbt")
    assert groups(result) == simulated.truth
    assert (result.pairs.p_value < 0.05 / 780).all()


def test_the_matrices_are_the_papers_distances(table):
    frame, result = pd.read_csv(table), collusion_edx.scan(str(table))
    answers = frame.pivot(index="username", columns="item", values="answer").to_numpy()
    frame["seconds"] = (pd.to_datetime(frame.time, format="ISO8601") - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    times = frame.pivot_table(index="username", columns="exam", values="seconds", aggfunc="max")
    assert list(result.smc.index) == list(result.mad.columns) == list(times.index)
    np.testing.assert_allclose(result.smc, (answers[:, None] != answers).mean(2))
    np.testing.assert_allclose(result.mad, abs(times.to_numpy()[:, None] - times.to_numpy()).mean(2), atol=1e-3)


def test_it_shows_a_short_repr_and_a_summary_in_which_text_stays_text(simulated, table):
    name = simulated.groups[0][0].username
    result = collusion_edx.scan(pd.read_csv(table).replace(name, "<b>x</b>"))
    assert repr(result) == f"<ScanResult of {simulated.attempts.course_id!r}, 40 learners: 2 cases to review.>"
    summary = BeautifulSoup(result._repr_html_(), "html.parser")
    assert (len(summary.select("tbody tr")), summary.b) == (2, None)
    assert "<b>x</b>" in summary.text


def test_several_courses_and_empty_tables(simulated, table):
    tiny = pd.DataFrame({"course_id": ["tiny"], "username": "ada", "item": "q", "answer": "x", "correct": 1})
    result = collusion_edx.scan([tiny, table])
    assert list(result) == list(result.courses.course_id) == [simulated.attempts.course_id, "tiny"]
    assert "tiny" in result._repr_html_()
    with pytest.raises(collusion_edx.InputError, match="Choose one"):
        result.smc  # noqa: B018
    for name in ("groups", "pairs", "patterns"):
        empty = getattr(result["tiny"], name)
        assert (len(empty), list(empty.columns)) == (0, list(getattr(result, name).columns))


def test_a_refused_course_warns_at_the_callers_line(simulated, table):
    items = [f"q{number}" for number in range(MAX_QUESTIONS + 1)]
    huge = pd.DataFrame({"course_id": "huge", "username": "ada", "item": items, "answer": "x", "correct": 1})
    with pytest.warns(UserWarning, match="too large") as caught:
        result = collusion_edx.scan([huge, table])
    assert {warning.filename for warning in caught} == {__file__}
    assert list(result.courses.dropna(subset="refused").course_id) == ["huge"]
    assert groups(result) == simulated.truth


def test_the_docs_list_every_column(table):
    result, docs = collusion_edx.scan(table), DOCS.read_text("utf-8")
    for name in ("courses", "groups", "pairs", "patterns", "questions"):
        row = next(line for line in docs.splitlines() if line.startswith(f"| `.{name}`"))
        assert [column for column in getattr(result, name).columns[1:] if f"`{column}`" not in row] == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"colour": 1}, "no option 'colour'"),
        ({"method": "best"}, "spectral"),
        ({"seed": "one"}, "seed"),
        ({"false_alarm_rate": 0.9}, "false-alarm rate"),
        ({"since": "03/02/2026"}, "2026-03-02"),
        ({"team": ["ada", "ben"]}, "two usernames"),
        ({"exclude": "ada", "excluded": "ben"}, "same option"),
        ({"team": "ada,ben", "teams": "cy,di"}, "same option"),
        ({"exam": "Finals"}, "No exam is called"),
        ({"source": 3}, "path"),
        ({"source": "missing.csv"}, "missing.csv"),
    ],
)
def test_bad_input_names_its_cause(table, options, cause):
    with pytest.raises(collusion_edx.InputError, match=cause):
        collusion_edx.scan(**{"source": table} | options)


def test_the_call_warns_of_what_the_command_notes(tmp_path):
    (path := tmp_path / "a.csv").write_text("username,item,answer,correct\nana,q1,A,1\n,q1,B,0\n")
    with pytest.warns(UserWarning, match="no learner|which exam") as caught:
        result = collusion_edx.scan(path)
    assert [(str(one.message), one.filename) for one in caught] == [(note, __file__) for note in result.notes]
    assert result.notes[0] == "1 line skipped: no learner."
