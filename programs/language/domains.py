"""Whether a constant stays in its domain, for every value that its parameters' ranges allow."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from flint import fmpq_poly
from gmpy2 import mpq

from exactprob.exact.rationals import to_fmpq, to_mpq
from exactprob.exact.ratios import Ratio, fraction_in

Ranges = Mapping[str, tuple[mpq, mpq]]

_MOST_PARAMETERS_TRIED = 8
_HIGHEST_DEGREE_SOLVED = 50


def violation(value: Any, ranges: Ranges, *, strict: bool = False) -> dict[str, mpq] | None:
    """Parameter values at which `value` is undefined or negative, or if `strict`, zero. None if none are found.

    With one parameter the search tries a point between each pair of roots. With several it tries the corners and
    the centre of their ranges, which decides for a value that is linear in each.
    """
    if not isinstance(value, Ratio):
        return {} if value < 0 or (strict and value == 0) else None
    if len(value.symbols) > _MOST_PARAMETERS_TRIED or not all(name in ranges for name in value.symbols):
        return None
    for values in _trial_points(value, ranges):
        point = dict(zip(value.symbols, values, strict=True))
        try:
            if violation(value.substitute(point), ranges, strict=strict) is not None:
                return point
        except ZeroDivisionError:
            return point
    return None


def _trial_points(value: Ratio, ranges: Ranges) -> Iterator[tuple[mpq, ...]]:
    box = [ranges[name] for name in value.symbols]
    yield from itertools.product(*box)
    yield tuple((low + high) / 2 for low, high in box)
    if len(box) == 1:
        ((low, high),) = box
        roots = [root for side in fraction_in(value, value.symbols[0]) for root in _real_roots(side)]
        marks = sorted({low, high, *(root for root in roots if low < root < high)})
        for left, right in itertools.pairwise(marks):
            yield from ((left,), ((left + right) / 2,))


def _real_roots(coefficients: list[mpq]) -> list[mpq]:
    """The rational roots, and rationals close to the other real ones."""
    if not 1 <= len(coefficients) - 1 <= _HIGHEST_DEGREE_SOLVED:
        return []
    polynomial = fmpq_poly([to_fmpq(c) for c in coefficients])
    near = [root.real.mid().man_exp() for root, _ in polynomial.complex_roots() if root.imag == 0]
    return [to_mpq(root) for root, _ in polynomial.roots()] + [int(m) * mpq(2) ** int(e) for m, e in near]
