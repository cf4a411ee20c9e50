"""A small LMS. As in the real one, the plugin gets in through its entry point and its settings hooks alone."""

import atexit
import os
import shutil
import sys
import tempfile
from ast import literal_eval
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

from edx_django_utils.plugins import add_plugins, get_plugin_apps
from stevedore import ExtensionManager

from tests.pausing import pause_at

# Discovery leaves other packages' plugins out: xblocks-contrib's takes seconds to import, in every process.
ExtensionManager.ENTRY_POINT_CACHE["lms.djangoapp"] = distribution("collusion-edx").entry_points.select(
    group="lms.djangoapp"
)

FAKE_LMS = Path(__file__).parent / "fake_lms"
if str(FAKE_LMS) not in sys.path:
    sys.path.insert(0, str(FAKE_LMS))

# Each process that runs tests has its own databases and sockets. Its children inherit the folder.
variable = "COLLUSION_TEST_FOLDER" + os.environ.get("PYTEST_XDIST_WORKER", "")
if variable not in os.environ:
    os.environ[variable] = tempfile.mkdtemp(prefix="collusion-edx-tests-")
    atexit.register(shutil.rmtree, os.environ[variable], ignore_errors=True)
FOLDER = Path(os.environ[variable])
ON_MYSQL = os.environ.get("TEST_DATABASE") == "mysql"

if ON_MYSQL:
    database = {
        "ENGINE": "django.db.backends.mysql",
        "NAME": "openedx",
        "USER": "root",
        "HOST": str(FOLDER / "mysql.sock"),
        "OPTIONS": {"charset": "utf8mb4", "init_command": "SET sql_mode='STRICT_TRANS_TABLES'"},
    }
else:
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(FOLDER / "db.sqlite3"), "OPTIONS": {"timeout": 60}}
DATABASES = {"default": {**database, "ATOMIC_REQUESTS": True, "TEST": {"NAME": database["NAME"]}}}

BROKER_URL = f"redis+socket://{FOLDER}/redis.sock" if ON_MYSQL else "memory://"
CELERY_ALWAYS_EAGER = "TEST_WORKERS" not in os.environ
BROKER_POOL_LIMIT = 0
BROKER_CONNECTION_TIMEOUT = 1
CELERYD_PREFETCH_MULTIPLIER = 1
CELERY_ACCEPT_CONTENT = ["json"]
CELERY_DEFAULT_QUEUE = "edx.lms.core.default"
HIGH_MEM_QUEUE = "edx.lms.core.high_mem"

SECRET_KEY = "for tests only"
ALLOWED_HOSTS = ["testserver", "localhost", "127.0.0.1"]
ROOT_URLCONF = "lms.urls"
LMS_ROOT_URL = "http://testserver"
LOGIN_URL = "/login"
STATIC_URL = "/static/"
USE_TZ = True
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
RETIRED_USERNAME_PREFIX = "retired__user_"
FEATURES = {}
LANGUAGE_CODE = "en"
EMAIL_BACKEND = "django.core.mail.backends.locmem.EmailBackend"
ACE_ENABLED_CHANNELS = ["django_email"]
ACE_CHANNEL_DEFAULT_EMAIL = ACE_CHANNEL_TRANSACTIONAL_EMAIL = "django_email"
JWT_AUTH = {
    "JWT_AUTH_HEADER_PREFIX": "JWT",
    "JWT_DECODE_HANDLER": "edx_rest_framework_extensions.auth.jwt.decoder.jwt_decode_handler",
    "JWT_ISSUERS": [{"ISSUER": "lms", "AUDIENCE": "lms", "SECRET_KEY": "a key of thirty-two bytes, for tests"}],
}

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "eventtracking.django.apps.EventTrackingConfig",
    "submissions",
    "common.djangoapps.student",
    "lms.djangoapps.bulk_email.apps.BulkEmailConfig",
    "lms.djangoapps.ccx",
    "lms.djangoapps.courseware",
    "lms.djangoapps.grades",
    "lms.djangoapps.teams",
    "openedx.core.djangoapps.content.course_overviews",
    "openedx.core.djangoapps.user_api",
    "openedx.core.djangoapps.plugins.apps.PluginsConfig",
    *get_plugin_apps("lms.djangoapp"),
]
MIDDLEWARE = [
    "crum.CurrentRequestUserMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
CAPA_TEMPLATES = Path(find_spec("xblocks_contrib").origin).parent / "problem" / "capa" / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "DIRS": [CAPA_TEMPLATES, FAKE_LMS / "lms" / "templates"],
    }
]
MAKO_TEMPLATE_DIRS_BASE = [str(FAKE_LMS / "lms" / "templates")]
EVENT_TRACKING_ENABLED = True
EVENT_TRACKING_BACKENDS = {}

add_plugins(__name__, "lms.djangoapp", "common")
add_plugins(__name__, "lms.djangoapp", "production")

# Last, like a Tutor patch.
for name, value in literal_eval(os.environ.get("TEST_PLUGIN_SETTINGS", "{}")).items():
    globals()[f"COLLUSION_EDX_{name}"] = value

if pause := literal_eval(os.environ.get("TEST_PAUSE", "None")):
    pause_at(*pause)
