import threading
from functools import partial

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from collusion_edx.analysis.resources import Batch, spare_threads


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.mark.parametrize("allowed", [1, 2])
def test_each_call_is_made_once_and_no_more_threads_work_than_blas_may_use(allowed):
    made, meeting = [], threading.Barrier(allowed, timeout=60)

    def call(number):
        if number < allowed:
            meeting.wait()
        made.append((number, threading.get_ident()))
        return number

    with threadpool_limits(allowed):
        with spare_threads(), spare_threads():
            assert Batch(partial(call, number) for number in range(50)).results() == list(range(50))
        assert blas_threads() == {allowed}
    assert sorted(number for number, _ in made) == list(range(50))
    assert len({thread for _, thread in made}) == allowed


def test_a_spare_threads_error_reaches_the_caller():
    begun = threading.Event()

    def fail():
        begun.set()
        raise MemoryError

    with threadpool_limits(2), spare_threads():
        batch = Batch([fail])
        assert begun.wait(60)
        with pytest.raises(MemoryError):
            batch.results()


def test_a_batch_can_be_ended_after_its_threads_have_gone():
    with threadpool_limits(2), spare_threads():
        batch = Batch(partial(abs, -number) for number in range(500))
    assert batch.results() == list(range(500))
