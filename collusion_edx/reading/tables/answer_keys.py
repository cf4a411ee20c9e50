"""The key of a wide table, from its own rows or from a table of items."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from collusion_edx.analysis.course.equal_answers import canonical
from collusion_edx.errors import InputError

from .columns import TableFile, read_table
from .headers import without_remark

_PREFIX = re.compile(r"^(?:answer|response|question|item|q) (?=\d)")


class KeyEntry(NamedTuple):
    """The exam, the version and the problem are empty where the key does not say."""

    source: str
    exam: str
    version: str
    item: str
    answer: str
    part_of: str = ""


def read_key(file: TableFile) -> list[KeyEntry]:
    names = ("item", "key" if file.header.has("key") else "answer", "part_of")
    rows = read_table(file, file.header.positions_with_version("exam", *names)).rows("exam", "version", *names)
    return [entry for row in rows if (entry := KeyEntry(file.name, *row)).answer]


def by_column(entries: Iterable[KeyEntry], columns: Sequence[str]) -> dict[str, list[KeyEntry]]:
    """The entries for each column that has any. Item 7 is also the column "Q7", "item 07" or "Q7 (2 points)"."""
    left = by_item(entries)
    found: dict[str, list[KeyEntry]] = {}
    for spelled in (str, _words, _number, lambda name: _number(without_remark(name))):
        items, takers = defaultdict(list), defaultdict(list)
        for item in left:
            items[spelled(item)].append(item)
        for column in columns:
            if column not in found:
                takers[spelled(column)].append(column)
        for name, (column, *rivals) in takers.items():
            if name in items and rivals:
                raise InputError(f'The key\'s item "{items[name][0]}" fits the columns "{column}" and "{rivals[0]}".')
            if name in items:
                found[column] = [entry for item in items[name] for entry in left[item]]
        left = {item: some for item, some in left.items() if spelled(item) not in takers}
    return found


def right_answer(entries: Sequence[KeyEntry], table: str, exam: str, version: str) -> str:
    """One column's key for the rows of an exam and version, or nothing if it has none there."""
    fitting = [e for e in entries if _fits(e.exam, exam) and _fits(e.version, version)]
    exact = max((bool(e.exam and exam) + bool(e.version and version) for e in fitting), default=0)
    fitting = [e for e in fitting if bool(e.exam and exam) + bool(e.version and version) == exact]
    if other := next((e for e in fitting if not _same(e.answer, fitting[0].answer)), None):
        first = fitting[0]
        said = f"{first.source} has several key rows" if first.source == table else f"{table} has more than one key"
        raise InputError(
            f'{said} for the item "{first.item}": "{first.answer}" and "{other.answer}". '
            "Say which holds for whom, in a column version or exam beside both the answers and the key."
        )
    return fitting[0].answer if fitting else ""


def problem_of(entries: Sequence[KeyEntry], exam: str, version: str) -> str:
    return next((e.part_of for e in entries if e.part_of and _fits(e.exam, exam) and _fits(e.version, version)), "")


def by_item(entries: Iterable[KeyEntry]) -> dict[str, list[KeyEntry]]:
    grouped = defaultdict(list)
    for entry in entries:
        grouped[entry.item].append(entry)
    return grouped


def _fits(first: str, second: str) -> bool:
    return not first or not second or _words(first) == _words(second)


def _same(first: str, second: str) -> bool:
    return canonical(first).casefold() == canonical(second).casefold()


def _words(name: str) -> str:
    """Without case and punctuation, but "1.1" is not "11"."""
    return " ".join(word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", name.casefold())) or name


def _number(name: str) -> str:
    return _PREFIX.sub("", _words(name))
