"""Gives each question one item key, and no two questions the same key.

Tables make up their own names for items, so one name may be two questions, and two names one question. An item whose
key, text or order of options differs between learners is two questions too. If they were pooled, the right answers of
one version would be rare errors of the other, shared by all who sat it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import combinations

import numpy as np
from msgspec import structs

from collusion_edx.analysis.arrays import Bools, Floats, Ints, joint_codes, last_rows, rows_by
from collusion_edx.analysis.course.equal_answers import canonical
from collusion_edx.analysis.inputs import NO_MARK, NO_VARIANT

from .facts import UNRANDOMISED_SEED, Answered, AskedForAnswer, Fact, PartOf, Placed, Source, Wiped, is_written
from .identity import FEWEST_EQUAL, by_table
from .keys import split_item_key
from .ledger import NOBODY, Codes, Ledger

SCORES = frozenset("01")  # The answers in a matrix of scores.

_NewNames = Mapping[tuple[int, str], str]  # By table and item.

_MOST_VERSIONS = 8  # Chosen: more than an exam is printed in.
_FEWEST_IN_A_VERSION = 10  # Chosen: fewer learners may be those whom staff did not rescore.
_ROUNDING = 0.1  # Chosen: right numbers that differ by less than this share of their size may be one key.
_VERSION = re.compile(r"#?~\d+$")


def named_apart(ledger: Ledger[Fact], notes: list[str]) -> Ledger[Fact]:
    """Gives each question one item key, and no two the same."""
    if len({fact.table for fact in ledger.facts if type(fact) is Answered}) < 2:
        return ledger
    tables = _tables(ledger)
    if versions := _versions(tables):
        notes.append(
            f"Tables with different keys use the same names for {len({item for _, item in versions}):,} questions, "
            "which were kept apart as versions. A column exam says which exam each table holds."
        )
        ledger = _with_versions(ledger, versions)
        tables = _tables(ledger)
    from_lms = _Table(0, ledger.having(lambda fact: type(fact) is Answered and not fact.table).only(Answered))
    return _with_one_key_each(ledger, _second_names([from_lms, *sorted(tables, key=lambda table: min(table.items))]))


def version_name(item: str, version: object) -> str:
    return f"{item} (version {version})"


def _tables(ledger: Ledger[Fact]) -> list[_Table]:
    return [_Table(number, rows) for number, rows in by_table(ledger.only(Answered))]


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
    def cells(self) -> list[Ints]:
        """Hashes of the learner and item, and of those with the answer."""
        hashes = np.array([(hash(f.item), hash(f"{f.item}\0{f.answer}")) for f in self.rows.facts], np.int64)
        return [np.unique(column[self.rows.fact] + self.rows.account) for column in hashes.T]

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
    """The first table keeps the plain names, so that importing another renames no question that a case rests on."""
    exams: list[list[_Table]] = []
    for table in tables:
        # A table is compared with the first table of each exam that shares an item with it.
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
        if not isinstance(fact, Answered | PartOf) or not (name := names.get((fact.table, fact.item))):
            return fact
        suffix = name.removeprefix(fact.item)
        fact = structs.replace(fact, item=name, title=fact.title + suffix)
        return structs.replace(fact, problem=fact.problem + suffix) if type(fact) is PartOf else fact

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
    rest = ledger.take(~stray).rewritten(renaming)
    return Ledger.joined([rest, Ledger.of([*placed, *moved])])


def _second_names(tables: list[_Table]) -> dict[str, str]:
    """Questions that two sources name differently, as a log and a table made from it may. Earlier names are kept.

    Left apart, every shared error would count twice. They are known by the same learners giving the same answers.
    """
    prints = cache(lambda table: _fingerprints(table.rows))
    kept: dict[str, str] = {}
    for first, second in combinations(tables, 2):
        fewer = min(len(first.items - second.items), len(second.items - first.items))
        if fewer < FEWEST_EQUAL:
            continue
        ours, theirs = prints(first), prints(second)
        same = {theirs[one]: ours[one] for one in ours.keys() & theirs.keys() if theirs[one] not in first.items}
        if len(same) >= max(FEWEST_EQUAL, fewer / 2):
            kept |= {key: kept.get(name, name) for key, name in same.items()}
    return kept


def _fingerprints(rows: Ledger[Answered]) -> dict[int, str]:
    """Item keys by a hash of who answered what. Copies of a click count once."""
    given, answer = rows.coded(lambda fact: (fact.item, fact.answer))
    once = last_rows(joint_codes(answer, rows.account))
    sums = np.zeros(len(given), np.int64)
    np.add.at(sums, answer[once], np.array([hash(one.key) for one in rows.accounts], np.int64)[rows.account[once]])
    hashes: defaultdict[str, int] = defaultdict(int)
    for (item, text), total in zip(given, sums.tolist(), strict=True):
        hashes[item] += total * hash(text or "")
    return {value: item for item, value in sorted(hashes.items()) if value}


def _with_one_key_each(ledger: Ledger[Fact], kept: Mapping[str, str]) -> Ledger[Fact]:
    def renaming(fact: Fact) -> Fact:
        if type(fact) is Answered and fact.item in kept:
            return structs.replace(fact, item=kept[fact.item], title="")
        if type(fact) is PartOf and fact.item in kept:
            return structs.replace(fact, item=kept[fact.item])
        if isinstance(fact, Wiped | AskedForAnswer) and fact.problem in kept:
            return structs.replace(fact, problem=split_item_key(kept[fact.problem])[0])
        return fact

    return ledger.rewritten(renaming) if kept else ledger


def marked_apart(answered: Ledger[Answered], notes: list[str]) -> Ledger[Answered]:
    """The same rows, with an item key for each version. No answer is then an error where it is also right."""
    doubtful = _contradicted(answered.facts)
    if not doubtful:
        return answered
    rows = np.flatnonzero(answered.where(lambda fact: fact.item in doubtful))
    own = answered.take(rows).only(Answered)
    item = own.coded(lambda fact: fact.item)[1]
    version, settled = _versions_in_time(own, item)
    version = np.where(settled, version, _versions_by_learner(own, ~settled))
    version = _numbered(item, version)
    correct, given_up = _without_doubtful_errors(own, item, version)
    crossed = _retried_in_another_version(own, item, version)

    if split := len(np.unique(item[version > 0])):
        notes.append(f"Questions with two keys, texts or orders of options were split into versions: {split:,}.")
    if given_up:
        notes.append(
            f"Questions that mark the same answer both right and wrong, so that their errors are no evidence: "
            f"{given_up:,}. If an exam has versions, give them in a column version."
        )
    return answered.amended(rows, _rewritten, version=version, correct=correct, crossed=crossed).only(Answered)


def unversioned(item: str) -> str:
    """The key that an item had before it was split, by which the course's outline and its exam know it."""
    return _VERSION.sub("", item) if "#" in item else item


