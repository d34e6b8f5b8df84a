"""The two series that closed forms name: the moments of a geometric law, and the transform of a beta law."""

from __future__ import annotations

import math

from flint import fmpz_poly
from gmpy2 import mpq

from exactprob.exact.closed.forms import Atom, Scalar, Spend, exp, is_whole, power, total
from exactprob.exact.closed.nodes import Fold, Image
from exactprob.exact.closed.polylogs import surjections


class Polylog(Atom):
    __slots__ = ("order",)
    is_rational_function = True
    has_definition = True

    def __init__(self, order: int, argument: Scalar) -> None:
        super().__init__(order, argument)
        self.order = order

    def image(self, fold: Fold[Image]) -> Image:
        return fold.polylog(self.order, fold(self.operands[1]))

    def definition(self, spend: Spend) -> Scalar:
        spend(self.order**2 // 4)
        return polylog_formula(self.order, self.operands[1])


def polylog(order: int, argument: Scalar) -> Scalar:
    """Li₋ₛ(z) = Σ kˢ zᵏ over k ≥ 1, for s = `order` ≥ 0 and |z| < 1."""
    return Polylog.of(order, argument).form() if argument else mpq(0)


def polylog_formula(order: int, argument: Scalar) -> Scalar:
    """The rational function that `polylog` names."""
    odds = argument / (1 - argument)
    return _polynomial_at(surjections([order])[order], odds) / (1 - argument) if order else odds


class Kummer(Atom):
    __slots__ = ()

    def image(self, fold: Fold[Image]) -> Image:
        return fold.kummer(*map(fold, self.operands))

    @property
    def has_definition(self) -> bool:
        return all(map(is_whole, self.operands[:2]))

    def definition(self, spend: Spend) -> Scalar:
        """∫₀¹ p(x)·exp(zx) dx for the density p of Beta(a, b − a), by parts."""
        (a, b), z = (int(mpq(x)) for x in self.operands[:2]), self.operands[2]
        spend(4 * b + b**3 // 10**6)
        density = fmpz_poly([1, -1]) ** (b - a - 1) * fmpz_poly([0] * (a - 1) + [(b - 1) * math.comb(b - 2, a - 1)])
        at_one, at_zero = [0], [0]
        while not density.is_zero():
            at_one.append(density(1))
            at_zero.append(density(0))
            density = -density.derivative()
        inverse = power(z, -1)
        return exp(z) * _polynomial_at(fmpz_poly(at_one), inverse) - _polynomial_at(fmpz_poly(at_zero), inverse)


def kummer(a: Scalar, b: Scalar, argument: Scalar) -> Scalar:
    """₁F₁(a; b; z), which is E[exp(zX)] for X ~ Beta(a, b − a)."""
    return Kummer.of(a, b, argument).form() if argument else mpq(1)


def _polynomial_at(polynomial: fmpz_poly, point: Scalar) -> Scalar:
    return total(int(c) * power(point, k) for k, c in enumerate(polynomial.coeffs()))
