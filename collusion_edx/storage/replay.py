"""From a ledger to what the analysis is given, by the same rules as for files."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np
from msgspec.structs import astuple

from collusion_edx.analysis.arrays import Ints
from collusion_edx.analysis.inputs import BLANK, Activity, Exam, Grade, Item, Learner
from collusion_edx.reading.aliases import ids_by_name
from collusion_edx.reading.history import NO_EXAM, Deletion, History
from collusion_edx.reading.merging import merged
from collusion_edx.reading.placement import Clue, joined_clues, placed
from collusion_edx.reading.rows import Codes, Rows

from .facts import Acted, Answered, Graded, Hinted, Placed, Rescored, Wiped
from .ledger import Ledger


class Replay:
    """Leaves out what `staff` did: also under a learner's id, where the event has their username."""

    def __init__(self, course_id: str, ledger: Ledger, staff: Collection[Learner] = ()) -> None:
        self.course_id, self.ledger = course_id, ledger
        keys, names = {one.key for one in staff}, {one.username for one in staff} - {""}
        self.by_learner = np.array([one.key not in keys and one.username not in names for one in ledger.learners], bool)

    def history(self) -> History:
        """An item that no entry gave a title has an empty one."""
        ledger = self.ledger
        answered = self._rows(Answered)
        history = self._merged(answered)
        hints = (fact for fact in ledger.facts if isinstance(fact, Hinted))
        history = placed(history, joined_clues({(Clue(h.clue), h.subject, h.link): h.seen} for h in hints))

        latest = [ledger.facts[code] for code in self._by_last_use(ledger.fact, answered)]
        titles = {fact.item: fact.title for fact in latest if isinstance(fact, Answered) and fact.title}
        return _without_idle_learners(
            replace(
                history,
                items=tuple(Item(item.key, titles.get(item.key, ""), item.exam) for item in history.items),
                labels={
                    (fact.item, fact.answer): fact.shown
                    for fact in latest
                    if isinstance(fact, Answered) and fact.answer and fact.shown
                },
            )
        )

    def activity(self) -> Activity:
        ledger, rows = self.ledger, self._rows(Acted)
        learners: Codes[str] = Codes()
        used, learner = np.unique(ledger.learner[rows], return_inverse=True)
        learner = learners.of(self._keys[code] for code in used)[learner]
        targets = Codes({"": 0})
        action = np.array([fact.action if isinstance(fact, Acted) else 0 for fact in ledger.facts], np.int8)
        target = targets.of(fact.target if isinstance(fact, Acted) else "" for fact in ledger.facts)
        facts = ledger.fact[rows]
        return Activity(tuple(learners), learner, action[facts], target[facts], ledger.time[rows])

    def grades(self) -> dict[str, Grade]:
        """Each learner's latest. A grade report has no time, and counts as later than any event."""
        ledger, rows = self.ledger, self._rows(Graded)
        rows = rows[np.argsort(ledger.time[rows], kind="stable")]
        latest = dict(zip(map(self._keys.__getitem__, ledger.learner[rows].tolist()), ledger.fact[rows], strict=True))
        return {
            key: Grade(fact.percent, fact.passed)
            for key, code in latest.items()
            if isinstance(fact := ledger.facts[code], Graded)
        }

    def _merged(self, answered: Ints) -> History:
        """Sources that name questions alike go first: only whole can they be recognised under other names."""
        ledger = self.ledger
        parts = _Parts(self.course_id, ledger, self._learners)
        origins: Codes[tuple[int, int]] = Codes()
        origin = origins.of((f.naming, f.source) if isinstance(f, Answered) else (0, 0) for f in ledger.facts)
        origin = origin[ledger.fact[answered]]
        by_naming = {0: [parts.corrections()]}
        for (naming, _), code in sorted(origins.items()):
            by_naming.setdefault(naming, []).append(parts.submitted(answered[origin == code]))
        wholes = [merged(sources) for sources in by_naming.values()]
        return merged(wholes) if len(wholes) > 1 else wholes[0]

    def _rows(self, kind: type) -> Ints:
        rows = self.ledger.rows_of(kind)
        return rows if self.by_learner.all() else rows[self.by_learner[self.ledger.learner[rows]]]

    @cached_property
    def _learners(self) -> tuple[Learner, ...]:
        """The ledger's learners, each under the name last used."""
        learners = self.ledger.learners
        named = [one for one, counts in zip(learners, self.by_learner, strict=True) if counts and one.username]
        names = {one.key: one.username for one in named}
        if len(names) < len(named):
            latest = map(learners.__getitem__, self._by_last_use(self.ledger.learner, self._rows(object)))
            names = {one.key: one.username for one in latest if one.username}
        return tuple(Learner(one.key, names.get(one.key, "")) for one in learners)

    @cached_property
    def _keys(self) -> list[str]:
        aliases = ids_by_name(self._learners)
        return [aliases.get(one.key, one.key) for one in self._learners]

    def _by_last_use(self, column: Ints, rows: Ints) -> list[int]:
        """The codes that `column` has in these rows, the one used last at the end."""
        last = np.full(column.max(initial=0) + 1, -np.inf)
        np.maximum.at(last, column[rows], np.fmax(self.ledger.time[rows], 0))
        return [code for code in np.argsort(last, kind="stable").tolist() if last[code] >= 0]


