import json
import os
import re
import signal
import subprocess
import sys

import pytest

from collusion_edx.analysis.settings import Settings
from collusion_edx.cli.arguments import options_of, parse
from collusion_edx.library.options import settings_from

from .process import COMMAND, on_a_terminal, start

HOSTILE = "[bold]é\x1b]0;title\x07\x9b2J\u202e:smile:"
SPELLED_OUT = r"[bold]é\x1b]0;title\x07\x9b2J\u202e:smile:"


@pytest.fixture
def hostile(simulated, table, tmp_path):
    path = tmp_path / "hostile.csv"
    text = table.read_text("utf-8").replace(simulated.groups[0][0].username, HOSTILE)
    path.write_text(text.replace(simulated.attempts.course_id, f"course {HOSTILE}"), "utf-8")
    return path


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["scan", "missing.log"], 1, "missing.log"),
        (["extract", "notes.txt"], 1, "notes.txt"),
        (["scan", "missing\n\x1b[2J.log"], 1, r"\x1b[2J.log"),
        (["scan", "notes.txt", "--report", "no/such/out.html"], 1, "Cannot write"),
        (["scan", "notes.txt", "--false-alarm-rate", "0.9"], 1, "false-alarm rate"),
        (["scan", "notes.txt", "--max-minutes", "nan"], 1, "minutes"),
        (["scan", "notes.txt", "--false-alarm-rate", "5"], 2, "5%"),
        (["scan", "notes.txt", "--since", "03/02/2026"], 2, "2026-03-02"),
        (["scan", "notes.txt", "--team", "ada"], 2, "commas"),
        (["scan", "notes.txt", "--method", "best"], 2, "spectral"),
        (["scan", "notes.txt", "--colour"], 2, "--colour"),
        (["demo", "--port", "70000"], 2, "port"),
        (["scan", "notes.txt", "--pairs", "notes.txt"], 1, ".csv"),
        (["scan", "notes.txt", "--case-files", "notes.txt"], 1, "Cannot write"),
        (["scan", "notes.txt", "--case-files", "no/such/folder"], 1, "Cannot write"),
        (["serve"], 2, "--data"),
        (["scan"], 2, "FILE"),
    ],
)
def test_bad_input_gets_one_line(cli, tmp_path, monkeypatch, arguments, status, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("Remember the milk.\n")
    ran = cli(*arguments)
    assert (ran.status, ran.out, ran.err.count("\n")) == (status, "", 1)
    assert cause in ran.err


def test_the_defaults_are_the_analysis_own():
    assert settings_from(options_of(parse(["scan", "x"]))) == Settings()


@pytest.mark.parametrize("command", ["scan", "extract", "compare", "demo", "serve"])
def test_help_says_what_a_file_is(cli, command):
    ran = cli(command, "--help")
    assert ran.status == 0
    assert "course_id, username, exam, item, answer, correct, time" in ran.out


def test_the_methods_parameters_have_a_help_of_their_own(cli):
    assert ["--ddclone-decay" in cli("scan", flag).out for flag in ("--help", "--help-methods")] == [False, True]


def test_help_loads_no_heavy_library():
    code = (
        "import atexit, sys; from collusion_edx.cli import main;"
        "atexit.register(lambda: print({'numpy', 'pandas', 'scipy', 'django'} & sys.modules.keys()));"
        "main(['scan', '--help'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


def test_a_terminal_gets_a_bar_and_a_table_that_fits(simulated, log):
    sent = on_a_terminal("scan", log)
    assert "Reading" in sent
    shown = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", sent[sent.index(simulated.attempts.course_id) :])
    assert max(map(len, shown.splitlines())) <= 80
    assert all(name in shown for group in simulated.truth for name in group)


@pytest.mark.parametrize("arguments", [["scan"], ["scan", "--json"], ["extract"], ["extract", "--json"]])
def test_users_text_does_not_act_on_a_terminal(hostile, arguments):
    sent = on_a_terminal(*arguments, hostile)
    assert not re.search("\x1b]|[\x07\x9b\u202e]", sent)
    assert "[bold]" in sent
    assert ":smile:" in sent


def test_users_text_is_spelled_out_in_text_and_whole_in_json(cli, hostile):
    assert cli("scan", hostile).out.count(SPELLED_OUT) >= 2
    (course,) = json.loads(cli("scan", hostile, "--json").out)["courses"]
    assert any(HOSTILE in group["members"] for group in course["groups"])


def test_output_survives_an_ascii_locale(hostile):
    out, err = start("scan", hostile, env={"PYTHONIOENCODING": "ascii"}).communicate()
    assert r"[bold]\xe9" in out
    assert "Traceback" not in err


@pytest.mark.parametrize("command", ["scan", "extract"])
def test_a_closed_pipe_ends_it_quietly(table, command):
    with start(command, table) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


@pytest.mark.parametrize("command", ["scan", "extract"])
def test_a_closed_standard_output_gets_one_line(table, command):
    ran = subprocess.run(["sh", "-c", '"$@" >&-', "sh", COMMAND, command, table], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr.count("\n")) == (1, 1)
    assert "Standard output is closed" in ran.stderr


def test_a_closed_standard_error_loses_no_result(table):
    ran = subprocess.run(["sh", "-c", '"$@" 2>&-', "sh", COMMAND, "scan", table], capture_output=True, text=True)
    assert (ran.returncode, "2 cases to review." in ran.stdout) == (0, True)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_scan_that_draws_nothing_loads_nothing_to_draw_with(table, options):
    code = (
        "import sys; from collusion_edx.cli import main; main(sys.argv[1:]);"
        "print({'sklearn', 'PIL', 'django.template'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code, "scan", table, *options], text=True).endswith("set()\n")


def test_ctrl_c_ends_it_quietly(tmp_path):
    os.mkfifo(tmp_path / "endless.log")
    process = start("scan", tmp_path / "endless.log", "--report", tmp_path / "out.html")
    with (tmp_path / "endless.log").open("w"):  # This returns once the command is reading.
        process.send_signal(signal.SIGINT)
        assert (process.communicate(), process.returncode) == (("", ""), 130)
    assert [path.name for path in tmp_path.iterdir()] == ["endless.log"]
