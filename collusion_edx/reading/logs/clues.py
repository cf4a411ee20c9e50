"""What only whole logs show: links between problems, units and subsections, and scores that went unsaved."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from math import nan
from typing import Annotated
from urllib.parse import parse_qsl

import numpy as np
from msgspec import Meta, Struct
from msgspec.json import Decoder
from opaque_keys import InvalidKeyError
from opaque_keys.edx.keys import CourseKey

from collusion_edx.analysis.arrays import joint_codes, last_rows, latest_before
from collusion_edx.records import keys
from collusion_edx.records.facts import MAX_ID, MAX_TITLE, Clue, Fact, Hinted, WentUnsaved
from collusion_edx.records.ledger import NOBODY, Ledger

from .lines import Event, RawRecord, parse_times, payload

_Id = Annotated[str, Meta(max_length=MAX_ID)]

_OLD_URL = re.compile(r"/courses/([^/]+(?:/[^/]+/[^/]+)?)/courseware/[^/]+/([^/?#]+)")
_UNIT_URL = re.compile(r"/xblock/([^/?#]+)")
_NEW_URL = re.compile(r"/course/[^/]+/([^/?#]+)/([^/?#]+)")
_LONGEST = 12 * MAX_ID


class _Half(Struct, gc=False):
    """Two grade events of one transaction name a problem and its subsection."""

    event_transaction_id: _Id | None = None
    course_id: _Id | None = None
    problem_id: _Id = ""
    block_id: _Id = ""


class _Exam(Struct, gc=False):
    exam_content_id: _Id
    exam_name: str


class _Navigation(Struct, gc=False):
    id: str = ""


_HALF, _EXAM, _NAVIGATION, _TEXT = Decoder(_Half), Decoder(_Exam), Decoder(_Navigation), Decoder(str)
_SUBSECTION_REQUEST = re.compile(
    r"/api/courseware/sequence/([^/]+)|/courses/.+/xblock/([^/]+)/handler/(?:xmodule_handler/)?(?:goto_position|get_completion)"
)


_Link = tuple[Clue, str | None, str, str]  # Its kind, its course and its two ends.
ClueFinder = Callable[["Clues", Event], RawRecord | None]  # It keeps a clue, or returns one that is about a learner.


class Clues:
    """Each link once, with the last time that it was seen. Keys and times stay as logged until the end."""

    def __init__(self) -> None:
        self._latest: dict[_Link, str] = {}
        # The halves that wait for their partner, by transaction: course, block and time.
        self._submitted: dict[str, tuple[str | None, str, str]] = {}
        self._calculated: dict[str, tuple[str | None, str, str]] = {}

    def absorb(self, other: Clues) -> None:
        for link, time in other._latest.items():
            self._saw(link, time)
        self._submitted |= other._submitted
        self._calculated |= other._calculated

    def hints(self) -> Iterator[tuple[str, Hinted, float]]:
        """Each with its course and time."""
        links = list(self._latest.items())
        for kind, halves in (Clue.SUBMITTED_IN, self._submitted), (Clue.CALCULATED_IN, self._calculated):
            links += (((kind, course, name, block), time) for name, (course, block, time) in halves.items())
        times = parse_times([time for _, time in links]).tolist()
        for ((kind, named, subject, link), _), time in zip(links, times, strict=True):
            block = subject if kind == Clue.TITLE else link
            if course := keys.course_id(named) or keys.course_of(block) or keys.course_without_run(block):
                subject = keys.block_id(subject) if kind == Clue.GRADED else subject
                yield course, Hinted(kind, subject, link if kind == Clue.TITLE else keys.block_id(link), 1), time

    def find_in_addresses(self, events: Sequence[Event]) -> None:
        """Any event's page or referer may be an address of the new interface."""
        for url in {*[event.referer for event in events], *[event.page for event in events]}:
            if url and "/course/" in url and (found := unit_in_subsection(url)):
                self._saw((Clue.UNIT_URL, None, *found), "")

    def find_in_grade(self, event: Event) -> None:
        half = payload(event.event, _HALF)
        name, course = half.event_transaction_id, half.course_id or event.context.course_id
        if not name or name == "None" or event.event_source == "browser":
            return
        if half.problem_id:
            if calculated := self._calculated.pop(name, None):
                self._saw((Clue.GRADED, course, half.problem_id, calculated[1]), event.time)
            else:
                self._submitted[name] = course, half.problem_id, event.time
        elif half.block_id:
            if submitted := self._submitted.pop(name, None):
                self._saw((Clue.GRADED, submitted[0], submitted[1], half.block_id), submitted[2])
            else:
                self._calculated[name] = course, half.block_id, event.time

    def find_in_exam(self, event: Event) -> None:
        exam = payload(event.event, _EXAM)
        subsection, title = keys.block_of_type(exam.exam_content_id, "sequential"), exam.exam_name.strip()[:MAX_TITLE]
        if subsection and title and event.event_source != "browser":
            self._saw(
                (Clue.TITLE, keys.course_of(subsection) or event.context.course_id, subsection, title), event.time
            )

    def find_in_browser_check(self, event: Event) -> None:
        """Before 2015 only the browser's twin of a submission says on which page it was made."""
        if event.page and event.event_source == "browser" and keys.block_of_type(block_shown(event.page), "sequential"):
            course, subsection = event.context.course_id, block_shown(event.page)
            for field, _ in parse_qsl(payload(event.event, _TEXT).strip('"'), keep_blank_values=True):
                if field.startswith("input_") and len(field) < MAX_ID:
                    input_id = field.removeprefix("input_").removesuffix("[]")
                    self._saw((Clue.PAGE, course, input_id, subsection), event.time)

    def _saw(self, link: _Link, time: str) -> None:
        if time >= self._latest.get(link, ""):
            self._latest[link] = time


