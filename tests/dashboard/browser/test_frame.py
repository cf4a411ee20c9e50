"""The pages inside what the LMS's frame loads: Bootstrap, a theme and MathJax."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.report import PACKAGE
from tests import lms
from tests.dashboard.courses import body, simulated, store, url
from tests.dashboard.deciding import decide

from .checks import assert_accessible

LIBRARIES = Path("/usr/share/javascript")  # Debian's libjs-bootstrap4 and libjs-mathjax.
ORIGIN = "http://127.0.0.1"
TEXT = r"""<img src=x onerror=alert(1)> \(x^2\) `a/b` [mathjax]y[/mathjax] </svg>"'"""
THEME = """
<link rel="stylesheet" href="/library/bootstrap4/css/bootstrap.css">
<style>
  html { font-size: 62.5%; }
  body { font: 12px/1 serif; color: #777; text-align: center; }
  #content h2, #content h3 { text-transform: uppercase; margin: 40px; font-weight: 100; }
  #content a:not(.btn), #content p, #content span, #content label { color: red; font: italic 20px serif; }
  #content input[type=text], #content button:not(:disabled) { height: 70px; background: linear-gradient(red, blue); }
  #content table td, #content li { padding: 30px; border: 3px solid; }
</style>
"""
MATHJAX = """
<script type="text/x-mathjax-config">
  MathJax.Hub.Config({tex2jax: {displayMath: [["[mathjax]", "[/mathjax]"]]}});
  MathJax.Hub.Register.StartupHook("End", () => document.body.classList.add("typeset"));
</script>
<script src="/library/mathjax/MathJax.js?config=TeX-MML-AM_SVG"></script>
"""
LOOKS = """selector => [...document.querySelectorAll(selector)].map(element => {
    const style = getComputedStyle(element), box = element.getBoundingClientRect();
    return [element.tagName, style.color, style.font, style.background, style.textAlign, Math.round(box.height)].join();
})"""


@pytest.fixture
def pages(teacher, monkeypatch):
    """Each page's HTML, for a course in which every text that a learner or an author controls is markup."""
    members = set().union(*simulated()[0].truth)

    def edit(record):
        facts = tuple(replace(fact, shown=fact.shown + TEXT, title=TEXT) for fact in record.facts)
        return replace(
            record, facts=facts, username=TEXT + record.username if record.username in members else record.username
        )

    store(edit)
    exams = simulated()[0].attempts
    lms.add_course(
        title=TEXT,
        exams=[lms.Subsection(exams.exams[0].key, TEXT, {item.key.partition("#")[0]: TEXT for item in exams.items})],
    )
    api.scan_course(lms.COURSE)
    decide(teacher, 1, "note", note=TEXT)
    addresses = [url("overview"), url("case", 1), url("method", "spectral"), url("settings"), url("methods")]
    return [body(teacher.get(address)) for address in addresses]


@pytest.fixture
def show(pages, page):
    if not all((LIBRARIES / name).exists() for name in ("bootstrap4", "mathjax")):
        pytest.skip("Debian's libjs-bootstrap4 and libjs-mathjax are not installed.")

    def serve_file(route):
        folder, _, path = route.request.url.removeprefix(ORIGIN + "/").partition("?")[0].partition("/")
        route.fulfill(path={"library": LIBRARIES, "static": PACKAGE / "static"}[folder] / path)

    def show(html, head="", foot=""):
        html = html.replace("</head>", head + "</head>")
        html = html.replace("</footer>", rf"<p id=outside>\(x^2\)</p></footer>{foot}")
        page.route(ORIGIN + "/", lambda route: route.fulfill(body=html, content_type="text/html"), times=1)
        page.goto(ORIGIN)

    page.route("**/*", serve_file)  # Nothing reaches the network.
    return show


def test_the_lms_styles_change_nothing_inside(pages, page, show):
    for html in pages:
        show(html, "<style>body { margin: 0 }</style>")
        plain = page.evaluate(LOOKS, "#collusion-edx *")
        show(html, THEME)
        assert page.evaluate(LOOKS, "#collusion-edx *") == plain


def test_our_styles_change_nothing_outside(pages, page, show):
    inside = pages[1][pages[1].index('<div id="collusion-edx"') : pages[1].index("</main>")]
    twin = pages[1].replace("<footer>", "<footer>" + inside.replace('id="collusion-edx"', ""))
    show(twin, THEME)
    with_ours = page.evaluate(LOOKS, "footer *")
    page.evaluate("document.querySelectorAll('link[href*=collusion_edx]').forEach(link => link.remove())")
    assert page.evaluate(LOOKS, "footer *") == with_ours


def test_text_stays_text_under_mathjax(pages, page, show):
    for html in pages:
        show(html, foot=MATHJAX)
        page.wait_for_selector("body.typeset")
        assert page.locator("#outside .MathJax_SVG").count() == 1
        assert page.locator("#collusion-edx :is([class*=MathJax], script, img)").count() == 0
        assert TEXT in page.locator("#collusion-edx").text_content()
    show(pages[1])
    assert_accessible(page)
