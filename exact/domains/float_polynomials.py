"""Polynomials with float64 coefficients of any size.

The coefficients share one power of two while they fit in float64's range together, which makes an operation one or two
NumPy calls. When NumPy reports an overflow or underflow, the operation is done again with a power for each.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpfr

Array = np.ndarray[Any, Any]

_ZERO_EXPONENT = -(2**40)
# Two arrays whose exponents each span this much multiply without leaving float64's range.
_SPAN = 500


def scaled(significands: Array, exponents: Array) -> Array:
    """significands·2^exponents, where what underflows is negligible."""
    with np.errstate(under="ignore"):
        return np.ldexp(significands, np.maximum(exponents, -1100).astype(np.int32))


def joined(significand: Any, exponent: int) -> mpfr:
    if not significand:
        return mpfr(0)
    return gmpy2.mul_2exp(significand, exponent) if exponent >= 0 else gmpy2.div_2exp(significand, -exponent)


class FloatPolynomial:
    """Coefficient k is significands[k]·2^exponents[k], where `exponents` is an array or one int for all."""

    __slots__ = ("exponents", "significands")

    def __init__(self, significands: Array, exponents: Any) -> None:
        self.significands = significands
        self.exponents = exponents

    @classmethod
    def of(cls, numbers: Sequence[Any]) -> FloatPolynomial:
        exponents, fractions = zip(*map(gmpy2.frexp, map(mpfr, numbers)), strict=True) if numbers else ((), ())
        significands = np.fromiter(map(float, fractions), float)
        return cls(significands, exponents[0] if len(numbers) == 1 else np.array(exponents, np.int64))._shared()

    def apart(self) -> tuple[Array, Array]:
        """Significands in [1/2, 1), and an exponent for each."""
        fractions, carried = np.frexp(self.significands)
        return fractions, np.where(fractions, np.add(carried, self.exponents, dtype=np.int64), _ZERO_EXPONENT)

    def _shared(self) -> FloatPolynomial:
        """With one exponent for all, if they are close enough."""
        if type(self.exponents) is int:
            return self
        fractions, exponents = self.apart()
        used = exponents[fractions != 0]
        if len(used) and (top := int(used.max())) - used.min() > _SPAN:
            return self
        return FloatPolynomial(scaled(fractions, exponents - top), top) if len(used) else FloatPolynomial(fractions, 0)

    def __add__(self, other: FloatPolynomial) -> FloatPolynomial:
        short, long = (self, other) if len(self.significands) <= len(other.significands) else (other, self)
        if (
            type(short.exponents) is int
            and type(long.exponents) is int
            and abs(short.exponents - long.exponents) < 1000
        ):
            try:
                total = short.significands * 2.0 ** (short.exponents - long.exponents)
                if len(total) == len(long.significands):
                    total += long.significands
                    return FloatPolynomial(total, long.exponents)
                result = long.significands.copy()
                result[: len(total)] += total
                return FloatPolynomial(result, long.exponents)
            except FloatingPointError:
                pass
        return _summed([(0, long), (0, short)], long.length())

    def __mul__(self, scalar: mpfr) -> FloatPolynomial:
        exponent, fraction = gmpy2.frexp(scalar)
        return self._pointwise(float(fraction), exponent)

    def _pointwise(self, factors: Any, exponents: Any) -> FloatPolynomial:
        try:
            return FloatPolynomial(self.significands * factors, self.exponents + exponents)
        except FloatingPointError:
            (mine, own), (theirs, carried) = self.apart(), np.frexp(factors)
            return FloatPolynomial(mine * theirs, own + carried + exponents)._shared()

    def pointwise(self, other: FloatPolynomial) -> FloatPolynomial:
        other = other.truncate(self.length())
        return self.truncate(other.length())._pointwise(other.significands, other.exponents)._shared()

    def __neg__(self) -> FloatPolynomial:
        return FloatPolynomial(-self.significands, self.exponents)

    def __getitem__(self, index: int) -> mpfr:
        if index >= self.length():
            return mpfr(0)
        exponent = self.exponents if type(self.exponents) is int else int(self.exponents[index])
        return joined(float(self.significands[index]), exponent)

    def length(self) -> int:
        return len(self.significands)

    def _sliced(self, window: slice) -> FloatPolynomial:
        shared = type(self.exponents) is int
        return FloatPolynomial(self.significands[window], self.exponents if shared else self.exponents[window])

    def truncate(self, length: int) -> FloatPolynomial:
        return self._sliced(slice(length))

    def right_shift(self, count: int) -> FloatPolynomial:
        return self._sliced(slice(count, None))

    def left_shift(self, count: int) -> FloatPolynomial:
        shared = type(self.exponents) is int
        exponents = self.exponents if shared else np.concatenate([np.zeros(count, np.int64), self.exponents])
        return FloatPolynomial(np.concatenate([np.zeros(count), self.significands]), exponents)

    def derivative(self) -> FloatPolynomial:
        return self.right_shift(1)._pointwise(np.arange(1.0, self.length()), 0)

    def mul_low(self, other: FloatPolynomial, length: int) -> FloatPolynomial:
        short, long = (self, other) if len(self.significands) <= len(other.significands) else (other, self)
        count, size = len(short.significands), len(long.significands)
        if count <= 2 and type(short.exponents) is int and type(long.exponents) is int:
            try:
                product = np.zeros(size + count - 1)
                for shift, factor in enumerate(short.significands.tolist()):
                    product[shift : shift + size] += long.significands * factor
                return FloatPolynomial(product[:length], short.exponents + long.exponents)
            except FloatingPointError:
                pass
        return _convolved(short.truncate(length), long.truncate(length), min(length, size + count - 1))


def _summed(parts: Sequence[tuple[int, FloatPolynomial]], length: int) -> FloatPolynomial:
    """The sum of polynomials, each shifted up by some places."""
    pieces = [(slice(start, start + part.length()), *part.apart()) for start, part in parts]
    total, top = np.zeros(length), np.full(length, _ZERO_EXPONENT)
    for window, _, exponents in pieces:
        np.maximum(top[window], exponents, out=top[window])
    for window, fractions, exponents in pieces:
        total[window] += scaled(fractions, exponents - top[window])
    return FloatPolynomial(total, top)._shared()


def _convolved(short: FloatPolynomial, long: FloatPolynomial, length: int) -> FloatPolynomial:
    """Tilt both so that their exponents are level, and convolve the blocks that plain float64 holds."""
    fractions, exponents = long.apart()
    (used,) = fractions.nonzero()
    if not len(used):
        return FloatPolynomial(np.zeros(0), 0)
    rise = int(exponents[used[-1]] - exponents[used[0]])
    slope = round(rise / int(used[-1] - used[0])) if abs(rise) > _SPAN // 2 else 0
    parts, others = [], _blocks(*short.apart(), slope)
    for start, block, exponent in _blocks(fractions, exponents, slope):
        for other_start, other, other_exponent in others:
            if (first := start + other_start) < length:
                product = np.convolve(block, other)[: length - first]
                tilt = slope and slope * np.arange(first, first + len(product))
                parts.append((first, FloatPolynomial(product, tilt + exponent + other_exponent)))
    if len(parts) == 1:
        return (parts[0][1].left_shift(parts[0][0]) if parts[0][0] else parts[0][1])._shared()
    return _summed(parts, length)


def _blocks(fractions: Array, exponents: Array, slope: int) -> list[tuple[int, Array, int]]:
    """(start, floats, exponent) for runs of p(t/2^slope)."""
    (used,) = fractions.nonzero()
    tilted = exponents - slope * np.arange(len(fractions)) if slope else exponents
    blocks = []
    while len(used):
        highest, lowest = np.maximum.accumulate(tilted[used]), np.minimum.accumulate(tilted[used])
        count = int(np.searchsorted(highest - lowest, _SPAN))
        window, top = slice(used[0], used[count - 1] + 1), int(highest[count - 1])
        blocks.append((int(used[0]), scaled(fractions[window], tilted[window] - top), top))
        used = used[count:]
    return blocks
