"""Written answers from files: tables, tracking logs and the ORA data report."""

import json
from datetime import UTC, datetime, timedelta

import pytest

import collusion_edx
from collusion_edx.analysis.inputs import UnreadWork
from collusion_edx.analysis.published import DEFAULT, METHODS
from collusion_edx.cli import main
from collusion_edx.errors import InputError
from collusion_edx.reading.files import read_files
from collusion_edx.reading.written import as_plain_text
from collusion_edx.records.facts import MAX_ANSWER
from tests.lms import COURSE, usage_key
from tests.shared_text.classes import DEFINITIONS, ESSAY, changed, classmates, write_csv

TEXTS = [ESSAY, changed(ESSAY), *classmates(18)]
BLOCK = usage_key("openassessment", "essay")
NOON = datetime(2026, 3, 2, 12, 0, 0, 134772, UTC)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # The notes of a scan.
PAIR = [("shared-text", {"l0", "l1"})]


def found(*paths):
    return [(group.kind, set(group.members)) for group in collusion_edx.scan(list(paths)).groups.itertuples()]


def attempts_in(*paths):
    [course] = read_files(list(paths)).courses
    return course.attempts


def written_items(path):
    return [item.title for item in attempts_in(path).items if item.written]


def line(who, name, payload, minutes=0, source="server"):
    module = {"display_name": "Essay", "usage_key": BLOCK}
    return json.dumps(
        {
            "event_type": name,
            "event_source": source,
            "username": f"l{who}",
            "context": {"course_id": COURSE, "user_id": 100 + who, "module": module},
            "time": (NOON + timedelta(minutes=who + minutes, seconds=0.1)).isoformat(),
            "event": payload,
        }
    )


def handed_in(who, *texts, minutes=0, name="create_submission", files=(), **more):
    answer = {"parts": [{"text": text} for text in texts], "file_keys": list(files)}
    payload = {"submitted_at": (NOON + timedelta(minutes=who + minutes)).isoformat(), "answer": answer}
    return line(who, f"openassessmentblock.{name}", payload, minutes, **more)


def log_of(tmp_path, *more, texts=TEXTS):
    path = tmp_path / "tracking.log"
    path.write_text("\n".join([*(handed_in(who, text) for who, text in enumerate(texts) if text), *more]) + "\n")
    return path


def report_of(tmp_path, *, named=True, step=timedelta(minutes=1)):
    head = ["Submission ID", "Location", "Problem Name", "Item ID", *["Username"] * named, "Anonymized Student ID"]
    rows = [
        [f"id{who}", BLOCK, "Essay", who, *[f"l{who}"] * named, f"{who + 2**127:032x}", NOON + who * step, answer, ""]
        for who, answer in enumerate(json.dumps({"parts": [{"text": text}]}, ensure_ascii=False) for text in TEXTS)
    ]
    head += ["Date/Time Response Submitted", "Response", "Assessment Details"]
    return write_csv(tmp_path / "ORA_data.csv", [head, *rows])


@pytest.mark.parametrize(
    ("head", "mark"),
    [(["correct"], [""]), ([], []), (["points"], ["7"]), (["key"], [""]), (["correct"], ["0"])],
    ids=["no marks", "no column for them", "a teacher's points", "no key", "marked wrong"],
)
def test_a_table_of_essays(tmp_path, head, mark):
    rows = [[f"l{who}", "essay", text, *mark] for who, text in enumerate(TEXTS)]
    assert found(write_csv(tmp_path / "a.csv", [["username", "item", "answer", *head], *rows])) == PAIR


@pytest.mark.parametrize("key", [True, False])
def test_a_wide_table_of_essays(tmp_path, key):
    rows = [[f"l{who}", "ab"[who % 2], text, ESSAY] for who, text in enumerate(TEXTS)]
    rows = [["username", "q1", "Why?", "Teacher's feedback"], *[["key", "a", "", ""]] * key, *rows]
    path = write_csv(tmp_path / "a.csv", rows if key else [[*row[:1], *row[2:]] for row in rows])
    assert written_items(path) == ["Why?"]
    assert found(path) == PAIR


def test_long_options_and_marked_short_answers_are_not_written_answers(tmp_path):
    rows = [["username", "item", "answer", "correct"]]
    for who, text in enumerate(classmates(20, 6)):
        rows += [[who, "opinion", DEFINITIONS[who % 4], ""], [who, "typed", text, who % 2], [who, "why", text, ""]]
        rows += [[who, "choice", classmates(4)[who % 4], int(who % 4 == 0)]]
    assert written_items(write_csv(tmp_path / "a.csv", rows)) == ["why"]


