"""Integrals of powers of lines and quadratics, of rational functions, and of powers of a logarithm.

Convergence is checked first. After that, whatever is infinite in an antiderivative at a limit cancels, and is left out.
"""

from __future__ import annotations

import math

from gmpy2 import mpq

from exactprob.exact.closed import forms, special
from exactprob.exact.closed.forms import Scalar, is_whole
from exactprob.exact.closed.normal import is_zero
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.extremes.intervals import factors_of
from exactprob.programs.integrals.algebra import (
    HALF,
    ONE,
    ZERO,
    Coefficients,
    antiderivative,
    are_equal,
    horner,
    is_rational,
    replaced,
)
from exactprob.programs.integrals.rules import kernels
from exactprob.programs.integrals.rules.partial_fractions import partial_fractions
from exactprob.programs.integrals.rules.shapes import Limit, Line, NoClosedFormError, Shape
from exactprob.programs.integrals.signs import root_of
from exactprob.programs.integrals.terms import Term

_HIGHEST_REDUCED_POWER = 60
_LOWEST_KERNEL_DEGREE = 8


def algebraic_integral(shape: Shape) -> list[Term]:
    """Of a shape without an exponential, whose function is at most a logarithm."""
    _check_convergence(shape)
    low, high, singular = shape.low, shape.high, shape.singular_lines
    if shape.function is not None:
        return _with_logarithm(shape, shape.function)
    inner = [line for line in singular if not (are_equal(line.root, low) or are_equal(line.root, high))]
    if low is not None and high is not None and not shape.squares and not inner:
        if singular or sum(mpq(line.power) for line in shape.lines) >= _LOWEST_KERNEL_DEGREE:
            return kernels.beta_kernel(shape, low, high)
        return _polynomial_part(shape, shape.polynomial())
    if (ray := kernels.half_line(shape)) and not shape.squares and len(inner) == 1:
        return kernels.beta_prime_kernel(shape, *ray, inner[0])
    if len(singular) == 1 and not shape.squares:
        return _of_line(shape, singular[0], shape.about(singular[0].root, singular[0].side))
    if len(shape.squares) == 1 and not singular:
        return _of_square(shape, *shape.squares[0], shape.polynomial())
    if all(is_whole(own) for own in (*(line.power for line in singular), *(count for _, count in shape.squares))):
        return _rational(shape)
    if len(singular) == 2 and not shape.squares and all(_is_odd_half(line.power) for line in singular):
        least, most = sorted(mpq(line.power) for line in singular)
        distances = [shape.distance(line) for line in singular]
        spare = (forms.power(shape.distance(line), line.power - least) for line in singular)
        if least >= -HALF and most <= _HIGHEST_REDUCED_POWER:
            return _of_square(shape, math.prod(distances), least, math.prod(spare, start=shape.polynomial()))
    raise NoClosedFormError


def _is_odd_half(count: Scalar) -> bool:
    return is_rational(count) and count.denominator == 2


def _check_convergence(shape: Shape) -> None:
    for line in filter(None, map(shape.line_at, (shape.low, shape.high))):
        # A logarithm may be 0 at a limit, and so make up for a pole there.
        is_pole = shape.sign(line.power + 1) <= 0
        if is_pole and shape.function and is_zero(replaced(shape.function.operands[0], shape.symbol, line.root) - 1):
            raise NoClosedFormError
        shape.require_positive(line.power + 1)
    if shape.low is None or shape.high is None:
        degree = sum((len(shape.entries(base)) - 1) * count for base, count in shape.factors)
        powers = [*(line.power for line in shape.lines), *(2 * count for _, count in shape.squares)]
        shape.require_positive(-1 - degree - forms.total(powers))


def _limits(shape: Shape) -> tuple[tuple[Limit, int], tuple[Limit, int]]:
    return (shape.high, 1), (shape.low, -1)


def _polynomial_part(shape: Shape, polynomial: Scalar) -> list[Term]:
    whole = antiderivative(polynomial, shape.symbol)
    values = [replaced(whole, shape.symbol, limit) * turn for limit, turn in _limits(shape) if limit is not None]
    return shape.times(sum(values, ZERO))


