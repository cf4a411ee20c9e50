from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.demo.simulator import Plant
from tests import lms

from .courses import (
    body,
    bystanders,
    decide,
    form_values,
    names,
    page,
    store,
    store_before_the_last_exam,
    text,
    url,
)


def rows_of(course, group):
    return [course.attempts.learners.index(member) for member in group]


def test_shared_errors_stand_out_with_the_true_count_of_classmates(teacher, scanned):
    a, b = rows_of(scanned, scanned.groups[1])
    choices = scanned.choices
    expected = {
        item.title: f"Also {(choices[:, j] == choices[a, j]).sum() - 2} of 28 classmates"
        for j, item in enumerate(scanned.attempts.items)
        if choices[a, j] == choices[b, j] != scanned.key[j]
    }
    rows = page(teacher.get(url("case", 2))).select(".cx-answers tbody tr")
    assert len(rows) == 60
    assert {row.th.text: row.select_one(".cx-error small").text for row in rows if row.select(".cx-error")} == expected


def test_it_is_neutral_and_names_only_its_members(teacher, scanned):
    response = teacher.get(url("case", 2))
    assert {name for name in names(scanned.attempts.learners) if name in body(response)} == names(scanned.groups[1])
    assert "What speaks for innocence They differ on" in text(response)
    assert "cheat" not in body(response).lower()


def test_a_large_group_lists_each_answer_once(teacher):
    store(learners=60, groups=(Plant(8, share=1),))
    first_row = page(teacher.get(url("case", 1))).select_one(".cx-answers tbody tr")
    assert [answer.small.text for answer in first_row.select(".cx-answer")] == ["A, B, C, D, E, F, G, H"]


def test_a_decision_and_a_visit_are_recorded(teacher, scanned):
    response = decide(teacher, 1, "dismissed", note="They are twins.")
    assert "Your decision is saved." in text(response)
    latest = page(response).select_one(".cx-history li").text
    assert all(part in latest for part in ("Decision: Dismissed", "a_teacher", "They are twins."))
    assert "a_teacher Opened case 1" in text(response)


def test_two_people_deciding_at_once_lose_nothing(teacher, client, scanned):
    client.force_login(lms.add_role(lms.add_user("a_colleague"), lms.COURSE))
    stale = form_values(page(client.get(url("case", 1))).select_one("#decision form"))
    decide(teacher, 1, "referred", note="To the committee.")
    late = text(client.post(url("case", 1), stale | {"status": "dismissed", "note": "Seems fine."}, follow=True))
    assert all(part in late for part in ("changed while you had it open", "To the committee.", "Seems fine."))
    assert api.get_case(lms.COURSE, 1).case.status == api.Status.REFERRED


def test_a_refused_note_is_handed_back(teacher, scanned):
    shown = page(decide(teacher, 1, "dismissed", note="x" * 6000))
    assert shown.textarea.text.strip() == "x" * 6000
    assert "at most 5000" in shown.select_one(".cx-invalid").text
    assert api.get_case(lms.COURSE, 1).case.status == api.Status.OPEN


def test_a_dismissed_case_comes_back_on_new_evidence_and_says_so(teacher):
    records = store_before_the_last_exam()
    decide(teacher, 1, "dismissed")
    assert "Back with new evidence" not in text(teacher.post(url("scan"), follow=True))
    api.import_records(records)
    assert "Back with new evidence" in text(teacher.post(url("scan"), follow=True))
    assert "It is back because there is new evidence" in text(teacher.get(url("case", 1)))


def test_a_lapsed_case_keeps_its_history_and_names_nobody(teacher, scanned):
    decide(teacher, 2, "open", note="Asked about it.")
    analysis = replace(api.get_settings(lms.COURSE).analysis, excluded=(scanned.groups[1][0].username,))
    api.save_settings(lms.COURSE, api.CourseSettings(analysis=analysis))
    assert "1 earlier case" in text(teacher.post(url("scan"), follow=True))
    response = teacher.get(url("case", 2))
    assert "Asked about it." in text(response)
    assert not any(name in body(response) for name in names(scanned.groups[1]))
    assert "cannot be referred" in text(decide(teacher, 2, "referred", note="Keep this."))


def test_a_retired_member_is_gone_from_every_page(teacher, scanned):
    decide(teacher, 1, "referred")
    gone = scanned.groups[0][0]
    api.retire(int(gone.key), gone.username)
    for address in (
        url("overview"),
        url("case", 1),
        url("case_file", 1),
        url("methods"),
        url("download", "pairs", "csv"),
    ):
        assert gone.username not in body(teacher.get(address))
    assert "Retired account" in text(teacher.get(url("case_file", 1)))


def compare(client, first, second):
    return client.post(url("compare"), {"first": first, "second": second}, follow=True)


def test_a_comparison_clears_strangers_and_confirms_a_pair(teacher, scanned):
    strangers = compare(teacher, *sorted(bystanders(scanned))[:2])
    assert "not alike enough to rule out chance" in text(strangers)
    assert "What points to working together" not in text(strangers)
    assert strangers.redirect_chain[0][0] == url("compare") + "?result"
    assert "less than once in 1,000,000" in text(compare(teacher, *names(scanned.groups[1])))
    assert [line.kind for line in api.get_access_log(lms.COURSE)] == [api.AccessKind.COMPARED] * 2


def test_a_comparison_says_why_it_cannot_be_made(teacher, scanned):
    someone = min(bystanders(scanned))
    assert "two different learners" in text(compare(teacher, someone, someone))
    assert (
        "nobody_by_that_name" in page(compare(teacher, someone, "nobody_by_that_name")).select_one("[role=alert]").text
    )
    teacher.post(url("names"), {"hide": "1"})
    assert "nobody_by_that_name" not in body(teacher.get(url("compare"), {"result": ""}))