def test_options_still_need_their_marks(tmp_path):
    rows = [["username", "item", "answer"], *([who, "q1", DEFINITIONS[who % 4]] for who in range(20))]
    with pytest.raises(InputError, match="lacks the column correct"):
        found(write_csv(tmp_path / "a.csv", rows))


def test_a_very_long_text_is_cut_and_not_dropped(tmp_path):
    texts = [ESSAY + " and so on" * MAX_ANSWER, *TEXTS[1:]]
    rows = [["username", "item", "answer"], *([f"l{who}", "essay", text] for who, text in enumerate(texts))]
    for path in write_csv(tmp_path / "a.csv", rows), log_of(tmp_path, texts=texts):
        assert MAX_ANSWER - 2 < max(map(len, attempts_in(path).answers)) <= MAX_ANSWER
        assert found(path) == PAIR


def test_a_log_and_the_table_extracted_from_it(tmp_path, capsys):
    log = log_of(tmp_path, handed_in(30, "First part.\nSecond line.", "", files=["a.pdf"]))
    assert found(log) == PAIR
    attempts = attempts_in(log)
    assert attempts.unread == {UnreadWork.FILES: 1}
    assert [item.key for item in attempts.items] == [f"{BLOCK}#1", f"{BLOCK}#2"]
    main(["extract", str(log)])
    (tmp_path / "a.csv").write_text(capsys.readouterr().out, newline="")
    assert found(tmp_path / "a.csv") == PAIR


@pytest.mark.parametrize(
    "second",
    [
        [line(1, "openassessmentblock.save_submission", {"saved_response": {"answer": {"parts": [{"text": ESSAY}]}}})],
        [handed_in(1, ESSAY, name="create_team_submission")],
        [handed_in(1, ESSAY, source="browser")],
        [handed_in(1, ESSAY), line(1, "edx.grades.problem.state_deleted", {"user_id": 101, "problem_id": BLOCK}, 5)],
        [handed_in(1, ESSAY), handed_in(1, classmates(1, seed=7)[0], minutes=5)],
        [handed_in(0, changed(ESSAY), minutes=5)],
    ],
    ids=["a draft", "a team's", "forged in a browser", "deleted by staff", "replaced", "one learner's resubmission"],
)
def test_what_is_no_evidence(tmp_path, second):
    assert not found(log_of(tmp_path, *second, texts=[ESSAY, "", *TEXTS[2:]]))


def test_the_ora_report_alone_and_beside_a_log(tmp_path):
    assert found(report_of(tmp_path)) == PAIR
    both = report_of(tmp_path), log_of(tmp_path)
    assert found(*both) == PAIR
    assert len(attempts_in(*both).time) == len(TEXTS)


def test_nobody_matches_their_own_text_in_a_report_without_usernames(tmp_path):
    assert [len(members) for _, members in found(report_of(tmp_path, named=False))] == [2]
    assert found(report_of(tmp_path, named=False), log_of(tmp_path)) == PAIR


def test_a_team_in_the_report_is_known_by_its_times(tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "TEXTS", [ESSAY, ESSAY, *TEXTS[2:]])
    assert found(report_of(tmp_path)) == PAIR
    team = report_of(tmp_path, step=timedelta(milliseconds=30))
    assert (found(team), attempts_in(team).unread) == ([], {UnreadWork.TEAM: 2})


@pytest.mark.parametrize(
    ("given", "plain"),
    [
        ("<p>One &amp; <b>t</b>wo</p>\n<p>&nbsp;</p><ul><li>a</li><li>b<br>c</li></ul>", "One & two\na\nb\nc"),
        ("<p>As she says:</p><blockquote><p>No.</p></blockquote>", "As she says:\n“No.”"),
        ("<p>x<script>alert(1)</script> &lt;y&gt; <![z</p>", "x <y> <![z"),
        ("if a < b and c > d, use vector<int> &amp;", "if a < b and c > d, use vector<int> &amp;"),
        ("The tag <p> opens a paragraph, and ends with </p>", "The tag <p> opens a paragraph, and ends with </p>"),
    ],
)
def test_rich_text_becomes_text_and_typed_text_stays(given, plain):
    assert as_plain_text(given) == plain


@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_on_a_course_of_essays_alone(tmp_path, capsys, method):
    assert main(["scan", str(log_of(tmp_path)), "--method", method, "--report", str(tmp_path / "report.html")]) == 0
    assert ("l1" in capsys.readouterr().out) == (method == DEFAULT)
