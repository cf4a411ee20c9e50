from dataclasses import replace

import pytest
from bs4 import BeautifulSoup

from collusion_edx.analysis.engagement.results import Cohort, Measure
from collusion_edx.analysis.inputs import Exam, Grade
from collusion_edx.report.pages import render
from collusion_edx.report.pages.engagement import engagement_context

from .test_measure import COHORTS, COURSE, GRADES, MEMBERS, known, measured


def page(engagement):
    html = render("collusion_edx/_engagement.html", {"engagement": engagement_context(engagement)})
    return BeautifulSoup(html, "html.parser")


def table_under(soup, title):
    rows = soup.find(["h3", "summary"], string=title).find_next("table").select("tr")
    return [[cell.text for cell in row.select("th, td")] for row in rows]


def test_each_figure_has_its_numbers_in_a_table():
    soup = page(measured())
    assert len(soup.select("svg")) == len(soup.select("svg ~ details table")) == 7
    videos = known(Measure.VIDEOS, Cohort.IN_CASES)
    assert table_under(soup, "Different videos")[1][:3] == ["Learners in cases", "7", f"{sum(videos) / 7:.1f}"]
    assert [row[-1] for row in table_under(soup, "Grades")[2:]] == ["100% passed", "0% passed"]
    assert len(table_under(soup, "Statistical tests of the differences")) == 16
    exam_days = [row[0] for row in table_under(soup, "Activity per day") if row[-1].startswith("Exam 1")]
    assert exam_days == ["13 Mar 2026", "14 Mar 2026"]
    passed, others = len(COHORTS[Cohort.PASSED]), len(GRADES) - len(MEMBERS)
    assert f"Of all learners outside cases, {passed / others:.0%} passed." in soup.text
    assert "never evidence against a person" in soup.text


def test_a_pair_is_left_out_and_the_page_says_why():
    soup = page(measured(in_cases=sorted(MEMBERS)[:2]))
    assert "Learners in cases: 2 learners. To protect them, figures are shown only for 5" in soup.text
    assert not any("Learners in cases" in part.text for part in soup.select("svg, table, .cx-legend"))


def test_an_exams_title_stays_text():
    exams = tuple(Exam(exam.key, "<script>alert(1)</script>") for exam in COURSE.attempts.exams)
    soup = page(measured(replace(COURSE.attempts, exams=exams)))
    assert soup.select_one("svg title").text == "<script>alert(1)</script>"
    assert not soup.select("script")


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"grades": {}}, "No grades are known"),
        ({"activity": None}, "No page views or video plays are known"),
        ({"grades": dict.fromkeys(GRADES, Grade(0.7, None))}, "50% or more counts as a pass"),
    ],
)
def test_the_page_says_what_is_missing(inputs, said):
    assert said in page(measured(**inputs)).text
    assert said not in page(measured()).text


def test_a_course_with_nobody_draws_nothing():
    assert not page(measured(excluded=GRADES.keys())).select("svg, table")
