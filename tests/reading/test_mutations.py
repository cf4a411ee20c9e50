"""Seeded damage to events, lines and tables: never a crash, and never a submission that was not there."""

import copy
import json
import random
from collections import Counter

import pytest

from collusion_edx.errors import InputError
from collusion_edx.reading.logs.events import parse_event, parser_for
from collusion_edx.reading.logs.lines import LogLines, event_of, learner_key, parse_time
from collusion_edx.records.answers import without_empty_structures
from collusion_edx.records.facts import Answered, SkipError, Source
from collusion_edx.records.ledger import NOBODY, Ledger
from tests.reading.logs import (
    TUTOR,
    block,
    check,
    event,
    extracted,
    graded,
    lines,
    plain,
    read,
    request,
    rescore,
    timed_exam,
    wipe,
)
from tests.reading.tables.helpers import text
from tests.reading.test_placement import TIERS, old_url
from tests.reading.test_reports import GRADES, HEADER, response
from tests.reading.test_tables import CLEAN, KEY, WIDE

OTHERS = [
    rescore("q1", "a", True, time=9),
    wipe("q1", 11, 5),
    graded(11, 0.5, "Pass", 3),
    timed_exam("timed", 11, 0, 9),
    request(f"/xblock/{block('vertical', 'unit')}"),
    event("play_video", '{"id": "rocks"}', source="browser"),
    event("seq_goto", {"id": block("sequential", "quiz")}, source="browser"),
    event("problem_check", "input_q1_2_1=a", source="browser", page=old_url("quiz")),
    event("grade", {}),
    check(source="browser"),
    check() | {"event_type": "save_problem_success", "name": "save_problem_success"},
    *(one for _, tier in TIERS for one in tier if one["name"] != "problem_check"),
]
JUNK = [
    None,
    True,
    0,
    -1,
    1.5,
    10**30,
    float("nan"),
    "",
    " ",
    "None",
    "\0",
    "\ud83d",
    "\xb2",
    "%",
    "9" * 5000,
    [],
    [None],
]
JUNK += [{}, {"": {}}, [[[]]], "{", '"x"', "0001-01-01T00:00:00+23:59", "a/b/c", "block-v1:", "lb:a:b:c:d", "lib:a:b"]


def is_submission(record):
    return record is not None and isinstance(record.facts[0], Answered)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mutated(one, rng):
    one = copy.deepcopy(one)
    for _ in range(rng.randint(1, 3)):
        holder, key = rng.choice(list(places(one)))
        if rng.random() < 0.25:
            del holder[key]
        elif isinstance(holder[key], str) and rng.random() < 0.5:
            holder[key] = damaged(holder[key].encode(errors="replace") or b" ", rng).decode(errors="replace")
        else:
            holder[key] = copy.deepcopy(rng.choice(JUNK))
    return one


def damaged(data, rng):
    start = rng.randrange(len(data))
    end = rng.choice([start, start + 1, start + rng.randrange(40), len(data)])
    return (
        data[:start] + rng.choice([b"", b"", b'"', b",", b"{", b"\\", b"\0", b"\xff", b"\n", b"%", b"/"]) + data[end:]
    )


@pytest.mark.parametrize("seed", range(4))
def test_other_events_never_become_submissions(tmp_path, seed):
    rng = random.Random(seed)
    events = [mutated(rng.choice(OTHERS), rng) for _ in range(1500)]
    assert not any(is_submission(parse_event(one)) for one in events)
    assert [
        row["answer"] for row in extracted(read(tmp_path, [*events, check("q1", "real", user=5)]))["submissions"]
    ] == ["real"]


@pytest.mark.parametrize("seed", range(4))
def test_a_log_of_mutated_submissions_gives_what_the_live_parser_gives(tmp_path, seed):
    rng = random.Random(seed)
    events = [mutated(check(f"q{n}", f"a{n}", user=n + 1, time=n, referer=old_url("quiz")), rng) for n in range(600)]
    events = [one for one in events if "\\ud83d" not in json.dumps(one)]  # Only a log can hold half an emoji.
    records = [record for record in map(parse_event, events) if is_submission(record)]
    live = Ledger.of((NOBODY, fact, record.time) for record in records for fact in record.facts)
    expected = [(fact.item, fact.answer, time) for _, fact, time in without_empty_structures(live).rows()]
    assert len(expected) > 200
    assert Counter((row[3], row[5], row[8]) for row in plain(read(tmp_path, events))) == Counter(expected)


def outcome(one):
    try:
        parse = parser_for(one.event_type, Source.LOG)
        if not (said := parse and parse(one)):
            return None
        (course, given_id, username), time, facts = said
        return course, learner_key(given_id, username), username, parse_time(time), facts
    except SkipError as error:
        return error.reason


@pytest.mark.parametrize("seed", range(4))
def test_the_fast_path_for_lines_equals_a_json_loop(seed):
    rng = random.Random(seed)
    whole = [(rng.choice(["", TUTOR]) + json.dumps(rng.choice([check(), *OTHERS]))).encode() for _ in range(2500)]
    log = b"\n".join(damaged(line, rng) for line in whole) + b"\n"

    expected, unreadable = [], 0
    for line in log.split(b"\n"):
        line = line.strip(b"\0 ").decode(errors="replace")
        try:
            expected.append(outcome(event_of(json.loads(line[line.index("{") :]))))
        except (ValueError, SkipError):
            unreadable += bool(line)

    skipped = Counter()
    assert list(map(outcome, LogLines(skipped).events(log.decode(errors="replace").encode()))) == expected
    assert skipped.total() == unreadable
    assert min(unreadable, len(expected)) > 300


def test_a_cut_line_gives_nothing_even_if_an_event_lies_within_it(tmp_path):
    line = json.dumps(event("page_close", check(answer="inner")))
    reading = read(tmp_path, lines([*(line[:end] for end in range(1, len(line))), check(answer="whole")]))
    assert ([row[5] for row in plain(reading)], reading.unreadable) == (["whole"], len(line) - 1)


@pytest.mark.parametrize(
    "table", [CLEAN, text([*WIDE, KEY]), text([HEADER, response("ana")]), text(GRADES)], ids=range(4)
)
def test_a_damaged_table_is_read_or_refused(tmp_path, table):
    rng, outcomes = random.Random(0), Counter()
    for _ in range(120):
        content = damaged(table.encode(), rng)
        try:
            rows = extracted(read(tmp_path, content, "Fernhill.csv"))["submissions"]
        except InputError:
            outcomes["refused"] += 1
        else:
            outcomes["read"] += 1
            assert len(rows) <= 3 * content.count(b"\n")
    assert outcomes["refused"]
