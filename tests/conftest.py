"""Tests run on SQLite. With TEST_DATABASE=mysql, those that use the database run on MySQL, with Redis at hand."""

import signal
from datetime import timedelta

import pytest
from django.db import connections
from django.utils import timezone
from lms.celery import APP

from tests import lms, services
from tests.settings import ON_MYSQL

DATABASE_FIXTURES = {"db", "transactional_db", "live_server"}


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


def pytest_configure(config):
    # A run in the background ignores these. Its children would inherit that, and tests stop them with these signals.
    for number in (signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(config, items):
    def belongs(item):
        needs_mysql = item.get_closest_marker("mysql") or "mysql_server" in item.fixturenames
        uses_database = item.get_closest_marker("django_db") or DATABASE_FIXTURES.intersection(item.fixturenames)
        return (needs_mysql or uses_database) if ON_MYSQL else not needs_mysql

    config.hook.pytest_deselected(items=[item for item in items if not belongs(item)])
    items[:] = filter(belongs, items)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    leads = not hasattr(session.config, "workerinput")
    if leads and session.config.getoption("--no-skips") and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, which --no-skips forbids.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def mysql_server():
    server = services.MySQL().start()
    yield server
    server.kill()


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    """pytest-django runs this before it creates the database. Its name needs no suffix, as each folder has one."""
    if ON_MYSQL:
        request.getfixturevalue("mysql_server")


@pytest.fixture
def mysql(mysql_server, transactional_db):
    yield mysql_server
    mysql_server.start()
    connections.close_all()


@pytest.fixture
def redis(mysql):
    server = services.Redis().start()
    yield server
    server.kill()


@pytest.fixture
def cluster(redis, monkeypatch):
    """Tasks go through Redis, to the workers that the test starts."""
    monkeypatch.setitem(APP.conf, "CELERY_ALWAYS_EAGER", False)
    processes = services.Cluster()
    yield processes
    processes.close()
    for process in processes.processes:
        print(*process.command[2:5], process.output, sep="\n")  # pytest shows this if the test failed.


@pytest.fixture
def course(db):
    return lms.add_course(lms.COURSE)


@pytest.fixture
def learner(course):
    return lms.add_user("a_learner")


@pytest.fixture
def staff(course):
    return lms.add_role(lms.add_user("a_teacher"), course)


@pytest.fixture
def other_staff(db):
    return lms.add_role(lms.add_user("another_teacher"), lms.add_course(lms.OTHER_COURSE, "Drawing"))


@pytest.fixture
def wait(monkeypatch):
    """Stops Django's clock, at a later time."""

    def move_clock(**span):
        later = timezone.now() + timedelta(**span)
        monkeypatch.setattr(timezone, "now", lambda: later)

    return move_clock


@pytest.fixture
def no_platform(monkeypatch):
    from django.apps import apps

    is_installed = apps.is_installed
    monkeypatch.setattr(apps, "is_installed", lambda name: not name.startswith("lms.") and is_installed(name))
