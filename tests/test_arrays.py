import numpy as np
import pytest

from collusion_edx.analysis.arrays import joint_codes, last_rows

KINDS = {
    "flags": lambda drawn: drawn % 2 == 0,
    "bytes": lambda drawn: np.array([-128, -1, 0, 127], np.int8)[drawn % 4],
    "sparse": lambda drawn: (drawn * 40_000_000).astype(np.int32),
    "hashes": lambda drawn: drawn * 2**55 - 2**60,
    "times": lambda drawn: np.where(drawn % 5, drawn / 7, np.nan),
}


@pytest.mark.parametrize("rows", [0, 1, 3000])
@pytest.mark.parametrize("seed", range(20))
def test_groups_are_the_distinct_rows_in_order(rows, seed):
    rng = np.random.default_rng(seed)
    columns = [KINDS[kind](rng.integers(50, size=rows)) for kind in rng.choice(list(KINDS), 1 + seed % 5)]
    table = list(zip(*(np.nan_to_num(column, nan=99).tolist() for column in columns), strict=True))
    number = {row: number for number, row in enumerate(sorted(set(table)))}
    assert joint_codes(*columns).tolist() == [number[row] for row in table]
    last = {row: at for at, row in enumerate(table)}
    assert last_rows(joint_codes(*columns)).tolist() == [last[row] for row in number]
