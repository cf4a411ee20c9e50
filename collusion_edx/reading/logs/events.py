"""The one parser of what the LMS says: tracking events, live or in a log, and a problem's stored state."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from collusion_edx.analysis.course.equal_answers import TICKS
from collusion_edx.analysis.inputs import NO_MARK, NO_VARIANT, Action, UnreadWork
from collusion_edx.records import keys
from collusion_edx.records.facts import (
    MAX_ANSWER,
    MAX_ID,
    MAX_TITLE,
    UNRANDOMISED_SEED,
    Acted,
    Answered,
    AskedForAnswer,
    Fact,
    Graded,
    Record,
    Rescored,
    SatExam,
    Skip,
    SkipError,
    Source,
    Unread,
    Widget,
    Wiped,
)
from collusion_edx.records.keys import item_key, item_title, natural

from ..written import Response, response_facts
from .clues import block_shown, step_to
from .lines import Event, RawRecord, event_of, learner_key, parse_time, payload, plain_text

# Partial credit is not fully right, whatever `success` and `submission.correct` say.
_MARKS = {"correct": 1, "incorrect": 0, "partially-correct": 0}
_HINT = re.compile(r"<choicehint\b.*?(?:</choicehint>|$)", re.DOTALL)
_EDITORS = frozenset(["textbox", "codeinput", "matlabinput", "jsinput", "schematic"])  # They start with content.

Parser = Callable[[Event], RawRecord | None]  # It may raise SkipError.


class Correctness(Struct, gc=False):
    correctness: Any = None


class ShownInput(Struct, gc=False):
    question: Any = None
    answer: Any = None
    variant: Any = None
    input_type: Any = None


class State(Struct):
    seed: Any = None
    attempts: Any = None
    student_answers: dict[str, Any] | None = None
    correct_map: dict[str, Correctness] | None = None
    student_answers_history: Any = None
    correct_map_history: Any = None
    has_saved_answers: Any = None
    last_submission_time: Any = None

    def graded_attempts(self) -> int:
        """0 in releases that keep no list of them."""
        return len(self.correct_map_history) if isinstance(self.correct_map_history, list) else 0


def graded_inputs(
    problem: str,
    marks: Mapping[str, Correctness],
    answers: Mapping[str, Any],
    seed: object,
    source: Source,
    *,
    shown: Mapping[str, ShownInput] | None = None,
    title: str = "",
    attempt: object = None,
    page: str = "",
) -> tuple[Answered, ...]:
    """A fact for each of the grader's marks: `answers` lacks unticked boxes and holds hidden fields."""
    # An input left blank may be missing from `shown`, so the problem's other inputs speak for it.
    variants = (entry.variant for entry in (shown or {}).values())
    unshown = ShownInput(variant=next(variants, None if seed == UNRANDOMISED_SEED else seed))
    facts = []
    for input_id in sorted(marks, key=natural) if len(marks) > 1 else marks:
        given, entry = answers.get(input_id), (shown or {}).get(input_id, unshown)
        answer = _answer(given, input_id)
        if len(input_id) > MAX_ID or len(answer or "") > MAX_ANSWER:
            raise SkipError(Skip.OVERSIZED)
        widget = Widget.CODE_BOX if str(entry.input_type) in _EDITORS else Widget.OTHER
        fact = Answered(
            item=item_key(problem, input_id),
            answer=answer,
            correct=_MARKS.get(str(marks[input_id].correctness), NO_MARK),
            variant=_variant(entry.variant),
            source=source,
            # Left empty, a title can still come from another source.
            title=_shown_text(entry.question) or (title and item_title(title, input_id, len(marks))),
            shown=_shown_text(entry.answer) if answer and entry.answer != given else "",
            attempt=attempt if type(attempt) is int and 0 < attempt < 2**31 else 0,
            page=page,
            widget=Widget.CHECKBOXES if isinstance(given, list) else widget,
        )
        facts.append(fact)
    return tuple(facts)


