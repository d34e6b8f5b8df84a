import numpy as np
import pytest
from gmpy2 import mpq

from exactprob.credal.inference.search import cones
from exactprob.exact.geometry.polytopes import extreme_points


def extreme_rays(rows):
    return set(extreme_points([tuple(mpq(entry, sum(row)) for entry in row) for row in rows.tolist()]))


def cloud(kind, dimension, count):
    random = np.random.default_rng(dimension)
    if kind == "grid":
        return random.integers(1, 4, (count, dimension)).astype(object)
    if kind == "flat":
        return (random.integers(1, 50, (count, 2)) @ random.integers(1, 50, (2, dimension))).astype(object)
    rows = random.integers(1, 1000, (count, dimension)).astype(object)
    return rows + 10**40 if kind == "thin" else rows


@pytest.mark.parametrize("kind", ["general", "grid", "flat", "thin"])
@pytest.mark.parametrize("dimension", [2, 3, 4])
def test_every_extreme_ray_is_kept_and_few_others(monkeypatch, kind, dimension):
    monkeypatch.setattr(cones, "_CHUNK", 32)
    rows = cloud(kind, dimension, 200)
    truth = extreme_rays(rows)
    kept = cones.spanning_rays(rows, lambda _: None).kept
    assert extreme_rays(rows[kept]) == truth
    assert len(kept) <= 2 * len(truth) + 2
    sifted, _ = cones.sifted_rays(rows.astype(float), 1, lambda _: None)
    assert extreme_rays(rows[sifted.kept]) == truth


def test_a_ray_that_is_outside_by_less_than_floats_can_see_is_kept():
    big = 10**30
    rows = np.array([[big, 0, 1], [0, big, 1], [0, 0, big], [big, big, 1], [big, big, 3]], dtype=object)
    assert 3 in cones.spanning_rays(rows, lambda _: None).kept
