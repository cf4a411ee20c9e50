import bz2
import csv
import gzip
import io
import json
import lzma
import multiprocessing
import os
import random
import threading
import time
import zipfile
import zlib
from collections import Counter

import pytest
from xopen import xopen

from collusion_edx.analysis.inputs import Action, Grade, Learner
from collusion_edx.errors import InputError
from collusion_edx.reading import files
from collusion_edx.reading.files import read_files
from collusion_edx.reading.logs import collecting
from collusion_edx.records.facts import Skip
from tests.reading.logs import (
    COURSE,
    START,
    TUTOR,
    block,
    check,
    column,
    event,
    graded,
    lines,
    moments_of,
    plain,
    read,
    request,
    saved,
    show_answer,
    timed_exam,
    transaction,
    wipe,
)

EVENTS = [check(f"q{n % 7}", f"caf\xe9 {n * n}", n % 3 == 0, user=n // 7, time=n) for n in range(700)]


@pytest.fixture
def clean(tmp_path):
    found = plain(read(tmp_path, EVENTS, "clean.log"))
    assert len(found) == len(EVENTS)
    return found


def split(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def docker(one, size=150, stream="stderr"):
    return [json.dumps({"log": part, "stream": stream}) for part in split(TUTOR + json.dumps(one) + "\n", size)]


def kubernetes(one, size=150, stream="stderr"):
    *parts, last = split(TUTOR + json.dumps(one), size)
    return [
        f"2031-03-04T10:00:05.3Z {stream} {mark} {part}" for mark, part in [*(("P", p) for p in parts), ("F", last)]
    ]


@pytest.mark.parametrize("wrap", [docker, kubernetes])
@pytest.mark.parametrize("size", [30, 150, 10_000])
def test_split_lines_are_joined(tmp_path, clean, wrap, size):
    reading = read(tmp_path, [line for one in EVENTS for line in wrap(one, size)])
    assert (plain(reading), reading.skipped) == (clean, {})


@pytest.mark.parametrize("wrap", [docker, kubernetes])
def test_two_streams_interleave_and_the_last_line_lacks_its_end(tmp_path, wrap):
    first, second = wrap(check(user=1), stream="stdout"), wrap(check(user=2))
    mixed = [line for pair in zip(first, second, strict=True) for line in pair]
    reading = read(tmp_path, mixed + wrap(check(user=3))[:2])
    assert column(reading, "learner") == ["1", "2"]
    assert reading.skipped == {Skip.BROKEN: 1}


def in_csv(*cells):
    out = io.StringIO()
    csv.writer(out, lineterminator="").writerow(cells)
    return out.getvalue()


WRAPPERS = {
    "vector": lambda line: json.dumps({"kubernetes": {"container_name": "lms"}, "message": line}),
    "graylog": lambda line: json.dumps({"name": "tracking", "short_message": TUTOR + line, "level": 6}),
    "cloudwatch": lambda line: json.dumps({"logEvents": [{"id": "1", "message": "started"}, {"message": line}]}),
    "elasticsearch": lambda line: json.dumps({"_index": "logs", "_source": json.loads(line)}),
    "loki": lambda line: json.dumps({"values": [["1931", json.dumps({"body": line})]]}),
    "with fields copied out": lambda line: json.dumps(
        json.loads(line) | {"message": line, "event": None, "context": {}}
    ).replace('"event": null, ', ""),
    "csv": lambda line: in_csv("2031-03-04 10:00:01", TUTOR + line, "lms"),
    "context as text": lambda line: json.dumps(
        {k: v if k not in ("context", "event") else json.dumps(v) for k, v in json.loads(line).items()}
    ),
}


@pytest.mark.parametrize("collector", WRAPPERS)
def test_events_in_a_collectors_wrapper(tmp_path, clean, collector):
    whole = [json.dumps(one) for one in EVENTS]
    reading = read(tmp_path, list(map(WRAPPERS[collector], whole)))
    assert (plain(reading), reading.skipped) == (clean, {})


def test_what_cannot_be_unwrapped_is_counted(tmp_path):
    cut = json.dumps({"message": json.dumps(check(user=12))[:-30]})
    reading = read(tmp_path, [check(), cut, check(user=13) | {"context": '{"user_id": 13'}])
    assert (column(reading, "learner"), reading.skipped) == (["11"], {Skip.BROKEN: 1, Skip.MALFORMED: 1})


def test_an_answer_that_looks_like_an_event_stays_an_answer(tmp_path):
    forged = json.dumps(check(user=99))
    assert column(read(tmp_path, [check(answer=forged) | {"page": {}}]), "learner") == ["11"]
    rows = [in_csv("sam", f"q{number}", answer, 0) for number, answer in enumerate(["a", forged, "b"])]
    assert set(column(read(tmp_path, ["username,item,answer,correct", *rows], "a.csv"), "learner")) == {"sam"}


def test_only_logs_get_the_note_that_staff_count_as_learners(tmp_path):
    assert "--exclude" in read(tmp_path, EVENTS[:1]).staff_note
    assert read(tmp_path, "username,item,answer,correct\nsam,q1,A,0\n", "a.csv").staff_note is None


def test_each_course_has_its_own_notes(tmp_path):
    reading = read(tmp_path, [check(), *transaction("t", "q1", "quiz"), check(course="Fernhill/GEO101/2013")])
    notes = {course.course_id: [note.partition(": ")[0] for note in course.notes] for course in reading.courses}
    assert (notes, reading.notes) == ({COURSE: [], "Fernhill/GEO101/2013": ["Fernhill/GEO101/2013"]}, ())


def test_show_answer_and_exam_starts_count_once_each(tmp_path):
    presses = [show_answer("q1", time=5.0004), show_answer("q1", time=5), show_answer("q1", user=12, time=70)]
    sitting = [timed_exam("quiz", 11, -60), timed_exam("quiz", 11, -60, 90), timed_exam("other", 11, 500)]
    given = read(tmp_path, [check(), *presses, show_answer("q9"), *sitting]).courses[0].attempts
    item, start = given.items[0].key, START.timestamp()
    assert moments_of(given, given.show_answer, given.items) == [("11", item, start + 5), ("12", item, start + 70)]
    assert moments_of(given, given.exam_starts, given.exams) == [("11", block("sequential", "quiz"), start - 60)]


def test_a_collector_may_strip_dockers_newlines(tmp_path, clean):
    assert plain(read(tmp_path, [json.dumps({"log": TUTOR + json.dumps(one)}) for one in EVENTS])) == clean


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_log_saved_again(tmp_path, clean, encoding, newline):
    text = newline.join(json.dumps(one, ensure_ascii=False) for one in EVENTS)
    reading = read(tmp_path, text.encode(encoding))
    assert (plain(reading), reading.skipped) == (clean, {})


def compressed(folder, kind):
    with xopen(folder / f"packed.{kind}", "wb", threads=0) as file:
        file.write(lines(EVENTS).encode())
    return (folder / f"packed.{kind}").read_bytes()


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zst"])
def test_compression_is_told_from_the_content(tmp_path, clean, kind):
    assert plain(read(tmp_path, compressed(tmp_path, kind), "tracking.log-20310304")) == clean
    assert plain(read(tmp_path, EVENTS, f"unpacked-by-a-browser.{kind}")) == clean


def test_a_zip_file(tmp_path, clean):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("logs/a.log", lines(EVENTS[:400]))
        archive.writestr("logs/b.gz", gzip.compress(lines(EVENTS[300:]).encode()))
        archive.writestr("__MACOSX/._a.log", "junk")
    reading = read_files([tmp_path / "logs.zip"])
    assert (plain(reading), reading.skipped) == (clean, {})


@pytest.mark.parametrize("share", [0.2, 0.5, 0.99])
@pytest.mark.parametrize(
    ("pack", "unpacker"), [(gzip.compress, lambda: zlib.decompressobj(31)), (lzma.compress, lzma.LZMADecompressor)]
)
def test_a_cut_off_archive_gives_what_it_holds_and_says_so(tmp_path, pack, unpacker, share):
    packed = pack(lines(EVENTS).encode())
    cut = packed[: int(share * len(packed))]
    held = unpacker().decompress(cut).count(b"\n")
    reading = read(tmp_path, cut)
    assert column(reading, "answer") == [one["event"]["answers"].copy().popitem()[1] for one in EVENTS[:held]]
    assert "cut off" in reading.notes[0]


def test_a_cut_off_zstd_file_gives_its_whole_blocks(tmp_path):
    reading = read(tmp_path, compressed(tmp_path, "zst")[:-20])
    assert len(column(reading, "answer")) > len(EVENTS) / 2
    assert "cut off" in reading.notes[0]


def test_overlapping_files_in_folders_count_once(tmp_path, clean):
    folder = tmp_path / "logs"
    (folder / "old").mkdir(parents=True)
    saved(folder, [TUTOR + json.dumps(one) for one in EVENTS[200:]])
    saved(folder, gzip.compress(lines(EVENTS[:500]).encode()), "old/tracking.log-1.gz")
    saved(folder, "", "just-rotated.log")
    saved(folder, "Collected on Monday.\n", "notes.txt")
    saved(folder, [check(user=999)], ".hidden")
    reading = read_files([folder, folder / "tracking.log"])
    assert (plain(reading), reading.skipped) == (clean, {})
    assert [note for note in reading.notes if "left out" in note] == [reading.notes[0]]
    assert "notes.txt" in reading.notes[0]


def test_a_pipe(tmp_path, clean):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=saved, args=(tmp_path, EVENTS, "pipe"))
    writer.start()
    assert plain(read_files([tmp_path / "pipe"], workers=2)) == clean
    writer.join()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        ("", "holds no tracking events"),
        ("Monday\n{}\n", "holds no tracking events"),
        (random.Random(0).randbytes(5000), "holds no tracking events"),
        (json.dumps(EVENTS[:2], indent=1), "one JSON array"),
        (bz2.compress(lines(EVENTS).encode())[:500], "cut off"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"\xd0\xcf\x11\xe0 and more", "Save it as .xlsx"),
    ],
    ids=range(8),
)
def test_a_file_of_no_use_gets_one_line_that_names_it(tmp_path, content, cause):
    path = tmp_path / "absent" if content is None else saved(tmp_path, content)
    with pytest.raises(InputError, match=cause) as refusal:
        read_files([saved(tmp_path, EVENTS[:1], "good.log"), path])
    assert str(refusal.value).startswith(str(path))
    assert "\n" not in str(refusal.value)


