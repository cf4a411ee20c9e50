import pytest

from collusion_edx.report import PACKAGE
from tests.dashboard.browser.checks import assert_accessible
from tests.dashboard.browser.conftest import page  # noqa: F401
from tests.dashboard.courses import body, url

from .test_pages import ask

ORIGIN = "http://127.0.0.1"


@pytest.fixture
def pages(teacher, patterned):
    return [body(teacher.get(url("pattern", 2))), body(ask(teacher)), body(teacher.get(url("questions")))]


def test_the_pages_are_accessible_and_fit_a_phone(pages, page):  # noqa: F811
    def serve(route):
        path = route.request.url.removeprefix(ORIGIN + "/")
        if path.isdigit():
            route.fulfill(body=pages[int(path)], content_type="text/html")
        else:
            route.fulfill(path=PACKAGE / path)

    page.route("**/*", serve)  # Nothing reaches the network.
    for number in range(len(pages)):
        page.goto(f"{ORIGIN}/{number}")
        assert_accessible(page)
