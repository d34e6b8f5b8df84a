"""Exact linear programming: a non-negative solution of A·x = b, or a proof that there is none."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.support import progress
from exactprob.support.errors import LimitError
from exactprob.support.limits import MAX_POLYTOPE_DIMENSION


def check_dimension(size: int) -> None:
    """Refuse work that needs a square matrix of this size, if that is too large."""
    if size > MAX_POLYTOPE_DIMENSION:
        raise LimitError(f"a polytope has {size:,} coordinates; the limit for this is {MAX_POLYTOPE_DIMENSION:,}")


def integer_multiple(vector: Sequence[Any]) -> list[mpz]:
    """The shortest vector of integers with the direction of a vector of rationals."""
    scale = gmpy2.lcm(*(entry.denominator for entry in vector))
    entries = [entry.numerator * (scale // entry.denominator) for entry in vector]
    divisor = gmpy2.gcd(*entries)
    return [entry // divisor for entry in entries] if divisor > 1 else entries


def dot(left: Sequence[Any], right: Sequence[Any]) -> Any:
    return sum(map(operator.mul, left, right))


def farkas_certificate(columns: Sequence[Sequence[mpz]], target: Sequence[mpz]) -> list[mpz] | None:
    """None if `target` is a non-negative combination of `columns`; else y with y·column ≤ 0 for all, and y·target > 0.

    This is phase one of the revised simplex method in integers: the inverse of the basis is held times its
    determinant, so every division is exact (Edmonds 1967). The lexicographic ratio test rules out cycling.

    Cost: O(m² + m·n) products for each pivot, with m rows and n columns.

    >>> farkas_certificate([[1, 0], [1, 1]], [2, 1]), farkas_certificate([[1, 0], [1, 1]], [1, 2])
    (None, [mpz(-1), mpz(1)])
    """
    check_dimension(size := len(target))
    signs = [-1 if entry < 0 else 1 for entry in target]
    # Each row is a row of the inverse followed by its basic variable's value. The last row holds the objective.
    rows = [[mpz(signs[i] * (i == j)) for j in range(size)] + [mpz(abs(target[i]))] for i in range(size)]
    rows.append([sum(column) for column in zip(*rows, strict=True)])
    determinant = mpz(1)
    while rows[-1][-1]:
        progress.report("solving a linear program")
        prices = rows[-1][:-1]
        entering = max(columns, key=lambda column: dot(prices, column), default=None)
        if entering is None or dot(prices, entering) <= 0:
            return integer_multiple(prices)
        direction = [dot(row, entering) for row in rows]
        leaving = _leaving_row(rows, direction, signs)
        pivot, pivot_row = direction[leaving], rows[leaving]
        rows = [
            row
            if row is pivot_row
            else [(pivot * a - step * b) // determinant for a, b in zip(row, pivot_row, strict=True)]
            for row, step in zip(rows, direction, strict=True)
        ]
        determinant = pivot
    return None


def _leaving_row(rows: list[list[mpz]], direction: list[mpz], signs: list[int]) -> int:
    tied = [i for i in range(len(signs)) if direction[i] > 0]
    for column, sign in [(-1, 1), *enumerate(signs)]:
        ratios = [mpq(sign * rows[i][column], direction[i]) for i in tied]
        least = min(ratios)
        tied = [i for i, ratio in zip(tied, ratios, strict=True) if ratio == least]
        if len(tied) == 1:
            break
    return tied[0]
