"""A case that staff open from a pattern, held against the raw answers."""

import re

import msgspec
import numpy as np
import pytest

from collusion_edx import api
from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.detectors.patterns.evidence import Basis
from collusion_edx.analysis.detectors.raised import Occasion, Raised
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.report.kinds import case_json, raised
from tests import lms
from tests.dashboard.courses import body, page, url
from tests.passed_on.courses import Term
from tests.passed_on.test_page import shown, words
from tests.shared_text.classes import ESSAY, changed, classmates, scan_of

from .courses import MARKUP, username, with_both_patterns
from .test_pages import ask, form_of, named


def opened(teacher, number, chosen):
    answer = teacher.post(url("pattern", number), form_of(ask(teacher, number)) | {"chosen": chosen, "reason": "A tip"})
    return teacher.get(answer.url)


def test_from_a_sheet_it_holds_the_sheets_questions_and_these_learners_answers(teacher, patterned):
    answers, errors = with_both_patterns().answers, api.get_pattern(lms.COURSE, 1).pattern.errors
    response = opened(teacher, 1, [0, 3])
    assert named(body(response)) == {username(0), username(3)}
    assert MARKUP not in body(response)
    lines = page(response).select(".cx-raised tbody tr")
    assert [line.th.contents[0] for line in lines] == [error.title for error in errors]
    items, sheet = [int(error.title[1:]) for error in errors], [int(error.answer[-1]) for error in errors]
    for place, row in enumerate((0, 3)):
        cells = [line.select("td")[place] for line in lines]
        assert [int(cell.small.previous_sibling[-1]) for cell in cells] == answers[row, items].tolist()
        same, usual = answers[row, items] == sheet, (answers[20:, items] == sheet).mean(0).sum()
        assert [bool(cell.b) for cell in cells] == same.tolist()
        said = f"{username(row)} gave the pattern's answer {same.sum()} times out of {len(items)}."
        assert f"{said} Others averaged {usual:.1f}." in words(page(response))


def test_from_quick_right_answers_it_holds_every_question_of_those_exams(teacher, patterned):
    answers, response = with_both_patterns().answers, opened(teacher, 2, [1])
    right, usual = (answers[21, 30:] == 0).sum(), (np.delete(answers, range(20, 30), 0)[:, 30:] == 0).mean(0).sum()
    said = f"{username(21)} was right first time on {right} of 30 questions. Others averaged {usual:.1f}."
    assert said in words(page(response))
    case = api.get_evidence(lms.COURSE)[1]
    assert [one["title"] for one in case_json(case)["pattern"]["questions"]] == [f"q{at}" for at in range(30, 60)]
    assert "10 learners answered the questions of Exam 3 and Exam 4 correctly" in words(
        shown(case.seen_by(0), ["copy"], reader=0)
    )


@pytest.mark.parametrize(("every", "basis"), [([1000] * 7, Basis.PASSAGE), (range(8, 15), Basis.SHARED_TEXT)])
def test_from_shared_text_it_holds_the_passage_and_each_whole_text(every, basis):
    endings = classmates(8, 30)
    texts = [
        f"{text} {ending}"
        for text, ending in zip([ESSAY, *(changed(ESSAY, one) for one in every)], endings, strict=True)
    ]
    (finding,) = scan_of([*texts, *classmates()[8:]]).patterns_as_raised()
    case = Case.of([finding.among(sorted(finding.members, key=lambda one: one.key)[:2])])
    first, second = (" ".join(text.split()) for text in texts[:2])
    assert finding.basis is basis
    assert first in words(shown(case))
    assert second in words(shown(case))
    copy = words(shown(case.seen_by(1), ["copy"], reader=1))
    assert ("The shared passage begins" in copy, second in copy, endings[0] in copy) == (True, True, False)


@pytest.fixture(scope="module")
def slight():
    term = Term(exams=1)
    term.second_account()
    (finding,) = Scan(term.attempts(), Settings()).patterns_as_raised()
    assert finding.basis is Basis.PASSED_ON
    return Case.of([finding])


@pytest.mark.parametrize("reader", [0, 1])
def test_a_copy_says_what_is_alleged_and_holds_nothing_of_the_others_answers(slight, reader):
    copy = slight.seen_by(reader)
    (finding,), text = copy.findings, words(shown(copy, ["copy"], reader=reader))
    assert "soon after another could have known the right answer" in text
    assert "They have the same timetable" in text
    assert 1 <= len(finding.questions) == len(raised.prompts(slight.findings[0], reader)) <= 5
    assert all(one.answers[reader].fits and one.answers[1 - reader] is None for one in finding.questions)
    assert slight.members[1 - reader].username not in text + msgspec.json.encode(copy).decode()
    assert not re.search(r"of 15\b", text)


def test_a_retired_member_leaves_no_answer(slight):
    left = slight.without([0])
    assert [one.answers[0] for one in left.findings[0].questions] == [None] * 15
    assert len(shown(left).select(".cx-raised tbody tr")) == 15


def test_a_case_raised_by_an_earlier_release_still_opens(slight):
    stored = {"kind": "raised", "members": msgspec.to_builtins(slight.members), "scores": [0, 0], "occasion": "pattern"}
    finding = msgspec.convert(stored, Raised)
    assert finding.occasion is Occasion.PATTERN
    assert "No automatic check did" in words(shown(Case.of([finding]).seen_by(0), ["copy"], reader=0))
