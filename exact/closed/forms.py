"""Closed forms: sums of products of exponentials, radicals and sub-expressions.

An exact scalar is an mpq, a `Ratio` (a rational function of parameters) or a `Form`, and always the simplest of the
three that holds it. A Form maps monomials to rational or Ratio coefficients; a monomial is a set of atoms with
exponents. Sums of multiples of exponentials and radicals thus have one normal form. A denominator, or a factor too
long to multiply out, is a "base" atom and stays shared; `normal` opens those when a zero must be recognised.
"""

from __future__ import annotations

import itertools
import math
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Literal

import gmpy2
from gmpy2 import mpq

from exactprob.exact.closed.polylogs import surjections
from exactprob.exact.closed.ratios import RATIONAL_TYPES, Ratio, parameter
from exactprob.support.errors import LimitError
from exactprob.support.limits import MAX_NUMBER_BITS

__all__ = ["Atom", "Form", "Scalar", "exp", "parameter", "power"]

Scalar = Any
Monomial = frozenset[tuple["Atom", Any]]
Terms = dict[Monomial, Any]
AtomKind = Literal["exp", "base", "polylog", "kummer", "vector", "dot"]

COEFFICIENT_TYPES = (*RATIONAL_TYPES, Ratio)
UNIT: Monomial = frozenset()

_LONGEST_EXPANSION = 600
_LONGEST_PLAIN_DOT = 8
_LONGEST_UNNAMED_BITS = 20_000
_SMALL_PRIMES = [p for p in range(2, 1000) if gmpy2.is_prime(p)]


class Atom:
    """A generator of closed forms. Equal atoms are one object, and an atom is younger than those inside it.

    exp(m) for a monomial m; base(x), which is x itself; polylog(s, z), which is Li₋ₛ(z); kummer(a, b, z), which is
    ₁F₁(a; b; z); dot(u, v) of two vector atoms.
    """

    __slots__ = ("__weakref__", "ball", "is_arithmetic", "kind", "operands", "serial", "size", "symbols")
    _known: ClassVar[weakref.WeakValueDictionary[tuple[Any, ...], Atom]] = weakref.WeakValueDictionary()
    _serials = itertools.count()

    def __init__(self, kind: AtomKind, operands: tuple[Any, ...]) -> None:
        self.kind = kind
        self.operands = operands
        self.serial = next(self._serials)
        self.symbols: frozenset[str] = frozenset().union(*map(symbols_of, operands))
        self.is_arithmetic: bool = kind not in ("exp", "kummer") and all(
            operand.is_arithmetic for operand in operands if isinstance(operand, Form | Atom)
        )
        self.ball: tuple[int, Any] | None = None
        self.size: Any = None

    @classmethod
    def of(cls, kind: AtomKind, *operands: Any) -> Atom:
        key = (kind, *operands)
        atom = cls._known.get(key)
        if atom is None:
            atom = cls._known[key] = cls(kind, operands)
        return atom

    @property
    def is_radical(self) -> bool:
        """Whether whole powers of this atom belong in the coefficient."""
        return self.kind == "base" and not isinstance(self.operands[0], Form)

    def form(self, exponent: Any = 1) -> Form:
        return Form({frozenset({(self, exponent)}): mpq(1)})


class Form:
    """A closed form that is not a Ratio on its face. `==` compares spellings; `normal.is_zero` compares values."""

    __slots__ = ("_hash", "_symbols", "ball", "size", "terms")

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.ball: tuple[int, Any] | None = None
        self.size: Any = None
        self._hash: int | None = None
        self._symbols: frozenset[str] | None = None

    @property
    def symbols(self) -> frozenset[str]:
        if self._symbols is None:
            parts = itertools.chain(self.terms.values(), *itertools.chain(*self.terms))
            self._symbols = frozenset().union(*map(symbols_of, parts))
        return self._symbols

    @property
    def is_arithmetic(self) -> bool:
        """Whether no exponential occurs anywhere inside."""
        return all(atom.is_arithmetic for monomial in self.terms for atom, _ in monomial)

    def __add__(self, other: Any) -> Scalar:
        return total((self, other)) if isinstance(other, _SCALAR_TYPES) else NotImplemented

    def __mul__(self, other: Any) -> Scalar:
        if isinstance(other, COEFFICIENT_TYPES):
            return Form({monomial: c * other for monomial, c in self.terms.items()}) if other else mpq(0)
        if not isinstance(other, Form):
            return NotImplemented
        left, right = self.terms, other.terms
        if len(left) * len(right) > _LONGEST_EXPANSION:
            left, right = sealed(self).terms, sealed(other).terms
        return from_terms(multiply_terms(left, right))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Scalar:
        return self * -1

    def __sub__(self, other: Any) -> Scalar:
        return self + -other

    def __rsub__(self, other: Any) -> Scalar:
        return -self + other

    def __truediv__(self, other: Any) -> Scalar:
        if not isinstance(other, _SCALAR_TYPES):
            return NotImplemented
        if isinstance(other, Form) and len(other.terms) > 1:
            return mpq(1) if self == other else sealed(self) * power(other, -1)
        return self * power(other, -1)

    def __rtruediv__(self, other: Any) -> Scalar:
        return power(self, -1) * other

    def __pow__(self, exponent: Any) -> Scalar:
        return power(self, exponent)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Form) and self.terms == other.terms

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        from exactprob.exact.closed.folding import flattened, rebuilt

        return rebuilt, (flattened(self),)

    def __repr__(self) -> str:
        from exactprob.exact.closed.printing import form_size, form_text

        return form_text(self) if form_size(self) < 10_000 else "<a long closed form>"


