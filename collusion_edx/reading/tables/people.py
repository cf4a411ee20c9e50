"""A table's names, checked against its ids: two people may have one name or one id, and one person two names."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from collusion_edx.errors import InputError
from collusion_edx.records.keys import with_student_id

from ..sources import Remarks
from .cells import GAPS
from .columns import Table
from .headers import Header, plain_name

_UNIQUE_NAMES = frozenset(["username", "login"])
_FULL_NAMES = frozenset(["name", "studentname", "fullname", "firstname", "givenname"])
_NAMES = _UNIQUE_NAMES | _FULL_NAMES | {"user", "learner", "student", "examinee", "candidate"}
_MOST_NAMES = 3  # Chosen: an id with more is a placeholder.
_SCIENTIFIC = re.compile(r"\d(?:[.,](\d+))?E\+?(\d\d)", re.IGNORECASE)
_ENDS_IN_ZEROS = re.compile(r"\d{6,}000|\d{15}0+")  # A spreadsheet shows six digits of a long number, and keeps 15.


def name_columns(header: Header) -> dict[str, int]:
    """Where the learner is named. `username` is the column that tells learners apart, which may hold names or ids.

    Beside a name there may be a `person_id`, or `some_id`, which may number anything. Beside an id, a `full_name`.
    """
    positions = header.positions("username", "person_id", "full_name", "surname")
    spelling = {name: plain_name(header.cells[at]) for name, at in positions.items()}
    name = spelling.get("username")
    if name in _FULL_NAMES:
        positions.pop("full_name", None)
    if spelling.get("full_name" if "full_name" in positions else "username") not in ("name", "firstname", "givenname"):
        positions.pop("surname", None)
    if "person_id" in positions:
        at = positions.pop("person_id")
        if name in _NAMES and spelling["person_id"] != "id":
            positions["person_id"] = at
        elif name in _NAMES - _UNIQUE_NAMES:
            positions["some_id"] = at
    return positions


def with_full_names(table: Table, header: Header) -> Table:
    """Joins the surname to the given name. A username needs no full name beside it, unless it is a number."""
    if "surname" in table:
        given = "full_name" if "full_name" in table else "username"
        table = table.having(**{given: table.combined(lambda *names: " ".join(names).strip(), given, "surname")})
    if "full_name" in table and plain_name(header.cells[header.positions("username")["username"]]) in _NAMES:
        numbers = [name.isdigit() or bool(_SCIENTIFIC.fullmatch(name)) for name in table["username"].values[1:]]
        return table if 2 * sum(numbers) >= len(numbers) else table.without("full_name")
    return table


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
    tables = [_with_sound_ids(table, remarks) for table in tables]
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


def _with_sound_ids(table: Table, remarks: Remarks) -> Table:
    """Sets aside ids that stand for several people, where names can serve in their place. Otherwise refuses them."""
    for ids, names in ("lms_user_id", "username"), ("person_id", "username"), ("username", "full_name"):
        if ids not in table:
            continue
        if example := _rounded(table, ids):
            said = f'{table.name} has ids that a spreadsheet has rounded, such as "{example}"'
            if len(table[names].values) == 1:
                raise InputError(f"{said}, so learners share one. Export it again, and open that column as text.")
            remarks.notes.append(f"{said}. Learners were told apart by their names alone.")
            table = table.without(ids) if names == "username" else table.having(username=table[names]).without(names)
        elif names in table:
            placeholders = _placeholders(table, ids, names)
            if ids == "username":
                table = _by_name_where(table, placeholders)
    return table


def _rounded(table: Table, ids: str) -> str | None:
    """One of the ids, if they have lost digits."""
    column = table[ids]
    if not any(_SCIENTIFIC.fullmatch(text) or _ENDS_IN_ZEROS.fullmatch(text) for text in column.values):
        return None
    used = np.flatnonzero(np.bincount(column.codes)).tolist()  # A key's row has been taken out.
    texts = [text for code in used if (text := column.values[code]).casefold() not in GAPS]
    spelled = [found for text in texts if "+" in text and (found := _SCIENTIFIC.fullmatch(text))]
    if spelled and max(len(found[1] or "") - int(found[2]) for found in spelled) < 0:
        return spelled[0][0]
    if len(texts) > 1 and all(map(_ENDS_IN_ZEROS.fullmatch, texts)):
        answers = np.bincount(table.distinct("course_id", "exam", "item", ids)[0])
        return texts[0] if answers.max(initial=0) > 1 else None
    return None


def _placeholders(table: Table, ids: str, names: str) -> set[str]:
    """The ids that are no one person's. Raises InputError for one that may be either one person's or two people's."""
    spellings = defaultdict(set)
    for given, name in table.distinct(ids, names)[1]:
        if name:
            spellings[given].add(_words(name))
    placeholders = {given for given, some in spellings.items() if len(some) > _MOST_NAMES or given.casefold() in GAPS}
    doubtful = {given for given, some in spellings.items() if len(some) > 1}
    doubtful -= {""} if ids == "lms_user_id" else placeholders  # Every user id counts as one person.
    if doubtful:
        theirs = table.take(table[ids].mapped(doubtful.__contains__) & table[names].filled())
        seen: dict[tuple[str, ...], str] = {}
        for name, given, *question in theirs.distinct(names, ids, "course_id", "exam", "item")[1]:
            if _words(other := seen.setdefault((given, *question), name)) != _words(name):
                raise InputError(
                    f'{table.name} has the same id, "{given}", for both "{other}" and "{name}", who each answered '
                    f'"{question[-1]}". Give each person an id of their own, and one name.'
                )
    return placeholders


def _by_name_where(table: Table, placeholders: set[str]) -> Table:
    """For a table that goes by ids: a learner without one goes by their name."""
    if not placeholders:
        return table
    both = "username", "full_name"
    return table.having(
        username=table.combined(lambda given, name: name if given in placeholders else given, *both),
        full_name=table.combined(lambda given, name: "" if given in placeholders else name, *both),
    )


def _words(name: str) -> frozenset[str]:
    """The same for "Sam Lee" and "LEE, Sam"."""
    return frozenset(re.findall(r"\w+", name.casefold()))
