"""What was typed survives the page's own reloads, and is sent once."""

import pytest
from playwright.sync_api import expect

from collusion_edx.demo.simulator import Plant, simulate
from collusion_edx.demo.writers import write_table
from tests.demo.running import running_demo

from .checks import assert_accessible, follow


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    table = tmp_path_factory.mktemp("typing") / "answers.csv"
    write_table(simulate(learners=30, groups=[Plant(2, share=1)]), table)
    with running_demo(table) as address:
        yield address


@pytest.fixture
def page(page, demo):
    page.goto(demo)
    return page


def test_hiding_names_hides_a_typed_note_and_keeps_it(page):
    follow(page, "Case 1")
    page.locator("#note textarea").fill("Half a thought")
    follow(page, "Hide names", "switch")
    expect(page.locator("#note textarea")).to_have_value("")
    expect(page.get_by_role("button", name="Add the note")).to_be_disabled()
    follow(page, "Hide names", "switch")
    expect(page.locator("#note textarea")).to_have_value("Half a thought")


def test_typed_names_are_hidden_with_the_rest_and_come_back(page):
    follow(page, "Settings")
    page.get_by_label("Teams allowed to work together").fill("only_one")
    page.get_by_label("False-alarm rate (%)").fill("9")
    follow(page, "Save settings", "button")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
    assert_accessible(page)
    follow(page, "Hide names", "switch")
    expect(page.get_by_label("False-alarm rate (%)")).to_have_value("9")
    assert page.locator("textarea").count() == 0
    follow(page, "Hide names", "switch")
    expect(page.get_by_label("Teams allowed to work together")).to_have_value("only_one")


def test_a_double_click_sends_a_form_once(page):
    follow(page, "Settings")
    # Cancelled after the page's own script has had its say, so that both clicks meet the same page.
    page.evaluate(
        "window.sent = 0;"
        "addEventListener('submit', event => { sent += !event.defaultPrevented; event.preventDefault() })"
    )
    page.get_by_role("button", name="Save settings").dblclick()
    assert page.evaluate("sent") == 1


def test_an_overtaken_save_is_explained(page):
    follow(page, "Settings")
    colleague = page.context.browser.new_page()
    colleague.goto(page.url)
    colleague.get_by_label("Accounts to leave out").fill("tester")
    follow(colleague, "Save settings", "button")
    page.get_by_label("False-alarm rate (%)").fill("7")
    follow(page, "Save settings", "button")
    expect(page.get_by_role("alert")).to_contain_text("Accounts to leave out: tester")
    expect(page.get_by_label("False-alarm rate (%)")).to_have_value("7")
    assert_accessible(page)
