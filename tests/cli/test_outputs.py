"""Several courses at once, and the files that a scan writes."""

import csv
import json
import re
import stat

import pytest
from bs4 import BeautifulSoup

from collusion_edx.demo.simulator import simulate
from collusion_edx.demo.writers import write_table

HONEST = "course-v1:A+Honest+1"


@pytest.fixture(scope="module")
def several(table, tmp_path_factory):
    """Ten tiny courses whose exams are inferred, an honest one, and one with cases, whose id sorts last."""
    folder = tmp_path_factory.mktemp("several")
    rows = [f"a-tiny-{course},{name},q1,x,1" for course in range(10) for name in ("ada", "ben")]
    (folder / "tiny.csv").write_text("\n".join(["course_id,username,item,answer,correct", *rows]))
    write_table(simulate(learners=40, course_id=HONEST, seed=2), folder / "honest.csv")
    return [folder / "tiny.csv", folder / "honest.csv", table]


def test_the_terminal_begins_with_a_ranked_summary(cli, simulated, several):
    out = cli("scan", *several).out
    assert out.startswith("1 of 12 courses has a case to review.")
    listed = re.findall(r"^(\S+) +(2 cases to review|Cannot tell yet|Nothing unusual)\.", out, re.MULTILINE)
    assert (len(listed), listed[0][0], listed[-1]) == (12, simulated.attempts.course_id, (HONEST, "Nothing unusual"))
    assert (out.count(HONEST), out.count("a-tiny-3"), out.count(simulated.attempts.course_id)) == (1, 1, 2)


def test_the_report_begins_with_it_too_and_repeats_no_note(cli, simulated, several, tmp_path):
    (damaged := tmp_path / "damaged.csv").write_text("course_id,username,item,answer,correct\nz,,q1,x,1\nz,cy,q1,x,1\n")
    ran = cli("scan", *several, damaged, "--report", tmp_path / "out.html", "--json")
    page = BeautifulSoup((tmp_path / "out.html").read_text("utf-8"), "html.parser")
    assert [heading.text for heading in page.select(".cx-headline h2")] == [
        "1 of 13 courses has a case to review.",
        "2 cases to review.",
    ]
    assert [link.text for link in page.select(".cx-courses a")] == [simulated.attempts.course_id]
    assert len(page.select(".cx-courses tbody tr")) == 13
    assert max(page.text.count(note) for note in json.loads(ran.out)["notes"]) == 1


def read_pairs(cli, table, path, *options):
    assert cli("scan", table, "--pairs", path, *options).status == 0
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize("method", ["calibrated", "intersection", "gbt", "ddclone"])
def test_the_pairs_are_those_of_the_groups(cli, simulated, table, tmp_path, method):
    rows = read_pairs(cli, table, tmp_path / "pairs.csv", "--method", method)
    groups = {row["group"]: set() for row in rows}
    for row in rows:
        groups[row["group"]] |= {row["first"], row["second"]}
        assert (float(row["similarity"]), row["method"]) == (1, method)
        assert float(row["statistic"]) >= 0
        assert 0 < float(row["p_value"]) < 0.01 if method in ("calibrated", "gbt") else row["p_value"] == ""
    assert set(map(frozenset, groups.values())) == simulated.truth


def test_gbts_pairs_have_their_matches(cli, table, tmp_path):
    rows = read_pairs(cli, table, tmp_path / "pairs.csv", "--method", "gbt")
    assert [(row["statistic_name"], float(row["statistic"])) for row in rows] == [("matches", 75)] * 4


def test_a_name_is_no_formula_and_a_forgotten_name_overwrites_no_table(cli, simulated, table, tmp_path):
    answers = tmp_path / "answers.csv"
    answers.write_text(text := table.read_text("utf-8").replace(simulated.groups[1][0].username, "=1+1"), "utf-8")
    for _ in range(2):
        assert any("'=1+1" in row.values() for row in read_pairs(cli, answers, tmp_path / "pairs.csv"))
    assert cli("scan", "--pairs", answers, table).status == 1
    assert answers.read_text("utf-8") == text


def test_case_files_are_private_and_a_copy_names_only_its_reader(cli, simulated, table, tmp_path):
    root, members = tmp_path / "cases", set().union(*simulated.truth)
    assert cli("scan", table, "--case-files", root).status == 0
    assert {stat.S_IMODE(path.stat().st_mode) for path in [root, *root.rglob("*")]} == {0o600, 0o700}
    named = {path: {name for name in members if name in path.read_text("utf-8")} for path in root.glob("*/*.html")}
    assert {frozenset(names) for path, names in named.items() if "copy" not in path.name} == simulated.truth
    copies = {path.stem.rpartition("-")[2]: names for path, names in named.items() if "copy" in path.name}
    assert copies == {name: {name} for name in members}


def test_no_earlier_case_file_outlives_its_case(cli, simulated, table, tmp_path):
    cli("scan", table, "--case-files", tmp_path)
    (folder,) = tmp_path.iterdir()
    (folder / "case-1-my-notes.html").write_text("mine")
    pair = [member.username for member in simulated.groups[1]]
    cli("scan", table, "--case-files", tmp_path, "--team", ",".join(pair))
    assert len(list(folder.iterdir())) == 1 + 3 + 1
    assert not any(name in path.read_text("utf-8") for path in folder.iterdir() for name in pair)
