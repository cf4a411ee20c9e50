"""Lays a course's attempts out as its answer matrix, in time that follows the number of attempts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csc_array

from collusion_edx.analysis.arrays import Bools, Floats, Ints, joint_codes, last_rows, slices_of, stable_order
from collusion_edx.analysis.inputs import BLANK, Attempts, Moments
from collusion_edx.analysis.settings import Settings

from .equal_answers import canonical
from .matrix import AnswerMatrix, Cells, check_size
from .typed import Numbers, read_typed
from .variants import pool_variants, split_variants
from .writing import last_written, without_writing, writing_of

ABSENT = -1
BATCH = 1 << 16  # Answers that are handled at once: few enough for the processor's cache, from however many questions.


class _Part(NamedTuple):
    """Some of an item's attempts, copied out once. In a stored course they lie far apart, and are slow to read."""

    learner: Ints
    answer: Ints
    correct: Ints
    time: Floats
    attempt: Ints  # Their positions among the course's.

    @staticmethod
    def of(source: Attempts, own: Ints) -> _Part:
        return _Part(source.learner[own], source.answer[own], source.correct[own], source.time[own], own)


class _ItemAttempts(NamedTuple):
    """One item's attempts that are not blank."""

    item: int
    firsts: _Part
    retries: _Part
    finals: _Part  # The same object as `firsts` where they are equal.
    lost: Ints  # The learners whose earliest is a retry.


def build_matrix(attempts: Attempts, settings: Settings) -> AnswerMatrix:
    """Lay out the attempts that the settings select. Raises InputError for a course past the limits."""
    whole, written = attempts, last_written(attempts, _check_selection(attempts, settings))
    attempts = without_writing(attempts)
    numbers = Numbers(attempts)
    attempts = split_variants(attempts, numbers.asked_for)
    chosen = _check_selection(attempts, settings)
    typed, typed_row, kinds = None, None, 0
    if found := read_typed(attempts, chosen, numbers):
        typed, typed_row = found
        attempts, kinds = pool_variants(attempts, typed, typed_row)
    columns = _columns(attempts, chosen)
    lost_firsts = sum(len(column.lost) for column in columns)
    columns = [column for column in columns if len(column.firsts.learner)]
    exams, columns, submitted_at = _in_course_order(attempts, columns)

    distinct: dict[str, int] = {}
    # No canonical answer begins with a space.
    texts = [*map(canonical, attempts.answers[: len(attempts.answers) - kinds]), *(f" {n}" for n in range(kinds))]
    meaning = np.array([distinct.setdefault(text, len(distinct)) for text in texts], np.int32)
    column_of = _inverse([column.item for column in columns], len(attempts.items))
    shown = attempts.show_answer
    shown = _some(shown, _selected(attempts, settings, shown) & (column_of[shown.subject] != ABSENT))
    people = _content_order(attempts, columns, meaning, submitted_at, np.r_[shown.learner, whole.learner[written]])
    row_of = _inverse(people, len(attempts.learners))
    exam_number = _inverse(exams, len(attempts.exams))

    spelled = [one for some in _batches(columns) for one in _recode(attempts, columns[some], meaning, row_of)]
    code_type = np.int16 if max(map(len, spelled), default=0) < 2**15 - 1 else np.int32
    items = [attempts.items[column.item] for column in columns]
    firsts = _cells([column.firsts for column in columns], row_of, code_type, typed_row)
    unchanged = all(column.finals is column.firsts for column in columns)
    problems = attempts.outline.problems if attempts.outline else {}
    return AnswerMatrix(
        course_id=attempts.course_id,
        learners=tuple(attempts.learners[person] for person in people.tolist()),
        exams=tuple(attempts.exams[exam] for exam in exams),
        questions=tuple(structs.replace(item, exam=int(exam_number[item.exam])) for item in items),
        problems=tuple(problems.get(item.key) for item in items),
        options=tuple(
            tuple(attempts.labels.get((item.key, attempts.answers[a]), attempts.answers[a]) for a in answers.tolist())
            for item, answers in zip(items, spelled, strict=True)
        ),
        spelling=tuple(meaning[answers] for answers in spelled),
        answers=tuple(distinct),
        firsts=firsts,
        retries=_cells([column.retries for column in columns], row_of, code_type, typed_row),
        finals=firsts if unchanged else _cells([column.finals for column in columns], row_of, code_type),
        blanks=_moments(_some(_as_moments(attempts), chosen & (attempts.answer == BLANK)), row_of, column_of),
        show_answer=_moments(shown, row_of, column_of),
        exam_starts=_moments(attempts.exam_starts, row_of, exam_number),
        submitted_at=np.ascontiguousarray(submitted_at[:, people].T),
        exam_of=exam_number[[item.exam for item in items]].astype(np.intp),
        attempts=int(chosen.sum()),
        lost_firsts=lost_firsts,
        writing=writing_of(whole, written, row_of),
        typed=typed,
    )


