"""One name for two questions, and two names for one."""

import random
from collections import defaultdict

import numpy as np
import pytest
from msgspec.structs import replace

from collusion_edx.analysis.inputs import NO_MARK, NO_VARIANT, Learner
from collusion_edx.records.facts import Answered, Source
from collusion_edx.records.ledger import Ledger
from collusion_edx.records.versions import marked_apart, unversioned
from tests.reading.tables.helpers import exam, long_rows, marks, notes, read_tables

LONG = ["username", "item", "answer", "correct"]
ITEM = "problem#input"


def sat_by(found):
    """The distinct sets of learners who answered an item."""
    learners = defaultdict(set)
    for name, item, *_ in found:
        learners[item].add(name)
    return {frozenset(names) for names in learners.values()}


def names(numbers):
    return frozenset(f"s{n}" for n in numbers)


@pytest.mark.parametrize("form", [lambda wide: wide, lambda wide: [LONG, *long_rows(wide)]], ids=["wide", "long"])
@pytest.mark.parametrize("seed", range(3))
def test_two_exams_with_the_same_names_are_apart_in_any_order(tmp_path, form, seed):
    midterm, final = form(exam(seed)), form(exam(seed + 10))
    reading = read_tables(tmp_path, midterm, final)
    assert (len(marks(reading)), len({row[1] for row in marks(reading)})) == (480, 40)
    assert "kept apart as versions" in notes(reading)
    for first, second in (midterm, final), (final, midterm):
        plainly_named = [row for row in marks(read_tables(tmp_path, first, second)) if "version" not in row[1]]
        assert plainly_named == marks(read_tables(tmp_path, first))


def test_rooms_with_one_key_are_one_exam_beside_another_form(tmp_path):
    first = exam(0)
    rooms = first, exam(1, range(12, 24)), exam(2, range(24, 36), key=first[1][1:])
    assert sat_by(marks(read_tables(tmp_path, *rooms))) == {names([*range(12), *range(24, 36)]), names(range(12, 24))}


@pytest.mark.parametrize("corrected", [1, 20])
def test_a_new_export_with_a_corrected_key_counts_once(tmp_path, corrected):
    before = exam(0)
    after = [before[0], ["key", *"E" * corrected, *before[1][1 + corrected :]], *before[2:]]
    assert marks(read_tables(tmp_path, before, after)) == marks(read_tables(tmp_path, after))


def test_two_matrices_of_scores_are_two_exams_unless_they_agree(tmp_path):
    first, second = (
        [wide[0], *([row[0], *(int(a == k) for a, k in zip(row[1:], wide[1][1:], strict=True))] for row in wide[2:])]
        for wide in (exam(0), exam(1))
    )
    assert len(marks(read_tables(tmp_path, first, second))) == 480
    assert len(marks(read_tables(tmp_path, first, first[:-2]))) == 240


def test_one_exam_under_two_sets_of_names_counts_once(tmp_path):
    wide = exam(0)
    renamed = [["username", *(f"Rock {n}" for n in range(20))], *wide[1:]]
    assert len(marks(read_tables(tmp_path, wide, renamed))) == 240


def test_forms_in_one_table_are_told_from_the_marks(tmp_path):
    keys = ["A"] * 20, ["B"] * 20
    rows = [row for n, key in enumerate(keys) for row in long_rows(exam(n, range(n, 40, 2), key=key))]
    found = marks(read_tables(tmp_path, [LONG, *rows]))
    assert sat_by(found) == {names(range(0, 40, 2)), names(range(1, 40, 2))}
    assert sorted(row[3] for row in found) == sorted(row[3] for row in rows)


def test_marks_that_no_versions_explain_are_no_errors(tmp_path):
    rng = random.Random(0)
    rows = [[f"s{n}", f"q{q}", rng.choice("ABC"), rng.choice([0, 1])] for n in range(40) for q in range(20)]
    rows += [["s0", "q0", "D", 0], ["s0", "plain", "D", 0]]
    reading = read_tables(tmp_path, [LONG, *rows])
    assert [row for row in marks(reading) if row[3] == 0] == [("s0", "plain", "D", 0)]
    assert "both right and wrong" in notes(reading)


def test_two_texts_for_an_item_in_a_table(tmp_path):
    rows = [[f"s{n}", "q1", "A", 1, ["Which rock?", "Which river?"][n % 2]] for n in range(6)]
    assert sat_by(marks(read_tables(tmp_path, [[*LONG, "Question text"], *rows]))) == {
        names([0, 2, 4]),
        names([1, 3, 5]),
    }


def sitting(learners, start, options=("Basalt", "Chalk", "Slate"), key="Basalt", title="Which rock?"):
    for n in learners:
        shown = options[n % 3]
        fact = Answered(ITEM, f"choice_{n % 3}", int(shown == key), NO_VARIANT, Source.LOG, title, shown)
        yield Learner(str(n), f"s{n}"), fact, start + n


def split(*sittings):
    rows = [row for some in sittings for row in some]
    found = list(marked_apart(Ledger.of(rows), []).rows())
    assert list(marked_apart(Ledger.of(rows[::-1]), []).rows()) == found[::-1]
    assert {unversioned(fact.item) for _, fact, _ in found} == {ITEM}
    return found


@pytest.mark.parametrize(
    "change",
    [
        {"options": ("Chalk", "Basalt", "Slate")},
        {"options": ("Basalt", "Slate", "Chalk")},
        {"key": "Chalk"},
        {"title": "Which stone?"},
    ],
)
def test_a_change_between_two_sittings_makes_two_questions(change):
    rows = [*sitting(range(30), 0), *sitting(range(30, 45), 9000, **change)]
    found = split(rows)
    assert sat_by((who.username, fact.item) for who, fact, _ in found) == {names(range(30)), names(range(30, 45))}
    assert [fact.correct for _, fact, _ in found] == [fact.correct for _, fact, _ in rows]


def test_the_few_who_came_before_a_corrected_key_share_no_error():
    found = split(sitting([0, 3], 0, key="Chalk"), sitting(range(6, 40), 9000))
    assert [fact.correct for _, fact, _ in found[:2]] == [NO_MARK] * 2
    assert {fact.correct for _, fact, _ in found if fact.shown == "Slate"} == {0}


def test_a_retry_in_the_next_version_is_no_first_attempt():
    found = split(sitting(range(30), 0), sitting([1, 31], 9000, title="Which stone?"))
    assert [who.key for who, fact, _ in found if fact.retry] == ["1"]


def test_variants_and_other_wordings_of_one_question_stay_as_they_are():
    rows = [(who, replace(fact, variant=1), time) for who, fact, time in sitting(range(9), 0)]
    rows += [(who, replace(fact, variant=2), time) for who, fact, time in sitting(range(9), 20, key="Chalk", title="?")]
    rows += sitting(range(9), 40)
    rows += [(who, replace(fact, source=Source.TABLE), np.inf) for who, fact, _ in sitting(range(9), 0, title="Rocks")]
    assert split(rows) == rows
