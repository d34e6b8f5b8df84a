"""Partial fractions of a polynomial over powers of linear factors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar, power
from exactprob.exact.closed.normal import is_zero
from exactprob.exact.domains.domain import Domain
from exactprob.exact.domains.exact_domain import EXACT
from exactprob.programs.distributions.functions import Affine
from exactprob.programs.results.formulas.terms import Laurent, NoFormulaError, Shape, is_whole
from exactprob.support.progress import report


def taylor(polynomial: Laurent, poles: Any, point: Scalar, length: int) -> list[Scalar]:
    """The first coefficients about a point of polynomial·Π (1 − q·x)^−α."""
    domain: Domain = EXACT
    series = domain.polynomial([])
    for degree, coefficient in polynomial.items():
        report("finding a formula")
        series += Affine(mpq(0), mpq(1), degree).taylor(EXACT, point, length) * coefficient
    for q, order in poles:
        series = domain.multiply(series, Affine(mpq(1), -q, -int(order)).taylor(EXACT, point, length), length)
    return EXACT.coefficients(series, length)


def partial_fractions(shape: Shape, polynomial: Laurent) -> Iterator[tuple[Scalar, Any, Scalar]]:
    """(q, α, c) for each part c·(1 − q·x)^−α. Plain powers of x are left out."""
    is_alone = len(shape.poles) == 1 and min(polynomial) >= 0
    for q, order in shape.poles:
        if not (is_alone or all(is_whole(own) for _, own in shape.poles)):
            raise NoFormulaError("a variable whose shape is no whole number is added to one of another rate")
        others = shape.poles - {(q, order)}
        length = max(polynomial) + 1 if is_alone else int(order)
        length = min(length, int(order)) if is_whole(order) else length
        for step, coefficient in enumerate(taylor(polynomial, others, 1 / q, length)):
            if not is_zero(coefficient):
                yield q, order - step, coefficient * power(-q, -step)


def excess(shape: Shape, polynomial: Laurent) -> int:
    """The degree of the polynomial part, which is negative if there is none."""
    if not all(is_whole(order) for _, order in shape.poles):
        return -1
    return max(polynomial) - sum(int(order) for _, order in shape.poles)
