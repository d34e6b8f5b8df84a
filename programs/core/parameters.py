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

_BITS = 64


def stays_positive(value: Ratio | Form, ranges: Ranges, *, or_zero: bool = False) -> bool | None:
    """Whether a value is defined and positive all over the ranges. None if that was neither proved nor refuted."""
    if isinstance(value, Form):
        low, high = _interval(value, ranges)
        return True if low > 0 or (or_zero and low == 0) else False if high < 0 else None
    side = sign_over(value, ranges)
    if side in (-1, 0):
        return False
    if vanishing_factors(1 / value, ranges) or (not or_zero and vanishing_factors(value, ranges)):
        return None if side is None else False
    return None if side is None else True


def _interval(value: Ratio | Form, ranges: Ranges) -> tuple[End, End]:
    if not value.symbols:
        return ball_ends(ball_of(value, _BITS))
    from exactprob.exact.extremes.intervals import IntervalFold, UnboundedError

    try:
        return IntervalFold(ranges, {}, _BITS)(value)
    except UnboundedError:
        return -math.inf, math.inf


def constant_support(value: Constant, ranges: Ranges) -> Support:
    if isinstance(value, (int, mpq)):
        return Support(value, value, Kind.FINITE, isinstance(value, int))
    if isinstance(value, str) or not all(name in ranges for name in symbols_of(value)):
        return UNORDERED
    if isinstance(value, Form):
        return Support(*_interval(value, ranges), Kind.FINITE, False)
    box = {name: rational_ball(ranges[name][0]).union(rational_ball(ranges[name][1])) for name in value.symbols}
    ball = ball_of(value, _BITS, box)
    low: End
    high: End
    low, high = ball_ends(ball) if ball.is_finite() else (-math.inf, math.inf)
    # Domains end at 0 and at 1, where a ball is too wide.
    low = 0 if low < 0 and stays_positive(value, ranges, or_zero=True) else low
    high = 1 if high > 1 and stays_positive(1 - value, ranges, or_zero=True) else high
    atoms = Atoms.NOT_ZERO if low == 0 and stays_positive(value, ranges) else Atoms.ANY
    return Support(low, high, Kind.FINITE, False, atoms)
