"""The density of a continuous result, as a formula and in numbers. Importing this module loads SymPy."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import sympy
from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_of, ball_power, precisions, rational_ball
from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.exact.closed.normal import UndecidedError
from exactprob.exact.closed.values import exact_value
from exactprob.exact.precision import working_precision
from exactprob.exact.rationals import to_rational
from exactprob.programs.results.formulas.expressions import Formula, cases, tidy
from exactprob.programs.results.formulas.laws import Law
from exactprob.programs.results.formulas.pieces import Cell, Piece, cells_of, inverted, piece_of
from exactprob.programs.results.formulas.source import Source
from exactprob.programs.results.formulas.terms import is_whole
from exactprob.support.errors import InputError
from exactprob.support.progress import report

_FLOAT_BITS = 53
_LEAST_FLOAT_EXPONENT = -1075


class Density(Formula):
    """The density of the part of a result that has one. `atoms` has the position and the mass of the rest."""

    def __init__(self, source: Source, law: Law | None, symbol: str) -> None:
        if law is None:
            pieces, atoms = inverted(source.function)
        else:
            pieces, atoms = ([], {law.constants[0]: mpq(1)}) if law.name == "Dirac" else ([piece_of(law)], {})
        self.symbol = symbol
        self._cells, self._are_disjoint = cells_of(pieces, symbol)
        positions = list(atoms) if any(map(symbols_of, atoms)) else sorted(atoms, key=mpq)
        self.atoms = [(exact_value(position), exact_value(atoms[position])) for position in positions]

    @cached_property
    def expression(self) -> sympy.Expr:
        x = sympy.Symbol(self.symbol)
        pairs = []
        for cell in self._cells:
            inside = x >= tidy(cell.start)
            if cell.stop is not None:
                inside &= x <= tidy(cell.stop) if cell is self._cells[-1] else x < tidy(cell.stop)
            pairs.append((sympy.Add(*(_written(piece, x) for piece in cell.pieces)), inside))
        return cases(pairs) if self._are_disjoint else sympy.Add(*(cases([pair]) for pair in pairs))

    def _require_numbers(self) -> None:
        constants = (own for cell in self._cells for piece in cell.pieces for own in (*piece, cell.start, cell.stop))
        if names := {name for own in constants for name in symbols_of(own)} - {self.symbol}:
            raise InputError(f"the density depends on {', '.join(sorted(names))}; give numbers with --set")

    @property
    def support(self) -> tuple[float, float]:
        """The least interval that holds the density and the point masses."""
        self._require_numbers()
        ends = [
            math.inf if end is None else float(exact_value(end))
            for cell in self._cells
            for end in (cell.start, cell.stop)
        ]
        ends += [float(position) for position, _ in self.atoms]
        return min(ends), max(ends)

    def heights(self, points: Iterable[Any]) -> list[float]:
        """The density as floats. Each is found in balls, so neither huge powers nor cancellation spoil it."""
        self._require_numbers()
        return [self._height(to_rational(point)) for point in points]

    def _height(self, x: mpq) -> float:
        report("evaluating a density")
        cell = next((cell for cell in reversed(self._cells) if _holds(cell, x)), None)
        if cell is None:
            return 0.0
        if any((x == own.start and own.alpha < 1) or (x == own.stop and own.beta < 1) for own in cell.pieces):
            return math.inf
        for bits in precisions(128):
            with working_precision(bits):
                height = sum((_ball(piece, self.symbol, x, bits) for piece in cell.pieces), arb(0))
                if height.rel_accuracy_bits() > _FLOAT_BITS or abs(height) < arb(2) ** _LEAST_FLOAT_EXPONENT:
                    return abs(float(height))
        raise UndecidedError("the terms of a density cancel beyond any precision that was tried")


def _holds(cell: Cell, x: mpq) -> bool:
    return bool(cell.start <= x and (cell.stop is None or x <= cell.stop))


def _written(piece: Piece, x: sympy.Symbol) -> sympy.Expr:
    report("writing a density")
    start, alpha, beta = map(tidy, (piece.start, piece.alpha, piece.beta))
    factors = [tidy(piece.weight), (x - start) ** (alpha - 1), sympy.exp(-tidy(piece.rate) * (x - start))]
    if piece.stop is None:
        return sympy.Mul(*factors, 1 / sympy.gamma(alpha))
    if is_whole(piece.alpha) and is_whole(piece.beta):
        divisor = 1 / (alpha * sympy.binomial(alpha + beta - 1, alpha))
    else:
        divisor = sympy.gamma(alpha) * sympy.gamma(beta) / sympy.gamma(alpha + beta)
    return sympy.Mul(*factors, (tidy(piece.stop) - x) ** (beta - 1), 1 / divisor)


def _ball(piece: Piece, symbol: str, x: mpq, bits: int) -> arb:
    def ball(value: Scalar) -> arb:
        return ball_of(value, bits, {symbol: rational_ball(x)})

    height = ball(piece.weight) * ball_power(ball(x - piece.start), piece.alpha - 1) / ball(piece.alpha).gamma()
    if piece.stop is not None:
        height *= ball_power(ball(piece.stop - x), piece.beta - 1) * ball(piece.beta).rising(ball(piece.alpha))
    return height * ball(piece.rate * (piece.start - x)).exp()
