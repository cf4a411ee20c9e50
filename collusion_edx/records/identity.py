"""Decides which accounts are one person. Left apart, a learner with two names would match themselves.

One user id under two usernames is either a learner who was renamed, or a masquerade: staff who view the course as a
learner, so that the id is the learner's and the name the staff member's.

Files without ids may name one learner differently. Two people who copy also have the same answers, so answers alone
count only between tables that repeat each other. Elsewhere the clicks must fall in the same second too.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from collusion_edx.analysis.arrays import Bools, Ints, joint_codes, last_rows, latest_before, renumbered, rows_by
from collusion_edx.analysis.inputs import Action, Learner

from .facts import Acted, Answered, Fact, Source, WentUnsaved
from .keys import name_key, user_id
from .ledger import Codes, Ledger

# The pairs of user id and username in a site's logs, in any course or none, and whether each sent a request itself.
Directory = Mapping[Learner, bool]
Finder = Callable[[Collection[str], Collection[str]], Directory]  # The pairs with one of these ids or these names.

_Ranking = Callable[[Iterable[str]], list[str]]

_SAME_REQUEST_SECONDS = 5.0

FEWEST_EQUAL = 5  # Chosen: fewer answers than this may be equal by chance.

_EVENTS, _LMS_TABLES = -1, 0  # Where a row comes from. Other tables have their own number.
_SAMPLE = 30  # Clicks of each learner that are looked up to find whom to compare with.
_MOST_AT_ONCE = 100  # A click with more equal ones beside it points to nobody.


def identified(
    ledger: Ledger[Fact], known: Sequence[Learner], notes: list[str], on_record: Collection[str] = ()
) -> Ledger[Fact]:
    """The same rows, with one account for each person. `known` has ids and names from elsewhere, the latest last.

    Of a person's keys, a user id is kept, or else one that is `on_record`, so that their cases stay theirs.
    """

    def best_first(keys: Iterable[str]) -> list[str]:
        return sorted(keys, key=lambda key: (user_id(key) is None, key not in on_record, key))

    ledger = _rekeyed(ledger, _ids_by_name([*known, *ledger.accounts]))
    ledger = _rekeyed(ledger, _case_variants(ledger, best_first))
    ledger = _one_account_each(ledger, known)
    if renamed := renamed_learners(ledger, best_first):
        notes.append(f"Learners who have another name in another file count once: {len(renamed):,}.")
        ledger = _one_account_each(_rekeyed(ledger, renamed), known)
    return ledger


def former_keys(given: Ledger[Fact], identified: Ledger[Fact]) -> dict[str, str]:
    """The present key for each key, and each username as a key, that the rows' learners have had and no longer have."""
    if given.accounts == identified.accounts:
        return {}
    person = np.zeros(len(given.accounts), np.intp)
    person[given.account] = identified.account
    holders = defaultdict(set)
    for account, number in zip(given.accounts, person.tolist(), strict=True):
        for key in {account.key, name_key(account.username)} - {"", identified.accounts[number].key}:
            if key == account.key or account.username != identified.accounts[number].username:
                holders[key].add(identified.accounts[number].key)
    taken = {key: one.key for one in identified.accounts for key in (name_key(one.username), one.key)}
    return {key: now for key, (now, *others) in holders.items() if not others and taken.get(key, now) == now}


def _rekeyed(ledger: Ledger[Fact], kept: Mapping[str, str]) -> Ledger[Fact]:
    if not kept:
        return ledger
    return replace(ledger, accounts=tuple(Learner(kept.get(a.key, a.key), a.username) for a in ledger.accounts))


def _ids_by_name(learners: Iterable[Learner]) -> dict[str, str]:
    """The user id for each name key that belongs to exactly one."""
    ids = defaultdict(set)
    for learner in learners:
        if learner.username and user_id(learner.key) is not None:
            ids[name_key(learner.username)].add(learner.key)
    return {name: found.pop() for name, found in ids.items() if len(found) == 1}


def _case_variants(ledger: Ledger[Fact], best_first: _Ranking) -> dict[str, str]:
    """One key for "Ana" and "ana", whom the LMS takes for one user; unless a file has both answer one question."""
    spellings = defaultdict(set)
    for account in ledger.accounts:
        if account.username:
            spellings[account.username.casefold()].add(account.key)
    kept: dict[str, str] = {}
    for keys in spellings.values():
        if len(keys) > 1 and sum(user_id(key) is not None for key in keys) <= 1:
            kept |= dict.fromkeys(keys, best_first(keys)[0])
    if not kept:
        return kept
    theirs = ledger.take(np.array([account.key in kept for account in ledger.accounts])[ledger.account])
    answered_by = defaultdict(set)
    for account, fact, _ in theirs.only(Answered).rows():
        answered_by[kept[account.key], fact.item, fact.source == Source.TABLE, fact.table].add(account.key)
    two_people = {cell[0] for cell, keys in answered_by.items() if len(keys) > 1}
    return {key: one for key, one in kept.items() if one not in two_people}