class _Parts:
    """Histories of some of a ledger's rows. Each lists all learners and answers, but only its own items."""

    def __init__(self, course_id: str, ledger: Ledger, learners: tuple[Learner, ...]) -> None:
        self.ledger = ledger
        items: Codes[str] = Codes()
        answers: Codes[str] = Codes()
        self.by_fact = Rows.of(
            (0, items[f.item], BLANK if f.answer is None else answers[f.answer], f.correct, 0, f.variant, f.retry)
            if isinstance(f, Answered | Rescored)
            else (0, 0, 0, 0, 0, 0, False)
            for f in ledger.facts
        )
        placed = sorted((f for f in ledger.facts if isinstance(f, Placed)), key=lambda f: (not f.guessed, astuple(f)))
        exams: Codes[Exam] = Codes()
        exam_of = {fact.item: exams[Exam(fact.exam, fact.title, fact.guessed)] for fact in placed}
        self.items = [Item(key, "", exam_of.get(key, NO_EXAM)) for key in items]
        self.empty = History(course_id, learners, tuple(exams), (), tuple(answers), {}, Rows.of(()))

    def submitted(self, which: Ints) -> History:
        items, rows = self._rows(which)
        return replace(self.empty, items=items, submitted=rows)

    def corrections(self) -> History:
        ledger = self.ledger
        items, rows = self._rows(ledger.rows_of(Rescored))
        deletions = [
            Deletion(int(ledger.learner[row]), fact.problem, float(ledger.time[row]))
            for row in ledger.rows_of(Wiped).tolist()
            if isinstance(fact := ledger.facts[ledger.fact[row]], Wiped)
        ]
        return replace(self.empty, items=items, rescored=rows, deletions=deletions)

    def _rows(self, which: Ints) -> tuple[tuple[Item, ...], Rows]:
        ledger, by_fact = self.ledger, self.by_fact
        facts = ledger.fact[which].astype(np.intp)
        used = np.unique(by_fact.item[np.flatnonzero(np.bincount(facts))])
        item = np.searchsorted(used, by_fact.item).astype(np.int32)[facts]
        answer, correct, variant = (column[facts] for column in (by_fact.answer, by_fact.correct, by_fact.variant))
        rows = Rows(ledger.learner[which], item, answer, correct, ledger.time[which], variant, by_fact.retry[facts])
        return tuple(self.items[code] for code in used), rows


def _without_idle_learners(history: History) -> History:
    """Those who only watched or were graded would count towards the limit on a course's size."""
    busy = np.zeros(len(history.learners), bool)
    busy[history.submitted.learner] = busy[history.rescored.learner] = True
    if busy.all():
        return history
    number = (np.cumsum(busy) - 1).astype(np.int32)
    return replace(
        history,
        learners=tuple(one for one, kept in zip(history.learners, busy, strict=True) if kept),
        submitted=replace(history.submitted, learner=number[history.submitted.learner]),
        rescored=replace(history.rescored, learner=number[history.rescored.learner]),
        deletions=[one._replace(learner=int(number[one.learner])) for one in history.deletions if busy[one.learner]],
    )
