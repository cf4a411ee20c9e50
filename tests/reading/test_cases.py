import json
from pathlib import Path

import pytest

from collusion_edx.reading.files import read_files
from tests.reading.logs import extracted

LOGS = sorted((Path(__file__).parent / "cases").glob("*.log"))


def test_the_cases_are_there():
    assert len(LOGS) == 18


@pytest.mark.parametrize("log", LOGS, ids=lambda log: log.stem)
def test_each_case_is_read_as_expected_and_in_order(log):
    expected = json.loads(log.with_suffix(".expected.json").read_text(encoding="utf-8"))
    got = extracted(read_files([log]))
    assert got["skipped_unreadable"] == expected["skipped_unreadable"]
    rows = zip(got["submissions"], expected["submissions"], strict=True)
    assert [{name: row[name] for name in wanted} for row, wanted in rows] == expected["submissions"]
