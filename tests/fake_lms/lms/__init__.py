from .celery import APP  # noqa: F401
