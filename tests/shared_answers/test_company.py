"""Study partners and those who tick patterns get no case. What falls short of one is a slight match."""

import numpy as np
import pytest

from collusion_edx.analysis.course.matrix import DAY
from collusion_edx.analysis.detectors.patterns.evidence import SameErrors, SlightMatch
from collusion_edx.analysis.detectors.shared_answers.evidence import Likeness
from collusion_edx.analysis.detectors.shared_answers.responses import Overlap
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings

from .courses import OPTIONS, SHAPES, middling, named, plain, plant, sit_together, typed, verdict


def start_together(course, rng, first, second):
    openers = np.searchsorted(course.exam, np.unique(course.exam))
    shift = course.time[first, openers] - course.time[second, openers] + rng.normal(0, 20, len(openers))
    course.time[second] += shift[course.exam]


def half_alike(seed, timing):
    rng = np.random.default_rng(seed)
    course = plain(rng, questions=80)
    course.time += rng.uniform(0, 5 * DAY, (80, 4))[:, course.exam]
    pair = middling(course, 2)
    course.put(np.s_[pair[1], ::2], course.text[pair[0], ::2])
    timing(course, rng, *pair)
    return course, [f"u{row}" for row in pair]


def link_of(course, *names):
    return Scan(course.attempts(), Settings()).compare(*names).findings[0].links[0]


def test_starting_together_gives_a_slight_match_and_keeping_step_a_case():
    cases = {start_together: 0, sit_together: 0}
    for seed in range(6):
        for timing in cases:
            course, names = half_alike(seed, timing)
            scan = Scan(course.attempts(), Settings())
            slight = [found.rows for found in scan.patterns if isinstance(found.pattern, SlightMatch)]
            found = [{scan.learners[row].username for row in rows} for rows in slight]
            assert (set(names) in found) != bool(scan.verdict.cases)
            assert bool(scan.compare(*names).findings[0].links[0].steps) == (timing is sit_together)
            cases[timing] += len(scan.verdict.cases)
    assert cases[start_together] == 0
    assert cases[sit_together] >= 4


def test_slight_match_holds_the_errors_that_they_share():
    course, names = half_alike(0, start_together)
    (match,) = Scan(course.attempts(), Settings()).result(distances=False, figures=False).patterns
    a, b = (int(name[1:]) for name in names)
    within = np.isin(course.exam, [int(exam.key[1:]) for exam in match.exams])
    assert (match.size, match.kept_step) == (2, False)
    assert len(match.answers) > 5
    assert match.share_right == pytest.approx(course.correct[[a, b]][:, within].mean())
    for answer in match.answers:
        given = course.text[:, int(answer.key[1:])]
        assert given[a] == given[b] == answer.answer != course.key[int(answer.key[1:])]
        assert (answer.members_gave, answer.members_answered, answer.others_answered) == (2, 2, 78)
        assert answer.others_gave == (given == answer.answer).sum() - 2


def test_followers_of_a_sheet_are_one_pattern_and_no_slight_match_besides():
    rng = np.random.default_rng(0)
    course = plain(rng, learners=120, questions=80)
    plant(course, rng, middling(course, 25), rate=0.8, beside=False)
    assert [type(found.pattern) for found in Scan(course.attempts(), Settings()).patterns] == [SameErrors]


@pytest.mark.parametrize("habit", ["a page at once", "a steady rhythm", "one long break"])
def test_habits_of_pace_are_not_keeping_step(habit):
    rng = np.random.default_rng(0)
    course = plain(rng, questions=120)
    seconds = {
        "a page at once": np.where(np.arange(120) % 10, 3, rng.lognormal(6, 0.5, (2, 120))),
        "a steady rhythm": rng.normal(40, 2, (2, 120)),
        "one long break": rng.lognormal(3, 0.5, (2, 120)) + 900 * (np.arange(120) % 30 == 15),
    }[habit]
    course.time[:2] = course.time[0, ::30][course.exam] + seconds.reshape(2, 4, 30).cumsum(2).reshape(2, 120)
    assert link_of(course, "u0", "u1").steps is None


def test_steps_are_counted_from_the_times():
    rng = np.random.default_rng(0)
    course = plain(rng)
    course.time[1] = course.time[0] + 5
    moves = (np.diff(course.time[0])[np.diff(course.exam) == 0] >= 20).sum()
    steps = link_of(course, "u0", "u1").steps
    assert (steps.together, steps.moves) == (moves, moves)
    assert steps.expected < moves / 2