def answers_in(
    problem: str, state: State, source: Source, title: str = "", *, fresh: bool = False
) -> tuple[Answered, ...]:
    """What a learner last submitted, from a stored state. Nothing if a saved draft has replaced it. Raises SkipError.

    Unless the state is `fresh` from the submission, a rescore may have given it the mark on another answer.
    """
    if state.has_saved_answers or state.student_answers is None:
        return ()
    marks, answers = state.correct_map or {}, state.student_answers
    facts = graded_inputs(problem, marks, answers, state.seed, source, title=title, attempt=state.attempts)
    # A refused click lengthens one of the LMS's two lists, and a rescore pairs them by position.
    sent, graded = state.student_answers_history, state.graded_attempts()
    if fresh or not isinstance(sent, list) or not 0 < graded < len(sent) or not isinstance(sent[graded - 1], dict):
        return facts
    judged = {item_key(problem, name): _answer(given, name) for name, given in sent[graded - 1].items()}
    return tuple(one if judged.get(one.item) == one.answer else replace(one, correct=NO_MARK) for one in facts)


def as_rescore(fact: Answered, attempts: int = 0) -> Rescored:
    return Rescored(fact.item, fact.answer, fact.correct, fact.variant, fact.source, attempt=attempts)


def _answer(value: object, input_id: str) -> str | None:
    if isinstance(value, list):
        return TICKS.join(sorted({_text(tick) for tick in value} - {""})) or None
    text = _text(value)
    return None if text in ("", f"option_{input_id}_dummy_default") else text


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    return "" if value is None else msgspec.json.encode(value, order="sorted").decode()


