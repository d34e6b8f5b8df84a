"""The numbers that messages are computed in: integers (exact), float64, and float64 logarithms.

A message is an interval of odds. Each end is a pair of weights, for state 0 and for state 1, so that 0, infinity
and 0/0 need no special numbers. Arrays of messages have the axes [end, state, message].
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import chain
from operator import attrgetter

import gmpy2
import numpy as np
from gmpy2 import mpq, mpz

from exactprob.credal.sets import CredalSet

Array = np.ndarray

EXACT_MESSAGE_BITS = 1024
GRID_BITS = 64
# Around a loop the exponent of odds can grow exponentially too.
GRID_EXPONENT = 4096
# Past this length, products and common divisors cost more than the Python around them.
_SHORT_BITS = 4096
_LEADING_BITS = 62


class Arithmetic(ABC):
    """A semiring on arrays, which also holds the rows of a network, each as the two ends of its interval."""

    zero: float | mpz
    one: float | mpz
    dtype: type
    add: np.ufunc
    multiply: np.ufunc
    divide: np.ufunc
    rounded = False

    def ones(self, *shape: int) -> Array:
        return np.full(shape, self.one, dtype=self.dtype)

    @abstractmethod
    def tables(self, rows: Array) -> Array:
        """Tables [row, end, state, node], each up to a factor, from the numbers [row, node] of their rows."""

    @abstractmethod
    def extremes(self, zeros: Array, ones: Array) -> Array:
        """The least and greatest odds among weights [candidate, message]; 0/0 only where there is nothing else."""

    @abstractmethod
    def normalised(self, messages: Array) -> Array:
        """The same odds in smaller numbers."""

    @abstractmethod
    def shortened(self, messages: Array) -> Array:
        """Messages kept to a size that can go round a loop. Odds of 0 and infinity are neither made nor lost."""

    @abstractmethod
    def probabilities(self, messages: Array) -> Array:
        """The probabilities that the weights stand for."""


class Floats(Arithmetic):
    zero, one, dtype = 0.0, 1.0, float
    add: np.ufunc = np.add
    multiply: np.ufunc = np.multiply
    divide: np.ufunc = np.divide

    def __init__(self, sets: Sequence[CredalSet]) -> None:
        self._rows = _ends(sets, float).transpose(1, 2, 0).copy()

    def tables(self, rows: Array) -> Array:
        return np.ascontiguousarray(self._rows.take(rows, axis=2).transpose(2, 0, 1, 3))

    def extremes(self, zeros: Array, ones: Array) -> Array:
        odds = self.divide(ones, zeros)
        messages = np.empty((2, 2, odds.shape[1]))
        np.fmin.reduce(odds, out=messages[0, 1])
        np.fmax.reduce(odds, out=messages[1, 1])
        self.divide(self.one, messages[:, 1], out=messages[:, 0])
        return np.fmax(np.minimum(messages, self.one), self.zero)

    def normalised(self, messages: Array) -> Array:
        return self.divide(messages, np.maximum(messages[:, :1], messages[:, 1:]))

    def shortened(self, messages: Array) -> Array:
        return messages

    def probabilities(self, messages: Array) -> Array:
        return self.divide(messages, self.add(messages[:, :1], messages[:, 1:]))


class Logarithms(Floats):
    """For evidence so strong that plain floats underflow. It is several times slower."""

    zero, one = -math.inf, 0.0
    add, multiply, divide = np.logaddexp, np.add, np.subtract

    def __init__(self, sets: Sequence[CredalSet]) -> None:
        super().__init__(sets)
        self._rows = np.log(self._rows)

    def shortened(self, messages: Array) -> Array:
        return np.where(messages == self.zero, messages, np.maximum(messages, -GRID_EXPONENT * math.log(2)))

    def probabilities(self, messages: Array) -> Array:
        return np.exp(super().probabilities(messages))


class Integers(Arithmetic):
    """Exact odds. Weights are integers, since reducing long fractions at each step would cost most of the time."""

    zero, one, dtype = mpz(0), mpz(1), object
    add, multiply, divide = np.add, np.multiply, np.frompyfunc(gmpy2.divexact, 2, 1)

    def __init__(self, sets: Sequence[CredalSet]) -> None:
        entries = _ends(sets, object)
        self._scales = _lcm.reduce(_denominator(entries[:, :, 0]), axis=1)
        self._rows = _integer(entries * self._scales[:, None, None])

    def tables(self, rows: Array) -> Array:
        scales = self._scales[rows]
        return self._rows[rows].transpose(0, 2, 3, 1) * (_lcm.reduce(scales) // scales)[:, None, None]

    def extremes(self, zeros: Array, ones: Array) -> Array:
        # A knock-out between halves, whose number is a power of 2. The greatest odds are the least of the inverses.
        top = np.stack([ones, zeros], axis=1)
        bottom = top[:, ::-1]
        less = _products_less if max(zeros[0, 0], ones[0, 0]).bit_length() > _SHORT_BITS else _multiplied_less
        while half := len(top) // 2:
            undefined = (top[:half] == 0) & (bottom[:half] == 0)
            second = undefined | less(top[half:], bottom[:half], top[:half], bottom[half:]).astype(bool)
            top, bottom = np.where(second, top[half:], top[:half]), np.where(second, bottom[half:], bottom[:half])
        return self.normalised(np.array([[bottom[0, 0], top[0, 0]], [top[0, 1], bottom[0, 1]]]))

    def normalised(self, messages: Array) -> Array:
        return np.stack(_reduced(messages[:, 0], messages[:, 1]), axis=1)

    def shortened(self, messages: Array) -> Array:
        self.rounded = self.rounded or any(weight.bit_length() > EXACT_MESSAGE_BITS for weight in messages.flat)
        return np.stack(_on_grid(messages[:, 0], messages[:, 1]), axis=1) if self.rounded else messages

    def probabilities(self, messages: Array) -> Array:
        ones = _fraction(messages[:, 1], messages[:, 0] + messages[:, 1])
        return np.stack([1 - ones, ones], axis=1)


def _ends(sets: Sequence[CredalSet], dtype: type) -> Array:
    """The array [set, end, state], with the end that gives state 1 less probability first."""
    entries = chain.from_iterable([(vertices := row.vertices)[0] + vertices[-1] for row in sets])
    ends: Array = np.fromiter(entries, dtype).reshape(-1, 2, 2)
    falling = (ends[:, 0, 1] > ends[:, 1, 1]) | (ends[:, 0, 0] < ends[:, 1, 0])
    return np.where(falling[:, None, None], ends[:, ::-1], ends)


def _multiplied_less(a: Array, b: Array, c: Array, d: Array) -> Array:
    return a * b < c * d


def _less_by_leading_bits(*factors: mpz) -> bool:
    """Whether a·b < c·d. The long products are formed only if the factors' leading bits do not prove the answer."""
    shifts = [factor.bit_length() - _LEADING_BITS for factor in factors]
    if min(shifts) > 0:
        a, b, c, d = (factor >> shift for factor, shift in zip(factors, shifts, strict=True))
        lead = shifts[0] + shifts[1] - shifts[2] - shifts[3]
        left, right = max(lead, 0), max(-lead, 0)
        if (a + 1) * (b + 1) << left <= c * d << right:
            return True
        if a * b << left >= (c + 1) * (d + 1) << right:
            return False
    return bool(_multiplied_less(*factors))


