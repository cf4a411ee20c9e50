"""Logs that begin between two attempts at a problem."""

import pytest

from collusion_edx.analysis.course.layout import build_matrix
from collusion_edx.analysis.course.matrix import GAP
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.report.headline import left_out
from tests.reading.logs import check, read

CLASSMATE = check(user=12)


def matrix_of(folder, *events):
    (course,) = read(folder, [CLASSMATE, *events]).courses
    return build_matrix(course.attempts, Settings())


def answers(matrix, table):
    (row,) = (row for row, learner in zip(table, matrix.learners, strict=True) if learner.key == "11")
    return [options[code] for options, code in zip(matrix.options, row, strict=True) if code != GAP]


@pytest.mark.parametrize(
    ("clicks", "first"),
    [
        ([("b", 2), ("c", 3)], []),
        ([("b", 2), ("c", 1)], []),
        ([("b", 1), ("c", 2)], ["b"]),
        ([("", 1), ("c", 2)], ["c"]),
        ([("b", None), ("c", None)], ["b"]),
    ],
    ids=["only retries", "count reset by staff", "whole", "left blank at first", "no count"],
)
def test_a_retry_never_passes_for_a_first_attempt(tmp_path, clicks, first):
    events = [check(answer=answer, attempt=attempt, time=60 * n) for n, (answer, attempt) in enumerate(clicks)]
    matrix = matrix_of(tmp_path, *reversed(events))
    assert (answers(matrix, matrix.first), answers(matrix, matrix.final)) == (first, ["c"])
    assert matrix.lost_firsts == 1 - len(first)


def test_a_retry_that_deals_a_new_variant_is_the_first_answer_to_that(tmp_path):
    matrix = matrix_of(tmp_path, check(answer="b", variant=3), check(answer="c", variant=4, attempt=2, time=60))
    assert sorted(answers(matrix, matrix.first)) == ["b", "c"]


def test_the_result_counts_what_is_left_out(tmp_path):
    (course,) = read(tmp_path, [CLASSMATE, check(attempt=2)]).courses
    result = Scan(course.attempts, Settings()).result()
    assert result.learners == sum(result.verdict.unjudged.values()) == 2
    assert any(line.startswith("1 answer is left out") for line in left_out(result))
