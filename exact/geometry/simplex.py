"""Exact linear programming: min c·x over x ≥ 0 with A·x = b, or a proof that there is no such x."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import gmpy2
from flint import fmpz, fmpz_mat
from gmpy2 import mpq, mpz

from exactprob.exact.geometry.vectors import Rational, check_dimension, integer_multiple
from exactprob.support import progress


class Optimum(NamedTuple):
    """The least value, and the coordinates that are not 0 of a vertex that attains it."""

    value: mpq
    amounts: dict[int, mpq]


class LinearProgram:
    """The x ≥ 0 with Σ xⱼ·columnⱼ = target. Rows may be redundant.

    This is the revised simplex method in integers: the inverse of the basis is held times its determinant, so every
    division is exact (Edmonds 1967). The lexicographic ratio test rules out cycling. Phase one runs at once, from a
    basis of artificial variables; each objective then starts from the basis at which the last one ended. A shallow
    copy is independent.

    Cost: O(m² + m·n) products for each pivot, in FLINT, with m rows and n columns.

    >>> LinearProgram([[1, 0], [1, 1], [1, 2]], [1, mpq(1, 2)]).minimise([0, 1, 1])
    Optimum(value=mpq(1,4), amounts={0: mpq(3,4), 2: mpq(1,4)})
    """

    def __init__(self, columns: Sequence[Sequence[Rational]], target: Sequence[Rational]) -> None:
        check_dimension(size := len(target))
        # Each row is scaled so that its coefficients are integers and its target is not negative.
        rows = [[column[row] for column in columns] for row in range(size)]
        self._scales = [
            gmpy2.lcm(*(entry.denominator for entry in row)) * (-1 if value < 0 else 1)
            for row, value in zip(rows, target, strict=True)
        ]
        self._denominator = gmpy2.lcm(*(value.denominator for value in target))
        self._rows = [[int(entry * scale) for entry in row] for row, scale in zip(rows, self._scales, strict=True)]
        self._matrix = fmpz_mat(size, len(columns), [entry for row in self._rows for entry in row])
        values = [int(value * scale * self._denominator) for value, scale in zip(target, self._scales, strict=True)]
        self._values = fmpz_mat(size, 1, values)
        self._inverse = fmpz_mat(size, size, [int(i == j) for i in range(size) for j in range(size)])
        self._determinant = fmpz(1)
        # The column in each position of the basis, or None for an artificial variable.
        self._basis: list[int | None] = [None] * size

        nothing = [0] * len(columns)
        gains = self._descend(nothing, 1, range(len(columns)))
        self._first_prices = self._prices(nothing, 1)
        self.is_feasible = not any(self._values[row, 0] for row in range(size) if self._basis[row] is None)
        # Any other column would bring an artificial variable back above 0.
        self._usable = [column for column, gain in enumerate(gains) if not gain]

    def certificate(self) -> list[mpz] | None:
        """None if there is a solution; else y with y·column ≤ 0 for all columns, and y·target > 0 (Farkas)."""
        if self.is_feasible:
            return None
        prices = zip(self._first_prices.entries(), self._scales, strict=True)
        return integer_multiple([int(price) * scale for price, scale in prices])

    def minimise(self, costs: Sequence[Rational]) -> Optimum:
        """The program must be feasible, and the objective bounded below."""
        assert self.is_feasible
        self._descend(list(map(int, integer_multiple(costs))), 0, self._usable)
        scale = int(self._determinant) * self._denominator
        basic = zip(self._basis, self._values.entries(), strict=True)
        amounts = dict(sorted((j, mpq(int(value), scale)) for j, value in basic if j is not None and value))
        return Optimum(sum((costs[column] * amount for column, amount in amounts.items()), mpq(0)), amounts)

    def _prices(self, costs: Sequence[int], artificial: int) -> fmpz_mat:
        basic = [artificial if column is None else costs[column] for column in self._basis]
        return fmpz_mat(1, len(basic), basic) * self._inverse

    def _descend(self, costs: Sequence[int], artificial: int, usable: Sequence[int]) -> list[fmpz]:
        """Pivot until no usable column lowers the objective. Return each column's gain, which is then not positive."""
        cost_row = fmpz_mat(1, len(costs), costs)
        while True:
            progress.report("solving a linear program")
            gains = (self._prices(costs, artificial) * self._matrix - cost_row * self._determinant).entries()
            entering = max(usable, key=gains.__getitem__, default=None)
            if entering is None or gains[entering] <= 0:
                return gains
            self._pivot(entering)

    def _pivot(self, entering: int) -> None:
        size = len(self._basis)
        direction = self._inverse * fmpz_mat(size, 1, [row[entering] for row in self._rows])
        leaving = self._leaving_row(direction.entries())
        pivot, determinant = direction[leaving, 0], self._determinant
        # With this entry the update below leaves the pivot's own row as it is.
        direction[leaving, 0] = pivot - determinant
        row = fmpz_mat(1, size, [self._inverse[leaving, column] for column in range(size)])
        self._inverse = (self._inverse * pivot - direction * row) / determinant
        self._values = (self._values * pivot - direction * self._values[leaving, 0]) / determinant
        self._determinant, self._basis = pivot, [*self._basis[:leaving], entering, *self._basis[leaving + 1 :]]

    def _leaving_row(self, direction: Sequence[fmpz]) -> int:
        tied = [row for row, step in enumerate(direction) if step > 0]
        assert tied, "the objective is unbounded"
        for matrix, column in [(self._values, 0), *((self._inverse, column) for column in range(len(direction)))]:
            if len(tied) == 1:
                break
            ratios = [mpq(int(matrix[row, column]), int(direction[row])) for row in tied]
            least = min(ratios)
            tied = [row for row, ratio in zip(tied, ratios, strict=True) if ratio == least]
        return tied[0]


def farkas_certificate(columns: Sequence[Sequence[Rational]], target: Sequence[Rational]) -> list[mpz] | None:
    """None if `target` is a non-negative combination of `columns`; else y with y·column ≤ 0 for all, and y·target > 0.

    >>> farkas_certificate([[1, 0], [1, 1]], [2, 1]), farkas_certificate([[1, 0], [1, 1]], [1, 2])
    (None, [mpz(-1), mpz(1)])
    """
    return LinearProgram(columns, target).certificate()
