"""Formulas in symbols. A random symbol is named `#x…` if it is real and `#n…` if it is a count."""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeGuard, TypeVar

from gmpy2 import mpq

from exactprob.exact.closed import forms, special
from exactprob.exact.closed.folding import Substitution
from exactprob.exact.closed.forms import Form, Scalar, from_terms, symbols_of, total
from exactprob.exact.closed.multivariate import embedded, ring
from exactprob.exact.closed.normal import is_zero
from exactprob.exact.closed.ratios import Coefficient, Ratio, fraction_in, parameter, quotient
from exactprob.exact.extremes import calculus
from exactprob.exact.rationals import to_fmpq, to_mpq

Symbols = frozenset[str]
# The coefficients of a polynomial in one symbol, lowest first.
Coefficients = list[Scalar]

NO_SYMBOLS: Symbols = frozenset()
# The point at which a density or a cdf is taken.
POINT = "#point"
ZERO, ONE, HALF = mpq(0), mpq(1), mpq(1, 2)

_Key = TypeVar("_Key")
_LONGEST_LOOSE = 4
_serials = itertools.count(1)


def fresh(is_count: bool = False) -> str:
    """A new random symbol. Younger symbols sort later."""
    return f"#{'n' if is_count else 'x'}{next(_serials):012}"


def is_real(symbol: str) -> bool:
    return symbol.startswith("#x")


def is_count(symbol: str) -> bool:
    return symbol.startswith("#n")


def age(symbol: str) -> int:
    return -int(symbol[2:])


def random_among(symbols: Iterable[str]) -> Symbols:
    return frozenset(symbol for symbol in symbols if symbol.startswith(("#x", "#n")))


def is_random(value: object) -> bool:
    return isinstance(value, (Ratio, Form)) and any(symbol.startswith(("#x", "#n")) for symbol in value.symbols)


def symbols_in(values: Iterable[Scalar]) -> Symbols:
    return NO_SYMBOLS.union(*map(symbols_of, values))


def holds(value: Scalar, symbol: str) -> bool:
    return symbol in symbols_of(value)


def is_rational(value: object) -> TypeGuard[mpq]:
    return not isinstance(value, (Ratio, Form))


def is_polynomial(value: Scalar) -> bool:
    """With rational coefficients."""
    return value.denominator.is_one() if isinstance(value, Ratio) else not isinstance(value, Form)


def is_affine(value: Scalar) -> bool:
    return isinstance(value, Ratio) and value.denominator.is_one() and value.numerator.total_degree() == 1


def slopes_of(value: Ratio) -> list[tuple[str, mpq]]:
    """Of an affine value. Its terms are in the order of its symbols."""
    return list(zip(value.symbols, map(to_mpq, value.numerator.coeffs()), strict=False))


def affine(slopes: Mapping[str, mpq], offset: Scalar) -> Scalar:
    symbols = tuple(sorted(symbol for symbol, slope in slopes.items() if slope))
    if not symbols:
        return offset
    context = ring(len(symbols))
    line = sum(x * to_fmpq(slopes[symbol]) for symbol, x in zip(symbols, context.gens(), strict=True))
    return Ratio(symbols, line, context.constant(1)) + offset


def added(values: Sequence[Scalar]) -> Scalar:
    """The sum. Neighbours with one denominator are added before anything is cancelled."""
    sums: list[Scalar] = []
    for key, run in itertools.groupby(values, lambda own: isinstance(own, Ratio) and (own.symbols, own.denominator)):
        first, *others = run
        if key and others:
            sums.append(
                quotient(key[0], sum(own.numerator for own in (first, *others) if isinstance(own, Ratio)), key[1])
            )
        else:
            sums += [first, *others]
    return total(sums) if any(isinstance(own, Form) for own in sums) else sum(sums[1:], sums[0]) if sums else ZERO


def coefficients(value: Scalar, symbol: str) -> Coefficients | None:
    """None unless the value is a polynomial in the symbol."""
    if not holds(value, symbol):
        return [value]
    if isinstance(value, Ratio):
        if value.denominator.degrees()[value.symbols.index(symbol)]:
            return None
        top, (bottom,) = fraction_in(value, symbol)
        return list(top) if bottom == 1 else [own / bottom for own in top]
    columns = []
    for monomial, coefficient in forms.terms_of(value).items():
        own = coefficients(coefficient, symbol)
        if own is None or any(symbol in atom.symbols or holds(count, symbol) for atom, count in monomial):
            return None
        columns.append([from_terms({monomial: ONE}) * entry for entry in own])
    return [total(row) for row in itertools.zip_longest(*columns, fillvalue=ZERO)]


def horner(polynomial: Sequence[Scalar], point: Scalar) -> Scalar:
    return functools.reduce(lambda value, coefficient: value * point + coefficient, reversed(polynomial), ZERO)