_SCALAR_TYPES = (*COEFFICIENT_TYPES, Form)


def symbols_of(value: Any) -> Iterable[str]:
    """The parameters on which a scalar depends."""
    return value.symbols if isinstance(value, Ratio | Form | Atom) else ()


def terms_of(value: Scalar) -> Terms:
    if isinstance(value, Form):
        return value.terms
    return {UNIT: value if isinstance(value, mpq | Ratio) else mpq(value)} if value else {}


def from_terms(terms: Terms) -> Scalar:
    """The scalar with these terms, none of which is 0."""
    if len(terms) > 1 or (terms and UNIT not in terms):
        return Form(terms)
    return terms.get(UNIT, mpq(0))


def total(values: Iterable[Scalar]) -> Scalar:
    """The sum, in time linear in the number of terms."""
    terms: Terms = {}
    for value in values:
        for monomial, coefficient in terms_of(value).items():
            terms[monomial] = terms[monomial] + coefficient if monomial in terms else coefficient
    return from_terms({monomial: coefficient for monomial, coefficient in terms.items() if coefficient})


def multiply_monomials(left: Monomial, right: Monomial) -> tuple[Monomial, Any]:
    """The product, and the coefficient that whole powers of radicals give off."""
    if not left or not right:
        return left or right, 1
    exponents, carried = dict(left), 1
    for atom, exponent in right:
        if atom in exponents:
            exponent += exponents.pop(atom)
            if atom.is_radical and not isinstance(exponent, Ratio):
                whole = exponent.numerator // exponent.denominator
                exponent, carried = exponent - whole, carried * atom.operands[0] ** whole
        if exponent:
            exponents[atom] = exponent
    return frozenset(exponents.items()), carried


def multiply_terms(left: Terms, right: Terms) -> Terms:
    terms: Terms = {}
    for first, a in left.items():
        for second, b in right.items():
            monomial, carried = multiply_monomials(first, second)
            coefficient = a * b if carried == 1 else a * b * carried
            terms[monomial] = terms[monomial] + coefficient if monomial in terms else coefficient
    return {monomial: coefficient for monomial, coefficient in terms.items() if coefficient}


def sealed(value: Scalar) -> Scalar:
    """The same value as a single term."""
    return Atom.of("base", value).form() if isinstance(value, Form) and len(value.terms) > 1 else value


def named(value: Scalar) -> Scalar:
    """The same value as one atom if it has grown long, so that it is not copied into all that is made of it."""
    terms = terms_of(value)
    bits = sum(c.numerator.bit_length() + c.denominator.bit_length() for c in terms.values() if isinstance(c, mpq))
    if bits <= _LONGEST_UNNAMED_BITS and len(terms) <= _LONGEST_EXPANSION // 10:
        return value
    return Atom.of("dot", Atom.of("vector", value), Atom.of("vector", 1)).form()


def exp(argument: Scalar) -> Scalar:
    """e to any closed form.

    >>> exp(2 * exp(-1) - 3) * exp(3)
    exp(2*exp(-1))
    """
    powers = frozenset((Atom.of("exp", from_terms({m: mpq(1)})), c) for m, c in terms_of(argument).items())
    return from_terms({powers: mpq(1)})


