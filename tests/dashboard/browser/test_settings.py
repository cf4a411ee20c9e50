"""The settings keep a colleague's edits, and read numbers as they were typed."""

import pytest
from playwright.sync_api import expect

from .checks import follow
from .test_typing import demo  # noqa: F401

SWITCH, LEFT_OUT = "Scan this course", "Accounts to leave out"


@pytest.fixture
def page(page, demo):  # noqa: F811
    page.goto(demo)
    follow(page, "Settings")
    return page


@pytest.fixture
def colleague(page):
    other = page.context.browser.new_page()
    other.goto(page.url)
    return other


def save(page):
    follow(page, "Save settings", "button")


def test_back_and_then_save_undoes_no_colleagues_tick(page, colleague):
    follow(page, "Methods")
    colleague.get_by_label(SWITCH).uncheck()
    colleague.locator("[name=excluded_exams]").first.check()
    save(colleague)
    page.go_back()
    page.get_by_label("False-alarm rate (%)").fill("8")
    save(page)
    colleague.reload()
    expect(colleague.get_by_label("False-alarm rate (%)")).to_have_value("8")
    assert not colleague.get_by_label(SWITCH).is_checked()
    assert colleague.locator("[name=excluded_exams]").first.is_checked()
    colleague.get_by_label(SWITCH).check()
    save(colleague)


def test_saving_again_keeps_a_colleagues_entries(page, colleague):
    colleague.get_by_label(LEFT_OUT).fill("theirs")
    save(colleague)
    page.get_by_label(LEFT_OUT).fill("mine")
    for _ in range(2):
        save(page)
    expect(page.locator(".cx-success")).to_contain_text("The settings are saved.")
    expect(page.get_by_label(LEFT_OUT)).to_have_value("theirs\nmine")


def test_a_decimal_comma_on_the_spanish_page(page):
    spanish = page.context.browser.new_page(locale="es")
    spanish.goto(page.url)
    spanish.locator("[name=false_alarm_rate]").clear()
    spanish.locator("[name=false_alarm_rate]").press_sequentially("0,5")
    with spanish.expect_navigation():
        spanish.locator(".cx-settings button").click()
    expect(spanish.locator("[name=false_alarm_rate]")).to_have_value("0,5")
    page.reload()
    assert page.locator("[name=false_alarm_rate]").input_value() == "0.5"
