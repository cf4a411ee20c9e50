"""One click may come from a live event, several logs, a table and the LMS's history. It counts once."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from collusion_edx.analysis.arrays import (
    Bools,
    Floats,
    Ints,
    joint_codes,
    last_rows,
    latest_before,
    renumbered,
    same_as_previous,
    surely_distinct,
)
from collusion_edx.analysis.course.equal_answers import canonical
from collusion_edx.analysis.inputs import NO_MARK

from .facts import Answered, Fact, Graded, Source
from .identity import identified
from .ledger import Ledger
from .versions import named_apart

F = TypeVar("F", bound=Fact)

# One click's time differs by milliseconds between live events, logs and the LMS's history; reports drop the fraction.
SAME_CLICK_SECONDS = 2.0


def each_click_once(answered: Ledger[Answered]) -> Ledger[Answered]:
    """Keeps the copy with the best time, and gives it what any copy knows. Rows of one time go by attempt number."""
    rows, cell = _repeated_cells(answered)
    if not len(rows):
        return answered
    repeated = answered.take(rows)
    click = _clicks(repeated, cell)
    source = repeated.column("source")
    rough = (source == Source.LMS_HISTORY) + 2 * (source == Source.TABLE)
    by_merit = np.lexsort((repeated.time, rough))[::-1]
    best = by_merit[last_rows(click[by_merit])]

    known = {"correct": _marks(repeated, click)}
    for name, kind in ("variant", np.int32), ("attempt", np.int32), ("retry", bool):
        column = repeated.column(name, kind)
        known[name] = column[best]
        np.maximum.at(known[name], click, column)
    copied = np.bincount(click) > 1
    values: dict[str, Any] = {name: column[copied] for name, column in known.items()}
    answered = answered.amended(rows[best[copied]], **values)

    kept, same_time = rows[best], (repeated.time[best], cell[best])
    order = np.arange(len(answered))
    order[rows] = -1
    order[kept[np.lexsort((kept, *same_time))]] = kept[np.lexsort((kept, known["attempt"], *same_time))]
    return answered.take(order[order >= 0])


def clicks(answered: Ledger[Answered]) -> Ints:
    """A number for each row, counted from 0, that the copies of one click share."""
    rows, cell = _repeated_cells(answered)
    click = np.arange(len(answered))
    click[rows] = len(answered) + _clicks(answered.take(rows), cell)
    return renumbered(click)[1]


def _marks(answered: Ledger[Answered], click: Ints) -> Ints:
    """For each click, the last table's mark, since a table is written later; else the best that any copy has."""
    correct = answered.column("correct", np.int8)
    mark = np.full(click.max(initial=-1) + 1, NO_MARK, np.int8)
    np.maximum.at(mark, click, correct)
    stated = np.flatnonzero((answered.column("source") == Source.TABLE) & (correct != NO_MARK))
    used, group = renumbered(click[stated])
    mark[used] = correct[stated[last_rows(group)]]
    return mark


def with_repeats_counted(table: Ledger[Fact]) -> Ledger[Fact]:
    """A table lists each attempt once, however alike two are. Only a row that is said twice running is a copy."""
    answered = table.only(Answered)
    rows, cell = _repeated_cells(answered)
    if not len(rows):
        return table
    repeated = answered.take(rows)
    answer, time = _answers(repeated), np.nan_to_num(repeated.time)
    order = np.lexsort((time, cell))
    is_new = np.empty(len(rows), bool)
    is_new[order] = ~same_as_previous(cell[order], answer[order], time[order])
    order, starts = _bursts(joint_codes(cell, answer), time)
    count = np.cumsum(is_new[order])
    repeat = count - np.maximum.accumulate(np.where(starts, count, 0))
    position = np.flatnonzero(table.of_kind(Answered))[rows[order]]
    return table.amended(position[repeat > 0], repeat=repeat[repeat > 0])


def without_copies(ledger: Ledger[F], content: Ints, seconds: float = SAME_CLICK_SECONDS) -> Ledger[F]:
    """Drops rows that repeat a learner's content within so many seconds."""
    order, starts = _bursts(joint_codes(ledger.account, content), ledger.time, seconds)
    return ledger.take(np.sort(order[starts]))


def latest_grades(ledger: Ledger[Any]) -> Ledger[Graded]:
    """A row for each account. A report's grade has no time, and so comes last."""
    graded = ledger.only(Graded)
    tie = np.where(np.isnan(graded.time), 0, graded.column("percent", float))
    graded = graded.take(np.lexsort((tie, graded.time)))
    return graded.take(last_rows(renumbered(graded.account)[1]))


def _repeated_cells(answered: Ledger[Answered]) -> tuple[Ints, Ints]:
    """The rows whose learner has another at the same item, and a number for that learner and item."""
    item = answered.coded(lambda fact: fact.item)[1]
    if surely_distinct(answered.account, item):
        return item[:0].copy(), item[:0].copy()
    cell = joint_codes(answered.account, item)
    rows = np.flatnonzero((np.bincount(cell) > 1)[cell])
    return rows, cell[rows]


