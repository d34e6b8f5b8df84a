"""Float mode: float64 arithmetic, with exponents kept apart so that factorials and tiny evidence stay in range."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import gmpy2
import numpy as np
from flint import arb, ctx
from gmpy2 import mpfr

from exactprob.exact.balls import ball_of, polylog_balls, precisions
from exactprob.exact.domain import Domain
from exactprob.exact.forms import Form, Scalar

Array = np.ndarray[Any, Any]

_BITS = 53
_ZERO_EXPONENT = -(2**40)
# Two blocks whose exponents each span this much multiply without leaving float64's range.
_BLOCK_SPAN = 500


class FloatPolynomial:
    """Coefficient k is significands[k]·2^exponents[k]."""

    __slots__ = ("exponents", "significands")

    def __init__(self, significands: Array, exponents: Array) -> None:
        self.significands = significands
        self.exponents = exponents

    @classmethod
    def normalised(cls, significands: Array, exponents: Array | int) -> FloatPolynomial:
        fractions, carried = np.frexp(significands)
        return cls(fractions, np.where(fractions, carried + np.asarray(exponents, np.int64), _ZERO_EXPONENT))

    @classmethod
    def of(cls, numbers: Sequence[Any]) -> FloatPolynomial:
        pairs = np.array([gmpy2.frexp(mpfr(number)) for number in numbers], float).reshape(-1, 2)
        return cls.normalised(pairs[:, 1], pairs[:, 0].astype(np.int64))

    def __add__(self, other: FloatPolynomial) -> FloatPolynomial:
        short, long = (self, other) if self.length() <= other.length() else (other, self)
        result = FloatPolynomial(long.significands.copy(), long.exponents.copy())
        result._add_at(0, short)
        return result

    def _add_at(self, start: int, other: FloatPolynomial) -> None:
        window = slice(start, start + other.length())
        top = np.maximum(self.exponents[window], other.exponents)
        total = _scaled(self.significands[window], self.exponents[window] - top)
        total += _scaled(other.significands, other.exponents - top)
        summed = FloatPolynomial.normalised(total, top)
        self.significands[window], self.exponents[window] = summed.significands, summed.exponents

    def __mul__(self, scalar: mpfr) -> FloatPolynomial:
        exponent, fraction = gmpy2.frexp(scalar)
        return FloatPolynomial.normalised(self.significands * float(fraction), self.exponents + exponent)

    def __neg__(self) -> FloatPolynomial:
        return FloatPolynomial(-self.significands, self.exponents)

    def __getitem__(self, index: int) -> mpfr:
        if index >= self.length():
            return mpfr(0)
        return _joined(float(self.significands[index]), int(self.exponents[index]))

    def length(self) -> int:
        return len(self.significands)

    def truncate(self, length: int) -> FloatPolynomial:
        return FloatPolynomial(self.significands[:length], self.exponents[:length])

    def right_shift(self, count: int) -> FloatPolynomial:
        return FloatPolynomial(self.significands[count:], self.exponents[count:])

    def left_shift(self, count: int) -> FloatPolynomial:
        zeros = _zeros(count)
        return FloatPolynomial(
            np.concatenate([zeros.significands, self.significands]), np.concatenate([zeros.exponents, self.exponents])
        )

    def derivative(self) -> FloatPolynomial:
        return FloatPolynomial.normalised(self.significands[1:] * np.arange(1, self.length()), self.exponents[1:])

    def pointwise(self, other: FloatPolynomial) -> FloatPolynomial:
        n = min(self.length(), other.length())
        return FloatPolynomial.normalised(
            self.significands[:n] * other.significands[:n], self.exponents[:n] + other.exponents[:n]
        )

    def slope(self) -> int:
        """By how much the exponents grow from one coefficient to the next, on the whole."""
        (used,) = self.significands.nonzero()
        return (
            round((self.exponents[used[-1]] - self.exponents[used[0]]) / (used[-1] - used[0])) if len(used) > 1 else 0
        )

    def blocks(self, slope: int) -> list[tuple[int, Array, int]]:
        """(start, floats, exponent) for runs of p(t/2^slope) that plain float64 holds."""
        (used,) = self.significands.nonzero()
        tilted = self.exponents - slope * np.arange(self.length())
        blocks = []
        while len(used):
            highest, lowest = np.maximum.accumulate(tilted[used]), np.minimum.accumulate(tilted[used])
            count = int(np.searchsorted(highest - lowest, _BLOCK_SPAN))
            window, top = slice(used[0], used[count - 1] + 1), int(highest[count - 1])
            blocks.append((int(used[0]), _scaled(self.significands[window], tilted[window] - top), top))
            used = used[count:]
        return blocks


def _scaled(significands: Array, exponents: Array) -> Array:
    return np.ldexp(significands, np.maximum(exponents, -1100).astype(np.int32))


def _zeros(length: int) -> FloatPolynomial:
    return FloatPolynomial(np.zeros(length), np.full(length, _ZERO_EXPONENT))


def _joined(significand: Any, exponent: int) -> mpfr:
    if not significand:
        return mpfr(0)
    return (
        gmpy2.mul_2exp(mpfr(significand), exponent) if exponent >= 0 else gmpy2.div_2exp(mpfr(significand), -exponent)
    )


def _midpoint(ball: arb) -> mpfr:
    return _joined(*map(int, ball.mid().man_exp())) if ball.is_finite() else mpfr("nan")


class FloatDomain(Domain):
    """Scalars are MPFR numbers of 53 bits, which round as float64 does. Constants are rounded once."""

    longest_series = 2_000_000
    zero = mpfr(0, _BITS)
    one = mpfr(1, _BITS)

    def working(self) -> AbstractContextManager[Any]:
        return gmpy2.context(precision=_BITS)

    def convert(self, value: Any) -> mpfr:
        if not isinstance(value, Form):
            return mpfr(value)
        for bits in precisions(80, 2000):
            if (ball := ball_of(value, bits)).rel_accuracy_bits() > _BITS:
                break
        return _midpoint(ball)

    def is_zero(self, value: mpfr) -> bool:
        return not value

    def power(self, base: mpfr, exponent: Any) -> mpfr:
        return base ** (int(exponent) if exponent.denominator == 1 else mpfr(exponent))

    def rising(self, start: Scalar, count: int) -> mpfr:
        with ctx.workprec(80):
            return _midpoint(ball_of(start, 80).rising(count))

    def polylogs(self, argument: Scalar, orders: Sequence[int]) -> list[mpfr]:
        with ctx.workprec(80):
            return list(map(_midpoint, polylog_balls(ball_of(argument, 80), orders)))

    def dot_products(self, rows: Sequence[Sequence[mpfr]], columns: Sequence[Sequence[Any]]) -> list[list[mpfr]]:
        left, right = (FloatPolynomial.of([x for line in lines for x in line]) for lines in (rows, columns))
        shape = -1, len(rows[0])
        significands, exponents = right.significands.reshape(shape), right.exponents.reshape(shape)
        products = []
        for row_significands, row_exponents in zip(
            left.significands.reshape(shape), left.exponents.reshape(shape), strict=True
        ):
            sizes = exponents + row_exponents
            tops = sizes.max(axis=1)
            sums = _scaled(significands, sizes - tops[:, None]) @ row_significands
            products.append(list(map(_joined, sums.tolist(), tops.tolist())))
        return products

    def polynomial(self, coefficients: Sequence[mpfr]) -> FloatPolynomial:
        return FloatPolynomial.of(coefficients)

    def multiply(self, left: FloatPolynomial, right: FloatPolynomial, length: int) -> FloatPolynomial:
        short, long = sorted((left.truncate(length), right.truncate(length)), key=FloatPolynomial.length)
        if short.length() <= 1:
            return long * short[0]
        result = _zeros(min(length, short.length() + long.length() - 1))
        slope = long.slope()
        others = short.blocks(slope)
        for start, block, exponent in long.blocks(slope):
            for other_start, other, other_exponent in others:
                if (first := start + other_start) < length:
                    product = np.convolve(block, other)[: length - first]
                    tilt = slope * np.arange(first, first + len(product))
                    result._add_at(first, FloatPolynomial.normalised(product, tilt + exponent + other_exponent))
        return result

    def stretch(self, polynomial: FloatPolynomial, factor: mpfr) -> FloatPolynomial:
        exponent, fraction = gmpy2.frexp(factor)
        # 1,000 powers of a fraction of at least 1/2 stay in range.
        chunks = []
        for start in range(0, polynomial.length(), 1000):
            steps = np.arange(min(1000, polynomial.length() - start))
            chunks.append(FloatPolynomial.normalised(float(fraction) ** steps, exponent * steps) * factor**start)
        if not chunks:
            return polynomial
        significands, exponents = zip(*((chunk.significands, chunk.exponents) for chunk in chunks), strict=True)
        return polynomial.pointwise(FloatPolynomial(np.concatenate(significands), np.concatenate(exponents)))

    def reweigh(self, polynomial: FloatPolynomial, weights: Sequence[int]) -> FloatPolynomial:
        return polynomial.pointwise(FloatPolynomial.of(weights))


def to_float(number: mpfr) -> Any:
    """A float, unless that would underflow or overflow."""
    value = float(number)
    return value if value == number or math.isnan(value) else number
