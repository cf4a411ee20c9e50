import pytest

from collusion_edx.analysis.inputs import Learner
from collusion_edx.records.facts import AskedForAnswer, Wiped
from collusion_edx.records.ledger import Ledger

ANA, BEN = Learner("1", "ana"), Learner("2", "ben")


@pytest.mark.parametrize("first_kind", [Wiped, AskedForAnswer])
def test_joined_ledgers_keep_their_rows_and_list_each_fact_once(first_kind):
    parts = [
        [(ANA, first_kind("p"), 1.0), (BEN, first_kind("q"), 2.0)],
        [(BEN, Wiped("q"), 3.0)],
        [(ANA, Wiped("r"), 4.0), (ANA, Wiped("q"), 5.0)],
    ]
    rows, joined = [row for part in parts for row in part], Ledger.joined(list(map(Ledger.of, parts)))
    assert list(joined.rows()) == rows
    assert len(joined.facts) == len({fact for _, fact, _ in rows})


def test_values_come_in_the_order_of_their_last_use():
    said = [(Wiped("p"), 9.0), (Wiped("q"), 5.0), (AskedForAnswer("p"), 1.0), (Wiped("r"), float("nan"))]
    ledger = Ledger.of((ANA, fact, time) for fact, time in said)
    assert ledger.by_last_use(lambda fact: fact.problem) == ["r", "q", "p"]
