"""Answers that follow from other answers: exact if those are, and otherwise as approximate as they are."""

from __future__ import annotations

import math
from collections.abc import Sequence

import gmpy2
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_ends, ball_of, bits_for, rational_ball
from exactprob.exact.closed.forms import Scalar, power, symbols_of, total
from exactprob.exact.closed.normal import square_root
from exactprob.exact.closed.values import ClosedValue, InfiniteValue, exact_value
from exactprob.exact.precision import working_precision
from exactprob.exact.values import Enclosure, FloatValue, RationalValue, Value
from exactprob.programs.core.operators import IN_ORDER
from exactprob.programs.core.supports import End
from exactprob.support.errors import LimitError

_SPARE_BITS = 64


def scalar_in(value: Value) -> Scalar | None:
    return (
        value.form if isinstance(value, ClosedValue) else value.rational if isinstance(value, RationalValue) else None
    )


def _scalars_in(values: Sequence[Value]) -> list[Scalar] | None:
    """None unless all are exact."""
    scalars = [scalar for value in values if (scalar := scalar_in(value)) is not None]
    return scalars if len(scalars) == len(values) else None


def ends_of(value: Value, digits: int) -> tuple[End, End]:
    """An interval around a value that is far narrower than its digits. A float counts as exact."""
    if isinstance(value, Enclosure):
        return value.lower, value.upper
    if isinstance(value, (FloatValue, InfiniteValue)):
        number = value.approximation if isinstance(value, FloatValue) else math.inf
        return (mpq(number),) * 2 if gmpy2.is_finite(number) else (float(number),) * 2
    scalar = scalar_in(value)
    if symbols_of(scalar):
        raise LimitError("this needs numbers for the parameters; fix them with --set")
    return (scalar, scalar) if isinstance(scalar, mpq) else ball_ends(ball_of(scalar, bits_for(digits) + _SPARE_BITS))


def _inexact(low: End, high: End, parts: Sequence[Value]) -> Value:
    if any(isinstance(part, Enclosure) for part in parts):
        return Enclosure(low, high)
    near = gmpy2.mpfr(low, 53)
    return FloatValue(float(near) if not near or 1e-300 < abs(near) < 1e300 else near)


def product(chances: Sequence[Value], digits: int) -> Value:
    """Of values that are not negative."""
    if (scalars := _scalars_in(chances)) is not None:
        return exact_value(math.prod(scalars))
    lows, highs = zip(*(ends_of(own, digits) for own in chances), strict=True)
    return _inexact(math.prod(lows), math.prod(highs), chances)


def complement(chances: Sequence[Value], digits: int) -> Value:
    """1 minus a sum of probabilities."""
    if (scalars := _scalars_in(chances)) is not None:
        return exact_value(1 - total(scalars))
    lows, highs = zip(*(ends_of(own, digits) for own in chances), strict=True)
    return _inexact(max(1 - sum(highs), mpq(0)), max(1 - sum(lows), mpq(0)), chances)


def root(value: Value, digits: int) -> Value:
    if isinstance(value, InfiniteValue):
        return value
    if (scalar := scalar_in(value)) is not None:
        return exact_value(power(scalar, mpq(1, 2)) if symbols_of(scalar) else square_root(scalar))
    with working_precision(bits_for(digits) + _SPARE_BITS):
        low, high = (
            end if end in (0, math.inf) else ball_ends(rational_ball(end).sqrt())[side]
            for side, end in enumerate(max(own, mpq(0)) for own in ends_of(value, digits))
        )
    return _inexact(low, high, [value])


def first_greatest(chances: Sequence[Value], digits: int) -> int:
    """The position of the greatest probability. Enclosures that agree to all their digits are equal."""
    ends = [ends_of(own, digits) for own in chances]
    floor = max(low for low, _ in ends)
    rivals = [index for index, (_, high) in enumerate(ends) if high >= floor]
    if (scalars := _scalars_in([chances[index] for index in rivals])) is not None:
        return rivals[scalars.index(max(scalars, key=IN_ORDER))]
    if rivals[1:] and any((ends[index][1] - ends[index][0]) * 10**digits > floor for index in rivals):
        raise LimitError("the enclosures are too wide to say which value is the most probable")
    return rivals[0]
