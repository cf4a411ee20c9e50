import csv
import json

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.spatial.distance import pdist

from collusion_edx import api
from collusion_edx.analysis.detectors.raised import Occasion
from collusion_edx.analysis.findings import once_in
from tests import lms

from .courses import body, bystanders, names, page, simulated, store, url
from .deciding import decide
from .evidence.raw import Term


def table(client, name):
    return list(csv.reader(body(client.get(url("download", name, "csv"))).removeprefix("\ufeff").splitlines()))


def records(client, name):
    return json.loads(body(client.get(url("download", name, "json"))))


def test_each_member_is_exported_with_their_own_state(teacher, scanned):
    cleared, *referred = sorted(names(scanned.groups[0]))
    decide(teacher, 1, "referred", "To the committee.")
    decide(teacher, 1, "cleared", "Heard.", members=[cleared])
    decide(teacher, 2, "allowed")
    rows = {row["learner"]: row for row in records(teacher, "cases")}
    assert set(rows) == set().union(*scanned.truth)
    assert [rows[name]["state"] for name in (cleared, *referred)] == ["cleared", "referred", "referred"]
    assert "referred" not in rows[cleared].values()
    assert {rows[name]["closed_as"] for name in names(scanned.groups[1])} == {"allowed"}
    case = api.get_evidence(lms.COURSE)[1]
    assert [rows[member.username]["once_in"] for member in case.members] == list(map(once_in, case.scores))
    pair = records(teacher, "pairs")[0]
    assert (pair["first"], pair["first_state"], pair["second_state"]) == (cleared, "cleared", "referred")


def test_pairs_holds_every_pair_and_downloads_are_logged(teacher, scanned):
    head, *rows = table(teacher, "pairs")
    assert [row[0] for row in rows] == ["1", "1", "1", "2"]
    assert dict(zip(head, rows[0], strict=True))["same"] == "60"
    assert [line.detail for line in api.get_access_log(lms.COURSE)] == ["pairs.csv"]


def test_a_raised_case_is_exported_without_a_strength(teacher, scanned):
    three = [one for one in api.get_learners(lms.COURSE) if one.username in bystanders(scanned)][:3]
    number = api.raise_case(lms.COURSE, three, Occasion.PATTERN, by=api.Actor("1", "a_teacher"), note="A tip.")
    members = [row for row in records(teacher, "cases") if row["case"] == number]
    pairs = [row for row in records(teacher, "pairs") if row["case"] == number]
    assert [(row["kind"], row["strength"], row["once_in"]) for row in members] == [("raised", None, None)] * 3
    assert [(row["evidence"], row["once_in"], row["same"]) for row in pairs] == [([], None, None)] * 3


def test_no_download_names_anyone_outside_a_case(teacher, scanned):
    pages = [page(teacher.get(url(name))) for name in ("overview", "methods")]
    links = [link for one in pages for link in one.select("a[href*='/downloads/']")]
    assert len(links) == 8
    for link in links:
        content = body(teacher.get(link["href"]))
        assert all(name in content for group in scanned.truth for name in group)
        assert not any(name in content for name in bystanders(scanned))


def test_the_matrices_hold_every_pair_in_one_order(teacher, scanned):
    head, *rows = table(teacher, "smc")
    values = np.array([row[1:] for row in rows], float)
    assert head[1:] == [row[0] for row in rows] == [row["learner"] for row in records(teacher, "mad")]
    assert np.sort(values[np.triu_indices(30, 1)]) == pytest.approx(
        np.sort(pdist(scanned.choices, "hamming")), abs=1e-4
    )
    a, b = (head.index(member.username) - 1 for member in scanned.groups[0][:2])
    assert values[a, b] == 0


def test_the_order_of_rows_does_not_follow_the_stored_one(teacher, scanned):
    members = set().union(*scanned.truth)
    stored = [learner.username in members for learner in api.get_matrices(lms.COURSE).learners]
    assert [name in members for name in table(teacher, "smc")[0][1:]] != stored


def test_a_course_without_times_offers_no_matrix_of_times(teacher, tmp_path):
    path = Term(1).write(tmp_path)
    path.write_text("".join(line.rpartition(",")[0] + "\n" for line in path.read_text().splitlines()))
    api.import_files([path], course_id=lms.COURSE)
    api.scan_course(lms.COURSE)
    assert api.table_names(api.get_course(lms.COURSE)) == ["cases", "pairs", "smc"]
    assert teacher.get(url("download", "mad", "csv")).status_code == 404


def test_a_name_cannot_run_as_a_formula(teacher):
    members = set().union(*simulated()[0].truth)
    store(lambda record: replace(record, username=f"={record.username}") if record.username in members else record)
    for name in ("cases", "pairs", "smc", "mad"):
        cells = [cell for row in table(teacher, name) for cell in row if "=" in cell]
        assert cells
        assert all(cell.startswith("'=") for cell in cells)