def _shown_text(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(sorted(_shown_text(part) for part in value if isinstance(part, str)))[:MAX_TITLE]
    return " ".join(_HINT.sub("", value).split())[:MAX_TITLE] if isinstance(value, str) else ""


def _variant(value: object) -> int:
    """Seed 0 is a variant; an empty string is none. The oldest seeds had 32 bits and a sign."""
    if isinstance(value, str) and value.isdecimal() and len(value) <= 10:
        value = int(value)
    return value % 2**31 if type(value) is int else NO_VARIANT


class _Check(Struct):
    problem_id: str
    correct_map: dict[str, Correctness]
    answers: dict[str, Any] | None = None
    submission: dict[str, ShownInput] | None = None
    state: State | None = None
    attempts: Any = None
    student: Any = None  # A task's events name the learner here, and the staff member as `username`.


class _About(Struct, gc=False):
    """The payload of a grade event, whose context names whoever caused it."""

    user_id: int | str | None = None
    course_id: str | None = None
    problem_id: str = ""
    percent_grade: float | None = None
    letter_grade: str | None = None


class _TimedExam(Struct, gc=False):
    exam_content_id: str
    exam_name: str | None = None
    attempt_user_id: int | str | None = None
    attempt_started_at: str | None = None
    attempt_completed_at: str | None = None


class _Submitted(Struct):
    answer: Response
    submitted_at: str | None = None


class _Video(Struct, gc=False):
    id: str = ""
    module_id: str = ""  # Mobile apps, before the LMS renames it.


_CHECK, _ABOUT, _TIMED_EXAM, _VIDEO = Decoder(_Check), Decoder(_About), Decoder(_TimedExam), Decoder(_Video)
_SUBMITTED = Decoder(_Submitted)
_PAGE_REQUEST = re.compile(r"/courses/[^/]+(?:/[^/]+/[^/]+)?/courseware(?:/|$)|/xblock/([^/]*block-v1[^/]+)/?$")
_CLIENTS = ("browser", "mobile")  # They choose their own names and payloads. A worker's events may name no source.
_CACHED_PAYLOAD = 4096  # Bytes.
_SAW_PAGE, _USED_FORUM = (Acted(Action.PAGE, ""),), (Acted(Action.FORUM, ""),)


def parse_event(event: Mapping[str, Any]) -> Record | None:
    """What a live event says, or None if it is of no use. The event is never changed."""
    name = event.get("event_type") or event.get("name")
    if not isinstance(name, str) or not (parse := parser_for(name, Source.LIVE)):
        return None
    try:
        if not (said := parse(event_of(event))):
            return None
        (course, given_id, username), time, facts = said
        return Record(course, learner_key(given_id, username), username, parse_time(time), facts)
    except SkipError:
        return None


def parser_for(name: str, source: Source) -> Parser | None:
    if marking := _MARKING_PARSERS.get(name):
        return partial(marking, source)
    if _PAGE_REQUEST.match(name):
        is_unit, rest = name.startswith("/xblock/"), name[1 : 4 * MAX_ID].partition("/")[2].rstrip("/")
        unit = step_to(rest, "vertical") if is_unit and source == Source.LOG else ()
        return partial(_acted, _SAW_PAGE + unit, keys.course_of(rest) if is_unit else keys.course_id(rest), "server")
    return _timed_exam if name.startswith("edx.special_exam.") and ".attempt." in name else _PARSERS.get(name)


@lru_cache(maxsize=16384)
def _course(named: str | None, in_context: str | None, block: str) -> str:
    course = keys.course_id(named) or keys.course_id(in_context) or keys.course_of(block)
    if not (course := course or keys.course_without_run(block)):
        raise SkipError(Skip.NO_COURSE)
    return course


def _problem(text: str) -> str:
    if len(text) > MAX_ID:
        raise SkipError(Skip.OVERSIZED)
    if not text.strip() or "#" in text:
        raise SkipError(Skip.MALFORMED)
    return keys.block_id(text)


def _checked(
    raw: bytes, source: Source, course_id: str | None, title: str | None, referer: str | None
) -> tuple[str, tuple[Answered, ...]]:
    """The course and the facts."""
    check = payload(raw, _CHECK)
    if check.answers is None:
        raise SkipError(Skip.MALFORMED)
    problem = _problem(check.problem_id)
    facts = graded_inputs(
        problem,
        check.correct_map,
        check.answers,
        check.state and check.state.seed,
        source,
        shown=check.submission,
        title=(title or "")[:MAX_TITLE].strip(),
        attempt=check.attempts,
        page=block_shown(referer),
    )
    return _course(None, course_id, problem), facts


# A payload names no learner, so all who give the same first answer to a question send the same bytes.
_checked_before = lru_cache(maxsize=4096)(_checked)


def _submission(source: Source, event: Event) -> RawRecord | None:
    if event.event_source != "server":
        return None
    raw, context, referer = bytes(event.event), event.context, event.referer
    title = context.module.display_name if context.module else None
    check = _checked_before if len(raw) < _CACHED_PAYLOAD else _checked
    course, facts = check(raw, source, context.course_id, title, referer and referer.partition("?")[0])
    return ((course, context.user_id, event.username), event.time, facts) if facts else None


def _open_response(source: Source, event: Event, *, team: bool = False) -> RawRecord | None:
    context = event.context
    if event.event_source != "server":
        return None
    problem = _problem((context.module and context.module.usage_key) or "")
    who, submitted = (
        (_course(None, context.course_id, problem), context.user_id, event.username),
        payload(event.event, _SUBMITTED),
    )
    title, page = ((context.module and context.module.display_name) or "").strip(), block_shown(event.referer)
    facts = (
        (Unread(problem, UnreadWork.TEAM),) if team else response_facts(problem, submitted.answer, source, title, page)
    )
    # Backfills and reports have the submission's own time too, so that a text is stored once.
    return who, submitted.submitted_at or event.time, facts


def _rescore(source: Source, event: Event) -> RawRecord | None:
    if event.event_source not in ("server", "task"):
        return None
    check = payload(event.event, _CHECK)
    state, problem = check.state, _problem(check.problem_id)
    if not state or state.student_answers is None:
        raise SkipError(Skip.MALFORMED)
    if state.has_saved_answers:  # The event shows the draft, but the mark may be on the last submission.
        raise SkipError(Skip.DRAFT)
    inputs = graded_inputs(problem, check.correct_map, state.student_answers, state.seed, source)
    facts = tuple(as_rescore(fact, state.graded_attempts()) for fact in inputs)
    context = event.context
    username = plain_text(check.student) if context.user_id in (None, "", "None") else ""
    who = _course(None, context.course_id, problem), context.user_id, username
    return (who, event.time, facts) if facts else None


def _show_answer(event: Event) -> RawRecord | None:
    if event.event_source != "server":
        return None
    problem = _problem(payload(event.event, _ABOUT).problem_id)
    who = _course(None, event.context.course_id, problem), event.context.user_id, event.username
    return who, event.time, (AskedForAnswer(problem),)


def _timed_exam(event: Event) -> RawRecord | None:
    if event.event_source in _CLIENTS:
        return None
    exam = payload(event.event, _TIMED_EXAM)
    if not exam.attempt_started_at or not (subsection := keys.block_of_type(exam.exam_content_id, "sequential")):
        return None
    course = _course(keys.course_of(subsection), event.context.course_id, subsection)
    title = (exam.exam_name or "").strip()[:MAX_TITLE]
    fact = SatExam(subsection, title, parse_time(exam.attempt_completed_at) if exam.attempt_completed_at else None)
    return (course, exam.attempt_user_id, ""), exam.attempt_started_at, (fact,)


def _state_deleted(event: Event) -> RawRecord | None:
    if event.event_source in _CLIENTS:
        return None
    about = payload(event.event, _ABOUT)
    problem = _problem(about.problem_id)
    course = _course(about.course_id, event.context.course_id, problem)
    return (course, about.user_id, ""), event.time, (Wiped(problem),)


def _graded(event: Event) -> RawRecord | None:
    if event.event_source in _CLIENTS:
        return None
    about = payload(event.event, _ABOUT)
    if about.percent_grade is None or not 0 <= about.percent_grade <= 10:  # Extra credit can pass 1.
        raise SkipError(Skip.MALFORMED)
    who = _course(about.course_id, event.context.course_id, ""), about.user_id, ""
    return who, event.time, _grade(about.percent_grade, bool(about.letter_grade))


@lru_cache(maxsize=4096)
def _grade(percent: float, passed: bool) -> tuple[Graded]:
    return (Graded(min(percent, 1.0), passed),)


def _acted(facts: tuple[Fact, ...], course: str | None, only_from: str | None, event: Event) -> RawRecord | None:
    course = course or keys.course_id(event.context.course_id)
    # An id without a name is the mark of a background job.
    if not course or event.username in ("", "anonymous") or (only_from and event.event_source != only_from):
        return None
    return (course, event.context.user_id, event.username), event.time, facts


def _video(event: Event) -> RawRecord | None:
    video = payload(event.event, _VIDEO)
    facts = _played((video.id or video.module_id)[:MAX_ID])
    return _acted(facts, None, None, event) if facts else None


@lru_cache(maxsize=4096)
def _played(video: str) -> tuple[Acted] | None:
    """Browsers and apps spell one video's id differently, but all end in the block's own name."""
    name = re.sub(r"^i4x-.*-video-|^.*[@/]", "", video)
    return (Acted(Action.VIDEO, name),) if name else None


_navigation, _forum = partial(_acted, _SAW_PAGE, None, None), partial(_acted, _USED_FORUM, None, None)

_MARKING_PARSERS: dict[str, Callable[[Source, Event], RawRecord | None]] = {
    "problem_check": _submission,
    "save_problem_check": _submission,
    "problem_rescore": _rescore,
    "openassessmentblock.create_submission": _open_response,
    "openassessmentblock.create_team_submission": partial(_open_response, team=True),
}
_PARSERS: dict[str, Parser] = {
    "showanswer": _show_answer,
    "edx.grades.problem.state_deleted": _state_deleted,
    "edx.grades.course.grade_calculated": _graded,
    "play_video": _video,
    "edx.video.played": _video,
    **dict.fromkeys(("seq_goto", "seq_next", "seq_prev", "edx.ui.lms.outline.selected"), _navigation),
    **{f"edx.ui.lms.sequence.{step}_selected": _navigation for step in ("tab", "next", "previous")},
    **{f"edx.forum.{post}.created": _forum for post in ("thread", "response", "comment")},
    **{f"edx.forum.{name}": _forum for name in ("thread.voted", "response.voted", "thread.viewed", "searched")},
}
