import errno
import signal
import socket
import stat
from unittest.mock import Mock
from urllib.parse import urljoin, urlsplit

import pytest

from collusion_edx.demo import server
from collusion_edx.demo.simulator import Plant, sample_course, simulate
from collusion_edx.demo.writers import write_table
from collusion_edx.errors import InputError
from tests.cli.process import start
from tests.services import wait_for

from .running import Browser, demo_process, running_demo

COURSE = simulate(learners=30, groups=[Plant(share=1)], seed=1)
ODD_COURSE = "Año 2 / <b>100%?"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    write_table(COURSE, folder / "answers.csv")
    (folder / "odd.csv").write_text(f"course_id,username,item,answer,correct\n{ODD_COURSE},ada,q1,x,1\n", "utf-8")
    return [folder / "answers.csv", folder / "odd.csv"]


@pytest.fixture(scope="module")
def address(files):
    with running_demo(*files) as address:
        yield address


def overview(address):
    return f"{address}exam-integrity/{COURSE.attempts.course_id}/"


def test_the_sample_shows_its_planted_groups_and_nobody_else():
    sample = sample_course()
    with running_demo() as address:
        text = str(Browser().open(address))
    assert urlsplit(address).path == "/"
    assert f"{len(sample.groups)} cases to review." in text
    assert {one.username for one in sample.attempts.learners if one.username in text} == set().union(*sample.truth)


def test_each_course_is_linked_whatever_its_name(address):
    browser = Browser()
    links = {link.text: urljoin(address, link["href"]) for link in browser.open(address).select("main a")}
    assert "Cannot tell yet." in browser.open(links[ODD_COURSE]).text
    page = browser.open(links[COURSE.attempts.course_id])
    assert all(member.username in page.text for member in COURSE.groups[0])
    browser.open(urljoin(address, page.find("link", rel="stylesheet")["href"]))
    assert browser.headers.get_content_type() == "text/css"


def test_jobs_run_without_a_broker(address):
    browser = Browser()
    token = browser.open(overview(address)).find("input", {"name": "csrfmiddlewaretoken"})["value"]
    browser.open(overview(address) + "jobs/scan", {"csrfmiddlewaretoken": token})
    job = wait_for(
        lambda: '"active": false' in (text := browser.open(overview(address) + "jobs/scan").text) and text, "the scan"
    )
    assert '"failure": ""' in job
    browser.open(overview(address) + "methods/gbt", {"csrfmiddlewaretoken": token})
    wait_for(lambda: COURSE.groups[0][0].username in browser.open(overview(address) + "methods/gbt").text, "GBT")


def test_a_letter_and_the_learners_page_can_be_seen(address):
    browser, case = Browser(), overview(address) + "cases/1"
    member = browser.open(case).find("input", {"name": "members"})["value"]
    page = browser.submit(f"{case}/invite?members={member}", "letter", by_mail="on")
    mail = browser.open(urljoin(address, page.find("a", string="Mail (1)")["href"]))
    assert "we have some questions" in mail.article.text
    browser.submit(mail.article.a["href"], "statement", statement="I worked alone.")
    assert "I worked alone." in browser.open(case).text


def test_a_missing_page_is_styled_and_in_the_readers_language(address):
    status, html = Browser().refusal(address + "nowhere", headers={"Accept-Language": "es"})
    assert (status, "Página no encontrada" in html, "dashboard.css" in html) == (404, True, True)


def test_it_listens_on_loopback_only():
    with server.listen(0) as listening:
        assert listening.socket.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize("guess", ["/", "/wrong/", "/%C3%A9/"])
def test_another_local_user_gets_nothing_without_the_address(address, guess):
    for url in (urljoin(address, guess), overview(urljoin(address, guess))):
        status, text = Browser().refusal(url)
        assert status == 403
        assert urlsplit(address).path.strip("/") not in text


def test_another_site_cannot_read_frame_or_post(address):
    browser = Browser()
    assert browser.refusal(overview(address), headers={"Host": "rebound.example.org"})[0] == 400
    browser.open(overview(address))
    assert (browser.headers["X-Frame-Options"], browser.headers["Referrer-Policy"]) == ("DENY", "strict-origin")
    assert "no-store" in browser.headers["Cache-Control"]
    assert browser.refusal(overview(address) + "jobs/scan", {})[0] == 403


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_its_data_is_private_and_goes_when_it_stops(files, tmp_path, stop):
    with demo_process(files[1], env={"TMPDIR": str(tmp_path)}) as (process, _):
        (folder,) = tmp_path.iterdir()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert list(folder.iterdir())
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, list(tmp_path.iterdir())) == (0, [])


def test_a_missing_file_leaves_nothing_behind(tmp_path):
    process = start("demo", "--port", 0, tmp_path / "missing.log", env={"TMPDIR": str(tmp_path)})
    out, err = process.communicate()
    assert (process.returncode, out, err.count("\n"), list(tmp_path.iterdir())) == (1, "", 1, [])


def test_a_forbidden_default_port_is_named(monkeypatch):
    monkeypatch.setattr(server, "ThreadedWSGIServer", Mock(side_effect=OSError(errno.EACCES, "Permission denied")))
    with pytest.raises(InputError, match=":8000: Permission denied"):
        server.listen(None)


def test_a_taken_port_is_avoided_unless_it_was_asked_for(monkeypatch):
    with socket.create_server((server.HOST, 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr(server, "DEFAULT_PORT", port)
        with server.listen(None) as listening:
            assert listening.server_port != port
        with pytest.raises(InputError, match="--port"):
            server.listen(port)
