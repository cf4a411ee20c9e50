import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from collusion_edx.analysis.course.matrix import GAP
from collusion_edx.analysis.inputs import BLANK, Learner, Stage
from collusion_edx.analysis.published import METHODS
from collusion_edx.analysis.results import CourseResult, MethodResult
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import Plant, simulate
from collusion_edx.errors import InputError

from .courses import attempts_of, scan_of, usernames

pytestmark = pytest.mark.filterwarnings("error")

PLANTED = simulate(learners=80, groups=[Plant(2), Plant(3)])
HONEST = simulate(learners=20)
ANSWERS, TIMES = (HONEST.choices - HONEST.key) % 4, HONEST.times[:, 14::15]
DEGENERATE = {
    "no learner": attempts_of(np.empty((0, 0), int)),
    "only blanks": replace(attempts_of(ANSWERS), answer=np.full(ANSWERS.size, BLANK)),
    "one learner": attempts_of(ANSWERS[:1], TIMES[:1]),
    "two learners": attempts_of(ANSWERS[:2], TIMES[:2]),
    "one question": attempts_of(ANSWERS[:, :1], TIMES[:, :1]),
    "no times": attempts_of(ANSWERS),
    "times for one learner": attempts_of(ANSWERS, np.where(np.arange(20)[:, None], np.nan, TIMES)),
    "no marks": replace(attempts_of(ANSWERS, TIMES), correct=np.full(ANSWERS.size, -1)),
    "all deleted": replace(attempts_of(ANSWERS, TIMES), deleted=np.ones(ANSWERS.size, bool)),
    "only retries": replace(attempts_of(ANSWERS, TIMES), first_lost=np.ones(ANSWERS.size, bool)),
    "only retries of some": replace(attempts_of(ANSWERS, TIMES), first_lost=attempts_of(ANSWERS).learner < 5),
    "nothing shared": attempts_of(np.where(np.eye(20).repeat(12, axis=1), 0, GAP), TIMES),
    "nothing shared in a large class": attempts_of(np.where(np.eye(210), 0, GAP)),
    "nothing alike": attempts_of(np.arange(20)[:, None].repeat(30, axis=1), TIMES),
    "all right at once": attempts_of(np.zeros((20, 30), int), np.zeros((20, 2))),
}


@pytest.mark.parametrize("attempts", DEGENERATE.values(), ids=DEGENERATE)
def test_a_degenerate_course_gives_a_result_that_can_be_stored(attempts):
    scan = Scan(attempts, Settings())
    result = scan.result()
    assert result.verdict.cases == ()
    assert msgspec.json.decode(msgspec.json.encode(result), type=CourseResult) == result
    assert scan.matrices().smc.shape == (result.learners, result.learners)
    for found in map(scan.method, METHODS):
        assert msgspec.json.decode(msgspec.json.encode(found), type=MethodResult) == found


@pytest.mark.parametrize("retries", [False, True])
def test_results_do_not_depend_on_row_order_or_names(retries):
    attempts = simulate(learners=50, groups=[Plant(2), Plant(3, share=1)], retries=retries).attempts
    rng = np.random.default_rng(0)
    rows, people, options = rng.permutation(len(attempts.time)), rng.permutation(50), np.array([2, 3, 1, 0])
    columns = ("item", "correct", "time", "variant", "deleted", "first_lost")
    shuffled = replace(
        attempts,
        learners=tuple(Learner(f"key{row}", f"name{row}") for row in range(50)),
        learner=people[attempts.learner[rows]],
        answer=options[attempts.answer[rows]],
        **{name: getattr(attempts, name)[rows] for name in columns},
    )

    def everything(attempts, learners):
        """With learners as their positions in the given order."""

        def number(fields):
            if "username" in fields:
                return learners.index(Learner(**fields))
            return fields | {"members": set(fields.get("members", ()))}

        scan = Scan(attempts, Settings())
        return json.loads(msgspec.json.encode([scan.result().overview, *map(scan.method, METHODS)]), object_hook=number)

    assert everything(shuffled, [shuffled.learners[row] for row in people]) == everything(attempts, attempts.learners)


def test_progress_moves_only_forward():
    reports = []
    Scan(PLANTED.attempts, Settings(), lambda stage, done: reports.append((list(Stage).index(stage), done))).result()
    assert reports == sorted(reports)
    assert reports[-1] == (len(Stage) - 1, 1)


def test_two_learners_are_compared_by_key_or_username():
    scan = Scan(PLANTED.attempts, Settings())
    a, b = PLANTED.groups[0]
    assert set(scan.compare(a.key, b.username).members) == {a, b}
    with pytest.raises(InputError, match="nobody has no answers"):
        scan.compare(a.key, "nobody")
    with pytest.raises(InputError, match="each named once"):
        scan.compare(a.key, a.username)


def test_an_unknown_method_is_refused_with_the_choices():
    with pytest.raises(InputError, match="calibrated, intersection, spectral"):
        scan_of(ANSWERS).method("pear")


@pytest.mark.parametrize("method", ["intersection", "gbt"])
def test_a_group_within_an_allowed_team_is_left_out(method):
    pair, trio = PLANTED.groups
    teams = (pair[0].key, pair[1].username), (trio[0].key, trio[1].key)
    groups = Scan(PLANTED.attempts, Settings(teams=teams)).method(method).groups
    assert [set(group.members) for group in groups] == [set(trio)]


def test_a_large_course_holds_no_matrix_of_all_pairs():
    course = simulate(learners=12_000, questions=12, groups=[Plant(2, share=1)] * 3)
    scan = Scan(course.attempts, Settings())
    scan_of(ANSWERS).method("spectral")  # Its imports are not to be counted.
    tracemalloc.start()
    groups = scan.method("spectral").groups
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12_000**2
    assert scan.matrices() is None
    assert all(any(planted <= group for group in usernames(groups)) for planted in course.truth)


def test_names_results_and_scoring_import_nothing_heavy():
    code = (
        "import sys; from collusion_edx.analysis import results; import collusion_edx.analysis.published.scoring;"
        "print({'scipy', 'pandas', 'sklearn'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
