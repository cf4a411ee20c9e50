"""Cells as spreadsheets treat them: text that would run as a formula, gaps, and the spellings of a number."""

from __future__ import annotations

import re

GAPS = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "\\n"])  # In lower case.

_LMS_KEY = re.compile(r"(?:[\w-]*block-v1:|i4x://)[^#]")
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_SPELLED_NUMBER = re.compile(r"([+-]?(?:\d{1,30}(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?)\s?(%?)")
_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")


def guarded(text: str) -> str:
    """Puts an apostrophe before a cell that a spreadsheet would run."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    """The inverse of `guarded`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def number_in(text: str) -> float | None:
    """The number that a cell such as "0,5", "50%" or "5E-01" stands for."""
    found = _SPELLED_NUMBER.fullmatch(text)
    return float(found[1].replace(",", ".")) / (100 if found[2] else 1) if found else None


def is_lms_key(text: str) -> bool:
    """Of a block, or of one of its inputs."""
    return bool(_LMS_KEY.match(text))


def is_lms_item(text: str) -> bool:
    """The LMS's names for items mean the same in every file. A table's own, such as "q1", do not."""
    return "#" in text and is_lms_key(text)
