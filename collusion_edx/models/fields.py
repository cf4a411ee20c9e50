"""Columns that behave alike on MySQL and SQLite."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

if TYPE_CHECKING:
    TextField = models.TextField[str, str]
else:
    TextField = models.TextField


class ExactTextField(TextField):
    """Text that MySQL keeps as UTF-8 bytes. With a `max_length` it can be indexed.

    The LMS's collation ignores case, accents and trailing spaces, and some sites' character set has no emoji.
    """

    def db_type(self, connection: BaseDatabaseWrapper) -> str | None:
        if connection.vendor != "mysql":
            return super().db_type(connection)
        return f"varbinary({4 * self.max_length})" if self.max_length else "longblob"

    def get_db_prep_value(self, value: Any, connection: BaseDatabaseWrapper, prepared: bool = False) -> Any:
        text = super().get_db_prep_value(value, connection, prepared)
        return text.encode() if connection.vendor == "mysql" and text is not None else text

    def from_db_value(self, value: str | bytes | None, expression: object, connection: object) -> str | None:
        return value.decode() if isinstance(value, bytes) else value