def power(base: Scalar, exponent: Any) -> Scalar:
    """base^exponent for a rational or Ratio exponent. Unless that is whole, the base must not be negative.

    >>> power(mpq(8, 3), mpq(1, 2))
    2*sqrt(6)/3
    """
    whole = not isinstance(exponent, Ratio) and exponent.denominator == 1
    if whole and exponent in (0, 1):
        return base if exponent else mpq(1)
    if not isinstance(base, Form):
        if not whole:
            return _radical(base, exponent)
        return base**exponent if isinstance(base, Ratio) else _rational_power(mpq(base), int(exponent))
    if len(base.terms) > 1:
        if whole and exponent > 0 and _expands_briefly(len(base.terms), int(exponent)):
            return math.prod(itertools.repeat(base, int(exponent)))
        return Atom.of("base", base).form(exponent)
    ((monomial, coefficient),) = base.terms.items()
    if not whole and not all(atom.kind == "exp" or atom.is_radical for atom, _ in monomial):
        # Two factors of unknown sign cannot be rooted one by one.
        return Atom.of("base", base).form(exponent)
    factors = (
        power(atom.operands[0], own * exponent) if atom.is_radical else atom.form(own * exponent)
        for atom, own in monomial
    )
    return math.prod(factors, start=power(coefficient, exponent))


def _expands_briefly(terms: int, exponent: int) -> bool:
    return terms * exponent <= 200 and math.comb(terms + exponent - 1, exponent) <= 100


def _rational_power(base: mpq, exponent: int) -> mpq:
    if base in (0, 1, -1):
        return base ** (1 if exponent % 2 else 2) if base or exponent > 0 else 1 / base
    check_bits(abs(exponent) * max(base.numerator.bit_length(), base.denominator.bit_length()))
    return base**exponent


def check_bits(bits: int) -> None:
    """Refuse a number before GMP would abort on it."""
    if bits > MAX_NUMBER_BITS:
        raise LimitError(f"an exact number would be over the limit of {MAX_NUMBER_BITS:,} bits; try --mode certified")


def _radical(base: Any, exponent: Any) -> Scalar:
    if not base:
        return mpq(0) if isinstance(exponent, Ratio) or exponent > 0 else 1 / mpq(0)
    if isinstance(base, Ratio):
        content, primitive = base.content_and_primitive()
        if content != 1:
            return _radical(content, exponent) * _radical(primitive, exponent)
        factors = [(base, 1)]
    elif base < 0:
        raise ArithmeticError("a fractional power of a negative number")
    else:
        factors = [*_coarse_factors(base.numerator), *((p, -n) for p, n in _coarse_factors(base.denominator))]
    result: Scalar = mpq(1)
    for factor, count in factors:
        own = exponent * count
        whole = 0 if isinstance(own, Ratio) else own.numerator // own.denominator
        result *= power(factor, whole) * (Atom.of("base", factor).form(own - whole) if own != whole else 1)
    return result


def _coarse_factors(number: Any) -> list[tuple[mpq, int]]:
    """The small prime factors, and the rest as a power of a number that is no square or cube."""
    factors = []
    for prime in _SMALL_PRIMES:
        if number == 1:
            break
        if not number % prime:
            number, count = gmpy2.remove(number, prime)
            factors.append((mpq(prime), count))
    count = 1
    for degree in (2, 3):
        while number > 1 and (root := gmpy2.iroot(number, degree))[1]:
            number, count = root[0], count * degree
    return [*factors, (mpq(number), count)] if number > 1 else factors


def polylog(order: int, argument: Scalar) -> Scalar:
    """Li₋ₛ(z) = Σ kˢ zᵏ over k ≥ 1, for s = `order` ≥ 0 and |z| < 1."""
    return Atom.of("polylog", order, argument).form() if argument else mpq(0)


def polylog_formula(order: int, argument: Scalar) -> Scalar:
    """The rational function that `polylog` names."""
    odds = argument / (1 - argument)
    terms = (int(c) * power(odds, k) for k, c in enumerate(surjections([order])[order].coeffs()))
    return total(terms) / (1 - argument) if order else odds


def kummer(a: Scalar, b: Scalar, argument: Scalar) -> Scalar:
    """₁F₁(a; b; z), which is E[exp(zX)] for X ~ Beta(a, b − a)."""
    return Atom.of("kummer", a, b, argument).form() if argument else mpq(1)


def dot_products(rows: Sequence[Sequence[Scalar]], columns: Sequence[Sequence[Scalar]]) -> list[list[Scalar]]:
    """Each row times each column. A product with many different terms is not multiplied out."""

    def packed(vector: Sequence[Scalar]) -> tuple[Sequence[Scalar], int, Atom]:
        monomials = {monomial for x in vector if isinstance(x, Form) for monomial in x.terms}
        return vector, len(monomials) or 1, Atom("vector", tuple(vector))

    packed_columns = [packed(column) for column in columns]
    return [
        [
            total(a * b for a, b in zip(row, column, strict=False) if a and b)
            if min(row_terms * column_terms, len(row)) <= _LONGEST_PLAIN_DOT
            else Atom("dot", (row_atom, column_atom)).form()
            for column, column_terms, column_atom in packed_columns
        ]
        for row, row_terms, row_atom in map(packed, rows)
    ]
