"""Proofs that a rational function keeps one sign while its parameters move in a box."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

from flint import fmpq, fmpq_mpoly

from exactprob.exact.closed.ratios import Coefficient, Ratio
from exactprob.exact.rationals import Ranges, to_fmpq
from exactprob.support import progress

_Box = list[tuple[fmpq, fmpq]]

_COEFFICIENT_BUDGET = 100_000
_MOST_BOXES = 400


def sign_over(value: Coefficient, ranges: Ranges) -> int | None:
    """1 if `value` is never negative where it is defined, else −1 if it is never positive, else 0.

    None says that neither was proved or refuted with reasonable effort.

    >>> from gmpy2 import mpq
    >>> from exactprob.exact.closed.ratios import parameter
    >>> p = parameter("p")
    >>> [sign_over(value, {"p": (mpq(0), mpq(1))}) for value in (p - p**2, p - 1, 3 * p - 1, (3 * p - 1) ** 2)]
    [1, -1, 0, 1]
    """
    if not isinstance(value, Ratio):
        return -1 if value < 0 else 1
    if fixed := {name: ranges[name][0] for name in value.symbols if ranges[name][0] == ranges[name][1]}:
        try:
            return sign_over(value.substitute(fixed), ranges)
        except ZeroDivisionError:
            return None
    constant, factors = value.factors()
    signs = [_polynomial_sign(factor, ranges, strict=False) for factor, count in factors if count % 2]
    if 0 in signs:
        # A squarefree factor changes sign across a whole hypersurface, which no other factor shares.
        return 0
    known = [sign for sign in signs if sign is not None]
    return math.prod(known, start=-1 if constant < 0 else 1) if len(known) == len(signs) else None


def vanishing_factors(value: Coefficient, ranges: Ranges) -> frozenset[Ratio]:
    """The factors of the numerator, less those that are proved to have no zero in the box."""
    if not isinstance(value, Ratio):
        return frozenset()
    factors = value.factors()[1]
    return frozenset(f for f, count in factors if count > 0 and not _polynomial_sign(f, ranges, strict=True))


def _polynomial_sign(factor: Ratio, ranges: Ranges, strict: bool) -> int | None:
    """The sign of a polynomial, by halving the box until its Bernstein coefficients agree. If strict, a zero is 0."""
    polynomial = factor.numerator
    box = [(to_fmpq(ranges[name][0]), to_fmpq(ranges[name][1])) for name in factor.symbols]
    low, high = _termwise_range(polynomial, box)
    if low > 0 or high < 0 or (not strict and 0 in (low, high)):
        return 1 if high > 0 else -1
    degrees = polynomial.degrees()
    # Each coefficient costs a pass over an axis, which matters once a degree is high.
    size = math.prod(int(degree) + 1 for degree in degrees) * (1 + int(max(degrees)) // 64)
    seen: set[bool] = set()
    pending = deque([(box, 0)])
    for _ in range(min(_MOST_BOXES, _COEFFICIENT_BUDGET // size)):
        progress.report("comparing expressions")
        box, depth = pending.popleft()
        terms = list(bernstein(polynomial, box).terms())
        corners = [c for powers, c in terms if all(e in (0, d) for e, d in zip(powers, degrees, strict=True))]
        signs = {coefficient > 0 for _, coefficient in terms}
        seen |= signs if len(signs) == 1 else {value > 0 for value in corners}
        if len(seen) > 1 or (strict and len(corners) < 2 ** len(box)):
            return 0
        if len(signs) > 1:
            axis = depth % len(box)
            start, end = box[axis]
            for half in (start, (start + end) / 2), ((start + end) / 2, end):
                pending.append(([*box[:axis], half, *box[axis + 1 :]], depth + 1))
        if not pending:
            return 1 if True in seen else -1
    return None


def _termwise_range(polynomial: fmpq_mpoly, box: _Box) -> tuple[fmpq, fmpq]:
    """Bounds that treat the terms as independent. They are exact for a linear form, in any number of parameters."""
    low = high = fmpq(0)
    for powers, coefficient in polynomial.terms():
        ends = [coefficient]
        for (start, end), power in zip(box, powers, strict=True):
            if power:
                values = [start**power, end**power, *([fmpq(0)] if start < 0 < end else [])]
                products = [known * value for known in ends for value in values]
                ends = [min(products), max(products)]
        low, high = low + ends[0], high + ends[-1]
    return low, high


def bernstein(polynomial: fmpq_mpoly, box: Sequence[tuple[fmpq | None, fmpq | None]]) -> fmpq_mpoly:
    """(1 + t)^degree · p((start + end·t)/(1 + t)) in each variable: the Bernstein coefficients, times binomials.

    One end may be None, for a half-line. Either way, positive t stands for the inside of the range.
    """
    context = polynomial.context()
    for axis, ((start, end), degree) in enumerate(zip(box, polynomial.degrees(), strict=True)):
        slices: list[dict[tuple[int, ...], fmpq]] = [{} for _ in range(degree + 1)]
        for powers, coefficient in polynomial.terms():
            slices[powers[axis]][(*powers[:axis], 0, *powers[axis + 1 :])] = coefficient
        t = context.gen(axis)
        polynomial, weight = context.constant(0), context.constant(1)
        above, below = (t + start, 1) if end is None else (end - t, 1) if start is None else (start + end * t, 1 + t)
        for terms in reversed(slices):
            polynomial = polynomial * above + context.from_dict(terms) * weight
            weight *= below
    return polynomial