def _one_account_each(ledger: Ledger[Fact], known: Sequence[Learner]) -> Ledger[Fact]:
    keys = Codes[str]()
    person = keys.of(account.key for account in ledger.accounts)
    named: Iterable[Learner] = ledger.accounts
    if len(keys) < len(person):
        latest = np.zeros(len(person))
        np.fmax.at(latest, ledger.account, ledger.time)
        ranks = [
            (time, one.key == name_key(one.username), one.username)
            for time, one in zip(latest, ledger.accounts, strict=True)
        ]
        named = [ledger.accounts[number] for number in sorted(range(len(ranks)), key=ranks.__getitem__)]
        ledger = replace(ledger, account=person[ledger.account])
    names = {account.key: account.username for account in (*known, *named) if account.username}
    return replace(ledger, accounts=tuple(Learner(key, names.get(key, "")) for key in keys))


def has_id_and_name(account: Learner) -> bool:
    return bool(account.username) and user_id(account.key) is not None


def finder_in(directory: Directory) -> Finder:
    by_key, by_name = defaultdict(list), defaultdict(list)
    for account in directory:
        by_key[account.key].append(account)
        by_name[account.username].append(account)

    def find(keys: Collection[str], names: Collection[str]) -> Directory:
        found = [*(by_key.get(key, ()) for key in keys), *(by_name.get(name, ()) for name in names)]
        return {account: directory[account] for accounts in found for account in accounts}

    return find


def directory_for(accounts: Iterable[Learner], find: Finder) -> Directory:
    """What bears on these accounts: the other holders of their names, their other names, and the holders of those."""
    accounts = list(accounts)
    names = {one.username for one in accounts} - {""}
    near = find({one.key for one in accounts if user_id(one.key) is not None}, names)
    return {**near, **find((), {one.username for one in near} - names)}


def masquerades(ledger: Ledger[Fact], directory: Directory) -> tuple[Bools, list[Learner]]:
    """Which rows staff made in a learner's name, and the directory's pairs that are no masquerade."""
    numbers = {account: number for number, account in enumerate(ledger.accounts) if has_id_and_name(account)}
    if not numbers and not directory:
        return np.zeros(len(ledger), bool), []
    genuine = {account for account, sent_request in directory.items() if sent_request}
    genuine |= numbers.keys() & _accounts(ledger, _proves_the_sender)
    owned = {account.username for account in genuine}
    genuine |= _accounts(ledger, lambda fact: type(fact) is Answered and fact.source == Source.TABLE)
    doubtful = {*numbers, *directory} - genuine
    if not doubtful:
        return np.zeros(len(ledger), bool), list(directory)

    names_of, ids_of = defaultdict(set), defaultdict(set)
    for account in {*numbers, *directory}:
        names_of[account.key].add(account.username)
        ids_of[account.username].add(account.key)
    marked = _accounts(ledger, lambda fact: type(fact) is WentUnsaved)
    timed = ledger.take(~np.isnan(ledger.time))
    first, last = np.full(len(ledger.accounts), np.inf), np.full(len(ledger.accounts), -np.inf)
    np.minimum.at(first, timed.account, timed.time)
    np.maximum.at(last, timed.account, timed.time)

    def is_staff(account: Learner) -> bool:
        others = names_of[account.key] - {account.username}
        if account.username in owned or (others and account in marked):
            return True
        if len(ids_of[account.username]) > 1 and any(len(ids_of[other]) == 1 for other in others):
            return True
        # After a renaming the old name never comes back.
        own = numbers.get(account)
        around = (numbers.get(Learner(account.key, other)) for other in others)
        return own is not None and any(
            other is not None and first[other] < first[own] <= last[own] < last[other] for other in around
        )

    staff = set(filter(is_staff, doubtful))
    found = np.array([account in staff for account in ledger.accounts], bool)[ledger.account] & ~np.isnan(ledger.time)
    found |= _beside_unsaved_scores(ledger, (marked & doubtful) - staff)
    return found, [account for account in directory if account not in staff]


def _proves_the_sender(fact: Fact) -> bool:
    """A request is logged with its real sender, and inside the LMS the name is checked against the id."""
    if type(fact) is Answered:
        return fact.source in (Source.LIVE, Source.LMS_HISTORY)
    return type(fact) is Acted and fact.action != Action.FORUM


