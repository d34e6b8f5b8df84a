"""Dense tables of non-negative floats whose relative error is proved, however small or large their entries become.

Sums, products and maxima of non-negative numbers cancel nothing. So if no operation underflows, and each term of an
entry has been rounded at most k times with unit roundoff u, in whatever order, then

    computed·(1 − k·u) ≤ true ≤ computed / (1 − k·u).

Tables are scaled by powers of two, which is exact, before an operation could leave the range of floats. A table whose
entries lie too far apart for any scaling holds MPFR numbers, until they come together again.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import gmpy2
import numpy as np
from gmpy2 import mpfr, mpq

from exactprob.exact.elimination.dense import DenseAlgebra
from exactprob.exact.elimination.plan import Step

Interval = tuple[mpq, mpq]

DOUBLE_BITS = 53
# NumPy's long double is used only where it is a binary format of at least 64 bits, and the processor keeps them all.
_HAS_EXTENDED = np.finfo(np.longdouble).nmant in (63, 112) and np.longdouble(1) + np.longdouble(2.0**-63) > 1
NATIVE_BITS = 64 if _HAS_EXTENDED else DOUBLE_BITS

# A product of two entries within 2^±reach, and a sum of 2^60 such products, is a normal number of that type.
_DOUBLE_REACH = 480
_EXTENDED_REACH = 8000


class EnclosedTable(NamedTuple):
    """About `entries`·2^`exponent`, laid out as a dense table. Each entry is 0 or lies in [2^`low`, 2^`high`]."""

    entries: np.ndarray
    exponent: int
    roundings: int
    low: int
    high: int


class EnclosedAlgebra:
    """Sum-product and max-product with at least `bits` bits. Past NATIVE_BITS each operation costs 50 times as much.

    >>> algebra = EnclosedAlgebra({0: 2})
    >>> table = algebra.table(np.array([[mpq(1, 3), mpq(1, 10**900)]]))
    >>> [(lower, upper)] = algebra.enclosures(algebra.product(table, table, Step((0,), (0,), (), 2)))
    >>> lower < mpq(1, 9) + mpq(1, 10**1800) < upper < lower + mpq(1, 10**15)
    True
    """

    def __init__(self, sizes: Mapping[int, int], bits: int = DOUBLE_BITS) -> None:
        self.bits = DOUBLE_BITS if bits <= DOUBLE_BITS else max(bits, NATIVE_BITS)
        self._dtype = float if bits <= DOUBLE_BITS else np.longdouble if bits <= NATIVE_BITS else object
        self._reach = _DOUBLE_REACH if self._dtype is float else _EXTENDED_REACH
        self._context = gmpy2.context(precision=self.bits, trap_underflow=True, trap_overflow=True)
        self._dense = DenseAlgebra(sizes, self._dtype)
        self._sizes = sizes
        self.one = self.table(np.ones(1, dtype=object))

    def table(self, entries: np.ndarray, roundings: int = 0) -> EnclosedTable:
        """From a dense table of non-negative integers or rationals, each within `roundings` roundings of the truth."""
        exact = entries.astype(object)
        low, high = _range(exact)
        if self._dtype is not object and low >= -_DOUBLE_REACH and high <= _DOUBLE_REACH:
            return EnclosedTable(self._narrowed(exact), 0, roundings + 2, low, high)
        return self._centred(self._widened(exact), 0, roundings + 1)

    def product(self, left: EnclosedTable, right: EnclosedTable, step: Step) -> EnclosedTable:
        terms = step.cost // math.prod(map(self._sizes.__getitem__, step.result))
        exponent = left.exponent + right.exponent
        roundings = left.roundings + right.roundings + (1 if step.maximises else terms)
        if left.entries.dtype == object or right.entries.dtype == object:
            with gmpy2.context(self._context):
                entries = self._dense.product(self._wide(left), self._wide(right), step)
            return self._centred(entries, exponent, roundings + 2)
        entries = self._dense.product(left.entries, right.entries, step)
        low, high = left.low + right.low, left.high + right.high + terms.bit_length()
        if -self._reach <= low and high <= self._reach:
            return EnclosedTable(entries, exponent, roundings, low, high)
        return self._centred(entries, exponent, roundings)

    def argmax(
        self, left: EnclosedTable, right: EnclosedTable, step: Step, states: Mapping[int, int]
    ) -> dict[int, int]:
        """The greatest computed product. The true greatest may be another, within the tables' errors."""
        if left.entries.dtype == right.entries.dtype != object:
            return self._dense.argmax(left.entries, right.entries, step, states)
        with gmpy2.context(self._context):
            return self._dense.argmax(self._wide(left), self._wide(right), step, states)

    def enclosures(self, table: EnclosedTable) -> list[Interval]:
        """For each entry in order, rationals around its true value. A true 0 is exactly 0."""
        least, scale = self._accuracy(table), mpq(2) ** table.exponent
        return [(entry * scale * least, entry * scale / least) for entry in map(_rational, table.entries.flat)]

    def shares(self, table: EnclosedTable) -> list[Interval] | None:
        """For each entry in order, rationals around its share of their sum; None if that is 0."""
        entries, least = list(map(_rational, table.entries.flat)), self._accuracy(table) ** 2
        if not (total := sum(entries)):
            return None
        shares = (entry / total for entry in entries)
        return [(share, share) if share == 1 else (share * least, min(share / least, mpq(1))) for share in shares]

    def _accuracy(self, table: EnclosedTable) -> mpq:
        # No table that fits in memory is rounded anywhere near 2^53 times.
        return 1 - mpq(table.roundings, 2**self.bits)

    def _centred(self, entries: np.ndarray, exponent: int, roundings: int) -> EnclosedTable:
        """Scale the entries to lie around 1, and hold them as floats if they then can be."""
        low, high = _range(entries)
        shift = (low + high) // 2
        exponent, low, high = exponent + shift, low - shift, high - shift
        if entries.dtype != object and high < self._reach:
            return EnclosedTable(np.ldexp(entries, -shift), exponent, roundings, low, high)
        with gmpy2.context(self._context):
            entries = self._widened(entries) * mpfr(2) ** -shift
        if self._dtype is not object and high < _DOUBLE_REACH:
            entries = self._narrowed(entries)
        return EnclosedTable(entries, exponent, roundings + 3, low, high)

    def _wide(self, table: EnclosedTable) -> np.ndarray:
        return table.entries if table.entries.dtype == object else self._widened(table.entries)

    def _widened(self, entries: np.ndarray) -> np.ndarray:
        """As MPFR numbers, with at most one rounding."""
        numbers = (mpfr(_rational(entry), context=self._context) for entry in entries.flat)
        return np.fromiter(numbers, dtype=object, count=entries.size).reshape(entries.shape)

    def _narrowed(self, entries: np.ndarray) -> np.ndarray:
        """Objects in the range of doubles as native floats, within two roundings."""
        leading = entries.astype(float)
        if self._dtype is float or (leading.max() < 2**53 and all(type(entry) is int for entry in entries.flat)):
            return leading.astype(self._dtype)
        rest = [float(mpq(entry) - mpq(part)) for entry, part in zip(entries.flat, leading.flat, strict=True)]
        return leading.astype(self._dtype) + np.reshape(rest, entries.shape)


def _rational(number: int | mpq | mpfr | np.floating) -> mpq:
    return mpq(*number.as_integer_ratio())


def _range(entries: np.ndarray) -> tuple[int, int]:
    """Exponents of two below and above the entries that are not 0."""
    if not (greatest := entries.max()):
        return 0, 0
    least = entries.min(where=entries.astype(bool), initial=greatest)
    (a, b), (c, d) = least.as_integer_ratio(), greatest.as_integer_ratio()
    return a.bit_length() - b.bit_length() - 1, c.bit_length() - d.bit_length() + 1
