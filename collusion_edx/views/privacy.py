"""Keeps our addresses, and who opens them, out of the LMS's tracking log and its analytics services."""

from __future__ import annotations

from collections.abc import Callable
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse

DASHBOARD = "/dashboard"  # Where most who sign in are going.
RETURN_TO = "collusion_edx_return_to"
SECONDS_TO_SIGN_IN = 30 * 60

Handler = Callable[[HttpRequest], HttpResponseBase]


def make_discreet(request: HttpRequest, response: HttpResponseBase) -> None:
    """The next page does not learn this one's address, and scripts on this one can report to nobody but us."""
    response["Referrer-Policy"] = "strict-origin"  # With no referrer at all, Django would refuse our forms.
    host = request.get_host()
    ours = "'self'" if host.startswith("[") else host + reverse("collusion_edx:site")  # A policy cannot name IPv6.
    files = " ".join(["'self'", *(urlsplit(url or "").netloc for url in (settings.STATIC_URL, settings.MEDIA_URL))])
    scripts = f"{files} 'unsafe-inline' 'unsafe-eval'"  # The LMS's header needs its own.
    policy = f"script-src {scripts}; img-src {files} data:; connect-src {ours}; frame-src 'none'"
    response["Content-Security-Policy"] = policy


def to_sign_in(request: HttpRequest) -> HttpResponseBase:
    """The LMS logs the sign-in form's `next` beside the username, so the way back goes into a cookie instead."""
    response = redirect_to_login(DASHBOARD)
    if request.headers.get("Sec-Fetch-Mode", "navigate") == "navigate":  # Not for a page that asks about a job.
        response.set_signed_cookie(
            RETURN_TO,
            request.get_full_path(),
            max_age=SECONDS_TO_SIGN_IN,
            path=DASHBOARD,
            secure=request.is_secure(),
            httponly=True,
            samesite="Lax",
        )
    return response


def return_after_sign_in(get_response: Handler) -> Handler:
    """The middleware that takes them from the dashboard back to the page that they had asked for."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        wanted = request.get_signed_cookie(RETURN_TO, False, max_age=SECONDS_TO_SIGN_IN)
        if not (isinstance(wanted, str) and request.path == DASHBOARD and request.user.is_authenticated):
            return get_response(request)
        response = HttpResponseRedirect(wanted)
        response.delete_cookie(RETURN_TO, path=DASHBOARD, samesite="Lax")
        return response

    return middleware
