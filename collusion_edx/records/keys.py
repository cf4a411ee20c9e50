"""The keys of courses, blocks, items and learners. Logs spell them percent-encoded, with URL tails and branches."""

import re
from functools import lru_cache
from urllib.parse import unquote

from opaque_keys import InvalidKeyError
from opaque_keys.edx.keys import CourseKey, UsageKey
from opaque_keys.edx.locator import BlockUsageLocator

from .facts import MAX_ID, MAX_TITLE

UNNAMED = "unnamed"  # The course of a file that names none.

_COURSE = re.compile(r"[\w-]+:[^/?#\s]+|[^/?#\s]+/[^/?#\s]+/[^/?#\s]+")
_NAME = "name:"
_LONGEST = 3 * MAX_ID  # Percent-encoding triples a character.


def course_id(text: str | None) -> str | None:
    return _course_id(text[:_LONGEST]) if text else None


@lru_cache(maxsize=4096)
def _course_id(text: str) -> str | None:
    found = _COURSE.match(unquote(text).strip().replace(" ", "+"))  # Form decoding turns a plus into a space.
    if not found or len(found[0]) > MAX_ID:
        return None
    try:
        return str(CourseKey.from_string(found[0]).for_branch(None).version_agnostic())  # type: ignore[attr-defined]
    except (InvalidKeyError, ValueError):
        return None


def block(text: str) -> BlockUsageLocator | None:
    """The key without branch and version. Old URLs spell a slash as ";_"."""
    return _block(text) if len(text) <= _LONGEST else None


@lru_cache(maxsize=16384)
def _block(text: str) -> BlockUsageLocator | None:
    try:
        key = UsageKey.from_string(unquote(text).strip().replace(";_", "/"))
        if not isinstance(key, BlockUsageLocator):
            return None
        key = key.map_into_course(key.course_key.for_branch(None).version_agnostic())  # type: ignore[no-untyped-call]
    except (InvalidKeyError, ValueError):
        return None
    return key if len(str(key)) <= MAX_ID else None


@lru_cache(maxsize=16384)
def block_id(text: str) -> str:
    """One spelling for a block's key. Text that is no key is kept, since the LMS accepted it."""
    return str(block(text) or text.strip())


def block_of_type(text: str, block_type: str) -> str | None:
    key = block(text)
    return block_id(text) if key and key.block_type == block_type else None


@lru_cache(maxsize=16384)
def course_of(block_text: str) -> str | None:
    """The course that a block's key names. Old keys do not: they lack the run."""
    key = block(block_text)
    return course_id(str(key.course_key)) if key and getattr(key.course_key, "run", None) else None


def course_without_run(block_text: str) -> str | None:
    """As much of the course as an old key names: "Org/Num"."""
    found = re.match(r"i4x://([^/]+/[^/]+)/", block_text)
    return found[1] if found else None


def row_id(text: str) -> int | None:
    """None unless it is a number that a database can look up."""
    return int(text) if len(text) < 19 and text.isascii() and text.isdigit() else None


def user_id(key: str) -> int | None:
    return row_id(key)


def name_key(username: str) -> str:
    """The key of a learner known by name alone. It never reads as a user id, though a username can be all digits."""
    return _NAME + username if username.isdigit() or username.startswith(_NAME) else username


def name_in(key: str) -> str:
    """The inverse of `name_key`."""
    return key.removeprefix(_NAME)


def is_anonymous(key: str) -> bool:
    """Whether a learner is known only by the id that the LMS gives to its blocks in place of a name."""
    return bool(re.fullmatch("[0-9a-f]{32}", name_in(key)))


def item_key(problem: str, input_id: str) -> str:
    return f"{problem}#{input_id}" if input_id else problem


def split_item_key(key: str) -> tuple[str, str]:
    """The problem and the input id."""
    problem, _, input_id = key.partition("#")
    return problem, input_id


def item_title(problem_title: str, input_id: str, inputs: int) -> str:
    """The problem's name, with the input's place in it if it has several."""
    head, *place = input_id.rsplit("_", 2)
    title = problem_title or head
    if inputs > 1 and len(place) == 2 and all(part.isdecimal() for part in place):
        question, field = map(int, place)  # The LMS numbers questions from 2.
        title += f" ({question - 1})" if field == 1 else f" ({question - 1}.{field})"
    return title[:MAX_TITLE]


def short_name(key: str) -> str:
    return re.split("[@/]", key)[-1]


def natural(text: str) -> tuple[list[tuple[int, str]], str]:
    """A sort key that puts "q2" before "q10"."""
    parts = re.split("([0-9]+)", text)
    return [(len(part.lstrip("0")), part.lstrip("0")) if odd % 2 else (0, part) for odd, part in enumerate(parts)], text


def with_student_id(name: str, student_id: str) -> str:
    """The username of a learner who goes by an id, or whose name another has too."""
    return f"{name} ({student_id})"
