"""Every number and claim about generated groups, recomputed from the raw answers. FIRST_SEED draws others."""

import csv
import json
import os
import re
from itertools import combinations

import pytest

from collusion_edx import api
from collusion_edx.report.kinds import case_json
from collusion_edx.views.cases.documents import copy_token
from tests import lms
from tests.dashboard.courses import body, page, url

from .claims import check_case, check_error, own_words, table, words
from .raw import DAY, SHAPES


def download(client, name):
    return list(csv.DictReader(body(client.get(url("download", name, "csv"))).removeprefix("\ufeff").splitlines()))


# What a shape is there for, so that it cannot pass by no longer bringing that about.
TESTS_FOR = {
    "pair": "There is no sign of a match",
    "clock in minutes": "under 1 min",
    "dates alone": "The records have no times of day",
    "hub": "Not strong enough for a case",
    "ring of fourteen": "These are the 10 strongest",
    "team and outsider": "Allowed teammates",
    "retries": "are compared here with the last attempts",
    "one stock answer": "Not counted",
}


@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES, int(os.environ.get("FIRST_SEED", "1")))))
def test_every_statement_is_true(teacher, tmp_path, shape, seed):
    raw = SHAPES[shape](seed).store(tmp_path)
    cases = api.get_evidence(lms.COURSE)
    planted = set().union(*raw.shared_exams)
    named = {member.username for case in cases.values() for member in case.members}
    assert named <= planted
    assert len(named) >= (2 if raw.teams else len(planted))

    pairs_csv, cases_csv = download(teacher, "pairs"), download(teacher, "cases")
    assert len(json.loads(body(teacher.get(url("download", "pairs", "json"))))) == len(pairs_csv)
    pages = {number: page(teacher.get(url("case", number))) for number in cases}
    assert any(TESTS_FOR.get(shape, "") in words(shown) for shown in pages.values())
    for number, case in cases.items():
        check_case(raw, pages[number])
        pairs = check_case(raw, page(teacher.get(url("case_file", number))))
        names = [member.username for member in case.members]
        assert {name for pair in pairs for name in (pair.a, pair.b)} == set(names)
        check_pairs_csv(raw, names, pairs, [row for row in pairs_csv if row["case"] == str(number)])
        check_cases_csv(names, pairs, [row for row in cases_csv if row["case"] == str(number)])
        check_json(raw, case_json(case))
        for member in case.members[:2]:
            copy = page(teacher.get(url("case_copy", number, copy_token(member))))
            check_copy(raw, names, member.username, copy)
            check_interview(raw, member.username, copy, page(teacher.get(url("interview", number, copy_token(member)))))


def check_pairs_csv(raw, names, pairs, rows):
    assert [(row["first"], row["second"]) for row in rows] == list(combinations(names, 2))
    shown = {(pair.a, pair.b) for pair in pairs}
    for row in rows:
        a, b = row["first"], row["second"]
        counts = tuple(int(row[column]) for column in ("both_answered", "same", "same_wrong"))
        assert counts == raw.counts(a, b, row["last_attempts_of"])
        assert float(row["seconds_apart"] or "nan") == pytest.approx(raw.finished_apart(a, b), rel=1e-3, nan_ok=True)
        assert row["allowed_teammates"] == str(raw.allowed(a, b))
        assert bool(row["evidence"]) == bool(row["once_in"])
        assert row["evidence"] or (a, b) not in shown
        assert not row["evidence"] or (counts[1] > counts[0] / 2 and not raw.allowed(a, b))


def check_cases_csv(names, pairs, rows):
    assert [row["learner"] for row in rows] == names
    for row in rows:
        own = [pair for pair in pairs if row["learner"] in (pair.a, pair.b)]
        assert {row["learner"], row["closest"]} == {own[0].a, own[0].b}
        assert set(row["exams"].split(", ")) >= {exam for pair in own for exam in pair.marked("Clear")}
        assert len(own) > 1 or len(names) > 3 or set(row["exams"].split(", ")) <= set(own[0].signs)


def check_json(raw, group):
    names = group["members"]
    # One who copies last attempts can also be found for taking the key.
    group |= next(part for part in (group, *group["also"]) if part["kind"] == "shared-answers")
    for link in group["links"]:
        pair = names[link["a"]], names[link["b"]], None if link["last_of"] is None else names[link["last_of"]]
        assert (link["shared"], link["same"], link["same_wrong"]) == raw.counts(*pair)
        assert link["seconds_apart"] == (None if raw.clock == DAY else pytest.approx(raw.finished_apart(*pair[:2])))
        assert link["once_in"] <= min(group["member_once_in"][link[end]] for end in "ab") * 1.001
    for exam in group["exams"]:
        ends = [raw.finished[name][exam["exam"]["title"]] for name in names]
        link = group["links"][exam["link"]]
        assert exam["submitted"] == ends
        assert exam["first"] == (ends.index(min(ends)) if ends.count(min(ends)) == 1 else None)
        assert exam["seconds_apart"] == (None if raw.clock == DAY else abs(ends[link["a"]] - ends[link["b"]]))
        assert exam["weight"] == pytest.approx(sum(question["weight"] for question in exam["questions"]), abs=0.01)
        assert not exam["holds"] or exam["weight"] > 0
        for question in exam["questions"]:
            for name, given in zip(names, question["answers"], strict=True):
                one = raw.first[name].get(question["title"])
                assert (given and (given["correct"], given["time"], given["classmates"], question["classmates"])) == (
                    one and (one.correct, one.time, *raw.rarity(one, names))
                )
    assert all(doubt["words"] and doubt["kind"] for doubt in group["doubts"])


def check_copy(raw, names, reader, copy):
    assert re.findall(r"learner_\d+", str(copy)).count(reader) == len(re.findall(r"learner_\d+", str(copy)))
    assert not re.search(r"\d+ of (the |their )?\d+ (questions|answers|shared)", words(copy.select_one(".cx-match")))
    headings = copy.select(".cx-two")
    assert 1 <= len(headings) <= 3
    for heading in headings:
        (letter,) = re.findall(r"Learner ([A-Z])", heading.text)
        other = names[ord(letter) - ord("A")]
        sides, errors = heading.find_next(class_="cx-sides"), heading.find_next(class_="cx-rarest")
        note = re.search(r"Your (first|last) attempts are compared", words(sides.find_previous_sibling()))
        pair = reader, other, note and (reader if note[1] == "last" else other)
        shared = {one.question: one for one in raw.errors(*pair)}
        for row in table(errors):
            check_error(raw, pair, names, shared[own_words(row["Question"])], row)
        for exams, time in re.findall(
            r"In ([^.]+) (?:you two|the answers) [^.]+ typically (?:answered )?([^.]+?) apart", words(sides)
        ):
            gaps = {
                raw.apart(raw.gap(reader, other, exam))
                for exam in re.findall(r"Exam \d+", exams) or raw.exams(*pair[:2])
            }
            assert set(time.split(" to ")) <= gaps


def check_interview(raw, reader, copy, sheet):
    asked = set(re.findall(r"\bq\d+\b", words(sheet.body)))
    assert len(asked) >= 3
    assert asked <= set(re.findall(r"\bq\d+\b", words(copy.body)))
    assert asked >= {own_words(cell) for cell in copy.select_one(".cx-rarest").select("tbody th")}
