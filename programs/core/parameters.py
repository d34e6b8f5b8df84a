"""What the ranges of parameters say about the constants that hold them."""

from __future__ import annotations

import math

from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_ends, ball_of, rational_ball
from exactprob.exact.closed.forms import Form, symbols_of
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.extremes.signs import Ranges, sign_over, vanishing_factors
from exactprob.programs.core.operators import Constant
from exactprob.programs.core.supports import UNORDERED, Atoms, End, Kind, Support

_HIGHEST_DEGREE_CHECKED = 200
_BITS = 64


def can_fail(value: Ratio, ranges: Ranges, *, strict: bool = False) -> bool:
    """Whether a value can be undefined or negative, or if `strict`, zero. Each of its parameters has a range."""
    if value.numerator.total_degree() + value.denominator.total_degree() > _HIGHEST_DEGREE_CHECKED:
        return False
    if vanishing_factors(1 / value, ranges) or (strict and vanishing_factors(value, ranges)):
        return True
    return sign_over(value, ranges) in (-1, 0)


def constant_support(value: Constant, ranges: Ranges) -> Support:
    if isinstance(value, (int, mpq)):
        return Support(value, value, Kind.FINITE, isinstance(value, int))
    if isinstance(value, str) or not all(name in ranges for name in symbols_of(value)):
        return UNORDERED
    box = {name: rational_ball(ranges[name][0]).union(rational_ball(ranges[name][1])) for name in symbols_of(value)}
    ball = ball_of(value, _BITS, box)
    low: End
    high: End
    low, high = ball_ends(ball) if ball.is_finite() else (-math.inf, math.inf)
    if isinstance(value, Form):
        return Support(low, high, Kind.FINITE, False)
    # Domains end at 0 and at 1, where a ball is too wide.
    low = 0 if low < 0 and not can_fail(value, ranges) else low
    high = 1 if high > 1 and not can_fail(1 - value, ranges) else high
    atoms = Atoms.NOT_ZERO if low == 0 and not can_fail(value, ranges, strict=True) else Atoms.ANY
    return Support(low, high, Kind.FINITE, False, atoms)