@pytest.mark.parametrize("marking", [[1], [0, 1, 2, 3, 2, 1], [0, 0, 1, 1, 2, 2, 3, 3], "at random"])
@pytest.mark.parametrize("where", ["throughout", "late exams", "the end of each exam", "between typed answers"])
def test_ticking_one_pattern_is_neither_a_case_nor_a_slight_match(marking, where):
    rng = np.random.default_rng(0)
    course, place = plain(rng, questions=80), np.arange(80)
    if where == "between typed answers":
        place, numbers = np.arange(60), typed(rng)
        course = plain(rng)
        for name in ("text", "correct", "key"):
            getattr(course, name)[..., ::3] = getattr(numbers, name)[..., ::3]
    ticked = rng.choice(OPTIONS, len(place)) if marking == "at random" else OPTIONS[np.resize(marking, len(place))]
    within = {"throughout": place >= 0, "late exams": place >= 40, "the end of each exam": place % 20 >= 8}
    cells = np.ix_([30, 31, 32], within.get(where, place % 3 > 0))
    course.put(cells, ticked[cells[1]])
    scan = Scan(course.attempts(), Settings())
    assert not scan.verdict.cases
    assert not any(isinstance(found.pattern, SlightMatch) for found in scan.patterns)


def test_copiers_who_give_up_the_last_exam_are_still_found():
    rng = np.random.default_rng(0)
    course = plain(rng, questions=120)
    members = middling(course, 2)
    pair = plant(course, rng, members)
    course.put(np.ix_(members, course.exam == 3), OPTIONS[0])
    assert named(verdict(course.attempts())) == {pair}


def test_best_stretch_is_the_highest_sum_less_the_price_of_its_ends():
    rng = np.random.default_rng(0)
    pair, exam = np.divmod(np.sort(rng.integers(12, size=70)), 3)
    values = rng.normal(0, 3, (2, 70))
    best = Overlap((4, 3), pair, exam, np.zeros((2, 70), int)).best_stretch(values)
    for side, one, own in np.ndindex(2, 4, 3):
        steps = values[side, (pair == one) & (exam == own)]
        size = len(steps)
        stretches = ((i, j) for j in range(size + 1) for i in range(j))
        sums = [steps[i:j].sum() - np.log(size) * ((i > 0) + (j < size)) for i, j in stretches]
        assert best[side, one, own] == pytest.approx(max(sums, default=0))


def test_expected_errors_are_what_honest_pairs_share():
    course = plain(np.random.default_rng(0))
    finding = Scan(course.attempts(), Settings()).compare("u0", "u1").findings[0]
    expected, shared, pairs = np.transpose(finding.class_pairs.cells)
    same_wrong = ((course.text[2:, None] == course.text[2:]) & ~course.correct[2:]).sum(2)[np.triu_indices(78, 1)]
    assert np.bincount(shared, pairs).tolist() == np.bincount(same_wrong).tolist()
    assert shared @ pairs < expected @ pairs < 1.25 * shared @ pairs


def test_classmates_who_gave_an_answer_at_a_later_attempt_count():
    rng = np.random.default_rng(0)
    course = SHAPES["retries"](rng)
    finding = Scan(course.attempts(), Settings()).compare("u78", "u79").findings[0]
    for question in (question for exam in finding.exams for question in exam.questions):
        column, given = int(question.key[1:]), question.answers[0]
        assert given.classmates == ((course.text == given.text) | (course.retry == given.text))[:78, column].sum()


@pytest.mark.parametrize("clock", [1, 60, DAY])
def test_dates_alone_give_no_time_apart(clock):
    rng = np.random.default_rng(0)
    course = plain(rng)
    pair = plant(course, rng, middling(course, 2), rate=1)
    course.time = (course.time + 3 * DAY * (np.arange(80) < 20)[:, None]) // clock * clock
    finding = Scan(course.attempts(), Settings()).compare(*pair).findings[0]
    (link,) = finding.links
    assert link.likeness is Likeness.LINKED
    assert {exam.clock for exam in finding.exams} == {clock}
    errors = finding.telling_errors(link)
    times = [link.seconds_apart, *(part.gap for part in link.exams), *(error.seconds_apart for error in errors)]
    assert {time is None for time in times} == {clock == DAY}
