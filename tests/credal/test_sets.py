import pickle
import random

import pytest
from gmpy2 import mpq

from exactprob.credal.sets import CredalSet
from exactprob.support.errors import InputError, LimitError
from tests.exact.slow_geometry import vertices_of


@pytest.mark.parametrize("seed", range(120))
def test_interval_vertices_equal_a_search_over_all_corners(seed):
    rng = random.Random(seed)
    size = rng.randint(1, 5)
    weights = [rng.randint(0, 2) for _ in range(size - 1)]
    centre = [mpq(weight, 8) for weight in (*weights, 8 - sum(weights))]
    lower = [max(0, p - mpq(rng.randint(0, 2), 8)) for p in centre]
    upper = [min(1, p + mpq(rng.randint(0, 3), 8)) for p in centre]
    unit = [[int(i == j) for j in range(size)] for i in range(size)]
    system = unit + [[-entry for entry in row] for row in unit], upper + [-end for end in lower]
    found = CredalSet.from_intervals(lower, upper)
    assert sorted(found.vertices) == sorted(vertices_of(*system))
    assert CredalSet.from_inequalities(*system).vertices == found.vertices


@pytest.mark.parametrize("seed", range(80))
def test_inequalities_and_vertices_convert_both_ways(seed):
    rng = random.Random(seed)
    size, count = rng.randint(2, 5), rng.randint(1, 4)
    system = [[rng.randint(-2, 2) for _ in range(size)] for _ in range(count)], rng.choices([-1, 0, 0, 1], k=count)
    expected = vertices_of(*system)
    if not expected:
        with pytest.raises(InputError, match="no distribution"):
            CredalSet.from_inequalities(*system)
        return
    found = CredalSet.from_inequalities(*system)
    assert sorted(found.vertices) == sorted(expected)
    coefficients, bounds = found.inequalities()
    assert vertices_of(coefficients, bounds) == expected
    assert CredalSet.from_inequalities(coefficients, bounds) == found


def test_redundant_vertices_go_and_the_order_stays():
    found = CredalSet([[0.4, 0.6], [0.3, 0.7], ["1/5", "4/5"], [0.4, 0.6]])
    assert found.vertices == ((mpq(2, 5), mpq(3, 5)), (mpq(1, 5), mpq(4, 5)))
    assert [0.25, 0.75] in found
    assert [0.1, 0.9] not in found
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_near_miss_is_rescaled_and_a_wide_one_is_refused():
    for near in CredalSet.precise([0.3333333] * 3), CredalSet.from_intervals([0.3333333] * 3, [0.3333333] * 3):
        assert near.rescaled
        assert near.vertices == ((mpq(1, 3),) * 3,)
    with pytest.raises(InputError, match=r"sums to 0\.8"):
        CredalSet([[0.4, 0.4]])
    with pytest.raises(InputError, match=r"lower bounds sums to 1\.2"):
        CredalSet.from_intervals([0.6, 0.6], [0.7, 0.7])


def test_too_many_interval_vertices_are_refused():
    with pytest.raises(LimitError):
        len(CredalSet.from_intervals([0] * 40, [0.05] * 40).vertices)
