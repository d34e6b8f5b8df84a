"""Polynomials in one variable over the rationals, and over rational functions of parameters."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

import gmpy2
from flint import fmpz, fmpz_poly
from gmpy2 import mpq, mpz

from exactprob.exact.closed.multivariate import ring
from exactprob.exact.closed.ratios import Coefficient, Ratio, fraction_in, parameter, power_bits, quotient
from exactprob.exact.sizes import check_series_bits, height
from exactprob.support.progress import Item, check_time, timed

_VARIABLE = "#t"
_STAGE = "computing with long coefficients"
_LONGEST_PLAIN_BITS = 2_000
_LONGEST_UNCHECKED_BITS = 64


def _paced(items: Iterable[Item], number: fmpz | mpz) -> Iterable[Item]:
    """Steps with a long number are worth a look at the clock."""
    return timed(items, _STAGE) if number.bit_length() > _LONGEST_PLAIN_BITS else items


class RationalPolynomial:
    """numerators(t)/denominator. Unlike FLINT's own, it does not look for common factors after every step."""

    __slots__ = ("denominator", "numerators")

    def __init__(self, numerators: fmpz_poly, denominator: fmpz) -> None:
        self.numerators = numerators
        self.denominator = denominator

    def _check_growth(self, bits: int) -> None:
        if bits > _LONGEST_UNCHECKED_BITS:
            check_series_bits(self.length(), self.numerators.height_bits() + bits)

    def __add__(self, other: Part) -> Part:
        if isinstance(other, RatioPolynomial):
            return other + self
        if self.denominator == other.denominator:
            return RationalPolynomial(self.numerators + other.numerators, self.denominator)
        shared = self.denominator.gcd(other.denominator)
        mine, theirs = other.denominator // shared, self.denominator // shared
        self._check_growth(mine.bit_length())
        other._check_growth(theirs.bit_length())
        return RationalPolynomial(self.numerators * mine + other.numerators * theirs, self.denominator * mine)

    def __mul__(self, scalar: Coefficient) -> Part:
        if isinstance(scalar, Ratio):
            return self.lifted() * scalar
        self._check_growth(height(scalar))
        return RationalPolynomial(self.numerators * int(scalar.numerator), self.denominator * int(scalar.denominator))

    def __getitem__(self, index: int) -> mpq:
        numerator = self.numerators[index]
        return mpq(int(numerator), int(self.denominator)) if numerator else mpq(0)

    def coefficients(self) -> list[mpq]:
        """Neighbours often differ by a short factor, which is found far sooner than a gcd with the denominator."""
        numerators, denominator = [mpz(int(c)) for c in self.numerators.coeffs()], mpz(int(self.denominator))
        result, by_factor = list[mpq](), denominator.bit_length() > _LONGEST_PLAIN_BITS
        for previous, numerator in _paced(zip([0, *numerators], numerators, strict=False), denominator):
            if by_factor and previous:
                factor = mpq(numerator, previous)
                by_factor = factor.denominator.bit_length() < _LONGEST_PLAIN_BITS
            result.append(result[-1] * factor if by_factor and previous else mpq(numerator, denominator))
        return result

    def at_one(self) -> mpq:
        return mpq(int(self.numerators(1)), int(self.denominator))

    def lifted(self) -> RatioPolynomial:
        top = ring(1).from_dict({(index,): c for index, c in enumerate(self.numerators.coeffs())})
        return RatioPolynomial(quotient((_VARIABLE,), top, ring(1).constant(self.denominator)))

    def _reduced(self) -> RationalPolynomial:
        # A gcd with two coefficients is quick, and is nearly always 1 or the whole common factor.
        length = self.length()
        shared = self.denominator.gcd(self.numerators[max(length - 1, 0)]).gcd(self.numerators[0])
        if shared == 1:
            return self
        for numerator in _paced(self.numerators.coeffs(), self.denominator):
            if rest := numerator % shared:
                shared = shared.gcd(rest)
        return RationalPolynomial(self.numerators // shared, self.denominator // shared)

    def length(self) -> int:
        return self.numerators.length()

    def truncate(self, length: int) -> RationalPolynomial:
        if length >= self.length():
            return self
        return RationalPolynomial(self.numerators.truncate(length), self.denominator)

    def left_shift(self, count: int) -> RationalPolynomial:
        return RationalPolynomial(self.numerators.left_shift(count), self.denominator)

    def right_shift(self, count: int) -> RationalPolynomial:
        return RationalPolynomial(self.numerators.right_shift(count), self.denominator)

    def derivative(self) -> RationalPolynomial:
        return RationalPolynomial(self.numerators.derivative(), self.denominator)

    def mul_low(self, other: Part, length: int) -> Part:
        if isinstance(other, RatioPolynomial):
            return other.mul_low(self, length)
        is_long = min(self.length(), other.length()) > 2
        count = self.length() + other.length() if is_long else max(self.length(), other.length())
        check_series_bits(count, self.numerators.height_bits() + other.numerators.height_bits(), is_long)
        product = RationalPolynomial(
            self.numerators.mul_low(other.numerators, length), self.denominator * other.denominator
        )
        return product._reduced() if is_long else product

    def stretch(self, factor: Coefficient) -> Part:
        if isinstance(factor, Ratio):
            return self.lifted().stretch(factor)
        if self.length() < 2:
            return self
        self._check_growth((self.length() - 1) * (height(factor) - 1))
        return self.reweigh(*_powers(factor, self.length() - 1))

    def reweigh(self, weights: Sequence[int | fmpz], divisor: int | fmpz) -> RationalPolynomial:
        check_time(_STAGE)
        products = list(map(operator.mul, self.numerators.coeffs(), weights))
        return RationalPolynomial(fmpz_poly(products), self.denominator * divisor)._reduced()


class RatioPolynomial:
    """A Ratio, or a rational, whose denominator is free of the polynomial's variable."""

    def __init__(self, value: Coefficient) -> None:
        self.value = value
        varies = isinstance(value, Ratio) and _VARIABLE in value.symbols
        self._length = (
            int(value.numerator.degrees()[value.symbols.index(_VARIABLE)]) + 1 if varies else int(bool(value))
        )

    def lifted(self) -> RatioPolynomial:
        return self

    def __add__(self, other: Part) -> RatioPolynomial:
        return RatioPolynomial(self.value + other.lifted().value)

    def __mul__(self, scalar: Coefficient) -> RatioPolynomial:
        return RatioPolynomial(self.value * scalar)

    @cached_property
    def _coefficients(self) -> list[Coefficient]:
        top, (bottom,) = fraction_in(self.value, _VARIABLE)
        return [coefficient / bottom for coefficient in timed(top, _STAGE)]

    def coefficients(self) -> list[Coefficient]:
        return self._coefficients

    def at_one(self) -> Coefficient:
        return self.value.substitute({_VARIABLE: 1}) if self._length > 1 else self.value

    def __getitem__(self, index: int) -> Coefficient:
        return self._coefficients[index] if index < self._length else mpq(0)

    def length(self) -> int:
        return self._length

    def _divided(self, count: int, part: int) -> RatioPolynomial:
        """The quotient (part 0) or remainder (part 1) by a power of the variable."""
        if not count or count >= self.length():
            return self if (count == 0) == (part == 0) else RatioPolynomial(mpq(0))
        numerator = self.value.numerator
        divisor = numerator.context().gen(self.value.symbols.index(_VARIABLE)) ** count
        return RatioPolynomial(quotient(self.value.symbols, divmod(numerator, divisor)[part], self.value.denominator))

    def truncate(self, length: int) -> RatioPolynomial:
        return self._divided(length, 1)

    def right_shift(self, count: int) -> RatioPolynomial:
        return self._divided(count, 0)

    def left_shift(self, count: int) -> RatioPolynomial:
        return self * parameter(_VARIABLE) ** count

    def derivative(self) -> RatioPolynomial:
        return RatioPolynomial(self.value.derivative(_VARIABLE) if self._length > 1 else mpq(0))

    def mul_low(self, other: Part, length: int) -> RatioPolynomial:
        check_time(_STAGE)
        return (self * other.lifted().value).truncate(length)

    def stretch(self, factor: Coefficient) -> Part:
        check_series_bits(self._length, power_bits(factor, self._length - 1))
        if isinstance(factor, Ratio):
            return coefficient_polynomial({k: c * factor**k for k, c in enumerate(timed(self._coefficients, _STAGE))})
        return self.reweigh(*_powers(factor, self._length - 1)) if self._length > 1 else self

    def reweigh(self, weights: Sequence[int | fmpz], divisor: int | fmpz) -> Part:
        if self._length <= 1:
            return coefficient_polynomial({0: self.value * mpq(int(weights[0]), int(divisor))} if weights else {})
        symbols, numerator = self.value.symbols, self.value.numerator
        at = symbols.index(_VARIABLE)
        terms = {powers: c * weights[powers[at]] for powers, c in numerator.terms() if powers[at] < len(weights)}
        return RatioPolynomial(
            quotient(symbols, numerator.context().from_dict(terms), self.value.denominator * divisor)
        )


def _powers(factor: mpq, degree: int) -> tuple[list[fmpz], fmpz]:
    """The powers of a rational from 0 to `degree`, as numerators over one denominator."""
    top, bottom = fmpz(int(factor.numerator)), fmpz(int(factor.denominator))
    weights = [bottom**degree]
    for _ in _paced(range(degree), weights[0]):
        weights.append(weights[-1] // bottom * top)
    return weights, weights[0]


Part: TypeAlias = RationalPolynomial | RatioPolynomial


def coefficient_polynomial(coefficients: Mapping[int, Coefficient]) -> Part:
    """The polynomial with these rationals or Ratios at these powers."""
    if any(isinstance(coefficient, Ratio) for coefficient in coefficients.values()):
        level = [coefficient * parameter(_VARIABLE) ** index for index, coefficient in coefficients.items()]
        while len(level) > 1:
            level = [sum(level[start : start + 2]) for start in range(0, len(level), 2)]
        return RatioPolynomial(level[0])
    denominator = gmpy2.lcm(*(coefficient.denominator for coefficient in reversed(list(coefficients.values()))))
    check_series_bits(len(coefficients), denominator.bit_length())
    numerators = [0] * (max(coefficients, default=-1) + 1)
    for index, coefficient in _paced(coefficients.items(), denominator):
        numerators[index] = int(coefficient.numerator * (denominator // coefficient.denominator))
    return RationalPolynomial(fmpz_poly(numerators), fmpz(int(denominator)))
