"""The page, the copies and the JSON, held against the raw answers."""

import json
import re
from functools import cache

import msgspec
import numpy as np
import pytest
from bs4 import BeautifulSoup

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.detectors.passed_on.evidence import PassedOn
from collusion_edx.analysis.findings import CaseKind
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import simulate
from collusion_edx.report.kinds import case_context, case_gist, case_json, passed_on
from collusion_edx.report.kinds.passed_on import reach_words
from collusion_edx.report.pages import render

from .courses import Term, detect


@cache
def found(how, **problem):
    term = Term(self_paced=False)
    if how == "second account":
        rows = term.second_account(where=np.arange(75) % 5 > 0)
        term.choices[rows[0], 1] = (term.key[1] + 1) % 4
    else:
        rows = term.taking_turns()
    attempts = term.attempts(**problem)
    return attempts, Case.of(detect(attempts).findings), rows


def shown(case, parts=("summary", "evidence", "appendix"), **options):
    (finding,) = case_context(case, **options)
    html = "".join(render(finding["templates"][part], finding) for part in parts)
    return BeautifulSoup(html, "html.parser")


def words(page):
    return " ".join(page.get_text(" ").split())


def test_from_logs_alone_it_says_pressed_and_never_that_an_answer_was_seen():
    unknown, known = (words(shown(found("second account", **rule)[1])) for rule in ({}, {"show_answer": "attempted"}))
    assert ("Was shown the answer" in unknown, "settings are not known" in unknown) == (False, True)
    assert ("Was shown the answer" in known, "settings are not known" in known) == (True, False)


@pytest.mark.parametrize("how", ["second account", "turns"])
@pytest.mark.parametrize("reader", [0, 1])
def test_a_copy_holds_nothing_of_the_others_marks(how, reader):
    _, case, _ = found(how)
    copy, other = case.seen_by(reader), case.members[1 - reader]
    for handover in copy.findings[0].handovers:
        if handover.follower == reader:
            assert (handover.source_alone, handover.guesses) == (None, ())
            assert {one.lesson.way for one in handover.exchanges if one.lesson} == {None}
        else:
            assert (handover.with_lead, handover.without_lead) == (None, None)
            assert {(one.reply.text, one.reply.right, one.reply.weight) for one in handover.exchanges} == {
                (None, None, 0)
            }
    text = words(shown(copy, ["copy"], reader=reader))
    assert case.members[reader].username in text
    assert other.username not in text + msgspec.json.encode(copy).decode()
    follows = any(handover.follower == reader for handover in case.findings[0].handovers)
    assert len(passed_on.prompts(case.findings[0], reader)) == 5 * follows


@pytest.mark.parametrize("how", ["second account", "turns"])
@pytest.mark.parametrize("retired", [0, 1])
def test_retirement_leaves_no_time_of_the_retired_and_a_page_that_still_opens(how, retired):
    attempts, case, _ = found(how)
    row, left = attempts.learners.index(case.members[retired]), case.without([retired])
    presses = attempts.show_answer
    times = {*attempts.time[attempts.learner == row], *presses.time[presses.learner == row]}

    def kept(case):
        return times & set(map(float, re.findall(r"\d{10}\.\d+", msgspec.json.encode(case).decode())))

    assert kept(case)
    assert not kept(left)
    assert "Retired account" in words(shown(left))
    assert shown(left.seen_by(1 - retired), ["copy"], reader=1 - retired).select(".cx-sides")
    assert case.members[retired].username not in json.dumps(case_json(left))


def test_the_json_and_the_stored_form():
    attempts, case, (learner, account) = found("second account")
    group = json.loads(json.dumps(case_json(case), allow_nan=False))
    (link,) = group["links"]
    (direction,) = link["directions"]
    names = [group["members"][direction[role]] for role in ("source", "follower")]
    assert group["kind"] == "passed-on"
    assert names == [attempts.learners[account].username, attempts.learners[learner].username]
    assert (direction["with_lead"]["right"], direction["with_lead"]["questions"]) == (59, 60)
    assert "answered 60 questions" in case_gist(case)
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(case.findings[0]), type=PassedOn) == case.findings[0]


def test_a_small_budget_keeps_the_first_figures_and_says_what_is_missing():
    page = shown(found("turns")[1], budget=1000)
    assert (len(page.select("svg")), len(page.select(".cx-sheet"))) == (2, 0)
    assert "The case file has every question." in words(page)


def taking_turns_and_then_side_by_side():
    term = Term(exams=10)
    a, b = term.taking_turns(told=False)
    early = term.exam < 6
    term.is_right(a, early & (term.exam % 2 == 1))
    term.is_right(b, early & (term.exam % 2 == 0))
    term.times[a, ~early] = term.times[b, ~early]
    term.times[[a, b]] += 1e5 * ~early
    return term, a, b, early


def test_a_pair_found_both_ways_is_one_case():
    term, a, b, early = taking_turns_and_then_side_by_side()
    term.choices[a, ~early] = term.choices[b, ~early]
    (case,) = Scan(term.attempts(), Settings()).verdict.cases
    assert {finding.kind for finding in case.findings} == {CaseKind.SHARED_ANSWERS, CaseKind.PASSED_ON}


def test_flawless_exams_and_errors_from_others_implicate_no_strong_classmate():
    term, a, b, early = taking_turns_and_then_side_by_side()
    term.choices[a, ~early] = term.choices[b, ~early] = (term.key + term.rng.integers(1, 4, 150))[~early] % 4
    cases = Scan(term.attempts(), Settings()).verdict.cases
    assert {member.username for case in cases for member in case.members} == term.names(a, b)


def test_the_overview_says_what_could_be_checked():
    def said(attempts):
        return reach_words(detect(attempts).reach)

    assert "would find nearly all" in said(Term().attempts())
    assert "could not be checked" in said(simulate().attempts)
