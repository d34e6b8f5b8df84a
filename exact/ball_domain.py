"""Certified mode: every number is a ball that is proved to hold the true value."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from flint import arb, arb_mat, arb_poly, ctx

from exactprob.exact.balls import BallFold, ball_power, polylog_balls
from exactprob.exact.domain import Domain
from exactprob.exact.forms import Scalar
from exactprob.exact.normal import UndecidedError


class BallDomain(Domain):
    longest_series = 2_000_000
    zero = arb(0)
    one = arb(1)

    def __init__(self, bits: int) -> None:
        self.bits = bits
        with self.working():
            self._fold = BallFold()

    def working(self) -> AbstractContextManager[Any]:
        return ctx.workprec(self.bits)

    def convert(self, value: Any) -> arb:
        return value if isinstance(value, arb) else self._fold(value)

    def is_zero(self, value: arb) -> bool:
        if 0 in value and not value.is_zero():
            raise UndecidedError("a ball could not be separated from 0")
        return bool(value.is_zero())

    def power(self, base: arb, exponent: Any) -> arb:
        return ball_power(base, exponent)

    def rising(self, start: Scalar, count: int) -> arb:
        return self.convert(start).rising(count)

    def polylogs(self, argument: Scalar, orders: Sequence[int]) -> list[arb]:
        return polylog_balls(self.convert(argument), orders)

    def dot_products(self, rows: Sequence[Sequence[arb]], columns: Sequence[Sequence[Any]]) -> list[list[arb]]:
        return (arb_mat(rows) * arb_mat(columns).transpose()).tolist()

    def polynomial(self, coefficients: Sequence[arb]) -> arb_poly:
        return arb_poly(list(coefficients))

    def multiply(self, left: arb_poly, right: arb_poly, length: int) -> arb_poly:
        product = left * right
        return product.truncate(length) if product.length() > length else product

    def stretch(self, polynomial: arb_poly, factor: arb) -> arb_poly:
        return polynomial(arb_poly([0, factor]))

    def reweigh(self, polynomial: arb_poly, weights: Sequence[int]) -> arb_poly:
        return arb_poly(list(map(operator.mul, polynomial.coeffs(), weights)))
