"""The density of a continuous result, as a formula and in numbers. Importing this module loads SymPy."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import sympy
from sympy.logic.boolalg import Boolean

from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.exact.closed.normal import sign
from exactprob.exact.closed.ratios import parameter
from exactprob.exact.closed.symbolic import to_sympy
from exactprob.exact.closed.values import exact_value
from exactprob.exact.rationals import to_rational
from exactprob.programs.core.supports import Support
from exactprob.programs.integrals.algebra import POINT, coefficients, is_rational, replaced
from exactprob.programs.integrals.curves import Curves
from exactprob.programs.integrals.regions import Region, axis
from exactprob.programs.integrals.terms import Term
from exactprob.programs.results.formulas.expressions import Formula, cases, tidy
from exactprob.support.errors import InputError
from exactprob.support.progress import report

_HIGHEST_EXPANDED = 10_000


class Density(Formula):
    """The density of the part of a result that has one. `atoms` has the position and the mass of the rest.

    Its heights and its values at numbers are found even where it has no formula.
    """

    def __init__(self, curves: Curves, name: str, symbol: str, support: Support) -> None:
        self._curves, self._name, self.symbol, self._support = curves, name, symbol, support
        self.atoms = [(exact_value(position), mass) for position, mass in curves.point_masses]

    def __reduce__(self) -> tuple[type[Formula], tuple[sympy.Expr, str]]:
        return Formula, (self.expression, self.symbol)

    @cached_property
    def expression(self) -> sympy.Expr:
        if (cells := self._curves.pieces) is None:
            advice = "it can still be drawn, and found at any number"
            raise InputError(f"no formula is known for the density of {self._name}; {advice}")
        are_disjoint = all(own == axis(POINT) for cell in cells for own in cell.region.bounds)
        pairs = [
            (sympy.Add(*map(self._written_term, terms)), self._inside(region, is_last=region is cells[-1].region))
            for region, terms in cells
        ]
        return cases(pairs) if are_disjoint else sympy.Add(*(cases([pair]) for pair in pairs))

    def _named(self, value: Scalar) -> sympy.Expr:
        return to_sympy(replaced(value, POINT, parameter(self.symbol)))

    def _written_term(self, term: Term) -> sympy.Expr:
        report("writing a density")
        fixed, moving = term.apart(POINT)
        # Huge powers and factorials stay as they are, since their digits would fill pages.
        is_long = any(
            is_rational(own) and abs(own) > _HIGHEST_EXPANDED for own in (*term.powers.values(), *term.gammas)
        )
        kept, scale = (term, Term(fixed.front, exponent=fixed.exponent)) if is_long else (moving, fixed)
        front = self._named(moving.front)
        front = sympy.expand(front * own) if (own := tidy(scale.value())).is_Rational else front * own
        parts = [front, sympy.exp(self._named(moving.exponent))]
        parts += [sympy.Pow(*map(self._named, pair), evaluate=not is_long) for pair in kept.powers.items()]
        parts += [sympy.gamma(self._named(x), evaluate=False) ** count for x, count in kept.gammas.items()]
        return sympy.Mul(*(own for own in parts if own != 1), evaluate=not is_long)

    def _inside(self, region: Region, is_last: bool) -> Boolean:
        x, tests = sympy.Symbol(self.symbol), []
        for condition in region.conditions():
            entries = coefficients(condition, POINT) or []
            if len(entries) != 2 or symbols_of(entries[1]):
                tests.append(self._named(condition) > 0)
                continue
            end = tidy(-entries[0] / entries[1])
            tests.append(x >= end if sign(entries[1]) > 0 else x <= end if is_last else x < end)
        return sympy.And(*tests)

    def at(self, argument: object) -> sympy.Expr:
        """Where there is no formula, the value at a number is enclosed."""
        is_symbolic = argument is None or (isinstance(argument, str) and argument.isidentifier())
        if is_symbolic or getattr(argument, "free_symbols", None) or self._curves.pieces is not None:
            return super().at(argument)
        return self._curves.at(to_rational(argument)).number

    @property
    def support(self) -> tuple[float, float]:
        """An interval that holds the density and the point masses: the least, if there is a formula."""
        cells = self._curves.pieces
        if cells is None or any(own != axis(POINT) for cell in cells for own in cell.region.bounds):
            return float(self._support.low), float(self._support.high)
        ends = [float(end) for cell in cells for end in cell.region.rational_ends(POINT)]
        ends += [float(position) for position, _ in self.atoms]
        return min(ends), max(ends)

    def heights(self, points: Iterable[object]) -> list[float]:
        return self._curves.heights(list(map(to_rational, points)))
