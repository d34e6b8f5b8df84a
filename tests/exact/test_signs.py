import itertools
import random

import pytest
from gmpy2 import mpq

from exactprob.exact.closed.ratios import Ratio, parameter
from exactprob.exact.extremes.signs import sign_over, vanishing_factors
from exactprob.notation.expressions import parse_expression

NAMES = {name: parameter(name) for name in "abc"}
UNIT = dict.fromkeys(NAMES, (mpq(0), mpq(1)))


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("(3*a - 1)^2 + 1e-30", 1),
        ("(3*a - 1)^2 - 1e-30", 0),
        ("(2*a - 1)^2 * (b - 1)", -1),
        ("a + b - 2*a*b", 1),
        ("a*b*c - a*b + a^2 - a", -1),
        ("a/(a + b)", 1),
        ("1/(2*a - 1)", 0),
    ],
)
def test_known_signs(text, sign):
    assert sign_over(parse_expression(text, NAMES), UNIT) == sign


@pytest.mark.parametrize("seed", range(100))
def test_a_proved_sign_holds_on_a_grid(seed):
    rng = random.Random(seed)
    ranges = {name: tuple(sorted(mpq(rng.randint(-2, 4), 2) for _ in range(2))) for name in "ab"}
    value = sum(
        rng.randint(-2, 3) * NAMES["a"] ** rng.randint(0, 3) * NAMES["b"] ** rng.randint(0, 2) for _ in range(4)
    )
    grid = itertools.product(*([low + (high - low) * i / 6 for i in range(7)] for low, high in ranges.values()))
    seen = [value.substitute({"a": a, "b": b}) if isinstance(value, Ratio) else value for a, b in grid]
    if sign := sign_over(value, ranges):
        assert min(sign * number for number in seen) >= 0
    if value and not vanishing_factors(value, ranges):
        assert min(seen) > 0 or max(seen) < 0


def test_a_linear_form_in_many_parameters_is_decided():
    ranges = {f"p{i}": (mpq(0), mpq(1, 40)) for i in range(40)}
    assert sign_over(1 - sum(map(parameter, ranges)), ranges) == 1
