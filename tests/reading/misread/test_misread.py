"""Files that are easy to misread. README.md describes what each case expects."""

import csv
import json
import re
from pathlib import Path

import pytest

from collusion_edx.cli import main

FOLDER = Path(__file__).parent
CASES = {path.name.split(".")[0]: json.loads(path.read_bytes()) for path in sorted(FOLDER.glob("*.expected.json"))}


def test_the_cases_are_there():
    assert len(CASES) == 43


@pytest.mark.parametrize("name", CASES)
def test_a_case_is_read_right_or_refused_with_its_cause(name, capsys, monkeypatch):
    expected = CASES[name]
    monkeypatch.chdir(FOLDER)
    command = "scan" if "groups" in expected else "extract"
    status = main([command, *expected["files"], *([] if expected.get("table") else ["--json"])])
    out, said = capsys.readouterr()
    for file in expected["files"]:  # A file's name must not pass for an explanation.
        said = said.replace(file, "FILE")

    def says(key):
        return key in expected and re.search(expected[key], said, re.IGNORECASE)

    if status:
        assert says("or_refusal"), said
        return
    assert "note" not in expected or says("note"), said
    if says("or_note"):
        return
    if command == "scan":
        groups = [group for course in json.loads(out)["courses"] for group in course["groups"]]
        assert sorted(sorted(group["members"]) for group in groups) == expected["groups"]
        assert all(expected.get("link", {}).items() <= link.items() for group in groups for link in group["links"])
        return
    if expected.get("table"):
        marks = {"1": True, "0": False, "": None}
        rows = [row | {"correct": marks[row["correct"]]} for row in csv.DictReader(out.splitlines())]
    else:
        rows = [row for row in json.loads(out)["submissions"] if row["answer"] is not None]
    for wanted in expected["submissions"]:
        fitting = [row for row in rows if wanted.items() <= row.items()]
        assert fitting, wanted
        rows.remove(fitting[0])
    assert rows == []
