import itertools
import random

import pytest
import sympy
from gmpy2 import mpq

from exactprob.exact.geometry import polytopes
from exactprob.exact.geometry.polytopes import Hull, extreme_points, facets
from exactprob.exact.geometry.simplex import farkas_certificate
from exactprob.exact.geometry.vectors import dot
from tests.exact.slow_geometry import in_hull


def grid_points(rng, count, dimension, flat=False):
    points = [tuple(mpq(rng.randint(0, 3), rng.choice([1, 2])) for _ in range(dimension)) for _ in range(count)]
    return [(*point, sum(point), mpq(1)) for point in points] if flat else points


@pytest.fixture(params=["exact", "guided"])
def either_path(request, monkeypatch):
    monkeypatch.setattr(polytopes, "_GUIDED_SIZE", 1 if request.param == "guided" else 10**9)


@pytest.mark.parametrize("seed", range(40))
def test_extreme_points_are_those_outside_the_hull_of_the_rest(seed, either_path):
    rng = random.Random(seed)
    points = list(dict.fromkeys(grid_points(rng, rng.randint(1, 8), rng.randint(1, 3), flat=seed % 2)))
    slow = [point for point in points if not in_hull(point, [other for other in points if other != point])]
    assert extreme_points(points + points) == slow


@pytest.mark.parametrize("seed", range(40))
def test_a_point_is_inside_or_comes_with_a_separating_inequality(seed, either_path):
    rng = random.Random(seed)
    *points, point = grid_points(rng, rng.randint(2, 8), rng.randint(1, 3), flat=seed % 2)
    cut = Hull(points).separate(point)
    assert (cut is None) == in_hull(point, points)
    if cut:
        assert max(dot(cut.coefficients, other) for other in points) == cut.bound < dot(cut.coefficients, point)


@pytest.mark.parametrize("seed", range(40))
def test_facets_describe_the_hull_and_none_is_redundant(seed):
    rng = random.Random(seed)
    dimension = rng.randint(1, 3)
    points = grid_points(rng, rng.randint(1, 7), dimension, flat=seed % 2)
    equalities, cuts = facets(points)
    for point in points + grid_points(rng, 6, dimension, flat=seed % 2):
        allowed = all(dot(c, point) == b for c, b in equalities) and all(dot(c, point) <= b for c, b in cuts)
        assert allowed == in_hull(point, points)
    rank = sympy.Matrix([[str(entry) for entry in (*point, 1)] for point in points]).rank()
    touching = [tuple(point for point in points if dot(c, point) == b) for c, b in cuts]
    assert len(set(touching)) == len(cuts)
    assert all(sympy.Matrix([[str(e) for e in (*p, 1)] for p in face]).rank() == rank - 1 for face in touching)


@pytest.mark.parametrize("seed", range(60))
def test_a_certificate_proves_infeasibility_and_a_combination_has_none(seed):
    rng = random.Random(seed)
    size = rng.randint(1, 6)
    columns = [[rng.randint(-2, 2) for _ in range(size)] for _ in range(rng.randint(1, 9))]
    weights = [rng.choice([0, 0, 1, 2]) for _ in columns]
    assert farkas_certificate(columns, [dot(weights, row) for row in zip(*columns, strict=True)]) is None
    target = [rng.randint(-2, 2) for _ in range(size)]
    if certificate := farkas_certificate(columns, target):
        assert max(dot(certificate, column) for column in columns) <= 0 < dot(certificate, target)


def test_gaps_far_below_float_precision_are_decided(either_path):
    cube = [tuple(map(mpq, corner)) for corner in itertools.product([0, 1], repeat=4) if sum(corner) <= 2]
    tiny = mpq(1, 10**400)
    outside, on_face, inside = ((mpq(1, 2) + shift, *[mpq(1, 2)] * 3) for shift in (tiny, 0, -tiny))
    assert extreme_points([*cube, inside, on_face]) == cube
    assert extreme_points([*cube, inside, outside, on_face]) == [*cube, outside]


def test_few_points_in_many_dimensions_need_no_square_matrix():
    rng = random.Random(2)
    first, second, other = (tuple(mpq(rng.randint(0, 9)) for _ in range(5000)) for _ in range(3))
    middle = tuple((a + b) / 2 for a, b in zip(first, second, strict=True))
    assert extreme_points([first, middle, second]) == [first, second]
    beside = tuple(sorted(values)[1] for values in zip(first, second, other, strict=True))
    cut = Hull([first, second]).separate(beside)
    assert dot(cut.coefficients, beside) > cut.bound


def test_products_of_vertices_are_extreme_and_their_mixtures_are_not():
    rng = random.Random(1)
    factors = [[(p, 1 - p) for p in (mpq(rng.randint(1, 40), 100), mpq(rng.randint(50, 99), 100))] for _ in range(6)]
    points = [
        tuple(a * b * c * d * e * f for a, b, c, d, e, f in itertools.product(*choice))
        for choice in itertools.product(*factors)
    ]
    mixtures = [tuple(sum(values) / 5 for values in zip(*rng.sample(points, 5), strict=True)) for _ in range(10)]
    assert extreme_points(mixtures + points) == points
