from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.report.pages.offline import course_report
from tests.dashboard.browser.checks import assert_accessible
from tests.dashboard.browser.conftest import page  # noqa: F401
from tests.dashboard.courses import reported

from .courses import Term


def test_the_evidence_is_accessible_and_fits_a_phone(page):  # noqa: F811
    term = Term(40)
    term.second_account()
    page.set_content(course_report([reported(Scan(term.attempts(), Settings()).result())]))
    page.evaluate("document.querySelectorAll('.cx-sheet').forEach(details => details.open = true)")
    assert page.locator(".cx-exchanges tbody tr").count() >= 75
    assert_accessible(page)
