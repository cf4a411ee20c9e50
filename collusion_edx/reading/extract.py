"""Writes out the submissions that were read."""

from __future__ import annotations

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, TextIO

import numpy as np

from collusion_edx.analysis.arrays import Bools, Floats, Ints, joint_codes, last_rows, latest_before
from collusion_edx.analysis.course.equal_answers import TICKS
from collusion_edx.analysis.inputs import BLANK, NO_MARK, NO_VARIANT, Attempts, table_item
from collusion_edx.records.assemble import AssembledCourse
from collusion_edx.records.facts import Widget
from collusion_edx.records.keys import UNNAMED, course_without_run, name_in, natural, split_item_key, user_id
from collusion_edx.records.ledger import Codes
from collusion_edx.records.versions import unversioned

from .files import Reading
from .tables.cells import guarded
from .tables.headers import COLUMNS, EXTRA_COLUMNS

_CHUNK = 10_000

_Column = Callable[[Ints], Sequence[str]]  # Gives the cells of these rows, as they are written.

# It returns each line in place of writing it. The csv module quotes a carriage return only if the line ending has one.
_LINES = csv.writer(SimpleNamespace(write=str), lineterminator="\r\n")


def write_json(reading: Reading, out: TextIO) -> None:
    """One object, with a row for each input of each submission, by course and time."""
    out.write('{"submissions": [')
    separator = "\n"
    for course in reading.courses:
        for rows in _json_rows(course):
            out.write(separator + ",\n".join(rows))
            separator = ",\n"
    skipped = {reason.name.lower(): count for reason, count in reading.skipped.items()}
    out.write(f'\n], "skipped_unreadable": {reading.unreadable}, "skipped": {json.dumps(skipped)}}}\n')


def write_table(reading: Reading, out: TextIO) -> None:
    """An answer table that scans to the same result. Of the extra columns it has those that say something."""
    courses = [_with_show_answer(course.attempts) for course in reading.courses]
    used = {name for attempts, _ in courses for name in _extras(attempts)}
    names = [*COLUMNS, *(name for name in EXTRA_COLUMNS if name in used)]
    out.write(_LINES.writerow(names))
    for attempts, shown_at in courses:
        columns = _table_columns(attempts, shown_at)
        for rows in _chunks(attempts):
            cells = zip(*(columns[name](rows) for name in names), strict=True)
            out.write("\r\n".join([*map(",".join, cells), ""]))


def _cell(text: str) -> str:
    """Each distinct text is quoted once, which is several times faster than quoting every row."""
    return str(_LINES.writerow([guarded(text), ""])).removesuffix(",\r\n")


def _extras(attempts: Attempts) -> list[str]:
    says = {
        "lms_user_id": any(user_id(learner.key) is not None for learner in attempts.learners),
        "part_of": any(item.problem for item in attempts.items),
        "variant": (attempts.variant != NO_VARIANT).any(),
        "deleted": attempts.deleted.any(),
        "retry": attempts.first_lost.any(),
        "exam_title": any(exam.title != exam.key for exam in attempts.exams),
        "exam_guessed": any(exam.guessed for exam in attempts.exams),
        "item_title": any(item.title != table_item(item.key, attempts.exams[item.exam]) for item in attempts.items),
        "answer_text": attempts.labels,
        "answer_shown_at": len(attempts.show_answer.time),
    }
    return [name for name, something in says.items() if something]


def _table_columns(attempts: Attempts, shown_at: Floats) -> dict[str, _Column]:
    def looked_up(codes: Ints, values: list[str]) -> _Column:
        cells = np.array(list(map(_cell, values)), object)
        return lambda rows: cells[codes[rows]].tolist()

    by_learner, by_item = partial(looked_up, attempts.learner), partial(looked_up, attempts.item)
    learners, items = attempts.learners, attempts.items
    exams = [attempts.exams[item.exam] for item in items]
    answers = [*attempts.answers, ""]  # BLANK indexes the last.
    labels = {key: _cell(label) for key, label in attempts.labels.items()}
    return {
        "course_id": by_learner([attempts.course_id] * len(learners)),
        "username": by_learner([learner.username for learner in learners]),
        "lms_user_id": by_learner([one.key if user_id(one.key) is not None else "" for one in learners]),
        "item": by_item([table_item(item.key, exam) for item, exam in zip(items, exams, strict=True)]),
        "part_of": by_item([table_item(item.problem, exam) for item, exam in zip(items, exams, strict=True)]),
        "item_title": by_item([item.title for item in items]),
        "exam": by_item([exam.key for exam in exams]),
        "exam_title": by_item([exam.title for exam in exams]),
        "exam_guessed": by_item([str(int(exam.guessed)) for exam in exams]),
        "answer": looked_up(attempts.answer, answers),
        "correct": partial(_numbers, attempts.correct, NO_MARK),
        "time": lambda rows: _times(attempts.time[rows]),
        "variant": partial(_numbers, attempts.variant, NO_VARIANT),
        "deleted": looked_up(attempts.deleted.view(np.int8), ["0", "1"]),
        "retry": looked_up(attempts.first_lost.view(np.int8), ["0", "1"]),
        "answer_shown_at": lambda rows: _times(shown_at[rows]),
        "answer_text": lambda rows: [
            labels.get((items[one].key, answers[given]), "")
            for one, given in zip(attempts.item[rows].tolist(), attempts.answer[rows].tolist(), strict=True)
        ],
    }


