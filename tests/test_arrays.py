import numpy as np
import pytest

from collusion_edx.analysis.arrays import first_of_each, joint_codes, last_rows, slices_of, stable_order

KINDS = {
    "flags": lambda drawn: drawn % 2 == 0,
    "bytes": lambda drawn: np.array([-128, -1, 0, 127], np.int8)[drawn % 4],
    "sparse": lambda drawn: (drawn * 40_000_000).astype(np.int32),
    "hashes": lambda drawn: drawn * 2**55 - 2**60,
    "times": lambda drawn: np.where(drawn % 5, drawn / 7, np.nan),
}


@pytest.mark.parametrize("rows", [0, 1, 3000])
@pytest.mark.parametrize("seed", range(20))
def test_joint_codes_are_the_distinct_rows_in_order(rows, seed):
    rng = np.random.default_rng(seed)
    columns = [KINDS[kind](rng.integers(50, size=rows)) for kind in rng.choice(list(KINDS), 1 + seed % 5)]
    table = list(zip(*(np.nan_to_num(column, nan=99).tolist() for column in columns), strict=True))
    number = {row: number for number, row in enumerate(sorted(set(table)))}
    assert joint_codes(*columns).tolist() == [number[row] for row in table]
    last = {row: at for at, row in enumerate(table)}
    assert last_rows(joint_codes(*columns)).tolist() == [last[row] for row in number]


@pytest.mark.parametrize("least", [0, -3])
@pytest.mark.parametrize("most", [1, 256, 70_000, 2**40])
def test_narrow_codes_keep_their_order(least, most):
    codes = np.random.default_rng(0).integers(least, most, 500, endpoint=True)
    codes[:2] = most
    assert stable_order(codes).tolist() == sorted(range(500), key=codes.__getitem__)


def test_first_of_each_marks_an_owners_first_row_with_a_value():
    first = first_of_each(np.array([0, 0, 0, 1, 1, 0]), np.array([7, 2, 7, 7, 7, 2]))
    assert first.tolist() == [True, True, False, True, False, False]


def test_slices_cover_the_list_in_stretches_of_about_the_total():
    assert slices_of(np.array([4, 4, 4, 30, 1, 1]), 10) == [slice(0, 2), slice(2, 3), slice(3, 6)]
    assert slices_of(np.array([], int), 10) == [slice(0, 0)]
