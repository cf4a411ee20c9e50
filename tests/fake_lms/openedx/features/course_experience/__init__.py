from types import SimpleNamespace

from django.conf import settings

RELATIVE_DATES_FLAG = SimpleNamespace(is_enabled=lambda course_key: getattr(settings, "RELATIVE_DATES", False))
