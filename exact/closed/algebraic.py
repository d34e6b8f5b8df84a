"""Real algebraic numbers: the roots of rational polynomials, and rational functions of one such root."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from flint import arb, arb_poly, fmpq_mat, fmpq_mpoly, fmpq_poly, fmpz_poly
from gmpy2 import mpq, mpz

from exactprob.exact.closed.balls import ball_decimal, bits_for, precisions, rational_ball
from exactprob.exact.closed.forms import Scalar, power
from exactprob.exact.closed.multivariate import ring
from exactprob.exact.closed.normal import UndecidedError
from exactprob.exact.closed.printing import form_text
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.closed.values import exact_value
from exactprob.exact.decimals import DEFAULT_DIGITS
from exactprob.exact.precision import working_precision
from exactprob.exact.rationals import to_mpq
from exactprob.exact.values import ExactValue, Value
from exactprob.support.progress import report

if TYPE_CHECKING:
    from sympy import Expr

# Lowest power first.
Coefficients = tuple[int, ...]

_HIGHEST_EAGER_DEGREE = 12


def _coefficients(polynomial: fmpz_poly) -> Coefficients:
    return tuple(map(int, polynomial.coeffs()))


def univariate(polynomial: fmpq_mpoly) -> fmpq_poly:
    """A FLINT multivariate polynomial that has one generator."""
    terms = polynomial.to_dict()
    return fmpq_poly([terms.get((degree,), 0) for degree in range(polynomial.total_degree() + 1)])


@lru_cache(maxsize=256)
def _real_roots(irreducible: Coefficients, bits: int) -> list[arb]:
    report("finding the roots of a polynomial")
    with working_precision(bits):
        roots = [root.real for root, _ in fmpz_poly(list(irreducible)).complex_roots() if root.imag.is_zero()]
        return sorted(roots, key=arb.mid)


@dataclass(frozen=True)
class Algebraic(ExactValue):
    """top(α)/bottom(α), where α is a real root of an irreducible polynomial, counted from the least.

    Digits come from α. The value's own polynomial can be far longer, and is found only for its text or for a tie.
    """

    polynomial: Coefficients
    index: int
    top: Coefficients = (0, 1)
    bottom: Coefficients = (1,)

    def image(self, top: fmpq_poly, bottom: fmpq_poly) -> Algebraic:
        """A rational function at this root."""
        above, below = top.numer() * bottom.denom(), bottom.numer() * top.denom()
        return Algebraic(self.polynomial, self.index, _coefficients(above), _coefficients(below))

    def ball(self, bits: int) -> arb:
        root = _real_roots(self.polynomial, bits)[self.index]
        with working_precision(bits):
            return arb_poly(list(self.top))(root) / arb_poly(list(self.bottom))(root)

    @cached_property
    def root(self) -> Algebraic:
        """The same number as a root of its own minimal polynomial, so that equal numbers are equal objects."""
        if (self.top, self.bottom) == ((0, 1), (1,)):
            return self
        modulus, top, bottom = (fmpq_poly(list(own)) for own in (self.polynomial, self.top, self.bottom))
        residue, rows = top * bottom.xgcd(modulus)[1] % modulus, []
        for _ in range(degree := modulus.degree()):
            rows.append([residue[column] for column in range(degree)])
            residue = residue.left_shift(1) % modulus
        # The characteristic polynomial of multiplying by the number is a power of its minimal polynomial.
        ((minimal, _),) = fmpq_mat(rows).charpoly().numer().factor_squarefree()[1]
        own = _coefficients(minimal)
        for bits in precisions(128):
            ball = self.ball(bits)
            if len(near := [index for index, root in enumerate(_real_roots(own, bits)) if root.overlaps(ball)]) == 1:
                return Algebraic(own, near[0])
        raise UndecidedError("two roots of a polynomial could not be told apart")

    @cached_property
    def radical(self) -> Scalar | None:
        """The number as a rational, or as a rational plus one radical, if it is such."""
        polynomial, index = fmpq_poly(list(self.root.polynomial)), self.root.index
        degree = polynomial.degree()
        centre = -polynomial[degree - 1] / (degree * polynomial[degree])
        constant, *middle, lead = polynomial(fmpq_poly([centre, 1])).coeffs()
        if any(middle):
            return None
        radicand = to_mpq(-constant / lead)
        is_below = radicand < 0 if degree % 2 else index == 0
        return to_mpq(centre) + power(abs(radicand), mpq(1, degree)) * (-1 if is_below else 1)

    def plainest(self) -> Value:
        """As a rational or a radical, where that is cheap to tell."""
        is_cheap = len(self.polynomial) <= _HIGHEST_EAGER_DEGREE + 1
        return exact_value(self.radical) if is_cheap and self.radical is not None else self

    @property
    def number(self) -> mpq | Expr:
        if self.radical is not None:
            return exact_value(self.radical).number
        import sympy

        return sympy.CRootOf(sympy.Poly(self.root.polynomial[::-1], sympy.Symbol("x")), self.root.index)

    def decimal(self, digits: int = DEFAULT_DIGITS) -> str | None:
        for attempt, bits in enumerate(precisions(max(128, bits_for(digits)))):
            if (text := ball_decimal(self.ball(bits), digits)) is not None:
                return text
            if attempt == 3 and self.radical is not None:
                return exact_value(self.radical).decimal(digits)
        raise UndecidedError("a value could not be separated from a rounding boundary at any precision")

    def size(self) -> int:
        degree = len(self.polynomial) - 1
        if degree <= _HIGHEST_EAGER_DEGREE:
            return sum(mpz(coefficient).num_digits() + 8 for coefficient in self.root.polynomial)
        root_digits, own_digits = (mpz(max(map(abs, own))).num_digits() for own in (self.polynomial, self.top))
        return degree * (max(len(self.top), len(self.bottom)) * root_digits + degree * (own_digits - 1)) // 2

    def _text(self) -> str:
        if self.radical is not None:
            return form_text(self.radical)
        terms = {(degree,): coefficient for degree, coefficient in enumerate(self.root.polynomial)}
        return f"CRootOf({form_text(Ratio(('x',), ring(1).from_dict(terms), ring(1).constant(1)))}, {self.root.index})"

    def __reduce__(self) -> tuple[type[Algebraic], tuple[object, ...]]:
        return Algebraic, (self.polynomial, self.index, self.top, self.bottom)


def roots_between(polynomial: fmpq_poly, low: mpq, high: mpq) -> list[mpq | Algebraic]:
    """The distinct roots in a closed interval, of a polynomial that is not 0.

    >>> [root.plainest().text() for root in roots_between(fmpq_poly([-2, 0, 1]), mpq(0), mpq(2))]
    ['sqrt(2)']
    """
    roots: list[mpq | Algebraic] = []
    for factor, _ in polynomial.numer().factor()[1]:
        own = _coefficients(factor)
        if len(own) == 2:
            roots += [root] if low <= (root := mpq(-own[0], own[1])) <= high else []
        else:
            every = (Algebraic(own, index) for index in range(len(_real_roots(own, 128))))
            roots += [root for root in every if _exceeds(root, low) and not _exceeds(root, high)]
    return roots


def _exceeds(irrational: Algebraic, bound: mpq) -> bool:
    for bits in precisions(128):
        with working_precision(bits):
            if 0 not in (gap := irrational.ball(bits) - rational_ball(bound)):
                return bool(gap > 0)
    raise UndecidedError("a root could not be separated from the end of a range")
