"""Large cases, a member's copy, and the time axis."""

import re

import numpy as np
import pytest
from bs4 import BeautifulSoup
from msgspec import json
from msgspec.structs import replace

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.report.kinds import case_gist
from collusion_edx.report.kinds.shared_answers import prompts
from collusion_edx.report.kinds.shared_answers.figures import Axis
from collusion_edx.views.base import ANSWERS_BUDGET
from tests.shared_answers.courses import middling, plain, plant

from .rendering import copy_of, shown


def planted(**shape):
    rng = np.random.default_rng(0)
    course = plain(rng, ease=0, **shape)
    pair = middling(course, 2)
    plant(course, rng, pair, rate=1)
    return course, pair


def only_case(course):
    (case,) = Scan(course.attempts(), Settings()).verdict.cases
    return case


def test_a_file_with_thirty_exams_folds_nothing_away():
    page = BeautifulSoup(shown(only_case(planted(questions=150, exams=30)[0])), "html.parser")
    assert len(page.select("details[open] .cx-given tbody tr")) == 150
    assert len(page.select(".cx-sittings svg")) == len(page.select(".cx-by-exam tbody tr")) == 30


def test_without_times_nothing_is_said_of_them_but_that():
    course, _ = planted()
    course.time[:] = np.nan
    case = only_case(course)
    for html in (shown(case), copy_of(case, 0)):
        assert "The records have no times of day" in html
        assert not re.search("cx-sittings|in step|in time|[Tt]ime apart", html)


def test_where_only_marks_are_known_no_answer_is_called_the_same():
    course, (source, _) = planted(questions=200)
    course.text = course.correct.astype(int).astype(str).astype(object)
    case = only_case(course)
    wrong = (~course.correct[source]).sum()
    assert "had the same mark on 200 of the 200 questions" in shown(case)
    assert f"Both were wrong on {wrong} questions." in shown(case)
    for said in (shown(case), copy_of(case, 0), str(prompts(case.findings[0], 0)), case_gist(case)):
        assert not re.search("same (rare )?(wrong )?(answer|error)|gave (it|th)", said, re.IGNORECASE)


def test_a_ring_of_200_fits_a_page_and_its_file_has_every_member():
    (pair,) = only_case(planted(questions=150, exams=10)[0]).findings
    size = 200

    def widened(exam):
        questions = tuple(
            replace(one, answers=one.answers * (size // 2), title="long " * 999) for one in exam.questions
        )
        return replace(exam, questions=questions, submitted=exam.submitted * (size // 2))

    ring = replace(
        pair,
        members=tuple(Learner(f"m{at}", f"member{at}") for at in range(size)),
        scores=pair.scores * (size // 2),
        links=tuple(replace(pair.links[0], b=at) for at in range(1, size)),
        exams=tuple(map(widened, pair.exams)),
    )
    page = shown(Case.of([ring]), ANSWERS_BUDGET)
    assert len(page) < 1.4 * ANSWERS_BUDGET
    assert "These are the 10 strongest" in page
    assert "Not all learners or exams fit here" in page
    file = shown(Case.of([ring]))
    assert file.count("cx-couple") == size - 1
    assert file.count('class="cx-badge"') == size * 10
    assert "196 more learners" in copy_of(Case.of([ring]), 0)


def test_a_copy_is_the_same_whatever_the_other_scored():
    course, (reader, other) = planted(questions=200)

    def copy():
        case = only_case(course)
        own = case.seen_by([member.username for member in case.members].index(f"u{reader}"))
        return json.encode(own), own.findings[0]

    before, finding = copy()
    kept = [int(question.key[1:]) for exam in finding.exams for question in exam.questions]
    assert len(kept) == 5
    assert f'"u{other}"'.encode() not in before
    # The other now gets three of the reader's errors right, and eight of their right answers wrong.
    course.put(
        np.s_[other, (mended := np.setdiff1d(np.flatnonzero(~course.correct[reader]), kept)[::12][:3])],
        course.key[mended],
    )
    course.put(np.s_[other, np.flatnonzero(course.correct[reader])[::7][:8]], "something else")

    def without_statistics(data):
        return re.sub(rb'"(closer_pairs|company)":[^,}]+', b"", data)

    assert without_statistics(copy()[0]) == without_statistics(before)


@pytest.mark.parametrize("seed", range(30))
def test_the_time_axis_keeps_order_and_room(seed):
    rng = np.random.default_rng(seed)
    starts = rng.exponential(10 ** rng.uniform(1, 6), rng.integers(1, 8))
    times = sorted(
        np.concatenate([at + rng.random(20).round(rng.integers(3)) * rng.choice([0, 9, 3000]) for at in starts])
    )
    axis = Axis(times, 30, 500)
    places = [axis(time) for time in times]
    assert places == sorted(places)
    assert 29.99 <= places[0] <= places[-1] <= 500.01
    assert len(set(places)) == len(set(times))


def test_learners_seconds_apart_stay_apart_beside_one_who_sat_a_day_later():
    together = [60 * question + 9 * member for question in range(20) for member in range(4)]
    axis = Axis([*together, 86400, 86400 + 600], 30, 500)
    assert axis(9) - axis(0) > 2
