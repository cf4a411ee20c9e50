from axe_playwright_python.sync_playwright import Axe

RULES = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]


def follow(page, name, role="link"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).click()


def take_step(page, step, whom):
    """Opens the page of a step in a case, also from under "More"."""
    link = page.locator(f'a[aria-label="{step}: {whom}"]')
    if not link.is_visible():
        page.get_by_label(f"More: {whom}").click()
    with page.expect_navigation():
        link.click()


def assert_accessible(page):
    """No finding of axe-core at all, with everything unfolded, and no sideways scrolling on the narrowest phone."""
    page.evaluate("document.querySelectorAll('.cx-data').forEach(details => details.open = true)")
    options = {"runOnly": RULES, "resultTypes": ["violations"]}
    violations = Axe().run(page, options=options).response["violations"]
    assert [(found["id"], found["nodes"][0]["html"]) for found in violations] == []
    size = page.viewport_size
    page.set_viewport_size({"width": 320, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.set_viewport_size(size)
