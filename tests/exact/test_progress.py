import math
import time

import pytest

from exactprob.support.progress import TimeLimitError, listening, report, seconds_left, time_limited


def test_a_listener_hears_only_what_is_reported_in_its_block():
    heard = []
    with listening(lambda *progress: heard.append(progress)):
        report("adding", 1, 2)
    report("later")
    assert heard == [("adding", 1, 2)]


def test_an_expired_limit_stops_the_work_and_is_then_gone():
    with pytest.raises(TimeLimitError, match="while adding"), time_limited(0.001):
        time.sleep(0.02)
        report("adding")
    assert seconds_left() == math.inf


@pytest.mark.parametrize("inner", [None, 0, 1000])
def test_an_inner_limit_cannot_extend_an_outer_one(inner):
    with time_limited(50), time_limited(inner):
        assert 0 < seconds_left() <= 50


@pytest.mark.parametrize("seconds", [-1, math.nan])
def test_a_limit_that_is_no_length_of_time_raises(seconds):
    with pytest.raises(ValueError, match="time_limit"), time_limited(seconds):
        pass