def _ratio_at(value: Coefficient, symbol: str, image: Scalar) -> Scalar:
    if not isinstance(value, Ratio) or symbol not in value.symbols:
        return value
    if not is_polynomial(image):
        top, bottom = fraction_in(value, symbol)
        return horner(top, image) / horner(bottom, image)
    if not isinstance(image, Ratio):
        point = {value.symbols.index(symbol): to_fmpq(image)}
        return quotient(value.symbols, value.numerator.subs(point), value.denominator.subs(point))
    symbols = tuple(sorted({*value.symbols, *image.symbols}))
    context = ring(len(symbols))
    images = [
        embedded(image.numerator, image.symbols, symbols) if own == symbol else context.gen(symbols.index(own))
        for own in value.symbols
    ]
    return quotient(symbols, *(own.compose(*images, ctx=context) for own in (value.numerator, value.denominator)))


class _Replacement(Substitution):
    def coefficient(self, value: Coefficient) -> Scalar:
        ((symbol, image),) = self.values.items()
        return _ratio_at(value, symbol, image)


def replaced(value: Scalar, symbol: str, image: Scalar) -> Scalar:
    """Raise ZeroDivisionError at a pole."""
    if not holds(value, symbol):
        return value
    return _Replacement({symbol: image})(value) if isinstance(value, Form) else _ratio_at(value, symbol, image)


def derivative(value: Scalar, symbol: str) -> Scalar:
    logarithms: dict[str, Scalar] = {}
    slope = calculus.derivative(value, symbol, logarithms)
    for name, argument in logarithms.items():
        slope = replaced(slope, name, special.log(argument))
    return slope


def antiderivative(polynomial: Scalar, symbol: str) -> Scalar:
    """Of a polynomial in the symbol."""
    if isinstance(polynomial, Form):
        return total(from_terms({m: ONE}) * antiderivative(own, symbol) for m, own in polynomial.terms.items())
    if not isinstance(polynomial, Ratio) or symbol not in polynomial.symbols:
        return polynomial * parameter(symbol)
    top = polynomial.numerator.integral(polynomial.symbols.index(symbol))
    return quotient(polynomial.symbols, top, polynomial.denominator)


def raised(base: Scalar, exponent: Scalar) -> Scalar:
    return forms.exp(exponent * special.log(base)) if isinstance(exponent, Form) else forms.power(base, exponent)


def are_equal(left: Scalar | None, right: Scalar | None) -> bool:
    if left is None or right is None:
        return False
    return left == right or ((isinstance(left, Form) or isinstance(right, Form)) and is_zero(left - right))


def components(symbols_by_key: Mapping[_Key, Symbols]) -> list[tuple[list[_Key], Symbols]]:
    """The keys in groups that share no symbol, each with its symbols. Keys without symbols are left out."""
    owners: dict[str, tuple[list[_Key], Symbols]] = {}
    for key, symbols in symbols_by_key.items():
        met = {id(owners[own]): owners[own] for own in symbols if own in owners}.values()
        group = [key, *(own for keys, _ in met for own in keys)], symbols.union(*(own for _, own in met))
        owners.update(dict.fromkeys(group[1], group))
    return list({id(group): group for group in owners.values()}.values())


def summands(value: Scalar) -> tuple[Scalar, dict[Scalar, Symbols]]:
    """The part of a sum that is not random, and its other terms, each with its random symbols."""
    parts = []
    for monomial, coefficient in forms.terms_of(value).items():
        own = [coefficient]
        if isinstance(coefficient, Ratio):
            symbols, bottom = coefficient.symbols, coefficient.denominator
            own = [quotient(symbols, ring(len(symbols)).term(c, at), bottom) for at, c in coefficient.numerator.terms()]
        parts += [from_terms({monomial: entry}) for entry in own]
    random = {part: random_among(symbols_of(part)) for part in parts if is_random(part)}
    return total(part for part in parts if part not in random), random


def compact(value: Scalar) -> Scalar:
    """The same value with each long irrational coefficient as one atom, so that products do not pile up terms."""
    if not isinstance(value, Form) or len(value.terms) <= _LONGEST_LOOSE:
        return value
    kept, by_monomial = [], defaultdict[Scalar, list[Scalar]](list)
    for monomial, coefficient in value.terms.items():
        unit = from_terms({monomial: ONE})
        if symbols_of(unit):
            kept.append(unit * coefficient)
        elif isinstance(coefficient, Ratio):
            for degrees, own in coefficient.numerator.terms():
                powers = ring(len(coefficient.symbols)).term(1, degrees)
                by_monomial[quotient(coefficient.symbols, powers, coefficient.denominator)].append(unit * to_mpq(own))
        else:
            by_monomial[ONE].append(unit * coefficient)
    sums = ((powers, total(own), len(own) > _LONGEST_LOOSE) for powers, own in by_monomial.items())
    return total([*kept, *(powers * (forms.as_atom(own) if is_long else own) for powers, own, is_long in sums)])