def _accounts(ledger: Ledger[Fact], wanted: Callable[[Fact], bool]) -> set[Learner]:
    has = np.zeros(len(ledger.accounts), bool)
    has[ledger.account[ledger.where(wanted)]] = True
    return {ledger.accounts[number] for number in np.flatnonzero(has).tolist()}


def _beside_unsaved_scores(ledger: Ledger[Fact], accounts: set[Learner]) -> Bools:
    """Where nothing else shows the name to be another's, only the click that went unsaved is dropped."""
    found = np.zeros(len(ledger), bool)
    if accounts:
        rows = np.flatnonzero(np.array([account in accounts for account in ledger.accounts], bool)[ledger.account])
        theirs = ledger.take(rows)
        marks = theirs.only(WentUnsaved)
        near = latest_before(marks.account, marks.time, theirs.account, theirs.time + _SAME_REQUEST_SECONDS)
        found[rows] = (near >= 0) & (marks.time[near] > theirs.time - _SAME_REQUEST_SECONDS)
    return found


def renamed_learners(ledger: Ledger[Fact], best_first: _Ranking) -> dict[str, str]:
    """The key to keep for each key that is a second name. The ledger has one account for each key."""
    keys = [account.key for account in ledger.accounts]
    origins = {_origin(fact) for fact in ledger.facts if type(fact) is Answered}
    if len(origins) < 2 and _LMS_TABLES not in origins:
        return {}
    has_id = np.array([user_id(key) is not None for key in keys], bool)
    answered = ledger.only(Answered)
    if has_id[answered.account].all():
        return {}
    answered = answered.take(answered.where(lambda fact: fact.answer is not None))
    kept: dict[str, str] = {}

    def final(key: str) -> str:
        return final(kept[key]) if key in kept else key

    pairs = {(keys[a], keys[b]) for a, b in (*_same_clicks(answered, ~has_id), *_same_rows(answered))}
    for pair in sorted(pairs):
        first, second = best_first(map(final, pair))
        if first != second and user_id(second) is None:  # Two user ids are two people.
            kept[second] = first
    return {key: final(key) for key in kept}


def _origin(fact: Answered) -> int:
    # The number first, since looking up an enum's member for every fact is slow before Python 3.12.
    return fact.table or (_LMS_TABLES if fact.source == Source.TABLE else _EVENTS)


def _same_clicks(answered: Ledger[Answered], by_name: Bools) -> Iterator[tuple[int, int]]:
    origins, origin = answered.coded(_origin)
    if len(origins) > 1:  # Whoever is in every file under one name needs no other.
        is_in = np.zeros((len(by_name), len(origins)), bool)
        is_in[answered.account, origin] = True
        by_name = by_name & ~is_in.all(1)
        holds_all = is_in[is_in.any(1)].all(0)
        if holds_all[np.array(origins) != _LMS_TABLES].any():  # Two names in one file are two people.
            return
    answered = answered.take(answered.time % 60 > 0)  # Times in whole minutes or days tell nobody apart.
    if not by_name[answered.account].any():
        return
    item = answered.coded(lambda fact: fact.item)[1]
    moment = joint_codes(item, answered.time)
    crowd = np.bincount(moment)[moment]
    answered = answered.take((crowd <= 2) | (4 * crowd < np.bincount(item)[item]))  # Nor does a time that many have.
    order = np.argsort(answered.account, kind="stable")
    starts = np.searchsorted(answered.account[order], np.arange(len(by_name) + 1))
    for pair in _likeliest_pairs(answered, by_name):
        if _one_person(*(answered.take(order[starts[one] : starts[one + 1]]) for one in pair)):
            yield pair


def _likeliest_pairs(answered: Ledger[Answered], by_name: Bools) -> Iterator[tuple[int, int]]:
    """Each learner without an id, and the other who most often gave the same answer at the same time."""
    given = answered.coded(lambda fact: (fact.item, fact.answer))[1]
    click = (given.astype(np.int64) << 34) + answered.time.astype(np.int64)
    order = np.argsort(click)
    click, person = click[order], answered.account[order].astype(np.int64)
    rows = np.flatnonzero(by_name[person])
    rows = rows[np.lexsort((click[rows] % 1009, person[rows]))]
    rows = rows[np.arange(len(rows)) - np.searchsorted(person[rows], person[rows]) < _SAMPLE]
    low = np.searchsorted(click, click[rows] - 1)
    near = np.searchsorted(click, click[rows] + 1, side="right") - low
    near[near > _MOST_AT_ONCE] = 0
    other = np.arange(near.sum()) + np.repeat(low - (np.cumsum(near) - near), near)
    row = np.repeat(rows, near)
    origin, time = np.array(list(map(_origin, answered.facts)))[answered.fact[order]], answered.time[order]
    possible = (origin[row] != origin[other]) | ((origin[row] == _LMS_TABLES) & (time[row] == time[other]))
    possible &= person[row] != person[other]
    row, other = row[possible], other[possible]
    pairs, counts = np.unique(person[row] * len(by_name) + person[other], return_counts=True)
    often = np.flatnonzero(counts >= 3)
    own, others = np.divmod(pairs[often[np.argsort(counts[often], kind="stable")]], len(by_name))
    return iter(dict(zip(own.tolist(), others.tolist(), strict=True)).items())