def _check_selection(attempts: Attempts, settings: Settings) -> Bools:
    """The attempts that the settings select, if those are within the limits."""
    chosen = _selected(attempts, settings, _as_moments(attempts))
    if chosen.all():
        check_size(attempts.course_id, len(attempts.learners), len(attempts.items))
    else:
        sizes = (np.count_nonzero(np.bincount(column[chosen])) for column in (attempts.learner, attempts.item))
        check_size(attempts.course_id, *map(int, sizes))
    return chosen


def _selected(attempts: Attempts, settings: Settings, moments: Moments) -> Bools:
    """Which of these moments, whose subjects are items, the settings select."""
    chosen = np.ones(len(moments.learner), bool)
    if settings.excluded:
        chosen &= ~np.array(settings.leaves_out(attempts.learners), bool)[moments.learner]
    if settings.exams or settings.excluded_exams:
        covered = [settings.covers(attempts.exams[item.exam]) for item in attempts.items]
        chosen &= np.array(covered, bool)[moments.subject]
    if settings.since is not None:
        chosen &= moments.time >= settings.since
    if settings.until is not None:
        chosen &= moments.time <= settings.until
    return chosen


def _as_moments(attempts: Attempts) -> Moments:
    return Moments(attempts.learner, attempts.item, attempts.time)


def _some(moments: Moments, kept: Bools) -> Moments:
    return Moments(moments.learner[kept], moments.subject[kept], moments.time[kept])


def _columns(attempts: Attempts, chosen: Bools) -> list[_ItemAttempts]:
    by_item = stable_order(attempts.item)
    ends = np.bincount(attempts.item, minlength=len(attempts.items)).cumsum().tolist()
    # In one piece, as the system does not get the memory of many small ones back.
    together = _Part.of(attempts, by_item)
    latest = np.empty(len(attempts.learners), np.intp)
    plain = chosen & (attempts.answer != BLANK) & ~attempts.deleted & ~attempts.first_lost
    unusual = np.bincount(attempts.item[~plain], minlength=len(attempts.items)) > 0
    columns, none = [], _Part.of(attempts, by_item[:0])
    for item, span in enumerate(map(slice, [0, *ends], ends)):
        own, every = by_item[span], _Part._make(values[span] for values in together)
        latest[every.learner] = own
        # Most items have one attempt for each learner, and need no sorting.
        repeated = (latest.take(every.learner) != own).any()
        if not repeated and not unusual[item]:
            columns.append(_ItemAttempts(item, every, none, every, none.learner))
            continue
        finals = own[chosen[own] & ~attempts.deleted[own]]
        firsts, retries = own[every.answer != BLANK], own[:0]
        if repeated:
            firsts, retries = _earliest(attempts, firsts, 1)
            finals, _ = _earliest(attempts, finals, -1)
        # The window applies after the first answer is found, or a retry inside it would pass for one.
        firsts, retries, finals = (
            firsts[chosen[firsts]],
            retries[chosen[retries]],
            finals[attempts.answer[finals] != BLANK],
        )
        missing = attempts.first_lost[firsts]
        firsts, lost = firsts[~missing], firsts[missing]
        first, later = _Part.of(attempts, firsts), _Part.of(attempts, np.concatenate([lost, retries]))
        final = first if np.array_equal(finals, firsts) else _Part.of(attempts, finals)
        columns.append(_ItemAttempts(item, first, later, final, attempts.learner.take(lost)))
    return columns