def finder_for(name: str) -> ClueFinder | None:
    if name.startswith("edx.special_exam."):
        return Clues.find_in_exam
    if name.startswith(("seq_", "edx.ui.lms.sequence.")):
        return _navigation
    if found := _SUBSECTION_REQUEST.match(name):
        return _entry_finder(found[1] or found[2])
    return _FINDERS.get(name)


def with_visits_counted(ledger: Ledger[Fact]) -> Ledger[Fact]:
    """Replaces the learners' steps by how often each unit was asked for after each subsection."""
    is_step = ledger.where(lambda fact: type(fact) is Hinted and fact.clue == Clue.UNIT_VISIT)
    steps = ledger.take(is_step).only(Hinted)
    is_visit = steps.where(lambda step: bool(step.subject))
    entries = steps.take(~is_visit)
    visits = steps.take(is_visit & np.isin(steps.account, entries.account))
    before = latest_before(entries.account, entries.time, visits.account, visits.time)
    unit, subsection = visits.fact[before >= 0], entries.fact[before[before >= 0]]
    pair = joint_codes(unit, subsection)
    counted = Ledger.of(
        (NOBODY, Hinted(Clue.UNIT_VISIT, steps.facts[unit[row]].subject, steps.facts[subsection[row]].link, seen), nan)
        for row, seen in zip(last_rows(pair).tolist(), np.bincount(pair).tolist(), strict=True)
    )
    return Ledger.joined([ledger.take(~is_step), counted]).pruned()


def _entry_finder(subsection: str) -> ClueFinder | None:
    step, course = step_to(subsection, "sequential"), keys.course_of(subsection)
    return partial(_own, course, step) if step and course else None


def _own(course: str, facts: tuple[Fact, ...], _: Clues, event: Event) -> RawRecord:
    return (course, event.context.user_id, event.username), event.time, facts


def _navigation(clues: Clues, event: Event) -> RawRecord | None:
    find = _entry_finder(payload(event.event, _NAVIGATION).id)  # The new interface gives the unit here.
    return find(clues, event) if find else None


def _unsaved_score(clues: Clues, event: Event) -> RawRecord | None:
    course = keys.course_id(event.context.course_id)
    return _own(course, (WentUnsaved(),), clues, event) if course and event.event_source == "server" else None


_FINDERS: dict[str, ClueFinder] = {
    "edx.grades.problem.submitted": Clues.find_in_grade,
    "edx.grades.subsection.grade_calculated": Clues.find_in_grade,
    "problem_check": Clues.find_in_browser_check,
    "grade": _unsaved_score,
}


def block_shown(url: str | None) -> str:
    """The key of the subsection or unit that the page at this URL shows, or nothing."""
    return _block_shown(url.partition("?")[0]) if url and len(url) < _LONGEST else ""


@lru_cache(maxsize=16384)
def _block_shown(url: str) -> str:
    if (found := _OLD_URL.search(url)) and (course := keys.course_id(found[1])):
        try:
            key = str(CourseKey.from_string(course).make_usage_key("sequential", found[2]))
        except (InvalidKeyError, NotImplementedError):
            return ""
        return key if len(key) <= MAX_ID else ""
    if found := _UNIT_URL.search(url):
        return keys.block_of_type(found[1], "sequential") or keys.block_of_type(found[1], "vertical") or ""
    return ""


def unit_in_subsection(url: str) -> tuple[str, str] | None:
    """The unit and the subsection in an address of the new interface."""
    if found := _NEW_URL.search(url[:_LONGEST]):
        unit, subsection = keys.block_of_type(found[2], "vertical"), keys.block_of_type(found[1], "sequential")
        if unit and subsection:
            return unit, subsection
    return None


def step_to(block: str, block_type: str) -> tuple[Hinted, ...]:
    """Half a link, if the block is of that type: the unit that a learner asked for, or the subsection they entered."""
    if not (key := keys.block_of_type(block, block_type)):
        return ()
    return (Hinted(Clue.UNIT_VISIT, key, "", 1) if block_type == "vertical" else Hinted(Clue.UNIT_VISIT, "", key, 1),)