def test_bad_lines_are_counted_by_reason(tmp_path):
    whole = json.dumps(check())
    ignored = json.dumps(event("page_close", ""))
    bad = ["# a remark", '{"level": "info"}', whole[:-9], ignored[:-1], ignored[:40] + ignored, "\0\0", ""]
    bad += [check(user=None, username=""), check() | {"time": "soon"}, check() | {"event": {"answers": 3}}]
    reading = read(tmp_path, [*bad, check()])
    assert reading.skipped == {Skip.NO_EVENT: 2, Skip.BROKEN: 3, Skip.MALFORMED: 1, Skip.NO_LEARNER: 1, Skip.NO_TIME: 1}
    assert (reading.unreadable, len(plain(reading))) == (5, 1)
    assert "3 lines skipped: cut off or not valid JSON." in reading.notes


def test_what_only_pythons_json_accepts(tmp_path):
    odd = check(answer="half \ud83d")
    odd["event"]["grade"] = float("nan")
    assert column(read(tmp_path, [odd | {"page": {"odd": 1}}]), "answer") == ["half ?"]


def test_a_click_that_was_logged_twice_is_one_but_a_quick_retry_is_not(tmp_path):
    twice = [check(time=0.100), check(time=0.104) | {"event_type": "save_problem_check"}]
    reading = read(tmp_path, [*twice, check(time=0.9, attempt=2), check(time=60, attempt=2)])
    assert [time[17:23] for time in column(reading, "time")] == ["00.100", "00.900", "00.000"]