def _counted(column: _ItemAttempts) -> list[_Part]:
    return [column.firsts] if column.finals is column.firsts else [column.firsts, column.finals]


def _earliest(attempts: Attempts, own: Ints, direction: int) -> tuple[Ints, Ints]:
    """Each learner's earliest of these attempts, and the others. With the direction -1, their latest."""
    own = own[np.lexsort((attempts.time.take(own), attempts.learner.take(own)))][::direction]
    leading = np.diff(attempts.learner.take(own), prepend=ABSENT) != 0
    return own[leading], own[~leading]


def _in_course_order(attempts: Attempts, columns: list[_ItemAttempts]) -> tuple[list[int], list[_ItemAttempts], Floats]:
    """The exams, the columns, and the last submissions as (exams, learners)."""
    last: dict[int, Floats] = {}
    for column in columns:
        exam = attempts.items[column.item].exam
        if exam not in last:
            last[exam] = np.full(len(attempts.learners), np.nan)
        for part in _counted(column):
            last[exam][part.learner] = np.fmax(last[exam].take(part.learner), part.time)
    outlined = {key: place for place, key in enumerate(attempts.outline.exams if attempts.outline else ())}
    keys = [exam.key for exam in attempts.exams]
    exams = sorted(last, key=lambda exam: (outlined.get(keys[exam], len(outlined)), _rank(last[exam], keys[exam])))
    place = {exam: place for place, exam in enumerate(exams)}

    def position(column: _ItemAttempts) -> tuple[int, tuple[float, list[str], str]]:
        item = attempts.items[column.item]
        before_the_end = column.firsts.time - last[item.exam].take(column.firsts.learner)
        return place[item.exam], _rank(before_the_end, item.key)

    submitted_at = np.array([last[exam] for exam in exams]).reshape(len(exams), len(attempts.learners))
    return exams, sorted(columns, key=position), submitted_at