def _reduce(first: mpz, second: mpz) -> tuple[mpz, mpz]:
    if min(first.bit_length(), second.bit_length()) > _SHORT_BITS:
        return (Integers.one, Integers.one) if first == second else (first, second)
    divisor = gmpy2.gcd(first, second)
    return (first // divisor, second // divisor) if divisor > 1 else (first, second)


def _round(first: mpz, second: mpz) -> tuple[mpz, mpz]:
    """Weights whose ratio is rounded to GRID_BITS significant bits, unless it is that short already."""
    if first < second:
        return _round(second, first)[::-1]
    if first.bit_length() <= GRID_BITS:
        return first, second
    exponent = first.bit_length() - second.bit_length()
    if exponent > GRID_EXPONENT:
        return Integers.one << GRID_EXPONENT, Integers.one
    scale = Integers.one << (GRID_BITS + exponent)
    return _reduce(scale, (2 * second * scale + first) // (2 * first))


_lcm = np.frompyfunc(gmpy2.lcm, 2, 1)
_denominator = np.frompyfunc(attrgetter("denominator"), 1, 1)
_integer = np.frompyfunc(mpz, 1, 1)
_products_less = np.frompyfunc(_less_by_leading_bits, 4, 1)
_fraction = np.frompyfunc(mpq, 2, 1)
_reduced = np.frompyfunc(_reduce, 2, 2)
_on_grid = np.frompyfunc(_round, 2, 2)
