"""Arrays of weights: integers times one rational scale, or balls.

The integers are `int64` only where the greatest entries prove that an operation cannot overflow. That is checked
before each operation, and from the entries themselves. Otherwise they are Python's or GMP's integers.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import gmpy2
import numpy as np
from flint import arb
from gmpy2 import mpq, mpz

from exactprob.exact.closed.balls import rational_ball
from exactprob.programs.finite.columns import Keys, sorted_runs

Weight: TypeAlias = mpq | arb

PAST_INT64 = 2**63
# Python's integers are quicker to make than GMP's, and slower to multiply once they are this long.
MOST_PYTHON_BITS = 1200
_LARGEST_UNREDUCED = 2**24
_MOST_COMPARED_KEYS = 8
_ONE = mpq(1)
_ONES = np.broadcast_to(np.int64(1), 2**48)
_to_gmp = np.frompyfunc(mpz, 1, 1)
_to_balls = np.frompyfunc(lambda integer: arb(int(integer)), 1, 1)


class Weights(NamedTuple):
    """No entry is negative. Ones that are all equal take no memory."""

    data: np.ndarray
    scale: mpq = _ONE
    are_balls: bool = False

    @classmethod
    def equal(cls, count: int, scale: mpq = _ONE) -> Weights:
        return cls(_ONES[:count], scale)

    @classmethod
    def of_integers(cls, integers: Sequence[int], scale: mpq = _ONE) -> Weights:
        fits = max(integers, default=0) < PAST_INT64
        return cls(np.fromiter(integers, np.int64 if fits else object, len(integers)), scale)

    @classmethod
    def of(cls, numbers: Sequence[Weight]) -> Weights:
        if arb in map(type, numbers):
            return cls(np.fromiter(map(as_ball, numbers), object, len(numbers)), _ONE, True)
        common = functools.reduce(gmpy2.lcm, {number.denominator for number in numbers}, mpz(1))
        return cls.of_integers([int(n.numerator * (common // n.denominator)) for n in numbers], mpq(1, common))

    @property
    def are_equal(self) -> bool:
        return self.data.base is _ONES.base or self.data.base is _ONES

    @property
    def are_small(self) -> bool:
        return self.data.dtype.kind == "i"

    @property
    def greatest(self) -> int:
        """For small weights."""
        return 1 if self.are_equal or not self.data.size else int(self.data.max())

    @property
    def bits(self) -> int:
        """About how long the long entries are, from a sample. It guides costs, and nothing else."""
        if self.are_small or not self.data.size:
            return 0 if self.are_equal else 64
        return 512 if self.are_balls else max(64, max(self._sample()).bit_length())

    def _sample(self) -> np.ndarray:
        return self.data.flat[:: self.data.size // 7 + 1]

    @property
    def bytes_each(self) -> int:
        return self.bits // 8 + (0 if self.are_small else 40)

    def holding(self, data: np.ndarray) -> Weights:
        return Weights(data, self.scale, self.are_balls)

    def taken(self, rows: np.ndarray) -> Weights:
        return self.holding(_ONES[: len(rows)] if self.are_equal else self.data.take(rows))

    def scaled(self, factor: mpq) -> Weights:
        return Weights(self.data, self.scale * factor, self.are_balls)

    def as_balls(self) -> Weights:
        return self if self.are_balls else Weights(_to_balls(self.data) * rational_ball(self.scale), _ONE, True)

    def widened(self) -> Weights:
        """In a type that cannot overflow."""
        if self.are_small:
            return self.holding(self.data.astype(object))
        if self.are_balls or self.bits <= MOST_PYTHON_BITS or mpz in map(type, self._sample()):
            return self
        return self.holding(_to_gmp(self.data))

    def reduced(self) -> Weights:
        """With a common factor of small weights moved to the scale, if that is worth finding."""
        if not self.are_small or self.are_equal or not self.data.size:
            return self
        greatest = self.greatest
        if self.data.ndim == 1 and greatest == self.data[0] != 0 and greatest == self.data.min():
            return Weights.equal(len(self.data), self.scale * greatest)
        if greatest <= _LARGEST_UNREDUCED or np.gcd.reduce(self._sample()) == 1:
            return self
        common = int(np.gcd.reduce(self.data, axis=None))
        return Weights(self.data // common, self.scale * common)

    def times(self, other: Weights) -> Weights:
        if self.are_equal or other.are_equal:
            return other.scaled(self.scale) if self.are_equal else self.scaled(other.scale)
        left, right = multipliable(self, other)
        return Weights(left.data * right.data, left.scale * right.scale, left.are_balls)

    def summable(self) -> Weights:
        """In a type that holds the sum of all entries."""
        return self.widened() if self.are_small and self.greatest * self.data.size >= PAST_INT64 else self

    def total(self) -> Weight:
        if self.are_balls:
            return sum(self.data.flat, arb(0)) * rational_ball(self.scale)
        return mpz(len(self.data) if self.are_equal else self.summable().data.sum()) * self.scale

    def numbers(self) -> list[Weight]:
        scale = rational_ball(self.scale) if self.are_balls else self.scale
        return [entry * scale for entry in self.data.tolist()]

    def counted(self, keys: Keys) -> tuple[np.ndarray, Weights]:
        """The keys that occur, and the sum of the small weights at each. Cost: O(rows + possible keys)."""
        if not self.are_equal:
            sums = np.zeros(keys.span, np.int64)
            np.add.at(sums, keys.data, self.data)
        elif keys.span <= _MOST_COMPARED_KEYS:
            sums = np.array([np.count_nonzero(keys.data == key) for key in range(keys.span)], np.int64)
        else:
            sums = np.bincount(keys.data).astype(np.int64, copy=False)
        present = sums.nonzero()[0]
        return present, self.holding(sums.take(present))

    def summed(self, keys: Keys, maximises: bool = False) -> tuple[np.ndarray, Weights]:
        """A row of each key that occurs, and the sum or the greatest of the weights at it. Cost: one sort."""
        order, starts = sorted_runs(keys)
        if len(starts) == len(order):
            return order, self.taken(order)
        data = self.taken(order).data
        if maximises:
            data = np.maximum.reduceat(data, starts)
        elif self.are_small and self.greatest * int(np.diff(starts, append=len(order)).max()) >= PAST_INT64:
            # No table has 2³¹ rows, so the sums of the halves fit.
            upper, lower = (np.add.reduceat(half, starts).astype(object) for half in (data >> 32, data & (2**32 - 1)))
            data = (upper << 32) + lower
        else:
            data = np.add.reduceat(data, starts)
        return order.take(starts), self.holding(data)


def as_ball(number: Weight) -> arb:
    return number if isinstance(number, arb) else rational_ball(number)


def multipliable(left: Weights, right: Weights, terms: int = 1) -> tuple[Weights, Weights]:
    """Both in one type, which holds any sum of so many products of their entries."""
    if left.are_balls or right.are_balls:
        return left.as_balls(), right.as_balls()
    if left.are_small and right.are_small and left.greatest * right.greatest * terms < PAST_INT64:
        return left, right
    return left.widened(), right.widened()


def concatenated(parts: Sequence[Weights]) -> Weights:
    """Over the greatest scale of which all their scales are multiples."""
    if any(part.are_balls for part in parts):
        arrays = [part.as_balls().data * rational_ball(part.as_balls().scale) for part in parts]
        return Weights(np.concatenate(arrays), _ONE, True)
    scales = {part.scale for part in parts}
    if len(scales) == 1 and all(part.are_equal for part in parts):
        return Weights.equal(sum(len(part.data) for part in parts), parts[0].scale)
    numerator = functools.reduce(gmpy2.gcd, (scale.numerator for scale in scales))
    common = mpq(numerator, functools.reduce(gmpy2.lcm, (scale.denominator for scale in scales)))
    return Weights(np.concatenate([_multiple(part, int(part.scale / common)) for part in parts]), common)


def _multiple(weights: Weights, factor: int) -> np.ndarray:
    if factor == 1:
        return weights.data
    fits = weights.are_small and weights.greatest * factor < PAST_INT64
    return (weights if fits else weights.widened()).data * factor
