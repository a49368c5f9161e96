import numpy as np
import pytest

from rtpose_core.frames.stamps import NO_MATCH, nearest, nearest_within

EPOCH_NS = 1_700_000_000 * 10**9


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_the_nearest_time_is_found_and_a_tie_goes_to_the_earlier(dtype):
    times = np.array([0, 10, 30], dtype)
    wanted = np.array([-7, 0, 5, 6, 20, 21, 30, 99], dtype)
    assert nearest(times, wanted).tolist() == [0, 0, 0, 1, 1, 2, 2, 2]


def test_one_nanosecond_decides_between_stamps_of_today():
    stamps_ns = EPOCH_NS + np.array([0, 3])
    assert nearest(stamps_ns, EPOCH_NS + np.array([1, 2])).tolist() == [0, 1]


def test_a_time_beyond_the_tolerance_has_no_match():
    wanted = np.array([-3, 2, 5, 12])
    assert nearest_within(np.array([0, 10]), wanted, 2).tolist() == [NO_MATCH, 0, NO_MATCH, 1]
    assert nearest_within(np.array([], np.int64), wanted, 2).tolist() == [NO_MATCH] * 4
