"""Arithmetic in 53 bits that forgets its rounding errors, as floats do. It shows what they lose."""

from __future__ import annotations

import math
from collections.abc import Iterable

import gmpy2
from flint import arb, arb_poly, fmpq
from gmpy2 import mpfr, mpq

from exactprob.exact.closed.balls import ball_of, precisions
from exactprob.exact.domains.ball_domain import BallDomain
from exactprob.exact.domains.domain import Domain, Number
from exactprob.support.errors import LimitError

FLOAT_BITS = 53

_LARGEST_EXPONENT = 2**29


class FloatDomain(BallDomain):
    """The numbers are the midpoints of balls, so exponents have no limit. Each constant is rounded once."""

    def __init__(self) -> None:
        super().__init__(FLOAT_BITS)

    def convert(self, value: Number) -> arb:
        if isinstance(value, arb):
            return value.mid()
        ball = accurate_ball(value)
        if not ball.is_finite():
            return ball
        mantissa, exponent = ball.mid().man_exp()
        spare = max(mantissa.bit_length() - FLOAT_BITS, 0)
        return arb(((mantissa + (1 << spare) // 2) >> spare, exponent + spare))

    def from_flint(self, rationals: Iterable[fmpq]) -> list[arb]:
        return Domain.from_flint(self, rationals)

    def is_zero(self, value: arb) -> bool:
        return bool(value.mid().is_zero())

    def power(self, base: arb, exponent: mpq) -> arb:
        return super().power(base.mid(), exponent)

    def total(self, values: Iterable[arb]) -> arb:
        return sum(values, arb(0)).mid()

    def at_one(self, polynomial: arb_poly) -> arb:
        return super().at_one(polynomial).mid()


def accurate_ball(value: Number) -> arb:
    """A ball that settles the float nearest to an exact number, unless that is a hidden 0."""
    for bits in precisions(2 * FLOAT_BITS):
        if (ball := ball_of(value, bits)).rel_accuracy_bits() > FLOAT_BITS + 20:
            break
    return ball


def nearest_float(ball: arb) -> float | mpfr:
    """A ball's midpoint as a float, or as an mpfr of 53 bits if it is outside a float's range."""
    if not ball.mid().is_finite():
        return math.nan
    mantissa, exponent = map(int, ball.mid().man_exp())
    if abs(exponent) > _LARGEST_EXPONENT:
        raise LimitError(f"a number near 2^{exponent} is too extreme for float mode; try --mode exact")
    with gmpy2.context(precision=FLOAT_BITS):
        number = mpfr(mantissa) * gmpy2.exp2(exponent)
    return float(number) if float(number) == number else number
