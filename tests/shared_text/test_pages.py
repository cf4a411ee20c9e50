"""A case of shared text on the tab: its page, copies, files, downloads, Compare and retirement."""

import csv
import io
import json
import re
from dataclasses import replace

import pytest

from collusion_edx import api
from collusion_edx.analysis.findings import CaseKind
from collusion_edx.analysis.inputs import Learner
from collusion_edx.cli import main
from collusion_edx.demo.essays import Essay
from collusion_edx.demo.writers import write_log
from collusion_edx.reading.written import Response, response_facts
from collusion_edx.records.facts import Record, Source
from collusion_edx.report.pages.offline import course_report
from collusion_edx.views.cases.documents import copy_token
from tests import lms
from tests.dashboard.browser.checks import assert_accessible
from tests.dashboard.browser.conftest import page as browser  # noqa: F401
from tests.dashboard.conftest import teacher  # noqa: F401
from tests.dashboard.courses import body, form_values, page, reported, simulated, text, url
from tests.dashboard.deciding import decide, invite
from tests.dashboard.test_hearing import address_in, signed_in
from tests.shared_text.classes import ESSAY, READING, changed, classmates, scan_of
from tests.shared_text.test_reading import BLOCK
from tests.storage.helpers import tables_holding

# ruff: noqa: F811

HANDOUT = "In this essay I will first set out the question and then defend my own answer to it."
MARKUP = '<script>alert("x")</script> <img src=x onerror=alert(1)> {{ 7 }}'
SIGNED = "Written by Ada Birchmere for the evening class."
SOURCE = f"{HANDOUT}\n{SIGNED} {ESSAY} Kingfishers nest there. {MARKUP}"
COPY = f"=SUM(1) Herons watch us. {HANDOUT}\n{SIGNED} {changed(ESSAY)}"
OTHERS = classmates(18)
TEXTS = [SOURCE, COPY, *(f"{one} {READING}" for one in OTHERS[:2]), *(f"{HANDOUT} {one}" for one in OTHERS[2:])]
LEARNERS = [Learner(str(500 + at), "ada_birchmere" if at == 0 else f"writer_{at}") for at in range(len(TEXTS))]


@pytest.fixture
def users(course):
    """The first two are a case, and the next two a slight match."""
    lms.add_course(exams=[lms.Subsection(lms.usage_key("sequential", "final"), "Final", {BLOCK: "Essay"})])
    facts = [response_facts(BLOCK, Response(text=one), Source.LIVE, "Essay") for one in TEXTS]
    api.import_records(Record(lms.COURSE, *who, 1.8e9 + 0.5, said) for who, said in zip(pairs(), facts, strict=True))
    api.scan_course(lms.COURSE)
    return lms.add_users(LEARNERS)


def pairs():
    return [(learner.key, learner.username) for learner in LEARNERS]


def texts_on(parsed):
    return [one.get_text() for one in parsed.select(".cx-text")]


def test_the_page_has_both_texts_as_text_and_counts_that_can_be_checked(teacher, users):
    shown = page(teacher.get(url("case", 1)))
    assert sorted(texts_on(shown)) == sorted([SOURCE, COPY])
    assert not shown.select(".cx-text :is(script, img)")
    marked = []
    for side in shown.select(".cx-texts > div"):
        assert [one.text for one in side.select(".cx-common")] == [HANDOUT.removesuffix(".")]
        marked.append(re.findall(r"\w+", " ".join(one.text for one in side.select("mark"))))
        words = len(re.findall(r"\w+", side.select_one(".cx-text").text))
        assert f"Shared: {len(marked[-1])} of {words} words ({len(marked[-1]) / words:.0%})." in side.small.text
    assert marked[0] == marked[1]
    assert f"{len(marked[0])} words are the same" in shown.text
    bars = [int(cell.text) for cell in shown.select(".cx-shared-words td")]
    assert bars[:2] == [len(marked[0]), len(re.findall(r"[\w']+", READING))]
    assert f"among 20 learners shares {bars[1]} words" in shown.text


def test_no_page_or_download_gives_a_chance_figure(teacher, users):
    for address in url("overview"), url("case", 1), url("case_file", 1):
        assert "Shared text" in (said := text(teacher.get(address)))
        assert not re.search(r"1 in [\d,]+ courses", said)
    for name in "cases", "pairs":
        rows = list(csv.DictReader(io.StringIO(body(teacher.get(url("download", name, "csv"))).lstrip("\ufeff"))))
        assert {row["once_in"] for row in rows} == {""}


