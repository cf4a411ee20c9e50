"""A table's names, checked against its ids: two people may have one name, and one person two."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from collusion_edx.errors import InputError
from collusion_edx.records.keys import with_student_id

from ..sources import Remarks
from .cells import GAPS
from .columns import Table
from .headers import Header, plain_name

_UNIQUE_NAMES = frozenset(["username", "login"])
_NAMES = _UNIQUE_NAMES | {"user", "learner", "student", "examinee", "candidate", "name", "studentname", "fullname"}
_MOST_NAMES = 3  # An id with more is a placeholder.


def name_columns(header: Header) -> dict[str, int]:
    """Where the learner is named. Beside a name there may be an id, or a column "id", which may number anything."""
    positions = header.positions("username", "person_id", "surname")
    spelling = {name: plain_name(header.cells[at]) for name, at in positions.items()}
    name = spelling.get("username")
    if name != "name":
        positions.pop("surname", None)
    if "person_id" in positions:
        at = positions.pop("person_id")
        if name in _NAMES and spelling["person_id"] != "id":
            positions["person_id"] = at
        elif name in _NAMES - _UNIQUE_NAMES:
            positions["some_id"] = at
    return positions


def with_full_names(table: Table) -> Table:
    if "surname" not in table:
        return table
    return table.having(username=table.combined(lambda *names: " ".join(names).strip(), "username", "surname"))


def refuse_namesakes(table: Table) -> None:
    """Two ids for one name may be two people or two sittings of one. Either guess could wrong somebody."""
    if "some_id" not in table:
        return
    ids, names = defaultdict(set), defaultdict(set)
    for exam, name, given in table.distinct("exam", "username", "some_id")[1]:
        if name and given.casefold() not in GAPS:
            ids[exam, name].add(given)
            names[given].add(name)
    twice = [(name, sorted(found)) for (_, name), found in ids.items() if len(found) > 1]
    numbers_something_else = len(names) == len(table) or 2 * len(twice) > max(len(ids), 4)
    if twice and not numbers_something_else and all(len(some) <= _MOST_NAMES for some in names.values()):
        name, (first, second, *_) = twice[0]
        raise InputError(
            f'{table.name} has the same name, "{name}", with {first} and {second} in the column id. '
            'If that column tells people apart, call it "Student ID". If it numbers attempts, remove it.'
        )


def with_one_name_each(tables: Sequence[Table], remarks: Remarks) -> list[Table]:
    """A name that several ids have gets the id beside it, and an id with several names the last of them."""
    names: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for table in tables:
        if "person_id" in table:
            for name, given in table.distinct("username", "person_id")[1]:
                if given.casefold() not in GAPS:
                    names[given][name] = None
    name_of = {
        given: next(filter(None, reversed(some)), given) for given, some in names.items() if len(some) <= _MOST_NAMES
    }
    holders = defaultdict(set)
    for given, name in name_of.items():
        holders[name, "@" in given].add(given)  # One table may have the number and another the address.
    namesakes = {given for some in holders.values() if len(some) > 1 for given in some}
    renamed = sum(len(names[given].keys() - {""}) > 1 for given in name_of)
    if namesakes:
        remarks.notes.append(f"Learners who have the same name were told apart by their ids: {len(namesakes):,}.")
    if renamed:
        remarks.notes.append(f"Learners who have two names for one id count once: {renamed:,}.")

    def settled(name: str, given: str) -> str:
        return with_student_id(name_of[given], given) if given in namesakes else name_of.get(given, name)

    remarks.student_ids |= {given: (name, settled(name, given)) for given, name in name_of.items()}
    return [
        table.having(username=table.combined(settled, "username", "person_id")) if "person_id" in table else table
        for table in tables
    ]
