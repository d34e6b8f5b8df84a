"""The law of one continuous result: its point masses, its density and its cdf, each as integrals in a free point."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from flint import arb
from gmpy2 import mpq

from exactprob.exact.closed.balls import precisions
from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.exact.closed.normal import UndecidedError, is_zero, sign
from exactprob.exact.closed.ratios import parameter
from exactprob.exact.closed.values import InfiniteValue
from exactprob.exact.precision import working_precision
from exactprob.exact.values import Value
from exactprob.programs.core.operators import IN_ORDER
from exactprob.programs.core.spellings import Spellings
from exactprob.programs.integrals import factors, terms
from exactprob.programs.integrals.algebra import (
    NO_SYMBOLS,
    ONE,
    POINT,
    derivative,
    is_count,
    is_real,
    random_among,
    replaced,
    symbols_in,
)
from exactprob.programs.integrals.draws import whole_values
from exactprob.programs.integrals.elimination import symbols_of_all
from exactprob.programs.integrals.factors import Cell, Factor
from exactprob.programs.integrals.measure import Measure, Part
from exactprob.programs.integrals.pinning import pinned
from exactprob.programs.integrals.regions import Region
from exactprob.programs.integrals.rows import Row
from exactprob.programs.integrals.rules.definite import MOST_TERMS
from exactprob.programs.integrals.rules.shapes import NoClosedFormError
from exactprob.programs.integrals.signs import cases, where_positive
from exactprob.programs.integrals.totals import Integral, Total
from exactprob.programs.integrals.valuing import Valuing, tidied
from exactprob.programs.integrals.weights import Weight
from exactprob.support.errors import InputError, LimitError
from exactprob.support.progress import report

if TYPE_CHECKING:
    from exactprob.programs.integrals.cumulative import Curve

_FLOAT_BITS = 53
_LEAST_FLOAT_EXPONENT = -1075
_NEARBY = mpq(1, 2**1200)


class _UnsolvedError(Exception):
    """A result could be solved for none of its symbols."""


def _by_kind(value: Scalar, weight: Weight) -> Iterator[tuple[Scalar, Weight]]:
    """Values that are constants or are diffuse. A count may make one flat, as in n·x at n = 0."""
    counts, reals = (sorted(filter(kind, symbols_of(value))) for kind in (is_count, is_real))
    slopes = (
        cases(derivative(value, reals[0]), weight.region) if reals and counts else [(int(not counts), weight.region)]
    )
    for side, region in slopes:
        if side:
            yield value, weight.within(region)
        elif (found := whole_values(parameter(counts[0]), weight.within(region))) is None:
            raise LimitError("this result has a density, and infinitely many point masses too")
        else:
            yield from (own for k, part in found for own in _by_kind(replaced(value, counts[0], k * ONE), part))


def _height(cells: Sequence[Cell], point: mpq) -> float:
    report("evaluating a density")
    for side in (1, -1):
        if parts := [term for region, own in cells if _reaches(region, point, side) for term in own]:
            break
    for bits in precisions(128):
        with working_precision(bits):
            try:
                height = sum((term.ball({POINT: point}) for term in parts), arb(0))
            except ArithmeticError:
                return math.inf
            if height.rel_accuracy_bits() > _FLOAT_BITS or abs(height) < arb(2) ** _LEAST_FLOAT_EXPONENT:
                return abs(float(height))
    raise UndecidedError("the terms of a density cancel beyond any precision that was tried")


def _reaches(region: Region, point: mpq, side: int) -> bool:
    """Whether a region holds the points just to one side of a number."""
    nearby = point + side * _NEARBY
    try:
        return all(sign(replaced(condition, POINT, nearby)) > 0 for condition in region.conditions())
    except ArithmeticError:
        return False


class Curves:
    def __init__(self, measure: Measure, slot: int, evidence: Total, valuing: Valuing) -> None:
        if any(isinstance(part.values[slot], str) for part in measure.parts):
            raise InputError("text has no density and no quantiles")
        self._valuing, self.evidence = valuing, evidence
        self._measure = measure.with_parts(
            Part((value,), weight, part.elimination)
            for part in measure.parts
            for value, weight in _by_kind(part.values[slot] * ONE, part.weight)
        )
        self._diffuse = measure.with_parts(own for own in self._measure.parts if random_among(symbols_in(own.values)))

    @cached_property
    def _atoms(self) -> list[tuple[Scalar, Total]]:
        alike: dict[Scalar, list[Part]] = {}
        spellings = Spellings(part.values[0] for part in self._measure.parts)
        for part in self._measure.parts:
            if not random_among(symbols_of(part.values[0])):
                alike.setdefault(spellings.spelt(part.values[0]), []).append(part)
        positions = list(alike) if symbols_in(alike) else sorted(alike, key=IN_ORDER)
        totals = ((own, self._measure.with_parts(alike[own]).total(lambda part: [part.weight])) for own in positions)
        return [(position, total) for position, total in totals if total.integrals or not is_zero(total.closed)]

    @property
    def point_masses(self) -> list[tuple[Scalar, Value]]:
        """Each position with its probability, in order."""
        return [
            (position, self._valuing.quotients([total], self.evidence, is_exact=True))
            for position, total in self._atoms
        ]

    def _heights(self, point: Scalar) -> list[list[Factor]] | None:
        def integrand(part: Part) -> Iterable[Weight]:
            if (rows := pinned(Row({}, part.weight), part.values[0] - point, NO_SYMBOLS, {})) is None:
                raise _UnsolvedError
            return (row.weight for row in rows)

        try:
            return self._diffuse.products(integrand)
        except _UnsolvedError:
            return None

    @cached_property
    def _density(self) -> list[list[Factor]] | None:
        return self._heights(parameter(POINT))

    @cached_property
    def pieces(self) -> list[Cell] | None:
        """The density as cells in the point and the parameters, if it has a formula."""
        if self.evidence.integrals or self._density is None or any(map(symbols_of_all, self._density)):
            return None
        assumed = self._measure.draws.assumed
        try:
            cells = [cell for parts in self._density for cell in factors.multiplied(parts, assumed, MOST_TERMS)]
        except NoClosedFormError:
            return None
        scale = terms.power(tidied(self.evidence.closed), -1, assumed)
        return factors.gathered(
            Cell(own.beyond(assumed), tuple(term * scale for term in parts)) for own, parts in cells
        )

    def at(self, point: mpq) -> Value:
        """The density at a number."""
        if (products := self._heights(point)) is None:
            raise LimitError("no proved value of this density was found at that point; its cdf is still available")
        if not all(self._valuing.converge([total := self._measure.of_products(products)])):
            return InfiniteValue()
        return self._valuing.quotients([total], self.evidence)

    def heights(self, points: Sequence[mpq]) -> list[float]:
        """The density as floats. A formula is evaluated in balls, so neither huge powers nor cancellation spoil it."""
        if self.pieces is None:
            return self.numbers.heights([float(point) for point in points])
        if names := NO_SYMBOLS.union(*(cell.symbols for cell in self.pieces)) - {POINT}:
            raise InputError(f"the density depends on {', '.join(sorted(names))}; give numbers with --set")
        return [_height(self.pieces, point) for point in points]

    def _integrals(self, products: list[list[Factor]]) -> tuple[Integral, ...]:
        measure = self._measure
        return tuple(measure.integral(cell, symbols_of_all(own)) for own in products for cell in measure.cells(own))

    @cached_property
    def numbers(self) -> Curve:
        """The cdf, the quantiles and the heights of the density, by quadrature."""
        from exactprob.programs.integrals.cumulative import Curve

        def integrand(part: Part) -> Iterable[Weight]:
            return map(part.weight.within, where_positive(parameter(POINT) - part.values[0], part.weight.region))

        try:
            density = None if self._density is None else self._integrals(self._density)
        except LimitError:
            density = None
        return Curve(POINT, self._integrals(self._diffuse.products(integrand)), density, self._atoms, self.evidence)

    def quantile(self, level: mpq) -> Value:
        return self._located(self.numbers.quantile(level, self._valuing.bits))

    def mode(self) -> Value:
        return self._located(self.numbers.mode(self._valuing.bits))

    def _located(self, found: tuple[mpq | float, mpq | float] | Scalar) -> Value:
        return self._valuing.between(*found) if isinstance(found, tuple) else self._valuing.closed(found)
