"""What each operator gives on constants.

Every operator is total. Where Python would raise, the value is 0, or the last entry for `select`; a reader puts a
`Require` before each such place, so no run that counts ever sees that value. A truth is 1 or 0, and any number but 0
is true. Text can be compared, chosen by `if`, `select`, `min` and `max`, and nothing else.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Literal, TypeAlias

from gmpy2 import mpq, mpz

from exactprob.exact.closed import forms, special
from exactprob.exact.closed.balls import ball_of, precisions
from exactprob.exact.closed.forms import Form, symbols_of
from exactprob.exact.closed.normal import is_zero, sign
from exactprob.exact.closed.ratios import Ratio
from exactprob.support.errors import InputError, LimitError
from exactprob.support.limits import MAX_EXPRESSION_BITS

# A whole number is always an int. A Ratio holds parameters, and a Form is irrational.
Number: TypeAlias = int | mpq | Ratio | Form
Constant: TypeAlias = Number | str

# `+`, `*`, `min`, `max`, `and` and `or` take any number of operands. `in` takes a value and then constants, `if` a
# condition and two values, and `select` an index from 0 and then the entries. `//` and `%` round down.
Operator = Literal[
    "+", "*", "/", "//", "%", "**", "abs", "min", "max", "floor", "exp", "log",
    "&", "|", "^",
    "==", "!=", "<", "<=", "in", "not", "and", "or",
    "if", "select",
]  # fmt: skip
TESTS: frozenset[Operator] = frozenset(("==", "!=", "<", "<=", "in", "not", "and", "or"))

_RATIONAL = (int, mpq)


class ParameterError(InputError):
    """A test or a rounding depends on a parameter that has no value."""


def plain(value: Constant) -> Constant:
    """A number as an int if it is whole."""
    if type(value) is int:
        return value
    return (
        int(value)
        if type(value) is not int and isinstance(value, (mpq, mpz, int)) and value.denominator == 1
        else value
    )


def compared(left: Constant, right: Constant) -> int:
    """The sign of left − right. Numbers come before text."""
    if isinstance(left, _RATIONAL) and isinstance(right, _RATIONAL):
        return (left > right) - (left < right)
    if isinstance(left, str):
        return (left > right) - (left < right) if isinstance(right, str) else 1
    return -1 if isinstance(right, str) else sign(_without_parameters(left - right))


def _without_parameters(value: Number) -> Number:
    if names := symbols_of(value):
        raise ParameterError(f"a test cannot use the free parameter {min(names)!r}; give it a value")
    return value


def is_true(value: Constant) -> bool:
    return bool(value) if isinstance(value, (int, mpq, str)) else compared(value, 0) != 0


def _floor(value: Number) -> int:
    if isinstance(value, _RATIONAL):
        return int(value.numerator // value.denominator)
    for bits in precisions(64):
        if (ball := ball_of(_without_parameters(value), bits)).rad() < 0.25:
            break
    nearest = int((ball.mid() + 0.5).floor().mid().unique_fmpz())
    return nearest - (compared(value, nearest) < 0)


def _quotient(left: Number, right: Number) -> Number:
    return 0 if is_zero(right) else (mpq(left) if isinstance(left, int) else left) / right


def _floor_quotient(left: Number, right: Number) -> int:
    return left // right if type(left) is int and type(right) is int and right else _floor(_quotient(left, right))


def _remainder(left: Number, right: Number) -> Number:
    return 0 if is_zero(right) else left - right * _floor_quotient(left, right)


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, _RATIONAL):
        if not base and not symbols_of(exponent):
            return int(is_zero(exponent))
        if isinstance(exponent, _RATIONAL):
            _check_bits(abs(exponent) * (_bits(base) - 1))
    if not isinstance(exponent, int) and not symbols_of(base) and compared(base, 0) <= 0:
        return 0
    if isinstance(exponent, Form):
        return forms.exp(exponent * _logarithm(base) + mpq(0))
    return forms.power(mpq(base) if isinstance(base, int) else base, exponent)


def _product(*factors: Number) -> Number:
    _check_bits(sum(_bits(own) for own in factors if isinstance(own, _RATIONAL)))
    return math.prod(factors)


def _bits(value: int | mpq) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _check_bits(bits: int | mpq) -> None:
    if bits > MAX_EXPRESSION_BITS:
        raise LimitError(f"this number would be over the limit of {MAX_EXPRESSION_BITS:,} bits")


def _logarithm(value: Number) -> Number:
    return special.log(value) if symbols_of(value) or compared(value, 0) > 0 else 0


def _on_bits(function: Callable[[int, int], int]) -> Callable[[Number, Number], int]:
    return lambda left, right: function(left, right) if isinstance(left, int) and isinstance(right, int) else 0


def _select(index: Constant, *entries: Constant) -> Constant:
    return entries[index if isinstance(index, int) and 0 <= index < len(entries) else -1]


IN_ORDER = functools.cmp_to_key(compared)

_FUNCTIONS: dict[Operator, Callable[..., Constant]] = {
    "+": lambda first, *others: sum(others, first),
    "*": _product,
    "/": _quotient,
    "//": _floor_quotient,
    "%": _remainder,
    "**": _power,
    "abs": lambda value: -value if compared(value, 0) < 0 else value,
    "min": lambda *values: min(values, key=IN_ORDER),
    "max": lambda *values: max(values, key=IN_ORDER),
    "floor": _floor,
    "exp": lambda value: forms.exp(value + mpq(0)),
    "log": _logarithm,
    "&": _on_bits(operator.and_),
    "|": _on_bits(operator.or_),
    "^": _on_bits(operator.xor),
    "==": lambda left, right: compared(left, right) == 0,
    "!=": lambda left, right: compared(left, right) != 0,
    "<": lambda left, right: compared(left, right) < 0,
    "<=": lambda left, right: compared(left, right) <= 0,
    "in": lambda value, *entries: any(compared(value, entry) == 0 for entry in entries),
    "not": lambda value: not is_true(value),
    "and": lambda *values: all(map(is_true, values)),
    "or": lambda *values: any(map(is_true, values)),
    "if": lambda condition, then, otherwise: then if is_true(condition) else otherwise,
    "select": _select,
}


def computed(name: Operator, *operands: Constant) -> Constant:
    """
    >>> computed("%", -7, 3), computed("/", 1, 3), computed("<", "a", "b")
    (2, mpq(1,3), 1)
    """
    return plain(_FUNCTIONS[name](*operands))
