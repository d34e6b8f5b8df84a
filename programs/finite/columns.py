"""Columns of values, and the grouping of their rows.

An entry below 2⁶² in size is that integer. Any other constant (a larger integer, a fraction, text) is 2⁶² plus its
place in `Codes`. Each column carries bounds on its entries, and has the narrowest type that holds them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from exactprob.exact.closed.forms import Form
from exactprob.programs.core.operators import Constant

FIRST_CODE = 2**62
_INT8, _INT16, _INT32, _INT64 = map(np.dtype, (np.int8, np.int16, np.int32, np.int64))
_WIDEST_DIGIT = 2**31
# Rows are grouped by counting while there are at most so many possible keys to a row, and otherwise by sorting.
KEYS_PER_ROW = 4
SPARE_KEYS = 1024


def narrowest(size: int) -> np.dtype:
    """The type for integers of at most this size."""
    return _INT8 if size < 2**7 else _INT16 if size < 2**15 else _INT32 if size < 2**31 else _INT64


class Column(NamedTuple):
    data: np.ndarray
    low: int
    high: int

    @classmethod
    def of(cls, data: np.ndarray) -> Column:
        """With the least bounds."""
        return cls.within(data, int(data.min()), int(data.max())) if data.size else cls.within(data, 0, 0)

    @classmethod
    def within(cls, data: np.ndarray, low: int, high: int) -> Column:
        return cls(data.astype(narrowest(max(-low, high)), copy=False), low, high)

    @classmethod
    def constant(cls, entry: int, shape: int | tuple[()] = ()) -> Column:
        return cls(np.full(shape, entry, narrowest(abs(entry))), entry, entry)

    @classmethod
    def counting(cls, count: int, start: int = 0) -> Column:
        last = start + max(count - 1, 0)
        return cls(np.arange(start, start + count, dtype=narrowest(max(-start, last))), start, last)

    @property
    def size(self) -> int:
        """The greatest absolute value that an entry may have."""
        return max(-self.low, self.high)

    @property
    def is_coded(self) -> bool:
        return self.high >= FIRST_CODE

    def holding(self, data: np.ndarray) -> Column:
        """Some of this column's entries."""
        return Column(data, self.low, self.high)

    def taken(self, rows: np.ndarray) -> Column:
        return Column(self.data.take(rows), self.low, self.high)


def stacked(columns: Sequence[Column]) -> Column:
    data = np.concatenate([column.data for column in columns])
    return Column(data, min(column.low for column in columns), max(column.high for column in columns))


class Codes:
    """The constants that are not their own entries. Equal entries are equal values.

    The converse holds until an irrational is met, as that can be written in many ways. `cases` counts the rows
    that were decoded.
    """

    def __init__(self) -> None:
        self.has_irrationals = False
        self.cases = 0
        self._constants: list[Constant] = []
        self._entries: dict[Constant, int] = {}

    def entry(self, value: Constant) -> int:
        if type(value) is int and -FIRST_CODE < value < FIRST_CODE:
            return value
        if value not in self._entries:
            self._entries[value] = FIRST_CODE + len(self._constants)
            self._constants.append(value)
            self.has_irrationals |= isinstance(value, Form)
        return self._entries[value]

    def column(self, values: Iterable[Constant]) -> Column:
        return Column.of(np.fromiter(map(self.entry, values), np.int64))

    def values(self, column: Column) -> list[Constant]:
        entries = column.data.tolist()
        if not column.is_coded:
            return entries
        return [entry if entry < FIRST_CODE else self._constants[entry - FIRST_CODE] for entry in entries]

    def rows(self, columns: Sequence[Column], count: int) -> Iterable[tuple[Constant, ...]]:
        self.cases += count
        return zip(*map(self.values, columns), strict=True) if columns else [()] * count


class Keys(NamedTuple):
    """One integer in [0, span) for each row, in the rows' lexicographic order.

    If `is_positional`, its digits are the columns less their lower bounds.
    """

    data: np.ndarray
    span: int
    is_positional: bool

    @property
    def is_dense(self) -> bool:
        return self.is_positional and self.span <= KEYS_PER_ROW * len(self.data) + SPARE_KEYS


def keys_of(columns: Sequence[Column], rows: int) -> Keys:
    """Cost: O(rows) for each column, and a sort whenever the digits would pass 62 bits."""
    key, count, is_positional = None, 1, True
    for data, low, high in columns:
        base = high - low + 1
        if base == 1:
            continue
        if base > _WIDEST_DIGIT:
            (data, base), low, is_positional = _ranks(data), 0, False
        if key is not None and count * base > FIRST_CODE:
            (key, count), is_positional = _ranks(key), False
        count *= base
        digit = np.subtract(data, low, dtype=np.promote_types(data.dtype, narrowest(base))) if low else data
        if key is None:
            key = digit
        else:
            key = np.multiply(key, base, dtype=narrowest(count), casting="unsafe")
            key += digit
    return Keys(np.zeros(rows, np.int8) if key is None else key, count, is_positional)


def _ranks(data: np.ndarray) -> tuple[np.ndarray, int]:
    distinct, ranks = np.unique(data, return_inverse=True)
    return ranks, max(len(distinct), 1)


def digits_of(keys: np.ndarray, columns: Sequence[Column]) -> list[Column]:
    """The rows that have these positional keys."""
    found = []
    for data, low, high in reversed(columns):
        rest = keys // (high - low + 1)
        digit = keys - rest * (high - low + 1)
        found.append(Column((digit + low if low else digit).astype(data.dtype), low, high))
        keys = rest
    return found[::-1]


def sorted_runs(keys: Keys) -> tuple[np.ndarray, np.ndarray]:
    """The rows in the order of their keys, and the places in that order at which a new key starts."""
    order = keys.data.argsort(kind="stable" if keys.data.itemsize <= 2 else None)
    in_order = keys.data.take(order)
    is_new = np.ones(len(order), bool)
    np.not_equal(in_order[1:], in_order[:-1], out=is_new[1:])
    return order, is_new.nonzero()[0]


class Groups(NamedTuple):
    """For each row its place among the distinct rows, their number, and those in lexicographic order."""

    places: np.ndarray
    number: int
    distinct: list[Column]


def grouped(columns: Sequence[Column], rows: int) -> Groups:
    """
    >>> grouped([Column.of(np.array([7, -2, 7]))], 3).places.tolist()
    [1, 0, 1]
    """
    keys = keys_of(columns, rows)
    if keys.is_dense:
        index = keys.data.astype(np.intp, copy=False)
        is_present = np.zeros(keys.span, bool)
        is_present[index] = True
        present = is_present.nonzero()[0]
        places = index if len(present) == keys.span else (is_present.cumsum() - 1).take(index)
        return Groups(places, len(present), digits_of(present, columns))
    order, starts = sorted_runs(keys)
    places = np.empty(rows, np.intp)
    places[order] = np.arange(len(starts)).repeat(np.diff(starts, append=rows))
    firsts = order.take(starts)
    return Groups(places, len(starts), [column.taken(firsts) for column in columns])
