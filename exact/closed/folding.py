"""Closed forms rebuilt as closed forms: with values for parameters, or as plain rationals."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from gmpy2 import mpq

from exactprob.exact.closed import forms, hypergeometric, special
from exactprob.exact.closed.forms import Form, Scalar
from exactprob.exact.closed.nodes import Call, Fold
from exactprob.exact.closed.ratios import Coefficient, Ratio

_LONGEST_OPENED_BITS = 2**24


class Substitution(Fold[Scalar]):
    def __init__(self, values: Mapping[str, Scalar]) -> None:
        super().__init__()
        self.values = values

    def coefficient(self, value: Coefficient) -> Scalar:
        return value.substitute(self.values) if isinstance(value, Ratio) else value

    def sum(self, terms: Sequence[Scalar]) -> Scalar:
        return forms.total(terms)

    def product(self, factors: Sequence[Scalar]) -> Scalar:
        return math.prod(factors)

    def exp(self, argument: Scalar) -> Scalar:
        return forms.exp(argument)

    def power(self, base: Scalar, exponent: Coefficient) -> Scalar:
        value = self.coefficient(exponent)
        return forms.exp(value * special.log(base)) if isinstance(value, Form) else forms.power(base, value)

    def polylog(self, order: int, argument: Scalar) -> Scalar:
        return hypergeometric.polylog(order, argument)

    def kummer(self, a: Scalar, b: Scalar, argument: Scalar) -> Scalar:
        return hypergeometric.kummer(a, b, argument)

    def call(self, function: Call, arguments: Sequence[Scalar]) -> Scalar:
        assert isinstance(function, special.Function)
        return function.at(*arguments)


def substitute(value: Scalar, values: Mapping[str, Scalar]) -> Scalar:
    """Put exact values for parameters. Raise ZeroDivisionError where a denominator plainly vanishes."""
    return Substitution(values)(value)


class _NotRationalError(Exception):
    pass


class _Rational(Substitution):
    def sum(self, terms: Sequence[Scalar]) -> Scalar:
        return self._checked(sum(terms))

    def product(self, factors: Sequence[Scalar]) -> Scalar:
        return self._checked(math.prod(factors))

    def power(self, base: Scalar, exponent: Coefficient) -> Scalar:
        if isinstance(exponent, Ratio) or exponent.denominator != 1:
            raise _NotRationalError
        return self._checked(base, abs(exponent)) ** int(exponent)

    def polylog(self, order: int, argument: Scalar) -> Scalar:
        return hypergeometric.polylog_formula(order, self._checked(argument, order * order))

    @staticmethod
    def _checked(value: Scalar, times: int = 1) -> Scalar:
        if not isinstance(value, mpq) or times * value.denominator.bit_length() > _LONGEST_OPENED_BITS:
            raise _NotRationalError
        return value


def rational_value(form: Form) -> mpq | None:
    """The value of a form that only names rationals, unless that is too long to hold."""
    try:
        return _Rational({})(form) if form.is_arithmetic else None
    except _NotRationalError:
        return None
