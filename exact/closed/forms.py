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
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import ClassVar, Self, TypeAlias, TypeGuard, cast

import gmpy2
from gmpy2 import mpq

from exactprob.exact.closed.integers import coarse_factors
from exactprob.exact.closed.nodes import Fold, Image, Node, Recipe
from exactprob.exact.closed.printing import form_size, form_text
from exactprob.exact.closed.ratios import RATIONAL_TYPES, Coefficient, Ratio
from exactprob.exact.sizes import check_bits, rational_power
from exactprob.support.progress import timed

Monomial = frozenset[tuple["Atom", Coefficient]]
Terms = dict[Monomial, Coefficient]
# Takes an amount of work, in products of two terms, and raises an error to stop what would be too long.
Spend = Callable[[int], None]

UNIT: Monomial = frozenset()

_LONGEST_EXPANSION = 600
_LONGEST_PLAIN_DOT = 8
_LONGEST_UNNAMED_BITS = 20_000


class Atom(Node):
    """A generator of closed forms. Equal atoms are one object, and an atom is younger than those inside it."""

    __slots__ = ("__weakref__", "is_arithmetic", "operands", "serial", "symbols")
    _known: ClassVar[weakref.WeakValueDictionary[tuple[object, ...], Atom]] = weakref.WeakValueDictionary()
    _serials = itertools.count()
    # Whether the atom is rational in its operands, and whether whole powers of it belong in the coefficient.
    is_rational_function: ClassVar[bool] = False
    is_radical: ClassVar[bool] = False

    def __init__(self, *operands: Scalar) -> None:
        super().__init__()
        self.operands = operands
        self.serial = next(self._serials)
        self.symbols: frozenset[str] = frozenset().union(*map(symbols_of, operands))
        self.is_arithmetic: bool = self.is_rational_function and all(
            operand.is_arithmetic for operand in operands if isinstance(operand, Form | Atom)
        )

    @classmethod
    def of(cls, *operands: Scalar | Vector) -> Self:
        key = (cls, *operands)
        return cast(Self, cls._known.get(key) or cls._known.setdefault(key, cls(*operands)))

    def form(self, exponent: Coefficient = 1) -> Form:
        return Form({frozenset({(self, exponent)}): mpq(1)})

    @property
    def is_positive(self) -> bool:
        """Whether its kind shows that it is never negative."""
        return False

    def is_positive_to(self, exponent: Coefficient) -> bool:
        """The same, given that it stands to this power: only what is not negative has roots."""
        return self.is_positive or not is_whole(exponent)

    @property
    def has_definition(self) -> bool:
        return False

    def definition(self, spend: Spend) -> Scalar:
        """The value in terms of other atoms, if it `has_definition`."""
        return self.form()

    def antilogarithm(self) -> Scalar | None:
        """The x of which this is the logarithm."""
        return None

    def parts(self) -> Iterator[Node]:
        return (operand for operand in self.operands if isinstance(operand, Node))

    def recipe(self) -> Recipe:
        return self.of, self.operands


class Exp(Atom):
    """e to a monomial. In a fold it stands for that monomial, so that the exponentials of a term become one."""

    __slots__ = ()
    is_positive = True

    def image(self, fold: Fold[Image]) -> Image:
        return fold(self.operands[0])


class Base(Atom):
    """Its operand, kept whole so that it can take any exponent."""

    __slots__ = ()
    is_rational_function = True
    has_definition = True

    def image(self, fold: Fold[Image]) -> Image:
        return fold(self.operands[0])

    def definition(self, spend: Spend) -> Scalar:
        return self.operands[0]


class Radical(Base):
    """An integer or a Ratio under a root."""

    __slots__ = ()
    is_radical = True
    is_positive = True


class Vector(Atom):
    """The entries of one side of a `Dot`. Its image is the list of theirs."""

    __slots__ = ()
    is_rational_function = True

    def image(self, fold: Fold[Image]) -> Image:
        return cast(Image, [fold(operand) for operand in self.operands])


class Dot(Atom):
    """The sum of the products of two vectors' entries."""

    __slots__ = ()
    is_rational_function = True
    has_definition = True

    def image(self, fold: Fold[Image]) -> Image:
        return fold.dot(*(cast(list[Image], fold(vector)) for vector in self.operands))

    def definition(self, spend: Spend) -> Scalar:
        products = []
        for a, b in zip(*(cast(Vector, vector).operands for vector in self.operands), strict=False):
            spend(len(terms_of(a)) * len(terms_of(b)))
            products.append(from_terms(multiply_terms(terms_of(a), terms_of(b))))
        return total(products)