def _rewritten(fact: Answered, version: int, correct: int, crossed: bool) -> Answered:
    fact = structs.replace(fact, correct=correct, retry=fact.retry or crossed)
    if not version:
        return fact
    item = f"{fact.item}{'' if '#' in fact.item else '#'}~{version + 1}"
    return structs.replace(fact, item=item, title=fact.title and version_name(fact.title, version + 1))


def _claims(fact: Answered) -> Iterator[tuple[int, Hashable, Hashable]]:
    """What a fact says of its question, as the kind, the subject and the value. One version never says two things."""
    if fact.answer is not None and fact.correct != NO_MARK:
        yield 0, (fact.item, fact.variant, fact.answer), fact.correct
    # The LMS's history and reports have today's texts, and a log has none for a question left blank.
    if fact.answer is None or not (fact.table or fact.source in (Source.LIVE, Source.LOG)):
        return
    if fact.shown:
        yield 1, (fact.item, fact.variant, fact.table, fact.answer), fact.shown
    if fact.title and fact.variant == NO_VARIANT:  # A seed may change the text.
        yield 2, (fact.item, fact.table), fact.title


def _contradicted(facts: Iterable[Answered]) -> set[str]:
    said: dict[Hashable, Hashable] = {}
    facts = (fact for fact in facts if not is_written(fact))  # A text is evidence under any title.
    return {
        fact.item for fact in facts for _, subject, value in _claims(fact) if said.setdefault(subject, value) != value
    }


