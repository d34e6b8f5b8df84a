"""The law of one continuous result: its point masses, its density and its cdf, each as integrals in a free point."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar, symbols_of
from exactprob.exact.closed.normal import is_zero
from exactprob.exact.closed.ratios import parameter
from exactprob.exact.values import Value
from exactprob.programs.core.operators import IN_ORDER
from exactprob.programs.integrals import factors
from exactprob.programs.integrals.algebra import (
    NO_SYMBOLS,
    ONE,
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
from exactprob.programs.integrals.measure import POINT, Measure, Part
from exactprob.programs.integrals.pinning import pinned
from exactprob.programs.integrals.regions import EVERYWHERE
from exactprob.programs.integrals.rows import Row
from exactprob.programs.integrals.rules.definite import MOST_TERMS
from exactprob.programs.integrals.rules.shapes import NoClosedFormError
from exactprob.programs.integrals.signs import cases, where_positive
from exactprob.programs.integrals.totals import Integral, Total
from exactprob.programs.integrals.valuing import Valuing
from exactprob.programs.integrals.weights import Weight
from exactprob.support.errors import InputError, LimitError

if TYPE_CHECKING:
    from exactprob.programs.integrals.cumulative import Curve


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
        for part in self._measure.parts:
            if not random_among(symbols_of(part.values[0])):
                alike.setdefault(part.values[0], []).append(part)
        positions = list(alike) if symbols_in(alike) else sorted(alike, key=IN_ORDER)
        totals = ((own, self._measure.with_parts(alike[own]).total(lambda part: [part.weight])) for own in positions)
        return [(position, total) for position, total in totals if total.integrals or not is_zero(total.closed)]

    @property
    def point_masses(self) -> list[tuple[Scalar, Value]]:
        """Each position with its probability, in order."""
        return [(position, self._valuing.quotients([total], self.evidence)) for position, total in self._atoms]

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
        """The density times the evidence, as cells in the point and the parameters. None unless both are closed."""
        if self.evidence.integrals or self._density is None or any(map(symbols_of_all, self._density)):
            return None
        try:
            cells = [cell for parts in self._density for cell in factors.multiplied(parts, EVERYWHERE, MOST_TERMS)]
        except NoClosedFormError:
            return None
        assumed = self._measure.draws.assumed
        inside = ((region & assumed, terms) for region, terms in cells)
        return factors.gathered(Cell(region.beyond(assumed), terms) for region, terms in inside if region is not None)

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
        found = self.numbers.quantile(level, self._valuing.bits)
        return self._valuing.between(*found) if isinstance(found, tuple) else self._valuing.closed(found)