def test_a_learner_from_before_user_ids_is_one_learner(tmp_path):
    early = check("q1", user=None, username="odile")
    reading = read(tmp_path, [early, check("q2", username="odile", time=9), check("q1", user=None, username="11")])
    assert set(reading.courses[0].attempts.learners) == {Learner("11", "odile"), Learner("name:11", "11")}


def test_deleted_state_marks_only_that_learners_earlier_work_on_that_problem(tmp_path):
    work = [check(time=1), check("q2", time=2), check(user=12, time=3), check(time=20)]
    reading = read(tmp_path, [wipe("q1", 11, 10), wipe("q9", 11, 30), *work])
    assert reading.courses[0].attempts.deleted.tolist() == [True, False, False, False]
    assert column(reading, "final") == [False, True, True, True]


def test_activity_counts_once_and_the_latest_grade_stands(tmp_path):
    plays = [event("play_video", {"id": name}, source="browser", time=n) for n, name in enumerate("aba")]
    page = request(f"/xblock/{block('vertical', 'unit')}", user=12, time=7)
    events = [*plays, page, graded(11, 0.9, "A", 50), graded(11, 0.2, "", 40), graded(13, 0.1, "", 1)]
    (course,) = read(tmp_path, events + events).courses
    activity = course.activity
    rows = zip(activity.learner, activity.action, activity.target, strict=True)
    assert [(activity.learners[who], action, target) for who, action, target in rows] == [
        *(("11", Action.VIDEO, video) for video in (1, 2, 1)),
        ("12", Action.PAGE, 0),
    ]
    assert course.grades == {"11": Grade(0.9, True), "13": Grade(0.1, False)}


