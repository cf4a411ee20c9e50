"""Cuts long lists to what one query or transaction should take."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from django.db.models import QuerySet

T = TypeVar("T")

VALUES_PER_QUERY = 900  # Old SQLite takes 999.


def batches(values: Iterable[T], size: int = VALUES_PER_QUERY) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


def having(rows: QuerySet[Any, T], **values: Iterable[object]) -> Iterator[T]:
    """For each column in turn, the rows in which it has one of its values."""
    for column, own in values.items():
        for batch in batches(own):
            yield from rows.filter(**{f"{column}__in": batch})