def test_a_learner_sees_only_their_own_words(teacher, users, mailoutbox):
    invite(teacher, 1, {"writer_1"})
    token = copy_token(LEARNERS[1])
    letter = signed_in(users[1]).get(address_in(mailoutbox[0]))
    for response in letter, teacher.get(url("case_copy", 1, token)):
        assert texts_on(page(response)) == [COPY]
        assert page(response).select(".cx-text mark")
        assert not any(word in body(response) for word in ("Kingfishers", "ada_birchmere"))
    interview = text(teacher.get(url("interview", 1, token)))
    assert "closed the ferry" in interview
    assert "Kingfishers" not in interview


def test_hidden_names_are_not_in_the_texts_either(teacher, users):
    teacher.post(url("names"), {"hide": "1", "next": url("overview")})
    shown = body(teacher.get(url("case", 1)))
    assert "closed the ferry" in shown
    assert not any(word in shown.casefold() for word in ("birchmere", "kingfishers", "herons"))


def test_retirement_takes_a_text_out_of_everything_and_leaves_the_other(teacher, users):
    decide(teacher, 1, "referred")
    teacher.post(url("compare"), {"first": "ada_birchmere", "second": "writer_5"})
    assert "Kingfishers" in text(teacher.get(url("case_file", 1)))
    assert tables_holding("Kingfishers")
    lms.retire(users[0])
    assert not tables_holding("Kingfishers")
    assert texts_on(page(teacher.get(url("case_file", 1)))) == [COPY]
    api.scan_course(lms.COURSE)
    assert "Kingfishers" not in text(teacher.get(url("case", 1)))


def test_a_pattern_does_not_go_on_quoting_those_who_retired(teacher, users):
    assert tables_holding("A river carries more than water") >= {"Blob"}
    for user in users[2:4]:
        api.retire(user.id, user.username)
    assert not tables_holding("A river carries more than water")
    assert "wrote some of the same passages" in text(teacher.get(url("pattern", 1)))


def test_compare_shows_any_two_texts_and_a_case_raised_from_it_keeps_them(teacher, users):
    response = teacher.post(url("compare"), {"first": "writer_6", "second": "writer_5"}, follow=True)
    assert sorted(texts_on(page(response))) == sorted(TEXTS[5:7])
    assert "is no sign of one source" in text(response)
    form = page(response).select_one("#cases form")
    raised = teacher.post(form["action"], form_values(form) | {"reason": "A tip."}, follow=True)
    assert sorted(texts_on(page(raised))) == sorted(TEXTS[5:7])


def test_a_slight_match_names_nobody_until_staff_raise_it(teacher, users):
    shown = teacher.get(url("pattern", 1))
    assert "A river carries more than water" in text(shown)
    assert "writer_" not in body(shown)
    seen = form_values(page(shown).select_one("form:has([name=seen])"))
    raised = teacher.post(url("pattern", 1), seen | {"chosen": ["0", "1"], "reason": "A tip."}, follow=True)
    assert sorted(texts_on(page(raised))) == sorted(TEXTS[2:4])


def test_a_pair_who_share_answers_and_text_are_one_case(tmp_path, capsys):
    course = simulated()[0]
    pair = course.groups[1]
    writers = [*pair, *(one for one in course.attempts.learners if one not in pair)]
    essays = tuple(map(Essay, writers, TEXTS, [course.times.max()] * 20))
    write_log(replace(course, essays=essays), tmp_path / "course.log")
    main(["scan", str(tmp_path / "course.log"), "--json"])
    groups = json.loads(capsys.readouterr().out)["courses"][0]["groups"]
    [both] = [group for group in groups if pair[0].username in group["members"]]
    [written] = both["also"]
    assert (both["kind"], written["kind"]) == (CaseKind.SHARED_ANSWERS, CaseKind.SHARED_TEXT)
    assert both["once_in"] > 100
    [link], texts = written["links"], {one["member"]: one["text"] for one in written["texts"]}
    for side in "ab":
        start, end = link["answers"][0]["passages"][0][side]
        assert texts[link[side]][start:end].startswith("Written by Ada")


def test_the_evidence_is_accessible_and_fits_a_phone(browser):
    browser.set_content(course_report([reported(scan_of([SOURCE, COPY, SOURCE + "x" * 300, *TEXTS[2:]]).result())]))
    browser.evaluate("document.querySelectorAll('.cx-sheet').forEach(details => details.open = true)")
    assert browser.locator(".cx-text mark").count()
    assert_accessible(browser)
