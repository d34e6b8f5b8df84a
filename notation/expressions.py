"""Arithmetic in rationals and parameters, read from users' text without evaluating it as code."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any

from gmpy2 import mpq

from exactprob.exact.closed.ratios import RATIONAL_TYPES, Coefficient, Ratio
from exactprob.notation.grammar import END, Call, Chain, Fault, Name, Reader, Tree, shown
from exactprob.support.errors import LimitError, suggestion
from exactprob.support.limits import MAX_EXPRESSION_BITS, MAX_EXPRESSION_DEGREE, MAX_EXPRESSION_TERMS

_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "**": operator.pow}


def parse_expression(text: str, names: Mapping[str, Coefficient]) -> Coefficient:
    """The value of numbers and `names` joined by + - * / and whole powers: an mpq, or a Ratio of parameters.

    >>> from exactprob.exact.closed.ratios import parameter
    >>> parse_expression("(1 - e) * 0.3 + e", {"e": parameter("e")})
    (7*e + 3)/10
    >>> parse_expression("1 - 2^-e", {"e": mpq(2)})
    mpq(3,4)
    """

    def leaf(tree: Name | Call) -> Coefficient:
        if isinstance(tree, Call):
            raise Fault(f"{shown(tree.function)} is used as a function, but only + - * / and ** are allowed", tree.at)
        if tree.text not in names:
            raise Fault(f"{shown(tree.text)} is not a declared parameter{suggestion(tree.text, names)}", tree.at)
        return names[tree.text]

    try:
        reader = Reader(text)
        tree = reader.expression()
        reader.expect(END)
        return evaluate(tree, leaf) + mpq(0)
    except Fault as fault:
        raise fault.quoting(text) from None


def evaluate(tree: Tree, leaf: Callable[[Any], Any]) -> Any:
    """The value of a tree. `leaf` gives the values of all nodes but numbers and chains."""
    if isinstance(tree, RATIONAL_TYPES):
        return tree
    if not isinstance(tree, Chain):
        return leaf(tree)
    value = evaluate(tree.first, leaf)
    for symbol, operand, at in tree.steps:
        value = combine(value, symbol, evaluate(operand, leaf), at)
    return value


def combine(left: Any, symbol: str, right: Any, at: int) -> Any:
    """One operation, refused before it starts if the result would be huge."""
    if symbol == "**":
        if not isinstance(right, RATIONAL_TYPES) or right.denominator != 1:
            raise Fault("an exponent must be a whole number", at)
        right = int(right)
        _check_power(left, abs(right), at)
    elif isinstance(left, Ratio) and isinstance(right, Ratio):
        _check_pair(left, symbol, right, at)
    elif bits(left) + bits(right) > MAX_EXPRESSION_BITS:
        raise too_large(at)
    if symbol in ("/", "**") and isinstance(left, int):
        left = mpq(left)
    try:
        return _OPERATIONS[symbol](left, right)
    except ZeroDivisionError:
        raise Fault("this divides by zero", at) from None
    except TypeError:
        raise Fault("this is not linear: variables can only be added, and multiplied by constants", at) from None
    except LimitError as error:
        raise Fault(error.cause, at, LimitError) from None


def bits(value: object) -> int:
    """The length of a rational, or of the longest coefficient of a Ratio."""
    if isinstance(value, RATIONAL_TYPES):
        return max(value.numerator.bit_length(), value.denominator.bit_length())
    if isinstance(value, Ratio):
        return max(c.height_bits() for c in (*value.numerator.coeffs(), *value.denominator.coeffs()))
    return 0


def too_large(at: int) -> Fault:
    return Fault(f"this number would be over the limit of {MAX_EXPRESSION_BITS:,} bits", at, LimitError)


def _degree(value: Ratio) -> int:
    return max(value.numerator.total_degree(), value.denominator.total_degree())


def _check_power(base: object, exponent: int, at: int) -> None:
    if isinstance(base, Ratio) and _degree(base) * exponent > MAX_EXPRESSION_DEGREE:
        raise Fault(f"this power's degree would be over the limit of {MAX_EXPRESSION_DEGREE:,}", at, LimitError)
    # A power of a sum has about as many such coefficients as its exponent; those of short sums stay short.
    copies = min(exponent, bits(base)) if isinstance(base, Ratio) else 1
    if bits(base) * exponent * copies > MAX_EXPRESSION_BITS:
        raise too_large(at)


def _check_pair(left: Ratio, symbol: str, right: Ratio, at: int) -> None:
    if symbol in "+-" and left.denominator.is_one() and right.denominator.is_one():
        return
    if bits(left) + bits(right) > MAX_EXPRESSION_BITS:
        raise too_large(at)
    first, second = (max(len(value.numerator), len(value.denominator)) for value in (left, right))
    if first * second > MAX_EXPRESSION_TERMS:
        raise Fault(f"multiplied out, this would be over the limit of {MAX_EXPRESSION_TERMS:,} terms", at, LimitError)
