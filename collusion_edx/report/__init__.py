"""Words, tables, figures and pages from a result."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

from django.conf import settings
from django.utils import formats as django_formats
from django.utils import timezone, translation
from django.utils.functional import empty

PACKAGE = Path(__file__).parents[1]
LOCALES = PACKAGE / "locale"

_lock = Lock()
_borrowers: list[object] = []  # The calls that are using the settings below.


@contextmanager
def without_a_site() -> Iterator[None]:
    """Unless a site has configured Django, lends it the little that words and pages need: English and UTC.

    They are taken back afterwards, so that the caller's program can still set Django up in its own way.
    """
    with _lock:
        if borrowing := bool(_borrowers) or not settings.configured:
            if not _borrowers:
                settings.configure(USE_I18N=False, USE_TZ=True, TIME_ZONE="UTC")
            _borrowers.append(None)
    try:
        yield
    finally:
        with _lock:
            if borrowing:
                _borrowers.pop()
                if not _borrowers:
                    _forget_settings()


def _forget_settings() -> None:
    """Django has no public way to do this. It also remembers whether it translates, its zone and its formats."""
    settings._wrapped = empty
    vars(translation._trans).clear()  # type: ignore[attr-defined]
    timezone.get_default_timezone.cache_clear()  # type: ignore[attr-defined]
    django_formats.reset_format_cache()
