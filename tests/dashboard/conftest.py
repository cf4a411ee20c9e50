import pytest
from django.test import Client, TestCase

from .courses import store


class CommittingClient(Client):
    """Runs the jobs that a request queues, as the commit at its end would."""

    def request(self, **request):
        with TestCase.captureOnCommitCallbacks(execute=True):
            return super().request(**request)


@pytest.fixture
def teacher(staff):
    client = CommittingClient()
    client.force_login(staff)
    return client


@pytest.fixture
def scanned(course):
    """Case 1 has three members, case 2 two."""
    return store()
