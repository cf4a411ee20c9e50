"""Pages that the walk through the demo does not reach."""

import pytest

from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import Plant, simulate
from collusion_edx.report import PACKAGE
from collusion_edx.report.courses import ReportedCourse
from collusion_edx.report.figures import HtmlTable
from collusion_edx.report.pages import stylesheets
from collusion_edx.report.pages.offline import comparison_report, course_report
from collusion_edx.views.cases.documents import copy_token
from tests.dashboard.courses import body, reported, simulated, store, url

from .checks import assert_accessible

UNPRINTED = """selector => [...document.querySelectorAll(selector)]
    .filter(one => !one.closest(".cx-screen"))
    .filter(one => !one.checkVisibility() || one.getBoundingClientRect().right > innerWidth + 1)
    .map(one => one.outerHTML.slice(0, 100)).slice(0, 3)"""


def test_the_offline_reports(page):
    scan = Scan(simulated(learners=60, groups=(Plant(8, share=1),))[0].attempts, Settings())
    spectral = scan.method("spectral")
    for html in (
        course_report([reported(scan.result(), method=spectral)]),
        course_report([reported(scan.result()), ReportedCourse("huge", 10**6, refusal="It is too large.")]),
        comparison_report("a course", [spectral], HtmlTable(["Method", "Power"], [["spectral", "0.75"]])),
    ):
        page.set_content(html)
        assert_accessible(page)


def test_a_report_on_thirty_exams_prints_whole(page):
    course = simulate(learners=30, exams=30, questions=4, groups=[Plant(2, share=1)])
    page.set_content(course_report([reported(Scan(course.attempts, Settings()).result())]))
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})  # A4, within its margins.
    assert page.locator(".cx-title").all_inner_texts() == ["Case 1"]
    # A figure's own table repeats what it draws.
    assert (
        page.evaluate(
            UNPRINTED, "tbody tr:not(svg ~ .cx-data *, :has(svg) ~ .cx-data:not([open]) *), svg:not(svg *), p"
        )
        == []
    )


@pytest.fixture
def others(teacher, client, staff):
    """An empty course's pages, one of them with a scan waiting, and then a learner's copy of a case file."""
    client.force_login(staff)
    pages = [body(client.get(url("methods"))), body(client.post(url("scan"), follow=True))]
    member = store().groups[1][0]
    return [*pages, body(teacher.get(url("case_copy", 2, copy_token(member))))]


def test_an_empty_course_and_a_learners_copy(others, page):
    styles = "".join((PACKAGE / "static" / sheet).read_text() for sheet in stylesheets())
    for html in others:
        page.goto("about:blank")  # Where relative addresses load nothing.
        page.set_content(html)
        page.add_style_tag(content=styles)
        assert_accessible(page)