def _answers(answered: Ledger[Answered]) -> Ints:
    texts, answer = answered.only(Answered).coded(lambda fact: fact.answer)
    numbers: dict[str | None, int] = {}
    return np.array([numbers.setdefault(text and canonical(text), len(numbers)) for text in texts], np.int32)[answer]


def _clicks(answered: Ledger[Answered], cell: Ints) -> Ints:
    """Equal answers at nearly one time are one click, unless the LMS counts two attempts or a table lists two."""
    time = np.nan_to_num(answered.time)
    order, starts = _bursts(joint_codes(cell, _answers(answered)), time)
    burst = np.empty(len(order), np.intp)
    burst[order] = np.cumsum(starts)
    attempt = answered.column("attempt")
    counted, other = np.flatnonzero(attempt > 0), np.flatnonzero(attempt <= 0)
    attempt[other] = -answered.column("repeat")[other]
    if len(counted):
        # A copy without a count goes with the nearest that has one.
        near = [latest_before(burst[counted], way * time[counted], burst[other], way * time[other]) for way in (1, -1)]
        gaps = [np.where(found >= 0, abs(time[counted[found]] - time[other]), np.inf) for found in near]
        nearest = np.where(gaps[0] <= gaps[1], near[0], near[1])
        attempt[other[nearest >= 0]] = attempt[counted[nearest[nearest >= 0]]]
    return joint_codes(burst, attempt)


def _bursts(group: Ints, time: Floats, seconds: float = SAME_CLICK_SECONDS) -> tuple[Ints, Bools]:
    """The rows by group and time, and which of them begin a burst: rows that follow each other closely."""
    order = np.lexsort((time, group))
    return order, ~same_as_previous(group[order]) | (np.diff(time[order], prepend=0) >= seconds)


def not_yet_stored(stored: Ledger[Fact], parts: Sequence[Ledger[Fact]]) -> list[Ledger[Fact]]:
    """The parts, to be stored in turn, without the rows that add nothing, and with a new edition of what they correct.

    Storage takes each row once. But a table may correct a mark and a later one change it back, and the LMS's history
    times a click a little differently from its event.
    """
    edition = max((fact.edition for fact in stored.facts if isinstance(fact, Answered | Graded)), default=0)
    answered = _answered(stored, parts)
    click, source = clicks(answered), answered.column("source")
    correct, table = answered.column("correct", np.int8), answered.column("table", np.int64)
    copy = joint_codes(click, table)
    grades = {who.key: (fact.percent, fact.passed) for who, fact, _ in _reported(stored).rows()}

    fresh, start = [], np.count_nonzero(stored.of_kind(Answered))
    for part in parts:
        edition += 1
        rows = np.flatnonzero(part.of_kind(Answered))
        new, start = slice(start, start + len(rows)), start + len(rows)
        standing = np.full(len(click), NO_MARK, np.int8)
        earlier = _marks(answered.take(slice(new.start)), click[: new.start])
        standing[: len(earlier)] = earlier
        known, said = np.isin(click[new], click[: new.start]), standing[click[new]]
        from_table = source[new] == Source.TABLE
        corrects = known & from_table & (correct[new] != NO_MARK) & (correct[new] != said)
        repeats = from_table & ~corrects & np.isin(copy[new], copy[: new.start])
        repeats |= known & (source[new] == Source.LMS_HISTORY) & (correct[new] <= said)

        keep = np.ones(len(part), bool)
        keep[rows[repeats]] = False
        changed = rows[corrects].tolist()
        reported = np.flatnonzero(part.of_kind(Graded) & np.isnan(part.time))
        for row, (who, fact, _) in zip(reported.tolist(), part.take(reported).only(Graded).rows(), strict=True):
            keep[row] = grades.get(who.key) != (fact.percent, fact.passed)
            changed += [row] if who.key in grades else []
            grades[who.key] = fact.percent, fact.passed
        fresh.append(part.amended(np.array(changed, np.intp), edition=np.full(len(changed), edition)).take(keep))
    return fresh


def superseded(stored: Ledger[Fact], parts: Sequence[Ledger[Fact]]) -> Ledger[Answered]:
    """The stored attempts from the LMS's history whose own event, which says more, is now known too."""
    answered, held = _answered(stored, parts), stored.only(Answered)
    click, source, correct = clicks(answered), answered.column("source"), answered.column("correct", np.int8)
    is_event = (source == Source.LOG) | (source == Source.LIVE)
    best = np.full(len(click), NO_MARK - 1, np.int8)
    np.maximum.at(best, click[is_event], correct[is_event])
    moment = joint_codes(click, answered.time)  # An event of the very same time is the same entry.
    replaced = (source == Source.LMS_HISTORY) & (best[click] >= correct) & ~np.isin(moment, moment[is_event])
    return held.take(replaced[: len(held)])


def _answered(stored: Ledger[Fact], parts: Sequence[Ledger[Fact]]) -> Ledger[Answered]:
    """All attempts in their order, under the names that a scan would give their learners and items."""
    return named_apart(identified(Ledger.joined([stored, *parts]), (), []), []).only(Answered)


def _reported(ledger: Ledger[Fact]) -> Ledger[Graded]:
    return latest_grades(ledger.take(np.isnan(ledger.time)))
