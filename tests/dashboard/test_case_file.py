"""The documents of a case, whatever its kind."""

import re

from msgspec.structs import replace

from collusion_edx import __version__, api
from collusion_edx.report import wording
from collusion_edx.views.cases.documents import copy_token
from tests import lms

from .courses import body, names, page, save_settings, store, store_before_the_last_exam, text, url
from .deciding import decide


def test_it_is_complete_and_needs_nothing_else(teacher, scanned):
    decide(teacher, 1, "note", note="A note for the committee.")
    response = teacher.get(url("case_file", 1))
    wanted = ["how the scan works", "False-alarm rate 1%", __version__, "A note for the committee."]
    assert all(part in text(response) for part in [*wanted, *names(scanned.groups[0])])
    assert all(part in text(response) for part in ("Was it chance?", "the expected number", wording.error_rate()))
    assert all(item.title in text(response) for item in scanned.attempts.items)
    file = page(response)
    assert not file.select("script, [src]")
    assert all(element["href"].startswith(("data:", "#")) for element in file.select("[href]"))
    assert api.get_access_log(lms.COURSE, 1)[0].kind == api.AccessKind.EXPORTED


def test_it_gives_the_settings_as_they_were_typed(teacher, scanned):
    save_settings(teacher, false_alarm_rate="2.5")
    shown = text(teacher.get(url("case_file", 1)))
    assert ("False-alarm rate 2.5%" in shown, "ixed rule" in shown) == (True, False)


def test_referral_freezes_it(teacher):
    records = store_before_the_last_exam()
    earlier = page(decide(teacher, 1, "referred")).find("a", string="The file as referred")["href"]
    api.import_records(records)
    teacher.post(url("scan"))
    last_exam = api.get_course(lms.COURSE).result.exams[-1].exam.title

    def has_the_last_exam(address):
        return last_exam in text(teacher.get(address))

    assert (has_the_last_exam(url("case", 1)), has_the_last_exam(url("case_file", 1))) == (True, False)
    assert "Frozen on" in text(teacher.get(url("case_file", 1)))
    decide(teacher, 1, "open")
    assert (has_the_last_exam(url("case_file", 1)), has_the_last_exam(earlier)) == (True, False)


def test_what_follows_a_referral_reaches_the_committee(teacher, scanned):
    a, b, c = sorted(names(scanned.groups[0]))
    decide(teacher, 1, "referred", note="Before.", members=[a, b])
    assert not page(teacher.get(url("case_file", 1))).select("#addendum")
    decide(teacher, 1, "note", note="A correction.")
    decide(teacher, 1, "statement", note="I was ill.", members=[a])
    decide(teacher, 1, "cleared", members=[b])
    file = page(teacher.get(url("case_file", 1)))
    addendum = file.select_one("#addendum").text
    assert all(part in addendum for part in ("Addendum of", "A correction.", "I was ill.", f"Cleared: {b}"))
    assert "Before." not in addendum
    standings = {
        row.strong.text: row.select("div")[-1].get_text(" ", strip=True) for row in file.select(".cx-standings li")
    }
    assert standings == {
        a: "Replied Referred to a committee",
        b: "Cleared Referred to a committee",
        c: "To review Not referred",
    }


def test_a_learners_documents_have_no_trace_of_the_others(teacher):
    def distinctive(record):
        return replace(record, learner=f"7654{record.learner}")

    group = store(distinctive).groups[0]
    rows = page(decide(teacher, 1, "referred", note=" and ".join(names(group)))).select("#decision .cx-members > li")
    links = [(row.strong.text, link["href"]) for row in rows for link in row.select(".cx-documents a")]
    assert len(links) == 6
    for reader, address in links:
        response = teacher.get(address)
        source = body(response) + str(response.headers)
        assert [name for name in names(group) if name in source] == [reader]
        assert not re.search(r"7654\d{4}", source)
        assert "a_teacher" not in source
        assert api.get_access_log(lms.COURSE, 1)[0].subject.username == reader
    assert f"Exported the copy of case 1 for {links[0][0]}" in text(teacher.get(url("case", 1)))


def test_the_interview_sheet_asks_about_the_learners_own_errors(teacher, scanned):
    member = scanned.groups[1][0]
    own = scanned.choices[scanned.attempts.learners.index(member)]
    errors = {item.title for item, wrong in zip(scanned.attempts.items, own != scanned.key, strict=True) if wrong}
    asked = {
        one.text for one in page(teacher.get(url("interview", 2, copy_token(member)))).select(".cx-interview strong")
    }
    assert len(asked) >= 3
    assert asked <= errors


def test_each_members_copy_downloads_under_a_name_of_its_own(teacher, scanned):
    decide(teacher, 1, "referred", note="A reason.")
    for member in scanned.groups[0]:
        assert member.username in teacher.get(url("case_copy", 1, copy_token(member)))["Content-Disposition"]