def _with_show_answer(attempts: Attempts) -> tuple[Attempts, Floats]:
    """A press goes into the row of the attempt before it, or else after it. Any left over gets an empty row."""
    presses, rows = attempts.show_answer, len(attempts.time)
    shown_at = np.full(rows, np.nan)
    if not len(presses.time):
        return attempts, shown_at
    tried, asked = np.split(
        joint_codes(np.r_[attempts.learner, presses.learner], np.r_[attempts.item, presses.subject]), [rows]
    )
    before, after = (
        latest_before(tried, way * np.nan_to_num(attempts.time), asked, way * presses.time) for way in (1, -1)
    )
    row = np.where(before >= 0, before, after)
    by_time = np.argsort(-presses.time)
    fits = np.zeros(len(row), bool)
    fits[by_time[last_rows(joint_codes(row[by_time]))]] = True
    fits &= row >= 0
    shown_at[row[fits]] = presses.time[fits]
    more = {"learner": presses.learner[~fits], "item": presses.subject[~fits]}
    empty = {"answer": BLANK, "correct": NO_MARK, "time": np.nan, "variant": NO_VARIANT}
    for name, value in (empty | {"deleted": False, "first_lost": False}).items():
        more[name] = np.full(np.count_nonzero(~fits), value)
    columns: dict[str, Any] = {name: np.r_[getattr(attempts, name), column] for name, column in more.items()}
    return replace(attempts, **columns), np.r_[shown_at, presses.time[~fits]]


def _json_rows(course: AssembledCourse) -> Iterator[list[str]]:
    """Answers and marks are those that the LMS holds: a classmate's rescore does not change them.

    Rows come some thousands at a time. Each part of a row is encoded once, as rows repeat them.
    """
    attempts, held, final = course.attempts, course.answered, _final(course.attempts)

    def fields(**values: object) -> str:
        return json.dumps(values)[1:-1]

    @cache
    def place(number: int) -> tuple[str, str]:
        item = attempts.items[number]
        exam, key = attempts.exams[item.exam], unversioned(item.key)
        problem, input_id = split_item_key(key)
        named = course.course_id not in (UNNAMED, course_without_run(problem))
        return fields(course=course.course_id if named else None), fields(
            exam=exam.key,
            exam_guessed=exam.guessed,
            problem=problem if input_id else table_item(key, exam),
            input_id=input_id or table_item(key, exam),
        )

    @cache
    def given(number: int) -> str:
        fact = held.facts[number]
        return fields(
            answer=fact.answer.split(TICKS) if fact.answer and fact.widget == Widget.CHECKBOXES else fact.answer,
            correct=None if fact.correct == NO_MARK else bool(fact.correct),
        )

    ending = cache(lambda last, variant: fields(final=last, variant=None if variant == NO_VARIANT else variant))
    who = [fields(learner=name_in(learner.key), username=learner.username) for learner in attempts.learners]
    seeds = held.column("variant")
    for rows in _chunks(attempts):
        learner, item, fact, *rest = (
            one[rows].tolist() for one in (attempts.learner, attempts.item, held.fact, final, seeds)
        )
        times = (f'"{time}"' if time else "null" for time in _times(attempts.time[rows]))
        parts = zip(map(place, item), learner, map(given, fact), times, map(ending, *rest), strict=True)
        yield [
            f'{{{first}, {who[one]}, {where}, {answer}, "time": {time}, {end}}}'
            for (first, where), one, answer, time, end in parts
        ]


def _final(attempts: Attempts) -> Bools:
    """The rows of each learner's last submission of each problem, unless staff deleted it."""
    problems = Codes[str]().of(split_item_key(item.key)[0] for item in attempts.items)
    problem = joint_codes(attempts.learner, problems[attempts.item])
    latest = np.full(len(problem), np.nan)
    np.fmax.at(latest, problem, attempts.time)
    order = np.argsort(attempts.time, kind="stable")[::-1]
    last = np.zeros(len(problem), bool)
    last[order[np.unique(joint_codes(attempts.learner, attempts.item)[order], return_index=True)[1]]] = True
    final: Bools = last & ~(attempts.time < latest[problem]) & ~attempts.deleted
    return final


def _chunks(attempts: Attempts) -> list[Ints]:
    """Row numbers by time, and then by username and the item's key, as people would sort those."""

    def ranks(keys: list[str]) -> Ints:
        return np.argsort(sorted(range(len(keys)), key=lambda at: natural(keys[at])))

    learners, items = ranks([one.username for one in attempts.learners]), ranks([one.key for one in attempts.items])
    order = np.lexsort((items[attempts.item], learners[attempts.learner], attempts.time))
    return [order[start : start + _CHUNK] for start in range(0, len(order), _CHUNK)]


def _numbers(values: Ints, missing: int, rows: Ints) -> list[str]:
    return ["" if value == missing else str(value) for value in values[rows].tolist()]


def _times(seconds: Floats) -> list[str]:
    """Empty where unknown."""
    micros = np.rint(np.nan_to_num(seconds) * 1e6).astype(np.int64).view("datetime64[us]")
    texts = np.datetime_as_string(micros, timezone="UTC")
    texts[np.isnan(seconds)] = ""
    return list(texts.tolist())
