"""Rebuilds submissions from the problem states that the LMS keeps, for times when no event was recorded."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

import msgspec
from django.contrib.auth import get_user_model
from django.db.models import ExpressionWrapper, F, TextField
from msgspec.structs import replace

from collusion_edx.analysis.inputs import NO_MARK
from collusion_edx.errors import InputError
from collusion_edx.reading.logs.events import State, answers_in, as_rescore
from collusion_edx.reading.logs.lines import parse_time
from collusion_edx.records.facts import MAX_TITLE, UNRANDOMISED_SEED, Answered, Fact, Record, SkipError, Source

from .courses import Placement, available, course_exists, outline, platform_key
from .responses import open_responses

log = logging.getLogger(__name__)

BATCH = 500
SAME_REQUEST_SECONDS = 2

_DECODER = msgspec.json.Decoder(State)


def history(course_id: str, progress: Callable[[float], None] | None = None) -> Iterator[Record]:
    """Every attempt that the LMS still knows of, which is none from before staff deleted a learner's state.
    The LMS keeps nothing of Show Answer.

    `progress` is told the share done.
    """
    if not available():
        raise InputError("The LMS's history can only be read inside an LMS.")
    if not course_exists(course_id):
        raise InputError(f"The LMS has no course {course_id}.")
    problems = outline(course_id) or {}
    for modules in _batches(course_id, progress):
        yield from _records_of_batch(course_id, modules, problems)
    yield from open_responses(course_id, problems)


def _batches(course_id: str, progress: Callable[[float], None] | None) -> Iterator[list[Any]]:
    from lms.djangoapps.courseware.models import StudentModule

    of_course = StudentModule.objects.filter(course_id=platform_key(course_id), module_type="problem")
    # Ids first, because MySQL's driver holds a whole result in memory.
    ids = list(of_course.values_list("id", flat=True))
    # Parsing each row's two keys would take a third of the time.
    problem = ExpressionWrapper(F("module_state_key"), TextField())
    modules = StudentModule.objects.only("student", "state", "modified").annotate(problem=problem)
    for start in range(0, len(ids), BATCH):
        if progress:
            progress(start / len(ids))
        yield list(modules.filter(id__in=ids[start : start + BATCH]))


def _records_of_batch(course_id: str, modules: list[Any], problems: dict[str, Placement]) -> Iterator[Record]:
    from lms.djangoapps.courseware.models import BaseStudentModuleHistory

    users = get_user_model().objects.filter(pk__in={module.student_id for module in modules})
    usernames = dict(users.values_list("pk", "username"))
    versions = defaultdict(list)
    for row in BaseStudentModuleHistory.get_history(modules):
        versions[row.student_module_id].append((row.created, row.state or "{}"))
    for module in modules:
        problem, learner = module.problem, module.student_id
        # The present state comes last, and stands alone where the LMS keeps no history.
        states = [*sorted(versions[module.id]), (module.modified, module.state or "{}")]
        for time, facts in _changes(problem, problems.get(problem), states):
            yield Record(course_id, str(learner), usernames.get(learner, ""), time, facts)


def _changes(
    problem: str, placement: Placement | None, states: list[tuple[datetime, str]]
) -> Iterator[tuple[float, tuple[Fact, ...]]]:
    """A higher count is an attempt, and new marks on the same answers a rescore."""
    title = placement.title[:MAX_TITLE].strip() if placement else ""
    attempts, previous = 0, ""
    last: tuple[Answered, ...] = ()
    for saved, text in states:
        if text == previous:
            continue
        previous = text
        try:
            state = _DECODER.decode(text)
            stated, time = _stated_time(state), saved.timestamp()
            # The state's own time has whole seconds, so the row's is better, unless a later request wrote the row.
            fresh = stated is None or time - stated < SAME_REQUEST_SECONDS
            count = state.attempts if type(state.attempts) is int else 0
            facts = answers_in(problem, state, Source.LMS_HISTORY, title, fresh=fresh and count > attempts)
        except (msgspec.DecodeError, SkipError):
            log.warning("Skipping an unreadable state of %s", problem)
            continue
        if placement and placement.randomised and state.seed == UNRANDOMISED_SEED:  # A variant like any other.
            facts = tuple(replace(fact, variant=UNRANDOMISED_SEED) for fact in facts)
        if facts and count > attempts:
            last = facts
            yield time if fresh or stated is None else stated, facts
        elif facts and _answers(facts) == _answers(last):
            pairs = list(zip(facts, last, strict=True))
            if any(new.correct not in (old.correct, NO_MARK) for new, old in pairs):
                last = facts
                yield time, tuple(map(as_rescore, facts))
        attempts = count


def _answers(facts: tuple[Answered, ...]) -> list[tuple[str, str | None]]:
    return [(fact.item, fact.answer) for fact in facts]


def _stated_time(state: State) -> float | None:
    try:
        return parse_time(str(state.last_submission_time))
    except SkipError:
        return None
