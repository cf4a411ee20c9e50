"""Tables make up their own names for items. One name may be two questions, and two names one question."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property
from itertools import combinations

import numpy as np
from msgspec import structs

from collusion_edx.analysis.arrays import Ints
from collusion_edx.analysis.course.equal_answers import canonical

from .facts import Answered, AskedForAnswer, Fact, Placed, Wiped
from .keys import split_item_key
from .ledger import NOBODY, Ledger
from .renamed import FEWEST_EQUAL, by_table

SCORES = frozenset("01")  # The answers in a matrix of scores.

_NewNames = Mapping[tuple[int, str], str]  # By table and item.


def named_apart(ledger: Ledger[Fact], notes: list[str]) -> Ledger[Fact]:
    """Gives each question one item key, and no two the same."""
    if len({fact.table for fact in ledger.facts if type(fact) is Answered}) < 2:
        return ledger
    answered = ledger.only(Answered)
    tables = [_Table(*numbered) for numbered in by_table(answered)]
    if versions := _versions(tables):
        notes.append(
            f"Tables with different keys use the same names for {len({item for _, item in versions}):,} questions, "
            "which were kept apart as versions. A column exam says which exam each table holds."
        )
        ledger = _with_versions(ledger, versions)
        answered = ledger.only(Answered)
        tables = [_Table(*numbered) for numbered in by_table(answered)]
    from_lms = _Table(0, answered.take(answered.where(lambda fact: not fact.table)).only(Answered))
    return _with_one_key_each(ledger, _second_names([from_lms, *sorted(tables, key=lambda table: min(table.items))]))


def version_name(item: str, version: object) -> str:
    return f"{item} (version {version})"


class _Table:
    def __init__(self, number: int, rows: Ledger[Answered]) -> None:
        self.number, self.rows = number, rows
        self.items = {fact.item for fact in rows.facts}
        self.marked: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
        self.texts = {fact.item: fact.title for fact in rows.facts if not fact.item.endswith(fact.title)}
        for fact in rows.facts:
            if fact.answer is not None:
                self.marked[fact.item, fact.correct].add(canonical(fact.answer).casefold())
        self.has_scores = {fact.answer for fact in rows.facts} <= SCORES

    @cached_property
    def cells(self) -> tuple[Ints, Ints]:
        """Hashes of the learner and item, and of those with the answer."""
        hashes = np.array([(hash(f.item), hash(f"{f.item}\0{f.answer}")) for f in self.rows.facts], np.int64)
        return np.unique(hashes[self.rows.fact, 0] + self.rows.account), np.unique(
            hashes[self.rows.fact, 1] + self.rows.account
        )

    def is_other_exam_than(self, other: _Table) -> bool:
        common = self.items & other.items
        if not common:
            return False
        differs = [one for item in common if (one := self._differs(other, item)) is not None]
        both_scores = self.has_scores and other.has_scores
        # Keys of unrelated questions differ on half of them or more. A corrected key differs on a few.
        if not both_scores and 4 * sum(differs) <= len(differs):
            return False
        cells, equal = (len(np.intersect1d(a, b, True)) for a, b in zip(self.cells, other.cells, strict=True))
        if not cells:
            return not both_scores
        return equal < (0.98 if both_scores else 0.9) * cells  # Otherwise it is the same work, marked again.

    def _differs(self, other: _Table, item: str) -> bool | None:
        """Whether the item has another text or key there, if that can be told."""
        if item in self.texts and item in other.texts and self.texts[item] != other.texts[item]:
            return True
        ours, theirs = self.marked[item, 1], other.marked[item, 1]
        if ours & other.marked[item, 0] or theirs & self.marked[item, 0]:
            return True
        return ours.isdisjoint(theirs) if ours and theirs else None


def _versions(tables: list[_Table]) -> _NewNames:
    """The earliest or else the largest table keeps the plain names, whatever the order of the files."""
    tables = sorted(tables, key=lambda t: (np.fmin.reduce(t.rows.time, initial=np.inf), -len(t.rows), t.number))
    exams: list[list[_Table]] = []
    for table in tables:
        # The first of its kind that has any of these items speaks for the rest.
        peers = ([peer for peer in exam if peer.items & table.items] for exam in exams)
        fits = (n for n, some in enumerate(peers) if some and not table.is_other_exam_than(some[0]))
        if (number := next(fits, len(exams))) == len(exams):
            exams.append([])
        exams[number].append(table)
    holders: defaultdict[str, list[int]] = defaultdict(list)
    names: dict[tuple[int, str], str] = {}
    for number, exam in enumerate(exams):
        for item in {item for table in exam for item in table.items}:
            holders[item].append(number)
            if len(holders[item]) > 1:
                names |= {(table.number, item): version_name(item, len(holders[item])) for table in exam}
    return names


def _with_versions(ledger: Ledger[Fact], names: _NewNames) -> Ledger[Fact]:
    def renaming(fact: Fact) -> Fact:
        if type(fact) is not Answered or not (name := names.get((fact.table, fact.item))):
            return fact
        return structs.replace(fact, item=name, title=fact.title + name.removeprefix(fact.item))

    new_names = defaultdict(set)
    for (_, item), name in names.items():
        new_names[item].add(name)
    placed = [
        (NOBODY, structs.replace(fact, item=name), np.nan)
        for fact in ledger.facts
        if type(fact) is Placed
        for name in sorted(new_names.get(fact.item, ()))
    ]
    # Show Answer and a deletion name no table: they go with the learner's nearest attempt.
    stray = ledger.where(lambda fact: isinstance(fact, Wiped | AskedForAnswer) and fact.problem in new_names)
    attempts = defaultdict(list)
    for account, fact, time in ledger.take(np.isin(ledger.account, ledger.account[stray])).only(Answered).rows():
        attempts[account, fact.item].append((time, names.get((fact.table, fact.item), fact.item)))
    moved = []
    for account, about, time in ledger.take(stray).rows():
        assert isinstance(about, Wiped | AskedForAnswer)
        gaps = [(np.nan_to_num(abs(at - time), nan=np.inf), name) for at, name in attempts[account, about.problem]]
        moved.append((account, structs.replace(about, problem=min(gaps)[1]) if gaps else about, time))
    rest = replace(ledger.take(~stray), facts=tuple(map(renaming, ledger.facts)))
    return Ledger.joined([rest, Ledger.of([*placed, *moved])])


def _second_names(tables: list[_Table]) -> dict[str, str]:
    """Questions that two sources name differently, as a log and a table made from it may. Earlier names are kept.

    Left apart, every shared error would count twice. They are known by the same learners giving the same answers.
    """
    prints = cache(_fingerprints)
    kept: dict[str, str] = {}
    for first, second in combinations(tables, 2):
        fewer = min(len(first.items - second.items), len(second.items - first.items))
        if fewer < FEWEST_EQUAL:
            continue
        ours, theirs = prints(first), prints(second)
        same = {theirs[mark]: ours[mark] for mark in ours.keys() & theirs.keys() if theirs[mark] not in first.items}
        if len(same) >= max(FEWEST_EQUAL, fewer / 2):
            kept |= {key: kept.get(name, name) for key, name in same.items()}
    return kept


def _fingerprints(table: _Table) -> dict[int, str]:
    """Item keys by a hash of who answered what. Copies of a click count once."""
    rows = table.rows
    given, answer = rows.coded(lambda fact: (fact.item, fact.answer))
    answer, account = np.divmod(
        np.unique(answer.astype(np.int64) * len(rows.accounts) + rows.account), len(rows.accounts)
    )
    sums = np.zeros(len(given), np.int64)
    np.add.at(sums, answer, np.array([hash(one.key) for one in rows.accounts], np.int64)[account])
    marks: defaultdict[str, int] = defaultdict(int)
    for (item, text), total in zip(given, sums.tolist(), strict=True):
        marks[item] += total * hash(text or "")
    return {mark: item for item, mark in sorted(marks.items()) if mark}


def _with_one_key_each(ledger: Ledger[Fact], kept: Mapping[str, str]) -> Ledger[Fact]:
    def renaming(fact: Fact) -> Fact:
        if type(fact) is Answered and fact.item in kept:
            return structs.replace(fact, item=kept[fact.item], title="")
        if isinstance(fact, Wiped | AskedForAnswer) and fact.problem in kept:
            return structs.replace(fact, problem=split_item_key(kept[fact.problem])[0])
        return fact

    return replace(ledger, facts=tuple(map(renaming, ledger.facts))) if kept else ledger