def _one_person(first: Ledger[Answered], second: Ledger[Answered]) -> bool:
    origins = [{_origin(fact) for _, fact, _ in rows.rows()} for rows in (first, second)]
    shared = origins[0] & origins[1]
    if shared - {_LMS_TABLES}:
        return False
    # The LMS's reports cannot be told from each other, so there the two may be classmates: every time must be equal.
    seconds, least = (0.001, 1.0) if shared else (2.0, 0.8) if _EVENTS in origins[0] | origins[1] else (1.0, 0.8)
    clicks = defaultdict(list)
    for _, fact, time in second.rows():
        clicks[fact.item].append((fact.answer, time))
    common = [(fact, time) for _, fact, time in first.rows() if fact.item in clicks]
    equal = {
        fact.item: time
        for fact, time in common
        if any(answer == fact.answer and abs(other - time) < seconds for answer, other in clicks[fact.item])
    }
    enough = max(FEWEST_EQUAL, least * len({fact.item for fact, _ in common}))
    return len(equal) >= enough and len(set(equal.values())) >= (FEWEST_EQUAL if shared else 3)


def _same_rows(answered: Ledger[Answered]) -> Iterator[tuple[int, int]]:
    """Where most of one table stands again in another, a row that only changed its name is the same learner's."""
    if len({fact.table for fact in answered.facts} - {_LMS_TABLES}) < 2:
        return
    tables = [rows for _, rows in by_table(answered)]
    items = [{fact.item for fact in rows.facts} for rows in tables]
    for a, b in combinations(range(len(tables)), 2):
        if len(common := items[a] & items[b]) < FEWEST_EQUAL:
            continue
        ours, theirs = _by_answers(tables[a], common), _by_answers(tables[b], common)
        both = ours.keys() & theirs.keys()
        repeated = sum(min(len(ours[mark]), len(theirs[mark])) for mark in both)
        in_ours, in_theirs = ({one for some in marks.values() for one in some} for marks in (ours, theirs))
        # Whole rows that differ from each other, or a class of perfect scores would repeat any other.
        if len(both) < 3 or 3 * repeated < 2 * min(len(in_ours), len(in_theirs)):
            continue
        for mark in both:
            gone = [one for one in ours[mark] if one not in in_theirs]
            yield from zip(gone, [one for one in theirs[mark] if one not in in_ours], strict=False)


def by_table(answered: Ledger[Answered]) -> Iterator[tuple[int, Ledger[Answered]]]:
    """The number and the rows of each table that makes up its own names for items, in the order given."""
    numbers, table = answered.coded(lambda fact: fact.table)
    for rows in sorted(rows_by(table), key=lambda rows: int(rows[0])):
        if number := numbers[table[rows[0]]]:
            is_stretch = rows[-1] - rows[0] < len(rows)  # As it mostly is, and then it needs no copy.
            yield number, answered.take(slice(rows[0], rows[-1] + 1) if is_stretch else rows).only(Answered)


def _by_answers(table: Ledger[Answered], items: set[str]) -> dict[int, list[int]]:
    """Accounts, in the order of their keys, by a hash of their answers to these items."""
    table = table.take(table.where(lambda fact: fact.item in items))
    given, answer = table.coded(lambda fact: f"{fact.item}\0{fact.answer}")
    once = last_rows(joint_codes(table.account, answer))  # A corrected mark is stored beside the old one.
    accounts, account = renumbered(table.account[once])
    marks: Ints = np.zeros(len(accounts), np.int64)
    np.add.at(marks, account, np.array(list(map(hash, given)), np.int64)[answer[once]])
    found = defaultdict(list)
    for one, mark in sorted(
        zip(accounts.tolist(), marks.tolist(), strict=True), key=lambda p: table.accounts[p[0]].key
    ):
        found[mark].append(one)
    return found