def _disputes(rows: Ledger[Answered]) -> tuple[Ints, Ints, Ints]:
    """The row, subject and value of each claim whose subject has several values, but no more than versions explain."""
    subjects = Codes[Hashable]()
    values: defaultdict[Hashable, Codes[Hashable]] = defaultdict(Codes)
    table = np.full((2, len(rows.facts), 3), -1, np.int32)
    for number, fact in enumerate(rows.facts):
        for kind, subject, value in _claims(fact):
            table[:, number, kind] = subjects[subject], values[subject][value]
    disputed = np.array([1 < len(values[subject]) <= _MOST_VERSIONS for subject in subjects] + [False])
    row, claim = np.nonzero(disputed[table[0]][rows.fact])
    return row, table[0, rows.fact[row], claim], table[1, rows.fact[row], claim]


def _versions_in_time(own: Ledger[Answered], item: Ints) -> tuple[Ints, Bools]:
    """Versions where a few changes by the author explain everything, and the rows for which they do."""
    row, subject, value = _disputes(own)
    order = np.lexsort((value, own.time[row], subject))
    row, subject, value = row[order], subject[order], value[order]
    changes = np.flatnonzero((subject[1:] == subject[:-1]) & (value[1:] != value[:-1]))
    spans = defaultdict(list)
    for before, after in zip(row[changes].tolist(), row[changes + 1].tolist(), strict=True):
        spans[int(item[before])].append((own.time[before], own.time[after]))
    version, settled = np.zeros(len(own), np.int32), np.zeros(len(own), bool)
    for number, rows in enumerate(rows_by(item)):
        times = own.time[rows]
        if not np.isnan(times).any() and (cuts := _cuts(spans[number], np.sort(times))) is not None:
            version[rows], settled[rows] = np.searchsorted(cuts, times, side="right"), True
    return version, settled


def _cuts(spans: Sequence[tuple[float, float]], times: Floats) -> list[float] | None:
    """The fewest times that put a change into each span, each after the longest pause that it can follow."""
    windows: list[tuple[float, float]] = []
    for start, end in sorted(spans, key=lambda span: span[1]):
        if start == end:
            return None
        if windows and start < windows[-1][1]:
            windows[-1] = max(start, windows[-1][0]), windows[-1][1]
        else:
            windows.append((start, end))
    if len(windows) > 3:  # More is two versions sat side by side.
        return None
    inside = [times[(times >= start) & (times <= end)] for start, end in windows]
    return [float(some[np.argmax(np.diff(some)) + 1]) for some in inside]


def _versions_by_learner(own: Ledger[Answered], among: Bools) -> Ints:
    """Versions that were dealt: a learner joins the one that agrees with most of their marks and contradicts none."""
    version = np.zeros(len(own), np.int32)
    row, subject, value = _disputes(own)
    row, subject, value = (column[among[row]] for column in (row, subject, value))
    if not len(row):
        return version
    claims = rows_by(own.account[row])
    said = np.full((_MOST_VERSIONS, subject.max() + 1), -1, np.int32)
    dealt = np.zeros(len(own.accounts), np.int32)
    for some in sorted(claims, key=lambda some: (-len(some), own.accounts[own.account[row[some[0]]]].key)):
        known = said[:, subject[some]]
        agrees = known == value[some]
        fits = (agrees | (known < 0)).all(1)
        if not fits.any():
            return version
        dealt[own.account[row[some[0]]]] = best = np.argmax(fits * (1 + agrees.sum(1)))
        said[best, subject[some]] = value[some]
    return dealt[own.account]


def _numbered(item: Ints, version: Ints) -> Ints:
    """Each item's versions counted from 0, without gaps."""
    group = joint_codes(item, version)
    item_of = item[last_rows(group)]
    return (np.arange(len(item_of)) - np.searchsorted(item_of, item_of))[group]


