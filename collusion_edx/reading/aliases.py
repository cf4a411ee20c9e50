"""Finds learners and questions that go by two names. Left apart, they would match themselves."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np

from collusion_edx.analysis.inputs import Item, Learner

from .history import NO_EXAM, History
from .records import name_key, user_id

_FEWEST_COPIED = 5  # Fewer questions than this may get the same answers from everyone by chance.


def ids_by_name(learners: Iterable[Learner]) -> dict[str, str]:
    """The user id for each name key that belongs to exactly one."""
    ids = defaultdict(set)
    for learner in learners:
        if learner.username and user_id(learner.key) is not None:
            ids[name_key(learner.username)].add(learner.key)
    return {name: found.pop() for name, found in ids.items() if len(found) == 1}


def case_variants(histories: Sequence[History], aliases: Mapping[str, str]) -> dict[str, str]:
    """One key for "Ana" and "ana", whom the LMS takes for one user; unless a source has both answer one question."""
    spellings = defaultdict(set)
    for history in histories:
        for learner in history.learners:
            if learner.username:
                spellings[learner.username.casefold()].add(aliases.get(learner.key, learner.key))
    kept: dict[str, str] = {}
    for keys in spellings.values():
        if len(keys) > 1 and len(ids := [key for key in keys if user_id(key) is not None]) <= 1:
            kept |= dict.fromkeys(keys, min(ids or keys))
    for history in histories if kept else ():
        own = [aliases.get(learner.key, learner.key) for learner in history.learners]
        rows = history.submitted.take(np.array([key in kept for key in own], bool)[history.submitted.learner])
        answered = {
            (own[learner], item) for learner, item in zip(rows.learner.tolist(), rows.item.tolist(), strict=True)
        }
        twice = {key for (key, _), count in Counter((kept[key], item) for key, item in answered).items() if count > 1}
        kept = {key: one for key, one in kept.items() if one not in twice}
    return kept


def with_one_key_each(histories: list[History], aliases: Mapping[str, str]) -> list[History]:
    """Gives one key to questions that two sources name differently, as a log and a table made from it may.

    Left apart, every shared error would count twice. They are known by the same learners giving the same answers.
    """
    # The LMS's own keys go first, and so are kept.
    ordered = sorted(histories, key=lambda history: min((("#" not in i.key, i.key) for i in history.items), default=()))
    keys = [{item.key for item in history.items} for history in ordered]
    prints = cache(lambda number: _fingerprints(ordered[number], aliases))
    renamed: dict[str, str] = {}
    for a, b in combinations(range(len(ordered)), 2):
        fewer = min(len(keys[a] - keys[b]), len(keys[b] - keys[a]))
        if fewer < _FEWEST_COPIED:
            continue
        ours, theirs = prints(a), prints(b)
        same = {theirs[mark]: ours[mark] for mark in ours.keys() & theirs.keys() if theirs[mark] not in keys[a]}
        if len(same) >= max(_FEWEST_COPIED, fewer / 2):
            renamed |= {key: renamed.get(kept, kept) for key, kept in same.items()}

    def renaming(item: Item) -> Item:
        return Item(renamed[item.key], "", NO_EXAM) if item.key in renamed else item

    return [replace(history, items=tuple(map(renaming, history.items))) for history in histories]


def _fingerprints(history: History, aliases: Mapping[str, str]) -> dict[int, str]:
    """Item keys by a hash of who answered what."""
    rows = history.submitted
    learner = np.array([hash(aliases.get(one.key, one.key)) for one in history.learners], np.int64)
    answer = np.array([*map(hash, history.answers), 0], np.int64)
    marks = np.zeros(len(history.items), np.int64)
    np.add.at(marks, rows.item, learner[rows.learner] * answer[rows.answer])
    return {int(mark): item.key for mark, item in zip(marks, history.items, strict=True) if mark}
