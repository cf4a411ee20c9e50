"""Logs each request, with its sender, its referer and its form."""

import json
import re

from django.conf import settings
from eventtracking import tracker


def track(get_response):
    def middleware(request):
        context = {
            "user_id": request.user.pk,
            "username": request.user.username,
            "path": request.path,
            "referer": request.headers.get("Referer", ""),
        }
        with tracker.get_tracker().context("edx.request", context):
            if not any(re.match(pattern, request.path) for pattern in settings.TRACKING_IGNORE_URL_PATTERNS):
                tracker.emit(request.path, json.dumps({"GET": dict(request.GET), "POST": dict(request.POST)})[:512])
            return get_response(request)

    return middleware
