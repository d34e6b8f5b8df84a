"""The normalisers of the Gamma, Beta and beta prime kernels, times a polynomial. The cost is linear in its degree."""

from __future__ import annotations

from collections.abc import Callable

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar
from exactprob.exact.closed.hypergeometric import kummer
from exactprob.programs.integrals.algebra import (
    ONE,
    ZERO,
    Coefficients,
    derivative,
    holds,
    is_rational,
    replaced,
    symbols_in,
)
from exactprob.programs.integrals.rules.shapes import Line, NoClosedFormError, Shape
from exactprob.programs.integrals.signs import sign_in
from exactprob.programs.integrals.terms import Term, gamma

_MOST_KUMMER_TERMS = 30
_LARGEST_KUMMER_SHAPE = 2_000


def half_line(shape: Shape) -> tuple[Scalar, int] | None:
    """The finite limit and the direction of the other, if just one is finite."""
    if shape.low is not None and shape.high is None:
        return shape.low, 1
    return (shape.high, -1) if shape.high is not None and shape.low is None else None


def _nested(entries: Coefficients, step: Callable[[int], Scalar]) -> Scalar:
    """Σ cⱼ·step(0)⋯step(j − 1)."""
    total = entries[-1]
    for index in reversed(range(len(entries) - 1)):
        total = entries[index] + total * step(index)
    return total


def beta_function(a: Scalar, b: Scalar) -> Term:
    return gamma(a) * gamma(b) / gamma(a + b)


def beta_kernel(shape: Shape, low: Scalar, high: Scalar) -> list[Term]:
    """∫₀ʷ u^(a+j−1)·(w − u)^(b−1) du = w^(a+b+j−1)·B(a + j, b)."""
    a, b, width = shape.power_at(low) + ONE, shape.power_at(high) + ONE, high - low
    entries = shape.about(low, 1, (shape.line_at(low), shape.line_at(high)))
    total = _nested(entries, lambda j: width * (a + j) / (a + b + j))
    return shape.times(total, shape.raised(width, a + b - 1), beta_function(a, b))


def kummer_kernel(shape: Shape, low: Scalar, high: Scalar, exponent: Coefficients) -> list[Term]:
    """∫₀ʷ u^(a−1)·(w − u)^(b−1)·exp(c·u) du = w^(a+b−1)·B(a, b)·₁F₁(a; a + b; c·w), where all these are constants."""
    a, b, width = shape.power_at(low) + ONE, shape.power_at(high) + ONE, high - low
    ends = shape.line_at(low), shape.line_at(high)
    is_varying = any(name.startswith("#") for name in symbols_in((a, b, width, exponent[1])))
    if is_varying or shape.squares or shape.function or any(own not in ends for own in shape.singular_lines):
        raise NoClosedFormError
    shape.require_positive(a)
    shape.require_positive(b)
    entries = shape.about(low, 1, ends)
    if len(entries) > _MOST_KUMMER_TERMS or (is_rational(a + b) and a + b > _LARGEST_KUMMER_SHAPE):
        raise NoClosedFormError
    tilted = [own * kummer(a + j, a + b + j, exponent[1] * width) for j, own in enumerate(entries)]
    total = _nested(tilted, lambda j: width * (a + j) / (a + b + j))
    scale = Term(exponent=exponent[0] + exponent[1] * low)
    return shape.times(total, scale, shape.raised(width, a + b - 1), beta_function(a, b))


def beta_prime_kernel(shape: Shape, start: Scalar, side: int, other: Line) -> list[Term]:
    """∫₀^∞ u^(a+j−1)·(u + d)^−(a+b) du = d^(j−b)·B(a + j, b − j)."""
    a, gap = shape.power_at(start) + ONE, shape.distance(other, start)
    b = -other.power - a
    total = _nested(shape.about(start, side, (shape.line_at(start),)), lambda j: gap * (a + j) / (b - j - 1))
    return shape.times(total, shape.raised(gap, -b), beta_function(a, b))


def gamma_kernel(shape: Shape, start: Scalar, side: int) -> list[Term]:
    """∫₀^∞ u^(a+j−1)·exp(−r·uᵏ) du = Γ(s)/(|k|·rˢ), where s = (a + j)/k."""
    symbol, u, line = shape.symbol, shape.x, shape.line_at(start)
    if shape.squares or shape.function or any(own is not line for own in shape.singular_lines):
        raise NoClosedFormError
    exponent = replaced(shape.exponent, symbol, start + side * u)
    slope = derivative(exponent, symbol) * u
    order = derivative(slope, symbol) * u / slope
    if not is_rational(order) or not order or holds(offset := exponent - slope / order, symbol):
        raise NoClosedFormError
    k = mpq(order)
    rate, a, entries = -replaced(slope, symbol, ONE) / k, shape.power_at(start) + ONE, shape.about(start, side, (line,))
    while not entries[0] and (k != 1 or sign_in(a, shape.region) != 1):
        a, entries = a + 1, entries[1:]
    shape.require_positive(rate)
    shape.require_positive(a if k > 0 else -a - len(entries) + 1)
    scale = Term(1 / abs(k), exponent=offset + ZERO)
    if k == 1:
        return shape.times(_nested(entries, lambda j: (a + j) / rate), scale, gamma(a), shape.raised(rate, -a))
    parts = (
        shape.times(entry, scale, gamma((a + j) / k), shape.raised(rate, -(a + j) / k))
        for j, entry in enumerate(entries)
        if entry
    )
    return [term for part in parts for term in part]
