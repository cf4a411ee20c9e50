from collusion_edx import api
from tests import lms
from tests.dashboard.courses import body, page, text, url
from tests.patterns.courses import MARKUP, cohort


def rows(client, query=""):
    """Those of all pages, by question."""
    found, address = {}, url("questions") + query
    while address:
        shown = page(client.get(address))
        found |= {row.th.contents[0].strip(): row for row in shown.select(".cx-questions tbody tr")}
        following = shown.find("a", string="Next")
        address = following and url("questions") + following["href"].partition("#")[0]
    return found


def linking_to(address, listed):
    return {title for title, row in listed.items() if row.select_one(f"a[href='{address}']")}


def test_every_question_is_listed_with_its_patterns_and_a_wrong_key_is_pointed_out(teacher, patterned):
    listed = rows(teacher)
    assert list(listed) == [f"q{at}" for at in range(60)]
    assert [title for title, row in listed.items() if "Check the answer key" in row.text] == ["q7"]
    sheet = api.get_course(lms.COURSE).result.patterns[0]
    assert linking_to(url("pattern", 1), listed) == {error.item for error in sheet.errors}
    assert linking_to(url("pattern", 2), listed) == {f"q{at}" for at in range(30, 60)}
    response = teacher.get(url("questions"))
    assert len(page(response).select(".cx-questions tbody tr")) < 60
    assert "Check the answer key of “q7”" in text(response)
    assert MARKUP in text(response)
    assert MARKUP not in body(response)


def test_a_case_rests_on_errors_that_its_members_share(teacher, tmp_path):
    course = cohort(learners=40, ease=0)
    course.answers[1], course.starts[1], course.seconds[1] = course.answers[0], course.starts[0] + 5, course.seconds[0]
    api.import_files([course.write_table(tmp_path / "answers.csv")])
    api.scan_course(lms.COURSE)
    notable = linking_to(url("case", 1), rows(teacher))
    assert notable
    assert all(course.answers[0, int(title[1:])] for title in notable)


def test_the_list_is_filtered_by_exam_and_to_the_notable_questions(teacher, patterned):
    assert list(rows(teacher, "?exam=1")) == [f"q{at}" for at in range(15, 30)]
    notable = {title for title, row in rows(teacher).items() if row.select(".cx-chip")}
    assert 30 < len(notable) < 60
    assert set(rows(teacher, "?show=notable")) == notable
    assert len(rows(teacher, "?exam=99")) == 60


def test_before_a_scan_the_page_says_so(teacher):
    assert "nothing to show" in text(teacher.get(url("questions")))
