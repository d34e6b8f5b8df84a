"""Certified mode: every number is a ball that is proved to hold the true value."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager

from flint import arb, arb_mat, arb_poly, fmpq

from exactprob.exact.closed.balls import BallFold, ball_power, rational_ball
from exactprob.exact.closed.forms import Scalar
from exactprob.exact.closed.normal import UndecidedError
from exactprob.exact.closed.polylogs import Polylogs, summed_moment
from exactprob.exact.closed.ratios import RATIONAL_TYPES, Coefficient
from exactprob.exact.domains.domain import Domain, Number
from exactprob.exact.precision import working_precision
from exactprob.support.progress import check_time

_LONGEST_UNCHECKED_FACTOR = 1_000
_BITS_MULTIPLIED_IN_A_SECOND = 2**25


class BallDomain(Domain[arb_poly]):
    longest_series = 2_000_000
    zero = arb(0)
    one = arb(1)

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self._polylogs: dict[Scalar, Polylogs] = {}
        with self.working():
            self._fold = BallFold()

    def working(self) -> AbstractContextManager[object]:
        return working_precision(self.bits)

    def convert(self, value: Number) -> arb:
        if isinstance(value, arb):
            return value
        return rational_ball(value) if isinstance(value, RATIONAL_TYPES) else self._fold(value)

    def from_flint(self, rationals: Iterable[fmpq]) -> list[arb]:
        return list(map(arb, rationals))

    def is_zero(self, value: arb) -> bool:
        if 0 in value and not value.is_zero():
            raise UndecidedError("a ball could not be separated from 0")
        return bool(value.is_zero())

    def power(self, base: arb, exponent: Coefficient) -> arb:
        return ball_power(base, exponent)

    def bits_of(self, base: arb, exponent: int) -> int:
        return self.bits

    def rising(self, start: Scalar, count: int) -> arb:
        return self.convert(start).rising(count)

    def polylogs(self, argument: Scalar, orders: Sequence[int]) -> list[arb]:
        if argument not in self._polylogs:
            self._polylogs[argument] = Polylogs(self.convert(argument))
        return self._polylogs[argument](orders)

    def high_moment(self, argument: Scalar, order: int, shape: int | None) -> arb:
        return summed_moment(self.convert(argument), order, shape)

    def dot_products(self, rows: Sequence[Sequence[arb]], columns: Sequence[Sequence[arb | int]]) -> list[list[arb]]:
        return (arb_mat(rows) * arb_mat(columns).transpose()).tolist()

    def polynomial(self, coefficients: Sequence[arb]) -> arb_poly:
        return arb_poly(list(coefficients))

    def at_one(self, polynomial: arb_poly) -> arb:
        return polynomial(self.one)

    def multiply(self, left: arb_poly, right: arb_poly, length: int) -> arb_poly:
        if left.length() > _LONGEST_UNCHECKED_FACTOR < right.length():
            check_time(
                "multiplying series", (left.length() + right.length()) * self.bits / _BITS_MULTIPLIED_IN_A_SECOND
            )
        product = left * right
        return product.truncate(length) if product.length() > length else product

    def stretch(self, polynomial: arb_poly, factor: arb) -> arb_poly:
        return polynomial(arb_poly([0, factor]))

    def reweigher(self, weights: Sequence[int], divisor: int) -> Callable[[arb_poly], arb_poly]:
        scale = self.one / divisor
        factors = [scale * weight for weight in weights]
        return lambda polynomial: arb_poly(list(map(operator.mul, polynomial.coeffs(), factors)))