def _without_doubtful_errors(own: Ledger[Answered], item: Ints, version: Ints) -> tuple[Ints, int]:
    """The marks, and how many questions lost all their errors."""
    correct = own.column("correct", np.int8)
    answer = own.coded(lambda fact: (fact.item, fact.variant, fact.answer))[1]
    in_version = joint_codes(answer, version)
    right, wrong = (np.bincount(in_version, correct == mark) for mark in (1, 0))
    question = joint_codes(item, version)
    # A few learners who were marked otherwise may be a correction without a rescore, and no version at all.
    few = np.bincount(item, np.bincount(question)[question] < _FEWEST_IN_A_VERSION)[item] > 0
    doubted = np.where(few, np.bincount(answer, correct == 1)[answer], right[in_version]) > 0
    # Where many marks still contradict each other, the question is a mixture, and its other errors mislead too.
    odd = np.bincount(question[last_rows(in_version)], np.minimum(right, wrong))
    mixed = (odd > 1) & (10 * odd > np.bincount(question))
    return np.where((correct == 0) & (doubted | mixed[question]), NO_MARK, correct), int(mixed.sum())


def _retried_in_another_version(own: Ledger[Answered], item: Ints, version: Ints) -> Bools:
    cell = joint_codes(own.account, item)
    earliest = np.full(cell.max() + 1, _MOST_VERSIONS, version.dtype)
    np.minimum.at(earliest, cell, version)
    crossed: Bools = version > earliest[cell]
    return crossed


def with_real_variants(answered: Ledger[Answered], notes: list[str]) -> Ledger[Answered]:
    """Takes the seeds from items that are the same question under each.

    Authors also randomise a problem only to shuffle it, to draw its options from a pool, or to get a Reset button.
    """
    seeded = {fact.item for fact in answered.facts if fact.variant != NO_VARIANT}
    if not seeded:
        return answered
    given: defaultdict[str, list[tuple[Answered, int]]] = defaultdict(list)
    for fact, count in zip(answered.facts, np.bincount(answered.fact).tolist(), strict=False):
        if count and fact.item in seeded and fact.answer is not None:
            given[fact.item].append((fact, count))
    real = {item for item, some in given.items() if _depends_on_the_seed(some)}
    if real:
        notes.append(f"Randomised questions whose variants have right answers of their own: {len(real):,}.")

    def settled(fact: Answered) -> Answered:
        if fact.item not in real:
            return fact if fact.variant == NO_VARIANT else structs.replace(fact, variant=NO_VARIANT)
        # A stored state does not tell this seed from a problem that is the same for all.
        is_unsaid = fact.variant == NO_VARIANT and not fact.table
        return structs.replace(fact, variant=UNRANDOMISED_SEED) if is_unsaid else fact

    return answered.rewritten(settled)


def _depends_on_the_seed(given: list[tuple[Answered, int]]) -> bool:
    """Of one item's answers, with their counts. It does not if marks agree and right answers recur across seeds."""
    if len({fact.variant for fact, _ in given}) < 2:
        return False
    right = [(fact, count) for fact, count in given if fact.correct == 1]
    telling = right if len({fact.variant for fact, _ in right}) > 1 else given
    seeds = defaultdict(set)
    for fact, _ in telling:
        seeds[fact.answer].add(fact.variant)
    if 2 * sum(count for fact, count in telling if len(seeds[fact.answer]) > 1) <= sum(count for _, count in telling):
        return True
    keys = {canonical(fact.answer or "") for fact, _ in right}
    if any(fact.correct == 0 and canonical(fact.answer or "") in keys for fact, _ in given):
        return True
    return _has_several_keys([fact for fact, _ in right])


def _has_several_keys(right: list[Answered]) -> bool:
    """A script that draws from few figures repeats its keys. They differ by more than the answers of one seed do."""
    by_seed = defaultdict(list)
    try:
        for fact in right:
            by_seed[fact.variant].append(float(fact.answer or ""))
    except ValueError:
        return False
    if not (values := [value for some in by_seed.values() for value in some]):
        return False
    within = max(max(some) - min(some) for some in by_seed.values())
    return max(values) - min(values) > max(2 * within, _ROUNDING * max(map(abs, values)))
