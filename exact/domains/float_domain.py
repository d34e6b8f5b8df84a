"""Float mode: float64 arithmetic, with exponents kept apart so that factorials and tiny evidence stay in range."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import gmpy2
import numpy as np
from flint import arb
from gmpy2 import mpfr

from exactprob.exact.closed.balls import ball_of, precisions
from exactprob.exact.closed.forms import Form, Scalar
from exactprob.exact.closed.polylogs import Polylogs, summed_moment
from exactprob.exact.domains.domain import Domain
from exactprob.exact.domains.float_polynomials import Array, FloatPolynomial, joined, scaled
from exactprob.exact.precision import working_precision

_BITS = 53
_FUNCTION_BITS = 64
_LONGEST_RUN_OF_POWERS = 400


def _midpoint(ball: arb) -> mpfr:
    mantissa, exponent = ball.mid().man_exp()
    return joined(float(mantissa), int(exponent))


def _matrix(lines: Sequence[Sequence[Any]]) -> list[Array]:
    """Significands and exponents."""
    return [part.reshape(len(lines), -1) for part in FloatPolynomial.of([*itertools.chain(*lines)]).apart()]


class FloatDomain(Domain[FloatPolynomial]):
    """Scalars are MPFR numbers of 53 bits, which round as float64 does. Special functions are rounded once."""

    longest_series = 2_000_000
    zero = mpfr(0, _BITS)
    one = mpfr(1, _BITS)

    def __init__(self) -> None:
        self._polylogs: dict[Scalar, tuple[Polylogs, dict[int, mpfr]]] = {}

    @contextmanager
    def working(self) -> Iterator[None]:
        with gmpy2.context(precision=_BITS), np.errstate(over="raise", under="raise"):
            yield

    def convert(self, value: Any) -> mpfr:
        if not isinstance(value, Form):
            return mpfr(value)
        for bits in precisions(_FUNCTION_BITS, 1000):
            if (ball := ball_of(value, bits)).rel_accuracy_bits() > _BITS:
                break
        return _midpoint(ball) if ball.is_finite() else mpfr("nan")

    def is_zero(self, value: mpfr) -> bool:
        return not value

    def power(self, base: mpfr, exponent: Any) -> mpfr:
        return base ** (exponent.numerator if exponent.denominator == 1 else mpfr(exponent))

    def rising(self, start: Scalar, count: int) -> mpfr:
        with working_precision(_FUNCTION_BITS):
            return _midpoint(ball_of(start, _FUNCTION_BITS).rising(count))

    def polylogs(self, argument: Scalar, orders: Sequence[int]) -> list[mpfr]:
        with working_precision(_FUNCTION_BITS + (max(orders) // 100).bit_length()):
            if argument not in self._polylogs:
                self._polylogs[argument] = Polylogs(ball_of(argument, 2 * _FUNCTION_BITS)), {}
            balls, known = self._polylogs[argument]
            missing = list(set(orders) - known.keys())
            known.update(zip(missing, map(_midpoint, balls(missing)), strict=True))
        return list(map(known.__getitem__, orders))

    def high_moment(self, argument: Scalar, order: int, shape: int | None) -> mpfr:
        with working_precision(2 * _FUNCTION_BITS):
            return _midpoint(summed_moment(ball_of(argument, 2 * _FUNCTION_BITS), order, shape))

    def dot_products(self, rows: Sequence[Sequence[mpfr]], columns: Sequence[Sequence[Any]]) -> list[list[mpfr]]:
        if len(rows) * len(columns) < 8 * (len(rows) + len(columns)):
            return [[gmpy2.fsum(map(operator.mul, row, column)) for column in columns] for row in rows]
        (left, left_exponents), (right, right_exponents) = _matrix(rows), _matrix(columns)
        products = []
        for row, exponents in zip(left, left_exponents, strict=True):
            sizes = right_exponents + exponents
            tops = sizes.max(axis=1)
            sums = scaled(right * row, sizes - tops[:, None]).sum(axis=1)
            products.append(list(map(joined, sums.tolist(), tops.tolist())))
        return products

    def polynomial(self, coefficients: Sequence[mpfr]) -> FloatPolynomial:
        return FloatPolynomial.of(coefficients)

    def at_one(self, polynomial: FloatPolynomial) -> mpfr:
        fractions, exponents = polynomial.apart()
        top = int(exponents.max()) if len(fractions) else 0
        return joined(float(scaled(fractions, exponents - top).sum()), top)

    def multiply(self, left: FloatPolynomial, right: FloatPolynomial, length: int) -> FloatPolynomial:
        return left.mul_low(right, length)

    def stretch(self, polynomial: FloatPolynomial, factor: mpfr) -> FloatPolynomial:
        exponent, fraction = gmpy2.frexp(factor)
        steps = np.arange(polynomial.length())
        if polynomial.length() <= _LONGEST_RUN_OF_POWERS:
            powers = FloatPolynomial(float(fraction) ** steps, exponent and exponent * steps)
            return polynomial.pointwise(powers)
        return polynomial.pointwise(FloatPolynomial.of([factor**step for step in steps.tolist()]))

    def reweigher(self, weights: Sequence[int], divisor: int) -> Callable[[FloatPolynomial], FloatPolynomial]:
        return (FloatPolynomial.of(weights) * (self.one / divisor)).pointwise


def to_float(number: mpfr) -> Any:
    """A float, unless that would underflow or overflow."""
    value = float(number)
    return value if value == number or math.isnan(value) else number
