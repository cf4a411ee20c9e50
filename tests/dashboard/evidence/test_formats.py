"""Findings as each format stored them. Referred cases hold such data for good, so never write a sample anew.

Both samples are the cases that a scan found in `sampled()`. Format 1 was written by commit f44e004.
"""

import gzip
from pathlib import Path

import pytest
from msgspec import convert, json

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.detectors.shared_answers.evidence import SharedAnswers
from collusion_edx.analysis.detectors.shared_answers.stored import from_format_1
from collusion_edx.report.kinds import case_json, shared_answers
from tests.dashboard.courses import parsed

from .claims import check_case, words
from .raw import Raw, Term
from .rendering import copy_of, shown


def sampled(version):
    term = Term(3, exams=4, questions=16)
    term.pads = False
    if version > 1:
        term.retry()
    term.copy(0, 1, exams=[0, 1], rate=1).copy(0, 2, exams=[2, 3], rate=1)
    return term.copy(3, 4, from_last=version > 1)


def sample(version):
    return json.decode(gzip.decompress((Path(__file__).parent / f"format-{version}.json.gz").read_bytes()))


def opened(stored, version):
    return Case.of([convert(from_format_1(stored) if version == 1 else stored, SharedAnswers)])


@pytest.mark.parametrize("version", range(1, SharedAnswers.FORMAT + 1))
def test_a_stored_finding_says_only_what_is_true(version):
    raw = Raw(sampled(version))
    # These versions counted the classmates' first attempts alone.
    for name, own in raw.first.items():
        for question, one in own.items():
            raw.tried[question][name] = {one.value: one.correct}
    cases = [opened(stored, version) for stored in sample(version)]
    assert sorted(len(case.members) for case in cases) == [2, 3]
    for case in cases:
        assert len(check_case(raw, parsed(shown(case)))) == len(case.members) - 1
        assert case.exam_keys() or (version == 1 and len(case.members) > 2)
        assert ("An earlier version" in copy_of(case, 0)) == (version == 1)
        assert len(parsed(copy_of(case, 0)).select(".cx-rarest tbody tr")) >= 5
        assert len(shared_answers.prompts(case.findings[0], 0)) >= 5


def test_every_stored_field_is_still_read():
    def holds(written, stored):
        if isinstance(stored, dict):
            return all(name in written and holds(written[name], value) for name, value in stored.items())
        return all(map(holds, written, stored)) if isinstance(stored, list) else written == stored

    for stored in sample(SharedAnswers.FORMAT):
        assert holds(json.decode(json.encode(convert(stored, SharedAnswers))), stored)


def test_no_average_of_format_1_is_shown_as_a_pairs():
    (hub,) = (opened(stored, 1) for stored in sample(1) if len(stored["members"]) == 3)
    said = words(parsed(shown(hub)))
    assert not any(claim in said for claim in ("no sign of a match", "unusually close", "The match is clear in Exam"))


@pytest.mark.parametrize("stored", sample(1), ids=["pair", "hub"])
def test_a_member_who_retired_in_format_1_leaves_the_counts(stored):
    stored = json.decode(json.encode(stored))
    link = stored["links"][0]
    gone, left = link["a"], link["b"]
    stored["members"][gone] = {"key": "", "username": ""}
    for exam in stored["exams"]:
        exam["submitted"][gone] = None
        for question in exam["questions"]:
            question["answers"][gone] = None
    case = opened(stored, 1)
    said = words(parsed(shown(case)))
    assert f"same answer to {link['same']} of the {link['shared']} questions" in said
    assert f"same wrong answer to {link['same_wrong']} questions" in said
    assert "have been erased" in said
    assert "have no times" not in said
    assert "Retired account" in copy_of(case, left)
    assert case.agreements()[frozenset((gone, left))][:3] == (link["shared"], link["same"], link["same_wrong"])
    assert case_json(case)["links"][0]["same"] == link["same"]