def _with_logarithm(shape: Shape, function: special.Function) -> list[Term]:
    entries = shape.entries(function.operands[0])
    if len(entries) != 2 or shape.squares:
        raise NoClosedFormError
    root = -entries[0] / entries[1]
    line = shape.line_at(root) or Line(root, shape.sign(entries[1]), 0)
    if any(own is not line for own in shape.singular_lines):
        raise NoClosedFormError
    return _of_line(shape, line, shape.about(root, line.side, (line,)), entries[1] * line.side, shape.degree)


def _of_line(shape: Shape, line: Line, entries: Coefficients, scale: Scalar = ONE, degree: int = 0) -> list[Term]:
    """∫ u^(s−1)·Lⁿ du = uˢ·Σᵢ (−1)ⁱ·n!/(n − i)!·L^(n−i)/s^(i+1), or L^(n+1)/(n + 1) at s = 0, for L = log(scale·u)."""
    found = []
    for limit, turn in _limits(shape):
        if limit is None or are_equal(limit, line.root):
            continue
        u, sums = shape.distance(line, limit), []
        has_logarithm = degree or (is_whole(line.power) and line.power < 0)
        logarithm = logarithm_of(shape, scale * u) if has_logarithm else ONE
        for j, entry in enumerate(entries):
            if not entry:
                sums.append(ZERO)
            elif s := line.power + j + ONE:
                steps = (math.perm(degree, i) * logarithm ** (degree - i) / (-s) ** i for i in range(degree + 1))
                sums.append(entry * forms.total(steps) / s)
            else:
                sums.append(entry * logarithm ** (degree + 1) / (degree + 1))
        found += shape.times(horner(sums, u) * (turn * line.side), shape.raised(u, line.power + 1))
    return found


def logarithm_of(shape: Shape, value: Scalar) -> Scalar:
    """As a sum over the factors, where their signs are known."""
    root = shape.raised(value, HALF)
    if root.gammas or any(is_whole(count) for count in root.powers.values()):
        return special.log(value)
    parts = [special.log(root.front), root.exponent, *(special.log(base) * own for base, own in root.powers.items())]
    return 2 * forms.total(parts)


def _rational(shape: Shape) -> list[Term]:
    lines = shape.singular_lines
    poles = [(shape.distance(line), mpq(line.power)) for line in lines] + [(b, mpq(n)) for b, n in shape.squares]
    if any(count > 0 for _, count in poles) or -sum(count for _, count in poles) > _HIGHEST_REDUCED_POWER:
        raise NoClosedFormError
    bases = [(shape.entries(base), -int(count)) for base, count in poles]
    whole, numerators = partial_fractions(shape.entries(shape.polynomial()), bases)
    found = _polynomial_part(shape, horner(whole, shape.x))
    for line, own in zip(lines, numerators, strict=False):
        found += _of_line(shape, line, shape.entries(horner(own, line.root + line.side * shape.x)))
    for square, own in zip(shape.squares, numerators[len(lines) :], strict=True):
        found += _of_square(shape, *square, horner(own, shape.x))
    return found


def _of_square(shape: Shape, base: Scalar, count: Scalar, polynomial: Scalar) -> list[Term]:
    """With Q = a·u² + s about its centre, the polynomial is a sum of powers of Q, each alone or times u."""
    c, b, a = shape.entries(base)
    centre, s = -b / (2 * a), c - b * b / (4 * a)
    entries = shape.entries(replaced(polynomial, shape.symbol, centre + shape.x))
    is_kernel = all(limit is None or are_equal(limit, centre) for limit in (shape.low, shape.high))
    if is_kernel and not shape.singular_lines and len(shape.squares) == 1:
        return _student_kernel(shape, a, s, count, entries)
    even, odd = (shape.entries(horner(own, (shape.x - s) / a)) for own in (entries[::2], entries[1::2]))
    if any(even) and not (is_whole(2 * count) and abs(mpq(count)) + len(even) <= _HIGHEST_REDUCED_POWER):
        raise NoClosedFormError
    total: Scalar = ZERO
    for limit, turn in _limits(shape):
        at = _Square(shape, a, s, None if limit is None else limit - centre, turn)
        total += turn * forms.total(entry * at.even(count + j) for j, entry in enumerate(even) if entry)
        total += turn * forms.total(entry * at.odd(count + j) for j, entry in enumerate(odd) if entry)
    return shape.times(total)


