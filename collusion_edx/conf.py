"""The operator's settings, named `COLLUSION_EDX_<NAME>`.

They are read at each use, because Tutor's patches run after the plugin's own settings hooks.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from django.conf import settings
from opaque_keys import InvalidKeyError
from opaque_keys.edx.keys import CourseKey

PREFIX = "COLLUSION_EDX_"
OFFICER_PERMISSION = "review_every_course"

T = TypeVar("T")


Rule = tuple[str, Callable[[Any], bool]]  # What a value must be: in words, and as a test.


class Setting(Generic[T]):
    RULES: ClassVar[dict[str, Rule]] = {}

    def __init__(self, default: T, rule: Rule) -> None:
        self.default, self.rule = default, rule

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.RULES[name] = PREFIX + name, self.rule

    def __get__(self, instance: object, owner: type) -> T:
        return getattr(settings, self.name, self.default)


def course_key(course_id: str) -> CourseKey | None:
    """None also for an id with a version, a branch or a final newline, which parses but breaks the platform."""
    try:
        key = CourseKey.from_string(course_id)
    except InvalidKeyError:
        return None
    pinned = getattr(key, "version_guid", None) or getattr(key, "branch", None)
    return None if pinned or not course_id.isprintable() else key


def _texts(value: Any) -> bool:
    return isinstance(value, list | tuple | set) and all(isinstance(text, str) for text in value)


def _is_address(value: Any) -> bool:
    return isinstance(value, str) and (not value or value.startswith(("https://", "http://")))


def _or_none(rule: Rule) -> Rule:
    return f"{rule[0]}, or None", lambda value: value is None or rule[1](value)


SWITCH: Rule = ("True or False", lambda value: isinstance(value, bool))
COUNT: Rule = ("a whole number above 0", lambda value: type(value) is int and value > 0)
AMOUNT: Rule = ("a number above 0", lambda value: type(value) in (int, float) and 0 < value < math.inf)
COURSE_IDS: Rule = ("a list of course ids", lambda value: _texts(value) and all(map(course_key, value)))


class Conf:
    ENABLED = Setting(True, SWITCH)
    ORGS = Setting[Sequence[str]]((), ("a list of organisation codes", _texts))
    COURSES = Setting[Sequence[str]]((), COURSE_IDS)
    RECORD_ACTIVITY = Setting(True, SWITCH)
    RECORD_TEXTS = Setting(True, SWITCH)
    SCAN_MINUTES = Setting[float](15, AMOUNT)
    RETENTION_DAYS = Setting[int | None](730, _or_none(COUNT))
    QUEUE = Setting[str | None](None, _or_none(("a queue's name", lambda value: isinstance(value, str))))
    THREADS = Setting(1, COUNT)
    TIME_LIMIT = Setting(3600, COUNT)
    LOCK_SECONDS = Setting[float](120, AMOUNT)
    RUN_JOBS_IN_THREAD = Setting(False, SWITCH)
    # A site's configuration can set these for its own courses: read them with `edxapp.site_words`.
    CONTACT = Setting("", ("a text", lambda value: isinstance(value, str)))
    POLICY_URL = Setting("", ("an address that starts with https:// or http://", _is_address))
    APPEAL_DAYS = Setting(14, ("a whole number from 1 to 3650", lambda value: type(value) is int and 0 < value <= 3650))

    @property
    def queue(self) -> str | None:
        """Tutor's worker consumes only the platform's own queues, so the default is one of them."""
        return self.QUEUE or getattr(settings, "HIGH_MEM_QUEUE", None)

    def allows(self, course_id: str) -> bool:
        """Whether the operator lets the plugin work on this course."""
        if not (self.ENABLED and course_id.isprintable()):  # No address could hold a newline.
            return False
        orgs, courses = self.ORGS, self.COURSES
        if not (orgs or courses):
            return True
        key = course_key(course_id)
        # As sets, so that a string given for a list cannot match by substring.
        return key is not None and (key.org in set(orgs) or course_id in set(courses))


conf = Conf()
