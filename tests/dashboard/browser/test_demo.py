"""An instructor's ten minutes, in the demo."""

import pytest
from playwright.sync_api import expect

from collusion_edx.demo.simulator import sample_course
from tests.demo.running import running_demo

from .checks import assert_accessible, follow


@pytest.fixture(scope="module")
def demo():
    with running_demo() as address:
        yield address


@pytest.fixture
def page(page, demo):
    page.goto(demo)
    return page


def groups_on(page):
    return [names.split() for names in page.locator(".cx-names").all_inner_texts()]


def tab_to(page, selector):
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.locator(f"{selector}:focus").count():
            return
    pytest.fail(f"Tab does not reach {selector}.")


def test_from_the_overview_to_a_case_file(page, tmp_path):
    shown = set(map(frozenset, groups_on(page)))
    assert shown == sample_course().truth
    expect(page.get_by_role("heading", name=f"{len(shown)} cases to review.")).to_be_visible()
    assert_accessible(page)

    follow(page, "Case 1")
    expect(page.get_by_role("heading", name="What speaks for innocence").first).to_be_visible()
    page.locator(".cx-together summary").click()
    with page.expect_navigation():
        page.locator(".cx-together").get_by_text("Refer to a committee").click()
    page.get_by_label("Why go on without a statement?").fill("The committee hears them.")
    page.get_by_role("textbox", name="Note").fill("Sent to the committee.")
    follow(page, "Refer", "button")
    expect(page.locator(".cx-success")).to_be_in_viewport()
    assert_accessible(page)

    follow(page, "Overview")
    expect(page.get_by_role("progressbar")).to_have_count(0)
    follow(page, "Scan now", "button")
    expect(page.get_by_role("progressbar")).to_have_count(0)
    expect(page.get_by_role("heading", name=f"{len(shown) - 1} cases to review.")).to_be_visible()
    expect(page.get_by_role("row", name="Case 1")).to_contain_text("Referred")

    follow(page, "Case 1")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the case file").click()
    assert download.value.suggested_filename.endswith("-case-1.html")
    download.value.save_as(tmp_path / "case.html")
    page.context.set_offline(True)
    page.goto((tmp_path / "case.html").as_uri())
    expect(page.get_by_text("Frozen on", exact=True)).to_be_visible()
    expect(page.get_by_text("Sent to the committee.")).to_be_visible()
    assert_accessible(page)


def test_a_comparison_by_keyboard_alone(page):
    first, second = (names[0] for names in groups_on(page)[:2])
    tab_to(page, "a[href$=compare]")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    tab_to(page, "[name=first]")
    page.keyboard.type(first)
    page.keyboard.press("Tab")
    page.keyboard.type(second + "\n")
    expect(page.get_by_text("Within chance").first).to_be_visible()
    assert_accessible(page)


def test_a_method_runs_and_the_page_follows_it(page):
    follow(page, "Methods")
    assert_accessible(page)
    follow(page, "GBT clustering")
    follow(page, "Run it", "button")
    expect(page.locator("#gbt svg")).to_be_visible()
    assert_accessible(page)
    follow(page, "Spectral clustering")
    follow(page, "Show its groups")
    assert_accessible(page)


def test_engagement_and_settings(page):
    follow(page, "Engagement")
    assert_accessible(page)
    follow(page, "Settings")
    page.get_by_label("Teams allowed to work together").fill("alone")
    follow(page, "Save settings", "button")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved.")
    assert_accessible(page)


def test_the_switch_hides_names(page):
    name = groups_on(page)[0][0]
    follow(page, "Hide names", "switch")
    expect(page.get_by_role("switch")).to_be_checked()
    assert name not in page.content()
