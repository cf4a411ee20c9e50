import pytest

from collusion_edx import api
from collusion_edx.demo.writers import write_log
from tests import lms
from tests.storage.helpers import click, small_course, submissions


@pytest.fixture
def stored(db):
    """The small course, in the LMS and with its submissions imported."""
    lms.add_course_of(small_course().attempts)
    api.import_records(submissions())
    return small_course()


@pytest.fixture
def scanned(stored):
    api.scan_course(lms.COURSE)
    return stored


@pytest.fixture
def scan_without_cases(db, sent):
    """For the cases that `tests.storage.cases` makes to order."""
    api.record(click(learner="9", username="bystander"))
    api.scan_course(lms.COURSE)


@pytest.fixture
def sent(monkeypatch):
    """The messages that would have gone to the broker."""
    messages = []
    monkeypatch.setattr(
        "celery.app.task.Task.apply_async", lambda task, ids, **_: messages.append((task.name.split(".")[-1], *ids))
    )
    return messages


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "tracking.log"
    write_log(small_course(), path)
    return path
