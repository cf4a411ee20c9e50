"""The signals, with the real openedx-events."""

import subprocess
import sys

import pytest
from django.db import transaction
from django.utils import timezone
from openedx_events.event_bus.avro.deserializer import deserialize_bytes_to_event_data
from openedx_events.event_bus.avro.serializer import serialize_event_data_to_bytes

from collusion_edx import api
from collusion_edx.events import APPEAL_RECEIVED, CASE_OPENED, OUTCOME_RECORDED, REPLY_RECEIVED, CaseData, MemberData
from tests.dashboard.courses import store
from tests.lms import COURSE
from tests.services import python_env
from tests.storage.helpers import ADA, BEN

SIGNALS = (CASE_OPENED, REPLY_RECEIVED, APPEAL_RECEIVED, OUTCOME_RECORDED)


@pytest.fixture
def heard(transactional_db):
    """Returns what was sent since it was last asked. A receiver that fails comes first."""
    sent = []

    def failing(**_):
        raise RuntimeError

    def listening(signal, case=None, member=None, **_):
        sent.append((signal, case or member))

    for signal in SIGNALS:
        signal.connect(failing)
        signal.connect(listening)
    yield lambda: [sent.pop(0) for _ in list(sent)]
    for signal in SIGNALS:
        signal.disconnect(failing)
        signal.disconnect(listening)


def seen(number):
    return {"by": ADA, "seen": api.get_case(COURSE, number).case.revision}


def about(number, member, outcome=""):
    return MemberData(COURSE, number, outcome, int(member.learner.key))


def test_each_step_is_announced_once(heard):
    store()
    api.scan_course(COURSE)
    assert heard() == [(CASE_OPENED, CaseData(COURSE, number)) for number in (1, 2)]

    first = api.get_case(COURSE, 1).case.members[0]
    (invited,) = api.invite(COURSE, 1, {first.id: "Hello"}, timezone.localdate(), **seen(1))
    for _ in range(2):
        api.reply(invited.token, "I revised alone.", once="a")
    assert heard() == [(REPLY_RECEIVED, about(1, first))]

    api.set_outcome(COURSE, 1, [first.id], "upheld", by=ADA, seen=0)  # Overtaken by the reply.
    api.set_outcome(COURSE, 1, [first.id], "warned", **seen(1))
    assert heard() == [(OUTCOME_RECORDED, about(1, first, "warned"))]

    api.enter_appeal(COURSE, 1, first.id, "I did not.", by=ADA)
    api.decide_appeal(COURSE, 1, first.id, "overturned", **seen(1) | {"by": BEN})
    assert heard() == [(APPEAL_RECEIVED, about(1, first, "warned")), (OUTCOME_RECORDED, about(1, first, "cleared"))]

    api.decide(COURSE, 2, api.Status.DISMISSED, **seen(2))
    assert heard() == [(OUTCOME_RECORDED, about(2, one, "cleared")) for one in api.get_case(COURSE, 2).case.members]


def test_nothing_is_sent_before_the_commit_or_after_a_rollback(heard):
    store()
    heard()
    with transaction.atomic():
        api.decide(COURSE, 2, api.Status.DISMISSED, **seen(2))
        assert heard() == []
        transaction.set_rollback(True)
    assert heard() == []


def test_a_receivers_error_costs_no_decision_where_openedx_events_raises_it(heard, settings):
    store()
    settings.DEBUG = True
    assert api.decide(COURSE, 2, api.Status.DISMISSED, **seen(2))
    assert api.get_case(COURSE, 2).case.status is api.Status.DISMISSED


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize("user_id", [7, None])
def test_the_event_bus_can_carry_them(signal, user_id):
    data = {"case": CaseData(COURSE, 1)} if signal is CASE_OPENED else {"member": MemberData(COURSE, 1, "", user_id)}
    assert deserialize_bytes_to_event_data(serialize_event_data_to_bytes(data, signal), signal) == data


BUS = f"""
import django, tests.settings as settings
settings.INSTALLED_APPS.insert(0, "openedx_events")
settings.EVENT_BUS_PRODUCER_CONFIG = {{
    "{CASE_OPENED.event_type}": {{"integrity": {{"event_key_field": "case.course_id", "enabled": True}}}}
}}
django.setup()
from collusion_edx import events
print(events.CASE_OPENED.has_listeners(), events.OUTCOME_RECORDED.has_listeners())
"""


def test_only_what_the_operator_lists_goes_to_the_bus():
    assert subprocess.check_output([sys.executable, "-c", BUS], env=python_env(), text=True) == "True False\n"