class Form(Node):
    """A closed form that is not a Ratio on its face. `==` compares spellings; `normal.is_zero` compares values."""

    __slots__ = ("_hash", "_symbols", "terms")

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.ball = self.size = None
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
        """Whether only sums, products and powers occur inside."""
        return all(atom.is_arithmetic for monomial in self.terms for atom, _ in monomial)

    def __add__(self, other: Scalar) -> Scalar:
        return total((self, other)) if isinstance(other, _SCALAR_TYPES) else NotImplemented

    def __mul__(self, other: Scalar) -> Scalar:
        if isinstance(other, _COEFFICIENT_TYPES):
            return Form({monomial: c * other for monomial, c in self.terms.items()}) if other else mpq(0)
        if not isinstance(other, Form):
            return NotImplemented
        left, right = self.terms, other.terms
        if len(left) * len(right) > _LONGEST_EXPANSION:
            left, right = terms_of(as_one_term(self)), terms_of(as_one_term(other))
        return from_terms(multiply_terms(left, right))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Scalar:
        return self * -1

    def __sub__(self, other: Scalar) -> Scalar:
        return self + -other

    def __rsub__(self, other: Scalar) -> Scalar:
        return -self + other

    def __truediv__(self, other: Scalar) -> Scalar:
        if not isinstance(other, _SCALAR_TYPES):
            return NotImplemented
        if isinstance(other, Form) and len(other.terms) > 1:
            return mpq(1) if self == other else as_one_term(self) * power(other, -1)
        return self * power(other, -1)

    def __rtruediv__(self, other: Scalar) -> Scalar:
        return power(self, -1) * other

    def __pow__(self, exponent: Coefficient) -> Scalar:
        return power(self, exponent)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Form) and self.terms == other.terms

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __repr__(self) -> str:
        return form_text(self) if form_size(self) < 10_000 else "<a long closed form>"

    def parts(self) -> Iterator[Node]:
        return (atom for monomial in self.terms for atom, _ in monomial)

    def image(self, fold: Fold[Image]) -> Image:
        return fold.sum([_term_image(monomial, coefficient, fold) for monomial, coefficient in self.terms.items()])

    def recipe(self) -> Recipe:
        return _form_of, ([([exponent for _, exponent in m], c) for m, c in self.terms.items()], *self.parts())


Scalar: TypeAlias = mpq | Ratio | Form
_COEFFICIENT_TYPES = (*RATIONAL_TYPES, Ratio)
_SCALAR_TYPES = (*_COEFFICIENT_TYPES, Form)


def _term_image(monomial: Monomial, coefficient: Coefficient, fold: Fold[Image]) -> Image:
    factors, logarithm, roots = [fold.coefficient(coefficient)], [], dict[Coefficient, mpq]()
    for atom, exponent in monomial:
        if isinstance(atom, Exp):
            logarithm.append(fold.product([fold.coefficient(exponent), fold(atom)]))
        elif atom.is_radical and not atom.symbols:
            roots[exponent] = roots.get(exponent, 1) * atom.operands[0]
        else:
            factors.append(fold(atom) if exponent == 1 else fold.power(fold(atom), exponent))
    factors += [fold.power(fold.coefficient(base), exponent) for exponent, base in roots.items()]
    return fold.product([*factors, fold.exp(fold.sum(logarithm))] if logarithm else factors)


def _form_of(terms: list[tuple[list[Coefficient], Coefficient]], *atoms: Atom) -> Form:
    following = iter(atoms)
    return Form({frozenset((next(following), exponent) for exponent in exponents): c for exponents, c in terms})


def is_whole(value: Scalar) -> TypeGuard[mpq]:
    return not isinstance(value, Ratio | Form) and value.denominator == 1


def symbols_of(value: Scalar | Atom) -> Iterable[str]:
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


def multiply_monomials(left: Monomial, right: Monomial) -> tuple[Monomial, Coefficient]:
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


def as_one_term(value: Scalar) -> Scalar:
    """The same value as a single term."""
    return Base.of(value).form() if isinstance(value, Form) and len(value.terms) > 1 else value


def named(value: Scalar) -> Scalar:
    """The same value as one atom if it has grown long, so that it is not copied into all that is made of it."""
    terms = terms_of(value)
    bits = sum(c.numerator.bit_length() + c.denominator.bit_length() for c in terms.values() if isinstance(c, mpq))
    if bits <= _LONGEST_UNNAMED_BITS and len(terms) <= _LONGEST_EXPANSION // 10:
        return value
    return as_atom(value)


