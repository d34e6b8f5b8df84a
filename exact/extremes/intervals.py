"""Closed forms over boxes, as intervals with rational ends. A ball would lose too much when the box is wide."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from flint import arb, fmpq
from gmpy2 import mpq

from exactprob.exact.closed.balls import BallFold, ball_ends, rational_ball
from exactprob.exact.closed.forms import Scalar
from exactprob.exact.closed.nodes import Call, Fold
from exactprob.exact.closed.ratios import Coefficient, Ratio
from exactprob.exact.closed.special import Function
from exactprob.exact.extremes.optimum import Box
from exactprob.exact.precision import working_precision
from exactprob.exact.rationals import to_fmpq, to_mpq

Interval = tuple[mpq, mpq]

_HIGHEST_EXACT_POWER = 12
_BITS_A_UNIT_OF_EFFORT = 512


class UnboundedError(ArithmeticError):
    """No finite interval was found, as when a denominator may be 0."""


@functools.lru_cache(maxsize=4096)
def factors_of(value: Coefficient) -> tuple[mpq, list[tuple[Ratio, int]]]:
    return value.factors() if isinstance(value, Ratio) else (mpq(value), [])


def times(left: Interval, right: Interval) -> Interval:
    if left[0] >= 0 and right[0] >= 0:
        return left[0] * right[0], left[1] * right[1]
    products = [a * b for a in left for b in right]
    return min(products), max(products)


def magnitude(interval: Interval) -> Interval:
    low, high = interval
    return max(low, -high, mpq(0)), max(-low, high)


def centre_of(box: Box) -> Box:
    return {name: ((low + high) / 2,) * 2 for name, (low, high) in box.items()}


@dataclass
class Effort:
    """A count of operations on intervals. Unlike a clock, it stops a search at the same place in every run."""

    spent: int = 0


class IntervalFold(Fold[Interval]):
    """`logarithms` gives the arguments of the symbols that stand for logarithms."""

    def __init__(self, box: Box, logarithms: Mapping[str, Scalar], bits: int, effort: Effort | None = None) -> None:
        super().__init__()
        self.effort, self._cost = effort or Effort(), 1 + bits // _BITS_A_UNIT_OF_EFFORT
        self.box, self.logarithms, self.bits = box, logarithms, bits
        self._polynomials: dict[Ratio, Interval] = {}
        self._exponentials: dict[Interval, Interval] = {}

    @functools.cached_property
    def centre(self) -> IntervalFold:
        return IntervalFold(centre_of(self.box), self.logarithms, self.bits, self.effort)

    def _at_ends(self, function: Callable[..., arb], *intervals: Interval) -> Interval:
        """The range of a function that is monotone in each argument while the others are held."""
        self.effort.spent += self._cost * (4 << len(intervals))
        with working_precision(self.bits):
            balls = [function(*map(rational_ball, corner)) for corner in itertools.product(*map(set, intervals))]
        if not all(ball.is_finite() for ball in balls):
            raise UnboundedError
        lows, highs = zip(*map(ball_ends, balls), strict=True)
        return min(lows), max(highs)

    def _symbol(self, name: str) -> Interval:
        return self.box[name] if name in self.box else self._at_ends(arb.log, self(self.logarithms[name]))

    def polynomial(self, polynomial: Ratio) -> Interval:
        """From its exact expansion about the middle of the box, so that terms which cancel cost nothing."""
        if polynomial not in self._polynomials:
            ranges, own = [self._symbol(name) for name in polynomial.symbols], polynomial.numerator
            middles = [to_fmpq((low + high) / 2) for low, high in ranges]
            value, spread = own(*middles), fmpq(0)
            self.effort.spent += self._cost * (8 + 2 * len(own))
            if any(low != high for low, high in ranges):
                steps = (
                    t * to_fmpq((high - low) / 2) for t, (low, high) in zip(own.context().gens(), ranges, strict=True)
                )
                moved = own.compose(*(step + middle for step, middle in zip(steps, middles, strict=True)))
                spread = sum(map(abs, moved.coeffs()), -abs(value))
            self._polynomials[polynomial] = to_mpq(value - spread), to_mpq(value + spread)
        return self._polynomials[polynomial]

    def coefficient(self, value: Coefficient) -> Interval:
        if not isinstance(value, Ratio):
            return mpq(value), mpq(value)
        constant, factors = factors_of(value)
        return self.product([(constant, constant), *(self.power(self.polynomial(f), count) for f, count in factors)])

    def sum(self, terms: Sequence[Interval]) -> Interval:
        return sum(low for low, _ in terms), sum(high for _, high in terms)

    def product(self, factors: Sequence[Interval]) -> Interval:
        self.effort.spent += self._cost * len(factors)
        return self._shortened(functools.reduce(times, factors))

    def _shortened(self, interval: Interval) -> Interval:
        is_long = any(end.denominator.bit_length() > 4 * self.bits for end in interval)
        return self._at_ends(lambda end: end, interval) if is_long else interval

    def exp(self, argument: Interval) -> Interval:
        if argument not in self._exponentials:
            self._exponentials[argument] = self._at_ends(arb.exp, argument)
        return self._exponentials[argument]

    def power(self, base: Interval, exponent: Coefficient) -> Interval:
        if exponent == 1:
            return base
        if isinstance(exponent, Ratio) or exponent.denominator != 1:
            base, exponents = (max(base[0], mpq(0)), base[1]), self.coefficient(exponent)
            if not base[0] and exponents[0] <= 0:
                raise UnboundedError
            return self._at_ends(lambda x, y: x if x.is_zero() else x**y, base, exponents)
        if exponent < 0 and base[0] <= 0 <= base[1]:
            raise UnboundedError
        base = base if exponent % 2 else magnitude(base)
        if abs(exponent) > _HIGHEST_EXACT_POWER:
            return self._at_ends(lambda x: x ** int(exponent), base)
        low, high = sorted(end ** int(exponent) for end in base)
        return low, high

    def polylog(self, order: int, argument: Interval) -> Interval:
        # A series with positive coefficients rises from 0, and is no larger in size at −z than at z.
        own = argument if argument[0] >= 0 else magnitude(argument)
        low, high = self._at_ends(lambda z: BallFold().polylog(order, z), own)
        return (low, high) if argument[0] >= 0 else (-high, high)

    def kummer(self, a: Interval, b: Interval, argument: Interval) -> Interval:
        """E[exp(zX)] for X ~ Beta(a, b − a), and X grows with a and shrinks with b."""
        if not 0 < a[0] <= a[1] < b[0]:
            return self.exp((min(argument[0], mpq(0)), max(argument[1], mpq(0))))
        return self._at_ends(arb.hypgeom_1f1, argument, a, b)

    def call(self, function: Call, arguments: Sequence[Interval]) -> Interval:
        assert isinstance(function, Function)
        if function.is_monotone and all(low >= 0 for low, _ in arguments):
            return self._at_ends(function.enclosed, *arguments)
        return self._at_ends(
            lambda: function.enclosed(*(rational_ball(a).union(rational_ball(b)) for a, b in arguments))
        )
