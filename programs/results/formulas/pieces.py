"""E[exp(xX)] turned back into a weight, as from a Laplace transform.

Generating functions sum over chains of counts and over loops, which integration cannot. Their result is handed to
the integrals engine as its rows, and from there on the density, the cdf and the quantiles are found as for any other.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar, power, symbols_of
from exactprob.exact.closed.normal import is_zero
from exactprob.programs.core.solutions import NoRuleError
from exactprob.programs.integrals import factors, terms
from exactprob.programs.integrals.draws import Draws
from exactprob.programs.integrals.factors import Cell, Factor
from exactprob.programs.integrals.machine import Run
from exactprob.programs.integrals.regions import EVERYWHERE
from exactprob.programs.integrals.rows import Row
from exactprob.programs.integrals.signs import where_positive
from exactprob.programs.integrals.solution import IntegralSolution
from exactprob.programs.integrals.weights import Weight
from exactprob.programs.results.formulas.fractions import excess, partial_fractions, taylor
from exactprob.programs.results.formulas.source import Source
from exactprob.programs.results.formulas.terms import Kummer, Laurent, NoFormulaError, Shape, opened, terms_of
from exactprob.programs.results.summaries import Summaries


class _Piece(NamedTuple):
    """weight·(x − start)^(alpha − 1)·exp(−rate·(x − start))/Γ(alpha), from `start` on.

    With a `stop` it ends there, and has the further factor (stop − x)^(beta − 1)·Γ(alpha + beta)/Γ(beta).
    """

    weight: Scalar
    start: Scalar
    rate: Scalar
    alpha: Scalar
    stop: Scalar | None = None
    beta: Scalar = mpq(1)

    def cells(self, x: Scalar) -> Iterator[Cell]:
        regions = where_positive(x - self.start, EVERYWHERE)
        if self.stop is not None:
            regions = [part for own in regions for part in where_positive(self.stop - x, own)]
        for region in regions:
            kernel = terms.power(x - self.start, self.alpha - 1, region) / terms.gamma(self.alpha)
            kernel *= terms.Term(exponent=self.rate * (self.start - x))
            if self.stop is not None:
                kernel *= terms.power(self.stop - x, self.beta - 1, region)
                kernel *= terms.gamma(self.alpha + self.beta) / terms.gamma(self.beta)
            yield Cell(region, (kernel * terms.power(self.weight, 1, region),))


def solution_of(summaries: Summaries) -> IntegralSolution | None:
    """Of one variable. None unless its generating function is of a kind that can be turned back."""
    subject = summaries.answers.subject
    try:
        run = _inverted(Source(summaries, is_continuous=True).function, subject.names[0])
    except (NoFormulaError, NoRuleError):
        return None
    return IntegralSolution(dataclasses.replace(subject.program, returned=subject.names), subject.options, run)


def _inverted(function: Scalar, name: str) -> Run:
    """One row for the density, and one for each point mass."""
    pieces, atoms, draws = list[_Piece](), list[tuple[Scalar, Scalar]](), Draws(EVERYWHERE)
    for shape, polynomial in terms_of(function).items():
        if isinstance(shape.special, Kummer) and not shape.poles and polynomial.keys() == {0}:
            pieces.append(_beta_piece(polynomial[0], shape.rate, shape.special))
            continue
        for own, own_polynomial in opened({shape: polynomial}).items():
            pieces += _gamma_pieces(own, own_polynomial)
            atoms += [(own.rate, mass) for mass in _at_infinity(own, own_polynomial)]
    x, start = draws.new_symbol(name), Weight.start(EVERYWHERE)
    parts = [(x, Factor(factors.gathered(cell for piece in pieces for cell in piece.cells(x))))]
    parts += [(position, factors.simple(terms.power(mass, 1, EVERYWHERE))) for position, mass in atoms]
    rows = [Row({name: value}, weight) for value, part in parts if (weight := start.times(part))]
    return Run(rows, draws, is_normalised=True)


def _beta_piece(weight: Scalar, start: Scalar, own: Kummer) -> _Piece:
    width = own.slope
    return _Piece(weight * power(width, 1 - own.b), start, -own.offset / width, own.a, start + width, own.b - own.a)


def _gamma_pieces(shape: Shape, polynomial: Laurent) -> Iterator[_Piece]:
    """(rate − x)^−α is the transform of t^(α − 1)·exp(−rate·t)/Γ(α), for rate 0 too."""
    for q, order, weight in partial_fractions(shape, polynomial):
        if not symbols_of(order) and order <= 0:
            raise NoFormulaError("the parts of its generating function have no densities of their own")
        yield _Piece(weight * power(1 / q, order), shape.rate, 1 / q, order)
    if (depth := -min(polynomial)) > 0:
        moved = {degree + depth: own for degree, own in polynomial.items()}
        for step, weight in enumerate(taylor(moved, shape.poles, mpq(0), depth)):
            if not is_zero(weight):
                yield _Piece(weight * (-1) ** (depth - step), shape.rate, mpq(0), depth - step)


def _at_infinity(shape: Shape, polynomial: Laurent) -> list[Scalar]:
    """A term that tends to a constant holds a point mass."""
    degree = excess(shape, polynomial)
    if degree > 0:
        raise NoFormulaError("the parts of its generating function have no densities of their own")
    lead = polynomial[max(polynomial)]
    return [] if degree else [math.prod((power(-q, -order) for q, order in shape.poles), start=lead)]
