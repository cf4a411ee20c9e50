"""Tells staff who view the course as a learner from a learner who was renamed.

Both leave one user id under two usernames. In a masquerade the id is the learner's and the name the staff member's.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from collusion_edx.analysis.arrays import Bools
from collusion_edx.analysis.inputs import Learner

from .ledger import Entries, Ledger, Submitted, UnsavedScore
from .records import name_in, user_id

_SAME_REQUEST_SECONDS = 5.0


def masquerading(ledger: Ledger, rows: Entries) -> Bools:
    """Which rows staff made in a learner's name. `rows` are ordered by account and time."""
    accounts = list(ledger.accounts)
    logins = {(str(key), name) for key, name in ledger.logins if name and user_id(str(key)) is not None}
    # A request is logged with its real sender, so an account seen on one is genuine.
    doubtful = np.array([bool(n) and user_id(k) is not None and (k, n) not in logins for k, n in accounts], bool)
    unsaved = np.array([type(fact) is UnsavedScore for fact in ledger.facts], bool)[rows.fact] & doubtful[rows.account]
    first = np.searchsorted(rows.account, np.arange(len(accounts)))
    last = np.searchsorted(rows.account, np.arange(len(accounts)), side="right") - 1
    marked = set(rows.account[unsaved].tolist())

    owned = {name for _, name in logins}
    names_of, ids_of = defaultdict(set), defaultdict(set)
    for key, name in {*accounts, *logins}:
        if name and user_id(key) is not None:
            names_of[key].add(name)
            ids_of[name].add(key)

    def is_staff(number: int) -> bool:
        key, name = accounts[number]
        others = names_of[key] - {name}
        if name in owned or (others and number in marked):
            return True
        if len(ids_of[name]) > 1 and any(len(ids_of[other]) == 1 for other in others):
            return True
        # After a renaming the old name never comes back.
        around = (ledger.accounts[key, other] for other in others if (key, other) in ledger.accounts)
        return any(
            rows.time[first[other]] < rows.time[first[number]] and rows.time[last[number]] < rows.time[last[other]]
            for other in around
        )

    staff = np.zeros(len(accounts), bool)
    staff[doubtful] = [is_staff(number) for number in np.flatnonzero(doubtful).tolist()]
    found: Bools = staff[rows.account] | unsaved
    submitted = np.array([type(fact) is Submitted for fact in ledger.facts], bool)[rows.fact]
    for mark in np.flatnonzero(unsaved):
        own = slice(first[rows.account[mark]], last[rows.account[mark]] + 1)
        found[own] |= submitted[own] & (abs(rows.time[own] - rows.time[mark]) < _SAME_REQUEST_SECONDS)
    return found


def known_learners(ledger: Ledger, rows: Entries) -> Iterator[Learner]:
    """Every name that each learner has had, the latest last. `rows` hold no masquerade."""
    accounts = list(ledger.accounts)
    yield from sorted(
        (Learner(str(key), name) for key, name in ledger.logins if name and user_id(str(key)) is not None),
        key=lambda learner: learner.username,
    )
    seen = np.full(len(accounts), -np.inf)
    np.maximum.at(seen, rows.account, rows.time)
    for number in np.argsort(seen, kind="stable")[np.count_nonzero(np.isinf(seen)) :].tolist():
        key, name = accounts[number]
        yield Learner(key, name.strip() or ("" if user_id(key) is not None else name_in(key)))
