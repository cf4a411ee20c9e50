import csv
import json

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.spatial.distance import pdist

from collusion_edx import api
from tests import lms

from .courses import body, bystanders, names, page, simulated, store, url


def table(client, name):
    return list(csv.reader(body(client.get(url("download", name, "csv"))).removeprefix("\ufeff").splitlines()))


def records(client, name):
    return json.loads(body(client.get(url("download", name, "json"))))


def test_cases_and_pairs(teacher, scanned):
    assert [set(case["members"]) for case in records(teacher, "cases")] == [names(group) for group in scanned.groups]
    head, *rows = table(teacher, "pairs")
    assert [row[0] for row in rows] == ["1", "1", "1", "2"]
    assert dict(zip(head, rows[0], strict=True))["same"] == "60"
    assert [line.detail for line in api.get_access_log(lms.COURSE)] == ["pairs.csv", "cases.json"]


def test_no_download_names_anyone_outside_a_case(teacher, scanned):
    links = page(teacher.get(url("overview"))).select("a[href*='/downloads/']")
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


def test_a_name_cannot_run_as_a_formula(teacher):
    members = set().union(*simulated()[0].truth)
    store(lambda record: replace(record, username=f"={record.username}") if record.username in members else record)
    for name in ("cases", "pairs", "smc", "mad"):
        cells = [cell for row in table(teacher, name) for cell in row if "=" in cell]
        assert cells
        assert all(cell.startswith("'=") for cell in cells)
