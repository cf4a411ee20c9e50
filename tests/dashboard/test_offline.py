from dataclasses import replace

import numpy as np
import pytest

from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import Plant, simulate
from collusion_edx.report.figures import HtmlTable
from collusion_edx.report.pages import offline
from collusion_edx.report.pages.offline import comparison_report, course_report

from .courses import bystanders, parsed, reported, simulated


def test_several_courses_make_one_file_whose_links_stay_inside_it():
    courses = [simulated()[0], simulated(seed=1, course_id="course-v1:Other+Course+1")[0]]
    html = course_report([reported(Scan(course.attempts, Settings()).result()) for course in courses])
    report = parsed(html)
    assert [heading.text for heading in report.select(".cx-title")] == ["Case 1", "Case 2"] * 2
    assert all(len(report.select(link["href"])) == 1 for link in report.select("a[href]"))
    assert not report.select("script, form, [src]")
    members = {name for course in courses for group in course.truth for name in group}
    assert not any(name in html for course in courses for name in bystanders(course) - members)


def test_past_its_budget_a_report_keeps_each_cases_sentences_and_says_where_the_answers_are(monkeypatch):
    result = Scan(simulated(groups=(Plant(2, share=1), Plant(3, share=0.9)))[0].attempts, Settings()).result()
    whole = parsed(course_report([reported(result)])).select(".cx-report-case")
    monkeypatch.setattr(offline, "EVIDENCE_BUDGET", 1)
    first, second = parsed(course_report([reported(result)])).select(".cx-report-case")
    assert first == whole[0]
    assert second.select(".cx-sides li") == whole[1].select(".cx-sides li") != []
    assert not second.select(".cx-given, svg")
    assert "--case-files" in second.text


def test_a_long_list_of_cases_is_cut_into_tables_under_one_note(monkeypatch):
    monkeypatch.setattr(offline, "CASES_IN_A_TABLE", 1)
    report = parsed(course_report([reported(Scan(simulated()[0].attempts, Settings()).result())]))
    assert [[link.text for link in table("a")] for table in report.select(".cx-cases")] == [["Case 1"], ["Case 2"]]
    assert report.text.count("“By chance” says") == 1


def test_a_course_without_times_draws_no_time_figure():
    attempts = simulated()[0].attempts
    result = Scan(replace(attempts, time=np.full_like(attempts.time, np.nan)), Settings()).result()
    report = parsed(course_report([reported(result)]))
    titles = {heading.text for heading in report.select(".cx-figure h3")}
    assert {"Every pair of learners, by answers", "Heatmap of answers"} <= titles
    assert not titles & {"Heatmap of times", "Dendrogram of times"}
    assert "When they answered" not in report.text


@pytest.mark.parametrize(("learners", "questions"), [(1, 20), (2, 20), (30, 1)])
def test_a_tiny_course_cannot_tell(learners, questions):
    result = Scan(simulate(learners=learners, exams=1, questions=questions).attempts, Settings()).result()
    assert parsed(course_report([reported(result)])).h2.text == "Cannot tell yet."


def test_the_comparison_has_each_methods_heatmap():
    scan = Scan(simulated()[0].attempts, Settings())
    results = [scan.method("intersection"), scan.method("spectral")]
    report = parsed(comparison_report("a course", results, HtmlTable(["Method", "Power"], [["spectral", "0.75"]])))
    assert report.td.text == "0.75"
    assert len(report.select(".cx-figure > svg")) == 2