def test_one_course_can_be_chosen(tmp_path):
    path = saved(tmp_path, [check(), check(course="Fernhill/GEO101/2013")])
    assert [course.course_id for course in read_files([path], course=COURSE).courses] == [COURSE]
    with pytest.raises(InputError, match="Fernhill/GEO101/2013"):
        read_files([path], course="course-v1:No+Such+Course")


@pytest.mark.parametrize(
    ("wrap", "threads"),
    [(lambda one: [json.dumps(one)], 2), (docker, 1), (kubernetes, 1)],
    ids=["bare", "docker", "cri"],
)
def test_several_processes_read_what_one_does(tmp_path, monkeypatch, wrap, threads):
    if threads > 1:  # The helpers then start afresh, and are no forks.
        monkeypatch.setattr(threading, "active_count", lambda: threads)
    halves = [transaction(f"t{n}", f"q{n}", f"exam{n % 2}") for n in range(7)]
    events = [*(half for half, _ in halves), *EVENTS, wipe("q1", 3, 900), *(half for _, half in halves)]
    text = [line for one in events for line in wrap(one)]
    paths = [
        saved(tmp_path, ["junk", *text, "junk"]),
        saved(tmp_path, gzip.compress(lines(text).encode())[:-99], "a.gz"),
    ]
    alone = read_files(paths)
    for module in files, collecting:
        monkeypatch.setattr(module, "PIECE", 10_000)
    assert len(files._log_pieces(paths[0])) > (1 if wrap not in (docker, kubernetes) else 0)
    progress, called = [], []
    absorb = collecting.Collector.absorb
    monkeypatch.setattr(collecting.Collector, "absorb", lambda own, part: called.append(part) or absorb(own, part))
    read = collecting._Queue.read

    def read_once_the_helper_has_begun(queue, *arguments):
        while not multiprocessing.parent_process() and not queue.taken.value:
            time.sleep(0.01)
        read(queue, *arguments)

    monkeypatch.setattr(collecting._Queue, "read", read_once_the_helper_has_begun)
    shared = read_files(
        paths,
        workers=2,
        progress=lambda done, total: progress.append(done / total),
        meanwhile=lambda: called.append("meanwhile"),
    )
    assert (plain(shared), shared.skipped, shared.notes) == (plain(alone), alone.skipped, alone.notes)
    assert progress == sorted(progress)
    assert (progress[-1], called[0]) == (1, "meanwhile")
    assert called[1].events, "the helper read nothing"


def test_the_collector_grows_with_distinct_rows_only(monkeypatch):
    monkeypatch.setattr(collecting, "_SLACK", 100)
    collector = collecting.Collector()
    collector.read([lines(EVENTS).encode()] * 30, Counter())
    assert collector.events == 30 * len(EVENTS)
    assert len(collector) <= 3 * len(EVENTS)


def test_a_helper_that_is_killed_gives_an_error_and_no_partial_result(tmp_path, monkeypatch):
    for module in files, collecting:
        monkeypatch.setattr(module, "PIECE", 10_000)
    others = set(multiprocessing.active_children())
    monkeypatch.setattr(threading, "active_count", lambda: 2)  # A fork could be done before it is killed.

    def kill_the_helper():
        (helper,) = set(multiprocessing.active_children()) - others
        helper.kill()

    with pytest.raises(MemoryError, match="was killed"):
        read_files([saved(tmp_path, EVENTS)], workers=2, meanwhile=kill_the_helper)
