"""The real app as a small Django site on 127.0.0.1, where whoever can open a page counts as course staff.

With real files, three things keep others out. Every address starts with a secret, against other users of the computer.
Only local host names are answered, against a web page that points its own name here. Forms need Django's CSRF token.
"""

from __future__ import annotations

import errno
import getpass
import secrets
from collections.abc import Iterable
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment
from wsgiref.util import shift_path_info

import django
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.core.management import call_command
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

from collusion_edx.errors import InputError

HOST = "127.0.0.1"
DEFAULT_PORT = 8000
CACHE_KIB = 128 * 1024  # An import writes all over the indexes.


def listen(port: int | None) -> ThreadedWSGIServer:
    """With no port given: the default one, or else any that is free."""
    tried = DEFAULT_PORT if port is None else port
    try:
        return ThreadedWSGIServer((HOST, tried), WSGIRequestHandler)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return listen(0)
        raise InputError(f"Cannot listen on {HOST}:{tried}: {error.strerror}. Choose another with --port.") from error


def start_site(database: Path, *, private: bool, lasting: bool) -> tuple[WSGIApplication, str]:
    """Sets Django up and migrates the database. Returns the site and its root path, which is a secret if `private`."""
    secret = secrets.token_urlsafe(16) if private else ""
    root = f"/{secret}/" if secret else "/"
    settings.configure(
        SECRET_KEY=secrets.token_urlsafe(50),
        ALLOWED_HOSTS=[HOST, "localhost"],
        INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "collusion_edx"],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database, "OPTIONS": {"timeout": 30}}},
        MIDDLEWARE=[
            "django.middleware.security.SecurityMiddleware",
            "django.middleware.locale.LocaleMiddleware",
            "django.middleware.common.CommonMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.middleware.clickjacking.XFrameOptionsMiddleware",
        ],
        ROOT_URLCONF="collusion_edx.demo.urls",
        STATIC_URL=f"{root}static/",
        # Browsers share cookies between ports, so keep clear of other local sites' own.
        CSRF_COOKIE_NAME="collusion_edx_demo_csrf",
        CSRF_COOKIE_PATH=root,
        CSRF_COOKIE_AGE=None,
        CSRF_COOKIE_SAMESITE="Strict",
        LANGUAGE_CODE="en",
        LANGUAGES=[("en", "English"), ("es", "Español")],
        USE_TZ=True,
        TIME_ZONE="UTC",
        LOGGING={
            "version": 1,
            "disable_existing_loggers": False,
            "handlers": {"faults": {"class": "logging.StreamHandler", "level": "ERROR"}},
            "root": {"handlers": ["faults"]},
            "loggers": {"django.server": {"level": "CRITICAL"}, "django.security": {"level": "CRITICAL"}},
        },
        # The demo shows its mail. A lasting record must not say of any that it was sent.
        EMAIL_BACKEND=f"django.core.mail.backends.{'dummy' if lasting else 'locmem'}.EmailBackend",
        COLLUSION_EDX_RUN_JOBS_IN_THREAD=True,
        COLLUSION_EDX_RETENTION_DAYS=None,
    )
    connection_created.connect(_enlarge_cache)
    django.setup()
    call_command("migrate", verbosity=0)
    site = _as_staff(lasting)
    return _behind(secret, site) if secret else site, root


def _enlarge_cache(connection: BaseDatabaseWrapper, **_others: object) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA cache_size = -{CACHE_KIB}")


def _as_staff(lasting: bool) -> WSGIApplication:
    """Signs each request in. This is no middleware, so that no setting can bring it into an LMS."""
    from django.contrib.auth.models import User

    from .urls import DemoHost

    class StaffRequest(WSGIRequest):
        collusion_edx_host = DemoHost(lasting)
        user = User(pk=0, username=_login_name() if lasting else "demo")

    site = WSGIHandler()
    site.request_class = StaffRequest
    return site


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "staff"


def _behind(secret: str, site: WSGIApplication) -> WSGIApplication:
    """The secret is in the path, since a browser would also hand a cookie to anyone listening on another port."""

    def guarded(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if secrets.compare_digest((shift_path_info(environ) or "").encode(), secret.encode()):
            return site(environ, start_response)
        start_response("403 Forbidden", [("Content-Type", "text/plain; charset=utf-8")])
        return [b"Open the whole address that collusion-edx printed.\n"]

    return guarded
