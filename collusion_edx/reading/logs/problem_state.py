"""The graded inputs in a problem's event or in its stored state."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from collusion_edx.analysis.course.equal_answers import TICKS
from collusion_edx.analysis.inputs import NO_VARIANT, NO_VERDICT
from collusion_edx.records.facts import UNRANDOMISED_SEED, Answered, Rescored, Source, Widget
from collusion_edx.records.keys import item_key, item_title, natural
from collusion_edx.records.limits import MAX_ANSWER, MAX_ID, MAX_TITLE, Skip, SkipError

# Partial credit is not fully right, whatever `success` and `submission.correct` say.
_VERDICTS = {"correct": 1, "incorrect": 0, "partially-correct": 0}
_HINT = re.compile(r"<choicehint\b.*?(?:</choicehint>|$)", re.DOTALL)
_EDITORS = frozenset(["textbox", "codeinput", "matlabinput", "jsinput", "schematic"])  # They start with content.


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
            correct=_VERDICTS.get(str(marks[input_id].correctness), NO_VERDICT),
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

    Unless the state is `fresh` from the submission, a rescore may have given it the verdict on another answer.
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
    return tuple(one if judged.get(one.item) == one.answer else replace(one, correct=NO_VERDICT) for one in facts)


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