def _rank(times: Floats, key: str) -> tuple[float, list[str], str]:
    """By the median time, then as people read names: q2 before q10."""
    known = times[~np.isnan(times)]
    middle = np.partition(known, len(known) // 2)[len(known) // 2] if len(known) else np.inf
    return middle, [part.zfill(20) for part in re.split(r"(\d+)", key)], key


def _content_order(
    attempts: Attempts, columns: list[_ItemAttempts], meaning: Ints, submitted_at: Floats, others: Ints
) -> Ints:
    """Those who answered, and the `others`, in an order that no renaming of them or the options changes."""
    size = len(attempts.learners)
    digest, right, answered, present = np.zeros(size, np.uint64), np.zeros(size), np.zeros(size), np.zeros(size, bool)
    weights = np.array([pow(0x9E3779B97F4A7C15, place + 1, 2**64) for place in range(len(columns))], np.uint64)
    for some in _batches(columns):
        firsts = [column.firsts for column in columns[some]]
        learner, marks = _joined(firsts, "learner", np.intp), _joined(firsts, "correct", np.int8)
        place = np.repeat(np.arange(len(firsts)), [len(part.learner) for part in firsts])
        option = joint_codes(place, meaning.take(_joined(firsts, "answer", np.intp)))
        terms = (3 * np.bincount(option).take(option) + marks + 1).astype(np.uint64)
        np.add.at(digest, learner, terms * weights[some].take(place))
        right += np.bincount(learner, marks == 1, size)
        answered += np.bincount(learner, minlength=size)
    for column in columns:
        present[column.lost] = True
    present[others] = True
    keys = np.array([learner.key for learner in attempts.learners], str)
    order = np.lexsort((keys, np.nansum(submitted_at, axis=0), digest, right / answered.clip(1)))
    return np.asarray(order[((answered > 0) | present)[order]])


def _batches(columns: list[_ItemAttempts]) -> list[slice]:
    return slices_of(np.array([len(column.firsts.learner) for column in columns]), BATCH) if columns else []


def _joined(parts: list[_Part], field: str, dtype: DTypeLike) -> NDArray[Any]:
    return np.concatenate([np.empty(0, dtype), *(getattr(part, field) for part in parts)], dtype=dtype)


def _recode(attempts: Attempts, columns: list[_ItemAttempts], meaning: Ints, row_of: Ints) -> list[Ints]:
    """Overwrites answers with codes. Returns, by question, each code's commonest spelling in `attempts.answers`.

    Codes follow the number of first and final attempts, and then the first row that gave the answer.
    """
    listed = [(at, turn, part) for at, column in enumerate(columns) for turn, part in enumerate(_counted(column))]
    listed += [(at, 2, column.retries) for at, column in enumerate(columns)]
    parts, sizes = [part for *_, part in listed], [len(part.learner) for *_, part in listed]
    question, turn = np.repeat(np.transpose([one[:2] for one in listed]), sizes, axis=1)
    spelt = _joined(parts, "answer", np.intp)
    option = joint_codes(question, meaning.take(spelt)).astype(np.intp)
    example = last_rows(option)
    earliest = np.full(len(example), np.iinfo(np.int64).max)
    np.minimum.at(earliest, option, row_of.take(_joined(parts, "learner", np.intp)) + turn * len(row_of))
    order = np.lexsort((earliest, -np.bincount(option, turn < 2), question[example]))
    starts = np.searchsorted(question[example], np.arange(len(columns)))
    codes = (_inverse(order, len(order)) - starts[question[example]]).take(option)
    for part, end in zip(parts, accumulate(sizes), strict=True):
        part.answer[:] = codes[end - len(part.answer) : end]
    spelling = spelt[example]
    if len(rows := np.flatnonzero((np.bincount(option, spelling.take(option) != spelt) > 0).take(option))):
        way = joint_codes(option[rows], spelt[rows])
        uses, rows = np.bincount(way), rows[last_rows(way)]
        for at in sorted(range(len(rows)), key=lambda at: (uses[at], attempts.answers[spelt[rows[at]]])):
            spelling[option[rows[at]]] = spelt[rows[at]]
    return np.split(spelling[order], starts[1:])


def _cells(by_column: list[_Part], row_of: Ints, code_type: DTypeLike, typed_row: Ints | None = None) -> Cells:
    joined = partial(_joined, by_column)
    row = row_of[joined("learner", np.int32)]
    starts = np.cumsum([0, *(len(part.learner) for part in by_column)], dtype=np.int32)
    own = np.arange(len(row), dtype=np.int32)
    if (row == ABSENT).any():
        row, own = row[row != ABSENT], own[row != ABSENT]
        starts = np.searchsorted(own, starts)
    shape = int(row_of.max(initial=ABSENT)) + 1, len(by_column)
    # A counting sort by row, which keeps a cell's attempts in their order.
    table = csc_array((own, row, starts), shape=shape).tocsr()
    del row, own
    # Unlike `take`, indexing makes no wider copy of the positions. The largest field goes first, to keep the peak low.
    time = joined("time", float)[table.data]
    return Cells(
        starts=table.indptr,
        row=np.repeat(np.arange(shape[0], dtype=np.int32), np.diff(table.indptr)),
        column=table.indices,
        code=joined("answer", code_type)[table.data],
        right=joined("correct", np.int8)[table.data],
        time=time,
        typed=None if typed_row is None else typed_row[joined("attempt", np.int32)[table.data]],
    )


def _moments(moments: Moments, row_of: Ints, subject_of: Ints) -> Moments:
    """Those within the matrix, sorted by row, subject and time."""
    row, subject = row_of[moments.learner], subject_of[moments.subject]
    order = np.lexsort((moments.time, subject, row))
    order = order[((row != ABSENT) & (subject != ABSENT))[order]]
    return Moments(row[order], subject[order], moments.time[order])


def _inverse(chosen: Ints | Sequence[int], size: int) -> Ints:
    """For each of `size` values, its position among the chosen."""
    position = np.full(size, ABSENT, np.int32)
    position[np.asarray(chosen, np.intp)] = np.arange(len(chosen))
    return position