def as_atom(value: Scalar) -> Form:
    """The same value as one atom, whose powers are not multiplied out."""
    return Dot.of(Vector.of(value), Vector.of(1)).form()


def exp(argument: Scalar) -> Scalar:
    """e to any closed form.

    >>> exp(2 * exp(-1) - 3) * exp(3)
    exp(2*exp(-1))
    """
    exponentials, powers = [], []
    for monomial, coefficient in terms_of(argument).items():
        bases = [atom.antilogarithm() if exponent == 1 else None for atom, exponent in monomial]
        if len(bases) == 1 and bases[0] is not None:
            powers.append(power(bases[0], coefficient))
        else:
            exponentials.append((Exp.of(from_terms({monomial: mpq(1)})), coefficient))
    return math.prod(powers, start=from_terms({frozenset(exponentials): mpq(1)}))


def power(base: Scalar, exponent: Coefficient) -> Scalar:
    """base^exponent for a rational or Ratio exponent. Unless that is whole, the base must not be negative.

    >>> power(mpq(8, 3), mpq(1, 2))
    2*sqrt(6)/3
    """
    whole = is_whole(exponent)
    count = int(mpq(exponent)) if whole else 0
    if whole and count in (0, 1):
        return base if count else mpq(1)
    if not isinstance(base, Form):
        if not whole:
            return _radical(base, exponent)
        return base**exponent if isinstance(base, Ratio) else rational_power(mpq(base), count)
    if len(base.terms) > 1:
        if count > 0 and _expands_briefly(len(base.terms), count):
            return math.prod([base] * (count - 1), start=base)
        return Base.of(base).form(exponent)
    ((monomial, coefficient),) = base.terms.items()
    if not whole and not all(atom.is_positive_to(own) for atom, own in monomial):
        # Two factors of unknown sign cannot be rooted one by one.
        return Base.of(base).form(exponent)
    factors = (
        power(atom.operands[0], own * exponent) if atom.is_radical else atom.form(own * exponent)
        for atom, own in monomial
    )
    return math.prod(factors, start=power(coefficient, exponent))


def _expands_briefly(terms: int, exponent: int) -> bool:
    return terms * exponent <= 200 and math.comb(terms + exponent - 1, exponent) <= 100


def rising(start: Scalar, count: int) -> Scalar:
    """start·(start + 1)⋯(start + count − 1), multiplied in a balanced tree."""
    if not isinstance(start, Form | Ratio):
        check_bits(count * (abs(start.numerator) + count * start.denominator).bit_length())
        if start.denominator == 1 and 0 < start <= count:
            return mpq(gmpy2.comb(int(start) + count - 1, count) * gmpy2.fac(count))
    else:
        check_bits(count * count * (count.bit_length() + form_size(start)))
    level: list[Scalar] = [mpq(1), *(start + step for step in timed(range(count), "multiplying long numbers"))]
    while len(level) > 1:
        level = [
            a * b for a, b in timed(zip(level[::2], level[1::2], strict=False), "multiplying long numbers")
        ] + level[len(level) & ~1 :]
    return level[0]


def _radical(base: Coefficient, exponent: Coefficient) -> Scalar:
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
        factors = coarse_factors(base)
    result: Scalar = mpq(1)
    for factor, count in factors:
        own = exponent * count
        whole = 0 if isinstance(own, Ratio) else own.numerator // own.denominator
        result *= power(factor, whole) * (Radical.of(factor).form(own - whole) if own != whole else 1)
    return result


def dot_products(rows: Sequence[Sequence[Scalar]], columns: Sequence[Sequence[Scalar]]) -> list[list[Scalar]]:
    """Each row times each column. A product with many different terms is not multiplied out."""

    def packed(vector: Sequence[Scalar]) -> tuple[Sequence[Scalar], int, Atom]:
        monomials = {monomial for x in vector if isinstance(x, Form) for monomial in x.terms}
        return vector, len(monomials) or 1, Vector(*vector)

    packed_columns = [packed(column) for column in columns]
    return [
        [
            total(a * b for a, b in zip(row, column, strict=False) if a and b)
            if min(row_terms * column_terms, len(row)) <= _LONGEST_PLAIN_DOT
            else Dot(row_atom, column_atom).form()
            for column, column_terms, column_atom in packed_columns
        ]
        for row, row_terms, row_atom in map(packed, rows)
    ]
