"""`collusion-edx serve`."""

import gzip
import json
import resource
import sqlite3
import stat
from contextlib import closing
from functools import partial
from urllib.parse import urljoin

import pytest

from collusion_edx.demo.simulator import Plant, simulate
from collusion_edx.demo.writers import write_table
from tests.cli.process import start
from tests.services import ROOT

from .running import Browser, demo_process, running_demo

COURSE = simulate(learners=30, groups=[Plant(share=1)], seed=1)
RELEASED = ROOT / "tests" / "storage" / "released"

serving = partial(running_demo, "--data", command="serve")


def query(folder, sql):
    with closing(sqlite3.connect(folder / "db.sqlite3")) as database, database:
        return database.execute(sql).fetchall()


def case_page(address, number=1, course_id=COURSE.attempts.course_id):
    return f"{address}exam-integrity/{course_id}/cases/{number}"


def refusal(*arguments, **options):
    process = start("serve", "--port", 0, "--data", *arguments, **options)
    out, err = process.communicate(timeout=120)
    assert (process.returncode, out, err.count("\n")) == (1, "", 1)
    return err


def test_decisions_outlast_a_restart_and_files_given_again_add_nothing(tmp_path):
    data, table, other = tmp_path / "data", tmp_path / "answers.csv", tmp_path / "other.csv"
    write_table(COURSE, table)
    other.write_text("course_id,username,item,answer,correct\nDrawing,ada,q1,x,1\n")
    with serving(data, table) as first:
        Browser().submit(f"{case_page(first)}/dismiss", "note", note="They share notes.")
        assert "Another collusion-edx serve" in refusal(data)
    assert {stat.S_IMODE(path.stat().st_mode) for path in data.iterdir()} == {0o600}
    assert stat.S_IMODE(data.stat().st_mode) == 0o700
    entries = f"SELECT count(*) FROM collusion_edx_entry WHERE course = '{COURSE.attempts.course_id}'"
    before = query(data, entries)

    with serving(data, table, other) as second:
        page = Browser().open(case_page(second)).text
        assert all(words in page for words in ("Dismissed", "They share notes.", "Decisions are kept."))
        assert [row.th.text for row in Browser().open(second).select("#courses tbody tr:has(.cx-chip)")] == ["Drawing"]
    assert (query(data, entries), first.split("/")[3] == second.split("/")[3]) == (before, False)


def test_a_review_on_paper_outlasts_the_evidence_that_it_began_with(tmp_path):
    data, table = tmp_path / "data", tmp_path / "answers.csv"
    write_table(COURSE, table)
    browser = Browser()

    def step(address, words):
        return urljoin(address, browser.open(case_page(address)).find("a", string=words)["href"])

    def printed(address):
        return browser.open(step(address, "Letter")).get_text(" ")

    with serving(data, table) as address:
        form = browser.open(invite := step(address, "Invite to reply")).select_one("#step")
        assert [button.text for button in form.select(".cx-button")] == ["Save and print"]
        assert "link" not in form.text
        assert "nothing was mailed" in browser.submit(invite, "letter").text
        assert "in person or on paper" in printed(address)
        browser.submit(step(address, "Decide"), "outcome", outcome="upheld", unheard="Never came.")
        browser.submit(step(address, "Write the outcome letter"), "letter", reasons="The same rare errors.")
        assert all(part in printed(address) for part in ("The same rare errors.", "to the course staff on paper"))
        assert "http" not in printed(address)
        browser.submit(step(address, "Enter an appeal"), "words", words="I appeal.")
        before = browser.open(f"{case_page(address)}/file").select_one(".cx-sides").text
    query(data, "DELETE FROM collusion_edx_entry")
    query(data, "DELETE FROM collusion_edx_blob")
    write_table(simulate(learners=30, seed=2), table)
    with serving(data, table) as address:
        assert "No current scan supports this case" in browser.open(case_page(address)).text
        file = browser.open(f"{case_page(address)}/file")
        assert (file.select_one(".cx-sides").text, "I appeal." in file.text) == (before, True)


def test_a_scan_that_was_killed_is_done_at_the_next_start(tmp_path):
    write_table(COURSE, table := tmp_path / "answers.csv")
    with demo_process("--data", tmp_path, table, command="serve") as (process, _):
        process.kill()
    query(tmp_path, "UPDATE collusion_edx_job SET token = 'dead', leased_until = '2999-01-01'")
    query(tmp_path, "UPDATE collusion_edx_course SET revision = revision + 1")
    with serving(tmp_path):
        assert query(tmp_path, "SELECT revision - scanned_revision FROM collusion_edx_course") == [(0,)]


def test_the_released_versions_database_is_migrated_and_scanned(tmp_path):
    (tmp_path / "db.sqlite3").write_bytes(gzip.decompress((RELEASED / "format-1.sqlite3.gz").read_bytes()))
    page = partial(case_page, course_id="course-v1:Fernhill+SCI101+2026")
    with serving(tmp_path, RELEASED / "format-1.log.gz") as address:
        browser = Browser()
        assert "Referred after both interviews; café 😀." in browser.open(page(address, 1)).text
        assert "odile_birchwick" in browser.open(page(address, 1) + "/file").text
        assert "Dismissed: shared revision notes." in browser.open(page(address, 2)).text
        overview = browser.open(address).text
        assert ("ines_heathgate" in overview, "bruno_heathstead" in overview) == (True, False)
    assert stat.S_IMODE((tmp_path / "db.sqlite3").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("CREATE TABLE recipes (name)", "another program"),
        ("CREATE TABLE django_migrations AS SELECT 'collusion_edx' AS app, '0099_later' AS name", "later version"),
        (None, "not a database"),
    ],
)
def test_a_database_that_is_not_ours_to_migrate_is_left_as_it_is(tmp_path, content, said):
    file = tmp_path / "db.sqlite3"
    query(tmp_path, content) if content else file.write_text("Some notes of mine. " * 20)
    before = file.read_bytes(), file.stat().st_mode
    assert said in refusal(tmp_path)
    assert (file.read_bytes(), file.stat().st_mode) == before


def test_a_mistyped_folder_is_not_made(tmp_path):
    assert "no database yet" in refusal(tmp_path / "typo")
    assert list(tmp_path.iterdir()) == []


def test_a_full_disk_gets_one_line_and_the_next_start_has_the_whole_course(tmp_path):
    write_table(simulate(learners=900, groups=[Plant(share=1)], seed=1), table := tmp_path / "answers.csv")
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (4_000_000, 4_000_000))
    data = tmp_path / "data"
    assert "If the disk is full" in refusal(data, table, preexec_fn=limit)
    learners = "SELECT count(DISTINCT learner) FROM collusion_edx_entry WHERE learner != ''"
    assert 0 < query(data, learners)[0][0] < 900
    with serving(data) as address:
        assert Browser().open(case_page(address))
    assert query(data, learners) == [(900,)]


def test_the_rest_api_is_below_the_secret_address(tmp_path):
    write_table(COURSE, table := tmp_path / "answers.csv")
    with serving(tmp_path, table) as address:
        browser, members = Browser(), "api/exam-integrity/v1/members/?page_size=1"
        first = json.loads(browser.open(address + members).text)
        second = json.loads(browser.open(first["next"]).text)
        assert {page["results"][0]["username"] for page in (first, second)} == set(*COURSE.truth)
        assert browser.refusal(urljoin(address, f"/{members}"))[0] == 403
