import gc

import pytest

from collusion_edx.analysis.resources import NEW_OBJECTS, seldom_collecting


def test_the_hosts_own_threshold_comes_back_also_after_an_error():
    @seldom_collecting()
    def scan():
        with seldom_collecting():
            pass
        assert gc.get_threshold()[0] == NEW_OBJECTS
        raise KeyError

    usual = gc.get_threshold()
    with pytest.raises(KeyError):
        scan()
    assert gc.get_threshold() == usual
