"""Words, tables, figures and pages from a result."""

from django.conf import settings


def configure_django() -> None:
    """Give Django the little that rendering needs, unless a site has configured it. Text is then English, times UTC."""
    if not settings.configured:
        settings.configure(USE_I18N=False, USE_TZ=True, TIME_ZONE="UTC")
