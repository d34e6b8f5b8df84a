"""Partial fractions of polynomials whose coefficients are any scalars, in time quadratic in the degree."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence

from exactprob.exact.closed.forms import Scalar, total
from exactprob.exact.closed.normal import is_zero, simplified
from exactprob.programs.integrals.algebra import ONE, ZERO, Coefficients
from exactprob.programs.integrals.rules.shapes import NoClosedFormError
from exactprob.support.progress import report


def _product(left: Coefficients, right: Coefficients) -> Coefficients:
    return [
        total(own * right[degree - index] for index, own in enumerate(left) if 0 <= degree - index < len(right))
        for degree in range(len(left) + len(right) - 1)
    ]


def _sum(left: Coefficients, right: Coefficients, scale: Scalar = ONE) -> Coefficients:
    return [a + b * scale for a, b in itertools.zip_longest(left, right, fillvalue=ZERO)]


def _divided(top: Coefficients, bottom: Coefficients) -> tuple[Coefficients, Coefficients]:
    quotient, rest = [], [*top, *[ZERO] * (len(bottom) - 1 - len(top))]
    while len(rest) >= len(bottom):
        quotient.append(rest.pop() / bottom[-1])
        for index, own in enumerate(bottom[:-1], len(rest) - len(bottom) + 1):
            rest[index] -= own * quotient[-1]
    return quotient[::-1], rest


def _inverse(value: Coefficients, base: Coefficients) -> Coefficients:
    """Modulo a base of degree 1 or 2, through the conjugate."""
    _, rest = _divided(value, base)
    conjugate = [rest[0] - rest[1] * base[1] / base[2], -rest[1]] if len(base) == 3 else [ONE]
    norm = simplified(_divided(_product(rest, conjugate), base)[1][0])
    if is_zero(norm):
        raise NoClosedFormError
    return [own / norm for own in conjugate]


def partial_fractions(
    top: Coefficients, poles: Sequence[tuple[Coefficients, int]]
) -> tuple[Coefficients, list[Coefficients]]:
    """W and the Nᵢ with top/Π Bᵢ^nᵢ = W + Σ Nᵢ/Bᵢ^nᵢ, for coprime bases of degree 1 or 2."""
    powers = [functools.reduce(_product, [base] * count) for base, count in poles]
    numerators = []
    for index, (base, count) in enumerate(poles):
        others = functools.reduce(_product, powers[index + 1 :], [ONE])
        inverse, numerator, place = _inverse(others, base), [ZERO], [ONE]
        for _ in range(count):
            report("finding partial fractions")
            digit = [simplified(own) for own in _divided(_product(_divided(top, base)[1], inverse), base)[1]]
            top = _divided(_sum(top, _product(digit, others), -ONE), base)[0] or [ZERO]
            numerator, place = _sum(numerator, _product(digit, place)), _product(place, base)
        numerators.append(numerator)
    return top, numerators
