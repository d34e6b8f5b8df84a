"""Derivatives of closed forms, and the factors that make them vanish on a face of a box."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.exact.closed import forms, hypergeometric
from exactprob.exact.closed.algebraic import roots_between, univariate
from exactprob.exact.closed.folding import Substitution, substitute
from exactprob.exact.closed.forms import Base, Exp, Form, Scalar, from_terms, terms_of
from exactprob.exact.closed.nodes import Call, Fold
from exactprob.exact.closed.normal import UndecidedError, is_zero, simplified
from exactprob.exact.closed.printing import form_size
from exactprob.exact.closed.ratios import Coefficient, Ratio, fraction_in, parameter, polynomials_of, quotient
from exactprob.exact.closed.special import Function
from exactprob.exact.extremes.intervals import factors_of
from exactprob.exact.extremes.multilinear import is_multilinear
from exactprob.exact.extremes.optimum import Box
from exactprob.exact.extremes.signs import sign_over, vanishing_factors
from exactprob.support.progress import report

# One parameter and its value on a face, which may depend on the others.
Equation = tuple[str, Scalar]

_Pair = tuple[Scalar, Scalar]

_HIGHEST_ORDER_OF_A_ZERO = 200
_HIGHEST_UNFOLDED_ROOT = 4
_LONGEST_UNFOLDED = 50_000


class NoDerivativeError(ArithmeticError):
    """The derivative is no closed form."""


class _Derivative(Fold[_Pair]):
    """Its images are pairs of a value and its derivative."""

    def __init__(self, name: str, logarithms: dict[str, Scalar]) -> None:
        super().__init__()
        self.name, self.logarithms = name, logarithms

    def _logarithm(self, argument: Scalar) -> Ratio:
        symbol = next((s for s, own in self.logarithms.items() if own == argument), f"#log{len(self.logarithms)}")
        self.logarithms[symbol] = argument
        return parameter(symbol)

    def coefficient(self, value: Coefficient) -> _Pair:
        if not isinstance(value, Ratio):
            return value, mpq(0)
        slope = value.derivative(self.name)
        for symbol in self.logarithms.keys() & set(value.symbols):
            argument, inner = self(self.logarithms[symbol])
            slope += value.derivative(symbol) * inner / argument
        return value, slope

    def sum(self, terms: Sequence[_Pair]) -> _Pair:
        return forms.total(value for value, _ in terms), forms.total(slope for _, slope in terms)

    def product(self, factors: Sequence[_Pair]) -> _Pair:
        return functools.reduce(lambda f, g: (f[0] * g[0], f[0] * g[1] + f[1] * g[0]), factors)

    def exp(self, argument: _Pair) -> _Pair:
        value = forms.exp(argument[0])
        return value, value * argument[1]

    def power(self, base: _Pair, exponent: Coefficient) -> _Pair:
        value, growth = forms.power(base[0], exponent), self.coefficient(exponent)[1]
        lower = value * forms.power(base[0], -1) if isinstance(exponent, Ratio) else forms.power(base[0], exponent - 1)
        return value, lower * exponent * base[1] + (value * growth * self._logarithm(base[0]) if growth else 0)

    def polylog(self, order: int, argument: _Pair) -> _Pair:
        z, slope = argument
        return hypergeometric.polylog(order, z), hypergeometric.polylog(order + 1, z) * slope / z

    def kummer(self, a: _Pair, b: _Pair, argument: _Pair) -> _Pair:
        if a[1] or b[1]:
            raise NoDerivativeError
        z, slope = argument
        return hypergeometric.kummer(a[0], b[0], z), hypergeometric.kummer(a[0] + 1, b[0] + 1, z) * slope * a[0] / b[0]

    def call(self, function: Call, arguments: Sequence[_Pair]) -> _Pair:
        assert isinstance(function, Function)
        values, slope = [value for value, _ in arguments], arguments[-1][1] if arguments else mpq(0)
        return function.at(*values), slope and function.derivative(*values) * slope


def derivative(value: Scalar, name: str, logarithms: dict[str, Scalar]) -> Scalar:
    """A new symbol stands for the logarithm of each base, which is added to `logarithms`."""
    return _Derivative(name, logarithms)(value)[1]


def vanishes_on(value: Scalar, face: Equation) -> bool:
    """Whether a value is proved to be 0 all over a face."""
    try:
        return is_zero(substitute(value, dict([face])))
    except (ArithmeticError, UndecidedError):
        return False


class _Unfolding(Substitution):
    """Applies eᶻ = 1 + z·₁F₁(1; 2; z) and ₁F₁(1; b; z) = 1 + z·₁F₁(1; b + 1; z)/b to each z that is 0 on a face."""

    def __init__(self, face: Equation) -> None:
        super().__init__({})
        self.face = face

    def coefficient(self, value: Coefficient) -> Scalar:
        return value

    def exp(self, argument: Scalar) -> Scalar:
        start = substitute(argument, dict([self.face]))
        return forms.exp(start) * self.kummer(mpq(1), mpq(1), argument - start)

    def power(self, base: Scalar, exponent: Coefficient) -> Scalar:
        """For a root s with sᵈ = B, s = s₀ + (B − B₀)/(sᵈ⁻¹ + … + s₀ᵈ⁻¹); and 1/D = 1/D₀ − (D − D₀)/(D₀·D)."""
        value, start = forms.power(base, exponent), substitute(base, dict([self.face]))
        if isinstance(exponent, Ratio) or exponent.denominator > _HIGHEST_UNFOLDED_ROOT or start in (base, 0):
            return value
        first, count = forms.power(start, exponent), int(exponent.denominator)
        if count == 1 and exponent > 0:
            return value
        change = forms.power(base, abs(exponent.numerator)) - forms.power(start, abs(exponent.numerator))
        if count == 1:
            return first - change * first * value
        if exponent < 0:
            return value
        return first + change / forms.total(value**step * first ** (count - 1 - step) for step in range(count))

    def kummer(self, a: Scalar, b: Scalar, argument: Scalar) -> Scalar:
        if a != 1 or not vanishes_on(argument, self.face):
            return forms.exp(argument) if a == b else hypergeometric.kummer(a, b, argument)
        return 1 + argument * hypergeometric.kummer(a, b + 1, argument) / b


class Factored(NamedTuple):
    """ratio·unit·core: a rational function, an exponential, and the rest."""

    ratio: Coefficient
    unit: Scalar
    core: Scalar


def factored(value: Scalar, faces: Sequence[Equation] = ()) -> Factored:
    """A zero along any of `faces` moves into the ratio, so that it can cancel, and its sign is known near the face.

    >>> r = parameter("r")
    >>> factored(forms.exp(r) - 1 - r, [("r", mpq(0))])
    Factored(ratio=r**2/2, unit=mpq(1,1), core=hyper((1,), (3,), r))
    """
    if not isinstance(value, Form):
        return Factored(value, mpq(1), mpq(1))
    heaviest = max(value.terms, key=lambda monomial: _degree(value.terms[monomial]))
    unit = from_terms({frozenset(power for power in heaviest if isinstance(power[0], Exp)): mpq(1)})
    ratio, core = _content(value / unit)
    for face in faces:
        for _ in range(_HIGHEST_ORDER_OF_A_ZERO):
            report("removing a singularity")
            if form_size(core) > _LONGEST_UNFOLDED or not vanishes_on(core, face):
                break
            more, rest = _content(_Unfolding(face)(core))
            if not vanishes_on(more, face):
                break
            ratio, core = ratio * more, rest
    return Factored(ratio, unit, core)


def _degree(coefficient: Coefficient) -> int:
    if not isinstance(coefficient, Ratio):
        return 0
    return int(coefficient.numerator.total_degree() - coefficient.denominator.total_degree())


def _content(value: Scalar) -> tuple[Coefficient, Scalar]:
    """A rational function, and a form whose coefficients are polynomials without a common factor."""
    coefficients = list(terms_of(value).values())
    if len(coefficients) <= 1:
        return (coefficients[0], value / coefficients[0]) if coefficients else (mpq(0), mpq(1))
    ratios = [own for own in coefficients if isinstance(own, Ratio)]
    if not ratios:
        return mpq(1), value
    symbols = tuple(sorted({name for own in ratios for name in own.symbols}))
    tops, bottoms = zip(*(own.over(symbols) for own in ratios), strict=True)
    top = functools.reduce(lambda a, b: a.gcd(b), tops) if len(ratios) == len(coefficients) else tops[0] ** 0
    content = quotient(symbols, top, functools.reduce(lambda a, b: a * (b / a.gcd(b)), bottoms))
    return content, value / content


def sums_in(core: Scalar) -> list[tuple[Scalar, Coefficient]]:
    """Factors and their exponents, taking a closed form as a polynomial in its atoms. Short sums enclose far better."""
    if len(terms_of(core)) <= 2 or len(terms := terms_of(simplified(1 / core))) > 1:
        return [(core, 1)]
    ((monomial, coefficient),) = terms.items()
    sums = {(atom, count) for atom, count in monomial if isinstance(atom, Base) and not atom.is_radical}
    return [(1 / from_terms({monomial - sums: coefficient}), 1), *((atom.operands[0], -count) for atom, count in sums)]


def solved(polynomial: Coefficient) -> Equation | None:
    """Where a polynomial is 0, if it has degree 1 in some parameter."""
    for name in forms.symbols_of(polynomial):
        if len(coefficients := fraction_in(polynomial, name)[0]) == 2:
            return name, -coefficients[0] / coefficients[1]
    return None


def has_no_zero_inside(polynomial: Coefficient, box: Box) -> bool:
    """Whether it is proved that each zero of a polynomial lies in a face of the box that is made of zeros."""
    return all(_is_zero_only_on_faces(factor, box) for factor in vanishing_factors(polynomial, box))


def _is_zero_only_on_faces(factor: Ratio, box: Box) -> bool:
    if len(factor.symbols) > 1:
        return is_multilinear(factor) and bool(sign_over(factor, box))
    ends = box[factor.symbols[0]]
    return all(root in ends for root in roots_between(univariate(factor.numerator), *ends))


class _SquaresRooted(Substitution):
    def __init__(self, box: Box) -> None:
        super().__init__({})
        self.box = box
        self.kinks: list[Equation] = []

    def coefficient(self, value: Coefficient) -> Scalar:
        return value

    def power(self, base: Scalar, exponent: Coefficient) -> Scalar:
        if not isinstance(base, Ratio) or isinstance(exponent, Ratio) or exponent.denominator != 2:
            return forms.power(base, exponent)
        roots = []
        for factor, count in factors_of(base)[1]:
            if abs(count) > 1 and (sign := sign_over(factor, self.box)):
                roots.append((sign * factor) ** int(count / 2))
            elif abs(count) > 1 and len(factor.symbols) == 1 and (kink := solved(factor)):
                self.kinks.append(kink)
        root = math.prod(roots, start=mpq(1))
        return forms.power(root, 2 * exponent) * forms.power(base / root**2, exponent)


def without_rooted_squares(value: Scalar, box: Box) -> tuple[Scalar, list[Equation]]:
    """With √(f²) as f or −f where the box decides which, and the places at which to cut the box where it does not."""
    fold = _SquaresRooted(box)
    return fold(value), fold.kinks


def numerator_and_denominator(value: Coefficient) -> tuple[Coefficient, Coefficient]:
    return polynomials_of(value) if isinstance(value, Ratio) else (value, mpq(1))
