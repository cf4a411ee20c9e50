import pytest

from collusion_edx.analysis.inputs import Learner
from collusion_edx.records.facts import Skip
from tests.reading.logs import check, column, event, read, request

OWN = check("q1", "own", username="odile", time=0)
STAFF = check("q2", "staff", username="prof", time=100)


@pytest.mark.parametrize(
    "sign",
    [
        event("grade", {"value": 1}, username="prof", time=99.99),
        request("/dashboard", user=90, username="prof", time=5000),
        check("q3", "own", user=90, username="prof", time=5000),
        check("q3", "own", username="odile", time=5000),
    ],
    ids=["a bare grade", "the name's own request", "the name's own submission", "the old name comes back"],
)
def test_staff_viewing_as_a_learner_are_dropped(tmp_path, sign):
    reading = read(tmp_path, [OWN, STAFF, sign])
    assert set(column(reading, "answer")) == {"own"}
    assert reading.skipped == {Skip.MASQUERADE: 1}
    assert Learner("11", "odile") in reading.courses[0].attempts.learners


def test_also_where_the_learner_never_appears(tmp_path):
    reading = read(tmp_path, [STAFF, event("grade", {"value": 1}, username="prof", time=99.99), check(user=12)])
    assert column(reading, "learner") == ["12"]


@pytest.mark.parametrize("more", [[], [request("/dashboard", username="odile2", time=90)]])
def test_a_renamed_learner_keeps_all_work_under_the_latest_name(tmp_path, more):
    reading = read(tmp_path, [check("q2", username="odile2", time=100), OWN, *more])
    assert column(reading, "username") == ["odile2", "odile2"]
    assert reading.skipped == {}


def test_a_name_may_pass_to_another_account(tmp_path):
    accounts = [(11, "odile"), (11, "odile2"), (12, "odile")]
    events = [
        make(user=user, username=name, time=100 * n)
        for n, (user, name) in enumerate(accounts)
        for make in (check, lambda **who: request("/dashboard", **who))
    ]
    assert column(read(tmp_path, events), "username") == ["odile2", "odile2", "odile"]
