"""Exact mode: closed forms, with polynomials held as FLINT polynomials, one for each monomial."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import TypeVar

from gmpy2 import mpq

from exactprob.exact.closed import forms, normal
from exactprob.exact.closed.forms import Form, Monomial, Scalar, from_terms, multiply_monomials, terms_of
from exactprob.exact.closed.ratios import Coefficient, power_bits
from exactprob.exact.domains.coefficient_polynomials import Part, coefficient_polynomial
from exactprob.exact.domains.domain import Domain
from exactprob.support.errors import LimitError
from exactprob.support.progress import timed

Other = TypeVar("Other", bound=Part | Coefficient)

_MOST_MONOMIALS = 256
_STAGE = "computing with closed forms"


class FormPolynomial:
    """Σ monomial·part(t). A series with one exponential in front is thus one polynomial over the rationals."""

    __slots__ = ("_length", "parts")

    def __init__(self, parts: Iterable[tuple[Monomial, Part]]) -> None:
        merged: dict[Monomial, Part] = {}
        for monomial, part in parts:
            merged[monomial] = merged[monomial] + part if monomial in merged else part
        lengths = [part.length() for part in merged.values()]
        self.parts = merged if all(lengths) else dict(itertools.compress(merged.items(), lengths))
        self._length = max(lengths, default=0)

    def mapped(self, change: Callable[[Part], Part]) -> FormPolynomial:
        return FormPolynomial((monomial, change(part)) for monomial, part in self.parts.items())

    def paired(self, others: dict[Monomial, Other], multiply: Callable[[Part, Other], Part]) -> FormPolynomial:
        def products() -> Iterable[tuple[Monomial, Part]]:
            for first, part in timed(self.parts.items(), _STAGE):
                for second, other in others.items():
                    monomial, carried = multiply_monomials(first, second)
                    product = multiply(part, other)
                    yield monomial, product if carried == 1 else product * carried

        return FormPolynomial(products())._compact()

    def _compact(self) -> FormPolynomial:
        """Make each coefficient one term once the monomials multiply, as they do when every step branches."""
        if len(self.parts) <= _MOST_MONOMIALS or len(self.parts) <= 4 * self.length():
            return self
        return EXACT.polynomial(list(map(forms.as_one_term, EXACT.coefficients(self, self.length()))))

    def __add__(self, other: FormPolynomial) -> FormPolynomial:
        return FormPolynomial((*self.parts.items(), *other.parts.items()))

    def __mul__(self, scalar: Scalar) -> FormPolynomial:
        return self.paired(terms_of(scalar), lambda part, coefficient: part * coefficient)

    def __neg__(self) -> FormPolynomial:
        return self * mpq(-1)

    def __getitem__(self, index: int) -> Scalar:
        return from_terms({monomial: c for monomial, part in self.parts.items() if (c := part[index])})

    def length(self) -> int:
        return self._length

    def truncate(self, length: int) -> FormPolynomial:
        return self.mapped(lambda part: part.truncate(length))

    def left_shift(self, count: int) -> FormPolynomial:
        return self.mapped(lambda part: part.left_shift(count))

    def right_shift(self, count: int) -> FormPolynomial:
        return self.mapped(lambda part: part.right_shift(count))

    def derivative(self) -> FormPolynomial:
        return self.mapped(lambda part: part.derivative())


class ExactDomain(Domain[FormPolynomial]):
    is_exact = True
    longest_series = 20_000
    zero = mpq(0)
    one = mpq(1)

    def convert(self, value: Scalar) -> Scalar:
        return mpq(value) if isinstance(value, int) else value

    def is_zero(self, value: Scalar) -> bool:
        return normal.is_zero(value)

    def power(self, base: Scalar, exponent: Coefficient) -> Scalar:
        return forms.power(base, exponent)

    def bits_of(self, base: Scalar, exponent: int) -> int:
        return sum(power_bits(coefficient, exponent) for coefficient in terms_of(base).values())

    def rising(self, start: Scalar, count: int) -> Scalar:
        return _rising(self.convert(start), count)

    def shared_factor(self, factor: Scalar) -> Scalar:
        return forms.named(factor)

    def high_moment(self, argument: Scalar, order: int, shape: int | None) -> Scalar:
        raise LimitError(f"the closed form of this prior's moment of order {order:,} is too long; try --mode certified")

    def total(self, values: Iterable[Scalar]) -> Scalar:
        return forms.total(values)

    def dot_products(self, rows: Sequence[Sequence[Scalar]], columns: Sequence[Sequence[Scalar]]) -> list[list[Scalar]]:
        return forms.dot_products(rows, columns)

    def polynomial(self, coefficients: Sequence[Scalar]) -> FormPolynomial:
        columns: dict[Monomial, dict[int, Coefficient]] = defaultdict(dict)
        for index, scalar in enumerate(coefficients):
            for monomial, coefficient in terms_of(scalar).items():
                columns[monomial][index] = coefficient
        return FormPolynomial(
            (monomial, coefficient_polynomial(column)) for monomial, column in timed(columns.items(), _STAGE)
        )

    def coefficients(self, polynomial: FormPolynomial, count: int) -> list[Scalar]:
        columns = [(monomial, part.coefficients()) for monomial, part in polynomial.truncate(count).parts.items()]
        return [
            from_terms({m: own[k] for m, own in columns if k < len(own) and own[k]})
            for k in timed(range(count), _STAGE)
        ]

    def at_one(self, polynomial: FormPolynomial) -> Scalar:
        return from_terms({monomial: c for monomial, part in polynomial.parts.items() if (c := part.at_one())})

    def multiply(self, left: FormPolynomial, right: FormPolynomial, length: int) -> FormPolynomial:
        return left.paired(right.parts, lambda a, b: a.mul_low(b, length))

    def stretch(self, polynomial: FormPolynomial, factor: Scalar) -> FormPolynomial:
        if not isinstance(factor, Form):
            return polynomial.mapped(lambda part: part.stretch(factor))
        self.check_powers(factor, polynomial.length(), polynomial.length())
        coefficients, power = self.coefficients(polynomial, polynomial.length()), self.one
        for index in timed(range(1, len(coefficients)), _STAGE):
            power *= factor
            coefficients[index] *= power
        return self.polynomial(coefficients)

    def reweigher(self, weights: Sequence[int], divisor: int) -> Callable[[FormPolynomial], FormPolynomial]:
        return lambda polynomial: polynomial.mapped(lambda part: part.reweigh(weights, divisor))


_rising = lru_cache(maxsize=4096)(forms.rising)
EXACT = ExactDomain()
