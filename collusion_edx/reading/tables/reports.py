"""The LMS's reports: Problem Responses, the ORA data report, and the two grade reports."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
from msgspec import Struct, structs
from msgspec.json import Decoder

from collusion_edx.analysis.inputs import Learner, UnreadWork
from collusion_edx.errors import InputError
from collusion_edx.records import keys
from collusion_edx.records.duplicates import SAME_CLICK_SECONDS
from collusion_edx.records.facts import (
    MAX_ID,
    MAX_TITLE,
    Answered,
    Fact,
    Graded,
    Placed,
    Skip,
    SkipError,
    Source,
    Unread,
)
from collusion_edx.records.ledger import NOBODY, Ledger

from ..logs.events import State, answers_in
from ..logs.lines import parse_time, payload
from ..written import Response, response_facts
from .cells import number_in
from .columns import TableFile, read_table
from .long_table import learner_of

REPORT_ROWS = 5000  # Where the LMS stops by default.

# In any other track the report says "not eligible" of those who passed too.
_CERTIFIED_TRACKS = frozenset(
    ["verified", "professional", "masters", "executive-education", "paid-executive-education", "paid-bootcamp"]
)


class _BankState(Struct):
    selected: list[tuple[str, str]] = []  # The type and name of each block that the learner was dealt.


_STATE, _BANK_STATE = Decoder(State), Decoder(_BankState)
_RESPONSE = Decoder(Response)
_BANKS = frozenset(["library_content", "itembank"])
_UNGRADED = frozenset(["course", "chapter", "sequential", "vertical", "video", "html", "discussion", "split_test"])


def read_responses(file: TableFile, unnamed: str) -> list[tuple[str, Ledger[Fact]]]:
    """A ledger for each course in a Problem Responses report. `unnamed` is that of blocks whose keys name none.

    Answers come from the column `state`, which no language changes.
    """
    names = ("username", "block_key", "state", "location", "title", "answer_id", "question", "answer")
    rows = list(read_table(file, file.header.positions(*names)).rows(*names))
    wording = {(row[0], row[1], row[5]): row[6:] for row in rows}
    courses: defaultdict[str, list[tuple[Learner, Fact, float]]] = defaultdict(list)
    placed: defaultdict[str, dict[str, tuple[Learner, Fact, float]]] = defaultdict(dict)
    unread, dealt, listed = Counter[str](), set[str](), set[str]()
    for username, block, state, location, title in dict.fromkeys(row[:5] for row in rows):
        try:
            if not (key := keys.block(block)):
                raise SkipError(Skip.NO_ITEM)
            if key.block_type in _BANKS:
                dealt |= {name for kind, name in payload(state.encode(), _BANK_STATE).selected if kind == "problem"}
            elif key.block_type == "problem":
                listed.add(key.block_id)
                course, exam = keys.course_of(block) or unnamed, _subsection(location)
                learner, (facts, time) = _learner(username), _submission(block, state, title)
                for fact in facts:
                    texts = wording.get((username, block, keys.split_item_key(fact.item)[1]), ("", ""))
                    courses[course].append((learner, _worded(fact, *texts), time))
                    if exam:
                        place = Placed(fact.item, " > ".join(exam)[:MAX_ID], exam[-1][:MAX_TITLE], False)
                        placed[course][fact.item] = NOBODY, place, np.nan
            elif key.block_type not in _UNGRADED:
                unread[key.block_type] += 1
        except SkipError as error:
            file.remarks.skipped[error.reason] += 1
    left_out = list(_left_out(unread, dealt - listed))
    if not courses:
        raise InputError(" ".join([f"{file.name} holds no answers to problems.", *(f"It {one}" for one in left_out)]))
    file.remarks.notes += [f"{file.name} {note}" for note in (*_cautions(len(rows)), *left_out)]
    return [(course, Ledger.of([*said, *placed[course].values()])) for course, said in courses.items()]


def _learner(username: str) -> Learner:
    if not username or len(username) > MAX_ID:
        raise SkipError(Skip.OVERSIZED if username else Skip.NO_LEARNER)
    return Learner(keys.name_key(username), username)


def _submission(block: str, state: str, title: str) -> tuple[tuple[Answered, ...], float]:
    held = payload(state.encode(), _STATE)
    if held.has_saved_answers and held.correct_map:
        raise SkipError(Skip.DRAFT)
    time = parse_time(str(held.last_submission_time)) if held.last_submission_time else np.nan
    return answers_in(keys.block_id(block), held, Source.TABLE, title), time


def _worded(fact: Answered, question: str, answer: str) -> Answered:
    shown = "" if answer == "Answer Text Missing" or fact.answer is None else answer
    return structs.replace(fact, title=question[:MAX_TITLE] or fact.title, shown=shown[:MAX_TITLE])


def _subsection(location: str) -> list[str]:
    """The path is course, section, subsection, unit and on; older releases begin it at the block that was chosen."""
    path = location.split(" > ")
    return path[1:3] if len(path) >= 5 else path[:-2]


def _cautions(rows: int) -> Iterable[str]:
    yield "holds each learner's last attempt only. Retries hide shared errors, which tracking logs keep."
    if REPORT_ROWS <= rows < REPORT_ROWS + 100:
        yield (
            f"looks cut at the LMS's limit of {REPORT_ROWS:,} rows. "
            "Download a report for each subsection or problem, and give them all."
        )


def _left_out(unread: Counter[str], missing: set[str]) -> Iterable[str]:
    if unread:
        counts = ", ".join(f"{kind} ({count:,})" for kind, count in sorted(unread.items()))
        yield f"has rows for other kinds of block, which are not read: {counts}."
    if missing:
        yield (
            f"lacks problems that a library or item bank dealt to learners: {len(missing):,}. Older releases of the "
            "LMS report only those dealt to whoever asks. Tracking logs have them all."
        )


def read_open_responses(file: TableFile, unnamed: str) -> list[tuple[str, Ledger[Fact]]]:
    """A ledger for each course in an ORA data report."""
    names = (
        "submitter",
        "anonymized_student_id",
        "location",
        "problem_name",
        "date_time_response_submitted",
        "response",
    )
    if not file.header.has("location"):
        raise InputError(f"{file.name} lacks the column Location, which says what was answered. Download it again.")
    rows = []
    for username, anonymous, block, title, when, answer in read_table(file, file.header.positions(*names)).rows(*names):
        try:
            if not keys.block(block):
                raise SkipError(Skip.NO_ITEM)
            facts = response_facts(keys.block_id(block), payload(answer.encode(), _RESPONSE), Source.TABLE, title)
            rows.append(
                (keys.block_id(block), facts, _learner(username or anonymous), parse_time(when) if when else np.nan)
            )
        except SkipError as error:
            file.remarks.skipped[error.reason] += 1
    if not rows:
        raise InputError(f"{file.name} holds no open responses.")
    if any(keys.is_anonymous(learner.key) for _, _, learner, _ in rows):
        file.remarks.notes.append(
            f"{file.name} lacks usernames, so learners go by their anonymized ids. "
            "An LMS stores none of those: a backfill brings their responses."
        )
    # The report does not say what a team handed in. Its members' copies are written one just after another.
    times = defaultdict(set)
    for _, facts, _, time in rows:
        times[facts].add(time)
    teams = {facts for facts, some in times.items() if len(some) > 1 and np.ptp(list(some)) < SAME_CLICK_SECONDS}
    courses: defaultdict[str, list[tuple[Learner, Fact, float]]] = defaultdict(list)
    for problem, facts, learner, time in rows:
        said = (Unread(problem, UnreadWork.TEAM),) if facts in teams else facts
        courses[keys.course_of(problem) or unnamed] += [(learner, fact, time) for fact in said]
    return [(course, Ledger.of(said)) for course, said in courses.items()]


def read_grades(file: TableFile) -> Ledger[Fact]:
    names = ("student_id", "username", "grade", "certificate_eligible", "enrollment_track")
    grades = {}
    for key, username, grade, eligible, track in read_table(file, file.header.positions(*names)).rows(*names):
        percent = number_in(grade)
        if percent is None or not 0 <= percent <= 2:  # Extra credit can pass 1, but points out of 100 are no share.
            file.remarks.skipped[Skip.MALFORMED] += 1
        elif not key and not username:
            file.remarks.skipped[Skip.NO_LEARNER] += 1
        else:
            says = eligible.upper() == "Y" or (eligible.upper() == "N" and track.lower() in _CERTIFIED_TRACKS)
            grades[learner_of(key, username)] = Graded(min(percent, 1.0), eligible.upper() == "Y" if says else None)
    return Ledger.of((learner, grade, np.nan) for learner, grade in grades.items())


def names_course(file_name: str, course_id: str) -> bool:
    """The LMS begins a report's name with the course's organisation, number and run."""
    parts = re.findall(r"[^\W_]+", course_id.rpartition(":")[2])
    return bool(
        re.search(r"(?<![^\W_])" + r"[\W_]".join(map(re.escape, parts)) + "_(?:problem_)?grade_report", file_name)
    )
