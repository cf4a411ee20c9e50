"""An item as a table's `item` column names it."""

from __future__ import annotations

from .inputs import Exam


def table_item(key: str, exam: Exam) -> str:
    """Each exam of a table may have its own "q1", so the key begins with the exam's. The LMS's keys stay whole."""
    return key.replace("%23", "#").removeprefix(f"{exam.key}/")
