"""Which columns of a wide table hold answers, and which hold a question's key, points or text beside its answers."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from .cells import number_in

# What a column may say of a question, by the answer table's name for it, without case, spaces and punctuation.
_ROLES = {
    "key": r"(?:right|correct|primary|expected)(?:answers?|responses?|options?)|(?:pri|answer)?key|solution",
    "answer": r"(?:student|given)?(?:answers?|responses?)|stu|ans|resp",
    "most_points": r"(?:possible|max|maximum)(?:points|score|marks?)|pointspossible|weight|outof",
    "points": r"(?:auto|earned)?(?:score|points?|marks?|grade|pts)(?:earned|awarded)?|(?:is)?correct(?:ness)?|result",
    "item_title": r"(?:question|item)?text|question",
    "unused": r"feedback|comments?|manualscore|status|seconds|(?:question|item)(?:id|type)",
}
_ROLE = re.compile("|".join(f"(?P<{name}>{words})" for name, words in _ROLES.items()))
_NUMBER = re.compile(r"(?:question|item|q)?(\d[\d.]*[a-z]?)")
_LONGEST_ROLE = 30


@dataclass
class Question:
    """Its name, and the position of its answers and of what stands beside them."""

    name: str
    answer: int
    beside: dict[str, int] = field(default_factory=dict)
    most_points: str = ""  # Where a header says it.


def questions_in(header: tuple[str, ...], cells: Mapping[int, str]) -> list[Question]:
    """The questions among these cells of the header, in their order.

    A column belongs to a question by its name, such as "Right answer 7" or "Points - Which rock?"; or, where each
    question has a column of that very name, by standing next to it.
    """
    cells = {at: re.sub(r"\.\d+$", "", cell) if _is_renamed(cell, header) else cell for at, cell in cells.items()}
    plain = {at: _plain(cell) for at, cell in cells.items()}
    counts, whole = Counter(plain.values()), set(plain.values())
    by_place = {at: role for at, name in plain.items() if counts[name] > 1 and (role := _role(name))}
    by_place |= dict.fromkeys(_headed_by_points(cells), "points")
    named = {at: _split(name, whole) for at, name in plain.items() if at not in by_place}

    owners: dict[str, int] = {}
    for wanted in "answer", None:
        for at, (stem, role) in named.items():
            if role == wanted:
                owners.setdefault(stem, at)
    beside = {
        at: owners[stem]
        for at, (stem, role) in named.items()
        if stem in owners and role != "answer" and (role or named[owners[stem]][1])
    }
    questions = {at: Question(header[at], at) for at in named if at not in beside}
    for at, owner in beside.items():
        questions[owner].beside.setdefault(named[at][1] or "item_title", at)
    _add_by_place(questions, by_place, cells)
    return [questions[at] for at in sorted(questions)]


def _add_by_place(questions: dict[int, Question], roles: Mapping[int, str], cells: Mapping[int, str]) -> None:
    """A text stands before its answer, and all else after."""
    for count, at in enumerate((at for at in sorted(roles) if roles[at] == "answer"), 1):
        questions[at] = Question(f"{cells[at]} {count}", at)
    last, text = None, None
    for at in cells:
        if at in questions:
            last = questions[at]
            if text is not None:
                last.beside["item_title"], text = text, None
        elif roles.get(at) == "item_title":
            text = at
        elif at in roles and last:
            last.beside.setdefault(roles[at], at)
            last.most_points = cells[at] if number_in(cells[at]) is not None else last.most_points


def _headed_by_points(cells: Mapping[int, str]) -> list[int]:
    """Columns of points whose header is the most that can be won. Questions may be mere numbers too, side by side."""
    numbers = {at for at, cell in cells.items() if number_in(cell) is not None}
    found = [at for at in sorted(numbers) if at - 1 in cells and not numbers & {at - 1, at + 1}]
    names = [cells[at] for at in found]
    is_clear = len(set(names)) < len(names) or any(re.match(r"\d+: ", cells[at - 1]) for at in found)
    return found if is_clear or all(name.endswith(".0") for name in names) else []


def _is_renamed(cell: str, header: tuple[str, ...]) -> bool:
    """pandas calls a second column "Points" "Points.1"."""
    name, _, count = cell.rpartition(".")
    is_repeated = count.isdigit() and name in header
    return is_repeated and ("." in name or _role(_plain(name)) is not None)


def _plain(cell: str) -> str:
    """Without case and punctuation, but "1.1" is not "11"."""
    name = re.sub(r"(?<=\d)[\W_]+(?=\d)", "\0", re.sub(r"\(s\)", "s", cell).casefold())
    return re.sub(r"[^\w\0]|_", "", name).replace("\0", ".")


def _role(name: str) -> str | None:
    found = _ROLE.fullmatch(name)
    return found.lastgroup if found else None


def _split(name: str, whole: set[str]) -> tuple[str, str | None]:
    """What the name calls its question, and the role that it adds to that, if any. `whole` has all columns' names."""
    if number := _NUMBER.fullmatch(name):
        return number[1], None
    for size in range(min(_LONGEST_ROLE, len(name) - 1), 2, -1):
        for words, stem in (name[:size], name[size:]), (name[-size:], name[:-size]):
            if (role := _role(words)) and ((number := _NUMBER.fullmatch(stem)) or stem in whole):
                return number[1] if number else stem, role
    return name, None
