"""Intervals with outward-rounded ends, which may be infinite. A ball cannot hold [1, ∞) or [10⁻⁹⁹, 1]."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import gmpy2
from flint import arb
from gmpy2 import mpfr, mpq, mpz

from exactprob.exact.quadrature.formulas import Coefficients, Function

# Python's operators on these ends would round to nearest, so only the two contexts compute with them.
Interval = tuple[mpfr, mpfr]
DOWN, UP = (gmpy2.context(precision=128, round=way) for way in (gmpy2.RoundDown, gmpy2.RoundUp))
NIL, UNITY, INFINITY, MINUS_INFINITY = mpfr(0), mpfr(1), mpfr("inf"), mpfr("-inf")
ZERO: Interval = (NIL, NIL)
ONE: Interval = (UNITY, UNITY)
UNIT: Interval = (NIL, UNITY)
EVERYTHING: Interval = (MINUS_INFINITY, INFINITY)
PI: Interval = (DOWN.const_pi(), UP.const_pi())

_LARGEST_SHIFT = 2**28
# An upper end below this may have been rounded up from beyond the range of exponents.
TINY = DOWN.exp2(-_LARGEST_SHIFT)


def between(low: int | mpq, high: int | mpq) -> Interval:
    return DOWN.add(NIL, mpq(low)), UP.add(NIL, mpq(high))


def point(value: int | mpq) -> Interval:
    return between(value, value)


def from_ball(ball: arb) -> Interval:
    if not ball.is_finite():
        return EVERYTHING

    def exact(end: arb) -> Interval:
        mantissa, exponent = map(int, end.man_exp())
        return times(point(mpz(mantissa)), rising(gmpy2.context.exp2, point(exponent)))

    return exact(ball.lower())[0], exact(ball.upper())[1]


def to_ball(end: mpfr) -> arb:
    """Exactly."""
    if not gmpy2.is_finite(end):
        return arb(float(end))
    return arb(tuple(map(int, end.as_mantissa_exp())))


def plus(a: Interval, b: Interval) -> Interval:
    return DOWN.add(a[0], b[0]), UP.add(a[1], b[1])


def negated(a: Interval) -> Interval:
    return DOWN.minus(a[1]), UP.minus(a[0])


def times(a: Interval, b: Interval) -> Interval:
    """0·∞ is 0, since an infinite end is never reached."""
    if a[0] >= 0 and b[0] >= 0 and a[1] and b[1]:
        return DOWN.mul(a[0], b[0]), UP.mul(a[1], b[1])
    if a[0] >= 0 and b[1] < 0 and a[1]:
        return DOWN.mul(a[1], b[0]), UP.mul(a[0], b[1])
    if a[1] < 0 and b[0] >= 0 and b[1]:
        return DOWN.mul(b[1], a[0]), UP.mul(b[0], a[1])
    lows, highs = [], []
    for x in a:
        for y in b:
            lows.append(DOWN.mul(x, y) if x and y else NIL)
            highs.append(UP.mul(x, y) if x and y else NIL)
    return min(lows), max(highs)


def hull(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), max(a[1], b[1])


def sign(a: Interval) -> int:
    return 1 if a[0] > 0 else -1 if a[1] < 0 else 0


def magnitude(a: Interval) -> Interval:
    return a if a[0] > 0 else (max(NIL, DOWN.minus(a[1])), max(UP.abs(a[0]), UP.abs(a[1])))


def rising(function: Callable[[gmpy2.context, mpfr], mpfr], a: Interval) -> Interval:
    return function(DOWN, a[0]), function(UP, a[1])


def exp(a: Interval) -> Interval:
    return rising(gmpy2.context.exp, a)


def log(a: Interval) -> Interval:
    """Of the absolute value."""
    low, high = magnitude(a)
    return DOWN.log(low), max(UP.log(high), DOWN.next_above(MINUS_INFINITY))


def power(a: Interval, exponent: int | mpq) -> Interval:
    """Of the absolute value, unless the exponent is odd."""
    if exponent in (0, 1):
        return a if exponent else ONE
    if exponent % 2 == 1 and a[0] < 0:
        below = negated(power((max(NIL, DOWN.minus(a[1])), UP.minus(a[0])), exponent))
        return below if a[1] <= 0 else hull(below, power((NIL, a[1]), exponent))
    low, high = magnitude(a)
    if not high and exponent < 0:
        return NIL, INFINITY
    if exponent.denominator != 1 or abs(exponent) > _LARGEST_SHIFT:
        return exp(times(log(a), point(exponent)))
    if exponent < 0:
        low, high = high, low
    return DOWN.pow(low, mpz(exponent)), UP.pow(high, mpz(exponent))


def polynomial(coefficients: Sequence[Interval], x: Interval) -> Interval:
    return functools.reduce(lambda total, own: plus(times(total, x), own), reversed(coefficients))


def erfc(a: Interval) -> Interval:
    # MPFR is slow far out, where this is below the least positive number anyway.
    far = mpfr(2**15)
    return DOWN.erfc(a[1]) if a[1] < far else NIL, UP.erfc(min(a[0], far))


def log_factorial(a: Interval) -> Interval:
    """log Γ(1 + z) for z ≥ 0, which falls to −0.1215 at 0.46 and then rises."""
    low, high = plus((max(a[0], NIL), max(a[1], NIL)), ONE)
    least = DOWN.lngamma(low) if low > 1.5 else DOWN.lngamma(high) if high < 1.4 else mpfr(-0.125)
    return least, max(UP.lngamma(low), UP.lngamma(high))


def erf(a: Interval) -> Interval:
    return rising(gmpy2.context.erf, a)


def atan(a: Interval) -> Interval:
    return rising(gmpy2.context.atan, a)


_FUNCTIONS: dict[Function, Callable[[Interval], Interval]] = {
    "exp": exp,
    "log": log,
    "abs": magnitude,
    "erf": erf,
    "erfc": erfc,
    "atan": atan,
    "log_factorial": log_factorial,
}


class Intervals:
    """The plain arithmetic. It is the cheapest, and is tight where each factor is monotone."""

    constant = staticmethod(from_ball)

    def sum(self, offset: mpq, multiples: Sequence[mpq]) -> Callable[[Sequence[Interval]], Interval]:
        start, scales = point(offset), list(map(point, multiples))
        return lambda parts: functools.reduce(plus, map(times, parts, scales), start)

    def product(self, exponents: Sequence[mpq]) -> Callable[[Sequence[Interval]], Interval]:
        return lambda parts: functools.reduce(times, map(power, parts, exponents))

    def quotient(self, top: Coefficients, bottom: Coefficients) -> Callable[[Sequence[Interval]], Interval]:
        above, below = (list(map(point, own)) for own in (top, bottom))
        return lambda parts: times(polynomial(above, parts[0]), power(polynomial(below, parts[0]), -1))

    def call(self, function: Function, argument: Interval) -> Interval:
        return _FUNCTIONS[function](argument)