def _student_kernel(shape: Shape, a: Scalar, s: Scalar, count: Scalar, entries: Coefficients) -> list[Term]:
    """∫₀^∞ u^(2h−1)·(a·u² + s)ᵉ du = s^(e+h)·a^−h·B(h, −e − h)/2."""
    found = []
    for k, entry in enumerate(entries):
        if sides := (shape.high is None) + (shape.low is None) * (-1) ** k:
            h = mpq(k + 1, 2)
            factors = shape.raised(s, count + h), shape.raised(a, -h), kernels.beta_function(h, -count - h)
            found += shape.times(entry * sides / 2, *factors)
    return found


class _Square:
    """Antiderivatives for Q = a·u² + s at one u, which is None for turn·∞."""

    def __init__(self, shape: Shape, a: Scalar, s: Scalar, u: Limit, turn: int) -> None:
        self.shape, self.a, self.s, self.u, self.turn = shape, a, s, u, turn

    def _root(self, value: Scalar) -> Scalar:
        return root_of(self._with_signs(value), self.shape.region)

    def _with_signs(self, value: Scalar) -> Scalar:
        """The value, once the sign is known of each square that can leave its root."""
        for part, count in factors_of(value)[1] if isinstance(value, Ratio) else ():
            if not count % 2:
                self.shape.sign(part)
        return value

    def _power(self, count: Scalar) -> Scalar:
        if self.u is None or is_zero(square := self.a * self.u * self.u + self.s):
            return ZERO
        return self.shape.raised(square if is_whole(count) else self._with_signs(square), count).value()

    def _times_u(self, count: mpq) -> Scalar:
        if self.u is None:
            return self.turn / self._root(self.a) if count == -HALF else ZERO
        return self.u * self._power(count)

    def odd(self, count: Scalar) -> Scalar:
        """∫ u·Qᵉ du."""
        if count != -1:
            return self._power(count + 1) / (2 * self.a * (count + 1))
        return logarithm_of(self.shape, self.a if self.u is None else self._power(1)) / (2 * self.a)

    def even(self, count: mpq) -> Scalar:
        """J(e) = ∫ Qᵉ du, by (2e + 1)·J(e) = u·Qᵉ + 2e·s·J(e − 1)."""
        if is_whole(count):
            e, value = (ZERO, self._times_u(ZERO)) if count >= 0 else (-ONE, self._arctangent())
        else:
            e, value = -HALF, self._arcsine() if count >= -HALF else ZERO
        while e < count:
            e += 1
            value = (self._times_u(e) + 2 * e * self.s * value) / (2 * e + 1)
        while e > count:
            value = ((2 * e + 1) * value - self._times_u(e)) / (2 * e * self.s)
            e -= 1
        return value

    def _arctangent(self) -> Scalar:
        scale = self._root(self.a / self.s)
        return (special.PI * self.turn / 2 if self.u is None else special.atan(self.u * scale)) / (self.s * scale)

    def _arcsine(self) -> Scalar:
        """Or its hyperbolic kin, if a is positive."""
        assert self.u is not None
        if self.shape.sign(self.a) < 0:
            scale = self._root(-self.a)
            return 2 * special.atan(scale * self.u / (self._root(self.s) + self._power(HALF))) / scale
        scale, side, size = self._root(self.a), self.shape.sign(self.u), self._root(self.s * self.shape.sign(self.s))
        return side and side * (special.log(side * scale * self.u + self._power(HALF)) - special.log(size)) / scale
