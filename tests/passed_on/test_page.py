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

SECONDS = {"s": 1, "min": 60, "h": 3600}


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


class Raw:
    """One direction of a pair, worked out from the attempts with no part of the product."""

    def __init__(self, attempts, source, follower, window):
        rows = sorted(zip(attempts.time, attempts.learner, attempts.item, attempts.correct, strict=True))
        self.firsts = {(who, item): (time, right) for time, who, item, right in reversed(rows)}
        presses = attempts.show_answer
        lessons = [*zip(presses.time, presses.learner, presses.subject, strict=True), *(r[:3] for r in rows if r[3])]
        self.learnt = {item: time for time, who, item in sorted(lessons, reverse=True) if who == source}
        self.window, self.source, self.follower = window, source, follower
        self.lags = self.lags_of(follower)

    def lags_of(self, who):
        lags = {
            item: self.firsts[who, item][0] - time for item, time in self.learnt.items() if (who, item) in self.firsts
        }
        return {item: lag for item, lag in lags.items() if 0 < lag <= self.window}

    def showing(self, who, items):
        """Right, questions and the class's average."""
        usual = sum(np.mean([right for (_, at), (_, right) in self.firsts.items() if at == item]) for item in items)
        return sum(self.firsts[who, item][1] for item in items), len(items), round(usual)

    def closest_in(self, exam):
        def closeness(who):
            return sum(1 - lag / (2 * self.window) for item, lag in self.lags_of(who).items() if item // 15 == exam)

        return all(closeness(who) < closeness(self.follower) for who in set(range(80)) - {self.source, self.follower})


@pytest.mark.parametrize(("how", "directions"), [("second account", 1), ("turns", 2)])
def test_every_number_follows_from_the_raw_answers(how, directions):
    attempts, case, _ = found(how)
    page, row = shown(case), {one.username: row for row, one in enumerate(attempts.learners)}
    text = words(page)
    claims = re.findall(r"On (\d+) of (\d+) questions, (\w+) first answered within (\d+) (\w+) after (\w+) was", text)
    assert len(claims) == directions
    for followed, questions, follower, length, unit, source in claims:
        raw = Raw(attempts, row[source], row[follower], int(length) * SECONDS[unit])
        assert (int(followed), int(questions)) == (len(raw.lags), 75)
        assert (
            f"{source} was marked right or pressed Show Answer; typically {np.median([*raw.lags.values()]):.0f} s"
            in text
        )
        right, total, usual = raw.showing(row[follower], raw.lags)
        assert f"{follower} was right first time on {right} of those {total}. The class averaged {usual}." in text
        assert (f"{follower} was wrong on {total - right} of the {total} questions" in text) == (right < total)
        right, total, usual = raw.showing(row[follower], set(range(75)) - set(raw.lags))
        assert re.search(rf"other {total} questions[^.]+ right first time on {right}\D+ class averaged {usual}\.", text)
        closest = sum(raw.closest_in(exam) for exam in {item // 15 for item in raw.lags})
        assert f"In {closest} exams, no classmate followed {source} as closely as {follower} did." in text
        right, total, usual = raw.showing(row[source], [item for who, item in raw.firsts if who == row[source]])
        guessing = f"on {right} of {total} questions. The class averaged {usual}. That looks like guessing"
        assert (guessing in text) == (how == "second account")

        table = page.find("h2", string=f"Every question: {follower} after {source}").parent
        waits = {line.th.text: line.select_one(".cx-led small").text for line in table.select("tr:has(.cx-led)")}
        assert waits == {attempts.items[item].title: f"{lag:.0f} s later" for item, lag in raw.lags.items()}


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
            assert handover.source_alone is None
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
    assert "on 60 questions" in case_gist(case)
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(case.findings[0]), type=PassedOn) == case.findings[0]


def test_a_small_budget_keeps_the_first_figures_and_says_what_is_missing():
    page = shown(found("turns")[1], budget=1000)
    assert (len(page.select("svg")), len(page.select(".cx-sheet"))) == (2, 0)
    assert "The case file has every question." in words(page)


def test_a_pair_found_both_ways_is_one_case():
    term = Term(exams=10)
    a, b = term.taking_turns(told=False)
    early = term.exam < 6
    term.is_right(a, early & (term.exam % 2 == 1))
    term.is_right(b, early & (term.exam % 2 == 0))
    term.choices[a, ~early] = term.choices[b, ~early] = (term.key + term.rng.integers(1, 4, 150))[~early] % 4
    term.times[a, ~early] = term.times[b, ~early]
    term.times[[a, b]] += 1e5 * ~early
    (case,) = Scan(term.attempts(), Settings()).verdict.cases
    assert {finding.kind for finding in case.findings} == {CaseKind.SHARED_ANSWERS, CaseKind.PASSED_ON}


def test_the_overview_says_what_could_be_checked():
    def said(attempts):
        return reach_words(detect(attempts).reach)

    assert "would reveal nearly all" in said(Term().attempts())
    assert "could not be checked" in said(simulate().attempts)
