"""Rational functions of named parameters, always in lowest terms."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import add, mul, pow, truediv
from typing import TypeAlias, TypeVar

from flint import fmpq, fmpq_mpoly
from gmpy2 import mpq, mpz

from exactprob.exact.closed.multivariate import embedded, ring
from exactprob.exact.closed.text import Notation, TextNotation, Written
from exactprob.exact.rationals import to_fmpq, to_mpq
from exactprob.exact.sizes import check_bits, check_series_bits, height

RATIONAL_TYPES = (int, mpq, mpz)

# Any number type: this module knows neither closed forms nor balls.
Argument = TypeVar("Argument")

_HIGHEST_FACTORED_DEGREE = 256
_LONGEST_FACTORED = 2_000
_MOST_UNCHECKED_TERMS = 10_000
_BITS_A_TERM = 128


class Ratio:
    """numerator/denominator in `symbols`, which are sorted and all in use; the denominator is monic.

    Arithmetic mixes with rationals, and a constant result is an mpq, so `==` is equality of functions.

    >>> p = parameter("p")
    >>> p / (1 + p) + 1 / (1 + p)
    mpq(1,1)
    """

    __slots__ = ("_hash", "denominator", "numerator", "symbols")

    def __init__(self, symbols: tuple[str, ...], numerator: fmpq_mpoly, denominator: fmpq_mpoly) -> None:
        self.symbols = symbols
        self.numerator = numerator
        self.denominator = denominator
        self._hash: int | None = None

    def _beside(self, other: Ratio) -> tuple[tuple[str, ...], fmpq_mpoly, fmpq_mpoly, fmpq_mpoly, fmpq_mpoly]:
        symbols = self.symbols if self.symbols == other.symbols else tuple(sorted({*self.symbols, *other.symbols}))
        return symbols, *self.over(symbols), *other.over(symbols)

    def over(self, symbols: tuple[str, ...]) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """The numerator and denominator as polynomials in more symbols."""
        return embedded(self.numerator, self.symbols, symbols), embedded(self.denominator, self.symbols, symbols)

    def __add__(self, other: Coefficient) -> Coefficient:
        if isinstance(other, RATIONAL_TYPES):
            return Ratio(self.symbols, self.numerator + self.denominator * to_fmpq(other), self.denominator)
        if not isinstance(other, Ratio):
            return NotImplemented
        symbols, a, b, c, d = self._beside(other)
        if b == d:
            return quotient(symbols, a + c, b)
        shared = b.gcd(d)
        return quotient(symbols, _product(a, d / shared) + _product(c, b / shared), _product(b, d / shared))

    def __mul__(self, other: Coefficient) -> Coefficient:
        if isinstance(other, RATIONAL_TYPES):
            return Ratio(self.symbols, self.numerator * to_fmpq(other), self.denominator) if other else mpq(0)
        if not isinstance(other, Ratio):
            return NotImplemented
        symbols, a, b, c, d = self._beside(other)
        (a, d), (c, b) = _cancelled(a, d), _cancelled(c, b)
        return _tidied(symbols, _product(a, c), _product(b, d))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Ratio:
        return Ratio(self.symbols, -self.numerator, self.denominator)

    def __sub__(self, other: Coefficient) -> Coefficient:
        return self + -other

    def __rsub__(self, other: Coefficient) -> Coefficient:
        return -self + other

    def __truediv__(self, other: Coefficient) -> Coefficient:
        return self * (mpq(1) / other) if isinstance(other, (*RATIONAL_TYPES, Ratio)) else NotImplemented

    def __rtruediv__(self, other: Coefficient) -> Coefficient:
        return _tidied(self.symbols, self.denominator, self.numerator) * other

    def __pow__(self, exponent: int | mpq) -> Coefficient:
        if not isinstance(exponent, RATIONAL_TYPES) or exponent.denominator != 1:
            return NotImplemented
        count = abs(int(exponent))
        check_bits(power_bits(self, count))
        top, bottom = self.numerator**count, self.denominator**count
        return _tidied(self.symbols, *((top, bottom) if exponent >= 0 else (bottom, top)))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Ratio)
            and self.symbols == other.symbols
            and self.numerator == other.numerator
            and self.denominator == other.denominator
        )

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash((self.symbols, *self.numerator.terms(), *self.denominator.terms()))
        return self._hash

    def __reduce__(self) -> tuple[Callable[..., Ratio], tuple[object, ...]]:
        return _restored, (self.symbols, _plain_terms(self.numerator), _plain_terms(self.denominator))

    def __repr__(self) -> str:
        return str(written(self, TextNotation()))

    def derivative(self, symbol: str) -> Coefficient:
        if symbol not in self.symbols:
            return mpq(0)
        index, top, bottom = self.symbols.index(symbol), self.numerator, self.denominator
        return quotient(self.symbols, top.derivative(index) * bottom - top * bottom.derivative(index), bottom**2)

    def substitute(self, values: Mapping[str, Argument]) -> Coefficient | Argument:
        """Put exact values for some symbols. Raise ZeroDivisionError where the denominator vanishes."""
        given = {index: values[symbol] for index, symbol in enumerate(self.symbols) if symbol in values}
        if all(isinstance(value, RATIONAL_TYPES) for value in given.values()):
            point = {index: to_fmpq(value) for index, value in given.items()}
            for own in (self.numerator, self.denominator):
                degrees = own.degrees()
                check_bits(sum(int(degrees[index]) * value.height_bits() for index, value in point.items()))
            return quotient(self.symbols, self.numerator.subs(point), self.denominator.subs(point))
        arguments = [values[symbol] if symbol in values else parameter(symbol) for symbol in self.symbols]
        return truediv(*(evaluated(own, arguments, to_mpq) for own in (self.numerator, self.denominator)))

    def content_and_primitive(self) -> tuple[mpq, Ratio]:
        """A positive rational, and this divided by it: a quotient of polynomials with coprime integer coefficients."""
        top, bottom = (
            mpq(math.gcd(*(int(c.p) for c in p.coeffs())), math.lcm(*(int(c.q) for c in p.coeffs())))
            for p in (self.numerator, self.denominator)
        )
        return top / bottom, Ratio(self.symbols, self.numerator * to_fmpq(bottom / top), self.denominator)

    def factors(self) -> tuple[mpq, list[tuple[Ratio, int]]]:
        """A constant, and coprime squarefree polynomials with their exponents, whose product this is.

        Each is irreducible unless its degree is very high, where factoring could take hours.
        """
        (top, above), (bottom, below) = _factored(self.numerator), _factored(self.denominator)
        one = ring(len(self.symbols)).constant(1)
        signed = [*above, *((factor, -count) for factor, count in below)]
        return to_mpq(top / bottom), [(_tidied(self.symbols, factor, one), int(count)) for factor, count in signed]


Coefficient: TypeAlias = mpq | Ratio


def parameter(name: str) -> Ratio:
    return Ratio((name,), ring(1).gen(0), ring(1).constant(1))


def quotient(symbols: tuple[str, ...], numerator: fmpq_mpoly, denominator: fmpq_mpoly) -> Coefficient:
    """The Ratio or mpq that two polynomials in sorted `symbols` make."""
    if denominator.is_zero():
        raise ZeroDivisionError("a rational function has denominator 0")
    return _tidied(symbols, *_cancelled(numerator, denominator))


def polynomials_of(ratio: Ratio) -> tuple[Coefficient, Coefficient]:
    """The numerator and the denominator, each as a Ratio or an mpq."""
    one = ring(len(ratio.symbols)).constant(1)
    return _tidied(ratio.symbols, ratio.numerator, one), _tidied(ratio.symbols, ratio.denominator, one)


def fraction_in(value: Coefficient, symbol: str) -> tuple[list[Coefficient], list[Coefficient]]:
    """The coefficients, lowest first, of a Ratio's or rational's numerator and denominator in one symbol."""
    if not isinstance(value, Ratio) or symbol not in value.symbols:
        return [value], [mpq(1)]
    index = value.symbols.index(symbol)
    return _coefficients(value.numerator, value.symbols, index), _coefficients(value.denominator, value.symbols, index)


def _coefficients(polynomial: fmpq_mpoly, symbols: tuple[str, ...], index: int) -> list[Coefficient]:
    groups: list[dict[tuple[int, ...], fmpq]] = [{} for _ in range(polynomial.degrees()[index] + 1)]
    for exponents, coefficient in polynomial.terms():
        groups[exponents[index]][(*exponents[:index], 0, *exponents[index + 1 :])] = coefficient
    context = ring(len(symbols))
    return [_tidied(symbols, context.from_dict(group), context.constant(1)) for group in groups]


def evaluated(polynomial: fmpq_mpoly, arguments: Sequence[Argument], convert: Callable[[fmpq], Argument]) -> Argument:
    """A polynomial at arguments of any number type, into which `convert` takes its coefficients."""
    terms = (
        reduce(mul, (pow(x, int(e)) for x, e in zip(arguments, exponents, strict=True) if e), convert(coefficient))
        for exponents, coefficient in polynomial.terms()
    )
    return reduce(add, terms)


def written(value: Coefficient, notation: Notation[Written]) -> Written:
    """A rational, or a Ratio, which is factored when it is short enough to be read."""
    if not isinstance(value, Ratio):
        return notation.rational(value)
    if len(value.numerator) + len(value.denominator) > _LONGEST_FACTORED:
        constant, factors = mpq(1), [(value.numerator, value.symbols, 1), (value.denominator, value.symbols, -1)]
    else:
        constant, parts = value.factors()
        # Turn a factor such as p − 1 round when that removes a minus sign.
        turned = next((f for f, count in parts if constant < 0 and count % 2 and min(f.numerator.coeffs()) < 0), None)
        constant *= 1 if turned is None else -1
        factors = [(-f.numerator if f is turned else f.numerator, f.symbols, count) for f, count in parts]
    powers = (notation.raised(_written(p, symbols, notation), notation.rational(n)) for p, symbols, n in factors)
    return notation.product([notation.rational(constant), *powers])


def _written(polynomial: fmpq_mpoly, symbols: tuple[str, ...], notation: Notation[Written]) -> Written:
    names, terms = [notation.symbol(name) for name in symbols], []
    for degrees, coefficient in polynomial.terms():
        powers = (notation.raised(x, notation.rational(int(n))) for x, n in zip(names, degrees, strict=True) if n)
        terms.append(notation.product([notation.rational(to_mpq(coefficient)), *powers]))
    return notation.sum(terms)


def _factored(polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
    if max(polynomial.degrees()) <= _HIGHEST_FACTORED_DEGREE:
        return polynomial.factor()
    constant, parts = polynomial.factor_squarefree()
    factors = []
    for part, count in parts:
        unit, own = part.factor() if max(part.degrees()) <= _HIGHEST_FACTORED_DEGREE else (1, [(part, 1)])
        constant *= unit**count
        factors += [(factor, count * multiplicity) for factor, multiplicity in own]
    return constant, factors


def _cancelled(numerator: fmpq_mpoly, denominator: fmpq_mpoly) -> tuple[fmpq_mpoly, fmpq_mpoly]:
    if denominator.is_constant():
        return numerator, denominator
    shared = numerator.gcd(denominator)
    return (numerator, denominator) if shared.is_one() else (numerator / shared, denominator / shared)


def _tidied(symbols: tuple[str, ...], numerator: fmpq_mpoly, denominator: fmpq_mpoly) -> Coefficient:
    """The value of a fraction that is in lowest terms already."""
    if numerator.is_zero():
        return mpq(0)
    if (lead := denominator.leading_coefficient()) != 1:
        numerator, denominator = numerator / lead, denominator / lead
    used = tuple(s for s, a, b in zip(symbols, numerator.degrees(), denominator.degrees(), strict=True) if a or b)
    if not used:
        return to_mpq(numerator.leading_coefficient())
    return Ratio(used, embedded(numerator, symbols, used), embedded(denominator, symbols, used))


def _height(polynomial: fmpq_mpoly) -> int:
    return max(coefficient.height_bits() for coefficient in polynomial.coeffs())


def _product(left: fmpq_mpoly, right: fmpq_mpoly) -> fmpq_mpoly:
    if (terms := len(left) * len(right)) > _MOST_UNCHECKED_TERMS:
        dense = math.prod(int(a + b) + 1 for a, b in zip(left.degrees(), right.degrees(), strict=True))
        check_series_bits(min(terms, dense), _height(left) + _height(right) + _BITS_A_TERM)
    return left * right


def power_bits(base: Coefficient, exponent: int) -> int:
    """A bound on the length of all the numbers in a power together."""
    if not isinstance(base, Ratio):
        return exponent * (height(base) - 1)
    bits = 0
    for polynomial in (base.numerator, base.denominator):
        if not polynomial.is_one():
            dense = math.prod(int(degree) * exponent + 1 for degree in polynomial.degrees())
            terms = min(dense, math.comb(len(polynomial) - 1 + exponent, min(len(polynomial) - 1, exponent, 64)))
            bits = max(bits, terms * exponent * (_height(polynomial) + len(polynomial).bit_length()))
    return bits


def _plain_terms(polynomial: fmpq_mpoly) -> dict[tuple[int, ...], mpq]:
    return {tuple(map(int, exponents)): to_mpq(coefficient) for exponents, coefficient in polynomial.terms()}


def _restored(symbols: tuple[str, ...], *polynomials: dict[tuple[int, ...], mpq]) -> Ratio:
    top, bottom = (ring(len(symbols)).from_dict({e: to_fmpq(c) for e, c in terms.items()}) for terms in polynomials)
    return Ratio(symbols, top, bottom)
