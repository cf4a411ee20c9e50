from collusion_edx.analysis.inputs import NO_MARK
from tests.reading.logs import check, column, read, rescore

# The key said "a", and "b" is right.
WRONG_KEY = [
    check("q1", "b", False, user=1, time=1),
    check("q1", "a", True, user=1, time=2, attempt=2),
    check("q1", "c", False, user=2, time=3),
    check("q1", "b", False, user=3, time=4),
    check("q1", "a", True, user=4, time=5),
]


def marks(folder, events):
    forwards, backwards = (read(folder, one).courses[0].attempts.correct.tolist() for one in (events, events[::-1]))
    assert forwards == backwards
    return forwards


def test_a_rescore_corrects_earlier_attempts_and_classmates_with_that_answer(tmp_path):
    events = [*WRONG_KEY, rescore("q1", "a", False, user=1, time=100), rescore("q1", "b", True, user=3, time=101)]
    assert marks(tmp_path, events) == [1, 0, 0, 1, 0]


def test_the_extract_gives_each_learners_own_mark_at_the_original_time(tmp_path):
    reading = read(tmp_path, [*WRONG_KEY, rescore("q1", "b", True, user=3, time=101)])
    assert column(reading, "correct") == [False, True, False, True, True]
    assert column(reading, "time") == column(read(tmp_path, WRONG_KEY), "time")


def test_while_the_new_right_answer_is_unknown_no_other_counts_as_an_error(tmp_path):
    events = [*WRONG_KEY, rescore("q1", "a", False, user=1, time=100)]
    assert marks(tmp_path, events) == [NO_MARK, 0, NO_MARK, NO_MARK, 0]
    assert marks(tmp_path, [*events, check("q1", "b", True, user=5, time=200)]) == [1, 0, 0, 1, 0, 1]


def test_a_rescore_that_changes_nothing(tmp_path):
    assert marks(tmp_path, [*WRONG_KEY, rescore("q1", "a", True, user=1, time=100)]) == [0, 1, 0, 0, 1]


def test_the_last_rescore_stands(tmp_path):
    events = [*WRONG_KEY, rescore("q1", "b", True, user=3, time=100), rescore("q1", "b", False, user=3, time=200)]
    assert marks(tmp_path, events) == [0, 1, 0, 0, 1]


def test_other_variants_and_later_attempts_keep_their_marks(tmp_path):
    events = [check("q1", "42", False, user=user, time=user, variant=seed) for user, seed in enumerate([1, 1, 8])]
    events += [
        rescore("q1", "42", True, user=0, seed=1, time=100),
        check("q1", "42", False, user=0, time=200, variant=1),
    ]
    assert marks(tmp_path, events)[::2] == [1, 0]
    assert column(read(tmp_path, events), "correct") == [True, False, False, False]
    assert marks(tmp_path, events[:-1]) == [1, 1, 0]


def test_a_grader_may_mark_one_answer_differently_for_two_learners(tmp_path):
    events = [check("q1", "x", False, user=user, time=user) for user in (1, 2)]
    events += [rescore("q1", "x", True, user=1, time=100), rescore("q1", "x", False, user=2, time=101)]
    assert column(read(tmp_path, events), "correct") == [True, False]
    assert marks(tmp_path, events) == [1, NO_MARK]  # What is right for another is no error.


def test_a_rescored_draft_is_no_attempt(tmp_path):
    assert marks(tmp_path, [check("q1", "a", True), rescore("q1", "draft", False, time=100)]) == [1]


def test_one_rescore_does_not_overrule_those_of_classmates(tmp_path):
    events = [check("q1", "a", True, user=user, time=user) for user in range(1, 5)]
    events += [rescore("q1", "a", user != 3, user=user, time=100 + user) for user in range(1, 4)]
    assert marks(tmp_path, events) == [1, 1, NO_MARK, 1]


def test_a_rescore_that_shows_another_answer_than_the_learners_last_is_ignored(tmp_path):
    events = [check("q1", "a", True, user=1), check("q1", "b", False, user=2, time=1)]
    assert marks(tmp_path, [*events, rescore("q1", "a", False, user=2, time=100)]) == [1, 0]
