"""Operators on columns. `core.operators.computed` is their definition.

An operator is one NumPy pass if its operands' bounds prove that the result fits. Otherwise `computed` is called once
for each distinct row of operands. A constant operand is a column with no axis.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from exactprob.programs.core.operators import TESTS, Constant, Operator, computed
from exactprob.programs.finite.columns import FIRST_CODE, Codes, Column, grouped, narrowest

_TAKES_TEXT = TESTS | {"min", "max", "if", "select"}
# Past this many rows, masks beat `np.where`, whose branches the processor cannot predict.
MOST_BRANCHING_ROWS = 2000
_MOST_MASKED_ENTRIES = 8


def applied(operator: Operator, operands: Sequence[Column], rows: int, codes: Codes) -> Column:
    """The condition of `if`, and the operands of `and` and `or` if there are two, must be 0 or 1.

    >>> applied("%", [Column.of(np.array([-7, 7])), Column.constant(3)], 2, Codes()).data.tolist()
    [2, 1]
    """
    if operator == "if":
        return _chosen(*operands)
    if operator == "select":
        return _selected(operands[0], operands[1:], rows)
    if rule := _RULES.get(operator):
        is_plain = all(operand.high < FIRST_CODE for operand in operands)
        if is_plain or (operator in ("==", "!=", "in") and not codes.has_irrationals):
            result = rule(*operands)
            if result is None:
                result = rule(*(Column.of(operand.data) for operand in operands))
            if result is not None:
                return result
    return _by_cases(operator, operands, rows, codes)


def _by_cases(operator: Operator, operands: Sequence[Column], rows: int, codes: Codes) -> Column:
    full = [operand.holding(np.broadcast_to(operand.data, rows)) for operand in operands]
    places, count, distinct = grouped(full, rows)
    return codes.column(_value(operator, case) for case in codes.rows(distinct, count)).taken(places)


def _value(operator: Operator, case: tuple[Constant, ...]) -> Constant:
    # Arithmetic meets text only in rows that do not use its result.
    is_meaningless = operator not in _TAKES_TEXT and str in map(type, case)
    return 0 if is_meaningless else computed(operator, *case)


def _bounded(function: np.ufunc, low: int, high: int, *operands: Column) -> Column | None:
    """A result that lies in [low, high], computed in a type that holds it and the operands."""
    size = max(-low, high, *(operand.size for operand in operands))
    if size >= FIRST_CODE:
        return None
    data = function(*(operand.data for operand in operands), dtype=narrowest(size), casting="unsafe")
    return Column.within(data, low, high)


def _product(left: Column, right: Column) -> Column | None:
    corners = left.low * right.low, left.low * right.high, left.high * right.low, left.high * right.high
    return _bounded(np.multiply, min(corners), max(corners), left, right)


def _floor_quotient(left: Column, right: Column) -> Column | None:
    low, high = -left.size, left.size
    if right.low > 0:
        corners = [top // bottom for top in (left.low, left.high) for bottom in (right.low, right.high)]
        low, high = min(corners), max(corners)
    with np.errstate(divide="ignore"):
        return _bounded(np.floor_divide, low, high, left, right)


def _remainder(left: Column, right: Column) -> Column | None:
    with np.errstate(divide="ignore"):
        return _bounded(np.remainder, min(0, right.low + 1), max(0, right.high - 1), left, right)


def _power(base: Column, exponent: Column) -> Column | None:
    if exponent.low < 0 or exponent.high >= FIRST_CODE.bit_length():
        return None
    size = max(base.size, 1) ** exponent.high
    return _bounded(np.power, -size if base.low < 0 else 0, size, base, exponent)


def _on_bits(function: np.ufunc, left: Column, right: Column) -> Column | None:
    past = 1 << max(left.size, right.size).bit_length()
    return _bounded(function, -past if min(left.low, right.low) < 0 else 0, past - 1, left, right)


def _truths(data: np.ndarray) -> Column:
    return Column(data.view(np.int8), 0, 1)


def _connective(function: np.ufunc, left: Column, right: Column | None = None) -> Column:
    return _truths(left.data != 0) if right is None else Column.within(function(left.data, right.data), 0, 1)


def _among(value: Column, *entries: Column) -> Column:
    return _truths(np.isin(value.data, np.array([entry.data.item() for entry in entries], np.int64)))


def _chosen(condition: Column, then: Column, otherwise: Column) -> Column:
    if condition.data.size <= MOST_BRANCHING_ROWS:
        data = np.where(condition.data, then.data, otherwise.data)
    else:
        data = ((then.data ^ otherwise.data) & -condition.data) ^ otherwise.data
    return Column(data, min(then.low, otherwise.low), max(then.high, otherwise.high))


def _selected(index: Column, entries: Sequence[Column], rows: int) -> Column:
    low, high, last = min(entry.low for entry in entries), max(entry.high for entry in entries), len(entries) - 1
    if rows > MOST_BRANCHING_ROWS and len(entries) <= _MOST_MASKED_ENTRIES and last:
        result = entries[last]
        for place in range(last):
            result = _chosen(_truths(index.data == place), entries[place], result)
        return result
    places = index.data.astype(np.intp)
    if index.low < 0 or index.high > last:
        places[(places < 0) | (places > last)] = last
    constants = np.array([0 if entry.data.ndim else entry.low for entry in entries], narrowest(max(-low, high)))
    data = constants.take(places)
    for place, entry in enumerate(entries):
        if entry.data.ndim:
            np.copyto(data, entry.data, where=places == place)
    return Column(data, low, high)


_RULES: dict[Operator, Callable[..., Column | None]] = {
    "+": lambda a, b: _bounded(np.add, a.low + b.low, a.high + b.high, a, b),
    "*": _product,
    "//": _floor_quotient,
    "%": _remainder,
    "**": _power,
    "abs": lambda a: _bounded(np.absolute, max(0, a.low, -a.high), a.size, a),
    "min": lambda a, b: _bounded(np.minimum, min(a.low, b.low), min(a.high, b.high), a, b),
    "max": lambda a, b: _bounded(np.maximum, max(a.low, b.low), max(a.high, b.high), a, b),
    "floor": lambda a: a,
    "&": partial(_on_bits, np.bitwise_and),
    "|": partial(_on_bits, np.bitwise_or),
    "^": partial(_on_bits, np.bitwise_xor),
    "==": lambda a, b: _truths(a.data == b.data),
    "!=": lambda a, b: _truths(a.data != b.data),
    "<": lambda a, b: _truths(a.data < b.data),
    "<=": lambda a, b: _truths(a.data <= b.data),
    "in": _among,
    "not": lambda a: _truths(a.data == 0),
    "and": partial(_connective, np.bitwise_and),
    "or": partial(_connective, np.bitwise_or),
}
